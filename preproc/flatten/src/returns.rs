//! Removes the `return` statements of an inlined body.

use adetran_ir::*;

pub fn remove_returns(body: &mut Vec<Stmt>, program: &mut Program, span: Span) {
    restructure(body);
    let mut end = None;
    each_stmt_mut(body, &mut |stmt| {
        if stmt.kind == StmtKind::Return {
            stmt.kind = StmtKind::Goto(*end.get_or_insert_with(|| program.new_label()));
        }
    });
    body.extend(end.map(|label| StmtKind::Label(label).at(span)));
}

/// Turns `if (c) return; rest` into `if (c) else rest`, which vectorises, in a list after which the procedure ends.
fn restructure(stmts: &mut Vec<Stmt>) {
    let returns = |stmts: &[Stmt]| stmts.last().is_some_and(|stmt| stmt.kind == StmtKind::Return);
    let last_label = stmts.iter().rposition(|stmt| matches!(stmt.kind, StmtKind::Label(_)));
    let leaves = (last_label.unwrap_or(0)..stmts.len()).find(|at| match &stmts[*at].kind {
        StmtKind::If(_, then, otherwise) => returns(then) || returns(otherwise),
        kind => *kind == StmtKind::Return,
    });
    if let Some(at) = leaves {
        let rest = stmts.split_off(at + 1);
        match &mut stmts[at].kind {
            StmtKind::If(_, then, otherwise) if returns(then) => otherwise.extend(rest),
            StmtKind::If(_, then, _) => then.extend(rest),
            _ => stmts.truncate(at),
        }
    }
    if let Some(last @ Stmt { kind: StmtKind::If(..), .. }) = stmts.last_mut() {
        last.bodies_mut().for_each(restructure);
    }
}
