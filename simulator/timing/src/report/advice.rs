//! Plain words on where the time goes and what to change.

use super::{Entry, Summary, bytes, line_of, ratio};
use crate::instrument::price::Conflict;
use crate::simulation::Simulation;
use crate::site::SiteKind;
use adetran_ir::Sources;

/// Nothing is said of what takes less of the time than this.
const NOTABLE_PERCENT: f64 = 5.0;

pub fn advise(simulation: &Simulation, summary: &Summary, sources: &Sources) -> Vec<String> {
    let mut advice = Vec::new();
    for entry in &summary.sites {
        advice.extend(on_entry(simulation, summary, entry, sources));
    }
    let host = 100.0 * ratio(simulation.host_code, summary.seconds);
    if host >= 4.0 * NOTABLE_PERCENT {
        advice.push(format!(
            "Host code takes {host:.0}% of the run, and more PEs will not shorten it. Move its loops into pdo blocks."
        ));
    }
    let serial = summary.percent(simulation.g_code);
    if serial >= NOTABLE_PERCENT {
        advice.push(format!(
            "G code outside blocks takes {serial:.0}% of the time in G units, and every PE repeats all of it."
        ));
    }
    advice
}

fn on_entry(
    simulation: &Simulation,
    summary: &Summary,
    entry: &Entry,
    sources: &Sources,
) -> Vec<String> {
    let site = entry.sites[0];
    let kind = &simulation.model.sites[site].kind;
    let (share, whole) = match kind {
        SiteKind::Pass(cost) if cost.involves_host() => {
            (100.0 * ratio(entry.seconds, summary.seconds), "the run")
        }
        _ => (summary.percent(entry.seconds), "the time in G units"),
    };
    if share < NOTABLE_PERCENT {
        return Vec::new();
    }
    let Entry { file, line, what, .. } = entry;
    let opening = format!("{file}:{line}: this {what} is {share:.0}% of {whole}");
    let each = bytes(entry.bytes as f64 / entry.executions as f64);
    let block = match kind {
        SiteKind::Block(block) => block,
        SiteKind::Pcast(_) => {
            return vec![format!("{opening}. It brings {each} to every PE each time.")];
        }
        SiteKind::Pass(cost) if cost.involves_host() => {
            return vec![format!(
                "{opening}. Fill and read {} in pdo blocks, not on the host.",
                cost.array
            )];
        }
        _ => {
            let cause = entry.cause.as_deref().unwrap_or_default();
            return vec![format!(
                "{opening} ({each}, {cause}). Work that does not need it can hide it: put some in between."
            )];
        }
    };
    let (account, mut advice) = (&simulation.accounts[site], Vec::new());
    for Conflict { span, array, stride, one_in, slowdown } in &block.conflicts {
        advice.push(format!(
            "{}: this stride of {stride} through {array} hits 1 bank in {one_in}, and is {slowdown:.1} times slower \
             than an odd one. Swap the subscripts, or pad the array to odd extents.",
            line_of(sources, *span)
        ));
    }
    advice.dedup();
    let idle = account.load.seconds.iter().filter(|seconds| **seconds == 0.0).count();
    if let Some(imbalance) = entry.imbalance.filter(|imbalance| *imbalance >= 1.25) {
        let idle = if idle > 0 {
            format!(", and {idle} of {} PEs have none", summary.pes)
        } else {
            String::new()
        };
        advice.push(format!(
            "{opening}. Its busiest PE has {imbalance:.1} times the average work{idle}."
        ));
    }
    if account.seconds > 2.0 * account.longest && entry.bytes > 0 {
        advice.push(format!(
            "{opening}, mostly to combine and hand round its results ({each} each time)."
        ));
    }
    if (1..32).contains(&account.load.vector_length) {
        advice.push(format!(
            "{opening}. Its vectors are only {} long, so start-up counts.",
            account.load.vector_length
        ));
    }
    advice
}
