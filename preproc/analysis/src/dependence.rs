//! Dependences between the accesses in a loop nest, with their distances.

use crate::Dataflow;
use crate::linear::{Constraint, Linear};
use crate::query::{Query, Side};
use crate::ssa::{Access, Counter, Mode, ScopeId};
use adetran_ir::{Interval, Span, Stmt, VarId};
use std::cmp::Ordering;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum DependenceKind {
    /// A write, then a read.
    Flow,
    /// A read, then a write.
    Anti,
    Output,
}

/// Two accesses that may touch one element, `source` first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dependence {
    pub var: VarId,
    pub kind: DependenceKind,
    pub source: Span,
    pub sink: Span,
    /// For each DO loop around both, from the outermost of the nest: how many steps of its index the sink lies
    /// past the source. Each interval is positive, zero or negative throughout, and the first that is not zero is
    /// positive; one may have any sign only if its step is not a constant. Open ends are the extreme integers.
    pub distances: Vec<Interval>,
}

impl Dependence {
    /// The depth in the nest, from 0, of the loop that carries it.
    pub fn carrier(&self) -> Option<usize> {
        self.distances.iter().position(|distance| *distance != Interval::new(0, 0))
    }
}

impl Dataflow<'_> {
    /// All dependences within one run of a DO loop or a block, other than on the indices of its loops.
    pub fn dependences(&self, stmt: &Stmt) -> Vec<Dependence> {
        let Some((outer, _)) = self.ssa.scopes_of(stmt) else { return Vec::new() };
        let mut found = Vec::new();
        for &var in self.ssa.scopes[outer].mus.keys() {
            let accesses: Vec<_> = self.ssa.accesses_in(var, outer).collect();
            let is_index = |write: &Access| {
                let mut later = self.ssa.scopes.values().filter(|scope| scope.span == write.span);
                later.any(|scope| scope.counter.as_ref().is_some_and(|own| own.var == write.name))
            };
            if accesses.iter().all(|access| is_index(access)) {
                continue;
            }
            for (first, source) in accesses.iter().enumerate() {
                for (second, sink) in accesses.iter().enumerate() {
                    let kind = match (source.mode, sink.mode) {
                        (Mode::Read, Mode::Read) => continue,
                        (Mode::Read, _) => DependenceKind::Anti,
                        (_, Mode::Read) => DependenceKind::Flow,
                        _ => DependenceKind::Output,
                    };
                    let vectors = self.distance_vectors(outer, source, sink, first < second);
                    found.extend(vectors.into_iter().map(|distances| Dependence {
                        var: source.name,
                        kind,
                        source: source.span,
                        sink: sink.span,
                        distances,
                    }));
                }
            }
        }
        found
    }

    /// The query in which `twin` and `own` touch one element; `None` if they plainly cannot.
    pub(crate) fn meeting(
        &self,
        apart: Option<ScopeId>,
        twin: &Access,
        own: &Access,
    ) -> Option<Query<'_>> {
        let constants =
            |access: &Access| access.subscripts.iter().map(Linear::as_constant).collect::<Vec<_>>();
        if constants(twin)
            .into_iter()
            .zip(constants(own))
            .any(|(a, b)| a.zip(b).is_some_and(|(a, b)| a != b))
        {
            return None;
        }
        let mut query = Query::new(&self.ssa, apart);
        let (theirs, ours) = (query.execute(twin, Side::Twin), query.execute(own, Side::Own));
        query.require(theirs.iter().zip(&ours).filter_map(|(a, b)| Constraint::equal(a, b)));
        Some(query)
    }

    fn distance_vectors(
        &self,
        outer: ScopeId,
        source: &Access,
        sink: &Access,
        in_order: bool,
    ) -> Vec<Vec<Interval>> {
        let ssa = &self.ssa;
        let shared =
            |scope: &ScopeId| ssa.encloses(outer, *scope) && ssa.encloses(*scope, source.scope);
        let mut loops: Vec<_> = ssa.outwards(sink.scope).filter(shared).collect();
        loops.reverse();
        let counters = |loops: &[ScopeId]| -> Vec<&Counter> {
            loops.iter().filter_map(|scope| ssa.scopes[*scope].counter.as_ref()).collect()
        };
        let zero = Interval::new(0, 0);
        let mut vectors = Vec::new();
        for (depth, &carrier) in loops.iter().enumerate() {
            if let Some(query) = self.meeting(Some(carrier), source, sink) {
                let same = vec![zero; counters(&loops[..depth]).len()];
                let carried = ssa.scopes[carrier].counter.is_some();
                refine(&query, &counters(&loops[depth..]), carried, same, &mut vectors);
            }
        }
        if in_order && self.meeting(None, source, sink).is_some_and(|query| query.possible()) {
            vectors.push(vec![zero; counters(&loops).len()]);
        }
        vectors
    }
}

/// Splits a query by the sign of the distance in each loop; if `carried`, that of the first is positive.
fn refine(
    query: &Query,
    counters: &[&Counter],
    carried: bool,
    same: Vec<Interval>,
    vectors: &mut Vec<Vec<Interval>>,
) {
    let difference = |counter: &Counter| {
        let sign = counter.step.map_or(1, i64::signum);
        let apart = counter.index.minus(&query.form(&counter.index, Side::Twin));
        apart
            .and_then(|apart| apart.times(sign))
            .unwrap_or_else(|| Linear::variable(counter.symbol))
    };
    let differences: Vec<_> = counters.iter().map(|counter| difference(counter)).collect();
    let mut cases = vec![query.clone()];
    for (depth, (counter, difference)) in counters.iter().zip(&differences).enumerate() {
        let sign = |order| has_sign(difference, order);
        let clauses = match (carried && depth == 0, counter.step) {
            (true, Some(_)) => vec![vec![sign(Ordering::Greater)]],
            (true, None) => vec![vec![sign(Ordering::Greater), sign(Ordering::Less)]],
            (false, Some(_)) => [Ordering::Greater, Ordering::Equal, Ordering::Less]
                .map(|order| vec![sign(order)])
                .into(),
            (false, None) => vec![
                vec![sign(Ordering::Equal)],
                vec![sign(Ordering::Greater), sign(Ordering::Less)],
            ],
        };
        let split = cases.iter().flat_map(|case| {
            clauses.iter().map(move |clause| {
                let mut case = case.clone();
                case.require_one_of(clause.clone());
                case
            })
        });
        cases = split.filter(Query::possible).collect();
    }
    for case in cases {
        let hull =
            |a: Vec<Interval>, b: Vec<Interval>| a.iter().zip(b).map(|(a, b)| a.hull(b)).collect();
        if let Some(differences) = case.sections(&differences).into_iter().reduce(hull) {
            let steps = differences.into_iter().zip(counters).enumerate().map(
                |(depth, (apart, counter))| in_steps(apart, counter.step, carried && depth == 0),
            );
            vectors.push(same.iter().copied().chain(steps).collect());
        }
    }
}

pub fn has_sign(form: &Linear, sign: Ordering) -> Vec<Constraint> {
    let zero = Linear::constant(0);
    Vec::from_iter(match sign {
        Ordering::Greater => Constraint::at_least(form, &zero, 1),
        Ordering::Equal => Constraint::equal(form, &zero),
        Ordering::Less => Constraint::at_least(&zero, form, 1),
    })
}

/// A difference between two values of an index as a number of steps, rounded away from zero.
fn in_steps(apart: Interval, step: Option<i64>, carries: bool) -> Interval {
    let Some(step) = step else {
        return match apart {
            Interval { first: 0, last: 0 } => apart,
            _ => Interval::new(if carries { 1 } else { i64::MIN }, i64::MAX),
        };
    };
    let steps = |end: i64| match end {
        i64::MIN | i64::MAX => end,
        _ => end.signum() * end.unsigned_abs().div_ceil(step.unsigned_abs()).cast_signed(),
    };
    Interval::new(steps(apart.first), steps(apart.last))
}
