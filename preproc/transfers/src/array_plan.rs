//! Turns the refreshes of one array's cells into as few PASSes as it can.

use crate::cell_flow::{CellFlow, Effect};
use crate::cells::{Cells, lists};
use crate::graph::Graph;
use crate::views::{HOST, VIEWS, Views, bit};
use adetran_ir::*;
use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

/// One `Uses` of the array.
pub struct Use<'a> {
    pub node: usize,
    /// `None` in a `pcast`, until one is chosen.
    pub view: Option<View>,
    pub footprint: &'a Footprint,
}

pub struct ArrayPlan<'a> {
    graph: &'a Graph<'a>,
    cells: Cells,
    flows: Vec<CellFlow<'a>>,
    /// By cell and node: the views that are refreshed there, and those that are valid before.
    refreshes: Vec<Vec<Views>>,
    valid: Vec<Vec<Views>>,
}

impl<'a> ArrayPlan<'a> {
    /// Also chooses the view of each `pcast`.
    pub fn new(
        graph: &'a Graph<'a>,
        shape: &[Interval],
        at_entry: Views,
        uses: &mut [Use],
    ) -> Self {
        let cells =
            Cells::new(shape, &uses.iter().flat_map(|used| lists(used.footprint)).collect());
        let flow =
            |_| CellFlow { graph, effects: vec![Effect::default(); graph.nodes.len()], at_entry };
        let mut flows: Vec<CellFlow> = (0..cells.count).map(flow).collect();
        for Use { node, view, footprint } in &*uses {
            let (touch, views) = (cells.touch(footprint), view.map_or(0, bit));
            for cell in touch.reads {
                flows[cell].effects[*node] =
                    Effect { reads: views, reads_any: view.is_none(), ..Effect::default() };
            }
            touch.writes.iter().for_each(|cell| flows[*cell].effects[*node].writes = views);
            touch.overwrites.iter().for_each(|cell| flows[*cell].effects[*node].overwrites = true);
        }
        let mut plan = ArrayPlan { graph, cells, flows, refreshes: Vec::new(), valid: Vec::new() };
        plan.solve();
        if uses.iter().any(|used| used.view.is_none()) {
            plan.choose_pcast_views(uses);
            plan.solve();
        }
        plan.coalesce();
        plan
    }

    fn solve(&mut self) {
        self.refreshes = self.flows.iter().map(CellFlow::refreshes).collect();
        self.update_validity();
    }

    fn update_validity(&mut self) {
        let cells = self.flows.iter().zip(&self.refreshes);
        self.valid = cells.map(|(flow, refreshes)| flow.validity(refreshes)).collect();
    }

    fn choose_pcast_views(&mut self, uses: &mut [Use]) {
        let in_use =
            uses.iter().filter_map(|used| used.view).fold(0, |views, view| views | bit(view))
                & !HOST;
        let candidates = VIEWS.into_iter().filter(|view| bit(*view) & in_use != 0);
        for used in uses.iter_mut().filter(|used| used.view.is_none()) {
            let cells = self.cells.touch(used.footprint).reads;
            let stale = |view: &View| {
                cells.iter().filter(|cell| self.valid[**cell][used.node] & bit(*view) == 0).count()
            };
            let view = candidates.clone().min_by_key(stale).unwrap_or(View::Along(0));
            cells.iter().for_each(|cell| self.flows[*cell].effects[used.node].reads = bit(view));
            used.view = Some(view);
        }
    }

    fn refreshed(&self, gap: usize, view: Views) -> Vec<usize> {
        (0..self.cells.count).filter(|cell| self.refreshes[*cell][gap] & view != 0).collect()
    }

    /// The views that hold all of the cells on entry to a gap.
    fn sources(&self, gap: usize, cells: &[usize]) -> Views {
        cells.iter().fold(crate::views::ALL, |views, cell| views & self.valid[*cell][gap])
    }

    /// Delays a refresh to the next one of the same view, if nothing needs it before and one source serves both.
    fn coalesce(&mut self) {
        let mut latest = HashMap::<(usize, Views), usize>::new();
        for (gap, node) in self.graph.nodes.iter().enumerate() {
            for view in VIEWS.map(bit) {
                let own = self.refreshed(gap, view);
                if own.is_empty() {
                    continue;
                }
                let Some(earlier) = latest.insert((node.chain, view), gap) else { continue };
                let delayed = self.refreshed(earlier, view);
                if self.deadline(earlier, view, gap) < gap {
                    continue;
                }
                let sources = self.sources(gap, &own) & !view;
                let mut carriers =
                    VIEWS.into_iter().map(bit).filter(|source| sources & source != 0);
                let is_served = sources & self.sources(gap, &delayed) != 0;
                let carry = |source: Views| {
                    let Some(at) = latest.get_mut(&(node.chain, source)) else { return false };
                    self.take_along(at, source, &delayed, earlier..gap)
                };
                if is_served || carriers.any(carry) {
                    self.delay(view, earlier, gap);
                }
            }
        }
        self.update_validity();
    }

    /// The first node up to `limit` that needs or writes any cell of a refresh.
    fn deadline(&self, gap: usize, view: Views, limit: usize) -> usize {
        let cells = self.refreshed(gap, view);
        let touches = |effect: Effect| effect.writes != 0 || effect.reads == view;
        (gap..limit)
            .find(|at| cells.iter().any(|cell| touches(self.flows[*cell].effects[*at])))
            .unwrap_or(limit)
    }

    fn delay(&mut self, view: Views, from: usize, to: usize) {
        for cell in self.refreshed(from, view) {
            self.refreshes[cell][from] &= !view;
            self.refreshes[cell][to] |= view;
            self.valid[cell][from..=to].iter_mut().skip(1).for_each(|valid| *valid &= !view);
        }
    }

    /// Lets the refresh of a view take more cells along, in one of the gaps in `window` where a source has them all.
    fn take_along(
        &mut self,
        gap: &mut usize,
        view: Views,
        cells: &[usize],
        window: std::ops::Range<usize>,
    ) -> bool {
        let (own, nodes) = (self.refreshed(*gap, view), &self.graph.nodes);
        let serves = |at: &usize| {
            nodes[*at].stmt.is_none()
                && nodes[*at].chain == nodes[*gap].chain
                && self.sources(*at, &own) & self.sources(*at, cells) & !view != 0
        };
        let found = (window.start.max(*gap)..self.deadline(*gap, view, window.end)).find(serves);
        if let Some(at) = found {
            self.delay(view, std::mem::replace(gap, at), at);
            for cell in cells {
                self.refreshes[*cell][at] |= view;
                self.valid[*cell][at + 1..=window.end].iter_mut().for_each(|valid| *valid |= view);
            }
        }
        found.is_some()
    }

    /// Each PASS with its gap, in order. Ids are left at 0.
    pub fn passes(&self, array: VarId, declared_at: Span) -> Vec<(usize, Pass)> {
        let gaps = self.graph.nodes.len();
        let mut moves = vec![vec![Vec::new(); gaps]; self.cells.count];
        (0..gaps).for_each(|gap| self.choose_sources(gap, &mut moves));
        let mut passes = BTreeMap::<(usize, Views, Views), Vec<usize>>::new();
        for (cell, moves) in moves.iter_mut().enumerate() {
            self.flows[cell].prune(moves);
            for (gap, moves) in moves.iter().enumerate() {
                moves
                    .iter()
                    .for_each(|(from, to)| passes.entry((gap, *to, *from)).or_default().push(cell));
            }
        }
        let view = |views: Views| VIEWS[views.trailing_zeros() as usize];
        let pass = |((gap, to, from), cells): ((usize, Views, Views), Vec<usize>)| {
            let written_at = self.nearest(gap, false, &cells, |effect| effect.writes != 0);
            let needed_at = (self
                .nearest(gap, true, &cells, |effect| (effect.reads | effect.writes) & to != 0))
            .or_else(|| {
                self.nearest(gap, true, &cells, |effect| effect.reads | effect.writes != 0)
            });
            let (written_at, needed_at) =
                (written_at.unwrap_or(declared_at), needed_at.unwrap_or(declared_at));
            let sections = self.cells.sections(&cells);
            (
                gap,
                Pass {
                    id: 0,
                    array,
                    from: view(from),
                    to: view(to),
                    sections,
                    written_at,
                    needed_at,
                },
            )
        };
        passes.into_iter().map(pass).collect()
    }

    fn choose_sources(&self, gap: usize, moves: &mut [Vec<Vec<(Views, Views)>>]) {
        let before = |cell: usize| self.valid[cell][gap];
        for to in VIEWS.map(bit) {
            let mut cells = self.refreshed(gap, to);
            cells.retain(|cell| before(*cell) & to == 0);
            // A view that has just been refreshed may serve too, but must be waited for.
            let has = |cell: usize, from: Views| {
                (before(cell) | self.refreshes[cell][gap] & (to - 1)) & from != 0
            };
            while !cells.is_empty() {
                let merit = |from: &Views| {
                    let ready = cells.iter().filter(|cell| before(**cell) & from != 0).count();
                    (cells.iter().filter(|cell| has(**cell, *from)).count(), *from != HOST, ready)
                };
                let best = VIEWS.into_iter().rev().map(bit).max_by_key(merit);
                let Some(from) = best.filter(|from| merit(from).0 > 0) else { break };
                cells
                    .extract_if(.., |cell| has(*cell, from))
                    .for_each(|cell| moves[cell][gap].push((from, to)));
            }
        }
    }

    /// The nearest statement that has such an effect on one of the cells.
    fn nearest(
        &self,
        gap: usize,
        forward: bool,
        cells: &[usize],
        test: impl Fn(Effect) -> bool,
    ) -> Option<Span> {
        let (mut queue, mut seen) = (VecDeque::from([gap]), HashSet::new());
        while let Some(at) = queue.pop_front() {
            let node = &self.graph.nodes[at];
            if let Some(stmt) = node.stmt
                && cells.iter().any(|cell| test(self.flows[*cell].effects[at]))
            {
                return Some(stmt.span);
            }
            let next = if forward { &node.successors } else { &node.predecessors };
            queue.extend(next.iter().filter(|next| seen.insert(**next)));
        }
        None
    }
}
