//! Fixed form: a label in columns 1 to 5, a continuation mark in column 6, and code up to the last column.

use super::joiner::{Ending, Joiner};
use super::{Line, is_blank};
use crate::codes;
use adetran_ir::Diagnostic;

const CODE_COLUMN: usize = 6;
const SEQUENCE_WIDTH: usize = 8;

pub(super) fn scan<'a>(
    lines: impl Iterator<Item = Line<'a>>,
    line_length: usize,
    joiner: &mut Joiner,
) -> Result<(), Diagnostic> {
    let width = line_length.saturating_sub(CODE_COLUMN);
    let mut ending = Ending::Plain;
    let mut padding = 0;
    for line in lines {
        let (label, continues, rest) = fields(line);
        let (code, overflow) = rest.split_at(width);
        if is_comment(line, line_length, continues) {
            joiner.comment(line);
            continue;
        }
        check_label(label, continues || ending == Ending::Continued, joiner)?;
        if ending != Ending::Continued {
            if !continues {
                if code.trimmed().bytes.first().is_some_and(u8::is_ascii_digit) {
                    let error = joiner
                        .layout_error(code.trimmed(), "a statement cannot start with a digit");
                    return Err(error.help("in fixed form a label goes in columns 1 to 5, and a continuation mark in column 6"));
                }
                joiner.finish();
                joiner.feed(label, b"");
            } else if joiner.current.bytes.is_empty() && joiner.statements.is_empty() {
                let error = joiner.layout_error(
                    line.trimmed(),
                    "the mark in column 6 has no statement to continue",
                );
                return Err(error.help("start statements in column 7, or pass `--form free`"));
            }
            joiner.pad(padding);
        }
        ending = joiner.feed(code, b"\\");
        padding = width - code.bytes.len();
        joiner.current.is_cut |= ending == Ending::Plain
            && ![0, SEQUENCE_WIDTH].contains(&overflow.trimmed().bytes.len());
        if ending == Ending::Plain && looks_like_code(code, overflow) {
            joiner.current.is_cut = true;
            let message = format!("the text past column {line_length} is ignored");
            let warning =
                Diagnostic::warning(codes::CUT_LINE, joiner.span(overflow.trimmed()), message);
            joiner.warnings.push(warning.help("continue the line, or pass `--line-length 132`"));
        }
    }
    Ok(())
}

/// The label field, whether the line continues the one before, and the rest. A tab skips to the code, and a digit
/// just after it is a continuation mark.
fn fields(line: Line) -> (Line, bool, Line) {
    if let Some(tab) = line.bytes.iter().take(CODE_COLUMN).position(|byte| *byte == b'\t') {
        let continues = matches!(line.bytes.get(tab + 1), Some(b'1'..=b'9'));
        return (
            line.split_at(tab).0,
            continues,
            line.split_at(tab + 1 + usize::from(continues)).1,
        );
    }
    let continues =
        line.bytes.get(CODE_COLUMN - 1).is_some_and(|mark| !is_blank(*mark) && *mark != b'0');
    (line.split_at(CODE_COLUMN - 1).0, continues, line.split_at(CODE_COLUMN).1)
}

fn is_comment(line: Line, line_length: usize, continues: bool) -> bool {
    let line = line.split_at(line_length).0;
    match (line.indent(), line.trimmed().bytes.first()) {
        (_, None) | (0, Some(b'c' | b'C' | b'*')) => true,
        (indent, Some(b'!')) => !(continues && indent == CODE_COLUMN - 1),
        _ => false,
    }
}

fn check_label(label: Line, continues: bool, joiner: &Joiner) -> Result<(), Diagnostic> {
    let label = label.trimmed();
    let (message, help) = match label.bytes {
        [] => return Ok(()),
        [b'#', ..] => {
            let message = "preprocessor directives are not supported";
            let error = Diagnostic::error(codes::UNSUPPORTED, joiner.span(label), message);
            return Err(error.help("run the file through `cpp -P -traditional` first"));
        }
        bytes if !bytes.iter().all(|byte| byte.is_ascii_digit() || is_blank(*byte)) => (
            "in fixed form, columns 1 to 5 hold only a label",
            "start the statement in column 7; for free layout, name the file `.adt` or pass `--form free`",
        ),
        _ if continues => {
            ("a continuation line cannot have a label", "in fixed form, code starts in column 7")
        }
        _ => return Ok(()),
    };
    Err(joiner.layout_error(label, message).help(help))
}

/// Whether the text past the last column is neither a comment nor a sequence number.
fn looks_like_code(code: Line, overflow: Line) -> bool {
    let text = overflow.trimmed().bytes;
    let is_word = text.iter().all(|byte| byte.is_ascii_alphanumeric() || b" .".contains(byte));
    let splits_word =
        overflow.indent() == 0 && code.bytes.last().is_some_and(|byte| !is_blank(*byte));
    let is_sequence =
        is_word && text.len() <= SEQUENCE_WIDTH && (text.len() == SEQUENCE_WIDTH || !splits_word);
    !(is_sequence || text.is_empty() || text.starts_with(b"!"))
}
