//! Runs integer programs and records every access.

use adetran_ir::{Expr, ExprKind, Label, Op, Range, Ref, Span, Stmt, StmtKind, VarId};
use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

type Place = (VarId, Vec<i64>);

#[derive(Clone, Debug, PartialEq)]
pub struct Iteration {
    pub span: Span,
    pub index: i64,
    pub step: i64,
}

#[derive(Debug, PartialEq)]
pub struct Event {
    pub var: VarId,
    pub element: Vec<i64>,
    pub is_write: bool,
    pub value: i64,
    pub span: Span,
    pub loops: Vec<Iteration>,
}

#[derive(Default)]
pub struct Machine {
    seed: u64,
    /// What has been written.
    pub memory: BTreeMap<Place, i64>,
    /// What the rest of a variable holds, if not small random numbers.
    pub fills: BTreeMap<VarId, i64>,
    pub events: Vec<Event>,
    loops: Vec<Iteration>,
}

impl Machine {
    pub fn new(seed: u64) -> Machine {
        Machine { seed, ..Machine::default() }
    }

    pub fn peek(&self, place: &Place) -> i64 {
        self.memory.get(place).or(self.fills.get(&place.0)).copied().unwrap_or_else(|| {
            let mut hasher = DefaultHasher::new();
            (self.seed, place).hash(&mut hasher);
            (hasher.finish() % 6).cast_signed()
        })
    }

    /// The values of the index, the step, and the value after the loop.
    pub fn indices(&mut self, range: &Range) -> (Vec<i64>, i64, i64) {
        let [first, last, step] =
            [&range.first, &range.last, &range.step].map(|bound| self.value(bound));
        let trips = ((last - first + step) / step).max(0);
        ((0..trips).map(|trip| first + trip * step).collect(), step, first + trips * step)
    }

    /// Returns the label of a jump out of the statements.
    pub fn run(&mut self, stmts: &[Stmt]) -> Option<Label> {
        let mut next = 0;
        while let Some(stmt) = stmts.get(next) {
            next += 1;
            if let Some(label) = self.step(stmt) {
                match stmts.iter().position(|stmt| stmt.kind == StmtKind::Label(label)) {
                    Some(position) => next = position,
                    None => return Some(label),
                }
            }
        }
        None
    }

    fn step(&mut self, stmt: &Stmt) -> Option<Label> {
        match &stmt.kind {
            StmtKind::Assign(target, value) => {
                let value = self.value(value);
                self.access(target, Some(value));
            }
            StmtKind::If(test, then, otherwise) => {
                let arm = if self.value(test) != 0 { then } else { otherwise };
                return self.run(arm);
            }
            StmtKind::Do(range, body) => {
                let (indices, step, end) = self.indices(range);
                for index in indices {
                    self.access(&Ref::whole(range.var), Some(index));
                    self.loops.push(Iteration { span: stmt.span, index, step });
                    let jump = self.run(body);
                    self.loops.pop();
                    if jump.is_some() {
                        return jump;
                    }
                }
                self.access(&Ref::whole(range.var), Some(end));
            }
            StmtKind::Goto(label) => return Some(*label),
            StmtKind::Label(_) => {}
            other => panic!("{other:?}"),
        }
        None
    }

    fn access(&mut self, place: &Ref, stored: Option<i64>) -> i64 {
        let key =
            (place.var, place.subscripts.iter().map(|subscript| self.value(subscript)).collect());
        let value = stored.unwrap_or_else(|| self.peek(&key));
        self.memory.extend(stored.map(|value| (key.clone(), value)));
        let (var, element) = key;
        let loops = self.loops.clone();
        self.events.push(Event {
            var,
            element,
            is_write: stored.is_some(),
            value,
            span: place.span,
            loops,
        });
        value
    }

    fn value(&mut self, expr: &Expr) -> i64 {
        match &expr.kind {
            ExprKind::Load(place) => self.access(place, None),
            ExprKind::Apply(op, operands) => {
                apply(*op, &operands.iter().map(|operand| self.value(operand)).collect::<Vec<_>>())
            }
            _ => expr
                .as_integer()
                .or(expr.as_logical().map(i64::from))
                .unwrap_or_else(|| panic!("{expr:?}")),
        }
    }
}

pub fn identity(op: Op) -> i64 {
    match op {
        Op::Multiply => 1,
        Op::Max => i64::MIN,
        Op::Min => i64::MAX,
        _ => 0,
    }
}

pub fn apply(op: Op, operands: &[i64]) -> i64 {
    let (a, b) = (operands[0], operands[operands.len() - 1]);
    match op {
        Op::Add => a.wrapping_add(b),
        Op::Subtract => a.wrapping_sub(b),
        Op::Multiply => a.wrapping_mul(b),
        Op::Divide => a / b,
        Op::Mod => a % b,
        Op::Negate => a.wrapping_neg(),
        Op::Abs => a.wrapping_abs(),
        Op::Max | Op::Or => a.max(b),
        Op::Min | Op::And => a.min(b),
        Op::Not => 1 - a,
        Op::Equal => (a == b).into(),
        Op::NotEqual => (a != b).into(),
        Op::Less => (a < b).into(),
        Op::LessEqual => (a <= b).into(),
        Op::Greater => (a > b).into(),
        Op::GreaterEqual => (a >= b).into(),
        other => panic!("{other:?}"),
    }
}
