//! What a simulation found: as figures, as advice, as a page and as a trace.

mod advice;
mod charts;
mod page;
mod trace;
mod units;

pub use page::{page, scaling_page};
pub use trace::trace;
pub use units::{bytes, seconds};

use crate::clocks::Activity;
use crate::simulation::Simulation;
use crate::site::SiteKind;
use adetran_ir::{Sources, Span, View};
use serde::Serialize;
use std::collections::BTreeMap;
use std::fmt;

/// The keys of the JSON report; docs/timing.md explains them.
#[derive(Debug, Serialize)]
pub struct Summary {
    pub machine: String,
    pub pes: usize,
    pub seconds: f64,
    pub machine_seconds: f64,
    pub host_seconds: f64,
    pub compute_seconds: f64,
    pub transfer_seconds: f64,
    pub wait_seconds: f64,
    pub flops: u64,
    pub gflops: f64,
    pub passes: u64,
    pub pass_bytes: u64,
    pub scatters: u64,
    pub gathers: u64,
    pub host_bytes: u64,
    pub memory_bytes: u64,
    pub sites: Vec<Entry>,
    pub advice: Vec<String>,
}

/// One block or transfer of the source, over all the calls that reach it.
#[derive(Debug, Default, Serialize)]
pub struct Entry {
    pub what: String,
    pub file: String,
    pub line: u32,
    pub executions: u64,
    pub seconds: f64,
    pub flops: u64,
    pub bytes: u64,
    /// Of a block: the work of the busiest PE over that of the average one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub imbalance: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip)]
    span: Span,
    /// Its copies in the plan.
    #[serde(skip)]
    sites: Vec<usize>,
}

fn line_of(sources: &Sources, span: Span) -> String {
    let place = sources.place(span);
    format!("{}:{}", place.file, place.line)
}

fn ratio(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { part / whole } else { 0.0 }
}

impl Simulation {
    pub fn summary(&self, sources: &Sources) -> Summary {
        let passes = |test: fn(View, View) -> bool| {
            let accounts = self.model.sites.iter().zip(&self.accounts);
            accounts
                .filter(|(site, _)| matches!(&site.kind, SiteKind::Pass(cost) if test(cost.pass.from, cost.pass.to)))
                .fold((0, 0, 0.0), |(count, bytes, seconds), (_, account)| {
                    (count + account.executions, bytes + account.bytes as u64, seconds + account.seconds)
                })
        };
        let (scatters, scattered, scattering) = passes(|from, _| from == View::Host);
        let (gathers, gathered, gathering) = passes(|_, to| to == View::Host);
        let (passes, pass_bytes, _) = passes(|from, to| from != View::Host && to != View::Host);
        let (pes, seconds) = (self.array.pes(), self.clocks.latest);
        let mean = |activity: Activity| {
            self.clocks.spent[activity as usize].iter().sum::<f64>() / pes as f64
        };
        let host_seconds = self.host_code + scattering + gathering;
        let machine_seconds = (seconds - host_seconds).max(0.0);
        let sites = self.entries(sources);
        let flops = sites.iter().map(|entry| entry.flops).sum();
        let mut summary = Summary {
            machine: self.model.machine.name.clone(),
            pes,
            seconds,
            machine_seconds,
            host_seconds,
            compute_seconds: mean(Activity::Compute),
            transfer_seconds: mean(Activity::Transfer),
            wait_seconds: mean(Activity::Wait),
            flops,
            gflops: ratio(flops as f64 / 1e9, machine_seconds),
            passes,
            pass_bytes,
            scatters,
            gathers,
            host_bytes: scattered + gathered,
            memory_bytes: self.model.memory_needed(self.array),
            sites,
            advice: Vec::new(),
        };
        summary.advice = advice::advise(self, &summary, sources);
        summary
    }

    /// The blocks and transfers that ran, the dearest first.
    fn entries(&self, sources: &Sources) -> Vec<Entry> {
        let mut copies = BTreeMap::<_, Vec<usize>>::new();
        for (number, site) in self.model.sites.iter().enumerate() {
            let listed =
                matches!(site.kind, SiteKind::Block(_) | SiteKind::Pcast(_) | SiteKind::Pass(_));
            if listed && self.accounts[number].executions > 0 {
                copies.entry((site.span, site.title())).or_default().push(number);
            }
        }
        let entry = |((span, what), sites): ((Span, String), Vec<usize>)| {
            let accounts = || sites.iter().map(|&site| &self.accounts[site]);
            let mean: f64 = accounts().map(|account| account.mean).sum();
            let cause = match &self.model.sites[sites[0]].kind {
                SiteKind::Pass(cost) => Some(format!(
                    "written at {}, needed at {}",
                    line_of(sources, cost.pass.written_at),
                    line_of(sources, cost.pass.needed_at)
                )),
                _ => None,
            };
            let place = sources.place(span);
            Entry {
                what,
                file: place.file.into(),
                line: place.line,
                executions: accounts().map(|account| account.executions).sum(),
                seconds: accounts().map(|account| account.seconds).sum(),
                flops: accounts().map(|account| account.flops as u64).sum(),
                bytes: accounts().map(|account| account.bytes as u64).sum(),
                imbalance: (mean > 0.0)
                    .then(|| accounts().map(|account| account.longest).sum::<f64>() / mean),
                cause,
                span,
                sites,
            }
        };
        let mut entries: Vec<Entry> = copies.into_iter().map(entry).collect();
        entries.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
        entries
    }
}

impl Summary {
    /// Of the time in G units, for the average PE.
    fn percent(&self, seconds: f64) -> f64 {
        100.0 * ratio(seconds, self.machine_seconds)
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Summary { machine, pes, passes, scatters, gathers, .. } = self;
        let plural = if *pes == 1 { "" } else { "s" };
        writeln!(
            f,
            "simulated time: {} on {machine} with {pes} PE{plural}",
            seconds(self.seconds)
        )?;
        writeln!(
            f,
            "  G units  {} at {}: {:.0}% compute, {:.0}% transfer, {:.0}% wait; PASSes: {passes} ({})",
            seconds(self.machine_seconds),
            units::rate(self.gflops * 1e9),
            self.percent(self.compute_seconds),
            self.percent(self.transfer_seconds),
            self.percent(self.wait_seconds),
            bytes(self.pass_bytes as f64),
        )?;
        let (time, size) = (seconds(self.host_seconds), bytes(self.host_bytes as f64));
        write!(f, "  host     {time}; scatters: {scatters}, gathers: {gathers} ({size})")
    }
}

/// One line of a scaling table. Speed-up and efficiency are relative to the first line.
#[derive(Debug, Serialize)]
pub struct Scaling {
    pub pes: usize,
    pub seconds: f64,
    pub speedup: f64,
    pub efficiency: f64,
    pub machine_seconds: f64,
    pub machine_speedup: f64,
    pub gflops: f64,
    pub memory_bytes: u64,
}

pub fn scaling(summaries: &[Summary]) -> Vec<Scaling> {
    let line = |summary: &Summary| {
        let base = &summaries[0];
        let speedup = ratio(base.seconds, summary.seconds);
        Scaling {
            pes: summary.pes,
            seconds: summary.seconds,
            speedup,
            efficiency: speedup * base.pes as f64 / summary.pes as f64,
            machine_seconds: summary.machine_seconds,
            machine_speedup: ratio(base.machine_seconds, summary.machine_seconds),
            gflops: summary.gflops,
            memory_bytes: summary.memory_bytes,
        }
    };
    summaries.iter().map(line).collect()
}

impl Scaling {
    pub const HEADINGS: [&str; 7] =
        ["PEs", "time", "speed-up", "efficiency", "in G units", "speed-up", "rate"];

    pub fn cells(&self) -> [String; 7] {
        [
            self.pes.to_string(),
            seconds(self.seconds),
            format!("{:.2}", self.speedup),
            format!("{:.1}%", 100.0 * self.efficiency),
            seconds(self.machine_seconds),
            format!("{:.2}", self.machine_speedup),
            units::rate(self.gflops * 1e9),
        ]
    }
}
