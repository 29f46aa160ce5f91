//! `pcast` between threads: a loop nest, in parallel if its iterations are independent.

use crate::fortran::{Plain, Unit};
use crate::native::work::{cost, fork};
use crate::native::worker::{Fork, Worker};
use crate::native::{Memory, Workshop};
use adetran_analysis::each_call;
use adetran_ir::{Operand, Pcast, Span, StmtKind, each_operand};

/// The side of a square block of a transposition, whose rows stay in the cache.
const SQUARE: u32 = 32;
/// The length of a block otherwise.
const ROW: u32 = 2048;

pub fn print(
    shop: &mut Workshop<'_>,
    memory: &mut dyn Memory,
    caller: &mut Unit<'_>,
    pcast: &Pcast,
    span: Span,
) {
    let mut worker = Worker::for_pcast(shop, memory, caller, pcast, span);
    // The local arrays of a function are static, so only one thread may call it.
    let mut is_parallel = pcast.independent;
    each_call(&pcast.body, &mut |_| is_parallel = false);
    let fork =
        if is_parallel { fork(caller, &pcast.ranges, cost(&pcast.body)) } else { Fork::Never };
    match fork {
        Fork::Never => worker.unit.nest(&pcast.ranges, &pcast.body, &mut Plain),
        _ => blocks(&mut worker.unit, pcast),
    }
    worker.launch(shop, caller, fork);
}

/// Threads share out blocks of a fixed size, so that where a vector loop ends does not depend on their number.
fn blocks(unit: &mut Unit<'_>, pcast: &Pcast) {
    let contiguous = contiguous_ranges(pcast);
    let others = (0..pcast.ranges.len()).filter(|position| !contiguous.contains(position));
    let (mut outer, mut inner) = (Vec::new(), Vec::new());
    for position in contiguous.iter().copied().chain(others) {
        let range = &pcast.ranges[position];
        if !contiguous.contains(&position) {
            outer.push(unit.range(range));
            continue;
        }
        let size = if contiguous.len() > 1 { SQUARE } else { ROW };
        let index = unit.name(range.var);
        let start = unit.temporary(&format!("{index}_block"), range.first.ty);
        let [first, last, step] =
            [&range.first, &range.last, &range.step].map(|bound| unit.primary(bound));
        outer.push(format!("{start} = {first}, {last}, {size}*{step}"));
        let most = unit.primary(&adetran_ir::Expr::number(i64::from(size) - 1, range.first.ty));
        inner.push(format!(
            "{index} = {start}, {start} + min({most}, ({last} - {start})/{step})*{step}, {step}"
        ));
    }
    unit.shared_loops(&outer, "static", |unit| {
        unit.loops(&inner, |unit| unit.body(&pcast.body, &mut Plain))
    });
}

/// The ranges that run through some array's first subscript, those of the targets first; else the first range.
fn contiguous_ranges(pcast: &Pcast) -> Vec<usize> {
    let mut places: Vec<_> = pcast
        .body
        .iter()
        .filter_map(|stmt| match &stmt.kind {
            StmtKind::Assign(target, _) => Some(target),
            _ => None,
        })
        .collect();
    each_operand(&pcast.body, &mut |operand| {
        if let Operand::Place(place, _) = operand {
            places.push(place);
        }
    });
    let mut found = Vec::new();
    for first in places.iter().filter_map(|place| place.subscripts.first()) {
        let position = pcast.ranges.iter().position(|range| first.mentions(|var| var == range.var));
        found.extend(position.filter(|position| !found.contains(position)));
    }
    found.truncate(2);
    if found.is_empty() { vec![0] } else { found }
}
