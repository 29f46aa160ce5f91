//! READ and WRITE statements.

use crate::edit::Editor;
use crate::list::{ListReader, ListWriter};
use crate::records::{Medium, Records};
use crate::{Error, Result, STANDARD_INPUT, STANDARD_OUTPUT, Type, Units};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Read,
    Write,
}

#[derive(Clone, Debug)]
pub enum Target {
    /// `record` is the value of `REC=`.
    Unit { number: i64, record: Option<i64> },
    /// A copy of a character variable or array.
    Internal { text: Vec<u8>, record_length: usize },
}

#[derive(Clone, Copy, Debug)]
pub enum Editing<'a> {
    Unformatted,
    ListDirected,
    /// With its parentheses.
    Format(&'a [u8]),
}

/// A statement under way. It holds its unit until [`Units::end`], so statements on other units may run meanwhile.
/// After a failure it ignores further items, and `end` returns the error.
pub struct Transfer {
    records: Records,
    style: Style,
    failure: Option<Error>,
}

enum Style {
    Unformatted,
    Edited(Editor),
    ListInput(ListReader),
    ListOutput(ListWriter),
}

impl Transfer {
    /// Writes one item, or several that lie side by side. Returns whether the statement is still sound.
    pub fn write(&mut self, ty: Type, items: &[u8]) -> bool {
        self.attempt(|style, records| match style {
            Style::Unformatted => records.put(items),
            Style::Edited(editor) => (ty.part().items(items.len()))
                .try_for_each(|item| editor.write(records, ty.part(), &items[item])),
            Style::ListOutput(list) => {
                ty.items(items.len()).try_for_each(|item| list.write(records, ty, &items[item]))
            }
            Style::ListInput(_) => Err(Error::Forbidden("writing")),
        })
    }

    /// Reads one item, or several that lie side by side. Returns whether the statement is still sound.
    pub fn read(&mut self, ty: Type, items: &mut [u8]) -> bool {
        self.attempt(|style, records| match style {
            Style::Unformatted => records.fill(items),
            Style::Edited(editor) => (ty.part().items(items.len()))
                .try_for_each(|item| editor.read(records, ty.part(), &mut items[item])),
            Style::ListInput(list) => {
                ty.items(items.len()).try_for_each(|item| list.read(records, ty, &mut items[item]))
            }
            Style::ListOutput(_) => Err(Error::Forbidden("reading")),
        })
    }

    fn attempt(&mut self, step: impl FnOnce(&mut Style, &mut Records) -> Result<()>) -> bool {
        if self.failure.is_none() {
            self.failure = step(&mut self.style, &mut self.records).err();
        }
        self.failure.is_none()
    }
}

impl Units {
    /// A unit that is not open is connected to the file `fort.N`.
    pub fn begin(
        &mut self,
        direction: Direction,
        target: Target,
        editing: Editing,
    ) -> Result<Transfer> {
        let format =
            if let Editing::Format(text) = editing { Some(self.format(text)?) } else { None };
        let formatted = !matches!(editing, Editing::Unformatted);
        let medium = match target {
            Target::Internal { text, record_length } => {
                Medium::Internal { text, record_length, used: 0 }
            }
            Target::Unit { number, record } => {
                if number == STANDARD_INPUT {
                    // A prompt shows before the program waits for the answer.
                    self.flush_unit(STANDARD_OUTPUT)?;
                }
                self.connected(number)?.prepare(direction, formatted, record)?;
                Medium::Unit(number, self.lend(number)?)
            }
        };
        let blanks_are_zeros = matches!(&medium, Medium::Unit(_, unit) if unit.blanks_are_zeros);
        let style = match (format, direction) {
            (Some(format), _) => Style::Edited(Editor::new(format, blanks_are_zeros)),
            _ if !formatted => Style::Unformatted,
            (None, Direction::Read) => Style::ListInput(ListReader::default()),
            (None, Direction::Write) => Style::ListOutput(ListWriter::default()),
        };
        Ok(Transfer { records: Records::new(medium, direction), style, failure: None })
    }

    /// Returns the new contents of an internal file, all of it, and otherwise nothing.
    pub fn end(&mut self, mut transfer: Transfer) -> Result<Vec<u8>> {
        transfer.attempt(|style, records| match style {
            Style::Edited(editor) => editor.finish(records),
            _ => records.advance(),
        });
        let text = match transfer.records.medium {
            Medium::Internal { text, .. } => text,
            Medium::Unit(number, connection) => {
                self.connections.insert(number, Some(connection));
                Vec::new()
            }
        };
        transfer.failure.map_or(Ok(text), Err)
    }
}
