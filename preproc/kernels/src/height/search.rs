//! A search for an extreme: `if (candidate < best) ...`.
//!
//! Selects are associative, so a tree finds the best of a group without waiting for the trips before it. The group
//! is replayed as written only if that beats the old best, which keeps ties, places and NaNs exact.

use super::tree::{Size, Tree};
use super::{Group, later};
use crate::build::{new_range, set, when};
use crate::usage;
use adetran_ir::{Expr, ExprKind, Op, Program, Range, Stmt, StmtKind, Type};

const TRIPS: i64 = 8;

pub fn group(program: &mut Program, range: &Range, body: &[Stmt]) -> Option<Group> {
    let [Stmt { kind: StmtKind::If(condition, then, otherwise), span }] = body else { return None };
    let ExprKind::Apply(op @ (Op::Less | Op::Greater), sides) = &condition.kind else {
        return None;
    };
    let written = usage::written(then);
    let changes = |value: &Expr| {
        value.mentions(|var| written.iter().any(|other| program.overlap(var, *other)))
    };
    let moves = |value: &Expr| value.mentions(|var| program.overlap(var, range.var));
    let side = (0..2).find(|&side| {
        !changes(&sides[side]) && changes(&sides[1 - side]) && !moves(&sides[1 - side])
    })?;
    let (candidate, best) = (&sides[side], &sides[1 - side]);
    // Compilers vectorise an integer extreme that has no place.
    let is_plain_integer =
        best.ty.is_integer() && best.as_variable().is_some() && written.len() == 1;
    if !otherwise.is_empty() || is_plain_integer || best.ty == Type::Character || !moves(candidate)
    {
        return None;
    }
    let beats = |new: &Expr, old: &Expr| {
        let [left, right] = if side == 0 { [new, old] } else { [old, new] };
        Expr::binary(*op, left.clone(), right.clone())
    };

    let candidates: Vec<_> =
        (0..TRIPS).map(|ahead| later(program, range, candidate, ahead)).collect();
    let mut tree = Tree::new(program, *span);
    let better = |tree: &mut Tree, old: Expr, new: Expr| {
        let new = tree.node(new);
        tree.node(Expr::select(beats(&new, &old), new, old))
    };
    let old = tree.node(best.clone());
    // Each pair starts from the old best, so that a NaN among the candidates drops out at once.
    let mut level: Vec<_> = candidates
        .chunks(2)
        .map(|pair| {
            pair.iter().cloned().fold(old.clone(), |so_far, new| better(&mut tree, so_far, new))
        })
        .collect();
    while level.len() > 1 {
        level = level
            .chunks(2)
            .map(|pair| better(&mut tree, pair[0].clone(), pair[1].clone()))
            .collect();
    }
    let Tree { mut stmts, size: after, .. } = tree;

    let index = Expr::variable(range.var, program);
    let (mut replay, trip) =
        new_range(program, "trip", index.clone(), index + range.step.clone() * (TRIPS - 1));
    replay.step = range.step.clone().convert(trip.ty);
    let again = [vec![set(program, range.var, trip, *span)], body.to_vec()].concat();
    stmts.extend(when(beats(&level[0], &old), Stmt::nest([replay], again, *span), *span));
    let one = Size::of(candidate, &Default::default());
    let before = Size { height: one.height + 2 * TRIPS, operations: (one.operations + 2) * TRIPS };
    Some(Group { trips: TRIPS, body: stmts, before, after })
}
