//! Builds expressions, folding integer and logical constants on the way.

use crate::{Constant, Expr, ExprKind, Float, Op, Type};

impl Expr {
    /// Applies an operator to two values of one type, or to integers of two kinds.
    pub fn binary(op: Op, a: Expr, b: Expr) -> Expr {
        let ty = a.ty.max(b.ty);
        let result = if op.is_comparison() { Type::LOGICAL } else { ty };
        Expr::apply(op, vec![a.convert(ty), b.convert(ty)], result).folded()
    }

    pub fn select(condition: Expr, if_true: Expr, if_false: Expr) -> Expr {
        let ty = if_true.ty;
        Expr::apply(Op::Select, vec![condition, if_true, if_false.convert(ty)], ty).folded()
    }

    /// The value from which a reduction by `op` starts.
    pub fn identity(op: Op, ty: Type) -> Expr {
        let largest = i64::MAX >> (64 - 8 * ty.bytes().min(8));
        match op {
            Op::Multiply | Op::And | Op::Eqv => Expr::number(1, ty),
            Op::BitAnd => Expr::number(-1, ty),
            Op::Min if ty.is_integer() => Expr::number(largest, ty),
            Op::Max if ty.is_integer() => Expr::number(-largest - 1, ty),
            Op::Min => Expr::constant(Constant::Real(Float::new(f64::INFINITY)), ty),
            Op::Max => Expr::constant(Constant::Real(Float::new(f64::NEG_INFINITY)), ty),
            _ => Expr::number(0, ty),
        }
    }

    pub fn convert(self, ty: Type) -> Expr {
        if self.ty == ty { self } else { Expr::apply(Op::Convert, vec![self], ty).folded() }
    }

    /// Folds the whole tree. Whatever would overflow or fail is left for run time.
    pub fn fold(&mut self) {
        self.rewrite(&mut Expr::fold_root);
    }

    fn folded(mut self) -> Expr {
        self.fold_root();
        self
    }

    /// Folds one operation whose operands are already folded.
    pub fn fold_root(&mut self) {
        if let ExprKind::Apply(op, operands) = &self.kind
            && let Some(simpler) =
                evaluate(*op, operands, self.ty).or_else(|| shorten(*op, operands, self.ty))
        {
            *self = simpler;
        }
    }
}

fn evaluate(op: Op, operands: &[Expr], ty: Type) -> Option<Expr> {
    let integer = |index: usize| operands.get(index)?.as_integer();
    let a = integer(0)?;
    let value = match op {
        Op::Convert if ty.is_integer() => a,
        Op::Convert if a.unsigned_abs() < 1 << f32::MANTISSA_DIGITS => a,
        Op::Negate => a.checked_neg()?,
        Op::Abs => a.checked_abs()?,
        Op::Add => a.checked_add(integer(1)?)?,
        Op::Subtract => a.checked_sub(integer(1)?)?,
        Op::Multiply => a.checked_mul(integer(1)?)?,
        Op::Divide => a.checked_div(integer(1)?)?,
        Op::Mod => a.checked_rem(integer(1)?)?,
        Op::Power => a.checked_pow(integer(1)?.try_into().ok()?)?,
        Op::Min => a.min(integer(1)?),
        Op::Max => a.max(integer(1)?),
        Op::Equal => (a == integer(1)?).into(),
        Op::NotEqual => (a != integer(1)?).into(),
        Op::Less => (a < integer(1)?).into(),
        Op::LessEqual => (a <= integer(1)?).into(),
        Op::Greater => (a > integer(1)?).into(),
        Op::GreaterEqual => (a >= integer(1)?).into(),
        Op::InBounds(_) if (integer(1)?..=integer(2)?).contains(&a) => a,
        _ => return None,
    };
    let fits = !ty.is_integer() || matches!(value >> (8 * ty.bytes() - 1), 0 | -1);
    fits.then(|| Expr::number(value, ty))
}

/// Identities that are exact and drop nothing that has to be evaluated.
fn shorten(op: Op, operands: &[Expr], ty: Type) -> Option<Expr> {
    let shorter = match (op, operands) {
        (Op::Add | Op::Subtract, [a, b]) if b.as_integer().is_some() => {
            return offset(op, a, b.as_integer()?);
        }
        (Op::Add, [a, b]) if a.as_integer().is_some() => return offset(op, b, a.as_integer()?),
        (Op::Multiply | Op::Divide, [a, b]) if b.as_integer() == Some(1) => a,
        (Op::Multiply, [a, b]) if a.as_integer() == Some(1) => b,
        (Op::Not, [Expr { kind: ExprKind::Apply(Op::Not, inner), .. }]) => &inner[0],
        (Op::Not, [a]) => return Some(Expr::number((!a.as_logical()?).into(), ty)),
        (Op::And | Op::Or, [a, b]) => match (a.as_logical(), b.as_logical()) {
            (Some(known), _) if known == (op == Op::And) => b,
            (Some(_), _) => a,
            (_, Some(known)) if known == (op == Op::And) => a,
            _ => return None,
        },
        (Op::Select, [condition, a, b]) => [b, a][usize::from(condition.as_logical()?)],
        _ => return None,
    };
    Some(shorter.clone())
}

/// `base ± amount`, merged with a constant that `base` already adds.
fn offset(op: Op, base: &Expr, amount: i64) -> Option<Expr> {
    let signed =
        |op: Op, amount: i64| if op == Op::Add { Some(amount) } else { amount.checked_neg() };
    let (base, total) = match &base.kind {
        ExprKind::Apply(inner @ (Op::Add | Op::Subtract), terms)
            if terms[1].as_integer().is_some() =>
        {
            (&terms[0], signed(*inner, terms[1].as_integer()?)?.checked_add(signed(op, amount)?)?)
        }
        _ => (base, signed(op, amount)?),
    };
    let size = evaluate(Op::Abs, &[Expr::integer(total)], base.ty)?;
    Some(match total {
        0 => base.clone(),
        1.. => Expr::apply(Op::Add, vec![base.clone(), size], base.ty),
        _ => Expr::apply(Op::Subtract, vec![base.clone(), size], base.ty),
    })
}

macro_rules! operators {
    ($($trait:ident $method:ident $op:ident),+) => {$(
        impl std::ops::$trait for Expr {
            type Output = Expr;
            fn $method(self, other: Expr) -> Expr {
                Expr::binary(Op::$op, self, other)
            }
        }
        impl std::ops::$trait<i64> for Expr {
            type Output = Expr;
            fn $method(self, other: i64) -> Expr {
                Expr::binary(Op::$op, self, Expr::integer(other))
            }
        }
    )+};
}
operators!(Add add Add, Sub sub Subtract, Mul mul Multiply, Div div Divide, Rem rem Mod);

impl std::ops::Not for Expr {
    type Output = Expr;
    fn not(self) -> Expr {
        let ty = self.ty;
        Expr::apply(Op::Not, vec![self], ty).folded()
    }
}
