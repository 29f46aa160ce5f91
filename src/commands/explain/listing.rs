//! The source, with findings between its lines.

use super::findings::{Beside, BlockFinding, Findings, Line, PassFinding};
use adetran_ir::Sources;
use std::collections::{BTreeMap, HashMap};

/// A longer list of sections is shown as a count.
const MOST_SECTIONS: usize = 3;

pub fn annotate(sources: &Sources, findings: &Findings) -> Vec<u8> {
    let mut notes = HashMap::<Beside, Vec<String>>::new();
    let mut note = |beside: Beside, text: String| {
        let known = notes.entry(beside).or_default();
        // A routine that is called from several places may have the same to say each time.
        if !known.contains(&text) {
            known.push(text);
        }
    };
    findings
        .blocks
        .iter()
        .for_each(|block| note(Beside::After(block.at.clone()), block_text(block)));
    findings
        .notes
        .iter()
        .for_each(|found| note(Beside::After(found.at.clone()), format!("build: {}", found.text)));
    for pass in &findings.passes {
        note(pass.pass.clone(), pass_text(pass));
        note(pass.sync.clone(), format!("SYNC {}: {} in {}", pass.id, pass.array, pass.to));
    }

    let mut listing = Vec::new();
    for (number, file) in sources.files.iter().enumerate() {
        if sources.files[..number].iter().any(|earlier| earlier.name == file.name) {
            continue;
        }
        listing.extend(format!("{}\n", file.name).bytes());
        for (line, text) in (1..).zip(file.bytes.split_inclusive(|byte| *byte == b'\n')) {
            let at = Line { file: file.name.clone(), line };
            let [before, after] = [Beside::Before(at.clone()), Beside::After(at)].map(|beside| {
                let texts = notes.remove(&beside).unwrap_or_default();
                texts.iter().map(|text| format!("      = {text}\n")).collect::<String>()
            });
            let margin = format!("{line:5} | ");
            let shown = [margin.as_bytes(), text].concat();
            listing.extend(
                [before.as_bytes(), shown.trim_ascii_end(), b"\n", after.as_bytes()].concat(),
            );
        }
    }
    listing
}

fn block_text(block: &BlockFinding) -> String {
    if block.kind == "pcast" {
        let views: Vec<String> =
            block.views.iter().map(|view| format!("{} in {}", view.name, view.kind)).collect();
        return format!(
            "reads {}",
            if views.is_empty() { "no segment array".into() } else { views.join(", ") }
        );
    }
    let mut kinds = BTreeMap::<&str, Vec<&str>>::new();
    block
        .variables
        .iter()
        .for_each(|variable| kinds.entry(&variable.kind).or_default().push(&variable.name));
    let direction =
        block.direction.as_ref().map_or("no direction".into(), |axis| format!("direction {axis}"));
    kinds
        .iter()
        .fold(direction, |text, (kind, names)| format!("{text}; {kind}: {}", names.join(", ")))
}

fn pass_text(pass: &PassFinding) -> String {
    let PassFinding { id, array, from, to, sections, bytes, written_at, needed_at, .. } = pass;
    let part = |[first, last]: &[i64; 2]| {
        if first == last { first.to_string() } else { format!("{first}:{last}") }
    };
    let section = |parts: &Vec<[i64; 2]>| {
        format!("{array}({})", parts.iter().map(part).collect::<Vec<_>>().join(","))
    };
    let what = match sections.len() {
        ..=MOST_SECTIONS => sections.iter().map(section).collect::<Vec<_>>().join(", "),
        count => format!("{count} sections of {array}"),
    };
    let (Beside::Before(here) | Beside::After(here)) = &pass.pass;
    let [written, needed] = [written_at, needed_at].map(|Line { file, line }| {
        if *file == here.file { format!("line {line}") } else { format!("{file}:{line}") }
    });
    format!(
        "PASS {id}: {what} from {from} to {to}, {bytes} bytes; written at {written}, needed at {needed}"
    )
}
