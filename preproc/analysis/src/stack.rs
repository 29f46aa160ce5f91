//! Stacks: arrays that are filled up to a counter, as by `top = top + 1` and `stack(top) = x`.

use crate::linear::{Constraint, Linear, Symbol, System, symbols};
use crate::ssa::{Access, Mode, NodeKind, Ssa, Value};
use std::collections::BTreeSet;

/// A stack's counter is looked for in the subscript and in this many of the nearest conditions.
const NEAREST_CONDITIONS: usize = 4;

/// Conditions under which `read` finds an element that has been pushed since the node `since`.
pub fn pushed(ssa: &Ssa, read: &Access, since: Value) -> Vec<System> {
    let [subscript] = &read.subscripts[..] else { return Vec::new() };
    let conditions =
        ssa.paths.items(read.path).take(NEAREST_CONDITIONS).flat_map(|step| &step.holds);
    let tops: BTreeSet<Symbol> =
        conditions.flat_map(|system| symbols(system)).chain(subscript.variables()).collect();
    let filled = |top: Symbol| {
        let Symbol::Value(counter) = top else { return None };
        let bottom = Linear::constant(bottom(ssa, read, counter, since)?);
        Some(vec![
            Constraint::at_least(subscript, &bottom, 1)?,
            Constraint::at_least(&Linear::variable(top), subscript, 0)?,
        ])
    };
    tops.into_iter().filter_map(filled).collect()
}

/// The number above which all elements up to the counter are written. By induction: each assignment that leads to
/// the counter sets it to a constant, lowers it, or raises it over elements that the same straight code writes.
fn bottom(ssa: &Ssa, read: &Access, counter: Value, since: Value) -> Option<i64> {
    let (mut fresh, mut seen, mut bottom) = (vec![counter], BTreeSet::new(), None);
    while let Some(version) = fresh.pop() {
        let node = &ssa.nodes[version];
        match node.kind {
            _ if version < since => return None,
            _ if !seen.insert(version) => {}
            NodeKind::Gamma { arms, .. } => fresh.extend(arms),
            NodeKind::Mu { entered, next, .. } => fresh.extend(entered.into_iter().chain(next)),
            NodeKind::Eta { last, .. } => fresh.push(last),
            NodeKind::Store { access, .. } if ssa.replaces(access) && version != counter => {
                let Access { scope, straight, .. } = ssa.accesses[access];
                let is_written = |element: &Linear| {
                    ssa.accesses_in(read.var, scope).any(|write| {
                        write.mode == Mode::Write
                            && write.straight == straight
                            && write.subscripts[0] == *element
                    })
                };
                let mut below = node.form.clone();
                while is_written(&below) {
                    below = below.offset(-1)?;
                }
                match below.terms() {
                    [] => bottom = bottom.max(Some(below.constant)),
                    [(Symbol::Value(earlier), 1)] if below.constant <= 0 && *earlier != version => {
                        fresh.push(*earlier)
                    }
                    _ => return None,
                }
            }
            _ => return None,
        }
    }
    bottom
}
