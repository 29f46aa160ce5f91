//! Cuts an instrumented plan down to what decides its time, so that the time is known without computing the arrays.

mod flow;

use crate::instrument::cost::{long, substitute, trips};
use crate::instrument::effects::{jumps_out, makes_calls};
use crate::instrument::saved_counter;
use crate::site::{Model, SiteKind};
use adetran_analysis::Summaries;
use adetran_ir::{
    Expr, Io, Program, Ref, Stmt, StmtKind, Unit, VarId, Verb, any_stmt, each_stmt_mut,
    rewrite_stmts,
};
use flow::{CLOCK, Flow, indices_within};
use std::collections::HashSet;

/// A program that reports the same events without segment arrays, clock readings or output, or `None` if the events
/// depend on those.
///
/// A branch of serial code that depends on them is left out if its cost has a bound. Ask
/// [`Simulation::is_exact_enough`](crate::Simulation::is_exact_enough) afterwards whether those mattered. A `stop`
/// with a failure status in such a branch is taken not to happen.
pub fn slice(program: &Program, model: &Model) -> Option<Program> {
    let reads_files = uses_files(program, &[Verb::Read, Verb::Inquire]);
    if reads_files && uses_files(program, &[Verb::Write, Verb::Endfile]) {
        return None;
    }
    let mut sliced = program.clone();
    let skipped = Expr::variable(saved_counter(&mut sliced, "skipped", &[]), &sliced);
    let flow = Flow::new(program)?;
    let arrays = program.variables.iter().filter(|(_, variable)| variable.is_segment_array());
    let unknown = arrays.map(|(var, _)| flow.number(var)).chain([CLOCK]).collect();
    let unknown = flow.dependents(unknown, model.serial);
    let cutter = Cutter { flow, model, unknown, skipped, reads_files };
    for procedure in sliced.procedures.values_mut() {
        cutter.cut(&mut procedure.body, &[])?;
    }
    without_dead_code(&sliced)
}

pub fn reads_the_clock(program: &Program) -> bool {
    program.main().is_some_and(|main| Summaries::new(program).of(main).clock)
}

fn is_on_file(io: &Io) -> bool {
    match &io.unit {
        Some(Unit::Number(number)) => !matches!(number.as_integer(), Some(0 | 5 | 6)),
        unit => unit.is_none(),
    }
}

fn uses_files(program: &Program, verbs: &[Verb]) -> bool {
    let mut test = |stmt: &Stmt| matches!(&stmt.kind, StmtKind::Io(io) if is_on_file(io) && verbs.contains(&io.verb));
    program.procedures.values().any(|procedure| any_stmt(&procedure.body, &mut test))
}

struct Cutter<'a> {
    flow: Flow<'a>,
    model: &'a Model,
    unknown: HashSet<usize>,
    /// Adds up the bounds of the branches left out.
    skipped: Expr,
    reads_files: bool,
}

impl Cutter<'_> {
    /// Removes whatever depends on unknown values.
    fn cut(&self, stmts: &mut Vec<Stmt>, indices: &[VarId]) -> Option<()> {
        for mut stmt in std::mem::take(stmts) {
            let own = self.flow.operands(&stmt, indices);
            let is_unknown = own.reads.iter().any(|var| self.unknown.contains(var));
            let inner = indices_within(&stmt, indices);
            match &mut stmt.kind {
                StmtKind::Uses(_) | StmtKind::Pass(_) | StmtKind::Sync(_) => continue,
                StmtKind::Event(..) if is_unknown => return None,
                StmtKind::Event(site, values) if self.is_serial(*site) => {
                    values.push(self.skipped.clone())
                }
                StmtKind::Io(io) if !matches!(io.unit, Some(Unit::Internal(_))) => {
                    let is_output =
                        io.verb == Verb::Write || (io.verb != Verb::Read && !self.reads_files);
                    match (is_output, own.calls) {
                        (true, false) => {
                            let succeed = |status: Ref| {
                                let zero = Expr::number(0, self.flow.program[status.var].ty);
                                StmtKind::Assign(status, zero).at(stmt.span)
                            };
                            stmts.extend(io.status.take().map(succeed));
                            continue;
                        }
                        (true, true) if is_on_file(io) => return None,
                        _ => {}
                    }
                }
                // The callee's time counts, whatever it is given.
                StmtKind::Assign(..) | StmtKind::Call(_) if own.calls => {}
                _ if is_unknown => {
                    let bound = self.bound(&stmt).filter(|_| !jumps_out(&stmt))?;
                    let counter = Ref::whole(self.skipped.as_variable()?);
                    let bump = StmtKind::Assign(counter, self.skipped.clone() + long(bound));
                    stmts.extend((bound > 0).then(|| bump.at(stmt.span)));
                    continue;
                }
                _ => {}
            }
            stmt.bodies_mut().try_for_each(|body| self.cut(body, &inner))?;
            stmts.push(stmt);
        }
        Some(())
    }

    fn is_serial(&self, site: u32) -> bool {
        matches!(self.model.sites[site as usize].kind, SiteKind::Serial)
    }

    /// The most that the statement can change the serial counter by, if it does nothing else that matters.
    fn bound(&self, stmt: &Stmt) -> Option<i64> {
        let serial = self.model.serial;
        let all = |stmts: &[Stmt]| {
            stmts.iter().try_fold(0, |sum: i64, stmt| sum.checked_add(self.bound(stmt)?))
        };
        if makes_calls(stmt) {
            return None;
        }
        match &stmt.kind {
            StmtKind::Assign(target, sum) if target.var == serial => {
                substitute(sum, |var| (var == serial).then(|| long(0))).as_integer()?.checked_abs()
            }
            StmtKind::If(_, then, otherwise) => Some(all(then)?.max(all(otherwise)?)),
            StmtKind::Do(range, body) => match all(body)? {
                0 => Some(0),
                each => each.checked_mul(trips(range).as_integer()?),
            },
            StmtKind::Event(site, _) => self.is_serial(*site).then_some(0),
            StmtKind::Stop(status) => (status.as_ref()?.as_integer()? != 0).then_some(0),
            StmtKind::Io(io)
                if io.verb == Verb::Read && !matches!(io.unit, Some(Unit::Internal(_))) =>
            {
                None
            }
            StmtKind::Assign(..) | StmtKind::Io(_) | StmtKind::Tuning(_) | StmtKind::Uses(_) => {
                Some(0)
            }
            _ => None,
        }
    }
}

fn without_dead_code(program: &Program) -> Option<Program> {
    let flow = Flow::new(program)?;
    let needed = flow.needed();
    let mut live = program.clone();
    for procedure in live.procedures.values_mut() {
        rewrite_stmts(&mut procedure.body, &mut |stmt, kept| {
            if flow.matters(&stmt, &needed) {
                kept.push(stmt);
            }
        });
        each_stmt_mut(&mut procedure.body, &mut |stmt| match &mut stmt.kind {
            StmtKind::Pdo(block) => {
                let assigned = Summaries::default().effects(program, &block.body).writes;
                block.assigned.retain(|(var, _)| assigned.contains(var));
                block.direction = None;
            }
            StmtKind::Pcast(pcast) => pcast.views.clear(),
            _ => {}
        });
    }
    Some(live)
}
