//! The report as one self-contained page, without scripts.

use super::{Entry, Scaling, Summary, bytes, charts, ratio, seconds, units};
use crate::clocks::Activity;
use crate::simulation::Simulation;
use adetran_ir::Sources;

pub(super) fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

fn document(sources: &Sources, subject: &str, body: &str) -> String {
    let program = sources.files.first().map_or("", |file| &file.name);
    let (title, style) = (escape(&format!("{program} on {subject}")), include_str!("page.css"));
    format!(
        "<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\
         <title>{title}</title><style>{style}</style></head>\n<body><h1>{title}</h1>\n{body}</body></html>\n"
    )
}

fn row(tag: &str, cells: &[impl AsRef<str>]) -> String {
    let cells: String =
        cells.iter().map(|cell| format!("<{tag}>{}</{tag}>", cell.as_ref())).collect();
    format!("<tr>{cells}</tr>\n")
}

fn key(class: &str, words: &str) -> String {
    format!(r#"<span class="key {class}"></span>{words} "#)
}

fn figure(title: &str, picture: &str, caption: &str) -> String {
    format!("<figure><h2>{title}</h2>{picture}<figcaption>{caption}</figcaption></figure>\n")
}

fn scaling_figure(lines: &[Scaling]) -> String {
    let caption =
        format!("{}{}The diagonal is ideal.", key("compute", "G units"), key("host", "whole run."));
    figure("Scaling", &charts::scaling(lines), &caption)
}

fn scaling_table(lines: &[Scaling]) -> String {
    let rows: String = lines.iter().map(|line| row("td", &line.cells())).collect();
    format!("<table class=\"figures\">{}{rows}</table>\n", row("th", &Scaling::HEADINGS))
}

/// The page of `scale`.
pub fn scaling_page(machine: &str, lines: &[Scaling], sources: &Sources) -> String {
    let body =
        format!("<div class=\"plots\">{}</div>{}", scaling_figure(lines), scaling_table(lines));
    document(sources, machine, &body)
}

/// The page of `run`.
pub fn page(
    simulation: &Simulation,
    summary: &Summary,
    lines: &[Scaling],
    sources: &Sources,
) -> String {
    let legend = Activity::ALL.map(|activity| key(activity.name(), activity.name())).concat();
    let (traffic, traffic_caption) = charts::traffic(simulation);
    let timeline = charts::timeline(simulation, sources);
    let parts = [
        format!("<p>{}</p>\n", escape(&simulation.model.machine.description)),
        headline(summary),
        advice(summary),
        timeline.map(|picture| figure("Timeline", &picture, &legend)).unwrap_or_default(),
        "<div class=\"plots\">".into(),
        figure(
            "Load balance",
            &charts::balance(simulation),
            "What each PE did in G units, over the whole run.",
        ),
        figure("Net", &traffic, &traffic_caption),
        scaling_figure(lines),
        "</div>".into(),
        dearest(summary),
        format!("<h2>Other PE counts</h2>{}", scaling_table(lines)),
        (0..sources.files.len() as u32).map(|file| listing(summary, sources, file)).collect(),
    ];
    document(sources, &format!("{}, {} PEs", summary.machine, summary.pes), &parts.concat())
}

fn headline(summary: &Summary) -> String {
    let figures = [
        ("simulated time", seconds(summary.seconds)),
        ("in G units", seconds(summary.machine_seconds)),
        ("rate in G units", units::rate(summary.gflops * 1e9)),
        ("computing", format!("{:.0}%", summary.percent(summary.compute_seconds))),
        ("PASSes", format!("{} ({})", summary.passes, bytes(summary.pass_bytes as f64))),
        ("memory a PE", bytes(summary.memory_bytes as f64)),
    ];
    let items = figures.map(|(name, value)| format!("<div><dt>{name}</dt><dd>{value}</dd></div>"));
    format!("<dl>{}</dl>\n", items.concat())
}

fn advice(summary: &Summary) -> String {
    let items: String =
        summary.advice.iter().map(|line| format!("<li>{}</li>\n", escape(line))).collect();
    if items.is_empty() { items } else { format!("<h2>Advice</h2><ul>{items}</ul>\n") }
}

fn share(entry: &Entry, summary: &Summary) -> String {
    format!("{:.1}%", 100.0 * ratio(entry.seconds, summary.seconds))
}

fn dearest(summary: &Summary) -> String {
    let line = |entry: &Entry| {
        let Entry { span, line, .. } = entry;
        let place =
            format!(r##"<a href="#f{}-{line}">{}:{line}</a>"##, span.file, escape(&entry.file));
        let moved = if entry.bytes > 0 { bytes(entry.bytes as f64) } else { String::new() };
        let imbalance = entry.imbalance.map(|ratio| format!("{ratio:.2}")).unwrap_or_default();
        let (time, executions) = (seconds(entry.seconds), entry.executions.to_string());
        row(
            "td",
            &[
                format!("{} at {place}", escape(&entry.what)),
                time,
                share(entry, summary),
                executions,
                moved,
                imbalance,
            ],
        )
    };
    let rows: String = summary.sites.iter().take(12).map(line).collect();
    let headings =
        row("th", &["", "time", "of the run", "executions", "moved", "busiest / average PE"]);
    format!("<h2>Where the time goes</h2><table class=\"figures\">{headings}{rows}</table>\n")
}

/// One file's text, with a note above each line that has a block or a transfer.
fn listing(summary: &Summary, sources: &Sources, file: u32) -> String {
    let source = &sources.files[file as usize];
    let mut entries: Vec<&Entry> =
        summary.sites.iter().filter(|entry| entry.span.file == file).collect();
    if entries.is_empty() {
        return String::new();
    }
    entries.sort_by_key(|entry| (entry.line, entry.sites[0]));
    let mut entries = entries.into_iter().peekable();
    let mut lines = String::new();
    for (number, text) in (1..).zip(String::from_utf8_lossy(&source.bytes).lines()) {
        let mut anchor = format!(r#" id="f{file}-{number}""#);
        while let Some(entry) = entries.next_if(|entry| entry.line == number) {
            let class = if entry.cause.is_some() { "transfer" } else { "compute" };
            let anchor = std::mem::take(&mut anchor);
            lines +=
                &format!(r#"<mark{anchor}>{}</mark>"#, key(class, &escape(&note(entry, summary))));
        }
        lines += &format!("<i>{number:>5}</i>  {}\n", escape(text));
    }
    format!("<h2>{}</h2><pre>{lines}</pre>\n", escape(&source.name))
}

fn note(entry: &Entry, summary: &Summary) -> String {
    let (time, share) = (seconds(entry.seconds), share(entry, summary));
    let opening =
        format!("{}: {time}, {share} of the run, executed {}×", entry.what, entry.executions);
    match &entry.cause {
        Some(cause) => format!(
            "{opening}, {} each; {cause}",
            bytes(entry.bytes as f64 / entry.executions as f64)
        ),
        None => opening,
    }
}
