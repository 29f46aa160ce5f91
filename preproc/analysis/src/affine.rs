//! Integer expressions of the form constant + sum of coefficient * variable.

use adetran_ir::{Expr, ExprKind, Op, Program, Type, VarId};

/// Arithmetic gives `None` on overflow.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Affine<V = VarId> {
    /// Sorted by variable, with no zero coefficient.
    terms: Vec<(V, i64)>,
    pub constant: i64,
}

impl<V: Copy + Ord> Affine<V> {
    pub fn constant(constant: i64) -> Self {
        Affine { terms: Vec::new(), constant }
    }

    pub fn variable(var: V) -> Self {
        Affine { terms: vec![(var, 1)], constant: 0 }
    }

    pub fn terms(&self) -> &[(V, i64)] {
        &self.terms
    }

    pub fn variables(&self) -> impl Iterator<Item = V> {
        self.terms.iter().map(|(var, _)| *var)
    }

    pub fn as_constant(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    pub fn coefficient(&self, var: V) -> i64 {
        self.terms.iter().find(|(other, _)| *other == var).map_or(0, |(_, factor)| *factor)
    }

    pub fn without(&self, var: V) -> Self {
        let terms = self.terms.iter().copied().filter(|(other, _)| *other != var).collect();
        Affine { terms, constant: self.constant }
    }

    /// `own * self + factor * other`.
    pub fn combine(&self, own: i64, other: &Self, factor: i64) -> Option<Self> {
        // The most negative integer is kept out so that every number can change its sign.
        let sum = |a: i64, b: i64| {
            let sum = a.checked_mul(own)?.checked_add(b.checked_mul(factor)?)?;
            (sum != i64::MIN).then_some(sum)
        };
        let mut terms = Vec::with_capacity(self.terms.len() + other.terms.len());
        let (mut left, mut right) = (self.terms.iter().peekable(), other.terms.iter().peekable());
        while let Some(var) = left.peek().into_iter().chain(right.peek()).map(|term| term.0).min() {
            let [a, b] = [&mut left, &mut right]
                .map(|side| side.next_if(|term| term.0 == var).map_or(0, |term| term.1));
            match sum(a, b)? {
                0 => {}
                coefficient => terms.push((var, coefficient)),
            }
        }
        Some(Affine { terms, constant: sum(self.constant, other.constant)? })
    }

    pub fn plus(&self, other: &Self) -> Option<Self> {
        self.combine(1, other, 1)
    }

    pub fn minus(&self, other: &Self) -> Option<Self> {
        self.combine(1, other, -1)
    }

    pub fn times(&self, factor: i64) -> Option<Self> {
        self.combine(factor, &Affine::constant(0), 0)
    }

    pub fn offset(&self, amount: i64) -> Option<Self> {
        self.plus(&Affine::constant(amount))
    }

    /// Replaces all at once the variables for which `value` gives something.
    pub fn substitute(&self, value: impl Fn(V) -> Option<Self>) -> Option<Self> {
        self.terms.iter().try_fold(Affine::constant(self.constant), |sum, &(var, factor)| {
            sum.combine(1, &value(var).unwrap_or_else(|| Affine::variable(var)), factor)
        })
    }

    /// `rename` keeps different variables different.
    pub(crate) fn rename(&self, rename: impl Fn(V) -> V) -> Self {
        let mut terms: Vec<_> =
            self.terms.iter().map(|&(var, factor)| (rename(var), factor)).collect();
        terms.sort_unstable();
        Affine { terms, constant: self.constant }
    }

    /// The greatest common divisor of the coefficients; 0 if there are none.
    pub(crate) fn divisor(&self) -> i64 {
        fn gcd(a: i64, b: i64) -> i64 {
            if b == 0 { a } else { gcd(b, a % b) }
        }
        self.terms.iter().fold(0, |divisor, (_, factor)| gcd(factor.abs(), divisor))
    }

    /// Divides each coefficient and the constant by a positive number, rounding down.
    pub(crate) fn floor_div(&self, divisor: i64) -> Self {
        let terms = self.terms.iter().map(|(var, factor)| (*var, factor.div_euclid(divisor)));
        let terms = terms.filter(|(_, factor)| *factor != 0).collect();
        Affine { terms, constant: self.constant.div_euclid(divisor) }
    }

    /// Applies an integer operator, if the result is affine.
    pub(crate) fn apply(op: Op, operands: &[Self]) -> Option<Self> {
        match (op, operands) {
            (Op::Add, [a, b]) => a.plus(b),
            (Op::Subtract, [a, b]) => a.minus(b),
            (Op::Negate, [a]) => a.times(-1),
            (Op::Multiply, [a, b]) => match a.as_constant() {
                Some(factor) => b.times(factor),
                None => a.times(b.as_constant()?),
            },
            (Op::Convert | Op::InBounds(_), [a, ..]) => Some(a.clone()),
            _ => None,
        }
    }
}

impl Affine {
    /// The variables are integer scalars. Conversions between integer kinds and bounds checks are looked through.
    pub fn of(expr: &Expr) -> Option<Affine> {
        match &expr.kind {
            _ if !expr.ty.is_integer() => None,
            ExprKind::Constant(_) => expr.as_integer().map(Affine::constant),
            ExprKind::Load(_) => expr.as_variable().map(Affine::variable),
            ExprKind::Apply(Op::InBounds(_), operands) => Affine::of(&operands[0]),
            ExprKind::Apply(op, operands) => {
                Affine::apply(*op, &operands.iter().map(Affine::of).collect::<Option<Vec<_>>>()?)
            }
            ExprKind::Call(_) => None,
        }
    }

    /// Of the widest kind among its parts, and at least of the default kind.
    pub fn to_expr(&self, program: &Program) -> Expr {
        let term = |&(var, factor): &(VarId, i64)| {
            Expr::integer(factor.abs())
                * Expr::variable(var, program).convert(program[var].ty.max(Type::INTEGER))
        };
        let added = self.terms.iter().filter(|(_, factor)| *factor > 0).map(term);
        let subtracted = self.terms.iter().filter(|(_, factor)| *factor < 0).map(term);
        match added.reduce(|sum, next| sum + next) {
            Some(sum) => subtracted.fold(sum, |sum, next| sum - next) + self.constant,
            None => subtracted.fold(Expr::integer(self.constant), |sum, next| sum - next),
        }
    }
}
