//! `adetran machines`.

use crate::failure::Result;
use crate::output;
use crate::timed::read_machine;
use adetran_timing::BUILT_IN;

/// List the built-in machines, or print one as a file to edit
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  adetran machines vpp500 > mine.toml\n  adetran run heat.adt --machine mine.toml"
)]
pub struct Arguments {
    /// The machine to print; a file is checked first
    #[arg(value_name = "NAME|FILE.toml")]
    machine: Option<String>,
}

pub fn run(arguments: Arguments) -> Result {
    let line = |(name, _): &(&str, &str)| {
        let (_, machine) = read_machine(name)?;
        Ok(format!("{name:<10} {:>4} PEs  {}\n", machine.pes.0, machine.description))
    };
    let text = match arguments.machine {
        Some(name) => read_machine(&name)?.0,
        None => BUILT_IN.iter().map(line).collect::<Result<String>>()?,
    };
    output::print(text.as_bytes())
}
