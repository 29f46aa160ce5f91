//! Format specifications.

mod cursor;
mod parse;

pub(crate) use cursor::Cursor;
pub(crate) use parse::parse;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{problem}, at character {} of the format `{format}`", offset + 1)]
pub struct FormatError {
    pub problem: &'static str,
    /// In bytes from the start of the format.
    pub offset: usize,
    pub format: String,
}

/// Whether `text` starts with a well-formed format in parentheses.
pub fn check_format(text: &[u8]) -> Result<(), FormatError> {
    parse(text).map(drop)
}

#[derive(Debug, Default)]
pub(crate) struct Format {
    /// Without the outermost parentheses.
    steps: Vec<Step>,
    /// Where control goes back to when items are left over; `None` if no item would be taken from there on.
    reversion: Option<usize>,
}

#[derive(Debug)]
enum Step {
    Open { repeat: usize },
    Close,
    Field { repeat: usize, field: Field },
    Colon,
    Control(Control),
}

/// A descriptor that takes no item.
#[derive(Debug)]
pub(crate) enum Control {
    Text(Vec<u8>),
    /// To this column, counted from 0.
    Tab(usize),
    Left(usize),
    Right(usize),
    NextRecords(usize),
    Scale(i32),
    PlusSigns(bool),
    BlanksAreZeros(bool),
    /// `$`.
    StayOnLine,
}

/// A descriptor that takes an item. A width of 0 asks for the least that will do.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Field {
    Integer { radix: u32, width: usize, least_digits: usize },
    Real(RealField),
    Logical(usize),
    Text(Option<usize>),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct RealField {
    pub notation: Notation,
    pub width: usize,
    pub digits: usize,
    pub exponent_digits: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Notation {
    Fixed,
    /// With this letter: `E` or `D`.
    Exponent(u8),
    Scientific,
    Engineering,
    General,
}
