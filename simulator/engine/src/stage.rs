//! Copies a tile's segments between a view and the worker's buffers.

#![expect(unsafe_code, reason = "workers copy different segments of the views at once")]

use crate::RunError;
use crate::copy::{BoxCopy, Extent};
use crate::jit::Inputs;
use crate::launch::Trips;
use crate::layout::Array;
use adetran_ir::{Direction, Interval, Part, Stage, View};

#[derive(Default)]
pub struct Staging {
    /// The step of the first range for which the copies were made; no range has a step of zero.
    step: i64,
    /// The indices that all staged arrays have, for each range.
    limits: Vec<Interval>,
    loads: Vec<PartCopy>,
    stores: Vec<PartCopy>,
}

struct PartCopy {
    /// Where the part would begin in the view if both indices were zero.
    view_origin: i64,
    index_strides: [i64; 2],
    buffer: usize,
    lane_bytes: usize,
    /// For each number of live lanes from 1: the copy of those, and the one that fills the idle lanes.
    by_live: Vec<(BoxCopy, Option<BoxCopy>)>,
}

impl Staging {
    pub fn prepare(
        &mut self,
        inputs: &Inputs<'_>,
        number: usize,
        ranges: [Trips; 2],
    ) -> Result<(), RunError> {
        let kernel = inputs.survey.kernels[number].kernel;
        let (Some(tile), Some(direction)) = (&kernel.tile, &kernel.direction) else {
            return Ok(());
        };
        let misfit = || RunError::internal("a tile does not fit its array");
        let step = ranges[0].step;
        if self.step != step {
            *self = Staging {
                step,
                limits: vec![Interval::new(i64::MIN, i64::MAX); kernel.ranges.len()],
                ..Staging::default()
            };
            for Stage { array, buffer, load, store } in &tile.stages {
                let view = inputs
                    .layout
                    .view(inputs.program, *array, View::Along(direction.axis))
                    .ok_or_else(misfit)?;
                let buffer =
                    Array::dense(&inputs.program[*buffer], inputs.layout.frames[number][buffer]);
                for (limit, axis) in self.limits.iter_mut().zip(&direction.range_axes) {
                    *limit = limit.intersect(view.bounds[*axis]);
                }
                let ends = Ends { view, buffer, direction, lanes: tile.lanes as usize, step };
                for (parts, copies, is_load) in
                    [(load, &mut self.loads, true), (store, &mut self.stores, false)]
                {
                    for part in parts.iter().filter(|part| {
                        !part.components.iter().chain([&part.along]).any(|at| at.is_empty())
                    }) {
                        copies.push(ends.copy(part, is_load).ok_or_else(misfit)?);
                    }
                }
            }
        }
        let fits = |(limit, trips): (&Interval, Trips)| {
            [0, trips.count - 1]
                .iter()
                .all(|trip| (limit.first..=limit.last).contains(&trips.index(*trip)))
        };
        if self.limits.iter().zip(ranges).all(fits) { Ok(()) } else { Err(misfit()) }
    }

    /// # Safety
    /// The tile lies in the prepared ranges, and no other thread uses its segments or the frame.
    pub unsafe fn load(&self, memory: *mut u8, frame: *mut u8, indices: [i64; 2], live: u64) {
        for part in &self.loads {
            let ((copy, fill), buffer) =
                (&part.by_live[live as usize - 1], frame.wrapping_add(part.buffer));
            // SAFETY: `prepare` has checked the part against both arrays.
            unsafe {
                copy.run(part.in_view(memory, indices), buffer);
                if let Some(fill) = fill {
                    let idle = buffer.add(live as usize * part.lane_bytes);
                    fill.run(idle.sub(part.lane_bytes), idle);
                }
            }
        }
    }

    /// # Safety
    /// As for [`Self::load`].
    pub unsafe fn store(&self, memory: *mut u8, frame: *mut u8, indices: [i64; 2], live: u64) {
        for part in &self.stores {
            // SAFETY: `prepare` has checked the part against both arrays.
            unsafe {
                part.by_live[live as usize - 1]
                    .0
                    .run(frame.add(part.buffer), part.in_view(memory, indices))
            }
        }
    }
}

impl PartCopy {
    fn in_view(&self, memory: *mut u8, indices: [i64; 2]) -> *mut u8 {
        let offset = self.view_origin
            + indices[0] * self.index_strides[0]
            + indices[1] * self.index_strides[1];
        memory.wrapping_offset(offset as isize)
    }
}

struct Ends<'a> {
    view: Array,
    buffer: Array,
    direction: &'a Direction,
    lanes: usize,
    step: i64,
}

impl Ends<'_> {
    /// `None` if the part does not lie in both arrays.
    fn copy(&self, part: &Part, is_load: bool) -> Option<PartCopy> {
        let Ends { view, buffer, direction, lanes, step } = self;
        let axes = direction.region.len();
        let mut in_view = [&view.bounds[..axes], &part.components].concat();
        in_view[direction.axis] = part.along;
        let in_buffer =
            [&[Interval::new(0, *lanes as i64 - 1)], &part.components[..], &[part.along]].concat();
        if !view.covers(&in_view)
            || !buffer.covers(&in_buffer)
            || view.element_bytes != buffer.element_bytes
        {
            return None;
        }
        let mut view_origin = view.element(in_view.iter().map(|indices| indices.first)) as i64;
        let mut index_strides = [0; 2];
        for (stride, &axis) in index_strides.iter_mut().zip(&direction.range_axes) {
            *stride = view.strides[axis];
            view_origin -= view.bounds[axis].first * *stride;
        }
        let lane_stride = index_strides[0].wrapping_mul(*step);
        let view_strides =
            [&[lane_stride], &view.strides[axes..], &[view.strides[direction.axis]]].concat();
        let element = view.element_bytes as usize;
        let copy = |count: usize, from: &[i64], to: &[i64]| {
            let counts = [count]
                .into_iter()
                .chain(in_buffer[1..].iter().map(|indices| indices.len() as usize));
            let extents = counts.zip(from.iter().zip(to));
            BoxCopy::new(
                element,
                extents.map(|(count, (from, to))| Extent {
                    count,
                    from: *from as isize,
                    to: *to as isize,
                }),
            )
        };
        let repeating = [&[0], &buffer.strides[1..]].concat();
        let by_live = (1..=*lanes).map(|live| match is_load {
            true => (
                copy(live, &view_strides, &buffer.strides),
                (live < *lanes).then(|| copy(lanes - live, &repeating, &buffer.strides)),
            ),
            false => (copy(live, &buffer.strides, &view_strides), None),
        });
        let start = buffer.element(in_buffer.iter().map(|indices| indices.first)) as usize;
        Some(PartCopy {
            view_origin,
            index_strides,
            buffer: start,
            lane_bytes: element,
            by_live: by_live.collect(),
        })
    }
}
