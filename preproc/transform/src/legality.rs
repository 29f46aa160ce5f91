//! The checks that the transformations share.

use crate::loops::Loop;
use crate::writer::lines_of;
use crate::{Checked, codes};
use adetran_analysis::{Dependence, DependenceKind, Effects};
use adetran_front::{Class, OutlineStatement};
use adetran_ir::*;
use std::collections::HashSet;

impl Loop<'_> {
    pub fn effects(&self, stmts: &[Stmt]) -> Effects {
        self.subject.summaries.effects(self.subject.program, stmts)
    }

    /// What every transformation needs.
    pub fn check_rewritable(&self) -> Checked<()> {
        self.check_text()?;
        let is_block = |stmt: &Stmt| matches!(stmt.kind, StmtKind::Pdo(_) | StmtKind::Pcast(_));
        if let Some(block) = first_stmt(self.body, is_block) {
            return Err(self.refusal("the loop holds a parallel block", block, "this one"));
        }
        if let Some(jump) = jump_out_of(self.body) {
            return Err(self.refusal("a jump leaves the loop", jump, "this one"));
        }
        if let Some(jump) = first_jump(self.body).filter(|_| self.shared_label().is_some()) {
            let error = self.refusal(
                "the loop shares its end with another, and holds a jump",
                jump,
                "this one",
            );
            return Err(error.help("give each loop its own `continue` or `enddo`").into());
        }
        self.check_bounds_fixed(self.range, None)?;
        let mut live = None;
        each_stmt(std::slice::from_ref(self.stmt), &mut |stmt| {
            if let StmtKind::Do(range, _) = &stmt.kind
                && self.flow.live_after(self.stmt, range.var)
            {
                live.get_or_insert((stmt.span, &self.subject.program[range.var].name));
            }
        });
        live.map_or(Ok(()), |(span, name)| {
            let message = format!("the value that this loop leaves in `{name}` may be used later");
            let error = Diagnostic::error(codes::LIVE_INDEX, span, message);
            Err(error.help("give the loop an index that is local and has no other use").into())
        })
    }

    fn check_text(&self) -> Checked<()> {
        let (all, file) = (&self.unit.statements, self.stmt.span.file);
        let source = &self.subject.sources.files[file as usize];
        if !self.subject.files.contains(&source.name)
            || self.statements().iter().any(|own| own.span.file != file)
        {
            return Err(self.misshapen("the loop, or a part of it, is in an included file"));
        }
        // DO statements are written anew, which could break a constant across lines.
        let has_constant = |own: &&OutlineStatement| {
            own.class == Class::Do && own.text.iter().any(|byte| b"'\"".contains(byte))
        };
        if let Some(statement) = self.statements().iter().find(has_constant) {
            return Err(self.refusal(
                "a DO statement holds a character constant",
                statement.span,
                "this one",
            ));
        }
        if let Some(entry) = all.iter().find(|statement| statement.class == Class::Entry) {
            return Err(self.refusal(
                "the loop is in a unit with several entries",
                entry.span,
                "one of them",
            ));
        }
        let lines =
            lines_of(&source.bytes, Span { end: all[self.closer()].span.end, ..self.stmt.span });
        let neighbours = all[..self.opener].last().into_iter().chain(all.get(self.closer() + 1));
        let is_on_lines = |span: &Span| {
            span.file == file
                && span.end as usize > lines.start
                && (span.start as usize) < lines.end
        };
        match neighbours.map(|statement| statement.span).find(is_on_lines) {
            Some(span) => Err(self.refusal(
                "the loop shares a line with another statement",
                span,
                "put this on its own line",
            )),
            None => Ok(()),
        }
    }

    /// The bounds will be evaluated at other times, or more often. They may vary with `outer` alone.
    pub fn check_bounds_fixed(&self, range: &Range, outer: Option<VarId>) -> Checked<()> {
        let written = self.effects(std::slice::from_ref(self.stmt)).writes;
        for bound in [&range.first, &range.last, &range.step] {
            if bound.mentions(|var| written.contains(&var) && Some(var) != outer) {
                return Err(self.misshapen("the bounds depend on what the loop changes"));
            }
            if bound
                .any(&mut |part| matches!(part.kind, ExprKind::Call(_)) || !part.ty.is_integer())
            {
                let error = self.misshapen("the bounds call a function or are not all integers");
                return Err(error.help("assign them to variables before the loop").into());
            }
        }
        Ok(())
    }

    /// Input, output, clocks and `stop` have to stay in their order.
    pub fn check_no_actions(&self) -> Checked<()> {
        let acts = |stmt: &Stmt| {
            stmt.bodies().next().is_none() && acts(&self.effects(std::slice::from_ref(stmt)))
        };
        if !self::acts(&self.effects(self.body)) {
            return Ok(());
        }
        let error = Diagnostic::error(
            codes::DEPENDENCE,
            self.stmt.span,
            "the loop's iterations must stay in order",
        );
        let span = first_stmt(self.body, acts).unwrap_or(self.stmt.span);
        Err(error.label(span, "this does input or output, reads a clock or may stop").into())
    }

    /// The dependences that fix the order of the iterations of the perfect nest from this loop down to `inner`: not
    /// those on what each iteration keeps to itself, nor those of a reduction that does not round.
    pub fn binding_dependences(&self, inner: &Loop) -> Vec<Dependence> {
        let kinds =
            [self, inner].map(|each| self.flow.verdict(each.stmt).unwrap_or_default()).concat();
        let is_loose = |var: VarId| {
            let is_reduction =
                kinds.iter().any(|kind| matches!(kind, (own, Kind::Reduction(_)) if *own == var));
            (is_reduction && !self.subject.program[var].ty.is_floating())
                || !(self.flow.reads_old_value(inner.stmt, var)
                    || self.flow.live_after(self.stmt, var))
        };
        let mut dependences = self.flow.dependences(self.stmt);
        let loose: HashSet<_> =
            self.effects(self.body).writes.into_iter().filter(|var| is_loose(*var)).collect();
        dependences.retain(|dependence| !loose.contains(&dependence.var));
        dependences
    }

    /// `what` is followed by the dependence's name.
    pub fn blocked_by(&self, what: &str, dependence: &Dependence) -> Box<Diagnostic> {
        let (kind, first, then) = match dependence.kind {
            DependenceKind::Flow => ("flow dependence", "written", "read"),
            DependenceKind::Anti => ("anti-dependence", "read", "written"),
            DependenceKind::Output => ("output dependence", "written", "written again"),
        };
        let distance = |apart: &Interval| match (apart.first, apart.last) {
            (first, last) if first == last => first.to_string(),
            (1.., _) => "+".into(),
            (_, ..=-1) => "-".into(),
            _ => "*".into(),
        };
        let distances = dependence.distances.iter().map(distance).collect::<Vec<_>>().join(", ");
        let name = &self.subject.program[dependence.var].name;
        let message = format!("{what} the {kind} on `{name}`, at distance ({distances})");
        let error = Diagnostic::error(codes::DEPENDENCE, self.stmt.span, message);
        error
            .label(dependence.source, format!("{first} here"))
            .label(dependence.sink, format!("then {then} here"))
            .into()
    }

    pub fn refusal(&self, message: &str, span: Span, label: &str) -> Box<Diagnostic> {
        self.misshapen(message).label(span, label).into()
    }
}

pub fn acts(effects: &Effects) -> bool {
    effects.io || effects.clock || effects.stops
}

pub fn first_jump(stmts: &[Stmt]) -> Option<Span> {
    first_stmt(stmts, |stmt| matches!(stmt.kind, StmtKind::Goto(_)))
}

pub fn jump_out_of(stmts: &[Stmt]) -> Option<Span> {
    let mut labels = HashSet::new();
    each_stmt(stmts, &mut |stmt| {
        if let StmtKind::Label(label) = stmt.kind {
            labels.insert(label);
        }
    });
    first_stmt(stmts, |stmt| match stmt.kind {
        StmtKind::Goto(label) => !labels.contains(&label),
        _ => stmt.kind == StmtKind::Return,
    })
}

fn first_stmt(stmts: &[Stmt], test: impl Fn(&Stmt) -> bool) -> Option<Span> {
    let mut found = None;
    any_stmt(stmts, &mut |stmt| {
        found = test(stmt).then_some(stmt.span);
        found.is_some()
    });
    found
}
