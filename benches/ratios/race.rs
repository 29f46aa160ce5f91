//! Runs the engines and the baselines in turn on one piece of work, and checks every result.

use crate::Options;
use crate::common::{Folder, LOCAL_MPI, first_difference};
use crate::measure::{Sample, measure, median};
use crate::works::{Peers, Work};
use regex::Regex;
use std::collections::BTreeMap;
use std::process::Command;
use std::sync::LazyLock;

static VERIFIED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"Verification *= *SUCCESSFUL").unwrap());
static TIMER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"Time in seconds *= *([0-9]*\.[0-9]+)").unwrap());

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Engine {
    Run,
    Build,
    Mpi,
    Reassociate,
    NoOptimize,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// The sequential reading under `gfortran -O3 -march=native`, whose output the engines must match.
    Sequential,
    Peer,
    Engine(Engine),
}

struct Contender {
    name: String,
    role: Role,
    command: Command,
    samples: Vec<Sample>,
    failure: Option<String>,
}

/// Returns whether every contender gave the right result.
pub fn report(works: &[Work], options: &Options) -> bool {
    println!(
        "\nSpeeds compare the timed parts where both have one, and otherwise whole processes.\n"
    );
    println!("| Work | Contender | Process, s | Timed part, s | Peak, MB | Times as fast as |");
    println!("|---|---|--:|--:|--:|---|");
    let mut speeds = BTreeMap::<_, Vec<f64>>::new();
    let mut all_right = true;
    for work in works {
        let contenders = race(work, options);
        all_right &= contenders.iter().all(|contender| contender.failure.is_none());
        for contender in &contenders {
            let is_baseline = |other: &&Contender| !matches!(other.role, Role::Engine(_));
            let mut ratios = Vec::new();
            for baseline in contenders.iter().filter(is_baseline) {
                let Some(speed) = contender.speed_over(baseline) else { continue };
                ratios.push(format!("{} {speed:.2}", baseline.name));
                if baseline.role == Role::Sequential {
                    let group = work.name.rsplit_once('/').unwrap().0;
                    speeds.entry((group, contender.name.clone())).or_default().push(speed);
                }
            }
            let title = format!("{} {}", work.name, work.settings.join(" "));
            println!("| {} | {} | {} |", title.trim(), contender.cells(), ratios.join(", "));
        }
    }
    println!("\n| Group | Engine | Programs | Geometric mean over sequential | Worst |");
    println!("|---|---|--:|--:|--:|");
    for ((group, engine), speeds) in speeds {
        let mean = speeds.iter().product::<f64>().powf(1.0 / speeds.len() as f64);
        let worst = speeds.iter().copied().fold(f64::INFINITY, f64::min);
        println!("| {group} | {engine} | {} | {mean:.2} | {worst:.2} |", speeds.len());
    }
    all_right
}

fn race(work: &Work, options: &Options) -> Vec<Contender> {
    let entries = Entries { work, options, folder: Folder::new() };
    let mut contenders: Vec<_> = entries.peers().collect();
    // SP checks itself, and where it has peers its slow sequential reading adds nothing.
    if contenders.is_empty() || !matches!(work.peers, Peers::Sp { .. }) {
        contenders.insert(0, entries.sequential());
    }
    contenders.extend(options.engines.iter().map(|engine| entries.engine(*engine)));
    let mut reference = None;
    for _ in 0..options.repeat {
        for contender in contenders.iter_mut().filter(|contender| contender.failure.is_none()) {
            let sample = measure(&entries.folder, &mut contender.command).and_then(|sample| {
                if contender.role == Role::Sequential {
                    reference = Some(sample.output.clone());
                }
                let prints_no_result =
                    contender.role == Role::Peer && matches!(work.peers, Peers::Dgemm { .. });
                if !prints_no_result {
                    verify(&sample.output, reference.as_deref())?;
                }
                Ok(sample)
            });
            match sample {
                Ok(sample) => contender.samples.push(sample),
                Err(failure) => contender.failure = Some(failure),
            }
        }
    }
    contenders
}

/// A program that checks itself must say so; any other must print what its sequential reading does.
fn verify(output: &str, reference: Option<&str>) -> Result<(), String> {
    match reference.filter(|reference| !reference.contains("Verification")) {
        Some(reference) => first_difference(output, reference).map_or(Ok(()), Err),
        None if VERIFIED.is_match(output) => Ok(()),
        None => Err("the result is not verified".into()),
    }
}

impl Contender {
    fn seconds(&self) -> f64 {
        median(&self.samples, |sample| sample.seconds)
    }

    /// What the program's own timer says. Under `run` that is simulated time, which is no measurement.
    fn timed_part(&self) -> Option<f64> {
        let timer = |sample: &Sample| TIMER.captures(&sample.output)?[1].parse::<f64>().ok();
        let is_real = self.role != Role::Engine(Engine::Run);
        let seconds = median(&self.samples, |sample| timer(sample).unwrap_or(0.0));
        (is_real && seconds > 0.0).then_some(seconds)
    }

    fn speed_over(&self, baseline: &Contender) -> Option<f64> {
        let is_engine = matches!(self.role, Role::Engine(_));
        (is_engine && self.failure.is_none() && baseline.failure.is_none()).then(|| match baseline
            .timed_part()
            .zip(self.timed_part())
        {
            Some((theirs, ours)) => theirs / ours,
            None => baseline.seconds() / self.seconds(),
        })
    }

    fn cells(&self) -> String {
        if let Some(failure) = &self.failure {
            return format!("{} | FAILED: {} | |", self.name, failure.replace('\n', " "));
        }
        let timed = self.timed_part().map_or(String::new(), |seconds| format!("{seconds:.3}"));
        let megabytes = median(&self.samples, |sample| sample.megabytes);
        format!("{} | {:.3} | {timed} | {megabytes:.0}", self.name, self.seconds())
    }
}

/// Prepares the contenders for one piece of work.
struct Entries<'a> {
    work: &'a Work,
    options: &'a Options,
    folder: Folder,
}

impl Entries<'_> {
    fn sequential(&self) -> Contender {
        let emit = self.adetran(&["emit", "--target", "sequential", "-o", "sequential.f90"]);
        let mut compile = self.folder.command("gfortran");
        compile.args(["-std=legacy", "-O3", "-march=native", "sequential.f90", "-o", "sequential"]);
        let command = self.folder.command("./sequential");
        self.enter("sequential", Role::Sequential, vec![emit, compile], command)
    }

    fn engine(&self, engine: Engine) -> Contender {
        let cores = self.options.cores.to_string();
        let words: &[&str] = match engine {
            Engine::Run => {
                let command = self.adetran(&["run", "--threads", &cores]);
                return self.enter("run", Role::Engine(engine), Vec::new(), command);
            }
            Engine::Build => &["build"],
            Engine::Mpi => &["build", "--mpi"],
            Engine::Reassociate => &["build", "--reassociate"],
            Engine::NoOptimize => &["build", "--no-optimize"],
        };
        let program = format!("./{}", words.concat());
        let build = self.adetran(&[words, &["-o", &program]].concat());
        let command = match engine {
            Engine::Mpi => self.on_ranks(&program, self.options.cores),
            _ => self.on_threads(&program),
        };
        self.enter(&words.join(" "), Role::Engine(engine), vec![build], command)
    }

    fn peers(&self) -> impl Iterator<Item = Contender> {
        self.options.peers.iter().filter_map(|path| {
            let path = std::path::absolute(path).unwrap();
            let (name, program) = (path.file_name()?.to_str()?, path.to_str()?);
            let command = match self.work.peers {
                Peers::Sp { class } if name == format!("sp-mpi.{class}") => {
                    self.on_ranks(program, 4)
                }
                Peers::Sp { class } if name.starts_with("sp-") && path.extension()? == class => {
                    self.on_threads(program)
                }
                Peers::Dgemm { order, repeats } if name == "dgemm" => {
                    let mut command = self.on_threads(program);
                    command.args([order, repeats].map(|number| number.to_string()));
                    command
                }
                _ => return None,
            };
            Some(self.enter(name, Role::Peer, Vec::new(), command))
        })
    }

    fn enter(&self, name: &str, role: Role, steps: Vec<Command>, command: Command) -> Contender {
        let failure = steps.into_iter().find_map(|mut step| measure(&self.folder, &mut step).err());
        Contender { name: name.into(), role, command, samples: Vec::new(), failure }
    }

    fn adetran(&self, words: &[&str]) -> Command {
        let mut command = self.folder.command(&self.options.adetran());
        let settings = self.work.settings.iter().flat_map(|setting| ["--set", setting]);
        command.args(words).arg(&self.work.source).args(settings);
        command
    }

    fn on_threads(&self, program: &str) -> Command {
        let mut command = self.folder.command(program);
        command.env("OMP_NUM_THREADS", self.options.cores.to_string());
        command
    }

    fn on_ranks(&self, program: &str, ranks: usize) -> Command {
        let mut command = self.folder.command("mpirun");
        command.envs(LOCAL_MPI).args(["-n", &ranks.to_string(), program]);
        if ranks <= self.options.cores {
            command.env_remove("OMPI_MCA_mpi_yield_when_idle");
        }
        command
    }
}
