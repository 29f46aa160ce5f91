//! Shrinks work arrays, and lays them out for the cache. Only arrays whose subscripts cannot fail are changed, as an
//! error must show the subscripts that the user wrote.

use crate::usage::{self, Variables};
use adetran_analysis::{Affine, Bounds};
use adetran_ir::{
    Dim, Expr, Interval, Kernel, Op, Operand, OperandMut, Program, Ref, Stmt, StmtKind, VarId,
    each_operand_mut,
};
use std::collections::BTreeMap;

/// A longer window saves too little.
const MOST_SLOTS: u64 = 8;

/// One reference to a work array.
struct Visit {
    place: Ref,
    is_safe: bool,
    /// The loop directly around it, if that stands in the kernel's own list: its position there, and its index.
    sweep: Option<(usize, VarId)>,
}

pub fn shrink(program: &mut Program, kernel: &mut Kernel, bounds: &Bounds) {
    let mut arrays = &usage::private(program, kernel) - &usage::written(&kernel.prologue);
    arrays.retain(|var| program[*var].is_array());
    let mut visits: BTreeMap<VarId, Vec<Visit>> = BTreeMap::new();
    for (position, stmt) in kernel.body.iter().enumerate() {
        let sweep = if let StmtKind::Do(range, _) = &stmt.kind {
            Some((position, range.var))
        } else {
            None
        };
        add_visits(program, stmt, &arrays, bounds, sweep, &mut visits);
    }
    for (array, visits) in
        visits.into_iter().filter(|(_, visits)| visits.iter().all(|visit| visit.is_safe))
    {
        let dims = 0..program[array].dims.len();
        let ring = dims.clone().find_map(|dim| Some((dim, slots(&kernel.body, &visits, dim)?)));
        // Components that constants pick go first, so that a trip's elements lie together.
        let mut order: Vec<_> = dims.collect();
        order.sort_by_key(|dim| {
            visits.iter().any(|visit| visit.place.subscripts[*dim].as_integer().is_none())
        });
        if let Some((dim, slots)) = ring {
            program[array].dims[dim] = Dim::from(Interval::new(0, slots - 1));
        }
        program[array].dims = order.iter().map(|dim| program[array].dims[*dim].clone()).collect();
        each_operand_mut(&mut kernel.body, &mut |operand| match operand {
            OperandMut::Place(place, _) if place.var == array => {
                if let Some((dim, slots)) = ring {
                    place.subscripts[dim] = Expr::binary(
                        Op::BitAnd,
                        place.subscripts[dim].clone(),
                        Expr::integer(slots - 1),
                    );
                }
                place.subscripts = order.iter().map(|dim| place.subscripts[*dim].clone()).collect();
            }
            _ => {}
        });
    }
}

fn add_visits(
    program: &Program,
    stmt: &Stmt,
    arrays: &Variables,
    bounds: &Bounds,
    sweep: Option<(usize, VarId)>,
    visits: &mut BTreeMap<VarId, Vec<Visit>>,
) {
    stmt.operands(&mut |operand| {
        operand.walk(&mut |operand| match operand {
            Operand::Place(place, _) if arrays.contains(&place.var) => {
                let visit = Visit {
                    place: (*place).clone(),
                    is_safe: bounds.in_bounds(program, place),
                    sweep,
                };
                visits.entry(place.var).or_default().push(visit);
            }
            _ => {}
        })
    });
    for (branch, body) in stmt.bodies().enumerate() {
        let inner = crate::safety::bounds_inside(program, bounds, stmt, branch);
        body.iter().for_each(|stmt| add_visits(program, stmt, arrays, &inner, sweep, visits));
    }
}

/// The slots of a ring that can stand for a dimension: if one sweep, perhaps in consecutive pieces, names the array
/// only within a short window around its index.
fn slots(body: &[Stmt], visits: &[Visit], dim: usize) -> Option<i64> {
    let offset = |visit: &Visit| {
        let (sum, (_, index)) = (Affine::of(&visit.place.subscripts[dim])?, visit.sweep?);
        sum.without(index).as_constant().filter(|_| sum.coefficient(index) == 1)
    };
    let offsets: Vec<i64> = visits.iter().map(offset).collect::<Option<_>>()?;
    let window = Interval::new(*offsets.iter().min()?, *offsets.iter().max()?);
    let continues = |pair: &[Stmt]| match (&pair[0].kind, &pair[1].kind) {
        (StmtKind::Do(a, _), StmtKind::Do(b, _)) => {
            a.step == b.step
                && a.last.as_integer().is_some()
                && a.last.clone() + a.step.clone() == b.first
        }
        _ => false,
    };
    let pieces = &body[visits.first()?.sweep?.0..=visits.last()?.sweep?.0];
    let is_unit = matches!(&pieces[0].kind, StmtKind::Do(range, _) if range.step.as_integer().is_some_and(|step| step.abs() == 1));
    (is_unit && pieces.windows(2).all(continues) && window.len() <= MOST_SLOTS)
        .then(|| window.len().next_power_of_two() as i64)
}
