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
    advice.extend(on_imbalance(simulation, summary));
    advice.extend(on_vector_length(simulation, summary));
    let passes = summary.sites.iter().filter(|entry| {
matches!(&simulation.model.sites[entry.sites[0]].kind, SiteKind::Pass(cost) if !cost.involves_host())
});
    let moving = summary.percent(passes.map(|entry| entry.seconds).sum());
    if moving >= NOTABLE_PERCENT {
        advice.push(format!(
            "In all, PASSes that no work hides take {moving:.0}% of the time in G units."
        ));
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
    if account.seconds > 2.0 * account.longest && entry.bytes > 0 {
        advice.push(format!(
            "{opening}, mostly to combine and hand round its results ({each} each time)."
        ));
    }
    advice
}

/// Names the block that loses the most to uneven work.
fn on_imbalance(simulation: &Simulation, summary: &Summary) -> Option<String> {
    let lost = |entry: &Entry| -> f64 {
        let accounts = entry.sites.iter().map(|&site| &simulation.accounts[site]);
        accounts.map(|account| account.longest - account.mean).sum()
    };
    let waiting = summary.percent(summary.wait_seconds);
    let worst = summary.sites.iter().max_by(|a, b| lost(a).total_cmp(&lost(b)))?;
    let imbalance =
        worst.imbalance.filter(|&imbalance| waiting >= NOTABLE_PERCENT && imbalance > 1.05)?;
    let work = &simulation.accounts[worst.sites[0]].load.seconds;
    let idle = match work.iter().filter(|seconds| **seconds == 0.0).count() {
        0 => String::new(),
        idle => format!(", and {idle} of the {} PEs have none", summary.pes),
    };
    Some(format!(
        "PEs wait for one another {waiting:.0}% of the time in G units. At {}:{} the busiest has {imbalance:.2} \
         times the average work{idle}. Try a PE count that shares the segments evenly.",
        worst.file, worst.line
    ))
}

/// Speaks of the dearest block only.
fn on_vector_length(simulation: &Simulation, summary: &Summary) -> Option<String> {
    let Entry { file, line, sites, .. } =
        summary.sites.iter().find(|entry| entry.imbalance.is_some())?;
    let load = &simulation.accounts[sites[0]].load;
    (load.startup_share >= 0.25).then(|| {
        format!(
            "{file}:{line}: vectors are only {} long here, so start-up is {:.0}% of the block. \
             Longer loop bodies or a larger grid would share it out.",
            load.vector_length,
            100.0 * load.startup_share
        )
    })
}
