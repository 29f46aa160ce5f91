//! Straight-line code that knows its height and its number of operations.

use crate::build::set;
use adetran_ir::{Expr, ExprKind, Program, Span, Stmt, VarId};
use std::collections::BTreeMap;

#[derive(Clone, Copy, Default)]
pub struct Size {
    /// The operations on the longest path.
    pub height: i64,
    pub operations: i64,
}

impl Size {
    /// Subscripts do not count.
    pub fn of(value: &Expr, heights: &BTreeMap<VarId, i64>) -> Size {
        let ExprKind::Apply(op, operands) = &value.kind else {
            return Size {
                height: value.as_variable().and_then(|var| heights.get(&var).copied()).unwrap_or(0),
                operations: 0,
            };
        };
        // A change of sign goes into the operation that uses it.
        let own = i64::from(*op != adetran_ir::Op::Negate);
        operands.iter().map(|operand| Size::of(operand, heights)).fold(
            Size { height: own, operations: own },
            |all, part| Size {
                height: all.height.max(part.height + own),
                operations: all.operations + part.operations,
            },
        )
    }
}

pub struct Tree<'a> {
    pub program: &'a mut Program,
    pub stmts: Vec<Stmt>,
    pub size: Size,
    heights: BTreeMap<VarId, i64>,
    span: Span,
}

impl<'a> Tree<'a> {
    pub fn new(program: &'a mut Program, span: Span) -> Self {
        Tree { program, stmts: Vec::new(), size: Size::default(), heights: BTreeMap::new(), span }
    }

    /// Computes a value once.
    pub fn node(&mut self, value: Expr) -> Expr {
        if matches!(value.kind, ExprKind::Constant(_))
            || value.as_variable().is_some_and(|var| self.heights.contains_key(&var))
        {
            return value;
        }
        let (var, size) =
            (self.program.new_scalar("node", value.ty), Size::of(&value, &self.heights));
        self.heights.insert(var, size.height);
        self.size = Size {
            height: self.size.height.max(size.height),
            operations: self.size.operations + size.operations,
        };
        self.stmts.push(set(self.program, var, value, self.span));
        Expr::variable(var, self.program)
    }
}
