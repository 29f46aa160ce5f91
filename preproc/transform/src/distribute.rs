//! Loop distribution: the statements on each cycle of dependences get a loop of their own.

use crate::legality::{acts, jump_out_of};
use crate::loops::Loop;
use crate::{Change, Checked};
use adetran_analysis::Dependence;
use adetran_ir::{Span, Stmt, StmtKind, VarId};
use petgraph::algo::condensation;
use petgraph::graph::{DiGraph, NodeIndex};
use std::collections::BTreeSet;
use std::ops::Range;

/// A statement of the body with all that is inside it, and with those after it that do nothing.
struct Part<'a> {
    text: Range<usize>,
    stmts: &'a [Stmt],
}

/// From one part to another.
struct Edge {
    from: usize,
    to: usize,
    /// Whether a loop that holds both ends is serial.
    serializes: bool,
}

pub fn distribute(target: Loop) -> Checked {
    let control = target.control()?;
    let parts = parts(&target);
    if parts.len() < 2 {
        return Err(target.misshapen("the loop holds only one statement"));
    }
    if let Some(jump) = parts.iter().find_map(|part| jump_out_of(part.stmts)) {
        return Err(target.refusal(
            "a jump ties the statements of the loop together",
            jump,
            "this one",
        ));
    }
    if target.effects(target.body).stops {
        target.check_no_actions()?;
    }
    let dependences = shared_dependences(&target);
    let edges = edges(&target, &parts, &dependences);
    let cycles = cycles_in_order(parts.len(), &edges);
    if cycles.len() < 2 {
        let backward = dependences.iter().zip(&edges).find(|(_, edge)| edge.to < edge.from);
        return Err(match backward {
            Some((dependence, _)) => target.blocked_by("distribution would reverse", dependence),
            None => target.misshapen("the input and output of the loop must stay in order"),
        });
    }
    let merged = merged(&cycles, &edges);
    Ok(Change::new(target, |writer| {
        for group in if merged.len() > 1 { merged } else { cycles } {
            writer.do_loop(&control, |writer| {
                group.iter().for_each(|part| writer.statements(parts[*part].text.clone()));
            });
        }
    }))
}

fn parts<'a>(target: &Loop<'a>) -> Vec<Part<'a>> {
    let mut parts: Vec<Part> = Vec::new();
    let (mut next, mut rest) = (target.opener + 1, target.body);
    let mut start = next;
    while next <= target.closer() {
        let last = target.end_of(next);
        next = last + 1;
        let end = target.unit.statements[last].span.end;
        let (stmts, after) =
            rest.split_at(rest.iter().take_while(|stmt| stmt.span.start < end).count());
        rest = after;
        if stmts.iter().any(|stmt| !matches!(stmt.kind, StmtKind::Tuning(_))) {
            parts.push(Part { text: start..next, stmts });
            start = next;
        }
    }
    parts.last_mut().into_iter().for_each(|last| last.text.end = next);
    parts
}

/// Without those on a temporary that only inner loops use, each for itself.
fn shared_dependences(target: &Loop) -> Vec<Dependence> {
    let effects: Vec<_> = target.body.chunks(1).map(|stmt| target.effects(stmt)).collect();
    let keeps_to_itself = |stmt: &Stmt, var| {
        let StmtKind::Do(range, _) = &stmt.kind else { return false };
        let bounds = [&range.first, &range.last, &range.step];
        !bounds.iter().any(|bound| {
            target.subject.summaries.value_effects(target.subject.program, bound).touches(var)
        }) && !target.flow.reads_old_value(stmt, var)
    };
    let is_confined = |var: &VarId| {
        let mut users =
            target.body.iter().zip(&effects).filter(|(_, effects)| effects.touches(*var));
        !target.flow.live_after(target.stmt, *var)
            && users.all(|(stmt, _)| keeps_to_itself(stmt, *var))
    };
    let confined: BTreeSet<_> =
        target.effects(target.body).writes.into_iter().filter(is_confined).collect();
    let mut dependences = target.flow.dependences(target.stmt);
    dependences.retain(|dependence| !confined.contains(&dependence.var));
    dependences
}

/// One for each dependence, in their order, and then a ring through the parts that do input or output.
fn edges(target: &Loop, parts: &[Part], dependences: &[Dependence]) -> Vec<Edge> {
    let part_of = |span: Span| {
        let starts_before =
            |part: &Part| target.unit.statements[part.text.start].span.start <= span.start;
        parts.partition_point(starts_before).saturating_sub(1)
    };
    let is_private = |var: VarId| {
        let is_result =
            target.subject.program[var].is_array() && target.flow.live_after(target.stmt, var);
        !is_result && !target.flow.reads_old_value(target.stmt, var)
    };
    let of_data = dependences.iter().map(|dependence| Edge {
        from: part_of(dependence.source),
        to: part_of(dependence.sink),
        serializes: dependence.carrier() == Some(0) && !is_private(dependence.var),
    });
    let acting: Vec<_> =
        (0..parts.len()).filter(|part| acts(&target.effects(parts[*part].stmts))).collect();
    let ring = acting.iter().zip(acting.iter().cycle().skip(1));
    of_data.chain(ring.map(|(&from, &to)| Edge { from, to, serializes: true })).collect()
}

/// The strongly connected sets of parts, as near to the order of the text as the edges allow.
fn cycles_in_order(parts: usize, edges: &[Edge]) -> Vec<BTreeSet<usize>> {
    let mut graph = DiGraph::<usize, ()>::new();
    let nodes: Vec<_> = (0..parts).map(|part| graph.add_node(part)).collect();
    graph.extend_with_edges(edges.iter().map(|edge| (nodes[edge.from], nodes[edge.to])));
    let cycles = condensation(graph, true);
    let mut waiting: BTreeSet<NodeIndex> = cycles.node_indices().collect();
    let next = || {
        let is_ready = |cycle: &NodeIndex| {
            cycles
                .neighbors_directed(*cycle, petgraph::Incoming)
                .all(|before| !waiting.contains(&before))
        };
        let first = waiting
            .iter()
            .copied()
            .filter(is_ready)
            .min_by_key(|cycle| cycles[*cycle].iter().min())?;
        waiting.remove(&first);
        Some(cycles[first].iter().copied().collect())
    };
    std::iter::from_fn(next).collect()
}

/// Joins neighbours that are both serial, or that stay parallel together.
fn merged(cycles: &[BTreeSet<usize>], edges: &[Edge]) -> Vec<BTreeSet<usize>> {
    let is_serial = |group: &BTreeSet<usize>| {
        edges
            .iter()
            .any(|edge| edge.serializes && group.contains(&edge.from) && group.contains(&edge.to))
    };
    let mut groups: Vec<BTreeSet<usize>> = Vec::new();
    for cycle in cycles {
        match groups.last_mut() {
            Some(last)
                if (is_serial(last) && is_serial(cycle)) || !is_serial(&(&*last | cycle)) =>
            {
                last.extend(cycle)
            }
            _ => groups.push(cycle.clone()),
        }
    }
    groups
}
