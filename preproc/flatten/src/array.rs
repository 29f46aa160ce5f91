//! Turns an element of a dummy array into an element of the variable behind it.

use crate::loops::Loops;
use crate::{Outcome, codes};
use adetran_ir::*;
use std::rc::Rc;

/// An array as one procedure sees it. Every expression in here is in the root procedure's terms, and keeps its value
/// for the length of the call.
pub struct Array {
    pub var: VarId,
    pub dims: Vec<Dim>,
    /// `None` if `var` has storage of its own.
    pub window: Option<Window>,
}

/// The elements of an array that an actual argument stands for.
#[derive(Clone)]
pub struct Window {
    pub array: Rc<Array>,
    pub start: Vec<Expr>,
    /// The dimensions along which the elements follow one another, fastest first, and where each wraps around.
    pub runs: Vec<(usize, Dim)>,
    pub marks: u8,
    pub span: Span,
}

/// Deeply nested changes of shape double a subscript at each level.
const MOST_SUBSCRIPT_NODES: usize = 10_000;

pub fn nodes(value: &Expr) -> usize {
    let mut count = 0;
    Operand::Value(value).walk(&mut |_| count += 1);
    count
}

fn extent(dim: &Dim) -> Option<Expr> {
    Some(dim.upper.clone()? - dim.lower.clone() + 1)
}

fn size<'a>(dims: impl IntoIterator<Item = &'a Dim>) -> Option<Expr> {
    dims.into_iter().try_fold(Expr::integer(1), |size, dim| Some(size * extent(dim)?))
}

/// The number of an element, counted from 0.
fn linear(subscripts: &[Expr], dims: &[Dim]) -> Expr {
    subscripts.iter().zip(dims).rev().fold(Expr::integer(0), |outer, (subscript, dim)| {
        let offset = subscript.clone() - dim.lower.clone();
        match extent(dim) {
            Some(extent) if outer.as_integer() != Some(0) => offset + extent * outer,
            _ => offset,
        }
    })
}

fn is_within(subscript: &Expr, dim: &Dim, loops: &Loops) -> bool {
    loops.at_most(&dim.lower, subscript)
        && dim.upper.as_ref().is_none_or(|upper| loops.at_most(subscript, upper))
}

fn checked(subscript: Expr, dim: &Dim, dummy: VarId, loops: &Loops) -> Expr {
    if is_within(&subscript, dim, loops) {
        return subscript;
    }
    let upper = dim.upper.clone().unwrap_or_else(|| Expr::integer(i32::MAX.into()));
    let ty = subscript.ty.max(dim.lower.ty).max(upper.ty);
    let operands = [subscript, dim.lower.clone(), upper].map(|operand| operand.convert(ty));
    Expr::apply(Op::InBounds(dummy), operands.into(), ty)
}

impl Window {
    /// From an element to the end of the array; without subscripts, all of it.
    pub fn rest_of(array: Rc<Array>, subscripts: Vec<Expr>, span: Span) -> Window {
        let start = if subscripts.is_empty() { array.first() } else { subscripts };
        let runs = array.dims.iter().cloned().enumerate().collect();
        Window { array, start, runs, marks: 0, span }
    }

    pub fn is_whole(&self) -> bool {
        self.start == self.array.first()
            && self.runs.iter().map(|(_, run)| run).eq(&self.array.dims)
    }

    /// The number of its elements, if that is a constant.
    pub fn len(&self) -> Option<i64> {
        let (start, runs): (Vec<Expr>, Vec<Dim>) =
            self.runs.iter().map(|(dim, run)| (self.start[*dim].clone(), run.clone())).unzip();
        (size(&runs)? - linear(&start, &runs)).as_integer()
    }
}

impl Array {
    pub fn variable(var: VarId, program: &Program) -> Rc<Array> {
        Rc::new(Array { var, dims: program[var].dims.clone(), window: None })
    }

    /// A dummy array laid over its actual argument.
    pub fn over(window: Window, var: VarId, dims: Vec<Dim>) -> Rc<Array> {
        if window.is_whole() && window.array.dims == dims {
            return window.array;
        }
        Rc::new(Array { var, dims, window: Some(window) })
    }

    /// The variable that holds the elements.
    pub fn storage(&self) -> VarId {
        self.window.as_ref().map_or(self.var, |window| window.array.storage())
    }

    pub fn first(&self) -> Vec<Expr> {
        self.dims.iter().map(|dim| dim.lower.clone()).collect()
    }

    /// The number of an element, or with no subscripts of the first, in the variable behind the array.
    pub fn position(&self, subscripts: &[Expr]) -> Expr {
        let own = linear(subscripts, &self.dims);
        self.window.iter().fold(own, |own, window| own + window.array.position(&window.start))
    }

    /// Where the array starts, for a procedure that is really called.
    pub fn start(&self, program: &Program, loops: &Loops) -> Outcome<Ref> {
        match &self.window {
            None => Ok(Ref::whole(self.var)),
            Some(window) if window.is_whole() => window.array.start(program, loops),
            Some(window) => {
                let start = Ref::element(window.array.var, window.start.clone());
                window.array.element(Ref { span: window.span, ..start }, program, loops)
            }
        }
    }

    pub fn element(&self, mut place: Ref, program: &Program, loops: &Loops) -> Outcome<Ref> {
        let Some(window) = &self.window else { return Ok(Ref { var: self.var, ..place }) };
        if place.subscripts.iter().map(nodes).sum::<usize>() > MOST_SUBSCRIPT_NODES {
            let message = "this array changes its shape in too many nested calls";
            return Err(Diagnostic::error(codes::TOO_LARGE, place.span, message).into());
        }
        let (mut subscripts, run) = self.locate(window, &place.subscripts, loops);
        let fits = size(&self.dims).and_then(|size| Some(size.as_integer()? <= window.len()?));
        if let Some((dim, run)) = run
            && fits != Some(true)
        {
            let last = loops.values(&subscripts[*dim]).zip(run.constant());
            let is_section = program[window.array.var].is_segment_array();
            if is_section
                && fits == Some(false)
                && last.is_some_and(|(used, run)| used.last > run.last)
            {
                return Err(self.past_the_end(window, place.span, program).into());
            }
            if run.upper != window.array.dims[*dim].upper {
                subscripts[*dim] = checked(subscripts[*dim].clone(), run, self.var, loops);
            }
        }
        place.subscripts = subscripts;
        if program[window.array.var].is_segment_array() && !window.is_whole() {
            // What is wrong with a segment's direction is wrong at the call.
            (place.marks, place.span) = (window.marks, window.span);
        }
        window.array.element(place, program, loops)
    }

    /// The subscripts in the window's array, and the run that nothing but the window's end limits.
    fn locate<'a>(
        &self,
        window: &'a Window,
        subscripts: &[Expr],
        loops: &Loops,
    ) -> (Vec<Expr>, Option<&'a (usize, Dim)>) {
        let check = |subscripts: &[Expr], dims: &[Dim]| -> Vec<Expr> {
            let pairs = subscripts.iter().zip(dims);
            pairs.map(|(subscript, dim)| checked(subscript.clone(), dim, self.var, loops)).collect()
        };
        let mut located = window.start.clone();
        let (mut subscripts, mut dims, mut runs) = (subscripts, &self.dims[..], &window.runs[..]);
        // Leading dimensions that fill a run exactly go to that run alone.
        while let Some((dim, run)) = runs.first()
            && window.start[*dim] == run.lower
            && let Some(wanted) = extent(run)
            && let Some(count) =
                (1..=dims.len()).find(|n| size(&dims[..*n]).as_ref() == Some(&wanted))
            && (runs.len() > 1 || count == dims.len())
        {
            let array_checks = count == 1 && *run == window.array.dims[*dim];
            let own = &subscripts[..count];
            let own = if array_checks { own.to_vec() } else { check(own, dims) };
            located[*dim] = linear(&own, &dims[..count]) + run.lower.clone();
            (subscripts, dims, runs) = (&subscripts[count..], &dims[count..], &runs[1..]);
        }
        if dims.is_empty() {
            return (located, None);
        }
        let mut carry = linear(&check(subscripts, dims), dims);
        let mut reach = size(dims).map(|size| size - 1);
        for entry @ (dim, run) in runs {
            let start = window.start[*dim].clone();
            located[*dim] = carry.clone() + start.clone();
            let (Some(upper), Some(extent), false) =
                (&run.upper, extent(run), Some(entry) == runs.last())
            else {
                return (located, Some(entry));
            };
            let stays = |last: &Expr| loops.at_most(last, upper);
            if stays(&located[*dim]) || reach.take().is_some_and(|reach| stays(&(reach + start))) {
                break;
            }
            let offset = located[*dim].clone() - run.lower.clone();
            located[*dim] = offset.clone() % extent.clone() + run.lower.clone();
            carry = offset / extent;
        }
        (located, None)
    }

    fn past_the_end(&self, window: &Window, used_at: Span, program: &Program) -> Diagnostic {
        let (dummy, actual) = (&program[self.var].name, &program[self.storage()].name);
        let message = format!("`{dummy}` reaches past the section of `{actual}` that it is given");
        Diagnostic::error(codes::PAST_THE_END, window.span, message)
            .label(window.span, format!("{} elements", window.len().unwrap_or(0)))
            .label(used_at, "this goes further")
            .help("pass a longer section, or use fewer elements")
    }
}
