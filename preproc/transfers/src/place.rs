//! Makes a plan of a flattened, analysed program.

use crate::array_plan::{ArrayPlan, Use};
use crate::graph::{Graph, Position, is_followed};
use crate::syncs::place_syncs;
use crate::uses::Annotator;
use crate::validity::valid_at_entry;
use adetran_analysis::{Summaries, footprints};
use adetran_ir::*;
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// Inserts `Uses`, `Pass` and `Sync`, and fills in [`Pcast::views`].
pub fn place(program: &mut Program) {
    let roots: Vec<ProcId> =
        program.procedures.keys().filter(|id| crate::is_root(&program[*id])).collect();
    if roots.is_empty() {
        return;
    }
    let summaries = Summaries::new(program);
    let lasting = lasting_arrays(program, &summaries, &roots);
    let mut next_id = 0;
    for id in roots {
        let at_exit =
            lasting.iter().filter(|array| summaries.of(id).touches(**array)).map(|array| {
                let reads = program[*array].shape().into_iter().collect();
                ViewUse {
                    array: *array,
                    view: View::Host,
                    footprint: Footprint { reads, ..Footprint::default() },
                }
            });
        let (at_exit, span) = (at_exit.collect(), program[id].span);
        let mut body = std::mem::take(&mut program[id].body);
        Annotator { program, summaries: &summaries, at_exit }.procedure(&mut body, span);
        let mut edits = plan(program, &body);
        edits.apply(&mut body, &mut 0, &mut next_id);
        place_syncs(&mut body);
        program[id].body = body;
    }
}

/// In a source without a main program: the arrays that the caller, or a later call, may read.
fn lasting_arrays(program: &Program, summaries: &Summaries, roots: &[ProcId]) -> BTreeSet<VarId> {
    let is_segment_array = |var: VarId| program[var].is_segment_array();
    let roots = roots.iter().filter(|_| program.main().is_none());
    let touched =
        roots.flat_map(|id| footprints(program, summaries, &program[*id].body, is_segment_array));
    touched
        .filter(|(array, footprint)| {
            program[*array].storage != Storage::Saved || !footprint.reads.is_empty()
        })
        .map(|(array, _)| array)
        .collect()
}

#[derive(Default)]
struct Edits {
    passes: HashMap<Position, Vec<Pass>>,
    /// By the position of the `pcast`'s `Uses`.
    pcast_views: HashMap<Position, Vec<(VarId, View)>>,
}

fn plan(program: &Program, body: &[Stmt]) -> Edits {
    let graph = Graph::new(body);
    let mut uses = BTreeMap::<VarId, Vec<Use>>::new();
    for (node, found) in graph.nodes.iter().enumerate() {
        let Some(Stmt { kind: StmtKind::Uses(list), .. }) = found.stmt else { continue };
        for ViewUse { array, view, footprint } in list {
            let view = (!found.is_pcast).then_some(*view);
            uses.entry(*array).or_default().push(Use { node, view, footprint });
        }
    }
    let mut edits = Edits::default();
    for (array, mut uses) in uses {
        let (graph, nodes) = graph.around(&Vec::from_iter(uses.iter().map(|used| used.node)));
        uses.iter_mut().zip(nodes).for_each(|(used, node)| used.node = node);
        let shape = program[array].shape().unwrap_or_default();
        let plan = ArrayPlan::new(&graph, &shape, valid_at_entry(program, array), &mut uses);
        for (gap, pass) in plan.passes(array, program[array].span) {
            edits.passes.entry(graph.nodes[gap].position).or_default().push(pass);
        }
        for used in uses.iter().filter(|used| graph.nodes[used.node].is_pcast) {
            let views = edits.pcast_views.entry(graph.nodes[used.node].position).or_default();
            views.extend(used.view.map(|view| (array, view)));
        }
    }
    edits
}

impl Edits {
    fn apply(&mut self, stmts: &mut Vec<Stmt>, lists: &mut usize, next_id: &mut u32) {
        let list = *lists;
        *lists += 1;
        let mut views = Vec::new();
        let old = std::mem::take(stmts).into_iter().map(Some).chain([None]);
        for (index, stmt) in old.enumerate() {
            let position = Position { list, index };
            for pass in self.passes.remove(&position).unwrap_or_default() {
                let span = pass.needed_at;
                stmts.push(StmtKind::Pass(Box::new(Pass { id: *next_id, ..pass })).at(span));
                *next_id += 1;
            }
            let Some(mut stmt) = stmt else { break };
            if is_followed(&stmt) {
                stmt.bodies_mut().for_each(|body| self.apply(body, lists, next_id));
            }
            match &mut stmt.kind {
                StmtKind::Uses(uses) => {
                    views = self.pcast_views.remove(&position).unwrap_or_default();
                    uses.iter_mut().zip(&views).for_each(|(used, (_, view))| used.view = *view);
                }
                StmtKind::Pcast(pcast) => pcast.views = std::mem::take(&mut views),
                _ => {}
            }
            stmts.push(stmt);
        }
    }
}
