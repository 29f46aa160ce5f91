//! Makes nodes, numbers their values, and turns logical values into linear conditions.

use super::{Clause, Condition, Node, NodeKind, ScopeId, Ssa, Value};
use crate::forest::List;
use crate::linear::{Constraint, Linear, Symbol, simplified};
use adetran_ir::{Constant, Expr, Interval, Label, Op, Span, Type, VarId};
use std::collections::HashMap;

/// A larger condition counts as one unknown truth value.
const MOST_ALTERNATIVES: usize = 8;
const DEEPEST_CONDITION: u32 = 6;

/// Builds an [`Ssa`] in one walk over the statements.
pub struct Builder<'p> {
    pub ssa: Ssa<'p>,
    pub state: State,
    pub scope: ScopeId,
    /// The statement at hand.
    pub span: Span,
    /// Jumps that have not yet met their label; `None` is the end of the statements.
    pub jumps: Vec<(Option<Label>, State, Span)>,
    /// How many statements so far do more than assign.
    pub actions: usize,
    /// Changes wherever control may enter or leave.
    pub straight: usize,
    /// The entry of each variable, by slot.
    pub entries: Vec<(VarId, Value)>,
    pub numbered: HashMap<(Operation, Type, Vec<Linear>), Value>,
}

/// What holds at one point.
#[derive(Clone, Default)]
pub struct State {
    /// By slot; those that are missing still have their entry.
    pub versions: Vec<Value>,
    pub path: List,
    pub unreachable: bool,
}

#[derive(PartialEq, Eq, Hash)]
pub enum Operation {
    Constant(Constant),
    Apply(Op),
    Load,
}

impl Builder<'_> {
    /// A node that is its own symbol.
    pub fn node(&mut self, kind: NodeKind, ty: Type) -> Value {
        let form = Linear::variable(Symbol::Value(self.ssa.nodes.next_key()));
        self.ssa.nodes.push(Node { kind, ty, scope: self.scope, form, span: self.span })
    }

    pub fn form(&self, value: Value) -> &Linear {
        &self.ssa.nodes[value].form
    }

    pub fn constant(&mut self, constant: &Constant, ty: Type) -> Value {
        let value = self.node(NodeKind::Constant(constant.clone()), ty);
        self.ssa.nodes[value].form = match constant {
            Constant::Integer(number) if *number != i64::MIN => Linear::constant(*number),
            _ => self.number(value, Operation::Constant(constant.clone()), ty, Vec::new()),
        };
        value
    }

    pub fn load(&mut self, array: Value, subscripts: Vec<Linear>, ty: Type) -> Value {
        let operands = subscripts.iter().chain([self.form(array)]).cloned().collect();
        let value = self.node(NodeKind::Load { array, subscripts }, ty);
        self.ssa.nodes[value].form = self.number(value, Operation::Load, ty, operands);
        value
    }

    pub fn apply(&mut self, op: Op, operands: Vec<Value>, ty: Type) -> Value {
        let forms: Vec<_> = operands.iter().map(|operand| self.form(*operand).clone()).collect();
        let integers = operands.iter().all(|operand| self.ssa.nodes[*operand].ty.is_integer());
        let value = self.node(NodeKind::Apply(op, operands), ty);
        self.ssa.nodes[value].form = match op {
            Op::CpuTime | Op::WallClock => return value,
            _ if integers && ty.is_integer() => self.integer_form(value, op, forms),
            _ => self.number(value, Operation::Apply(op), ty, forms),
        };
        value
    }

    fn integer_form(&mut self, value: Value, op: Op, forms: Vec<Linear>) -> Linear {
        if let Some(form) = Linear::apply(op, &forms).or_else(|| fold(op, &forms)) {
            return form;
        }
        // A remainder is affine in the quotient, which the node's own symbol then stands for.
        let divisor = forms.get(1).and_then(Linear::as_constant).filter(|divisor| *divisor > 0);
        let remainder = divisor.filter(|_| op == Op::Mod).and_then(|divisor| {
            let quotient = self.integer_form(value, Op::Divide, forms.clone());
            forms[0].combine(1, &quotient, -divisor)
        });
        remainder.unwrap_or_else(|| {
            let fact = fact(op, &Linear::variable(Symbol::Value(value)), &forms);
            self.ssa.facts.extend(fact.map(|fact| (value, fact)));
            self.number(value, Operation::Apply(op), Type::LONG, forms)
        })
    }

    /// The symbol of the first node that computes this.
    fn number(&mut self, value: Value, what: Operation, ty: Type, operands: Vec<Linear>) -> Linear {
        let scopes =
            operands.iter().flat_map(Linear::variables).filter_map(|symbol| match symbol {
                Symbol::Value(operand) => Some(self.ssa.nodes[operand].scope),
                _ => None,
            });
        self.ssa.nodes[value].scope = scopes.max().unwrap_or(Ssa::ALL);
        Linear::variable(Symbol::Value(*self.numbered.entry((what, ty, operands)).or_insert(value)))
    }

    /// Extends the path by the knowledge that a logical value is `truth`.
    pub fn assume(&mut self, value: Value, truth: bool) {
        let [holds, fails] = self.cases(self.ssa.source(value), 0);
        let (holds, fails) = if truth { (holds, fails) } else { (fails, holds) };
        self.state.path = self.ssa.paths.push(self.state.path, Condition { holds, fails });
    }

    /// Where the logical value is true, and where it is false.
    fn cases(&self, value: Value, depth: u32) -> [Clause; 2] {
        let part = |operand: Value| self.cases(self.ssa.source(operand), depth + 1);
        let both = |a: &Clause, b: &Clause| -> Clause {
            a.iter().flat_map(|a| b.iter().map(move |b| [&a[..], b].concat())).collect()
        };
        let cases = match &self.ssa.nodes[value].kind {
            _ if depth > DEEPEST_CONDITION => None,
            NodeKind::Constant(Constant::Logical(truth)) => {
                Some([*truth, !truth].map(|holds| if holds { vec![vec![]] } else { vec![] }))
            }
            NodeKind::Apply(Op::Not, operands) => {
                let [holds, fails] = part(operands[0]);
                Some([fails, holds])
            }
            NodeKind::Apply(op @ (Op::And | Op::Or), operands) => {
                let ([a, not_a], [b, not_b]) = (part(operands[0]), part(operands[1]));
                Some(match op {
                    Op::And => [both(&a, &b), [not_a, not_b].concat()],
                    _ => [[a, b].concat(), both(&not_a, &not_b)],
                })
            }
            NodeKind::Apply(op, operands)
                if op.is_comparison() && self.ssa.nodes[operands[0]].ty.is_integer() =>
            {
                compare(*op, self.form(operands[0]), self.form(operands[1]))
            }
            _ => None,
        };
        cases
            .filter(|cases| cases.iter().all(|clause| clause.len() <= MOST_ALTERNATIVES))
            .or_else(|| compare(Op::Greater, self.form(value), &Linear::constant(0)))
            .unwrap_or_default()
    }
}

fn compare(op: Op, a: &Linear, b: &Linear) -> Option<[Clause; 2]> {
    let (constraint, negated) = match op {
        Op::Equal | Op::NotEqual => (Constraint::equal(a, b)?, op == Op::NotEqual),
        Op::GreaterEqual | Op::Less => (Constraint::at_least(a, b, 0)?, op == Op::Less),
        _ => (Constraint::at_least(a, b, 1)?, op == Op::LessEqual),
    };
    let [holds, fails] = [vec![constraint.clone()], constraint.negations()?]
        .map(|ways| ways.into_iter().filter_map(|way| simplified([Some(way)])).collect());
    Some(if negated { [fails, holds] } else { [holds, fails] })
}

/// Applies an operator to operands that have turned out to be constants.
fn fold(op: Op, forms: &[Linear]) -> Option<Linear> {
    let constant = |form: &Linear| Some(Expr::number(form.as_constant()?, Type::LONG));
    let operands = forms.iter().map(constant).collect::<Option<_>>()?;
    let mut result = Expr::apply(op, operands, Type::LONG);
    result.fold_root();
    result.as_integer().filter(|value| *value != i64::MIN).map(Linear::constant)
}

/// What holds of the `result` of an integer operation that is not affine.
fn fact(op: Op, result: &Linear, operands: &[Linear]) -> Option<Clause> {
    let zero = Linear::constant(0);
    let at_least = |a: &Linear, b: &Linear| Constraint::at_least(a, b, 0);
    let is = |form: &Linear, given: Option<Constraint>| {
        Some(vec![Constraint::equal(result, form)?, given?])
    };
    Some(match (op, operands) {
        (Op::Max, [a, b]) => vec![is(a, at_least(a, b))?, is(b, at_least(b, a))?],
        (Op::Min, [a, b]) => vec![is(a, at_least(b, a))?, is(b, at_least(a, b))?],
        (Op::Abs, [a]) => vec![is(a, at_least(a, &zero))?, is(&a.times(-1)?, at_least(&zero, a))?],
        (Op::Divide, [a, b]) => {
            let divisor = b.as_constant().filter(|divisor| *divisor > 0)?;
            let rest = a.combine(1, result, -divisor)?;
            let case = |sign: i64| {
                let rest = rest.times(sign)?;
                let limits = Interval::new(0, divisor - 1);
                let sign = at_least(&a.times(sign)?, &zero)?;
                Some(Constraint::within(&rest, limits).chain([sign]).collect())
            };
            vec![case(1)?, case(-1)?]
        }
        _ => return None,
    })
}
