//! The state of the lowering, and the pieces that blocks and transfers are made of.

use super::directive::{Directive, Partition, PartitionId, Tag};
use super::views::ViewCopy;
use adetran_analysis::Summaries;
use adetran_ir::{Diagnostic, Ref, Storage, Type, VarId, rewrite_exprs};
use adetran_ir::{
    Dim, Expr, ExprKind, Interval, Op, Program, Range, Section, Span, Stmt, StmtKind,
};
use adetran_kernels::build::{assign, set, twin};
use adetran_kernels::usage::{Variables, observed_indices};
use std::collections::BTreeMap;

/// What the printer needs besides the lowered program.
pub struct Layout {
    pub pes: u32,
    /// `Event(n, variables)` in the program stands for remark `n`, which names those variables.
    pub remarks: Vec<Remark>,
    pub partitions: Vec<Partition>,
    /// By array and axis.
    pub copies: BTreeMap<(VarId, usize), ViewCopy>,
}

impl Layout {
    pub fn remark(&self, stmt: &Stmt) -> Option<&Remark> {
        let StmtKind::Event(number, _) = stmt.kind else { return None };
        self.remarks.get(number as usize)
    }
}

pub enum Remark {
    Directive(Directive),
    Comment(String),
}

pub struct Lowering {
    pub program: Program,
    pub layout: Layout,
    pub errors: Vec<Diagnostic>,
    /// Of the statement being lowered.
    pub span: Span,
    /// The variables that may be read after a loop over them has ended.
    pub observed: Variables,
    /// By region and axis.
    pub view_partitions: BTreeMap<(Section, usize), PartitionId>,
    summaries: Summaries,
    /// Scalars that hold nothing from one block or transfer to the next.
    helpers: BTreeMap<String, VarId>,
    tags: usize,
}

impl Lowering {
    pub fn new(program: Program, pes: u32) -> Lowering {
        Lowering {
            layout: Layout {
                pes,
                remarks: Vec::new(),
                partitions: Vec::new(),
                copies: BTreeMap::new(),
            },
            errors: Vec::new(),
            span: Span::default(),
            observed: observed_indices(&program),
            view_partitions: BTreeMap::new(),
            summaries: Summaries::new(&program),
            helpers: BTreeMap::new(),
            tags: 0,
            program,
        }
    }

    pub fn lower_procedures(&mut self) {
        for id in self.program.procedures.keys() {
            let mut body = std::mem::take(&mut self.program[id].body);
            rewrite_exprs(&mut body, &mut |value| {
                if let ExprKind::Apply(Op::InBounds(_), operands) = &value.kind {
                    *value = operands[0].clone();
                }
            });
            self.program[id].body = self.statements(body, false);
        }
    }

    fn statements(&mut self, stmts: Vec<Stmt>, on_machine: bool) -> Vec<Stmt> {
        let (mut out, mut under_way) = (Vec::new(), Vec::new());
        for mut stmt in stmts {
            self.span = stmt.span;
            self.wait_before(Some(&stmt), &mut under_way, &mut out);
            match stmt.kind {
                StmtKind::Pdo(block) => out.extend(self.block(*block)),
                StmtKind::Pcast(pcast) => self.pcast(*pcast, &mut out),
                StmtKind::Pass(pass) => under_way.extend(self.pass(&pass, &mut out)),
                StmtKind::Uses(_) | StmtKind::Sync(_) => {}
                _ => {
                    let on_machine = on_machine || matches!(stmt.kind, StmtKind::Machine(..));
                    let agreement = if on_machine { self.agree_on_time(&stmt) } else { Vec::new() };
                    for body in stmt.bodies_mut() {
                        *body = self.statements(std::mem::take(body), on_machine);
                    }
                    out.push(stmt);
                    out.extend(agreement);
                }
            }
        }
        self.wait_before(None, &mut under_way, &mut out);
        out
    }

    /// Each PE has a clock of its own, so the first PE's reading goes to all.
    fn agree_on_time(&mut self, stmt: &Stmt) -> Vec<Stmt> {
        if !matches!(stmt.kind, StmtKind::Assign(..) | StmtKind::Call(_)) {
            return Vec::new();
        }
        let effects = self.summaries.effects(&self.program, std::slice::from_ref(stmt));
        if !effects.clock {
            return Vec::new();
        }
        let named = crate::outline::free_variables(&self.program, std::slice::from_ref(stmt));
        let mut results = Vec::from_iter(effects.writes);
        results.retain(|var| {
            let variable = &self.program[*var];
            let is_reachable = named.contains(var) || variable.storage != Storage::Argument;
            is_reachable && !variable.is_segment_array() && variable.bytes().is_some()
        });
        let (partition, pe) = (self.each_pe_partition(), self.helper("ipe", Type::INTEGER));
        self.on_owner(
            partition,
            Range::new(pe, Expr::integer(1), Expr::integer(1)),
            Vec::new(),
            results,
        )
    }

    pub fn directive(&mut self, directive: Directive) -> Stmt {
        let named = match directive {
            Directive::EndSpreadDo { ref reductions } => {
                reductions.iter().map(|(_, var)| *var).collect()
            }
            Directive::Unify { array, .. } => vec![array],
            Directive::Broadcast { var, flag } => vec![var, flag],
            _ => Vec::new(),
        };
        self.remark(Remark::Directive(directive), named)
    }

    pub fn comment(&mut self, text: String) -> Stmt {
        self.remark(Remark::Comment(text), Vec::new())
    }

    fn remark(&mut self, remark: Remark, named: Vec<VarId>) -> Stmt {
        let named = named.into_iter().map(|var| self.load(var)).collect();
        self.layout.remarks.push(remark);
        StmtKind::Event(self.layout.remarks.len() as u32 - 1, named).at(self.span)
    }

    /// Adds a barrier, unless the PEs have only started transfers since the last.
    pub fn barrier(&mut self, out: &mut Vec<Stmt>) {
        let mut in_move = false;
        for stmt in out.iter().rev() {
            match self.layout.remark(stmt) {
                Some(Remark::Directive(Directive::Barrier)) => return,
                Some(Remark::Directive(Directive::EndSpreadMove(_))) => in_move = true,
                Some(Remark::Directive(Directive::SpreadMove { .. })) => in_move = false,
                Some(Remark::Comment(_)) => {}
                _ if in_move => {}
                _ => break,
            }
        }
        out.push(self.directive(Directive::Barrier));
    }

    pub fn new_tag(&mut self) -> Tag {
        self.tags += 1;
        Tag(self.tags)
    }

    pub fn partition(&mut self, partition: Partition) -> PartitionId {
        let partitions = &mut self.layout.partitions;
        PartitionId(partitions.iter().position(|known| *known == partition).unwrap_or_else(|| {
            partitions.push(partition);
            partitions.len() - 1
        }))
    }

    pub fn pe_numbers(&self) -> Interval {
        Interval::new(1, self.layout.pes.into())
    }

    /// Gives each PE its own number.
    pub fn each_pe_partition(&mut self) -> PartitionId {
        self.partition(Partition {
            name: "each_pe".into(),
            indices: Some(self.pe_numbers()),
            is_cyclic: false,
        })
    }

    pub fn pe_range(&mut self) -> Range {
        Range::new(
            self.helper("ipe", Type::INTEGER),
            Expr::integer(1),
            Expr::integer(self.layout.pes.into()),
        )
    }

    pub fn spread(
        &mut self,
        partition: PartitionId,
        range: Range,
        body: Vec<Stmt>,
        reductions: Vec<(Op, VarId)>,
    ) -> Vec<Stmt> {
        vec![
            self.directive(Directive::SpreadDo { partition, reduces: !reductions.is_empty() }),
            StmtKind::Do(range, body).at(self.span),
            self.directive(Directive::EndSpreadDo { reductions }),
        ]
    }

    pub fn unify(&mut self, array: VarId, dimension: usize, partition: PartitionId) -> Vec<Stmt> {
        let tag = self.new_tag();
        vec![
            self.directive(Directive::Unify { array, dimension, partition, tag }),
            self.directive(Directive::MoveWait(tag)),
        ]
    }

    /// Runs `body` on the PE that owns the one index in `only`, and gives all PEs its `results`.
    pub fn on_owner(
        &mut self,
        partition: PartitionId,
        only: Range,
        mut body: Vec<Stmt>,
        results: Vec<VarId>,
    ) -> Vec<Stmt> {
        let flag = self.helper("is_owner", Type::LOGICAL);
        body.push(self.set(flag, Expr::logical(true)));
        let mut out = vec![self.set(flag, Expr::logical(false))];
        out.extend(self.spread(partition, only, body, Vec::new()));
        out.extend(
            results.into_iter().map(|var| self.directive(Directive::Broadcast { var, flag })),
        );
        out
    }

    pub fn helper(&mut self, name: &str, ty: Type) -> VarId {
        *self
            .helpers
            .entry(format!("{name} {ty:?}"))
            .or_insert_with(|| self.program.new_scalar(name, ty))
    }

    /// A new variable like `var`, with a suffix to its name.
    pub fn companion(&mut self, var: VarId, suffix: &str) -> VarId {
        let companion = twin(&mut self.program, var);
        self.program[companion].name += suffix;
        companion
    }

    /// A loop over one dimension of an array.
    pub fn counter(&mut self, dimension: usize, bounds: &Dim) -> Range {
        let last = bounds.upper.clone().unwrap_or_else(|| bounds.lower.clone());
        let ty = last.ty.max(bounds.lower.ty).max(Type::INTEGER);
        let var = self.helper(&format!("i{}", dimension + 1), ty);
        Range::new(var, bounds.lower.clone().convert(ty), last.convert(ty))
    }

    /// A nest that runs `body` with the subscripts of each element of `var`.
    pub fn each_element(
        &mut self,
        var: VarId,
        body: impl FnOnce(&mut Self, &[Expr]) -> Vec<Stmt>,
    ) -> Vec<Stmt> {
        let dims = self.program[var].dims.clone();
        let ranges: Vec<_> =
            dims.iter().enumerate().map(|(number, dim)| self.counter(number, dim)).collect();
        let at: Vec<_> = ranges.iter().map(|range| self.load(range.var)).collect();
        Stmt::nest(ranges, body(self, &at), self.span)
    }

    /// Assigns each element of `var` the value for its subscripts.
    pub fn define(&mut self, var: VarId, value: impl FnOnce(&Self, &[Expr]) -> Expr) -> Vec<Stmt> {
        self.each_element(var, |this, at| vec![this.store(var, at, value(this, at))])
    }

    pub fn copy(&mut self, to: VarId, from: VarId) -> Vec<Stmt> {
        self.define(to, |this, at| this.element(from, at))
    }

    pub fn load(&self, var: VarId) -> Expr {
        Expr::variable(var, &self.program)
    }

    pub fn element(&self, var: VarId, at: &[Expr]) -> Expr {
        Ref::element(var, at.to_vec()).load(&self.program)
    }

    pub fn store(&self, var: VarId, at: &[Expr], value: Expr) -> Stmt {
        assign(Ref::element(var, at.to_vec()), value, self.span)
    }

    pub fn set(&self, var: VarId, value: Expr) -> Stmt {
        set(&self.program, var, value, self.span)
    }
}
