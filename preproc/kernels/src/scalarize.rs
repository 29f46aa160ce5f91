//! Splits private arrays into one variable for each constant subscript, and gives each loop an index of its own.

use crate::build::twin;
use crate::usage::{self, Variables};
use adetran_ir::{
    Kernel, Operand, OperandMut, Program, Stmt, StmtKind, VarId, each_operand, each_operand_mut,
    each_stmt_mut, rename_variables,
};
use std::collections::BTreeMap;

/// Drops each dimension that only constants within its bounds ever subscript.
pub fn split_arrays(program: &mut Program, kernel: &mut Kernel, private: &Variables) {
    let mut constant: BTreeMap<VarId, Vec<bool>> = BTreeMap::new();
    for stmts in [&kernel.prologue, &kernel.body] {
        each_operand(stmts, &mut |operand| {
            if let Operand::Place(place, _) = operand
                && private.contains(&place.var)
            {
                let dims = &program[place.var].dims;
                let flags = constant.entry(place.var).or_insert_with(|| vec![true; dims.len()]);
                for (flag, (subscript, dim)) in
                    flags.iter_mut().zip(place.subscripts.iter().zip(dims))
                {
                    *flag &= subscript
                        .as_integer()
                        .zip(dim.constant())
                        .is_some_and(|(at, all)| (all.first..=all.last).contains(&at));
                }
            }
        });
    }
    // A run-time error must show the subscripts that the user wrote, so an array that keeps a dimension stays whole.
    constant.retain(|_, flags| !flags.is_empty() && flags.iter().all(|flag| *flag));

    let mut pieces: BTreeMap<(VarId, Vec<i64>), VarId> = BTreeMap::new();
    for stmts in [&mut kernel.prologue, &mut kernel.body] {
        each_operand_mut(stmts, &mut |operand| {
            if let OperandMut::Place(place, _) = operand
                && constant.contains_key(&place.var)
            {
                let at: Vec<i64> = place
                    .subscripts
                    .drain(..)
                    .filter_map(|subscript| subscript.as_integer())
                    .collect();
                place.var = *pieces.entry((place.var, at.clone())).or_insert_with(|| {
                    let piece = twin(program, place.var);
                    program[piece].dims.clear();
                    at.iter()
                        .for_each(|at| program[piece].name += &format!("_{at}").replace('-', "m"));
                    piece
                });
            }
        });
    }
}

/// Keeps one loop whose bounds differ between segments from making every loop over that name look so.
pub fn separate_indices(program: &mut Program, body: &mut [Stmt], private: &Variables) {
    let mut observed = Variables::new();
    usage::add_free_reads(body, &mut Vec::new(), &mut observed);
    each_stmt_mut(body, &mut |stmt| {
        if let StmtKind::Do(range, body) = &mut stmt.kind
            && private.contains(&range.var)
            && !observed.contains(&range.var)
        {
            let (old, new) = (range.var, twin(program, range.var));
            range.var = new;
            rename_variables(body, &|var| if var == old { new } else { var });
        }
    });
}
