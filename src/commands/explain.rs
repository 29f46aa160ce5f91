//! `adetran explain`.

mod findings;
mod listing;

use crate::failure::{Failure, Result};
use crate::{output, pipeline, source};
use findings::Findings;

/// Show each block's direction and variables, and each PASS and SYNC with its cause and size
#[derive(clap::Args)]
#[command(after_help = "Example:\n  adetran explain heat.adt")]
pub struct Arguments {
    #[command(flatten)]
    source: source::Arguments,
    /// Print JSON instead of the annotated source
    #[arg(long)]
    json: bool,
    /// Show what the optimiser does when it may change how real arithmetic rounds
    #[arg(long)]
    reassociate: bool,
}

pub fn run(arguments: Arguments) -> Result {
    let source = pipeline::plan(&arguments.source)?;
    let findings = Findings::new(&source, arguments.reassociate);
    if !arguments.json {
        return output::print(&listing::annotate(&source.sources, &findings));
    }
    let json = serde_json::to_string_pretty(&findings)
        .map_err(|error| Failure::Error(error.to_string()))?;
    output::print((json + "\n").as_bytes())
}
