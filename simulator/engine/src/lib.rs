//! Executes an ADETRAN4 plan on a simulated PE array.
//!
//! [`run`] takes the output of the kernel stage, compiles it with Cranelift, and runs it: host code on one thread,
//! and kernels and transfers on all. However wrong the program, it touches no memory but its own.

mod codes;
mod copy;
mod error;
mod jit;
mod launch;
mod layout;
mod memory;
mod npy;
mod reduction;
mod runtime;
mod stage;
mod survey;
mod team;
mod views;

pub use adetran_io::Units;
pub use codes::CODES;
pub use error::{Ending, RunError, Segment};
pub use layout::MAX_MEMORY;
pub use npy::npy;

use adetran_ir::{Program, VarId};
use adetran_net::{Observer, PeArray};
use jit::{Code, Inputs};
use layout::Layout;
use memory::Memory;
use runtime::host::Host;
use survey::Survey;

/// Translation recurses over trees whose depth the front end limits; this holds the deepest.
const STACK_BYTES: usize = 1 << 28;

pub struct Options<'a> {
    pub array: PeArray,
    /// Zero is one for each core.
    pub threads: usize,
    pub units: Units,
    pub observer: &'a mut dyn Observer,
    /// Variables whose last values are wanted; of a segment array, the host's view.
    pub keep: &'a [VarId],
}

#[derive(Debug)]
pub struct Finished {
    pub ending: Ending,
    /// The bytes of each variable in [`Options::keep`]; `None` after a STOP within a block, which leaves them half made.
    pub kept: Option<Vec<Vec<u8>>>,
}

/// What all parts of a run share.
#[derive(Clone, Copy)]
struct Machine<'a> {
    inputs: &'a Inputs<'a>,
    code: &'a Code,
    memory: &'a Memory,
    array: PeArray,
    threads: usize,
}

pub fn run(program: &Program, options: Options<'_>) -> Result<Finished, RunError> {
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(options.threads)
        .stack_size(STACK_BYTES)
        .build();
    let pool = pool.map_err(|cause| RunError::new(format!("cannot start the threads: {cause}")))?;
    pool.install(|| run_on_pool(program, options))
}

fn run_on_pool(program: &Program, options: Options<'_>) -> Result<Finished, RunError> {
    let threads = rayon::current_num_threads();
    let survey = Survey::new(program)?;
    let layout = Layout::new(program, &survey, threads)?;
    let mut memory = Memory::new(program, &layout)?;
    let inputs =
        Inputs { program, survey: &survey, layout: &layout, isa: jit::native_isa("speed")? };
    let (code, _executable) = jit::compile(&inputs)?;

    let machine =
        Machine { inputs: &inputs, code: &code, memory: &memory, array: options.array, threads };
    let mut host = Host::new(machine, options.units, options.observer);
    let outcome = host.run_main();
    let is_settled = !host.stopped_in_block;
    let flushed = host.finish_output();
    let ending = match (outcome?, flushed) {
        (ending, Ok(())) => ending,
        (_, Err(error)) if error.is_broken_pipe() => Ending::OutputClosed,
        (_, Err(error)) => {
            return Err(RunError::new(format!("cannot finish the program's output: {error}")));
        }
    };
    let kept = options.keep.iter().map(|var| {
        let bytes = program[*var].bytes().unwrap_or(0);
        layout
            .homes
            .get(var)
            .map_or_else(|| vec![0; bytes as usize], |home| memory.copy(*home, bytes))
    });
    Ok(Finished { ending, kept: is_settled.then(|| kept.collect()) })
}
