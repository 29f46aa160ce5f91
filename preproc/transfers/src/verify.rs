//! Proves that every view is valid at every use.

use crate::graph::Graph;
use crate::validity::{State, Step, Validity, Violation};
use adetran_ir::*;

adetran_ir::codes! {
    /// The compiler's check of its own plan found a path on which a view is read while it is stale or in flight. This
    /// is a fault in adetran, not in the program; please report it with the source.
    INVALID_PLAN = "E0601";
}

/// Accepts a plan, and whatever later stages make of it.
pub fn verify(program: &Program) -> Result<(), Vec<Diagnostic>> {
    let validity = Validity::new(program);
    let mut errors = Vec::new();
    for procedure in program.procedures.values().filter(|procedure| crate::is_root(procedure)) {
        let graph = Graph::new(&procedure.body);
        let steps = graph
            .nodes
            .iter()
            .map(|node| node.stmt.map(|stmt| validity.steps(stmt)).unwrap_or_default());
        let steps: Vec<Vec<Step>> = steps.collect();
        let violations = validity
            .states
            .iter()
            .filter_map(|(array, start)| follow(&graph, &steps, *array, start));
        errors.extend(
            violations
                .map(|found| Diagnostic::error(INVALID_PLAN, found.span, found.message(program))),
        );
    }
    if errors.is_empty() { Ok(()) } else { Err(errors) }
}

/// States only get worse as paths are added, so a violation found on the way is final.
fn follow(graph: &Graph, steps: &[Vec<Step>], array: VarId, start: &State) -> Option<Violation> {
    let mut after: Vec<Option<State>> = vec![None; steps.len()];
    let mut violation = None;
    graph.settle(true, |at, node| {
        let mut paths = node.predecessors.iter().filter_map(|from| after[*from].as_ref());
        let first = if at == 0 { Some(start) } else { paths.next() };
        let Some(first) = first.filter(|_| violation.is_none()) else { return false };
        let mut state = paths.fold(first.clone(), State::meet);
        violation = steps[at]
            .iter()
            .filter(|step| step.array == array)
            .find_map(|step| state.apply(step).err());
        let changed = after[at].as_ref() != Some(&state);
        after[at] = Some(state);
        changed
    });
    violation
}
