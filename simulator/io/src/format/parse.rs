//! Reads a format. Blanks mean nothing outside text, and commas are optional, as in gfortran.

use super::{Control, Field, Format, FormatError, Notation, RealField, Step};
use crate::error::excerpt;

const MAX_WIDTH: usize = 1_000_000;
/// Of digit counts and scale factors.
const MAX_DIGITS: usize = 1_000;
const MAX_REPEAT: usize = i32::MAX as usize;
const MAX_DEPTH: usize = 100;
/// How many columns, records and descriptors a format may go through without taking an item.
const MAX_IDLE_WORK: usize = 10_000_000;

type Parsed<T> = Result<T, &'static str>;

pub(crate) fn parse(text: &[u8]) -> Result<Format, FormatError> {
    let mut parser = Parser { text, next: 0, format: Format::default() };
    match parser.whole() {
        Ok(()) => Ok(parser.format),
        Err(problem) => Err(FormatError {
            problem,
            offset: parser.next.min(text.len().saturating_sub(1)),
            format: excerpt(text.trim_ascii_end()),
        }),
    }
}

struct Parser<'a> {
    text: &'a [u8],
    next: usize,
    format: Format,
}

/// What one pass through a group does.
#[derive(Default)]
struct Effort {
    takes_items: bool,
    idle_work: usize,
}

impl Parser<'_> {
    fn whole(&mut self) -> Parsed<()> {
        if !self.eat(b'(') {
            return Err("expected `(`");
        }
        self.format.reversion = Some(0);
        self.group(0)?;
        let steps = &self.format.steps;
        self.format.reversion = (self.format.reversion)
            .filter(|&start| steps[start..].iter().any(|step| matches!(step, Step::Field { .. })));
        Ok(())
    }

    /// Up to and including the closing parenthesis.
    fn group(&mut self, depth: usize) -> Parsed<Effort> {
        if depth > MAX_DEPTH {
            return Err("groups are nested more than 100 deep");
        }
        let mut total = Effort::default();
        while !self.eat(b')') {
            if self.eat(b',') {
                continue;
            }
            let effort = self.entry(depth)?;
            total.takes_items |= effort.takes_items;
            total.idle_work = total.idle_work.saturating_add(effort.idle_work);
            if total.idle_work > MAX_IDLE_WORK {
                return Err("more than 10,000,000 columns or records pass without an item");
            }
        }
        Ok(total)
    }

    fn entry(&mut self, depth: usize) -> Parsed<Effort> {
        let negative = self.eat(b'-');
        let signed = negative || self.eat(b'+');
        let unlimited = !signed && self.eat(b'*');
        let count = if unlimited { Some(usize::MAX) } else { self.number()? };
        if !unlimited && self.eat(b'P') {
            let scale = within_digits(count.ok_or("expected a scale factor before P")?)? as i32;
            return Ok(self.control(Control::Scale(if negative { -scale } else { scale })));
        }
        if signed {
            return Err("expected P after a signed number");
        }
        if count == Some(0) {
            return Err("a count cannot be zero");
        }
        let repeat = count.unwrap_or(1);
        if self.eat(b'(') {
            return self.repeated_group(repeat, depth);
        }
        if unlimited {
            return Err("expected `(` after `*`");
        }
        if let Some(control) = self.counted_control(count)? {
            return Ok(self.control(control));
        }
        if count.is_none() {
            if self.eat(b':') {
                self.format.steps.push(Step::Colon);
                return Ok(Effort { takes_items: false, idle_work: 1 });
            }
            if let Some(control) = self.plain_control()? {
                return Ok(self.control(control));
            }
        }
        let field = self.field()?;
        self.format.steps.push(Step::Field { repeat, field });
        Ok(Effort { takes_items: true, idle_work: 0 })
    }

    fn repeated_group(&mut self, repeat: usize, depth: usize) -> Parsed<Effort> {
        if depth == 0 {
            self.format.reversion = Some(self.format.steps.len());
        }
        self.format.steps.push(Step::Open { repeat });
        let mut effort = self.group(depth + 1)?;
        self.format.steps.push(Step::Close);
        if !effort.takes_items {
            effort.idle_work = (effort.idle_work + 1).saturating_mul(repeat);
        }
        Ok(effort)
    }

    fn control(&mut self, control: Control) -> Effort {
        let idle_work = match &control {
            Control::Text(text) => text.len().max(1),
            Control::Right(count) | Control::NextRecords(count) => *count,
            Control::Tab(column) => column + 1,
            _ => 1,
        };
        self.format.steps.push(Step::Control(control));
        Effort { takes_items: false, idle_work }
    }

    fn counted_control(&mut self, count: Option<usize>) -> Parsed<Option<Control>> {
        Ok(Some(if self.eat(b'X') {
            Control::Right(count.unwrap_or(1))
        } else if self.eat(b'/') {
            Control::NextRecords(count.unwrap_or(1))
        } else if self.eat(b'H') {
            let length = count.ok_or("expected a length before H")?;
            let text = self.text[self.next..].get(..length).ok_or("the H text is cut short")?;
            self.next += length;
            Control::Text(text.to_vec())
        } else {
            return Ok(None);
        }))
    }

    fn plain_control(&mut self) -> Parsed<Option<Control>> {
        Ok(Some(if let Some(quote @ (b'\'' | b'"')) = self.peek() {
            Control::Text(self.quoted(quote)?)
        } else if self.eat(b'$') {
            Control::StayOnLine
        } else if self.eat_all(b"TL") {
            Control::Left(self.positive_width()?)
        } else if self.eat_all(b"TR") {
            Control::Right(self.positive_width()?)
        } else if self.eat(b'T') {
            Control::Tab(self.positive_width()? - 1)
        } else if self.eat_all(b"SP") {
            Control::PlusSigns(true)
        } else if self.eat_all(b"SS") || self.eat(b'S') {
            Control::PlusSigns(false)
        } else if self.eat_all(b"BN") {
            Control::BlanksAreZeros(false)
        } else if self.eat_all(b"BZ") {
            Control::BlanksAreZeros(true)
        } else {
            return Ok(None);
        }))
    }

    fn quoted(&mut self, quote: u8) -> Parsed<Vec<u8>> {
        let mut text = Vec::new();
        loop {
            let rest = &self.text[self.next + 1..];
            let length =
                rest.iter().position(|&byte| byte == quote).ok_or("the text is not closed")?;
            text.extend_from_slice(&rest[..length]);
            self.next += length + 2;
            if self.text.get(self.next) != Some(&quote) {
                return Ok(text);
            }
            text.push(quote);
        }
    }

    fn field(&mut self) -> Parsed<Field> {
        for (letter, radix) in [(b'I', 10), (b'B', 2), (b'O', 8), (b'Z', 16)] {
            if self.eat(letter) {
                let width = self.width()?;
                let least_digits = if self.eat(b'.') { self.digit_count()? } else { 1 };
                return Ok(Field::Integer { radix, width, least_digits });
            }
        }
        for (letters, notation) in [
            ("F", Notation::Fixed),
            ("ES", Notation::Scientific),
            ("EN", Notation::Engineering),
            ("E", Notation::Exponent(b'E')),
            ("D", Notation::Exponent(b'D')),
            ("G", Notation::General),
        ] {
            if self.eat_all(letters.as_bytes()) {
                return self.real_field(notation).map(Field::Real);
            }
        }
        if self.eat(b'L') {
            Ok(Field::Logical(self.optional_width()?.unwrap_or(1)))
        } else if self.eat(b'A') {
            Ok(Field::Text(self.optional_width()?))
        } else if self.peek().is_none() {
            Err("expected `)`")
        } else {
            Err("expected an edit descriptor")
        }
    }

    fn real_field(&mut self, notation: Notation) -> Parsed<RealField> {
        let may_shrink = matches!(notation, Notation::Fixed | Notation::General);
        let width = if may_shrink { self.width()? } else { self.positive_width()? };
        let digits = if self.eat(b'.') {
            self.digit_count()?
        } else if notation == Notation::Fixed || (notation == Notation::General && width == 0) {
            0
        } else {
            return Err("expected `.` and a number of digits");
        };
        let has_exponent = notation != Notation::Fixed && self.eat(b'E');
        let exponent_digits = has_exponent.then(|| self.digit_count()).transpose()?;
        Ok(RealField { notation, width, digits, exponent_digits })
    }

    fn width(&mut self) -> Parsed<usize> {
        let width = self.number()?.ok_or("expected a width")?;
        if width > MAX_WIDTH { Err("a width is at most 1,000,000") } else { Ok(width) }
    }

    fn positive_width(&mut self) -> Parsed<usize> {
        Some(self.width()?).filter(|&width| width > 0).ok_or("this width cannot be zero")
    }

    fn optional_width(&mut self) -> Parsed<Option<usize>> {
        let has_width = self.peek().is_some_and(|byte| byte.is_ascii_digit());
        has_width.then(|| self.positive_width()).transpose()
    }

    fn digit_count(&mut self) -> Parsed<usize> {
        within_digits(self.number()?.ok_or("expected a number of digits")?)
    }

    fn number(&mut self) -> Parsed<Option<usize>> {
        let mut number: Option<usize> = None;
        while let Some(digit @ b'0'..=b'9') = self.peek() {
            let value =
                number.unwrap_or(0).saturating_mul(10).saturating_add((digit - b'0').into());
            if value > MAX_REPEAT {
                return Err("a number is at most 2,147,483,647");
            }
            number = Some(value);
            self.next += 1;
        }
        Ok(number)
    }

    /// The next character that is not blank, in upper case.
    fn peek(&mut self) -> Option<u8> {
        while let Some(b' ' | b'\t') = self.text.get(self.next) {
            self.next += 1;
        }
        self.text.get(self.next).map(u8::to_ascii_uppercase)
    }

    fn eat(&mut self, wanted: u8) -> bool {
        let found = self.peek() == Some(wanted);
        self.next += usize::from(found);
        found
    }

    fn eat_all(&mut self, wanted: &[u8]) -> bool {
        let start = self.next;
        let found = wanted.iter().all(|&letter| self.eat(letter));
        if !found {
            self.next = start;
        }
        found
    }
}

fn within_digits(count: usize) -> Parsed<usize> {
    if count > MAX_DIGITS {
        Err("a number of digits or a scale factor is at most 1,000")
    } else {
        Ok(count)
    }
}
