//! Where the statements are, for tools that rewrite source text.

use crate::Form;
use crate::structure::Unit;
use crate::syntax::tree::{Action, Kind};
use adetran_ir::Span;

#[derive(Clone, Debug, Default)]
pub struct Outline {
    pub units: Vec<OutlineUnit>,
    /// The lines that hold only a comment, without their indentation.
    pub comments: Vec<Span>,
}

#[derive(Clone, Debug)]
pub struct OutlineUnit {
    /// Empty for a main program or a BLOCK DATA that has none.
    pub name: String,
    pub form: Form,
    /// In order. Those of an included file stand in place of the `include` line, with spans in that file.
    pub statements: Vec<OutlineStatement>,
}

#[derive(Clone, Debug)]
pub struct OutlineStatement {
    pub class: Class,
    /// Its lines joined, without the label; in lower case and without blanks, except in constants.
    pub text: Vec<u8>,
    /// From its first character to its last, without the label. It equals the span of the `Stmt`s made from it.
    pub span: Span,
    pub label: Option<(u32, Span)>,
    /// For a statement that opens a construct or a branch, the index of the one that ends it. Several labelled DO
    /// loops may share one, of any class.
    pub closer: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Header,
    Entry,
    Declaration,
    Data,
    Format,
    /// An `!OCL` or `*VOCL` line, or a statement that did not parse.
    Other,
    /// Or the definition of a statement function, from which no `Stmt` is made.
    Executable,
    Continue,
    Do,
    EndDo,
    If,
    /// `else` or `else if`.
    Else,
    EndIf,
    /// `pdo` or `pcast`.
    Block,
    Pend,
    End,
}

impl Outline {
    pub(crate) fn new(units: &[Unit], comments: Vec<Span>) -> Outline {
        let outline = |unit: &Unit| OutlineUnit {
            name: unit.header().map(|header| header.name.text.clone()).unwrap_or_default(),
            form: unit.texts[0].form,
            statements: (unit.statements.iter().zip(&unit.texts).zip(&unit.closers))
                .map(|((statement, text), closer)| OutlineStatement {
                    text: text.unlabelled().to_vec(),
                    class: class(&statement.kind),
                    span: statement.span,
                    label: statement.label.map(|label| (label.number, label.span)),
                    closer: *closer,
                })
                .collect(),
        };
        Outline { units: units.iter().map(outline).collect(), comments }
    }
}

fn class(kind: &Kind) -> Class {
    match kind {
        Kind::Header(_) => Class::Header,
        Kind::Entry(_) => Class::Entry,
        Kind::Declaration(_) => Class::Declaration,
        Kind::Data(_) => Class::Data,
        Kind::Format(_) => Class::Format,
        Kind::Invalid | Kind::Tuning(_) => Class::Other,
        Kind::Action(Action::Continue) => Class::Continue,
        Kind::Action(_) | Kind::Private(_) => Class::Executable,
        Kind::Do(..) => Class::Do,
        Kind::EndDo => Class::EndDo,
        Kind::IfThen(_) => Class::If,
        Kind::ElseIf(_) | Kind::Else => Class::Else,
        Kind::EndIf => Class::EndIf,
        Kind::Pdo(_) | Kind::Pcast(_) => Class::Block,
        Kind::Pend => Class::Pend,
        Kind::End => Class::End,
    }
}
