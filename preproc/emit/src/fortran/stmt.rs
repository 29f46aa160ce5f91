//! Statements.

use super::unit::Hoisting;
use super::{Form, Line, Unit, from_bytes};
use adetran_ir::{Callee, Expr, Lanes, Range, Stmt, StmtKind};

/// Prints the statements that a target has its own way with.
pub trait Target {
    /// Is offered every statement, and returns whether it printed it. Left to the printer, blocks become DO nests,
    /// a `Machine` becomes its body, and transfers become nothing.
    fn print(&mut self, unit: &mut Unit<'_>, stmt: &Stmt) -> bool;

    /// Is first offered what is left of a list, and returns how many statements it printed as one.
    fn print_run(&mut self, _: &mut Unit<'_>, _: &[Stmt]) -> Option<usize> {
        None
    }
}

/// The target that leaves everything to the printer.
pub struct Plain;

impl Target for Plain {
    fn print(&mut self, _: &mut Unit<'_>, _: &Stmt) -> bool {
        false
    }
}

impl Unit<'_> {
    pub fn body(&mut self, mut stmts: &[Stmt], target: &mut dyn Target) {
        let held = self.tests_held;
        while let Some(stmt) = stmts.first() {
            self.span = stmt.span;
            let run = target.print_run(self, stmts);
            if run.is_none() && !target.print(self, stmt) {
                self.statement(stmt, target);
            }
            self.tests_held = held;
            stmts = &stmts[run.unwrap_or(1)..];
        }
    }

    /// Prints a statement without offering it to the target, which is still offered those inside it.
    pub fn statement(&mut self, stmt: &Stmt, target: &mut dyn Target) {
        match &stmt.kind {
            StmtKind::Assign(place, value) => {
                let (place, value) = (self.place(place), self.expr(value));
                self.code(format!("{place} = {value}"));
            }
            StmtKind::If(condition, then, otherwise) => {
                self.branch(condition, then, otherwise, target)
            }
            StmtKind::Do(range, body) => self.nest(std::slice::from_ref(range), body, target),
            StmtKind::While(condition, body) => self.repeat(condition, body, target),
            StmtKind::Label(label) => {
                let number = self.label_number(*label);
                self.lines.push(Line::Label(number));
            }
            StmtKind::Goto(label) => {
                let number = self.label_number(*label);
                self.goto(number);
            }
            StmtKind::Call(call) => {
                let result = match call.callee {
                    Callee::Defined(id) => self.program[id].result.map(|var| self.program[var].ty),
                    _ => None,
                };
                let text = self.call(call, result);
                let start = result.map(|ty| self.temporary("ignored", ty) + " =");
                self.code(format!("{} {text}", start.as_deref().unwrap_or("call")));
            }
            StmtKind::Return if self.heading == super::Heading::Program => self.code("stop"),
            StmtKind::Return => self.code("return"),
            StmtKind::Stop(None) => self.code("stop"),
            StmtKind::Stop(Some(code)) => {
                let code = self.expr(code);
                self.code(format!("stop {code}"));
            }
            StmtKind::Io(io) => self.io(io),
            StmtKind::Tuning(text) => self.lines.push(match self.printer.form {
                Form::Fixed => Line::Verbatim(from_bytes(text.trim_ascii())),
                Form::Free => Line::Comment(from_bytes(text.trim_ascii())),
            }),
            StmtKind::Pdo(block) => self.nest(&block.ranges, &block.body, target),
            StmtKind::Pcast(pcast) => self.nest(&pcast.ranges, &pcast.body, target),
            StmtKind::Machine(name, body) => {
                self.comment(format!("gsubroutine {name}"));
                self.body(body, target);
                self.comment(format!("end of {name}"));
            }
            StmtKind::Lanes(lanes) => self.lanes(lanes, target),
            StmtKind::Uses(_) | StmtKind::Pass(_) | StmtKind::Sync(_) | StmtKind::Event(..) => {}
            StmtKind::Kernel(_) => unreachable!("a target that asks for kernels prints them"),
        }
    }

    pub fn goto(&mut self, number: u32) {
        let number = self.jump_target(number);
        self.code(format!("goto {number}"));
    }

    /// `i = first, last`.
    pub fn range(&mut self, range: &Range) -> String {
        let (first, last) = (self.expr(&range.first), self.expr(&range.last));
        let text = format!("{} = {first}, {last}", self.name(range.var));
        match range.step.as_integer() {
            Some(1) => text,
            Some(0) => format!("{text}, {}", self.unfoldable(&range.step)),
            _ => format!("{text}, {}", self.expr(&range.step)),
        }
    }

    /// DO loops with the last range outermost.
    pub fn nest(&mut self, ranges: &[Range], body: &[Stmt], target: &mut dyn Target) {
        let controls: Vec<_> = ranges.iter().map(|range| self.range(range)).collect();
        self.loops(&controls, |unit| unit.body(body, target));
    }

    /// DO loops, each given as `i = first, last`, with the last outermost.
    pub fn loops(&mut self, controls: &[String], print: impl FnOnce(&mut Self)) {
        controls.iter().rev().for_each(|control| self.open(format!("do {control}")));
        print(self);
        controls.iter().for_each(|_| self.close("end do"));
    }

    /// Puts what `print` prints under an IF.
    pub fn guarded(&mut self, condition: &str, print: impl FnOnce(&mut Self)) {
        let (lines, ()) = self.capture(print);
        match lines.as_slice() {
            [Line::Code(text)] if !text.starts_with("if (") => {
                self.code(format!("if ({condition}) {text}"))
            }
            _ => {
                self.open(format!("if ({condition}) then"));
                self.lines.extend(lines);
                self.close("end if");
            }
        }
    }

    fn branch(
        &mut self,
        condition: &Expr,
        then: &[Stmt],
        otherwise: &[Stmt],
        target: &mut dyn Target,
    ) {
        let condition = self.expr(condition);
        if otherwise.is_empty() {
            return self.guarded(&condition, |unit| unit.body(then, target));
        }
        self.open(format!("if ({condition}) then"));
        self.body(then, target);
        let (lines, ()) = self.capture(|unit| unit.body(otherwise, target));
        match (otherwise, lines.as_slice()) {
            ([Stmt { kind: StmtKind::If(..), .. }], [Line::Open(inner), rest @ ..])
                if inner.starts_with("if (") =>
            {
                self.lines.push(Line::Middle(format!("else {inner}")));
                self.lines.extend_from_slice(rest);
            }
            _ => {
                self.lines.push(Line::Middle("else".into()));
                self.lines.extend(lines);
                self.close("end if");
            }
        }
    }

    fn repeat(&mut self, condition: &Expr, body: &[Stmt], target: &mut dyn Target) {
        let (hoisted, condition) = self.capture(|unit| unit.expr(condition));
        if hoisted.is_empty() {
            self.open(format!("do while ({condition})"));
        } else {
            self.open("do");
            self.lines.extend(hoisted);
            self.code(format!("if (.not. ({condition})) exit"));
        }
        self.body(body, target);
        self.close("end do");
    }

    fn lanes(&mut self, lanes: &Lanes, target: &mut dyn Target) {
        let range = [Range::new(lanes.lane, Expr::integer(0), lanes.count.clone() - 1)];
        if !lanes.vector {
            return self.nest(&range, &lanes.body, target);
        }
        let names: Vec<_> = lanes.temporaries.iter().map(|var| self.name(*var)).collect();
        let private = if names.is_empty() {
            String::new()
        } else {
            format!(" private({})", names.join(", "))
        };
        self.directive("!$omp", format!("simd{private}"));
        self.hoisting(Hoisting::Nowhere, |unit| unit.nest(&range, &lanes.body, target));
    }
}
