//! Writes the lines that replace a loop. Statements and comments are copied; every DO becomes a block DO, so that
//! no two loops share an end.

use crate::formula::Control;
use crate::loops::{Loop, split_do};
use adetran_front::{Class, Form, OutlineStatement};
use adetran_ir::Span;
use std::ops::Range;

const CODE_COLUMN: usize = 6;
/// Standard Fortran's limit in free form; ADETRAN4 has none.
const FREE_WIDTH: usize = 132;

pub struct Writer<'a> {
    target: Loop<'a>,
    source: &'a [u8],
    pub text: Vec<u8>,
    /// The column of the next statement.
    column: usize,
    /// Columns to a level of nesting.
    indent: usize,
    /// Unset for a second copy of the statements.
    pub keeps_labels: bool,
}

impl<'a> Writer<'a> {
    pub fn new(target: Loop<'a>) -> Self {
        let source = &target.subject.sources.files[target.stmt.span.file as usize].bytes;
        let mut writer =
            Writer { target, source, text: Vec::new(), column: 0, indent: 0, keeps_labels: true };
        writer.column = writer.column_of(target.opener);
        let indent = writer.column_of(target.opener + 1).saturating_sub(writer.column);
        writer.indent = if (1..=8).contains(&indent) { indent } else { 2 };
        writer
    }

    /// Goes on in the column of a statement, if it is in the loop's file.
    pub fn align_with(&mut self, index: usize) {
        if self.statement(index).span.file == self.target.stmt.span.file {
            self.column = self.column_of(index);
        }
    }

    /// A statement of our own, in the case of the loop's `do`.
    pub fn line(&mut self, statement: &str) {
        let is_upper = self.source[self.target.stmt.span.start as usize].is_ascii_uppercase();
        let statement = if is_upper { statement.to_uppercase() } else { statement.to_owned() };
        let is_fixed = self.target.unit.form == Form::Fixed;
        let width = if is_fixed { self.target.subject.line_length } else { FREE_WIDTH - 1 };
        let margin = if is_fixed { CODE_COLUMN } else { 1 };
        let column = self.column.min(width / 2).max(if is_fixed { margin } else { 0 });
        let (mut start, mut rest) = (" ".repeat(column), statement.as_str());
        while start.len() + rest.len() > width {
            let room = width - start.len();
            let (head, tail) = rest.split_at(rest[..room].rfind(' ').map_or(room, |at| at + 1));
            let mark = if is_fixed { "" } else { "&" };
            self.push(format!("{start}{}{mark}", head.trim_end()).as_bytes());
            (start, rest) = (format!("{:column$}", format!("{:>margin$}", "&")), tail);
        }
        self.push(format!("{start}{rest}").as_bytes());
    }

    /// A label on a statement that does nothing.
    pub fn label(&mut self, number: u32) {
        let start = self.text.len();
        let column = self.column;
        self.column = column.max(CODE_COLUMN);
        self.line("continue");
        self.column = column;
        let number = number.to_string();
        self.text[start..][..number.len()].copy_from_slice(number.as_bytes());
    }

    /// A construct around whatever `inside` writes.
    pub fn nested(&mut self, opening: &str, closing: &str, inside: impl FnOnce(&mut Self)) {
        self.line(opening);
        self.column += self.indent;
        inside(self);
        self.column -= self.indent;
        self.line(closing);
    }

    /// A loop of the same layer as the one that is replaced.
    pub fn do_loop(&mut self, control: &Control, inside: impl FnOnce(&mut Self)) {
        let keyword = split_do(self.statement(self.target.opener)).0;
        self.nested(&format!("{keyword} {control}"), "enddo", inside);
    }

    /// Two loops in place of the perfect nest of this one and `inner`; `first` precedes the old body.
    pub fn double_loop(&mut self, inner: &Loop, controls: [Control; 2], first: Option<String>) {
        self.do_loop(&controls[0], |writer| {
            writer.statements(writer.target.opener + 1..inner.opener);
            writer.remnants(inner.opener);
            writer.do_loop(&controls[1], |writer| {
                first.iter().for_each(|statement| writer.line(statement));
                writer.body(inner.opener);
            });
            writer.statements(inner.closer() + 1..writer.target.closer() + 1);
        });
    }

    /// All that is inside the loop that opens at this statement.
    pub fn body(&mut self, opener: usize) {
        self.statements(opener + 1..self.target.end_of(opener) + 1);
    }

    pub fn statements(&mut self, indices: Range<usize>) {
        let mut next = indices.start;
        while next < indices.end {
            let index = next;
            next += 1;
            let statement = self.statement(index);
            match statement.class {
                // Tuning lines are copied with the comments.
                Class::Other => {}
                Class::Format if !self.keeps_labels => {}
                Class::Do => {
                    self.remnants(index);
                    let (keyword, control) = split_do(statement);
                    let control =
                        Control::parse(&control).map_or(control, |control| control.to_string());
                    self.nested(&format!("{keyword} {control}"), "enddo", |inner| {
                        inner.body(index)
                    });
                    next = self.target.end_of(index) + 1;
                }
                Class::EndDo | Class::Continue => self.remnants(index),
                _ => self.copy(index),
            }
        }
    }

    /// What is left of a statement that is written anew: the comments before and in it, and its label.
    pub fn remnants(&mut self, index: usize) {
        let statement = self.statement(index);
        if index != self.target.opener {
            self.gap_before(index);
        }
        let lines = self.lines_of(statement.span);
        for line in self.source[lines].split(|byte| *byte == b'\n') {
            let is_fixed = self.target.unit.form == Form::Fixed;
            let bang = |at: &usize| line[*at] == b'!' && !(is_fixed && *at == CODE_COLUMN - 1);
            if matches!(line, [b'*', ..] | [b'c' | b'C', b' ', ..]) {
                self.push(line);
            } else if let Some(at) = (0..line.len()).find(bang) {
                // In column 6 it would mark a continuation.
                let column = if self.column == CODE_COLUMN - 1 { 0 } else { self.column };
                self.push(&[&b" ".repeat(column), &line[at..]].concat());
            }
        }
        if let Some((number, _)) = self.kept_label(index) {
            self.label(number);
        }
    }

    fn copy(&mut self, index: usize) {
        self.gap_before(index);
        let span = self.statement(index).span;
        let lines = self.lines_of(span);
        let is_followed = (self.statement(index + 1).span.start as usize) < lines.end
            && self.statement(index + 1).span.file == span.file;
        let text = &self.source
            [span.start as usize..if is_followed { span.end as usize } else { lines.end }];
        let label = self.kept_label(index).map(|(_, label)| label.start..label.end);
        let is_kept = |at: usize| label.as_ref().is_some_and(|label| label.contains(&(at as u32)));
        let mut margin: Vec<u8> = (lines.start..span.start as usize)
            .map(|at| if is_kept(at) || self.source[at] == b'\t' { self.source[at] } else { b' ' })
            .collect();
        // In fixed form the last column cuts the text, so only what is whole in both places can move.
        let width = self.column.max(margin.len()) + text.trim_ascii_end().len();
        let can_move =
            self.target.unit.form == Form::Free || width <= self.target.subject.line_length;
        if can_move && label.is_none() && !text.contains(&b'\n') && self.column > 0 {
            margin = b" ".repeat(self.column);
        }
        self.push(&[&margin, text].concat());
    }

    /// The comments and blank lines before a statement.
    fn gap_before(&mut self, index: usize) {
        let is_code = |before: &usize| self.statement(*before).class != Class::Other;
        let previous = (0..index).rfind(is_code).unwrap_or(0);
        let after = self.lines_of(self.statement(previous).span).end + 1;
        let gap = self.source.get(after..self.lines_of(self.statement(index).span).start);
        self.text.extend(gap.unwrap_or_default());
    }

    /// A label that only ended DO loops is dropped.
    fn kept_label(&self, index: usize) -> Option<(u32, Span)> {
        let statement = self.statement(index);
        let is_wanted = |number: u32| {
            index == self.target.opener
                || statement.class == Class::Format
                || (self.target.names_label(number) && Some(number) != self.target.shared_label())
        };
        statement.label.filter(|(number, _)| self.keeps_labels && is_wanted(*number))
    }

    fn push(&mut self, line: &[u8]) {
        let first_line = &self.source[self.lines_of(self.target.stmt.span)];
        self.text.extend(line.strip_suffix(b"\r").unwrap_or(line));
        self.text.extend(if first_line.ends_with(b"\r") { &b"\r\n"[..] } else { b"\n" });
    }

    fn statement(&self, index: usize) -> &'a OutlineStatement {
        &self.target.unit.statements[index]
    }

    fn lines_of(&self, span: Span) -> Range<usize> {
        lines_of(self.source, span)
    }

    fn column_of(&self, index: usize) -> usize {
        let span = self.statement(index).span;
        let margin = &self.source[self.lines_of(span).start..span.start as usize];
        let least = if self.target.unit.form == Form::Fixed { CODE_COLUMN } else { 0 };
        margin.iter().fold(0, |column, byte| column + if *byte == b'\t' { 6 } else { 1 }).max(least)
    }
}

/// The lines that hold a span, without the last line feed.
pub fn lines_of(source: &[u8], span: Span) -> Range<usize> {
    let (start, end) = (span.start as usize, span.end as usize);
    let is_feed = |byte: &u8| *byte == b'\n';
    source[..start].iter().rposition(is_feed).map_or(0, |at| at + 1)
        ..source[end..].iter().position(is_feed).map_or(source.len(), |at| end + at)
}
