//! Gives one variable to storage that COMMON or EQUIVALENCE lets several names share.

use crate::array::{Array, Window};
use crate::calls::{CallGraph, is_g_unit};
use crate::codes;
use crate::frame::Binding;
use crate::loops::Loops;
use adetran_ir::*;
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// The members of each area.
fn areas(program: &Program) -> BTreeMap<AreaId, Vec<VarId>> {
    let mut areas = BTreeMap::<AreaId, Vec<VarId>>::new();
    for (var, variable) in &program.variables {
        if let Storage::Overlaid { area, .. } = variable.storage {
            areas.entry(area).or_default().push(var);
        }
    }
    areas
}

fn offset(variable: &Variable) -> u64 {
    if let Storage::Overlaid { offset, .. } = variable.storage { offset } else { 0 }
}

pub fn same_elements(a: &Variable, b: &Variable) -> bool {
    (a.ty, a.length) == (b.ty, b.length)
}

/// Each segment array in COMMON, with its other names.
fn segment_names(program: &Program) -> Vec<(VarId, Vec<VarId>)> {
    let mut found = Vec::new();
    for mut members in areas(program).into_values() {
        while let Some(at) = members.iter().position(|var| program[*var].is_segment_array()) {
            let array = members.remove(at);
            found.push((
                array,
                members.extract_if(.., |var| program.overlap(array, *var)).collect(),
            ));
        }
    }
    found
}

pub fn check_segment_arrays(program: &Program, graph: &CallGraph) -> Vec<Diagnostic> {
    let mut errors = Vec::new();
    let mut host_names = HashMap::new();
    for (array, others) in segment_names(program) {
        errors.extend(
            others.iter().find_map(|other| disagreement(&program[array], &program[*other])),
        );
        let replicated = others.into_iter().filter(|other| !program[*other].is_segment_array());
        host_names.extend(replicated.map(|other| (other, array)));
    }
    for procedure in graph.on_machine.iter().map(|id| &program[*id]) {
        each_operand(&procedure.body, &mut |operand| {
            if let Operand::Place(place, _) = operand
                && let Some(array) = host_names.remove(&place.var)
            {
                errors.push(out_of_reach(procedure, place.span, &program[array]));
            }
        });
    }
    errors
}

fn disagreement(array: &Variable, other: &Variable) -> Option<Diagnostic> {
    let extents = |variable: &Variable| -> Vec<u64> {
        variable.shape().into_iter().flatten().map(Interval::len).collect()
    };
    let what = if array.storage != other.storage {
        "place in COMMON"
    } else if !same_elements(array, other) {
        "type"
    } else if extents(array) != extents(other)
        || other.is_segment_array() && array.dims != other.dims
    {
        "shape"
    } else if other.is_segment_array() && array.region != other.region {
        "region"
    } else {
        return None;
    };
    let message =
        format!("`{}` overlays the segment array `{}` with another {what}", other.name, array.name);
    let error = Diagnostic::error(codes::SEGMENT_ARRAY_MISMATCH, other.span, message)
        .label(other.span, format!("another {what}"))
        .label(array.span, "the segment array")
        .help("declare the COMMON block in one include file");
    Some(error)
}

fn out_of_reach(procedure: &Procedure, span: Span, array: &Variable) -> Diagnostic {
    let message =
        format!("`{}` uses the segment array `{}` as replicated data", procedure.name, array.name);
    let help = match is_g_unit(procedure) {
        true => "give this unit the same region and declaration",
        false => {
            "pass it a segment as an argument, from a `pdo`; or copy the elements with `pcast`"
        }
    };
    Diagnostic::error(codes::SEGMENT_ARRAY_OUT_OF_REACH, span, message)
        .label(span, "this runs on the machine")
        .label(array.span, "the segment array")
        .help(help)
}

/// Leaves one variable for each segment array in COMMON, in all procedures.
pub fn merge_segment_arrays(program: &mut Program) {
    let mut merged = HashMap::new();
    for (array, others) in segment_names(program) {
        for other in others {
            let lower = |var: VarId| program[var].dims.iter().map(|dim| dim.lower.clone());
            let shifts: Vec<Expr> =
                lower(array).zip(lower(other)).map(|(to, from)| to - from).collect();
            merged.insert(other, (array, shifts));
            let unused = Variable::local(program[other].name.clone(), Type::INTEGER, &[]);
            let initial = std::mem::replace(&mut program[other], unused).initial;
            program[array].initial.extend(initial);
        }
        program[array].initial.sort_by_key(|initial| initial.start);
    }
    program.rewrite_bodies(|_, body| {
        each_operand_mut(body, &mut |operand| {
            if let OperandMut::Place(place, _) = operand
                && let Some((array, shifts)) = merged.get(&place.var)
            {
                place.var = *array;
                for (subscript, shift) in place.subscripts.iter_mut().zip(shifts) {
                    *subscript = subscript.clone() + shift.clone();
                }
            }
        });
    });
}

/// Takes the segment arrays out of COMMON, so that one which the host never touches needs no room there.
pub fn detach_segment_arrays(program: &mut Program) {
    for (area, members) in areas(program) {
        let (arrays, others): (Vec<VarId>, Vec<VarId>) =
            members.into_iter().partition(|var| program[*var].is_segment_array());
        // Whole words go, so that the other members stay aligned.
        let holes: Vec<(u64, u64)> = (arrays.iter().map(|var| &program[*var]))
            .map(|array| (offset(array), array.bytes().unwrap_or(0) / 8 * 8))
            .collect();
        let moved =
            |at: u64| at - holes.iter().filter(|hole| hole.0 < at).map(|hole| hole.1).sum::<u64>();
        for var in others {
            program[var].storage = Storage::Overlaid { area, offset: moved(offset(&program[var])) };
        }
        program[area].bytes = moved(program[area].bytes);
        arrays.into_iter().for_each(|var| program[var].storage = Storage::Saved);
    }
}

/// What the names of replicated storage stand for in the root procedures.
pub fn aliases(program: &Program, graph: &CallGraph) -> HashMap<VarId, Binding> {
    let mut on_machine = BTreeSet::new();
    let mut must_stay = BTreeSet::new();
    for id in &graph.on_machine {
        each_access(&program[*id].body, &mut |var, _| _ = on_machine.insert(var));
    }
    for procedure in program.procedures.values() {
        must_stay.extend(crate::frame::needed_as_variables(&procedure.body));
    }
    let mut aliases = HashMap::new();
    for mut members in areas(program).into_values() {
        // The machine's names come first, and of those the largest.
        members.sort_by_key(|var| {
            std::cmp::Reverse((on_machine.contains(var), program[*var].bytes()))
        });
        let mut holders = HashMap::new();
        let mut arrays: Vec<VarId> = Vec::new();
        for var in members {
            let variable = &program[var];
            let key = (offset(variable), variable.ty, variable.length, variable.shape());
            let may_move = on_machine.contains(&var) && !must_stay.contains(&var);
            let part = || {
                arrays.iter().filter(|_| may_move).find_map(|array| part_of(program, var, *array))
            };
            if let Some(binding) = part() {
                aliases.insert(var, binding);
            } else if let Some(holder) = holders.get(&key) {
                aliases.insert(var, Binding::variable(*holder, program));
            } else {
                holders.insert(key, var);
                if variable.is_array() && on_machine.contains(&var) {
                    arrays.push(var);
                }
            }
        }
    }
    aliases
}

/// `var` in terms of an array of the same type that covers it.
fn part_of(program: &Program, var: VarId, array: VarId) -> Option<Binding> {
    let (part, whole) = (&program[var], &program[array]);
    let bytes = offset(part).checked_sub(offset(whole))?;
    let fits = same_elements(part, whole) && part.ty != Type::Character;
    if !fits || bytes % part.ty.bytes() != 0 || bytes + part.bytes()? > whole.bytes()? {
        return None;
    }
    let mut number = bytes / part.ty.bytes();
    let mut start = Vec::new();
    for bounds in whole.shape()? {
        start.push(Expr::integer(bounds.first + number.checked_rem(bounds.len())? as i64));
        number /= bounds.len();
    }
    let whole = Array::variable(array, program);
    if !part.is_array() {
        return whole
            .element(Ref::element(array, start), program, &Loops::default())
            .ok()
            .map(Binding::Scalar);
    }
    let window = Window::rest_of(whole, start, part.span);
    Some(Binding::Array(Array::over(window, var, part.dims.clone())))
}

/// Whether a host variable can become a segment array without changing what any other name for its storage means.
pub fn stands_alone(program: &Program, graph: &CallGraph, var: VarId) -> bool {
    if !matches!(program[var].storage, Storage::Overlaid { .. }) {
        return true;
    }
    let mut names = program.variables.iter().filter(|(other, _)| program.overlap(var, *other));
    names.all(|(other, variable)| {
        (variable.storage, &variable.dims) == (program[var].storage, &program[var].dims)
            && same_elements(variable, &program[var])
            && !graph.on_machine.iter().any(|id| graph.effects(*id).named.contains(&other))
    })
}
