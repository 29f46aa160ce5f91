//! Turns ADETRAN4 parallel blocks into loop nests over tiles of segments.

pub mod build;
mod contract;
mod deal;
mod fuse;
mod height;
mod privatize;
mod propagate;
mod prune;
mod reduce;
mod rotate;
mod safety;
mod scalarize;
mod straighten;
mod tally;
mod tile;
pub mod usage;

pub use privatize::final_indices;
pub use tile::Variation;

use adetran_analysis::{Bounds, Summaries};
use adetran_ir::{
    Kernel, Program, Span, Stmt, StmtKind, View, each_stmt, each_stmt_mut, rewrite_stmts,
};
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
    let mut notes = Vec::new();
    let observed = usage::observed_indices(program);
    program.rewrite_bodies(|program, body| {
        if options.target == Target::Threads {
            drop_transfers_in_memory(body);
        }
        rewrite_stmts(body, &mut |stmt, list| match stmt.kind {
            StmtKind::Pdo(block) => {
                list.extend(privatize::privatize(program, *block, stmt.span, &observed))
            }
            StmtKind::Pcast(ref pcast) => {
                let indices =
                    privatize::final_indices(program, &pcast.ranges, &observed, stmt.span);
                list.extend([stmt].into_iter().chain(indices));
            }
            _ => list.push(stmt),
        });
    });
    if options.optimize && !options.check_bounds {
        optimize(program, options, &mut notes);
    }
    each_kernel(program, |program, kernel| {
        kernel.private = usage::private(program, kernel).into_iter().collect();
        if let Some(tile) = &kernel.tile {
            kernel.private.retain(|var| tile.stages.iter().all(|stage| stage.buffer != *var));
            kernel.private.extend(tile.stages.iter().map(|stage| stage.buffer).chain([tile.live]));
        }
    });
    notes
}

fn optimize(program: &mut Program, options: &Options, notes: &mut Vec<Note>) {
    let summaries = Summaries::new(program);
    each_kernel(program, simplify);
    program.rewrite_bodies(|program, body| fuse::fuse(program, body, notes));
    rotate::rotate(program, notes);
    contract::contract(program, &summaries, notes);
    program.rewrite_bodies(|program, body| {
        rewrite_stmts(body, &mut |stmt, list| {
            let StmtKind::Kernel(kernel) = &stmt.kind else { return list.push(stmt) };
            let span = stmt.span;
            match tile::tile(program, &summaries, kernel, options.target) {
                Ok(tiled) => {
                    notes.push(Note { span, text: tiled.note });
                    let fast = StmtKind::Kernel(Box::new(tiled.kernel)).at(span);
                    list.push(match tiled.condition.as_logical() {
                        Some(true) => fast,
                        _ => StmtKind::If(
                            tiled.condition,
                            vec![fast],
                            build::duplicate(program, &[stmt]),
                        )
                        .at(span),
                    });
                }
                Err(reason) => {
                    notes.push(Note { span, text: format!("one segment at a time: {reason}") });
                    list.push(stmt);
                }
            }
        });
        height::reduce_height(program, body, options.reassociate, notes);
    });
}

fn simplify(program: &mut Program, kernel: &mut Kernel) {
    straighten::straighten(&mut kernel.body);
    // Splitting arrays shows more constants, and constants split more arrays.
    for _ in 0..2 {
        let private = usage::private(program, kernel);
        propagate::propagate(program, &private, &mut kernel.prologue);
        propagate::propagate(program, &private, &mut kernel.body);
        let named: usage::Variables = kernel.written.iter().map(|range| range.var).collect();
        prune::prune(program, &(&private - &named), &bounds_in(kernel), &mut kernel.body);
        scalarize::split_arrays(program, kernel, &private);
    }
    let private = usage::private(program, kernel);
    if kernel.direction.is_some() {
        scalarize::separate_indices(program, &mut kernel.body, &private);
    }
}

fn bounds_in(kernel: &Kernel) -> Bounds {
    kernel.ranges.iter().fold(Bounds::default(), |bounds, range| bounds.within(range))
}

fn each_kernel(program: &mut Program, mut visit: impl FnMut(&mut Program, &mut Kernel)) {
    program.rewrite_bodies(|program, body| {
        each_stmt_mut(body, &mut |stmt| {
            if let StmtKind::Kernel(kernel) = &mut stmt.kind {
                visit(program, kernel);
            }
        })
    });
}

fn drop_transfers_in_memory(body: &mut Vec<Stmt>) {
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
