//! Input and output statements.

use super::construct::RealRange;
use super::expression::{convert, is_logical, is_text, mismatch};
use super::scope::Scope;
use super::{Checked, action, fail};
use crate::codes;
use crate::syntax::tree::{self, Kind, Name, Specifier};
use adetran_ir::*;

type Fits = (fn(Type) -> bool, &'static str);
const TEXT: Fits = (is_text, "characters");
const INTEGER: Fits = (Type::is_integer, "an integer");
const LOGICAL: Fits = (is_logical, "a logical variable");

/// The specifiers that a statement reads, apart from the unit and the format.
fn settings(verb: Verb) -> &'static [(&'static str, Fits)] {
    match verb {
        Verb::Read | Verb::Write => &[("rec", INTEGER)],
        Verb::Open => &[
            ("file", TEXT),
            ("status", TEXT),
            ("access", TEXT),
            ("form", TEXT),
            ("recl", INTEGER),
            ("blank", TEXT),
            ("position", TEXT),
            ("action", TEXT),
        ],
        Verb::Close => &[("status", TEXT)],
        Verb::Inquire => &[("file", TEXT)],
        Verb::Rewind | Verb::Backspace | Verb::Endfile => &[],
    }
}

const ANSWERS: [(&str, Fits); 14] = [
    ("exist", LOGICAL),
    ("opened", LOGICAL),
    ("named", LOGICAL),
    ("number", INTEGER),
    ("recl", INTEGER),
    ("nextrec", INTEGER),
    ("name", TEXT),
    ("access", TEXT),
    ("sequential", TEXT),
    ("direct", TEXT),
    ("form", TEXT),
    ("formatted", TEXT),
    ("unformatted", TEXT),
    ("blank", TEXT),
];

pub fn blank(verb: Verb) -> Io {
    Io {
        verb,
        unit: None,
        format: None,
        settings: Vec::new(),
        answers: Vec::new(),
        items: Vec::new(),
        status: None,
        survives_error: false,
        survives_end: false,
    }
}

/// What is left to do around the statement itself.
#[derive(Default)]
struct Extras<'a> {
    on_error: Option<tree::Label>,
    on_end: Option<tree::Label>,
    /// A variable that holds the label of the format.
    assigned_format: Option<&'a Name>,
}

impl<'a> Scope<'a> {
    pub fn io(
        &mut self,
        verb: Verb,
        specifiers: &'a [Specifier],
        items: &'a [tree::Item],
    ) -> Checked {
        let (mut io, mut extras) = (blank(verb), Extras::default());
        for (position, specifier) in specifiers.iter().enumerate() {
            let keyword = &specifier.keyword;
            if specifiers[..position].iter().any(|earlier| earlier.keyword.text == keyword.text) {
                return fail(codes::SPECIFIER, keyword.span, format!("{keyword} is given twice"));
            }
            self.specifier(specifier, &mut io, &mut extras)?;
        }
        self.check_combination(&io, &extras)?;
        io.items = self.items(items, verb)?;

        io.survives_error = io.status.is_some() || extras.on_error.is_some();
        io.survives_end = verb == Verb::Read && (io.status.is_some() || extras.on_end.is_some());
        if io.status.is_none() && (io.survives_error || io.survives_end) {
            io.status = Some(self.temporary("status", Type::INTEGER, None));
        }
        let status = io.status.clone().map(|status| status.load(self.program()));
        match extras.assigned_format {
            Some(name) => self.with_assigned_format(name, &io)?,
            None => self.emit(StmtKind::Io(Box::new(io))),
        }
        for (label, sign) in [(extras.on_end, Op::Less), (extras.on_error, Op::Greater)] {
            if let Some((label, status)) = label.zip(status.clone()) {
                self.jump_if(Expr::binary(sign, status, Expr::integer(0)), label)?;
            }
        }
        Ok(())
    }

    fn check_combination(&self, io: &Io, extras: &Extras) -> Checked {
        let has = |keyword| io.settings.iter().any(|(known, _)| *known == keyword);
        let is_internal = matches!(io.unit, Some(Unit::Internal(_)));
        let problem = match io.verb {
            Verb::Inquire if io.unit.is_some() == has("file") => {
                "INQUIRE needs either a unit or a file"
            }
            _ if io.unit.is_none() && io.verb != Verb::Inquire => "the statement needs a unit",
            _ if is_internal && io.format.is_none() && extras.assigned_format.is_none() => {
                "an internal file needs a format"
            }
            _ if has("rec") && (is_internal || io.format == Some(Format::ListDirected)) => {
                "`rec` goes with neither an internal file nor the format `*`"
            }
            _ => return Ok(()),
        };
        fail(codes::SPECIFIER, self.span, problem)
    }

    fn specifier(
        &mut self,
        Specifier { keyword, value }: &'a Specifier,
        io: &mut Io,
        extras: &mut Extras<'a>,
    ) -> Checked {
        let transfers = matches!(io.verb, Verb::Read | Verb::Write);
        let label = |value: &tree::Expr| {
            value
                .as_label()
                .ok_or_else(|| Diagnostic::error(codes::LABEL, value.span, "expected a label"))
        };
        let find = |table: &[(&'static str, Fits)]| {
            table.iter().copied().find(|(known, _)| *known == keyword.text)
        };
        match (keyword.text.as_str(), value) {
            ("unit", None) if transfers => io.unit = Some(Unit::Standard),
            ("fmt", None) if transfers => io.format = Some(Format::ListDirected),
            (_, None) => {
                return fail(
                    codes::SPECIFIER,
                    keyword.span,
                    "`*` stands only for the unit or the format of a READ or a WRITE",
                );
            }
            ("unit", Some(value)) => io.unit = Some(self.unit_specifier(value, transfers)?),
            ("fmt", Some(value)) if transfers => io.format = self.format(value, extras)?,
            ("err", Some(value)) => extras.on_error = Some(label(value)?),
            ("end", Some(value)) if io.verb == Verb::Read => extras.on_end = Some(label(value)?),
            ("iostat", Some(value)) => io.status = Some(self.answer(value, INTEGER)?),
            (_, Some(value)) => match (find(settings(io.verb)), find(&ANSWERS)) {
                (Some((keyword, (fits, wanted))), _) => {
                    io.settings.push((keyword, self.value_that(value, fits, wanted)?))
                }
                (_, Some((keyword, fits))) if io.verb == Verb::Inquire => {
                    io.answers.push((keyword, self.answer(value, fits)?))
                }
                _ => {
                    return fail(
                        codes::SPECIFIER,
                        keyword.span,
                        format!("the specifier {keyword} is not supported in this statement"),
                    );
                }
            },
        }
        Ok(())
    }

    fn answer(&mut self, value: &'a tree::Expr, (fits, wanted): Fits) -> Checked<Ref> {
        let reference = self.designator(value)?;
        let place = self.scalar(reference)?;
        match self.program()[place.var].ty {
            ty if fits(ty) => Ok(place),
            ty => Err(mismatch(wanted, ty, value.span)),
        }
    }

    /// The reference that a value is, if it names characters in storage.
    fn stored_text(&mut self, value: &'a tree::Expr) -> Checked<Option<Ref>> {
        match self.as_storage(value) {
            Some(reference) if is_text(self.typing(&reference.name)?.ty) => {
                self.place(reference).map(Some)
            }
            _ => Ok(None),
        }
    }

    fn unit_specifier(&mut self, value: &'a tree::Expr, transfers: bool) -> Checked<Unit> {
        match self.stored_text(value)?.filter(|_| transfers) {
            Some(place) => self.of_known_size(place).map(Unit::Internal),
            None => self.integer(value).map(Unit::Number),
        }
    }

    fn format(
        &mut self,
        value: &'a tree::Expr,
        extras: &mut Extras<'a>,
    ) -> Checked<Option<Format>> {
        if let Some(label) = value.as_label() {
            return self.labelled_format(label).map(Some);
        }
        if let Some(place) = self.stored_text(value)? {
            return Ok(Some(match self.is_whole_array(&place) {
                true => Format::Array(self.of_known_size(place)?),
                false => Format::Text(place.load(self.program())),
            }));
        }
        if let Some(name) = value.as_name().filter(|_| self.as_storage(value).is_some()) {
            if !self.symbol(name).lists.is_empty() {
                return fail(
                    codes::UNSUPPORTED,
                    value.span,
                    "formats in numeric arrays are not supported; use a character variable",
                );
            }
            extras.assigned_format = Some(name);
            return Ok(None);
        }
        self.value_that(value, is_text, "a format").map(|format| Some(Format::Text(format)))
    }

    fn labelled_format(&mut self, label: tree::Label) -> Checked<Format> {
        let statement = self.labelled_statement(label)?;
        match &statement.kind {
            Kind::Format(format) => Ok(Format::Text(Expr::constant(
                self.copied(Constant::Text(format.clone()))?,
                Type::Character,
            ))),
            _ => Err(Diagnostic::error(
                codes::LABEL,
                label.span,
                format!("the statement with label {} is not a FORMAT", label.number),
            )
            .label(statement.span, "this statement")),
        }
    }

    /// One copy of the statement for each format that the variable could stand for.
    fn with_assigned_format(&mut self, name: &'a Name, io: &Io) -> Checked {
        let holder = self.label_holder(name)?.load(self.program());
        let mut operations = 0;
        each_operand(&[StmtKind::Io(Box::new(io.clone())).at(self.span)], &mut |_| operations += 1);
        let formats = self.assigned_labels(|kind| matches!(kind, Kind::Format(_)), operations)?;
        if formats.is_empty() {
            return fail(
                codes::LABEL,
                name.span,
                format!("no ASSIGN statement gives {name} the label of a FORMAT"),
            );
        }
        let done = self.program().new_label();
        for label in formats {
            let copy = StmtKind::Io(Box::new(Io {
                format: Some(self.labelled_format(label)?),
                ..io.clone()
            }));
            let is_held =
                Expr::binary(Op::Equal, holder.clone(), Expr::integer(label.number.into()));
            self.emit(StmtKind::If(
                is_held,
                vec![copy.at(self.span), StmtKind::Goto(done).at(self.span)],
                Vec::new(),
            ));
        }
        self.emit(action::no_label(name));
        self.emit(StmtKind::Label(done));
        Ok(())
    }

    fn is_whole_array(&self, place: &Ref) -> bool {
        place.subscripts.is_empty() && self.globals.program[place.var].is_array()
    }

    fn of_known_size(&self, place: Ref) -> Checked<Ref> {
        let variable = &self.globals.program[place.var];
        if place.subscripts.is_empty() && variable.dims.iter().any(|dim| dim.upper.is_none()) {
            let error = Diagnostic::error(
                codes::SUBSCRIPTS,
                place.span,
                format!("the size of `{}` is not known", variable.name),
            );
            return Err(error
                .label(variable.span, "its last bound is `*`")
                .help("name its elements with an implied DO"));
        }
        Ok(place)
    }

    fn items(&mut self, written: &'a [tree::Item], verb: Verb) -> Checked<Vec<Item>> {
        let mut items = Vec::new();
        for (position, item) in written.iter().enumerate() {
            let before = self.out.len();
            items.push(match item {
                tree::Item::Value(value) => self.item(value, verb)?,
                tree::Item::Loop(inner, range) => self.implied_do(inner, range, verb)?,
            });
            if verb == Verb::Read && position > 0 && self.out.len() > before {
                return Err(self.too_intricate());
            }
        }
        Ok(items)
    }

    fn item(&mut self, value: &'a tree::Expr, verb: Verb) -> Checked<Item> {
        let reference = match self.as_storage(value) {
            Some(reference) => reference,
            None if verb == Verb::Read => self.designator(value)?,
            None => return self.expression(value).map(Item::Value),
        };
        let place = self.place(reference)?;
        if verb == Verb::Read || self.is_whole_array(&place) {
            return self.of_known_size(place).map(Item::Place);
        }
        Ok(Item::Value(place.load(self.program())))
    }

    fn implied_do(
        &mut self,
        inner: &'a [tree::Item],
        written: &'a tree::Range,
        verb: Verb,
    ) -> Checked<Item> {
        let index = self.scalar_named(&written.index)?;
        let (range, binding) = if self.program()[index.var].ty.is_integer() {
            (self.range(index.var, written)?, None)
        } else {
            let RealRange { trips, first, step } = self.real_range(&index, written)?;
            let trip = self.program().new_scalar("trip", Type::INTEGER);
            let value = first + convert(Expr::variable(trip, self.program()), step.ty) * step;
            (
                Range::new(trip, Expr::integer(0), trips - 1),
                Some((written.index.text.as_str(), value)),
            )
        };
        match self.capture(|scope| scope.with_bindings(binding, |scope| scope.items(inner, verb))) {
            (ahead, items) if ahead.is_empty() => Ok(Item::Loop(range, items?)),
            _ => Err(self.too_intricate()),
        }
    }

    /// For an item that needs values computed ahead of the statement, but may depend on what the statement changes.
    fn too_intricate(&self) -> Diagnostic {
        let message = "this I/O list is not supported: it nests a real implied DO, or gives a statement function a call or characters to work on";
        Diagnostic::error(codes::UNSUPPORTED, self.span, message)
            .help("compute the values into an array first")
    }
}
