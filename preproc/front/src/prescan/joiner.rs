//! Joins the code of lines into statements, in either form.

use super::{Line, Text, is_blank};
use crate::{Form, codes, limits};
use adetran_ir::{Diagnostic, Span};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Context {
    Code,
    Quoted(u8),
    /// With the number of characters still to come.
    Hollerith(usize),
}

pub struct Joiner {
    pub statements: Vec<Text>,
    pub comments: Vec<Span>,
    pub warnings: Vec<Diagnostic>,
    pub current: Text,
    context: Context,
    /// Where the last constant of the current statement ended.
    code_start: usize,
    /// Tuning lines wait until the statement before them is known to be complete.
    tuning: Vec<Text>,
}

impl Joiner {
    pub fn new(file: u32, form: Form) -> Self {
        Joiner {
            statements: Vec::new(),
            comments: Vec::new(),
            warnings: Vec::new(),
            current: empty(file, form),
            context: Context::Code,
            code_start: 0,
            tuning: Vec::new(),
        }
    }

    pub(super) fn span(&self, line: Line) -> Span {
        Span {
            file: self.current.file,
            start: line.offset,
            end: line.offset + line.bytes.len() as u32,
        }
    }

    pub(super) fn layout_error(&self, line: Line, message: &str) -> Diagnostic {
        Diagnostic::error(codes::LAYOUT, self.span(line), message)
    }

    pub fn in_constant(&self) -> bool {
        self.context != Context::Code
    }

    /// Takes a line that is blank or a comment.
    pub(super) fn comment(&mut self, line: Line) {
        let line = line.trimmed();
        if line.bytes.is_empty() {
            return;
        }
        self.comments.push(self.span(line));
        let word =
            line.bytes.split(|byte| !byte.is_ascii_alphabetic() && !b"!*".contains(byte)).next();
        if word.is_some_and(|word| {
            word.eq_ignore_ascii_case(b"!ocl") || word.eq_ignore_ascii_case(b"*vocl")
        }) {
            self.tuning.push(Text {
                bytes: line.bytes.to_vec(),
                offsets: (line.offset..).take(line.bytes.len()).collect(),
                is_tuning: true,
                ..empty(self.current.file, self.current.form)
            });
        }
    }

    pub fn finish(&mut self) {
        let next = empty(self.current.file, self.current.form);
        let text = std::mem::replace(&mut self.current, next);
        // One statement past the limit is enough to have the source refused.
        if !text.bytes.is_empty() && self.statements.len() <= limits::STATEMENTS {
            self.statements.push(text);
        }
        self.statements.append(&mut self.tuning);
        self.context = Context::Code;
        self.code_start = 0;
    }

    /// Adds code to the current statement, and tells how it ends. Any of `marks` at its end continues it.
    pub(super) fn feed(&mut self, line: Line, marks: &[u8]) -> Ending {
        for (index, &byte) in line.bytes.iter().enumerate() {
            if marks.contains(&byte) && !matches!(self.context, Context::Hollerith(_)) {
                match line.bytes[index + 1..].iter().find(|byte| !is_blank(**byte)) {
                    None => return Ending::Continued,
                    Some(b'!') if !self.in_constant() => return Ending::Continued,
                    Some(_) => {}
                }
            }
            let offset = line.offset + index as u32;
            match byte {
                _ if self.in_constant() => self.push_constant(byte, offset),
                b'!' => return Ending::Comment,
                b';' => self.finish(),
                _ if is_blank(byte) => {}
                _ => self.push_code(byte.to_ascii_lowercase(), offset),
            }
        }
        Ending::Plain
    }

    /// Extends a constant that is open at the end of a short line of fixed form.
    pub fn pad(&mut self, blanks: usize) {
        for _ in 0..blanks {
            match self.current.offsets.last() {
                Some(&offset) if self.in_constant() => self.push_constant(b' ', offset),
                _ => break,
            }
        }
    }

    fn push_code(&mut self, byte: u8, offset: u32) {
        self.context = match byte {
            b'\'' | b'"' => Context::Quoted(byte),
            b'h' => self.hollerith_count().map_or(Context::Code, Context::Hollerith),
            _ => Context::Code,
        };
        self.current.bytes.push(byte);
        self.current.offsets.push(offset);
    }

    fn push_constant(&mut self, byte: u8, offset: u32) {
        self.current.bytes.push(byte);
        self.current.offsets.push(offset);
        self.code_start = self.current.bytes.len();
        self.context = match self.context {
            Context::Quoted(quote) if quote != byte => self.context,
            Context::Hollerith(left) if left > 1 => Context::Hollerith(left - 1),
            _ => Context::Code,
        };
    }

    /// The length of the Hollerith constant that an `h` would start here.
    fn hollerith_count(&self) -> Option<usize> {
        let text = &self.current.bytes;
        let digits =
            text[self.code_start..].iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
        let (before, count) = text.split_at(text.len() - digits);
        let count = std::str::from_utf8(count).ok()?.parse().ok().filter(|count| *count > 0)?;
        let label = before.iter().take_while(|byte| byte.is_ascii_digit()).count();
        let statement = &before[label..];
        let is_constant = match statement {
            _ if label > 0 && statement.starts_with(b"format(") => true,
            [.., b'(' | b',' | b'/' | b'='] | [.., b'a'..=b'z', b'.'] => true,
            // A repeat count, unlike the length in `real*8 h`.
            [.., b'0'..=b'9', b'*'] => statement.starts_with(b"data"),
            _ => false,
        };
        is_constant.then_some(count)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Plain,
    Comment,
    Continued,
}

fn empty(file: u32, form: Form) -> Text {
    Text { bytes: Vec::new(), offsets: Vec::new(), file, form, is_tuning: false, is_cut: false }
}
