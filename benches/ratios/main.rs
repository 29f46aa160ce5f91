//! Times programs through `run`, `build` and `build --mpi` beside their baselines, and prints the ratios as Markdown.

#![allow(clippy::unwrap_used)]

#[path = "../../tests/common/mod.rs"]
mod common;
mod latency;
mod measure;
mod race;
mod works;

use clap::Parser;
use race::Engine;
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(Parser)]
#[command(after_help = "Example: cargo bench -- apps/large --engines build --repeat 3")]
struct Options {
    /// Times only the work whose name contains one of these, such as `apps/large`, `sp/A`, `matmul` or `latency`.
    filters: Vec<String>,
    /// The engines to time beside the baselines.
    #[arg(long, value_delimiter = ',', default_value = "run,build,mpi")]
    engines: Vec<Engine>,
    /// Runs of each contender, of which the median counts.
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..))]
    repeat: u16,
    /// Threads or ranks for every parallel contender.
    #[arg(long, default_value_t = std::thread::available_parallelism().map_or(1, usize::from))]
    cores: usize,
    /// Other programs to race, known by their file names: `sp-NAME.CLASS` is a build of NPB SP (`sp-mpi.CLASS` gets
    /// four ranks), and `dgemm N REPEATS` prints `Time in seconds =` for that many products of order N.
    #[arg(long, num_args = 1..)]
    peers: Vec<PathBuf>,
    /// The binary to time.
    #[arg(long, default_value = common::ADETRAN)]
    adetran: PathBuf,
    /// Lists the work and times nothing.
    #[arg(long)]
    list: bool,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

impl Options {
    fn selects(&self, name: &str) -> bool {
        self.filters.is_empty() || self.filters.iter().any(|filter| name.contains(filter))
    }

    fn adetran(&self) -> String {
        std::path::absolute(&self.adetran).unwrap().display().to_string()
    }
}

fn main() -> ExitCode {
    let options = Options::parse();
    let mut works = works::all();
    works.retain(|work| options.selects(&work.name));
    if options.list {
        works.iter().for_each(|work| println!("{} {}", work.name, work.settings.join(" ")));
        return ExitCode::SUCCESS;
    }
    if works.is_empty() && !options.selects("latency") {
        eprintln!("error: no work has such a name; --list shows the names");
        return ExitCode::from(2);
    }
    println!("Medians of {} alternating runs on {} cores.", options.repeat, options.cores);
    let all_right = works.is_empty() || race::report(&works, &options);
    if options.selects("latency") {
        latency::report(&options);
    }
    if all_right { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
