//! Types expressions, and makes their conversions explicit.

use super::declare::with_kind;
use super::scope::Scope;
use super::{Checked, constant, fail, spell};
use crate::syntax::tree::{self, Literal};
use crate::{codes, limits};
use adetran_ir::*;

impl<'a> Scope<'a> {
    pub fn expression(&mut self, value: &'a tree::Expr) -> Checked<Expr> {
        if !self.expanding.is_empty() {
            self.expand(1)?;
        }
        match &value.kind {
            tree::ExprKind::Literal(written, suffix) => {
                let kind = suffix.as_deref().map(|kind| self.constant_integer(kind)).transpose()?;
                literal(written, kind, value.span)
            }
            tree::ExprKind::Complex(parts) => {
                complex(self.expression(&parts[0])?, self.expression(&parts[1])?, value.span)
            }
            tree::ExprKind::Reference(reference) => self.value_of(reference),
            tree::ExprKind::Enclosed(inner) => self.expression(inner),
            tree::ExprKind::Unary(Op::Not, operand) => Ok(!self.logical(operand)?),
            tree::ExprKind::Unary(_, operand) => negate(self.expression(operand)?, operand.span),
            tree::ExprKind::Binary(op @ (Op::And | Op::Or), operands) => {
                self.short_circuit(*op, operands)
            }
            tree::ExprKind::Binary(op, operands) => binary(
                *op,
                self.expression(&operands[0])?,
                self.expression(&operands[1])?,
                value.span,
            ),
        }
    }

    /// A value in a place that gives its type to a constant such as `z'ff'`.
    pub fn expression_for(&mut self, value: &'a tree::Expr, ty: Type) -> Checked<Expr> {
        value
            .as_bits()
            .and_then(|bits| constant::from_bits(bits, ty))
            .map_or_else(|| self.expression(value), Ok)
    }

    /// What must be computed ahead for the second operand is computed only if that operand matters.
    fn short_circuit(&mut self, op: Op, [left, right]: &'a [tree::Expr; 2]) -> Checked<Expr> {
        let mut left = self.logical(left)?;
        let (ahead, right) = self.capture(|scope| scope.logical(right));
        if !ahead.is_empty() {
            left = self.keep("known", left, None);
            let matters = if op == Op::And { left.clone() } else { !left.clone() };
            self.emit(StmtKind::If(matters, ahead, Vec::new()));
        }
        Ok(Expr::binary(op, left, right?))
    }

    /// A value whose type passes a test.
    pub fn value_that(
        &mut self,
        value: &'a tree::Expr,
        fits: fn(Type) -> bool,
        wanted: &str,
    ) -> Checked<Expr> {
        let lowered = self.expression(value)?;
        if fits(lowered.ty) { Ok(lowered) } else { Err(mismatch(wanted, lowered.ty, value.span)) }
    }

    pub fn logical(&mut self, value: &'a tree::Expr) -> Checked<Expr> {
        self.value_that(value, is_logical, "a logical value")
    }

    pub fn integer(&mut self, value: &'a tree::Expr) -> Checked<Expr> {
        self.value_that(value, Type::is_integer, "an integer")
    }

    pub fn ordered(&mut self, value: &'a tree::Expr) -> Checked<Expr> {
        self.value_that(value, is_ordered, "an integer or a real")
    }

    /// An integer, where old programs may have a real.
    pub fn truncated(&mut self, value: &'a tree::Expr) -> Checked<Expr> {
        let value = self.value_that(value, is_ordered, "an integer")?;
        Ok(if value.ty.is_integer() { value } else { convert(value, Type::INTEGER) })
    }

    /// A value that may be written out several times, since any call in it has been made.
    pub fn repeatable(&mut self, name: &str, value: Expr) -> Checked<Expr> {
        self.expand(size(&value))?;
        Ok(if has_call(&value) { self.keep(name, value, None) } else { value })
    }

    /// Accounts for operations that the text of the statement does not show.
    pub fn expand(&mut self, operations: usize) -> Checked {
        self.expansion += operations;
        self.globals.expansion += operations;
        let message = if self.expansion > limits::EXPANSION {
            format!("this statement expands to more than {} operations", limits::EXPANSION)
        } else if self.globals.expansion > limits::TOTAL_EXPANSION {
            format!(
                "the program's statements expand to more than {} operations",
                limits::TOTAL_EXPANSION
            )
        } else {
            return Ok(());
        };
        Err(Diagnostic::error(codes::LIMIT, self.span, message)
            .help("statement functions and assigned labels are written out at each use: use fewer, or keep values in variables"))
    }
}

pub fn size(value: &Expr) -> usize {
    let mut operations = 0;
    Operand::Value(value).walk(&mut |_| operations += 1);
    operations
}

pub fn has_call(value: &Expr) -> bool {
    value.any(&mut |part| matches!(part.kind, ExprKind::Call(_)))
}

pub fn is_logical(ty: Type) -> bool {
    matches!(ty, Type::Logical(_))
}

pub fn is_ordered(ty: Type) -> bool {
    matches!(ty, Type::Integer(_) | Type::Real(_))
}

pub fn is_numeric(ty: Type) -> bool {
    ty.is_integer() || ty.is_floating()
}

pub fn is_text(ty: Type) -> bool {
    ty == Type::Character
}

pub fn mismatch(wanted: &str, found: Type, span: Span) -> Diagnostic {
    Diagnostic::error(codes::TYPE, span, format!("expected {wanted}, but this is {}", spell(found)))
}

pub fn text(bytes: &[u8]) -> Expr {
    Expr::constant(Constant::Text(bytes.to_vec()), Type::Character)
}

/// Replaces an operation on constants by its value.
fn evaluated(value: Expr) -> Expr {
    let ExprKind::Apply(_, operands) = &value.kind else { return value };
    let is_ready = operands.iter().all(|operand| matches!(operand.kind, ExprKind::Constant(_)));
    match is_ready.then(|| constant::evaluate(&value)).flatten() {
        Some(constant) => Expr::constant(constant, value.ty),
        None => value,
    }
}

/// An operation, which is done at once if it is exact and its operands are constants.
pub fn operation(op: Op, operands: Vec<Expr>, ty: Type) -> Expr {
    let mut value = Expr::apply(op, operands, ty);
    if !ty.is_floating() || matches!(op, Op::Convert | Op::Negate | Op::MakeComplex) {
        value = evaluated(value);
    }
    value.fold_root();
    value
}

pub fn convert(value: Expr, ty: Type) -> Expr {
    if value.ty == ty { value } else { operation(Op::Convert, vec![value], ty) }
}

/// Converts as assignment does.
pub fn coerce(value: Expr, ty: Type, span: Span) -> Checked<Expr> {
    match common_type(value.ty, ty) {
        Some(_) => Ok(convert(value, ty)),
        None => {
            Err(mismatch(&format!("a value that can be stored as {}", spell(ty)), value.ty, span))
        }
    }
}

/// The type to which two operands are converted.
pub fn common_type(a: Type, b: Type) -> Option<Type> {
    match (a.min(b), a.max(b)) {
        (Type::Real(real), Type::Complex(complex)) => Some(Type::Complex(real.max(complex))),
        (Type::Character, wider) => Some(wider),
        (narrower, wider) => {
            (is_numeric(wider) || (is_logical(narrower) && is_logical(wider))).then_some(wider)
        }
    }
}

fn binary(op: Op, a: Expr, b: Expr, span: Span) -> Checked<Expr> {
    let fits: fn(Type) -> bool = match op {
        Op::Concatenate => is_text,
        Op::Eqv | Op::Neqv => is_logical,
        Op::Equal | Op::NotEqual => |ty| !is_logical(ty),
        _ if op.is_comparison() => |ty| is_ordered(ty) || is_text(ty),
        _ => is_numeric,
    };
    let Some(ty) = common_type(a.ty, b.ty).filter(|ty| fits(*ty)) else {
        let error = Diagnostic::error(
            codes::TYPE,
            span,
            format!("this operator does not apply to {} and {}", spell(a.ty), spell(b.ty)),
        );
        return Err(if op.is_comparison() && is_logical(a.ty) {
            error.help("compare logical values with `.eqv.` or `.neqv.`")
        } else {
            error
        });
    };
    let b =
        if op == Op::Power && b.ty.is_integer() && !ty.is_integer() { b } else { convert(b, ty) };
    Ok(operation(op, vec![convert(a, ty), b], if op.is_comparison() { Type::LOGICAL } else { ty }))
}

fn negate(value: Expr, span: Span) -> Checked<Expr> {
    match value.ty {
        ty if is_numeric(ty) => Ok(operation(Op::Negate, vec![value], ty)),
        ty => Err(mismatch("a number", ty, span)),
    }
}

fn complex(re: Expr, im: Expr, span: Span) -> Checked<Expr> {
    if [&re, &im].iter().any(|part| !is_ordered(part.ty) || constant::evaluate(part).is_none()) {
        let error = Diagnostic::error(
            codes::NOT_CONSTANT,
            span,
            "the parts of a complex constant are integer or real constants",
        );
        return Err(error.help("`cmplx(a, b)` makes a complex value from variables"));
    }
    let kind = if re.ty.max(im.ty) == Type::DOUBLE { 8 } else { 4 };
    Ok(operation(
        Op::MakeComplex,
        vec![convert(re, Type::Real(kind)), convert(im, Type::Real(kind))],
        Type::Complex(kind),
    ))
}

fn literal(written: &Literal, kind: Option<i64>, span: Span) -> Checked<Expr> {
    let typed = |base| kind.map_or(Ok(base), |kind| with_kind(base, kind, span));
    let (value, ty) = match written {
        Literal::Integer(value) => {
            let ty = typed(Type::INTEGER)?;
            (value.and_then(|value| constant::integer(value, ty)), ty)
        }
        Literal::Real { digits, is_double } => {
            let ty = typed(if *is_double { Type::DOUBLE } else { Type::Real(4) })?;
            let value = if ty == Type::DOUBLE {
                digits.parse::<f64>().ok()
            } else {
                digits.parse::<f32>().ok().map(f64::from)
            };
            (value.and_then(|value| constant::floating(value.into(), ty)), ty)
        }
        Literal::Bits(_) => {
            let error = Diagnostic::error(
                codes::TYPE,
                span,
                "a binary, octal or hexadecimal constant has no type here",
            );
            return Err(error.help("write it as `int(z'ff')`, or `int(z'ff', 8)` for 8 bytes"));
        }
        Literal::Logical(value) => (Some(Constant::Logical(*value)), typed(Type::LOGICAL)?),
        Literal::Text(bytes) | Literal::Hollerith(bytes) => {
            (Some(Constant::Text(bytes.clone())), Type::Character)
        }
    };
    match value {
        Some(value) => Ok(Expr::constant(value, ty)),
        None if ty.bytes() == 8 => {
            fail(codes::NOT_CONSTANT, span, format!("this number is too large for {}", spell(ty)))
        }
        None => Err(Diagnostic::error(
            codes::NOT_CONSTANT,
            span,
            format!("this number is too large for {}", spell(ty)),
        )
        .help("the suffix `_8` gives a constant 8 bytes")),
    }
}

/// An expression of literals alone, each number as precise as `ty`.
pub fn plain_constant(value: &tree::Expr, ty: Type) -> Option<Expr> {
    let part = |part| plain_constant(part, ty);
    match &value.kind {
        tree::ExprKind::Literal(written @ (Literal::Integer(_) | Literal::Real { .. }), _) => {
            let kind = if matches!(ty, Type::Real(4) | Type::Complex(4))
                && matches!(written, Literal::Real { .. })
            {
                4
            } else {
                8
            };
            literal(written, Some(kind), value.span)
        }
        tree::ExprKind::Literal(written, _) => literal(written, None, value.span),
        tree::ExprKind::Complex(parts) => complex(part(&parts[0])?, part(&parts[1])?, value.span),
        tree::ExprKind::Enclosed(inner) => return part(inner),
        tree::ExprKind::Unary(Op::Negate, operand) => negate(part(operand)?, value.span),
        tree::ExprKind::Binary(op, parts) if !matches!(op, Op::And | Op::Or) => {
            binary(*op, part(&parts[0])?, part(&parts[1])?, value.span)
        }
        _ => return None,
    }
    .ok()
}
