//! The cost of some statements, as a formula.

use adetran_ir::{Expr, ExprKind, Op, Range, Type, VarId};

/// Counters are integers, so they count fractions of a cycle.
pub const TICKS_PER_CYCLE: f64 = 1024.0;

/// The cost of doing something once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Weight {
    /// In vector code, for each element.
    pub ticks: i64,
    /// Ticks for each strip of vector elements.
    pub startup: i64,
    pub flops: i64,
}

impl Weight {
    pub fn cycles(cycles: f64, startup: f64) -> Weight {
        let ticks = |cycles: f64| (cycles * TICKS_PER_CYCLE).round() as i64;
        Weight { ticks: ticks(cycles), startup: ticks(startup), flops: 0 }
    }

    /// This plus `times` the other.
    fn plus(self, other: Weight, times: i64) -> Weight {
        let add = |a: i64, b: i64| a.saturating_add(b.saturating_mul(times));
        Weight {
            ticks: add(self.ticks, other.ticks),
            startup: add(self.startup, other.startup),
            flops: add(self.flops, other.flops),
        }
    }
}

/// A sum of weights, each times an `Integer(8)` count.
#[derive(Clone, Debug, Default)]
pub struct Cost {
    pub fixed: Weight,
    /// The counts differ, and none is a constant.
    pub terms: Vec<(Expr, Weight)>,
}

impl Cost {
    pub fn add_term(&mut self, count: Expr, weight: Weight) {
        if let Some(times) = count.as_integer() {
            self.fixed = self.fixed.plus(weight, times);
        } else if let Some((_, sum)) = self.terms.iter_mut().find(|(other, _)| *other == count) {
            *sum = sum.plus(weight, 1);
        } else if weight != Weight::default() {
            self.terms.push((count, weight));
        }
    }

    pub fn add_fixed(&mut self, weight: Weight, times: i64) {
        self.fixed = self.fixed.plus(weight, times);
    }

    pub fn add(&mut self, other: Cost) {
        other.into_terms().for_each(|(count, weight)| self.add_term(count, weight));
    }

    fn into_terms(self) -> impl Iterator<Item = (Expr, Weight)> {
        std::iter::once((long(1), self.fixed)).chain(self.terms)
    }

    pub fn map(self, mut change: impl FnMut(Expr, Weight) -> (Expr, Weight)) -> Cost {
        let mut result = Cost::default();
        for (count, weight) in self.into_terms() {
            let (count, weight) = change(count, weight);
            result.add_term(count, weight);
        }
        result
    }

    pub fn times(self, factor: &Expr) -> Cost {
        self.map(|count, weight| (count * factor.clone(), weight))
    }

    pub fn when(self, condition: &Expr) -> Cost {
        self.map(|count, weight| (Expr::select(condition.clone(), count, long(0)), weight))
    }

    pub fn weighed(&self, change: impl Fn(Weight) -> Weight) -> Cost {
        self.clone().map(|count, weight| (count, change(weight)))
    }

    /// Moves out the fixed part, and each term for which `restate` gives a count.
    pub fn extract(&mut self, restate: impl Fn(&Expr) -> Option<Expr>) -> Cost {
        let mut moved = Cost { fixed: std::mem::take(&mut self.fixed), terms: Vec::new() };
        self.terms.retain(|(count, weight)| {
            restate(count).map(|count| moved.add_term(count, *weight)).is_none()
        });
        moved
    }

    /// One part of the weights, summed; `None` if it is always zero.
    pub fn total(&self, part: impl Fn(Weight) -> i64) -> Option<Expr> {
        let terms = self.clone().into_terms().filter(|(_, weight)| part(*weight) != 0);
        terms.map(|(count, weight)| count * long(part(weight))).reduce(|sum, term| sum + term)
    }

    /// Moves out the terms that can be summed over a short loop with constant bounds, and returns their sum.
    pub fn sum_over(&mut self, range: &Range) -> Cost {
        const MOST_TRIPS: i64 = 1024;
        self.extract(|count| {
            let (first, step) = (range.first.as_integer()?, range.step.as_integer()?);
            let trips = trips(range).as_integer().filter(|trips| *trips <= MOST_TRIPS)?;
            let at = |trip: i64| {
                let index = |var| (var == range.var).then(|| Expr::integer(first + trip * step));
                substitute(count, index).as_integer()
            };
            (0..trips).try_fold(0, |sum: i64, trip| sum.checked_add(at(trip)?)).map(long)
        })
    }
}

pub fn long(value: i64) -> Expr {
    Expr::number(value, Type::LONG)
}

/// As an `Integer(8)`.
pub fn trips(range: &Range) -> Expr {
    let [first, last, step] =
        [&range.first, &range.last, &range.step].map(|bound| bound.clone().convert(Type::LONG));
    Range { var: range.var, first, last, step }.trips()
}

pub fn substitute(value: &Expr, replacement: impl Fn(VarId) -> Option<Expr>) -> Expr {
    let mut value = value.clone();
    value.rewrite(&mut |part| match part.as_variable().and_then(&replacement) {
        Some(new) => *part = new.convert(part.ty),
        None => part.fold_root(),
    });
    value
}

/// Whether it is small and cannot fail, so that it may be evaluated where the program would not have.
pub fn is_harmless(value: &Expr) -> bool {
    const MOST_NODES: usize = 64;
    let mut nodes = 0;
    !value.any(&mut |part| {
        nodes += 1;
        let may_fail = match &part.kind {
            ExprKind::Constant(_) => false,
            ExprKind::Load(_) => part.as_variable().is_none(),
            ExprKind::Apply(Op::Divide | Op::Mod, operands) => {
                operands[1].as_integer().is_none_or(|divisor| divisor == 0)
            }
            ExprKind::Apply(op, _) => {
                matches!(op, Op::Power | Op::InBounds(_)) || reads_clock(part)
            }
            ExprKind::Call(_) => true,
        };
        may_fail || part.ty == Type::Character || nodes > MOST_NODES
    })
}

/// Of the expression itself, not of those within it.
pub fn reads_clock(value: &Expr) -> bool {
    matches!(value.kind, ExprKind::Apply(Op::CpuTime | Op::WallClock, _))
}
