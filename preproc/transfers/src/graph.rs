//! The flow of control between a procedure's `Uses`, `Pass` and `Sync` statements.

use adetran_ir::{Label, Stmt, StmtKind, any_stmt};
use std::collections::HashMap;
use std::ops::RangeInclusive;

/// Nodes are in the order of the text, from the entry, 0. Every statement stands between two gaps, and only gaps
/// branch and merge.
#[derive(Default)]
pub struct Graph<'a> {
    pub nodes: Vec<Node<'a>>,
    lists: usize,
    chains: usize,
    labels: HashMap<Label, usize>,
    jumps: Vec<(usize, Label)>,
}

#[derive(Default)]
pub struct Node<'a> {
    /// `None` in a gap.
    pub stmt: Option<&'a Stmt>,
    /// The statement is the `Uses` of a `pcast`.
    pub is_pcast: bool,
    pub position: Position,
    pub successors: Vec<usize>,
    pub predecessors: Vec<usize>,
    /// The successor that is reached when a loop does not run at all.
    pub bypass: Option<usize>,
    /// The number of loops around it.
    pub depth: i32,
    /// Gaps of one chain are passed equally often.
    pub chain: usize,
    /// The next gap in the list, if control always goes from here to there and comes no other way.
    next_gap: Option<usize>,
}

/// Before statement `index` of a list. Lists are numbered as [`is_followed`] statements are entered.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Position {
    pub list: usize,
    pub index: usize,
}

/// Whether control may come to or leave the statement other than at its start and end.
pub fn jumps(stmt: &Stmt) -> bool {
    let (mut targets, mut labels) = (Vec::new(), std::collections::HashSet::new());
    let returns = any_stmt(std::slice::from_ref(stmt), &mut |inner| {
        match inner.kind {
            StmtKind::Goto(label) => targets.push(label),
            StmtKind::Label(label) => _ = labels.insert(label),
            _ => {}
        }
        matches!(inner.kind, StmtKind::Return)
    });
    returns
        || matches!(stmt.kind, StmtKind::Label(_))
        || targets.iter().any(|target| !labels.contains(target))
}

pub fn is_block(stmt: &Stmt) -> bool {
    matches!(stmt.kind, StmtKind::Pdo(_) | StmtKind::Pcast(_) | StmtKind::Kernel(_))
}

pub fn stops(stmt: &Stmt) -> bool {
    matches!(stmt.kind, StmtKind::Stop(_))
        || matches!(stmt.kind, StmtKind::If(..) | StmtKind::Machine(..))
            && stmt.bodies().flatten().any(stops)
}

/// Whether the graph has nodes for the statement.
pub fn is_followed(stmt: &Stmt) -> bool {
    let mut concerns_views = |inner: &Stmt| {
        matches!(inner.kind, StmtKind::Uses(_) | StmtKind::Pass(_) | StmtKind::Sync(_))
    };
    !is_block(stmt)
        && (any_stmt(std::slice::from_ref(stmt), &mut concerns_views) || jumps(stmt) || stops(stmt))
}

impl<'a> Graph<'a> {
    pub fn new(body: &'a [Stmt]) -> Graph<'a> {
        let mut graph = Graph::default();
        graph.list(body, 0, 0);
        for (from, label) in std::mem::take(&mut graph.jumps) {
            let Some(&to) = graph.labels.get(&label) else { continue };
            graph.edge(from, to);
            graph.nodes.iter_mut().take(from + 1).skip(to).for_each(|node| node.depth += 1);
        }
        graph.cut_off_dead_code();
        graph
    }

    /// The graph without the statements that hold none of the given nodes, and those nodes' new numbers. Both lists
    /// ascend.
    pub fn around(&self, kept: &[usize]) -> (Graph<'a>, Vec<usize>) {
        // Each new node stands for a stretch from one old gap to another.
        let (mut stretches, mut first) = (Vec::new(), 0);
        while first < self.nodes.len() {
            let limit = kept.get(kept.partition_point(|at| *at < first)).unwrap_or(&usize::MAX);
            let mut last = first;
            while let Some(next) = self.nodes[last].next_gap.filter(|next| next < limit) {
                last = next;
            }
            stretches.push((first, last));
            first = last + 1;
        }
        let number = |old: &usize| stretches.partition_point(|(_, last)| last < old);
        let nodes = stretches.iter().map(|(first, last)| Node {
            predecessors: self.nodes[*first].predecessors.iter().map(number).collect(),
            successors: self.nodes[*last].successors.iter().map(number).collect(),
            bypass: self.nodes[*last].bypass.as_ref().map(number),
            next_gap: None,
            ..self.nodes[*first]
        });
        (Graph { nodes: nodes.collect(), ..Graph::default() }, kept.iter().map(number).collect())
    }

    /// Each loop, as the nodes from the target of a backward edge to its source.
    pub fn loops(&self) -> impl Iterator<Item = RangeInclusive<usize>> {
        self.nodes.iter().enumerate().flat_map(|(end, node)| {
            node.successors
                .iter()
                .filter(move |start| **start <= end)
                .map(move |start| *start..=end)
        })
    }

    /// The nodes that every complete turn of the loop passes.
    pub fn unavoidable(&self, nodes: RangeInclusive<usize>) -> impl Iterator<Item = usize> {
        let (mut furthest, end) = (0, *nodes.end());
        nodes.filter(move |at| {
            let is_skipped = furthest > *at;
            let within = self.nodes[*at].successors.iter().filter(|next| **next <= end);
            furthest = within.fold(furthest, |furthest, next| furthest.max(*next));
            !is_skipped
        })
    }

    /// A constant argument often leaves statements that no path reaches; they must not cause transfers.
    fn cut_off_dead_code(&mut self) {
        let (mut reached, mut pending) = (vec![false; self.nodes.len()], vec![0]);
        while let Some(at) = pending.pop() {
            if !std::mem::replace(&mut reached[at], true) {
                pending.extend(&self.nodes[at].successors);
            }
        }
        for (at, node) in self.nodes.iter_mut().enumerate() {
            node.predecessors.retain(|from| reached[*from]);
            node.successors.retain(|_| reached[at]);
        }
    }

    /// Repeats a sweep over the nodes until it changes nothing.
    pub fn settle(&self, forward: bool, mut update: impl FnMut(usize, &Node<'a>) -> bool) {
        let count = self.nodes.len();
        let order = (0..count).map(|step| if forward { step } else { count - 1 - step });
        while order.clone().filter(|at| update(*at, &self.nodes[*at])).count() > 0 {}
    }

    fn edge(&mut self, from: usize, to: usize) {
        self.nodes[from].successors.push(to);
        self.nodes[to].predecessors.push(from);
    }

    fn add(&mut self, node: Node<'a>, predecessors: &[usize]) -> usize {
        self.nodes.push(node);
        let at = self.nodes.len() - 1;
        predecessors.iter().for_each(|from| self.edge(*from, at));
        at
    }

    fn new_chain(&mut self) -> usize {
        self.chains += 1;
        self.chains
    }

    /// Returns the first gap and the last.
    fn branch(
        &mut self,
        stmts: &'a [Stmt],
        from: usize,
        depth: i32,
        chain: Option<usize>,
    ) -> (usize, usize) {
        let chain = chain.unwrap_or_else(|| self.new_chain());
        let (first, last) = self.list(stmts, depth, chain);
        self.edge(from, first);
        (first, last)
    }

    fn list(&mut self, stmts: &'a [Stmt], depth: i32, mut chain: usize) -> (usize, usize) {
        let list = self.lists;
        self.lists += 1;
        let gap = |index, chain| Node {
            position: Position { list, index },
            depth,
            chain,
            ..Node::default()
        };
        let first = self.add(gap(0, chain), &[]);
        let mut here = first;
        for (index, stmt) in stmts.iter().enumerate().filter(|(_, stmt)| is_followed(stmt)) {
            let (mut next, mut bypassed) = (index + 1, false);
            let ends = match &stmt.kind {
                StmtKind::If(_, then, otherwise) => {
                    [then, otherwise].map(|body| self.branch(body, here, depth, None).1).to_vec()
                }
                StmtKind::Machine(_, body) => vec![self.branch(body, here, depth, Some(chain)).1],
                StmtKind::Do(_, body) | StmtKind::While(_, body) => {
                    let trips = if let StmtKind::Do(range, _) = &stmt.kind {
                        range.trips().as_integer()
                    } else {
                        None
                    };
                    let (start, end) = self.branch(body, here, depth + 1, None);
                    if trips != Some(1) {
                        self.edge(end, start);
                    }
                    bypassed = trips.is_none_or(|trips| trips < 1);
                    if bypassed { vec![end, here] } else { vec![end] }
                }
                StmtKind::Label(label) => {
                    self.labels.insert(*label, self.nodes.len());
                    vec![here]
                }
                StmtKind::Goto(label) => {
                    self.jumps.push((here, *label));
                    Vec::new()
                }
                StmtKind::Return | StmtKind::Stop(_) => Vec::new(),
                kind => {
                    // Nothing comes between a `Uses` and its statement.
                    next = stmts.len().min(next + usize::from(matches!(kind, StmtKind::Uses(_))));
                    let is_pcast = matches!(stmts[next - 1].kind, StmtKind::Pcast(_));
                    vec![
                        self.add(Node { stmt: Some(stmt), is_pcast, ..gap(index, chain) }, &[here]),
                    ]
                }
            };
            if jumps(stmt) || stops(stmt) {
                chain = self.new_chain();
            } else {
                self.nodes[here].next_gap = Some(self.nodes.len());
            }
            let after = self.add(gap(next, chain), &ends);
            self.nodes[here].bypass = bypassed.then_some(after);
            here = after;
        }
        (first, here)
    }
}
