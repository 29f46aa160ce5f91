//! Binds dummy arguments to actual ones.

use crate::array::{Array, Window, nodes};
use crate::calls::{is_g_unit, touches};
use crate::expand::{Expander, Layer};
use crate::frame::{Binding, Frame, needed_as_variables};
use crate::{Outcome, codes};
use adetran_ir::*;
use std::rc::Rc;

/// An actual argument, in the root's terms.
pub enum Actual {
    Value(Expr),
    Scalar(Ref),
    /// The whole array or one element, with subscripts as the caller has them.
    Array(Rc<Array>, Ref),
    Section(Window),
    Procedure(Callee),
}

/// One call that is being inlined.
pub struct Site {
    pub callee: ProcId,
    pub span: Span,
    /// The variables that the callee may write through its arguments.
    changed: Vec<VarId>,
    /// Each dummy that gets part of an array, with the array and the position of its first element.
    pub starts: Vec<(VarId, VarId, Expr)>,
    /// Copies results back.
    pub afterwards: Vec<Stmt>,
}

/// A larger expression is worth a temporary.
const MOST_SUBSTITUTED_NODES: usize = 16;

impl Site {
    pub fn new(callee: ProcId, span: Span, changed: Vec<VarId>) -> Site {
        Site { callee, span, changed, starts: Vec::new(), afterwards: Vec::new() }
    }
}

impl Actual {
    pub fn storage(&self) -> Option<VarId> {
        match self {
            Actual::Scalar(place) => Some(place.var),
            Actual::Array(array, _) | Actual::Section(Window { array, .. }) => {
                Some(array.storage())
            }
            Actual::Value(_) | Actual::Procedure(_) => None,
        }
    }
}

impl Expander<'_> {
    /// Fills the frame, and returns the statements that must follow the callee's body.
    pub fn bind(
        &mut self,
        callee: ProcId,
        span: Span,
        actuals: Vec<Actual>,
        frame: &mut Frame,
        out: &mut Vec<Stmt>,
    ) -> Outcome<Vec<Stmt>> {
        let procedure = &self.program[callee];
        if procedure.parameters.len() != actuals.len() {
            let (name, wanted) = (&procedure.name, procedure.parameters.len());
            let message = format!("`{name}` takes {wanted} arguments, and gets {}", actuals.len());
            let error = Diagnostic::error(codes::ARGUMENT_MISMATCH, span, message);
            return Err(error.label(procedure.span, "defined here").into());
        }
        let mut pairs: Vec<(VarId, Actual)> =
            procedure.parameters.iter().copied().zip(actuals).collect();
        let written = &self.graph.effects(callee).written;
        let changed = pairs.iter().filter(|(dummy, _)| written.contains(dummy));
        let mut site =
            Site::new(callee, span, changed.filter_map(|(_, actual)| actual.storage()).collect());
        site.starts.extend(pairs.iter().filter_map(|(dummy, actual)| match actual {
            Actual::Array(array, place) => {
                Some((*dummy, array.storage(), array.position(&place.subscripts)))
            }
            _ => None,
        }));
        // Adjustable bounds name other dummies.
        pairs.sort_by_key(|(dummy, _)| self.program[*dummy].shape().is_none());
        for (dummy, actual) in pairs {
            self.check_type(dummy, &actual, &site)?;
            let binding = match actual {
                Actual::Procedure(handed) => Binding::Procedure(handed),
                _ if self.program[dummy].is_array() => {
                    Binding::Array(self.array(dummy, actual, &mut site, frame, out)?)
                }
                _ => self.scalar(dummy, actual, &mut site, out)?,
            };
            frame.bindings.insert(dummy, binding);
        }
        self.refuse_aliases(&site, frame)?;
        Ok(site.afterwards)
    }

    fn check_type(&self, dummy: VarId, actual: &Actual, site: &Site) -> Outcome {
        let wanted = &self.program[dummy];
        let given = match actual {
            Actual::Value(value) => Some(value.ty),
            _ => actual.storage().map(|var| self.program[var].ty),
        };
        if given == (wanted.storage != Storage::ProcedureArgument).then_some(wanted.ty) {
            return Ok(());
        }
        Err(self.mismatch(dummy, site, "has another type than its actual argument"))
    }

    fn mismatch(&self, dummy: VarId, site: &Site, problem: &str) -> Box<Diagnostic> {
        let (dummy, callee) = (&self.program[dummy], &self.program[site.callee]);
        let message = format!("the argument `{}` of `{}` {problem}", dummy.name, callee.name);
        let error = Diagnostic::error(codes::ARGUMENT_MISMATCH, site.span, message);
        error.label(dummy.span, "declared here").help("declare both alike").into()
    }

    pub fn is_written(&self, dummy: VarId, site: &Site) -> bool {
        self.graph.effects(site.callee).written.contains(&dummy)
    }

    /// Whether the expression can stand wherever the callee needs its value.
    fn can_substitute(&self, value: &Expr, site: &Site) -> bool {
        let effects = self.graph.effects(site.callee);
        let changes = |var: VarId| {
            !self.loops.has_index(var)
                && (site.changed.iter().any(|changed| self.program.overlap(*changed, var))
                    || touches(self.program, &effects.written, var)
                    || effects.opaque
                        && matches!(self.program[var].storage, Storage::Overlaid { .. }))
        };
        let is_costly = |part: &Expr| match &part.kind {
            ExprKind::Constant(_) => false,
            ExprKind::Load(_) => part.as_variable().is_none(),
            ExprKind::Apply(Op::Add | Op::Subtract | Op::Multiply, _) => !part.ty.is_integer(),
            ExprKind::Apply(Op::Negate, _) => false,
            _ => true,
        };
        nodes(value) <= MOST_SUBSTITUTED_NODES
            && !value.any(&mut |part| is_costly(part))
            && !value.mentions(changes)
    }

    /// Makes an expression keep its present value for the length of the call.
    fn fix(&mut self, value: &mut Expr, site: &Site, out: &mut Vec<Stmt>) {
        if !self.can_substitute(value, site) {
            *value = self.temporary("index", value.clone(), out).load(self.program);
        }
    }

    pub fn fix_bounds<'d>(
        &mut self,
        dims: impl IntoIterator<Item = &'d mut Dim>,
        site: &Site,
        out: &mut Vec<Stmt>,
    ) {
        for Dim { lower, upper } in dims {
            std::iter::once(lower).chain(upper).for_each(|bound| self.fix(bound, site, out));
        }
    }

    fn scalar(
        &mut self,
        dummy: VarId,
        actual: Actual,
        site: &mut Site,
        out: &mut Vec<Stmt>,
    ) -> Outcome<Binding> {
        let Variable { name, ty, length, .. } = self.program[dummy].clone();
        let is_written = self.is_written(dummy, site);
        let mut place = match actual {
            Actual::Value(value)
                if !is_written && ty != Type::Character && self.can_substitute(&value, site) =>
            {
                return Ok(Binding::Value(value));
            }
            Actual::Value(value) => self.temporary(&name, value, out),
            Actual::Scalar(place) => place,
            Actual::Array(array, place) if !place.subscripts.is_empty() => {
                self.resolve(place, Binding::Array(array), out)?
            }
            _ => return Err(self.mismatch(dummy, site, "is a scalar, and gets an array")),
        };
        let bounds = place.substring.iter_mut().flat_map(|bounds| bounds.iter_mut());
        place.subscripts.iter_mut().chain(bounds).for_each(|value| self.fix(value, site, out));
        if let Some(length) = length
            && (place.substring.is_some() || self.program[place.var].length != Some(length))
        {
            let first = place.substring.map_or(Expr::integer(1), |bounds| bounds[0].clone());
            place.substring = Some(Box::new([first.clone(), first + (length as i64 - 1)]));
        }
        // A G unit gets a copy of an element: the array may be distributed, and a scalar is easier to analyse.
        let callee = &self.program[site.callee];
        let needs_copy = !place.subscripts.is_empty()
            && (is_g_unit(callee)
                && (self.program[place.var].is_segment_array()
                    || !self.is_named_by(site, place.var))
                || needed_as_variables(&callee.body).contains(&dummy));
        if needs_copy {
            let copy = self.temporary(&name, place.clone().load(self.program), out);
            let back = StmtKind::Assign(place, copy.clone().load(self.program)).at(site.span);
            site.afterwards.extend(is_written.then_some(back));
            place = copy;
        }
        Ok(Binding::Scalar(place))
    }

    /// Whether the callee also reaches the variable without going through its arguments.
    pub fn is_named_by(&self, site: &Site, var: VarId) -> bool {
        touches(self.program, &self.graph.effects(site.callee).named, var)
    }

    fn array(
        &mut self,
        dummy: VarId,
        actual: Actual,
        site: &mut Site,
        frame: &mut Frame,
        out: &mut Vec<Stmt>,
    ) -> Outcome<Rc<Array>> {
        let mut window = match actual {
            Actual::Section(window) => window,
            Actual::Array(array, place) if place.substring.is_none() => {
                if self.in_block()
                    && array.window.is_none()
                    && self.program[array.var].is_segment_array()
                {
                    return Err(self.not_a_section(dummy, array.var, &place).into());
                }
                Window::rest_of(array, place.subscripts, place.span)
            }
            Actual::Scalar(place) if self.program[place.var].is_segment_array() => {
                return Err(self.not_a_section(dummy, place.var, &place).into());
            }
            _ => return Err(self.mismatch(dummy, site, "is an array, and gets a scalar")),
        };
        let length = self.program[dummy].length;
        if length.is_some() && length != self.program[window.array.storage()].length {
            return Err(self.mismatch(dummy, site, "has another length than its actual argument"));
        }
        for (dim, subscript) in window.start.iter_mut().enumerate() {
            let before = subscript.clone();
            self.fix(subscript, site, out);
            for (_, run) in
                window.runs.iter_mut().filter(|run| run.0 == dim && run.1.lower == before)
            {
                run.lower = subscript.clone();
            }
        }
        self.fix_bounds(window.runs.iter_mut().map(|(_, run)| run), site, out);

        let mut dims = self.program[dummy].dims.clone();
        let is_segment_array = self.program[dummy].is_segment_array();
        // Before Fortran 77, `a(1)` was how one wrote `a(*)`.
        if let Some(last) =
            dims.last_mut().filter(|last| last.constant() == Some(Interval::new(1, 1)))
            && !is_segment_array
        {
            last.upper = None;
        }
        for Dim { lower, upper } in &mut dims {
            std::iter::once(lower)
                .chain(upper)
                .try_for_each(|bound| self.value(bound, frame, out))?;
        }
        self.fix_bounds(&mut dims, site, out);
        match self.layer {
            Layer::Host | Layer::Machine if is_g_unit(&self.program[site.callee]) => {
                self.g_unit_array(dummy, dims, window, site, out)
            }
            _ => Ok(Array::over(window, dummy, dims)),
        }
    }

    fn not_a_section(&self, dummy: VarId, array: VarId, place: &Ref) -> Diagnostic {
        let (dummy, array) = (&self.program[dummy], &self.program[array].name);
        let message =
            format!("the array `{}` gets one element of the segment array `{array}`", dummy.name);
        Diagnostic::error(codes::NOT_A_SECTION, place.span, message)
            .label(dummy.span, "declared as an array here")
            .help(format!("pass a section along the segment, such as `{array}(:,/j/)`"))
    }
}
