//! The arguments that every command shares: reads the source files, runs the front end and prints diagnostics.

use crate::failure::{Failure, Result};
use crate::render;
use adetran_front::{Compilation, Options, Outline, limits};
use adetran_ir::{
    Constant, Diagnostic, Expr, ExprKind, Format, Program, Severity, Sources, StmtKind, each_stmt,
};
use std::io::{IsTerminal, Read, Write};
use std::path::{Path, PathBuf};

/// More than this many diagnostics are mostly echoes of the first.
const MOST_SHOWN: usize = 30;

#[derive(clap::Args)]
#[group(id = "source")]
pub struct Arguments {
    /// Source files: fixed form if named .f, .for, .f77, .ftn or .adf, and otherwise free layout
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// Look for included files in this folder too
    #[arg(short = 'I', value_name = "DIR", help_heading = "Source")]
    include_paths: Vec<PathBuf>,
    /// Read every file in this form, whatever its name
    #[arg(long, help_heading = "Source")]
    form: Option<Form>,
    /// The last column of fixed form
    #[arg(long, value_name = "N", default_value_t = 72, value_parser = clap::value_parser!(u16).range(7..=1024), help_heading = "Source")]
    pub line_length: u16,
    /// Override a PARAMETER wherever it is defined
    #[arg(long = "set", value_name = "NAME=VALUE", value_parser = setting, help_heading = "Source")]
    settings: Vec<(String, String)>,
    /// How diagnostics are written to standard error
    #[arg(long, value_name = "FORMAT", default_value = "human", help_heading = "Source")]
    message_format: MessageFormat,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Form {
    Fixed,
    Free,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum MessageFormat {
    Human,
    Json,
}

/// What the front end makes of sources that have no error.
pub struct Source {
    pub program: Program,
    pub sources: Sources,
    pub outline: Outline,
}

impl Arguments {
    pub fn compile(&self) -> Result<Source> {
        let named = |path: &PathBuf| match read(path) {
            Ok(bytes) => Ok((path.display().to_string(), bytes)),
            Err(error) => Err(Failure::Error(format!("cannot read {}: {error}", path.display()))),
        };
        let files = self.files.iter().map(named).collect::<Result<_>>()?;
        let Compilation { sources, program, diagnostics, outline } = self.compile_files(files);
        self.report(&sources, &diagnostics)?;
        Ok(Source { program: program.ok_or(Failure::Status(1))?, sources, outline })
    }

    /// Runs the front end on texts, each with its file's name, and prints nothing.
    pub fn compile_files(&self, files: Vec<(String, Vec<u8>)>) -> Compilation {
        let form = self.form.map(|form| match form {
            Form::Fixed => adetran_front::Form::Fixed,
            Form::Free => adetran_front::Form::Free,
        });
        self.compile_as(form, files)
    }

    /// The same in the given form, or else the one that each name implies, whatever `--form` says.
    pub fn compile_as(
        &self,
        form: Option<adetran_front::Form>,
        files: Vec<(String, Vec<u8>)>,
    ) -> Compilation {
        let options = Options {
            form,
            line_length: self.line_length.into(),
            include_paths: self.include_paths.clone(),
            settings: self.settings.clone(),
        };
        let mut compilation = adetran_front::compile(files, &options, &read);
        let errors = compilation.program.as_ref().map(bad_formats).unwrap_or_default();
        compilation.program = compilation.program.filter(|_| errors.is_empty());
        compilation.diagnostics.extend(errors);
        compilation
    }

    /// Prints diagnostics, and fails if one is an error.
    pub fn report(&self, sources: &Sources, diagnostics: &[Diagnostic]) -> Result {
        let failure = self.fail(sources, diagnostics);
        if diagnostics.iter().any(is_error) { Err(failure) } else { Ok(()) }
    }

    /// Prints diagnostics that end the command.
    pub fn fail(&self, sources: &Sources, diagnostics: &[Diagnostic]) -> Failure {
        let mut stderr = std::io::stderr().lock();
        let text = match self.message_format {
            MessageFormat::Json => diagnostics
                .iter()
                .map(|diagnostic| render::json(diagnostic, sources) + "\n")
                .collect(),
            MessageFormat::Human => {
                let colour = stderr.is_terminal()
                    && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
                for_people(sources, diagnostics, colour)
            }
        };
        // With standard error closed, the status is all that can be told.
        let _ = stderr.write_all(text.as_bytes());
        Failure::Status(1)
    }
}

/// The parser of formats belongs to the run-time library, which the front end does not know.
fn bad_formats(program: &Program) -> Vec<Diagnostic> {
    let mut errors = Vec::new();
    for procedure in program.procedures.values() {
        each_stmt(&procedure.body, &mut |stmt| {
            if let StmtKind::Io(io) = &stmt.kind
                && let Some(Format::Text(Expr {
                    kind: ExprKind::Constant(Constant::Text(format)),
                    ..
                })) = &io.format
                && let Err(error) = adetran_io::check_format(format)
            {
                errors.push(Diagnostic::error(adetran_front::FORMAT, stmt.span, error.to_string()));
            }
        });
    }
    errors
}

fn is_error(diagnostic: &Diagnostic) -> bool {
    diagnostic.severity == Severity::Error
}

/// Errors come before warnings.
fn for_people(sources: &Sources, diagnostics: &[Diagnostic], colour: bool) -> String {
    let (errors, warnings): (Vec<_>, Vec<_>) =
        diagnostics.iter().partition(|diagnostic| is_error(diagnostic));
    let shown = errors.into_iter().chain(warnings).take(MOST_SHOWN);
    let mut text: String =
        shown.map(|diagnostic| render::human(diagnostic, sources, colour) + "\n\n").collect();
    if diagnostics.len() > MOST_SHOWN {
        text += &format!(
            "and {} more; `--message-format json` lists them all\n",
            diagnostics.len() - MOST_SHOWN
        );
    }
    text
}

/// Stops just past the front end's limit, so that an endless file is refused like any other that is too long.
fn read(path: &Path) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(limits::SOURCE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn setting(text: &str) -> std::result::Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}
