//! Finds what a list of statements costs: by a formula where there is one, and else by adding counters to it.
//!
//! Each cost moves as far up and out as its count can be known there. What cannot move further is paid on the spot,
//! by a statement that bumps a counter.

use super::cost::{Cost, Weight, is_harmless, long, substitute, trips};
use super::effects::{Changes, affect, jumps_out, makes_calls};
use super::price::{Pricer, Tally, VectorScope};
use crate::machine::Machine;
use adetran_analysis::Summaries;
use adetran_analysis::vector::is_vector_loop;
use adetran_ir::{
    Access, Expr, Operand, Program, Range, Ref, Span, Stmt, StmtKind, Storage, VarId, any_stmt,
    each_operand,
};
use std::collections::{HashMap, HashSet};
use std::slice::from_ref;

/// A counter, and the part of each weight that it adds up.
pub type Counter = (VarId, fn(Weight) -> i64);

pub struct Meter<'a> {
    pub pricer: Pricer<'a>,
    pub counters: &'a [Counter],
    pub summaries: &'a Summaries,
    /// In a block, the variables that it assigns other than as DO indices. A condition free of them becomes part of
    /// a formula. In serial code none does.
    pub data: Option<HashSet<VarId>>,
    /// Scalars that may count how often a branch within a loop is taken, which is cheaper than bumping every counter.
    pub spare: Vec<VarId>,
    /// Those in use, each with its weight. The caller pays for them in the end.
    pub taken: Vec<(VarId, Weight)>,
    loops: usize,
}

/// Statements that all run if the first does.
#[derive(Default)]
struct Stretch {
    /// Its counts hold before the first statement.
    cost: Cost,
    changes: Changes,
    /// Changed scalars whose values are known in terms of those before the first statement.
    known: HashMap<VarId, Expr>,
}

impl Stretch {
    /// A value after the statements so far, in terms of the values before them.
    fn restate(&self, value: &Expr) -> Option<Expr> {
        let lost = |var| !self.known.contains_key(&var) && self.changes.contains(&var);
        let restated = substitute(value, |var| self.known.get(&var).cloned());
        (!value.mentions(lost) && is_harmless(&restated)).then_some(restated)
    }

    fn follow(&mut self, stmt: &Stmt, changes: Changes, program: &Program) {
        let learnt = match &stmt.kind {
            StmtKind::Assign(target, value)
                if value.ty.is_integer()
                    && !program[target.var].is_array()
                    && program[target.var].storage == Storage::Local =>
            {
                self.restate(value).map(|value| (target.var, value))
            }
            _ => None,
        };
        changes.iter().for_each(|var| drop(self.known.remove(var)));
        self.changes.extend(changes);
        self.known.extend(learnt);
    }
}

pub fn bump(program: &Program, counter: VarId, amount: Expr, span: Span) -> Stmt {
    StmtKind::Assign(Ref::whole(counter), Expr::variable(counter, program) + amount).at(span)
}

/// Appends statements ahead of any `Uses` at the end, which belongs to the statement that comes next.
pub fn insert_ahead(stmts: &mut Vec<Stmt>, new: impl IntoIterator<Item = Stmt>) {
    let at = stmts.iter().rposition(|stmt| !matches!(stmt.kind, StmtKind::Uses(_)));
    let at = at.map_or(0, |last| last + 1);
    stmts.splice(at..at, new);
}

impl<'a> Meter<'a> {
    /// For serial code.
    pub fn new(
        program: &'a Program,
        machine: &'a Machine,
        summaries: &'a Summaries,
        counters: &'a [Counter],
    ) -> Self {
        let pricer =
            Pricer { program, machine, direction: None, scope: None, conflicts: Vec::new() };
        Meter {
            pricer,
            counters,
            summaries,
            data: None,
            spare: Vec::new(),
            taken: Vec::new(),
            loops: 0,
        }
    }

    /// Returns the part that is left for the caller to pay on each entry. Its counts are harmless, and hold there.
    pub fn measure(&mut self, stmts: &mut Vec<Stmt>) -> Cost {
        let mut rest = std::mem::take(stmts).into_iter();
        let (first, entry) = self.stretch(&mut rest);
        *stmts = first;
        while rest.len() > 0 {
            let (mut next, cost) = self.stretch(&mut rest);
            self.pay(&cost, &mut next);
            stmts.append(&mut next);
        }
        entry
    }

    /// Pays at the start of the statements.
    pub fn pay(&self, cost: &Cost, stmts: &mut Vec<Stmt>) {
        let span = stmts.first().map(|stmt| stmt.span).unwrap_or_default();
        stmts.splice(..0, self.bumps(cost, span));
    }

    fn pay_in_branch(&mut self, mut cost: Cost, stmts: &mut Vec<Stmt>) {
        let parts = self.counters.iter().filter(|(_, part)| part(cost.fixed) != 0).count();
        if let Some(counter) = self.spare.pop_if(|_| self.loops > 0 && parts > 1) {
            self.taken.push((counter, std::mem::take(&mut cost.fixed)));
            let span = stmts.first().map(|stmt| stmt.span).unwrap_or_default();
            stmts.insert(0, bump(self.pricer.program, counter, long(1), span));
        }
        self.pay(&cost, stmts);
    }

    pub fn bumps(&self, cost: &Cost, span: Span) -> Vec<Stmt> {
        let program = self.pricer.program;
        let each =
            |&(counter, part): &Counter| Some(bump(program, counter, cost.total(part)?, span));
        self.counters.iter().filter_map(each).collect()
    }

    fn stretch(&mut self, rest: &mut impl Iterator<Item = Stmt>) -> (Vec<Stmt>, Cost) {
        let program = self.pricer.program;
        let (mut stmts, mut stretch, mut tally) =
            (Vec::new(), Stretch::default(), Tally::default());
        for mut stmt in rest {
            let effects = self.summaries.effects(program, from_ref(&stmt));
            // Nothing is paid ahead of a point where the time may be told.
            let tells_time = self.data.is_none() && (effects.clock || effects.stops)
                || any_stmt(from_ref(&stmt), &mut |inner| {
                    matches!(inner.kind, StmtKind::Event(..))
                });
            let ends = tells_time || jumps_out(&stmt) || matches!(stmt.kind, StmtKind::Label(_));
            // I/O is not timed, and blocks are timed by their events.
            if !matches!(
                stmt.kind,
                StmtKind::Event(..) | StmtKind::Io(_) | StmtKind::Pdo(_) | StmtKind::Pcast(_)
            ) {
                tally.statement(&stmt, self.pricer.scope.as_ref());
            }
            if let Some(mut cost) = self.inner_cost(&mut stmt, ends) {
                cost.add_fixed(self.pricer.price(std::mem::take(&mut tally)), 1);
                let early = cost.extract(|count| stretch.restate(count));
                stretch.cost.add(early);
                insert_ahead(&mut stmts, self.bumps(&cost, stmt.span));
            }
            stretch.follow(&stmt, effects.writes, program);
            stmts.push(stmt);
            if ends {
                break;
            }
        }
        stretch.cost.add_fixed(self.pricer.price(tally), 1);
        (stmts, stretch.cost)
    }

    /// The cost of the statements inside this one, with counts that hold just before it.
    fn inner_cost(&mut self, stmt: &mut Stmt, interrupts: bool) -> Option<Cost> {
        let mut test = Tally::default();
        if matches!(stmt.kind, StmtKind::While(..)) {
            test.statement(stmt, None);
        }
        let is_loop = usize::from(matches!(stmt.kind, StmtKind::Do(..) | StmtKind::While(..)));
        self.loops += is_loop;
        let cost = match &mut stmt.kind {
            StmtKind::If(condition, then, otherwise) => self.branch(condition, then, otherwise),
            StmtKind::Do(range, body) => self.counted_loop(range, body, interrupts, Vec::new()),
            StmtKind::Machine(_, body) => {
                let cost = self.measure(body);
                self.pay(&cost, body);
                Cost::default()
            }
            StmtKind::While(_, body) => {
                let mut cost = self.measure(body);
                cost.add_fixed(self.pricer.price(test), 1);
                self.pay(&cost, body);
                Cost::default()
            }
            _ => return None,
        };
        self.loops -= is_loop;
        Some(cost)
    }

    fn branch(
        &mut self,
        condition: &Expr,
        then: &mut Vec<Stmt>,
        otherwise: &mut Vec<Stmt>,
    ) -> Cost {
        let closed = self.data.as_ref().is_some_and(|data| {
            is_harmless(condition) && !condition.mentions(|var| data.contains(&var))
        });
        let masked =
            self.pricer.scope.as_ref().is_some_and(|scope| !closed || scope.varies(condition));
        let mut costs = [self.measure(then), self.measure(otherwise)];
        let mut total = Cost::default();
        if masked {
            // The pipes run both sides for every element; only the side taken counts as useful work.
            for cost in &mut costs {
                total.add(cost.weighed(|weight| Weight { flops: 0, ..weight }));
                *cost = cost.weighed(|weight| Weight { flops: weight.flops, ..Weight::default() });
            }
        }
        let [mut if_true, mut if_false] = costs;
        let base = std::mem::take(&mut if_false.fixed);
        total.add_fixed(base, 1);
        if_true.add_fixed(base, -1);
        if closed {
            total.add(if_true.when(condition));
            total.add(if_false.when(&!condition.clone()));
        } else {
            self.pay_in_branch(if_true, then);
            self.pay_in_branch(if_false, otherwise);
        }
        total
    }

    pub fn counted_loop(
        &mut self,
        range: &Range,
        body: &mut Vec<Stmt>,
        interrupts: bool,
        held: Vec<Ref>,
    ) -> Cost {
        let program = self.pricer.program;
        let mut changes = self.summaries.effects(program, body).writes;
        changes.insert(range.var);
        let foreseeable = !interrupts && has_foreseeable_trips(range);
        let strip = self.vector_length(range, body);
        let (mut each_trip, mut total) = if strip.is_some() {
            self.pricer.scope = Some(VectorScope::new(range.var, body, held));
            let each_element = self.measure(body);
            self.pricer.scope = None;
            (each_element, Cost::default())
        } else {
            self.serial_trip(body, &changes)
        };
        if foreseeable {
            let trips = trips(range);
            let steady =
                each_trip.extract(|count| (!affect(&changes, count)).then(|| count.clone()));
            if let Some(length) = strip {
                let strips = (trips.clone() + (length - 1)) / length;
                let starts = steady.weighed(|w| Weight { ticks: w.startup, ..Weight::default() });
                total.add(starts.times(&strips));
                total.add(steady.weighed(|weight| Weight { startup: 0, ..weight }).times(&trips));
            } else {
                total.add(steady.times(&trips));
            }
            total.add(each_trip.sum_over(range));
        }
        self.pay(&each_trip, body);
        total
    }

    /// The elements in a strip, if the loop runs as vector instructions.
    fn vector_length(&self, range: &Range, body: &[Stmt]) -> Option<i64> {
        let unit = self.pricer.machine.vector.as_ref()?;
        (self.pricer.scope.is_none() && has_foreseeable_trips(range) && is_vector_loop(range, body))
            .then_some(unit.length.0 as i64)
    }

    /// The cost of each trip of a loop that is not a vector loop, and the cost of filling and emptying the vector
    /// registers that it holds throughout.
    fn serial_trip(&mut self, body: &mut Vec<Stmt>, changes: &Changes) -> (Cost, Cost) {
        let steady = |bound: &Expr| is_harmless(bound) && !affect(changes, bound);
        if let [Stmt { kind: StmtKind::Do(inner, inner_body), .. }] = &mut body[..]
            && self.vector_length(inner, inner_body).is_some()
            && steady(&trips(inner))
        {
            let (held, accesses) = held_references(inner.var, inner_body, changes);
            self.pricer.scope = Some(VectorScope::new(inner.var, inner_body, Vec::new()));
            let Weight { ticks, startup, .. } = self.pricer.price(accesses);
            self.pricer.scope = None;
            let mut once = Cost::default();
            once.add_fixed(Weight { ticks: startup, ..Weight::default() }, 1);
            once.add_term(trips(inner), Weight { ticks, ..Weight::default() });
            // The scalar unit steps this loop while the pipes work.
            return (self.counted_loop(inner, inner_body, false, held), once);
        }
        let mut each_trip = self.measure(body);
        let step = self.pricer.on_scalar_unit(&Tally::trip());
        let in_vector_code = Weight { startup: step.ticks, ..Weight::default() };
        each_trip.add_fixed(if self.pricer.scope.is_some() { in_vector_code } else { step }, 1);
        (each_trip, Cost::default())
    }
}

/// Whether the trip count can be worked out just before the loop, with no effect on the program.
fn has_foreseeable_trips(range: &Range) -> bool {
    let header = StmtKind::Do(range.clone(), Vec::new()).at(Span::default());
    range.step.as_integer().is_some() && !makes_calls(&header)
}

/// The references in a vector loop that name the same elements on every trip of the loop around it.
fn held_references(index: VarId, body: &[Stmt], outer: &Changes) -> (Vec<Ref>, Tally) {
    let mut places = Vec::new();
    each_operand(body, &mut |operand| {
        if let Operand::Place(place, access) = *operand {
            places.push((place, access));
        }
    });
    let moves = |at: &Expr| at.mentions(|var| var != index && outer.contains(&var));
    let (mut held, mut accesses) = (Vec::new(), Tally::default());
    for &(place, access) in &places {
        let clashes = |&(other, how): &(&Ref, Access)| {
            other.var == place.var
                && other != place
                && (how != Access::Read || access != Access::Read)
        };
        if !place.subscripts.iter().any(moves) && !places.iter().any(clashes) {
            held.push(place.clone());
            accesses.access(place, access);
        }
    }
    (held, accesses)
}
