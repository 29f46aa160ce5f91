//! `adetran view`.

use crate::failure::Result;
use crate::{output, source};
use std::path::PathBuf;

/// Draw each loop's data dependences, and the transformations that would free it, on one page
#[derive(clap::Args)]
#[command(after_help = "Example:\n  adetran view solver.f -o solver.html")]
pub struct Arguments {
    /// The HTML file to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    source: source::Arguments,
}

pub fn run(Arguments { output, source }: Arguments) -> Result {
    let compiled = source.compile()?;
    let subject = super::transform::subject(&source, &compiled);
    let page = adetran_view::page(&subject, &|files| source.compile_files(files));
    output::write_file(&output, page.as_bytes(), &compiled.sources)
}
