//! Questions about values and elements: linear constraints, with alternatives and holes.

use crate::forest::List;
use crate::linear::{Constraint, Linear, Symbol, System, feasible, range, symbols};
use crate::ssa::{Access, Clause, ScopeId, Ssa};
use adetran_ir::{Interval, Section};
use std::collections::BTreeSet;

/// Past these limits a query knows less, and so finds more solutions than there are.
const MOST_SYSTEMS_SOLVED: u32 = 1500;
const MOST_CONDITIONS: usize = 64;
const MOST_FACTS: usize = 8;

/// Which of two iterations a form speaks of.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Own,
    Twin,
}

#[derive(Clone)]
pub struct Query<'s> {
    ssa: &'s Ssa<'s>,
    /// What varies within this scope has one value on each side.
    apart: Option<ScopeId>,
    required: System,
    choices: Vec<Clause>,
    /// None of these holds.
    holes: Vec<System>,
    /// True as well, but consulted only where it bears on the rest.
    background: Vec<Clause>,
}

impl<'s> Query<'s> {
    pub fn new(ssa: &'s Ssa<'s>, apart: Option<ScopeId>) -> Self {
        let (required, choices, holes, background) = Default::default();
        Query { ssa, apart, required, choices, holes, background }
    }

    pub fn form(&self, form: &Linear, side: Side) -> Linear {
        form.rename(|symbol| match (symbol, side, self.apart) {
            (Symbol::Value(value), Side::Twin, Some(scope)) if self.ssa.varies_in(value, scope) => {
                Symbol::Twin(value)
            }
            _ => symbol,
        })
    }

    fn clause(&self, clause: &Clause, side: Side) -> Clause {
        let constraint = |c: &Constraint| Constraint { form: self.form(&c.form, side), ..*c };
        clause.iter().map(|system| system.iter().map(constraint).collect()).collect()
    }

    pub fn require(&mut self, constraints: impl IntoIterator<Item = Constraint>) {
        self.required.extend(constraints);
    }

    pub fn require_one_of(&mut self, clause: Clause) {
        self.choices.push(clause);
    }

    pub fn exclude(&mut self, holes: impl IntoIterator<Item = System>) {
        self.holes.extend(holes);
    }

    /// Control has come along this path.
    pub fn assume(&mut self, path: List, side: Side) {
        for condition in self.ssa.paths.items(path).take(MOST_CONDITIONS) {
            self.background.push(self.clause(&condition.holds, side));
        }
    }

    /// The access takes place, within the declared bounds. Returns its subscripts.
    pub fn execute(&mut self, access: &Access, side: Side) -> Vec<Linear> {
        self.assume(access.path, side);
        let subscripts: Vec<_> = access.subscripts.iter().map(|f| self.form(f, side)).collect();
        for (subscript, limits) in subscripts.iter().zip(self.ssa.limits(access.var)) {
            self.background.push(vec![Constraint::within(subscript, limits).collect()]);
        }
        subscripts
    }

    /// False only if there is certainly no solution.
    pub fn possible(&self) -> bool {
        self.search(&[], &mut |_| true)
    }

    /// Boxes that cover the values of `targets` over all solutions.
    pub fn sections(&self, targets: &[Linear]) -> Vec<Section> {
        let mut sections = Vec::new();
        self.search(targets, &mut |system| {
            let values = |target: &Linear| match target.as_constant() {
                Some(value) => Interval::new(value, value),
                None => range(&connected(system, target), target),
            };
            sections.push(targets.iter().map(values).collect::<Section>());
            false
        });
        sections.retain(|section| section.iter().all(|values| !values.is_empty()));
        sections
    }

    /// Hands `found` systems that together cover all solutions, until it returns true.
    fn search(&self, targets: &[Linear], found: &mut dyn FnMut(&System) -> bool) -> bool {
        if self.holes.iter().any(Vec::is_empty) {
            return false;
        }
        let mut system = self.required.clone();
        let mut choices = Vec::new();
        for clause in self.choices.iter().cloned().chain(self.relevant(targets)) {
            match <[System; 1]>::try_from(clause) {
                Ok([only]) => system.extend(only),
                Err(several) => choices.push(several),
            }
        }
        choices.sort_by_key(Vec::len);
        system.retain(|constraint| constraint.truth() != Some(true));
        let mut search = Search { system, budget: MOST_SYSTEMS_SOLVED, found };
        search.with(&[], &self.holes, &choices)
    }

    /// The background, and the facts about symbols, that share symbols with the question.
    fn relevant(&self, targets: &[Linear]) -> Vec<Clause> {
        let systems = self.choices.iter().flatten().chain(&self.holes).chain([&self.required]);
        let mut fresh: Vec<Symbol> = systems.flat_map(|system| symbols(system)).collect();
        fresh.extend(targets.iter().flat_map(Linear::variables));
        let is_settled = |clause: &&Clause| clause.iter().all(|s| symbols(s).next().is_none());
        let (settled, mut unused): (Vec<_>, Vec<_>) = self.background.iter().partition(is_settled);
        let mut relevant: Vec<Clause> = settled.into_iter().cloned().collect();
        let (mut seen, mut facts) = (BTreeSet::new(), 0);
        while let Some(symbol) = fresh.pop() {
            if !seen.insert(symbol) {
                continue;
            }
            let known = relevant.len();
            let mentions = |clause: &mut &Clause| {
                clause.iter().any(|system| symbols(system).any(|other| other == symbol))
            };
            relevant.extend(unused.extract_if(.., mentions).cloned());
            if let Symbol::Value(value) | Symbol::Twin(value) = symbol
                && let Some(fact) = self.ssa.facts.get(&value)
                && facts < MOST_FACTS
            {
                let side = if symbol == Symbol::Twin(value) { Side::Twin } else { Side::Own };
                relevant.push(self.clause(fact, side));
                facts += 1;
            }
            fresh.extend(relevant[known..].iter().flatten().flat_map(|system| symbols(system)));
        }
        relevant
    }
}

/// The constraints that are linked to `target` by shared symbols.
fn connected(system: &System, target: &Linear) -> System {
    let mut unused: Vec<_> = system.iter().collect();
    let mut fresh: Vec<_> = target.variables().collect();
    let mut linked = System::new();
    while let Some(symbol) = fresh.pop() {
        for constraint in unused.extract_if(.., |c| c.form.coefficient(symbol) != 0) {
            fresh.extend(constraint.form.variables());
            linked.push(constraint.clone());
        }
    }
    linked
}

struct Search<'f> {
    system: System,
    budget: u32,
    found: &'f mut dyn FnMut(&System) -> bool,
}

impl Search<'_> {
    fn admits(&mut self, more: &[Constraint]) -> bool {
        self.budget = self.budget.saturating_sub(1);
        let known = self.system.len();
        self.system.extend_from_slice(more);
        let admits = feasible(&self.system);
        self.system.truncate(known);
        admits
    }

    fn with(&mut self, more: &[Constraint], holes: &[System], choices: &[Clause]) -> bool {
        let known = self.system.len();
        self.system.extend_from_slice(more);
        let done = self.admits(&[]) && self.split(holes, choices);
        self.system.truncate(known);
        done
    }

    fn split(&mut self, mut holes: &[System], choices: &[Clause]) -> bool {
        while let [hole, rest @ ..] = holes
            && self.budget > 0
        {
            holes = rest;
            let negations: Option<Vec<_>> = hole.iter().map(Constraint::negations).collect();
            if let Some(negations) = negations
                && self.admits(hole)
            {
                // The parts outside the hole: each fails one constraint and meets those before it.
                return negations.into_iter().enumerate().any(|(met, ways)| {
                    ways.into_iter()
                        .any(|way| self.with(&[&hole[..met], &[way]].concat(), rest, choices))
                });
            }
        }
        match choices {
            [clause, rest @ ..] if self.budget > 0 => {
                clause.iter().any(|system| self.with(system, &[], rest))
            }
            _ => (self.found)(&self.system),
        }
    }
}
