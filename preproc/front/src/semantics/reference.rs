//! What a name with lists in parentheses refers to: a variable, an element, a substring or a section.

use super::expression::{size, text};
use super::scope::{Role, Scope};
use super::{Checked, fail};
use crate::codes;
use crate::syntax::tree::{self, Name, Reference, Subscript, SubscriptKind};
use adetran_ir::*;

/// The dimensions along which a section runs, each with its last subscript.
type Extents = Vec<(usize, Expr)>;

impl<'a> Scope<'a> {
    pub fn value_of(&mut self, reference: &'a Reference) -> Checked<Expr> {
        let name = &reference.name;
        if let Some(value) = self.bound_value(name)? {
            return self.part_of_value(value, reference);
        }
        match self.symbol(name).role.clone() {
            Role::Constant(value, ty) => {
                let value = Expr::constant(self.copied(value)?, ty);
                self.part_of_value(value, reference)
            }
            _ if self.is_call(reference) => self.function(reference),
            _ => {
                let place = self.scalar(reference)?;
                Ok(place.load(self.program()))
            }
        }
    }

    fn bound_value(&mut self, name: &Name) -> Checked<Option<Expr>> {
        let Some((_, value)) = self.bindings.iter().rfind(|(bound, _)| *bound == name.text) else {
            return Ok(None);
        };
        let value = value.clone();
        // It stands in place of the name.
        self.expand(size(&value) - 1)?;
        Ok(Some(value))
    }

    fn is_call(&mut self, reference: &'a Reference) -> bool {
        let is_substring =
            |list: &[Subscript]| matches!(list, [Subscript { kind: SubscriptKind::Range(..), .. }]);
        self.symbol(&reference.name).lists.is_empty()
            && reference.lists.first().is_some_and(|list| !is_substring(list))
    }

    /// The reference that an expression is, if that names storage and not a constant, a bound value or a call.
    pub fn as_storage(&mut self, value: &'a tree::Expr) -> Option<&'a Reference> {
        let reference = value.as_reference()?;
        let is_bound = self.bindings.iter().any(|(bound, _)| *bound == reference.name.text);
        let is_variable = matches!(self.symbol(&reference.name).role, Role::Plain | Role::Result);
        (is_variable && !is_bound && !self.is_call(reference)).then_some(reference)
    }

    /// The reference that an expression must be.
    pub fn designator(&mut self, value: &'a tree::Expr) -> Checked<&'a Reference> {
        value.as_reference().ok_or_else(|| {
            Diagnostic::error(codes::MISUSED_NAME, value.span, "expected a variable")
        })
    }

    /// A named value, or a substring of it.
    fn part_of_value(&mut self, value: Expr, reference: &'a Reference) -> Checked<Expr> {
        let (list, whole) = match (&reference.lists[..], &value.kind) {
            ([], _) => return Ok(value),
            ([list], ExprKind::Load(whole)) if value.ty == Type::Character => (list, whole.clone()),
            ([list], ExprKind::Constant(Constant::Text(bytes))) => {
                let [first, last] =
                    self.substring(list, Expr::integer(bytes.len() as i64), reference.span)?;
                let index = |bound: &Expr| usize::try_from(bound.as_integer()?).ok();
                let piece = || bytes.get(index(&first)?.checked_sub(1)?..index(&last)?);
                if let Some(piece) = piece() {
                    return Ok(text(piece));
                }
                let var = self.program().variables.push(Variable {
                    length: Some(bytes.len() as u64),
                    storage: Storage::Saved,
                    initial: vec![Initial {
                        start: 0,
                        count: 1,
                        value: Constant::Text(bytes.clone()),
                    }],
                    span: reference.span,
                    ..Variable::local(&reference.name.text, Type::Character, &[])
                });
                let part = Ref {
                    substring: Some(Box::new([first, last])),
                    span: reference.span,
                    ..Ref::whole(var)
                };
                return Ok(part.load(self.program()));
            }
            _ => return Err(self.misused(&reference.name, "an array or a function")),
        };
        let length = self.length(&value);
        let substring = Some(Box::new(self.substring(list, length, reference.span)?));
        Ok(Ref { substring, span: reference.span, ..whole }.load(self.program()))
    }

    /// The length of a character value.
    pub fn length(&self, value: &Expr) -> Expr {
        match &value.kind {
            ExprKind::Load(Ref { var, substring: None, .. })
                if let Some(length) = self.globals.program[*var].length =>
            {
                Expr::integer(length as i64)
            }
            _ => super::expression::operation(Op::Len, vec![value.clone()], Type::INTEGER),
        }
    }

    /// A reference to one value.
    pub fn scalar(&mut self, reference: &'a Reference) -> Checked<Ref> {
        let place = self.place(reference)?;
        if place.subscripts.is_empty() && self.program()[place.var].is_array() {
            let message = format!(
                "array expressions are not supported: {} needs subscripts here",
                reference.name
            );
            let error = Diagnostic::error(codes::SUBSCRIPTS, reference.span, message);
            return Err(error.label(self.program()[place.var].span, "declared as an array here"));
        }
        Ok(place)
    }

    pub fn scalar_named(&mut self, name: &'a Name) -> Checked<Ref> {
        let var = self.variable(name)?;
        if self.program()[var].is_array() {
            return Err(self.misused(name, "a scalar variable"));
        }
        Ok(Ref { span: name.span, ..Ref::whole(var) })
    }

    /// A reference to one value or a whole array.
    pub fn place(&mut self, reference: &'a Reference) -> Checked<Ref> {
        match self.section(reference)? {
            (place, extents) if extents.is_empty() => Ok(place),
            _ => Err(misplaced_section(reference.span)),
        }
    }

    pub fn section(&mut self, reference: &'a Reference) -> Checked<(Ref, Extents)> {
        let name = &reference.name;
        let var = self.variable(name)?;
        let mut place = Ref { span: reference.span, ..Ref::whole(var) };
        let mut extents = Extents::new();
        if reference.lists.is_empty() {
            return Ok((place, extents));
        }
        let declared = self.symbol(name).lists;
        let (indexing, rest) = reference.lists.split_at(declared.len().min(reference.lists.len()));
        let allowed = usize::from(self.program()[var].ty == Type::Character);
        if rest.len() > allowed || !indexing.iter().map(Vec::len).eq(declared.iter().map(Vec::len))
        {
            return Err(self.wrong_subscripts(reference));
        }
        for (axis, subscript) in indexing.iter().flatten().enumerate() {
            if subscript.is_marked {
                self.check_mark(var, axis, subscript.span)?;
                place.marks |= 1 << axis;
            }
            place.subscripts.push(match &subscript.kind {
                SubscriptKind::Value(value) => self.truncated(value)?,
                SubscriptKind::Range(first, last) if self.program()[var].is_segment_array() => {
                    let Dim { lower, upper } = self.program()[var].dims[axis].clone();
                    let first =
                        first.as_ref().map_or(Ok(lower.clone()), |first| self.integer(first))?;
                    extents.push((
                        axis,
                        last.as_ref()
                            .map_or(Ok(upper.unwrap_or(lower)), |last| self.integer(last))?,
                    ));
                    first
                }
                SubscriptKind::Range(..) => return Err(misplaced_section(reference.span)),
                _ => return fail(codes::SUBSCRIPTS, subscript.span, "expected a subscript"),
            });
        }
        if let [list] = rest {
            let element = Ref {
                subscripts: place.subscripts.iter().map(|_| Expr::integer(1)).collect(),
                ..place.clone()
            };
            let known = self.program()[var].length.is_some();
            let whole = if known { element } else { place.clone() }.load(self.program());
            let length = self.length(&whole);
            place.substring = Some(Box::new(self.substring(list, length, reference.span)?));
        }
        Ok((place, extents))
    }

    fn substring(&mut self, list: &'a [Subscript], length: Expr, span: Span) -> Checked<[Expr; 2]> {
        let [Subscript { kind: SubscriptKind::Range(first, last), is_marked: false, .. }] = list
        else {
            return fail(
                codes::SUBSCRIPTS,
                span,
                "a substring is written `(first:last)`, and an array needs a declaration with bounds",
            );
        };
        let first = first.as_ref().map_or(Ok(Expr::integer(1)), |first| self.integer(first))?;
        Ok([first, last.as_ref().map_or(Ok(length), |last| self.integer(last))?])
    }

    fn check_mark(&mut self, var: VarId, axis: usize, span: Span) -> Checked {
        let variable = &self.program()[var];
        let message = match &variable.region {
            Some(region) if axis < region.len() => return Ok(()),
            Some(_) => "a component cannot be marked as parallel".to_owned(),
            None => format!(
                "`{}` is not a segment array, so it has no parallel subscript",
                variable.name
            ),
        };
        Err(Diagnostic::error(codes::SECTION, span, message)
            .label(variable.span, "declared here")
            .help("slashes belong in the first list of an array that has the rank of its unit's `region`"))
    }

    fn wrong_subscripts(&mut self, reference: &'a Reference) -> Diagnostic {
        let name = &reference.name;
        let symbol = self.symbol(name);
        if symbol.lists.is_empty() {
            return self.misused(name, "an array").help("declare it with bounds");
        }
        let pattern: String = symbol
            .lists
            .iter()
            .map(|list| format!("({})", vec!["_"; list.len()].join(",")))
            .collect();
        Diagnostic::error(
            codes::SUBSCRIPTS,
            reference.span,
            format!("an element of {name} is written `{}{pattern}`", name.text),
        )
        .label(symbol.span, "declared here")
    }
}

pub fn misplaced_section(span: Span) -> Diagnostic {
    Diagnostic::error(codes::SECTION, span, "array sections are not supported, except to pass part of a segment array to a procedure in a `pdo`")
        .help("write a loop, or pass the first element of a replicated array")
}
