//! Finds the transformations that make serial loops more parallel, by making them and analysing the result.

use crate::loops::{Loop, Subject};
use crate::{Change, Files, Parallelism, Transformation, Values, apply, as_loop, peel};
use adetran_analysis::Dataflow;
use adetran_front::Compilation;
use adetran_ir::{ProcId, Range, Span, Stmt, any_stmt};
use std::collections::HashMap;

/// Stands for a loop bound that only a run could tell.
const SAMPLE_EXTENT: i64 = 100;

/// Runs the front end with the options that made the [`Subject`].
pub type Recompile<'a> = &'a dyn Fn(Files) -> Compilation;

pub struct Remedy<'a> {
    /// The DO statement, in the program as it was.
    pub at: Span,
    pub transformation: Transformation,
    pub change: &'a Change,
    pub before: Parallelism,
    pub after: Parallelism,
    /// A program with this change, and perhaps with others elsewhere.
    pub changed: &'a Subject<'a>,
    /// In that program: the new lines, their statements, and the loops around them.
    pub lines: Span,
    pub stmts: &'a [Stmt],
    pub around: Vec<&'a Range>,
}

struct Candidate {
    procedure: ProcId,
    at: Span,
    transformation: Transformation,
    change: Change,
    before: Parallelism,
}

/// Visits each transformation that lets more run at once, or the same with fewer starts of parallel loops.
pub fn each_remedy(subject: &Subject, recompile: Recompile, visit: &mut dyn FnMut(&Remedy)) {
    let mut waiting = candidates(subject);
    while !waiting.is_empty() {
        // One compilation tries many changes, so that their number does not multiply the size of the program.
        let mut round: Vec<Candidate> = Vec::new();
        for candidate in std::mem::take(&mut waiting) {
            let clashes = round.iter().any(|other| other.change.overlaps(&candidate.change));
            if clashes { &mut waiting } else { &mut round }.push(candidate);
        }
        try_round(subject, recompile, &round, visit);
    }
}

fn candidates(subject: &Subject) -> Vec<Candidate> {
    use Transformation::*;
    let mut candidates = Vec::new();
    for (procedure, routine) in subject.program.procedures.iter() {
        let flow = subject.dataflow(procedure);
        let is_serial = |target: &Loop| flow.verdict(target.stmt).is_err();
        for target in subject.loops(procedure, &flow).into_iter().filter(is_serial) {
            let is_promising = |transformation: &Transformation| match transformation {
                Skew => target.inner().is_ok_and(|inner| is_serial(&inner)),
                Peel => peel::freeing_end(&target).is_some(),
                StripMine(_) => !any_stmt(target.body, &mut |stmt| as_loop(stmt).is_some()),
                Distribute | Interchange => true,
            };
            let mut around = Vec::new();
            let stmts = within(&routine.body, target.stmt.span, &mut around);
            let before = parallelism(subject, &flow, &around, stmts);
            for transformation in [Distribute, Interchange, Skew, StripMine(None), Peel]
                .into_iter()
                .filter(is_promising)
            {
                let at = target.stmt.span;
                let candidate =
                    |change| Candidate { procedure, at, transformation, change, before };
                candidates.extend(transformation.on(target).map(candidate));
            }
        }
    }
    candidates
}

fn try_round(
    subject: &Subject,
    recompile: Recompile,
    round: &[Candidate],
    visit: &mut dyn FnMut(&Remedy),
) {
    let applied =
        apply(subject, &round.iter().map(|candidate| &candidate.change).collect::<Vec<_>>());
    let Compilation { program: Some(program), sources, outline, .. } = recompile(applied.files)
    else {
        // A change that the front end refuses, for one past a limit, is no remedy; the others may be.
        if round.len() > 1 {
            round
                .chunks(round.len().div_ceil(2))
                .for_each(|half| try_round(subject, recompile, half, visit));
        }
        return;
    };
    let changed =
        &Subject::new(&program, &sources, &outline, subject.files.clone(), subject.line_length);
    let mut flows = HashMap::new();
    for (candidate, lines) in round.iter().zip(applied.spans) {
        let &Candidate { procedure, at, transformation, ref change, before } = candidate;
        let flow = flows.entry(procedure).or_insert_with(|| changed.dataflow(procedure));
        let mut around = Vec::new();
        let stmts = within(&program[procedure].body, lines, &mut around);
        let after = parallelism(changed, flow, &around, stmts);
        let is_coarser =
            after.starts > 0.0 && after.starts < before.starts && !before.exceeds(after);
        if after.exceeds(before) || is_coarser {
            visit(&Remedy {
                at,
                transformation,
                change,
                before,
                after,
                changed,
                lines,
                stmts,
                around,
            });
        }
    }
}

/// The outermost statements that start in a span. The loops around them are added to `around`.
fn within<'a>(stmts: &'a [Stmt], span: Span, around: &mut Vec<&'a Range>) -> &'a [Stmt] {
    let is_inside = |stmt: &Stmt| {
        stmt.span.file == span.file && (span.start..span.end).contains(&stmt.span.start)
    };
    if let (Some(first), Some(last)) =
        (stmts.iter().position(is_inside), stmts.iter().rposition(is_inside))
    {
        return &stmts[first..=last];
    }
    for stmt in stmts {
        let depth = around.len();
        around.extend(as_loop(stmt).into_iter().flat_map(|(ranges, _)| ranges));
        if let Some(found) =
            stmt.bodies().map(|body| within(body, span, around)).find(|found| !found.is_empty())
        {
            return found;
        }
        around.truncate(depth);
    }
    &[]
}

fn parallelism(
    subject: &Subject,
    flow: &Dataflow,
    around: &[&Range],
    stmts: &[Stmt],
) -> Parallelism {
    let assigned = subject.summaries.effects(subject.program, stmts).writes;
    let mut values = Values::within(around, assigned, SAMPLE_EXTENT);
    Parallelism::of(stmts, &mut values, &|stmt| flow.verdict(stmt).is_ok())
}

pub struct Freed {
    /// Every file that was compiled, changed or not.
    pub files: Files,
    /// The DO statements as they were, each with what was done to it.
    pub applied: Vec<(Span, Transformation)>,
}

/// Makes those `wanted` remedies that gain the most, no two in one another's loops.
pub fn free_loops(
    subject: &Subject,
    recompile: Recompile,
    wanted: impl Fn(&Remedy) -> bool,
) -> Freed {
    let mut found = Vec::new();
    each_remedy(subject, recompile, &mut |remedy| {
        if wanted(remedy) {
            let gain = remedy.after.average() / remedy.before.average();
            found.push((gain, (remedy.at, remedy.transformation), remedy.change.clone()));
        }
    });
    found.sort_by(|a, b| b.0.total_cmp(&a.0));
    let (mut applied, mut changes) = (Vec::new(), Vec::<&Change>::new());
    for (_, what, change) in &found {
        if !changes.iter().any(|other| other.overlaps(change)) {
            applied.push(*what);
            changes.push(change);
        }
    }
    Freed { files: apply(subject, &changes).files, applied }
}
