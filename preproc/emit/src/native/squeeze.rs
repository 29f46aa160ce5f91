//! Takes out of COMMON the segment arrays that the host never touches.

use crate::fortran::each_callee;
use adetran_ir::{Callee, Program, Stmt, StmtKind, Storage, VarId, View};
use std::collections::BTreeSet;

/// Later members move by a multiple of this, and so stay aligned.
const ALIGNMENT: u64 = 16;

pub fn squeeze_common(program: &mut Program) {
    // Code that is not at hand relies on the layout.
    let mut is_whole = program.main().is_some();
    let mut on_host = BTreeSet::new();
    for procedure in program.procedures.values() {
        each_callee(&procedure.body, &mut |callee| {
            is_whole &= !matches!(callee, Callee::External(_))
        });
        add_host_variables(&procedure.body, &mut on_host);
    }
    on_host.extend(program.variables.keys().filter(|var| !program[*var].initial.is_empty()));
    for array in program.variables.keys().filter(|_| is_whole) {
        let (Storage::Overlaid { area, offset }, Some(bytes)) =
            (program[array].storage, program[array].bytes())
        else {
            continue;
        };
        if !program[array].is_segment_array()
            || on_host.iter().any(|var| program.overlap(array, *var))
        {
            continue;
        }
        let (end, removed) = (offset + bytes, bytes / ALIGNMENT * ALIGNMENT);
        program[area].bytes -= removed;
        for variable in program.variables.values_mut() {
            match &mut variable.storage {
                Storage::Overlaid { area: other, offset: start }
                    if *other == area && *start >= end =>
                {
                    *start -= removed
                }
                Storage::Overlaid { area: other, offset: start }
                    if *other == area && *start >= offset =>
                {
                    variable.storage = Storage::Saved;
                }
                _ => {}
            }
        }
    }
}

/// Adds the segment arrays whose host view is used, among other variables.
fn add_host_variables(stmts: &[Stmt], found: &mut BTreeSet<VarId>) {
    for stmt in stmts {
        match &stmt.kind {
            StmtKind::Kernel(_) => {}
            StmtKind::Pcast(pcast) => {
                found.extend(
                    pcast
                        .views
                        .iter()
                        .filter(|(_, view)| *view == View::Host)
                        .map(|(array, _)| array),
                );
            }
            StmtKind::Pass(pass) if pass.from == View::Host || pass.to == View::Host => {
                found.extend([pass.array])
            }
            _ => {
                stmt.operands(&mut |operand| {
                    operand.walk(&mut |inner| found.extend(inner.access().map(|(var, _)| var)))
                });
                stmt.bodies().for_each(|body| add_host_variables(body, found));
            }
        }
    }
}
