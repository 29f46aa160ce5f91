//! How a command ends when it does not succeed.

use std::io::Write;
use std::process::ExitCode;

pub type Result<T = ()> = std::result::Result<T, Failure>;

#[derive(Debug)]
pub enum Failure {
    /// Whatever there was to say has been said.
    Status(u8),
    Error(String),
    Usage(String),
}

impl Failure {
    pub fn report(self) -> ExitCode {
        let (status, message) = match self {
            Failure::Status(status) => return ExitCode::from(status),
            Failure::Error(message) => (1, message),
            Failure::Usage(message) => (2, message),
        };
        // With standard error closed, the status is all that can be told.
        let _ = writeln!(std::io::stderr(), "error: {message}");
        ExitCode::from(status)
    }
}
