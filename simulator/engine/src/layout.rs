//! Where everything lies in the one block of memory that a run uses.
//!
//! Nothing is recursive, so each variable has a fixed place. What a kernel's workers own lies in their frames.

use crate::RunError;
use crate::survey::{KernelSite, Survey};
use adetran_ir::{Interval, Program, Section, Storage, VarId, Variable, View};
use std::collections::{BTreeMap, HashMap};

/// The most memory that a run may need, all views and workers counted.
pub const MAX_MEMORY: u64 = 1 << 36;
const CACHE_LINE: u64 = 64;

/// An array in memory, or a scalar.
#[derive(Clone, Debug)]
pub struct Array {
    /// Of its first element.
    pub offset: u64,
    pub bounds: Section,
    /// In bytes.
    pub strides: Vec<i64>,
    pub element_bytes: u64,
}

impl Array {
    /// As Fortran stores it.
    pub fn dense(variable: &Variable, offset: u64) -> Array {
        let bounds = variable.shape().unwrap_or_default();
        let element_bytes = variable.element_bytes().unwrap_or(0);
        let mut stride = element_bytes;
        let mut next = |indices: &Interval| {
            let after = stride.saturating_mul(indices.len());
            std::mem::replace(&mut stride, after) as i64
        };
        Array { offset, strides: bounds.iter().map(&mut next).collect(), bounds, element_bytes }
    }

    /// The offset of an element, or of the first whose subscripts begin with these.
    pub fn element(&self, subscripts: impl IntoIterator<Item = i64>) -> u64 {
        let steps = subscripts.into_iter().zip(&self.bounds).zip(&self.strides);
        self.offset
            + steps.map(|((at, bounds), stride)| (at - bounds.first) * stride).sum::<i64>() as u64
    }

    pub fn covers(&self, section: &[Interval]) -> bool {
        self.bounds.len() == section.len()
            && self.bounds.iter().zip(section).all(|(bounds, part)| bounds.covers(*part))
    }
}

#[derive(Default)]
pub struct Layout {
    /// Offsets of variables; for a segment array, of its host view.
    pub homes: HashMap<VarId, u64>,
    views: HashMap<(VarId, usize), Array>,
    /// For each kernel, the offsets within a frame of what a worker owns.
    pub frames: Vec<BTreeMap<VarId, u64>>,
    first_frame: u64,
    frame_bytes: u64,
    pub bytes: u64,
}

impl Layout {
    pub fn new(program: &Program, survey: &Survey<'_>, workers: usize) -> Result<Layout, RunError> {
        let mut layout = Layout::default();
        // The table of procedures comes first.
        let mut space = Space { bytes: 8 * program.procedures.len() as u64 };
        layout.place_variables(program, survey, &mut space)?;
        for (&(var, axis), &vote) in &survey.views {
            let (mut view, bytes) = view_along(&program[var], axis, vote > 0);
            view.offset = space.take(bytes, &program[var])?;
            layout.views.insert((var, axis), view);
        }
        for site in &survey.kernels {
            layout.place_frame(program, site)?;
        }
        // The slack keeps a masked lane's read of an empty array within the block.
        layout.first_frame = space.bytes.next_multiple_of(CACHE_LINE);
        layout.bytes = layout.frame(workers) + CACHE_LINE;
        if layout.bytes > MAX_MEMORY {
            return Err(RunError::new(too_large("the private data of all threads")));
        }
        Ok(layout)
    }

    fn place_variables(
        &mut self,
        program: &Program,
        survey: &Survey<'_>,
        space: &mut Space,
    ) -> Result<(), RunError> {
        let mut areas = BTreeMap::new();
        let mut own = Vec::new();
        for (var, variable) in &program.variables {
            let bytes = variable.bytes().unwrap_or(u64::MAX);
            match variable.storage {
                Storage::Overlaid { area, offset } => {
                    let (size, members) = areas.entry(area).or_insert((0, Vec::new()));
                    *size = offset.saturating_add(bytes).max(*size);
                    members.push((var, offset));
                }
                // A `character*(*)` result lies in the caller's buffer.
                _ if variable.element_bytes().is_none() => {}
                Storage::Local if !survey.users.contains_key(&var) => {}
                Storage::Local | Storage::Saved => own.push((bytes, vec![(var, 0)])),
                Storage::Argument | Storage::ProcedureArgument => {}
            }
        }
        own.extend(areas.into_values());
        // Small things first, within reach of a short displacement.
        own.sort();
        for (bytes, members) in own {
            let largest = members
                .iter()
                .map(|(var, _)| &program[*var])
                .max_by_key(|member| member.bytes().unwrap_or(u64::MAX));
            let Some(largest) = largest else { continue };
            let start = space.take(bytes, largest)?;
            self.homes.extend(members.into_iter().map(|(var, offset)| (var, start + offset)));
        }
        Ok(())
    }

    fn place_frame(&mut self, program: &Program, site: &KernelSite<'_>) -> Result<(), RunError> {
        let mut space = Space { bytes: 0 };
        let mut frame = BTreeMap::new();
        for var in site.owned() {
            frame.insert(var, space.take(program[var].bytes().unwrap_or(u64::MAX), &program[var])?);
        }
        self.frames.push(frame);
        // A page apart, so that no worker prefetches another's lines.
        self.frame_bytes = self.frame_bytes.max(space.bytes.next_multiple_of(4096) + 4096);
        Ok(())
    }

    /// The offset of a worker's frame.
    pub fn frame(&self, worker: usize) -> u64 {
        self.first_frame + worker as u64 * self.frame_bytes
    }

    pub fn view(&self, program: &Program, var: VarId, view: View) -> Option<Array> {
        match view {
            View::Host => Some(Array::dense(&program[var], *self.homes.get(&var)?)),
            View::Along(axis) => self.views.get(&(var, axis)).cloned(),
        }
    }
}

struct Space {
    bytes: u64,
}

impl Space {
    fn take(&mut self, bytes: u64, owner: &Variable) -> Result<u64, RunError> {
        let start = match bytes {
            0..CACHE_LINE => self.bytes.next_multiple_of(8),
            // The gap keeps arrays whose size is a power of two out of one another's cache sets.
            _ => self.bytes.next_multiple_of(CACHE_LINE) + 3 * CACHE_LINE,
        };
        self.bytes = start.saturating_add(bytes);
        if self.bytes > MAX_MEMORY {
            return Err(RunError::at(
                crate::codes::TOO_MUCH_MEMORY,
                owner.span,
                too_large(&format!("`{}`", owner.name)),
            ));
        }
        Ok(start)
    }
}

fn too_large(what: &str) -> String {
    format!(
        "with {what} the program needs more than the {} GiB that a run may use",
        MAX_MEMORY >> 30
    )
}

/// Lays out a view, and gives its size. The highest parallel axis of a 3-D array is outermost, so that each thread's
/// share is one piece of memory.
fn view_along(variable: &Variable, axis: usize, lanes_contiguous: bool) -> (Array, u64) {
    let mut view = Array::dense(variable, 0);
    let axes = variable.region.as_ref().map_or(0, Vec::len);
    let mut parallel = (0..axes).filter(|other| *other != axis);
    let lane_axis = if lanes_contiguous { parallel.next() } else { None };
    let order = lane_axis.into_iter().chain([axis]).chain(axes..view.bounds.len()).chain(parallel);
    let mut stride = view.element_bytes;
    for dim in order {
        view.strides[dim] = stride as i64;
        stride = padded(stride.saturating_mul(view.bounds[dim].len()).min(MAX_MEMORY + 1));
    }
    (view, stride)
}

/// A long stride becomes an odd number of cache lines, which spreads rows over all cache sets.
fn padded(stride: u64) -> u64 {
    if stride < 4 * CACHE_LINE { stride } else { (stride.div_ceil(CACHE_LINE) | 1) * CACHE_LINE }
}
