//! Statements other than loops, calls and I/O.

use super::fault::Fault;
use super::translator::Translator;
use crate::runtime::{host, text};
use adetran_ir::{Access, Expr, Pcast, Range, Ref, Stmt, StmtKind, Type, each_access};
use cranelift_codegen::ir::InstBuilder;
use cranelift_codegen::ir::types::I64;

impl<'a> Translator<'a, '_> {
    pub fn statements(&mut self, stmts: &'a [Stmt]) {
        let labels = Vec::from_iter(stmts.iter().filter_map(|stmt| match stmt.kind {
            StmtKind::Label(label) => Some(label),
            _ => None,
        }));
        if labels.is_empty() {
            return stmts.iter().for_each(|stmt| self.statement(stmt));
        }
        // A list may be translated more than once, so its labels get their blocks here.
        for label in &labels {
            self.labels.insert(*label, self.builder.create_block());
        }
        let at_start = self.facts.clone();
        self.forget_changed(stmts);
        let at_labels = std::mem::replace(&mut self.facts, at_start);
        for stmt in stmts {
            if let StmtKind::Label(label) = stmt.kind {
                let block = self.labels[&label];
                self.ins().jump(block, &[]);
                self.builder.switch_to_block(block);
                self.facts = at_labels.clone();
            }
            self.statement(stmt);
        }
        labels.iter().for_each(|label| self.builder.seal_block(self.labels[label]));
    }

    pub fn forget_changed(&mut self, stmts: &[Stmt]) {
        each_access(stmts, &mut |var, access| {
            if access != Access::Read {
                self.facts.values.remove(&var);
            }
        });
    }

    fn statement(&mut self, stmt: &'a Stmt) {
        if stmt.span != Default::default() {
            self.span = stmt.span;
        }
        match &stmt.kind {
            StmtKind::Assign(target, value) => self.assign(target, value),
            StmtKind::If(condition, then, otherwise) => {
                let [yes, no, done] = self.blocks();
                self.branch(condition, yes, no);
                for (block, body) in [(yes, then), (no, otherwise)] {
                    self.enter(block);
                    self.scoped(|this| this.statements(body));
                    self.ins().jump(done, &[]);
                }
                self.enter(done);
                self.forget_changed(then);
                self.forget_changed(otherwise);
            }
            StmtKind::Do(range, body) => self.do_loop(range, body),
            StmtKind::While(condition, body) => self.while_loop(stmt, condition, body),
            StmtKind::Lanes(lanes) => self.lane_loop(lanes),
            StmtKind::Goto(label) if let Some(&block) = self.labels.get(label) => {
                self.ins().jump(block, &[]);
                self.unreachable();
            }
            StmtKind::Return => {
                let exit = self.exit;
                self.ins().jump(exit, &[]);
                self.unreachable();
            }
            StmtKind::Call(call) => {
                self.call(call, None);
            }
            StmtKind::Stop(code) => self.stop(code.as_ref()),
            StmtKind::Label(_) | StmtKind::Tuning(_) => {}
            StmtKind::Machine(_, body) => self.statements(body),
            StmtKind::Goto(_) | StmtKind::Pdo(_) => {
                self.unsupported("a stray jump or block", I64);
            }
            _ if self.kernel.is_some() => {
                self.unsupported("a host statement in a block", I64);
            }
            StmtKind::Io(io) => self.io(stmt, io),
            StmtKind::Pcast(pcast) => self.pcast(pcast),
            StmtKind::Kernel(kernel) => self.launch(kernel),
            StmtKind::Uses(_) | StmtKind::Pass(_) | StmtKind::Sync(_) => {
                let stmt = self.pointer(stmt);
                self.call_host(host::transfer as _, &[stmt]);
            }
            StmtKind::Event(number, values) => {
                let values: Vec<_> = values.iter().map(|value| self.exact_integer(value)).collect();
                let [number, count] =
                    [i64::from(*number), values.len() as i64].map(|word| self.long(&word.into()));
                let values = self.list(&values);
                self.call_host(host::event as _, &[number, values, count]);
            }
        }
    }

    fn assign(&mut self, target: &'a Ref, value: &'a Expr) {
        if value.ty == Type::Character {
            let (source, target) = (self.text(value), self.text_at(target));
            self.copy_text(&target, &source);
        } else if value.ty.is_integer() && target.subscripts.is_empty() {
            let sum = self.integer(value);
            self.write_integer(target.var, sum);
        } else {
            let number = self.number(value);
            self.store(target, number);
        }
    }

    fn stop(&mut self, code: Option<&'a Expr>) {
        match code {
            None => self.fail(Fault::Stop, &[]),
            Some(message) if message.ty == Type::Character => {
                let message = self.text(message);
                let [address, length] = self.text_values(&message);
                self.call_native(text::keep_message as _, &[self.worker, address, length], I64);
                self.fail(Fault::StopWithMessage, &[]);
            }
            Some(code) => {
                let code = self.exact_integer(code);
                self.fail(Fault::StopWithCode, &[code]);
            }
        }
    }

    /// Replicated data is stored once, so one thread can read the views and write it for all PEs.
    fn pcast(&mut self, pcast: &'a Pcast) {
        self.views = pcast.views.iter().copied().collect();
        self.nest(&pcast.ranges, &pcast.body);
        self.views.clear();
    }

    fn nest(&mut self, ranges: &'a [Range], body: &'a [Stmt]) {
        match ranges {
            [] => self.statements(body),
            [range] => self.do_loop(range, body),
            [inner @ .., outer] => {
                let trips = self.trips(outer);
                self.forget_changed(body);
                inner.iter().for_each(|range| drop(self.facts.values.remove(&range.var)));
                self.counted_loop(&trips, &mut |this| this.nest(inner, body));
            }
        }
    }
}
