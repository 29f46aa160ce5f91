//! Takes statements out of their source lines, and lays statements and comments out in either form.

use crate::code::{decode, unquoted};
use adetran_front::{Class, Form, OutlineStatement};
use adetran_ir::{Sources, Span};
use std::collections::BTreeSet;
use std::ops::Range;

/// Where code starts in fixed form, counted from 0.
pub const MARGIN: usize = 6;
const FREE_WIDTH: usize = 100;

/// The source text, with what is known of its layout.
pub struct Text<'a> {
    pub sources: &'a Sources,
    pub comments: BTreeSet<Span>,
    pub line_length: usize,
}

/// A statement apart from its layout.
#[derive(Clone, Default)]
pub struct Statement {
    pub label: Option<u32>,
    pub column: usize,
    /// With a line feed wherever it was continued.
    pub code: String,
    /// Those within and beside it, without their marks.
    pub comments: Vec<String>,
}

impl Text<'_> {
    pub fn bytes(&self, file: u32) -> &[u8] {
        &self.sources.files[file as usize].bytes
    }

    /// The lines that hold a span, with the last line feed.
    pub fn lines_of(&self, span: Span) -> Range<usize> {
        let (bytes, end) = (self.bytes(span.file), span.end as usize);
        let is_feed = |byte: &u8| *byte == b'\n';
        bytes[..span.start as usize].iter().rposition(is_feed).map_or(0, |at| at + 1)
            ..bytes[end..].iter().position(is_feed).map_or(bytes.len(), |at| end + at + 1)
    }

    /// What a line that holds only a comment says, without its mark.
    pub fn comment_in(&self, file: u32, line: Range<usize>) -> Option<String> {
        let [start, end] = [line.start, line.end].map(|at| Span { file, start: at as u32, end: 0 });
        let span = self.comments.range(start..end).next()?;
        Some(decode(
            self.bytes(file)[span.start as usize..span.end as usize].get(1..)?.trim_ascii_end(),
        ))
    }

    /// Each line of part of a file, without its ending.
    pub fn lines(&self, file: u32, part: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let mut next = part.start;
        self.bytes(file)[part].split_inclusive(|byte| *byte == b'\n').map(move |line| {
            let start = next;
            next += line.len();
            start..next - line.iter().rev().take_while(|byte| b"\r\n".contains(byte)).count()
        })
    }

    pub fn statement(&self, source: &OutlineStatement, form: Form) -> Statement {
        let (span, bytes) = (source.span, self.bytes(source.span.file));
        let (start, end) = (span.start as usize, span.end as usize);
        let mut statement =
            Statement { label: source.label.map(|(number, _)| number), ..Statement::default() };
        for line in self.lines(span.file, self.lines_of(span)) {
            if let Some(comment) = self.comment_in(span.file, line.clone()) {
                statement.comments.push(comment);
                continue;
            }
            let field = if form == Form::Fixed {
                self.fixed_field(bytes, line.clone())
            } else {
                line.clone()
            };
            if line.contains(&start) {
                let origin = if form == Form::Fixed { MARGIN } else { 0 };
                statement.column = origin + start.saturating_sub(field.start);
            }
            let [from, to] = [start, end].map(|at| at.clamp(field.start, field.end));
            if field.end >= end {
                statement.append(&decode(&bytes[from..to]), form, None);
                let rest = decode(&bytes[to..line.end]);
                statement
                    .comments
                    .extend(rest.trim_start().strip_prefix('!').map(|text| text.trim_end().into()));
            } else if !bytes[from..to].trim_ascii().is_empty() {
                let padding = (self.line_length - MARGIN).saturating_sub(field.len());
                statement.append(&decode(&bytes[from..to]), form, Some(padding));
            }
        }
        // A Hollerith constant may hold any of the marks looked for here, so the scanner's own text is used.
        let has_hollerith =
            source.text.windows(2).any(|pair| pair[0].is_ascii_digit() && pair[1] == b'h');
        let is_same =
            crate::code::squeeze(&statement.code) == crate::code::squeeze(&decode(&source.text));
        if !is_same || (has_hollerith && matches!(source.class, Class::Format | Class::Data)) {
            statement.code = decode(&source.text);
        }
        statement
    }

    /// The part of a line of fixed form that may hold code.
    fn fixed_field(&self, bytes: &[u8], line: Range<usize>) -> Range<usize> {
        let margin = &bytes[line.start..line.end.min(line.start + MARGIN)];
        let start =
            match margin.iter().position(|byte| *byte == b'\t').map(|tab| line.start + tab + 1) {
                Some(after) => after + usize::from(matches!(bytes.get(after), Some(b'1'..=b'9'))),
                None => line.start + margin.len(),
            };
        start..line.end.min(start + self.line_length - MARGIN)
    }
}

impl Statement {
    /// Adds the code of one line. One that is continued has the blanks that fixed form pads it with.
    fn append(&mut self, line: &str, form: Form, continued: Option<usize>) {
        let known = self.code.len();
        let resumed =
            line.trim_start().strip_prefix('&').filter(|_| form == Form::Free && known > 0);
        self.code.push_str(resumed.unwrap_or(line));
        let Some(padding) = continued else { return };
        let comment = unquoted(&self.code).find(|&(at, c, _)| at >= known && c == '!');
        if let Some((at, ..)) = comment {
            self.comments.push(self.code[at + 1..].trim_end().into());
            self.code.truncate(at);
        }
        let marks: &[char] = if form == Form::Free { &['&', '\\'] } else { &['\\'] };
        let marked = self.code.trim_end().strip_suffix(marks).map(str::len);
        self.code.truncate(marked.unwrap_or(self.code.len()));
        let probe = format!("{} ", self.code);
        if unquoted(&probe).last().is_some_and(|(at, ..)| at == self.code.len()) {
            self.code = format!("{}\n", self.code.trim_end());
        } else if marked.is_none() {
            self.code += &" ".repeat(padding);
        }
    }
}

/// Output in one form.
pub struct Page {
    pub form: Form,
    pub line_length: usize,
    pub text: String,
}

impl Page {
    pub fn comment(&mut self, text: &str) {
        self.text += &format!("{}{text}\n", if self.form == Form::Fixed { 'C' } else { '!' });
    }

    /// A comment of the compiler's own, broken into lines.
    pub fn remark(&mut self, column: usize, text: &str) {
        let indent = " ".repeat(column.saturating_sub(2));
        let mut line = indent.clone();
        for word in text.split(' ') {
            if line.len() + word.len() + 2 > self.width() && line != indent {
                self.comment(&std::mem::replace(&mut line, indent.clone()));
            }
            line += &format!(" {word}");
        }
        self.comment(&line);
    }

    pub fn statement(&mut self, statement: &Statement) {
        let label = statement.label.map_or(String::new(), |number| format!("{number:>5} "));
        // In column 1 of free layout, `c` and `*` may start a comment.
        let least = if self.form == Form::Fixed { MARGIN } else { 1 };
        let column = statement.column.clamp(least, self.width() / 2);
        let mut start = format!("{label:column$}");
        let mut lines = Vec::new();
        for mut piece in statement.code.split('\n') {
            loop {
                let (head, tail) = self.cut(piece, self.width() - start.len());
                lines.push(format!("{start}{head}"));
                start = format!("{:>MARGIN$}", '&');
                if tail.is_empty() {
                    break;
                }
                if !statement.code.contains(['\'', '"'])
                    && tail.len() + column + 2 < self.width() * 2
                {
                    start += &" ".repeat((column + 2).saturating_sub(MARGIN));
                }
                piece = tail;
            }
        }
        let beside = statement.comments.last().filter(|_| lines.len() == 1);
        let above = &statement.comments[..statement.comments.len() - usize::from(beside.is_some())];
        above.iter().for_each(|comment| self.comment(comment));
        self.text += &lines.join(if self.form == Form::Fixed { "\n" } else { " &\n" });
        self.text += &beside.map_or("\n".into(), |comment| format!("  !{comment}\n"));
    }

    fn width(&self) -> usize {
        if self.form == Form::Fixed { self.line_length } else { FREE_WIDTH }
    }

    /// As much of a piece of code as goes on one line, and the rest.
    fn cut<'p>(&self, piece: &'p str, room: usize) -> (&'p str, &'p str) {
        let Some((limit, _)) = piece.char_indices().nth(room) else { return (piece, "") };
        let is_plain = !piece.to_ascii_lowercase().starts_with("format");
        let breaks = unquoted(piece)
            .filter(|&(at, c, _)| is_plain && at > room / 3 && at < limit && ", ".contains(c));
        match (breaks.last(), self.form) {
            (Some((at, ..)), _) => piece.split_at(at + 1),
            (None, Form::Fixed) => piece.split_at(limit),
            (None, Form::Free) => (piece, ""),
        }
    }
}
