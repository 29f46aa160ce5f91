//! Bytes to statements. Only this stage knows of columns, comments, continuation and `include`.

mod fixed;
mod free;
mod joiner;

use crate::{Form, Options, Reader, codes, limits};
use adetran_ir::{Diagnostic, Sources, Span};
use joiner::Joiner;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// One statement with its label, in lower case and without blanks, except in constants.
#[derive(Debug)]
pub struct Text {
    pub bytes: Vec<u8>,
    /// Where each byte stands in the file.
    offsets: Vec<u32>,
    file: u32,
    pub form: Form,
    /// An `!OCL` or `*VOCL` line, kept as it was written.
    pub is_tuning: bool,
    /// Some of it lay past the last column.
    pub is_cut: bool,
}

impl Text {
    /// Where bytes `start..end` came from. An empty range is the place just after the byte before it.
    pub fn span(&self, start: usize, end: usize) -> Span {
        let after = end.checked_sub(1).map_or(self.offsets[0], |last| self.offsets[last] + 1);
        let start = if start < end { self.offsets[start] } else { after };
        Span { file: self.file, start, end: after }
    }

    pub fn whole(&self) -> Span {
        self.span(0, self.bytes.len())
    }

    pub fn unlabelled(&self) -> &[u8] {
        &self.bytes[self.bytes.iter().take_while(|byte| byte.is_ascii_digit()).count()..]
    }

    fn included_name(&self) -> Option<String> {
        match self.bytes.strip_prefix(b"include")? {
            [open @ (b'\'' | b'"'), name @ .., close] if open == close => {
                Some(String::from_utf8_lossy(name).into_owned())
            }
            _ => None,
        }
    }
}

/// A `--set`, presented as the text of a file so that diagnostics can point at it.
pub struct Setting {
    pub name: String,
    pub span: Span,
    pub written: String,
    pub value: Option<Text>,
}

pub struct Scanner<'a> {
    options: &'a Options,
    read: Reader<'a>,
    pub sources: Sources,
    pub comments: Vec<Span>,
    pub diagnostics: Vec<Diagnostic>,
    included: HashMap<(PathBuf, bool), Rc<File>>,
    /// The files that are being included, outermost first.
    chain: Vec<u32>,
    /// What has been read so far, to hold against the limits.
    source_bytes: usize,
    code_bytes: usize,
    statements: usize,
}

struct File {
    number: u32,
    form: Form,
    statements: Vec<Rc<Text>>,
}

impl<'a> Scanner<'a> {
    pub fn new(options: &'a Options, read: Reader<'a>) -> Self {
        Scanner {
            options,
            read,
            sources: Sources::default(),
            comments: Vec::new(),
            diagnostics: Vec::new(),
            included: HashMap::new(),
            chain: Vec::new(),
            source_bytes: 0,
            code_bytes: 0,
            statements: 0,
        }
    }

    /// The statements of a file and of those that it includes; none if some could not be read.
    pub fn scan(&mut self, name: String, bytes: Vec<u8>) -> Vec<Rc<Text>> {
        let form = self.options.form.unwrap_or(Form::of(&name));
        let mut statements = Vec::new();
        self.chain.clear();
        let expanded =
            self.split(name, bytes, form).and_then(|file| self.expand(&file, &mut statements));
        if let Err(error) = expanded {
            self.diagnostics.push(error);
            statements.clear();
        }
        statements
    }

    pub fn setting(&mut self, name: &str, value: &str) -> Setting {
        let line = format!("{name}={value}");
        let file = self.sources.add("--set".to_owned(), line.clone().into_bytes());
        let mut joiner = Joiner::new(file, Form::Free);
        joiner.feed(Line { bytes: value.as_bytes(), offset: name.len() as u32 + 1 }, b"");
        joiner.finish();
        Setting {
            name: name.trim().to_ascii_lowercase(),
            span: Span { file, start: 0, end: line.len() as u32 },
            written: value.to_owned(),
            value: joiner.statements.pop().filter(|_| joiner.statements.is_empty()),
        }
    }

    fn split(&mut self, name: String, bytes: Vec<u8>, form: Form) -> Result<File, Diagnostic> {
        self.source_bytes += bytes.len();
        if self.source_bytes > limits::SOURCE_BYTES {
            let file = self.sources.add(name, Vec::new());
            return Err(too_long(
                Span { file, ..Span::default() },
                format!("{} MiB", limits::SOURCE_BYTES >> 20),
            ));
        }
        let number = self.sources.add(name, bytes);
        let bytes = &self.sources.files[number as usize].bytes;
        if bytes.starts_with(b"\xff\xfe")
            || bytes.starts_with(b"\xfe\xff")
            || bytes.iter().take(16).any(|byte| *byte == 0)
        {
            let start = Span { file: number, ..Span::default() };
            let error =
                Diagnostic::error(codes::ENCODING, start, "the file is UTF-16 or is not text");
            return Err(error.help("save it as UTF-8"));
        }
        let mut joiner = Joiner::new(number, form);
        match form {
            Form::Fixed => fixed::scan(lines(bytes), self.options.line_length, &mut joiner),
            Form::Free => free::scan(lines(bytes), &mut joiner),
        }?;
        joiner.finish();
        self.comments.append(&mut joiner.comments);
        self.diagnostics.append(&mut joiner.warnings);
        Ok(File { number, form, statements: joiner.statements.into_iter().map(Rc::new).collect() })
    }

    fn expand(&mut self, file: &File, statements: &mut Vec<Rc<Text>>) -> Result<(), Diagnostic> {
        self.chain.push(file.number);
        for text in &file.statements {
            self.count(text)?;
            let Some(name) = text.included_name() else {
                statements.push(Rc::clone(text));
                continue;
            };
            let included = self.find(&name, file, text.whole())?;
            if self.chain.contains(&included.number) {
                return Err(Diagnostic::error(
                    codes::INCLUDE,
                    text.whole(),
                    format!("`{name}` includes itself"),
                ));
            }
            if self.chain.len() > limits::INCLUDE_DEPTH {
                let message =
                    format!("files include one another more than {} deep", limits::INCLUDE_DEPTH);
                return Err(Diagnostic::error(codes::LIMIT, text.whole(), message));
            }
            self.expand(&included, statements)?;
        }
        self.chain.pop();
        Ok(())
    }

    fn count(&mut self, text: &Text) -> Result<(), Diagnostic> {
        self.code_bytes += text.bytes.len();
        self.statements += 1;
        let start = text.span(0, 1);
        match (self.code_bytes > limits::CODE_BYTES, self.statements > limits::STATEMENTS) {
            (true, _) => Err(too_long(start, format!("{} MiB of code", limits::CODE_BYTES >> 20))),
            (_, true) => Err(too_long(start, format!("{} statements", limits::STATEMENTS))),
            _ => Ok(()),
        }
    }

    fn find(&mut self, name: &str, from: &File, span: Span) -> Result<Rc<File>, Diagnostic> {
        let beside = Path::new(&self.sources.files[from.number as usize].name).with_file_name(name);
        let along = self.options.include_paths.iter().map(|folder| folder.join(name));
        for path in std::iter::once(beside).chain(along) {
            let key = (path, from.form == Form::Fixed);
            if let Some(file) = self.included.get(&key) {
                return Ok(Rc::clone(file));
            }
            match (self.read)(&key.0) {
                Ok(bytes) => {
                    let file =
                        Rc::new(self.split(key.0.display().to_string(), bytes, from.form)?);
                    self.included.insert(key, Rc::clone(&file));
                    return Ok(file);
                }
                Err(error) if error.kind() == std::io::ErrorKind::NotFound => {}
                Err(error) => {
                    let message = format!("cannot read {}: {error}", key.0.display());
                    return Err(Diagnostic::error(codes::INCLUDE, span, message));
                }
            }
        }
        let error = Diagnostic::error(
            codes::INCLUDE,
            span,
            format!("cannot find the included file `{name}`"),
        );
        Err(error.help("put it beside this file, or name its folder with `-I`"))
    }
}

fn too_long(span: Span, limit: String) -> Diagnostic {
    Diagnostic::error(codes::LIMIT, span, format!("the source has more than {limit}"))
}

/// A line or a part of one, and where it starts in its file.
#[derive(Clone, Copy)]
struct Line<'a> {
    bytes: &'a [u8],
    offset: u32,
}

impl<'a> Line<'a> {
    fn split_at(self, at: usize) -> (Line<'a>, Line<'a>) {
        let (before, after) = self.bytes.split_at(at.min(self.bytes.len()));
        (
            Line { bytes: before, ..self },
            Line { bytes: after, offset: self.offset + before.len() as u32 },
        )
    }

    fn indent(self) -> usize {
        self.bytes.iter().take_while(|byte| is_blank(**byte)).count()
    }

    fn trimmed(self) -> Line<'a> {
        let rest = self.split_at(self.indent()).1;
        Line { bytes: rest.bytes.trim_ascii_end(), ..rest }
    }
}

/// Form feeds, and the Ctrl-Z that ends a DOS file, count as blanks.
fn is_blank(byte: u8) -> bool {
    byte.is_ascii_whitespace() || byte == 0x1a
}

/// Lines end in LF, CR LF or CR.
fn lines(bytes: &[u8]) -> impl Iterator<Item = Line<'_>> {
    let mark = if bytes.starts_with(b"\xef\xbb\xbf") { 3 } else { 0 };
    let mut offset = mark as u32;
    bytes[mark..].split(|byte| matches!(byte, b'\n' | b'\r')).map(move |bytes| {
        let line = Line { bytes, offset };
        offset += bytes.len() as u32 + 1;
        line
    })
}
