//! Decides what becomes of a call, and puts the callee's body in its place.

use crate::array::{Array, Window};
use crate::bind::{Actual, Site};
use crate::calls::is_g_unit;
use crate::expand::{Expander, Layer, MOST_STATEMENTS};
use crate::frame::{Binding, Frame};
use crate::returns::remove_returns;
use crate::{Outcome, codes};
use adetran_ir::*;
use std::rc::Rc;

/// A call that is gone, and where it has left its value if it has one.
pub struct Inlined(Option<Ref>);

impl Expander<'_> {
    /// The new body of a procedure that nothing calls.
    pub fn root(&mut self, id: ProcId) -> Vec<Stmt> {
        let Procedure { name, parameters, body, span, .. } = self.program[id].clone();
        let (mut frame, mut out) = (Frame::default(), Vec::new());
        self.span = span;
        let site = Site::new(id, span, Vec::new());
        for var in parameters {
            let mut dims = self.program[var].dims.clone();
            if !dims.is_empty() {
                self.fix_bounds(&mut dims, &site, &mut out);
                frame
                    .bindings
                    .insert(var, Binding::Array(Rc::new(Array { var, dims, window: None })));
            }
        }
        let is_machine = is_g_unit(&self.program[id]);
        self.layer = if is_machine { Layer::Machine } else { Layer::Host };
        let mut body = self.stmts(body, &mut frame);
        if is_machine {
            remove_returns(&mut body, self.program, span);
            body = vec![StmtKind::Machine(name, body).at(span)];
        }
        out.extend(body);
        out
    }

    /// Inlines the call, or else rewrites it in the root's terms and returns `None`.
    pub fn call(
        &mut self,
        call: &mut Call,
        frame: &mut Frame,
        out: &mut Vec<Stmt>,
    ) -> Outcome<Option<Inlined>> {
        call.callee = callee(&call.callee, frame);
        let arguments = std::mem::take(&mut call.arguments).into_iter();
        let actuals = arguments.map(|argument| self.actual(argument, frame, out));
        let actuals = actuals.collect::<Outcome<Vec<Actual>>>()?;
        self.check_layers(call, &actuals)?;
        let forces_inlining = |actual: &Actual| matches!(actual, Actual::Procedure(handed) if self.graph.leads_to_machine(handed));
        let must_inline = matches!(self.layer, Layer::Pdo | Layer::Test)
            || self.graph.leads_to_machine(&call.callee)
            || actuals.iter().any(forces_inlining);
        match call.callee {
            Callee::Defined(id) if must_inline && self.layer != Layer::Pcast => {
                self.inline(id, call, actuals, out).map(Some)
            }
            _ if must_inline || self.in_block() && !matches!(call.callee, Callee::Defined(_)) => {
                let message =
                    format!("the compiler has to see into `{}` here", self.callee_name(call));
                let error = Diagnostic::error(codes::MISSING_SOURCE, call.span, message);
                Err(error
                    .help("add its source file to the command line, or call it from host or G code")
                    .into())
            }
            _ => {
                for (position, actual) in actuals.into_iter().enumerate() {
                    let argument = self.argument(actual, call, position, out)?;
                    call.arguments.push(argument);
                }
                Ok(None)
            }
        }
    }

    pub fn result(&self, inlined: Inlined, call: &Call, ty: Type) -> Outcome<Expr> {
        let value = inlined.0.map(|place| place.load(self.program)).filter(|value| value.ty == ty);
        value.ok_or_else(|| {
            let message = format!(
                "`{}` is not a function of the type that it has here",
                self.callee_name(call)
            );
            let error = Diagnostic::error(codes::ARGUMENT_MISMATCH, call.span, message);
            error.help("declare it with the type of its definition").into()
        })
    }

    fn callee_name<'c>(&'c self, call: &'c Call) -> &'c str {
        match &call.callee {
            Callee::Defined(id) => &self.program[*id].name,
            Callee::Dummy(var) => &self.program[*var].name,
            Callee::External(name) => name,
        }
    }

    fn check_layers(&self, call: &Call, actuals: &[Actual]) -> Outcome {
        let name = self.callee_name(call);
        let defined = if let Callee::Defined(id) = call.callee { Some(id) } else { None };
        let callee = defined.map(|id| &self.program[id]);
        let segment_array = actuals.iter().find_map(|actual| {
            actual
                .storage()
                .map(|var| &self.program[var])
                .filter(|variable| variable.is_segment_array())
        });
        let (code, message, help) = match (self.layer, callee) {
            (Layer::Host, Some(callee)) if callee.kind == ProcedureKind::GSubcoroutine => (
                codes::WRONG_LAYER,
                format!("the host cannot call the gsubcoroutine `{name}`"),
                "make it a `gsubroutine`",
            ),
            (_, Some(callee)) if self.in_block() && is_g_unit(callee) => (
                codes::WRONG_LAYER,
                format!("a parallel block cannot call the G unit `{name}`"),
                "call it outside the block, or make it an `lsubroutine`",
            ),
            (Layer::Machine, _)
                if let Some(array) = segment_array
                    && !callee.is_some_and(is_g_unit) =>
            {
                (
                    codes::SEGMENT_ARRAY_OUT_OF_REACH,
                    format!(
                        "`{name}` is called at G level, so it cannot take the segment array `{}`",
                        array.name
                    ),
                    "make it a `gsubcoroutine` with the same region, or call it from the host",
                )
            }
            (Layer::Test | Layer::Pcast, _)
                if defined.is_some_and(|id| self.has_side_effects(id, actuals)) =>
            {
                (
                    codes::SIDE_EFFECT,
                    format!(
                        "`{name}` has side effects, which `pcast`, `ifall` and `ifany` do not allow"
                    ),
                    "call it in a `pdo` or at G level, and keep its value",
                )
            }
            _ => return Ok(()),
        };
        let error = Diagnostic::error(code, call.span, message).help(help);
        Err(callee
            .into_iter()
            .fold(error, |error, callee| error.label(callee.span, "defined here"))
            .into())
    }

    /// Changing the locals of a function around the call is no side effect.
    fn has_side_effects(&self, id: ProcId, actuals: &[Actual]) -> bool {
        let effects = self.graph.effects(id);
        let mut arguments = self.program[id].parameters.iter().zip(actuals);
        effects.leads_to_machine
            || effects.changes_static_data(self.program)
            || arguments.any(|(dummy, actual)| {
                effects.written.contains(dummy)
                    && actual.storage().is_some_and(|var| !self.scratch.contains(&var))
            })
    }

    fn actual(
        &mut self,
        argument: Argument,
        frame: &mut Frame,
        out: &mut Vec<Stmt>,
    ) -> Outcome<Actual> {
        let (mut place, extents) = match argument {
            Argument::Procedure(handed) => return Ok(Actual::Procedure(callee(&handed, frame))),
            Argument::Value(mut value) => {
                self.value(&mut value, frame, out)?;
                return Ok(Actual::Value(value));
            }
            Argument::Place(place) => (place, Vec::new()),
            Argument::Section { start, extents } => (start, extents),
        };
        self.subscripts(&mut place, frame, out)?;
        Ok(match self.binding(place.var, frame) {
            Binding::Value(value) => Actual::Value(value),
            Binding::Array(array) if !extents.is_empty() => {
                let mut runs = Vec::new();
                for (dim, mut last) in extents {
                    self.value(&mut last, frame, out)?;
                    runs.push((
                        dim,
                        Dim { lower: place.subscripts[dim].clone(), upper: Some(last) },
                    ));
                }
                Actual::Section(Window {
                    array,
                    start: place.subscripts,
                    runs,
                    marks: place.marks,
                    span: place.span,
                })
            }
            Binding::Array(array) => Actual::Array(array, place),
            scalar => Actual::Scalar(self.resolve(place, scalar, out)?),
        })
    }

    /// An argument of a call that stays.
    fn argument(
        &mut self,
        actual: Actual,
        call: &Call,
        position: usize,
        out: &mut Vec<Stmt>,
    ) -> Outcome<Argument> {
        let place = match actual {
            Actual::Value(value) => return Ok(Argument::Value(value)),
            Actual::Procedure(handed) => return Ok(Argument::Procedure(handed)),
            Actual::Scalar(place) => place,
            Actual::Array(array, place) if place.subscripts.is_empty() => {
                Ref { span: place.span, ..array.start(self.program, &self.loops)? }
            }
            Actual::Array(array, place) => self.resolve(place, Binding::Array(array), out)?,
            Actual::Section(window) => Ref::element(window.array.var, window.start),
        };
        if let (Layer::Pcast, Callee::Defined(id)) = (self.layer, &call.callee)
            && self.program[place.var].is_segment_array()
        {
            let dummy = self.program[*id].parameters.get(position);
            if place.subscripts.is_empty()
                || dummy.is_some_and(|dummy| self.program[*dummy].is_array())
            {
                let message = "a function in a `pcast` takes single elements of a segment array";
                let error = Diagnostic::error(codes::NOT_A_SECTION, place.span, message);
                return Err(error.help("copy the elements to a replicated array first").into());
            }
            return Ok(Argument::Value(place.load(self.program)));
        }
        Ok(Argument::Place(place))
    }

    fn inline(
        &mut self,
        id: ProcId,
        call: &Call,
        actuals: Vec<Actual>,
        out: &mut Vec<Stmt>,
    ) -> Outcome<Inlined> {
        if self.statements > MOST_STATEMENTS {
            let message =
                format!("expanding the calls gives more than {MOST_STATEMENTS} statements");
            let error = Diagnostic::error(codes::TOO_LARGE, call.span, message);
            return Err(error
                .help("call the routines that hold or lie in parallel blocks from fewer places")
                .into());
        }
        let Procedure { name, result, body, .. } = self.program[id].clone();
        let mut frame =
            Frame { call: Some(call.span), fresh_locals: self.in_block(), ..Frame::default() };
        let afterwards = self.bind(id, call.span, actuals, &mut frame, out)?;
        // Two calls in one expression must not share a result.
        let own_result = result.filter(|var| self.program[*var].storage == Storage::Local);
        if let Some(var) = own_result {
            let length = self.program[var].length.or(call.length);
            let fresh = self.new_variable(Variable { length, ..self.program[var].clone() });
            frame.bindings.insert(var, Binding::variable(fresh, self.program));
        }

        let enters_machine = self.layer == Layer::Host && is_g_unit(&self.program[id]);
        if enters_machine {
            self.layer = Layer::Machine;
        }
        let mut body = self.stmts(body, &mut frame);
        remove_returns(&mut body, self.program, call.span);
        if enters_machine {
            self.layer = Layer::Host;
            body = vec![StmtKind::Machine(name.clone(), body).at(call.span)];
        }
        out.extend(body.into_iter().chain(afterwards));

        let Some(result) = result else { return Ok(Inlined(None)) };
        let mut place = Ref { span: call.span, ..Ref::whole(result) };
        self.place(&mut place, &mut frame, out)?;
        if own_result.is_none() {
            place = self.temporary(&name, place.load(self.program), out);
        }
        Ok(Inlined(Some(place)))
    }
}

fn callee(named: &Callee, frame: &Frame) -> Callee {
    match named {
        Callee::Dummy(var) if let Some(Binding::Procedure(actual)) = frame.bindings.get(var) => {
            actual.clone()
        }
        _ => named.clone(),
    }
}
