//! List-directed input.

use crate::edit::{Modes, input};
use crate::records::Records;
use crate::value::store_text;
use crate::{Error, Result, Type};

#[derive(Default)]
pub(crate) struct ListReader {
    value: Value,
    /// How many more items get `value`.
    repeats: usize,
    /// Whether a value has been read and the comma that may follow it has not.
    comma_is_due: bool,
}

#[derive(Default)]
enum Value {
    /// Leaves the item as it is.
    #[default]
    Null,
    Bare(Vec<u8>),
    Quoted(Vec<u8>),
    Pair(Vec<u8>, Vec<u8>),
}

impl ListReader {
    pub fn read(&mut self, records: &mut Records, ty: Type, item: &mut [u8]) -> Result<()> {
        if self.repeats == 0 {
            (self.repeats, self.value) = self.scan(records, ty)?;
        }
        self.repeats -= 1;
        match (&self.value, ty) {
            (Value::Null, _) => Ok(()),
            (Value::Bare(text) | Value::Quoted(text), Type::Character(_)) => {
                store_text(item, text);
                Ok(())
            }
            (Value::Bare(text), Type::Integer(_)) => {
                input::integer(text, 10, Modes::default(), item)
                    .map_err(|_| Error::bad_value(text, "an integer of this size"))
            }
            (Value::Bare(text), Type::Real(_)) => real(text, item),
            (Value::Bare(text), Type::Logical(_)) => input::logical(text, item),
            (Value::Pair(first, second), Type::Complex(kind)) => {
                let (real_part, imaginary_part) = item.split_at_mut(kind.into());
                real(first, real_part)?;
                real(second, imaginary_part)
            }
            (Value::Bare(text) | Value::Quoted(text) | Value::Pair(text, _), _) => {
                Err(Error::bad_value(text, ty.description()))
            }
        }
    }

    /// The next value and its repeat count.
    fn scan(&mut self, records: &mut Records, ty: Type) -> Result<(usize, Value)> {
        let mut first = skip_blanks(records)?;
        if first == b',' && self.comma_is_due {
            records.column += 1;
            first = skip_blanks(records)?;
        }
        self.comma_is_due = true;
        if first == b'/' {
            return Ok((usize::MAX, Value::Null));
        }
        let repeats = repeat_count(records)?;
        let value = match records.rest()?.first() {
            None => Value::Null,
            Some(&byte) if is_separator(byte) => Value::Null,
            Some(&quote @ (b'\'' | b'"')) => Value::Quoted(quoted(records, quote)?),
            Some(b'(') if matches!(ty, Type::Complex(_)) => {
                records.column += 1;
                Value::Pair(part(records, b',')?, part(records, b')')?)
            }
            Some(_) => Value::Bare(word(records, is_separator)?),
        };
        Ok((repeats, value))
    }
}

fn real(text: &[u8], item: &mut [u8]) -> Result<()> {
    let starts_well = (text.iter().find(|byte| !b"+-.".contains(byte)))
        .is_some_and(|byte| byte.is_ascii_digit() || b"iInN".contains(byte));
    if !starts_well {
        return Err(Error::bad_value(text, "a real number"));
    }
    input::real(text, 0, Modes::default(), item)
}

fn is_separator(byte: u8) -> bool {
    byte.is_ascii_whitespace() || byte == b',' || byte == b'/'
}

/// Goes to the next character that is not blank, in this record or a later one.
fn skip_blanks(records: &mut Records) -> Result<u8> {
    loop {
        let rest = records.rest()?;
        if let Some(blanks) = rest.iter().position(|byte| !byte.is_ascii_whitespace()) {
            let found = rest[blanks];
            records.column += blanks;
            return Ok(found);
        }
        records.advance()?;
    }
}

fn repeat_count(records: &mut Records) -> Result<usize> {
    let rest = records.rest()?;
    let length = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
    if length == 0 || rest.get(length) != Some(&b'*') {
        return Ok(1);
    }
    let count = String::from_utf8_lossy(&rest[..length]).parse().ok().filter(|&count| count > 0);
    let count = count.ok_or_else(|| Error::bad_value(&rest[..length], "a repeat count"))?;
    records.column += length + 1;
    Ok(count)
}

fn word(records: &mut Records, ends: impl Fn(u8) -> bool) -> Result<Vec<u8>> {
    let word: Vec<u8> = records.rest()?.iter().copied().take_while(|&byte| !ends(byte)).collect();
    records.column += word.len();
    Ok(word)
}

/// One part of a complex number, and the mark that follows it.
fn part(records: &mut Records, mark: u8) -> Result<Vec<u8>> {
    skip_blanks(records)?;
    let text = word(records, |byte| is_separator(byte) || byte == b')')?;
    if skip_blanks(records)? != mark {
        return Err(Error::bad_value(&text, "part of a complex number"));
    }
    records.column += 1;
    Ok(text)
}

fn quoted(records: &mut Records, quote: u8) -> Result<Vec<u8>> {
    let mut text = Vec::new();
    records.column += 1;
    loop {
        text.extend(word(records, |byte| byte == quote)?);
        match *records.rest()? {
            [] => records.advance()?,
            [_, next, ..] if next == quote => {
                text.push(quote);
                records.column += 2;
            }
            [_, next, ..] if !is_separator(next) => {
                return Err(Error::bad_value(&text, "text, as no separator follows its quote"));
            }
            _ => {
                records.column += 1;
                return Ok(text);
            }
        }
    }
}
