//! The declarations of a program unit.

use super::scope::{Role, Scope, Typing};
use super::{Checked, duplicate, fail, intrinsic};
use crate::syntax::tree::{self, *};
use crate::{codes, limits, syntax};
use adetran_ir::{Constant, Diagnostic, Expr, Interval, Span, Type};

impl<'a> Scope<'a> {
    /// Reads the declarations and statement functions. Returns the index of the first executable statement.
    pub fn declarations(&mut self) -> usize {
        let unit = self.unit;
        let mut first_executable = None;
        for (index, statement) in unit.statements.iter().enumerate() {
            self.span = statement.span;
            if let Some(label) = statement.label
                && let Some(other) = self
                    .labelled
                    .insert(label.number, index)
                    .and_then(|other| unit.statements[other].label)
            {
                self.globals.diagnostics.push(duplicate(
                    label.span,
                    other.span,
                    format!("label {} is defined twice", label.number),
                ));
            }
            let declared = match (&statement.kind, first_executable) {
                (Kind::Header(header) | Kind::Entry(header), _) => self.declare_entry(header),
                (Kind::Format(_), _) if statement.label.is_none() => {
                    fail(codes::LABEL, statement.span, "a FORMAT needs a label")
                }
                (Kind::Data(_) | Kind::Format(_) | Kind::Tuning(_), _) => Ok(()),
                (Kind::Declaration(declaration), None) => self.declaration(declaration),
                (Kind::Declaration(_), Some(first)) => {
                    let first: &Statement = &unit.statements[first];
                    let error = Diagnostic::error(
                        codes::MISPLACED,
                        statement.span,
                        "declarations come before executable statements",
                    );
                    Err(error.label(first.span, "the first executable statement"))
                }
                (Kind::Action(Action::Assignment(target, value)), None)
                    if self.statement_function(target, value) =>
                {
                    Ok(())
                }
                _ => {
                    first_executable.get_or_insert(index);
                    Ok(())
                }
            };
            self.recover(declared);
        }
        // The length in `character*(n) function f` may be a PARAMETER that is defined after it.
        if let Some(Header { name, result: Some(spec), .. }) = unit.header() {
            let typed = self.resolve(spec, None).and_then(|typing| self.give_type(name, typing));
            self.recover(typed);
        }
        // An inquiry such as `kind(x)` may have made a variable before all was known of it.
        self.symbols.values_mut().for_each(|symbol| symbol.var = None);
        self.results.clear();
        first_executable.unwrap_or(unit.statements.len())
    }

    fn declare_entry(&mut self, header: &'a Header) -> Checked {
        if self.unit.header().is_some_and(|header| header.is_function) {
            self.give_role(&header.name, Role::Result, "a function")?;
            if header.parameters.iter().any(Option::is_none) {
                return fail(
                    codes::MISPLACED,
                    header.name.span,
                    "only a subroutine can have alternate returns",
                );
            }
        }
        let mut seen = std::collections::HashMap::new();
        for name in header.parameters.iter().flatten() {
            if let Some(first) = seen.insert(&name.text, name.span) {
                return Err(duplicate(
                    name.span,
                    first,
                    format!("the argument {name} is listed twice"),
                ));
            }
            if !matches!(self.symbol(name).role, Role::Plain | Role::Procedure) {
                return Err(self.misused(name, "an argument"));
            }
            self.symbol(name).is_dummy = true;
        }
        Ok(())
    }

    /// Defines a statement function, if the assignment is one.
    fn statement_function(&mut self, target: &'a Reference, value: &'a tree::Expr) -> bool {
        let [list] = &target.lists[..] else { return false };
        let parameters = list
            .iter()
            .map(|subscript| subscript.as_value().filter(|_| !subscript.is_marked)?.as_name())
            .collect();
        let symbol = self.symbol(&target.name);
        match parameters {
            Some(parameters)
                if symbol.lists.is_empty()
                    && !symbol.is_dummy
                    && matches!(symbol.role, Role::Plain) =>
            {
                symbol.role = Role::StatementFunction(parameters, value);
                true
            }
            _ => false,
        }
    }

    fn declaration(&mut self, declaration: &'a Declaration) -> Checked {
        match declaration {
            Declaration::Typed(spec, attributes, entities) => {
                self.each(entities, |scope, entity| scope.typed(spec, attributes, entity))
            }
            Declaration::Dimension(entities) => {
                self.each(entities, |scope, entity| match entity.lists.is_empty() {
                    true => fail(
                        codes::SYNTAX,
                        entity.name.span,
                        format!("{} needs bounds", entity.name),
                    ),
                    false => scope.give_bounds(&entity.name, &entity.lists),
                })
            }
            Declaration::Common(blocks) => {
                let members = blocks.iter().flat_map(|(_, members)| members);
                self.each(members, |scope, member| scope.give_bounds(&member.name, &member.lists));
            }
            Declaration::Equivalence(_) => {}
            Declaration::Implicit(rules) if rules.is_empty() => self.implicit = [None; 26],
            Declaration::Implicit(rules) => {
                for (spec, ranges) in rules {
                    let typing = self.resolve(spec, None)?;
                    for letter in ranges.iter().flat_map(|&(first, last)| first..=last) {
                        self.implicit[usize::from(letter - b'a')] = Some(typing);
                    }
                }
            }
            Declaration::Parameter(constants) => {
                self.each(constants, |scope, (name, value)| scope.parameter(name, value))
            }
            Declaration::External(names) => self
                .each(names, |scope, name| scope.give_role(name, Role::Procedure, "a procedure")),
            Declaration::Intrinsic(names) => self.each(names, |scope, name| {
                match intrinsic::is_function(&name.text) || intrinsic::is_subroutine(&name.text) {
                    true => scope.give_role(name, Role::Intrinsic, "an intrinsic procedure"),
                    false => fail(
                        codes::UNSUPPORTED,
                        name.span,
                        format!("the intrinsic {name} is not supported"),
                    ),
                }
            }),
            Declaration::Save(None) => self.saves_all = true,
            Declaration::Save(Some(names)) => {
                names.iter().for_each(|name| self.symbol(name).is_saved = true)
            }
            Declaration::Region(_) => {}
        }
        Ok(())
    }

    /// Goes through all the items, whatever errors some of them have.
    pub fn each<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut declare: impl FnMut(&mut Self, T) -> Checked,
    ) {
        for item in items {
            self.expansion = 0;
            let declared = declare(self, item);
            self.recover(declared);
        }
    }

    fn typed(
        &mut self,
        spec: &'a TypeSpec,
        attributes: &'a Attributes,
        entity: &'a Entity,
    ) -> Checked {
        let name = &entity.name;
        let typing = self.resolve(spec, entity.size.as_ref())?;
        self.give_type(name, typing)?;
        self.give_bounds(
            name,
            if entity.lists.is_empty() { &attributes.lists } else { &entity.lists },
        )?;
        self.symbol(name).is_saved |= attributes.is_saved;
        if attributes.is_external {
            self.give_role(name, Role::Procedure, "a procedure")?;
        }
        match (attributes.is_parameter, &entity.initializer) {
            (true, Some(Initializer::Every(value))) => self.parameter(name, value),
            (true, _) => {
                fail(codes::NOT_CONSTANT, name.span, format!("the constant {name} needs a value"))
            }
            (false, _) => Ok(()),
        }
    }

    fn give_type(&mut self, name: &'a Name, typing: Typing) -> Checked {
        let symbol = self.symbol(name);
        if symbol.typing.is_some() {
            return Err(duplicate(name.span, symbol.span, format!("{name} already has a type")));
        }
        if matches!(&symbol.role, Role::Constant(_, ty) if *ty != typing.ty) {
            let error = Diagnostic::error(
                codes::MISPLACED,
                name.span,
                format!("the type of the constant {name} comes after its value"),
            );
            return Err(error.label(symbol.span, "it took its implicit type here"));
        }
        symbol.typing = Some(typing);
        if symbol.lists.is_empty() {
            symbol.span = name.span;
        }
        Ok(())
    }

    fn give_bounds(&mut self, name: &'a Name, lists: &'a [Vec<Bounds>]) -> Checked {
        if lists.is_empty() {
            return Ok(());
        }
        if lists.len() > 2 || lists.iter().any(Vec::is_empty) {
            return fail(
                codes::SUBSCRIPTS,
                name.span,
                "an array has one or two lists of bounds, neither of them empty",
            );
        }
        if lists.iter().flatten().count() > limits::RANK {
            return fail(
                codes::LIMIT,
                name.span,
                format!("{name} has more than {} dimensions", limits::RANK),
            );
        }
        let symbol = self.symbol(name);
        if !symbol.lists.is_empty() {
            return Err(duplicate(name.span, symbol.span, format!("{name} already has bounds")));
        }
        if !matches!(symbol.role, Role::Plain) {
            return Err(self.misused(name, "an array"));
        }
        (symbol.lists, symbol.span) = (lists, name.span);
        Ok(())
    }

    fn give_role(&mut self, name: &'a Name, role: Role<'a>, what: &str) -> Checked {
        let symbol = self.symbol(name);
        let is_free =
            matches!(symbol.role, Role::Plain) && symbol.lists.is_empty() && symbol.var.is_none();
        if !is_free || (symbol.is_dummy && !matches!(role, Role::Procedure)) {
            return Err(self.misused(name, what));
        }
        symbol.role = role;
        Ok(())
    }

    /// `size` is the entity's own, which overrides the statement's.
    fn resolve(&mut self, spec: &'a TypeSpec, size: Option<&'a Size>) -> Checked<Typing> {
        let (ty, length) = match (spec.base, size.or(spec.size.as_ref())) {
            (Type::Character, None) => (Type::Character, Some(1)),
            (Type::Character, Some(Size::Assumed)) => (Type::Character, None),
            (Type::Character, Some(Size::Bytes(length) | Size::Kind(length))) => {
                let characters = self.constant_integer(length)?.max(0).unsigned_abs();
                if characters > limits::CHARACTERS {
                    return fail(
                        codes::LIMIT,
                        length.span,
                        format!("a length cannot exceed {}", limits::CHARACTERS),
                    );
                }
                (Type::Character, Some(characters))
            }
            (base, None) => (base, None),
            (_, Some(Size::Assumed)) => {
                return fail(codes::TYPE, spec.span, "only characters can have length `*`");
            }
            (base, Some(Size::Kind(kind))) => {
                (with_kind(base, self.constant_integer(kind)?, kind.span)?, None)
            }
            (base, Some(Size::Bytes(bytes))) => {
                let count = self.constant_integer(bytes)?;
                let kind = if matches!(base, Type::Complex(_)) {
                    count / 2 * (1 - count % 2)
                } else {
                    count
                };
                (with_kind(base, kind, bytes.span)?, None)
            }
        };
        Ok(Typing { ty, length })
    }

    fn parameter(&mut self, name: &'a Name, value: &'a tree::Expr) -> Checked {
        if !self.symbol(name).lists.is_empty() {
            return fail(
                codes::UNSUPPORTED,
                name.span,
                "constant arrays are not supported; use DATA",
            );
        }
        let typing = self.typing(name)?;
        let value = match self.setting(name, typing) {
            Some(value) => value,
            None => self.typed_constant(value, typing),
        };
        // After an error any value will do, and spares each use an error of its own.
        let value =
            self.recover(value).or_else(|| super::constant::evaluate(&Expr::number(1, typing.ty)));
        value.map_or(Ok(()), |value| {
            self.give_role(name, Role::Constant(value, typing.ty), "a new constant")
        })
    }

    /// The value that `--set` gives a PARAMETER. It takes its precision from the PARAMETER.
    fn setting(&mut self, name: &Name, typing: Typing) -> Option<Checked<Constant>> {
        let setting = self.globals.settings.iter().rfind(|setting| setting.name == name.text)?;
        self.globals.settings_used.insert(name.text.clone());
        let parsed = setting.value.as_ref().and_then(syntax::parse_value);
        let value =
            match parsed.and_then(|value| super::expression::plain_constant(&value, typing.ty)) {
                Some(value) if (value.ty == Type::Character) == (typing.ty == Type::Character) => {
                    Some(value)
                }
                _ if typing.ty == Type::Character => {
                    Some(super::expression::text(setting.written.as_bytes()))
                }
                _ => None,
            };
        let span = setting.span;
        let value = value.filter(|value| !typing.ty.is_integer() || value.ty.is_integer());
        Some(
            value.and_then(|value| super::constant::assigned(value, typing, span).ok()).ok_or_else(
                || {
                    Diagnostic::error(
                        codes::TYPE,
                        span,
                        format!("{name} needs a constant of type {}", super::spell(typing.ty)),
                    )
                    .label(name.span, "the PARAMETER")
                },
            ),
        )
    }

    pub fn declare_region(&mut self, axes: &'a [Bounds], span: Span) -> Checked {
        if !self.is_global() {
            let error = Diagnostic::error(codes::REGION, span, "only a G unit has a region");
            return Err(
                error.help("make this unit a `gsubroutine`, or move the parallel work into one")
            );
        }
        if self.region.is_some() {
            return fail(codes::REGION, span, "the unit already has a region");
        }
        if !(2..=3).contains(&axes.len()) {
            return fail(codes::REGION, span, "a region has two or three axes");
        }
        // After an error the arrays are still segment arrays.
        self.region = Some(vec![Interval::new(1, 1); axes.len()]);
        let mut region = Vec::new();
        for axis in axes {
            let mut bound = |bound: Option<&'a tree::Expr>| {
                bound.and_then(|bound| self.constant_integer(bound).ok()).ok_or_else(|| {
                    Diagnostic::error(
                        codes::REGION,
                        axis.span,
                        "the bounds of a region are integer constants",
                    )
                    .help("give the largest size with a PARAMETER, and loop over the part in use")
                })
            };
            let first = if axis.lower.is_some() { bound(axis.lower.as_ref())? } else { 1 };
            let interval = Interval::new(first, bound(axis.upper.as_ref())?);
            if interval.is_empty()
                || [interval.first, interval.last]
                    .iter()
                    .any(|bound| i32::try_from(*bound).is_err())
            {
                return fail(
                    codes::REGION,
                    axis.span,
                    "an axis of a region has at least one index, and default integers for bounds",
                );
            }
            region.push(interval);
        }
        self.region = Some(region);
        Ok(())
    }
}

pub fn with_kind(base: Type, kind: i64, span: Span) -> Checked<Type> {
    match (base, kind) {
        (Type::Integer(_), 1 | 2 | 4 | 8) => Ok(Type::Integer(kind as u8)),
        (Type::Logical(_), 1 | 2 | 4 | 8) => Ok(Type::Logical(kind as u8)),
        (Type::Real(_), 4 | 8) => Ok(Type::Real(kind as u8)),
        (Type::Complex(_), 4 | 8) => Ok(Type::Complex(kind as u8)),
        (Type::Character, 1) => Ok(base),
        (Type::Real(_) | Type::Complex(_), 10 | 16) => {
            fail(codes::UNSUPPORTED, span, "extended and quadruple precision are not supported")
        }
        _ => fail(
            codes::UNSUPPORTED,
            span,
            "this kind is not supported: integers and logicals have 1, 2, 4 or 8 bytes, and reals 4 or 8",
        ),
    }
}
