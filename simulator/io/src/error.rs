//! What can go wrong in a statement.

use crate::FormatError;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("end of file")]
    EndOfFile,
    #[error("the items do not fit in a record of {0} bytes")]
    RecordFull(usize),
    #[error("the items do not fit in a direct-access record of {0} bytes")]
    DirectRecordFull(usize),
    #[error(transparent)]
    System(#[from] std::io::Error),
    #[error("cannot open `{name}`: {cause}")]
    Open { name: String, cause: std::io::Error },
    /// The statement does not suit the way in which the unit is connected, or where it stands.
    #[error("{0}")]
    Conflict(&'static str),
    #[error("`{value}` is not a supported value of {keyword}=")]
    BadSpecifier { keyword: &'static str, value: String },
    #[error("{0}")]
    MissingSpecifier(&'static str),
    #[error("the file is already open on unit {0}")]
    AlreadyOpen(i64),
    #[error("{0} is not the number of a unit")]
    BadUnit(i64),
    #[error("unit {0} is in use by a statement that has not finished")]
    Busy(i64),
    #[error(transparent)]
    Format(#[from] FormatError),
    /// The format is well formed, but does not suit the items.
    #[error("{0}")]
    Mismatch(String),
    #[error("the unit is not open for {0}")]
    Forbidden(&'static str),
    #[error("cannot read `{text}` as {wanted}")]
    BadValue { text: String, wanted: &'static str },
    #[error("`{0}` is too large for an integer of this size")]
    Overflow(String),
    #[error("the unit is past the end of its file; REWIND or BACKSPACE it first")]
    PastEnd,
    #[error("the file has no record {0}")]
    NoRecord(u64),
    #[error("ACCESS=, FORM= and RECL= cannot change while a file is open")]
    Reopened,
    #[error("the items need more than the {0} bytes in the record")]
    ShortRecord(usize),
    #[error("the file is not made of unformatted sequential records")]
    Corrupt,
}

impl Error {
    /// Whether `END=` catches it, rather than `ERR=`.
    pub fn is_end_of_file(&self) -> bool {
        matches!(self, Error::EndOfFile)
    }

    /// Whether the reader of a pipe has gone.
    pub fn is_broken_pipe(&self) -> bool {
        matches!(self, Error::System(cause) if cause.kind() == std::io::ErrorKind::BrokenPipe)
    }

    /// The value for `IOSTAT=`, as gfortran numbers it.
    pub fn status(&self) -> i32 {
        match self {
            Error::EndOfFile => -1,
            Error::RecordFull(_) => -2,
            Error::System(cause) | Error::Open { cause, .. } => {
                cause.raw_os_error().unwrap_or(5000)
            }
            Error::Conflict(_) | Error::Busy(_) => 5001,
            Error::BadSpecifier { .. } | Error::NoRecord(_) | Error::Reopened => 5002,
            Error::MissingSpecifier(_) => 5003,
            Error::AlreadyOpen(_) => 5004,
            Error::BadUnit(_) => 5005,
            Error::Format(_) | Error::Mismatch(_) => 5006,
            Error::Forbidden(_) => 5007,
            Error::PastEnd => 5008,
            Error::BadValue { .. } => 5010,
            Error::Overflow(_) => 5011,
            Error::DirectRecordFull(_) => 5015,
            Error::ShortRecord(_) => 5016,
            Error::Corrupt => 5017,
        }
    }

    pub(crate) fn bad_value(text: &[u8], wanted: &'static str) -> Error {
        Error::BadValue { text: excerpt(text.trim_ascii()), wanted }
    }
}

/// The start of some user's text, for a message.
pub(crate) fn excerpt(text: &[u8]) -> String {
    String::from_utf8_lossy(&text[..text.len().min(200)]).into_owned()
}
