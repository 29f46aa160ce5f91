//! Inlines the calls that lead to or lie within ADETRAN4 parallel blocks, so that no later stage is interprocedural.

mod array;
mod bind;
mod calls;
mod codes;
mod common;
mod expand;
mod frame;
mod inline;
mod loops;
mod returns;
mod segments;
mod unwrap;
mod values;

pub use codes::CODES;

use adetran_ir::*;
use calls::{CallGraph, is_g_unit};
use expand::Expander;
use std::collections::{BTreeSet, HashSet};

type Outcome<T = ()> = Result<T, Box<Diagnostic>>;

/// Afterwards no G unit is left: each procedure that nothing calls holds host statements and `Machine`s, no `pdo`
/// holds a call, and all names of a segment array are one variable. The calls that remain reach no block; those in a
/// `pcast` are to functions without side effects.
pub fn flatten(program: &mut Program) -> Result<(), Vec<Diagnostic>> {
    let graph = CallGraph::new(program).map_err(|error| vec![*error])?;
    if graph.on_machine.is_empty() {
        return Ok(());
    }
    refuse(common::check_segment_arrays(program, &graph))?;
    common::merge_segment_arrays(program);
    let graph = CallGraph::new(program).map_err(|error| vec![*error])?;
    expand_roots(program, &graph)?;
    common::merge_segment_arrays(program);
    drop_inlined(program, &graph);
    // Code without source may declare the COMMON blocks too.
    if program.main().is_some_and(|main| !graph.effects(main).opaque) {
        common::detach_segment_arrays(program);
    }
    for variable in program.variables.values_mut().filter(|variable| variable.is_segment_array()) {
        if variable.storage == Storage::Local {
            variable.storage = Storage::Saved;
        }
    }
    Ok(())
}

/// Empties the routines with parallel blocks that the main program never calls. Flattening keeps them, as roots of
/// their own, so that analysis checks them too.
pub fn drop_uncalled(program: &mut Program) {
    let Some(main) = program.main() else { return };
    for id in program.procedures.keys().filter(|id| *id != main) {
        if any_stmt(&program[id].body, &mut |stmt| matches!(stmt.kind, StmtKind::Machine(..))) {
            empty(program, id);
        }
    }
}

fn expand_roots(program: &mut Program, graph: &CallGraph) -> Result<(), Vec<Diagnostic>> {
    let is_root = |id: &ProcId| !graph.called.contains(id) && graph.effects(*id).leads_to_machine;
    let roots: Vec<ProcId> = program.procedures.keys().filter(is_root).collect();
    let aliases = common::aliases(program, graph);
    let mut replicated = BTreeSet::new();
    // An array may turn out to be needed as replicated data after it has become a segment array.
    loop {
        let mut attempt = program.clone();
        let mut expander = Expander::new(&mut attempt, graph, &aliases);
        expander.promotions.replicated = replicated;
        let bodies: Vec<Vec<Stmt>> = roots.iter().map(|id| expander.root(*id)).collect();
        refuse(expander.errors)?;
        replicated = expander.promotions.replicated;
        if replicated.is_disjoint(&expander.promotions.promoted) {
            *program = attempt;
            roots.iter().zip(bodies).for_each(|(id, body)| program[*id].body = body);
            return Ok(());
        }
    }
}

fn drop_inlined(program: &mut Program, graph: &CallGraph) {
    let roots = program.procedures.keys().filter(|id| !graph.called.contains(id)).collect();
    let needed = graph.reached_from(program, roots);
    for id in program.procedures.keys() {
        let is_plain =
            program[id].kind == ProcedureKind::Plain && !graph.effects(id).leads_to_machine;
        if !needed.contains(&id) && !is_plain {
            empty(program, id);
        }
        if is_g_unit(&program[id]) {
            program[id].kind = ProcedureKind::Plain;
        }
    }
}

fn empty(program: &mut Program, id: ProcId) {
    program[id].body.clear();
    for dummy in std::mem::take(&mut program[id].parameters) {
        program[dummy].region = None;
    }
}

/// A routine that is inlined many times repeats its errors, and the limit on size is met at every level.
fn refuse(mut errors: Vec<Diagnostic>) -> Result<(), Vec<Diagnostic>> {
    let mut seen = HashSet::new();
    errors.retain(|error| {
        seen.insert((error.code.name, (error.code != codes::TOO_LARGE).then_some(error.span)))
    });
    if errors.is_empty() { Ok(()) } else { Err(errors) }
}
