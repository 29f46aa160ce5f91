//! Free layout: statements start anywhere, and a trailing `\` or `&` continues them.

use super::Line;
use super::joiner::{Ending, Joiner};
use crate::codes;
use adetran_ir::Diagnostic;

pub(super) fn scan<'a>(
    lines: impl Iterator<Item = Line<'a>>,
    joiner: &mut Joiner,
) -> Result<(), Diagnostic> {
    let mut continued = None;
    for line in lines {
        let text = line.trimmed();
        let has_marker = starts_comment(line);
        if let Some(previous) = continued.filter(|_| has_marker && could_continue(text)) {
            let message = "this line could be a comment or the rest of the statement";
            return Err(Diagnostic::error(codes::AMBIGUOUS_COMMENT, joiner.span(text), message)
                .label(joiner.span(previous), "this line is continued")
                .help("indent it if it is code, or start it with `!` if it is a comment"));
        }
        if has_marker || matches!(text.bytes, [] | [b'!', ..]) {
            joiner.comment(line);
            continue;
        }
        let code = match continued {
            Some(_) if text.bytes.starts_with(b"&") => line.split_at(line.indent() + 1).1,
            Some(_) => line,
            None => {
                joiner.finish();
                line
            }
        };
        let ending = joiner.feed(code, b"\\&");
        if ending == Ending::Plain && !joiner.in_constant() && has_sequence_number(line) {
            let message =
                "columns 73 to 80 hold a sequence number, but the file is read in free layout";
            let error = joiner.layout_error(line.split_at(72).1, message);
            return Err(error.help("name the file `.f` or `.adf`, or pass `--form fixed`"));
        }
        continued = (ending == Ending::Continued).then_some(text);
    }
    match continued {
        Some(line) => Err(joiner.layout_error(line, "the last line of the file is continued")),
        None => Ok(()),
    }
}

/// Whether column 1 makes the line a comment.
fn starts_comment(line: Line) -> bool {
    match line.bytes {
        [b'*', ..] => true,
        [b'c' | b'C', next, ..] if next.is_ascii_alphanumeric() || *next == b'_' => false,
        [b'c' | b'C', rest @ ..] => match rest.trim_ascii_start() {
            [b'=', b'=', ..] => true,
            [b'(' | b'=', ..] => false,
            _ => true,
        },
        _ => false,
    }
}

/// Whether a comment that starts in column 1 also reads as part of an expression or a list.
fn could_continue(comment: Line) -> bool {
    let operand = |text: &[u8]| {
        text.trim_ascii_start()
            .first()
            .is_none_or(|byte| byte.is_ascii_alphanumeric() || b"(.'\"\\&+-".contains(byte))
            && !text.starts_with(b"--")
            && !text.starts_with(b"++")
    };
    let rest = comment.bytes[1..].trim_ascii_start();
    match (comment.bytes[0], rest) {
        (b'*', []) => false,
        (b'*', [b'*', after @ ..]) => !after.is_empty() && operand(after),
        (b'*', [b',' | b')', ..]) => true,
        (b'*', _) => operand(rest),
        (_, [] | [b',' | b')' | b'.' | b':' | b'\\' | b'&' | b'!' | b';', ..]) => true,
        (
            _,
            [b'*', b'*', after @ ..]
            | [b'/', b'/' | b',' | b')', after @ ..]
            | [b'<' | b'>' | b'=' | b'/', b'=', after @ ..],
        ) => operand(after),
        (_, [b'+' | b'-' | b'*' | b'/' | b'<' | b'>', after @ ..]) => operand(after),
        _ => false,
    }
}

/// Blanks are insignificant, so a sequence number would silently join the code before it.
fn has_sequence_number(line: Line) -> bool {
    let bytes = line.bytes.trim_ascii_end();
    let Some((code, number)) = bytes.split_at_checked(72) else { return false };
    let ends_operand = |byte: &u8| byte.is_ascii_alphanumeric() || b")'\"".contains(byte);
    number.len() == 8
        && number.iter().all(u8::is_ascii_alphanumeric)
        && number[5..].iter().all(u8::is_ascii_digit)
        && code.ends_with(b"  ")
        && code.trim_ascii_end().last().is_some_and(ends_operand)
}
