//! The pictures of the report page, in SVG.

use super::page::escape;
use super::{Scaling, bytes, line_of, ratio, seconds};
use crate::clocks::{Activity, Slice, Timeline};
use crate::simulation::Simulation;
use crate::site::SiteKind;
use adetran_ir::Sources;
use adetran_net::Node;
use std::collections::BTreeMap;

/// The room for labels to the left of a plot.
const MARGIN: f64 = 56.0;
/// The side of a small plot.
const SIDE: f64 = 256.0;

fn svg(width: f64, height: f64, label: &str, body: &str) -> String {
    format!(r#"<svg viewBox="0 0 {width} {height}" role="img" aria-label="{label}">{body}</svg>"#)
}

fn text(x: f64, y: f64, anchor: &str, words: &str) -> String {
    format!(r#"<text x="{x:.1}" y="{y:.1}" text-anchor="{anchor}">{words}</text>"#)
}

/// A rectangle as part of a path.
fn rectangle(x: f64, y: f64, width: f64, height: f64) -> String {
    format!("M{x:.1} {y:.1}h{width:.1}v{height:.1}h-{width:.1}z")
}

/// A small plot with the ends of both axes labelled.
fn square(label: &str, body: &str, across: [&str; 3], up: [&str; 2]) -> String {
    let frame = format!(r#"<path class="frame" d="{}"/>"#, rectangle(MARGIN, 8.0, SIDE, SIDE));
    let labels = [
        text(MARGIN, SIDE + 24.0, "start", across[0]),
        text(MARGIN + SIDE / 2.0, SIDE + 24.0, "middle", across[1]),
        text(MARGIN + SIDE, SIDE + 24.0, "end", across[2]),
        text(MARGIN - 6.0, SIDE + 8.0, "end", up[0]),
        text(MARGIN - 6.0, 18.0, "end", up[1]),
    ];
    let body =
        format!(r#"<g transform="translate({MARGIN} 8)">{body}</g>{frame}{}"#, labels.concat());
    svg(MARGIN + SIDE + 8.0, SIDE + 30.0, label, &body)
}

/// A stretch short enough to see single blocks: from the first work in a G unit, or from the middle of a long record.
fn window(timeline: &Timeline) -> Option<(f64, f64)> {
    const SLICES_A_ROW: usize = 60;
    let busy = |slice: &Slice| slice.activity == Activity::Compute && slice.site.is_some();
    let slices = &timeline.slices;
    let first = slices.iter().position(busy).unwrap_or(0);
    let slices = &slices[first..=slices.iter().rposition(busy).or(slices.len().checked_sub(1))?];
    let shown = slices.len().min(SLICES_A_ROW * timeline.pes.len());
    let middle = &slices[(slices.len() - shown) / 2..][..shown];
    let start = middle.iter().map(|slice| slice.start).fold(f64::INFINITY, f64::min);
    Some((start, middle.iter().map(|slice| slice.end).fold(start, f64::max)))
}

/// One row for each recorded PE. Pointing at a stretch names its block or transfer.
pub fn timeline(simulation: &Simulation, sources: &Sources) -> Option<String> {
    const WIDTH: f64 = 1000.0;
    let timeline = simulation.clocks.timeline.as_ref()?;
    let (start, end) = window(timeline)?;
    let height = (SIDE / timeline.pes.len() as f64).min(24.0);
    let x = |time: f64| MARGIN + WIDTH * (time.clamp(start, end) - start) / (end - start);
    let mut paths = BTreeMap::<_, String>::new();
    for slice in timeline.slices.iter().filter(|slice| x(slice.end) - x(slice.start) >= 0.05) {
        let y = height * timeline.pes.partition_point(|pe| *pe < slice.pe) as f64;
        let shape = rectangle(x(slice.start), y, x(slice.end) - x(slice.start), height - 1.0);
        paths.entry((slice.site, slice.activity.name())).or_default().push_str(&shape);
    }
    let mut body = String::new();
    for ((site, activity), path) in paths {
        let title =
            site.map(|site| &simulation.model.sites[site]).map_or("serial code".into(), |site| {
                format!("{} at {}", site.title(), line_of(sources, site.span))
            });
        body += &format!(
            r#"<path class="{activity} slice" d="{path}"><title>{}</title></path>"#,
            escape(&title)
        );
    }
    for (row, pe) in timeline.pes.iter().enumerate().step_by((16.0 / height).ceil() as usize) {
        body += &text(MARGIN - 6.0, height * (row as f64 + 0.5) + 5.0, "end", &format!("PE {pe}"));
    }
    let bottom = height * timeline.pes.len() as f64 + 16.0;
    body += &text(MARGIN, bottom, "start", &format!("at {}", seconds(start)));
    body += &text(MARGIN + WIDTH, bottom, "end", &format!("{} later", seconds(end - start)));
    Some(svg(MARGIN + WIDTH, bottom + 4.0, "Timeline by PE", &body))
}

/// The time in G units of each PE, or of each run of neighbouring PEs, stacked by activity.
pub fn balance(simulation: &Simulation) -> String {
    let pes = simulation.array.pes();
    let per_bar = pes.div_ceil(SIDE as usize);
    let activities = [Activity::Compute, Activity::Transfer, Activity::Wait];
    let spent = activities.map(|activity| &simulation.clocks.spent[activity as usize]);
    let most = (0..pes).map(|pe| spent.iter().map(|spent| spent[pe]).sum()).fold(0.0, f64::max);
    let mut tops = vec![SIDE; pes.div_ceil(per_bar)];
    let (mut body, width) = (String::new(), SIDE / tops.len() as f64);
    for (activity, spent) in activities.into_iter().zip(spent) {
        let mut path = String::new();
        for (bar, (top, group)) in tops.iter_mut().zip(spent.chunks(per_bar)).enumerate() {
            let height = SIDE * ratio(group.iter().sum::<f64>() / group.len() as f64, most);
            *top -= height;
            path += &rectangle(bar as f64 * width, *top, width + 0.1, height);
        }
        body += &format!(r#"<path class="{}" d="{path}"/>"#, activity.name());
    }
    square("Time by PE", &body, ["0", "PE", &(pes - 1).to_string()], ["0", &seconds(most)])
}

/// The bytes that PASSes put on each hop, by sender and receiver. Returns the picture and its legend.
pub fn traffic(simulation: &Simulation) -> (String, String) {
    const MOST_CELLS: usize = 64;
    const SHADES: f64 = 8.0;
    let array = simulation.array;
    let per_cell = array.pes().div_ceil(MOST_CELLS);
    let cells = array.pes().div_ceil(per_cell);
    let mut sent = vec![0.0; cells * cells];
    for (site, account) in simulation.model.sites.iter().zip(&simulation.accounts) {
        let (SiteKind::Pass(pass), 1..) = (&site.kind, account.executions) else { continue };
        pass.each_message(array, &mut |message, bytes| {
            let (Node::Pe(from), Node::Pe(to)) = (message.from, message.to) else { return };
            let relay = array.relay(from, to).unwrap_or(to);
            for (from, to) in
                [(from, relay), (relay, to)].into_iter().filter(|(from, to)| from != to)
            {
                sent[from / per_cell * cells + to / per_cell] +=
                    bytes as f64 * account.executions as f64;
            }
        });
    }
    let (most, side) = (sent.iter().copied().fold(0.0, f64::max), SIDE / cells as f64);
    let mut shades = BTreeMap::<_, String>::new();
    for (cell, bytes) in sent.into_iter().enumerate().filter(|(_, bytes)| *bytes > 0.0) {
        let (x, y) = ((cell % cells) as f64 * side, SIDE - (cell / cells + 1) as f64 * side);
        *shades.entry((SHADES * bytes / most).ceil() as u8).or_default() +=
            &rectangle(x, y, side, side);
    }
    let path = |(shade, path): (u8, String)| {
        format!(r#"<path class="transfer" opacity="{}" d="{path}"/>"#, f64::from(shade) / SHADES)
    };
    let body: String = shades.into_iter().map(path).collect();
    let last = (array.pes() - 1).to_string();
    let picture = square("Traffic between PEs", &body, ["0", "to PE", &last], ["from 0", &last]);
    let grouping = if per_cell > 1 {
        format!(" A cell is {per_cell} × {per_cell} PEs.")
    } else {
        String::new()
    };
    (
        picture,
        format!("PASS traffic on each hop. The darkest cell carried {}.{grouping}", bytes(most)),
    )
}

/// Speed-up against PEs, both on logarithmic scales.
pub fn scaling(lines: &[Scaling]) -> String {
    let counts = || lines.iter().map(|line| line.pes);
    let (fewest, most) = (counts().min().unwrap_or(1), counts().max().unwrap_or(1));
    let base = lines.first().map_or(1.0, |line| line.pes as f64 / fewest as f64);
    let range = most as f64 / fewest as f64;
    let position = |factor: f64| SIDE * ratio(factor.ln(), range.ln()).clamp(0.0, 1.0);
    let mut sorted: Vec<&Scaling> = lines.iter().collect();
    sorted.sort_by_key(|line| line.pes);
    let curve = |class: &str, speedup: fn(&Scaling) -> f64| {
        let point = |line: &&Scaling| {
            (position(line.pes as f64 / fewest as f64), SIDE - position(speedup(line) * base))
        };
        let points = || sorted.iter().map(point);
        let line: String = points().map(|(x, y)| format!("{x:.1},{y:.1} ")).collect();
        let dots: String =
            points().map(|(x, y)| format!(r#"<circle cx="{x:.1}" cy="{y:.1}" r="3"/>"#)).collect();
        format!(r#"<g class="{class}"><polyline points="{line}"/>{dots}</g>"#)
    };
    let body = [
        format!(r#"<path class="frame" d="M0 {SIDE}L{SIDE} 0"/>"#),
        curve("host", |line| line.speedup),
        curve("compute", |line| line.machine_speedup),
    ];
    let [lowest, highest] =
        [1.0, range].map(|factor| format!("{}×", (100.0 * factor / base).round() / 100.0));
    square(
        "Speed-up",
        &body.concat(),
        [&fewest.to_string(), "PEs", &most.to_string()],
        [&lowest, &highest],
    )
}
