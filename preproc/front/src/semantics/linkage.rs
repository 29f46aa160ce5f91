//! Checks each call against the definition of its procedure.

use super::spell;
use crate::codes;
use adetran_ir::*;

pub fn check(program: &Program, diagnostics: &mut Vec<Diagnostic>) {
    let mut check = |call: &Call, result: Option<Type>| {
        if let Callee::Defined(callee) = call.callee {
            diagnostics.extend(check_call(program, call, &program[callee], result));
        }
    };
    for procedure in program.procedures.values() {
        each_stmt(&procedure.body, &mut |stmt| {
            if let StmtKind::Call(call) = &stmt.kind {
                check(call, None);
            }
        });
        each_operand(&procedure.body, &mut |operand| {
            if let Operand::Value(Expr { kind: ExprKind::Call(call), ty }) = operand {
                check(call, Some(*ty));
            }
        });
    }
}

pub fn wrong_count(name: &str, wanted: usize, given: usize, span: Span) -> Diagnostic {
    let plural = if wanted == 1 { "" } else { "s" };
    Diagnostic::error(
        codes::CALL,
        span,
        format!("`{name}` takes {wanted} argument{plural}, not {given}"),
    )
}

fn check_call(
    program: &Program,
    call: &Call,
    callee: &Procedure,
    expected: Option<Type>,
) -> Option<Diagnostic> {
    let name = &callee.name;
    let error = |message: String| {
        Diagnostic::error(codes::CALL, call.span, message).label(callee.span, "defined here")
    };
    match (expected, callee.result.map(|result| &program[result])) {
        (None, Some(_)) => {
            return Some(error(format!(
                "`{name}` has a result or alternate returns, and this call takes neither"
            )));
        }
        (Some(_), None) => {
            return Some(error(format!(
                "`{name}` is a subroutine, with no result and no alternate return"
            )));
        }
        (Some(expected), Some(result)) if expected != result.ty => {
            let error = error(format!(
                "`{name}` returns {}, but this unit takes it to be {}",
                spell(result.ty),
                spell(expected)
            ));
            return Some(error.help(format!("declare `{} {name}` in this unit", spell(result.ty))));
        }
        (_, Some(Variable { length: Some(length), .. })) if call.length != Some(*length) => {
            return Some(error(format!(
                "`{name}` returns {length} characters, but this unit declares another length"
            )));
        }
        _ => {}
    }
    if call.arguments.len() != callee.parameters.len() {
        return Some(
            wrong_count(name, callee.parameters.len(), call.arguments.len(), call.span)
                .label(callee.span, "defined here"),
        );
    }
    let problems =
        call.arguments.iter().zip(&callee.parameters).filter_map(|(argument, parameter)| {
            check_argument(program, call, argument, &program[*parameter])
        });
    problems.min_by_key(|problem| problem.severity == Severity::Warning)
}

fn check_argument(
    program: &Program,
    call: &Call,
    argument: &Argument,
    parameter: &Variable,
) -> Option<Diagnostic> {
    let (given, span) = match argument {
        Argument::Value(value) => (Some(value.ty), call.span),
        Argument::Place(place) | Argument::Section { start: place, .. } => {
            (Some(program[place.var].ty), place.span)
        }
        Argument::Procedure(_) => (None, call.span),
    };
    let wanted = Some(parameter.ty).filter(|_| parameter.storage != Storage::ProcedureArgument);
    if given == wanted {
        return None;
    }
    let describe = |ty: Option<Type>| ty.map_or("a procedure".to_owned(), spell);
    let message = format!(
        "the argument `{}` is {}, but is given {}",
        parameter.name,
        describe(wanted),
        describe(given)
    );
    // Old programs lend arrays of one numeric type as work space of another.
    let is_storage = |ty: Option<Type>| ty.is_some_and(|ty| ty != Type::Character);
    let problem = match (is_storage(given) && is_storage(wanted), wanted) {
        (true, _) if parameter.is_array() => return None,
        (true, _) => Diagnostic::warning(codes::CALL, span, message)
            .help("nothing is converted: the procedure sees the same bytes as another type"),
        (false, None) => Diagnostic::error(codes::CALL, span, message)
            .help("the caller must declare the procedure EXTERNAL or INTRINSIC"),
        (false, _) => Diagnostic::error(codes::CALL, span, message),
    };
    Some(problem.label(parameter.span, "declared here"))
}
