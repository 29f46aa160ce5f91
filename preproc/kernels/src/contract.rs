//! Replaces a segment array that carries nothing from one kernel to another by a private vector.

use crate::Note;
use crate::build::twin;
use crate::usage::{self, Variables};
use adetran_analysis::{Summaries, footprints};
use adetran_ir::{
    Kernel, OperandMut, Program, Stmt, StmtKind, Storage, VarId, each_operand_mut, each_stmt_mut,
};

pub fn contract(program: &mut Program, summaries: &Summaries, notes: &mut Vec<Note>) {
    let mut needed = Variables::new();
    let procedures: Vec<_> =
        program.procedures.values().map(|procedure| procedure.body.clone()).collect();
    procedures.iter().for_each(|body| add_needed(program, summaries, body, &mut needed));
    program.rewrite_bodies(|program, body| {
        each_stmt_mut(body, &mut |stmt| {
            let StmtKind::Kernel(kernel) = &mut stmt.kind else { return };
            for array in &usage::segment_arrays(program, kernel) - &needed {
                notes.push(Note {
                    span: stmt.span,
                    text: format!("`{}` is kept for one segment only", program[array].name),
                });
                to_vector(program, kernel, array);
            }
        })
    });
}

/// Adds the arrays that have to exist whole.
fn add_needed(
    program: &mut Program,
    summaries: &Summaries,
    stmts: &[Stmt],
    needed: &mut Variables,
) {
    for stmt in stmts {
        if let StmtKind::Kernel(kernel) = &stmt.kind {
            let mut trial = (**kernel).clone();
            let vectors: Vec<_> = (&usage::segment_arrays(program, kernel) - needed)
                .into_iter()
                .map(|array| (array, to_vector(program, &mut trial, array)))
                .collect();
            let footprints = footprints(program, summaries, &trial.body, |var| {
                vectors.iter().any(|(_, vector)| *vector == var)
            });
            for (array, vector) in vectors {
                let is_temporary =
                    matches!(program[array].storage, Storage::Local | Storage::Saved)
                        && footprints
                            .get(&vector)
                            .is_some_and(|footprint| footprint.reads.is_empty())
                        && crate::safety::segments_exist(program, kernel, &[array]).as_logical()
                            == Some(true);
                needed.extend((!is_temporary).then_some(array));
            }
        } else {
            stmt.operands(&mut |operand| {
                operand.walk(&mut |operand| needed.extend(operand.access().map(|(var, _)| var)))
            });
            if let StmtKind::Pass(pass) = &stmt.kind {
                needed.insert(pass.array);
            }
            stmt.bodies().for_each(|body| add_needed(program, summaries, body, needed));
        }
    }
}

fn to_vector(program: &mut Program, kernel: &mut Kernel, array: VarId) -> VarId {
    let vector = twin(program, array);
    let parallel =
        kernel.direction.iter().flat_map(|direction| direction.range_axes.iter().rev().copied());
    for axis in parallel {
        program[vector].dims.remove(axis);
        each_operand_mut(&mut kernel.body, &mut |operand| match operand {
            OperandMut::Place(place, _) if place.var == array => {
                drop(place.subscripts.remove(axis))
            }
            _ => {}
        });
    }
    adetran_ir::rename_variables(&mut kernel.body, &|var| if var == array { vector } else { var });
    vector
}
