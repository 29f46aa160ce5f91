//! Output that appears whole or not at all, and never replaces an input.

use crate::failure::{Failure, Result};
use adetran_ir::Sources;
use std::io::{ErrorKind, Write};
use std::path::Path;

/// Refuses a path that names one of the files read.
pub fn refuse_input(path: &Path, sources: &Sources) -> Result {
    let Ok(target) = path.canonicalize() else { return Ok(()) };
    match sources
        .files
        .iter()
        .find(|file| Path::new(&file.name).canonicalize().is_ok_and(|read| read == target))
    {
        Some(file) => {
            Err(Failure::Usage(format!("the output would replace the input {}", file.name)))
        }
        None => Ok(()),
    }
}

pub fn write_file(path: &Path, bytes: &[u8], sources: &Sources) -> Result {
    refuse_input(path, sources)?;
    replace(path, bytes, 0o666)
}

/// `mode` holds the Unix permissions, before the umask.
pub fn replace(path: &Path, bytes: &[u8], mode: u32) -> Result {
    let write = || {
        // A device or a pipe, such as /dev/stdout, is written to and not replaced.
        if path.metadata().is_ok_and(|found| !found.is_file()) {
            return std::fs::write(path, bytes);
        }
        let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let permissions = std::os::unix::fs::PermissionsExt::from_mode(mode);
        let folder = path.parent().unwrap_or(&path);
        let mut file = tempfile::Builder::new().permissions(permissions).tempfile_in(folder)?;
        file.write_all(bytes)?;
        file.persist(&path).map(drop).map_err(|failure| failure.error)
    };
    write().map_err(|error| Failure::Error(format!("cannot write {}: {error}", path.display())))
}

/// Writes to standard output. A reader that has seen enough is no error.
pub fn print(bytes: &[u8]) -> Result {
    let mut stdout = std::io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Failure::Error(format!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}
