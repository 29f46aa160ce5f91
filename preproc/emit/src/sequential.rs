//! The sequential reading of a program, as plain Fortran.

use crate::fortran::{Form, Line, Plain, Printer};
use adetran_ir::{Expr, Program, Ref, Stmt, StmtKind, Storage, VarId, Variable, rewrite_stmts};

/// Prints the front end's program.
pub fn sequential(mut program: Program) -> Vec<u8> {
    program.rewrite_bodies(|program, body| {
        rewrite_stmts(body, &mut |stmt, out| restore_private(program, stmt, out));
    });
    crate::assumed::assume_sizes(&mut program);
    let printer = Printer::new(&program, Form::Free);
    let units = program.procedures.keys().map(|id| printer.procedure(id, &mut Plain)).collect();
    printer
        .finish(vec![Line::Comment("The sequential reading of an ADETRAN4 program.".into())], units)
}

/// Each segment starts from the values that `private` variables had at `pdo`, and `pend` restores them.
fn restore_private(program: &mut Program, mut stmt: Stmt, out: &mut Vec<Stmt>) {
    let mut restores = Vec::new();
    if let StmtKind::Pdo(block) = &mut stmt.kind {
        for var in block.declared_private.iter().copied() {
            let before = program.variables.push(Variable {
                name: format!("{}_before", program[var].name),
                storage: Storage::Local,
                initial: Vec::new(),
                ..program[var].clone()
            });
            let copy = |to: VarId, from: VarId| {
                StmtKind::Assign(Ref::whole(to), Expr::variable(from, program)).at(stmt.span)
            };
            out.push(copy(before, var));
            restores.push(copy(var, before));
        }
        block.body.splice(0..0, restores.clone());
    }
    out.push(stmt);
    out.extend(restores);
}
