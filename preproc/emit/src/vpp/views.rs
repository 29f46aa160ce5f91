//! Each view of a segment array is an array of its own, with its subscripts rotated.

use super::directive::{Partition, PartitionId};
use super::lowering::Lowering;
use adetran_ir::{Interval, Ref, Section, Storage, VarId};

#[derive(Clone, Copy)]
pub struct ViewCopy {
    /// The name under which a PE reaches its own part.
    pub local: VarId,
    /// The name under which it reaches any part.
    pub global: VarId,
    /// The last axis, which is the one that is shared out.
    pub dimension: usize,
    pub partition: PartitionId,
}

/// The axes in a view along `axis`: the vector axis (in 3-D), the serial one, and the partitioned one.
pub fn rotation(rank: usize, axis: usize) -> Vec<usize> {
    let vector = (rank == 3).then_some((axis + 1) % 3);
    vector.into_iter().chain([axis, partitioned_axis(rank, axis)]).collect()
}

pub fn partitioned_axis(rank: usize, axis: usize) -> usize {
    (axis + rank - 1) % rank
}

/// Bounds or subscripts in the order of a view. Components stay last.
pub fn rotated<T: Clone>(list: &[T], rank: usize, axis: usize) -> Vec<T> {
    rotation(rank, axis)
        .into_iter()
        .chain(rank..list.len())
        .map(|place| list[place].clone())
        .collect()
}

impl Lowering {
    /// The indices on one axis of a region and of all its arrays.
    pub fn axis_indices(&self, region: &Section, axis: usize) -> Interval {
        let arrays =
            self.program.variables.values().filter(|array| array.region.as_ref() == Some(region));
        arrays.filter_map(|array| array.dims[axis].constant()).fold(region[axis], Interval::hull)
    }

    pub fn view_partition(&mut self, region: &Section, axis: usize) -> PartitionId {
        if let Some(known) = self.view_partitions.get(&(region.clone(), axis)) {
            return *known;
        }
        let indices = self.axis_indices(region, partitioned_axis(region.len(), axis));
        let partition = self.partition(Partition {
            name: format!("p{}", axis + 1),
            indices: Some(indices),
            is_cyclic: false,
        });
        self.view_partitions.insert((region.clone(), axis), partition);
        partition
    }

    pub fn view_copy(&mut self, array: VarId, axis: usize) -> ViewCopy {
        if let Some(known) = self.layout.copies.get(&(array, axis)) {
            return *known;
        }
        let region = self.program[array].region.clone().unwrap_or_default();
        let dims = rotated(&self.program[array].dims, region.len(), axis);
        let [local, global] = ["", "g"].map(|reach| {
            let copy = self.companion(array, &format!("_{}{reach}", adetran_ir::View::Along(axis)));
            self.program[copy].dims.clone_from(&dims);
            self.program[copy].storage = Storage::Saved;
            copy
        });
        let partition = self.view_partition(&region, axis);
        let copy = ViewCopy { local, global, dimension: region.len() - 1, partition };
        self.layout.copies.insert((array, axis), copy);
        copy
    }

    /// Makes a reference to a segment array name one of its views.
    pub fn refer_to_view(&mut self, place: &mut Ref, axis: usize, name: fn(ViewCopy) -> VarId) {
        let Some(rank) = self.program[place.var].region.as_ref().map(Vec::len) else { return };
        place.var = name(self.view_copy(place.var, axis));
        place.subscripts = rotated(&place.subscripts, rank, axis);
    }
}
