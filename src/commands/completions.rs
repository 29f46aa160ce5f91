//! `adetran completions`.

use crate::failure::Result;
use clap::CommandFactory;

/// Prints a script that makes a shell complete adetran's commands and options.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  adetran completions bash >> ~/.bash_completion")]
pub struct Arguments {
    shell: clap_complete::Shell,
}

pub fn run(arguments: Arguments) -> Result {
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut crate::Cli::command(), "adetran", &mut script);
    crate::output::print(&script)
}
