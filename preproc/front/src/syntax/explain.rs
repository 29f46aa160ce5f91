//! Turns a failure to parse into a diagnostic that names the likely cause.

use super::tokens::{Fault, Problem};
use crate::prescan::Text;
use crate::{Form, codes};
use adetran_ir::{Diagnostic, Sources, Span};

/// Statements of later Fortran, and of vendors' dialects, by their first letters.
const FOREIGN: [(&str, &str); 26] = [
    ("module", "Fortran 90 modules"),
    ("use", "Fortran 90 modules"),
    ("contains", "internal procedures (`contains`)"),
    ("interface", "interface blocks"),
    ("abstractinterface", "interface blocks"),
    ("type", "derived types"),
    ("class", "derived types"),
    ("structure/", "structures"),
    ("record/", "structures"),
    ("allocat", "allocatable arrays"),
    ("deallocate", "allocatable arrays"),
    ("pointer", "pointers"),
    ("nullify", "pointers"),
    ("select", "SELECT constructs"),
    ("where(", "WHERE statements"),
    ("forall(", "FORALL statements"),
    ("doconcurrent", "DO CONCURRENT loops"),
    ("associate(", "ASSOCIATE constructs"),
    ("namelist", "NAMELIST groups"),
    ("pure", "PURE procedures"),
    ("elemental", "ELEMENTAL procedures"),
    ("optional", "optional arguments"),
    ("volatile", "VOLATILE variables"),
    ("encode(", "ENCODE and DECODE statements"),
    ("decode(", "ENCODE and DECODE statements"),
    ("#", "preprocessor directives"),
];

pub fn explain(fault: Fault, text: &Text, sources: &Sources) -> Diagnostic {
    let here = text.span(fault.at, (fault.at + 1).min(text.bytes.len()));
    let expected = match (fault.problem, foreign(text, fault)) {
        (Problem::Limit(what, limit), _) => {
            let error = Diagnostic::error(
                codes::LIMIT,
                here,
                format!("the statement has more than {limit} {what}"),
            );
            return error.help("split it, keeping parts in variables");
        }
        (_, Some(feature)) => return unsupported(feature, text.whole()),
        (Problem::Unsupported(feature), _) => return unsupported(feature, here),
        (Problem::Expected(what), _) => what.to_owned(),
        (Problem::ExpectedToken(token), _) => format!("`{token}`"),
    };
    let mut error = match text.bytes.get(fault.at) {
        Some(byte) if !byte.is_ascii_graphic() => {
            let message =
                "a character that is not printable ASCII stands outside a comment or a constant";
            return Diagnostic::error(codes::SYNTAX, here, message).help(
                "it may be a wide or no-break space, or a typographic quote or dash: retype it",
            );
        }
        Some(_) if expected == "a statement" => Diagnostic::error(
            codes::SYNTAX,
            text.span(fault.at, text.bytes.len()),
            "this is not a statement",
        ),
        Some(byte) => Diagnostic::error(
            codes::SYNTAX,
            here,
            format!("expected {expected}, found `{}`", char::from(*byte)),
        ),
        None => Diagnostic::error(
            codes::SYNTAX,
            here,
            format!("expected {expected}, but the statement ends"),
        ),
    };
    error.help = layout_advice(text, sources).map(str::to_owned);
    error
}

fn unsupported(feature: &str, span: Span) -> Diagnostic {
    Diagnostic::error(codes::UNSUPPORTED, span, format!("{feature} are not supported"))
        .help("the base language is FORTRAN 77; docs/language.md lists the extensions")
}

fn foreign(text: &Text, fault: Fault) -> Option<&'static str> {
    let statement = text.unlabelled();
    let word =
        statement.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_').count();
    match &statement[word..] {
        [b'=', b'>', ..] => return Some("pointers"),
        [b'=', ..] => return None,
        [b':', rest @ ..] if rest.starts_with(b"do") || rest.starts_with(b"if(") => {
            return Some("construct names");
        }
        _ => {}
    }
    let statement = statement.strip_prefix(b"end").unwrap_or(statement);
    let known = FOREIGN.iter().find(|(start, _)| statement.starts_with(start.as_bytes()));
    known.map(|(_, feature)| *feature).filter(|_| !text.bytes[..fault.at].contains(&b'='))
}

fn layout_advice(text: &Text, sources: &Sources) -> Option<&'static str> {
    let column = sources.place(text.whole()).column;
    match (text.form, text.bytes[0]) {
        (Form::Fixed, _) if text.is_cut => Some(
            "the statement is cut at the last column of fixed form: continue the line, or pass `--line-length 132`",
        ),
        (Form::Fixed, _) if text.bytes.contains(&b'&') => Some(
            "a trailing `&` continues a line only in free layout: name the file `.adt`, or pass `--form free`",
        ),
        (Form::Free, b'c') if column == 1 => Some(
            "if this is a comment, start it with `!`; if the file is in fixed form, name it `.f` or pass `--form fixed`",
        ),
        (Form::Free, _) if continues_in_column_six(text, sources) => Some(
            "a mark in column 6 continues a line only in fixed form: name the file `.f`, or pass `--form fixed`",
        ),
        _ => None,
    }
}

/// Whether the statement's first line, or the line after it, looks like a continuation line of fixed form.
fn continues_in_column_six(text: &Text, sources: &Sources) -> bool {
    let span = text.whole();
    let start = span.start + 1 - sources.place(span).column;
    let mut lines = sources.files[span.file as usize].bytes[start as usize..]
        .split(|byte| *byte == b'\n')
        .take(2);
    lines.any(|line| {
        line.strip_prefix(b"     ")
            .and_then(<[u8]>::first)
            .is_some_and(|mark| mark.is_ascii_graphic() && !mark.is_ascii_alphabetic())
    })
}
