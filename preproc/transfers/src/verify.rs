//! Proves that every view is valid at every use.

use crate::graph::Graph;
use crate::validity::{State, Step, Validity, Violation};
use adetran_ir::*;
use std::collections::BTreeMap;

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
        let mut steps = BTreeMap::<VarId, Vec<(usize, Step)>>::new();
        for (at, node) in graph.nodes.iter().enumerate() {
            for step in node.stmt.into_iter().flat_map(|stmt| validity.steps(stmt)) {
                steps.entry(step.array).or_default().push((at, step));
            }
        }
        for (array, steps) in steps {
            let found = follow(&graph, &steps, &validity.states[&array]);
            errors.extend(
                found.map(|found| {
                    Diagnostic::error(INVALID_PLAN, found.span, found.message(program))
                }),
            );
        }
    }
    if errors.is_empty() { Ok(()) } else { Err(errors) }
}

/// States only get worse as paths are added, so a violation found on the way is final.
fn follow(graph: &Graph, steps: &[(usize, Step)], start: &State) -> Option<Violation> {
    let (graph, nodes) = graph.around(&Vec::from_iter(steps.iter().map(|(at, _)| *at)));
    let mut steps_at = vec![Vec::new(); graph.nodes.len()];
    nodes.into_iter().zip(steps).for_each(|(at, (_, step))| steps_at[at].push(step));
    let mut after: Vec<Option<State>> = vec![None; graph.nodes.len()];
    let mut violation = None;
    graph.settle(true, |at, node| {
        let mut paths = node.predecessors.iter().filter_map(|from| after[*from].as_ref());
        let first = if at == 0 { Some(start) } else { paths.next() };
        let Some(first) = first.filter(|_| violation.is_none()) else { return false };
        let mut state = paths.fold(first.clone(), State::meet);
        violation = steps_at[at].iter().find_map(|step| state.apply(step).err());
        let changed = after[at].as_ref() != Some(&state);
        after[at] = Some(state);
        changed
    });
    violation
}
