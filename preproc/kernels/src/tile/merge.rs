//! Merges innermost loops along a segment, so that a value is used while it is still at hand, and a recurrence has
//! other work to overlap with. Later loops may lag by a few trips, and one with no recurrence may run backward.

use super::touch::{Touch, commute, conflicts, touches};
use crate::build::{all, twin, when};
use crate::usage::{self, Variables, count_statements};
use adetran_analysis::{Affine, Bounds};
use adetran_ir::{
    Access, Expr, Interval, Op, Program, Range, Span, Stmt, StmtKind, any_stmt, rewrite_exprs,
};
use std::collections::VecDeque;

/// By which the loops of a group may start or end apart.
const MOST_ODD_TRIPS: u64 = 6;
/// A longer body has chains of dependent work too long for a processor to see past.
const MOST_STATEMENTS: usize = 55;
/// That may wait to go below a group.
const MOST_WAITING: usize = 64;

pub fn merge_loops(
    program: &mut Program,
    body: &mut Vec<Stmt>,
    private: &Variables,
    bounds: &Bounds,
) {
    let mut lasting = Variables::new();
    add_lasting(body, &mut lasting);
    let mut fleeting = private - &lasting;
    fleeting.retain(|var| !program[*var].is_array());
    Merger { program, fleeting }.list(body, bounds);
}

/// Adds the variables that may be read outside the trip of an innermost loop in which they were assigned.
fn add_lasting(stmts: &[Stmt], lasting: &mut Variables) {
    for stmt in stmts {
        if let Some((range, body)) = innermost(stmt) {
            lasting.extend(usage::exposed(body).into_iter().filter(|var| *var != range.var));
        } else {
            stmt.bodies().for_each(|body| add_lasting(body, lasting));
        }
        stmt.operands(&mut |operand| {
            operand.walk(&mut |operand| {
                lasting.extend(
                    operand
                        .access()
                        .filter(|(_, access)| *access == Access::Read)
                        .map(|(var, _)| var),
                )
            })
        });
    }
}

fn innermost(stmt: &Stmt) -> Option<(&Range, &Vec<Stmt>)> {
    let StmtKind::Do(range, body) = &stmt.kind else { return None };
    (!any_stmt(body, &mut |stmt| !matches!(stmt.kind, StmtKind::Assign(..) | StmtKind::If(..))))
        .then_some((range, body))
}

struct Member {
    range: Range,
    body: Vec<Stmt>,
    touches: Vec<Touch>,
    /// The group's index less this loop's.
    lag: i64,
    span: Span,
}

impl Member {
    /// The values of the group's index at which it runs.
    fn active(&self) -> Option<Interval> {
        let (first, last) =
            (self.range.first.as_integer()? + self.lag, self.range.last.as_integer()? + self.lag);
        Some(if self.range.step.as_integer() == Some(1) {
            Interval::new(first, last)
        } else {
            Interval::new(last, first)
        })
    }

    /// For each conflict with a later loop: the own index less the other's, where both touch one element.
    fn distances<'a>(&'a self, later: &'a Member) -> impl Iterator<Item = Option<i64>> + 'a {
        let written = &usage::written(&self.body) | &usage::written(&later.body);
        conflicts(&self.touches, &later.touches).map(move |(own, other)| {
            own.place.subscripts.iter().zip(&other.place.subscripts).find_map(|(own, other)| {
                let (own, other) = (Affine::of(own)?, Affine::of(other)?);
                let is_steady = own.variables().all(|var| !written.contains(&var));
                (is_steady
                    && own.coefficient(self.range.var) == 1
                    && other.coefficient(later.range.var) == 1)
                    .then_some(())?;
                other
                    .without(later.range.var)
                    .minus(&own.without(self.range.var))?
                    .as_constant()
                    .filter(|distance| distance.abs() < 1 << 32)
            })
        })
    }
}

struct Merger<'a> {
    program: &'a mut Program,
    /// Scalars that tie no two statements of a list together.
    fleeting: Variables,
}

impl Merger<'_> {
    fn list(&mut self, stmts: &mut Vec<Stmt>, bounds: &Bounds) {
        let mut rest = VecDeque::from(std::mem::take(stmts));
        while let Some(mut stmt) = rest.pop_front() {
            if let Some(first) = self.member(&stmt, bounds) {
                let group = self.gather(first, &mut rest, stmts, bounds);
                stmts.extend(if group.len() > 1 { self.merged(&group) } else { vec![stmt] });
            } else {
                let inner = if let StmtKind::Do(range, _) = &stmt.kind {
                    &bounds.within(range)
                } else {
                    bounds
                };
                stmt.bodies_mut().for_each(|body| self.list(body, inner));
                stmts.push(stmt);
            }
        }
    }

    fn member(&self, stmt: &Stmt, bounds: &Bounds) -> Option<Member> {
        let (range, body) = innermost(stmt)?;
        let is_steady = |bound: &Expr| !bound.mentions(|var| usage::written(body).contains(&var));
        (range.step.as_integer()?.abs() == 1
            && self.fleeting.contains(&range.var)
            && is_steady(&range.first)
            && is_steady(&range.last))
        .then(|| Member {
            range: range.clone(),
            body: body.clone(),
            touches: touches(stmt, bounds, &self.fleeting),
            lag: 0,
            span: stmt.span,
        })
    }

    /// Takes the loops that can join from `rest`. Other statements among them go `above` the group, or stay.
    fn gather(
        &self,
        first: Member,
        rest: &mut VecDeque<Stmt>,
        above: &mut Vec<Stmt>,
        bounds: &Bounds,
    ) -> Vec<Member> {
        let (mut group, mut waiting) = (vec![first], Vec::<Vec<Touch>>::new());
        while let Some(stmt) = rest
            .get(waiting.len())
            .filter(|stmt| crate::fuse::only_computes(std::slice::from_ref(stmt)))
            && waiting.len() < MOST_WAITING
        {
            let own = touches(stmt, bounds, &self.fleeting);
            if waiting.iter().all(|other| commute(other, &own)) {
                if let Some(member) =
                    self.member(stmt, bounds).and_then(|member| joining(&group, member))
                {
                    group.push(member);
                    rest.remove(waiting.len());
                    continue;
                }
                if stmt.bodies().next().is_none()
                    && group.iter().all(|member| commute(&member.touches, &own))
                {
                    above.extend(rest.remove(waiting.len()));
                    continue;
                }
            }
            waiting.push(own);
        }
        group
    }

    fn merged(&mut self, group: &[Member]) -> Vec<Stmt> {
        let Member { range, span, .. } = &group[0];
        let pieces = match extent(group.iter()) {
            Some((any, every)) => {
                let mut pieces = [
                    Interval::new(any.first, every.first - 1),
                    every,
                    Interval::new(every.last + 1, any.last),
                ];
                if range.step.as_integer() != Some(1) {
                    pieces.reverse();
                }
                pieces.into_iter().filter(|piece| !piece.is_empty()).map(Some).collect()
            }
            None => vec![None],
        };
        let piece = |values: Option<Interval>| {
            let mut range = Range { var: twin(self.program, range.var), ..range.clone() };
            let index = Expr::variable(range.var, self.program);
            let mut body = Vec::new();
            for member in group {
                let mut own = member.body.clone();
                rewrite_exprs(&mut own, &mut |value| match value.as_variable() {
                    Some(var) if var == member.range.var => {
                        *value = (index.clone() - member.lag).convert(value.ty)
                    }
                    _ => value.fold_root(),
                });
                let runs =
                    values.zip(member.active()).map_or(Expr::logical(true), |(values, active)| {
                        is_among(&index, values, active)
                    });
                body.extend(when(runs, own, member.span));
            }
            if let Some(values) = values {
                let [low, high] =
                    [values.first, values.last].map(|value| Expr::number(value, index.ty));
                (range.first, range.last) =
                    if range.step.as_integer() == Some(1) { (low, high) } else { (high, low) };
            }
            StmtKind::Do(range, body).at(*span)
        };
        pieces.into_iter().map(piece).collect()
    }
}

/// The loop as it would run in the group, if it can join to any gain.
fn joining(group: &[Member], mut new: Member) -> Option<Member> {
    let shares = |member: &Member| {
        member.touches.iter().any(|own| {
            !own.elements.is_empty()
                && new.touches.iter().any(|other| own.place.var == other.place.var)
        })
    };
    let size: usize = group.iter().chain([&new]).map(|member| count_statements(&member.body)).sum();
    (group.iter().any(shares) && size <= MOST_STATEMENTS).then_some(())?;
    let lead = &group[0].range;
    if new.range.step != lead.step {
        (new.range.step.ty == lead.step.ty
            && new.distances(&new).all(|distance| distance == Some(0)))
        .then_some(())?;
        new.range = Range {
            var: new.range.var,
            first: new.range.last,
            last: new.range.first,
            step: lead.step.clone(),
        };
    }
    let step = lead.step.as_integer()?;
    let mut behind = 0;
    for member in group {
        for distance in member.distances(&new) {
            behind = behind.max((member.lag + distance?) * step);
        }
    }
    new.lag = behind * step;
    let fits = match extent(group.iter().chain([&new])) {
        Some((any, every)) => {
            any.len() - every.len() <= 2 * MOST_ODD_TRIPS && every.len() > 2 * MOST_ODD_TRIPS
        }
        None => new.lag == 0 && (&new.range.first, &new.range.last) == (&lead.first, &lead.last),
    };
    fits.then_some(new)
}

/// Where any member runs and where every one does, if their bounds are constants.
fn extent<'a>(mut members: impl Iterator<Item = &'a Member>) -> Option<(Interval, Interval)> {
    let first = members.next()?.active()?;
    members.try_fold((first, first), |(any, every), member| {
        Some((any.hull(member.active()?), every.intersect(member.active()?)))
    })
}

/// Whether an index that lies in `values` also lies in `active`.
fn is_among(index: &Expr, values: Interval, active: Interval) -> Expr {
    let limits = [
        (Op::GreaterEqual, active.first, values.first < active.first),
        (Op::LessEqual, active.last, values.last > active.last),
    ];
    let tests = limits
        .into_iter()
        .filter(|(.., matters)| *matters)
        .map(|(op, limit, _)| Expr::binary(op, index.clone(), Expr::integer(limit)));
    all([Expr::logical(!values.intersect(active).is_empty())].into_iter().chain(tests))
}
