//! Checks subscripts in the terms of the source.

use adetran_ir::{Expr, Op, OperandMut, Program, Storage, each_operand_mut};

/// Wraps every subscript whose bounds are constants. The Fortran compiler checks the others.
pub fn check_subscripts(program: &mut Program) {
    program.rewrite_bodies(|program, body| {
        each_operand_mut(body, &mut |operand| {
            let OperandMut::Place(place, _) = operand else { return };
            let variable = &program[place.var];
            for (subscript, dim) in place.subscripts.iter_mut().zip(&variable.dims) {
                // Old programs declare `a(1)` for an assumed size.
                let is_meant = |bounds: &adetran_ir::Interval| {
                    variable.storage != Storage::Argument || bounds.len() > 1
                };
                if let Some(bounds) = dim.constant().filter(is_meant) {
                    let operands = vec![
                        subscript.clone(),
                        Expr::integer(bounds.first),
                        Expr::integer(bounds.last),
                    ];
                    *subscript = Expr::apply(Op::InBounds(place.var), operands, subscript.ty);
                    subscript.fold_root();
                }
            }
        });
    });
}
