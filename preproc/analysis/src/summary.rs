//! What statements and procedures may read, write and do, through any depth of calls.

use adetran_ir::{
    Access, Argument, Call, Callee, ExprKind, Op, Operand, ProcId, Program, Stmt, StmtKind,
    Storage, VarId, each_stmt,
};
use std::collections::{BTreeSet, HashMap};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Effects {
    /// With every variable that overlaps one that is read.
    pub reads: BTreeSet<VarId>,
    /// With every variable that overlaps one that is written.
    pub writes: BTreeSet<VarId>,
    pub io: bool,
    pub clock: bool,
    pub stops: bool,
}

impl Effects {
    pub fn touches(&self, var: VarId) -> bool {
        self.reads.contains(&var) || self.writes.contains(&var)
    }

    /// Adds what a callee does, other than to its arguments.
    fn include(&mut self, callee: &Effects, program: &Program) {
        let lasting = |var: &&VarId| program[**var].storage != Storage::Argument;
        self.reads.extend(callee.reads.iter().filter(lasting));
        self.writes.extend(callee.writes.iter().filter(lasting));
        self.io |= callee.io;
        self.clock |= callee.clock;
        self.stops |= callee.stops;
    }
}

/// The effects of each procedure on its arguments and on variables that outlast it.
#[derive(Clone, Debug, Default)]
pub struct Summaries {
    procedures: HashMap<ProcId, Effects>,
    /// Of a procedure that is in none of the sources.
    external: Effects,
    /// Of any procedure that is passed as an argument.
    passed: Effects,
    overlays: HashMap<VarId, Vec<VarId>>,
    /// The first name of each overlaid variable that has an earlier one.
    first_names: HashMap<VarId, VarId>,
}

impl Summaries {
    pub fn new(program: &Program) -> Summaries {
        let common = program.variables.keys().filter(|var| {
            matches!(program[*var].storage, Storage::Overlaid { area, .. } if program[area].common.is_some())
        });
        let common: BTreeSet<VarId> = common.collect();
        let external =
            Effects { reads: common.clone(), writes: common, io: true, clock: true, stops: true };
        let overlays = overlays(program);
        let first_names = overlays.iter().filter_map(|(&var, others)| {
            let names = others.iter().filter(|&&other| other < var && alike(program, var, other));
            Some((var, *names.min()?))
        });
        let first_names = first_names.collect();
        let mut summaries = Summaries { external, overlays, first_names, ..Summaries::default() };
        if program.main().is_none() {
            summaries.passed = summaries.external.clone();
        }
        let passed = passed_procedures(program);
        // A procedure that is passed may itself call one that is passed, so this takes a few rounds.
        loop {
            program.procedures.keys().for_each(|id| summaries.summarize(program, id));
            let mut all = summaries.passed.clone();
            passed.iter().for_each(|callee| all.include(summaries.callee(callee), program));
            if all == summaries.passed {
                return summaries;
            }
            summaries.passed = all;
            summaries.procedures.clear();
        }
    }

    /// Names the procedure's own parameters, and saved and overlaid variables.
    pub fn of(&self, procedure: ProcId) -> &Effects {
        self.procedures.get(&procedure).unwrap_or(&self.external)
    }

    /// The other variables that share storage with this one.
    pub fn overlays(&self, var: VarId) -> &[VarId] {
        self.overlays.get(&var).map_or(&[], Vec::as_slice)
    }

    /// One variable that stands for all with the same place, type and bounds.
    pub fn canonical(&self, var: VarId) -> VarId {
        self.first_names.get(&var).copied().unwrap_or(var)
    }

    /// Of any statements, local variables and loop indices included.
    pub fn effects(&self, program: &Program, stmts: &[Stmt]) -> Effects {
        let mut effects = Effects::default();
        each_stmt(stmts, &mut |stmt| self.add_stmt(program, stmt, &mut effects));
        effects
    }

    /// Of one statement, without those inside it.
    pub fn own_effects(&self, program: &Program, stmt: &Stmt) -> Effects {
        let mut effects = Effects::default();
        self.add_stmt(program, stmt, &mut effects);
        effects
    }

    /// Of evaluating one expression.
    pub fn value_effects(&self, program: &Program, value: &adetran_ir::Expr) -> Effects {
        let mut effects = Effects::default();
        self.add_operand(program, Operand::Value(value), &mut effects);
        effects
    }

    /// Of the call itself, without the evaluation of its arguments.
    pub fn call_effects(&self, program: &Program, call: &Call) -> Effects {
        let mut effects = Effects::default();
        self.add_call(program, call, &mut effects);
        effects
    }

    /// Whether the call may read, and whether it may write, its argument number `position`.
    pub fn argument_use(&self, program: &Program, call: &Call, position: usize) -> (bool, bool) {
        match call.callee {
            Callee::Defined(id) => match program[id].parameters.get(position) {
                Some(var) => (self.of(id).reads.contains(var), self.of(id).writes.contains(var)),
                None => (false, false),
            },
            Callee::Dummy(_) | Callee::External(_) => (true, true),
        }
    }

    /// What a call does besides using its arguments.
    pub(crate) fn side_effects(&self, program: &Program, call: &Call) -> Effects {
        let mut effects = Effects::default();
        effects.include(self.callee(&call.callee), program);
        if matches!(call.callee, Callee::External(_)) {
            effects.include(&self.passed, program);
        }
        effects
    }

    fn callee(&self, callee: &Callee) -> &Effects {
        match callee {
            Callee::Defined(id) => self.of(*id),
            Callee::Dummy(_) => &self.passed,
            Callee::External(_) => &self.external,
        }
    }

    fn add_stmt(&self, program: &Program, stmt: &Stmt, effects: &mut Effects) {
        match &stmt.kind {
            StmtKind::Call(call) => self.add_call(program, call, effects),
            StmtKind::Io(_) => effects.io = true,
            StmtKind::Stop(_) => effects.stops = true,
            _ => {}
        }
        stmt.operands(&mut |operand| self.add_operand(program, operand, effects));
    }

    fn add_operand(&self, program: &Program, operand: Operand<'_>, effects: &mut Effects) {
        operand.walk(&mut |operand| match (operand, operand.access()) {
            (_, Some((var, Access::Read))) => self.add(var, &mut effects.reads),
            (_, Some((var, Access::Write))) => self.add(var, &mut effects.writes),
            (Operand::Value(value), _) => match &value.kind {
                ExprKind::Call(call) => self.add_call(program, call, effects),
                ExprKind::Apply(Op::CpuTime | Op::WallClock, _) => effects.clock = true,
                _ => {}
            },
            _ => {}
        });
    }

    fn add_call(&self, program: &Program, call: &Call, effects: &mut Effects) {
        effects.include(&self.side_effects(program, call), program);
        for (position, argument) in call.arguments.iter().enumerate() {
            if let Argument::Place(place) | Argument::Section { start: place, .. } = argument {
                let (reads, writes) = self.argument_use(program, call, position);
                if reads {
                    self.add(place.var, &mut effects.reads);
                }
                if writes {
                    self.add(place.var, &mut effects.writes);
                }
            }
        }
    }

    fn add(&self, var: VarId, set: &mut BTreeSet<VarId>) {
        set.insert(var);
        set.extend(self.overlays(var));
    }

    fn summarize(&mut self, program: &Program, id: ProcId) {
        if self.procedures.contains_key(&id) {
            return;
        }
        // The placeholder ends the descent in a recursive program, which is refused elsewhere.
        self.procedures.insert(id, Effects::default());
        let procedure = &program[id];
        each_call(&procedure.body, &mut |call| {
            if let Callee::Defined(callee) = call.callee {
                self.summarize(program, callee);
            }
        });
        let mut effects = self.effects(program, &procedure.body);
        for dim in procedure.parameters.iter().flat_map(|var| &program[*var].dims) {
            for bound in std::iter::once(&dim.lower).chain(&dim.upper) {
                self.add_operand(program, Operand::Value(bound), &mut effects);
            }
        }
        for set in [&mut effects.reads, &mut effects.writes] {
            set.retain(|var| program[*var].storage != Storage::Local);
        }
        self.procedures.insert(id, effects);
    }
}

/// Visits every call of a subroutine or a function, at any depth.
pub fn each_call<'a>(stmts: &'a [Stmt], visit: &mut dyn FnMut(&'a Call)) {
    each_stmt(stmts, &mut |stmt| {
        if let StmtKind::Call(call) = &stmt.kind {
            visit(call);
        }
        stmt.operands(&mut |operand| {
            operand.walk(&mut |operand| {
                if let Operand::Value(value) = operand
                    && let ExprKind::Call(call) = &value.kind
                {
                    visit(call);
                }
            });
        });
    });
}

fn passed_procedures(program: &Program) -> Vec<&Callee> {
    let mut passed = Vec::new();
    for procedure in program.procedures.values() {
        each_call(&procedure.body, &mut |call| {
            passed.extend(call.arguments.iter().filter_map(|argument| match argument {
                Argument::Procedure(callee) => Some(callee),
                _ => None,
            }));
        });
    }
    passed
}

fn overlays(program: &Program) -> HashMap<VarId, Vec<VarId>> {
    let placed = program.variables.iter().filter_map(|(var, variable)| match variable.storage {
        Storage::Overlaid { area, offset } => Some((area, offset, var)),
        _ => None,
    });
    let mut placed: Vec<_> = placed.collect();
    placed.sort();
    let mut overlays: HashMap<VarId, Vec<VarId>> = HashMap::new();
    for (position, &(.., var)) in placed.iter().enumerate() {
        let later = placed[position + 1..].iter().map(|(.., other)| *other);
        for other in later.take_while(|other| program.overlap(var, *other)) {
            overlays.entry(var).or_default().push(other);
            overlays.entry(other).or_default().push(var);
        }
    }
    overlays
}

fn alike(program: &Program, a: VarId, b: VarId) -> bool {
    let (a, b) = (&program[a], &program[b]);
    (a.storage, a.ty, a.length) == (b.storage, b.ty, b.length) && a.shape() == b.shape()
}
