//! The data in the page; `page/types.d.ts` declares the same for its script.

use serde::Serialize;

#[derive(Serialize)]
pub struct Model {
    pub files: Vec<File>,
    pub units: Vec<Unit>,
}

#[derive(Serialize)]
pub struct File {
    pub name: String,
    pub lines: Vec<String>,
}

#[derive(Serialize)]
pub struct Unit {
    pub name: String,
    pub loops: Vec<Loop>,
}

#[derive(Serialize)]
pub struct Loop {
    pub heading: String,
    pub file: u32,
    /// The first and the last.
    pub lines: [u32; 2],
    pub parallel: bool,
    pub verdict: String,
    pub picture: Picture,
    pub remedies: Vec<Remedy>,
    pub inner: Vec<Loop>,
}

#[derive(Serialize)]
pub struct Remedy {
    pub name: &'static str,
    pub pattern: &'static str,
    pub gain: String,
    pub command: String,
    pub code: Vec<String>,
    pub picture: Picture,
}

#[derive(Default, Serialize)]
pub struct Picture {
    pub variables: Vec<Variable>,
    /// The names of the loops' indices.
    pub levels: Vec<String>,
    /// In the order of execution.
    pub accesses: Vec<Access>,
    pub moments: Vec<Moment>,
    pub poles: Vec<Pole>,
    pub notes: Vec<String>,
}

#[derive(Serialize)]
pub struct Variable {
    pub name: String,
    pub rank: usize,
}

/// For each loop around a statement: its level, the iteration's number and the value of its index.
pub type Moment = Vec<(usize, i64, i64)>;

#[derive(Serialize)]
pub struct Access {
    pub variable: usize,
    pub subscripts: Vec<i64>,
    pub writes: bool,
    pub moment: usize,
    /// In the text that is shown with the picture; 0 if the statement is in another file.
    pub line: u32,
}

/// Joins two accesses to one element.
#[derive(Serialize)]
pub struct Pole {
    pub kind: PoleKind,
    pub from: usize,
    pub to: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum PoleKind {
    Flow,
    Anti,
}
