//! The rules of the G, P and L layers that one procedure's text can break.

use super::reference::misplaced_section;
use crate::codes;
use adetran_ir::*;

struct Checker<'a> {
    program: &'a Program,
    diagnostics: &'a mut Vec<Diagnostic>,
}

pub fn check(
    body: &[Stmt],
    kind: ProcedureKind,
    program: &Program,
    diagnostics: &mut Vec<Diagnostic>,
) {
    let mut checker = Checker { program, diagnostics };
    match kind {
        ProcedureKind::Local => checker.local(body, "an L procedure"),
        ProcedureKind::GSubroutine | ProcedureKind::GSubcoroutine => checker.global(body),
        ProcedureKind::Main | ProcedureKind::Plain => {}
    }
}

/// The first statement that assigns one of some variables by name, and that variable.
pub fn assignment_to(stmts: &[Stmt], test: impl Fn(VarId) -> bool) -> Option<(VarId, Span)> {
    let mut found = None;
    each_stmt(stmts, &mut |stmt| {
        stmt.operands(&mut |operand| {
            let written =
                operand.access().filter(|(var, access)| *access == Access::Write && test(*var));
            found = found.or(written.map(|(var, _)| (var, stmt.span)));
        });
    });
    found
}

/// Visits the operands of one statement at any depth, but not those of the statements inside it.
fn each_own_operand<'a>(stmt: &'a Stmt, mut visit: impl FnMut(&Operand<'a>)) {
    stmt.operands(&mut |operand| operand.walk(&mut visit));
}

fn each_own_argument(stmt: &Stmt, mut visit: impl FnMut(&Argument)) {
    if let StmtKind::Call(call) = &stmt.kind {
        call.arguments.iter().for_each(&mut visit);
    }
    each_own_operand(stmt, |operand| {
        if let Operand::Value(Expr { kind: ExprKind::Call(call), .. }) = operand {
            call.arguments.iter().for_each(&mut visit);
        }
    });
}

/// Explains an error about a segment array, which may be one only by accident.
pub fn as_distributed(error: Diagnostic, array: &Variable, way_out: &str) -> Diagnostic {
    let is_plane = array.region.as_ref().is_some_and(|region| region.len() == 2);
    let lists = if is_plane { "(n)(m)" } else { "(n,m)(k)" };
    error.label(array.span, "its first list has the region's rank, so it is distributed").help(
        format!(
            "{way_out}; if it is meant to be a replicated table, declare it as `{}{lists}`",
            array.name
        ),
    )
}

impl Checker<'_> {
    fn global(&mut self, stmts: &[Stmt]) {
        for stmt in stmts {
            self.uses_replicated_data(stmt);
            match &stmt.kind {
                StmtKind::Pdo(block) => {
                    self.local(&block.body, "a parallel block");
                    self.keeps_ranges(&block.ranges, &block.body, stmt.span);
                }
                StmtKind::Pcast(pcast) => {
                    self.local(&pcast.body, "a parallel block");
                    self.keeps_ranges(&pcast.ranges, &pcast.body, stmt.span);
                    self.pcast(&pcast.body);
                }
                _ => stmt.bodies().for_each(|body| self.global(body)),
            }
        }
    }

    fn uses_replicated_data(&mut self, stmt: &Stmt) {
        let mut first = None;
        each_own_operand(stmt, |operand| match operand {
            Operand::Place(place, Access::Passed) if place.subscripts.is_empty() => {}
            Operand::Place(place, access) if self.program[place.var].is_segment_array() => {
                first = first.or(Some((*place, *access)))
            }
            _ => {}
        });
        let Some((place, access)) = first else { return };
        let variable = &self.program[place.var];
        let way_out = if access == Access::Write {
            "assign it in a `pdo`"
        } else {
            "copy the elements to replicated data with `pcast`, or use them in a `pdo`"
        };
        let message =
            format!("the segment array `{}` is used outside a parallel block", variable.name);
        let error = Diagnostic::error(codes::SEGMENT_AT_G_LEVEL, place.span, message);
        self.diagnostics.push(as_distributed(error, variable, way_out));
    }

    fn local(&mut self, stmts: &[Stmt], what: &str) {
        each_stmt(stmts, &mut |stmt| {
            let mut reads_clock = false;
            each_own_operand(stmt, |operand| {
                reads_clock |= matches!(
                    operand,
                    Operand::Value(Expr {
                        kind: ExprKind::Apply(Op::CpuTime | Op::WallClock, _),
                        ..
                    })
                );
            });
            if reads_clock {
                let error = Diagnostic::error(
                    codes::LOCAL_IO,
                    stmt.span,
                    format!("{what} cannot read a clock"),
                );
                self.diagnostics.push(error.help("read it before `pdo` and after `pend`"));
            }
            if matches!(stmt.kind, StmtKind::Io(_)) {
                let error = Diagnostic::error(
                    codes::LOCAL_IO,
                    stmt.span,
                    format!("{what} cannot do input or output"),
                );
                self.diagnostics.push(
                    error.help(
                        "collect the values in a replicated array, and write that after `pend`",
                    ),
                );
            }
            each_own_argument(stmt, |argument| match argument {
                Argument::Place(place)
                    if place.subscripts.is_empty()
                        && self.program[place.var].is_segment_array() =>
                {
                    let variable = &self.program[place.var];
                    let message =
                        format!("a segment cannot pass on the whole of `{}`", variable.name);
                    let error = Diagnostic::error(codes::SECTION, place.span, message);
                    self.diagnostics.push(as_distributed(
                        error,
                        variable,
                        "pass its own line as a section, as in `u(:,/j/)`",
                    ));
                }
                _ => {}
            });
        });
    }

    fn keeps_ranges(&mut self, ranges: &[Range], body: &[Stmt], block: Span) {
        let is_named = |var| {
            ranges.iter().any(|range| {
                range.var == var
                    || [&range.first, &range.last, &range.step]
                        .iter()
                        .any(|bound| bound.mentions(|named| named == var))
            })
        };
        if let Some((var, span)) = assignment_to(body, is_named) {
            let message = format!(
                "a parallel block cannot assign `{}`, which its ranges name",
                self.program[var].name
            );
            self.diagnostics.push(
                Diagnostic::error(codes::RANGES, span, message)
                    .label(block, "the ranges")
                    .help("use another variable"),
            );
        }
    }

    fn pcast(&mut self, body: &[Stmt]) {
        let target = |stmt: &Stmt| match &stmt.kind {
            StmtKind::Assign(target, _) if !self.program[target.var].is_segment_array() => {
                Some((target.var, target.span))
            }
            _ => None,
        };
        let assigned: std::collections::BTreeMap<_, _> = body.iter().filter_map(target).collect();
        for stmt in body {
            if target(stmt).is_none() {
                let error = Diagnostic::error(
                    codes::PCAST,
                    stmt.span,
                    "a `pcast` holds only assignments to replicated data",
                );
                self.diagnostics.push(error.help("do other work in a `pdo`, or after `pend`"));
                continue;
            }
            each_own_argument(stmt, |argument| {
                if let Argument::Section { start, .. } = argument {
                    self.diagnostics.push(misplaced_section(start.span));
                }
            });
            each_own_operand(stmt, |operand| {
                if let Operand::Place(place, Access::Read | Access::Passed) = operand
                    && let Some((_, write)) =
                        assigned.iter().find(|(var, _)| self.program.overlap(**var, place.var))
                {
                    let message = format!(
                        "a `pcast` cannot read `{}`, which it assigns",
                        self.program[place.var].name
                    );
                    let error = Diagnostic::error(codes::PCAST, place.span, message)
                        .label(*write, "assigned here");
                    self.diagnostics
                        .push(error.help("split the `pcast` in two, or accumulate in a `pdo`"));
                }
            });
        }
    }
}
