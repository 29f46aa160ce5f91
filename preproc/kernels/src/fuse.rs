//! Joins neighbouring kernels over the same segments, so that each segment passes through the cache once.
//!
//! A segment never sees another, so only replicated data and transfers can keep two such kernels apart.

use crate::Note;
use crate::usage::{self, Variables};
use adetran_ir::{
    ExprKind, Kernel, Op, Operand, Program, Stmt, StmtKind, VarId, View, any_stmt, each_operand,
    each_stmt, rename_variables,
};
use std::collections::BTreeMap;

/// More than this between two kernels keeps them apart, which keeps the pass linear.
const MOST_BETWEEN: usize = 64;
/// A kernel stops growing at this many statements, as compilers are slow on huge procedures.
const MOST_STATEMENTS: usize = 1000;

/// The array and the target view of each transfer.
pub type Transfers = BTreeMap<u32, (VarId, View)>;

pub fn transfers(body: &[Stmt]) -> Transfers {
    let mut transfers = Transfers::new();
    each_stmt(body, &mut |stmt| {
        if let StmtKind::Pass(pass) = &stmt.kind {
            transfers.insert(pass.id, (pass.array, pass.to));
        }
    });
    transfers
}

pub fn fuse(program: &Program, body: &mut Vec<Stmt>, notes: &mut Vec<Note>) {
    Fusion { program, transfers: &transfers(body) }.fuse(body, notes);
}

pub struct Fusion<'a> {
    pub program: &'a Program,
    pub transfers: &'a Transfers,
}

impl Fusion<'_> {
    fn fuse(&self, stmts: &mut Vec<Stmt>, notes: &mut Vec<Note>) {
        for mut stmt in std::mem::take(stmts) {
            if !matches!(stmt.kind, StmtKind::Kernel(_)) {
                stmt.bodies_mut().for_each(|body| self.fuse(body, notes));
                stmts.push(stmt);
            } else if let Some((position, rises)) = self.partner(stmts, &stmt) {
                let mut moved = stmts.split_off(position).into_iter();
                let Some(mut first) = moved.next() else { continue };
                let (above, below): (Vec<_>, Vec<_>) =
                    moved.zip(rises).partition(|(_, rises)| *rises);
                notes.push(Note { span: stmt.span, text: "fused with the block before it".into() });
                if let (StmtKind::Kernel(first), StmtKind::Kernel(second)) =
                    (&mut first.kind, stmt.kind)
                {
                    append(first, *second);
                }
                stmts.extend(above.into_iter().map(|(stmt, _)| stmt));
                stmts.push(first);
                stmts.extend(below.into_iter().map(|(stmt, _)| stmt));
            } else {
                stmts.push(stmt);
            }
        }
    }

    /// The last kernel in `before`, if `second` can join it; and for each statement after that kernel, whether it
    /// then goes above the pair or below.
    pub fn partner(&self, before: &[Stmt], second: &Stmt) -> Option<(usize, Vec<bool>)> {
        let mut recent = before.iter().enumerate().rev().take(MOST_BETWEEN);
        let (position, first) =
            recent.find(|(_, stmt)| matches!(stmt.kind, StmtKind::Kernel(_)))?;
        let (StmtKind::Kernel(a), StmtKind::Kernel(b)) = (&first.kind, &second.kind) else {
            return None;
        };
        let (first, second) = (self.touches(first)?, self.touches(second)?);
        if !same_segments(a, b)
            || size(a) + size(b) > MOST_STATEMENTS
            || self.share_replicated(&first, &second)
        {
            return None;
        }
        let (mut sunk, mut rises) = (Vec::new(), Vec::new());
        for stmt in &before[position + 1..] {
            let between = self.touches(stmt)?;
            let can_rise = !between.is_event
                && sunk.iter().chain([&first]).all(|other| self.commute(other, &between));
            if !can_rise {
                self.commute(&between, &second).then_some(())?;
                sunk.push(between);
            }
            rises.push(can_rise);
        }
        Some((position, rises))
    }

    /// `None` for a statement that nothing may move past.
    pub fn touches(&self, stmt: &Stmt) -> Option<Touches> {
        let stmts = std::slice::from_ref(stmt);
        let (reads, writes) = (usage::read(stmts), usage::written(stmts));
        let mut touches = Touches { reads, writes, ..Touches::default() };
        match &stmt.kind {
            StmtKind::Kernel(kernel) => {
                touches.view =
                    kernel.direction.as_ref().map(|direction| View::Along(direction.axis));
                touches.may_stop =
                    any_stmt(&kernel.body, &mut |stmt| matches!(stmt.kind, StmtKind::Stop(_)));
            }
            StmtKind::Uses(uses) => {
                touches.in_order = uses.iter().map(|view_use| view_use.array).collect()
            }
            StmtKind::Pass(pass) => touches.transfer = Some((pass.array, pass.to)),
            StmtKind::Sync(id) => touches.transfer = Some(*self.transfers.get(id)?),
            StmtKind::Event(..) => touches.is_event = true,
            _ if !only_computes(stmts) => return None,
            _ => {}
        }
        touches.in_order.extend(touches.transfer.map(|(array, _)| array));
        Some(touches)
    }

    fn commute(&self, a: &Touches, b: &Touches) -> bool {
        let disturbs = |a: &Touches, b: &Touches| {
            a.transfer.is_some_and(|(array, to)| {
                b.writes.contains(&array) || (b.reads.contains(&array) && b.view == Some(to))
            })
        };
        a.in_order.is_disjoint(&b.in_order)
            && !disturbs(a, b)
            && !disturbs(b, a)
            && !self.depend(a, b, |_| true)
    }

    /// Whether one kernel's segment may depend on any segment of the other but its own.
    pub fn share_replicated(&self, a: &Touches, b: &Touches) -> bool {
        a.may_stop || b.may_stop || self.depend(a, b, |var| !self.program[var].is_segment_array())
    }

    fn depend(&self, a: &Touches, b: &Touches, counts: impl Fn(VarId) -> bool) -> bool {
        let overwrites = |a: &Touches, b: &Touches| {
            let mut written = a.writes.iter().filter(|var| counts(**var));
            written.any(|var| {
                b.reads.iter().chain(&b.writes).any(|other| self.program.overlap(*var, *other))
            })
        };
        overwrites(a, b) || overwrites(b, a)
    }
}

#[derive(Default)]
pub struct Touches {
    reads: Variables,
    writes: Variables,
    view: Option<View>,
    transfer: Option<(VarId, View)>,
    /// Arrays whose uses and transfers keep their order.
    in_order: Variables,
    is_event: bool,
    may_stop: bool,
}

/// Whether the statements are assignments, IFs and DOs that call nothing and read no clock.
pub fn only_computes(stmts: &[Stmt]) -> bool {
    let is_plain = |stmt: &Stmt| {
        matches!(stmt.kind, StmtKind::Assign(..) | StmtKind::If(..) | StmtKind::Do(..))
    };
    let mut pure = !any_stmt(stmts, &mut |stmt| !is_plain(stmt));
    each_operand(stmts, &mut |operand| {
        if let Operand::Value(value) = operand {
            pure &= !matches!(
                value.kind,
                ExprKind::Call(_) | ExprKind::Apply(Op::CpuTime | Op::WallClock, _)
            );
        }
    });
    pure
}

pub fn same_segments(a: &Kernel, b: &Kernel) -> bool {
    let same_range = |(a, b): (&adetran_ir::Range, &adetran_ir::Range)| {
        (&a.first, &a.last, &a.step) == (&b.first, &b.last, &b.step)
    };
    a.direction.is_some()
        && a.direction == b.direction
        && a.ranges.iter().zip(&b.ranges).all(same_range)
}

fn size(kernel: &Kernel) -> usize {
    usage::count_statements(&kernel.body)
}

fn append(first: &mut Kernel, mut second: Kernel) {
    let indices: BTreeMap<_, _> = second
        .ranges
        .iter()
        .zip(&first.ranges)
        .map(|(own, shared)| (own.var, shared.var))
        .collect();
    rename_variables(&mut second.body, &|var| indices.get(&var).copied().unwrap_or(var));
    first.prologue.extend(second.prologue);
    first.body.extend(second.body);
    first.collected.extend(second.collected);
    first.reductions.extend(second.reductions);
}
