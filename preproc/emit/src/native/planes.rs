//! Takes kernels that follow one another plane by plane, while a plane is still in the cache.
//!
//! Sweeps along x and along y both keep within a plane of constant z, so one thread can do all of them for its
//! planes with no barrier between. With too few planes for the threads, the kernels run whole, in turn.

use super::kernel::{self, Place, may_stop};
use super::worker::{Call, Fork};
use super::{Memory, Workshop};
use crate::fortran::{Line, Unit};
use adetran_ir::{Kernel, Span, Stmt, StmtKind, View};

/// A kernel, and what must happen before it.
pub struct Step<'k> {
    pub before: Vec<Line>,
    pub kernel: &'k Kernel,
    pub span: Span,
}

/// The statements at the start of a list that can go plane by plane: two kernels or more, and the transfers between
/// them, which move nothing if their views share storage.
pub fn run(stmts: &[Stmt]) -> Option<&[Stmt]> {
    let planes = |stmt: &Stmt| match &stmt.kind {
        StmtKind::Kernel(kernel)
            if kernel.collected.is_empty() && kernel.reductions.is_empty() && !may_stop(kernel) =>
        {
            let (direction, range) = kernel.direction.as_ref().zip(kernel.ranges.get(1))?;
            let bounds = (range.first.clone(), range.last.clone());
            (direction.range_axes[1] == 2 && range.step.as_integer() == Some(1))
                .then(|| (direction.region.clone(), bounds))
        }
        _ => None,
    };
    let shared = planes(stmts.first()?)?;
    let within_planes = |view| matches!(view, View::Along(0 | 1));
    let belongs = |stmt: &&Stmt| match &stmt.kind {
        StmtKind::Uses(_) | StmtKind::Sync(_) => true,
        StmtKind::Pass(pass) => within_planes(pass.from) && within_planes(pass.to),
        _ => planes(stmt).as_ref() == Some(&shared),
    };
    let stmts = &stmts[..stmts.iter().take_while(belongs).count()];
    let last = stmts.iter().rposition(|stmt| matches!(stmt.kind, StmtKind::Kernel(_)))?;
    (last > 0).then(|| &stmts[..=last])
}

/// `same_storage` is a Fortran condition, if the x and y views may be apart.
pub fn print(
    shop: &mut Workshop<'_>,
    memory: &mut dyn Memory,
    unit: &mut Unit<'_>,
    steps: Vec<Step<'_>>,
    same_storage: Option<String>,
) {
    let [first, last, _] = memory.share(unit, steps[0].kernel, 1, 1);
    let plane = unit.temporary("plane", steps[0].kernel.ranges[1].first.ty);
    let places = std::iter::once(Place::FirstInPlane).chain(std::iter::repeat(Place::LaterInPlane));
    let define = |(step, place): (&Step, Place)| {
        kernel::define(shop, memory, unit, step.kernel, step.span, place)
    };
    let calls: Vec<_> = steps.iter().zip(places).map(define).collect();
    let over = |call: &Call, first: &str, last: &str| {
        let mut call = call.clone();
        call.actuals.extend([first.into(), last.into()]);
        call
    };

    let also = same_storage.map_or(String::new(), |condition| format!(" .and. {condition}"));
    unit.open(format!("if (ade_planes_suffice(int({last} - ({first}), 8) + 1){also}) then"));
    unit.lines.extend(steps.iter().flat_map(|step| step.before.clone()));
    unit.directive("!$omp", "parallel do schedule(static)");
    unit.loops(&[format!("{plane} = {first}, {last}")], |unit| {
        calls.iter().for_each(|call| over(call, &plane, &plane).print(unit, Fork::Alone));
    });
    unit.lines.push(Line::Middle("else".into()));
    for (step, call) in steps.into_iter().zip(&calls) {
        unit.lines.extend(step.before);
        let fork = kernel::worth_threads(unit, step.kernel);
        over(call, &first, &last).print(unit, fork);
    }
    unit.close("end if");
}
