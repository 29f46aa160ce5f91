//! Transfers under the control of a format.

pub(crate) mod input;
pub(crate) mod output;
pub(crate) mod real;

use crate::format::{Control, Cursor, Field, Format, Notation};
use crate::records::Records;
use crate::value::{load_bits, load_integer, load_real, store_text};
use crate::{Direction, Error, Result, Type};
use std::sync::Arc;

/// What descriptors have set for the rest of the statement.
#[derive(Clone, Copy, Default)]
pub(crate) struct Modes {
    pub scale: i32,
    pub plus_signs: bool,
    pub blanks_are_zeros: bool,
    pub stay_on_line: bool,
}

pub(crate) struct Editor {
    cursor: Cursor,
    modes: Modes,
    /// Reused for each field.
    text: Vec<u8>,
}

impl Editor {
    pub fn new(format: Arc<Format>, blanks_are_zeros: bool) -> Editor {
        let modes = Modes { blanks_are_zeros, ..Modes::default() };
        Editor { cursor: Cursor::new(format), modes, text: Vec::new() }
    }

    pub fn write(&mut self, records: &mut Records, ty: Type, item: &[u8]) -> Result<()> {
        let field = self.next_field(records, ty)?;
        let text = &mut self.text;
        text.clear();
        match field {
            Field::Integer { radix: 10, width, least_digits } => {
                output::integer(text, load_integer(item), least_digits, self.modes.plus_signs);
                output::justify(text, width);
            }
            Field::Integer { radix, width, least_digits } => {
                output::digits(text, load_bits(item), radix, least_digits);
                output::justify(text, width);
            }
            Field::Real(field) => {
                real::write(text, load_real(item), item.len(), field, self.modes)?
            }
            Field::Logical(width) => {
                text.push(output::logical(item));
                output::justify(text, width);
            }
            Field::Text(width) => {
                let width = width.unwrap_or(item.len());
                text.resize(width.saturating_sub(item.len()), b' ');
                text.extend_from_slice(&item[..width.min(item.len())]);
            }
        }
        records.put(text)
    }

    pub fn read(&mut self, records: &mut Records, ty: Type, item: &mut [u8]) -> Result<()> {
        match self.next_field(records, ty)? {
            Field::Integer { radix, width, .. } => {
                input::integer(number_field(records, width)?, radix, self.modes, item)
            }
            Field::Real(field) => {
                input::real(number_field(records, field.width)?, field.digits, self.modes, item)
            }
            Field::Logical(width) => input::logical(number_field(records, width)?, item),
            Field::Text(width) => {
                let text = records.take(width.unwrap_or(item.len()))?;
                store_text(item, &text[text.len().saturating_sub(item.len())..]);
                Ok(())
            }
        }
    }

    pub fn finish(&mut self, records: &mut Records) -> Result<()> {
        self.cursor.obey_controls(|control| obey(control, &mut self.modes, records))?;
        if self.modes.stay_on_line { records.leave_line_open() } else { records.advance() }
    }

    fn next_field(&mut self, records: &mut Records, ty: Type) -> Result<Field> {
        let field = self.cursor.next_field(|control| obey(control, &mut self.modes, records))?;
        suit(field, ty)
    }
}

/// What `field` means for an item of this type.
fn suit(field: Field, ty: Type) -> Result<Field> {
    let wanted = match (field, ty) {
        (Field::Text(_), _)
        | (Field::Integer { .. }, Type::Integer(_))
        | (Field::Integer { radix: 2 | 8 | 16, .. }, Type::Real(_) | Type::Logical(_))
        | (Field::Integer { radix: 2 | 8 | 16, .. }, Type::Character(1))
        | (Field::Real(_), Type::Real(_))
        | (Field::Logical(_), Type::Logical(_) | Type::Integer(_)) => return Ok(field),
        (Field::Real(real), _) if real.notation == Notation::General => {
            return Ok(match ty {
                Type::Integer(_) => {
                    Field::Integer { radix: 10, width: real.width, least_digits: 1 }
                }
                Type::Logical(_) => Field::Logical(real.width),
                _ => Field::Text(Some(real.width).filter(|&width| width > 0)),
            });
        }
        (Field::Integer { .. }, _) => Type::Integer(4),
        (Field::Real(_), _) => Type::Real(4),
        (Field::Logical(_), _) => Type::Logical(4),
    };
    let (wanted, found) = (wanted.description(), ty.description());
    Err(Error::Mismatch(format!("the format expects {wanted}, but the item is {found}")))
}

fn number_field(records: &mut Records, width: usize) -> Result<&[u8]> {
    if width == 0 {
        return Err(Error::Mismatch("a field that is read needs a width above zero".into()));
    }
    records.take_until_comma(width)
}

fn obey(control: &Control, modes: &mut Modes, records: &mut Records) -> Result<()> {
    match *control {
        Control::Text(ref text) if records.direction == Direction::Write => records.put(text)?,
        Control::Text(_) => {
            return Err(Error::Mismatch("a format for reading cannot hold text".into()));
        }
        Control::Tab(column) => records.column = column,
        Control::Left(count) => records.column = records.column.saturating_sub(count),
        Control::Right(count) => records.column = records.column.saturating_add(count),
        Control::NextRecords(count) => (0..count).try_for_each(|_| records.advance())?,
        Control::Scale(scale) => modes.scale = scale,
        Control::PlusSigns(on) => modes.plus_signs = on,
        Control::BlanksAreZeros(on) => modes.blanks_are_zeros = on,
        Control::StayOnLine => modes.stay_on_line = true,
    }
    Ok(())
}
