//! Computes once for a tile what differs by lane but not along the segment, such as `b(j)` or `j*h`.

use super::Frame;
use crate::build::set;
use crate::safety::can_fail;
use crate::usage;
use adetran_analysis::Bounds;
use adetran_ir::{Expr, ExprKind, Kernel, OperandMut, Program, StmtKind, Type, each_stmt_mut};
use std::collections::HashMap;

pub fn hoist(program: &mut Program, kernel: &mut Kernel, frame: &Frame, bounds: &Bounds) {
    let mut changing = &usage::written(&kernel.body) | &usage::written(&kernel.prologue);
    changing.extend(usage::segment_arrays(program, kernel));
    let (mut first, mut known) = (Vec::new(), HashMap::new());
    for stmt in kernel.body.iter_mut().filter(|stmt| !matches!(stmt.kind, StmtKind::Assign(..))) {
        let span = stmt.span;
        let mut replace = |value: &mut Expr| {
            // Integer arithmetic stays, as it is cheap and later passes read it.
            let is_worthwhile = value.ty.is_floating()
                || matches!(&value.kind, ExprKind::Load(place) if !place.subscripts.is_empty());
            let is_steady = is_worthwhile
                && value.ty != Type::Character
                && value.mentions(|var| var == frame.index)
                && !value.mentions(|var| changing.contains(&var))
                && !can_fail(program, bounds, value);
            if is_steady {
                let var = *known.entry(value.clone()).or_insert_with(|| {
                    let var = program.new_scalar("steady", value.ty);
                    first.push(set(program, var, value.clone(), span));
                    var
                });
                *value = Expr::variable(var, program);
            }
            is_steady
        };
        each_stmt_mut(std::slice::from_mut(stmt), &mut |stmt| {
            stmt.operands_mut(&mut |operand| largest(operand, &mut replace))
        });
    }
    kernel.body.splice(0..0, first);
}

/// Offers each value from the root down, until one is taken.
fn largest(operand: OperandMut<'_>, replace: &mut dyn FnMut(&mut Expr) -> bool) {
    match operand {
        OperandMut::Value(value) => {
            if !replace(value) {
                value.operands_mut(&mut |operand| largest(operand, replace));
            }
        }
        OperandMut::Place(place, _) => place.operands_mut(&mut |operand| largest(operand, replace)),
        OperandMut::Index(_) => {}
    }
}
