//! Which loop of a block a vector processor runs as vector instructions.
//!
//! The VPP printer and the timing model both go by this choice.

use adetran_ir::{
    Access, Block, Expr, ExprKind, Op, Operand, Range, Ref, Stmt, StmtKind, VarId, any_stmt,
    each_access, each_operand, each_stmt,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VectorLoop {
    /// The block's range with this position: one segment to a vector element.
    Across(usize),
    /// Each innermost loop of the body for which [`is_vector_loop`] holds.
    Along,
}

/// In 3-D it is the parallel index that is not partitioned. Otherwise it is the innermost loops if none of them has
/// a recurrence, and else the first range. A body that jumps or waits on a condition cannot run across segments.
pub fn vector_loop(block: &Block) -> VectorLoop {
    let mut jumps = |stmt: &Stmt| matches!(stmt.kind, StmtKind::Goto(_) | StmtKind::While(..));
    if block.ranges.is_empty() || any_stmt(&block.body, &mut jumps) {
        return VectorLoop::Along;
    }
    if let Some(direction) = block.direction.as_ref().filter(|found| found.region.len() == 3) {
        let unpartitioned = (direction.axis + 1) % 3;
        let position = direction.range_axes.iter().position(|&axis| axis == unpartitioned);
        return VectorLoop::Across(position.unwrap_or(0));
    }
    let mut verdicts = Vec::new();
    each_stmt(&block.body, &mut |stmt| {
        if let StmtKind::Do(range, body) = &stmt.kind
            && !any_stmt(body, &mut |inner| matches!(inner.kind, StmtKind::Do(..)))
        {
            verdicts.push(is_vector_loop(range, body));
        }
    });
    if verdicts.is_empty() || verdicts.contains(&false) {
        VectorLoop::Across(0)
    } else {
        VectorLoop::Along
    }
}

/// Whether a DO loop is nothing but assignments and IFs, and no iteration touches what another writes.
/// A scalar or a fixed element may still be a temporary, or gather a sum, a product or an extreme.
/// This is a vectorising compiler's quick test, not a proof: it takes different variables not to overlap.
pub fn is_vector_loop(range: &Range, body: &[Stmt]) -> bool {
    let simple = |stmt: &Stmt| {
        matches!(stmt.kind, StmtKind::Assign(..) | StmtKind::If(..) | StmtKind::Tuning(_))
    };
    let mut places: Vec<(&Ref, Access)> = Vec::new();
    let mut calls = false;
    each_operand(body, &mut |operand| match *operand {
        Operand::Place(place, access) => places.push((place, access)),
        Operand::Value(value) => calls |= matches!(value.kind, ExprKind::Call(_)),
        Operand::Index(_) => {}
    });
    let written = |var| places.iter().any(|(place, how)| place.var == var && *how != Access::Read);
    let apart = |a: &Ref, b: &Ref| {
        a.subscripts.iter().zip(&b.subscripts).any(|(a, b)| {
            let constants = a.as_integer().zip(b.as_integer());
            let moves = || coefficient(a, range.var).is_some_and(|step| step != 0);
            constants.map_or_else(|| a == b && moves() && !a.mentions(written), |(a, b)| a != b)
        })
    };
    let varies = |at: &Expr| at.mentions(|var| var == range.var || written(var));
    let independent = |target: &Ref| {
        let uses = || places.iter().filter(|(place, _)| place.var == target.var);
        if target.subscripts.iter().any(varies) || uses().any(|(other, _)| *other != target) {
            return uses().all(|(other, _)| apart(target, other));
        }
        uses().next().is_some_and(|(_, first)| *first == Access::Write)
            || only_accumulates(target.var, body)
    };
    !calls
        && !any_stmt(body, &mut |stmt| !simple(stmt))
        && places.iter().all(|(place, access)| *access == Access::Read || independent(place))
}

/// Whether the variable stands only in statements such as `s = s + x`, once on each side.
fn only_accumulates(var: VarId, body: &[Stmt]) -> bool {
    fn carries(value: &Expr, var: VarId, by: Op) -> bool {
        match &value.kind {
            ExprKind::Load(place) => place.var == var,
            ExprKind::Apply(Op::Subtract, terms) => by == Op::Add && carries(&terms[0], var, by),
            ExprKind::Apply(op, terms) => *op == by && terms.iter().any(|x| carries(x, var, by)),
            _ => false,
        }
    }
    let operators = [Op::Add, Op::Multiply, Op::Min, Op::Max, Op::And, Op::Or];
    let (mut updates, mut mentions) = (0, 0);
    each_stmt(body, &mut |stmt| {
        if let StmtKind::Assign(target, value) = &stmt.kind
            && target.var == var
        {
            updates += usize::from(operators.iter().any(|&by| carries(value, var, by)));
        }
    });
    each_access(body, &mut |named, _| mentions += usize::from(named == var));
    mentions == 2 * updates
}

/// How much an integer expression grows when `index` grows by 1, if that is a constant.
pub fn coefficient(value: &Expr, index: VarId) -> Option<i64> {
    if !value.mentions(|var| var == index) {
        return Some(0);
    }
    let ExprKind::Apply(op, operands) = &value.kind else {
        return (value.as_variable() == Some(index)).then_some(1);
    };
    let of = |position: usize| coefficient(&operands[position], index);
    match op {
        Op::Add => of(0)?.checked_add(of(1)?),
        Op::Subtract => of(0)?.checked_sub(of(1)?),
        Op::Negate => of(0)?.checked_neg(),
        Op::Multiply => match operands[0].as_integer() {
            Some(factor) => of(1)?.checked_mul(factor),
            None => of(0)?.checked_mul(operands[1].as_integer()?),
        },
        Op::Convert | Op::InBounds(_) if value.ty.is_integer() => of(0),
        _ => None,
    }
}
