//! How much of some loops' work can be done side by side.

use crate::values::{Values, as_loop};
use adetran_ir::{Range, Stmt, StmtKind, any_stmt};

/// Iterations that are followed in all, where the bounds of inner loops vary. Beyond it they are sampled.
const BUDGET: i64 = 10_000;

#[derive(Clone, Copy, Default)]
pub struct Parallelism {
    /// Statements executed.
    work: f64,
    /// Statements on the longest path, if every parallel loop runs all its iterations at once.
    depth: f64,
    /// How often an outermost parallel loop starts.
    pub starts: f64,
}

impl Parallelism {
    pub(crate) fn of(
        stmts: &[Stmt],
        values: &mut Values,
        is_parallel: &dyn Fn(&Stmt) -> bool,
    ) -> Self {
        Counter { values, is_parallel }.statements(stmts, BUDGET)
    }

    /// Statements that can run at once, on average.
    pub fn average(self) -> f64 {
        if self.depth > 0.0 { self.work / self.depth } else { 1.0 }
    }

    /// By more than the error of sampling.
    pub fn exceeds(self, other: Self) -> bool {
        self.average() > 1.05 * other.average()
    }

    fn then(self, next: Self, times: f64) -> Self {
        Parallelism {
            work: self.work + times * next.work,
            depth: self.depth + times * next.depth,
            starts: self.starts + times * next.starts,
        }
    }
}

struct Counter<'a> {
    values: &'a mut Values,
    is_parallel: &'a dyn Fn(&Stmt) -> bool,
}

impl Counter<'_> {
    fn statements(&mut self, stmts: &[Stmt], budget: i64) -> Parallelism {
        let mut total = Parallelism::default();
        for stmt in stmts {
            match &stmt.kind {
                StmtKind::Do(range, body) => {
                    total = total.then(self.iterations(stmt, range, body, budget), 1.0)
                }
                // Setting an index is no work.
                StmtKind::Assign(target, value)
                    if target.subscripts.is_empty()
                        && self.values.fold(value).as_integer().is_some() => {}
                StmtKind::Assign(..) | StmtKind::Call(_) | StmtKind::Io(_) => {
                    total = total.then(Parallelism { work: 1.0, depth: 1.0, starts: 0.0 }, 1.0)
                }
                _ => stmt
                    .bodies()
                    .for_each(|body| total = total.then(self.statements(body, budget), 1.0)),
            }
        }
        total
    }

    fn iterations(
        &mut self,
        stmt: &Stmt,
        range: &Range,
        body: &[Stmt],
        budget: i64,
    ) -> Parallelism {
        let trips = self.values.trips(range);
        let varies = |inner: &Range| inner.trips().mentions(|var| var == range.var);
        let is_uneven = any_stmt(body, &mut |inner| {
            as_loop(inner).is_some_and(|(ranges, _)| ranges.into_iter().any(varies))
        });
        let followed = trips.count.min(if is_uneven { budget.isqrt() } else { 1 });
        let share = trips.count as f64 / followed as f64;
        let (mut total, mut longest) = (Parallelism::default(), 0.0);
        for sample in 0..followed {
            self.values
                .known
                .insert(range.var, trips.value(((sample as f64 + 0.5) * share) as i64));
            let iteration = self.statements(body, budget / followed);
            longest = iteration.depth.max(longest);
            total = total.then(iteration, share);
        }
        if (self.is_parallel)(stmt) {
            Parallelism { depth: longest, starts: 1.0, ..total }
        } else {
            total
        }
    }
}
