//! `adetran check`.

use crate::failure::Result;
use crate::source;

/// Report the errors in a program, and do nothing else
#[derive(clap::Args)]
#[command(after_help = "Example:\n  adetran check heat.adt --set n=128")]
pub struct Arguments {
    #[command(flatten)]
    source: source::Arguments,
}

pub fn run(arguments: Arguments) -> Result {
    crate::pipeline::checked(&arguments.source).map(drop)
}
