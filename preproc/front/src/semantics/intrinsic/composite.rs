//! Intrinsics that have no operation of their own, built from those that do.

use crate::semantics::expression::{convert, operation};
use adetran_ir::{Constant, Expr, Float, Op, Type};

pub const REAL: Type = Type::Real(4);

pub fn part_type(ty: Type) -> Type {
    if let Type::Complex(kind) = ty { Type::Real(kind) } else { ty }
}

pub fn by_precision(ty: Type, single: f32, double: f64) -> Expr {
    Expr::constant(Constant::Real(Float::new(if ty == REAL { single.into() } else { double })), ty)
}

pub fn huge(ty: Type) -> Expr {
    if ty.is_integer() {
        Expr::number(i64::MAX >> (64 - 8 * ty.bytes()), ty)
    } else {
        by_precision(ty, f32::MAX, f64::MAX)
    }
}

pub fn width(ty: Type) -> Expr {
    Expr::number(8 * ty.bytes() as i64, ty)
}

/// An operation in the type of its first operand.
pub fn both(op: Op, a: Expr, b: Expr) -> Expr {
    let ty = a.ty;
    operation(op, vec![a, convert(b, ty)], ty)
}

pub fn negative(value: &Expr) -> Expr {
    operation(Op::Negate, vec![value.clone()], value.ty)
}

pub fn is_negative(value: &Expr) -> Expr {
    Expr::binary(Op::Less, value.clone(), Expr::number(0, value.ty))
}

/// `floor` or `ceiling`: the truncated value, moved by `step` if the argument lies beyond it.
pub fn whole(value: &Expr, beyond: Op, step: i64) -> Expr {
    let truncated = operation(Op::Truncate, vec![value.clone()], value.ty);
    let correction = Expr::select(
        Expr::binary(beyond, value.clone(), truncated),
        Expr::integer(step),
        Expr::integer(0),
    );
    convert(value.clone(), Type::INTEGER) + correction
}

pub fn modulo(args: &[Expr]) -> Expr {
    let ty = args[0].ty.max(args[1].ty);
    let (divisor, zero) = (convert(args[1].clone(), ty), Expr::number(0, ty));
    let remainder = both(Op::Mod, convert(args[0].clone(), ty), divisor.clone());
    let signs_differ = Expr::binary(Op::Neqv, is_negative(&remainder), is_negative(&divisor));
    let wraps = Expr::binary(
        Op::And,
        Expr::binary(Op::NotEqual, remainder.clone(), zero.clone()),
        signs_differ,
    );
    remainder + Expr::select(wraps, divisor, zero)
}

pub fn shift(value: &Expr, count: Expr) -> Expr {
    both(Op::Shift, value.clone(), count)
}

pub fn inverse(value: Expr) -> Expr {
    let ty = value.ty;
    operation(Op::BitNot, vec![value], ty)
}

/// Only the bit that the second argument names, in the type of the first.
pub fn bit(args: &[Expr]) -> Expr {
    shift(&Expr::number(1, args[0].ty), args[1].clone())
}

/// The lowest `count` bits.
pub fn mask(ty: Type, count: &Expr) -> Expr {
    inverse(shift(&Expr::number(-1, ty), count.clone()))
}

pub fn bits(value: &Expr, position: &Expr, count: &Expr) -> Expr {
    both(Op::BitAnd, shift(value, negative(position)), mask(value.ty, count))
}

pub fn arithmetic_shift(args: &[Expr]) -> Expr {
    let down = |value: &Expr| shift(value, negative(&args[1]));
    Expr::select(is_negative(&args[0]), inverse(down(&inverse(args[0].clone()))), down(&args[0]))
}

/// `ishftc`.
pub fn rotate(args: &[Expr]) -> Expr {
    let (value, ty) = (&args[0], args[0].ty);
    let size = args.get(2).map_or(width(ty), |size| convert(size.clone(), ty));
    let count = convert(args[1].clone(), ty);
    let left = Expr::select(is_negative(&count), count.clone() + size.clone(), count);
    let (inside, field) = (mask(ty, &size), both(Op::BitAnd, value.clone(), mask(ty, &size)));
    let rotated = both(Op::BitOr, shift(&field, left.clone()), shift(&field, left - size));
    both(
        Op::BitOr,
        both(Op::BitAnd, value.clone(), inverse(inside.clone())),
        both(Op::BitAnd, rotated, inside),
    )
}

pub fn test_bit(args: &[Expr]) -> Expr {
    Expr::binary(
        Op::NotEqual,
        both(Op::BitAnd, args[0].clone(), bit(args)),
        Expr::number(0, args[0].ty),
    )
}

/// The first kind whose limit is at least `wanted`, or -1.
pub fn smallest_kind(wanted: &Expr, kinds: &[(i64, i64)]) -> Expr {
    kinds.iter().rfold(Expr::integer(-1), |larger, &(kind, limit)| {
        let fits = Expr::binary(Op::LessEqual, wanted.clone(), Expr::integer(limit));
        Expr::select(fits, Expr::integer(kind), larger)
    })
}

/// `selected_real_kind`, from decimal digits and perhaps a range of exponents.
pub fn real_kind(args: &[Expr]) -> Expr {
    let for_digits = smallest_kind(&args[0], &[(4, 6), (8, 15)]);
    let for_range =
        args.get(1).map_or(Expr::integer(4), |range| smallest_kind(range, &[(4, 37), (8, 307)]));
    let lesser = both(Op::Min, for_digits.clone(), for_range.clone());
    Expr::select(is_negative(&lesser), lesser, both(Op::Max, for_digits, for_range))
}

pub fn for_precision(ty: Type, single: i64, double: i64) -> Expr {
    Expr::integer(if ty == REAL { single } else { double })
}
