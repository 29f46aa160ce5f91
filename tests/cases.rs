//! Runs every file in `tests/cases` through every engine; `tests/cases/README.md` describes the folders.
//!
//! Each pair is a test, so `cargo test --test cases run::edge/pass_` picks a few.

#![allow(clippy::unwrap_used)]

mod common;

use common::{Engine, Folder, assert_same_output, project_file, sources_in};
use libtest_mimic::{Arguments, Trial};
use regex::Regex;
use std::path::Path;
use std::process::ExitCode;

fn main() -> ExitCode {
    let mut trials = cases("check", "refuse", is_refused);
    trials.extend(cases("parallelize", "loops", has_its_verdicts));
    for engine in Engine::ALL {
        for suite in ["apps", "edge", "loops"] {
            let test = move |source: &str| prints_what_gfortran_does(engine, suite, source);
            trials.extend(cases(engine.name(), suite, test));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn cases(group: &str, suite: &str, test: impl Fn(&str) + Copy + Send + 'static) -> Vec<Trial> {
    let trial = |source: String| {
        Trial::test(format!("{group}::{}", source.trim_start_matches("tests/cases/")), move || {
            test(&project_file(&source));
            Ok(())
        })
    };
    sources_in(&format!("tests/cases/{suite}")).into_iter().map(trial).collect()
}

fn prints_what_gfortran_does(engine: Engine, suite: &str, source: &str) {
    // The applications get the flags that users get; the rest compile faster without them.
    let folder = if suite == "apps" { Folder::new() } else { Folder::new().env("FFLAGS", "-O1") };
    let wanted = folder.read(Path::new(source).with_extension("out").to_str().unwrap());
    let mut source = source;
    if suite == "loops" {
        folder.adetran(&["parallelize", source, "-o", "converted.adt"]).success();
        source = "converted.adt";
    }
    assert_same_output(&folder.output(engine, &[source]), &wanted);
    if engine == Engine::Run {
        assert_same_output(&folder.adetran(&["run", "--no-optimize", source]).success(), &wanted);
    }
}

fn is_refused(source: &str) {
    let folder = Folder::new();
    let text = folder.read(source);
    let heading = text.lines().next().unwrap();
    let message = folder.adetran(&["check", source]).failure(1);
    let name = regex::escape(Path::new(source).file_name().unwrap().to_str().unwrap());
    let place = Regex::new(&format!(r"{name}:(\d+):\d+")).unwrap().captures(&message);
    let is_named = |line: &str| heading.split(|c: char| !c.is_ascii_digit()).any(|n| n == line);
    assert!(place.is_some_and(|place| is_named(&place[1])), "{heading}\n{message}");
}

fn has_its_verdicts(source: &str) {
    let folder = Folder::new();
    let report = folder.adetran(&["parallelize", "--json", source, "-o", "converted.adt"]);
    let verdicts: Vec<serde_json::Value> = serde_json::from_str(&report.success()).unwrap();
    let text = folder.read(source);
    let comment = Regex::new(r"^C\s+EXPECT (PARALLEL|SERIAL)(?: REDUCTION (.*))?").unwrap();
    for (next_line, line) in (2..).zip(text.lines()) {
        let Some(expected) = comment.captures(line) else { continue };
        let verdict = verdicts.iter().find(|verdict| verdict["line"] == next_line);
        let verdict = verdict.unwrap_or_else(|| panic!("no verdict for line {next_line}"));
        assert_eq!(verdict["parallel"], &expected[1] == "PARALLEL", "{verdict}");
        for name in expected.get(2).iter().flat_map(|names| names.as_str().split(',')) {
            let reductions = verdict["reductions"].as_array().unwrap();
            let name = name.trim().to_lowercase();
            assert!(reductions.iter().any(|found| *found == name), "no {name} in {verdict}");
        }
    }
    if text.contains("EXPECT PARALLEL") {
        let pdo = Regex::new(r"(?im)^[\s\d]*pdo\b").unwrap();
        assert!(pdo.is_match(&folder.read("converted.adt")), "no loop became a pdo");
    }
}
