//! Whether the loops over an index can be taken out of a nest and become one range around it.
//!
//! That is interchange and fusion at once. Each value of the index then runs the whole nest by itself, and repeats
//! for itself whatever the nest does outside those loops.

use crate::survey::Survey;
use adetran_analysis::{Dataflow, bare_index, each_call, footprints};
use adetran_ir::{Access, Kind, Operand, Ref, Span, Start, Stmt, StmtKind, VarId, each_stmt};
use std::collections::{BTreeMap, BTreeSet};
use std::slice::from_ref;

/// The statements with these spans, outermost only.
pub fn find<'s>(stmts: &'s [Stmt], spans: &[Span]) -> Vec<&'s Stmt> {
    let within = |stmt: &'s Stmt| match spans.contains(&stmt.span) {
        true => vec![stmt],
        false => stmt.bodies().flat_map(|body| find(body, spans)).collect(),
    };
    stmts.iter().flat_map(within).collect()
}

/// `nest` is the text that goes into the block, all or part of the loop `root`, and `loops` are those over one
/// index in it, which have the same constant range.
pub fn can_hoist(survey: &Survey, root: Span, nest: &[Span], loops: &[Span]) -> bool {
    survey.instances(root).iter().all(|instance| {
        let nest = find(from_ref(instance.stmt), nest);
        let found: Vec<_> = nest.iter().flat_map(|stmt| find(from_ref(*stmt), loops)).collect();
        let hoist =
            Hoist { survey, flow: survey.flow(instance), root: instance.stmt, nest, loops: found };
        hoist.loops.len() == loops.len() && hoist.is_legal().is_some()
    })
}

struct Hoist<'h> {
    survey: &'h Survey<'h>,
    flow: &'h Dataflow<'h>,
    root: &'h Stmt,
    nest: Vec<&'h Stmt>,
    loops: Vec<&'h Stmt>,
}

impl Hoist<'_> {
    fn is_legal(&self) -> Option<()> {
        let Survey { program, summaries, .. } = *self.survey;
        let StmtKind::Do(range, _) = &self.loops.first()?.kind else { return None };
        let nest: Vec<Stmt> = self.nest.iter().copied().cloned().collect();
        let effects = summaries.effects(program, &nest);
        let mut calls = false;
        each_call(&nest, &mut |_| calls = true);
        require(!(effects.io || effects.clock || effects.stops || calls) && is_closed(&nest))?;
        let mut kinds: BTreeMap<VarId, Vec<Kind>> = BTreeMap::new();
        for stmt in &self.loops {
            require(!self.flow.live_after(stmt, range.var))?;
            self.flow
                .verdict(stmt)
                .ok()?
                .into_iter()
                .for_each(|(var, kind)| kinds.entry(var).or_default().push(kind));
        }
        let old_values = footprints(program, summaries, &nest, |var| {
            effects.writes.contains(&var) && !program[var].is_array()
        });
        let (inside, outside) = self.references();
        let named: BTreeSet<VarId> =
            inside.iter().chain(&outside).map(|(place, _)| place.var).collect();
        for &var in effects.writes.iter().filter(|var| named.contains(var)) {
            require(!summaries.overlays(var).iter().any(|other| named.contains(other)))?;
            let kinds = kinds.get(&var).map_or(&[][..], Vec::as_slice);
            let is_outside = outside.iter().any(|(place, _)| place.var == var);
            let own = || inside.iter().filter(|(place, _)| place.var == var);
            let is_temporary = kinds
                .iter()
                .all(|kind| *kind == Kind::Private { start: Start::Anything, last_value: false });
            let is_tallied = matches!(kinds, [first @ Kind::Reduction(_), rest @ ..] if rest.iter().all(|kind| kind == first))
                && self
                    .loops
                    .iter()
                    .filter(|stmt| summaries.effects(program, from_ref(stmt)).touches(var))
                    .count()
                    == kinds.len();
            let is_apart = (0..program[var].dims.len()).any(|dim| {
                own().all(|(place, _)| {
                    place.subscripts.get(dim).and_then(bare_index) == Some(range.var)
                })
            });
            // What is done outside the loops is done again for each value of the index, so it must start afresh.
            let is_repeatable = || {
                old_values.get(&var).is_some_and(|used| used.reads.is_empty())
                    && !self.flow.live_after(self.root, var)
            };
            require(if is_outside || !program[var].is_array() && !is_tallied {
                is_temporary && is_repeatable()
            } else {
                is_temporary || is_tallied || is_apart
            })?;
        }
        // The indices of other loops may be read nowhere, and so be in no reference.
        let mut unnamed =
            effects.writes.iter().filter(|var| !named.contains(var) && !program[**var].is_array());
        require(unnamed.all(|var| {
            summaries.canonical(*var) != *var
                || !self.flow.live_after(self.root, *var)
                || summaries.overlays(*var).iter().any(|other| named.contains(other))
        }))
    }

    /// The references within the loops, and the others.
    fn references(&self) -> (References<'_>, References<'_>) {
        let (mut inside, mut outside) = (Vec::new(), Vec::new());
        let mut fresh = self.nest.clone();
        while let Some(stmt) = fresh.pop() {
            if self.loops.iter().any(|own| std::ptr::eq(*own, stmt)) {
                each_stmt(from_ref(stmt), &mut |stmt| inside.extend(references(stmt)));
            } else {
                outside.extend(references(stmt));
                fresh.extend(stmt.bodies().flatten());
            }
        }
        (inside, outside)
    }
}

pub type References<'s> = Vec<(&'s Ref, Access)>;

/// Those of a statement itself, at any depth of its expressions.
pub fn references(stmt: &Stmt) -> References<'_> {
    let mut found = Vec::new();
    stmt.operands(&mut |operand| {
        operand.walk(&mut |operand| {
            if let Operand::Place(place, access) = operand {
                found.push((*place, *access));
            }
        });
    });
    found
}

/// Whether no jump leaves the statements or enters them.
pub fn is_closed(stmts: &[Stmt]) -> bool {
    let (mut jumps, mut labels, mut returns) = (BTreeSet::new(), BTreeSet::new(), false);
    each_stmt(stmts, &mut |stmt| match stmt.kind {
        StmtKind::Goto(label) => _ = jumps.insert(label),
        StmtKind::Label(label) => _ = labels.insert(label),
        StmtKind::Return => returns = true,
        _ => {}
    });
    !returns && jumps.is_subset(&labels)
}

pub fn require(condition: bool) -> Option<()> {
    condition.then_some(())
}
