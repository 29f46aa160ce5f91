//! Sums a large real tally in fixed point, where the order of the terms cannot matter.
//!
//! Each bin becomes a row of integer digits that spans every double. A term adds its mantissa, cut at the digits'
//! borders, to three of them.

use crate::build::{assign, max, new_range, set, twin, when};
use crate::privatize::Parts;
use adetran_ir::{
    Block, Dim, Expr, ExprKind, Interval, Op, Program, Ref, Span, Stmt, StmtKind, Type, VarId,
    any_stmt, rewrite_stmts,
};

/// Leaves room in a 64-bit digit for 2^35 terms.
const DIGIT_BITS: i64 = 28;
const FRACTION_BITS: i64 = 52;
/// The exponent field of an infinity or a NaN.
const NOT_FINITE: i64 = 2047;
/// A double is its mantissa times two to its exponent field less this.
const BIAS: i64 = 1075;
const DIGITS: i64 = NOT_FINITE / DIGIT_BITS + 3;

/// Whether the tally is only ever updated in place, and a copy for each segment would cost more than the segment.
pub fn suits(program: &Program, block: &Block, tally: VarId) -> bool {
    let Some(direction) = &block.direction else { return false };
    let segments: u64 =
        direction.range_axes.iter().map(|axis| direction.region[*axis].len()).product();
    let is_large = program[tally]
        .elements()
        .is_some_and(|bins| bins > 16 * direction.region[direction.axis].len());
    let reads_another_bin = |stmt: &Stmt| {
        match &stmt.kind {
        StmtKind::Assign(bin, value) if bin.var == tally => {
            value.any(&mut |part| matches!(&part.kind, ExprKind::Load(read) if read.var == tally && read != bin))
        }
        _ => false,
    }
    };
    matches!(program[tally].ty, Type::Real(_))
        && is_large
        && segments > DIGITS.unsigned_abs()
        && !crate::usage::reads_apart(&block.body, &[tally].into())
        && !any_stmt(&block.body, &mut { reads_another_bin })
}

pub fn lower(
    program: &mut Program,
    tally: VarId,
    parts: &mut Parts,
    body: &mut Vec<Stmt>,
    span: Span,
) {
    let (digits, infinite) = (twin(program, tally), twin(program, tally));
    program[digits].ty = Type::LONG;
    program[digits].dims.insert(0, Dim::from(Interval::new(0, DIGITS - 1)));
    parts.reductions.extend([(digits, Op::Add), (infinite, Op::Add)]);
    rewrite_stmts(body, &mut |stmt, list| match stmt.kind {
        StmtKind::Assign(bin, mut term) if bin.var == tally => {
            let old = bin.clone().load(program);
            term.rewrite(&mut |part| {
                if *part == old {
                    *part = Expr::number(0, old.ty);
                }
            });
            list.extend(add_term(program, [digits, infinite], bin, term, stmt.span));
        }
        _ => list.push(stmt),
    });
    let clear = [digits, infinite]
        .map(|var| crate::build::fill(program, var, Expr::number(0, program[var].ty), span));
    parts.before.extend(clear.concat());
    parts.after.extend(add_totals(program, tally, [digits, infinite], span));
}

fn add_term(
    program: &mut Program,
    [digits, infinite]: [VarId; 2],
    bin: Ref,
    term: Expr,
    span: Span,
) -> Vec<Stmt> {
    let mut stmts = Vec::new();
    let mut define =
        |name: &str, value: Expr| crate::build::named(program, name, value, &mut stmts, span);
    let long = |value: i64| Expr::number(value, Type::LONG);
    let shift = |value: &Expr, left: Expr| Expr::binary(Op::Shift, value.clone(), left);
    let low = |value: Expr, bits: i64| Expr::binary(Op::BitAnd, value, long((1 << bits) - 1));

    let term = define("term", term);
    let bits = define(
        "bits",
        Expr::apply(Op::Reinterpret, vec![term.clone().convert(Type::DOUBLE)], Type::LONG),
    );
    let field = define("field", low(shift(&bits, long(-FRACTION_BITS)), 11));
    let hidden_bit = shift(&Expr::binary(Op::Min, field.clone(), long(1)), long(FRACTION_BITS));
    let mantissa = define("mantissa", low(bits.clone(), FRACTION_BITS) + hidden_bit);
    let sign = define("sign", long(1) - shift(&bits, long(-63)) * 2);
    let exponent = max(field.clone(), long(1));
    let (first, offset) =
        (define("digit", exponent.clone() / DIGIT_BITS), define("offset", exponent % DIGIT_BITS));
    let upper = define("upper", shift(&mantissa, offset.clone() - DIGIT_BITS));
    let pieces = [
        low(shift(&mantissa, offset), DIGIT_BITS),
        low(upper.clone(), DIGIT_BITS),
        shift(&upper, long(-DIGIT_BITS)),
    ];

    let add = |place: Ref, value: Expr| assign(place.clone(), place.load(program) + value, span);
    let digit = |place: i64| Ref {
        var: digits,
        subscripts: [vec![first.clone() + place], bin.subscripts.clone()].concat(),
        ..bin.clone()
    };
    let finite =
        (0..).zip(pieces).map(|(place, piece)| add(digit(place), sign.clone() * piece)).collect();
    let otherwise = vec![add(Ref { var: infinite, ..bin.clone() }, term)];
    stmts.push(
        StmtKind::If(Expr::binary(Op::Less, field, long(NOT_FINITE)), finite, otherwise).at(span),
    );
    stmts
}

fn add_totals(
    program: &mut Program,
    tally: VarId,
    [digits, infinite]: [VarId; 2],
    span: Span,
) -> Vec<Stmt> {
    let sum = program.new_scalar("sum", Type::DOUBLE);
    let (mut downward, place) =
        new_range(program, "digit", Expr::integer(DIGITS - 1), Expr::integer(0));
    downward.step = Expr::integer(-1);
    crate::build::each_element(program, tally, span, |program, at| {
        let digit = Ref::element(digits, [vec![place.clone()], at.clone()].concat()).load(program);
        // In two steps, as the whole power of two may lie outside the doubles.
        let power = |exponent: Expr| {
            Expr::apply(Op::Power, vec![Expr::number(2, Type::DOUBLE), exponent], Type::DOUBLE)
        };
        let half = place.clone() * (DIGIT_BITS / 2) - BIAS / 2;
        let value =
            digit.clone().convert(Type::DOUBLE) * power(half.clone()) * power(half - BIAS % 2);
        let add = vec![set(program, sum, Expr::variable(sum, program) + value, span)];
        let bin = Ref::element(tally, at.clone());
        let total = (bin.clone().load(program).convert(Type::DOUBLE)
            + Expr::variable(sum, program))
        .convert(program[tally].ty);
        vec![
            set(program, sum, Ref::element(infinite, at).load(program), span),
            StmtKind::Do(
                downward,
                when(Expr::binary(Op::NotEqual, digit, Expr::integer(0)), add, span),
            )
            .at(span),
            assign(bin, total, span),
        ]
    })
}
