//! Input and output statements.

use crate::{Expr, Range, Ref};

/// `ERR=` and `END=` are tests of `status` that follow the statement.
#[derive(Clone, Debug, PartialEq)]
pub struct Io {
    pub verb: Verb,
    /// `None` in an INQUIRE by file.
    pub unit: Option<Unit>,
    /// `None` if unformatted, or if nothing is transferred.
    pub format: Option<Format>,
    /// The other specifiers that the statement reads, by lower-case keyword: `rec`, `file`, `status` and so on.
    pub settings: Vec<(&'static str, Expr)>,
    /// The specifiers that an INQUIRE fills in.
    pub answers: Vec<(&'static str, Ref)>,
    pub items: Vec<Item>,
    /// Gets 0, a negative number at the end of a file, or a positive one after an error.
    pub status: Option<Ref>,
    /// Whether the program goes on after an error.
    pub survives_error: bool,
    /// Whether the program goes on at the end of a file.
    pub survives_end: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    Read,
    Write,
    Open,
    Close,
    Inquire,
    Rewind,
    Backspace,
    Endfile,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Unit {
    /// `*`.
    Standard,
    Number(Expr),
    /// A character variable, or a whole array of records.
    Internal(Ref),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Format {
    ListDirected,
    /// Character text with its parentheses. A FORMAT statement becomes a constant.
    Text(Expr),
    /// The elements of a whole array, joined.
    Array(Ref),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Item {
    /// Output only.
    Value(Expr),
    /// What a READ fills, or a whole array in either direction.
    Place(Ref),
    Loop(Range, Vec<Item>),
}
