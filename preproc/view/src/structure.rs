//! The tree of loops in each program unit.

use crate::model::{Loop, Unit};
use crate::picture::picture;
use crate::remedies::Remedies;
use adetran_analysis::Dataflow;
use adetran_ir::{Kind, Range, Span, Stmt, StmtKind};
use adetran_transform::{Subject, as_loop};

pub fn units(subject: &Subject, mut remedies: Remedies) -> Vec<Unit> {
    let unit = |(id, procedure): (_, &adetran_ir::Procedure)| {
        let mut walker = Walker { subject, flow: subject.dataflow(id), remedies: &mut remedies };
        Unit { name: procedure.name.clone(), loops: walker.loops(&procedure.body, &[]) }
    };
    subject.program.procedures.iter().map(unit).collect()
}

struct Walker<'a> {
    subject: &'a Subject<'a>,
    flow: Dataflow<'a>,
    remedies: &'a mut Remedies,
}

impl Walker<'_> {
    fn loops(&mut self, stmts: &[Stmt], around: &[&Range]) -> Vec<Loop> {
        let mut loops = Vec::new();
        for stmt in stmts {
            let Some((ranges, body)) = as_loop(stmt) else {
                stmt.bodies().for_each(|body| loops.extend(self.loops(body, around)));
                continue;
            };
            let keyword = match stmt.kind {
                StmtKind::Pdo(_) => "pdo",
                StmtKind::Pcast(_) => "pcast",
                _ => "do",
            };
            let indices: Vec<_> =
                ranges.iter().rev().map(|range| &*self.subject.program[range.var].name).collect();
            let line = |span: Span| {
                if span.file == stmt.span.file { self.subject.sources.place(span).line } else { 0 }
            };
            let verdict = self.verdict(stmt);
            loops.push(Loop {
                heading: format!("{keyword} {}", indices.join(", ")),
                file: stmt.span.file,
                lines: [stmt.span, self.subject.closer(stmt.span).unwrap_or(stmt.span)].map(line),
                parallel: verdict.is_ok(),
                verdict: verdict.unwrap_or_else(|reason| reason),
                picture: picture(self.subject, around, std::slice::from_ref(stmt), &line),
                remedies: self.remedies.remove(&stmt.span).unwrap_or_default(),
                inner: self.loops(body, &[around, &ranges].concat()),
            });
        }
        loops
    }

    /// Why it is parallel, or why not.
    fn verdict(&self, stmt: &Stmt) -> Result<String, String> {
        let Subject { program, sources, .. } = self.subject;
        let place = |span: Span| match sources.place(span) {
            place if span.file == stmt.span.file => format!("line {}", place.line),
            place => place.to_string(),
        };
        let kinds = match &stmt.kind {
            StmtKind::Pcast(_) => Ok(Vec::new()),
            _ => self.flow.verdict(stmt),
        };
        let kinds = kinds.map_err(|obstacles| {
            let reasons =
                obstacles.iter().take(3).map(|obstacle| obstacle.describe(program, &place));
            format!("Serial: {}.", reasons.collect::<Vec<_>>().join("; "))
        })?;
        let remark = |(var, kind): &(_, Kind)| match kind {
            Kind::Collected | Kind::Companion(_) => String::new(),
            Kind::Private { .. } => {
                format!(" Each has its own `{}`.", program.variables[*var].name)
            }
            Kind::Reduction(_) | Kind::Extreme { .. } => {
                format!(" `{}` is a reduction.", program.variables[*var].name)
            }
        };
        Ok(format!(
            "Parallel: the iterations can run side by side.{}",
            kinds.iter().map(remark).collect::<String>()
        ))
    }
}
