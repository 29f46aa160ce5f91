//! Finds out about each loop in all the places where it runs, in a copy of the program with its calls inlined.

use adetran_analysis::{Dataflow, Obstacle, Summaries, each_call};
use adetran_ir::{
    Call, Callee, Expr, ExprKind, Kind, ProcId, Procedure, ProcedureKind, Program, Span, Stmt,
    StmtKind, VarId, any_stmt, each_stmt,
};
use std::collections::{BTreeSet, HashMap};

/// The guess for a loop whose bounds are not constants.
const UNKNOWN_TRIPS: f64 = 64.0;

/// The program with every call inlined that lies in a loop or leads to one; if that fails, as it is.
pub fn inlined(program: &Program) -> Program {
    let mut wanted = BTreeSet::new();
    for (id, procedure) in &program.procedures {
        each_stmt(&procedure.body, &mut |stmt| {
            if let StmtKind::Do(_, body) = &stmt.kind {
                wanted.insert(id);
                reach(program, body, &mut wanted);
            }
        });
    }
    // Flattening inlines whatever leads to a G unit, so each of these calls an empty one.
    let mut copy = program.clone();
    let (name, parameters, result, body, span) = Default::default();
    let kind = ProcedureKind::GSubroutine;
    let callee = Callee::Defined(copy.procedures.push(Procedure {
        name,
        kind,
        parameters,
        result,
        body,
        span,
    }));
    for id in wanted {
        let call = Call { callee: callee.clone(), arguments: Vec::new(), length: None, span };
        copy[id].body.insert(0, StmtKind::Call(call).at(span));
    }
    if adetran_flatten::flatten(&mut copy).is_ok() { copy } else { program.clone() }
}

/// Adds the procedures that the statements call or pass on, at any depth.
pub fn reach(program: &Program, stmts: &[Stmt], reached: &mut BTreeSet<ProcId>) {
    each_call(stmts, &mut |call| {
        let passed = call.arguments.iter().filter_map(|argument| match argument {
            adetran_ir::Argument::Procedure(callee) => Some(callee),
            _ => None,
        });
        for callee in passed.chain([&call.callee]) {
            if let Callee::Defined(id) = callee
                && reached.insert(*id)
            {
                reach(program, &program[*id].body, reached);
            }
        }
    });
}

/// One place where a loop runs.
#[derive(Clone, Copy)]
pub struct Instance<'p> {
    pub stmt: &'p Stmt,
    flow: usize,
    /// A guess at how often it starts.
    pub runs: f64,
}

pub struct Survey<'p> {
    pub program: &'p Program,
    pub summaries: &'p Summaries,
    flows: Vec<Dataflow<'p>>,
    instances: HashMap<Span, Vec<Instance<'p>>>,
}

impl<'p> Survey<'p> {
    pub fn new(program: &'p Program, summaries: &'p Summaries) -> Self {
        let mut survey =
            Survey { program, summaries, flows: Vec::new(), instances: HashMap::new() };
        for (id, procedure) in &program.procedures {
            if any_stmt(&procedure.body, &mut |stmt| matches!(stmt.kind, StmtKind::Do(..))) {
                survey.collect(&procedure.body, 1.0);
                survey.flows.push(Dataflow::of(program, summaries, id));
            }
        }
        survey
    }

    fn collect(&mut self, stmts: &'p [Stmt], runs: f64) {
        for stmt in stmts {
            if matches!(stmt.kind, StmtKind::Do(..)) {
                self.instances.entry(stmt.span).or_default().push(Instance {
                    stmt,
                    flow: self.flows.len(),
                    runs,
                });
            }
            stmt.bodies().for_each(|body| self.collect(body, runs * trips(stmt)));
        }
    }

    /// None, if the loop is never reached.
    pub fn instances(&self, span: Span) -> &[Instance<'p>] {
        self.instances.get(&span).map_or(&[], Vec::as_slice)
    }

    pub fn flow(&self, instance: &Instance) -> &Dataflow<'p> {
        &self.flows[instance.flow]
    }

    /// The reduction variables of a loop that is parallel wherever it runs, each with a statement that assigns it.
    pub fn verdict(&self, span: Span) -> Result<Vec<(VarId, Span)>, Obstacle> {
        let mut reductions = Vec::new();
        for instance in self.instances(span) {
            let kinds =
                self.flow(instance).verdict(instance.stmt).map_err(|obstacles| obstacles[0])?;
            let is_reduced = |var: VarId| {
                let mut kinds = kinds.iter().filter(|(other, _)| *other == var);
                kinds.any(|(_, kind)| !matches!(kind, Kind::Private { .. } | Kind::Collected))
            };
            each_stmt(std::slice::from_ref(instance.stmt), &mut |stmt| match &stmt.kind {
                StmtKind::Assign(target, _) if is_reduced(target.var) => {
                    reductions.push((target.var, target.span))
                }
                _ => {}
            });
        }
        Ok(reductions)
    }

    /// A guess at the operations in one run of a loop, and at how often it runs.
    pub fn weight(&self, span: Span) -> (f64, f64) {
        let instances = self.instances(span);
        let most = instances.iter().map(|instance| work(instance.stmt)).fold(0.0, f64::max);
        (most, instances.iter().map(|instance| instance.runs).sum())
    }
}

pub fn trips(stmt: &Stmt) -> f64 {
    match &stmt.kind {
        StmtKind::Do(range, _) => {
            range.trips().as_integer().map_or(UNKNOWN_TRIPS, |trips| trips as f64)
        }
        StmtKind::While(..) => UNKNOWN_TRIPS,
        _ => 1.0,
    }
}

fn work(stmt: &Stmt) -> f64 {
    let mut operations = 1.0;
    if let StmtKind::Assign(_, value) = &stmt.kind {
        value.any(&mut |part: &Expr| {
            operations += f64::from(matches!(part.kind, ExprKind::Apply(..)));
            false
        });
    }
    operations + trips(stmt) * stmt.bodies().flatten().map(work).sum::<f64>()
}
