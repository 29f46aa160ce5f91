//! The walk over statements: branches, loops and jumps.

use super::values::{Builder, State};
use super::{Condition, Counter, Mode, NodeKind, Scope, ScopeId, Ssa, Value};
use crate::Summaries;
use crate::linear::{Constraint, Linear, Relation, Symbol};
use adetran_ir::{Expr, Label, Program, Range, Span, Stmt, StmtKind, Type, VarId, each_stmt};
use std::collections::{BTreeSet, HashMap};

impl<'p> Ssa<'p> {
    /// Variables for which `read_afterwards` holds are read as a whole once the statements are left.
    pub fn new(
        program: &'p Program,
        summaries: &'p Summaries,
        stmts: &[Stmt],
        read_afterwards: &dyn Fn(VarId) -> bool,
    ) -> Self {
        let (nodes, scopes, accesses, uses, paths, facts, histories, loops) = Default::default();
        let ssa = Ssa {
            program,
            summaries,
            nodes,
            scopes,
            accesses,
            uses,
            paths,
            facts,
            histories,
            loops,
        };
        let (state, span, jumps, entries, numbered) = Default::default();
        let mut builder = Builder {
            ssa,
            state,
            scope: Ssa::ALL,
            span,
            jumps,
            actions: 0,
            straight: 0,
            entries,
            numbered,
        };
        builder.open(BTreeSet::new(), None);
        builder.list(stmts);
        for (_, state, _) in std::mem::take(&mut builder.jumps) {
            builder.join(state, None);
        }
        for (var, _) in builder.entries.clone() {
            if !builder.state.unreachable {
                builder.history(var).exit = Some(builder.version(var));
                if read_afterwards(var) {
                    builder.record_whole(var, var, Mode::Read, builder.span);
                }
            }
        }
        builder.close(0);
        builder.ssa
    }
}

impl Builder<'_> {
    fn list(&mut self, stmts: &[Stmt]) {
        self.straight += 1;
        self.stretch(stmts, &last_jumps(stmts), 0..stmts.len());
    }

    /// Walks part of a list. `last_jumps` has the position of the last statement that jumps to each label.
    fn stretch(
        &mut self,
        stmts: &[Stmt],
        last_jumps: &HashMap<Label, usize>,
        part: std::ops::Range<usize>,
    ) {
        let reach = |position: usize| match stmts[position].kind {
            StmtKind::Label(label) => last_jumps.get(&label).copied().unwrap_or(0),
            _ => 0,
        };
        let mut position = part.start;
        while position < part.end {
            let stmt = &stmts[position];
            self.span = stmt.span;
            let mut last = position;
            let steers = usize::from(!matches!(stmt.kind, StmtKind::Assign(..)));
            self.straight += steers;
            if let StmtKind::Label(label) = stmt.kind
                && reach(position) > position
            {
                // The cycle takes in every other cycle that starts within it.
                let mut inner = position;
                while inner <= last {
                    last = last.max(reach(inner));
                    inner += 1;
                }
                let body = position + 1..last + 1;
                self.cycle(label, &stmts[body.clone()], &mut |this| {
                    this.stretch(stmts, last_jumps, body.clone())
                });
            } else if let Some((condition, skipped)) = skip(&stmts[position..part.end]) {
                self.branch(condition, &[], skipped);
                last += skipped.len();
            } else {
                self.stmt(stmt);
            }
            self.straight += steers;
            position = last + 1;
        }
    }

    fn stmt(&mut self, stmt: &Stmt) {
        let first_scope = self.ssa.scopes.next_key();
        let nest = |this: &mut Self, ranges: &[Range], body: &[Stmt], restored: Vec<VarId>| {
            // A block that cannot be reached is still judged by what its body would do.
            let (is_dead, known) = (std::mem::take(&mut this.state.unreachable), this.jumps.len());
            let mut inner = first_scope;
            this.nest(ranges, body, &mut |this| {
                inner = this.scope;
                this.ssa.scopes[inner].restored =
                    this.canonical(restored.clone()).into_iter().collect();
            });
            let exits = this.jumps[known..].iter_mut().map(|(_, state, _)| state);
            exits.chain([&mut this.state]).for_each(|state| state.unreachable |= is_dead);
            if !ranges.is_empty() {
                this.ssa.loops.insert(std::ptr::from_ref(stmt).addr(), (first_scope, inner));
            }
        };
        match &stmt.kind {
            StmtKind::Assign(target, value) => {
                let value = self.value(value);
                self.assign(target, value);
            }
            StmtKind::If(condition, then, otherwise) => self.branch(condition, then, otherwise),
            StmtKind::Do(range, body) => nest(self, std::slice::from_ref(range), body, Vec::new()),
            StmtKind::Pcast(pcast) => nest(self, &pcast.ranges, &pcast.body, Vec::new()),
            StmtKind::Pdo(block) => {
                nest(
                    self,
                    &block.ranges,
                    &block.body,
                    [&block.declared_private[..], &block.scratch].concat(),
                );
            }
            StmtKind::Kernel(kernel) => {
                self.list(&kernel.prologue);
                nest(self, &kernel.ranges, &kernel.body, Vec::new());
            }
            StmtKind::Lanes(lanes) => {
                let range = Range::new(lanes.lane, Expr::integer(0), lanes.count.clone() - 1);
                nest(self, &[range], &lanes.body, Vec::new());
            }
            StmtKind::While(condition, body) => {
                let known = self.jumps.len();
                self.open(self.assigned(std::slice::from_ref(stmt)), None);
                let test = self.used(condition);
                let tested = self.state.clone();
                self.assume(test, true);
                self.list(body);
                self.repeat();
                self.state = tested;
                self.close(known);
            }
            StmtKind::Label(label) => self.arrive(*label),
            StmtKind::Goto(label) => self.jump(Some(*label)),
            StmtKind::Return => self.jump(None),
            StmtKind::Call(call) => self.call(call),
            StmtKind::Machine(_, body) => self.list(body),
            StmtKind::Io(_) | StmtKind::Stop(_) | StmtKind::Event(..) => {
                self.actions += 1;
                stmt.operands(&mut |operand| self.operand(operand));
                self.state.unreachable |= matches!(stmt.kind, StmtKind::Stop(_));
            }
            StmtKind::Tuning(_) | StmtKind::Uses(_) | StmtKind::Pass(_) | StmtKind::Sync(_) => {}
        }
    }

    fn branch(&mut self, condition: &Expr, then: &[Stmt], otherwise: &[Stmt]) {
        let (span, before) = (self.span, (self.jumps.len(), self.actions));
        let test = self.value(condition);
        let tested = self.state.clone();
        self.assume(test, true);
        self.list(then);
        let after_then = std::mem::replace(&mut self.state, tested);
        self.assume(test, false);
        self.list(otherwise);
        self.span = span;
        // If the arms only assign, the gammas show all that the test decides.
        let gates = before == (self.jumps.len(), self.actions);
        if !gates {
            self.ssa.uses.push((test, span));
        }
        self.join(after_then, gates.then_some(test));
    }

    fn jump(&mut self, label: Option<Label>) {
        self.jumps.push((label, self.state.clone(), self.span));
        self.state.unreachable = true;
    }

    fn arrive(&mut self, label: Label) {
        let arrivals: Vec<_> = self.jumps.extract_if(.., |jump| jump.0 == Some(label)).collect();
        arrivals.into_iter().rev().for_each(|(_, state, _)| self.join(state, None));
    }

    /// Merges another state into the current one.
    fn join(&mut self, other: State, test: Option<Value>) {
        if other.unreachable {
            return;
        }
        if self.state.unreachable {
            self.state = other;
            return;
        }
        let paths = [other.path, self.state.path];
        self.state.path = self.ssa.paths.common_prefix(paths[0], paths[1]);
        for slot in 0..other.versions.len().max(self.state.versions.len()) {
            let arms = [&other, &self.state].map(|state| self.version_in(state, slot));
            if arms[0] != arms[1] {
                let gamma =
                    self.define(self.entries[slot].0, NodeKind::Gamma { test, arms, paths });
                if self.form(arms[0]) == self.form(arms[1]) {
                    self.ssa.nodes[gamma].form = self.form(arms[0]).clone();
                }
            }
        }
    }

    /// A loop made of jumps back to `head`. Other jumps may enter it in the middle.
    fn cycle(&mut self, head: Label, body: &[Stmt], walk: &mut dyn FnMut(&mut Self)) {
        self.arrive(head);
        let entered = self.state.clone();
        let inside = |label: Option<Label>| {
            body.iter().any(|stmt| matches!(stmt.kind, StmtKind::Label(own) if Some(own) == label))
        };
        let side_entries: Vec<_> = self.jumps.extract_if(.., |jump| inside(jump.0)).collect();
        side_entries.iter().for_each(|(_, state, _)| self.join(state.clone(), None));
        let known = self.jumps.len();
        self.jumps.extend(side_entries);
        self.open(self.assigned(body), Some(&entered));
        walk(self);
        let fallen_out = self.state.clone();
        self.state.unreachable = true;
        self.arrive(head);
        self.repeat();
        self.state = fallen_out;
        self.close(known);
    }

    /// DO loops over `ranges`, the last outermost.
    fn nest(&mut self, ranges: &[Range], body: &[Stmt], enter: &mut dyn FnMut(&mut Self)) {
        let Some((range, inner)) = ranges.split_last() else { return self.list(body) };
        let span = self.span;
        let [first, last, step] = [&range.first, &range.last, &range.step].map(|bound| {
            let value = self.used(bound);
            self.form(value).clone()
        });
        self.overwrite(range.var);
        let index = self.ssa.summaries.canonical(range.var);
        let mut assigned = self.assigned(body);
        let inner_indices = inner.iter().map(|range| range.var);
        let overlays = ranges.iter().flat_map(|range| self.ssa.summaries.overlays(range.var));
        assigned.extend(self.canonical(inner_indices.chain(overlays.copied())));
        assigned.insert(index);
        let known = self.jumps.len();
        self.open(assigned, None);
        let head = self.state.clone();
        let value = self.define(index, NodeKind::Index);
        let (counter, holds) = count(range.var, Symbol::Value(value), &first, &last, &step);
        self.ssa.nodes[value].form = counter.index.clone();
        self.state.path =
            self.ssa.paths.push(self.state.path, Condition { holds, fails: Vec::new() });
        let scope = &mut self.ssa.scopes[self.scope];
        (scope.counter, scope.path) = (Some(counter), self.state.path);
        if inner.is_empty() {
            enter(self);
        }
        self.nest(inner, body, enter);
        self.span = span;
        self.repeat();
        self.state = head;
        self.close(known);
    }

    fn assigned(&self, stmts: &[Stmt]) -> BTreeSet<VarId> {
        self.canonical(self.ssa.summaries.effects(self.ssa.program, stmts).writes)
    }

    /// Starts a loop, which is entered at its head from `entered`, or else from the current state.
    fn open(&mut self, assigned: BTreeSet<VarId>, entered: Option<&State>) {
        assigned.iter().for_each(|var| _ = self.history(*var));
        let (id, start) = (self.ssa.scopes.next_key(), self.ssa.nodes.next_key());
        let parent = (id != Ssa::ALL).then_some(std::mem::replace(&mut self.scope, id));
        let mus = assigned.into_iter().map(|var| {
            let (slot, initial) = (self.history(var).slot, self.version(var));
            let entered = match entered {
                Some(state) => (!state.unreachable).then(|| self.version_in(state, slot)),
                None => Some(initial),
            };
            (var, self.define(var, NodeKind::Mu { initial, entered, next: None }))
        });
        let mus = mus.collect();
        self.ssa.scopes.push(Scope {
            parent,
            counter: None,
            mus,
            restored: Vec::new(),
            path: self.state.path,
            nodes: self.ssa.nodes.next_key()..start,
            after: start,
            accesses: self.ssa.accesses.len()..0,
            uses: self.ssa.uses.len()..0,
            last: id,
            exit: None,
            span: self.span,
        });
    }

    /// The current state goes back to the head of the loop.
    fn repeat(&mut self) {
        for (var, mu) in self.ssa.scopes[self.scope].mus.clone() {
            let restored = self.ssa.scopes[self.scope].restored.contains(&var);
            let version = if restored { mu } else { self.version(var) };
            if let NodeKind::Mu { next, .. } = &mut self.ssa.nodes[mu].kind {
                *next = (!self.state.unreachable).then_some(version);
            }
        }
    }

    /// Ends a loop, which is left from the current state and by all but the first `known` jumps.
    fn close(&mut self, known: usize) {
        let (id, last) = (self.scope, self.ssa.scopes.keys().next_back());
        let scope = &mut self.ssa.scopes[id];
        scope.nodes.end = self.ssa.nodes.next_key();
        scope.accesses.end = self.ssa.accesses.len();
        scope.uses.end = self.ssa.uses.len();
        scope.last = last.unwrap_or(id);
        scope.exit = self.jumps.get(known).map(|(.., span): &(_, _, Span)| *span);
        self.scope = scope.parent.unwrap_or(id);
        if self.jumps.len() > known {
            self.note_reach(id);
        }
        for jump in known..self.jumps.len() {
            std::mem::swap(&mut self.state, &mut self.jumps[jump].1);
            self.leave(id, true);
            std::mem::swap(&mut self.state, &mut self.jumps[jump].1);
        }
        self.leave(id, false);
        self.ssa.scopes[id].after = self.ssa.nodes.next_key();
    }

    /// Makes the symbol for how far a DO loop got: to one of its iterations, or one past them.
    fn note_reach(&mut self, id: ScopeId) {
        let value = self.node(NodeKind::Unknown, Type::LONG);
        let Some(counter) = self.ssa.scopes[id].counter.as_mut() else { return };
        let [started, not_past] = &counter.bounds[..] else { return };
        let at = |bound: &Constraint, offset: i64| {
            let reached = Linear::variable(Symbol::Value(value)).offset(offset)?;
            bound.substitute(|own| (own == counter.symbol).then(|| reached.clone()))
        };
        if let (Some(started), Some(just_past)) = (at(started, 0), at(not_past, -1)) {
            let is_empty = Constraint { relation: Relation::Zero, ..started.clone() };
            self.ssa.facts.insert(value, vec![vec![started, just_past], vec![is_empty]]);
            counter.reached = Some(Symbol::Value(value));
        }
    }

    /// Forgets, in the current state, all that varies in a loop.
    fn leave(&mut self, id: ScopeId, by_jump: bool) {
        self.state.path = self.ssa.paths.common_prefix(self.state.path, self.outside(id));
        for (var, mu) in self.ssa.scopes[id].mus.clone() {
            let last = self.version(var);
            let eta = self.define(var, NodeKind::Eta { mu, last, by_jump });
            if let Some(Counter { var: index, symbol, index: form, reached: Some(reached), .. }) =
                &self.ssa.scopes[id].counter
                && self.ssa.summaries.canonical(*index) == var
            {
                self.ssa.nodes[eta].form =
                    form.rename(|own| if own == *symbol { *reached } else { own });
            }
        }
    }

    /// What is known just outside a loop.
    fn outside(&self, id: ScopeId) -> crate::forest::List {
        let scope = &self.ssa.scopes[id];
        if scope.counter.is_some() { self.ssa.paths.without_last(scope.path) } else { scope.path }
    }
}

/// The counter of `do var = first, last, step`, and what holds in the body.
fn count(
    var: VarId,
    symbol: Symbol,
    first: &Linear,
    last: &Linear,
    step: &Linear,
) -> (Counter, super::Clause) {
    let own = Linear::variable(symbol);
    let between = |low: &Linear, index: &Linear, high: &Linear| {
        Some(vec![Constraint::at_least(index, low, 0)?, Constraint::at_least(high, index, 0)?])
    };
    let stepped = step.as_constant().filter(|step| *step != 0).and_then(|step| {
        let index =
            if step.abs() == 1 { own.times(step)? } else { first.combine(1, &own, step)? };
        let [first, onward, last] = [first, &index, last].map(|form| form.times(step.signum()));
        let bounds = between(&first?, &onward?, &last?)?;
        Some(Counter { var, symbol, index, step: Some(step), bounds, reached: None })
    });
    if let Some(counter) = stepped {
        let holds = vec![counter.bounds.clone()];
        return (counter, holds);
    }
    let holds =
        [between(first, &own, last), between(last, &own, first)].map(Option::unwrap_or_default);
    (
        Counter { var, symbol, index: own, step: None, bounds: Vec::new(), reached: None },
        holds.into(),
    )
}

/// The position of the last statement that jumps to each label.
fn last_jumps(stmts: &[Stmt]) -> HashMap<Label, usize> {
    let mut last = HashMap::new();
    if stmts.iter().any(|stmt| matches!(stmt.kind, StmtKind::Label(_))) {
        for (position, stmt) in stmts.iter().enumerate() {
            each_stmt(std::slice::from_ref(stmt), &mut |inner| {
                if let StmtKind::Goto(label) = inner.kind {
                    last.insert(label, position);
                }
            });
        }
    }
    last
}

/// The condition and the assignments, if the statements start with a conditional jump over nothing else.
fn skip(stmts: &[Stmt]) -> Option<(&Expr, &[Stmt])> {
    let (Stmt { kind: StmtKind::If(condition, then, otherwise), .. }, rest) =
        stmts.split_first()?
    else {
        return None;
    };
    let ([Stmt { kind: StmtKind::Goto(target), .. }], []) = (&then[..], &otherwise[..]) else {
        return None;
    };
    let count = rest.iter().position(|stmt| !matches!(stmt.kind, StmtKind::Assign(..)))?;
    (rest[count].kind == StmtKind::Label(*target)).then_some((condition, &rest[..count]))
}
