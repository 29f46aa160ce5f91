//! One program unit, both as text and as statements of the typed program.

use crate::code::{decode, groups, leading_name, split, squeeze};
use crate::declarations::{Declaration, Role};
use crate::layout::{Statement, Text};
use adetran_front::{Class, OutlineStatement, OutlineUnit};
use adetran_ir::{ProcId, Program, Span, Stmt, StmtKind, each_stmt};
use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

pub struct Unit<'a> {
    pub outline: &'a OutlineUnit,
    pub statements: Vec<Statement>,
    pub declarations: Vec<Declaration>,
    /// `None` for BLOCK DATA and for a unit with an ENTRY, which get no blocks.
    pub procedure: Option<ProcId>,
    /// The labels that something jumps to.
    pub targets: BTreeSet<u32>,
    positions: HashMap<Span, usize>,
}

impl<'a> Unit<'a> {
    pub fn new(outline: &'a OutlineUnit, program: &Program, text: &Text) -> Self {
        let all = &outline.statements;
        let positions: HashMap<_, _> =
            all.iter().enumerate().map(|(at, own)| (own.span, at)).collect();
        let has_entry = all.iter().any(|statement| statement.class == Class::Entry);
        let mut procedures = program.procedures.iter().filter(|_| !has_entry);
        let procedure = procedures.find(|(_, procedure)| {
            procedure.body.iter().any(|stmt| {
                positions.contains_key(&stmt.span) && stmt.span.file == all[all.len() - 1].span.file
            })
        });
        let mut targets = BTreeSet::new();
        each_stmt(procedure.map_or(&[], |(_, procedure)| &procedure.body), &mut |stmt| {
            if let StmtKind::Goto(label) = stmt.kind {
                targets.extend(program.labels[label]);
            }
        });
        let statements =
            all.iter().map(|statement| text.statement(statement, outline.form)).collect();
        let declarations = crate::declarations::parse(all);
        Unit {
            outline,
            statements,
            declarations,
            procedure: procedure.map(|(id, _)| id),
            targets,
            positions,
        }
    }

    pub fn source(&self, position: usize) -> &'a OutlineStatement {
        &self.outline.statements[position]
    }

    /// In lower case and without blanks.
    pub fn squeezed(&self, position: usize) -> String {
        decode(&self.source(position).text)
    }

    /// The file that holds the unit, as opposed to those that it includes.
    pub fn file(&self) -> u32 {
        self.source(self.statements.len() - 1).span.file
    }

    pub fn position(&self, span: Span) -> Option<usize> {
        self.positions.get(&span).copied()
    }

    /// The statements of the construct that opens at a position, or that statement alone.
    pub fn extent(&self, position: usize) -> Range<usize> {
        let mut last = position;
        while let Some(closer) = self.source(last).closer
            && (last == position || self.source(last).class == Class::Else)
        {
            last = closer;
        }
        position..last + 1
    }

    /// `i = 1, n` or `while (c)`, as it is written after `do` and its label.
    pub fn control(&self, position: usize) -> String {
        let code = self.statements[position].code.replace('\n', " ");
        let after_keyword = code.split_once(['o', 'O']).map_or("", |(_, rest)| rest);
        after_keyword.trim_start_matches(|c: char| c.is_ascii_digit() || ", \t".contains(c)).into()
    }

    /// The condition of an IF.
    pub fn condition(&self, position: usize) -> Option<String> {
        let code = self.statements[position].code.replace('\n', " ");
        let first = groups(&code).into_iter().next()?;
        (squeeze(&code[..first.range.end]).starts_with("if(")).then(|| first.inside.trim().into())
    }

    /// The text of the bounds of each dimension of an array.
    pub fn dims(&self, name: &str) -> Option<Vec<String>> {
        let entities = self.declarations.iter().flat_map(|declaration| &declaration.entities);
        let mut own = entities.map(|entity| leading_name(entity)).filter(|(own, _)| *own == name);
        let (_, rest) = own.find(|(_, rest)| rest.starts_with('('))?;
        Some(split(groups(rest).first()?.inside, ',').into_iter().map(String::from).collect())
    }

    pub fn statement_functions(&self) -> impl Iterator<Item = String> {
        let functions = self.declarations.iter().filter(|own| own.role == Role::StatementFunction);
        functions.flat_map(Declaration::names).map(String::from)
    }

    /// Whether a statement of the typed program is a DO loop written in this unit's own file.
    pub fn loop_at(&self, stmt: &Stmt) -> Option<usize> {
        let position = self.position(stmt.span).filter(|_| stmt.span.file == self.file())?;
        let is_counted =
            matches!(stmt.kind, StmtKind::Do(..)) && self.source(position).class == Class::Do;
        (is_counted && self.squeezed(position).starts_with("do")).then_some(position)
    }
}
