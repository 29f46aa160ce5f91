//! Removes assignments to private variables that nothing reads.

use crate::safety::statement_can_fail;
use crate::usage::{self, Variables};
use adetran_analysis::Bounds;
use adetran_ir::{Program, Stmt, StmtKind};

pub fn prune(program: &Program, private: &Variables, bounds: &Bounds, body: &mut Vec<Stmt>) {
    while remove(program, &(private - &usage::read(body)), bounds, body) {}
}

/// Keeps whatever could stop the program with an error. Returns whether anything went.
fn remove(program: &Program, unread: &Variables, bounds: &Bounds, stmts: &mut Vec<Stmt>) -> bool {
    let (count, mut changed) = (stmts.len(), false);
    stmts.retain_mut(|stmt| {
        let inner =
            if let StmtKind::Do(range, _) = &stmt.kind { &bounds.within(range) } else { bounds };
        stmt.bodies_mut().for_each(|body| changed |= remove(program, unread, inner, body));
        let is_idle = match &stmt.kind {
            StmtKind::Assign(target, _) => unread.contains(&target.var),
            StmtKind::If(_, then, otherwise) => then.is_empty() && otherwise.is_empty(),
            StmtKind::Do(range, body) => body.is_empty() && unread.contains(&range.var),
            _ => false,
        };
        !is_idle || statement_can_fail(program, bounds, stmt)
    });
    changed || stmts.len() < count
}
