//! Finds where one cell has to be refreshed in which views: busy code motion, with a source at every merge.

use crate::graph::Graph;
use crate::views::{ALL, HOST, VIEWS, Views, bit};
use std::ops::RangeInclusive;

/// What one node does to one cell.
#[derive(Clone, Copy, Default)]
pub struct Effect {
    pub reads: Views,
    /// A `pcast` reads it, from a view yet to be chosen.
    pub reads_any: bool,
    pub writes: Views,
    pub overwrites: bool,
}

impl Effect {
    /// The views that are valid after the node.
    pub fn apply(self, valid: Views) -> Views {
        match self {
            Effect { writes: 0, .. } => valid,
            Effect { overwrites: true, writes, .. } => writes,
            Effect { writes, .. } => valid & writes,
        }
    }
}

pub struct CellFlow<'a> {
    pub graph: &'a Graph<'a>,
    pub effects: Vec<Effect>,
    pub at_entry: Views,
}

/// A loop is taken to run this many times when transfers are weighed.
const TRIPS: f64 = 10.0;

fn update<T: PartialEq + Copy>(slot: &mut T, value: T) -> bool {
    std::mem::replace(slot, value) != value
}

impl CellFlow<'_> {
    /// Whether the cell's value on entry to each node may be read.
    pub fn liveness(&self) -> Vec<bool> {
        let mut live = vec![false; self.effects.len()];
        self.graph.settle(false, |at, node| {
            let Effect { reads, reads_any, overwrites, .. } = self.effects[at];
            let now = reads != 0
                || reads_any
                || !overwrites && node.successors.iter().any(|next| live[*next]);
            update(&mut live[at], now)
        });
        live
    }

    /// The views to refresh in each gap.
    pub fn refreshes(&self) -> Vec<Views> {
        let (live, nodes) = (self.liveness(), &self.graph.nodes);
        // What is left of a partly written cell must be there if it is read later.
        let need = |(effect, live): (&Effect, &bool)| {
            effect.reads | if *live && !effect.overwrites { effect.writes } else { 0 }
        };
        let mut needs: Vec<Views> = self.effects.iter().zip(&live).map(need).collect();
        let mut barriers = vec![0; nodes.len()];
        loop {
            let wanted = self.anticipation(&needs, &barriers, &live);
            let before = needs.clone();
            let valid = self.validity_with_sources(wanted.clone(), &mut needs, &live);
            if needs != before {
                continue;
            }
            let refreshes: Vec<Views> =
                wanted.iter().zip(valid).map(|(wanted, valid)| wanted & !valid).collect();
            self.hoist_invariants(&refreshes, &mut needs);
            if needs != before {
                continue;
            }
            // A refresh that a merge needs anyway would make one before the merge useless.
            let merges = (0..nodes.len()).filter(|at| nodes[*at].predecessors.len() > 1);
            let raised = merges.filter(|at| {
                let barrier = barriers[*at] | refreshes[*at];
                update(&mut barriers[*at], barrier)
            });
            if raised.count() == 0 {
                return refreshes;
            }
        }
    }

    /// A loop that only reads the cell is taken to make one complete turn, whatever ways out it has.
    fn hoist_invariants(&self, refreshes: &[Views], needs: &mut [Views]) {
        let only_reads = |nodes: &RangeInclusive<usize>| {
            self.effects[nodes.clone()].iter().all(|effect| effect.writes == 0)
        };
        for nodes in self.graph.loops().filter(only_reads) {
            let views =
                self.graph.unavoidable(nodes.clone()).fold(0, |views, at| views | refreshes[at]);
            let entries = self.graph.nodes[*nodes.start()]
                .predecessors
                .iter()
                .filter(|from| !nodes.contains(from));
            entries.for_each(|from| needs[*from] |= views);
        }
    }

    /// The views that every path from each node needs before the cell is written, if loops run at least once.
    fn anticipation(&self, needs: &[Views], barriers: &[Views], live: &[bool]) -> Vec<Views> {
        let used = needs.iter().fold(0, |used, need| used | need);
        let mut wanted = vec![used; needs.len()];
        self.graph.settle(false, |at, node| {
            let next = node.successors.iter().filter(|next| Some(**next) != node.bypass);
            let later =
                next.map(|next| wanted[*next] & !barriers[*next]).reduce(|a, b| a & b).unwrap_or(0);
            let passes_through = live[at] && self.effects[at].writes == 0;
            update(&mut wanted[at], needs[at] | if passes_through { later } else { 0 })
        });
        wanted
    }

    /// The views that are valid on entry to each node on every path, given those refreshed in each gap.
    pub fn validity(&self, refreshed: &[Views]) -> Vec<Views> {
        self.validity_with_sources(refreshed.to_vec(), &mut [], &[])
    }

    /// Where paths merge with no valid view of a live cell in common, adds one to the needs of each path.
    fn validity_with_sources(
        &self,
        mut refreshed: Vec<Views>,
        needs: &mut [Views],
        live: &[bool],
    ) -> Vec<Views> {
        let mut valid = vec![ALL; refreshed.len()];
        self.graph.settle(true, |at, node| {
            let after = |from: usize| self.effects[from].apply(valid[from] | refreshed[from]);
            let start = if at == 0 { self.at_entry } else { ALL };
            let mut now = node.predecessors.iter().fold(start, |views, from| views & after(*from));
            if now == 0 && node.predecessors.len() > 1 && live.get(at) == Some(&true) {
                now = self.cheapest_source(at, after, refreshed[at]);
                for from in &node.predecessors {
                    needs[*from] |= now;
                    refreshed[*from] |= now;
                }
            }
            update(&mut valid[at], now)
        });
        valid
    }

    fn cheapest_source(
        &self,
        merge: usize,
        after: impl Fn(usize) -> Views,
        wanted: Views,
    ) -> Views {
        let nodes = &self.graph.nodes;
        let weight = |at: usize| TRIPS.powi(nodes[at].depth);
        let paths = &nodes[merge].predecessors;
        let known = paths
            .iter()
            .map(|from| after(*from))
            .filter(|valid| *valid != ALL)
            .fold(wanted, |a, b| a | b);
        let cost = |view: Views| {
            let to_get_it: f64 = paths
                .iter()
                .filter(|from| after(**from) & view == 0)
                .map(|from| weight(*from))
                .sum();
            let from_it = if wanted != 0 && wanted & view == 0 { weight(merge) } else { 0.0 };
            (to_get_it + from_it, wanted & view == 0)
        };
        let candidates = VIEWS.into_iter().map(bit).filter(|view| known & view != 0);
        candidates
            .min_by(|a, b| cost(*a).0.total_cmp(&cost(*b).0).then(cost(*a).1.cmp(&cost(*b).1)))
            .unwrap_or(HOST)
    }

    /// Clears the moves whose results nothing uses. Each gap's moves are (from, to), in order.
    pub fn prune(&self, moves: &mut [Vec<(Views, Views)>]) {
        let mut needed = vec![0; moves.len()];
        let after = |needed: &[Views], at: usize| {
            self.graph.nodes[at].successors.iter().fold(0, |views, next| views | needed[*next])
        };
        let before = |views: Views, (from, to): &(Views, Views)| {
            if views & to != 0 { views & !to | from } else { views }
        };
        self.graph.settle(false, |at, _| {
            let kept = if self.effects[at].overwrites { 0 } else { after(&needed, at) };
            let now = moves[at].iter().rfold(kept | self.effects[at].reads, before);
            update(&mut needed[at], now)
        });
        for (at, moves) in moves.iter_mut().enumerate() {
            let mut views = after(&needed, at);
            for step in (0..moves.len()).rev() {
                if views & moves[step].1 == 0 {
                    moves.remove(step);
                } else {
                    views = before(views, &moves[step]);
                }
            }
        }
    }
}
