//! The interval in which an integer expression lies, given the loops around it.

use adetran_ir::{Expr, ExprKind, Interval, Op, Program, Range, Ref, VarId};

/// What is known of integer scalars. The user forgets a variable when something assigns it.
#[derive(Clone, Debug, Default)]
pub struct Bounds {
    known: Vec<(VarId, Interval)>,
}

impl Bounds {
    pub fn set(&mut self, var: VarId, values: Interval) {
        self.forget(var);
        self.known.push((var, values));
    }

    pub fn forget(&mut self, var: VarId) {
        self.known.retain(|(other, _)| *other != var);
    }

    /// What holds in the body of a loop over `range`.
    pub fn within(&self, range: &Range) -> Bounds {
        let [first, last, step] = [&range.first, &range.last, &range.step].map(|e| self.of(e));
        let values = if step.first > 0 {
            Interval::new(first.first, last.last)
        } else if step.last < 0 {
            Interval::new(last.first, first.last)
        } else {
            first.hull(last)
        };
        let mut inner = self.clone();
        inner.set(range.var, values);
        inner
    }

    /// Covers every value of an integer expression; at worst it is all that the type holds.
    pub fn of(&self, expr: &Expr) -> Interval {
        let largest = i64::MAX >> (64 - 8 * expr.ty.bytes().min(8));
        let any = Interval::new(-largest - 1, largest);
        // A result that may overflow may wrap round to anything.
        self.narrow(expr).filter(|values| any.covers(*values)).unwrap_or(any)
    }

    /// Whether a subscript certainly lies within `limits`.
    pub fn proves(&self, subscript: &Expr, limits: Interval) -> bool {
        limits.covers(self.of(subscript))
    }

    /// Whether all of a reference's subscripts certainly lie within the declared bounds.
    pub fn in_bounds(&self, program: &Program, place: &Ref) -> bool {
        place.subscripts.iter().zip(&program[place.var].dims).all(|(subscript, dim)| {
            dim.constant().is_some_and(|limits| self.proves(subscript, limits))
        })
    }

    fn narrow(&self, expr: &Expr) -> Option<Interval> {
        match &expr.kind {
            ExprKind::Constant(_) => expr.as_integer().map(|value| Interval::new(value, value)),
            ExprKind::Load(_) => {
                let var = expr.as_variable()?;
                self.known.iter().find(|(other, _)| *other == var).map(|(_, values)| *values)
            }
            ExprKind::Apply(Op::Select, operands) => {
                Some(self.of(&operands[1]).hull(self.of(&operands[2])))
            }
            ExprKind::Apply(op, operands) if operands.iter().all(|e| e.ty.is_integer()) => {
                apply(*op, &operands.iter().map(|operand| self.of(operand)).collect::<Vec<_>>())
            }
            ExprKind::Apply(..) | ExprKind::Call(_) => None,
        }
    }
}

fn apply(op: Op, operands: &[Interval]) -> Option<Interval> {
    let magnitude = |a: Interval| Some(a.first.checked_abs()?.max(a.last.checked_abs()?));
    match (op, operands) {
        // The body of an empty loop has no values at all.
        _ if operands.iter().any(|operand| operand.is_empty()) => Some(Interval::new(1, 0)),
        (Op::Convert | Op::InBounds(_), &[a, ..]) => Some(a),
        (Op::Negate, &[a]) => corners(Interval::new(0, 0), a, i64::checked_sub),
        (Op::Abs, &[a]) => Some(Interval::new(a.first.max(0), magnitude(a)?)),
        (Op::Add, &[a, b]) => corners(a, b, i64::checked_add),
        (Op::Subtract, &[a, b]) => corners(a, b, i64::checked_sub),
        (Op::Multiply, &[a, b]) => corners(a, b, i64::checked_mul),
        (Op::Divide, &[a, b]) if b.first > 0 || b.last < 0 => corners(a, b, i64::checked_div),
        (Op::Min, &[a, b]) => corners(a, b, |a, b| Some(a.min(b))),
        (Op::Max, &[a, b]) => corners(a, b, |a, b| Some(a.max(b))),
        (Op::Mod, &[a, b]) => {
            let most = magnitude(b)?.max(1) - 1;
            Some(Interval::new(a.first.clamp(-most, 0), a.last.clamp(0, most)))
        }
        (Op::BitAnd, &[a, b]) => {
            let masks = [a, b].into_iter().filter(|mask| mask.first >= 0);
            Some(Interval::new(0, masks.map(|mask| mask.last).min()?))
        }
        _ => None,
    }
}

/// The range of a function that is monotonic in each operand.
fn corners(a: Interval, b: Interval, op: fn(i64, i64) -> Option<i64>) -> Option<Interval> {
    let values =
        [op(a.first, b.first)?, op(a.first, b.last)?, op(a.last, b.first)?, op(a.last, b.last)?];
    Some(Interval::new(values.into_iter().min()?, values.into_iter().max()?))
}
