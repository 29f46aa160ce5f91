//! The choice of a machine, and the summary and reports of a timed run.

use crate::failure::{Failure, Result};
use crate::output;
use adetran_ir::{Program, Sources};
use adetran_net::{MAX_PES, Observer, PeArray};
use adetran_timing::report::{self, Summary};
use adetran_timing::{BUILT_IN, Ensemble, Machine, Simulation};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

#[derive(clap::Args)]
#[group(skip)]
pub struct MachineChoice {
    /// A built-in machine (see `adetran machines`), or a file that describes one
    #[arg(long, value_name = "NAME|FILE.toml", default_value = "adenart256")]
    machine: String,
}

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    #[command(flatten)]
    machine: MachineChoice,
    /// How many PEs to simulate; a square on a Hyper Cross Net [default: the machine's]
    #[arg(long, value_name = "N")]
    pes: Option<usize>,
    /// Write the timing as a web page if the name ends in .html, and else as JSON; may be repeated
    #[arg(long, value_name = "FILE.json|FILE.html")]
    report: Vec<PathBuf>,
    /// Write a timeline that Perfetto and chrome://tracing open
    #[arg(long, value_name = "FILE.json")]
    trace: Option<PathBuf>,
}

/// The text of a built-in machine or of a file, and the machine.
pub fn read_machine(name: &str) -> Result<(String, Machine)> {
    let text = match BUILT_IN.iter().find(|(built_in, _)| built_in.eq_ignore_ascii_case(name)) {
        Some((_, text)) => text.to_string(),
        None => std::fs::read_to_string(name).map_err(|error| {
            let names = Vec::from_iter(BUILT_IN.iter().map(|(name, _)| *name)).join(", ");
            Failure::Usage(format!(
                "cannot read the machine {name}: {error}; the built-in ones are {names}"
            ))
        })?,
    };
    let wrong = |error| Failure::Usage(format!("in the machine {name}: {error}").trim_end().into());
    Machine::parse(&text).map_err(wrong).map(|machine| (text, machine))
}

pub fn pe_array(machine: &Machine, pes: usize) -> Result<PeArray> {
    machine.array(pes).map_err(|error| Failure::Usage(format!("{}: {error}", machine.name)))
}

/// The powers of 4 below a number of PEs, and then that number.
pub fn counts_up_to(most: usize) -> Vec<usize> {
    let powers = std::iter::successors(Some(1), |pes| Some(4 * pes));
    powers.take_while(|&pes| pes < most).chain([most]).collect()
}

impl MachineChoice {
    pub fn load(&self) -> Result<Machine> {
        Ok(read_machine(&self.machine)?.1)
    }

    /// Refuses, before a long run, outputs that could not be written or would replace an input or each other.
    pub fn check_outputs(&self, outputs: &[&PathBuf], sources: &Sources) -> Result {
        let mut taken = Vec::from_iter(Path::new(&self.machine).canonicalize());
        for path in outputs {
            output::refuse_input(path, sources)?;
            let refuse =
                |why| Err(Failure::Usage(format!("cannot write {}: {why}", path.display())));
            match path.canonicalize().or_else(|_| std::path::absolute(path)) {
                Ok(full) if taken.contains(&full) => return refuse("it is named twice"),
                Ok(full) if full.parent().is_some_and(Path::is_dir) => taken.push(full),
                _ => return refuse("there is no such folder"),
            }
        }
        Ok(())
    }
}

pub fn is_page(path: &Path) -> bool {
    path.extension()
        .is_some_and(|end| end.eq_ignore_ascii_case("html") || end.eq_ignore_ascii_case("htm"))
}

/// Writes to standard error; with that closed there is no one to tell.
pub fn say(line: impl std::fmt::Display) {
    let _ = writeln!(std::io::stderr(), "{line}");
}

pub fn warn_if_too_large(machine: &Machine, pes: usize, needed: u64) {
    if needed as f64 > machine.memory_bytes() {
        let [needed, there] = [needed as f64, machine.memory_bytes()].map(report::bytes);
        say(format!(
            "warning: with --pes {pes} the program needs {needed} on one PE, and a PE of {} has {there}",
            machine.name
        ));
    }
}

/// A run that is being timed.
pub struct Timed<'a> {
    arguments: &'a Arguments,
    array: PeArray,
    /// The machine asked for, and then those of the page's scaling curve.
    clocks: Ensemble,
}

impl Arguments {
    /// Instruments the plan. `others` are the run's other outputs, which are checked along with the reports.
    pub fn start(
        &self,
        program: &mut Program,
        sources: &Sources,
        others: &[&PathBuf],
    ) -> Result<Timed<'_>> {
        let machine = self.machine.load()?;
        let array = pe_array(&machine, self.pes.unwrap_or(machine.pes.0))?;
        let outputs = self.report.iter().chain(&self.trace).chain(others.iter().copied());
        self.machine.check_outputs(&Vec::from_iter(outputs), sources)?;
        let model = Arc::new(adetran_timing::instrument(program, machine));
        warn_if_too_large(&model.machine, array.pes(), model.memory_needed(array));

        let wants_page = self.report.iter().any(|path| is_page(path));
        let chosen = Simulation::new(Arc::clone(&model), array);
        let mut clocks =
            vec![if wants_page || self.trace.is_some() { chosen.with_timeline() } else { chosen }];
        if wants_page {
            let counts = counts_up_to(MAX_PES.min(4 * array.pes()));
            for pes in counts.into_iter().filter(|&pes| pes != array.pes()) {
                clocks.push(Simulation::new(Arc::clone(&model), pe_array(&model.machine, pes)?));
            }
        }
        Ok(Timed { arguments: self, array, clocks: Ensemble(clocks) })
    }
}

impl Timed<'_> {
    pub fn array(&self) -> PeArray {
        self.array
    }

    pub fn observer(&mut self) -> &mut dyn Observer {
        &mut self.clocks
    }

    /// Prints the summary and writes the reports.
    pub fn finish(self, sources: &Sources) -> Result {
        let chosen = &self.clocks.0[0];
        let summary = chosen.summary(sources);
        say(&summary);
        for path in &self.arguments.report {
            let text = if is_page(path) {
                let mut all: Vec<Summary> =
                    self.clocks.0.iter().map(|each| each.summary(sources)).collect();
                all.sort_by_key(|summary| summary.pes);
                report::page(chosen, &summary, &report::scaling(&all), sources)
            } else {
                format!("{:#}\n", serde_json::json!(summary))
            };
            output::write_file(path, text.as_bytes(), sources)?;
        }
        let Some(path) = &self.arguments.trace else { return Ok(()) };
        output::write_file(path, report::trace(chosen, sources).as_bytes(), sources)
    }
}
