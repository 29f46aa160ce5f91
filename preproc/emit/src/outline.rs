//! Moves statements into a subroutine of their own.

use crate::fortran::each_callee;
use adetran_ir::{Argument, Call, Callee, Operand, Procedure, ProcedureKind, Program, Ref, Span};
use adetran_ir::{Stmt, StmtKind, Storage, VarId, each_access};
use std::collections::BTreeSet;

/// The variables that the statements name, and those in the bounds of these.
pub fn free_variables(program: &Program, stmts: &[Stmt]) -> BTreeSet<VarId> {
    let mut found = BTreeSet::new();
    each_access(stmts, &mut |var, _| _ = found.insert(var));
    each_callee(stmts, &mut |callee| {
        if let Callee::Dummy(var) = callee {
            found.insert(*var);
        }
    });
    found.clone().into_iter().for_each(|var| found.extend(bound_variables(program, var)));
    found
}

/// The variables in an array's bounds.
fn bound_variables(program: &Program, array: VarId) -> Vec<VarId> {
    let mut found = Vec::new();
    for bound in program[array].dims.iter().flat_map(|dim| dim.upper.iter().chain([&dim.lower])) {
        Operand::Value(bound)
            .walk(&mut |operand| found.extend(operand.access().map(|(var, _)| var)));
    }
    found
}

/// Adds a subroutine with this body, which must not return or jump out, and gives the call of it.
///
/// Its arguments are the body's free variables, less those that it can reach as they are (saved or in COMMON) and
/// those that `stays_inside`. They keep their ids: the printer declares a procedure's parameters as dummies.
pub fn outline(
    program: &mut Program,
    name: &str,
    body: Vec<Stmt>,
    span: Span,
    stays_inside: impl Fn(VarId) -> bool,
) -> Stmt {
    let is_global =
        |var: VarId| matches!(program[var].storage, Storage::Saved | Storage::Overlaid { .. });
    let mut parameters = Vec::from_iter(free_variables(program, &body));
    parameters.retain(|var| !is_global(*var) && !stays_inside(*var));
    let arguments = parameters.iter().map(|var| match program[*var].storage {
        Storage::ProcedureArgument => Argument::Procedure(Callee::Dummy(*var)),
        _ => Argument::Place(Ref::whole(*var)),
    });
    let arguments = arguments.collect();
    let (name, kind) = (name.to_owned(), ProcedureKind::Plain);
    let id =
        program.procedures.push(Procedure { name, kind, parameters, result: None, body, span });
    StmtKind::Call(Call { callee: Callee::Defined(id), arguments, length: None, span }).at(span)
}
