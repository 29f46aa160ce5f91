//! Gives a loop whose bounds move with the lane, as in a triangular matrix, bounds that all lanes share.

use super::Frame;
use super::arrange::{local_scalars, mentions};
use super::variation::Variation;
use crate::build::{all, max, min, substituted, twin, when};
use crate::straighten::has_jumps;
use crate::usage::{self, Variables};
use adetran_analysis::{Affine, Bounds};
use adetran_ir::{
    Expr, Op, Program, Range, Stmt, StmtKind, any_stmt, rename_variables, rewrite_stmts,
};
use std::collections::BTreeMap;

/// From one lane's bound to the next; beyond it, most trips would be masked.
const MOST_DRIFT: i64 = 2;

pub fn level(
    program: &mut Program,
    frame: &Frame,
    variation: &Variation,
    bounds: &Bounds,
    body: &mut Vec<Stmt>,
) {
    let mut observed = Variables::new();
    usage::add_free_reads(body, &mut Vec::new(), &mut observed);
    let first = Expr::variable(frame.range.var, program);
    let last = first.clone() + (Expr::variable(frame.live, program) - 1) * frame.range.step.clone();
    // The least and the greatest value over the lanes.
    let extremes = |bound: &Expr| {
        let sum = Affine::of(bound)?;
        let [a, b] = [&first, &last].map(|index| substituted(bound, frame.index, index));
        let is_shared =
            sum.without(frame.index).variables().all(|var| !variation.varying.contains(&var));
        let drift = sum.coefficient(frame.index).checked_mul(frame.range.step.as_integer()?)?;
        (is_shared && drift.abs() <= MOST_DRIFT)
            .then(|| if a == b { (a, b) } else { (min(a.clone(), b.clone()), max(a, b)) })
    };
    let mentions = mentions(body);
    rewrite_stmts(body, &mut |stmt, list| {
        if let StmtKind::Do(range, body) = &stmt.kind
            && range.step.as_integer() == Some(1)
            && (variation.varies(&range.first) || variation.varies(&range.last))
            && !observed.contains(&range.var)
            && !has_jumps(body)
            && usage::written(body).iter().all(|var| {
                ![&range.first, &range.last]
                    .iter()
                    .any(|bound| bound.mentions(|other| other == *var))
            })
            && let Some(((earliest, all_started), (first_to_end, latest))) =
                extremes(&range.first).zip(extremes(&range.last))
        {
            // Stated so that later passes can see it: no lane goes beyond what any segment does.
            let earliest = max(earliest, Expr::integer(bounds.of(&range.first).first));
            let latest = min(latest, Expr::integer(bounds.of(&range.last).last));
            let mut local = local_scalars(program, body, &mentions);
            local.insert(range.var);
            let index = Expr::variable(range.var, program);
            let limits =
                [(Op::GreaterEqual, &range.first), (Op::LessEqual, &range.last)].into_iter();
            let inside = limits
                .filter(|(_, bound)| variation.varies(bound))
                .map(|(op, bound)| Expr::binary(op, index.clone(), bound.clone()));
            let guarded = when(all(inside), body.clone(), stmt.span);
            let mut add = |first: Expr, last: Expr, body: &Vec<Stmt>| {
                let own: BTreeMap<_, _> =
                    local.iter().map(|var| (*var, twin(program, *var))).collect();
                let (mut body, ty) = (body.clone(), range.step.ty);
                rename_variables(&mut body, &|var| own.get(&var).copied().unwrap_or(var));
                let range = Range::new(own[&range.var], first.convert(ty), last.convert(ty));
                list.push(StmtKind::Do(range, body).at(stmt.span));
            };
            if !any_stmt(body, &mut |inner| matches!(inner.kind, StmtKind::Do(..))) {
                return add(earliest, latest, &guarded);
            }
            // In a nest it pays to run the trips that every lane makes without a mask.
            if variation.varies(&range.first) {
                add(earliest, min(all_started.clone() - 1, latest.clone()), &guarded);
            }
            add(all_started.clone(), first_to_end.clone(), body);
            if variation.varies(&range.last) {
                add(max(first_to_end + 1, all_started), latest, &guarded);
            }
        } else {
            list.push(stmt);
        }
    });
}
