//! INQUIRE.

use crate::connection::Connection;
use crate::open::path;
use crate::units::is_unit_number;
use crate::value::{store_bits, store_text};
use crate::{Error, Result, Units};
use std::os::unix::ffi::OsStrExt;

#[derive(Clone, Copy, Debug)]
pub enum Subject<'a> {
    Unit(i64),
    File(&'a [u8]),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    Logical(bool),
    Integer(i64),
    Text(Vec<u8>),
    /// The variable keeps its value.
    Undefined,
}

impl Answer {
    /// Assigns to a variable of the answer's type, of any kind or length.
    pub fn store(&self, variable: &mut [u8]) {
        match self {
            Answer::Logical(value) => store_bits(variable, u64::from(*value)),
            Answer::Integer(value) => store_bits(variable, value.cast_unsigned()),
            Answer::Text(text) => store_text(variable, text),
            Answer::Undefined => {}
        }
    }
}

impl Units {
    /// The answer to one specifier, named in lower case.
    pub fn inquire(&mut self, subject: Subject, keyword: &str) -> Result<Answer> {
        let (number, file) = match subject {
            Subject::Unit(number) => (Some(number), None),
            Subject::File(name) => (self.holder(&path(name)), Some(path(name))),
        };
        let unit = number.map(|number| self.find(number)).transpose()?.flatten().map(|unit| &*unit);
        let name = file.as_ref().or(unit.and_then(|unit| unit.name.as_ref()));
        let word = |word: &str| Answer::Text(word.into());
        let either = |test: fn(&Connection) -> bool, [yes, no, closed]: [&str; 3]| {
            word(unit.map_or(closed, |unit| if test(unit) { yes } else { no }))
        };
        let whether = |test| either(test, ["YES", "NO", "UNKNOWN"]);
        Ok(match keyword {
            "exist" => Answer::Logical(match &file {
                Some(file) => file.exists(),
                None => number.is_some_and(is_unit_number),
            }),
            "opened" => Answer::Logical(unit.is_some()),
            "number" => Answer::Integer(unit.and(number).unwrap_or(-1)),
            "named" => Answer::Logical(name.is_some()),
            "name" => name
                .map_or(Answer::Undefined, |name| Answer::Text(name.as_os_str().as_bytes().into())),
            "access" => either(|unit| unit.is_direct, ["DIRECT", "SEQUENTIAL", "UNDEFINED"]),
            "sequential" => whether(|unit| !unit.is_direct),
            "direct" => whether(|unit| unit.is_direct),
            "form" => either(|unit| unit.is_formatted, ["FORMATTED", "UNFORMATTED", "UNDEFINED"]),
            "formatted" => whether(|unit| unit.is_formatted),
            "unformatted" => whether(|unit| !unit.is_formatted),
            "recl" => Answer::Integer(unit.map_or(-1, |unit| {
                unit.record_length.map_or(i32::MAX.into(), |length| length as i64)
            })),
            "nextrec" => Answer::Integer(
                unit.filter(|unit| unit.is_direct).map_or(0, |unit| unit.next_record.cast_signed()),
            ),
            "blank" if unit.is_some_and(|unit| !unit.is_formatted) => word("UNDEFINED"),
            "blank" => either(|unit| unit.blanks_are_zeros, ["ZERO", "NULL", "UNDEFINED"]),
            _ => return Err(Error::BadSpecifier { keyword: "INQUIRE", value: keyword.into() }),
        })
    }
}
