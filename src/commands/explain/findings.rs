//! What a plan says of each place in the source.

use crate::source::Source;
use adetran_front::OutlineStatement;
use adetran_ir::*;
use serde::Serialize;
use std::collections::HashMap;

#[derive(Default, Serialize)]
pub struct Findings {
    pub blocks: Vec<BlockFinding>,
    pub passes: Vec<PassFinding>,
    /// From the kernel stage, for `build`.
    pub notes: Vec<NoteFinding>,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
pub struct Line {
    pub file: String,
    pub line: u32,
}

/// Where a statement that the compiler adds would stand.
#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Beside {
    Before(Line),
    After(Line),
}

#[derive(Serialize)]
pub struct BlockFinding {
    #[serde(flatten)]
    pub at: Line,
    pub unit: String,
    pub kind: &'static str,
    pub direction: Option<String>,
    pub variables: Vec<Named>,
    /// The view from which a `pcast` reads each array.
    pub views: Vec<Named>,
}

#[derive(PartialEq, Serialize)]
pub struct Named {
    pub name: String,
    pub kind: String,
}

#[derive(Serialize)]
pub struct PassFinding {
    pub id: u32,
    pub array: String,
    pub from: String,
    pub to: String,
    pub sections: Vec<Vec<[i64; 2]>>,
    pub bytes: u64,
    pub written_at: Line,
    pub needed_at: Line,
    pub pass: Beside,
    pub sync: Beside,
}

#[derive(Serialize)]
pub struct NoteFinding {
    #[serde(flatten)]
    pub at: Line,
    pub text: String,
}

struct Finder<'a> {
    program: &'a Program,
    sources: &'a Sources,
    /// The statement that ends each construct, by the one that opens it.
    closers: HashMap<Span, Span>,
    findings: Findings,
}

impl Findings {
    pub fn new(Source { program, sources, outline }: &Source, reassociate: bool) -> Findings {
        let mut closers = HashMap::new();
        for statements in outline.units.iter().map(|unit| &unit.statements) {
            let closed =
                |opener: &OutlineStatement| Some((opener.span, statements[opener.closer?].span));
            closers.extend(statements.iter().filter_map(closed));
        }
        let mut finder = Finder { program, sources, closers, findings: Findings::default() };
        program
            .procedures
            .values()
            .for_each(|procedure| finder.list(&procedure.body, procedure.span));
        let target = adetran_kernels::Target::Threads;
        let options =
            adetran_kernels::Options { target, optimize: true, reassociate, check_bounds: false };
        for note in adetran_kernels::lower(&mut program.clone(), &options) {
            finder.findings.notes.push(NoteFinding { at: finder.line(note.span), text: note.text });
        }
        finder.findings
    }
}

impl Finder<'_> {
    fn line(&self, span: Span) -> Line {
        let Place { file, line, .. } = self.sources.place(span);
        Line { file: file.to_owned(), line }
    }

    fn after(&self, stmt: &Stmt) -> Beside {
        let mut last = stmt.span;
        while let Some(closer) = self.closers.get(&last).filter(|closer| **closer != last) {
            last = *closer;
        }
        Beside::After(self.line(Span { start: last.end.saturating_sub(1).max(last.start), ..last }))
    }

    fn list(&mut self, stmts: &[Stmt], around: Span) {
        let is_written = |stmt: &&Stmt| {
            !matches!(
                stmt.kind,
                StmtKind::Uses(_) | StmtKind::Pass(_) | StmtKind::Sync(_) | StmtKind::Label(_)
            )
        };
        for (index, stmt) in stmts.iter().enumerate() {
            let after =
                || stmts[..index].iter().rfind(is_written).map(|previous| self.after(previous));
            let before = || {
                stmts[index..]
                    .iter()
                    .find(is_written)
                    .map(|next| Beside::Before(self.line(next.span)))
            };
            let within = || Beside::After(self.line(around));
            match &stmt.kind {
                StmtKind::Pass(pass) => {
                    self.pass(pass, after().or_else(before).unwrap_or_else(within))
                }
                StmtKind::Sync(id) => {
                    let beside = before().or_else(after).unwrap_or_else(within);
                    if let Some(pass) =
                        self.findings.passes.iter_mut().rfind(|pass| pass.id == id + 1)
                    {
                        pass.sync = beside;
                    }
                }
                StmtKind::Pdo(block) => self.block(block, stmt.span),
                StmtKind::Pcast(pcast) => self.pcast(pcast, stmt.span),
                _ => stmt.bodies().for_each(|body| self.list(body, stmt.span)),
            }
        }
    }

    fn pass(&mut self, pass: &Pass, beside: Beside) {
        let array = &self.program[pass.array];
        let elements = |section: &Section| section.iter().map(|part| part.len()).product::<u64>();
        let ends = |section: &Section| section.iter().map(|part| [part.first, part.last]).collect();
        self.findings.passes.push(PassFinding {
            id: pass.id + 1,
            array: array.name.clone(),
            from: pass.from.to_string(),
            to: pass.to.to_string(),
            sections: pass.sections.iter().map(ends).collect(),
            bytes: pass.sections.iter().map(elements).sum::<u64>()
                * array.element_bytes().unwrap_or(0),
            written_at: self.line(pass.written_at),
            needed_at: self.line(pass.needed_at),
            pass: beside.clone(),
            sync: beside,
        });
    }

    fn block(&mut self, block: &Block, span: Span) {
        let mut variables = Vec::new();
        // A test assigns nothing of the user's.
        for (var, kind) in
            block.assigned.iter().filter(|(var, _)| !block.is_test && !block.scratch.contains(var))
        {
            let named = Named { name: self.program[*var].name.clone(), kind: self.kind(kind) };
            if !variables.contains(&named) {
                variables.push(named);
            }
        }
        self.findings.blocks.push(BlockFinding {
            at: self.line(span),
            unit: block.unit.clone(),
            kind: if block.is_test { "test" } else { "pdo" },
            direction: block
                .direction
                .as_ref()
                .map(|direction| View::Along(direction.axis).to_string()),
            variables,
            views: Vec::new(),
        });
    }

    fn pcast(&mut self, pcast: &Pcast, span: Span) {
        let named = |(var, view): &(VarId, View)| Named {
            name: self.program[*var].name.clone(),
            kind: view.to_string(),
        };
        self.findings.blocks.push(BlockFinding {
            at: self.line(span),
            unit: pcast.unit.clone(),
            kind: "pcast",
            direction: None,
            variables: Vec::new(),
            views: pcast.views.iter().map(named).collect(),
        });
    }

    fn kind(&self, kind: &Kind) -> String {
        match kind {
            Kind::Private { last_value: false, .. } => "private".into(),
            Kind::Private { last_value: true, .. } => "private with last value".into(),
            Kind::Collected => "collected".into(),
            Kind::Reduction(op) => format!("reduction by {}", operator(*op)),
            Kind::Extreme { comparison: Op::Less | Op::LessEqual, .. } => {
                "minimum with location".into()
            }
            Kind::Extreme { .. } => "maximum with location".into(),
            Kind::Companion(extreme) => format!("location of {}", self.program[*extreme].name),
        }
    }
}

fn operator(op: Op) -> String {
    match op {
        Op::Add => "+".into(),
        Op::Multiply => "*".into(),
        Op::And => ".and.".into(),
        Op::Or => ".or.".into(),
        Op::BitAnd => "iand".into(),
        Op::BitOr => "ior".into(),
        Op::BitXor => "ieor".into(),
        named => format!("{named:?}").to_lowercase(),
    }
}
