//! A program's DO loops, each seen both as a tree and as text.

use crate::formula::Control;
use crate::{Checked, Transformation, codes};
use adetran_analysis::{Dataflow, Summaries};
use adetran_front::{Class, Outline, OutlineStatement, OutlineUnit};
use adetran_ir::{Diagnostic, ProcId, Program, Range, Sources, Span, Stmt, StmtKind, each_stmt};
use std::collections::HashMap;

/// A program as the front end gives it, before flattening.
pub struct Subject<'a> {
    pub program: &'a Program,
    pub sources: &'a Sources,
    pub summaries: Summaries,
    /// The names of the files that were compiled. Only these are changed, not those that they include.
    pub files: Vec<String>,
    /// The last column of fixed form.
    pub line_length: usize,
    statements: HashMap<Span, (&'a OutlineUnit, usize)>,
}

impl<'a> Subject<'a> {
    pub fn new(
        program: &'a Program,
        sources: &'a Sources,
        outline: &'a Outline,
        files: Vec<String>,
        line_length: usize,
    ) -> Self {
        let of_unit = |unit: &'a OutlineUnit| {
            unit.statements
                .iter()
                .enumerate()
                .map(move |(at, statement)| (statement.span, (unit, at)))
        };
        let statements = outline.units.iter().flat_map(of_unit).collect();
        Subject {
            program,
            sources,
            summaries: Summaries::new(program),
            files,
            line_length,
            statements,
        }
    }

    /// Transforms the loop that starts on a line of the file with this number in [`Sources`].
    pub fn transform(&self, file: u32, line: u32, transformation: Transformation) -> Checked {
        let is_here =
            |stmt: &Stmt| stmt.span.file == file && self.sources.place(stmt.span).line == line;
        for (id, procedure) in self.program.procedures.iter() {
            if adetran_ir::any_stmt(&procedure.body, &mut |stmt| is_here(stmt)) {
                let flow = self.dataflow(id);
                if let Some(target) =
                    self.loops(id, &flow).into_iter().find(|found| is_here(found.stmt))
                {
                    return transformation.on(target);
                }
            }
        }
        let text = self.sources.files[file as usize].bytes.split_inclusive(|byte| *byte == b'\n');
        let start =
            text.take(line.saturating_sub(1) as usize).map(<[u8]>::len).sum::<usize>() as u32;
        let message = format!("no counted DO loop starts on line {line}");
        let error = Diagnostic::error(codes::SHAPE, Span { file, start, end: start }, message);
        Err(error.help("`adetran view` shows each loop with its line").into())
    }

    /// The statement that ends the loop or block which opens at a span.
    pub fn closer(&self, opener: Span) -> Option<Span> {
        let (unit, at) = self.statements.get(&opener)?;
        Some(unit.statements[unit.statements[*at].closer?].span)
    }

    pub fn dataflow(&self, id: ProcId) -> Dataflow<'_> {
        Dataflow::of(self.program, &self.summaries, id)
    }

    pub(crate) fn loops<'b>(&'b self, id: ProcId, flow: &'b Dataflow<'b>) -> Vec<Loop<'b>> {
        let mut loops = Vec::new();
        each_stmt(&self.program[id].body, &mut |stmt| loops.extend(Loop::new(self, flow, stmt)));
        loops
    }
}

#[derive(Clone, Copy)]
pub struct Loop<'a> {
    pub subject: &'a Subject<'a>,
    pub flow: &'a Dataflow<'a>,
    pub stmt: &'a Stmt,
    pub range: &'a Range,
    pub body: &'a [Stmt],
    pub unit: &'a OutlineUnit,
    /// The number of its DO statement in the unit.
    pub opener: usize,
}

impl<'a> Loop<'a> {
    pub fn new(subject: &'a Subject<'a>, flow: &'a Dataflow<'a>, stmt: &'a Stmt) -> Option<Self> {
        let StmtKind::Do(range, body) = &stmt.kind else { return None };
        let &(unit, opener) = subject.statements.get(&stmt.span)?;
        let is_written = unit.statements[opener].class == Class::Do;
        is_written.then_some(Loop { subject, flow, stmt, range, body, unit, opener })
    }

    pub fn closer(&self) -> usize {
        self.end_of(self.opener)
    }

    /// The last statement of whatever starts at this one.
    pub fn end_of(&self, mut index: usize) -> usize {
        while let Some(closer) = self.unit.statements[index].closer {
            index = closer;
        }
        index
    }

    pub fn statements(&self) -> &'a [OutlineStatement] {
        &self.unit.statements[self.opener..=self.closer()]
    }

    pub fn control(&self) -> Checked<Control> {
        // A loop with a real index counts in a variable of the front end's.
        let is_own = |control: &Control| control.index == self.subject.program[self.range.var].name;
        let text = split_do(&self.unit.statements[self.opener]).1;
        let control = Control::parse(&text).filter(is_own);
        control.ok_or_else(|| self.misshapen("the loop's index is not an integer"))
    }

    pub fn misshapen(&self, message: &str) -> Box<Diagnostic> {
        Diagnostic::error(codes::SHAPE, self.stmt.span, message).into()
    }

    /// The loop that is all of this one's body.
    pub fn inner(&self) -> Checked<Loop<'a>> {
        let mut body = self.body.iter().filter(|stmt| !matches!(stmt.kind, StmtKind::Tuning(_)));
        let only = body.next().filter(|_| body.next().is_none());
        only.and_then(|stmt| Loop::new(self.subject, self.flow, stmt)).ok_or_else(|| {
            let error = self.misshapen("the body of this loop is not just one DO loop");
            error
                .help("name the outer loop of the two; `distribute` can set other statements apart")
                .into()
        })
    }

    /// The label of its last statement, if that also ends a loop around it.
    pub fn shared_label(&self) -> Option<u32> {
        let closer = self.closer();
        let is_shared =
            self.unit.statements[..self.opener].iter().any(|outer| outer.closer == Some(closer));
        self.unit.statements[closer].label.filter(|_| is_shared).map(|(number, _)| number)
    }

    /// Whether a statement in it, other than a DO, may refer to a label.
    pub fn names_label(&self, number: u32) -> bool {
        let mut numbers =
            (self.statements().iter().filter(|statement| statement.class != Class::Do))
                .flat_map(|statement| statement.text.split(|byte| !byte.is_ascii_digit()));
        numbers.any(|digits| String::from_utf8_lossy(digits).parse() == Ok(number))
    }

    /// A name for a new index, such as `iwave`.
    pub fn fresh_name(&self, suffix: &str) -> String {
        let stem = format!("{}{suffix}", self.subject.program[self.range.var].name);
        let is_taken = |name: &str| {
            let holds_it = |statement: &OutlineStatement| {
                String::from_utf8_lossy(&statement.text).contains(name)
            };
            self.unit.statements.iter().any(holds_it)
        };
        let mut name = stem.clone();
        for number in 2.. {
            if !is_taken(&name) {
                break;
            }
            name = format!("{stem}{number}");
        }
        name
    }

    /// A call of `min` or `max`, under a name that the program leaves to the intrinsic function.
    pub fn extreme(&self, generic: &str, a: &str, b: &str) -> Checked<String> {
        let program = self.subject.program;
        let is_free = |name: &String| {
            program.variables.values().all(|variable| variable.name != *name)
                && program.procedures.values().all(|procedure| procedure.name != *name)
                && !self
                    .unit
                    .statements
                    .iter()
                    .any(|statement| statement.text.starts_with(format!("{name}(").as_bytes()))
        };
        let name = [generic.to_owned(), format!("{generic}0")].into_iter().find(is_free);
        let name = name.ok_or_else(|| {
            self.misshapen(&format!("the new bounds need `{generic}`, which the program redefines"))
        })?;
        Ok(format!("{name}({a}, {b})"))
    }
}

/// `do` or `gdo`, and what follows its label.
pub fn split_do(statement: &OutlineStatement) -> (&'static str, String) {
    let keyword = if statement.text.starts_with(b"g") { "gdo" } else { "do" };
    let rest = String::from_utf8_lossy(&statement.text[keyword.len()..]);
    (keyword, rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == ',').to_owned())
}
