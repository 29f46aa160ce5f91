//! Cache and register tiling of a [`Nest`].
//!
//! A few totals for a group of lanes stay in registers while a stretch of the fold goes by. The stretch of the
//! table is first packed, so that it stays in the nearest cache for all the groups of a wide tile.

use super::Frame;
use super::arrange::mentions;
use super::nest::{Finder, Nest};
use super::variation::Variation;
use crate::build::{assign, max, min, new_range, set, substituted, twin, when};
use crate::usage::{self, Variables};
use adetran_analysis::Bounds;
use adetran_ir::{
    Expr, Interval, Op, OperandMut, Program, Range, Ref, Span, Stmt, StmtKind, Type, VarId,
    Variable, each_operand_mut, rename_variables, rewrite_exprs,
};
use std::collections::BTreeMap;

/// Trips of the fold in one stretch.
const STRETCH: i64 = 256;
/// Totals for each lane. With two vectors to a group, they and their table entries take 15 of 16 registers.
const TOTALS: i64 = 5;
/// The same where masks need registers too.
const GUARDED_TOTALS: i64 = 4;

/// The loops that step through a tile one group of lanes at a time.
#[derive(Default)]
pub struct Groups {
    /// The indices of those loops.
    pub starts: Variables,
    /// Variables that live inside one of them, and so need only the group's lanes.
    pub narrow: Variables,
    pub lanes: u32,
}

pub struct Products<'a> {
    pub program: &'a mut Program,
    pub frame: &'a Frame,
    pub variation: &'a Variation,
    pub results: &'a Variables,
    pub groups: Groups,
}

impl Products<'_> {
    pub fn tile_all(mut self, body: &mut Vec<Stmt>, bounds: &Bounds) -> Groups {
        let mentions = mentions(body);
        self.list(body, bounds, &mentions);
        self.groups
    }

    fn list(&mut self, stmts: &mut Vec<Stmt>, bounds: &Bounds, mentions: &BTreeMap<VarId, usize>) {
        let has_labels = stmts.iter().any(|stmt| matches!(stmt.kind, StmtKind::Label(_)));
        for mut stmt in if has_labels { Vec::new() } else { std::mem::take(stmts) } {
            let mut finder = Finder {
                program: self.program,
                variation: self.variation,
                results: self.results,
                mentions,
            };
            if let Some(nest) = finder.nest(&stmt, bounds) {
                stmts.extend(self.tile(nest, stmt.span));
                continue;
            }
            match &mut stmt.kind {
                StmtKind::Do(range, body) if !self.variation.range_varies(range) => {
                    self.list(body, &bounds.within(range), mentions)
                }
                StmtKind::If(condition, then, otherwise) if !self.variation.varies(condition) => {
                    [then, otherwise]
                        .into_iter()
                        .for_each(|body| self.list(body, bounds, mentions));
                }
                _ => {}
            }
            stmts.push(stmt);
        }
    }

    fn tile(&mut self, nest: Nest, span: Span) -> Vec<Stmt> {
        let Nest { across, fold, .. } = &nest;
        let is_guarded = nest.point.iter().any(|stmt| matches!(stmt.kind, StmtKind::If(..)));
        let totals = if is_guarded { GUARDED_TOTALS } else { TOTALS };
        let (stretches, stretch) =
            self.stepped("stretch", nest.whole_fold.0.clone(), nest.whole_fold.1.clone(), STRETCH);
        let (bundles, bundle) =
            self.stepped("bundle", across.first.clone(), across.last.clone(), totals);
        let (stretch_end, bundle_end) =
            (stretch.clone() + (STRETCH - 1), bundle.clone() + (totals - 1));

        // The trips of this stretch that every total of the bundle takes; the others go the plain way, in order.
        let [from, to] = ["from", "to"].map(|name| self.program.new_scalar(name, stretch.ty));
        let [from_value, to_value] = [from, to].map(|var| Expr::variable(var, self.program));
        let at_ends =
            |bound: &Expr| [&bundle, &bundle_end].map(|end| substituted(bound, across.var, end));
        let is_whole = Expr::binary(Op::LessEqual, bundle_end.clone(), across.last.clone());
        let is_shared = Expr::binary(Op::LessEqual, from_value.clone(), to_value.clone());
        let mut body = vec![
            set(
                self.program,
                from,
                at_ends(&fold.first).into_iter().fold(stretch.clone(), max),
                span,
            ),
            set(
                self.program,
                to,
                at_ends(&fold.last).into_iter().fold(stretch_end.clone(), min),
                span,
            ),
        ];
        let nothing_shared = [(from, stretch_end.clone() + 1), (to, stretch_end.clone())]
            .map(|(var, value)| set(self.program, var, value, span));
        body.extend(when(
            !Expr::binary(Op::And, is_whole, is_shared.clone()),
            nothing_shared.to_vec(),
            span,
        ));
        let plain = |first: Expr, last: Expr| {
            let ty = fold.first.ty;
            let fold = Range::new(
                fold.var,
                max(fold.first.clone(), first).convert(ty),
                min(fold.last.clone(), last).convert(ty),
            );
            let across = Range::new(
                across.var,
                bundle.clone().convert(across.first.ty),
                min(bundle_end.clone(), across.last.clone()).convert(across.first.ty),
            );
            Stmt::nest([fold, across], nest.point.clone(), span)
        };
        body.extend(plain(stretch, from_value.clone() - 1));
        body.extend(when(
            is_shared,
            self.in_registers(&nest, &bundle, totals, from_value, to_value.clone(), span),
            span,
        ));
        body.extend(plain(to_value + 1, stretch_end));
        [nest.before, Stmt::nest([bundles, stretches], body, span), nest.after].concat()
    }

    fn in_registers(
        &mut self,
        nest: &Nest,
        bundle: &Expr,
        totals: i64,
        from: Expr,
        to: Expr,
        span: Span,
    ) -> Vec<Stmt> {
        let ty = nest.fold.first.ty;
        let shared = Range::new(nest.fold.var, from.clone().convert(ty), to.convert(ty));
        let depth = Expr::variable(nest.fold.var, self.program) - from;
        let shape = [Interval::new(0, totals - 1), Interval::new(0, STRETCH - 1)];
        let panel = |place: &Ref| {
            Variable::local(
                format!("{}_panel", self.program[place.var].name),
                self.program[place.var].ty,
                &shape,
            )
        };
        let panels: Vec<_> = nest.table.iter().map(panel).collect();
        let panels: Vec<_> =
            panels.into_iter().map(|panel| self.program.variables.push(panel)).collect();

        let (mut pack, mut open, mut steps, mut close) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for member in 0..totals {
            let mut scalars = usage::written(&nest.point);
            scalars.insert(nest.total.var);
            let own: BTreeMap<_, _> =
                scalars.into_iter().map(|var| (var, twin(self.program, var))).collect();
            let sum = own[&nest.total.var];
            self.program[sum].dims.clear();
            self.groups.narrow.extend(own.values());

            let packed =
                |panel: VarId| Ref::element(panel, vec![Expr::integer(member), depth.clone()]);
            let mut step = nest.point.clone();
            each_operand_mut(&mut step, &mut |operand| match operand {
                OperandMut::Place(place, _) if *place == nest.total => place.subscripts.clear(),
                OperandMut::Place(place, _) => {
                    if let Some(position) = nest.table.iter().position(|entry| entry == place) {
                        *place = packed(panels[position]);
                    }
                }
                _ => {}
            });
            rename_variables(&mut step, &|var| own.get(&var).copied().unwrap_or(var));
            let copies = nest.table.iter().zip(&panels).map(|(entry, panel)| {
                assign(packed(*panel), entry.clone().load(self.program), span)
            });
            let load = set(self.program, sum, nest.total.clone().load(self.program), span);
            let store = assign(nest.total.clone(), Expr::variable(sum, self.program), span);
            for (list, mut stmts) in [
                (&mut pack, copies.collect()),
                (&mut open, vec![load]),
                (&mut steps, step),
                (&mut close, vec![store]),
            ] {
                rewrite_exprs(&mut stmts, &mut |value| {
                    if value.as_variable() == Some(nest.across.var) {
                        *value = (bundle.clone() + member).convert(value.ty);
                    }
                });
                list.extend(stmts);
            }
        }
        let last_lane = Expr::variable(self.frame.live, self.program) - 1;
        let (groups, _) = self.stepped(
            "group",
            Expr::number(0, Type::INTEGER),
            last_lane,
            self.groups.lanes.into(),
        );
        self.groups.starts.insert(groups.var);
        let group = [open, Stmt::nest([shared.clone()], steps, span), close].concat();
        [Stmt::nest([shared], pack, span), Stmt::nest([groups], group, span)].concat()
    }

    fn stepped(&mut self, name: &str, first: Expr, last: Expr, step: i64) -> (Range, Expr) {
        let (range, index) = new_range(self.program, name, first, last);
        (Range { step: Expr::number(step, index.ty), ..range }, index)
    }
}
