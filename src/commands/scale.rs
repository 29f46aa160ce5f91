//! `adetran scale`.

use super::run::run_failure;
use crate::failure::{Failure, Result};
use crate::output;
use crate::source::{self, Source};
use crate::timed::{self, MachineChoice};
use adetran_engine::{Ending, RunError, Units};
use adetran_ir::Program;
use adetran_net::PeArray;
use adetran_timing::report::{self, Scaling};
use adetran_timing::{Ensemble, Model, Simulation};
use std::io::{self, BufReader, Read};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

/// Predict the time, speed-up and efficiency of a program on several numbers of PEs
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  adetran scale npb-sp/sp.adt --set n=162 --pes 64,256,1024,4096"
)]
pub struct Arguments {
    #[command(flatten)]
    machine: MachineChoice,
    /// The numbers of PEs; speed-up is relative to the first [default: 1,4,16,… up to the machine's]
    #[arg(long, value_name = "N,N,…", value_delimiter = ',')]
    pes: Vec<usize>,
    /// Also write the table as a web page if the name ends in .html, and else as JSON; may be repeated
    #[arg(long, value_name = "FILE.json|FILE.html")]
    report: Vec<PathBuf>,
    #[command(flatten)]
    source: source::Arguments,
}

pub fn run(arguments: Arguments) -> Result {
    let machine = arguments.machine.load()?;
    let counts =
        if arguments.pes.is_empty() { timed::counts_up_to(machine.pes.0) } else { arguments.pes };
    let arrays =
        counts.iter().map(|&pes| timed::pe_array(&machine, pes)).collect::<Result<Vec<_>>>()?;
    let Source { mut program, sources, .. } = crate::pipeline::plan(&arguments.source)?;
    arguments.machine.check_outputs(&Vec::from_iter(&arguments.report), &sources)?;
    let runner = Runner {
        model: Arc::new(adetran_timing::instrument(&mut program, machine)),
        input: Input::default(),
    };
    let machine = &runner.model.machine;

    // A slice that fails may have failed for want of the arrays, so the full run decides.
    let predicted = adetran_timing::slice(&program, &runner.model)
        .and_then(|slice| runner.simulate(slice, &arrays).ok())
        .filter(|(simulations, _)| simulations.iter().all(Simulation::is_exact_enough));
    let arrays_computed = predicted.is_none();
    let mut runs = Vec::from_iter(predicted);
    if arrays_computed {
        timed::say("the time depends on the program's data, so it runs in full");
        // One run drives all the clocks, unless the program can tell them apart.
        let together = if adetran_timing::reads_the_clock(&program) { 1 } else { arrays.len() };
        for arrays in arrays.chunks(together) {
            let run = runner.simulate(program.clone(), arrays);
            runs.push(run.map_err(|error| run_failure(&arguments.source, &sources, &error))?);
        }
    }
    if let Some((_, Ending::Code(code))) =
        runs.iter().find(|(_, ending)| matches!(ending, Ending::Code(1..)))
    {
        return Err(Failure::Error(format!(
            "the program stopped with status {code}; `adetran run` shows its output"
        )));
    }

    let simulations = runs.iter().flat_map(|(simulations, _)| simulations);
    let lines = report::scaling(&Vec::from_iter(simulations.map(|each| each.summary(&sources))));
    lines.iter().for_each(|line| timed::warn_if_too_large(machine, line.pes, line.memory_bytes));
    for path in &arguments.report {
        let text = if timed::is_page(path) {
            report::scaling_page(&machine.name, &lines, &sources)
        } else {
            let json = serde_json::json!({"machine": machine.name, "arrays_computed": arrays_computed, "scaling": lines});
            format!("{json:#}\n")
        };
        output::write_file(path, text.as_bytes(), &sources)?;
    }
    let rows =
        [Scaling::HEADINGS.map(String::from)].into_iter().chain(lines.iter().map(Scaling::cells));
    let row = |cells: [String; 7]| {
        format!(
            "{:>5}{}\n",
            cells[0],
            String::from_iter(cells[1..].iter().map(|cell| format!("{cell:>13}")))
        )
    };
    output::print(String::from_iter(rows.map(row)).as_bytes())
}

struct Runner {
    model: Arc<Model>,
    input: Input,
}

impl Runner {
    /// Runs an instrumented plan once, without its output, and times it on each array.
    fn simulate(
        &self,
        mut program: Program,
        arrays: &[PeArray],
    ) -> std::result::Result<(Vec<Simulation>, Ending), RunError> {
        let options = adetran_kernels::Options {
            target: adetran_kernels::Target::Simulator,
            optimize: true,
            reassociate: false,
            check_bounds: false,
        };
        adetran_kernels::lower(&mut program, &options);
        let clocks = arrays.iter().map(|&array| Simulation::new(Arc::clone(&self.model), array));
        let mut clocks = Ensemble(clocks.collect());
        let input = BufReader::new(self.input.clone());
        let units = Units::new(Box::new(input), Box::new(io::sink()), Box::new(io::sink()));
        let options = adetran_engine::Options {
            array: arrays[0],
            threads: 0,
            units,
            observer: &mut clocks,
            keep: &[],
        };
        let ending = adetran_engine::run(&program, options)?.ending;
        Ok((clocks.0, ending))
    }
}

/// Standard input, which each copy reads from its start.
#[derive(Clone, Default)]
struct Input {
    seen: Arc<Mutex<Vec<u8>>>,
    position: usize,
}

impl Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut seen = self.seen.lock().unwrap_or_else(PoisonError::into_inner);
        if self.position == seen.len() {
            let count = io::stdin().read(buffer)?;
            seen.extend(&buffer[..count]);
        }
        let count = (&seen[self.position..]).read(buffer)?;
        self.position += count;
        Ok(count)
    }
}
