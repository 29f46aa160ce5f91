//! Times one process.

use crate::common::{Folder, latin1};
use std::io::Read;
use std::process::{Command, Stdio};
use std::time::Instant;
use wait4::Wait4;

pub struct Sample {
    /// From start to exit.
    pub seconds: f64,
    /// Peak resident memory of the process, or of its largest child.
    pub megabytes: f64,
    pub output: String,
}

/// Fails with the first line that the command said on standard error.
pub fn measure(folder: &Folder, command: &mut Command) -> Result<Sample, String> {
    let errors = std::fs::File::create(folder.path().join("errors")).unwrap();
    command.stdout(Stdio::piped()).stderr(errors);
    let start = Instant::now();
    let mut child = command.spawn().map_err(|error| format!("{command:?}: {error}"))?;
    let mut output = Vec::new();
    child.stdout.take().unwrap().read_to_end(&mut output).unwrap();
    let ended = child.wait4().unwrap();
    let seconds = start.elapsed().as_secs_f64();
    if !ended.status.success() {
        let errors = folder.read("errors");
        return Err(format!("{} {}", ended.status, errors.trim().lines().next().unwrap_or("")));
    }
    Ok(Sample { seconds, megabytes: ended.rusage.maxrss as f64 / 1e6, output: latin1(&output) })
}

pub fn median(samples: &[Sample], figure: impl Fn(&Sample) -> f64) -> f64 {
    let mut figures: Vec<_> = samples.iter().map(figure).collect();
    figures.sort_by(f64::total_cmp);
    figures[(figures.len() - 1) / 2].midpoint(figures[figures.len() / 2])
}
