//! Loops that are parallel as long as some flags are off: timers and debugging output.

use adetran_analysis::Summaries;
use adetran_ir::{Expr, ExprKind, Op, Program, Span, Stmt, StmtKind, each_stmt, rewrite_stmts};
use std::collections::{BTreeMap, BTreeSet};
use std::slice::from_ref;

/// For each loop that has any, the IFs in its text that guard I/O, a clock or a stop by a condition that the loop
/// cannot change.
pub fn guards(program: &Program, summaries: &Summaries) -> BTreeMap<Span, Vec<Span>> {
    let mut guards: BTreeMap<Span, Vec<Span>> = BTreeMap::new();
    let acts = |stmts: &[Stmt]| {
        let effects = summaries.effects(program, stmts);
        effects.io || effects.clock || effects.stops
    };
    for procedure in program.procedures.values() {
        each_stmt(&procedure.body, &mut |outer| {
            if !matches!(outer.kind, StmtKind::Do(..)) || !acts(from_ref(outer)) {
                return;
            }
            let written = summaries.effects(program, from_ref(outer)).writes;
            // The condition is to be tested before the loop, so it must not be able to fail.
            let is_risky = &mut |part: &Expr| match &part.kind {
                ExprKind::Load(place) => {
                    !place.subscripts.is_empty() || written.contains(&place.var)
                }
                ExprKind::Apply(op, _) => matches!(op, Op::Divide | Op::Mod),
                ExprKind::Call(_) => true,
                ExprKind::Constant(_) => false,
            };
            each_stmt(from_ref(outer), &mut |stmt| {
                if let StmtKind::If(condition, then, otherwise) = &stmt.kind
                    && otherwise.is_empty()
                    && !condition.any(is_risky)
                    && acts(then)
                {
                    guards.entry(outer.span).or_default().push(stmt.span);
                }
            });
        });
    }
    guards
}

/// Leaves the statements as they run while all these guards are off.
pub fn drop_guards(stmts: &mut Vec<Stmt>, guards: &BTreeSet<Span>) {
    rewrite_stmts(stmts, &mut |stmt, list| {
        if !(matches!(stmt.kind, StmtKind::If(..)) && guards.contains(&stmt.span)) {
            list.push(stmt);
        }
    });
}
