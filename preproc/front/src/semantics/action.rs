//! Simple statements. Every kind of branch becomes `If` and `Goto`.

use super::expression::{coerce, convert, is_text, mismatch, text};
use super::scope::Scope;
use super::{Checked, constant, fail};
use crate::codes;
use crate::syntax::tree::{self, Action, Kind, Literal, Name, Statement};
use adetran_ir::*;

/// The size of a test and its jump.
const JUMP_OPERATIONS: usize = 8;

impl<'a> Scope<'a> {
    pub fn action(&mut self, action: &'a Action) -> Checked {
        match action {
            Action::Assignment(target, written) => {
                let target = self.scalar(target)?;
                let ty = self.program()[target.var].ty;
                let mut value = self.expression_for(written, ty)?;
                if matches!(written.kind, tree::ExprKind::Literal(Literal::Hollerith(_), _)) {
                    value = constant::as_bytes_of(value, ty);
                }
                self.emit(StmtKind::Assign(target, coerce(value, ty, written.span)?));
            }
            Action::Assign(label, name) => {
                self.labelled_statement(*label)?;
                let target = self.label_holder(name)?;
                self.store(target, Expr::integer(label.number.into()));
            }
            Action::Continue => {}
            Action::Goto(label) => {
                let label = self.target(*label)?;
                self.emit(StmtKind::Goto(label));
            }
            Action::ComputedGoto(labels, index) => {
                let index = self.truncated(index)?;
                let index = self.computed_once("choice", index);
                self.branch(&index, (1..).zip(labels.iter().copied()))?;
            }
            Action::AssignedGoto(name, listed) => {
                let holder = self.label_holder(name)?.load(self.program());
                let labels =
                    listed.clone().map_or_else(|| self.assigned_labels(is_branch_target, 0), Ok)?;
                self.branch(&holder, labels.into_iter().map(|label| (label.number.into(), label)))?;
                self.emit(no_label(name));
            }
            Action::ArithmeticIf(value, labels) => self.arithmetic_if(value, labels)?,
            Action::If(condition, statement) => {
                let test = self.condition(condition)?;
                self.check_layer(statement)?;
                let Kind::Action(action) = &statement.kind else { return Ok(()) };
                let (then, lowered) = self.capture(|scope| {
                    scope.span = statement.span;
                    scope.action(action)
                });
                lowered?;
                self.emit(StmtKind::If(test, then, Vec::new()));
            }
            Action::Call(reference) => self.call(reference)?,
            Action::Return(alternate) => self.leave_procedure(alternate.as_ref())?,
            Action::Stop(code) => {
                let code = code.as_ref().map(|code| self.stop_code(code)).transpose()?;
                self.emit(StmtKind::Stop(code));
            }
            Action::Pause(code) => {
                let code = code.as_ref().map(|code| self.stop_code(code)).transpose()?;
                self.pause(code);
            }
            Action::Exit => self.leave_loop(true)?,
            Action::Cycle => self.leave_loop(false)?,
            Action::Io(verb, specifiers, items) => self.io(*verb, specifiers, items)?,
        }
        Ok(())
    }

    pub fn store(&mut self, place: Ref, value: Expr) {
        let value = convert(value, self.program()[place.var].ty);
        self.emit(StmtKind::Assign(place, value));
    }

    fn computed_once(&mut self, name: &str, value: Expr) -> Expr {
        if value.as_variable().is_some() { value } else { self.keep(name, value, None) }
    }

    pub fn labelled_statement(&self, label: tree::Label) -> Checked<&'a Statement> {
        match self.labelled.get(&label.number) {
            Some(index) => Ok(&self.unit.statements[*index]),
            None => {
                fail(codes::LABEL, label.span, format!("no statement has label {}", label.number))
            }
        }
    }

    fn target(&mut self, label: tree::Label) -> Checked<Label> {
        let statement = self.labelled_statement(label)?;
        if !is_branch_target(&statement.kind) || self.is_definition(statement) {
            let error = Diagnostic::error(
                codes::LABEL,
                label.span,
                format!("the statement with label {} cannot be jumped to", label.number),
            );
            return Err(error.label(statement.span, "this statement"));
        }
        Ok(self.numbered_label(label.number))
    }

    fn is_definition(&self, statement: &Statement) -> bool {
        let Kind::Action(Action::Assignment(target, _)) = &statement.kind else { return false };
        self.symbols
            .get(target.name.text.as_str())
            .is_some_and(|symbol| matches!(symbol.role, super::scope::Role::StatementFunction(..)))
    }

    pub fn jump_if(&mut self, test: Expr, label: tree::Label) -> Checked {
        let jump = StmtKind::Goto(self.target(label)?).at(self.span);
        self.emit(StmtKind::If(test, vec![jump], Vec::new()));
        Ok(())
    }

    /// Jumps to the label that goes with the value of `index`, if one does.
    pub fn branch(
        &mut self,
        index: &Expr,
        cases: impl Iterator<Item = (i64, tree::Label)>,
    ) -> Checked {
        for (value, label) in cases {
            self.jump_if(Expr::binary(Op::Equal, index.clone(), Expr::integer(value)), label)?;
        }
        Ok(())
    }

    fn arithmetic_if(
        &mut self,
        value: &'a tree::Expr,
        [negative, zero, positive]: &[tree::Label; 3],
    ) -> Checked {
        let value = self.ordered(value)?;
        let sign = |op, value: &Expr| Expr::binary(op, value.clone(), Expr::number(0, value.ty));
        if negative.number == zero.number {
            self.jump_if(sign(Op::LessEqual, &value), *zero)?;
        } else if negative.number == positive.number {
            self.jump_if(sign(Op::Equal, &value), *zero)?;
        } else if zero.number == positive.number {
            self.jump_if(sign(Op::Less, &value), *negative)?;
        } else {
            let value = self.computed_once("tested", value);
            self.jump_if(sign(Op::Less, &value), *negative)?;
            self.jump_if(sign(Op::Equal, &value), *zero)?;
        }
        let label = self.target(*positive)?;
        self.emit(StmtKind::Goto(label));
        Ok(())
    }

    pub fn label_holder(&mut self, name: &'a Name) -> Checked<Ref> {
        let place = self.scalar_named(name)?;
        match self.program()[place.var].ty {
            Type::INTEGER | Type::LONG => Ok(place),
            ty => Err(mismatch("an integer variable", ty, name.span)),
        }
    }

    /// The labels of some kind of statement that the unit's ASSIGN statements name.
    /// The statement is written out for each of them, at a cost of `operations`.
    pub fn assigned_labels(
        &mut self,
        fits: fn(&Kind) -> bool,
        operations: usize,
    ) -> Checked<Vec<tree::Label>> {
        self.expand(self.assigned.len() * (operations + JUMP_OPERATIONS))?;
        let is_fit = |label: &tree::Label| {
            self.labelled_statement(*label).is_ok_and(|statement| fits(&statement.kind))
        };
        Ok(self.assigned.values().copied().filter(is_fit).collect())
    }

    fn leave_procedure(&mut self, alternate: Option<&'a tree::Expr>) -> Checked {
        if let Some(block) = self.enclosing.iter().find_map(|enclosing| enclosing.block) {
            return Err(leaves_block("`return`", self.span, block));
        }
        if let Some(written) = alternate {
            if self.kind == Some(ProcedureKind::Main)
                || self.unit.header().is_some_and(|header| header.is_function)
            {
                return fail(
                    codes::MISPLACED,
                    written.span,
                    "only a subroutine can have alternate returns",
                );
            }
            let value = self.truncated(written)?;
            match self.alternate {
                Some(var) => self.store(Ref { span: self.span, ..Ref::whole(var) }, value),
                None => drop(self.repeatable("taken", value)?),
            }
        }
        self.emit(if self.kind == Some(ProcedureKind::Main) {
            StmtKind::Stop(None)
        } else {
            StmtKind::Return
        });
        Ok(())
    }

    fn leave_loop(&mut self, is_exit: bool) -> Checked {
        let Some(enclosing) = self.enclosing.last_mut() else {
            return fail(codes::MISPLACED, self.span, "this statement is not in a loop");
        };
        let label = match enclosing.block {
            Some(block) if is_exit => return Err(leaves_block("`exit`", self.span, block)),
            _ if is_exit => &mut enclosing.exit,
            _ => &mut enclosing.cycle,
        };
        let label = *label.get_or_insert_with(|| self.globals.program.new_label());
        self.emit(StmtKind::Goto(label));
        Ok(())
    }

    fn stop_code(&mut self, code: &'a tree::Expr) -> Checked<Expr> {
        let code =
            self.value_that(code, |ty| ty.is_integer() || is_text(ty), "an integer or a message")?;
        Ok(if code.ty.is_integer() { convert(code, Type::INTEGER) } else { code })
    }

    /// As in gfortran: prompts on standard error, and stops unless the answer is `go`.
    fn pause(&mut self, code: Option<Expr>) {
        let format = |format: &[u8]| Some(Format::Text(text(format)));
        let prompt = match code.as_ref().map(|code| code.ty) {
            Some(Type::Character) => &b"('PAUSE ',a/a)"[..],
            Some(_) => b"('PAUSE ',i0/a)",
            None => b"('PAUSE'/a)",
        };
        let advice = text(b"To resume execution, type go.  Other input will terminate the job.");
        let items = code.into_iter().chain([advice]).map(Item::Value).collect();
        let standard_error = Some(Unit::Number(Expr::integer(0)));
        self.emit(StmtKind::Io(Box::new(Io {
            unit: standard_error,
            format: format(prompt),
            items,
            ..super::io::blank(Verb::Write)
        })));
        let answer = self.keep("answer", text(b""), Some(3));
        let status = Some(self.temporary("status", Type::INTEGER, None));
        let items =
            answer.as_variable().map(|var| Item::Place(Ref::whole(var))).into_iter().collect();
        let read = Io {
            unit: Some(Unit::Standard),
            format: format(b"(a)"),
            items,
            status,
            survives_end: true,
            ..super::io::blank(Verb::Read)
        };
        self.emit(StmtKind::Io(Box::new(read)));
        let stop = StmtKind::Stop(None).at(self.span);
        self.emit(StmtKind::If(
            Expr::binary(Op::NotEqual, answer, text(b"go")),
            vec![stop],
            Vec::new(),
        ));
    }
}

pub fn assigned_label(statement: &Statement) -> Option<tree::Label> {
    match &statement.kind {
        Kind::Action(Action::Assign(label, _)) => Some(*label),
        Kind::Action(Action::If(_, inner)) => assigned_label(inner),
        _ => None,
    }
}

fn is_branch_target(kind: &Kind) -> bool {
    matches!(
        kind,
        Kind::Action(_)
            | Kind::IfThen(_)
            | Kind::EndIf
            | Kind::Do(..)
            | Kind::EndDo
            | Kind::Pdo(_)
            | Kind::Pcast(_)
            | Kind::Pend
            | Kind::End
    )
}

/// What happens when an ASSIGN variable holds none of the labels that it could.
pub fn no_label(name: &Name) -> StmtKind {
    StmtKind::Stop(Some(text(
        format!("{} holds no label that can be used here", name.text).as_bytes(),
    )))
}

pub fn leaves_block(what: &str, span: Span, block: Span) -> Diagnostic {
    Diagnostic::error(codes::BLOCK_JUMP, span, format!("{what} cannot leave a parallel block"))
        .label(block, "the block starts here")
        .help("end the segment with `cycle`, and test a flag after `pend`")
}
