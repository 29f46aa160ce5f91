//! The table of units.

use crate::connection::Connection;
use crate::device::Device;
use crate::format::{Format, parse};
use crate::{Error, Result, Specifiers};
use std::collections::{BTreeMap, HashMap};
use std::io::{BufRead, BufReader, BufWriter, IsTerminal, Write, stderr, stdin, stdout};
use std::sync::Arc;

const STANDARD_ERROR: i64 = 0;
/// The unit `*` of a READ.
pub const STANDARD_INPUT: i64 = 5;
/// The unit `*` of a WRITE.
pub const STANDARD_OUTPUT: i64 = 6;

/// Programs that build formats as they run would otherwise fill the memory with them.
const FORMATS_KEPT: usize = 1024;

pub struct Units {
    /// `None` while a statement holds the unit.
    pub(crate) connections: BTreeMap<i64, Option<Box<Connection>>>,
    formats: HashMap<Vec<u8>, Arc<Format>>,
}

impl Units {
    /// With units 5, 6 and 0 on these streams.
    pub fn new(
        input: Box<dyn BufRead + Send>,
        output: Box<dyn Write + Send>,
        errors: Box<dyn Write + Send>,
    ) -> Units {
        let streams = [
            (STANDARD_INPUT, Device::Input(input)),
            (STANDARD_OUTPUT, Device::Output(output)),
            (STANDARD_ERROR, Device::Output(errors)),
        ];
        let connections =
            streams.map(|(number, device)| (number, Some(Box::new(Connection::new(device)))));
        Units { connections: connections.into(), formats: HashMap::new() }
    }

    /// On the streams of the process. Output appears line by line on a terminal, and in blocks elsewhere.
    pub fn standard() -> Units {
        let block = if stdout().is_terminal() { 0 } else { 1 << 16 };
        let output = BufWriter::with_capacity(block, stdout());
        Units::new(Box::new(BufReader::new(stdin())), Box::new(output), Box::new(stderr()))
    }

    pub fn rewind(&mut self, number: i64) -> Result<()> {
        self.find(number)?.map_or(Ok(()), Connection::rewind)
    }

    pub fn backspace(&mut self, number: i64) -> Result<()> {
        self.find(number)?.ok_or(Error::BadUnit(number))?.backspace()
    }

    pub fn endfile(&mut self, number: i64) -> Result<()> {
        self.connected(number)?.endfile()
    }

    /// Writes out all that is buffered, and returns the first failure. Call it however the program ends.
    pub fn finish(&mut self) -> Result<()> {
        let units = self.connections.values_mut().flatten();
        units.map(|unit| unit.device.flush()).collect::<Vec<_>>().into_iter().collect()
    }

    pub(crate) fn flush_unit(&mut self, number: i64) -> Result<()> {
        let unit = self.connections.get_mut(&number).and_then(Option::as_mut);
        unit.map_or(Ok(()), |unit| unit.device.flush())
    }

    /// The unit's connection, if it has one.
    pub(crate) fn find(&mut self, number: i64) -> Result<Option<&mut Connection>> {
        let slot = self.connections.get_mut(&number);
        slot.map(|slot| slot.as_deref_mut().ok_or(Error::Busy(number))).transpose()
    }

    /// The unit's connection, made now if it has none.
    pub(crate) fn connected(&mut self, number: i64) -> Result<&mut Connection> {
        let is_new = !self.connections.contains_key(&number);
        if is_new {
            self.open(number, &Specifiers::default())?;
        }
        let unit = self.find(number)?.ok_or(Error::BadUnit(number))?;
        unit.is_form_settled &= !is_new;
        Ok(unit)
    }

    pub(crate) fn lend(&mut self, number: i64) -> Result<Box<Connection>> {
        self.connections.get_mut(&number).and_then(Option::take).ok_or(Error::Busy(number))
    }

    pub(crate) fn format(&mut self, text: &[u8]) -> Result<Arc<Format>> {
        if let Some(format) = self.formats.get(text) {
            return Ok(Arc::clone(format));
        }
        if self.formats.len() == FORMATS_KEPT {
            self.formats.clear();
        }
        let format = Arc::new(parse(text)?);
        self.formats.insert(text.to_vec(), Arc::clone(&format));
        Ok(format)
    }
}

pub(crate) fn is_unit_number(number: i64) -> bool {
    (0..=i32::MAX.into()).contains(&number)
}
