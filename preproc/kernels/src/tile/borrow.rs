//! Lets a tile that works in place run whole vectors even where its range ends.
//!
//! The idle lanes then run over the elements that follow in the row, which no other worker has, or over its
//! padding. Those are saved first and put back afterwards. So every segment runs the same instructions.

use super::Frame;
use super::stage::add_lanes;
use crate::build::{assign, new_range, when};
use adetran_ir::{Expr, Kernel, Op, Program, Ref, Span, Stage, Stmt};

/// The live lanes, rounded up to whole vectors.
pub fn running_lanes(program: &Program, frame: &Frame, vector: u32) -> Expr {
    (Expr::variable(frame.live, program) + (i64::from(vector) - 1)) / i64::from(vector)
        * i64::from(vector)
}

pub fn borrow(
    program: &mut Program,
    kernel: &mut Kernel,
    frame: &Frame,
    stages: &[Stage],
    vector: u32,
) {
    let Some(direction) = &kernel.direction else { return };
    let span = kernel.body.first().map_or(Span::default(), |stmt| stmt.span);
    let (live, running) =
        (Expr::variable(frame.live, program), running_lanes(program, frame, vector));
    let (idle_lanes, idle) =
        new_range(program, "idle", Expr::integer(0), running.clone() - live.clone() - 1);
    let (mut save, mut restore) = (Vec::new(), Vec::new());
    for stage in stages.iter().filter(|stage| !stage.store.is_empty()) {
        add_lanes(program, stage.buffer, vector - 1);
        for part in &stage.store {
            let sides = part.components.iter().chain([&part.along]);
            let (mut ranges, in_part): (Vec<_>, Vec<_>) = sides
                .map(|side| {
                    new_range(program, "e", Expr::integer(side.first), Expr::integer(side.last))
                })
                .unzip();
            let (components, along) = in_part.split_at(part.components.len());
            let mut axes = vec![along[0].clone(); direction.region.len()];
            for (range, axis) in kernel.ranges.iter().zip(&direction.range_axes) {
                axes[*axis] = Expr::variable(range.var, program);
            }
            axes[0] = axes[0].clone() + live.clone() + idle.clone();
            let element = Ref::element(stage.array, [&axes, components].concat());
            let kept = Ref::element(stage.buffer, [vec![idle.clone()], in_part].concat());
            ranges.push(idle_lanes.clone());
            save.extend(Stmt::nest(
                ranges.clone(),
                vec![assign(kept.clone(), element.clone().load(program), span)],
                span,
            ));
            restore.extend(Stmt::nest(
                ranges,
                vec![assign(element, kept.load(program), span)],
                span,
            ));
        }
    }
    let [save, restore] = [save, restore]
        .map(|stmts| when(Expr::binary(Op::Less, live.clone(), running.clone()), stmts, span));
    kernel.body = [save, std::mem::take(&mut kernel.body), restore].concat();
}
