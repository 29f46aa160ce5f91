//! References to procedures: calls, their arguments, and statement functions.

use super::expression::{coerce, text};
use super::scope::{Role, Scope, Typing};
use super::{Checked, fail, intrinsic};
use crate::codes;
use crate::syntax::tree::{self, Name, Reference, Subscript, SubscriptKind};
use adetran_ir::*;

impl<'a> Scope<'a> {
    pub fn function(&mut self, reference: &'a Reference) -> Checked<Expr> {
        let name = &reference.name;
        let [list] = &reference.lists[..] else {
            return Err(self
                .misused(name, "an array")
                .help("declare it with both lists of bounds"));
        };
        if let Role::StatementFunction(parameters, body) = &self.symbol(name).role {
            let (parameters, body) = (parameters.clone(), *body);
            return self.statement_function_value(reference, &parameters, body);
        }
        if self.is_intrinsic(name, intrinsic::is_function)? {
            self.warn_of_hidden_procedure(name);
            return self.intrinsic_function(name, list, reference.span);
        }
        let Typing { ty, length } = self.typing(name)?;
        if ty == Type::Character && length.is_none() {
            return fail(
                codes::CALL,
                name.span,
                format!("the caller must declare the length of {name}"),
            );
        }
        let callee = self.callee(name)?;
        let arguments =
            list.iter().map(|argument| self.argument(argument)).collect::<Checked<_>>()?;
        Ok(match callee {
            Some(callee) => Expr {
                kind: ExprKind::Call(Box::new(Call {
                    callee,
                    arguments,
                    length,
                    span: reference.span,
                })),
                ty,
            },
            None => Expr::number(0, ty),
        })
    }

    pub fn call(&mut self, reference: &'a Reference) -> Checked {
        let name = &reference.name;
        let list = match &reference.lists[..] {
            [] => &[][..],
            [list] => list,
            _ => return fail(codes::SYNTAX, reference.span, "a call has one list of arguments"),
        };
        let is_defined = self.globals.procedures.contains_key(&name.text)
            && !matches!(self.symbol(name).role, Role::Intrinsic);
        if !is_defined && self.is_intrinsic(name, intrinsic::is_subroutine)? {
            return self.intrinsic_subroutine(name, list);
        }
        let Some(callee) = self.callee(name)? else { return Ok(()) };
        let (mut arguments, mut returns) = (Vec::new(), Vec::new());
        for argument in list {
            match argument.kind {
                SubscriptKind::Label(label) => returns.push(label),
                _ => arguments.push(self.argument(argument)?),
            }
        }
        let call = Call { callee, arguments, length: None, span: reference.span };
        if returns.is_empty() {
            self.emit(StmtKind::Call(call));
            return Ok(());
        }
        let taken = self.keep(
            "taken",
            Expr { kind: ExprKind::Call(Box::new(call)), ty: Type::INTEGER },
            None,
        );
        self.branch(&taken, (1..).zip(returns))
    }

    fn warn_of_hidden_procedure(&mut self, name: &'a Name) {
        let defined =
            self.globals.procedures.get(&name.text).map(|id| self.globals.program[*id].span);
        if let Some(definition) =
            defined.filter(|_| !matches!(self.symbol(name).role, Role::Intrinsic))
        {
            let message = format!("this calls the intrinsic {name}, and not the program's own");
            let warning = Diagnostic::warning(codes::CALL, name.span, message)
                .label(definition, "the program's own");
            self.globals
                .diagnostics
                .push(warning.help("declare it EXTERNAL or INTRINSIC, to say which is meant"));
        }
    }

    /// Whether a name that is being called means one of the intrinsics that `is_known` accepts.
    fn is_intrinsic(&mut self, name: &'a Name, is_known: fn(&str) -> bool) -> Checked<bool> {
        let is_defined = self.globals.procedures.contains_key(&name.text);
        let symbol = self.symbol(name);
        let is_free =
            matches!(symbol.role, Role::Plain) && !symbol.is_dummy && symbol.var.is_none();
        if is_free && !is_defined && intrinsic::is_unsupported(&name.text) {
            let error = Diagnostic::error(
                codes::UNSUPPORTED,
                name.span,
                format!("the intrinsic {name} is not supported"),
            );
            return Err(error.help("if it is a procedure of your own, declare it EXTERNAL"));
        }
        Ok((is_free || matches!(symbol.role, Role::Intrinsic)) && is_known(&name.text))
    }

    /// `None` for a dummy procedure that the current entry lacks; the program stops if it gets this far.
    pub fn callee(&mut self, name: &'a Name) -> Checked<Option<Callee>> {
        let symbol = self.symbol(name);
        match symbol.role {
            Role::Plain if symbol.var.is_none() && symbol.lists.is_empty() => {
                symbol.role = Role::Procedure
            }
            Role::Procedure | Role::Result => {}
            _ => return Err(self.misused(name, "a procedure")),
        }
        if !symbol.is_dummy {
            let defined = self.globals.procedures.get(&name.text);
            return Ok(Some(
                defined
                    .map_or_else(|| Callee::External(name.text.clone()), |id| Callee::Defined(*id)),
            ));
        }
        if !self.is_present(name) {
            self.emit(StmtKind::Stop(Some(text(
                format!("{} is not an argument of this entry", name.text).as_bytes(),
            ))));
            return Ok(None);
        }
        Ok(Some(Callee::Dummy(self.dummy_procedure(name))))
    }

    pub fn dummy_procedure(&mut self, name: &'a Name) -> VarId {
        if let Some(var) = self.symbol(name).var {
            return var;
        }
        // A subroutine needs no type.
        let Typing { ty, length } =
            self.typing(name).unwrap_or(Typing { ty: Type::INTEGER, length: None });
        let span = self.symbol(name).span;
        let variable = Variable {
            length,
            storage: Storage::ProcedureArgument,
            span,
            ..Variable::local(&name.text, ty, &[])
        };
        let var = self.program().variables.push(variable);
        self.symbol(name).var = Some(var);
        var
    }

    fn argument(&mut self, argument: &'a Subscript) -> Checked<Argument> {
        let value = plain_argument(argument)?;
        if let Some(reference) = self.as_storage(value) {
            let (start, extents) = self.section(reference)?;
            return Ok(if extents.is_empty() {
                Argument::Place(start)
            } else {
                Argument::Section { start, extents }
            });
        }
        match value.as_name().map(|name| (name, &self.symbol(name).role)) {
            Some((name, Role::Procedure)) => Ok(self
                .callee(name)?
                .map_or(Argument::Value(Expr::integer(0)), Argument::Procedure)),
            Some((name, Role::Intrinsic)) => {
                Ok(Argument::Procedure(Callee::Defined(self.intrinsic_wrapper(name)?)))
            }
            _ => self.expression(value).map(Argument::Value),
        }
    }

    fn statement_function_value(
        &mut self,
        reference: &'a Reference,
        parameters: &[&'a Name],
        body: &'a tree::Expr,
    ) -> Checked<Expr> {
        let (name, arguments) = (&reference.name, &reference.lists[0]);
        if self.expanding.contains(&name.text.as_str()) {
            return fail(
                codes::CALL,
                reference.span,
                format!("the statement function {name} refers to itself"),
            );
        }
        if arguments.len() != parameters.len() {
            let error = super::linkage::wrong_count(
                &name.text,
                parameters.len(),
                arguments.len(),
                reference.span,
            );
            return Err(error.label(body.span, "its definition"));
        }
        let mut bindings = Vec::new();
        for (parameter, argument) in parameters.iter().zip(arguments) {
            let value = self.expression(plain_argument(argument)?)?;
            let value = self.stored_as(parameter, value, argument.span)?;
            let is_repeated = body.mentions(parameter) > 1;
            bindings.push((
                parameter.text.as_str(),
                if is_repeated { self.repeatable(&parameter.text, value)? } else { value },
            ));
        }
        let value = self.within_definition(name, bindings, |scope| scope.expression(body))?;
        self.stored_as(name, value, body.span)
    }

    /// A value with the type and the length that a name has.
    fn stored_as(&mut self, name: &'a Name, value: Expr, span: Span) -> Checked<Expr> {
        let Typing { ty, length } = self.typing(name)?;
        let value = coerce(value, ty, span)?;
        Ok(if length.is_some() { self.keep(&name.text, value, length) } else { value })
    }
}

pub fn plain_argument(argument: &Subscript) -> Checked<&tree::Expr> {
    match &argument.kind {
        SubscriptKind::Value(value) if !argument.is_marked => Ok(value),
        SubscriptKind::Keyword(..) => {
            fail(codes::UNSUPPORTED, argument.span, "keyword arguments are not supported")
        }
        SubscriptKind::Label(_) => {
            fail(codes::CALL, argument.span, "only a subroutine can have alternate returns")
        }
        _ => Err(Diagnostic::error(
            codes::SUBSCRIPTS,
            argument.span,
            "this is a subscript, but the name before it is not an array",
        )
        .help("declare it with bounds")),
    }
}
