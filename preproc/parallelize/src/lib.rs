//! Rewrites sequential Fortran 77 as ADETRAN4.
//!
//! `survey` judges each loop with the compiler's analysis, `plan` chooses the nests that become blocks, `outline`
//! splits units into host and G code, and `write` copies the source text with those changes. The result is then
//! compiled, and a nest that the compiler refuses stays as it was. `free` tries again after transforming the nests that
//! are left.

mod block;
mod code;
mod declarations;
mod directed;
mod fetch;
mod free;
mod hoist;
mod judge;
mod layout;
mod outline;
mod plan;
mod survey;
mod unit;
mod versions;
mod write;

use adetran_analysis::Summaries;
use adetran_front::{Compilation, Form, Outline};
use adetran_ir::{ProcId, Program, Sources, Span};
use block::Nest;
use judge::Judgement;
use layout::Text;
use plan::{Plan, Planner};
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use survey::Survey;
use unit::Unit;

pub struct Options<'a> {
    /// Of the output.
    pub form: Form,
    /// The last column of fixed form, in the input and the output.
    pub line_length: usize,
    /// Whether `include` lines stay; otherwise the included text replaces them.
    pub keeps_includes: bool,
    /// Runs the front end on a candidate for the output.
    pub compile: &'a dyn Fn(Vec<u8>) -> Compilation,
    /// The names of the input files, without those that they include.
    pub files: Vec<String>,
    /// Runs the front end on changed versions of them.
    pub recompile: adetran_transform::Recompile<'a>,
}

/// Of one DO loop.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Verdict {
    pub span: Span,
    /// Whether its iterations can run side by side.
    pub parallel: bool,
    /// Whether it gives a `pdo` one of its ranges.
    pub converted: bool,
    pub reason: String,
    pub reductions: Vec<String>,
    /// Whether it is serial and neither in a block nor around one.
    is_stuck: bool,
}

pub struct Conversion {
    pub text: Vec<u8>,
    /// In the order of the source.
    pub verdicts: Vec<Verdict>,
}

/// The program that is being converted.
struct Subject<'s> {
    program: &'s Program,
    summaries: &'s Summaries,
    units: Vec<Unit<'s>>,
    text: Text<'s>,
    options: &'s Options<'s>,
    /// The line of the user's file that a place stands for.
    line_of: &'s dyn Fn(Span) -> u32,
    /// Every name in the source.
    names: BTreeSet<String>,
    names_made: RefCell<BTreeSet<String>>,
}

impl Subject<'_> {
    fn fresh_name(&self, stem: &str) -> String {
        let mut made = self.names_made.borrow_mut();
        let numbered = (2..).map(|number| format!("{stem}{number}"));
        let mut candidates = std::iter::once(stem.to_owned()).chain(numbered);
        candidates
            .find(|name| !self.names.contains(name) && made.insert(name.clone()))
            .unwrap_or_default()
    }

    /// Adds the procedures that a nest's blocks call.
    fn reached_by(&self, nest: &Nest, reached: &mut BTreeSet<ProcId>) {
        let guards =
            nest.guards.iter().map(|guard| self.units[nest.unit].source(*guard).span).collect();
        let mut stmts = vec![nest.root.clone()];
        versions::drop_guards(&mut stmts, &guards);
        survey::reach(self.program, &stmts, reached);
    }
}

/// Converts a program that has no G units. The error is the compiler's objection to the text with no loop converted.
pub fn parallelize(
    program: &Program,
    sources: &Sources,
    outline: &Outline,
    options: &Options,
) -> Result<Conversion, String> {
    let direct = convert(program, sources, outline, options, &|span| sources.place(span).line)?;
    Ok(free::free(program, sources, outline, options, direct))
}

fn convert(
    program: &Program,
    sources: &Sources,
    outline: &Outline,
    options: &Options,
    line_of: &dyn Fn(Span) -> u32,
) -> Result<Conversion, String> {
    let summaries = &Summaries::new(program);
    let text = Text {
        sources,
        comments: outline.comments.iter().copied().collect(),
        line_length: options.line_length,
    };
    let units: Vec<_> = outline.units.iter().map(|unit| Unit::new(unit, program, &text)).collect();
    let statements = units.iter().flat_map(|unit| &unit.statements);
    let names = statements.flat_map(|statement| code::names(&statement.code)).collect();
    let subject = &Subject {
        program,
        summaries,
        units,
        text,
        options,
        line_of,
        names,
        names_made: RefCell::default(),
    };

    let inlined = survey::inlined(program);
    let inlined_summaries = Summaries::new(&inlined);
    let survey = &Survey::new(&inlined, &inlined_summaries);
    let judgements = &judge::judge(subject, survey);
    let mut refusals = BTreeMap::new();
    let mut best = (Plan::default(), Vec::new());
    for plan in (Planner { subject, survey, judgements }).plans() {
        let mut accepted = Vec::new();
        accept(subject, &plan, 0..plan.nests.len(), &mut accepted, &mut refusals);
        // A region is no use once the nests that it was chosen for are gone.
        let is_whole = plan.grid.is_none() || 2 * accepted.len() > plan.nests.len();
        if is_whole && !accepted.is_empty() {
            best = (plan, accepted);
            break;
        }
    }
    let (plan, accepted) = best;
    let nests: Vec<_> = accepted.iter().map(|number| &plan.nests[*number]).collect();
    let verdicts = judge::verdicts(subject, judgements, &plan, &nests, &refusals);
    let remarks = verdicts.iter().filter(|verdict| {
        !verdict.converted
            && (!verdict.parallel
                || plan.shut_out.contains(&verdict.span)
                || refusals.contains_key(&verdict.span))
    });
    let remarks = remarks
        .map(|verdict| (verdict.span, format!("Left serial: {}.", verdict.reason)))
        .collect();
    Ok(Conversion { text: attempt(subject, &plan, &nests, &remarks)?, verdicts })
}

/// Adds to `accepted` as many of the plan's nests as the compiler takes, halving the set on each refusal.
fn accept(
    subject: &Subject,
    plan: &Plan,
    tried: std::ops::Range<usize>,
    accepted: &mut Vec<usize>,
    refusals: &mut BTreeMap<Span, String>,
) {
    let nests: Vec<_> =
        accepted.iter().copied().chain(tried.clone()).map(|number| &plan.nests[number]).collect();
    match attempt(subject, plan, &nests, &BTreeMap::new()) {
        Ok(_) => accepted.extend(tried),
        Err(refusal) if tried.len() == 1 => {
            _ = refusals.insert(plan.nests[tried.start].span(), refusal)
        }
        Err(_) => {
            let middle = tried.start.midpoint(tried.end);
            accept(subject, plan, tried.start..middle, accepted, refusals);
            accept(subject, plan, middle..tried.end, accepted, refusals);
        }
    }
}

fn attempt(
    subject: &Subject,
    plan: &Plan,
    nests: &[&Nest],
    remarks: &BTreeMap<Span, String>,
) -> Result<Vec<u8>, String> {
    let text = write::write(subject, plan, nests, remarks);
    let text = code::encode(
        &text
            .ok_or("its arrays overlap or have bounds that change, so a G unit cannot take them")?,
    );
    let Compilation { program, diagnostics, .. } = (subject.options.compile)(text.clone());
    let checked = program.ok_or(diagnostics).and_then(|mut program| {
        adetran_flatten::flatten(&mut program)?;
        adetran_analysis::analyze(&mut program)
    });
    let first_error = |errors: Vec<adetran_ir::Diagnostic>| {
        let mut errors =
            errors.into_iter().filter(|error| error.severity == adetran_ir::Severity::Error);
        errors.next().map_or(String::new(), |error| error.message)
    };
    checked.map(|()| text).map_err(first_error)
}
