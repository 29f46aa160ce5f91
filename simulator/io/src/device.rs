//! The streams and files behind units.

use crate::{Error, Result};
use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom, Write};

const BUFFER_BYTES: usize = 1 << 16;

pub(crate) enum Device {
    Input(Box<dyn BufRead + Send>),
    Output(Box<dyn Write + Send>),
    Disk(Disk),
}

impl Device {
    pub fn reader(&mut self) -> Result<&mut dyn BufRead> {
        match self {
            Device::Input(input) => Ok(input),
            Device::Output(_) => Err(Error::Forbidden("reading")),
            Device::Disk(disk) => disk.reader().map(|reader| reader as _),
        }
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        match self {
            Device::Input(_) => Err(Error::Forbidden("writing")),
            Device::Output(output) => Ok(output.write_all(bytes)?),
            Device::Disk(disk) => disk.write(bytes),
        }
    }

    pub fn flush(&mut self) -> Result<()> {
        match self {
            Device::Input(_) => Ok(()),
            Device::Output(output) => Ok(output.flush()?),
            Device::Disk(disk) => disk.flush(),
        }
    }

    pub fn disk(&mut self) -> Result<&mut Disk> {
        match self {
            Device::Disk(disk) => Ok(disk),
            _ => Err(Error::Conflict("a standard stream cannot be positioned")),
        }
    }
}

/// A file that is buffered in both directions. At most one of the buffers holds anything.
pub(crate) struct Disk {
    reader: BufReader<File>,
    unwritten: Vec<u8>,
}

impl Disk {
    pub fn new(file: File) -> Disk {
        Disk { reader: BufReader::new(file), unwritten: Vec::new() }
    }

    pub fn reader(&mut self) -> Result<&mut BufReader<File>> {
        self.flush()?;
        Ok(&mut self.reader)
    }

    /// Call `seek` or `truncate` first if the file has been read since the last write.
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        if self.unwritten.len() + bytes.len() > BUFFER_BYTES {
            self.flush()?;
        }
        if bytes.len() > BUFFER_BYTES {
            self.reader.get_mut().write_all(bytes)?;
        } else {
            self.unwritten.extend_from_slice(bytes);
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        let outcome = self.reader.get_mut().write_all(&self.unwritten);
        self.unwritten.clear();
        Ok(outcome?)
    }

    pub fn position(&mut self) -> Result<u64> {
        Ok(self.reader()?.stream_position()?)
    }

    pub fn seek(&mut self, place: SeekFrom) -> Result<()> {
        self.reader()?.seek(place)?;
        Ok(())
    }

    /// Drops all that follows the position. Pipes and terminals have nothing to drop.
    pub fn truncate(&mut self) -> Result<()> {
        if self.reader.get_ref().metadata()?.is_file() {
            let position = self.position()?;
            self.seek(SeekFrom::Start(position))?;
            self.reader.get_ref().set_len(position)?;
        }
        Ok(())
    }
}

impl Drop for Disk {
    /// Keeps what was written when a program stops within a statement. Other ways out flush first and report errors.
    fn drop(&mut self) {
        self.flush().ok();
    }
}
