//! Simulated time: cases worked out by hand, published figures, predictions and reports.

#![allow(clippy::unwrap_used)]

mod by_hand;
#[path = "../common/mod.rs"]
mod common;
mod reports;
mod scale;
mod simgrid;
mod vector;

use common::Folder;
use serde_json::Value;

/// An addition takes 1 us, a multiplication 2 us and a double 8 us on a link. All else is free.
const SIMPLE: &str = include_str!("simple.toml");

/// A folder with the program as `a.adt` and the simple machine as `simple.toml`.
fn folder_with(program: &str) -> Folder {
    let folder = Folder::new();
    folder.write("a.adt", program);
    folder.write("simple.toml", SIMPLE);
    folder
}

/// The JSON report of a command, given as one line, and what the command printed.
#[track_caller]
fn report_of(folder: &Folder, line: &str) -> (Value, String) {
    let words: Vec<&str> = line.split(' ').chain(["--report", "report.json"]).collect();
    let printed = folder.adetran(&words).success();
    (serde_json::from_str(&folder.read("report.json")).unwrap(), printed)
}

#[track_caller]
fn run(program: &str, options: &str) -> Value {
    report_of(&folder_with(program), &format!("run a.adt {options}")).0
}

#[track_caller]
fn assert_near(got: &Value, wanted: f64, tolerance: f64) {
    approx::assert_relative_eq!(got.as_f64().unwrap(), wanted, max_relative = tolerance);
}

/// The dearest entry of the report whose title starts so.
#[track_caller]
fn site<'a>(report: &'a Value, what: &str) -> &'a Value {
    let mut sites = report["sites"].as_array().unwrap().iter();
    sites.find(|site| site["what"].as_str().unwrap().starts_with(what)).unwrap()
}
