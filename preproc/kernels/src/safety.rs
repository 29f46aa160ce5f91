//! Whether an expression can be evaluated where the program would not have evaluated it.

use crate::build::{all, max, min};
use crate::usage::{self, Variables};
use adetran_analysis::{Affine, Bounds};
use adetran_ir::{
    Expr, ExprKind, Interval, Kernel, Op, Operand, Program, Ref, Stmt, StmtKind, VarId,
};

/// Visits each value that could make the operand fail: a subscript out of bounds, or an integer divisor.
pub fn each_risk(
    program: &Program,
    bounds: &Bounds,
    operand: Operand<'_>,
    visit: &mut dyn FnMut(&Expr),
) {
    operand.walk(&mut |operand| match operand {
        Operand::Place(place, _) => {
            for (subscript, dim) in place.subscripts.iter().zip(&program[place.var].dims) {
                if !dim.constant().is_some_and(|limits| bounds.proves(subscript, limits)) {
                    visit(subscript);
                }
            }
            place.substring.iter().flat_map(|ends| ends.iter()).for_each(&mut *visit);
        }
        Operand::Value(Expr { kind: ExprKind::Apply(op, operands), ty }) => match op {
            Op::InBounds(_) => operands.iter().for_each(&mut *visit),
            Op::Divide | Op::Mod if ty.is_integer() && bounds.of(&operands[1]).first < 1 => {
                visit(&operands[1])
            }
            Op::Power if ty.is_integer() && bounds.of(&operands[1]).first < 0 => {
                operands.iter().for_each(&mut *visit)
            }
            _ => {}
        },
        _ => {}
    });
}

pub fn can_fail(program: &Program, bounds: &Bounds, value: &Expr) -> bool {
    let mut found = false;
    each_risk(program, bounds, Operand::Value(value), &mut |_| found = true);
    found
}

/// Of the statement's own operands.
pub fn statement_can_fail(program: &Program, bounds: &Bounds, stmt: &Stmt) -> bool {
    let mut found = false;
    stmt.operands(&mut |operand| each_risk(program, bounds, operand, &mut |_| found = true));
    found
}

/// Adds what follows from a value having been evaluated: its subscripts were within bounds.
/// Only variables that are `steady` from here on count.
pub fn learn(program: &Program, bounds: &mut Bounds, value: &Expr, steady: &dyn Fn(VarId) -> bool) {
    match &value.kind {
        ExprKind::Apply(Op::And | Op::Or | Op::Select, operands) => {
            learn(program, bounds, &operands[0], steady)
        }
        ExprKind::Apply(_, operands) => {
            operands.iter().for_each(|operand| learn(program, bounds, operand, steady))
        }
        ExprKind::Load(place) => learn_subscripts(program, bounds, place, steady),
        ExprKind::Constant(_) | ExprKind::Call(_) => {}
    }
}

fn learn_subscripts(
    program: &Program,
    bounds: &mut Bounds,
    place: &Ref,
    steady: &dyn Fn(VarId) -> bool,
) {
    for (subscript, dim) in place.subscripts.iter().zip(&program[place.var].dims) {
        if let (Some(sum), Some(limits)) = (Affine::of(subscript), dim.constant())
            && let [(var, 1)] = *sum.terms()
            && steady(var)
        {
            let values = Interval::new(
                limits.first.saturating_sub(sum.constant),
                limits.last.saturating_sub(sum.constant),
            );
            bounds.set(var, values.intersect(bounds.of(&Expr::variable(var, program))));
        }
    }
}

/// For each of a kernel's ranges, the indices at which every one of the arrays has a segment.
fn existing(program: &Program, kernel: &Kernel, arrays: &[VarId]) -> Vec<Interval> {
    let axes = kernel.direction.iter().flat_map(|direction| &direction.range_axes);
    let shared = |&axis: &usize| {
        let declared = arrays.iter().filter_map(|array| program[*array].dims[axis].constant());
        declared.reduce(Interval::intersect)
    };
    axes.filter_map(shared).collect()
}

/// Whether all of the kernel's segments exist in every array. A block may skip those that do not; a tile cannot.
pub fn segments_exist(program: &Program, kernel: &Kernel, arrays: &[VarId]) -> Expr {
    all(kernel.ranges.iter().zip(existing(program, kernel, arrays)).flat_map(|(range, limits)| {
        let (first, last) = (range.first.clone(), range.last.clone());
        let (lowest, highest) = match range.step.as_integer() {
            Some(1..) => (first, last),
            Some(_) => (last, first),
            None => (min(first.clone(), last.clone()), max(first, last)),
        };
        [
            Expr::binary(Op::GreaterEqual, lowest, Expr::integer(limits.first)),
            Expr::binary(Op::LessEqual, highest, Expr::integer(limits.last)),
        ]
    }))
}

/// What is known of the kernel's indices once [`segments_exist`] holds.
pub fn bounds_where_segments_exist(program: &Program, kernel: &Kernel, arrays: &[VarId]) -> Bounds {
    let mut bounds = crate::bounds_in(kernel);
    for (range, limits) in kernel.ranges.iter().zip(existing(program, kernel, arrays)) {
        bounds.set(range.var, limits.intersect(bounds.of(&Expr::variable(range.var, program))));
    }
    bounds
}

/// What is known in one of a statement's bodies: a loop's range, or the limits that an IF puts on loop indices.
pub fn bounds_inside(program: &Program, bounds: &Bounds, stmt: &Stmt, body: usize) -> Bounds {
    fn limit(program: &Program, bounds: &mut Bounds, condition: &Expr, written: &Variables) {
        let ExprKind::Apply(op, operands) = &condition.kind else { return };
        if *op == Op::And {
            operands.iter().for_each(|part| limit(program, bounds, part, written));
        } else if let [left, right] = &operands[..]
            && let Some((var, value)) =
                left.as_variable().filter(|var| !written.contains(var)).zip(right.as_integer())
        {
            let values = match op {
                Op::GreaterEqual => Interval::new(value, i64::MAX),
                Op::Greater => Interval::new(value.saturating_add(1), i64::MAX),
                Op::LessEqual => Interval::new(i64::MIN, value),
                Op::Less => Interval::new(i64::MIN, value.saturating_sub(1)),
                _ => return,
            };
            bounds.set(var, values.intersect(bounds.of(&Expr::variable(var, program))));
        }
    }
    let mut inner = bounds.clone();
    match &stmt.kind {
        StmtKind::Do(range, _) => return bounds.within(range),
        StmtKind::If(condition, then, _) if body == 0 => {
            limit(program, &mut inner, condition, &usage::written(then))
        }
        _ => {}
    }
    inner
}
