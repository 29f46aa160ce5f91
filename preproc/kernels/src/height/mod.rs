//! Height reduction, after Takeuchi and Sakai: where a loop only waits for its own results, a few trips are taken
//! as one expression and regrouped into a tree. Tiles need none of it, as their lanes already fill the pipelines.

mod linear;
mod search;
mod tree;

use crate::Note;
use crate::build::{named, set};
use crate::fuse::only_computes;
use adetran_ir::{Expr, Program, Range, Span, Stmt, StmtKind, any_stmt};
use tree::Size;

/// Shorter loops end before a tree would pay.
const LEAST_TRIPS: i64 = 32;

/// The work of `trips` trips from the one that the loop's index names, which it leaves changed.
struct Group {
    trips: i64,
    body: Vec<Stmt>,
    before: Size,
    after: Size,
}

pub fn reduce_height(
    program: &mut Program,
    stmts: &mut Vec<Stmt>,
    reassociate: bool,
    notes: &mut Vec<Note>,
) {
    for mut stmt in std::mem::take(stmts) {
        if let StmtKind::Do(range, body) = &stmt.kind
            && range.step.as_integer().is_some()
            && range.trips().as_integer().is_none_or(|trips| trips >= LEAST_TRIPS)
            && !any_stmt(body, &mut |stmt| matches!(stmt.kind, StmtKind::Do(..)))
            && only_computes(body)
            && let Some(group) = search::group(program, range, body)
                .or_else(|| linear::group(program, range, body, reassociate))
        {
            let Group { trips, before, after, .. } = group;
            let text = format!(
                "height reduced over {trips} trips: from {} to {}, with {} operations in place of {}",
                before.height, after.height, after.operations, before.operations
            );
            notes.push(Note { span: stmt.span, text });
            stmts.extend(grouped(program, range, body, group, stmt.span));
            continue;
        }
        if !matches!(&stmt.kind, StmtKind::Kernel(kernel) if kernel.tile.is_some()) {
            stmt.bodies_mut().for_each(|body| reduce_height(program, body, reassociate, notes));
        }
        stmts.push(stmt);
    }
}

/// Whole groups, and then the trips that are left.
fn grouped(
    program: &mut Program,
    range: &Range,
    body: &[Stmt],
    group: Group,
    span: Span,
) -> Vec<Stmt> {
    let mut result = Vec::new();
    // The body may assign a variable that the bound names.
    let last = program.new_scalar("last", range.last.ty);
    result.push(set(program, last, range.last.clone(), span));
    let last = Expr::variable(last, program);
    let first = named(program, "first", range.first.clone(), &mut result, span);
    let start = program.new_scalar("group", first.ty);
    let start_value = Expr::variable(start, program);
    let groups = Range {
        var: start,
        first,
        last: last.clone() - range.step.clone() * (group.trips - 1),
        step: range.step.clone() * group.trips,
    };
    let open = vec![set(program, range.var, start_value.clone(), span)];
    result.push(StmtKind::Do(groups, [open, group.body].concat()).at(span));
    result.push(
        StmtKind::Do(Range { first: start_value, last, ..range.clone() }, body.to_vec()).at(span),
    );
    result
}

/// A value of the loop, `ahead` trips on.
fn later(program: &Program, range: &Range, value: &Expr, ahead: i64) -> Expr {
    crate::build::substituted(
        value,
        range.var,
        &(Expr::variable(range.var, program) + range.step.clone() * ahead),
    )
}
