//! The record that a statement is at, in a file or in a character variable.

use crate::connection::Connection;
use crate::value::store_text;
use crate::{Direction, Error, Result};

pub(crate) enum Medium {
    Unit(i64, Box<Connection>),
    /// `used` bytes of `text` belong to the records before this one.
    Internal {
        text: Vec<u8>,
        record_length: usize,
        used: usize,
    },
}

pub(crate) struct Records {
    pub medium: Medium,
    pub direction: Direction,
    /// Counted from 0. It may lie beyond the record's end.
    pub column: usize,
    record: Vec<u8>,
    /// Whether `record` has been read.
    is_loaded: bool,
}

impl Records {
    pub fn new(medium: Medium, direction: Direction) -> Records {
        Records { medium, direction, column: 0, record: Vec::with_capacity(136), is_loaded: false }
    }

    pub fn put(&mut self, bytes: &[u8]) -> Result<()> {
        let end = self.column.saturating_add(bytes.len());
        match &self.medium {
            Medium::Unit(_, unit) if end > unit.record_limit() && unit.is_direct => {
                return Err(Error::DirectRecordFull(unit.record_limit()));
            }
            Medium::Unit(_, unit) if end > unit.record_limit() => {
                return Err(Error::RecordFull(unit.record_limit()));
            }
            Medium::Internal { record_length, .. } if end > *record_length => {
                return Err(Error::RecordFull(*record_length));
            }
            _ => {}
        }
        if self.column >= self.record.len() {
            self.record.resize(self.column, b' ');
            self.record.extend_from_slice(bytes);
        } else {
            self.record.resize(self.record.len().max(end), b' ');
            self.record[self.column..end].copy_from_slice(bytes);
        }
        self.column = end;
        Ok(())
    }

    /// What is left of the record that is being read.
    pub fn rest(&mut self) -> Result<&[u8]> {
        if !self.is_loaded {
            match &mut self.medium {
                Medium::Unit(_, unit) => unit.read_record(&mut self.record)?,
                Medium::Internal { text, record_length, used } => {
                    self.record.extend_from_slice(internal_record(text, *used, *record_length)?);
                }
            }
            self.is_loaded = true;
        }
        Ok(self.record.get(self.column..).unwrap_or_default())
    }

    /// A field, cut short where the record ends.
    pub fn take(&mut self, width: usize) -> Result<&[u8]> {
        let length = self.rest()?.len().min(width);
        Ok(self.pass(length, width))
    }

    /// A field that a comma may end early.
    pub fn take_until_comma(&mut self, width: usize) -> Result<&[u8]> {
        match self.rest()?.iter().take(width).position(|&byte| byte == b',') {
            Some(length) => Ok(self.pass(length, length + 1)),
            None => self.take(width),
        }
    }

    /// Moves on by `columns`, and returns the first `length` of them.
    fn pass(&mut self, length: usize, columns: usize) -> &[u8] {
        let start = self.column.min(self.record.len());
        self.column += columns;
        &self.record[start..start + length]
    }

    /// Reads unformatted bytes.
    pub fn fill(&mut self, items: &mut [u8]) -> Result<()> {
        let bytes = self.take(items.len())?;
        let length = bytes.len();
        items[..length].copy_from_slice(bytes);
        if length < items.len() { Err(Error::ShortRecord(self.record.len())) } else { Ok(()) }
    }

    /// Ends this record.
    pub fn advance(&mut self) -> Result<()> {
        match (&mut self.medium, self.direction) {
            (Medium::Unit(_, unit), Direction::Write) => unit.write_record(&mut self.record)?,
            (Medium::Unit(..), Direction::Read) => self.rest().map(drop)?,
            (Medium::Internal { text, record_length, used }, direction) => {
                if direction == Direction::Write {
                    store_text(internal_record(text, *used, *record_length)?, &self.record);
                }
                *used += *record_length;
            }
        }
        self.record.clear();
        (self.column, self.is_loaded) = (0, false);
        Ok(())
    }

    /// Ends the statement, but not the line that it writes.
    pub fn leave_line_open(&mut self) -> Result<()> {
        match &mut self.medium {
            Medium::Unit(_, unit) if self.direction == Direction::Write && !unit.is_direct => {
                unit.append(&self.record)
            }
            _ => self.advance(),
        }
    }
}

fn internal_record(text: &mut [u8], start: usize, length: usize) -> Result<&mut [u8]> {
    text.get_mut(start..start + length).filter(|_| length > 0).ok_or(Error::EndOfFile)
}
