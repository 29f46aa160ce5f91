//! Copies expressions and references. The statements of inlined functions go to `out`.

use crate::expand::Expander;
use crate::frame::{Binding, Frame};
use crate::{Outcome, codes};
use adetran_ir::*;

impl Expander<'_> {
    pub fn binding(&mut self, var: VarId, frame: &mut Frame) -> Binding {
        if let Some(binding) = frame.bindings.get(&var).or(self.aliases.get(&var)) {
            return binding.clone();
        }
        if !frame.fresh_locals || self.program[var].storage != Storage::Local {
            return Binding::variable(var, self.program);
        }
        let fresh = self.new_variable(self.program[var].clone());
        frame.bindings.entry(var).or_insert(Binding::variable(fresh, self.program)).clone()
    }

    pub fn new_variable(&mut self, variable: Variable) -> VarId {
        let var = self.program.variables.push(variable);
        if self.in_block() {
            self.scratch.push(var);
        }
        var
    }

    /// A new variable that holds the value. A text may be shorter than its variable, and is then a substring.
    pub fn temporary(&mut self, name: &str, value: Expr, out: &mut Vec<Stmt>) -> Ref {
        let (length, is_exact) = text_length(&value, self.program);
        let variable = Variable { length, span: self.span, ..Variable::local(name, value.ty, &[]) };
        let mut place = Ref { span: self.span, ..Ref::whole(self.new_variable(variable)) };
        if !is_exact {
            let length = Expr::apply(Op::Len, vec![value.clone()], Type::INTEGER);
            let length = self.temporary("length", length, out).load(self.program);
            place.substring = Some(Box::new([Expr::integer(1), length]));
        }
        out.push(StmtKind::Assign(place.clone(), value).at(self.span));
        place
    }

    pub fn operand(
        &mut self,
        operand: OperandMut,
        frame: &mut Frame,
        out: &mut Vec<Stmt>,
    ) -> Outcome {
        match operand {
            OperandMut::Value(value) => self.value(value, frame, out),
            OperandMut::Place(place, _) => self.place(place, frame, out),
            OperandMut::Index(var) => {
                *var = self.binding(*var, frame).storage().unwrap_or(*var);
                Ok(())
            }
        }
    }

    pub fn value(&mut self, value: &mut Expr, frame: &mut Frame, out: &mut Vec<Stmt>) -> Outcome {
        match &mut value.kind {
            ExprKind::Constant(_) => {}
            ExprKind::Load(place) => match frame.bindings.get(&place.var) {
                Some(Binding::Value(actual)) => *value = actual.clone(),
                _ => self.place(place, frame, out)?,
            },
            ExprKind::Call(call) => {
                if let Some(inlined) = self.call(call, frame, out)? {
                    *value = self.result(inlined, call, value.ty)?;
                }
            }
            ExprKind::Apply(Op::CpuTime | Op::WallClock, _) => {
                self.refuse_in_block("read a clock", frame)?
            }
            ExprKind::Apply(op @ (Op::And | Op::Or), operands) => {
                let (op, mut second_steps) = (*op, Vec::new());
                // A reduction's old value guards nothing: each segment starts from the identity.
                let is_eager =
                    operands[0].as_variable().is_some_and(|var| self.accumulators.contains(&var));
                self.value(&mut operands[0], frame, out)?;
                self.value(
                    &mut operands[1],
                    frame,
                    if is_eager { out } else { &mut second_steps },
                )?;
                if second_steps.is_empty() {
                    value.fold_root();
                } else {
                    let result = self.temporary("holds", operands[0].clone(), out);
                    second_steps
                        .push(StmtKind::Assign(result.clone(), operands[1].clone()).at(self.span));
                    *value = result.load(self.program);
                    let undecided = if op == Op::And { value.clone() } else { !value.clone() };
                    out.push(StmtKind::If(undecided, second_steps, Vec::new()).at(self.span));
                }
            }
            ExprKind::Apply(_, operands) => {
                operands.iter_mut().try_for_each(|operand| self.value(operand, frame, out))?;
                value.fold_root();
            }
        }
        Ok(())
    }

    pub fn subscripts(
        &mut self,
        place: &mut Ref,
        frame: &mut Frame,
        out: &mut Vec<Stmt>,
    ) -> Outcome {
        let bounds = place.substring.iter_mut().flat_map(|bounds| bounds.iter_mut());
        place
            .subscripts
            .iter_mut()
            .chain(bounds)
            .try_for_each(|value| self.value(value, frame, out))
    }

    pub fn place(&mut self, place: &mut Ref, frame: &mut Frame, out: &mut Vec<Stmt>) -> Outcome {
        self.subscripts(place, frame, out)?;
        let binding = self.binding(place.var, frame);
        *place = self.resolve(place.clone(), binding, out)?;
        Ok(())
    }

    /// The storage that a reference names. Its subscripts are already in the root's terms.
    pub fn resolve(&mut self, place: Ref, binding: Binding, out: &mut Vec<Stmt>) -> Outcome<Ref> {
        Ok(match binding {
            Binding::Value(value) => self.temporary("value", value, out),
            Binding::Scalar(actual) => {
                let substring = match (actual.substring.as_deref(), place.substring) {
                    (Some([start, _]), Some(bounds)) => {
                        Some(Box::new(bounds.map(|bound| bound + (start.clone() - 1))))
                    }
                    (_, own) => own.or(actual.substring.clone()),
                };
                let span = if self.program[actual.var].is_segment_array() {
                    actual.span
                } else {
                    place.span
                };
                Ref { substring, span, ..actual }
            }
            Binding::Array(array) if array.window.is_some() && place.subscripts.is_empty() => {
                let name = &self.program[place.var].name;
                let message = format!(
                    "`{name}` is a format or an internal file, but not a whole array of the caller"
                );
                let error = Diagnostic::error(codes::UNSUPPORTED_INPUT_OUTPUT, place.span, message);
                return Err(error.help("copy it to a local array").into());
            }
            Binding::Array(array) => array.element(place, self.program, &self.loops)?,
            Binding::Procedure(_) => place,
        })
    }
}

/// A text whose length is not known until the run is cut here.
const LONGEST_TEXT: u64 = 1 << 16;

/// The most characters that a value can have, and whether it always has that many. `None` if it is no text.
fn text_length(value: &Expr, program: &Program) -> (Option<u64>, bool) {
    let known = |length: Option<u64>| (length.or(Some(LONGEST_TEXT)), length.is_some());
    match &value.kind {
        _ if value.ty != Type::Character => (None, true),
        ExprKind::Constant(Constant::Text(text)) => known(Some(text.len() as u64)),
        ExprKind::Load(place) => {
            let (length, is_exact) = known(program[place.var].length);
            (length, is_exact && place.substring.is_none())
        }
        ExprKind::Call(call) => known(call.length),
        ExprKind::Apply(Op::Concatenate, parts) => {
            let lengths = parts.iter().map(|part| text_length(part, program));
            lengths.fold((Some(0), true), |sum, part| {
                (sum.0.zip(part.0).map(|(a, b)| a + b), sum.1 && part.1)
            })
        }
        ExprKind::Apply(Op::Char, _) => known(Some(1)),
        _ => known(None),
    }
}
