//! Old programs declare `a(1)` for `a(*)`, which a compiler that checks bounds would take at its word.

use adetran_ir::{Access, Interval, Operand, Program, Storage, each_operand};
use std::collections::BTreeSet;

pub fn assume_sizes(program: &mut Program) {
    // Where an array stands whole, as in an I/O list, its declared size counts.
    let mut sized = BTreeSet::new();
    for procedure in program.procedures.values() {
        each_operand(&procedure.body, &mut |operand| match operand {
            Operand::Place(place, access)
                if place.subscripts.is_empty() && *access != Access::Passed =>
            {
                sized.extend([place.var])
            }
            _ => {}
        });
    }
    for (var, variable) in &mut program.variables {
        if let Some(last) = variable.dims.last_mut()
            && last.constant() == Some(Interval::new(1, 1))
            && variable.storage == Storage::Argument
            && !sized.contains(&var)
        {
            last.upper = None;
        }
    }
}
