//! What the names of one inlined procedure stand for.

use crate::array::Array;
use adetran_ir::*;
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

#[derive(Clone)]
pub enum Binding {
    /// For a scalar that the procedure only reads.
    Value(Expr),
    /// A variable, an element or a substring.
    Scalar(Ref),
    Array(Rc<Array>),
    Procedure(Callee),
}

impl Binding {
    pub fn variable(var: VarId, program: &Program) -> Binding {
        match program[var].is_array() {
            true => Binding::Array(Array::variable(var, program)),
            false => Binding::Scalar(Ref::whole(var)),
        }
    }

    /// The variable that a write through this name changes.
    pub fn storage(&self) -> Option<VarId> {
        match self {
            Binding::Scalar(place) => Some(place.var),
            Binding::Array(array) => Some(array.storage()),
            Binding::Value(_) | Binding::Procedure(_) => None,
        }
    }
}

#[derive(Default)]
pub struct Frame {
    pub bindings: HashMap<VarId, Binding>,
    pub labels: HashMap<Label, Label>,
    /// The call that is being inlined; `None` in a root.
    pub call: Option<Span>,
    /// Whether the procedure's locals are new at each call, as they are in a parallel block.
    pub fresh_locals: bool,
}

/// The names for which no element of an array can stand: indices, and whatever a `private` statement lists.
pub fn needed_as_variables(body: &[Stmt]) -> BTreeSet<VarId> {
    let mut needed = BTreeSet::new();
    each_operand(body, &mut |operand| {
        if let Operand::Index(var) = operand {
            needed.insert(**var);
        }
    });
    each_stmt(body, &mut |stmt| {
        if let StmtKind::Pdo(block) = &stmt.kind {
            needed.extend(&block.declared_private);
        }
    });
    needed
}
