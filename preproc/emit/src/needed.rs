//! Which procedures are worth printing.

use crate::fortran::each_callee;
use adetran_ir::{Callee, ProcId, Program};
use std::collections::BTreeSet;

/// All but those that flattening has emptied.
pub fn needed_procedures(program: &Program) -> BTreeSet<ProcId> {
    let mut needed = BTreeSet::from_iter(program.main());
    for (id, procedure) in &program.procedures {
        needed.extend((!procedure.body.is_empty()).then_some(id));
        each_callee(&procedure.body, &mut |callee| {
            if let Callee::Defined(id) = callee {
                needed.insert(*id);
            }
        });
    }
    needed
}
