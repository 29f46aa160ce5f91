//! Calls of the run-time support, as statements of the program.

use adetran_ir::{
    Argument, Call, Callee, Expr, ExprKind, Op, Program, Ref, Span, Stmt, StmtKind, Type, VarId,
};

/// The modules, each after those that it uses.
pub const MODULES: [(&str, &str); 4] = [
    ("ade_ranks", include_str!("ranks.f90")),
    ("ade_views", include_str!("views.f90")),
    ("ade_exchanges", include_str!("exchanges.f90")),
    ("ade_control", include_str!("control.f90")),
];

fn external(name: &str, arguments: Vec<Argument>, span: Span) -> Call {
    Call { callee: Callee::External(name.into()), arguments, length: None, span }
}

pub fn call(name: &str, arguments: Vec<Argument>, span: Span) -> Stmt {
    StmtKind::Call(external(name, arguments, span)).at(span)
}

/// True on rank 0.
pub fn leads() -> Expr {
    let call = external("ade_leads", Vec::new(), Span::default());
    Expr { kind: ExprKind::Call(Box::new(call)), ty: Type::LOGICAL }
}

/// The bytes of one element.
pub fn width(program: &Program, var: VarId) -> Expr {
    match program[var].element_bytes() {
        Some(bytes) => Expr::integer(bytes as i64),
        None => Expr::apply(Op::Len, vec![Expr::variable(var, program)], Type::INTEGER),
    }
}

/// Calls a routine that takes any variable, with the width of its elements.
pub fn on_variable(name: &str, program: &Program, var: VarId, span: Span) -> Stmt {
    call(name, vec![Argument::Place(Ref::whole(var)), Argument::Value(width(program, var))], span)
}
