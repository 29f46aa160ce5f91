//! From sources to Fortran for threads or MPI: what `emit` and `build` share.

use crate::failure::Result;
use crate::source::{self, Source};
use adetran_ir::Sources;
use adetran_kernels::Target;

#[derive(clap::Args)]
#[group(id = "tuning")]
pub struct Arguments {
    /// Check every subscript while the program runs; implies --no-optimize
    #[arg(long)]
    pub check: bool,
    /// Run each block as written, one segment at a time
    #[arg(long)]
    no_optimize: bool,
    /// Let the optimiser change how real arithmetic rounds
    #[arg(long)]
    reassociate: bool,
}

pub struct Translation {
    pub fortran: Vec<u8>,
    pub sources: Sources,
    pub has_main: bool,
}

impl Arguments {
    pub fn translate(&self, source: &source::Arguments, target: Target) -> Result<Translation> {
        let Source { mut program, sources, .. } = crate::pipeline::plan(source)?;
        let has_main = program.main().is_some();
        let (optimize, reassociate, check_bounds) =
            (!self.no_optimize, self.reassociate, self.check);
        adetran_kernels::lower(
            &mut program,
            &adetran_kernels::Options { target, optimize, reassociate, check_bounds },
        );
        let options = adetran_emit::Options { sources: &sources, check_bounds };
        let fortran = match target {
            Target::Mpi => adetran_emit::mpi(program, options)
                .map_err(|errors| source.fail(&sources, &errors))?,
            _ => adetran_emit::threads(program, options),
        };
        Ok(Translation { fortran, sources, has_main })
    }
}
