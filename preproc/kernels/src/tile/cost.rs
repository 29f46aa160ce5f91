//! Rough cycles for one segment, to choose between ways of running a kernel.

use crate::usage;
use adetran_analysis::Affine;
use adetran_ir::{
    Expr, ExprKind, Op, Operand, Program, Range, Stmt, StmtKind, Type, VarId, each_operand,
};

/// What is assumed of a loop whose trips are not known.
const TYPICAL_TRIPS: f64 = 32.0;
const SCALAR_OPERATION: f64 = 0.5;
/// A recurrence waits for each result before it can start the next.
const CHAINED_OPERATION: f64 = 1.25;
const VECTOR_OPERATION: f64 = SCALAR_OPERATION / 4.0;
const LIBRARY_CALL: f64 = 40.0;

/// Whether processors have vector instructions for an operation.
pub fn has_vector_form(op: Op, operands: &[Expr]) -> bool {
    let ty = operands.first().map(|operand| operand.ty);
    match op {
        Op::Divide | Op::Mod if ty.is_some_and(Type::is_integer) => {
            operands[1].as_integer().is_some()
        }
        Op::Power => operands[1].as_integer().is_some(),
        Op::Divide | Op::Abs | Op::Sqrt => !matches!(ty, Some(Type::Complex(_))),
        Op::Mod | Op::Round | Op::Exp | Op::Log | Op::Log10 | Op::Erf | Op::Erfc => false,
        Op::Sin
        | Op::Cos
        | Op::Tan
        | Op::Asin
        | Op::Acos
        | Op::Atan
        | Op::Atan2
        | Op::Sinh
        | Op::Cosh
        | Op::Tanh => false,
        _ => true,
    }
}

pub struct Costs<'a> {
    pub program: &'a Program,
    /// The dimension of a segment array along which elements are neighbours in memory, if segments run along it.
    pub contiguous: Option<usize>,
    /// The length of a segment.
    pub length: f64,
}

impl Costs<'_> {
    /// Of a body run one segment at a time, by a compiler that vectorises the loops that it can.
    pub fn alone(&self, stmts: &[Stmt]) -> f64 {
        self.sum(stmts, SCALAR_OPERATION, &|stmt| match &stmt.kind {
            StmtKind::Do(range, body) if body.iter().all(|stmt| !is_loop(stmt)) => {
                Some(self.rate(range, body))
            }
            _ => None,
        })
    }

    /// Of a body whose lane loops have been arranged.
    pub fn in_lanes(&self, stmts: &[Stmt]) -> f64 {
        self.sum(stmts, VECTOR_OPERATION, &|stmt| match &stmt.kind {
            StmtKind::Lanes(lanes) if !lanes.vector => Some(CHAINED_OPERATION),
            _ => None,
        })
    }

    /// How often a segment's elements are read or written.
    pub fn touches(&self, stmts: &[Stmt]) -> f64 {
        let touches = |stmt: &Stmt| {
            let mut own = 0.0;
            stmt.operands(&mut |operand| {
                operand.walk(&mut |operand| {
                    own += f64::from(
                        operand
                            .access()
                            .is_some_and(|(var, _)| self.program[var].is_segment_array()),
                    );
                })
            });
            own + self.trips(stmt) * stmt.bodies().map(|body| self.touches(body)).sum::<f64>()
        };
        stmts.iter().map(touches).sum()
    }

    /// `rate` gives the cost of an operation inside a statement, where that changes.
    fn sum(&self, stmts: &[Stmt], each: f64, rate: &dyn Fn(&Stmt) -> Option<f64>) -> f64 {
        let cost = |stmt: &Stmt| {
            let mut own = each;
            stmt.operands(&mut |operand| {
                operand.walk(&mut |operand| match operand {
                    Operand::Value(Expr { kind: ExprKind::Apply(op, operands), ty })
                        if ty.is_floating() =>
                    {
                        own += if has_vector_form(*op, operands) { each } else { LIBRARY_CALL };
                    }
                    Operand::Place(place, _) if !place.subscripts.is_empty() => own += each,
                    _ => {}
                })
            });
            let inner = rate(stmt).unwrap_or(each);
            own + self.trips(stmt)
                * stmt.bodies().map(|body| self.sum(body, inner, rate)).sum::<f64>()
        };
        stmts.iter().map(cost).sum()
    }

    fn trips(&self, stmt: &Stmt) -> f64 {
        match &stmt.kind {
            StmtKind::Do(range, body) if body.iter().any(is_loop) => {
                range.trips().as_integer().map_or(TYPICAL_TRIPS, |trips| trips as f64)
            }
            StmtKind::Do(range, _) => {
                let stride = range.step.as_integer().map_or(2.0, |step| (step as f64).abs());
                range.trips().as_integer().map_or(self.length / stride, |trips| trips as f64)
            }
            StmtKind::While(..) => TYPICAL_TRIPS.sqrt(),
            _ => 1.0,
        }
    }

    /// The cost of an operation in an innermost loop: least if it walks memory in order and carries only totals.
    fn rate(&self, range: &Range, body: &[Stmt]) -> f64 {
        let written = usage::written(body);
        let carries = |var: &VarId| {
            !self.program[*var].is_array()
                && self.program[*var].ty.is_floating()
                && usage::reads_apart(body, &[*var].into())
        };
        let mut is_chained = written.intersection(&usage::exposed(body)).any(carries);
        let mut is_dense = range.step.as_integer().is_some_and(|step| step.abs() == 1)
            && body.iter().all(|stmt| matches!(stmt.kind, StmtKind::Assign(..)));
        let mut stored = Vec::new();
        each_operand(body, &mut |operand| {
            let Operand::Place(place, _) = operand else { return };
            let dense =
                if self.program[place.var].is_segment_array() { self.contiguous } else { Some(0) };
            for (dim, subscript) in place.subscripts.iter().enumerate() {
                if subscript.mentions(|var| var == range.var || written.contains(&var)) {
                    is_dense &= Some(dim) == dense
                        && Affine::of(subscript)
                            .is_some_and(|sum| sum.coefficient(range.var).abs() == 1);
                    if written.contains(&place.var) {
                        is_chained |=
                            stored.iter().any(|(var, at)| *var == place.var && *at != subscript);
                        stored.push((place.var, subscript));
                    }
                }
            }
        });
        match (is_chained, is_dense) {
            (true, _) => CHAINED_OPERATION,
            (false, true) => VECTOR_OPERATION,
            (false, false) => SCALAR_OPERATION,
        }
    }
}

pub fn is_loop(stmt: &Stmt) -> bool {
    matches!(stmt.kind, StmtKind::Do(..) | StmtKind::While(..))
        || stmt.bodies().flatten().any(is_loop)
}
