//! One connected unit: how records lie in its file, and where it stands.

use crate::device::Device;
use crate::{Direction, Error, Result};
use std::io::{BufRead, Read, SeekFrom};
use std::path::PathBuf;

/// Of a formatted or direct-access record.
pub(crate) const MAX_RECORD: usize = 1 << 30;
/// Longer unformatted records are split. Each piece stands between two copies of its length, the first negated if a
/// piece follows and the second if one precedes.
const MAX_PIECE: usize = i32::MAX as usize - 8;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub(crate) struct Connection {
    pub device: Device,
    /// As given; `None` for a scratch file or a standard stream.
    pub name: Option<PathBuf>,
    /// What tells whether two names mean one file.
    pub canonical_name: Option<PathBuf>,
    pub is_direct: bool,
    pub is_formatted: bool,
    /// Without an OPEN, the first READ or WRITE decides `is_formatted`.
    pub is_form_settled: bool,
    pub record_length: Option<usize>,
    pub blanks_are_zeros: bool,
    pub may_read: bool,
    pub may_write: bool,
    /// Of a direct-access file, counted from 1.
    pub next_record: u64,
    pub place: Place,
}

/// Where a sequential file stands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Place {
    Start,
    Within,
    /// After a record that was just written, and so is the last.
    End,
    AfterEndfile,
}

impl Connection {
    /// Sequential and formatted.
    pub fn new(device: Device) -> Connection {
        Connection {
            may_read: !matches!(device, Device::Output(_)),
            may_write: !matches!(device, Device::Input(_)),
            device,
            name: None,
            canonical_name: None,
            is_direct: false,
            is_formatted: true,
            is_form_settled: true,
            record_length: None,
            blanks_are_zeros: false,
            next_record: 1,
            place: Place::Start,
        }
    }

    /// Checks that a READ or WRITE suits the connection, and goes to its record.
    pub fn prepare(
        &mut self,
        direction: Direction,
        formatted: bool,
        record: Option<i64>,
    ) -> Result<()> {
        if !std::mem::replace(&mut self.is_form_settled, true) {
            self.is_formatted = formatted;
        }
        match direction {
            Direction::Read if !self.may_read => return Err(Error::Forbidden("reading")),
            Direction::Write if !self.may_write => return Err(Error::Forbidden("writing")),
            _ => {}
        }
        let conflict = match record {
            _ if formatted && !self.is_formatted => "the unit is open for unformatted records",
            _ if !formatted && self.is_formatted => "the unit is open for formatted records",
            None if self.is_direct => {
                return Err(Error::MissingSpecifier("a direct-access unit needs REC="));
            }
            None if self.place == Place::AfterEndfile && direction == Direction::Read => {
                return Err(Error::PastEnd);
            }
            None => return Ok(()),
            Some(_) if !self.is_direct => "REC= needs a unit that is open for direct access",
            Some(record @ 1..) => {
                self.next_record = record.unsigned_abs();
                return Ok(());
            }
            Some(record) => {
                return Err(Error::BadSpecifier { keyword: "REC", value: record.to_string() });
            }
        };
        Err(Error::Conflict(conflict))
    }

    pub fn record_limit(&self) -> usize {
        self.record_length.unwrap_or(if self.is_formatted { MAX_RECORD } else { usize::MAX })
    }

    /// Appends the next record to `record`, which is empty.
    pub fn read_record(&mut self, record: &mut Vec<u8>) -> Result<()> {
        if self.is_direct {
            return self.read_direct(record);
        }
        let place = std::mem::replace(&mut self.place, Place::Within);
        let reader = self.device.reader()?;
        if reader.fill_buf()?.is_empty() {
            self.place = Place::AfterEndfile;
            return Err(Error::EndOfFile);
        }
        if !self.is_formatted {
            return read_pieces(reader, record);
        }
        reader.take(MAX_RECORD as u64).read_until(b'\n', record)?;
        if record.len() == MAX_RECORD {
            return Err(Error::Conflict("a line of the file is longer than 1 GiB"));
        }
        record.pop_if(|byte| *byte == b'\n');
        record.pop_if(|byte| *byte == b'\r');
        if place == Place::Start && record.starts_with(BYTE_ORDER_MARK) {
            record.drain(..BYTE_ORDER_MARK.len());
        }
        Ok(())
    }

    fn read_direct(&mut self, record: &mut Vec<u8>) -> Result<()> {
        let length = self.seek_record()?;
        if self.device.reader()?.take(length as u64).read_to_end(record)? == 0 {
            return Err(Error::NoRecord(self.next_record));
        }
        self.next_record += 1;
        Ok(())
    }

    /// Returns the record's length.
    fn seek_record(&mut self) -> Result<usize> {
        let length = self.record_limit();
        let offset = (self.next_record - 1).saturating_mul(length as u64);
        self.device.disk()?.seek(SeekFrom::Start(offset))?;
        Ok(length)
    }

    pub fn write_record(&mut self, record: &mut Vec<u8>) -> Result<()> {
        if self.is_direct {
            record.resize(self.seek_record()?, if self.is_formatted { b' ' } else { 0 });
            self.next_record += 1;
            return self.device.write(record);
        }
        if self.is_formatted {
            record.push(b'\n');
            return self.append(record);
        }
        let last = record.len().saturating_sub(1) / MAX_PIECE;
        for number in 0..=last {
            let rest = &record[number * MAX_PIECE..];
            let piece = &rest[..rest.len().min(MAX_PIECE)];
            let marker =
                |negated: bool| (if negated { -1 } else { 1 } * piece.len() as i32).to_ne_bytes();
            self.append(&marker(number < last))?;
            self.append(piece)?;
            self.append(&marker(number > 0))?;
        }
        Ok(())
    }

    /// Writes to a sequential file, which then ends there.
    pub fn append(&mut self, bytes: &[u8]) -> Result<()> {
        if self.place != Place::End {
            self.truncate()?;
            self.place = Place::End;
        }
        self.device.write(bytes)
    }

    fn truncate(&mut self) -> Result<()> {
        if let Device::Disk(disk) = &mut self.device { disk.truncate() } else { Ok(()) }
    }

    pub fn rewind(&mut self) -> Result<()> {
        if self.is_direct {
            return Err(Error::BadSpecifier { keyword: "ACCESS", value: "DIRECT".into() });
        }
        // Old programs rewind their input before they read it.
        if self.place != Place::Start {
            self.device.disk()?.seek(SeekFrom::Start(0))?;
        }
        self.place = Place::Start;
        Ok(())
    }

    pub fn endfile(&mut self) -> Result<()> {
        if !self.may_write || self.is_direct {
            return Err(Error::Conflict(
                "ENDFILE needs a unit that is open for sequential writing",
            ));
        }
        if self.place == Place::AfterEndfile {
            return Err(Error::Conflict("the unit is already past the end of its file"));
        }
        self.truncate()?;
        self.place = Place::AfterEndfile;
        Ok(())
    }

    pub fn backspace(&mut self) -> Result<()> {
        if self.is_direct {
            return Err(Error::Conflict("a direct-access unit cannot be backspaced"));
        }
        if std::mem::replace(&mut self.place, Place::Within) == Place::AfterEndfile {
            return Ok(());
        }
        let start = match self.device.disk()?.position()? {
            0 => 0,
            end if self.is_formatted => self.line_start(end - 1)?,
            end => self.record_start(end)?,
        };
        if start == 0 {
            self.place = Place::Start;
        }
        self.device.disk()?.seek(SeekFrom::Start(start))
    }

    fn line_start(&mut self, mut end: u64) -> Result<u64> {
        let mut window = [0; 1024];
        while end > 0 {
            let start = end.saturating_sub(window.len() as u64);
            let window = &mut window[..(end - start) as usize];
            self.device.disk()?.seek(SeekFrom::Start(start))?;
            self.device.reader()?.read_exact(window)?;
            if let Some(newline) = window.iter().rposition(|&byte| byte == b'\n') {
                return Ok(start + newline as u64 + 1);
            }
            end = start;
        }
        Ok(0)
    }

    fn record_start(&mut self, mut end: u64) -> Result<u64> {
        loop {
            self.device.disk()?.seek(SeekFrom::Start(end.checked_sub(4).ok_or(Error::Corrupt)?))?;
            let marker = read_marker(self.device.reader()?)?;
            end = end.checked_sub(u64::from(marker.unsigned_abs()) + 8).ok_or(Error::Corrupt)?;
            if marker >= 0 {
                return Ok(end);
            }
        }
    }
}

fn read_pieces(reader: &mut dyn BufRead, record: &mut Vec<u8>) -> Result<()> {
    loop {
        let marker = read_marker(reader)?;
        reader.take(marker.unsigned_abs().into()).read_to_end(record)?;
        if read_marker(reader)?.unsigned_abs() != marker.unsigned_abs() {
            return Err(Error::Corrupt);
        }
        if marker >= 0 {
            return Ok(());
        }
    }
}

fn read_marker(reader: &mut dyn BufRead) -> Result<i32> {
    let mut bytes = [0; 4];
    match reader.read_exact(&mut bytes) {
        Err(cause) if cause.kind() == std::io::ErrorKind::UnexpectedEof => Err(Error::Corrupt),
        outcome => Ok(outcome.map(|()| i32::from_ne_bytes(bytes))?),
    }
}
