//! The values that integer expressions take within the loops around them.

use adetran_ir::*;

/// The index of each loop under way, with its values if they are known.
#[derive(Default)]
pub struct Loops(Vec<(VarId, Option<Interval>)>);

impl Loops {
    pub fn enter(&mut self, range: &Range) {
        let values = || {
            let (first, last) = (self.values(&range.first)?, self.values(&range.last)?);
            Some(match range.step.as_integer() {
                Some(1..) => Interval::new(first.first, last.last),
                Some(..=-1) => Interval::new(last.first, first.last),
                _ => first.hull(last),
            })
        };
        self.0.push((range.var, values().filter(|values| !values.is_empty())));
    }

    pub fn leave(&mut self) {
        self.0.pop();
    }

    pub fn has_index(&self, var: VarId) -> bool {
        self.0.iter().any(|(index, _)| *index == var)
    }

    /// An interval that covers every value of the expression.
    pub fn values(&self, value: &Expr) -> Option<Interval> {
        if let Some(constant) = value.as_integer() {
            return Some(Interval::new(constant, constant));
        }
        if let Some(var) = value.as_variable() {
            return self.0.iter().rfind(|(index, _)| *index == var)?.1;
        }
        let ExprKind::Apply(op, operands) = &value.kind else { return None };
        let combine = match op {
            Op::InBounds(_) => return self.values(&operands[0]),
            Op::Add => i64::checked_add,
            Op::Subtract => i64::checked_sub,
            Op::Multiply => i64::checked_mul,
            _ => return None,
        };
        let (a, b) = (self.values(&operands[0])?, self.values(&operands[1])?);
        let corners = [(a.first, b.first), (a.first, b.last), (a.last, b.first), (a.last, b.last)];
        let corners: Vec<i64> =
            corners.iter().map(|(a, b)| combine(*a, *b)).collect::<Option<_>>()?;
        Some(Interval::new(*corners.iter().min()?, *corners.iter().max()?))
    }

    /// Whether `a <= b` for certain.
    pub fn at_most(&self, a: &Expr, b: &Expr) -> bool {
        a == b || self.values(a).zip(self.values(b)).is_some_and(|(a, b)| a.last <= b.first)
    }
}
