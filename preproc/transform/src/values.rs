//! The values of integer scalars while loops are followed, with samples for those that only a run could tell.

use adetran_ir::{Expr, Operand, Program, Range, Stmt, StmtKind, VarId};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone)]
pub struct Values {
    pub known: BTreeMap<VarId, i64>,
    /// What the statements assign gets no sample.
    assigned: BTreeSet<VarId>,
    /// The sample for the far end of a loop. The near end, and any other unknown, is 1.
    extent: i64,
}

/// The values that a loop's index takes.
pub struct Trips {
    first: i64,
    step: i64,
    pub count: i64,
}

impl Trips {
    pub fn value(&self, iteration: i64) -> i64 {
        self.first.saturating_add(iteration.saturating_mul(self.step))
    }
}

/// The ranges and the body of a DO loop or a parallel block, with the outermost range first.
pub fn as_loop(stmt: &Stmt) -> Option<(Vec<&Range>, &[Stmt])> {
    match &stmt.kind {
        StmtKind::Do(range, body) => Some((vec![range], body)),
        StmtKind::Pdo(block) if !block.is_test => {
            Some((block.ranges.iter().rev().collect(), &block.body))
        }
        StmtKind::Pcast(pcast) => Some((pcast.ranges.iter().rev().collect(), &pcast.body)),
        _ => None,
    }
}

impl Values {
    /// Halfway through each of the loops around the statements.
    pub fn within(around: &[&Range], assigned: BTreeSet<VarId>, extent: i64) -> Values {
        let mut values = Values { known: BTreeMap::new(), assigned, extent };
        for range in around {
            let trips = values.trips(range);
            values.known.insert(range.var, trips.value(trips.count / 2));
        }
        values
    }

    pub fn trips(&mut self, range: &Range) -> Trips {
        let step = self.sample(&range.step, 1).filter(|step| *step != 0).unwrap_or(1);
        let [first, last] = if step > 0 { [1, self.extent] } else { [self.extent, 1] };
        let first = self.sample(&range.first, first).unwrap_or(first);
        let last = self.sample(&range.last, last).unwrap_or(last);
        let count = last.saturating_sub(first).saturating_add(step).saturating_div(step);
        Trips { first, step, count: count.max(0) }
    }

    /// Gives this value to the scalars in the expression that have none, and evaluates it.
    pub fn sample(&mut self, expr: &Expr, value: i64) -> Option<i64> {
        Operand::Value(expr).walk(&mut |operand| {
            if let Operand::Value(part) = operand
                && let Some(var) = part.as_variable()
                && part.ty.is_integer()
                && !self.assigned.contains(&var)
            {
                self.known.entry(var).or_insert(value);
            }
        });
        self.fold(expr).as_integer()
    }

    pub fn fold(&self, expr: &Expr) -> Expr {
        let mut expr = expr.clone();
        expr.rewrite(&mut |part| match part.as_variable().and_then(|var| self.known.get(&var)) {
            Some(value) => *part = Expr::number(*value, part.ty),
            None => part.fold_root(),
        });
        expr
    }

    /// The samples taken, such as `n = 8, k = 1`.
    pub fn samples(&self, program: &Program) -> String {
        let taken = self.known.iter().filter(|(var, _)| !self.assigned.contains(var));
        let taken = taken.map(|(var, value)| format!("{} = {value}", program[*var].name));
        taken.collect::<Vec<_>>().join(", ")
    }
}
