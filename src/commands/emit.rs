//! `adetran emit`.

use crate::failure::{Failure, Result};
use crate::source::{self, Source};
use crate::{output, translate};
use std::path::PathBuf;

/// Translate a program to one self-contained Fortran file
#[derive(clap::Args)]
#[command(after_help = "Example:\n  adetran emit --target mpi heat.adt -o heat.f90")]
pub struct Arguments {
    #[command(flatten)]
    source: source::Arguments,
    /// The kind of Fortran to write
    #[arg(long)]
    target: Target,
    /// How many PEs the VPP has [default: 4]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1 << 20))]
    pes: Option<u32>,
    /// The file to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten, next_help_heading = "Threads and MPI")]
    tuning: translate::Arguments,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Target {
    /// Fixed form with !XOCL directives
    Vpp,
    /// MPI on any number of ranks, with OpenMP within each
    Mpi,
    /// OpenMP
    Threads,
    /// The program's sequential reading
    Sequential,
}

pub fn run(arguments: Arguments) -> Result {
    let Arguments { source, target, pes, output, tuning } = arguments;
    if pes.is_some() && target != Target::Vpp {
        return Err(Failure::Usage(
            "--pes is for --target vpp; threads and ranks are chosen when the program runs".into(),
        ));
    }
    if tuning.check && matches!(target, Target::Vpp | Target::Sequential) {
        return Err(Failure::Usage(
            "--check is for --target threads or mpi; use the Fortran compiler's own check".into(),
        ));
    }
    let translated =
        |target| tuning.translate(&source, target).map(|done| (done.fortran, done.sources));
    let (fortran, sources) = match target {
        Target::Threads => translated(adetran_kernels::Target::Threads)?,
        Target::Mpi => translated(adetran_kernels::Target::Mpi)?,
        Target::Vpp => {
            let Source { program, sources, .. } = crate::pipeline::plan(&source)?;
            let fortran = adetran_emit::vpp(program, pes.unwrap_or(4));
            (fortran.map_err(|errors| source.fail(&sources, &errors))?, sources)
        }
        Target::Sequential => {
            let Source { program, sources, .. } = crate::pipeline::checked(&source)?;
            (adetran_emit::sequential(program), sources)
        }
    };
    output::write_file(&output, &fortran, &sources)
}
