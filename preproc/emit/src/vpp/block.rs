//! A `pdo` as a SPREAD DO.

use super::combine::Parts;
use super::directive::{Partition, PartitionId};
use super::lowering::Lowering;
use super::views::partitioned_axis;
use adetran_analysis::Bounds;
use adetran_analysis::vector::{VectorLoop, vector_loop};
use adetran_ir::{Block, Expr, ExprKind, Interval, Kind, Op, OperandMut, Range, Stmt, VarId, View};
use adetran_ir::{each_operand_mut, rename_variables};
use adetran_kernels::build::{all, when};
use adetran_kernels::final_indices;

/// The loops of a block.
pub struct Nest {
    /// As in the source: the last is outermost in the sequential reading.
    pub ranges: Vec<Range>,
    /// The position of the range that is shared out.
    pub spread: usize,
    pub partition: PartitionId,
}

impl Nest {
    /// Whether there is any segment.
    pub fn runs(&self) -> Expr {
        all(self.ranges.iter().map(runs))
    }
}

pub fn runs(range: &Range) -> Expr {
    match range.step.as_integer() {
        Some(1..) => Expr::binary(Op::LessEqual, range.first.clone(), range.last.clone()),
        _ => Expr::binary(Op::Greater, range.trips(), Expr::integer(0)),
    }
}

/// Of a range that is not empty.
pub fn last_index(range: &Range) -> Expr {
    match range.step.as_integer() {
        Some(1 | -1) => range.last.clone(),
        _ => range.first.clone() + (range.trips() - 1) * range.step.clone(),
    }
}

impl Lowering {
    pub fn block(&mut self, mut block: Block) -> Vec<Stmt> {
        if block.ranges.is_empty() {
            let only = Expr::integer(1);
            block.ranges.push(Range::new(self.pe_range().var, only.clone(), only));
        }
        let along = block
            .direction
            .as_ref()
            .map(|direction| format!(" along {}", View::Along(direction.axis)));
        let what = if block.is_test { "test" } else { "pdo" };
        let mut out =
            vec![self.comment(format!("{}: {what}{}", block.unit, along.unwrap_or_default()))];
        let final_indices = self.free_indices(&mut block.ranges, &mut block.body, &mut out);
        let nest = self.nest(&block);
        let vector = vector_loop(&block);
        let mut parts = self.share_variables(&mut block, &nest);
        let mut body = std::mem::take(&mut block.body);
        if let Some(direction) = &block.direction {
            each_operand_mut(&mut body, &mut |operand| {
                if let OperandMut::Place(place, _) = operand {
                    self.refer_to_view(place, direction.axis, |copy| copy.local);
                }
            });
        }
        let loops = self.loops(&block, &nest, vector, body, &mut parts);
        out.append(&mut parts.before);
        out.extend(loops);
        out.extend(self.combine(&nest, parts));
        out.extend(final_indices.into_iter().filter(|_| !block.is_test));
        out
    }

    /// PEs end a loop at different indices. Gives the loops other variables where that would show, evaluates once the
    /// bounds that need it, and returns the statements that leave in the indices what the DO nest would.
    pub fn free_indices(
        &mut self,
        ranges: &mut [Range],
        body: &mut [Stmt],
        out: &mut Vec<Stmt>,
    ) -> Vec<Stmt> {
        let indices: Vec<VarId> = ranges.iter().map(|range| range.var).collect();
        for bound in
            ranges.iter_mut().flat_map(|range| [&mut range.first, &mut range.last, &mut range.step])
        {
            if bound.any(&mut |part| matches!(part.kind, ExprKind::Call(_)))
                || bound.mentions(|var| indices.contains(&var))
            {
                let var = self.program.new_scalar("bound", bound.ty);
                out.push(self.set(var, std::mem::replace(bound, self.load(var))));
            }
        }
        let finals = final_indices(&self.program, ranges, &self.observed, self.span);
        for range in ranges {
            if self.observed.contains(&range.var) {
                let (index, own) = (range.var, self.companion(range.var, "_own"));
                rename_variables(body, &|var| if var == index { own } else { var });
                range.var = own;
            }
        }
        finals
    }

    fn nest(&mut self, block: &Block) -> Nest {
        let ranges = block.ranges.clone();
        let known = |range: &Range| {
            let is_constant =
                [&range.first, &range.last].iter().all(|bound| bound.as_integer().is_some());
            let indices = Bounds::default().within(range).of(&self.load(range.var));
            Some(indices).filter(|indices| is_constant && !indices.is_empty())
        };
        let Some(direction) = &block.direction else {
            let spread = ranges.len() - 1;
            let slices = block
                .assigned
                .iter()
                .filter(|(_, kind)| *kind == Kind::Collected)
                .filter_map(|(var, _)| {
                    let dimension =
                        super::combine::sliced_dimension(&block.body, *var, ranges[spread].var)?;
                    self.program[*var].dims[dimension].constant()
                });
            let indices = slices.chain(known(&ranges[spread])).reduce(Interval::hull);
            let partition =
                self.partition(Partition { name: "dealt".into(), indices, is_cyclic: true });
            return Nest { ranges, spread, partition };
        };
        let axis = partitioned_axis(direction.region.len(), direction.axis);
        let spread = direction.range_axes.iter().position(|other| *other == axis).unwrap_or(0);
        let used = known(&ranges[spread]);
        let partition = self.view_partition(&direction.region, direction.axis);
        if let (Some(indices), Some(used)) =
            (&mut self.layout.partitions[partition.0].indices, used)
        {
            *indices = indices.hull(used);
        }
        Nest { ranges, spread, partition }
    }

    /// The loop that is shared out goes outermost and the vector loop innermost; they may be one and the same.
    fn loops(
        &mut self,
        block: &Block,
        nest: &Nest,
        vector: VectorLoop,
        mut body: Vec<Stmt>,
        parts: &mut Parts,
    ) -> Vec<Stmt> {
        let mut inside =
            Vec::from_iter((0..nest.ranges.len()).filter(|place| *place != nest.spread));
        let ranges = |places: &[usize]| {
            Vec::from_iter(places.iter().map(|place| nest.ranges[*place].clone()))
        };
        if let VectorLoop::Across(lanes) = vector
            && (lanes != nest.spread || inside.is_empty())
            && let Some(vectorized) = self.vectorize(block, nest, lanes, &body, parts)
        {
            if lanes == nest.spread {
                return vectorized;
            }
            inside.retain(|place| *place != lanes);
            body = vectorized;
        }
        let body = Stmt::nest(ranges(&inside), body, self.span);
        self.spread(
            nest.partition,
            nest.ranges[nest.spread].clone(),
            body,
            std::mem::take(&mut parts.reductions),
        )
    }

    /// Gives every PE the last segment's values.
    pub fn last_values(
        &mut self,
        nest: &Nest,
        fetches: Vec<Stmt>,
        results: Vec<VarId>,
    ) -> Vec<Stmt> {
        if results.is_empty() {
            return Vec::new();
        }
        let range = &nest.ranges[nest.spread];
        let last = last_index(range).convert(range.first.ty);
        let broadcast = self.on_owner(
            nest.partition,
            Range::new(range.var, last.clone(), last),
            fetches,
            results,
        );
        when(nest.runs(), broadcast, self.span)
    }
}
