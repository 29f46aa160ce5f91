//! How long the compiler itself takes, and how that grows with the source.

use crate::Options;
use crate::common::{Folder, project_file};
use crate::measure::{Sample, measure, median};
use regex::{Captures, Regex};

const COPIES: usize = 10;

pub fn report(options: &Options) {
    let folder = Folder::new();
    let (sp, small) = (project_file("npb-sp/sp.adt"), project_file("programs/diffusion.adt"));
    let large = folder.write("large.adt", copies_of(&with_includes(&folder, "sp.adt")));
    let time = |words: &[&str]| -> Vec<Sample> {
        let once = |_| measure(&folder, folder.command(&options.adetran()).args(words)).unwrap();
        (0..options.repeat).map(once).collect()
    };
    let row = |name: &str, samples: &[Sample], base: Option<[f64; 2]>| {
        let seconds = median(samples, |sample| sample.seconds);
        let megabytes = median(samples, |sample| sample.megabytes);
        let growth = base.map_or(String::new(), |base| {
            format!("time {:.1}, memory {:.1}", seconds / base[0], megabytes / base[1])
        });
        println!("| {name} | {:.0} | {megabytes:.0} | {growth} |", 1e3 * seconds);
        [seconds, megabytes]
    };
    println!("\n| Command | Process, ms | Peak, MB | Times that on one SP |\n|---|--:|--:|---|");
    row("`check`, SP", &time(&["check", &sp]), None);
    row("`run`, programs/diffusion.adt", &time(&["run", &small]), None);
    for target in ["sequential", "vpp", "threads", "mpi"] {
        let emit = |source| time(&["emit", "--target", target, source, "-o", "emitted"]);
        let base = row(&format!("`emit --target {target}`, SP"), &emit(&sp), None);
        row(&format!("the same, {COPIES} copies of SP"), &emit(large), Some(base));
    }
}

fn with_includes(folder: &Folder, name: &str) -> String {
    let include = Regex::new(r#"(?im)^ *include *['"](.*)['"]"#).unwrap();
    let text = folder.read(&project_file(&format!("npb-sp/{name}")));
    include.replace_all(&text, |line: &Captures| with_includes(folder, &line[1])).into_owned()
}

/// One program that runs several copies of this one, each with its own routines and COMMON blocks.
fn copies_of(text: &str) -> String {
    let heading = r"(?im)^[^!\n]*(?:program +|routine +|function +|common */)(\w+)";
    let heading = Regex::new(heading).unwrap();
    let names: Vec<_> = heading.captures_iter(text).map(|name| name[1].to_owned()).collect();
    let global_name = Regex::new(&format!(r"(?i)\b({})\b", names.join("|"))).unwrap();
    let program = Regex::new(r"(?im)^ *program +\w+").unwrap();
    let calls: String = (1..=COPIES).map(|copy| format!("  call copy_{copy}\n")).collect();
    let copies = (1..=COPIES).map(|copy| {
        let renamed = global_name.replace_all(text, format!("${{1}}_{copy}"));
        program.replace(&renamed, format!("subroutine copy_{copy}")).into_owned()
    });
    format!("program copies\n{calls}end\n{}", copies.collect::<String>())
}
