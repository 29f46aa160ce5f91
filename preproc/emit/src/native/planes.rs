//! Takes kernels that follow one another plane by plane, while a plane is still in the cache.
//!
//! Sweeps along x and along y both keep within a plane of constant z, so one thread can do all of them for its
//! planes with no barrier between. With too few planes for the threads, the kernels run whole, in turn.

use super::kernel::{self, may_stop};
use super::{Memory, Workshop};
use crate::fortran::{Line, Unit};
use adetran_ir::{Kernel, Span, Stmt, StmtKind, Type, View};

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
    let by_plane = unit.temporary("by_plane", Type::LOGICAL);
    let plane = unit.temporary("plane", steps[0].kernel.ranges[1].first.ty);
    let also = same_storage.map_or(String::new(), |condition| format!(" .and. {condition}"));
    unit.code(format!("{by_plane} = ade_planes_suffice(int({last} - ({first}), 8) + 1){also}"));
    let before: Vec<_> = steps.iter().flat_map(|step| step.before.clone()).collect();
    if !before.is_empty() {
        unit.guarded(&by_plane, |unit| unit.lines.extend(before));
    }
    unit.directive("!$omp", format!("parallel do schedule(static) if ({by_plane})"));
    unit.loops(&[format!("{plane} = {first}, merge({last}, {first}, {by_plane})")], |unit| {
        for Step { before, kernel, span } in steps {
            if !before.is_empty() {
                unit.guarded(&format!(".not. {by_plane}"), |unit| unit.lines.extend(before));
            }
            let planes = kernel::Planes {
                first: plane.clone(),
                last: format!("merge({plane}, {last}, {by_plane})"),
                is_shared: format!(".not. {by_plane}"),
            };
            kernel::print(shop, memory, unit, kernel, span, Some(planes));
        }
    });
}
