//! Decides what a tile copies into its buffers and back.

use crate::build::twin;
use adetran_analysis::{Summaries, footprints};
use adetran_ir::{Dim, Interval, Kernel, Part, Program, Section, Stage};

pub fn stages(program: &mut Program, summaries: &Summaries, kernel: &Kernel) -> Vec<Stage> {
    let Some(direction) = &kernel.direction else { return Vec::new() };
    let (axis, axes) = (direction.axis, direction.region.len());
    // With the parallel subscripts fixed, the footprints are those of one segment.
    let mut segment = kernel.body.clone();
    adetran_ir::each_operand_mut(&mut segment, &mut |operand| {
        if let adetran_ir::OperandMut::Place(place, _) = operand
            && program[place.var].is_segment_array()
        {
            direction.range_axes.iter().for_each(|&axis| {
                place.subscripts[axis] = program[place.var].dims[axis].lower.clone()
            });
        }
    });
    let footprints =
        footprints(program, summaries, &segment, |var| program[var].is_segment_array());
    let part =
        |section: &Section| Part { components: section[axes..].to_vec(), along: section[axis] };
    let stage = |(array, footprint): (_, adetran_ir::Footprint)| {
        let store = merged(footprint.writes.iter().map(part).collect());
        let overwritten = merged(footprint.overwrites.iter().map(part).collect());
        let kept =
            store.iter().filter(|written| !overwritten.iter().any(|part| covers(part, written)));
        let load = merged(footprint.reads.iter().map(part).chain(kept.cloned()).collect());
        let buffer = twin(program, array);
        let dims = &mut program[buffer].dims;
        *dims = [&dims[axes..], &dims[axis..=axis]].concat();
        Stage { array, buffer, load, store }
    };
    footprints.into_iter().map(stage).collect()
}

pub fn add_lanes(program: &mut Program, var: adetran_ir::VarId, lanes: u32) {
    program[var].dims.insert(0, Dim::from(Interval::new(0, i64::from(lanes) - 1)));
}

/// Everything that the stage reads or writes.
pub fn used(stage: &Stage) -> Vec<(adetran_ir::VarId, Part)> {
    merged([&stage.load[..], &stage.store].concat())
        .into_iter()
        .map(|part| (stage.array, part))
        .collect()
}

pub fn elements(parts: &[Part]) -> u64 {
    parts
        .iter()
        .map(|part| {
            part.components.iter().chain([&part.along]).map(|side| side.len()).product::<u64>()
        })
        .sum()
}

fn sides(part: &Part) -> impl Iterator<Item = Interval> {
    part.components.iter().copied().chain([part.along])
}

fn covers(outer: &Part, inner: &Part) -> bool {
    sides(outer).zip(sides(inner)).all(|(outer, inner)| outer.covers(inner))
}

/// Joins parts whose union is again a part.
fn merged(mut parts: Vec<Part>) -> Vec<Part> {
    let can_join = |a: &Part, b: &Part| {
        let mut differing = sides(a).zip(sides(b)).filter(|(a, b)| a != b);
        let meet = differing.next().is_none_or(|(a, b)| a.hull(b).len() <= a.len() + b.len());
        (meet && differing.next().is_none()) || covers(a, b) || covers(b, a)
    };
    // Stretches of one component first, so that whole components are left to join.
    parts.sort_by(|a, b| (&b.components, b.along).cmp(&(&a.components, a.along)));
    let mut result: Vec<Part> = Vec::new();
    for same_components in [true, false] {
        parts.extend(result.drain(..).rev());
        while let Some(mut part) = parts.pop() {
            let joins = |other: &Part| {
                can_join(other, &part) && (!same_components || other.components == part.components)
            };
            match result.iter().position(joins) {
                Some(position) => {
                    let other = result.remove(position);
                    part.along = part.along.hull(other.along);
                    part.components
                        .iter_mut()
                        .zip(other.components)
                        .for_each(|(own, other)| *own = own.hull(other));
                    parts.push(part);
                }
                None => result.push(part),
            }
        }
    }
    result
}
