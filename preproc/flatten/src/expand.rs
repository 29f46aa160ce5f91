//! Copies statements into a root procedure, with their names replaced and their calls inlined.

use crate::calls::{CallGraph, calls_in};
use crate::frame::{Binding, Frame};
use crate::loops::Loops;
use crate::segments::Promotions;
use crate::{Outcome, codes};
use adetran_ir::*;
use std::collections::{BTreeSet, HashMap};

pub const MOST_STATEMENTS: usize = 500_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Layer {
    Host,
    Machine,
    Pdo,
    /// An `ifall` or `ifany`.
    Test,
    Pcast,
}

pub struct Expander<'a> {
    pub program: &'a mut Program,
    pub graph: &'a CallGraph,
    pub aliases: &'a HashMap<VarId, Binding>,
    pub promotions: Promotions,
    pub layer: Layer,
    pub loops: Loops,
    /// The statement that is being copied.
    pub span: Span,
    /// The variables made for the block that is being copied.
    pub scratch: Vec<VarId>,
    /// Logical variables that the block does nothing with but `v = v .and. x` or `v = v .or. x`.
    pub accumulators: BTreeSet<VarId>,
    pub statements: usize,
    pub errors: Vec<Diagnostic>,
}

impl<'a> Expander<'a> {
    pub fn new(
        program: &'a mut Program,
        graph: &'a CallGraph,
        aliases: &'a HashMap<VarId, Binding>,
    ) -> Self {
        Expander {
            program,
            graph,
            aliases,
            promotions: Promotions::default(),
            layer: Layer::Host,
            loops: Loops::default(),
            span: Span::default(),
            scratch: Vec::new(),
            accumulators: BTreeSet::new(),
            statements: 0,
            errors: Vec::new(),
        }
    }

    pub fn in_block(&self) -> bool {
        !matches!(self.layer, Layer::Host | Layer::Machine)
    }

    pub fn stmts(&mut self, stmts: Vec<Stmt>, frame: &mut Frame) -> Vec<Stmt> {
        let (outer, mut out) = (self.span, Vec::new());
        for stmt in stmts {
            self.span = stmt.span;
            self.statements += 1;
            if let Err(error) = self.stmt(stmt, frame, &mut out) {
                self.errors.push(*error);
            }
        }
        self.span = outer;
        out
    }

    fn stmt(&mut self, mut stmt: Stmt, frame: &mut Frame, out: &mut Vec<Stmt>) -> Outcome {
        match &mut stmt.kind {
            StmtKind::Call(call) => {
                if self.call(call, frame, out)?.is_some() {
                    return Ok(());
                }
            }
            StmtKind::If(condition, then, otherwise) => {
                self.value(condition, frame, out)?;
                if let Some(known) = condition.as_logical() {
                    out.extend(
                        self.stmts(std::mem::take(if known { then } else { otherwise }), frame),
                    );
                    return Ok(());
                }
                self.body(then, frame);
                self.body(otherwise, frame);
            }
            StmtKind::Do(range, body) => {
                self.range(range, frame, out)?;
                self.loop_body(std::slice::from_ref(range), body, frame);
                if frame.fresh_locals {
                    self.unwrap_loop(range.clone(), std::mem::take(body), out);
                    return Ok(());
                }
            }
            StmtKind::While(condition, body) => self.while_loop(condition, body, frame, out)?,
            StmtKind::Label(label) | StmtKind::Goto(label) if frame.call.is_some() => {
                *label = *frame.labels.entry(*label).or_insert_with(|| self.program.new_label());
            }
            StmtKind::Pdo(block) => self.pdo(block, frame, out)?,
            StmtKind::Pcast(pcast) => {
                self.block_ranges(&mut pcast.ranges, frame, out)?;
                let outer = std::mem::replace(&mut self.layer, Layer::Pcast);
                self.loop_body(&pcast.ranges, &mut pcast.body, frame);
                self.layer = outer;
            }
            StmtKind::Io(_) => self.io(&mut stmt, frame, out)?,
            _ => self.operands(&mut stmt, frame, out)?,
        }
        out.push(stmt);
        Ok(())
    }

    fn body(&mut self, body: &mut Vec<Stmt>, frame: &mut Frame) {
        *body = self.stmts(std::mem::take(body), frame);
    }

    fn loop_body(&mut self, ranges: &[Range], body: &mut Vec<Stmt>, frame: &mut Frame) {
        ranges.iter().for_each(|range| self.loops.enter(range));
        self.body(body, frame);
        ranges.iter().for_each(|_| self.loops.leave());
    }

    fn operands(&mut self, stmt: &mut Stmt, frame: &mut Frame, out: &mut Vec<Stmt>) -> Outcome {
        let mut operands = Vec::new();
        stmt.operands_mut(&mut |operand| operands.push(operand));
        operands.into_iter().try_for_each(|operand| self.operand(operand, frame, out))
    }

    fn range(&mut self, range: &mut Range, frame: &mut Frame, out: &mut Vec<Stmt>) -> Outcome {
        let mut operands = Vec::new();
        range.operands_mut(&mut |operand| operands.push(operand));
        operands.into_iter().try_for_each(|operand| self.operand(operand, frame, out))
    }

    /// A block's bounds are G-level code, so their calls stay, but in statements of their own.
    fn block_ranges(
        &mut self,
        ranges: &mut [Range],
        frame: &mut Frame,
        out: &mut Vec<Stmt>,
    ) -> Outcome {
        for range in ranges.iter_mut().rev() {
            self.range(range, frame, out)?;
            for bound in [&mut range.first, &mut range.last, &mut range.step] {
                if bound.any(&mut |part| matches!(part.kind, ExprKind::Call(_))) {
                    *bound = self.temporary("bound", bound.clone(), out).load(self.program);
                }
            }
        }
        Ok(())
    }

    fn while_loop(
        &mut self,
        condition: &mut Expr,
        body: &mut Vec<Stmt>,
        frame: &mut Frame,
        out: &mut Vec<Stmt>,
    ) -> Outcome {
        let mut test = Vec::new();
        self.value(condition, frame, &mut test)?;
        self.body(body, frame);
        if !test.is_empty() {
            let going = self.temporary("going", Expr::number(1, condition.ty), out);
            let value = std::mem::replace(condition, going.clone().load(self.program));
            test.push(StmtKind::Assign(going, value).at(self.span));
            test.push(
                StmtKind::If(condition.clone(), std::mem::take(body), Vec::new()).at(self.span),
            );
            *body = test;
        }
        Ok(())
    }

    fn pdo(&mut self, block: &mut Block, frame: &mut Frame, out: &mut Vec<Stmt>) -> Outcome {
        self.block_ranges(&mut block.ranges, frame, out)?;
        let listed = std::mem::take(&mut block.declared_private);
        for var in &listed {
            block.declared_private.extend(self.private(*var, &listed, frame)?);
        }
        let outer = std::mem::replace(
            &mut self.layer,
            if block.is_test { Layer::Test } else { Layer::Pdo },
        );
        self.accumulators = accumulators(&block.body);
        self.loop_body(&block.ranges, &mut block.body, frame);
        self.accumulators.clear();
        self.layer = outer;
        block.scratch.append(&mut self.scratch);
        Ok(())
    }

    /// The variable that `private var` makes private.
    fn private(
        &mut self,
        var: VarId,
        listed: &[VarId],
        frame: &mut Frame,
    ) -> Outcome<Option<VarId>> {
        let binding = self.binding(var, frame);
        let shares = |(other, theirs): (&VarId, &Binding)| {
            !listed.contains(other) && theirs.storage() == binding.storage()
        };
        if matches!(&binding, Binding::Array(array) if array.window.is_some())
            && frame.bindings.iter().any(shares)
        {
            let name = &self.program[var].name;
            let message = format!(
                "the private array `{name}` is part of an array that this unit has under another name"
            );
            let error = Diagnostic::error(codes::ALIASED, self.span, message);
            return Err(error
                .help(format!("declare `{name}` in this unit, or pass it an array of its own"))
                .into());
        }
        Ok(binding.storage())
    }

    pub fn refuse_in_block(&self, what: &str, frame: &Frame) -> Outcome {
        if !self.in_block() {
            return Ok(());
        }
        let message = format!("a procedure that a parallel block calls cannot {what}");
        let error = Diagnostic::error(codes::INPUT_OUTPUT_IN_BLOCK, self.span, message)
            .label(frame.call.unwrap_or(self.span), "called within a parallel block")
            .help("do it before the block or after `pend`");
        Err(error.into())
    }

    fn io(&mut self, stmt: &mut Stmt, frame: &mut Frame, out: &mut Vec<Stmt>) -> Outcome {
        self.refuse_in_block("do I/O", frame)?;
        let mut is_ordered = false;
        if let StmtKind::Io(io) = &mut stmt.kind {
            is_ordered =
                io.verb == Verb::Read || io.items.iter().any(|item| matches!(item, Item::Loop(..)));
            self.spell_out_arrays(&mut io.items, frame);
        }
        let before = out.len();
        let had_calls = !calls_in(std::slice::from_ref(stmt)).is_empty();
        self.operands(stmt, frame, out)?;
        if is_ordered && had_calls && out.len() > before {
            let message =
                "a function that leads to a G unit cannot stand in a READ or beside an implied DO";
            let error = Diagnostic::error(codes::UNSUPPORTED_INPUT_OUTPUT, self.span, message);
            return Err(error.help("assign its value to a variable first").into());
        }
        Ok(())
    }

    /// Turns each whole dummy array that is not a whole variable into an implied DO.
    fn spell_out_arrays(&mut self, items: &mut [Item], frame: &mut Frame) {
        for item in items {
            match item {
                Item::Loop(_, items) => self.spell_out_arrays(items, frame),
                Item::Place(place) if place.subscripts.is_empty() => {
                    if let Binding::Array(array) = self.binding(place.var, frame)
                        && array.window.is_some()
                    {
                        let ranges = self.ranges_over(&array.dims);
                        place.subscripts = self.indices(&ranges);
                        *item = ranges
                            .into_iter()
                            .fold(item.clone(), |item, range| Item::Loop(range, vec![item]));
                    }
                }
                _ => {}
            }
        }
    }

    pub fn ranges_over(&mut self, dims: &[Dim]) -> Vec<Range> {
        let range = |dim: &Dim| {
            let last = dim.upper.as_ref().unwrap_or(&dim.lower);
            let ty = dim.lower.ty.max(last.ty);
            let index = self.new_variable(Variable::local("index", ty, &[]));
            Range::new(index, dim.lower.clone().convert(ty), last.clone().convert(ty))
        };
        dims.iter().map(range).collect()
    }

    pub fn indices(&self, ranges: &[Range]) -> Vec<Expr> {
        ranges.iter().map(|range| Expr::variable(range.var, self.program)).collect()
    }
}

fn accumulators(body: &[Stmt]) -> BTreeSet<VarId> {
    let mut other_uses = HashMap::<VarId, i64>::new();
    each_access(body, &mut |var, _| *other_uses.entry(var).or_default() += 1);
    each_stmt(body, &mut |stmt| {
        if let StmtKind::Assign(target, value) = &stmt.kind {
            let mut first = value;
            while let ExprKind::Apply(Op::And | Op::Or, operands) = &first.kind {
                first = &operands[0];
            }
            if first.as_variable() == Some(target.var) {
                *other_uses.entry(target.var).or_default() -= 2;
            }
        }
    });
    other_uses.into_iter().filter(|(_, uses)| *uses == 0).map(|(var, _)| var).collect()
}
