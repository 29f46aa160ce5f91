//! Checks each block of a flattened program, and records its direction and the kinds of its variables.

use crate::codes::{
    CARRIED, LAST_VALUE, NOT_A_REDUCTION, OVERLAID, PCAST_READS_TARGET, RANGE_ASSIGNED,
    UNKNOWN_SIZE,
};
use crate::direction::direct;
use crate::{Cause, Dataflow, Obstacle, Summaries};
use adetran_ir::{
    Access, Block, Diagnostic, Kind, Operand, Pcast, ProcId, Program, Span, Start, Stmt, StmtKind,
    VarId, any_stmt, each_stmt, each_stmt_mut, rename_variables,
};

/// Fills in [`Block::direction`], [`Block::assigned`] and [`Pcast::independent`]. Afterwards a block has one name
/// for each variable that it assigns.
pub fn analyze(program: &mut Program) -> Result<(), Vec<Diagnostic>> {
    let summaries = Summaries::new(program);
    let mut errors = Vec::new();
    program.rewrite_bodies(|program, body| {
        each_stmt_mut(body, &mut |stmt| {
            if let StmtKind::Pdo(block) = &mut stmt.kind {
                errors.extend(direct(program, block, stmt.span).err().map(|error| *error));
            }
        });
    });
    for id in program.procedures.keys() {
        if any_stmt(&program[id].body, &mut |stmt| {
            matches!(stmt.kind, StmtKind::Pdo(_) | StmtKind::Pcast(_))
        }) {
            let findings = examine(program, &summaries, id, &mut errors);
            record(&mut program[id].body, &summaries, findings);
        }
    }
    // A routine that was inlined several times has its faults as often.
    errors.sort_by_key(|error| (error.span, error.code.name));
    errors.dedup_by_key(|error| (error.span, error.code.name));
    if errors.is_empty() { Ok(()) } else { Err(errors) }
}

/// For each kind of block, in the order of the text.
#[derive(Default)]
struct Findings {
    assigned: Vec<Vec<(VarId, Kind)>>,
    independent: Vec<bool>,
}

fn examine(
    program: &Program,
    summaries: &Summaries,
    id: ProcId,
    errors: &mut Vec<Diagnostic>,
) -> Findings {
    let flow = Dataflow::of(program, summaries, id);
    let mut findings = Findings::default();
    each_stmt(&program[id].body, &mut |stmt| match &stmt.kind {
        StmtKind::Pdo(block) => {
            let kinds = match assigned_range(program, stmt, &block.body) {
                Some(error) => Err(vec![error]),
                None => flow.block_kinds(stmt).map_err(|obstacles| {
                    obstacles
                        .iter()
                        .filter_map(|obstacle| refusal(program, obstacle, stmt.span))
                        .collect()
                }),
            };
            let kinds = kinds.map(|kinds| with_zeroed_scratch(block, kinds));
            findings.assigned.push(kinds.map_err(|found| errors.extend(found)).unwrap_or_default());
        }
        StmtKind::Pcast(pcast) => {
            errors.extend(
                assigned_range(program, stmt, &pcast.body).or_else(|| read_target(program, pcast)),
            );
            findings.independent.push(flow.writes_apart(stmt));
        }
        _ => {}
    });
    findings
}

fn record(body: &mut [Stmt], summaries: &Summaries, findings: Findings) {
    let (mut assigned, mut independent) =
        (findings.assigned.into_iter(), findings.independent.into_iter());
    each_stmt_mut(body, &mut |stmt| match &mut stmt.kind {
        StmtKind::Pdo(block) => {
            let Block { assigned: kinds, body, declared_private, ranges, .. } = &mut **block;
            *kinds = assigned.next().unwrap_or_default();
            let names =
                kinds.iter().map(|(name, _)| *name).chain(ranges.iter().map(|range| range.var));
            let names: Vec<_> =
                names.filter(|name| !summaries.overlays(*name).is_empty()).collect();
            let rename = |var: VarId| {
                let mut names = names.iter().copied();
                names
                    .find(|name| summaries.canonical(*name) == summaries.canonical(var))
                    .unwrap_or(var)
            };
            rename_variables(body, &rename);
            declared_private.iter_mut().for_each(|var| *var = rename(*var));
        }
        StmtKind::Pcast(pcast) => pcast.independent = independent.next().unwrap_or_default(),
        _ => {}
    });
}

/// Scratch has no values at `pdo` to start from.
fn with_zeroed_scratch(block: &Block, mut kinds: Vec<(VarId, Kind)>) -> Vec<(VarId, Kind)> {
    for (var, kind) in &mut kinds {
        if let Kind::Private { start: start @ (Start::Preset | Start::Copied), .. } = kind
            && block.scratch.contains(var)
        {
            *start = Start::Zero;
        }
    }
    kinds
}

/// Each variable that a statement itself names, with its access and place.
fn mentions(stmt: &Stmt, found: &mut Vec<(VarId, Access, Span)>) {
    stmt.operands(&mut |operand| {
        operand.walk(&mut |operand| {
            let span = match operand {
                Operand::Place(place, _) if place.span != Span::default() => place.span,
                _ => stmt.span,
            };
            found.extend(operand.access().map(|(var, access)| (var, access, span)));
        });
    });
}

/// The first write in `body` to storage that one of `others` names: the variable, the write and the other place.
fn overwritten(
    program: &Program,
    body: &[Stmt],
    others: &[(VarId, Access, Span)],
) -> Option<(VarId, Span, Span)> {
    let mut all = Vec::new();
    each_stmt(body, &mut |stmt| mentions(stmt, &mut all));
    all.into_iter().filter(|(_, access, _)| *access == Access::Write).find_map(|(var, _, span)| {
        others
            .iter()
            .find(|(other, ..)| program.overlap(var, *other))
            .map(|(.., at)| (var, span, *at))
    })
}

fn assigned_range(program: &Program, block: &Stmt, body: &[Stmt]) -> Option<Diagnostic> {
    let mut in_ranges = Vec::new();
    mentions(block, &mut in_ranges);
    let (var, write, range) = overwritten(program, body, &in_ranges)?;
    let message = format!("`{}` is assigned in a block whose ranges use it", program[var].name);
    let error =
        Diagnostic::error(RANGE_ASSIGNED, write, message).label(range, "used in the ranges here");
    Some(error.help("assign a copy instead"))
}

fn read_target(program: &Program, pcast: &Pcast) -> Option<Diagnostic> {
    let mut reads = Vec::new();
    each_stmt(&pcast.body, &mut |stmt| mentions(stmt, &mut reads));
    reads.retain(|(var, access, _)| {
        *access == Access::Read && program[*var].span != Span::default()
    });
    let (var, write, read) = overwritten(program, &pcast.body, &reads)?;
    let message = format!("this `pcast` reads `{}`, which it also assigns", program[var].name);
    let error = Diagnostic::error(PCAST_READS_TARGET, read, message).label(write, "assigned here");
    Some(error.help("cast into another variable, and combine the two after `pend`"))
}

fn refusal(program: &Program, obstacle: &Obstacle, block: Span) -> Option<Diagnostic> {
    let (name, write) = (&program[obstacle.variable()?].name, obstacle.span);
    let error = match obstacle.cause {
        Cause::Carried { read, .. } => {
            Diagnostic::error(CARRIED, read, format!("a segment may read a value of `{name}` that another wrote"))
                .label(read, "read here, perhaps before this segment has written it")
                .label(write, "an earlier segment writes it here")
                .help(format!(
                    "assign `{name}` before reading it, or start the block with `private {name}` if every segment is to start from its value at `pdo`; a recurrence across segments needs a block of another direction"
                ))
        }
        Cause::NotReduction { flaw, at, .. } => {
            Diagnostic::error(NOT_A_REDUCTION, at, format!("`{name}` is carried from segment to segment, and is not a reduction"))
                .label(at, flaw.describe())
                .label(write, "each segment updates it here")
                .help(format!(
                    "store each segment's part in an array, as in `part(j) = ...`, and update `{name}` in a `do` loop after `pend`; or start the block with `private {name}` if every segment is to start afresh"
                ))
        }
        Cause::LastValue { other_write, read, .. } => {
            let message = format!("the value of `{name}` after the block depends on which segment wrote it last");
            let mut error = Diagnostic::error(LAST_VALUE, write, message).label(write, "not every segment writes the same elements here");
            if other_write != write {
                error = error.label(other_write, "another segment may write the same element here");
            }
            error.label(read, "it may be read here, after the block").help(format!(
                "assign it in every segment, give each segment elements of its own, use a reduction such as `max`, or start the block with `private {name}` if the value is not needed"
            ))
        }
        Cause::Overlaid { other, at, .. } => {
            let other = &program[other].name;
            Diagnostic::error(OVERLAID, write, format!("`{name}` is assigned in a block that also uses its storage as `{other}`"))
                .label(at, format!("`{other}` has another type or shape"))
                .help("declare the storage alike in every routine that the block reaches, or pass it as an argument")
        }
        Cause::UnknownSize { .. } => {
            Diagnostic::error(UNKNOWN_SIZE, write, format!("each segment needs its own `{name}`, whose size is not a constant"))
                .help("give it constant bounds, or use a local array")
        }
        Cause::Jump | Cause::Io | Cause::Clock | Cause::Stop => return None,
    };
    Some(error.label(block, "in this block"))
}
