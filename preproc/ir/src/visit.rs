//! Walks over statements and expressions.

use crate::{Argument, Call, Expr, ExprKind, Format, Item, Ref, Stmt, StmtKind, Unit, VarId};

/// What a statement does with a reference.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
    /// Handed to a procedure, which may do either.
    Passed,
}

/// Writes the shared and the mutable walks from one text.
macro_rules! walks {
    ($Operand:ident, $operands:ident, $bodies:ident, $item:ident, $iter:ident $(, $mut:tt)?) => {
        /// One direct part of a statement or an expression.
        pub enum $Operand<'a> {
            Value(&'a $($mut)? Expr),
            Place(&'a $($mut)? Ref, Access),
            /// The variable of a DO loop, an implied DO, a parallel range or a lane loop.
            Index(&'a $($mut)? VarId),
        }

        impl Ref {
            pub fn $operands<'a>(&'a $($mut)? self, visit: &mut dyn FnMut($Operand<'a>)) {
                let bounds = self.substring.$iter().flat_map(|bounds| bounds.$iter());
                self.subscripts.$iter().chain(bounds).for_each(|value| visit($Operand::Value(value)));
            }
        }

        impl Call {
            pub fn $operands<'a>(&'a $($mut)? self, visit: &mut dyn FnMut($Operand<'a>)) {
                for argument in self.arguments.$iter() {
                    match argument {
                        Argument::Value(value) => visit($Operand::Value(value)),
                        Argument::Place(place) => visit($Operand::Place(place, Access::Passed)),
                        Argument::Section { start, extents } => {
                            extents.$iter().for_each(|(_, last)| visit($Operand::Value(last)));
                            visit($Operand::Place(start, Access::Passed));
                        }
                        Argument::Procedure(_) => {}
                    }
                }
            }
        }

        impl Expr {
            pub fn $operands<'a>(&'a $($mut)? self, visit: &mut dyn FnMut($Operand<'a>)) {
                match & $($mut)? self.kind {
                    ExprKind::Constant(_) => {}
                    ExprKind::Load(place) => visit($Operand::Place(place, Access::Read)),
                    ExprKind::Apply(_, values) => values.$iter().for_each(|value| visit($Operand::Value(value))),
                    ExprKind::Call(call) => call.$operands(visit),
                }
            }
        }

        impl crate::Range {
            pub fn $operands<'a>(&'a $($mut)? self, visit: &mut dyn FnMut($Operand<'a>)) {
                visit($Operand::Value(& $($mut)? self.first));
                visit($Operand::Value(& $($mut)? self.last));
                visit($Operand::Value(& $($mut)? self.step));
                visit($Operand::Index(& $($mut)? self.var));
            }
        }

        fn $item<'a>(item: &'a $($mut)? Item, access: Access, visit: &mut dyn FnMut($Operand<'a>)) {
            match item {
                Item::Value(value) => visit($Operand::Value(value)),
                Item::Place(place) => visit($Operand::Place(place, access)),
                Item::Loop(range, items) => {
                    range.$operands(visit);
                    items.$iter().for_each(|item| $item(item, access, visit));
                }
            }
        }

        impl Stmt {
            /// The statement's own operands in the order of evaluation; not those of the statements inside it.
            pub fn $operands<'a>(&'a $($mut)? self, visit: &mut dyn FnMut($Operand<'a>)) {
                use $Operand::{Index, Place, Value};
                match & $($mut)? self.kind {
                    StmtKind::Assign(target, value) => {
                        visit(Value(value));
                        visit(Place(target, Access::Write));
                    }
                    StmtKind::If(value, ..) | StmtKind::While(value, _) | StmtKind::Stop(Some(value)) => {
                        visit(Value(value))
                    }
                    StmtKind::Do(range, _) => range.$operands(visit),
                    StmtKind::Call(call) => call.$operands(visit),
                    StmtKind::Pdo(block) => block.ranges.$iter().for_each(|range| range.$operands(visit)),
                    StmtKind::Pcast(pcast) => pcast.ranges.$iter().for_each(|range| range.$operands(visit)),
                    StmtKind::Kernel(kernel) => kernel.ranges.$iter().for_each(|range| range.$operands(visit)),
                    StmtKind::Event(_, values) => values.$iter().for_each(|value| visit(Value(value))),
                    StmtKind::Lanes(lanes) => {
                        let crate::Lanes { count, lane, .. } = & $($mut)? **lanes;
                        visit(Value(count));
                        visit(Index(lane));
                    }
                    StmtKind::Io(io) => {
                        let crate::Io { verb, unit, format, settings, answers, items, status, .. } = & $($mut)? **io;
                        let (item_access, file_access) = match verb {
                            crate::Verb::Read => (Access::Write, Access::Read),
                            _ => (Access::Read, Access::Write),
                        };
                        match unit {
                            Some(Unit::Number(value)) => visit(Value(value)),
                            Some(Unit::Internal(place)) => visit(Place(place, file_access)),
                            Some(Unit::Standard) | None => {}
                        }
                        match format {
                            Some(Format::Text(value)) => visit(Value(value)),
                            Some(Format::Array(place)) => visit(Place(place, Access::Read)),
                            Some(Format::ListDirected) | None => {}
                        }
                        settings.$iter().for_each(|(_, value)| visit(Value(value)));
                        items.$iter().for_each(|item| $item(item, item_access, visit));
                        let results = answers.$iter().map(|(_, place)| place).chain(status);
                        results.for_each(|place| visit(Place(place, Access::Write)));
                    }
                    StmtKind::Label(_)
                    | StmtKind::Goto(_)
                    | StmtKind::Return
                    | StmtKind::Stop(None)
                    | StmtKind::Tuning(_)
                    | StmtKind::Machine(..)
                    | StmtKind::Uses(_)
                    | StmtKind::Pass(_)
                    | StmtKind::Sync(_) => {}
                }
            }

            /// The lists of statements directly inside this one.
            pub fn $bodies(& $($mut)? self) -> impl Iterator<Item = & $($mut)? Vec<Stmt>> {
                let (first, second) = match & $($mut)? self.kind {
                    StmtKind::If(_, then, otherwise) => (Some(then), Some(otherwise)),
                    StmtKind::Do(_, body) | StmtKind::While(_, body) | StmtKind::Machine(_, body) => (Some(body), None),
                    StmtKind::Pdo(block) => (Some(& $($mut)? block.body), None),
                    StmtKind::Pcast(pcast) => (Some(& $($mut)? pcast.body), None),
                    StmtKind::Lanes(lanes) => (Some(& $($mut)? lanes.body), None),
                    StmtKind::Kernel(kernel) => {
                        let crate::Kernel { prologue, body, .. } = & $($mut)? **kernel;
                        (Some(prologue), Some(body))
                    }
                    _ => (None, None),
                };
                first.into_iter().chain(second)
            }
        }
    };
}
walks!(Operand, operands, bodies, item_operands, iter);
walks!(OperandMut, operands_mut, bodies_mut, item_operands_mut, iter_mut, mut);

impl<'a> Operand<'a> {
    /// Visits every operand within this one, and then this one.
    pub fn walk(self, visit: &mut dyn FnMut(&Operand<'a>)) {
        match self {
            Operand::Value(value) => value.operands(&mut |operand| operand.walk(visit)),
            Operand::Place(place, _) => place.operands(&mut |operand| operand.walk(visit)),
            Operand::Index(_) => {}
        }
        visit(&self);
    }

    /// The variable that the operand itself names.
    pub fn access(&self) -> Option<(VarId, Access)> {
        match self {
            Operand::Value(_) => None,
            Operand::Place(place, access) => Some((place.var, *access)),
            Operand::Index(var) => Some((**var, Access::Write)),
        }
    }
}

impl OperandMut<'_> {
    /// Visits every operand within this one, and then this one.
    pub fn walk(mut self, visit: &mut dyn FnMut(OperandMut<'_>)) {
        match &mut self {
            OperandMut::Value(value) => value.operands_mut(&mut |operand| operand.walk(visit)),
            OperandMut::Place(place, _) => place.operands_mut(&mut |operand| operand.walk(visit)),
            OperandMut::Index(_) => {}
        }
        visit(self);
    }
}

impl Expr {
    /// Rewrites each expression in the tree, from the leaves up.
    pub fn rewrite(&mut self, rewrite: &mut dyn FnMut(&mut Expr)) {
        OperandMut::Value(self).walk(&mut |operand| {
            if let OperandMut::Value(value) = operand {
                rewrite(value);
            }
        });
    }

    /// Whether the test holds for this expression or any within it.
    pub fn any(&self, test: &mut dyn FnMut(&Expr) -> bool) -> bool {
        let mut found = false;
        Operand::Value(self).walk(&mut |operand| {
            found = found || matches!(operand, Operand::Value(value) if test(value))
        });
        found
    }

    /// Whether it names a variable for which the test holds.
    pub fn mentions(&self, test: impl Fn(VarId) -> bool) -> bool {
        let mut found = false;
        Operand::Value(self)
            .walk(&mut |operand| found |= operand.access().is_some_and(|(var, _)| test(var)));
        found
    }
}

/// Visits each statement, and then those inside it.
pub fn each_stmt<'a>(stmts: &'a [Stmt], visit: &mut dyn FnMut(&'a Stmt)) {
    for stmt in stmts {
        visit(stmt);
        stmt.bodies().for_each(|body| each_stmt(body, visit));
    }
}

/// Visits each statement, and then those inside it.
pub fn each_stmt_mut(stmts: &mut [Stmt], visit: &mut dyn FnMut(&mut Stmt)) {
    for stmt in stmts {
        visit(stmt);
        stmt.bodies_mut().for_each(|body| each_stmt_mut(body, visit));
    }
}

/// Whether the test holds for any statement, at any depth.
pub fn any_stmt(stmts: &[Stmt], test: &mut dyn FnMut(&Stmt) -> bool) -> bool {
    stmts.iter().any(|stmt| test(stmt) || stmt.bodies().any(|body| any_stmt(body, test)))
}

/// Replaces each statement, innermost first, by whatever `rewrite` appends to the list.
pub fn rewrite_stmts(stmts: &mut Vec<Stmt>, rewrite: &mut dyn FnMut(Stmt, &mut Vec<Stmt>)) {
    for mut stmt in std::mem::take(stmts) {
        stmt.bodies_mut().for_each(|body| rewrite_stmts(body, rewrite));
        rewrite(stmt, stmts);
    }
}

/// Visits every operand at any depth.
pub fn each_operand<'a>(stmts: &'a [Stmt], visit: &mut dyn FnMut(&Operand<'a>)) {
    each_stmt(stmts, &mut |stmt| stmt.operands(&mut |operand| operand.walk(visit)));
}

/// Visits every operand at any depth, the inner ones first.
pub fn each_operand_mut(stmts: &mut [Stmt], visit: &mut dyn FnMut(OperandMut<'_>)) {
    each_stmt_mut(stmts, &mut |stmt| stmt.operands_mut(&mut |operand| operand.walk(visit)));
}

/// Visits every variable that the statements name, as often as they do.
pub fn each_access(stmts: &[Stmt], visit: &mut dyn FnMut(VarId, Access)) {
    each_operand(stmts, &mut |operand| {
        operand.access().into_iter().for_each(|(var, access)| visit(var, access))
    });
}

/// Rewrites every expression at any depth, from the leaves up.
pub fn rewrite_exprs(stmts: &mut [Stmt], rewrite: &mut dyn FnMut(&mut Expr)) {
    each_operand_mut(stmts, &mut |operand| {
        if let OperandMut::Value(value) = operand {
            rewrite(value);
        }
    });
}

/// Changes the variable of every reference and index.
pub fn rename_variables(stmts: &mut [Stmt], rename: &dyn Fn(VarId) -> VarId) {
    each_operand_mut(stmts, &mut |operand| match operand {
        OperandMut::Place(place, _) => place.var = rename(place.var),
        OperandMut::Index(var) => *var = rename(*var),
        OperandMut::Value(_) => {}
    });
}
