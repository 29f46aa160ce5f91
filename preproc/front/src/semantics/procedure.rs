//! Makes one procedure of a program unit's header, and one of each ENTRY.

use super::data::Image;
use super::scope::{Role, Scope};
use super::{Checked, Globals, duplicate, fail, jumps, layers};
use crate::structure::Unit;
use crate::syntax::tree::{Declaration, Header, Kind};
use crate::{codes, limits};
use adetran_ir::*;
use std::collections::HashMap;

/// A way into a unit: the procedure, and the index of the statement where it starts.
pub struct Entry {
    procedure: ProcId,
    start: usize,
}

/// Adds a unit's procedures, still empty, so that any unit can call them.
pub fn register(unit: &Unit, globals: &mut Globals) -> Vec<Entry> {
    let Some(kind) = unit.header().map_or(Some(ProcedureKind::Main), |header| header.kind) else {
        return Vec::new();
    };
    let mut entries = Vec::new();
    for (start, statement) in unit.statements.iter().enumerate() {
        let name = match &statement.kind {
            Kind::Entry(_) if kind == ProcedureKind::Main => {
                globals.diagnostics.push(Diagnostic::error(
                    codes::MISPLACED,
                    statement.span,
                    "a main program cannot have an ENTRY",
                ));
                continue;
            }
            Kind::Entry(_) if entries.len() > limits::ENTRIES => {
                let message =
                    format!("the unit has more than {} ENTRY statements", limits::ENTRIES);
                globals.diagnostics.push(Diagnostic::error(codes::LIMIT, statement.span, message));
                return Vec::new();
            }
            Kind::Header(header) | Kind::Entry(header) => header.name.text.clone(),
            _ if start == 0 => "main".to_owned(),
            _ => continue,
        };
        let (program, span) = (&mut globals.program, statement.span);
        let (earlier, message) = match kind {
            ProcedureKind::Main => (program.main(), "there are two main programs".to_owned()),
            _ => (globals.procedures.get(&name).copied(), format!("`{name}` is defined twice")),
        };
        let procedure = program.procedures.push(Procedure {
            name: name.clone(),
            kind,
            parameters: Vec::new(),
            result: None,
            body: Vec::new(),
            span,
        });
        match earlier {
            Some(earlier) => {
                globals.diagnostics.push(duplicate(span, program[earlier].span, message))
            }
            None if kind == ProcedureKind::Main => {}
            None => drop(globals.procedures.insert(name, procedure)),
        }
        entries.push(Entry { procedure, start });
    }
    entries
}

impl<'a> Scope<'a> {
    pub fn lower_unit(mut self, entries: &[Entry]) {
        let first_executable = self.declarations();
        self.assigned = self
            .unit
            .statements
            .iter()
            .filter_map(super::action::assigned_label)
            .map(|label| (label.number, label))
            .collect();
        self.lay_out();
        self.initial_values();
        let statement = &self.unit.statements[first_executable];
        if self.kind.is_none() && !matches!(statement.kind, Kind::End) {
            self.globals.diagnostics.push(Diagnostic::error(
                codes::MISPLACED,
                statement.span,
                "BLOCK DATA has no executable statements",
            ));
        }
        for entry in entries {
            self.lower_entry(entry, first_executable, entries.len() > 1);
        }
    }

    fn all_declarations(&self) -> impl Iterator<Item = (&'a Declaration, Span)> + use<'a> {
        self.unit.statements.iter().filter_map(|statement| match &statement.kind {
            Kind::Declaration(declaration) => Some((declaration, statement.span)),
            _ => None,
        })
    }

    fn lay_out(&mut self) {
        self.each(self.all_declarations(), |scope, declaration| match declaration {
            (Declaration::Region(axes), span) => scope.declare_region(axes, span),
            _ => Ok(()),
        });
        let (mut ends, mut equivalences) = (HashMap::new(), Vec::new());
        for (declaration, _) in self.all_declarations() {
            match declaration {
                Declaration::Common(blocks) => blocks
                    .iter()
                    .for_each(|(block, members)| self.lay_common(block, members, &mut ends)),
                Declaration::Equivalence(sets) => equivalences.extend(sets),
                _ => {}
            }
        }
        self.lay_equivalences(&equivalences);
    }

    fn initial_values(&mut self) {
        let mut image = Image::default();
        for statement in &self.unit.statements {
            (self.span, self.expansion) = (statement.span, 0);
            match &statement.kind {
                Kind::Data(sets) => self.each(sets, |scope, set| scope.data_set(set, &mut image)),
                Kind::Declaration(Declaration::Typed(_, attributes, entities))
                    if !attributes.is_parameter =>
                {
                    self.each(entities, |scope, entity| scope.initializer(entity, &mut image));
                }
                _ => {}
            }
        }
        image.store(self.program());
    }

    /// `first` is the index of the first executable statement.
    fn lower_entry(&mut self, entry: &Entry, first: usize, is_one_of_several: bool) {
        let statement = &self.unit.statements[entry.start];
        self.span = statement.span;
        self.entry = if let Kind::Header(header) | Kind::Entry(header) = &statement.kind {
            Some(header)
        } else {
            None
        };
        let arguments =
            self.entry.into_iter().flat_map(|header| header.parameters.iter().flatten());
        self.present = arguments.map(|name| name.text.as_str()).collect();
        if is_one_of_several {
            self.forget_locals();
        }
        let result = self
            .entry
            .map(|header| self.result(header))
            .and_then(|result| self.recover(result))
            .flatten();
        self.declare_arrays();

        for index in
            (0..first).filter(|index| matches!(self.unit.statements[*index].kind, Kind::Tuning(_)))
        {
            self.statements(index..index + 1);
        }
        let (start, end) = (entry.start.max(first), self.unit.statements.len());
        if start > first {
            let label = self.program().new_label();
            self.emit(StmtKind::Goto(label));
            self.statements(first..start);
            self.emit(StmtKind::Label(label));
        }
        self.statements(start..end);

        let mut body = std::mem::take(&mut self.out);
        let Globals { program, diagnostics, .. } = &mut *self.globals;
        jumps::tidy(&mut body, is_one_of_several, program, diagnostics);
        layers::check(&body, program[entry.procedure].kind, program, diagnostics);
        let parameters = self.parameters();
        let procedure = &mut self.program()[entry.procedure];
        (procedure.parameters, procedure.result, procedure.body) = (parameters, result, body);
    }

    /// Each entry has its own arguments, locals and labels.
    fn forget_locals(&mut self) {
        let program = &self.globals.program;
        for symbol in self.symbols.values_mut() {
            symbol.var = symbol.var.filter(|var| {
                matches!(program[*var].storage, Storage::Saved | Storage::Overlaid { .. })
            });
        }
        self.results.clear();
        self.labels.clear();
        self.alternate = None;
    }

    fn result(&mut self, header: &'a Header) -> Checked<Option<VarId>> {
        if matches!(self.symbol(&header.name).role, Role::Result) {
            return self.variable(&header.name).map(Some);
        }
        if header.parameters.iter().any(Option::is_none) {
            if self.is_global() {
                return fail(
                    codes::UNSUPPORTED,
                    header.name.span,
                    "alternate returns from a G unit are not supported",
                );
            }
            self.alternate = self.keep(&header.name.text, Expr::integer(0), None).as_variable();
        }
        Ok(self.alternate)
    }

    /// Checks the bounds of every array, used or not.
    fn declare_arrays(&mut self) {
        for (declaration, _) in self.all_declarations() {
            if let Declaration::Typed(_, _, entities) | Declaration::Dimension(entities) =
                declaration
            {
                self.each(entities, |scope, entity| match scope.symbol(&entity.name).lists {
                    [] => Ok(()),
                    _ => scope.variable(&entity.name).map(drop),
                });
            }
        }
    }

    /// Comes last, because only the body shows that an argument is a procedure.
    fn parameters(&mut self) -> Vec<VarId> {
        let mut parameters = Vec::new();
        self.each(
            self.entry
                .iter()
                .flat_map(|header| header.parameters.iter().flatten())
                .collect::<Vec<_>>(),
            |scope, name| {
                let is_procedure = matches!(scope.symbol(name).role, Role::Procedure);
                parameters.push(if is_procedure {
                    scope.dummy_procedure(name)
                } else {
                    scope.variable(name)?
                });
                Ok(())
            },
        );
        parameters
    }
}
