//! Establishes what the tree promises of jumps: none crosses the edge of a parallel block, none enters a construct,
//! and every label is jumped to.

use super::action::leaves_block;
use crate::codes;
use adetran_ir::*;
use std::collections::HashMap;

/// With `prune`, also drops the statements that cannot be reached from the first.
pub fn tidy(
    body: &mut Vec<Stmt>,
    prune: bool,
    program: &mut Program,
    diagnostics: &mut Vec<Diagnostic>,
) {
    check_blocks(body, diagnostics);
    let mut jumps = count_jumps(body);
    if !jumps.is_empty() {
        rewrite_stmts(body, &mut |stmt, out| {
            if stmt.bodies().any(|inner| is_entered(inner, &jumps)) {
                flatten(stmt, program, out)
            } else {
                out.push(stmt)
            }
        });
    }
    if prune {
        drop_unreachable(body);
    }
    drop_idle_jumps(body);
    jumps = count_jumps(body);
    rewrite_stmts(body, &mut |stmt, out| {
        if !matches!(stmt.kind, StmtKind::Label(label) if !jumps.contains_key(&label)) {
            out.push(stmt);
        }
    });
}

fn count_jumps(stmts: &[Stmt]) -> HashMap<Label, usize> {
    let mut jumps = HashMap::new();
    each_stmt(stmts, &mut |stmt| {
        if let StmtKind::Goto(label) = stmt.kind {
            *jumps.entry(label).or_default() += 1;
        }
    });
    jumps
}

/// Visits each statement with the parallel block that it is in.
fn each_in_block(stmts: &[Stmt], block: Option<Span>, visit: &mut dyn FnMut(&Stmt, Option<Span>)) {
    for stmt in stmts {
        visit(stmt, block);
        let inner = if matches!(stmt.kind, StmtKind::Pdo(_) | StmtKind::Pcast(_)) {
            Some(stmt.span)
        } else {
            block
        };
        stmt.bodies().for_each(|body| each_in_block(body, inner, visit));
    }
}

fn check_blocks(body: &[Stmt], diagnostics: &mut Vec<Diagnostic>) {
    let mut labels = HashMap::new();
    each_in_block(body, None, &mut |stmt, block| {
        if let StmtKind::Label(label) = stmt.kind {
            labels.insert(label, (stmt.span, block));
        }
    });
    each_in_block(body, None, &mut |stmt, from| {
        let StmtKind::Goto(label) = stmt.kind else { return };
        let Some(&(target, into)) = labels.get(&label).filter(|(_, into)| *into != from) else {
            return;
        };
        let error = match from {
            Some(block) => leaves_block("a jump", stmt.span, block),
            None => Diagnostic::error(
                codes::BLOCK_JUMP,
                stmt.span,
                "a jump cannot enter a parallel block",
            )
            .label(into.unwrap_or(target), "the block starts here")
            .help("put the label on the block's first statement, or on a `continue` after `pend`"),
        };
        diagnostics.push(error.label(target, "its target"));
    });
}

/// Whether a jump from outside a list leads to one of its own labels.
fn is_entered(stmts: &[Stmt], jumps: &HashMap<Label, usize>) -> bool {
    let mut inside = None;
    stmts.iter().any(|stmt| match stmt.kind {
        StmtKind::Label(label) => jumps.get(&label).is_some_and(|all| {
            inside.get_or_insert_with(|| count_jumps(stmts)).get(&label) < Some(all)
        }),
        _ => false,
    })
}

/// Spells out a construct in jumps, so that its labels stand in the list around it.
fn flatten(stmt: Stmt, program: &mut Program, out: &mut Vec<Stmt>) {
    let span = stmt.span;
    let (top, end) = (program.new_label(), program.new_label());
    let unless =
        |test: Expr, label| StmtKind::If(!test, vec![StmtKind::Goto(label).at(span)], Vec::new());
    let assign = |var, value| StmtKind::Assign(Ref { span, ..Ref::whole(var) }, value);
    let (before, body, after, rest) = match stmt.kind {
        StmtKind::If(test, then, otherwise) => (
            vec![unless(test, top)],
            then,
            vec![StmtKind::Goto(end), StmtKind::Label(top)],
            otherwise,
        ),
        StmtKind::While(test, body) => (
            vec![StmtKind::Label(top), unless(test, end)],
            body,
            vec![StmtKind::Goto(top)],
            Vec::new(),
        ),
        StmtKind::Do(Range { var, first, last, step }, body) => {
            let [from, to, by, left] =
                ["first", "last", "step", "trips"].map(|name| program.new_scalar(name, first.ty));
            let load = |var| Ref { span, ..Ref::whole(var) }.load(program);
            let trips = Range { var, first: load(from), last: load(to), step: load(by) }
                .trips()
                .convert(first.ty);
            let (zero, one) = (Expr::number(0, first.ty), Expr::number(1, first.ty));
            let before = vec![
                assign(from, first),
                assign(to, last),
                assign(by, step),
                assign(left, trips),
                assign(var, load(from)),
                StmtKind::Label(top),
                unless(Expr::binary(Op::Greater, load(left), zero), end),
            ];
            (
                before,
                body,
                vec![
                    assign(var, load(var) + load(by)),
                    assign(left, load(left) - one),
                    StmtKind::Goto(top),
                ],
                Vec::new(),
            )
        }
        // A jump into a parallel block has been reported.
        kind => return out.push(kind.at(span)),
    };
    out.extend(before.into_iter().map(|kind| kind.at(span)).chain(body));
    out.extend(after.into_iter().map(|kind| kind.at(span)).chain(rest));
    out.push(StmtKind::Label(end).at(span));
}

fn drop_unreachable(body: &mut Vec<Stmt>) {
    let position = |(index, stmt): (usize, &Stmt)| {
        if let StmtKind::Label(label) = stmt.kind { Some((label, index)) } else { None }
    };
    let positions: HashMap<_, _> = body.iter().enumerate().filter_map(position).collect();
    let mut reached = vec![false; body.len()];
    let mut pending = vec![0];
    while let Some(index) = pending.pop() {
        if index == body.len() || std::mem::replace(&mut reached[index], true) {
            continue;
        }
        pending.extend(
            count_jumps(&body[index..=index]).keys().filter_map(|label| positions.get(label)),
        );
        if !matches!(body[index].kind, StmtKind::Goto(_) | StmtKind::Return | StmtKind::Stop(_)) {
            pending.push(index + 1);
        }
    }
    let mut reached = reached.into_iter();
    body.retain(|_| reached.next() == Some(true));
}

/// Drops each jump to the statement right after it.
fn drop_idle_jumps(body: &mut Vec<Stmt>) {
    rewrite_stmts(body, &mut |stmt, out| {
        if let StmtKind::Label(label) = stmt.kind {
            out.pop_if(|last| last.kind == StmtKind::Goto(label));
        }
        out.push(stmt);
    });
}
