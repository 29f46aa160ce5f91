//! Source files, places in them, and what the compiler has to say about those places.

/// Bytes `start..end` of a file in [`Sources`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    pub file: u32,
    pub start: u32,
    pub end: u32,
}

#[derive(Clone, Debug)]
pub struct SourceFile {
    pub name: String,
    pub bytes: Vec<u8>,
    line_starts: Vec<u32>,
}

/// Every file that the front end has read, included files too.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    pub files: Vec<SourceFile>,
}

/// A place as people write it. Lines and columns count from 1, and columns count bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place<'a> {
    pub file: &'a str,
    pub line: u32,
    pub column: u32,
}

impl std::fmt::Display for Place<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

impl Sources {
    /// Returns the number that spans use for the file.
    pub fn add(&mut self, name: String, bytes: Vec<u8>) -> u32 {
        let ends_line = |next: &u32| match bytes[*next as usize - 1..] {
            [b'\r', b'\n', ..] => false,
            [byte, ..] => byte == b'\n' || byte == b'\r',
            [] => false,
        };
        let after_newlines = (1..=bytes.len() as u32).filter(ends_line);
        let line_starts = std::iter::once(0).chain(after_newlines).collect();
        self.files.push(SourceFile { name, bytes, line_starts });
        self.files.len() as u32 - 1
    }

    pub fn place(&self, span: Span) -> Place<'_> {
        let file = &self.files[span.file as usize];
        let line = file.line_starts.partition_point(|start| *start <= span.start);
        Place {
            file: &file.name,
            line: line as u32,
            column: span.start - file.line_starts[line - 1] + 1,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
}

/// A kind of diagnostic. Each stage lists its own with [`codes!`](crate::codes).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Code {
    pub name: &'static str,
    /// Markdown for the manual.
    pub explanation: &'static str,
}

/// Declares a stage's diagnostic codes and their list, `CODES`. The doc comments become the manual's entries.
#[macro_export]
macro_rules! codes {
    ($($(#[doc = $doc:literal])+ $constant:ident = $name:literal;)+) => {
        $($(#[doc = $doc])+
        pub const $constant: $crate::Code = $crate::Code { name: $name, explanation: concat!($($doc, "\n"),+) };)+
        pub const CODES: &[$crate::Code] = &[$($constant),+];
    };
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub severity: Severity,
    pub code: Code,
    pub message: String,
    pub span: Span,
    /// Words for places: `span` itself, and the other places involved.
    pub labels: Vec<(Span, String)>,
    /// A way out.
    pub help: Option<String>,
}

impl Diagnostic {
    pub fn error(code: Code, span: Span, message: impl Into<String>) -> Self {
        let message = message.into();
        Diagnostic {
            severity: Severity::Error,
            code,
            message,
            span,
            labels: Vec::new(),
            help: None,
        }
    }

    pub fn warning(code: Code, span: Span, message: impl Into<String>) -> Self {
        Diagnostic { severity: Severity::Warning, ..Diagnostic::error(code, span, message) }
    }

    pub fn label(mut self, span: Span, text: impl Into<String>) -> Self {
        self.labels.push((span, text.into()));
        self
    }

    pub fn help(mut self, text: impl Into<String>) -> Self {
        self.help = Some(text.into());
        self
    }
}
