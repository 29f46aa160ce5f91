//! Intrinsic procedures, as operations of the tree.

mod composite;
mod subroutine;
mod table;

pub use subroutine::is_subroutine;
pub use table::{is_function, is_unsupported};

use super::call::plain_argument;
use super::declare::with_kind;
use super::expression::*;
use super::scope::Scope;
use super::{Checked, fail};
use crate::codes;
use crate::syntax::tree::{Name, Subscript, SubscriptKind};
use adetran_ir::*;
use composite::{REAL, both, part_type};
use table::{Function, Takes, function};

impl<'a> Scope<'a> {
    pub fn intrinsic_function(
        &mut self,
        name: &'a Name,
        list: &'a [Subscript],
        span: Span,
    ) -> Checked<Expr> {
        let Some((function, takes)) = function(&name.text) else {
            return Err(self.misused(name, "a function"));
        };
        let arity = function.arity(&name.text);
        let has_kind = matches!(
            function,
            Function::Conversion(..) | Function::RealPart | Function::MakeComplex(_)
        );
        let (list, kind) = match list {
            [rest @ .., Subscript { kind: SubscriptKind::Keyword(keyword, kind), .. }]
                if has_kind && keyword.text == "kind" =>
            {
                (rest, Some(kind))
            }
            [rest @ .., last] if has_kind && rest.len() == *arity.end() => {
                (rest, Some(plain_argument(last)?))
            }
            _ => (list, None),
        };
        let kind = kind.map(|kind| self.constant_integer(kind)).transpose()?;
        if !arity.contains(&list.len()) {
            return Err(super::linkage::wrong_count(
                &name.text,
                list.len().clamp(*arity.start(), *arity.end()),
                list.len(),
                span,
            ));
        }
        // The other operand of `iand` and its like gives its type to a constant such as `z'ff'`.
        let mut list: Vec<_> = list.iter().collect();
        let is_bitwise =
            matches!(function, Function::Plain(Op::BitAnd | Op::BitOr | Op::BitXor, _));
        if is_bitwise && list[0].as_value().is_some_and(|first| first.as_bits().is_some()) {
            list.reverse();
        }
        let mut arguments: Vec<Expr> = Vec::new();
        for argument in list {
            let written = plain_argument(argument)?;
            let value = match (function, self.as_storage(written)) {
                (Function::Inquiry(_), Some(reference)) => {
                    self.place(reference)?.load(self.program())
                }
                (Function::Conversion(None, base @ Type::Integer(_)), _) => {
                    let ty = kind.map_or(Ok(base), |kind| with_kind(base, kind, span))?;
                    self.expression_for(written, ty)?
                }
                _ if is_bitwise && !arguments.is_empty() => {
                    self.expression_for(written, arguments[0].ty)?
                }
                _ => self.expression(written)?,
            };
            takes.check(value.ty, argument.span)?;
            arguments.push(value);
        }
        self.apply_intrinsic(function, arguments, kind, span)
    }

    fn apply_intrinsic(
        &mut self,
        function: Function,
        mut arguments: Vec<Expr>,
        kind: Option<i64>,
        span: Span,
    ) -> Checked<Expr> {
        let of_kind = |base| kind.map_or(Ok(base), |kind| with_kind(base, kind, span));
        let first = arguments[0].ty;
        let common =
            arguments.iter().fold(first, |ty, argument| common_type(ty, argument.ty).unwrap_or(ty));
        let alike = |arguments: Vec<Expr>| {
            arguments.into_iter().map(move |argument| convert(argument, common))
        };
        Ok(match function {
            Function::Plain(op, _) => operation(op, alike(arguments).collect(), common),
            Function::Extreme(op, result) => {
                let start = convert(arguments.remove(0), common);
                convert(
                    alike(arguments).fold(start, |a, b| both(op, a, b)),
                    result.unwrap_or(common),
                )
            }
            Function::OnText(op, _, result) => operation(op, arguments, result),
            Function::Part(op) => operation(op, arguments, part_type(first)),
            Function::Conversion(Some(op), base) => {
                convert(operation(op, arguments, first), of_kind(base)?)
            }
            Function::Conversion(None, base) => convert(arguments.remove(0), of_kind(base)?),
            Function::RealPart => convert(
                arguments.remove(0),
                of_kind(if let Type::Complex(kind) = first { Type::Real(kind) } else { REAL })?,
            ),
            Function::MakeComplex(default) => {
                let ty = of_kind(Type::Complex(default))?;
                match arguments.len() {
                    1 => convert(arguments.remove(0), ty),
                    _ if !is_ordered(common) => {
                        return Err(mismatch("integer or real parts", common, span));
                    }
                    _ => operation(
                        Op::MakeComplex,
                        arguments.into_iter().map(|part| convert(part, part_type(ty))).collect(),
                        ty,
                    ),
                }
            }
            Function::Built(_, build) => {
                let arguments = arguments
                    .into_iter()
                    .map(|argument| self.repeatable("operand", argument))
                    .collect::<Checked<Vec<_>>>()?;
                build(&arguments)
            }
            Function::Inquiry(answer) => answer(first),
            Function::Char => operation(Op::Char, arguments, Type::Character),
            Function::Len => self.length(&arguments[0]),
            Function::Trim => self.trimmed(arguments.remove(0), span)?,
        })
    }

    fn trimmed(&mut self, value: Expr, span: Span) -> Checked<Expr> {
        self.expand(size(&value))?;
        let length = operation(Op::LenTrim, vec![value.clone()], Type::INTEGER);
        match (value.kind, length.as_integer()) {
            (ExprKind::Constant(Constant::Text(bytes)), Some(length)) => {
                Ok(text(&bytes[..length as usize]))
            }
            (ExprKind::Load(place), _) if !has_call(&length) => {
                let first =
                    place.substring.as_ref().map_or(Expr::integer(1), |bounds| bounds[0].clone());
                let substring = Some(Box::new([first.clone(), first - 1 + length]));
                Ok(Ref { substring, ..place }.load(self.program()))
            }
            _ => fail(
                codes::UNSUPPORTED,
                span,
                "`trim` of an expression is not supported; assign it to a variable first",
            ),
        }
    }

    /// A procedure that computes a specific intrinsic function, to be passed as an argument.
    pub fn intrinsic_wrapper(&mut self, name: &'a Name) -> Checked<ProcId> {
        if let Some(wrapper) = self.globals.wrappers.get(&name.text) {
            return Ok(*wrapper);
        }
        let passable = |(function, _): &(Function, Takes)| {
            !matches!(
                function,
                Function::Extreme(..) | Function::Inquiry(_) | Function::Trim | Function::Char
            )
        };
        let Some((function, takes)) = function(&name.text).filter(passable) else {
            return fail(
                codes::CALL,
                name.span,
                format!("the intrinsic {name} cannot be passed as an argument"),
            );
        };
        let ty = match takes {
            Takes::Only(ty) => ty,
            Takes::Complexes => Type::Complex(4),
            Takes::Text => Type::Character,
            _ if takes == Takes::Integers || name.text == "mod" => Type::INTEGER,
            _ => REAL,
        };
        let (span, wrapper_name) = (name.span, format!("intrinsic_{}", name.text));
        let parameter =
            Variable { storage: Storage::Argument, span, ..Variable::local("x", ty, &[]) };
        let count = *function.arity(&name.text).start();
        let parameters: Vec<_> =
            (0..count).map(|_| self.program().variables.push(parameter.clone())).collect();
        let arguments = parameters
            .iter()
            .map(|var| Ref { span, ..Ref::whole(*var) }.load(self.program()))
            .collect();
        let value = self.apply_intrinsic(function, arguments, None, span)?;
        let result = self.program().new_scalar(&wrapper_name, value.ty);
        let body = vec![StmtKind::Assign(Ref { span, ..Ref::whole(result) }, value).at(span)];
        let wrapper = Procedure {
            name: wrapper_name,
            kind: ProcedureKind::Plain,
            parameters,
            result: Some(result),
            body,
            span,
        };
        let wrapper = self.program().procedures.push(wrapper);
        self.globals.wrappers.insert(name.text.clone(), wrapper);
        Ok(wrapper)
    }
}
