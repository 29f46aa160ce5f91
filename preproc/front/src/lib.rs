//! The front end: source text to a typed [`Program`].
//!
//! `prescan` turns bytes into statements, `syntax` parses each of them, `structure` groups them into program units
//! and constructs, and `semantics` gives them names, types and storage.

mod codes;
pub mod limits;
mod outline;
mod prescan;
mod semantics;
mod structure;
mod syntax;

pub use codes::{CODES, FORMAT};
pub use outline::{Class, Outline, OutlineStatement, OutlineUnit};

use adetran_ir::{Diagnostic, Program, Severity, Sources};
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Fixed,
    Free,
}

impl Form {
    /// The form that a file's extension implies.
    pub fn of(name: &str) -> Form {
        let extension = Path::new(name).extension().unwrap_or_default();
        let fixed = ["f", "for", "f77", "ftn", "adf"];
        if fixed.iter().any(|known| extension.eq_ignore_ascii_case(known)) {
            Form::Fixed
        } else {
            Form::Free
        }
    }
}

#[derive(Clone, Debug)]
pub struct Options {
    /// Overrides the files' extensions.
    pub form: Option<Form>,
    /// The last column of fixed form.
    pub line_length: usize,
    pub include_paths: Vec<PathBuf>,
    /// Names of PARAMETERs, with the text of the values that replace theirs.
    pub settings: Vec<(String, String)>,
}

impl Default for Options {
    fn default() -> Self {
        Options { form: None, line_length: 72, include_paths: Vec::new(), settings: Vec::new() }
    }
}

/// Fetches an included file.
pub type Reader<'a> = &'a dyn Fn(&Path) -> std::io::Result<Vec<u8>>;

#[derive(Debug)]
pub struct Compilation {
    pub sources: Sources,
    /// `None` if there is an error among the diagnostics.
    pub program: Option<Program>,
    /// In the order of the text.
    pub diagnostics: Vec<Diagnostic>,
    pub outline: Outline,
}

/// Compiles files, each given by its name and its contents, into one program.
pub fn compile(files: Vec<(String, Vec<u8>)>, options: &Options, read: Reader) -> Compilation {
    let mut scanner = prescan::Scanner::new(options, read);
    let texts: Vec<_> = files.into_iter().map(|(name, bytes)| scanner.scan(name, bytes)).collect();
    let settings =
        options.settings.iter().map(|(name, value)| scanner.setting(name, value)).collect();
    let prescan::Scanner { sources, comments, mut diagnostics, .. } = scanner;

    let mut units = Vec::new();
    for statements in texts {
        units.extend(structure::units(&statements, &sources, &mut diagnostics));
    }
    let outline = Outline::new(&units, comments);
    let program = semantics::lower(&units, settings, &mut diagnostics);

    diagnostics.sort_by_key(|diagnostic| diagnostic.span);
    diagnostics.dedup();
    let failed = diagnostics.iter().any(|diagnostic| diagnostic.severity == Severity::Error);
    Compilation { sources, program: (!failed).then_some(program), diagnostics, outline }
}

/// Compiles one text that includes no other. The name decides the form.
pub fn compile_text(name: &str, text: impl AsRef<[u8]>) -> Compilation {
    let files = vec![(name.to_owned(), text.as_ref().to_vec())];
    compile(files, &Options::default(), &|_| Err(std::io::ErrorKind::NotFound.into()))
}

/// For tests: the program in a text in free layout.
///
/// # Panics
/// If the text has an error.
pub fn program(text: &str) -> Program {
    let Compilation { program, diagnostics, sources, .. } = compile_text("test.adt", text);
    program.unwrap_or_else(|| {
        let describe =
            |error: &Diagnostic| format!("{}: {}\n", sources.place(error.span), error.message);
        panic!("{}", diagnostics.iter().map(describe).collect::<String>())
    })
}
