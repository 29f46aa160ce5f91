//! Carries constants and copies forward through a kernel, settles the IFs that they decide, and unrolls short loops.

use crate::build::set;
use crate::straighten::has_jumps;
use crate::usage::{self, Variables, count_statements};
use adetran_ir::{
    Expr, ExprKind, Op, Operand, OperandMut, Program, Range, Stmt, StmtKind, Type, VarId,
};
use std::collections::BTreeMap;

/// Loops over components are about this short.
const MOST_TRIPS: i64 = 6;
const MOST_UNROLLED_STATEMENTS: usize = 240;
/// Of an integer expression that is repeated at each use.
const MOST_OPERANDS: usize = 12;

type Known = BTreeMap<VarId, Expr>;

pub fn propagate(program: &Program, private: &Variables, body: &mut Vec<Stmt>) {
    *body = Propagation { program, private }.list(std::mem::take(body), &mut Known::new());
}

struct Propagation<'a> {
    program: &'a Program,
    private: &'a Variables,
}

impl Propagation<'_> {
    fn list(&self, stmts: Vec<Stmt>, known: &mut Known) -> Vec<Stmt> {
        let is_label = |stmt: &Stmt| matches!(stmt.kind, StmtKind::Label(_));
        let mut at_labels = Known::new();
        if stmts.iter().any(is_label) {
            at_labels.clone_from(known);
            forget(&mut at_labels, &usage::written(&stmts));
        }
        let mut result = Vec::new();
        for stmt in stmts {
            if is_label(&stmt) {
                known.clone_from(&at_labels);
            }
            self.statement(stmt, known, &mut result);
        }
        result
    }

    fn statement(&self, mut stmt: Stmt, known: &mut Known, result: &mut Vec<Stmt>) {
        if matches!(stmt.kind, StmtKind::While(..)) {
            forget(known, &usage::written(std::slice::from_ref(&stmt)));
        }
        stmt.operands_mut(&mut |operand| operand.walk(&mut |operand| substitute(operand, known)));
        let kind = match stmt.kind {
            StmtKind::Tuning(_) => return,
            StmtKind::Assign(target, value) => {
                forget(known, &Variables::from([target.var]));
                let is_scalar = target.subscripts.is_empty() && value.ty != Type::Character;
                if is_scalar
                    && self.private.contains(&target.var)
                    && self.is_cheap(&value, target.var)
                {
                    known.insert(target.var, value.clone());
                }
                StmtKind::Assign(target, value)
            }
            StmtKind::If(condition, then, otherwise) => match condition.as_logical() {
                Some(holds) => {
                    return result.extend(self.list(if holds { then } else { otherwise }, known));
                }
                None => {
                    let mut in_then = known.clone();
                    let (then, otherwise) =
                        (self.list(then, &mut in_then), self.list(otherwise, known));
                    known.retain(|var, value| in_then.get(var) == Some(value));
                    StmtKind::If(condition, then, otherwise)
                }
            },
            StmtKind::Do(range, body) => {
                if let Some(trips) = worth_unrolling(&range, &body) {
                    for trip in 0..=trips {
                        let index = range.first.clone() + range.step.clone() * trip;
                        self.statement(
                            set(self.program, range.var, index, stmt.span),
                            known,
                            result,
                        );
                        if trip < trips {
                            result.extend(self.list(body.clone(), known));
                        }
                    }
                    return;
                }
                forget(known, &(&usage::written(&body) | &Variables::from([range.var])));
                StmtKind::Do(range, self.list(body, &mut known.clone()))
            }
            StmtKind::While(condition, body) => {
                StmtKind::While(condition, self.list(body, &mut known.clone()))
            }
            other => other,
        };
        result.push(kind.at(stmt.span));
    }

    /// A constant, a copy, or a short sum of integers, which then shows in subscripts.
    fn is_cheap(&self, value: &Expr, target: VarId) -> bool {
        let mut operands = 0;
        Operand::Value(value).walk(&mut |_| operands += 1);
        let is_costly = |part: &Expr| match &part.kind {
            ExprKind::Constant(_) => false,
            ExprKind::Load(place) => {
                part.as_variable().is_none() || place.var == target || self.is_overlaid(place.var)
            }
            ExprKind::Apply(op, _) => {
                !(part.ty.is_integer() && matches!(op, Op::Add | Op::Subtract | Op::Multiply))
            }
            ExprKind::Call(_) => true,
        };
        operands <= MOST_OPERANDS && !value.any(&mut { is_costly })
    }

    fn is_overlaid(&self, var: VarId) -> bool {
        matches!(self.program[var].storage, adetran_ir::Storage::Overlaid { .. })
    }
}

fn substitute(operand: OperandMut<'_>, known: &Known) {
    if let OperandMut::Value(value) = operand {
        match value.as_variable().and_then(|var| known.get(&var)) {
            Some(replacement) => value.clone_from(replacement),
            None => value.fold_root(),
        }
    }
}

fn forget(known: &mut Known, changed: &Variables) {
    known.retain(|var, value| {
        !changed.contains(var) && !value.mentions(|var| changed.contains(&var))
    });
}

fn worth_unrolling(range: &Range, body: &[Stmt]) -> Option<i64> {
    let trips = range.trips().as_integer().filter(|trips| *trips <= MOST_TRIPS)?;
    (!has_jumps(body) && trips as usize * unrolled_size(body) <= MOST_UNROLLED_STATEMENTS)
        .then_some(trips)
}

/// Loops whose bounds are not yet known may turn out short, so all count as unrolled unless known to be long.
fn unrolled_size(stmts: &[Stmt]) -> usize {
    let size = |stmt: &Stmt| match &stmt.kind {
        StmtKind::Do(range, body) => match range.trips().as_integer() {
            Some(trips @ 0..=MOST_TRIPS) => unrolled_size(body).saturating_mul(trips as usize),
            Some(_) => unrolled_size(body),
            None => unrolled_size(body).saturating_mul(3),
        },
        _ => count_statements(std::slice::from_ref(stmt)),
    };
    stmts.iter().map(size).fold(1, usize::saturating_add).min(MOST_UNROLLED_STATEMENTS + 1)
}
