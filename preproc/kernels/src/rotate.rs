//! Moves the first kernel of a time loop to the end of the step before, where it can join the last kernel.

use crate::Note;
use crate::build::{duplicate, set, when};
use crate::fuse::Fusion;
use adetran_ir::{
    Expr, Op, Program, Range, Span, Stmt, StmtKind, Type, each_stmt_mut, rewrite_stmts,
};
use std::collections::BTreeMap;

pub fn rotate(program: &mut Program, notes: &mut Vec<Note>) {
    let ids = program
        .procedures
        .values()
        .flat_map(|procedure| crate::fuse::transfers(&procedure.body).into_keys());
    let mut last_id = ids.max().unwrap_or(0);
    program.rewrite_bodies(|program, body| {
        rotate_loops(program, body, notes);
        renumber_copies(body, &mut last_id);
        crate::fuse::fuse(program, body, &mut Vec::new());
    });
}

/// Gives each copy of a PASS a number of its own, and a SYNC wherever the original has one.
fn renumber_copies(body: &mut Vec<Stmt>, last_id: &mut u32) {
    let mut copies: BTreeMap<u32, Vec<u32>> = BTreeMap::new();
    each_stmt_mut(body, &mut |stmt| {
        if let StmtKind::Pass(pass) = &mut stmt.kind {
            let ids = copies.entry(pass.id).or_default();
            if !ids.is_empty() {
                *last_id += 1;
                pass.id = *last_id;
            }
            ids.push(pass.id);
        }
    });
    rewrite_stmts(body, &mut |stmt, list| match &stmt.kind {
        StmtKind::Sync(id) if copies.contains_key(id) => {
            list.extend(copies[id].iter().map(|id| StmtKind::Sync(*id).at(stmt.span)))
        }
        _ => list.push(stmt),
    });
}

fn rotate_loops(program: &mut Program, body: &mut Vec<Stmt>, notes: &mut Vec<Note>) {
    let transfers = crate::fuse::transfers(body);
    rewrite_stmts(body, &mut |stmt, list| {
        let is_kernel = |stmt: &Stmt| matches!(stmt.kind, StmtKind::Kernel(_));
        if let StmtKind::Do(range, step) = &stmt.kind
            && let Some((first, last)) =
                step.iter().position(is_kernel).zip(step.iter().rposition(is_kernel))
            && first < last
            && !step.iter().any(|stmt| matches!(stmt.kind, StmtKind::Label(_)))
            && let Some(stride) = range.step.as_integer()
        {
            let advance =
                set(program, range.var, Expr::variable(range.var, program) + stride, stmt.span);
            let seam = [&step[last..], &[advance], &step[..first]].concat();
            if (Fusion { program, transfers: &transfers }).partner(&seam, &step[first]).is_some() {
                notes.push(Note {
                    span: step[first].span,
                    text: "fused with the last block of the step before".into(),
                });
                return list.extend(rotated(
                    program,
                    range,
                    [&step[..=first], &step[first + 1..last], &step[last..]],
                    stmt.span,
                ));
            }
        }
        list.push(stmt);
    });
}

/// `head; again: middle; if (last) goto done; tail; head; goto again; done: tail`.
fn rotated(
    program: &mut Program,
    range: &Range,
    [head, middle, tail]: [&[Stmt]; 3],
    span: Span,
) -> Vec<Stmt> {
    let count = Range { last: range.last.clone().convert(Type::LONG), ..range.clone() }.trips();
    let trips = program.new_scalar("steps_left", Type::LONG);
    let [index, left] = [range.var, trips].map(|var| Expr::variable(var, program));
    let [again, done] = [(); 2].map(|()| program.new_label());
    let advance = vec![set(program, range.var, index + range.step.clone(), span)];
    let remains = Expr::binary(Op::Greater, left.clone(), Expr::integer(0));
    let steps = [
        duplicate(program, head),
        vec![StmtKind::Label(again).at(span)],
        middle.to_vec(),
        vec![set(program, trips, left - 1, span)],
        when(!remains.clone(), vec![StmtKind::Goto(done).at(span)], span),
        duplicate(program, tail),
        advance.clone(),
        head.to_vec(),
        vec![StmtKind::Goto(again).at(span), StmtKind::Label(done).at(span)],
        tail.to_vec(),
        advance,
    ];
    let start = vec![
        set(program, trips, count.clone(), span),
        set(program, range.var, range.first.clone(), span),
    ];
    // A loop that is known to run needs no path around it, on which the views would be valid differently.
    let runs = if count.as_integer().is_some_and(|trips| trips > 0) {
        Expr::logical(true)
    } else {
        remains
    };
    [start, when(runs, steps.concat(), span)].concat()
}
