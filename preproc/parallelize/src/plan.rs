//! Chooses the loops that become blocks, and the region.

use crate::block::{Block, Nest};
use crate::directed::{Director, Grid};
use crate::hoist::can_hoist;
use crate::survey::{Survey, reach, trips};
use crate::unit::Unit;
use crate::{Judgement, Subject};
use adetran_ir::{ProcId, Span, Stmt, StmtKind, VarId, each_stmt};
use std::collections::{BTreeMap, BTreeSet};
use std::slice::from_ref;

/// A block that runs once is worth having from this many operations, and one that runs often from that many.
const LEAST_WORK: f64 = 200.0;
pub const LEAST_REPEATED_WORK: f64 = 1000.0;
/// An outer loop this short leaves the work to the loops inside it, if they will take it.
const FEW_TRIPS: f64 = 6.0;
/// Segment arrays are given up if the parallel loops that they would shut out do more than this share of the work.
const MOST_WORK_LOST: f64 = 0.1;

#[derive(Default)]
pub struct Plan<'p> {
    pub grid: Option<Grid>,
    pub nests: Vec<Nest<'p>>,
    /// Parallel loops that use segment arrays in no one direction.
    pub shut_out: BTreeSet<Span>,
}

pub struct Planner<'p> {
    pub subject: &'p Subject<'p>,
    pub survey: &'p Survey<'p>,
    pub judgements: &'p BTreeMap<Span, Judgement>,
}

/// What one attempt at a plan goes by.
struct Policy<'g> {
    grid: Option<&'g Grid>,
    takes_small_loops: bool,
}

impl<'p> Planner<'p> {
    /// The best plan, and if it has segment arrays then one without.
    pub fn plans(&self) -> Vec<Plan<'p>> {
        let attempts = [false, true].into_iter().map(|takes_small_loops| {
            let plain = self.plan(&Policy { grid: None, takes_small_loops });
            let directed = [3, 2].into_iter().find_map(|rank| {
                let grid = Grid::most_used(self.subject, self.survey, rank)?;
                let plan = self.plan(&Policy { grid: Some(&grid), takes_small_loops });
                let kept: f64 = plan
                    .nests
                    .iter()
                    .filter(|nest| nest.is_directed())
                    .map(|nest| self.total(nest.span()))
                    .sum();
                let lost: f64 = plan.shut_out.iter().map(|span| self.total(*span)).sum();
                (kept > 0.0 && lost <= MOST_WORK_LOST * (kept + lost))
                    .then_some(Plan { grid: Some(grid), ..plan })
            });
            directed
                .into_iter()
                .chain([plain])
                .filter(|plan| !plan.nests.is_empty())
                .collect::<Vec<_>>()
        });
        attempts.flatten().collect()
    }

    fn total(&self, span: Span) -> f64 {
        let (work, runs) = self.survey.weight(span);
        work * runs
    }

    fn plan(&self, policy: &Policy) -> Plan<'p> {
        let program = self.subject.program;
        let callees = |id: ProcId| {
            let mut reached = BTreeSet::new();
            reach(program, &program[id].body, &mut reached);
            reached.len()
        };
        // Callers come first, for what a block calls can hold no block.
        let units = self.subject.units.iter().enumerate();
        let mut units: Vec<_> =
            units.filter_map(|(number, unit)| Some((number, unit.procedure?))).collect();
        units.sort_by_cached_key(|(_, id)| std::cmp::Reverse(callees(*id)));
        let (mut plan, mut in_blocks) = (Plan::default(), BTreeSet::new());
        for (number, id) in units {
            let known = plan.nests.len();
            if !in_blocks.contains(&id) {
                self.choose(policy, number, &program[id].body, &mut plan);
            }
            plan.nests[known..]
                .iter()
                .for_each(|nest| self.subject.reached_by(nest, &mut in_blocks));
        }
        plan
    }

    fn choose(&self, policy: &Policy, number: usize, stmts: &'p [Stmt], plan: &mut Plan<'p>) {
        let unit = &self.subject.units[number];
        for stmt in stmts {
            let descend = |plan: &mut Plan<'p>| {
                let known = plan.nests.len();
                stmt.bodies().for_each(|body| self.choose(policy, number, body, plan));
                plan.nests.len() > known
            };
            let Some(position) = unit.loop_at(stmt) else {
                descend(plan);
                continue;
            };
            let (work, runs) = self.survey.weight(stmt.span);
            let least = if runs > 1.0 { LEAST_REPEATED_WORK } else { LEAST_WORK };
            let judgement = self.judgements.get(&stmt.span);
            let guards = judgement.map_or(Vec::new(), |judgement| judgement.guards.clone());
            let nest = |blocks, guards: &[Span]| {
                let guards = guards.iter().filter_map(|span| unit.position(*span)).collect();
                Nest { unit: number, root: stmt, position, blocks, guards }
            };
            let is_parallel = judgement.is_some_and(|judgement| judgement.obstacle.is_none());
            let director = policy
                .grid
                .filter(|_| guards.is_empty() && runs > 0.0)
                .map(|grid| Director::new(self, unit, grid, stmt));
            if let Some(blocks) = director.and_then(|director| director.blocks(is_parallel)) {
                plan.nests.push(nest(blocks, &[]));
            } else if runs == 0.0 || work < least && !policy.takes_small_loops {
            } else if policy.grid.is_some_and(|grid| self.touches(grid, stmt.span)) {
                let is_short = trips(stmt) < FEW_TRIPS;
                if is_parallel && !(is_short && descend(plan)) {
                    plan.shut_out.insert(stmt.span);
                } else if !is_parallel {
                    descend(plan);
                }
            } else if is_parallel && self.has_fixed_range(stmt, stmt) {
                if trips(stmt) >= FEW_TRIPS || policy.takes_small_loops || !descend(plan) {
                    plan.nests.push(nest(vec![whole(unit, position, &[position])], &guards));
                }
            } else if !descend(plan) {
                let hoisted = self.indices(unit, stmt, from_ref(stmt)).into_iter().find(|index| {
                    can_hoist(self.survey, stmt.span, &[stmt.span], &index.spans)
                        && index.trips >= FEW_TRIPS
                });
                plan.nests.extend(
                    hoisted.map(|index| nest(vec![whole(unit, position, &index.positions)], &[])),
                );
            }
        }
    }

    fn touches(&self, grid: &Grid, span: Span) -> bool {
        let Survey { program, summaries, .. } = *self.survey;
        self.survey.instances(span).iter().any(|instance| {
            let effects = summaries.effects(program, from_ref(instance.stmt));
            effects.reads.union(&effects.writes).any(|var| grid.holds(&program[*var]))
        })
    }

    /// Whether nothing in `root` changes the bounds of a loop within it.
    pub fn has_fixed_range(&self, root: &Stmt, stmt: &Stmt) -> bool {
        let StmtKind::Do(range, _) = &stmt.kind else { return false };
        let written = self.subject.summaries.effects(self.subject.program, from_ref(root)).writes;
        [&range.first, &range.last, &range.step].into_iter().all(|bound| {
            let effects = self.subject.summaries.value_effects(self.subject.program, bound);
            effects.writes.is_empty() && !effects.io && effects.reads.is_disjoint(&written)
        })
    }

    /// The indices whose loops in `stmts`, part of `root`, could be written as one range, outermost first.
    pub fn indices(&self, unit: &Unit, root: &Stmt, stmts: &[Stmt]) -> Vec<Index> {
        let mut loops: Vec<(VarId, Vec<&Stmt>)> = Vec::new();
        each_stmt(stmts, &mut |stmt| {
            if let StmtKind::Do(range, _) = &stmt.kind {
                match loops.iter_mut().find(|(var, _)| *var == range.var) {
                    Some((_, known)) => known.push(stmt),
                    None => loops.push((range.var, vec![stmt])),
                }
            }
        });
        let range = |stmt: &Stmt| {
            if let StmtKind::Do(range, _) = &stmt.kind { Some(range.clone()) } else { None }
        };
        let indices = loops.into_iter().filter_map(|(var, loops)| {
            let positions: Vec<_> =
                loops.iter().map(|stmt| unit.loop_at(stmt)).collect::<Option<_>>()?;
            // Equal bounds with different names may come apart under `--set`.
            let text = |position: &usize| crate::code::squeeze(&unit.control(*position));
            let is_one = loops.iter().all(|stmt| range(stmt) == range(loops[0]))
                && positions.iter().all(|position| text(position) == text(&positions[0]));
            let spans = loops.iter().map(|stmt| stmt.span).collect();
            // Once its loop is gone, a `cycle` would belong to another.
            let cycles = positions
                .iter()
                .flat_map(|position| unit.extent(*position))
                .any(|at| unit.squeezed(at).ends_with("cycle"));
            let is_free = is_one
                && self.has_fixed_range(root, loops[0])
                && (!cycles || std::ptr::eq(loops[0], root));
            is_free.then(|| Index { var, positions, spans, trips: trips(loops[0]) })
        });
        indices.collect()
    }
}

/// All the loops over one variable in a nest.
pub struct Index {
    pub var: VarId,
    pub positions: Vec<usize>,
    pub spans: Vec<Span>,
    pub trips: f64,
}

/// A block without direction around the loop at `position`, over the index of `loops`.
fn whole(unit: &Unit, position: usize, loops: &[usize]) -> Block {
    let dissolved = loops.iter().copied().collect();
    Block { body: unit.extent(position), ranges: vec![loops[0]], dissolved, ..Block::default() }
}
