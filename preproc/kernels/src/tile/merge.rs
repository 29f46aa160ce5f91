//! Merges innermost loops along a segment, so that a value is used while it is still in a register, and a
//! recurrence has other work to overlap with. The later loop may lag by a few trips, and odd trips are peeled.

use crate::build::twin;
use crate::usage::{self, Variables, count_statements};
use adetran_analysis::{Affine, Bounds};
use adetran_ir::{
    Access, Expr, Operand, Program, Range, Ref, Section, Stmt, StmtKind, any_stmt,
    rename_variables, rewrite_exprs,
};

const MOST_BETWEEN: usize = 24;
const MOST_PEELED_TRIPS: i64 = 4;
const MOST_STATEMENTS: usize = 160;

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

/// Adds the variables that may be read in another trip, or outside the innermost loop, where they were assigned.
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

struct Touch {
    place: Ref,
    writes: bool,
    elements: Section,
}

struct Merger<'a> {
    program: &'a mut Program,
    /// Scalars that tie no two statements of a list together.
    fleeting: Variables,
}

impl Merger<'_> {
    fn list(&mut self, stmts: &mut Vec<Stmt>, bounds: &Bounds) {
        for mut stmt in std::mem::take(stmts) {
            if innermost(&stmt).is_some() {
                self.place(stmt, stmts, bounds);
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

    /// Appends a loop to the list, or merges it with the nearest one that shares an array and can take it.
    fn place(&mut self, second: Stmt, stmts: &mut Vec<Stmt>, bounds: &Bounds) {
        let start = stmts.len().saturating_sub(MOST_BETWEEN);
        let is_fence = |stmt: &Stmt| !crate::fuse::only_computes(std::slice::from_ref(stmt));
        let start =
            stmts[start..].iter().rposition(is_fence).map_or(start, |fence| start + fence + 1);
        let touches: Vec<_> =
            stmts[start..].iter().map(|stmt| self.touches(stmt, bounds)).collect();
        let own = self.touches(&second, bounds);
        for (candidate, first) in touches.iter().enumerate().rev() {
            let Some(lag) = self.lag(&stmts[start + candidate], first, &second, &own) else {
                continue;
            };
            // What lies between goes above the first loop if it can, and else below the second.
            let (mut sunk, mut rises) = (vec![first], Vec::new());
            for between in &touches[candidate + 1..] {
                rises.push(sunk.iter().all(|other| conflicts(other, between).next().is_none()));
                sunk.extend((rises.last() == Some(&false)).then_some(between));
            }
            if sunk[1..].iter().all(|between| conflicts(between, &own).next().is_none()) {
                let mut moved = stmts.split_off(start + candidate);
                let first = moved.remove(0);
                let (above, below): (Vec<_>, Vec<_>) =
                    moved.into_iter().zip(rises).partition(|(_, rises)| *rises);
                stmts.extend(above.into_iter().map(|(stmt, _)| stmt));
                stmts.extend(self.merged(&first, &second, lag));
                return stmts.extend(below.into_iter().map(|(stmt, _)| stmt));
            }
        }
        stmts.push(second);
    }

    /// How much less the second loop's index must be than the first's, if they can merge to any gain.
    fn lag(
        &self,
        first: &Stmt,
        first_touches: &[Touch],
        second: &Stmt,
        second_touches: &[Touch],
    ) -> Option<i64> {
        let ((a, a_body), (b, b_body)) = (innermost(first)?, innermost(second)?);
        let step = a.step.as_integer().filter(|step| step.abs() == 1 && a.step == b.step)?;
        let shares = first_touches
            .iter()
            .any(|x| !x.elements.is_empty() && second_touches.iter().any(|y| meet(x, y)));
        let is_small = count_statements(a_body) + count_statements(b_body) <= MOST_STATEMENTS;
        (shares && is_small && self.fleeting.contains(&a.var) && self.fleeting.contains(&b.var))
            .then_some(())?;

        let written = &usage::written(a_body) | &usage::written(b_body);
        let trips_behind = |(x, y): (&Touch, &Touch)| {
            x.place.subscripts.iter().zip(&y.place.subscripts).find_map(|(x, y)| {
                let (x, y) = (Affine::of(x)?, Affine::of(y)?);
                let is_steady = x.variables().all(|var| !written.contains(&var));
                (is_steady && x.coefficient(a.var) == 1 && y.coefficient(b.var) == 1)
                    .then_some(())?;
                y.without(b.var).minus(&x.without(a.var))?.as_constant()?.checked_mul(step)
            })
        };
        let least = conflicts(first_touches, second_touches)
            .try_fold(0, |least, pair| Some(trips_behind(pair)?.max(least)))?;
        if least == 0 && (&a.first, &a.last) == (&b.first, &b.last) {
            return Some(0);
        }
        let [a_first, a_last, b_first, b_last] =
            [&a.first, &a.last, &b.first, &b.last].map(Expr::as_integer);
        let lag = (least <= MOST_PEELED_TRIPS).then(|| least * step)?;
        let is_near = |a: Option<i64>, b: Option<i64>| {
            a.zip(b).is_some_and(|(a, b)| a.abs_diff(b + lag) <= MOST_PEELED_TRIPS.unsigned_abs())
        };
        let is_long = |range: &Range| {
            range.trips().as_integer().is_some_and(|trips| trips > 4 * MOST_PEELED_TRIPS)
        };
        (is_near(a_first, b_first) && is_near(a_last, b_last) && is_long(a) && is_long(b))
            .then_some(lag)
    }

    fn merged(&mut self, first: &Stmt, second: &Stmt, lag: i64) -> Vec<Stmt> {
        let (Some((a, a_body)), Some((b, b_body))) = (innermost(first), innermost(second)) else {
            return Vec::new();
        };
        let mut b_body = b_body.clone();
        let lagging = Expr::variable(a.var, self.program) - lag;
        rewrite_exprs(&mut b_body, &mut |value| match value.as_variable() {
            Some(var) if var == b.var => *value = lagging.clone().convert(value.ty),
            _ => value.fold_root(),
        });
        let (b_first, b_last) = (b.first.clone() + lag, b.last.clone() + lag);
        let forward = a.step.as_integer() == Some(1);
        let later = |x: &Expr, y: &Expr| {
            if (x.as_integer() > y.as_integer()) == forward { x.clone() } else { y.clone() }
        };
        let earlier = |x: &Expr, y: &Expr| if later(x, y) == *x { y.clone() } else { x.clone() };
        let (from, to) = (later(&a.first, &b_first), earlier(&a.last, &b_last));
        let (before, after) = (from.clone() - a.step.clone(), to.clone() + a.step.clone());
        let both = [a_body.clone(), b_body.clone()].concat();
        let pieces = [
            (a.first != from, &a.first, &before, a_body),
            (b_first != from, &b_first, &before, &b_body),
            (true, &from, &to, &both),
            (a.last != to, &after, &a.last, a_body),
            (b_last != to, &after, &b_last, &b_body),
        ];
        let piece = |(_, from, to, body): (bool, &Expr, &Expr, &Vec<Stmt>)| {
            let (var, mut body, ty) = (twin(self.program, a.var), body.clone(), a.step.ty);
            self.fleeting.insert(var);
            rename_variables(&mut body, &|other| if other == a.var { var } else { other });
            let range = Range {
                var,
                first: from.clone().convert(ty),
                last: to.clone().convert(ty),
                step: a.step.clone(),
            };
            StmtKind::Do(range, body).at(first.span)
        };
        pieces.into_iter().filter(|(is_needed, ..)| *is_needed).map(piece).collect()
    }

    fn touches(&self, stmt: &Stmt, bounds: &Bounds) -> Vec<Touch> {
        let mut found = Vec::new();
        let mut add = |place: Ref, access: Access| {
            let elements = place.subscripts.iter().map(|subscript| bounds.of(subscript)).collect();
            found.push(Touch { place, writes: access != Access::Read, elements });
        };
        stmt.operands(&mut |operand| {
            operand.walk(&mut |operand| match operand {
                Operand::Place(place, access) => add((*place).clone(), *access),
                Operand::Index(var) => add(Ref::whole(**var), Access::Write),
                Operand::Value(_) => {}
            })
        });
        found.retain(|touch| !self.fleeting.contains(&touch.place.var));
        let inner =
            if let StmtKind::Do(range, _) = &stmt.kind { &bounds.within(range) } else { bounds };
        found.extend(stmt.bodies().flatten().flat_map(|stmt| self.touches(stmt, inner)));
        found
    }
}

fn meet(a: &Touch, b: &Touch) -> bool {
    a.place.var == b.place.var
        && a.elements.iter().zip(&b.elements).all(|(a, b)| !a.intersect(*b).is_empty())
}

fn conflicts<'t>(a: &'t [Touch], b: &'t [Touch]) -> impl Iterator<Item = (&'t Touch, &'t Touch)> {
    a.iter()
        .flat_map(move |a| b.iter().map(move |b| (a, b)))
        .filter(|(a, b)| (a.writes || b.writes) && meet(a, b))
}
