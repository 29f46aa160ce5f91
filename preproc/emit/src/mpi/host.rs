//! Divides a root procedure between rank 0 and all ranks.
//!
//! All ranks run the blocks, the transfers, the control flow around them, and G code on replicated data. Rank 0
//! alone runs the rest: host statements, and whatever does I/O, reads a clock, stops or calls a procedure. After
//! each such *solo* it broadcasts the variables that the solo may have written and that shared code reads.

use super::runtime::{call, leads, on_variable};
use crate::native::has_parallel_work;
use adetran_analysis::{Summaries, each_call};
use adetran_ir::{
    Access, Argument, Expr, ExprKind, Label, Op, OperandMut, Program, Ref, Span, Stmt, StmtKind,
    Storage, Type, VarId, each_stmt, rewrite_stmts,
};
use std::collections::{BTreeSet, HashMap, HashSet};

/// Returns the variables that are broadcast.
pub fn divide(
    program: &mut Program,
    summaries: &Summaries,
    body: &mut Vec<Stmt>,
) -> BTreeSet<VarId> {
    let mut division = Division {
        program,
        summaries,
        jumps: HashMap::new(),
        shared_reads: BTreeSet::new(),
        broadcast: BTreeSet::new(),
    };
    division.hoist_conditions(body, false);
    division.jumps = count_jumps(body);
    division.note_shared_reads(body, false);
    division.divide(body, false);
    division.broadcast
}

struct Division<'a> {
    program: &'a mut Program,
    summaries: &'a Summaries,
    /// How many jumps lead to each label.
    jumps: HashMap<Label, usize>,
    shared_reads: BTreeSet<VarId>,
    broadcast: BTreeSet<VarId>,
}

fn is_parallel(stmt: &Stmt) -> bool {
    has_parallel_work(std::slice::from_ref(stmt))
}

/// Applies `visit` to each list of statements that steers the blocks inside the statement.
fn each_outer_body(stmt: &mut Stmt, in_machine: bool, mut visit: impl FnMut(&mut Vec<Stmt>, bool)) {
    if is_parallel(stmt) && !matches!(stmt.kind, StmtKind::Kernel(_) | StmtKind::Pcast(_)) {
        let in_machine = in_machine || matches!(stmt.kind, StmtKind::Machine(..));
        stmt.bodies_mut().for_each(|body| visit(body, in_machine));
    }
}

fn count_jumps(stmts: &[Stmt]) -> HashMap<Label, usize> {
    let mut jumps = HashMap::new();
    each_stmt(stmts, &mut |stmt| {
        if let StmtKind::Goto(label) = stmt.kind {
            *jumps.entry(label).or_default() += 1;
        }
    });
    jumps
}

impl Division<'_> {
    /// Moves the conditions and bounds that only rank 0 can evaluate into statements of their own.
    fn hoist_conditions(&mut self, stmts: &mut Vec<Stmt>, in_machine: bool) {
        for mut stmt in std::mem::take(stmts) {
            each_outer_body(&mut stmt, in_machine, |body, in_machine| {
                self.hoist_conditions(body, in_machine)
            });
            let (span, mut before) = (stmt.span, Vec::new());
            if is_parallel(&stmt) {
                stmt.operands_mut(&mut |operand| {
                    if let OperandMut::Value(value) = operand
                        && self.needs_host(value, in_machine)
                    {
                        let var = self.program.new_scalar("decided", value.ty);
                        let value = std::mem::replace(value, Expr::variable(var, self.program));
                        before.push(StmtKind::Assign(Ref::whole(var), value).at(span));
                    }
                });
            }
            match &mut stmt.kind {
                StmtKind::While(condition, body) if !before.is_empty() => {
                    let end = self.program.new_label();
                    let is_over = !std::mem::replace(condition, Expr::logical(true));
                    before.push(
                        StmtKind::If(is_over, vec![StmtKind::Goto(end).at(span)], Vec::new())
                            .at(span),
                    );
                    body.splice(0..0, before);
                    stmts.extend([stmt, StmtKind::Label(end).at(span)]);
                }
                _ => stmts.extend(before.into_iter().chain([stmt])),
            }
        }
    }

    /// The host's arrays are not worth sending for one element.
    fn needs_host(&self, value: &Expr, in_machine: bool) -> bool {
        value.any(&mut |part| {
            matches!(part.kind, ExprKind::Call(_) | ExprKind::Apply(Op::CpuTime | Op::WallClock, _))
        }) || (!in_machine && value.mentions(|var| self.program[var].is_array()))
    }

    fn is_solo(&self, stmt: &Stmt, in_machine: bool) -> bool {
        let stmts = std::slice::from_ref(stmt);
        !is_parallel(stmt)
            && (!in_machine || {
                let (effects, mut calls) = (self.summaries.effects(self.program, stmts), false);
                each_call(stmts, &mut |_| calls = true);
                calls || effects.io || effects.clock || effects.stops
            })
    }

    fn note_shared_reads(&mut self, stmts: &mut [Stmt], in_machine: bool) {
        for stmt in stmts {
            if self.is_solo(stmt, in_machine) {
                continue;
            }
            let mut steers = false;
            each_outer_body(stmt, in_machine, |body, in_machine| {
                steers = true;
                self.note_shared_reads(body, in_machine);
            });
            let reads = &mut self.shared_reads;
            let mut note = |stmt: &Stmt| {
                // Merging needs the old value of what a block collects.
                if let StmtKind::Kernel(kernel) = &stmt.kind {
                    reads.extend(
                        kernel.collected.iter().chain(kernel.reductions.iter().map(|(var, _)| var)),
                    );
                }
                if let StmtKind::Pcast(pcast) = &stmt.kind {
                    each_call(&pcast.body, &mut |call| {
                        reads.extend(self.summaries.call_effects(self.program, call).reads)
                    });
                }
                stmt.operands(&mut |operand| {
                    operand.walk(&mut |operand| {
                        reads.extend(
                            operand
                                .access()
                                .filter(|(_, access)| *access != Access::Write)
                                .map(|(var, _)| var),
                        );
                    });
                });
            };
            if steers { note(stmt) } else { each_stmt(std::slice::from_ref(stmt), &mut note) }
        }
    }

    fn divide(&mut self, stmts: &mut Vec<Stmt>, in_machine: bool) {
        let mut stretch = Vec::new();
        for mut stmt in std::mem::take(stmts) {
            if self.is_solo(&stmt, in_machine) {
                stretch.push(stmt);
                continue;
            }
            self.cut_at_entries(std::mem::take(&mut stretch), stmts);
            each_outer_body(&mut stmt, in_machine, |body, in_machine| {
                self.divide(body, in_machine)
            });
            stmts.push(stmt);
        }
        self.cut_at_entries(stretch, stmts);
    }

    /// A label that is reached from outside a stretch is for all ranks, and ends one solo.
    fn cut_at_entries(&mut self, mut stretch: Vec<Stmt>, out: &mut Vec<Stmt>) {
        let inside = count_jumps(&stretch);
        let is_entry = |stmt: &Stmt| matches!(&stmt.kind, StmtKind::Label(label) if inside.get(label) != self.jumps.get(label));
        match stretch.iter().position(is_entry) {
            Some(position) => {
                let (rest, label) = (stretch.split_off(position + 1), stretch.pop());
                self.cut_at_entries(stretch, out);
                out.extend(label);
                self.cut_at_entries(rest, out);
            }
            None => {
                let is_bare = |stmt: &Stmt| {
                    matches!(stmt.kind, StmtKind::Goto(_) | StmtKind::Return | StmtKind::Label(_))
                };
                if stretch.iter().all(is_bare) {
                    out.extend(stretch)
                } else {
                    self.solo(stretch, out)
                }
            }
        }
    }

    fn solo(&mut self, mut stmts: Vec<Stmt>, out: &mut Vec<Stmt>) {
        let span = stmts[0].span;
        let effects = self.summaries.effects(self.program, &stmts);
        let way = self.program.new_scalar("way_out", Type::INTEGER);
        let exits = self.number_exits(&mut stmts, way, span);
        let is_followed = effects.stops || !exits.is_empty();
        if is_followed {
            out.push(StmtKind::Assign(Ref::whole(way), Expr::integer(0)).at(span));
        }
        out.push(StmtKind::If(leads(), stmts, Vec::new()).at(span));
        if is_followed {
            out.push(call("ade_follow", vec![Argument::Place(Ref::whole(way))], span));
        }
        let mut places = HashSet::new();
        for &var in effects.writes.intersection(&self.shared_reads) {
            let variable = &self.program[var];
            let is_new = match variable.storage {
                Storage::Overlaid { area, offset } => {
                    places.insert((area, offset, variable.bytes()))
                }
                _ => true,
            };
            if is_new && !variable.is_segment_array() {
                self.broadcast.insert(var);
                out.push(on_variable("ade_broadcast", self.program, var, span));
            }
        }
        out.extend((1..).zip(exits).map(|(number, exit)| {
            let is_taken =
                Expr::binary(Op::Equal, Expr::variable(way, self.program), Expr::integer(number));
            StmtKind::If(is_taken, vec![exit.at(span)], Vec::new()).at(span)
        }));
    }

    /// Makes each jump out of the statements set `way` to its number, from 1, and go to their end.
    fn number_exits(&mut self, stmts: &mut Vec<Stmt>, way: VarId, span: Span) -> Vec<StmtKind> {
        let mut own_labels = HashSet::new();
        each_stmt(stmts, &mut |stmt| {
            if let StmtKind::Label(label) = stmt.kind {
                own_labels.insert(label);
            }
        });
        let (end, mut exits) = (self.program.new_label(), Vec::new());
        rewrite_stmts(stmts, &mut |stmt, list| match stmt.kind {
            StmtKind::Goto(label) if own_labels.contains(&label) => list.push(stmt),
            StmtKind::Goto(_) | StmtKind::Return => {
                if !exits.contains(&stmt.kind) {
                    exits.push(stmt.kind.clone());
                }
                let number = exits.iter().take_while(|exit| **exit != stmt.kind).count() + 1;
                list.push(
                    StmtKind::Assign(Ref::whole(way), Expr::integer(number as i64)).at(stmt.span),
                );
                list.push(StmtKind::Goto(end).at(stmt.span));
            }
            _ => list.push(stmt),
        });
        if !exits.is_empty() {
            stmts.push(StmtKind::Label(end).at(span));
        }
        exits
    }
}
