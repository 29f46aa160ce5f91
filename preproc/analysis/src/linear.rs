//! Small systems of linear constraints over the integers, solved by Fourier-Motzkin elimination.

use crate::Affine;
use crate::ssa::Value;
use adetran_ir::Interval;

/// Elimination gives up, and answers "anything", beyond this many inequalities.
const MOST_INEQUALITIES: usize = 200;
pub const ANY: Interval = Interval::new(i64::MIN, i64::MAX);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Symbol {
    Value(Value),
    /// The same value in another iteration.
    Twin(Value),
    /// The subscript in this dimension of an element of a region.
    Element(usize),
    /// The solver's own.
    Fresh(usize),
}

pub type Linear = Affine<Symbol>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Relation {
    NonNegative,
    Zero,
    MultipleOf(i64),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Constraint {
    pub form: Linear,
    pub relation: Relation,
}

/// All of the constraints hold.
pub type System = Vec<Constraint>;

impl Constraint {
    /// `a >= b + gap`.
    pub fn at_least(a: &Linear, b: &Linear, gap: i64) -> Option<Constraint> {
        Some(Constraint { form: a.minus(b)?.offset(-gap)?, relation: Relation::NonNegative })
    }

    pub fn equal(a: &Linear, b: &Linear) -> Option<Constraint> {
        Some(Constraint { form: a.minus(b)?, relation: Relation::Zero })
    }

    pub fn within(form: &Linear, limits: Interval) -> impl Iterator<Item = Constraint> + use<> {
        let [first, last] = [limits.first, limits.last].map(Linear::constant);
        [Constraint::at_least(form, &first, 0), Constraint::at_least(&last, form, 0)]
            .into_iter()
            .flatten()
    }

    /// Whether it holds, if that depends on no symbol.
    pub fn truth(&self) -> Option<bool> {
        let value = self.form.as_constant()?;
        Some(match self.relation {
            Relation::NonNegative => value >= 0,
            Relation::Zero => value == 0,
            Relation::MultipleOf(modulus) => value % modulus == 0,
        })
    }

    /// The ways in which it can fail.
    pub fn negations(&self) -> Option<Vec<Constraint>> {
        let zero = Linear::constant(0);
        let negative = || Constraint::at_least(&zero, &self.form, 1);
        match self.relation {
            Relation::NonNegative => Some(vec![negative()?]),
            Relation::Zero => Some(vec![negative()?, Constraint::at_least(&self.form, &zero, 1)?]),
            Relation::MultipleOf(modulus @ ..=16) => (1..modulus)
                .map(|rest| Some(Constraint { form: self.form.offset(rest)?, ..*self }))
                .collect(),
            Relation::MultipleOf(_) => None,
        }
    }

    pub fn substitute(&self, value: impl Fn(Symbol) -> Option<Linear>) -> Option<Constraint> {
        Some(Constraint { form: self.form.substitute(value)?, ..*self })
    }
}

pub fn symbols(system: &[Constraint]) -> impl Iterator<Item = Symbol> {
    system.iter().flat_map(|constraint| constraint.form.variables())
}

/// Drops what always holds. `None` if something never holds, or could not be formed.
pub fn simplified(constraints: impl IntoIterator<Item = Option<Constraint>>) -> Option<System> {
    let mut system = System::new();
    for constraint in constraints {
        let constraint = constraint?;
        match constraint.truth() {
            Some(false) => return None,
            None if !system.contains(&constraint) => system.push(constraint),
            _ => {}
        }
    }
    Some(system)
}

/// A system without `symbol` whose every solution extends to a solution of `system`.
pub fn project(system: &[Constraint], symbol: Symbol) -> Option<System> {
    let factor = |constraint: &Constraint| constraint.form.coefficient(symbol);
    let (with, without): (Vec<_>, Vec<_>) = system.iter().partition(|c| factor(c) != 0);
    let mut result: Vec<_> = without.into_iter().cloned().map(Some).collect();
    let equalities = with.iter().filter(|constraint| constraint.relation == Relation::Zero);
    if let Some(pivot) = equalities.min_by_key(|constraint| factor(constraint).abs()) {
        let scale = factor(pivot).abs();
        if scale > 1 {
            let form = pivot.form.without(symbol);
            result.push(Some(Constraint { form, relation: Relation::MultipleOf(scale) }));
        }
        for other in &with {
            let times = -factor(pivot).signum() * factor(other);
            let relation = match other.relation {
                Relation::MultipleOf(modulus) => Relation::MultipleOf(modulus.checked_mul(scale)?),
                relation => relation,
            };
            let form = other.form.combine(scale, &pivot.form, times)?;
            result.push(Some(Constraint { form, relation }));
        }
    } else if with.iter().all(|constraint| constraint.relation == Relation::NonNegative) {
        for lower in with.iter().filter(|constraint| factor(constraint) > 0) {
            for upper in with.iter().filter(|constraint| factor(constraint) < 0) {
                // Pugh's dark shadow: bounds this far apart have an integer between them.
                let (a, b) = (factor(lower), -factor(upper));
                let gap = (a - 1).checked_mul(b - 1)?;
                let form = lower.form.combine(b, &upper.form, a)?.offset(-gap)?;
                result.push(Some(Constraint { form, relation: Relation::NonNegative }));
            }
        }
    } else {
        return None;
    }
    simplified(result)
}

/// False only if the system certainly has no solution.
pub fn feasible(system: &[Constraint]) -> bool {
    !range(system, &Linear::constant(0)).is_empty()
}

/// Covers the values of `target` over all solutions.
pub fn range(system: &[Constraint], target: &Linear) -> Interval {
    let mut problem =
        Problem { equalities: Vec::new(), inequalities: Vec::new(), target: target.clone() };
    for (number, Constraint { form, relation }) in system.iter().enumerate() {
        match relation {
            Relation::NonNegative => problem.inequalities.push(form.clone()),
            Relation::Zero => problem.equalities.push(form.clone()),
            Relation::MultipleOf(modulus) => {
                let quotient = Linear::variable(Symbol::Fresh(number + 1));
                problem.equalities.extend(form.combine(1, &quotient, *modulus));
            }
        }
    }
    problem.solve().unwrap_or(ANY)
}

const EMPTY: Interval = Interval::new(1, 0);
/// Stands for the target while the other symbols are eliminated.
const TARGET: Symbol = Symbol::Fresh(0);

struct Problem {
    equalities: Vec<Linear>,
    inequalities: Vec<Linear>,
    target: Linear,
}

impl Problem {
    /// `None` if the numbers or the system grow too large.
    fn solve(mut self) -> Option<Interval> {
        while let Some(equality) = self.equalities.pop() {
            let divisor = equality.divisor();
            if equality.constant.checked_rem(divisor).unwrap_or(equality.constant) != 0 {
                return Some(EMPTY);
            }
            self.use_equality(equality.floor_div(divisor.max(1)))?;
        }
        let known = self.target.as_constant();
        if known.is_none() {
            let difference = self.target.minus(&Linear::variable(TARGET))?;
            self.inequalities.extend([difference.times(-1)?, difference]);
        }
        loop {
            if !self.tighten() {
                return Some(EMPTY);
            }
            match self.cheapest() {
                Some(symbol) => self.eliminate(symbol)?,
                None => break,
            }
        }
        let mut values = known.map_or(ANY, |value| Interval::new(value, value));
        for bound in &self.inequalities {
            if bound.coefficient(TARGET) > 0 {
                values.first = -bound.constant;
            } else {
                values.last = bound.constant;
            }
        }
        Some(values)
    }

    /// Solves for one symbol, or takes a step of Euclid's algorithm towards that.
    fn use_equality(&mut self, equality: Linear) -> Option<()> {
        let smallest = equality.terms().iter().min_by_key(|(_, factor)| factor.abs());
        let Some(&(symbol, factor)) = smallest else { return Some(()) };
        let rest = equality.without(symbol).times(factor.signum())?;
        let value = if factor.abs() == 1 {
            rest.times(-1)?
        } else {
            self.equalities.push(equality);
            Linear::variable(symbol).minus(&rest.floor_div(factor.abs()))?
        };
        let forms = self.equalities.iter_mut().chain(&mut self.inequalities);
        for form in forms.chain([&mut self.target]) {
            let times = form.coefficient(symbol);
            if times != 0 {
                *form = form.without(symbol).combine(1, &value, times)?;
            }
        }
        Some(())
    }

    /// Rounds each inequality to the integers and keeps the tightest of its direction. False on a contradiction.
    fn tighten(&mut self) -> bool {
        for form in &mut self.inequalities {
            if let divisor @ 2.. = form.divisor() {
                *form = form.floor_div(divisor);
            }
        }
        if self.inequalities.iter().any(|form| form.as_constant().is_some_and(|value| value < 0)) {
            return false;
        }
        self.inequalities.retain(|form| form.as_constant().is_none());
        self.inequalities.sort_unstable();
        self.inequalities.dedup_by(|looser, tighter| looser.terms() == tighter.terms());
        true
    }

    /// The symbol whose elimination is exact, if there is one, and makes the fewest inequalities.
    fn cheapest(&self) -> Option<Symbol> {
        let terms = self.inequalities.iter().flat_map(|form| form.terms());
        let mut terms: Vec<_> = terms.filter(|(symbol, _)| *symbol != TARGET).collect();
        terms.sort_unstable();
        let costs = terms.chunk_by(|a, b| a.0 == b.0).map(|uses| {
            let upper = uses.partition_point(|(_, factor)| *factor < 0);
            let inexact = uses[0].1 < -1 && uses[uses.len() - 1].1 > 1;
            (inexact, upper * (uses.len() - upper), uses[0].0)
        });
        costs.min().map(|(.., symbol)| symbol)
    }

    fn eliminate(&mut self, symbol: Symbol) -> Option<()> {
        let with: Vec<_> =
            self.inequalities.extract_if(.., |form| form.coefficient(symbol) != 0).collect();
        for lower in with.iter().filter(|form| form.coefficient(symbol) > 0) {
            for upper in with.iter().filter(|form| form.coefficient(symbol) < 0) {
                let (a, b) = (lower.coefficient(symbol), -upper.coefficient(symbol));
                self.inequalities.push(lower.combine(b, upper, a)?);
            }
        }
        (self.inequalities.len() <= MOST_INEQUALITIES).then_some(())
    }
}
