//! Carries out an I/O statement: [`begin`], [`item`] for each item until one fails, and [`end`].

use super::host::Host;
use crate::jit::Status;
use crate::{Ending, RunError};
use adetran_io::{
    Direction, Editing, Error, STANDARD_INPUT, STANDARD_OUTPUT, Specifiers, Subject, Target,
    Transfer, Units,
};
use adetran_ir::{Format, Io, Span, Type, Unit, Verb};

/// `count` values of `length` bytes each, which compiled code has checked. Of an integer specifier, just its value.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Datum {
    address: i64,
    length: usize,
    count: usize,
}

impl Datum {
    fn start(self) -> *mut u8 {
        std::ptr::with_exposed_provenance_mut(self.address as usize)
    }

    fn bytes(&self) -> &[u8] {
        // SAFETY: compiled code waits while its data are used.
        unsafe { std::slice::from_raw_parts(self.start(), self.length * self.count) }
    }

    fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: as above, and only variables are written.
        unsafe { std::slice::from_raw_parts_mut(self.start(), self.length * self.count) }
    }
}

/// One that has begun and not ended. A function in its list may begin another.
pub struct Statement {
    verb: Verb,
    unit: Option<i64>,
    internal_file: Datum,
    state: Result<Option<Transfer>, Error>,
}

impl Statement {
    pub fn into_transfer(self) -> Option<Transfer> {
        self.state.ok().flatten()
    }
}

/// `data` holds the unit, the format, the settings and the answers. Returns whether the statement has failed.
pub unsafe extern "C" fn begin(host: &mut Host<'_>, io: &Io, data: *const Datum) -> i64 {
    // SAFETY: compiled code lists that many.
    let data =
        unsafe { std::slice::from_raw_parts(data, 2 + io.settings.len() + io.answers.len()) };
    let unit = match io.unit {
        Some(Unit::Number(_)) => Some(data[0].address),
        Some(Unit::Standard) => {
            Some(if io.verb == Verb::Read { STANDARD_INPUT } else { STANDARD_OUTPUT })
        }
        Some(Unit::Internal(_)) | None => None,
    };
    let state = start(&mut host.units, io, unit, data);
    let failed = state.is_err();
    host.statements.push(Statement { verb: io.verb, unit, internal_file: data[0], state });
    failed.into()
}

fn start(
    units: &mut Units,
    io: &Io,
    unit: Option<i64>,
    data: &[Datum],
) -> Result<Option<Transfer>, Error> {
    let (file, format) = (&data[0], &data[1]);
    let (settings, answers) = data[2..].split_at(io.settings.len());
    let setting =
        |keyword| io.settings.iter().position(|(name, _)| *name == keyword).map(|at| &settings[at]);
    let specifiers = || {
        let mut specifiers = Specifiers::default();
        specifiers.record_length = setting("recl").map(|length| length.address);
        let texts =
            io.settings.iter().zip(settings).filter(|((_, value), _)| value.ty == Type::Character);
        texts.for_each(|((keyword, _), text)| specifiers.set_text(keyword, text.bytes()));
        specifiers
    };
    let number = unit.unwrap_or(-1);
    match io.verb {
        Verb::Read | Verb::Write => {
            let direction = if io.verb == Verb::Read { Direction::Read } else { Direction::Write };
            let target = match io.unit {
                Some(Unit::Internal(_)) => {
                    Target::Internal { text: file.bytes().to_vec(), record_length: file.length }
                }
                _ => Target::Unit { number, record: setting("rec").map(|record| record.address) },
            };
            let editing = match io.format {
                None => Editing::Unformatted,
                Some(Format::ListDirected) => Editing::ListDirected,
                Some(_) => Editing::Format(format.bytes()),
            };
            return units.begin(direction, target, editing).map(Some);
        }
        Verb::Open => units.open(number, &specifiers())?,
        Verb::Close => units.close(number, &specifiers())?,
        Verb::Rewind => units.rewind(number)?,
        Verb::Backspace => units.backspace(number)?,
        Verb::Endfile => units.endfile(number)?,
        Verb::Inquire => {
            let name = setting("file").map(|name| name.bytes().to_vec());
            let subject = name.as_deref().map_or(Subject::Unit(number), Subject::File);
            for ((keyword, _), mut variable) in io.answers.iter().zip(answers.iter().copied()) {
                units.inquire(subject, keyword)?.store(variable.bytes_mut());
            }
        }
    }
    Ok(None)
}

/// Returns whether the statement has failed.
pub extern "C" fn item(host: &mut Host<'_>, ty: &Type, datum: &mut Datum) -> i64 {
    let Some(Statement { verb, state: Ok(Some(transfer)), .. }) = host.statements.last_mut() else {
        return 1;
    };
    let ty = match *ty {
        Type::Integer(kind) => adetran_io::Type::Integer(kind),
        Type::Real(kind) => adetran_io::Type::Real(kind),
        Type::Complex(kind) => adetran_io::Type::Complex(kind),
        Type::Logical(kind) => adetran_io::Type::Logical(kind),
        Type::Character => adetran_io::Type::Character(datum.length),
    };
    let sound = if *verb == Verb::Read {
        transfer.read(ty, datum.bytes_mut())
    } else {
        transfer.write(ty, datum.bytes())
    };
    (!sound).into()
}

pub extern "C" fn end(host: &mut Host<'_>, io: &Io, span: &Span, code: &mut i64) -> Status {
    *code = 0;
    let Some(Statement { unit, mut internal_file, state, .. }) = host.statements.pop() else {
        return 0;
    };
    let error = match state
        .and_then(|transfer| transfer.map(|transfer| host.units.end(transfer)).transpose())
    {
        Ok(Some(text)) if io.verb == Verb::Write && unit.is_none() => {
            internal_file.bytes_mut().copy_from_slice(&text);
            return 0;
        }
        Ok(_) => return 0,
        Err(error) => error,
    };
    *code = error.status().into();
    if error.is_broken_pipe() {
        return host.halt(Ok(Ending::OutputClosed));
    }
    if if error.is_end_of_file() { io.survives_end } else { io.survives_error } {
        return 0;
    }
    let verb = format!("{:?}", io.verb).to_uppercase();
    let subject = match (&io.unit, unit) {
        (Some(Unit::Internal(file)), _) => format!(" on `{}`", host.inputs.program[file.var].name),
        (_, Some(number)) => format!(" on unit {number}"),
        _ => String::new(),
    };
    host.halt(Err(RunError::at(
        crate::codes::INPUT_OUTPUT,
        *span,
        format!("{verb}{subject} failed: {error}"),
    )))
}
