//! Finds the variables whose values may differ between the lanes of a tile. The rest are computed once a tile.

use crate::straighten::jumps_to;
use crate::usage::{self, Variables};
use adetran_ir::{Expr, Program, Range, Stmt, StmtKind, VarId};

#[derive(Clone)]
pub struct Variation {
    pub varying: Variables,
    /// Loop indices that something reads after their loops.
    observed: Variables,
}

impl Variation {
    /// `seeds` vary by definition, as do segment arrays.
    pub fn of(
        program: &Program,
        body: &[Stmt],
        seeds: impl IntoIterator<Item = VarId>,
    ) -> Variation {
        let mut varying = &usage::read(body) | &usage::written(body);
        varying.retain(|var| program[*var].is_segment_array());
        varying.extend(seeds);
        let mut variation = Variation { varying, observed: Variables::new() };
        usage::add_free_reads(body, &mut Vec::new(), &mut variation.observed);
        loop {
            let known = variation.varying.len();
            variation.spread(body, false);
            if variation.varying.len() == known {
                return variation;
            }
        }
    }

    pub fn varies(&self, value: &Expr) -> bool {
        value.mentions(|var| self.varying.contains(&var))
    }

    pub fn range_varies(&self, range: &Range) -> bool {
        self.varying.contains(&range.var)
            || [&range.first, &range.last, &range.step].iter().any(|bound| self.varies(bound))
    }

    /// `parted` says that only some lanes may get here.
    fn spread(&mut self, stmts: &[Stmt], parted: bool) {
        let tangle = tangle(stmts);
        for (position, stmt) in stmts.iter().enumerate() {
            let parted = parted || tangle.contains(&position);
            let mut varies = false;
            stmt.operands(&mut |operand| {
                operand.walk(&mut |operand| {
                    varies |= operand.access().is_some_and(|(var, _)| self.varying.contains(&var))
                })
            });
            match &stmt.kind {
                StmtKind::Assign(target, _) if parted || varies => {
                    self.varying.extend([target.var])
                }
                StmtKind::Do(range, _)
                    if varies || (parted && self.observed.contains(&range.var)) =>
                {
                    self.varying.insert(range.var);
                }
                _ => {}
            }
            stmt.bodies().for_each(|body| self.spread(body, parted || varies));
        }
    }
}

/// The stretch of a list that holds its labels and the jumps to them.
pub fn tangle(stmts: &[Stmt]) -> std::ops::Range<usize> {
    let label =
        |stmt: &Stmt| if let StmtKind::Label(label) = stmt.kind { Some(label) } else { None };
    let labels: Vec<_> = stmts.iter().filter_map(label).collect();
    let is_involved = |stmt: &Stmt| {
        label(stmt).is_some() || labels.iter().any(|to| jumps_to(std::slice::from_ref(stmt), *to))
    };
    stmts
        .iter()
        .position(is_involved)
        .zip(stmts.iter().rposition(is_involved))
        .map_or(0..0, |(first, last)| first..last + 1)
}
