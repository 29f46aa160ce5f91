//! Instruments `pdo` and `pcast` blocks.

use super::cost::{Cost, is_harmless, long, trips};
use super::effects::{Changes, affect};
use super::meter::{Counter, Meter, bump};
use super::price::VectorScope;
use super::saved_counter;
use crate::machine::Machine;
use crate::site::{BlockCost, Tariff};
use adetran_analysis::Summaries;
use adetran_analysis::vector::{VectorLoop, vector_loop};
use adetran_ir::{
    Access, Block, Expr, Interval, Kind, Op, Operand, Pcast, Program, Range, Ref, Span, Start,
    Stmt, StmtKind, Type, VarId, each_operand, each_stmt,
};
use std::collections::HashSet;

/// A block without a direction keeps a count for this many segments; the rest are taken to be spread evenly.
const MOST_DEALT_COUNTS: u64 = 1 << 16;

/// More would not stay in registers.
const BRANCH_COUNTERS: usize = 4;

/// Moves bounds that the event could not evaluate again into scalars, and returns the assignments.
pub fn settle_bounds(program: &mut Program, ranges: &mut [Range], span: Span) -> Vec<Stmt> {
    let indices: Vec<VarId> = ranges.iter().map(|range| range.var).collect();
    let bounds =
        ranges.iter_mut().flat_map(|range| [&mut range.first, &mut range.last, &mut range.step]);
    bounds
        .filter(|bound| !is_harmless(bound) || bound.mentions(|var| indices.contains(&var)))
        .map(|bound| {
            let scalar = program.new_scalar("bound", bound.ty);
            let value = std::mem::replace(bound, Expr::variable(scalar, program));
            StmtKind::Assign(Ref::whole(scalar), value).at(span)
        })
        .collect()
}

/// Returns the block's cost and the values of its event, in the order that [`BlockCost`] gives.
pub fn instrument_block(
    program: &mut Program,
    machine: &Machine,
    summaries: &Summaries,
    block: &mut Block,
    span: Span,
) -> (BlockCost, Vec<Expr>) {
    let mut changes = summaries.effects(program, &block.body).writes;
    let (reduced_bytes, shared_bytes) = results(program, block, &changes);
    let [ticks, startup, flops] =
        ["ticks", "startup", "flops"].map(|name| program.new_scalar(name, Type::LONG));
    let spare = [(); BRANCH_COUNTERS].map(|()| program.new_scalar("taken", Type::LONG));
    let counters: [Counter; 3] = [
        (ticks, |weight| weight.ticks),
        (startup, |weight| weight.startup),
        (flops, |weight| weight.flops),
    ];
    let across = match vector_loop(block) {
        VectorLoop::Across(position) if machine.vector.is_some() => Some(position),
        _ => None,
    };
    let mut meter = Meter::new(program, machine, summaries, &counters);
    meter.pricer.direction = block.direction.as_ref();
    meter.pricer.scope =
        across.map(|at| VectorScope::new(block.ranges[at].var, &block.body, Vec::new()));
    (meter.data, meter.spare) = (Some(data_variables(&block.body)), spare.into());
    changes.extend(block.ranges.iter().map(|range| range.var));
    let mut uneven = meter.measure(&mut block.body);
    let even = uneven.extract(|count| (!affect(&changes, count)).then(|| count.clone()));
    meter.pay(&uneven, &mut block.body);
    let mut branches = Cost::default();
    for &(counter, weight) in &meter.taken {
        branches.add_term(Expr::variable(counter, program), weight);
    }
    block.body.extend(meter.bumps(&branches, span));
    let conflicts = meter.pricer.conflicts;

    let bumped = data_variables(&block.body);
    for counter in
        [ticks, startup, flops].into_iter().chain(spare).filter(|var| bumped.contains(var))
    {
        block.body.insert(0, StmtKind::Assign(Ref::whole(counter), long(0)).at(span));
        block.assigned.push((counter, Kind::Private { start: Start::Anything, last_value: false }));
    }
    let sums = ["rest", "startups", "flops"].map(|name| saved_counter(program, name, &[]));
    let counts = bumped.contains(&ticks).then(|| keep_counts(program, block, ticks, sums[0], span));
    for (sum, counter) in [(sums[1], startup), (sums[2], flops)] {
        if bumped.contains(&counter) {
            block.body.push(bump(program, sum, Expr::variable(counter, program), span));
            block.assigned.push((sum, Kind::Reduction(Op::Add)));
        }
    }

    let mut values = vec![shared_bytes];
    values.extend(sums.map(|sum| Expr::variable(sum, program)));
    // The observer reads the whole array; naming an element tells later stages so.
    values.push(counts.map_or(long(0), |array| Ref::element(array, vec![long(0)]).load(program)));
    for range in &block.ranges {
        values.extend([range.first.clone(), range.step.clone(), trips(range)]);
    }
    let tariff = tariff(even, &mut values);
    let direction = block.direction.clone();
    let (ranges, is_test) = (block.ranges.len(), block.is_test);
    (
        BlockCost { direction, ranges, is_test, across, tariff, counts, reduced_bytes, conflicts },
        values,
    )
}

/// Appends the counts to the values of an event.
fn tariff(cost: Cost, values: &mut Vec<Expr>) -> Tariff {
    let (counts, weights): (Vec<_>, _) = cost.terms.into_iter().unzip();
    values.extend(counts);
    Tariff { fixed: cost.fixed, weights }
}

/// What the statements assign other than as DO indices.
fn data_variables(body: &[Stmt]) -> HashSet<VarId> {
    let mut found = HashSet::new();
    each_stmt(body, &mut |stmt| {
        if let StmtKind::Assign(target, _) = &stmt.kind {
            found.insert(target.var);
        }
    });
    found
}

/// Makes each segment leave its `ticks` in a new array, by its place in the sequential order, or else add them to
/// `rest`. Returns the array.
fn keep_counts(
    program: &mut Program,
    block: &mut Block,
    ticks: VarId,
    rest: VarId,
    span: Span,
) -> VarId {
    let (mut position, mut segments) = (long(0), long(1));
    for range in &block.ranges {
        let from_first =
            Expr::variable(range.var, program).convert(Type::LONG) - range.first.clone();
        position = position + from_first / range.step.clone() * segments.clone();
        segments = segments * trips(range);
    }
    let room = block.direction.as_ref().map_or(MOST_DEALT_COUNTS, |direction| {
        // Arrays often reach a little past the region.
        direction.range_axes.iter().map(|&axis| direction.region[axis].len() + 8).product()
    }) as i64;
    let room = segments.as_integer().map_or(room, |segments| segments.clamp(1, room));
    let counts = saved_counter(program, "counts", &[Interval::new(0, room - 1)]);
    let count = Expr::variable(ticks, program);
    let keep =
        StmtKind::Assign(Ref::element(counts, vec![position.clone()]), count.clone()).at(span);
    let add = bump(program, rest, count, span);

    block.assigned.push((counts, Kind::Collected));
    if segments.as_integer().is_some_and(|segments| segments <= room) {
        block.body.push(keep);
    } else {
        let fits = Expr::binary(Op::Less, position, long(room));
        block.body.push(StmtKind::If(fits, vec![keep], vec![add]).at(span));
        block.assigned.push((rest, Kind::Reduction(Op::Add)));
    }
    counts
}

/// The bytes that the PEs combine after the block, and the bytes that they hand to one another.
fn results(program: &Program, block: &Block, changes: &Changes) -> (u64, Expr) {
    let segments = block.ranges.iter().map(trips).fold(long(1), |all, trips| all * trips);

    let (mut reduced, mut shared) = (0, long(0));
    for (var, kind) in &block.assigned {
        let variable = &program[*var];
        let bytes = variable.bytes().unwrap_or_default();
        match kind {
            Kind::Private { last_value: false, .. } => {}
            Kind::Private { .. } => shared = shared + long(bytes as i64),
            Kind::Collected => {
                // A segment is taken to fill each dimension whose subscript it changes.
                let elements = |place: &Ref| -> u64 {
                    let dims = place.subscripts.iter().zip(&variable.dims);
                    let filled = dims.filter(|(at, _)| affect(changes, at));
                    filled.filter_map(|(_, dim)| Some(dim.constant()?.len())).product()
                };
                let written =
                    references(&block.body, |place, how| place.var == *var && how == Access::Write);
                let each = written.into_iter().map(elements).sum::<u64>();
                let each = long((each * variable.element_bytes().unwrap_or_default()) as i64);
                shared =
                    shared + Expr::binary(Op::Min, segments.clone() * each, long(bytes as i64));
            }
            _ => reduced += bytes,
        }
    }
    (reduced, shared)
}

/// The different references that pass a test.
fn references(body: &[Stmt], test: impl Fn(&Ref, Access) -> bool) -> Vec<&Ref> {
    let mut found = Vec::new();
    each_operand(body, &mut |operand| match *operand {
        Operand::Place(place, how) if test(place, how) && !found.contains(&place) => {
            found.push(place)
        }
        _ => {}
    });
    found
}

/// Returns the cost and the values of the event: the bytes of segment arrays that it reads, then the counts.
pub fn instrument_pcast(
    program: &Program,
    machine: &Machine,
    summaries: &Summaries,
    pcast: &Pcast,
) -> (Tariff, Vec<Expr>) {
    let mut bytes = long(0);
    for place in references(&pcast.body, |place, _| program[place.var].is_segment_array()) {
        let moves =
            |range: &&Range| place.subscripts.iter().any(|at| at.mentions(|var| var == range.var));
        let each = long(program[place.var].element_bytes().unwrap_or_default() as i64);
        bytes =
            bytes + pcast.ranges.iter().filter(moves).fold(each, |all, range| all * trips(range));
    }
    let mut meter = Meter::new(program, machine, summaries, &[]);
    // The innermost loop is measured with a step of 1, so that its cost is always a formula.
    let (mut body, mut ranges) = (pcast.body.clone(), pcast.ranges.iter());
    let innermost = match ranges.next() {
        Some(range) => {
            let range = Range::new(range.var, long(1), trips(range));
            meter.counted_loop(&range, &mut body, false, Vec::new())
        }
        None => meter.measure(&mut body),
    };
    let cost = ranges.fold(innermost, |cost, range| cost.times(&trips(range)));
    let mut values = vec![bytes];
    (tariff(cost, &mut values), values)
}
