//! Pushes the loop over lanes inward, through all control flow on which the lanes agree.
//!
//! An IF on which they do not becomes selects under a mask where that is safe. Whatever is left runs lane by lane.
//! The result holds `Lanes` whose bodies still use scalars; `widen` gives those their lane subscripts.

use super::variation::{Variation, tangle};
use crate::build::{assign, set};
use crate::safety::{can_fail, each_risk, learn};
use crate::usage::{self, Variables};
use adetran_analysis::Bounds;
use adetran_ir::{
    Expr, ExprKind, Lanes, Op, Program, Span, Stmt, StmtKind, Type, VarId, each_access,
};
use std::collections::BTreeMap;

pub struct Arrangement<'a> {
    pub program: &'a mut Program,
    pub variation: Variation,
    /// The kernel's replicated results, which only live lanes may write.
    pub results: &'a Variables,
    pub lane: VarId,
    pub is_live: Expr,
    /// How often the whole body names each variable.
    pub mentions: BTreeMap<VarId, usize>,
    /// The indices of loops in which nothing that an IF guards can fail, and whether one of them is open.
    pub safe_loops: &'a Variables,
    pub is_safe: bool,
}

/// The lanes that run a branch, and the scalars that mean nothing outside it and so need no mask.
#[derive(Clone)]
struct Mask {
    on: Expr,
    local: Variables,
}

impl Arrangement<'_> {
    pub fn arrange(&mut self, stmts: Vec<Stmt>, bounds: &Bounds) -> Vec<Stmt> {
        let mut result = Vec::new();
        self.list(stmts, None, bounds, &mut result);
        result
    }

    fn list(
        &mut self,
        stmts: Vec<Stmt>,
        mask: Option<&Mask>,
        bounds: &Bounds,
        result: &mut Vec<Stmt>,
    ) {
        let tangle = tangle(&stmts);
        for (position, stmt) in stmts.into_iter().enumerate() {
            if tangle.contains(&position) {
                self.lane_by_lane(stmt, result);
            } else {
                self.statement(stmt, mask, bounds, result);
            }
        }
    }

    fn statement(
        &mut self,
        stmt: Stmt,
        mask: Option<&Mask>,
        bounds: &Bounds,
        result: &mut Vec<Stmt>,
    ) {
        let span = stmt.span;
        let nested = |this: &mut Self, body: Vec<Stmt>, bounds: &Bounds| {
            let mut result = Vec::new();
            this.list(body, mask, bounds, &mut result);
            result
        };
        match stmt.kind {
            StmtKind::Assign(ref target, _) if !self.variation.varying.contains(&target.var) => {
                push_uniform(stmt, result)
            }
            StmtKind::Assign(target, value) if self.fits_vectors(&stmt, bounds) => {
                let value = match mask.filter(|mask| !mask.local.contains(&target.var)) {
                    Some(mask) => {
                        Expr::select(mask.on.clone(), value, target.clone().load(self.program))
                    }
                    None => value,
                };
                self.push_lanes(assign(target, value, span), true, result);
            }
            StmtKind::Do(range, body) if !self.variation.range_varies(&range) => {
                let was_safe = self.is_safe;
                self.is_safe |= self.safe_loops.contains(&range.var);
                let body = nested(self, body, &bounds.within(&range));
                self.is_safe = was_safe;
                result.push(StmtKind::Do(range, body).at(span));
            }
            StmtKind::While(condition, body) if !self.variation.varies(&condition) => {
                let body = nested(self, body, bounds);
                result.push(StmtKind::While(condition, body).at(span));
            }
            StmtKind::If(condition, then, otherwise) if !self.variation.varies(&condition) => {
                let (then, otherwise) =
                    (nested(self, then, bounds), nested(self, otherwise, bounds));
                push_uniform(StmtKind::If(condition, then, otherwise).at(span), result);
            }
            StmtKind::If(condition, then, otherwise)
                if mask.is_some() || self.can_mask(&stmt, bounds) =>
            {
                let bounds = self.after(bounds, &condition);
                let taken = self.new_mask(condition, span, result);
                for (branch, on) in [(then, taken.clone()), (otherwise, !taken)] {
                    self.branch(branch, on, mask, &bounds, span, result);
                }
            }
            _ => self.lane_by_lane(stmt, result),
        }
    }

    fn branch(
        &mut self,
        body: Vec<Stmt>,
        on: Expr,
        outer: Option<&Mask>,
        bounds: &Bounds,
        span: Span,
        result: &mut Vec<Stmt>,
    ) {
        if body.is_empty() {
            return;
        }
        let local = local_scalars(self.program, &body, &self.mentions);
        let on = outer.map_or(on.clone(), |outer| Expr::binary(Op::And, outer.on.clone(), on));
        let mask = Mask { on, local };
        if !body.iter().any(super::cost::is_loop) && !self.any_risk(&body, bounds, &|_| true) {
            return self.list(body, Some(&mask), bounds, result);
        }
        // What could fail or take long is the same in every lane, so it is safe if the program would run it in any.
        let any = self.program.new_scalar("any", mask.on.ty);
        let so_far = Expr::variable(any, self.program);
        push_uniform(set(self.program, any, Expr::logical(false), span), result);
        self.push_lanes(
            set(self.program, any, Expr::binary(Op::Or, so_far.clone(), mask.on.clone()), span),
            false,
            result,
        );
        let mut guarded = Vec::new();
        self.list(body, Some(&mask), bounds, &mut guarded);
        result.push(StmtKind::If(so_far, guarded, Vec::new()).at(span));
    }

    fn new_mask(&mut self, condition: Expr, span: Span, result: &mut Vec<Stmt>) -> Expr {
        let mask = self.program.new_scalar("taken", condition.ty);
        self.variation.varying.insert(mask);
        self.push_lanes(set(self.program, mask, condition, span), true, result);
        Expr::variable(mask, self.program)
    }

    /// What is known in the branches of a varying IF, which assign no uniform variable but the indices of their loops.
    fn after(&self, bounds: &Bounds, condition: &Expr) -> Bounds {
        let mut bounds = bounds.clone();
        learn(self.program, &mut bounds, condition, &|var| !self.variation.varying.contains(&var));
        bounds
    }

    fn can_mask(&self, stmt: &Stmt, bounds: &Bounds) -> bool {
        let StmtKind::If(condition, then, otherwise) = &stmt.kind else { return false };
        let inner = self.after(bounds, condition);
        let is_safe = |body: &[Stmt]| {
            self.all_fit(body, &inner)
                && !self.any_risk(body, &inner, &|risk| self.variation.varies(risk))
        };
        self.fits_vectors(stmt, bounds) && is_safe(then) && is_safe(otherwise)
    }

    fn all_fit(&self, stmts: &[Stmt], bounds: &Bounds) -> bool {
        stmts.iter().all(|stmt| match &stmt.kind {
            StmtKind::Assign(..) | StmtKind::If(..) => {
                self.fits_vectors(stmt, bounds)
                    && stmt.bodies().all(|body| self.all_fit(body, bounds))
            }
            StmtKind::Do(range, body) => {
                !self.variation.range_varies(range) && self.all_fit(body, &bounds.within(range))
            }
            _ => false,
        })
    }

    /// Whether the statements hold a value that could make them fail and for which the test holds.
    fn any_risk(&self, stmts: &[Stmt], bounds: &Bounds, test: &dyn Fn(&Expr) -> bool) -> bool {
        !self.is_safe
            && stmts.iter().any(|stmt| {
                let mut found = false;
                stmt.operands(&mut |operand| {
                    each_risk(self.program, bounds, operand, &mut |risk| found |= test(risk))
                });
                let inner = if let StmtKind::Do(range, _) = &stmt.kind {
                    &bounds.within(range)
                } else {
                    bounds
                };
                found || stmt.bodies().any(|body| self.any_risk(body, inner, test))
            })
    }

    /// Whether vector instructions can do an assignment, or evaluate the condition of an IF.
    fn fits_vectors(&self, stmt: &Stmt, bounds: &Bounds) -> bool {
        let is_awkward = |value: &Expr| match &value.kind {
            _ if value.ty == Type::Character => true,
            ExprKind::Load(place) => self.is_scattered(place),
            ExprKind::Apply(Op::And | Op::Or, operands) => {
                can_fail(self.program, bounds, &operands[1])
            }
            ExprKind::Apply(op, operands) => {
                !super::cost::has_vector_form(*op, operands) && self.variation.varies(value)
            }
            _ => false,
        };
        match &stmt.kind {
            StmtKind::Assign(target, value) => {
                !self.results.contains(&target.var)
                    && !self.is_scattered(target)
                    && !value.any(&mut { is_awkward })
            }
            StmtKind::If(condition, ..) => !condition.any(&mut { is_awkward }),
            _ => false,
        }
    }

    /// Whether the lanes are at different places along their segments or private arrays.
    fn is_scattered(&self, place: &adetran_ir::Ref) -> bool {
        let varying =
            place.subscripts.iter().filter(|subscript| self.variation.varies(subscript)).count();
        self.variation.varying.contains(&place.var)
            && varying > usize::from(self.program[place.var].is_segment_array())
    }

    fn lane_by_lane(&mut self, stmt: Stmt, result: &mut Vec<Stmt>) {
        let mut stmts = vec![stmt];
        adetran_ir::rewrite_stmts(&mut stmts, &mut |stmt, list| match &stmt.kind {
            StmtKind::Assign(target, _) if self.results.contains(&target.var) => {
                list.extend(crate::build::when(
                    self.is_live.clone(),
                    vec![stmt.clone()],
                    stmt.span,
                ));
            }
            _ => list.push(stmt),
        });
        stmts.into_iter().for_each(|stmt| self.push_lanes(stmt, false, result));
    }

    fn push_lanes(&self, stmt: Stmt, vector: bool, result: &mut Vec<Stmt>) {
        match result.last_mut() {
            Some(Stmt { kind: StmtKind::Lanes(lanes), .. }) if lanes.vector == vector => {
                lanes.body.push(stmt)
            }
            _ => {
                let span = stmt.span;
                let lanes = Lanes {
                    lane: self.lane,
                    count: Expr::integer(0),
                    temporaries: Vec::new(),
                    vector,
                    body: vec![stmt],
                };
                result.push(StmtKind::Lanes(Box::new(lanes)).at(span));
            }
        }
    }
}

/// Goes above the lane loop before it if it can, so that the loop may go on.
fn push_uniform(stmt: Stmt, result: &mut Vec<Stmt>) {
    let own = std::slice::from_ref(&stmt);
    let can_rise = result.last().is_some_and(|last| {
        let last_stmts = std::slice::from_ref(last);
        matches!(&last.kind, StmtKind::Lanes(lanes) if lanes.vector)
            && usage::written(own)
                .is_disjoint(&(&usage::read(last_stmts) | &usage::written(last_stmts)))
            && usage::read(own).is_disjoint(&usage::written(last_stmts))
    });
    result.insert(result.len() - usize::from(can_rise), stmt);
}

pub fn mentions(stmts: &[Stmt]) -> BTreeMap<VarId, usize> {
    let mut counts = BTreeMap::new();
    each_access(stmts, &mut |var, _| *counts.entry(var).or_default() += 1);
    counts
}

/// The scalars whose values live and die within the statements. `everywhere` counts the whole kernel's mentions.
pub fn local_scalars(
    program: &Program,
    stmts: &[Stmt],
    everywhere: &BTreeMap<VarId, usize>,
) -> Variables {
    let (mut local, inside) = (&usage::written(stmts) - &usage::exposed(stmts), mentions(stmts));
    local.retain(|var| !program[*var].is_array() && inside.get(var) == everywhere.get(var));
    local
}
