//! `adetran transform`.

use crate::failure::{Failure, Result};
use crate::{output, source};
use adetran_transform::{Subject, Transformation};
use std::path::PathBuf;

/// Transform one loop in the first file, or name the dependence that forbids it
#[derive(clap::Args)]
#[command(after_help = "Example:\n  adetran transform solver.f --line 40 --apply skew -o skewed.f")]
pub struct Arguments {
    /// The line of the DO statement; of two loops, the outer one
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    line: u32,
    /// The transformation
    #[arg(long, value_name = "NAME")]
    apply: Name,
    /// The length of a strip [default: the shortest distance of a dependence]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    length: Option<u16>,
    /// The file to write, in the form of the first
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    source: source::Arguments,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Name {
    Distribute,
    Interchange,
    Skew,
    StripMine,
    Peel,
}

pub fn run(Arguments { line, apply, length, output, source }: Arguments) -> Result {
    let transformation = match (apply, length) {
        (Name::StripMine, _) => Transformation::StripMine(length),
        (_, Some(_)) => return Err(Failure::Usage("--length goes with --apply strip-mine".into())),
        (Name::Distribute, _) => Transformation::Distribute,
        (Name::Interchange, _) => Transformation::Interchange,
        (Name::Skew, _) => Transformation::Skew,
        (Name::Peel, _) => Transformation::Peel,
    };
    let compiled = source.compile()?;
    let subject = subject(&source, &compiled);
    let change = subject.transform(0, line, transformation);
    let change = change.map_err(|refusal| source.fail(&compiled.sources, &[*refusal]))?;
    let files = adetran_transform::apply(&subject, &[&change]).files;
    let result = source.compile_files(files.clone());
    if result.program.is_none() {
        source.fail(&result.sources, &result.diagnostics);
        return Err(Failure::Error(
            "the transformed text has the errors above, so it was not written".into(),
        ));
    }
    output::write_file(&output, &files[0].1, &compiled.sources)
}

pub fn subject<'a>(arguments: &source::Arguments, compiled: &'a source::Source) -> Subject<'a> {
    let source::Source { program, sources, outline } = compiled;
    let files = arguments.files.iter().map(|path| path.display().to_string()).collect();
    Subject::new(program, sources, outline, files, arguments.line_length.into())
}
