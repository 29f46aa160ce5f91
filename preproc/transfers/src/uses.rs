//! Puts a `Uses` before each statement that touches a segment array.

use crate::graph::{is_block, jumps};
use adetran_analysis::{Summaries, footprints};
use adetran_ir::*;
use std::collections::BTreeMap;

pub struct Annotator<'a> {
    pub program: &'a mut Program,
    pub summaries: &'a Summaries,
    /// What the caller may read once the procedure has returned.
    pub at_exit: Vec<ViewUse>,
}

impl Annotator<'_> {
    pub fn procedure(&mut self, body: &mut Vec<Stmt>, span: Span) {
        if !self.at_exit.is_empty() {
            body.push(StmtKind::Return.at(span));
        }
        self.list(body);
    }

    fn list(&mut self, stmts: &mut Vec<Stmt>) {
        for stmt in std::mem::take(stmts) {
            self.stmt(stmt, stmts);
        }
    }

    fn stmt(&mut self, mut stmt: Stmt, out: &mut Vec<Stmt>) {
        let span = stmt.span;
        let is_loop = matches!(stmt.kind, StmtKind::Do(..) | StmtKind::While(..));
        let is_opened = matches!(stmt.kind, StmtKind::If(..) | StmtKind::Machine(..))
            || is_loop && (any_stmt(std::slice::from_ref(&stmt), &mut is_block) || jumps(&stmt));
        if is_opened {
            self.separate_header(&mut stmt, out);
            stmt.bodies_mut().for_each(|body| self.list(body));
        } else if stmt.kind == StmtKind::Return && !self.at_exit.is_empty() {
            out.push(StmtKind::Uses(self.at_exit.clone()).at(span));
        } else {
            let view = match &stmt.kind {
                StmtKind::Pdo(block) => {
                    block.direction.as_ref().map_or(View::Host, |found| View::Along(found.axis))
                }
                // Placement chooses the view.
                StmtKind::Pcast(_) => View::Along(0),
                _ => View::Host,
            };
            let touched = self.footprints(&stmt).into_iter();
            let uses: Vec<ViewUse> =
                touched.map(|(array, footprint)| ViewUse { array, view, footprint }).collect();
            if !uses.is_empty() {
                out.push(StmtKind::Uses(uses).at(span));
            }
        }
        out.push(stmt);
    }

    fn footprints(&self, stmt: &Stmt) -> BTreeMap<VarId, Footprint> {
        let is_segment_array = |var: VarId| self.program[var].is_segment_array();
        footprints(self.program, self.summaries, std::slice::from_ref(stmt), is_segment_array)
    }

    /// Moves the conditions and bounds that read a segment array into statements of their own.
    fn separate_header(&mut self, stmt: &mut Stmt, out: &mut Vec<Stmt>) {
        let span = stmt.span;
        match &mut stmt.kind {
            StmtKind::If(condition, ..) => _ = self.separate(condition, span, out),
            StmtKind::While(condition, body) => body.extend(self.separate(condition, span, out)),
            StmtKind::Do(Range { first, last, step, .. }, _) => {
                [first, last, step]
                    .into_iter()
                    .for_each(|bound| _ = self.separate(bound, span, out));
            }
            _ => {}
        }
    }

    /// Returns the assignment, if one is needed.
    fn separate(&mut self, value: &mut Expr, span: Span, out: &mut Vec<Stmt>) -> Option<Stmt> {
        let effects = self.summaries.value_effects(self.program, value);
        effects.reads.union(&effects.writes).find(|var| self.program[**var].is_segment_array())?;
        let holder = Ref { span, ..Ref::whole(self.program.new_scalar("value", value.ty)) };
        let value = std::mem::replace(value, holder.clone().load(self.program));
        let assignment = StmtKind::Assign(holder, value).at(span);
        self.stmt(assignment.clone(), out);
        Some(assignment)
    }
}
