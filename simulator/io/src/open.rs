//! OPEN and CLOSE.

use crate::connection::{Connection, MAX_RECORD, Place};
use crate::device::{Device, Disk};
use crate::error::excerpt;
use crate::units::is_unit_number;
use crate::{Error, Result, Units};
use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{ErrorKind, SeekFrom};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// The specifiers of an OPEN or CLOSE.
#[derive(Clone, Debug, Default)]
pub struct Specifiers {
    /// `RECL=`, in bytes.
    pub record_length: Option<i64>,
    texts: HashMap<String, Vec<u8>>,
}

impl Specifiers {
    /// `keyword` is `file`, `status`, `access`, `form`, `blank`, `position` or `action`.
    pub fn set_text(&mut self, keyword: &str, value: &[u8]) {
        self.texts.insert(keyword.to_ascii_uppercase(), value.trim_ascii_end().to_vec());
    }

    fn choice(
        &self,
        keyword: &'static str,
        choices: &[&'static str],
    ) -> Result<Option<&'static str>> {
        let Some(value) = self.texts.get(keyword) else { return Ok(None) };
        match choices.iter().find(|choice| value.eq_ignore_ascii_case(choice.as_bytes())) {
            Some(choice) => Ok(Some(choice)),
            None => Err(Error::BadSpecifier { keyword, value: excerpt(value) }),
        }
    }
}

/// The checked specifiers of an OPEN.
struct Request {
    file: Option<PathBuf>,
    status: Option<&'static str>,
    is_direct: Option<bool>,
    is_formatted: Option<bool>,
    blanks_are_zeros: Option<bool>,
    position: Option<&'static str>,
    action: Option<&'static str>,
    record_length: Option<usize>,
}

impl Request {
    fn new(given: &Specifiers) -> Result<Request> {
        let access = given.choice("ACCESS", &["sequential", "direct", "append"])?;
        let position = given.choice("POSITION", &["asis", "rewind", "append"])?;
        let record_length = given.record_length.map(|length| {
            (usize::try_from(length).ok().filter(|length| (1..=MAX_RECORD).contains(length)))
                .ok_or(Error::Conflict("RECL= is from 1 to 1,073,741,824 bytes"))
        });
        Ok(Request {
            file: given.texts.get("FILE").map(|name| path(name)),
            status: given.choice("STATUS", &["old", "new", "scratch", "replace", "unknown"])?,
            is_direct: access.map(|access| access == "direct"),
            is_formatted: (given.choice("FORM", &["formatted", "unformatted"])?)
                .map(|form| form == "formatted"),
            blanks_are_zeros: given
                .choice("BLANK", &["null", "zero"])?
                .map(|blank| blank == "zero"),
            position: access.filter(|&access| access == "append").or(position),
            action: given.choice("ACTION", &["read", "write", "readwrite"])?,
            record_length: record_length.transpose()?,
        })
    }

    /// Applies what may change while a file stays open.
    fn adjust(&self, unit: &mut Connection) -> Result<()> {
        if self.is_direct.is_some_and(|direct| direct != unit.is_direct)
            || self.is_formatted.is_some_and(|formatted| formatted != unit.is_formatted)
            || (unit.is_direct && self.record_length.is_some_and(|n| n != unit.record_limit()))
        {
            return Err(Error::Reopened);
        }
        unit.blanks_are_zeros = self.blanks_are_zeros.unwrap_or(unit.blanks_are_zeros);
        match self.position {
            Some("rewind") => unit.rewind(),
            Some("append") => {
                unit.place = Place::Within;
                unit.device.disk()?.seek(SeekFrom::End(0))
            }
            _ => Ok(()),
        }
    }

    /// To the named file, or else to a scratch file.
    fn connect(&self, name: Option<PathBuf>) -> Result<Connection> {
        let is_direct = self.is_direct == Some(true);
        if is_direct && self.record_length.is_none() {
            return Err(Error::MissingSpecifier("direct access needs RECL="));
        }
        let (may_read, mut may_write) = (self.action != Some("write"), self.action != Some("read"));
        let file = match &name {
            None => tempfile::tempfile()?,
            Some(name) => match self.open_file(name, may_read, may_write) {
                Err(cause) if self.action.is_none() && is_write_protected(&cause) => {
                    may_write = false;
                    self.open_file(name, true, false).map_err(|_| cause)
                }
                outcome => outcome,
            }
            .map_err(|cause| Error::Open { name: name.display().to_string(), cause })?,
        };
        let mut unit = Connection {
            canonical_name: name.as_deref().and_then(regular_file),
            name,
            is_direct,
            is_formatted: self.is_formatted.unwrap_or(!is_direct),
            record_length: self.record_length,
            may_read,
            may_write,
            ..Connection::new(Device::Disk(Disk::new(file)))
        };
        self.adjust(&mut unit)?;
        Ok(unit)
    }

    fn open_file(&self, name: &Path, read: bool, write: bool) -> std::io::Result<File> {
        (File::options().read(read).write(write))
            .create(write && self.status != Some("old"))
            .create_new(self.status == Some("new"))
            .truncate(self.status == Some("replace"))
            .open(name)
    }
}

fn is_write_protected(cause: &std::io::Error) -> bool {
    matches!(cause.kind(), ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem)
}

pub(crate) fn path(name: &[u8]) -> PathBuf {
    OsStr::from_bytes(name.trim_ascii_end()).into()
}

/// The canonical name of a file, unless it is a device, which any number of units may share.
fn regular_file(name: &Path) -> Option<PathBuf> {
    name.canonicalize().ok().filter(|name| name.is_file())
}

impl Units {
    pub fn open(&mut self, number: i64, specifiers: &Specifiers) -> Result<()> {
        if !is_unit_number(number) {
            return Err(Error::BadUnit(number));
        }
        let request = Request::new(specifiers)?;
        let is_scratch = request.status == Some("scratch");
        if is_scratch && request.file.is_some() {
            return Err(Error::Conflict("a scratch file has no name"));
        }
        let holder = request.file.as_deref().and_then(|name| self.holder(name));
        if let Some(unit) = self.find(number)?
            && (request.file.is_none() || holder == Some(number))
        {
            return request.adjust(unit);
        }
        self.close(number, &Specifiers::default())?;
        let name = request.file.clone().unwrap_or_else(|| format!("fort.{number}").into());
        let name = (!is_scratch).then_some(name);
        if let Some(holder) = name.as_deref().and_then(|name| self.holder(name))
            && self.find(holder)?.is_some_and(|unit| unit.may_write)
        {
            return Err(Error::AlreadyOpen(holder));
        }
        self.connections.insert(number, Some(Box::new(request.connect(name)?)));
        Ok(())
    }

    pub fn close(&mut self, number: i64, specifiers: &Specifiers) -> Result<()> {
        let status = specifiers.choice("STATUS", &["keep", "delete"])?;
        self.find(number)?;
        let Some(mut unit) = self.connections.remove(&number).flatten() else { return Ok(()) };
        unit.device.flush()?;
        if let (Some("delete"), Some(name), Some(_)) = (status, &unit.name, &unit.canonical_name) {
            std::fs::remove_file(name)?;
        }
        Ok(())
    }

    /// The unit on which a file is open.
    pub(crate) fn holder(&self, name: &Path) -> Option<i64> {
        let name = Some(regular_file(name)?);
        let holds = |unit: &Connection| unit.canonical_name == name;
        (self.connections.iter())
            .find_map(|(&number, unit)| unit.as_deref().is_some_and(holds).then_some(number))
    }
}
