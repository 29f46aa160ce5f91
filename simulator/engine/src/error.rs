//! How a run ends before the end of its main program.

use adetran_ir::{Code, Diagnostic, Span};

/// An error in the running program, or a limit that it passes.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct RunError {
    pub message: String,
    /// Its kind and its place in the source, if it has one.
    pub site: Option<(Code, Span)>,
    /// Where it happened, if within a parallel block.
    pub segment: Option<Segment>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Segment {
    pub pe: usize,
    /// The block's indices and their values.
    pub indices: Vec<(String, i64)>,
}

impl RunError {
    pub fn diagnostic(&self) -> Option<Diagnostic> {
        let (code, span) = self.site?;
        let Some(Segment { pe, indices }) = &self.segment else {
            return Some(Diagnostic::error(code, span, &self.message));
        };
        let indices = indices.iter().map(|(name, value)| format!(", {name} = {value}"));
        Some(Diagnostic::error(
            code,
            span,
            format!("{} (PE {pe}{})", self.message, String::from_iter(indices)),
        ))
    }

    pub(crate) fn new(message: impl Into<String>) -> Self {
        RunError { message: message.into(), site: None, segment: None }
    }

    pub(crate) fn at(code: Code, span: Span, message: impl Into<String>) -> Self {
        // The compiler's own references have no place in the source.
        RunError {
            site: (span != Span::default()).then_some((code, span)),
            ..RunError::new(message)
        }
    }

    pub(crate) fn internal(cause: impl std::fmt::Display) -> Self {
        RunError::new(format!("internal error in the simulator: {cause}"))
    }
}

/// How a program ended of its own accord.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    /// `end`, or `stop` alone.
    Normal,
    Code(i64),
    Message(Vec<u8>),
    /// Nothing reads its standard output any more.
    OutputClosed,
}

pub(crate) type Outcome = Result<Ending, RunError>;
