//! A `pcast`, in the first of three ways that fits it.

use super::combine::sliced_dimension;
use super::directive::{Directive, PartitionId};
use super::lowering::Lowering;
use super::views::{ViewCopy, partitioned_axis};
use adetran_analysis::Affine;
use adetran_ir::{Expr, Operand, OperandMut, Pcast, Range, Stmt, VarId, View};
use adetran_ir::{each_operand, each_operand_mut};
use adetran_kernels::usage::written;

impl Lowering {
    pub fn pcast(&mut self, mut pcast: Pcast, out: &mut Vec<Stmt>) {
        out.push(self.comment(format!("{}: pcast", pcast.unit)));
        let owners = self.owners(&pcast);
        if owners.is_empty() {
            return out.extend(Stmt::nest(pcast.ranges, pcast.body, self.span));
        }
        let final_indices = self.free_indices(&mut pcast.ranges, &mut pcast.body, out);
        let local = match self.owners(&pcast).as_slice() {
            [(partition, index)] => self
                .by_slices(&pcast, *partition, index)
                .or_else(|| self.by_one_owner(&pcast, *partition, index)),
            _ => None,
        };
        if let Some(stmts) = local {
            out.extend(stmts);
        } else {
            // Every PE fetches every element for itself, while none changes its own.
            self.barrier(out);
            let body = self.reading(&pcast, |copy| copy.global);
            out.extend(Stmt::nest(pcast.ranges, body, self.span));
            out.push(self.directive(Directive::Barrier));
        }
        out.extend(final_indices);
    }

    /// Each PE fills the slices of the targets that go with its own segments.
    fn by_slices(
        &mut self,
        pcast: &Pcast,
        partition: PartitionId,
        index: &Expr,
    ) -> Option<Vec<Stmt>> {
        let index = index.as_variable().filter(|_| pcast.independent)?;
        let mut ranges = pcast.ranges.clone();
        let spread = ranges.remove(ranges.iter().position(|range| range.var == index)?);
        let slices = written(&pcast.body)
            .into_iter()
            .map(|var| Some((var, sliced_dimension(&pcast.body, var, index)?)));
        let slices: Vec<_> = slices.collect::<Option<_>>()?;
        let body = Stmt::nest(ranges, self.reading(pcast, |copy| copy.local), self.span);
        let mut out = self.spread(partition, spread, body, Vec::new());
        out.extend(
            slices.into_iter().flat_map(|(var, dimension)| self.unify(var, dimension, partition)),
        );
        Some(out)
    }

    /// One PE has all the elements, and broadcasts the targets.
    fn by_one_owner(
        &mut self,
        pcast: &Pcast,
        partition: PartitionId,
        index: &Expr,
    ) -> Option<Vec<Stmt>> {
        let targets = written(&pcast.body);
        let varies = index.mentions(|var| {
            targets.contains(&var) || pcast.ranges.iter().any(|range| range.var == var)
        });
        let is_whole = |var: &VarId| self.program[*var].dims.iter().all(|dim| dim.upper.is_some());
        if varies || Affine::of(index).is_none() || !targets.iter().all(is_whole) {
            return None;
        }
        let only = Range::new(self.helper("owned", index.ty), index.clone(), index.clone());
        let body =
            Stmt::nest(pcast.ranges.clone(), self.reading(pcast, |copy| copy.local), self.span);
        Some(self.on_owner(partition, only, body, targets.into_iter().collect()))
    }

    /// The different partitions and subscripts that decide which PEs have the elements that it reads.
    fn owners(&mut self, pcast: &Pcast) -> Vec<(PartitionId, Expr)> {
        let mut owners = Vec::new();
        each_operand(&pcast.body, &mut |operand| {
            if let Operand::Place(place, _) = operand
                && let Some(axis) = axis_read(pcast, place.var)
            {
                let copy = self.view_copy(place.var, axis);
                let owner = (
                    copy.partition,
                    place.subscripts[partitioned_axis(copy.dimension + 1, axis)].clone(),
                );
                owners.extend((!owners.contains(&owner)).then_some(owner));
            }
        });
        owners
    }

    /// The body, with this name for each view.
    fn reading(&mut self, pcast: &Pcast, name: fn(ViewCopy) -> VarId) -> Vec<Stmt> {
        let mut body = pcast.body.clone();
        each_operand_mut(&mut body, &mut |operand| {
            if let OperandMut::Place(place, _) = operand
                && let Some(axis) = axis_read(pcast, place.var)
            {
                self.refer_to_view(place, axis, name);
            }
        });
        body
    }
}

/// Of the view from which an array is read, unless that is the host's.
fn axis_read(pcast: &Pcast, array: VarId) -> Option<usize> {
    pcast.views.iter().find_map(|&(var, view)| match view {
        View::Along(axis) if var == array => Some(axis),
        _ => None,
    })
}
