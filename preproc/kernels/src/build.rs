//! Short ways to write the statements that the passes add.

use adetran_ir::{
    Expr, Op, Program, Range, Ref, Span, Stmt, StmtKind, Storage, Type, VarId, Variable,
};

pub fn assign(target: Ref, value: Expr, span: Span) -> Stmt {
    StmtKind::Assign(target, value).at(span)
}

pub fn set(program: &Program, var: VarId, value: Expr, span: Span) -> Stmt {
    assign(Ref::whole(var), value.convert(program[var].ty), span)
}

/// `if (condition) body`, or less where the condition is known.
pub fn when(condition: Expr, body: Vec<Stmt>, span: Span) -> Vec<Stmt> {
    match condition.as_logical() {
        Some(true) => body,
        None if !body.is_empty() => vec![StmtKind::If(condition, body, Vec::new()).at(span)],
        _ => Vec::new(),
    }
}

pub fn all(conditions: impl IntoIterator<Item = Expr>) -> Expr {
    conditions.into_iter().fold(Expr::logical(true), |all, next| Expr::binary(Op::And, all, next))
}

pub fn min(a: Expr, b: Expr) -> Expr {
    Expr::binary(Op::Min, a, b)
}

pub fn max(a: Expr, b: Expr) -> Expr {
    Expr::binary(Op::Max, a, b)
}

/// A new variable of the compiler's own with the name, type and shape of another.
pub fn twin(program: &mut Program, var: VarId) -> VarId {
    let twin = Variable {
        storage: Storage::Local,
        initial: Vec::new(),
        region: None,
        ..program[var].clone()
    };
    program.variables.push(twin)
}

/// The value as a constant or a scalar, computed by a statement added to `before` if need be.
pub fn named(
    program: &mut Program,
    name: &str,
    value: Expr,
    before: &mut Vec<Stmt>,
    span: Span,
) -> Expr {
    if value.as_integer().is_some() || value.as_variable().is_some() {
        return value;
    }
    let var = program.new_scalar(name, value.ty);
    before.push(set(program, var, value, span));
    Expr::variable(var, program)
}

/// A loop over a new index.
pub fn new_range(program: &mut Program, name: &str, first: Expr, last: Expr) -> (Range, Expr) {
    let ty = first.ty.max(last.ty).max(Type::INTEGER);
    let var = program.new_scalar(name, ty);
    (Range::new(var, first.convert(ty), last.convert(ty)), Expr::variable(var, program))
}

/// Runs `statements` with the subscripts of each element of `var`.
pub fn each_element(
    program: &mut Program,
    var: VarId,
    span: Span,
    statements: impl FnOnce(&Program, Vec<Expr>) -> Vec<Stmt>,
) -> Vec<Stmt> {
    let bounds = program[var]
        .dims
        .clone()
        .into_iter()
        .map(|dim| (dim.lower.clone(), dim.upper.unwrap_or(dim.lower)));
    let (ranges, subscripts): (Vec<_>, Vec<_>) =
        bounds.map(|(first, last)| new_range(program, "e", first, last)).unzip();
    Stmt::nest(ranges, statements(program, subscripts), span)
}

pub fn copy(program: &mut Program, to: VarId, from: VarId, span: Span) -> Vec<Stmt> {
    each_element(program, to, span, |program, at| {
        vec![assign(Ref::element(to, at.clone()), Ref::element(from, at).load(program), span)]
    })
}

pub fn fill(program: &mut Program, var: VarId, value: Expr, span: Span) -> Vec<Stmt> {
    each_element(program, var, span, |_, at| vec![assign(Ref::element(var, at), value, span)])
}

pub fn substituted(value: &Expr, var: VarId, replacement: &Expr) -> Expr {
    let mut value = value.clone();
    value.rewrite(&mut |part| match part.as_variable() {
        Some(found) if found == var => *part = replacement.clone().convert(part.ty),
        _ => part.fold_root(),
    });
    value
}

/// A copy with labels of its own. All jumps stay within the statements.
pub fn duplicate(program: &mut Program, stmts: &[Stmt]) -> Vec<Stmt> {
    let (mut copy, mut labels) = (stmts.to_vec(), std::collections::BTreeMap::new());
    adetran_ir::each_stmt_mut(&mut copy, &mut |stmt| {
        if let StmtKind::Label(label) | StmtKind::Goto(label) = &mut stmt.kind {
            *label = *labels.entry(*label).or_insert_with(|| program.new_label());
        }
    });
    copy
}
