//! Decides whether a block has work enough for threads.

use super::worker::Fork;
use crate::fortran::Unit;
use adetran_ir::{Expr, Op, Range, Stmt, StmtKind, Type};

/// Starting and joining threads takes about as long as this many operands.
const FORK_COST: u64 = 20_000;
/// The guess for a loop whose bounds are not constants.
const UNKNOWN_TRIPS: u64 = 64;

pub fn points(ranges: &[Range]) -> Expr {
    ranges.iter().fold(Expr::number(1, Type::LONG), |points, range| points * range.trips())
}

/// `cost` is that of one point of the ranges.
pub fn fork(caller: &mut Unit<'_>, ranges: &[Range], cost: u64) -> Fork {
    let least = FORK_COST.div_ceil(cost.max(1)).max(2);
    let is_enough = Expr::binary(Op::GreaterEqual, points(ranges), Expr::integer(least as i64));
    match is_enough.as_logical() {
        Some(true) => Fork::Always,
        Some(false) => Fork::Never,
        None => Fork::If(caller.expr(&is_enough)),
    }
}

/// A rough count of the operands that the statements evaluate.
pub fn cost(stmts: &[Stmt]) -> u64 {
    let mut labels = Vec::new();
    let mut jumps_back = false;
    let total = stmts.iter().fold(0, |total: u64, stmt| {
        let trips = match &stmt.kind {
            StmtKind::Do(range, _) => {
                range.trips().as_integer().map_or(UNKNOWN_TRIPS, i64::unsigned_abs)
            }
            StmtKind::While(..) => UNKNOWN_TRIPS,
            StmtKind::Label(label) => {
                labels.push(StmtKind::Goto(*label));
                1
            }
            _ => 1,
        };
        jumps_back |= adetran_ir::any_stmt(std::slice::from_ref(stmt), &mut |inner| {
            labels.contains(&inner.kind)
        });
        let mut own = 0;
        stmt.operands(&mut |operand| operand.walk(&mut |_| own += 1));
        let inner = stmt.bodies().fold(0, |inner: u64, body| inner.saturating_add(cost(body)));
        total.saturating_add(own).saturating_add(inner.saturating_mul(trips))
    });
    total.saturating_mul(if jumps_back { UNKNOWN_TRIPS } else { 1 })
}
