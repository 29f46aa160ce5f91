//! The `adetran` command: arguments, files and the terminal.

mod commands;
mod failure;
mod output;
mod pipeline;
mod render;
mod source;
mod timed;
mod translate;

use clap::Parser;
use std::process::ExitCode;

/// Compiler and simulator for ADETRAN4, a parallel Fortran for codes that sweep a grid one direction at a time.
#[derive(Parser)]
#[command(version, propagate_version = true)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

/// Every stage recurses over trees whose depth the front end limits; this holds the deepest.
const STACK_BYTES: usize = 1 << 30;

fn main() -> ExitCode {
    let command = Cli::parse().command;
    let work = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(|| command.run());
    match work.map(|work| work.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))) {
        Ok(Ok(())) => ExitCode::SUCCESS,
        Ok(Err(failure)) => failure.report(),
        Err(error) => failure::Failure::Error(format!("cannot start: {error}")).report(),
    }
}
