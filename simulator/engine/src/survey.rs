//! Finds what of a program can run, and which storage that needs.

use crate::RunError;
use adetran_analysis::each_call;
use adetran_ir::{
    Argument, Callee, Kernel, Operand, ProcId, Program, Span, Stmt, StmtKind, Storage, VarId, View,
    each_access, each_stmt,
};
use std::collections::{BTreeMap, BTreeSet, HashSet};

pub struct Survey<'a> {
    /// The main program, and then each procedure that it may reach.
    pub procedures: Vec<ProcId>,
    pub kernels: Vec<KernelSite<'a>>,
    /// The variables that each of them uses.
    pub used: BTreeMap<ProcId, BTreeSet<VarId>>,
    /// The variables in use, each with the number of procedures that use it.
    pub users: BTreeMap<VarId, usize>,
    /// The views along an axis, each with a vote: above zero, its kernels gain from contiguous lanes.
    pub views: BTreeMap<(VarId, usize), i64>,
}

pub struct KernelSite<'a> {
    pub kernel: &'a Kernel,
    pub span: Span,
    /// Each variable that it names.
    pub variables: BTreeSet<VarId>,
}

impl KernelSite<'_> {
    /// The variables of which each worker has its own copy.
    pub fn owned(&self) -> BTreeSet<VarId> {
        let kernel = self.kernel;
        let mut owned: BTreeSet<_> = kernel.private.iter().copied().collect();
        owned.extend(kernel.ranges.iter().chain(&kernel.written).map(|range| range.var));
        owned.extend(kernel.reductions.iter().map(|(var, _)| *var));
        if let Some(tile) = &kernel.tile {
            owned.insert(tile.live);
            owned.extend(tile.stages.iter().map(|stage| stage.buffer));
        }
        each_stmt(&kernel.body, &mut |stmt| {
            if let StmtKind::Lanes(lanes) = &stmt.kind {
                owned.insert(lanes.lane);
                owned.extend(&lanes.temporaries);
            }
        });
        owned
    }
}

impl<'a> Survey<'a> {
    pub fn new(program: &'a Program) -> Result<Self, RunError> {
        let main = program.main().ok_or_else(|| RunError::new("there is no main program"))?;
        let mut survey = Survey {
            procedures: vec![main],
            kernels: Vec::new(),
            used: BTreeMap::new(),
            users: BTreeMap::new(),
            views: BTreeMap::new(),
        };
        let mut reached = BTreeSet::from([main]);
        let mut next = 0;
        while let Some(&id) = survey.procedures.get(next) {
            next += 1;
            let procedure = &program[id];
            each_call(&procedure.body, &mut |call| {
                let passed = call.arguments.iter().filter_map(|argument| match argument {
                    Argument::Procedure(callee) => Some(callee),
                    _ => None,
                });
                for callee in passed.chain([&call.callee]) {
                    if let Callee::Defined(callee) = *callee
                        && reached.insert(callee)
                    {
                        survey.procedures.push(callee);
                    }
                }
            });
            let mut used = used_variables(program, id);
            survey.parallel_parts(program, &procedure.body, 1, &mut used);
            used.iter().for_each(|var| *survey.users.entry(*var).or_default() += 1);
            survey.used.insert(id, used);
        }
        Ok(survey)
    }

    /// `weight` grows with the depth of the loops around the statements.
    fn parallel_parts(
        &mut self,
        program: &Program,
        stmts: &'a [Stmt],
        weight: i64,
        used: &mut BTreeSet<VarId>,
    ) {
        for stmt in stmts {
            let mut inner_weight = weight;
            match &stmt.kind {
                StmtKind::Kernel(kernel) => {
                    let mut variables = BTreeSet::new();
                    each_access(std::slice::from_ref(stmt), &mut |var, _| {
                        variables.insert(var);
                    });
                    let stages = kernel.tile.iter().flat_map(|tile| &tile.stages);
                    variables.extend(stages.map(|stage| stage.array));
                    variables.extend(kernel.reductions.iter().map(|(var, _)| *var));
                    for range in &kernel.written {
                        range.operands(&mut |bound| {
                            bound.walk(&mut |operand| {
                                variables.extend(operand.access().map(|(var, _)| var))
                            })
                        });
                    }
                    let vote = if kernel.tile.is_some() { weight } else { -weight };
                    if let Some(direction) = &kernel.direction {
                        for &var in variables.iter().filter(|var| program[**var].is_segment_array())
                        {
                            self.vote(var, View::Along(direction.axis), vote);
                        }
                    }
                    used.extend(&variables);
                    self.kernels.push(KernelSite { kernel, span: stmt.span, variables });
                }
                StmtKind::Pcast(pcast) => {
                    pcast.views.iter().for_each(|&(var, view)| self.vote(var, view, 0))
                }
                StmtKind::Pass(pass) => {
                    used.insert(pass.array);
                    self.vote(pass.array, pass.from, 0);
                    self.vote(pass.array, pass.to, 0);
                }
                StmtKind::Do(..) | StmtKind::While(..) => inner_weight = within_loop(weight),
                _ => {}
            }
            stmt.bodies().for_each(|body| self.parallel_parts(program, body, inner_weight, used));
        }
    }

    /// The scalars that only this procedure uses, at most `count` of them: those that its deepest loops name most.
    pub fn busiest_locals(&self, program: &Program, id: ProcId, count: usize) -> HashSet<VarId> {
        let mut weights = BTreeMap::new();
        weigh_uses(&program[id].body, 1, &mut weights);
        let is_own = |var: &VarId| {
            program[*var].storage == Storage::Local
                && !program[*var].is_array()
                && self.users.get(var) == Some(&1)
        };
        let mut locals = Vec::from_iter(weights.keys().copied().filter(is_own));
        locals.sort_by_key(|var| -weights[var]);
        locals.into_iter().take(count).collect()
    }

    fn vote(&mut self, array: VarId, view: View, vote: i64) {
        if let View::Along(axis) = view {
            *self.views.entry((array, axis)).or_default() += vote;
        }
    }
}

/// What a procedure names: in its statements, as a callee, and in the bounds of the arguments that it uses.
fn used_variables(program: &Program, id: ProcId) -> BTreeSet<VarId> {
    let procedure = &program[id];
    let mut used = BTreeSet::from_iter(procedure.result);
    each_access(&procedure.body, &mut |var, _| {
        used.insert(var);
    });
    each_call(&procedure.body, &mut |call| {
        if let Callee::Dummy(var) = call.callee {
            used.insert(var);
        }
    });
    for parameter in &procedure.parameters {
        if used.contains(parameter) {
            for bound in
                program[*parameter].dims.iter().flat_map(|dim| dim.upper.iter().chain([&dim.lower]))
            {
                Operand::Value(bound)
                    .walk(&mut |operand| used.extend(operand.access().map(|(var, _)| var)));
            }
        }
    }
    used
}

fn within_loop(weight: i64) -> i64 {
    (weight * 16).min(1 << 32)
}

fn weigh_uses(stmts: &[Stmt], weight: i64, weights: &mut BTreeMap<VarId, i64>) {
    for stmt in stmts.iter().filter(|stmt| !matches!(stmt.kind, StmtKind::Kernel(_))) {
        let is_loop =
            matches!(stmt.kind, StmtKind::Do(..) | StmtKind::While(..) | StmtKind::Pcast(_));
        let weight = if is_loop { within_loop(weight) } else { weight };
        stmt.operands(&mut |operand| {
            operand.walk(&mut |part| {
                if let Some((var, _)) = part.access() {
                    *weights.entry(var).or_default() += weight;
                }
            })
        });
        stmt.bodies().for_each(|body| weigh_uses(body, weight, weights));
    }
}
