//! Recognises a nest in which every segment folds one replicated table into its own elements, as a matrix product
//! does with any operators, any order of the two loops and triangular bounds.

use super::arrange::mentions;
use super::variation::Variation;
use crate::build::{max, min, substituted, twin};
use crate::safety::statement_can_fail;
use crate::usage::{self, Variables};
use adetran_analysis::{Affine, Bounds};
use adetran_ir::{
    Dim, Expr, ExprKind, Op, Operand, OperandMut, Program, Range, Ref, Stmt, StmtKind, VarId,
    any_stmt, each_operand, each_operand_mut,
};
use std::collections::BTreeMap;

/// Shorter loops have too little reuse to repay the copies.
const LEAST_TRIPS: i64 = 24;

/// `do across; do fold; point`, where `point` updates `total`, which is another element for each `across`.
pub struct Nest {
    pub across: Range,
    /// Its bounds may depend on `across`, and take their extremes at the ends of any stretch of it.
    pub fold: Range,
    /// The bounds of `fold` over all of `across`.
    pub whole_fold: (Expr, Expr),
    pub point: Vec<Stmt>,
    pub total: Ref,
    /// The elements of replicated tables that move with both loops.
    pub table: Vec<Ref>,
    /// Loops over `across` that go before and after the nest.
    pub before: Vec<Stmt>,
    pub after: Vec<Stmt>,
}

pub struct Finder<'a> {
    pub program: &'a mut Program,
    pub variation: &'a Variation,
    /// What the kernel writes for others to see.
    pub results: &'a Variables,
    /// How often the whole kernel names each variable.
    pub mentions: &'a BTreeMap<VarId, usize>,
}

impl Finder<'_> {
    pub fn nest(&mut self, stmt: &Stmt, bounds: &Bounds) -> Option<Nest> {
        let StmtKind::Do(outer, body) = &stmt.kind else { return None };
        // Each trip must start its scalars afresh, and nothing after the nest may want them.
        let (inside, exposed) = (mentions(std::slice::from_ref(stmt)), usage::exposed(body));
        let mut scalars = usage::written(std::slice::from_ref(stmt));
        scalars.retain(|var| !self.program[*var].is_array());
        let is_own =
            |var: &VarId| !self.results.contains(var) && inside.get(var) == self.mentions.get(var);
        let is_plain = |stmt: &Stmt| {
            matches!(stmt.kind, StmtKind::Assign(..) | StmtKind::If(..) | StmtKind::Do(..))
        };
        if !scalars.iter().all(|var| is_own(var) && (*var == outer.var || !exposed.contains(var)))
            || any_stmt(body, &mut |stmt| !is_plain(stmt))
        {
            return None;
        }
        let nest = self
            .fold_outside(outer, body, bounds)
            .or_else(|| self.fold_inside(outer, body, bounds, stmt))?;
        let ranges = [&nest.across, &nest.fold];
        let is_steady = |bound: &Expr| {
            !bound.mentions(|var| {
                var != nest.across.var && usage::written(std::slice::from_ref(stmt)).contains(&var)
            })
        };
        ranges.iter().all(|range| is_steady(&range.first) && is_steady(&range.last)).then_some(nest)
    }

    /// `do fold; scalars; do across`, perhaps under IFs, which move inside the inner loop.
    fn fold_outside(&mut self, fold: &Range, body: &[Stmt], bounds: &Bounds) -> Option<Nest> {
        let (across, point) = self.sink(body)?;
        let (mut whole_across, mut inner_fold) = (across.clone(), fold.clone());
        // `across >= fold + c` is `fold <= across - c`, and likewise above.
        for (bound, is_lower) in [(&mut whole_across.first, true), (&mut whole_across.last, false)]
        {
            if bound.mentions(|var| var == fold.var) {
                let sum = Affine::of(bound).filter(|sum| sum.coefficient(fold.var) == 1)?;
                let offset = sum.without(fold.var).to_expr(self.program);
                let limit = (Expr::variable(across.var, self.program) - offset.clone())
                    .convert(fold.first.ty);
                *bound = (if is_lower { &fold.first } else { &fold.last }.clone() + offset)
                    .convert(bound.ty);
                if is_lower {
                    inner_fold.last = min(fold.last.clone(), limit);
                } else {
                    inner_fold.first = max(fold.first.clone(), limit);
                }
            }
        }
        let inner_bounds = bounds.within(fold).within(across);
        self.checked(
            whole_across,
            inner_fold,
            (fold.first.clone(), fold.last.clone()),
            point,
            &inner_bounds,
        )
    }

    fn sink<'s>(&self, body: &'s [Stmt]) -> Option<(&'s Range, Vec<Stmt>)> {
        let (last, before) = body.split_last()?;
        let (range, inner) = match &last.kind {
            StmtKind::Do(range, inner) => (range, inner.clone()),
            StmtKind::If(condition, then, otherwise) if otherwise.is_empty() => {
                let (range, inner) = self.sink(then)?;
                let is_steady = !condition.mentions(|var| usage::written(&inner).contains(&var));
                is_steady.then(|| {
                    (range, vec![StmtKind::If(condition.clone(), inner, Vec::new()).at(last.span)])
                })?
            }
            _ => return None,
        };
        // They will run again for each trip, and must give the same each time.
        let is_scalar = |stmt: &Stmt| matches!(&stmt.kind, StmtKind::Assign(target, _) if target.subscripts.is_empty());
        let touched = &usage::read(before) | &usage::written(before);
        let repeats = usage::exposed(before).is_disjoint(&usage::written(before))
            && touched.is_disjoint(&usage::written(&inner));
        (before.iter().all(is_scalar) && repeats).then(|| (range, [before, &inner].concat()))
    }

    /// `do across; before; do fold; after`, cut into three loops over `across`.
    fn fold_inside(
        &mut self,
        across: &Range,
        body: &[Stmt],
        bounds: &Bounds,
        whole: &Stmt,
    ) -> Option<Nest> {
        let position = body.iter().position(|stmt| matches!(stmt.kind, StmtKind::Do(..)))?;
        let mut pieces = [&body[..position], &body[position..=position], &body[position + 1..]]
            .map(<[Stmt]>::to_vec);
        let inner_bounds = bounds.within(across);
        if !self.trips_are_independent(across.var, body) {
            return None;
        }
        let index = Expr::variable(across.var, self.program);
        let values = inner_bounds.of(&index);
        let mut crossing = &usage::exposed(&pieces[1]) | &usage::exposed(&pieces[2]);
        crossing.retain(|var| !self.program[*var].is_array() && usage::written(body).contains(var));
        for scalar in crossing {
            (values.len() <= 1 << 20).then_some(())?;
            let array = twin(self.program, scalar);
            self.program[array].dims.push(Dim::from(values));
            let mut is_index = false;
            for piece in &mut pieces {
                each_operand_mut(piece, &mut |operand| match operand {
                    OperandMut::Place(place, _) if place.var == scalar => {
                        (place.var, place.subscripts) = (array, vec![index.clone()])
                    }
                    OperandMut::Index(var) => is_index |= *var == scalar,
                    _ => {}
                });
            }
            (!is_index).then_some(())?;
        }
        let [before, middle, after] = pieces;
        let StmtKind::Do(fold, point) = &middle[0].kind else { return None };
        let at_ends = |bound: &Expr| {
            (!bound.mentions(|var| var == across.var) || Affine::of(bound).is_some()).then(|| {
                [&across.first, &across.last].map(|end| substituted(bound, across.var, end))
            })
        };
        let ([first_a, first_b], [last_a, last_b]) =
            at_ends(&fold.first).zip(at_ends(&fold.last))?;
        let whole_fold = (min(first_a, first_b), max(last_a, last_b));
        let nest = self.checked(
            across.clone(),
            fold.clone(),
            whole_fold,
            point.clone(),
            &inner_bounds.within(fold),
        )?;
        let [before, after] = [before, after].map(|piece| {
            if piece.is_empty() { piece } else { Stmt::nest([across.clone()], piece, whole.span) }
        });
        Some(Nest { before, after, ..nest })
    }

    /// Whether each array that is written is always named with one subscript that tells the trips apart.
    fn trips_are_independent(&self, index: VarId, body: &[Stmt]) -> bool {
        let written = usage::written(body);
        written.iter().filter(|var| self.program[**var].is_array()).all(|&array| {
            let places = places_of(body, array);
            (0..self.program[array].dims.len()).any(|dim| {
                let subscript = &places[0].subscripts[dim];
                places.iter().all(|place| place.subscripts[dim] == *subscript)
                    && Affine::of(subscript).is_some_and(|sum| {
                        sum.coefficient(index) != 0
                            && sum.variables().all(|var| !written.contains(&var))
                    })
            })
        })
    }

    fn checked(
        &self,
        across: Range,
        fold: Range,
        whole_fold: (Expr, Expr),
        point: Vec<Stmt>,
        bounds: &Bounds,
    ) -> Option<Nest> {
        let is_fit = |range: &Range| {
            range.step.as_integer() == Some(1)
                && !self.variation.range_varies(range)
                && bounds.of(&Expr::variable(range.var, self.program)).len()
                    >= LEAST_TRIPS.unsigned_abs()
        };
        let written = usage::written(&point);
        let [array] =
            written.iter().copied().filter(|var| self.program[*var].is_array()).collect::<Vec<_>>()
                [..]
        else {
            return None;
        };
        let places = places_of(&point, array);
        let total = places[0].clone();
        let moves = |place: &Ref, var: VarId| {
            place.subscripts.iter().any(|subscript| subscript.mentions(|other| other == var))
        };
        let is_total = places.iter().all(|place| **place == total)
            && Variation::of(self.program, &point, self.variation.varying.clone())
                .varying
                .contains(&array)
            && !moves(&total, fold.var)
            && !written.iter().any(|var| moves(&total, *var))
            && !self.results.contains(&array)
            && self.trips_are_independent(across.var, &point);
        let carries =
            usage::exposed(&point).iter().any(|var| *var != array && written.contains(var));
        // The total and the table will be read ahead of any IF.
        let is_guard =
            |part: &Expr| matches!(part.kind, ExprKind::Apply(Op::And | Op::Or | Op::Select, _));
        let has_if = any_stmt(
            &point,
            &mut |stmt| !matches!(&stmt.kind, StmtKind::Assign(_, value) if !value.any(&mut { is_guard })),
        );
        let is_risky = |stmt: &Stmt| {
            matches!(stmt.kind, StmtKind::Do(..)) || statement_can_fail(self.program, bounds, stmt)
        };
        let is_safe = !has_if || !any_stmt(&point, &mut { is_risky });

        let mut table: Vec<Ref> = Vec::new();
        each_operand(&point, &mut |operand| {
            if let Operand::Place(place, _) = operand
                && moves(place, across.var)
                && moves(place, fold.var)
                && !written.iter().any(|var| moves(place, *var))
                && !self.variation.varies(&(*place).clone().load(self.program))
                && !table.contains(place)
            {
                table.push((*place).clone());
            }
        });
        let is_numeric = table
            .iter()
            .chain([&total])
            .all(|place| self.program[place.var].ty != adetran_ir::Type::Character);
        (is_fit(&across)
            && is_fit(&fold)
            && is_total
            && !carries
            && is_safe
            && is_numeric
            && !table.is_empty())
        .then(|| Nest {
            across,
            fold,
            whole_fold,
            point,
            total,
            table,
            before: Vec::new(),
            after: Vec::new(),
        })
    }
}

fn places_of(stmts: &[Stmt], array: VarId) -> Vec<&Ref> {
    let mut places = Vec::new();
    each_operand(stmts, &mut |operand| match operand {
        Operand::Place(place, _) if place.var == array => places.push(*place),
        _ => {}
    });
    places
}
