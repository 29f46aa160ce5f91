//! Whether a call suits the procedure that it reaches.

use crate::jit::Inputs;
use adetran_ir::{Argument, Call, Callee, ProcId, Storage, Type};

fn spelling(ty: Type) -> String {
    let name = match ty {
        Type::Integer(_) => "integer",
        Type::Real(_) => "real",
        Type::Complex(_) => "complex",
        Type::Logical(_) => "logical",
        Type::Character => return "character".into(),
    };
    format!("{name}*{}", ty.bytes())
}

/// `result` is the type that the caller expects of a function.
pub fn link(
    inputs: &Inputs<'_>,
    call: &Call,
    result: Option<&Type>,
    callee: &Callee,
) -> Result<ProcId, String> {
    let program = inputs.program;
    let id = match callee {
        Callee::Defined(id) => *id,
        Callee::Dummy(var) => {
            return Err(format!("`{}` stands for no procedure", program[*var].name));
        }
        Callee::External(name) => {
            return Err(format!(
                "`{name}` is in none of the source files; add its source, or link its library with `adetran build`"
            ));
        }
    };
    let (procedure, name) = (&program[id], &program[id].name);
    match (result, procedure.result.map(|var| program[var].ty)) {
        (Some(_), None) => {
            return Err(format!("`{name}` is a subroutine, but is called as a function"));
        }
        (Some(&wanted), Some(given)) if wanted != given => {
            return Err(format!(
                "`{name}` returns {}, but the caller declares it {}",
                spelling(given),
                spelling(wanted)
            ));
        }
        _ => {}
    }
    let (wanted, given) = (procedure.parameters.len(), call.arguments.len());
    if wanted != given {
        let plural = if wanted == 1 { "" } else { "s" };
        return Err(format!("`{name}` takes {wanted} argument{plural}, but is given {given}"));
    }
    let used = &inputs.survey.used[&id];
    for (&var, argument) in
        procedure.parameters.iter().zip(&call.arguments).filter(|(var, _)| used.contains(var))
    {
        let dummy = &program[var];
        let wanted = (dummy.storage != Storage::ProcedureArgument).then_some(dummy.ty);
        let given = match argument {
            Argument::Value(value) => Some(value.ty),
            Argument::Place(place) | Argument::Section { start: place, .. } => {
                Some(program[place.var].ty)
            }
            Argument::Procedure(_) => None,
        };
        // Old programs pass one work array as several types, and Hollerith text as numbers.
        let reinterprets = given
            .zip(wanted)
            .is_some_and(|(given, _)| dummy.is_array() || given == Type::Character);
        if wanted != given && !reinterprets {
            let [wanted, given] =
                [wanted, given].map(|ty| ty.map_or("a procedure".into(), spelling));
            return Err(format!(
                "argument `{}` of `{name}` is {wanted}, but is given {given}",
                dummy.name
            ));
        }
    }
    Ok(id)
}
