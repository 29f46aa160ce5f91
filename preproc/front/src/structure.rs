//! Groups statements into program units, and matches the statements that open and close constructs.

use crate::prescan::Text;
use crate::syntax::{self, tree::*};
use crate::{codes, limits};
use adetran_ir::{Diagnostic, Sources};
use std::rc::Rc;

pub struct Unit {
    pub statements: Vec<Statement>,
    /// What each statement was parsed from.
    pub texts: Vec<Rc<Text>>,
    /// For each statement that opens a construct or a branch of an IF, the one that ends it.
    pub closers: Vec<Option<usize>>,
    /// Whether it has neither a syntax error nor an unbalanced construct.
    pub is_sound: bool,
}

impl Unit {
    pub fn header(&self) -> Option<&Header> {
        if let Kind::Header(header) = &self.statements[0].kind { Some(header) } else { None }
    }
}

pub fn units(
    texts: &[Rc<Text>],
    sources: &Sources,
    diagnostics: &mut Vec<Diagnostic>,
) -> Vec<Unit> {
    let mut units = Vec::new();
    let mut statements = Vec::new();
    for text in texts {
        let statement =
            syntax::parse(text, statements.is_empty(), sources).unwrap_or_else(|error| {
                diagnostics.push(error);
                Statement { label: None, kind: Kind::Invalid, is_global: false, span: text.whole() }
            });
        match statement.kind {
            Kind::Tuning(_) if statements.is_empty() => continue,
            Kind::Header(_) if !statements.is_empty() => {
                units.push(unit(std::mem::take(&mut statements), diagnostics))
            }
            _ => {}
        }
        let is_last = matches!(statement.kind, Kind::End);
        statements.push((statement, Rc::clone(text)));
        if is_last {
            units.push(unit(std::mem::take(&mut statements), diagnostics));
        }
    }
    if !statements.is_empty() {
        units.push(unit(statements, diagnostics));
    }
    units
}

fn unit(parsed: Vec<(Statement, Rc<Text>)>, diagnostics: &mut Vec<Diagnostic>) -> Unit {
    let (statements, texts): (Vec<_>, _) = parsed.into_iter().unzip();
    let mut matcher = Matcher {
        statements: &statements,
        closers: vec![None; statements.len()],
        open: Vec::new(),
    };
    // A statement that did not parse may have opened or closed anything.
    let parsed = !statements.iter().any(|statement| matches!(statement.kind, Kind::Invalid));
    let is_sound = parsed && matcher.run().map_err(|error| diagnostics.push(error)).is_ok();
    Unit { closers: matcher.closers, statements, texts, is_sound }
}

struct Matcher<'a> {
    statements: &'a [Statement],
    closers: Vec<Option<usize>>,
    /// The open constructs, each with its depth in the tree that it will become.
    open: Vec<(usize, usize)>,
}

impl Matcher<'_> {
    fn run(&mut self) -> Result<(), Diagnostic> {
        for (index, statement) in self.statements.iter().enumerate() {
            let depth = self.open.last().map_or(0, |(_, depth)| *depth);
            if depth > limits::NESTING {
                let message = format!("constructs are nested more than {} deep", limits::NESTING);
                return Err(Diagnostic::error(
                    codes::LIMIT,
                    self.statements[index - 1].span,
                    message,
                ));
            }
            match &statement.kind {
                Kind::Do(..) | Kind::IfThen(_) | Kind::Pdo(_) | Kind::Pcast(_) => {
                    self.open.push((index, depth + 1))
                }
                Kind::ElseIf(_) | Kind::Else => {
                    self.close(index, "if", |opener| {
                        matches!(opener, Kind::IfThen(_) | Kind::ElseIf(_))
                    })?;
                    self.open.push((index, depth + 1));
                }
                Kind::EndIf => self.close(index, "if", |opener| {
                    matches!(opener, Kind::IfThen(_) | Kind::ElseIf(_) | Kind::Else)
                })?,
                Kind::EndDo => self.close(index, "do", |opener| match opener {
                    Kind::Do(Some(last), _) => {
                        statement.label.is_some_and(|label| label.number == last.number)
                    }
                    _ => matches!(opener, Kind::Do(..)),
                })?,
                Kind::Pend => self.close(index, "pdo", |opener| {
                    matches!(opener, Kind::Pdo(_) | Kind::Pcast(_))
                })?,
                Kind::End | Kind::Entry(_) => self.all_closed(index)?,
                _ => {}
            }
            if let Some(label) = statement.label {
                let ends_here = |opener: &Kind| matches!(opener, Kind::Do(Some(last), _) if last.number == label.number);
                while self.open.iter().any(|(open, _)| ends_here(&self.statements[*open].kind)) {
                    self.close(index, "do", ends_here)?;
                }
            }
        }
        match self.statements {
            [.., Statement { kind: Kind::End, .. }] | [] => Ok(()),
            [first @ .., last] => {
                let error = Diagnostic::error(
                    codes::UNBALANCED,
                    first.first().unwrap_or(last).span,
                    "this program unit has no `end`",
                );
                Err(error.label(last.span, "expected `end` after this"))
            }
        }
    }

    fn close(
        &mut self,
        index: usize,
        keyword: &str,
        fits: impl Fn(&Kind) -> bool,
    ) -> Result<(), Diagnostic> {
        if let Some((opener, _)) =
            self.open.pop_if(|(opener, _)| fits(&self.statements[*opener].kind))
        {
            self.closers[opener] = Some(index);
            return Ok(());
        }
        self.all_closed(index)?;
        let message = format!("there is no open `{keyword}` for this statement");
        Err(Diagnostic::error(codes::UNBALANCED, self.statements[index].span, message))
    }

    fn all_closed(&self, index: usize) -> Result<(), Diagnostic> {
        let Some(&(opener, _)) = self.open.last() else { return Ok(()) };
        let opener = &self.statements[opener];
        let (construct, closer) = match &opener.kind {
            Kind::Do(Some(last), _) => ("loop", format!("a statement labelled {}", last.number)),
            Kind::Do(..) => {
                ("loop", if opener.is_global { "`gend`" } else { "`enddo`" }.to_owned())
            }
            Kind::Pdo(_) | Kind::Pcast(_) => ("parallel block", "`pend`".to_owned()),
            _ => ("`if`", "`endif`".to_owned()),
        };
        let error = Diagnostic::error(
            codes::UNBALANCED,
            opener.span,
            format!("this {construct} is not closed"),
        );
        Err(error.label(self.statements[index].span, format!("expected {closer} before this")))
    }
}
