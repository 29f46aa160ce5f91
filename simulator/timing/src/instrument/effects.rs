//! What statements do that keeps a cost from being paid ahead of them.

use adetran_analysis::each_call;
use adetran_ir::{Expr, Stmt, StmtKind, VarId, any_stmt, each_stmt};
use std::collections::{BTreeSet, HashSet};

/// The variables that some statements may change.
pub type Changes = BTreeSet<VarId>;

pub fn affect(changes: &Changes, value: &Expr) -> bool {
    value.mentions(|var| changes.contains(&var))
}

pub fn makes_calls(stmt: &Stmt) -> bool {
    let mut found = false;
    each_call(std::slice::from_ref(stmt), &mut |_| found = true);
    found
}

/// Whether control may leave the statement for anywhere but the next one, by a GOTO or a RETURN.
pub fn jumps_out(stmt: &Stmt) -> bool {
    let stmts = std::slice::from_ref(stmt);
    let mut labels = HashSet::new();
    each_stmt(stmts, &mut |inner| {
        if let StmtKind::Label(label) = inner.kind {
            labels.insert(label);
        }
    });
    any_stmt(stmts, &mut |inner| match inner.kind {
        StmtKind::Goto(label) => !labels.contains(&label),
        StmtKind::Return => true,
        _ => false,
    })
}
