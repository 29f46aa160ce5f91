//! Which reads can see which writes: exposure and liveness.

use crate::Summaries;
use crate::linear::{Constraint, Linear};
use crate::query::{Query, Side};
use crate::ssa::{Access, Mode, NodeKind, ScopeId, Ssa, Value};
use crate::written::Written;
use adetran_ir::{ProcId, ProcedureKind, Program, Section, Span, Stmt, Storage, VarId};
use std::cell::{OnceCell, RefCell};
use std::collections::{HashMap, HashSet};

/// The flow of values through some statements. Its questions take references to loops and blocks among those
/// same statements, at any depth; of any other statement it gives the cautious answer.
pub struct Dataflow<'p> {
    pub(crate) ssa: Ssa<'p>,
    written: HashMap<VarId, OnceCell<Written>>,
    /// The versions into which each version of a scalar passes unchanged.
    heirs: OnceCell<HashMap<Value, Vec<Value>>>,
    /// Whether a read, by its address, is exposed to a point.
    exposed: RefCell<HashMap<(usize, Value), bool>>,
}

impl<'p> Dataflow<'p> {
    /// `read_afterwards` says which variables are live once the statements are left.
    pub fn new(
        program: &'p Program,
        summaries: &'p Summaries,
        stmts: &'p [Stmt],
        read_afterwards: impl Fn(VarId) -> bool,
    ) -> Self {
        let ssa = Ssa::new(program, summaries, stmts, &read_afterwards);
        let written = ssa.histories.keys().map(|var| (*var, OnceCell::new())).collect();
        Dataflow { ssa, written, heirs: OnceCell::new(), exposed: RefCell::default() }
    }

    /// Of a procedure's body. Nothing is live after the main program, and all but locals after any other.
    pub fn of(program: &'p Program, summaries: &'p Summaries, id: ProcId) -> Self {
        let procedure = &program[id];
        Dataflow::new(program, summaries, &procedure.body, |var| {
            procedure.kind != ProcedureKind::Main
                && (program[var].storage != Storage::Local || procedure.result == Some(var))
        })
    }

    /// Whether anything may later read what a loop or block, its indices included, leaves in a variable.
    pub fn live_after(&self, stmt: &Stmt, var: VarId) -> bool {
        let var = self.ssa.summaries.canonical(var);
        self.ssa.scopes_of(stmt).is_none_or(|(outer, _)| self.later_read(outer, var).is_some())
    }

    /// Whether an iteration of a loop, or a segment of a block, may read a value that it has not itself written.
    pub fn reads_old_value(&self, stmt: &Stmt, var: VarId) -> bool {
        let var = self.ssa.summaries.canonical(var);
        self.ssa.scopes_of(stmt).is_none_or(|(_, inner)| !self.exposed_reads(inner, var).is_empty())
    }

    pub(crate) fn written(&self, var: VarId) -> &Written {
        self.written[&var].get_or_init(|| Written::new(&self.ssa, var))
    }

    /// Adds that `read` takes place and finds an element not written since the node `since`.
    pub(crate) fn expose(&self, query: &mut Query, read: &Access, since: Value) -> Vec<Linear> {
        let (ssa, written) = (&self.ssa, self.written(read.var));
        let subscripts = query.execute(read, Side::Own);
        query.exclude(crate::stack::pushed(ssa, read, since));
        let mut version = read.version;
        loop {
            let recent = written.at(version).filter(|region| region.origin >= since);
            for hole in recent.filter_map(|region| region.holds(&subscripts)) {
                let is_certain = hole.is_empty();
                query.exclude([hole]);
                if is_certain {
                    return subscripts;
                }
            }
            let mut around = ssa.outwards(ssa.nodes[version].scope).map(|scope| &ssa.scopes[scope]);
            let mu = around
                .find(|scope| scope.counter.is_some())
                .and_then(|scope| scope.mus.get(&read.var));
            match mu.map(|mu| (*mu, &ssa.nodes[*mu].kind)) {
                Some((mu, NodeKind::Mu { initial, .. })) if mu >= since => {
                    query.exclude(
                        written.earlier(mu).iter().filter_map(|region| region.holds(&subscripts)),
                    );
                    version = *initial;
                }
                Some((mu, _)) => {
                    query.exclude(written.overruns(ssa, read.var, mu).iter().cloned());
                    return subscripts;
                }
                None => return subscripts,
            }
        }
    }

    fn is_exposed(&self, read: &Access, since: Value) -> bool {
        let key = (std::ptr::from_ref(read).addr(), since);
        *self.exposed.borrow_mut().entry(key).or_insert_with(|| {
            let mut query = Query::new(&self.ssa, None);
            self.expose(&mut query, read, since);
            query.possible()
        })
    }

    /// The reads that may find what was there when their iteration of `scope` began.
    pub(crate) fn exposed_reads(&self, scope: ScopeId, var: VarId) -> Vec<&Access> {
        let Some(mu) = self.ssa.scopes[scope].mus.get(&var) else {
            return self.reads(var, scope).collect();
        };
        let since = self.ssa.scopes[scope].nodes.start;
        let holders = self.holders(var, [*mu], Some(scope));
        let reads = self.reads(var, scope);
        reads
            .filter(|read| holders.as_ref().is_none_or(|holders| holders.contains(&read.version)))
            .filter(|read| self.is_exposed(read, since))
            .collect()
    }

    fn reads(&self, var: VarId, scope: ScopeId) -> impl Iterator<Item = &Access> {
        self.ssa.accesses_in(var, scope).filter(|access| access.mode == Mode::Read)
    }

    /// The versions of a scalar, within a scope if one is given, that may hold the value of one of `sources`.
    /// `None` for an array.
    pub(crate) fn holders(
        &self,
        var: VarId,
        sources: impl IntoIterator<Item = Value>,
        within: Option<ScopeId>,
    ) -> Option<HashSet<Value>> {
        if self.ssa.program[var].is_array() {
            return None;
        }
        let heirs = self.heirs.get_or_init(|| heirs(&self.ssa));
        let (mut holders, mut fresh) = (HashSet::new(), Vec::from_iter(sources));
        while let Some(version) = fresh.pop() {
            if within.is_none_or(|scope| self.ssa.varies_in(version, scope))
                && holders.insert(version)
            {
                fresh.extend(heirs.get(&version).into_iter().flatten());
            }
        }
        Some(holders)
    }

    /// A read that may find what a loop left in a variable.
    pub(crate) fn later_read(&self, id: ScopeId, var: VarId) -> Option<Span> {
        let (ssa, scope) = (&self.ssa, &self.ssa.scopes[id]);
        let versions = &ssa.histories.get(&var)?.versions;
        let [first, end] =
            [scope.nodes.end, scope.after].map(|limit| versions.partition_point(|v| *v < limit));
        let holders = self.holders(var, versions[first..end].iter().copied(), None);
        let sections = OnceCell::new();
        let mut reads = self.reads(var, Ssa::ALL);
        let read = reads.find(|read| {
            if holders.as_ref().is_some_and(|holders| !holders.contains(&read.version)) {
                return false;
            }
            // A read that is satisfied within a loop of its own never sees this one.
            let own_loops: Vec<_> =
                ssa.outwards(read.scope).take_while(|other| !ssa.encloses(*other, id)).collect();
            if own_loops
                .into_iter()
                .rev()
                .any(|own| !self.is_exposed(read, ssa.scopes[own].nodes.start))
            {
                return false;
            }
            let since = if read.position >= scope.after {
                scope.after
            } else {
                let mut around = ssa.outwards(id).skip(1).filter(|other| *other != Ssa::ALL);
                let Some(shared) = around.find(|other| ssa.encloses(*other, read.scope)) else {
                    return false;
                };
                ssa.scopes[shared].nodes.start
            };
            let mut query = Query::new(ssa, None);
            let subscripts = self.expose(&mut query, read, since);
            if !subscripts.is_empty() {
                let inside = |section: &Section| {
                    subscripts
                        .iter()
                        .zip(section)
                        .flat_map(|(form, limits)| Constraint::within(form, *limits))
                        .collect()
                };
                let sections: &Vec<_> = sections.get_or_init(|| self.written_sections(id, var));
                query.require_one_of(sections.iter().map(inside).collect());
            }
            query.possible()
        });
        read.map(|read| read.span)
    }
}

fn heirs(ssa: &Ssa) -> HashMap<Value, Vec<Value>> {
    let mut heirs: HashMap<Value, Vec<Value>> = HashMap::new();
    for (_, history) in ssa.histories.iter().filter(|(var, _)| !ssa.program[**var].is_array()) {
        for &version in &history.versions {
            let sources = match ssa.nodes[version].kind {
                NodeKind::Store { old, access, .. } if !ssa.replaces(access) => [Some(old), None],
                NodeKind::Gamma { arms, .. } => arms.map(Some),
                NodeKind::Mu { entered, next, .. } => [entered, next],
                NodeKind::Eta { last, .. } => [Some(last), None],
                _ => [None, None],
            };
            sources
                .into_iter()
                .flatten()
                .for_each(|source| heirs.entry(source).or_default().push(version));
        }
    }
    heirs
}
