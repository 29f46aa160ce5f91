//! Reductions, after Kawabata, Joko and Tsuda: substitute back from the end of an iteration to the loop's mu, and
//! check the operators on every path between the two.
//!
//! Substitution is done for all paths at once, by working out for each node how it depends on the old value.

use crate::linear::Linear;
use crate::ssa::{Mode, NodeKind, ScopeId, Ssa, Value};
use adetran_ir::{Constant, Op, Span, Type, VarId};
use std::collections::{BTreeMap, BTreeSet, HashSet};

/// Why a recurrence is not a reduction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flaw {
    /// The running value decides a branch, picks an element or is kept elsewhere.
    Observed,
    /// Some path replaces the old value.
    Replaced,
    MixedOperators,
    /// The old value goes through an operation that is not a reduction operator, or is subtracted.
    Operator,
    Truncated,
    /// The old value enters more than once.
    Repeated,
    /// One element is computed from another.
    OtherElement,
}

#[derive(Clone, Debug, PartialEq)]
enum Term<'s> {
    /// Does not depend on the old value.
    Free,
    /// The old value, of this element if it is loaded from an array, combined by the operator with free terms.
    Old(Option<Op>, Option<&'s [Linear]>),
    Flawed(Flaw, Span),
}

pub struct Recurrence<'s> {
    ssa: &'s Ssa<'s>,
    scope: ScopeId,
    var: VarId,
    mu: Value,
    /// For each node of the body, once known.
    terms: Vec<Option<Term<'s>>>,
}

/// A test under which a value replaces the running extreme.
struct Contest {
    /// `candidate <comparison> holder`.
    comparison: Op,
    candidate: Value,
    holder: Value,
}

impl<'s> Recurrence<'s> {
    pub fn new(ssa: &'s Ssa<'s>, scope: ScopeId, var: VarId) -> Self {
        let nodes = &ssa.scopes[scope].nodes;
        let nodes = nodes.start.as_u32()..nodes.end.as_u32();
        let (mu, terms) = (ssa.scopes[scope].mus[&var], vec![None; nodes.len()]);
        let mut this = Recurrence { ssa, scope, var, mu, terms };
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for (position, node) in nodes.clone().enumerate() {
                if !matches!(this.terms[position], Some(Term::Flawed(..))) {
                    let term = this.substitute(Value::from_u32(node));
                    changed |= term != this.terms[position];
                    this.terms[position] = term;
                }
            }
        }
        this
    }

    /// The operator, if the variable is only ever updated by it. The error is `None` if there is no recurrence.
    pub fn operator(&self) -> Result<Op, Option<(Flaw, Span)>> {
        let is_update = |term: &Option<Term>| matches!(term, Some(Term::Old(Some(_), _)));
        let op = match self.ssa.next(self.mu).and_then(|next| self.term(next)) {
            Some(Term::Old(Some(op), _)) => op,
            Some(Term::Flawed(Flaw::Replaced, _)) if !self.terms.iter().any(is_update) => {
                return Err(None);
            }
            Some(Term::Flawed(flaw, span)) => return Err(Some((flaw, span))),
            _ => return Err(None),
        };
        let uses = &self.ssa.uses[self.ssa.scopes[self.scope].uses.clone()];
        match uses.iter().find(|(value, _)| !self.is_free(*value)) {
            Some((_, span)) => Err(Some((Flaw::Observed, *span))),
            None => Ok(op),
        }
    }

    /// The other variables that an iteration leaves dependent on the running value, each with a place that does so.
    pub fn carriers(&self) -> Vec<(VarId, Span)> {
        let mus = self.ssa.scopes[self.scope].mus.iter().filter(|(var, _)| **var != self.var);
        let carriers = mus.filter_map(|(&var, &mu)| {
            self.ssa.next(mu).filter(|next| !self.is_free(*next))?;
            let mut versions = self.ssa.histories[&var].versions.iter().copied();
            let is_cause = |version: &Value| {
                !matches!(self.ssa.nodes[*version].kind, NodeKind::Mu { .. })
                    && !self.is_free(*version)
            };
            Some((var, self.ssa.nodes[versions.find(is_cause)?].span))
        });
        carriers.collect()
    }

    /// The one comparison under which the variable, a scalar, and all of `companions` are assigned together.
    pub fn extreme(&self, companions: &[VarId]) -> Option<Op> {
        let contests =
            self.contests(self.var).filter(|_| !self.ssa.program[self.var].is_array())?;
        let comparison = contests.values().next()?.0;
        let follows = |&companion: &VarId| {
            self.ssa.accesses_in(companion, self.scope).all(|access| access.mode == Mode::Write)
                && !self.ssa.program[companion].is_segment_array()
                && self.contests(companion).as_ref() == Some(&contests)
        };
        (contests.values().all(|(other, _)| *other == comparison) && companions.iter().all(follows))
            .then_some(comparison)
    }

    /// The tests under which a variable is assigned, with their comparisons and winning arms, if all are contests
    /// and the same elements are assigned under each.
    fn contests(&self, var: VarId) -> Option<BTreeMap<Value, (Op, usize)>> {
        let mu = self.ssa.scopes[self.scope].mus[&var];
        let mut fresh = vec![self.ssa.next(mu)?];
        let (mut seen, mut contests, mut elements) =
            (HashSet::from([mu]), BTreeMap::new(), BTreeSet::new());
        while let Some(version) = fresh.pop() {
            match self.ssa.nodes[version].kind {
                _ if !seen.insert(version) => {}
                NodeKind::Gamma { test: Some(test), arms, .. } if !self.is_free(test) => {
                    let stored =
                        |won: usize| Some((won, self.stored_since(arms[1 - won], arms[won])?));
                    let (won, stored) = (0..2).find_map(stored)?;
                    elements.insert(stored);
                    contests.insert(test, (self.contest(test, won == 0)?.comparison, won));
                    fresh.push(arms[1 - won]);
                }
                NodeKind::Gamma { arms, .. } => fresh.extend(arms),
                NodeKind::Mu { entered, next, .. } => fresh.extend(entered.into_iter().chain(next)),
                NodeKind::Eta { last, .. } => fresh.push(last),
                _ => return None,
            }
        }
        (elements.len() == 1).then_some(contests)
    }

    /// The constant subscripts of the assignments of free values that alone lead from one version to another.
    fn stored_since(&self, earlier: Value, mut version: Value) -> Option<BTreeSet<Vec<i64>>> {
        let mut elements = BTreeSet::new();
        while version != earlier {
            let NodeKind::Store { old, access, value } = self.ssa.nodes[version].kind else {
                return None;
            };
            let subscripts = self.ssa.accesses[access].subscripts.iter().map(Linear::as_constant);
            elements.insert(subscripts.collect::<Option<_>>().filter(|_| self.is_free(value))?);
            version = old;
        }
        Some(elements)
    }

    fn term(&self, value: Value) -> Option<Term<'s>> {
        let start = self.ssa.scopes[self.scope].nodes.start.as_u32();
        match value
            .as_u32()
            .checked_sub(start)
            .and_then(|position| self.terms.get(position as usize))
        {
            _ if value == self.mu => Some(Term::Old(None, None)),
            Some(term) => term.clone(),
            None => Some(Term::Free),
        }
    }

    fn is_free(&self, value: Value) -> bool {
        matches!(self.term(value), None | Some(Term::Free))
    }

    fn substitute(&self, value: Value) -> Option<Term<'s>> {
        let node = &self.ssa.nodes[value];
        let flawed = |flaw| Term::Flawed(flaw, node.span);
        Some(match &node.kind {
            NodeKind::Entry | NodeKind::Unknown | NodeKind::Index | NodeKind::Constant(_) => {
                Term::Free
            }
            NodeKind::Apply(op, operands) => self.apply(*op, operands, node.ty, node.span)?,
            NodeKind::Load { array, subscripts } => match self.term(*array)? {
                Term::Old(op, _) => Term::Old(op, Some(subscripts)),
                other => other,
            },
            NodeKind::Store { old, access, value } => self.store(*old, *access, *value)?,
            NodeKind::Gamma { test: Some(test), arms, .. } if !self.is_free(*test) => {
                self.gated(*test, *arms, node.span).unwrap_or(flawed(Flaw::Observed))
            }
            NodeKind::Gamma { arms, .. } => self.merge(arms.map(Some), node.span)?,
            NodeKind::Mu { entered, next, .. } => match self.merge([*entered, *next], node.span)? {
                Term::Old(_, Some(element))
                    if element
                        .iter()
                        .flat_map(Linear::variables)
                        .any(|s| self.ssa.symbol_varies_in(s, node.scope)) =>
                {
                    flawed(Flaw::OtherElement)
                }
                term => term,
            },
            NodeKind::Eta { last, .. } => self.term(*last)?,
        })
    }

    fn merge(&self, inputs: [Option<Value>; 2], span: Span) -> Option<Term<'s>> {
        let terms = inputs.into_iter().flatten().filter_map(|input| self.term(input));
        terms.reduce(|a, b| match (a, b) {
            (flawed @ Term::Flawed(..), _) | (_, flawed @ Term::Flawed(..)) => flawed,
            (Term::Free, Term::Free) => Term::Free,
            (Term::Old(_, a), Term::Old(_, b)) if a != b => Term::Flawed(Flaw::OtherElement, span),
            (old @ Term::Old(..), Term::Old(op, _)) => combined(old, op, span),
            _ => Term::Flawed(Flaw::Replaced, span),
        })
    }

    fn apply(&self, op: Op, operands: &[Value], ty: Type, span: Span) -> Option<Term<'s>> {
        let terms: Vec<_> =
            operands.iter().map(|operand| self.term(*operand)).collect::<Option<_>>()?;
        let mut dependent = terms.into_iter().enumerate().filter(|(_, term)| *term != Term::Free);
        let flawed = |flaw| Term::Flawed(flaw, span);
        let (position, old) = match (dependent.next(), dependent.next()) {
            (None, _) => return Some(Term::Free),
            (Some((_, flawed @ Term::Flawed(..))), _)
            | (_, Some((_, flawed @ Term::Flawed(..)))) => return Some(flawed),
            (Some(_), Some(_)) => return Some(flawed(Flaw::Repeated)),
            (Some(only), None) => only,
        };
        let same_class =
            std::mem::discriminant(&ty) == std::mem::discriminant(&self.ssa.nodes[operands[0]].ty);
        Some(match op {
            Op::Convert if same_class => old,
            Op::Convert => flawed(Flaw::Truncated),
            Op::Subtract if position == 0 => combined(old, Some(Op::Add), span),
            Op::Add
            | Op::Multiply
            | Op::Max
            | Op::Min
            | Op::And
            | Op::Or
            | Op::BitAnd
            | Op::BitOr
            | Op::BitXor => combined(old, Some(op), span),
            _ if op.is_comparison() => flawed(Flaw::Observed),
            _ => flawed(Flaw::Operator),
        })
    }

    fn store(&self, old: Value, number: usize, value: Value) -> Option<Term<'s>> {
        let access = &self.ssa.accesses[number];
        let (is_own, span) = (access.var == self.var, access.span);
        // Setting a flag is `flag = flag .or. .true.`.
        if is_own && let Some(truth) = self.truth(value) {
            return Some(combined(
                self.term(old)?,
                Some(if truth { Op::Or } else { Op::And }),
                span,
            ));
        }
        if self.ssa.replaces(number) {
            return self.term(value);
        }
        Some(match (self.term(old)?, self.term(value)?) {
            (flawed @ Term::Flawed(..), _) | (_, flawed @ Term::Flawed(..)) => flawed,
            (Term::Free, Term::Free) => Term::Free,
            _ if !is_own => Term::Flawed(Flaw::Observed, span),
            (old, Term::Old(op, element)) if element == Some(&access.subscripts) => {
                combined(old, op, span)
            }
            (_, Term::Old(..)) => Term::Flawed(Flaw::OtherElement, span),
            _ => Term::Flawed(Flaw::Replaced, span),
        })
    }

    fn truth(&self, value: Value) -> Option<bool> {
        match self.ssa.nodes[value].kind {
            NodeKind::Constant(Constant::Logical(truth)) => Some(truth),
            _ => None,
        }
    }

    /// A gamma whose test depends on the old value, if it amounts to `max`, `min`, `.and.` or `.or.`.
    fn gated(&self, test: Value, arms: [Value; 2], span: Span) -> Option<Term<'s>> {
        let form = |value: Value| &self.ssa.nodes[value].form;
        (0..2).find_map(|taken| {
            let (new, kept) = (arms[taken], arms[1 - taken]);
            if let Some((holder, truth)) = self.flag(test, taken == 0) {
                let op = Some(if truth { Op::And } else { Op::Or });
                let is_kept =
                    form(kept) == form(holder) || self.truth(self.ssa.source(kept)) == Some(!truth);
                let is_joined = self.is_free(new) || self.term(new) == Some(Term::Old(op, None));
                return (is_kept && is_joined).then_some(combined(self.term(holder)?, op, span));
            }
            let Contest { comparison, candidate, holder } = self.contest(test, taken == 0)?;
            let op = if matches!(comparison, Op::Greater | Op::GreaterEqual) {
                Op::Max
            } else {
                Op::Min
            };
            let replaces_holder = match (&self.ssa.nodes[new].kind, &self.ssa.nodes[holder].kind) {
                (NodeKind::Store { old, access, value }, NodeKind::Load { array, subscripts }) => {
                    [*old, *array] == [kept; 2]
                        && self.ssa.accesses[*access].subscripts == *subscripts
                        && form(*value) == form(candidate)
                }
                _ => form(new) == form(candidate) && form(kept) == form(holder),
            };
            replaces_holder.then_some(combined(self.term(kept)?, Some(op), span))
        })
    }

    /// The running logical value, and what it is when `test` is `truth`, if the test is nothing else.
    fn flag(&self, test: Value, truth: bool) -> Option<(Value, bool)> {
        match (&self.ssa.nodes[self.ssa.source(test)].kind, self.term(test)?) {
            (NodeKind::Apply(Op::Not, operands), _) => self.flag(operands[0], !truth),
            (_, Term::Old(..)) => Some((test, truth)),
            _ => None,
        }
    }

    /// The comparison with the running value that holds when `test` is `truth`, beside free conditions.
    fn contest(&self, test: Value, truth: bool) -> Option<Contest> {
        let NodeKind::Apply(op, operands) = &self.ssa.nodes[self.ssa.source(test)].kind else {
            return None;
        };
        let mut dependent =
            (0..operands.len()).filter(|position| !self.is_free(operands[*position]));
        let (position, None) = (dependent.next()?, dependent.next()) else { return None };
        let (greater, strict) = match (op, truth) {
            (Op::Not, _) => return self.contest(operands[0], !truth),
            (Op::And, true) | (Op::Or, false) => return self.contest(operands[position], truth),
            (Op::Greater, _) => (truth, truth),
            (Op::GreaterEqual, _) => (truth, !truth),
            (Op::Less, _) => (!truth, truth),
            (Op::LessEqual, _) => (!truth, !truth),
            _ => return None,
        };
        let comparison = match (greater == (position == 1), strict) {
            (true, true) => Op::Greater,
            (true, false) => Op::GreaterEqual,
            (false, true) => Op::Less,
            (false, false) => Op::LessEqual,
        };
        let (candidate, holder) = (operands[1 - position], operands[position]);
        let is_number = self.ssa.nodes[holder].ty != Type::Character;
        (is_number && matches!(self.term(holder)?, Term::Old(..))).then_some(Contest {
            comparison,
            candidate,
            holder,
        })
    }
}

fn combined(term: Term<'_>, op: Option<Op>, span: Span) -> Term<'_> {
    match term {
        Term::Old(Some(earlier), _) if op.is_some_and(|op| op != earlier) => {
            Term::Flawed(Flaw::MixedOperators, span)
        }
        Term::Old(earlier, element) => Term::Old(earlier.or(op), element),
        Term::Free => Term::Flawed(Flaw::Replaced, span),
        flawed @ Term::Flawed(..) => flawed,
    }
}
