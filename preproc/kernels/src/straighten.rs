//! Turns forward jumps, such as `cycle` and an inlined `return`, into IF statements, which lanes can follow.

use adetran_ir::{Label, Stmt, StmtKind, any_stmt};

pub fn straighten(stmts: &mut Vec<Stmt>) {
    for mut stmt in std::mem::take(stmts) {
        stmt.bodies_mut().for_each(straighten);
        if let StmtKind::Label(label) = stmt.kind {
            fall_through(stmts, label);
        }
        stmts.push(stmt);
    }
    let is_idle =
        |stmt: &Stmt| matches!(stmt.kind, StmtKind::Label(label) if !jumps_to(stmts, label));
    let mut idle = stmts.iter().map(is_idle).collect::<Vec<_>>().into_iter();
    stmts.retain(|_| idle.next() == Some(false));
}

pub fn jumps_to(stmts: &[Stmt], label: Label) -> bool {
    any_stmt(stmts, &mut |stmt| stmt.kind == StmtKind::Goto(label))
}

pub fn has_jumps(stmts: &[Stmt]) -> bool {
    any_stmt(stmts, &mut |stmt| matches!(stmt.kind, StmtKind::Label(_) | StmtKind::Goto(_)))
}

/// Removes what jumps it can to a label that follows the statements.
fn fall_through(stmts: &mut Vec<Stmt>, label: Label) {
    let ends_in_jump =
        |branch: &[Stmt]| branch.last().is_some_and(|last| last.kind == StmtKind::Goto(label));
    for position in (0..stmts.len()).rev() {
        match &stmts[position].kind {
            StmtKind::Label(_) => break,
            StmtKind::If(_, then, otherwise) if ends_in_jump(then) || ends_in_jump(otherwise) => {
                let skipped = stmts.split_off(position + 1);
                if let StmtKind::If(_, then, otherwise) = &mut stmts[position].kind {
                    if ends_in_jump(then) { otherwise } else { then }.extend(skipped);
                }
            }
            _ => {}
        }
    }
    if ends_in_jump(stmts) {
        stmts.pop();
    }
    if let Some(Stmt { kind: StmtKind::If(condition, then, otherwise), .. }) = stmts.last_mut() {
        fall_through(then, label);
        fall_through(otherwise, label);
        if then.is_empty() {
            *condition = !condition.clone();
            std::mem::swap(then, otherwise);
        }
    }
}
