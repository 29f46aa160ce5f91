//! Turns a block into a kernel that runs one segment at a time, with plain statements around it.

use crate::build::{all, copy, fill, set, twin, when};
use crate::deal::Deal;
use crate::reduce::Reductions;
use adetran_ir::{
    Block, Expr, Kernel, Kind, Op, Program, Range, Span, Start, Stmt, StmtKind, VarId,
    rename_variables,
};
use std::collections::{BTreeMap, BTreeSet};

/// The statements that a block's variables need, from the outside in.
#[derive(Default)]
pub struct Parts {
    pub before: Vec<Stmt>,
    pub after: Vec<Stmt>,
    pub prologue: Vec<Stmt>,
    /// Around each point of the kernel: a segment, or a chunk of iterations.
    pub open_point: Vec<Stmt>,
    pub close_point: Vec<Stmt>,
    /// For each point in sequential order, after the kernel.
    pub combine: Vec<Stmt>,
    pub collected: Vec<VarId>,
    pub reductions: Vec<(VarId, Op)>,
    /// The body's own name for each variable that it no longer shares.
    pub own: BTreeMap<VarId, VarId>,
}

impl Parts {
    pub fn own(&mut self, program: &mut Program, var: VarId) -> VarId {
        *self.own.entry(var).or_insert_with(|| twin(program, var))
    }
}

/// `observed` holds the indices whose final values something may read.
pub fn privatize(
    program: &mut Program,
    mut block: Block,
    span: Span,
    observed: &BTreeSet<VarId>,
) -> Vec<Stmt> {
    let mut result = Vec::new();
    for range in &mut block.ranges {
        for bound in [&mut range.first, &mut range.last, &mut range.step] {
            *bound = crate::build::named(program, "bound", bound.clone(), &mut result, span);
        }
    }
    let mut parts = Parts::default();
    let ranges: Vec<Range> = block
        .ranges
        .iter()
        .map(|range| Range { var: parts.own(program, range.var), ..range.clone() })
        .collect();

    let (mut open_segment, mut last_segment, mut afterwards) = (Vec::new(), Vec::new(), Vec::new());
    for &(var, ref kind) in &block.assigned {
        match *kind {
            Kind::Private { start, last_value } => {
                let own = parts.own(program, var);
                match start {
                    Start::Anything => {}
                    Start::Preset => parts.prologue.extend(copy(program, own, var, span)),
                    Start::Copied => open_segment.extend(copy(program, own, var, span)),
                    Start::Zero => open_segment.extend(fill(
                        program,
                        own,
                        Expr::number(0, program[var].ty),
                        span,
                    )),
                }
                if last_value {
                    // Other workers may still be reading the old value.
                    let last = twin(program, var);
                    parts.collected.push(last);
                    last_segment.extend(copy(program, last, own, span));
                    afterwards.extend(copy(program, var, last, span));
                }
            }
            Kind::Collected => parts.collected.push(var),
            Kind::Reduction(_) | Kind::Extreme { .. } | Kind::Companion(_) => {}
        }
    }

    let reductions = Reductions::of(program, &block);
    let deal = Deal::new(program, &block, &ranges, reductions.partial_bytes(program), span);
    reductions.lower(program, &deal, &mut parts, &mut block.body, span);

    rename_variables(&mut block.body, &|var| parts.own.get(&var).copied().unwrap_or(var));
    let is_last = |range: &Range| {
        let last = range.first.clone() + (range.trips() - 1) * range.step.clone();
        Expr::binary(Op::Equal, Expr::variable(range.var, program), last)
    };
    let segment =
        [open_segment, block.body, when(all(ranges.iter().map(is_last)), last_segment, span)]
            .concat();
    let kernel = Kernel {
        unit: block.unit,
        direction: deal.direction.clone(),
        ranges: deal.kernel_ranges(),
        written: if block.direction.is_none() { ranges.clone() } else { Vec::new() },
        tile: None,
        private: Vec::new(),
        collected: parts.collected,
        reductions: parts.reductions,
        prologue: parts.prologue,
        body: [parts.open_point, deal.point(segment), parts.close_point].concat(),
    };
    result.extend(parts.before);
    result.extend(deal.around(StmtKind::Kernel(Box::new(kernel)).at(span), parts.combine));
    result.extend(parts.after);
    result.extend(when(all(ranges.iter().map(runs)), afterwards, span));
    result.extend(final_indices(program, &block.ranges, observed, span));
    result
}

fn runs(range: &Range) -> Expr {
    Expr::binary(Op::Greater, range.trips(), Expr::integer(0))
}

/// What the DO nest would leave in its indices.
pub fn final_indices(
    program: &Program,
    ranges: &[Range],
    observed: &BTreeSet<VarId>,
    span: Span,
) -> Vec<Stmt> {
    ranges.iter().fold(Vec::new(), |inner, range| {
        let mut stmts = when(runs(range), inner, span);
        if observed.contains(&range.var) {
            stmts.push(set(
                program,
                range.var,
                range.first.clone() + range.trips() * range.step.clone(),
                span,
            ));
        }
        stmts
    })
}
