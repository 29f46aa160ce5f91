//! Turns ADETRAN4 parallel blocks into loop nests over tiles of segments.

mod build;
mod deal;
mod privatize;
mod reduce;
mod usage;

use adetran_ir::{Program, Span, StmtKind, View, each_stmt, each_stmt_mut, rewrite_stmts};
use std::collections::BTreeSet;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// All machine views of an array share one copy.
    Threads,
    Mpi,
    Simulator,
}

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub target: Target,
    pub optimize: bool,
    /// Whether passes may change how real arithmetic rounds.
    pub reassociate: bool,
    /// Whether a Fortran compiler is to check every subscript against the array that the user named.
    pub check_bounds: bool,
}

/// What a pass did to the block or loop at `span`, or why it did not.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Note {
    pub span: Span,
    pub text: String,
}

/// Replaces each block of a plan by a kernel.
pub fn lower(program: &mut Program, options: &Options) -> Vec<Note> {
    let observed = usage::observed_indices(program);
    program.rewrite_bodies(|program, body| {
        if options.target == Target::Threads {
            drop_transfers_in_memory(body);
        }
        rewrite_stmts(body, &mut |stmt, list| match stmt.kind {
            StmtKind::Pdo(block) => {
                list.extend(privatize::privatize(program, *block, stmt.span, &observed))
            }
            _ => list.push(stmt),
        });
        each_stmt_mut(body, &mut |stmt| {
            if let StmtKind::Kernel(kernel) = &mut stmt.kind {
                kernel.private = usage::private(program, kernel).into_iter().collect();
            }
        });
    });
    Vec::new()
}

fn drop_transfers_in_memory(body: &mut Vec<adetran_ir::Stmt>) {
    let mut dropped = BTreeSet::new();
    each_stmt(body, &mut |stmt| match &stmt.kind {
        StmtKind::Pass(pass) if pass.from != View::Host && pass.to != View::Host => {
            dropped.extend([pass.id])
        }
        _ => {}
    });
    rewrite_stmts(body, &mut |stmt, list| match &stmt.kind {
        StmtKind::Pass(pass) if dropped.contains(&pass.id) => {}
        StmtKind::Sync(id) if dropped.contains(id) => {}
        _ => list.push(stmt),
    });
}
