//! Evaluates constant expressions, rounding each operation to its type.

use super::expression::coerce;
use super::scope::{Scope, Typing};
use super::{Checked, fail, spell};
use crate::syntax::tree;
use crate::{codes, limits};
use adetran_ir::{Constant, Diagnostic, Expr, ExprKind, Float, Op, Span, Type};
use num_complex::Complex64;
use std::cmp::Ordering;

impl<'a> Scope<'a> {
    pub fn constant_integer(&mut self, value: &'a tree::Expr) -> Checked<i64> {
        match evaluate(&self.capture(|scope| scope.integer(value)).1?) {
            Some(Constant::Integer(value)) => Ok(value),
            _ => fail(codes::NOT_CONSTANT, value.span, "this must be an integer constant"),
        }
    }

    /// The constant that assignment to a variable of this type would leave in it.
    pub fn typed_constant(&mut self, value: &'a tree::Expr, typing: Typing) -> Checked<Constant> {
        let lowered = self.capture(|scope| scope.expression_for(value, typing.ty)).1?;
        self.copied(assigned(as_bytes_of(lowered, typing.ty), typing, value.span)?)
    }
}

pub fn assigned(value: Expr, typing: Typing, span: Span) -> Checked<Constant> {
    let value = coerce(value, typing.ty, span)?;
    match (evaluate(&value), typing.length) {
        (Some(Constant::Text(mut text)), Some(length)) => {
            text.resize(length as usize, b' ');
            Ok(Constant::Text(text))
        }
        (Some(constant), _) => Ok(constant),
        (None, _) if value.mentions(|_| true) || super::expression::has_call(&value) => {
            Err(Diagnostic::error(codes::NOT_CONSTANT, span, "this is not a constant")
                .help("a constant is made of literals, earlier PARAMETERs and intrinsic functions"))
        }
        (None, _) => fail(
            codes::NOT_CONSTANT,
            span,
            format!("this has no value of type {}: it overflows or is undefined", spell(typing.ty)),
        ),
    }
}

/// Text that is stored in a number, as Hollerith constants are: padded with blanks, first character lowest.
pub fn as_bytes_of(value: Expr, ty: Type) -> Expr {
    let ExprKind::Constant(Constant::Text(text)) = &value.kind else { return value };
    let bytes = std::array::from_fn(|index| text.get(index).copied().unwrap_or(b' '));
    from_bits(u64::from_le_bytes(bytes), ty).unwrap_or(value)
}

/// The integer or the finite real that the low bits spell.
pub fn from_bits(bits: u64, ty: Type) -> Option<Expr> {
    let value = match ty {
        Type::Integer(kind) => Constant::Integer(wrapped(bits.cast_signed(), kind)),
        Type::Real(4) => floating(f64::from(f32::from_bits(bits as u32)).into(), ty)?,
        Type::Real(_) => floating(f64::from_bits(bits).into(), ty)?,
        _ => return None,
    };
    Some(Expr::constant(value, ty))
}

/// `None` if the expression is not constant, or has no finite value that fits its type.
pub fn evaluate(value: &Expr) -> Option<Constant> {
    match &value.kind {
        ExprKind::Constant(constant) => Some(constant.clone()),
        ExprKind::Apply(op, operands) => {
            let constants: Vec<_> = operands.iter().map(evaluate).collect::<Option<_>>()?;
            apply(*op, &constants, value.ty)
        }
        ExprKind::Load(_) | ExprKind::Call(_) => None,
    }
}

fn apply(op: Op, operands: &[Constant], ty: Type) -> Option<Constant> {
    use Constant::{Complex, Integer, Logical, Real, Text};
    let number = |re: &Float, im: &Float| Complex64::new(re.get(), im.get());
    match (op, operands) {
        (Op::Select, [Logical(condition), a, b]) => Some(if *condition { a } else { b }.clone()),
        (_, [a, b]) if op.is_comparison() => compare(op, a, b).map(Logical),
        (Op::Convert, [Logical(value)]) => Some(Logical(*value)),
        (Op::Convert, [Integer(value)]) if ty.is_integer() => integer(*value, ty),
        (Op::Convert, [Integer(value)]) if matches!(ty, Type::Real(4) | Type::Complex(4)) => {
            floating(f64::from(*value as f32).into(), ty)
        }
        (Op::Convert, [Integer(value)]) => floating((*value as f64).into(), ty),
        (Op::Convert, [Real(value) | Complex(value, _)]) if ty.is_integer() => {
            integer((value.get() as i128).try_into().ok()?, ty)
        }
        (Op::Convert, [Real(value)]) => floating(value.get().into(), ty),
        (Op::Convert | Op::MakeComplex, [Complex(re, im)] | [Real(re), Real(im)]) => {
            floating(number(re, im), ty)
        }
        (Op::Char, [Integer(code)]) => Some(Text(vec![(*code).try_into().ok()?])),
        (_, [Integer(a)]) => integer(on_integers(op, *a, 0, ty)?, ty),
        (_, [Integer(a), Integer(b)]) => integer(on_integers(op, *a, *b, ty)?, ty),
        (_, [Real(a)]) => floating(on_reals(op, a.get(), 0.0)?.into(), ty),
        (_, [Real(a), Real(b)]) => floating(on_reals(op, a.get(), b.get())?.into(), ty),
        (Op::Power, [Real(a), Integer(b)]) => floating(a.get().powf(*b as f64).into(), ty),
        (Op::Power, [Complex(re, im), Integer(b)]) => {
            floating(number(re, im).powi((*b).try_into().ok()?), ty)
        }
        (_, [Complex(re, im)]) => floating(on_complex(op, number(re, im), Complex64::ZERO)?, ty),
        (_, [Complex(a, b), Complex(c, d)]) => {
            floating(on_complex(op, number(a, b), number(c, d))?, ty)
        }
        (Op::Not, [Logical(a)]) => Some(Logical(!a)),
        (Op::And, [Logical(a), Logical(b)]) => Some(Logical(*a && *b)),
        (Op::Or, [Logical(a), Logical(b)]) => Some(Logical(*a || *b)),
        (Op::Eqv | Op::Neqv, [Logical(a), Logical(b)]) => {
            Some(Logical((a == b) == (op == Op::Eqv)))
        }
        (Op::Concatenate, [Text(a), Text(b)])
            if (a.len() + b.len()) as u64 <= limits::CHARACTERS =>
        {
            Some(Text([a.as_slice(), b].concat()))
        }
        (Op::Len, [Text(text)]) => Some(Integer(text.len() as i64)),
        (Op::LenTrim, [Text(text)]) => Some(Integer(
            text.iter().rposition(|byte| *byte != b' ').map_or(0, |last| last as i64 + 1),
        )),
        (Op::Ichar, [Text(text)]) => Some(Integer((*text.first()?).into())),
        (Op::Position, [Text(text), Text(part)]) => Some(Integer(
            (0..=text.len()).find(|at| text[*at..].starts_with(part)).map_or(0, |at| at as i64 + 1),
        )),
        _ => None,
    }
}

/// The low bytes of a value, as a signed number.
fn wrapped(value: i64, bytes: u8) -> i64 {
    let unused = 64 - 8 * u32::from(bytes);
    (value << unused) >> unused
}

pub fn integer(value: i64, ty: Type) -> Option<Constant> {
    (wrapped(value, ty.bytes() as u8) == value).then_some(Constant::Integer(value))
}

pub fn floating(value: Complex64, ty: Type) -> Option<Constant> {
    let round = |part: f64| {
        let part = if matches!(ty, Type::Real(4) | Type::Complex(4)) {
            (part as f32).into()
        } else {
            part
        };
        part.is_finite().then(|| Float::new(part))
    };
    match ty {
        Type::Complex(_) => Some(Constant::Complex(round(value.re)?, round(value.im)?)),
        _ => round(value.re).map(Constant::Real),
    }
}

fn compare(op: Op, a: &Constant, b: &Constant) -> Option<bool> {
    let order = match (a, b) {
        (Constant::Integer(a), Constant::Integer(b)) => a.cmp(b),
        (Constant::Real(a), Constant::Real(b)) => a.get().partial_cmp(&b.get())?,
        (Constant::Complex(a, b), Constant::Complex(c, d)) => {
            (a.get(), b.get()).partial_cmp(&(c.get(), d.get()))?
        }
        (Constant::Text(a), Constant::Text(b)) => {
            let at = |text: &[u8], index: usize| text.get(index).copied().unwrap_or(b' ');
            (0..a.len().max(b.len()))
                .map(|index| at(a, index).cmp(&at(b, index)))
                .fold(Ordering::Equal, Ordering::then)
        }
        _ => return None,
    };
    Some(match op {
        Op::Equal => order.is_eq(),
        Op::NotEqual => order.is_ne(),
        Op::Less => order.is_lt(),
        Op::LessEqual => order.is_le(),
        Op::Greater => order.is_gt(),
        _ => order.is_ge(),
    })
}

fn on_integers(op: Op, a: i64, b: i64, ty: Type) -> Option<i64> {
    let bits = 8 * ty.bytes() as i64;
    match op {
        Op::Add => a.checked_add(b),
        Op::Subtract => a.checked_sub(b),
        Op::Multiply => a.checked_mul(b),
        Op::Divide => a.checked_div(b),
        Op::Mod => a.checked_rem(b),
        Op::Power if a.unsigned_abs() == 1 => Some(if b % 2 == 0 { 1 } else { a }),
        Op::Power if b < 0 => (a != 0).then_some(0),
        Op::Power => a.checked_pow(b.try_into().ok()?),
        Op::Negate => a.checked_neg(),
        Op::Abs => a.checked_abs(),
        Op::Sign => a.checked_abs().map(|size| if b < 0 { -size } else { size }),
        Op::Dim => a.checked_sub(b).map(|difference| difference.max(0)),
        Op::Min => Some(a.min(b)),
        Op::Max => Some(a.max(b)),
        Op::BitAnd => Some(a & b),
        Op::BitOr => Some(a | b),
        Op::BitXor => Some(a ^ b),
        Op::BitNot => Some(!a),
        Op::Shift if b <= -bits || b >= bits => Some(0),
        Op::Shift if b >= 0 => Some(wrapped(a << b, ty.bytes() as u8)),
        Op::Shift => Some((a.cast_unsigned() << (64 - bits) >> (64 - bits - b)).cast_signed()),
        _ => None,
    }
}

fn on_reals(op: Op, a: f64, b: f64) -> Option<f64> {
    Some(match op {
        Op::Add => a + b,
        Op::Subtract => a - b,
        Op::Multiply => a * b,
        Op::Divide => a / b,
        Op::Mod => a % b,
        Op::Power => a.powf(b),
        Op::Negate => -a,
        Op::Abs => a.abs(),
        Op::Sign => a.copysign(b),
        Op::Dim => (a - b).max(0.0),
        Op::Min => a.min(b),
        Op::Max => a.max(b),
        Op::Truncate => a.trunc(),
        Op::Round => a.round(),
        Op::Sqrt => a.sqrt(),
        Op::Exp => a.exp(),
        Op::Log => a.ln(),
        Op::Log10 => a.log10(),
        Op::Sin => a.sin(),
        Op::Cos => a.cos(),
        Op::Tan => a.tan(),
        Op::Asin => a.asin(),
        Op::Acos => a.acos(),
        Op::Atan => a.atan(),
        Op::Atan2 => a.atan2(b),
        Op::Sinh => a.sinh(),
        Op::Cosh => a.cosh(),
        Op::Tanh => a.tanh(),
        Op::Erf => libm::erf(a),
        Op::Erfc => libm::erfc(a),
        _ => return None,
    })
}

fn on_complex(op: Op, a: Complex64, b: Complex64) -> Option<Complex64> {
    Some(match op {
        Op::Add => a + b,
        Op::Subtract => a - b,
        Op::Multiply => a * b,
        Op::Divide => a.fdiv(b),
        Op::Power => a.powc(b),
        Op::Negate => -a,
        Op::Abs => a.norm().into(),
        Op::Imaginary => a.im.into(),
        Op::Conjugate => a.conj(),
        Op::Sqrt => a.sqrt(),
        Op::Exp => a.exp(),
        Op::Log => a.ln(),
        Op::Sin => a.sin(),
        Op::Cos => a.cos(),
        _ => return None,
    })
}
