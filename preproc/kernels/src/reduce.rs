//! Lowers reductions. Exact ones are left to the back end, in any order. The others keep a partial result for
//! each point of the kernel, and plain statements combine those in sequential order.

use crate::build::{assign, copy, each_element, fill, set, twin, when};
use crate::deal::Deal;
use crate::privatize::Parts;
use crate::tally;
use adetran_ir::{
    Block, Dim, Expr, Kind, Op, Program, Ref, Span, Stmt, StmtKind, Type, VarId, rewrite_stmts,
};

pub struct Reductions(Vec<(VarId, Method)>);

enum Method {
    Exact(Op),
    Ordered(Op),
    FixedPoint,
    Extreme(Op, Vec<VarId>),
}

impl Reductions {
    pub fn of(program: &Program, block: &Block) -> Reductions {
        let method = |(var, kind): &(VarId, Kind)| match kind {
            Kind::Reduction(op @ (Op::Min | Op::Max)) if program[*var].is_array() => {
                Some((*var, Method::Exact(*op)))
            }
            Kind::Reduction(Op::Add) if tally::suits(program, block, *var) => {
                Some((*var, Method::FixedPoint))
            }
            Kind::Reduction(op) if program[*var].ty.is_floating() => {
                Some((*var, Method::Ordered(*op)))
            }
            Kind::Reduction(op) => Some((*var, Method::Exact(*op))),
            Kind::Extreme { comparison, companions } => {
                Some((*var, Method::Extreme(*comparison, companions.clone())))
            }
            _ => None,
        };
        Reductions(block.assigned.iter().filter_map(method).collect())
    }

    pub fn partial_bytes(&self, program: &Program) -> u64 {
        let ordered = self
            .0
            .iter()
            .filter(|(_, method)| matches!(method, Method::Ordered(_) | Method::Extreme(..)));
        ordered.filter_map(|(var, _)| program[*var].bytes()).sum()
    }

    pub fn lower(
        self,
        program: &mut Program,
        deal: &Deal,
        parts: &mut Parts,
        body: &mut Vec<Stmt>,
        span: Span,
    ) {
        let mut lowering = Lowering { program, deal, parts, span };
        for (var, method) in self.0 {
            match method {
                Method::Exact(op) => lowering.exact(var, op),
                Method::FixedPoint => {
                    tally::lower(lowering.program, var, lowering.parts, body, span)
                }
                Method::Ordered(op) => lowering.ordered(var, op),
                Method::Extreme(comparison, companions) => {
                    lowering.extreme(var, comparison, &companions, body)
                }
            }
        }
    }
}

struct Lowering<'a> {
    program: &'a mut Program,
    deal: &'a Deal,
    parts: &'a mut Parts,
    span: Span,
}

impl Lowering<'_> {
    fn exact(&mut self, var: VarId, op: Op) {
        self.parts.reductions.push((var, op));
        // A scalar of its own for each segment can live in a register or a lane.
        if !self.program[var].is_array() {
            let own = self.parts.own(self.program, var);
            let [shared, own_value] = [var, own].map(|var| Expr::variable(var, self.program));
            self.parts.open_point.push(set(
                self.program,
                own,
                Expr::identity(op, shared.ty),
                self.span,
            ));
            self.parts.close_point.push(set(
                self.program,
                var,
                Expr::binary(op, shared, own_value),
                self.span,
            ));
        }
    }

    fn ordered(&mut self, var: VarId, op: Op) {
        let (own, span) = (self.parts.own(self.program, var), self.span);
        self.parts.open_point.extend(match op {
            Op::Min | Op::Max => copy(self.program, own, var, span),
            _ => fill(self.program, own, Expr::identity(op, self.program[var].ty), span),
        });
        let partials = self.keep(own);
        let slot = self.deal.slot_in_order.clone();
        self.parts.combine.extend(each_element(self.program, var, span, |program, at| {
            let partial = Ref::element(partials, [at.clone(), slot].concat()).load(program);
            let total = Ref::element(var, at);
            vec![assign(total.clone(), Expr::binary(op, total.load(program), partial), span)]
        }));
    }

    /// Each point looks for something better than the old value. Replaying those that found it settles ties as the
    /// sequential reading does.
    fn extreme(&mut self, var: VarId, comparison: Op, companions: &[VarId], body: &mut Vec<Stmt>) {
        let span = self.span;
        let found = self.program.new_scalar("found", Type::LOGICAL);
        self.parts.open_point.push(set(self.program, found, Expr::logical(false), span));
        rewrite_stmts(body, &mut |stmt, list| {
            if matches!(&stmt.kind, StmtKind::Assign(target, _) if target.var == var) {
                list.push(set(self.program, found, Expr::logical(true), stmt.span));
            }
            list.push(stmt);
        });

        let (mut updates, mut better) = (Vec::new(), None);
        for &shared in [var].iter().chain(companions) {
            let own = self.parts.own(self.program, shared);
            self.parts.open_point.extend(copy(self.program, own, shared, span));
            let (partials, slot) = (self.keep(own), self.deal.slot_in_order.clone());
            let partial = |program: &Program, at: Vec<Expr>| {
                Ref::element(partials, [at, slot.clone()].concat()).load(program)
            };
            better.get_or_insert_with(|| {
                Expr::binary(
                    comparison,
                    partial(self.program, Vec::new()),
                    Expr::variable(var, self.program),
                )
            });
            updates.extend(each_element(self.program, shared, span, |program, at| {
                vec![assign(Ref::element(shared, at.clone()), partial(program, at), span)]
            }));
        }
        let found =
            Ref::element(self.keep(found), self.deal.slot_in_order.clone()).load(self.program);
        self.parts.combine.extend(when(
            crate::build::all([found].into_iter().chain(better)),
            updates,
            span,
        ));
    }

    /// Stores a point's variable in its slot of a new array.
    fn keep(&mut self, own: VarId) -> VarId {
        let (partials, slot, span) = (twin(self.program, own), self.deal.slot.clone(), self.span);
        self.program[partials].name.push_str("_part");
        self.program[partials].dims.extend(self.deal.slots.iter().copied().map(Dim::from));
        self.parts.collected.push(partials);
        self.parts.close_point.extend(each_element(self.program, own, span, |program, at| {
            let partial = Ref::element(partials, [at.clone(), slot].concat());
            vec![assign(partial, Ref::element(own, at).load(program), span)]
        }));
        partials
    }
}
