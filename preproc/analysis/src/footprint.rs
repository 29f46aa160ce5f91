//! The constant sections that statements read and write.

use crate::linear::{ANY, Constraint, Linear, Relation, Symbol, range};
use crate::query::{Query, Side};
use crate::ssa::{Access, Mode, ScopeId, Ssa, Value};
use crate::written::Region;
use crate::{Dataflow, Summaries};
use adetran_ir::{Footprint, Program, Section, Stmt, VarId};
use std::collections::{BTreeMap, HashSet};

/// The footprint of each variable that passes `filter` and that the statements touch, under any name.
/// A scalar has the empty section.
pub fn footprints(
    program: &Program,
    summaries: &Summaries,
    stmts: &[Stmt],
    filter: impl Fn(VarId) -> bool,
) -> BTreeMap<VarId, Footprint> {
    let effects = summaries.effects(program, stmts);
    let mut wanted =
        effects.reads.union(&effects.writes).copied().filter(|var| filter(*var)).peekable();
    if wanted.peek().is_none() {
        return BTreeMap::new();
    }
    let flow = Dataflow::new(program, summaries, stmts, |_| false);
    wanted.map(|var| (var, flow.footprint(summaries.canonical(var)))).collect()
}

impl Dataflow<'_> {
    fn footprint(&self, var: VarId) -> Footprint {
        let Some(history) = self.ssa.histories.get(&var) else { return Footprint::default() };
        let reads = self.distinct(Ssa::ALL, var, |mode| mode == Mode::Read).flat_map(|read| {
            let mut query = Query::new(&self.ssa, None);
            let subscripts = self.expose(&mut query, read, Value::from_u32(0));
            query.sections(&subscripts)
        });
        let certain = history.exit.into_iter().flat_map(|exit| self.written(var).at(exit));
        let rank = self.ssa.program[var].dims.len();
        let writes = self.written_sections(Ssa::ALL, var);
        // Where the end is never reached everything is certain, but no more is written for that.
        let written_of = |section: Section| {
            let shared = move |written: &Section| {
                section.iter().zip(written).map(|(a, b)| a.intersect(*b)).collect::<Section>()
            };
            writes.iter().map(shared).filter(|section| section.iter().all(|side| !side.is_empty()))
        };
        let overwrites = self
            .tidy(var, certain.filter_map(|region| as_section(region, rank)).flat_map(written_of));
        Footprint { reads: self.tidy(var, reads), writes, overwrites }
    }

    /// Covers what a scope may write.
    pub(crate) fn written_sections(&self, scope: ScopeId, var: VarId) -> Vec<Section> {
        let sections = self.distinct(scope, var, |mode| mode != Mode::Read).flat_map(|write| {
            let mut query = Query::new(&self.ssa, None);
            let subscripts = query.execute(write, Side::Own);
            query.sections(&subscripts)
        });
        self.tidy(var, sections)
    }

    /// The accesses in some modes, without those that repeat an earlier one.
    pub(crate) fn distinct(
        &self,
        scope: ScopeId,
        var: VarId,
        wanted: fn(Mode) -> bool,
    ) -> impl Iterator<Item = &Access> {
        let mut seen = HashSet::new();
        self.ssa.accesses_in(var, scope).filter(move |access| {
            let found = (access.mode == Mode::Read).then_some(access.version);
            wanted(access.mode) && seen.insert((&access.subscripts, access.path, found))
        })
    }

    /// The same elements, as far as they are declared, in fewer sections.
    fn tidy(&self, var: VarId, sections: impl Iterator<Item = Section>) -> Vec<Section> {
        let limits = self.ssa.limits(var);
        let mut merged: Vec<Section> = Vec::new();
        for mut section in sections {
            section.iter_mut().zip(&limits).for_each(|(own, limit)| *own = own.intersect(*limit));
            if section.iter().any(|values| values.is_empty()) {
                continue;
            }
            while let Some(other) = merged.iter().position(|other| union_is_box(other, &section)) {
                let other = merged.swap_remove(other);
                section.iter_mut().zip(other).for_each(|(own, other)| *own = own.hull(other));
            }
            merged.push(section);
        }
        merged.sort();
        merged
    }
}

fn union_is_box(a: &Section, b: &Section) -> bool {
    let covers = |a: &Section, b: &Section| a.iter().zip(b).all(|(a, b)| a.covers(*b));
    let mut different = a.iter().zip(b).filter(|(a, b)| a != b);
    let adjoin = different.next().is_some_and(|(a, b)| {
        a.first <= b.last.saturating_add(1) && b.first <= a.last.saturating_add(1)
    });
    (adjoin && different.next().is_none()) || covers(a, b) || covers(b, a)
}

/// The region, if it is a box with constant bounds.
fn as_section(region: &Region, rank: usize) -> Option<Section> {
    let is_bound = |constraint: &Constraint| {
        matches!(constraint.form.terms(), [(Symbol::Element(_), _)])
            && !matches!(constraint.relation, Relation::MultipleOf(_))
    };
    if !region.system.iter().all(is_bound) {
        return None;
    }
    let values =
        (0..rank).map(|dim| range(&region.system, &Linear::variable(Symbol::Element(dim))));
    values.map(|values| (values != ANY).then_some(values)).collect()
}
