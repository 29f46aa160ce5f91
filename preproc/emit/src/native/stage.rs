//! Copies a tile's segments between the arrays and the kernel's buffers.

use super::layout::{LINE_BYTES, Layout};
use super::worker::type_of;
use crate::fortran::{Line, Unit};
use adetran_ir::{Direction, Interval, Kernel, Part, Tile, Type, VarId};

/// A smaller array stays in the cache from one sweep to the next.
const CACHED_BYTES: u64 = 4 << 20;

pub struct Staging<'k> {
    tile: &'k Tile,
    direction: &'k Direction,
    /// The kernel's indices.
    indices: Vec<String>,
    /// From one lane's index to the next, as a factor: empty, or like `*2`.
    step: String,
    live: String,
    lane: String,
    along: String,
    components: Vec<String>,
}

impl<'k> Staging<'k> {
    /// `None` if the kernel stages nothing.
    pub fn new(unit: &mut Unit<'_>, kernel: &'k Kernel) -> Option<Self> {
        let (tile, direction) = kernel.tile.as_ref().zip(kernel.direction.as_ref())?;
        let parts = || {
            tile.stages
                .iter()
                .flat_map(|stage| stage.load.iter().chain(&stage.store))
                .chain(tile.fetch.iter().map(|(_, part)| part))
        };
        let depth = parts().map(|part| part.components.len()).max()?;
        // A loop of one trip is not printed, and its index not declared.
        let mut index = |name, bounds: &dyn Fn(&Part) -> Option<&Interval>| match parts()
            .filter_map(bounds)
            .any(|bounds| bounds.len() != 1)
        {
            true => unit.temporary(name, Type::INTEGER),
            false => String::new(),
        };
        let along = index("along", &|part| Some(&part.along));
        let components =
            (0..depth).map(|dim| index("component", &|part| part.components.get(dim))).collect();
        let step = &kernel.ranges[0].step;
        Some(Staging {
            tile,
            direction,
            indices: kernel.ranges.iter().map(|range| unit.name(range.var)).collect(),
            step: if step.as_integer() == Some(1) {
                String::new()
            } else {
                format!("*{}", unit.primary(step))
            },
            live: unit.name(tile.live),
            lane: if tile.stages.is_empty() {
                String::new()
            } else {
                unit.temporary("lane", Type::INTEGER)
            },
            along,
            components,
        })
    }

    /// Reads one element of each cache line that this tile and the next will use, in a loop that waits for none.
    pub fn fetch(&self, unit: &mut Unit<'_>, first: &str) {
        for (array, part) in &self.tile.fetch {
            let (ty, bytes) = (unit.program[*array].ty, unit.program[*array].bytes().unwrap_or(0));
            if bytes > CACHED_BYTES {
                let sink = unit.fresh_name("fetched");
                unit.specification.push(Line::Code(format!(
                    "{}, volatile :: {sink}",
                    type_of(unit.program, *array)
                )));
                let (_, element) = self.elements(unit, *array, part, "0");
                let starts_line = format!(
                    "mod({} - ({first}), {}) == 0",
                    self.indices[0],
                    LINE_BYTES / ty.bytes()
                );
                unit.guarded(&starts_line, |unit| {
                    unit.loops(&self.controls(part), |unit| {
                        unit.code(format!("{sink} = {element}"))
                    })
                });
            }
        }
    }

    pub fn load(&self, unit: &mut Unit<'_>) {
        let (lane, all) = (&self.lane, (self.tile.lanes - 1).to_string());
        self.full_or_partial(unit, |unit, is_full| {
            let offset =
                if is_full { lane.clone() } else { format!("min({lane},{}-1)", self.live) };
            for stage in &self.tile.stages {
                for part in &stage.load {
                    let (at, array) = self.elements(unit, stage.array, part, &offset);
                    let buffer = format!("{}({at})", unit.name(stage.buffer));
                    self.copy(unit, part, &all, is_full, format!("{buffer} = {array}"));
                }
            }
        });
    }

    pub fn store(&self, unit: &mut Unit<'_>) {
        self.full_or_partial(unit, |unit, is_full| {
            let last = if is_full {
                (self.tile.lanes - 1).to_string()
            } else {
                format!("{} - 1", self.live)
            };
            for stage in &self.tile.stages {
                for part in &stage.store {
                    let (at, array) = self.elements(unit, stage.array, part, &self.lane);
                    let buffer = format!("{}({at})", unit.name(stage.buffer));
                    self.copy(unit, part, &last, is_full, format!("{array} = {buffer}"));
                }
            }
        });
    }

    /// A full tile has a path of its own, with constant bounds.
    fn full_or_partial(&self, unit: &mut Unit<'_>, print: impl Fn(&mut Unit<'_>, bool)) {
        let (full, ()) = unit.capture(|unit| print(unit, true));
        if !full.is_empty() {
            unit.open(format!("if ({} == {}) then", self.live, self.tile.lanes));
            unit.lines.extend(full);
            unit.lines.push(Line::Middle("else".into()));
            print(unit, false);
            unit.close("end if");
        }
    }

    /// The subscripts of an element of a buffer, and the element of the array `offset` points into the tile.
    fn elements(
        &self,
        unit: &mut Unit<'_>,
        array: VarId,
        part: &Part,
        offset: &str,
    ) -> (String, String) {
        let subscript = |(name, bounds): (&String, &Interval)| match bounds.len() {
            1 => bounds.first.to_string(),
            _ => name.clone(),
        };
        let components: Vec<_> =
            self.components.iter().zip(&part.components).map(subscript).collect();
        let along = subscript((&self.along, &part.along));
        let mut axes = vec![along.clone(); self.direction.region.len()];
        for (index, axis) in self.indices.iter().zip(&self.direction.range_axes) {
            axes[*axis] = index.clone();
        }
        axes[self.direction.range_axes[0]] += &format!("+{offset}{}", self.step);
        let in_array = Layout::of(unit.program, array).join(&[axes, components.clone()].concat());
        let in_buffer = [vec![self.lane.clone()], components, vec![along]].concat().join(",");
        (in_buffer, format!("{}({in_array})", unit.name(array)))
    }

    fn controls(&self, part: &Part) -> Vec<String> {
        let loops =
            self.components.iter().zip(&part.components).chain([(&self.along, &part.along)]);
        let controls = loops
            .filter(|(_, bounds)| bounds.len() != 1)
            .map(|(name, bounds)| format!("{name} = {}, {}", bounds.first, bounds.last));
        controls.collect()
    }

    fn copy(
        &self,
        unit: &mut Unit<'_>,
        part: &Part,
        last_lane: &str,
        is_vector: bool,
        assignment: String,
    ) {
        unit.loops(&self.controls(part), |unit| {
            if is_vector {
                unit.directive("!$omp", "simd");
            }
            unit.loops(&[format!("{} = 0, {last_lane}", self.lane)], |unit| unit.code(assignment));
        });
    }
}
