//! Splits a loop that runs through several dimensions of an array as if they were one.
//!
//! `do i = 1, 12; w(mod(i-1,3)+1, (i-1)/3+1)` becomes a nest with affine subscripts, which analysis can follow.

use crate::expand::Expander;
use adetran_analysis::Affine;
use adetran_ir::*;

/// (offset, extent) in `mod(index + offset, extent)` or `(index + offset)/extent`.
fn wrap(value: &Expr, index: VarId) -> Option<(i64, i64)> {
    let ExprKind::Apply(Op::Mod | Op::Divide, operands) = &value.kind else { return None };
    let sum = Affine::of(&operands[0]).filter(|sum| sum.terms() == [(index, 1)])?;
    Some((sum.constant, operands[1].as_integer().filter(|extent| *extent > 1)?))
}

impl Expander<'_> {
    /// Appends the loop, as a nest if it wraps a whole number of times.
    pub fn unwrap_loop(&mut self, range: Range, mut body: Vec<Stmt>, out: &mut Vec<Stmt>) {
        let span = self.span;
        let Some((found @ (offset, extent), turns)) = whole_turns(&range, &body) else {
            return out.push(StmtKind::Do(range, body).at(span));
        };
        let (ty, name) = (range.first.ty, self.program[range.var].name.clone());
        let [inner, outer] = [Interval::new(0, extent - 1), turns].map(|values| {
            let var = self.new_variable(Variable::local(&name, ty, &[]));
            Range::new(var, Expr::number(values.first, ty), Expr::number(values.last, ty))
        });
        let [within, turn] = [&inner, &outer].map(|range| Expr::variable(range.var, self.program));
        let index = (within.clone() + turn.clone() * extent - offset).convert(ty);
        rewrite_exprs(&mut body, &mut |value| {
            if wrap(value, range.var) == Some(found) {
                let is_mod = matches!(value.kind, ExprKind::Apply(Op::Mod, _));
                *value = if is_mod { &within } else { &turn }.clone().convert(value.ty);
            }
        });
        rewrite_exprs(&mut body, &mut |value| {
            if value.as_variable() == Some(range.var) {
                *value = index.clone();
            }
        });
        let set_index =
            |value| StmtKind::Assign(Ref { span, ..Ref::whole(range.var) }, value).at(span);
        body.insert(0, set_index(index));
        self.unwrap_loop(outer, vec![StmtKind::Do(inner, body).at(span)], out);
        out.push(set_index((range.last.clone() + 1).convert(ty)));
    }
}

/// A wrap in a subscript that starts and ends with the loop, and the values of its quotient.
fn whole_turns(range: &Range, body: &[Stmt]) -> Option<((i64, i64), Interval)> {
    let (first, last) = (range.first.as_integer()?, range.last.as_integer()?);
    let turns = |(offset, extent): (i64, i64)| {
        let (start, end) = (first.checked_add(offset)?, last.checked_add(offset)?.checked_add(1)?);
        let is_whole = range.step.as_integer() == Some(1)
            && 0 <= start
            && start < end
            && start % extent == 0
            && end % extent == 0;
        is_whole.then(|| ((offset, extent), Interval::new(start / extent, end / extent - 1)))
    };
    let mut found = None;
    each_operand(body, &mut |operand| {
        let Operand::Place(place, _) = operand else { return };
        for subscript in &place.subscripts {
            subscript.any(&mut |part| {
                let is_mod = matches!(part.kind, ExprKind::Apply(Op::Mod, _));
                found = found.or_else(|| turns(wrap(part, range.var).filter(|_| is_mod)?));
                found.is_some()
            });
        }
    });
    found
}
