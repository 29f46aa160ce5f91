//! Which variables feed which, regardless of the order of statements.

use crate::groups::Groups;
use crate::instrument::cost::reads_clock;
use adetran_analysis::{Summaries, each_call};
use adetran_ir::{
    Access, Argument, Callee, Expr, ExprKind, Operand, Program, Stmt, StmtKind, VarId, each_access,
};
use std::collections::{HashMap, HashSet};

/// Variables that share storage, by COMMON, EQUIVALENCE or a call, go by one number.
pub struct Flow<'a> {
    pub program: &'a Program,
    numbers: HashMap<VarId, usize>,
}

/// A statement's own operands.
#[derive(Default)]
pub struct Operands {
    pub reads: Vec<usize>,
    pub writes: Vec<usize>,
    /// Each dummy that gets a value, with what the value reads.
    pub values: Vec<(usize, Vec<usize>)>,
    pub calls: bool,
}

/// The number that stands for the clock.
pub const CLOCK: usize = usize::MAX;

impl<'a> Flow<'a> {
    /// `None` if some procedure is not known.
    pub fn new(program: &'a Program) -> Option<Self> {
        let number = |var: VarId| var.as_u32() as usize;
        let mut groups = Groups::new(program.variables.len());
        let summaries = Summaries::new(program);
        for var in program.variables.keys() {
            summaries
                .overlays(var)
                .iter()
                .for_each(|&other| groups.join(number(var), number(other)));
        }
        let mut calls = Vec::new();
        for procedure in program.procedures.values() {
            each_call(&procedure.body, &mut |call| calls.push(call));
        }
        for call in calls {
            let Callee::Defined(callee) = call.callee else { return None };
            for (argument, &dummy) in call.arguments.iter().zip(&program[callee].parameters) {
                if let Argument::Place(place) | Argument::Section { start: place, .. } = argument {
                    groups.join(number(place.var), number(dummy));
                }
            }
        }
        let numbers =
            program.variables.keys().map(|var| (var, groups.leader(number(var)))).collect();
        Some(Flow { program, numbers })
    }

    pub fn number(&self, var: VarId) -> usize {
        self.numbers[&var]
    }

    /// Leaves out the `indices` of the loops around the statement, which depend on those loops alone.
    pub fn operands(&self, stmt: &Stmt, indices: &[VarId]) -> Operands {
        let mut found = Operands::default();
        let mut made =
            Vec::from_iter(if let StmtKind::Call(call) = &stmt.kind { Some(call) } else { None });
        stmt.operands(&mut |operand| {
            operand.walk(&mut |part| {
                found.reads.extend(self.read(part, indices));
                match (part, part.access()) {
                    (Operand::Value(Expr { kind: ExprKind::Call(call), .. }), _) => made.push(call),
                    (_, Some((var, Access::Write))) => found.writes.push(self.number(var)),
                    _ => {}
                }
            })
        });
        found.calls = !made.is_empty();
        for call in made {
            let Callee::Defined(callee) = call.callee else { continue };
            for (argument, &dummy) in call.arguments.iter().zip(&self.program[callee].parameters) {
                // The subscripts of a place choose what the dummy holds, just as a value does.
                let mut reads = Vec::new();
                let whole = match argument {
                    Argument::Value(value) => Operand::Value(value),
                    Argument::Place(place) => Operand::Place(place, Access::Passed),
                    _ => continue,
                };
                whole.walk(&mut |part| reads.extend(self.read(part, indices)));
                found.values.push((self.number(dummy), reads));
            }
        }
        found
    }

    fn read(&self, operand: &Operand<'_>, indices: &[VarId]) -> Option<usize> {
        match operand {
            Operand::Place(place, Access::Read | Access::Passed)
                if !indices.contains(&place.var) =>
            {
                Some(self.number(place.var))
            }
            Operand::Value(value) if reads_clock(value) => Some(CLOCK),
            Operand::Value(Expr { kind: ExprKind::Call(call), .. }) => match call.callee {
                Callee::Defined(callee) => Some(self.number(self.program[callee].result?)),
                _ => None,
            },
            _ => None,
        }
    }

    /// All that depends on the given variables, by data or by control. `exempt` never does.
    pub fn dependents(&self, mut found: HashSet<usize>, exempt: VarId) -> HashSet<usize> {
        self.until_stable(&mut found, |stmt, own, found| {
            let any = |reads: &[usize], found: &HashSet<usize>| {
                reads.iter().any(|var| found.contains(var))
            };
            if any(&own.reads, found) {
                each_access(std::slice::from_ref(stmt), &mut |var, access| {
                    if access == Access::Write && var != exempt {
                        found.insert(self.number(var));
                    }
                });
            }
            for (dummy, reads) in &own.values {
                if any(reads, found) {
                    found.insert(*dummy);
                }
            }
        });
        found
    }

    /// Visits every statement, again and again, until the set stops growing.
    fn until_stable(
        &self,
        set: &mut HashSet<usize>,
        visit: impl Fn(&Stmt, &Operands, &mut HashSet<usize>),
    ) {
        let mut all = Vec::new();
        for procedure in self.program.procedures.values() {
            self.list(&procedure.body, &[], &mut all);
        }
        loop {
            let known = set.len();
            all.iter().for_each(|(stmt, own)| visit(stmt, own, set));
            if set.len() == known {
                return;
            }
        }
    }

    fn list<'s>(&self, stmts: &'s [Stmt], indices: &[VarId], all: &mut Vec<(&'s Stmt, Operands)>) {
        for stmt in stmts {
            all.push((stmt, self.operands(stmt, indices)));
            stmt.bodies().for_each(|body| self.list(body, &indices_within(stmt, indices), all));
        }
    }

    /// The variables that events, jumps, calls and input depend on.
    pub fn needed(&self) -> HashSet<usize> {
        let mut needed = HashSet::new();
        self.until_stable(&mut needed, |stmt, own, needed| {
            if self.matters(stmt, needed) {
                needed.extend(&own.reads);
            }
        });
        needed
    }

    pub fn matters(&self, stmt: &Stmt, needed: &HashSet<usize>) -> bool {
        use StmtKind::{Assign, Do, If, Pcast, Pdo};
        let own = self.operands(stmt, &[]);
        !matches!(stmt.kind, Assign(..) | Do(..) | If(..) | Pdo(_) | Pcast(_))
            || own.calls
            || own.writes.iter().any(|var| needed.contains(var))
            || stmt.bodies().flatten().any(|inner| self.matters(inner, needed))
    }
}

/// The indices of the loops around the statements inside this one.
pub fn indices_within(stmt: &Stmt, outer: &[VarId]) -> Vec<VarId> {
    let ranges = match &stmt.kind {
        StmtKind::Do(range, _) => std::slice::from_ref(range),
        StmtKind::Pdo(block) => &block.ranges,
        StmtKind::Pcast(pcast) => &pcast.ranges,
        _ => &[],
    };
    outer.iter().copied().chain(ranges.iter().map(|range| range.var)).collect()
}
