//! Integer expressions as sums of multiples of values, with the intervals that make most checks needless.
//!
//! A subscript's check and its address come from the same sum in 64-bit arithmetic, so they agree whatever overflows.

use super::fault::Fault;
use super::translator::{Known, Translator, scalar_type};
use adetran_ir::{Expr, ExprKind, Interval, Op};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{InstBuilder, Type, Value};
use std::ops::{Add, Mul, Sub};

/// The values are signed integers of any width, or vectors of them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Linear {
    pub constant: i64,
    /// Oldest first, so that what outer loops fix is summed first and can leave the inner ones.
    pub terms: Vec<(Value, i64)>,
}

impl Linear {
    pub fn as_constant(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }
}

impl From<i64> for Linear {
    fn from(constant: i64) -> Linear {
        Linear { constant, terms: Vec::new() }
    }
}

impl From<Value> for Linear {
    fn from(value: Value) -> Linear {
        Linear { constant: 0, terms: vec![(value, 1)] }
    }
}

impl<T: Into<Linear>> Add<T> for Linear {
    type Output = Linear;
    fn add(mut self, other: T) -> Linear {
        let other = other.into();
        self.constant = self.constant.wrapping_add(other.constant);
        for (value, factor) in other.terms {
            match self.terms.binary_search_by_key(&value, |term| term.0) {
                Ok(index) => self.terms[index].1 = self.terms[index].1.wrapping_add(factor),
                Err(index) => self.terms.insert(index, (value, factor)),
            }
        }
        self.terms.retain(|term| term.1 != 0);
        self
    }
}

impl<T: Into<Linear>> Sub<T> for Linear {
    type Output = Linear;
    fn sub(self, other: T) -> Linear {
        self + other.into() * -1
    }
}

impl Mul<i64> for Linear {
    type Output = Linear;
    fn mul(mut self, factor: i64) -> Linear {
        self.constant = self.constant.wrapping_mul(factor);
        self.terms.iter_mut().for_each(|term| term.1 = term.1.wrapping_mul(factor));
        self.terms.retain(|term| term.1 != 0);
        self
    }
}

/// All values of an integer type.
pub fn range_of(ty: Type) -> Interval {
    let unused = 64 - ty.lane_bits();
    Interval::new(i64::MIN >> unused, i64::MAX >> unused)
}

impl<'a> Translator<'a, '_> {
    pub fn interval(&self, sum: &Linear) -> Interval {
        let plain = self.interval_of_terms(sum);
        let within = |(known, _): &&(Linear, Interval)| {
            known.terms.iter().all(|term| sum.terms.contains(term))
        };
        self.facts.sums.iter().filter(within).fold(plain, |best, (known, values)| {
            let rest = self.interval_of_terms(&(sum.clone() - known.clone()));
            match (values.first.checked_add(rest.first), values.last.checked_add(rest.last)) {
                (Some(first), Some(last)) => best.intersect(Interval::new(first, last)),
                _ => best,
            }
        })
    }

    fn interval_of_terms(&self, sum: &Linear) -> Interval {
        let start = Interval::new(sum.constant, sum.constant);
        let total = sum.terms.iter().try_fold(start, |total, &(value, factor)| {
            let values =
                self.intervals.get(&value).copied().unwrap_or(range_of(self.type_of(value)));
            let (a, b) = (values.first.checked_mul(factor)?, values.last.checked_mul(factor)?);
            Some(Interval::new(
                total.first.checked_add(a.min(b))?,
                total.last.checked_add(a.max(b))?,
            ))
        });
        total.unwrap_or(range_of(I64))
    }

    /// A value that is certain to lie in an interval wherever it is defined.
    pub fn bounded(&mut self, value: Value, interval: Interval) -> Linear {
        if !interval.is_empty() && range_of(self.type_of(value)).covers(interval) {
            self.intervals.insert(value, interval);
        }
        value.into()
    }

    /// The sum as a variable of this type would hold it.
    pub fn wrapped(&mut self, sum: Linear, ty: Type) -> Linear {
        if range_of(ty).covers(self.interval(&sum)) { sum } else { self.value_of(&sum, ty).into() }
    }

    /// `ty` is the type of a lane, if the sum is a vector.
    pub fn value_of(&mut self, sum: &Linear, ty: Type) -> Value {
        let (vectors, scalars): (Vec<_>, Vec<_>) =
            sum.terms.iter().partition(|term| self.type_of(term.0).is_vector());
        let mut total = None;
        let constant = (sum.constant != 0 || sum.terms.is_empty())
            .then(|| (self.integer_constant(ty, sum.constant), 1));
        for (value, factor) in scalars.into_iter().chain(constant).chain(vectors) {
            let mut term = self.resize(value, ty);
            let subtract = factor == -1 && total.is_some();
            if factor != 1 && !subtract {
                let factor = self.integer_constant(ty, factor);
                let [value, factor] = self.alike([term, factor]);
                term = self.ins().imul(value, factor);
            }
            total = Some(match total.map(|total| self.alike([total, term])) {
                Some([total, term]) if subtract => self.ins().isub(total, term),
                Some([total, term]) => self.ins().iadd(total, term),
                None => term,
            });
        }
        total.unwrap_or_else(|| self.integer_constant(ty, 0))
    }

    pub fn long(&mut self, sum: &Linear) -> Value {
        self.value_of(sum, I64)
    }

    pub fn integer_constant(&mut self, ty: Type, value: i64) -> Value {
        self.ins().iconst(ty, value & (u64::MAX >> (64 - ty.bits())) as i64)
    }

    pub fn product(&mut self, a: Linear, b: Linear, ty: Type) -> Linear {
        if let Some(factor) = b.as_constant() {
            return a * factor;
        }
        if let Some(factor) = a.as_constant() {
            return b * factor;
        }
        let (x, y) = (self.interval(&a), self.interval(&b));
        let factors = [self.value_of(&a, ty), self.value_of(&b, ty)];
        let [a, b] = self.alike(factors);
        let value = self.ins().imul(a, b);
        let corners = [(x.first, y.first), (x.first, y.last), (x.last, y.first), (x.last, y.last)];
        let corners = corners
            .map(|(x, y)| x.checked_mul(y).map_or(range_of(I64), |at| Interval::new(at, at)));
        self.bounded(value, corners.into_iter().fold(corners[0], Interval::hull))
    }

    /// Evaluates an integer expression. A result that overflows its type is not wrapped.
    pub fn integer(&mut self, expr: &'a Expr) -> Linear {
        let ty = scalar_type(expr.ty);
        if let Some(value) = expr.as_integer() {
            return value.into();
        }
        if let Some(Known::Integer(sum)) =
            expr.as_variable().and_then(|var| self.facts.values.get(&var))
        {
            return sum.clone();
        }
        let ExprKind::Apply(op, operands) = &expr.kind else { return self.opaque(expr) };
        match (*op, operands.as_slice()) {
            (Op::Add, [a, b]) => self.integer(a) + self.integer(b),
            (Op::Subtract, [a, b]) => self.integer(a) - self.integer(b),
            (Op::Negate, [a]) => self.integer(a) * -1,
            (Op::Multiply, [a, b]) => {
                let (a, b) = (self.integer(a), self.integer(b));
                self.product(a, b, ty)
            }
            (Op::Convert, [a]) if a.ty.is_integer() => {
                let a = self.exact_integer(a);
                self.wrapped(a, ty)
            }
            (Op::InBounds(var), [index, lower, upper]) => {
                let [index, lower, upper] =
                    [index, lower, upper].map(|operand| self.integer(operand));
                self.unless_probed(expr, |this| {
                    this.check_lanes(&index, &lower, &upper, Fault::DummySubscript(var))
                });
                index
            }
            (Op::Divide | Op::Mod | Op::Min | Op::Max | Op::BitAnd, [a, b]) => {
                let (a, b) = (self.exact_integer(a), self.exact_integer(b));
                self.nonlinear(*op, &a, &b, ty)
            }
            _ => self.opaque(expr),
        }
    }

    pub fn exact_integer(&mut self, expr: &'a Expr) -> Linear {
        let sum = self.integer(expr);
        self.wrapped(sum, scalar_type(expr.ty))
    }

    fn opaque(&mut self, expr: &'a Expr) -> Linear {
        self.evaluate(expr).real().into()
    }

    pub fn nonlinear(&mut self, op: Op, a: &Linear, b: &Linear, ty: Type) -> Linear {
        let (x, y) = (self.interval(a), self.interval(b));
        let operands = [self.value_of(a, ty), self.value_of(b, ty)];
        let [a, b] = self.alike(operands);
        let (value, interval) = match op {
            Op::Min => {
                (self.ins().smin(a, b), Interval::new(x.first.min(y.first), x.last.min(y.last)))
            }
            Op::Max => {
                (self.ins().smax(a, b), Interval::new(x.first.max(y.first), x.last.max(y.last)))
            }
            Op::BitAnd => {
                let limit =
                    [x, y].into_iter().filter(|mask| mask.first >= 0).map(|mask| mask.last).min();
                (self.ins().band(a, b), limit.map_or(range_of(ty), |limit| Interval::new(0, limit)))
            }
            _ => {
                let value = self
                    .lane_by_lane(operands, |this, lane, [a, b]| this.divide(op, a, b, y, lane));
                let interval = match op {
                    _ if y.first <= 0 => range_of(ty),
                    Op::Mod => {
                        Interval::new(x.first.clamp(1 - y.last, 0), x.last.clamp(0, y.last - 1))
                    }
                    _ => Interval::new(x.first / y.first, x.last / y.last)
                        .hull(Interval::new(x.first / y.last, x.last / y.first)),
                };
                (value, interval)
            }
        };
        self.bounded(value, interval)
    }

    /// The processor traps on a zero divisor, and on the most negative number over -1.
    fn divide(
        &mut self,
        op: Op,
        a: Value,
        b: Value,
        divisors: Interval,
        lane: Option<u8>,
    ) -> Value {
        if divisors.first > 0 || divisors.last < -1 {
            return if op == Op::Mod { self.ins().srem(a, b) } else { self.ins().sdiv(a, b) };
        }
        let zero = self.ins().icmp_imm_s(IntCC::Equal, b, 0);
        self.fail_if(zero, lane, Fault::ZeroDivisor, &[a.into()]);
        let next = self.ins().iadd_imm_s(b, 1);
        let awkward = self.ins().icmp_imm_s(IntCC::UnsignedLessThan, next, 2);
        let one = self.integer_constant(self.type_of(b), 1);
        let divisor = self.ins().select(awkward, one, b);
        if op == Op::Mod {
            return self.ins().srem(a, divisor);
        }
        let (quotient, negated) = (self.ins().sdiv(a, divisor), self.ins().ineg(a));
        self.ins().select(awkward, negated, quotient)
    }
}
