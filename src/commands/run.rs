//! `adetran run`.

mod dump;
mod progress;

use crate::failure::{Failure, Result};
use crate::source::{self, Source};
use crate::{output, timed};
use adetran_engine::{Ending, RunError};
use adetran_ir::Sources;
use adetran_kernels::Target;
use dump::Dump;
use progress::Progress;
use std::io::Write;

/// Run a program on a simulated machine, and tell how long the machine would take
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  adetran run programs/matmul.adt --machine vpp500 --pes 10 --set n=200"
)]
pub struct Arguments {
    #[command(flatten)]
    timed: timed::Arguments,
    /// How many of this computer's threads do the work [default: one for each core]
    #[arg(long, value_name = "T", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// Write an array's last values for NumPy; may be repeated
    #[arg(long, value_name = "ARRAY=FILE.npy")]
    dump: Vec<Dump>,
    /// Run each block by itself, one segment at a time
    #[arg(long)]
    no_optimize: bool,
    /// Let the optimiser reorder real arithmetic, which may change the last digits
    #[arg(long)]
    reassociate: bool,
    #[command(flatten)]
    source: source::Arguments,
}

pub fn run(arguments: Arguments) -> Result {
    let mut source = crate::pipeline::flatten(&arguments.source)?;
    let dumped = arguments.dump.iter().map(|dump| dump.find(&source.program, &source.sources));
    let dumped = dumped.collect::<Result<Vec<_>>>()?;
    dump::read_at_each_end(&mut source.program, &dumped);
    let Source { mut program, sources, .. } = crate::pipeline::place(&arguments.source, source)?;
    let dumps = Vec::from_iter(arguments.dump.iter().map(|dump| &dump.path));
    let mut timed = arguments.timed.start(&mut program, &sources, &dumps)?;
    let options = adetran_kernels::Options {
        target: Target::Simulator,
        optimize: !arguments.no_optimize,
        reassociate: arguments.reassociate,
        check_bounds: false,
    };
    adetran_kernels::lower(&mut program, &options);
    dump::remove_reads(&mut program);

    let array = timed.array();
    let mut progress = Progress::new(timed.observer());
    let options = adetran_engine::Options {
        array,
        threads: arguments.threads.map_or(0, usize::from),
        units: progress.units(),
        observer: &mut progress,
        keep: &dumped,
    };
    let finished = adetran_engine::run(&program, options);
    drop(progress);
    let failure = |error| run_failure(&arguments.source, &sources, &error);
    let finished = finished.map_err(failure)?;
    let status = match finished.ending {
        Ending::OutputClosed => return Ok(()),
        Ending::Normal => 0,
        Ending::Code(code) => {
            timed::say(format!("STOP {code}"));
            code as u8
        }
        Ending::Message(text) => {
            // With standard error closed there is no one to tell.
            let _ = std::io::stderr().write_all(&[b"STOP ", &text[..], b"\n"].concat());
            0
        }
    };
    timed.finish(&sources)?;
    if finished.kept.is_none() && !dumped.is_empty() {
        return Err(Failure::Error("nothing is dumped: the program stopped within a block, so its arrays have no last values".into()));
    }
    for ((dump, array), bytes) in
        arguments.dump.iter().zip(dumped).zip(finished.kept.into_iter().flatten())
    {
        let file = adetran_engine::npy(&program[array], &bytes).map_err(failure)?;
        output::write_file(&dump.path, &file, &sources)?;
    }
    if status == 0 { Ok(()) } else { Err(Failure::Status(status)) }
}

pub fn run_failure(source: &source::Arguments, sources: &Sources, error: &RunError) -> Failure {
    match error.diagnostic() {
        Some(diagnostic) => source.fail(sources, &[diagnostic]),
        None => Failure::Error(error.to_string()),
    }
}
