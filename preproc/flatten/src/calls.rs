//! Who calls whom, and what each procedure may change.

use crate::{Outcome, codes};
use adetran_ir::*;
use std::collections::{BTreeSet, HashMap, HashSet};

/// What a procedure does, with all that it calls. Its callees' locals and arguments are left out.
#[derive(Clone, Default)]
pub struct Effects {
    pub named: BTreeSet<VarId>,
    pub written: BTreeSet<VarId>,
    /// It calls a procedure that has no source.
    pub opaque: bool,
    pub does_io: bool,
    /// It is a G unit, or calls or hands on a procedure that leads to one.
    pub leads_to_machine: bool,
}

pub struct CallGraph {
    /// The procedures that each dummy procedure may stand for; `None` is one without source.
    targets: HashMap<VarId, BTreeSet<Option<ProcId>>>,
    effects: HashMap<ProcId, Effects>,
    /// Named in some call.
    pub called: HashSet<ProcId>,
    /// The G units and all that they call.
    pub on_machine: BTreeSet<ProcId>,
}

pub fn is_g_unit(procedure: &Procedure) -> bool {
    matches!(procedure.kind, ProcedureKind::GSubroutine | ProcedureKind::GSubcoroutine)
}

pub fn calls_in(stmts: &[Stmt]) -> Vec<&Call> {
    let mut calls = Vec::new();
    adetran_analysis::each_call(stmts, &mut |call| calls.push(call));
    calls
}

/// The callee, and the procedures among the arguments.
fn procedures_in(call: &Call) -> impl Iterator<Item = &Callee> {
    let handed = call.arguments.iter().filter_map(|argument| match argument {
        Argument::Procedure(callee) => Some(callee),
        _ => None,
    });
    std::iter::once(&call.callee).chain(handed)
}

impl CallGraph {
    pub fn new(program: &Program) -> Outcome<CallGraph> {
        let calls: Vec<&Call> =
            program.procedures.values().flat_map(|procedure| calls_in(&procedure.body)).collect();
        let named = calls.iter().flat_map(|call| procedures_in(call));
        let mut graph = CallGraph {
            targets: HashMap::new(),
            effects: HashMap::new(),
            called: named
                .filter_map(
                    |callee| if let Callee::Defined(id) = callee { Some(*id) } else { None },
                )
                .collect(),
            on_machine: BTreeSet::new(),
        };
        graph.follow_procedure_arguments(program, &calls);
        for id in program.procedures.keys() {
            graph.summarise(program, id, &mut Vec::new())?;
        }
        let g_units = program.procedures.iter().filter(|(_, procedure)| is_g_unit(procedure));
        graph.on_machine = graph.reached_from(program, g_units.map(|(id, _)| id).collect());
        Ok(graph)
    }

    pub fn effects(&self, id: ProcId) -> &Effects {
        &self.effects[&id]
    }

    pub fn leads_to_machine(&self, callee: &Callee) -> bool {
        matches!(callee, Callee::Defined(id) if self.effects(*id).leads_to_machine)
    }

    pub fn reached_from(&self, program: &Program, mut pending: Vec<ProcId>) -> BTreeSet<ProcId> {
        let mut reached = BTreeSet::new();
        while let Some(id) = pending.pop() {
            if reached.insert(id) {
                let named = calls_in(&program[id].body).into_iter().flat_map(procedures_in);
                pending.extend(named.flat_map(|callee| self.resolve(callee)).flatten());
            }
        }
        reached
    }

    fn resolve(&self, callee: &Callee) -> BTreeSet<Option<ProcId>> {
        match callee {
            Callee::Defined(id) => [Some(*id)].into(),
            Callee::Dummy(var) => self.targets.get(var).cloned().unwrap_or_default(),
            Callee::External(_) => [None].into(),
        }
    }

    fn follow_procedure_arguments(&mut self, program: &Program, calls: &[&Call]) {
        for (id, procedure) in &program.procedures {
            if !self.called.contains(&id) {
                self.targets.extend(procedure.parameters.iter().map(|var| (*var, [None].into())));
            }
        }
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for call in calls.iter().filter(|call| procedures_in(call).count() > 1) {
                for id in self.resolve(&call.callee).into_iter().flatten() {
                    for (dummy, argument) in program[id].parameters.iter().zip(&call.arguments) {
                        let Argument::Procedure(handed) = argument else { continue };
                        for target in self.resolve(handed) {
                            changed |= self.targets.entry(*dummy).or_default().insert(target);
                        }
                    }
                }
            }
        }
    }

    /// `path` holds each procedure under way, with the call that it is making.
    fn summarise(
        &mut self,
        program: &Program,
        id: ProcId,
        path: &mut Vec<(ProcId, Span)>,
    ) -> Outcome {
        if self.effects.contains_key(&id) {
            return Ok(());
        }
        if let Some(start) = path.iter().position(|(caller, _)| *caller == id) {
            return Err(recursion(program, &path[start..]).into());
        }
        let mut effects = own_effects(&program[id]);
        for call in calls_in(&program[id].body) {
            let callees = self.resolve(&call.callee);
            // A procedure without source may call whatever it is handed.
            let followed = if callees.contains(&None) { usize::MAX } else { 1 };
            let reached: Vec<_> = procedures_in(call)
                .take(followed)
                .flat_map(|callee| self.resolve(callee))
                .collect();
            for callee in reached.into_iter().flatten() {
                path.push((id, call.span));
                self.summarise(program, callee, path)?;
                path.pop();
                effects.include(program, self.effects(callee));
            }
            for callee in callees {
                effects.opaque |= callee.is_none();
                effects.written.extend(self.written_arguments(program, callee, call));
            }
        }
        self.effects.insert(id, effects);
        Ok(())
    }

    fn written_arguments(
        &self,
        program: &Program,
        callee: Option<ProcId>,
        call: &Call,
    ) -> Vec<VarId> {
        let is_written = |position: usize| {
            callee.is_none_or(|id| {
                let dummy = program[id].parameters.get(position);
                dummy.is_some_and(|dummy| self.effects(id).written.contains(dummy))
            })
        };
        let places =
            call.arguments.iter().enumerate().filter_map(|(position, argument)| match argument {
                Argument::Place(place) | Argument::Section { start: place, .. } => {
                    is_written(position).then_some(place.var)
                }
                _ => None,
            });
        places.collect()
    }
}

fn own_effects(procedure: &Procedure) -> Effects {
    let mut effects = Effects {
        leads_to_machine: is_g_unit(procedure),
        does_io: any_stmt(&procedure.body, &mut |stmt| matches!(stmt.kind, StmtKind::Io(_))),
        ..Effects::default()
    };
    each_access(&procedure.body, &mut |var, access| {
        effects.named.insert(var);
        if access == Access::Write {
            effects.written.insert(var);
        }
    });
    effects
}

/// Whether a variable outlives a call of the procedure that declares it.
pub fn is_static(variable: &Variable) -> bool {
    matches!(variable.storage, Storage::Saved | Storage::Overlaid { .. })
}

impl Effects {
    fn include(&mut self, program: &Program, callee: &Effects) {
        let lasts = |var: &&VarId| is_static(&program[**var]);
        self.named.extend(callee.named.iter().filter(lasts));
        self.written.extend(callee.written.iter().filter(lasts));
        self.opaque |= callee.opaque;
        self.does_io |= callee.does_io;
        self.leads_to_machine |= callee.leads_to_machine;
    }

    /// Files count as static data.
    pub fn changes_static_data(&self, program: &Program) -> bool {
        self.opaque || self.does_io || self.written.iter().any(|var| is_static(&program[*var]))
    }
}

/// Whether any variable of the set shares storage with `var`.
pub fn touches(program: &Program, set: &BTreeSet<VarId>, var: VarId) -> bool {
    match program[var].storage {
        Storage::Overlaid { .. } => set.iter().any(|other| program.overlap(*other, var)),
        _ => set.contains(&var),
    }
}

fn recursion(program: &Program, cycle: &[(ProcId, Span)]) -> Diagnostic {
    let name = |step: usize| &program[cycle[step % cycle.len()].0].name;
    let message = format!("`{}` is recursive", name(0));
    let error = Diagnostic::error(codes::RECURSION, cycle[cycle.len() - 1].1, message);
    (0..cycle.len())
        .fold(error, |error, step| {
            error.label(cycle[step].1, format!("`{}` calls `{}`", name(step), name(step + 1)))
        })
        .help("use a loop; no procedure may call itself, even through others")
}
