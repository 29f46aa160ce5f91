//! The stages that every command shares, from source files to the plan.

use crate::failure::Result;
use crate::source::{Arguments, Source};
use adetran_ir::{Diagnostic, Program};

/// Stages 1 to 4.
pub fn plan(arguments: &Arguments) -> Result<Source> {
    place(arguments, flatten(arguments)?)
}

/// The front end and flattening.
pub fn flatten(arguments: &Arguments) -> Result<Source> {
    apply(arguments, arguments.compile()?, adetran_flatten::flatten)
}

/// Analysis and transfers.
pub fn place(arguments: &Arguments, flattened: Source) -> Result<Source> {
    apply(arguments, flattened, |program| {
        adetran_analysis::analyze(program)?;
        adetran_flatten::drop_uncalled(program);
        adetran_transfers::place(program);
        adetran_transfers::verify(program)
    })
}

/// The program as it is written, if no stage refuses it.
pub fn checked(arguments: &Arguments) -> Result<Source> {
    apply(arguments, arguments.compile()?, |program| check(program))
}

/// Whatever the stages after the front end have against a program.
pub fn check(program: &Program) -> Verdict {
    let mut program = program.clone();
    adetran_flatten::flatten(&mut program)?;
    adetran_analysis::analyze(&mut program)
}

type Verdict = std::result::Result<(), Vec<Diagnostic>>;

fn apply(
    arguments: &Arguments,
    mut source: Source,
    stage: impl FnOnce(&mut Program) -> Verdict,
) -> Result<Source> {
    match stage(&mut source.program) {
        Ok(()) => Ok(source),
        Err(errors) => Err(arguments.fail(&source.sources, &errors)),
    }
}
