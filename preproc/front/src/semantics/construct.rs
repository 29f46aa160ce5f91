//! Lists of statements, and the constructs that nest them: IF, DO and the parallel blocks.

use super::expression::{convert, is_ordered, mismatch};
use super::scope::Scope;
use super::{Checked, fail};
use crate::syntax::tree::{self, Condition, Kind, Loop, Statement};
use crate::{codes, limits};
use adetran_ir::*;

/// A loop or a parallel block around the current statement. Its labels are made when something jumps to them.
#[derive(Default)]
pub struct Enclosing {
    /// Where the construct starts, if it is a parallel block.
    pub block: Option<Span>,
    pub cycle: Option<Label>,
    pub exit: Option<Label>,
}

/// A DO loop with a real index: how often it runs, and the values that the index starts from and grows by.
pub struct RealRange {
    pub trips: Expr,
    pub first: Expr,
    pub step: Expr,
}

impl<'a> Scope<'a> {
    pub fn statements(&mut self, indices: std::ops::Range<usize>) {
        let mut index = indices.start;
        while index < indices.end {
            index = self.statement(index) + 1;
        }
    }

    /// Returns the index of the last statement that it took.
    fn statement(&mut self, index: usize) -> usize {
        let statement = &self.unit.statements[index];
        (self.span, self.expansion) = (statement.span, 0);
        self.place_label(index);
        let allowed = self.check_layer(statement);
        self.recover(allowed);
        let closer = self.unit.closers[index].unwrap_or(index);
        let lowered = match &statement.kind {
            Kind::Action(action) => self.action(action),
            Kind::IfThen(_) => return self.if_construct(index),
            Kind::Do(_, control) => self.do_loop(control, index + 1..closer + 1),
            Kind::Pdo(ranges) => self.pdo(ranges, index + 1..closer + 1),
            Kind::Pcast(ranges) => self.pcast(ranges, index + 1..closer + 1),
            Kind::Private(_) => fail(
                codes::MISPLACED,
                statement.span,
                "`private` must be the first statement of a `pdo`",
            ),
            Kind::Tuning(line) => {
                self.emit(StmtKind::Tuning(line.clone()));
                Ok(())
            }
            _ => Ok(()),
        };
        self.recover(lowered);
        closer
    }

    fn place_label(&mut self, index: usize) {
        let statement = &self.unit.statements[index];
        if let Some(label) =
            statement.label.filter(|label| self.labelled.get(&label.number) == Some(&index))
        {
            let label = self.numbered_label(label.number);
            self.out.push(StmtKind::Label(label).at(statement.span));
        }
    }

    pub fn numbered_label(&mut self, number: u32) -> Label {
        *self.labels.entry(number).or_insert_with(|| self.globals.program.labels.push(Some(number)))
    }

    pub fn check_layer(&self, statement: &Statement) -> Checked {
        if !statement.is_global || matches!(statement.kind, Kind::EndDo | Kind::EndIf) {
            return Ok(());
        }
        let what = if matches!(statement.kind, Kind::Pdo(_) | Kind::Pcast(_)) {
            "a parallel block"
        } else {
            "a G statement"
        };
        match self.enclosing.iter().find_map(|enclosing| enclosing.block) {
            Some(block) => Err(Diagnostic::error(
                codes::LAYER,
                statement.span,
                format!("{what} cannot stand inside a parallel block"),
            )
            .label(block, "the block starts here")
            .help("within a segment, use the plain `do`, `if`, `goto` and `call`")),
            None if self.is_global() => Ok(()),
            None => Err(Diagnostic::error(
                codes::LAYER,
                statement.span,
                format!("{what} belongs in a G unit"),
            )
            .label(self.unit.statements[0].span, "this unit is not one")
            .help("move it into a `gsubroutine`, and call that")),
        }
    }

    /// Lowers the branch that opens at `index` and those after it. Returns the index of the `endif`.
    fn if_construct(&mut self, index: usize) -> usize {
        let end = self.branches(index);
        self.place_label(end);
        end
    }

    fn branches(&mut self, index: usize) -> usize {
        let statement = &self.unit.statements[index];
        let Some(next) =
            self.unit.closers[index].filter(|_| !matches!(statement.kind, Kind::EndIf))
        else {
            return index;
        };
        let (Kind::IfThen(condition) | Kind::ElseIf(condition)) = &statement.kind else {
            self.statements(index + 1..next);
            return next;
        };
        (self.span, self.expansion) = (statement.span, 0);
        let test = self.condition(condition);
        let test = self.recover(test).unwrap_or(Expr::logical(true));
        let (then, ()) = self.capture(|scope| scope.statements(index + 1..next));
        let (otherwise, end) = self.capture(|scope| scope.branches(next));
        self.emit(StmtKind::If(test, then, otherwise));
        end
    }

    /// For `ifall` and `ifany`, emits the parallel test and returns its flag.
    pub fn condition(&mut self, condition: &'a Condition) -> Checked<Expr> {
        let Some((op, written)) = &condition.over else { return self.logical(&condition.test) };
        let mut ranges = Vec::new();
        for range in written {
            let ty = self.typing(&range.index).map_or(Type::INTEGER, |typing| typing.ty);
            let index =
                Variable { span: range.index.span, ..Variable::local(&range.index.text, ty, &[]) };
            let index = self.program().variables.push(index);
            ranges.push(self.parallel_range(index, range)?);
        }
        self.check_ranges(&ranges, written)?;
        let index = |(range, written): (&Range, &'a tree::Range)| {
            (
                written.index.text.as_str(),
                Ref { span: written.index.span, ..Ref::whole(range.var) }
                    .load(&self.globals.program),
            )
        };
        let bindings: Vec<_> = ranges.iter().zip(written).map(index).collect();
        let flag = self.temporary(
            if *op == Op::And { "all_hold" } else { "any_holds" },
            Type::LOGICAL,
            None,
        );
        self.store(flag.clone(), Expr::logical(*op == Op::And));
        let so_far = flag.clone().load(self.program());
        let (mut body, test) = self
            .capture(|scope| scope.with_bindings(bindings, |scope| scope.logical(&condition.test)));
        let combined =
            Expr::apply(*op, vec![so_far.clone(), convert(test?, Type::LOGICAL)], Type::LOGICAL);
        body.push(StmtKind::Assign(flag, combined).at(self.span));
        self.emit(StmtKind::Pdo(Box::new(Block { is_test: true, ..self.block(ranges, body) })));
        Ok(so_far)
    }

    fn unit_name(&self) -> String {
        self.entry.map(|header| header.name.text.clone()).unwrap_or_default()
    }

    fn block(&self, ranges: Vec<Range>, body: Vec<Stmt>) -> Block {
        let unit = self.unit_name();
        Block {
            unit,
            ranges,
            body,
            is_test: false,
            declared_private: Vec::new(),
            scratch: Vec::new(),
            direction: None,
            assigned: Vec::new(),
        }
    }

    /// Returns the body, and the label that `exit` jumps to.
    fn loop_body(
        &mut self,
        indices: std::ops::Range<usize>,
        block: Option<Span>,
    ) -> (Vec<Stmt>, Option<Label>) {
        self.enclosing.push(Enclosing { block, ..Enclosing::default() });
        let (mut body, ()) = self.capture(|scope| scope.statements(indices));
        let Enclosing { cycle, exit, .. } = self.enclosing.pop().unwrap_or_default();
        body.extend(cycle.map(|label| StmtKind::Label(label).at(self.span)));
        (body, exit)
    }

    fn do_loop(&mut self, control: &'a Loop, indices: std::ops::Range<usize>) -> Checked {
        let (mut body, mut exit) = self.loop_body(indices, None);
        let kind = match control {
            Loop::Forever => StmtKind::While(Expr::logical(true), body),
            Loop::While(test) => match self.capture(|scope| scope.logical(test)) {
                (ahead, test) if ahead.is_empty() => StmtKind::While(test?, body),
                (mut ahead, test) => {
                    let leave =
                        StmtKind::Goto(*exit.get_or_insert_with(|| self.program().new_label()))
                            .at(self.span);
                    ahead.push(StmtKind::If(!test?, vec![leave], Vec::new()).at(self.span));
                    ahead.append(&mut body);
                    StmtKind::While(Expr::logical(true), ahead)
                }
            },
            Loop::Counted(range) => {
                let index = self.scalar_named(&range.index)?;
                self.check_index_kept(&index, &body)?;
                if self.program()[index.var].ty.is_integer() {
                    StmtKind::Do(self.range(index.var, range)?, body)
                } else {
                    let RealRange { trips, first, step } = self.real_range(&index, range)?;
                    self.store(index.clone(), first);
                    let next = index.clone().load(self.program()) + step;
                    body.push(StmtKind::Assign(index, next).at(self.span));
                    StmtKind::Do(
                        Range::new(
                            self.program().new_scalar("trip", Type::INTEGER),
                            Expr::integer(1),
                            trips,
                        ),
                        body,
                    )
                }
            }
        };
        self.emit(kind);
        exit.into_iter().for_each(|label| self.emit(StmtKind::Label(label)));
        Ok(())
    }

    fn check_index_kept(&self, index: &Ref, body: &[Stmt]) -> Checked {
        match super::layers::assignment_to(body, |var| var == index.var) {
            Some((_, span)) => {
                let message = format!(
                    "`{}` is assigned inside the loop that it indexes",
                    self.globals.program[index.var].name
                );
                Err(Diagnostic::error(codes::LOOP, span, message)
                    .label(index.span, "the loop's index"))
            }
            None => Ok(()),
        }
    }

    fn limits(&mut self, range: &'a tree::Range, ty: Type) -> Checked<[Expr; 3]> {
        let (first, last) = (self.ordered(&range.first)?, self.ordered(&range.last)?);
        let step = convert(
            range.step.as_ref().map_or(Ok(Expr::integer(1)), |step| self.ordered(step))?,
            ty,
        );
        if step == Expr::number(0, ty) {
            return fail(codes::LOOP, range.index.span, "the step of this loop is zero");
        }
        Ok([convert(first, ty), convert(last, ty), step])
    }

    pub fn range(&mut self, var: VarId, range: &'a tree::Range) -> Checked<Range> {
        let ty = self.program()[var].ty;
        let [first, last, step] = self.limits(range, ty)?;
        Ok(Range { var, first, last, step })
    }

    pub fn real_range(&mut self, index: &Ref, range: &'a tree::Range) -> Checked<RealRange> {
        let ty = self.program()[index.var].ty;
        if !is_ordered(ty) {
            return Err(mismatch("an integer or a real index", ty, index.span));
        }
        let [first, last, step] = self.limits(range, ty)?;
        let (first, step) = (self.keep("first", first, None), self.keep("step", step, None));
        let steps = self.keep("steps", (last - first.clone()) / step.clone(), None);
        let is_empty = Expr::binary(Op::Less, steps.clone(), Expr::number(0, ty));
        let trips = Expr::select(is_empty, Expr::integer(0), convert(steps, Type::INTEGER) + 1);
        Ok(RealRange { trips, first, step })
    }

    fn parallel_range(&mut self, var: VarId, range: &'a tree::Range) -> Checked<Range> {
        if !self.program()[var].ty.is_integer() {
            return fail(
                codes::RANGES,
                range.index.span,
                format!("the parallel index {} must be an integer", range.index),
            );
        }
        self.range(var, range)
    }

    fn parallel_ranges(&mut self, written: &'a [tree::Range]) -> Checked<Vec<Range>> {
        let lower = |range: &'a tree::Range| {
            let index = self.scalar_named(&range.index)?;
            self.parallel_range(index.var, range)
        };
        let ranges = written.iter().map(lower).collect::<Checked<Vec<_>>>()?;
        self.check_ranges(&ranges, written)?;
        Ok(ranges)
    }

    fn check_ranges(&self, ranges: &[Range], written: &[tree::Range]) -> Checked {
        if let Some(excess) = written.get(limits::RANK) {
            return fail(
                codes::LIMIT,
                excess.index.span,
                format!("the block has more than {} ranges", limits::RANK),
            );
        }
        let name = |var: VarId| &self.globals.program[var].name;
        for (position, (range, written)) in ranges.iter().zip(written).enumerate() {
            if ranges[..position].iter().any(|earlier| name(earlier.var) == name(range.var)) {
                return fail(
                    codes::RANGES,
                    written.index.span,
                    format!("{} is the index of two ranges", written.index),
                );
            }
            let is_other_index = |var| {
                ranges.iter().any(|other| other.var != range.var && name(other.var) == name(var))
            };
            if [&range.first, &range.last, &range.step]
                .iter()
                .any(|bound| bound.mentions(is_other_index))
            {
                let message =
                    format!("the range of {} depends on another index of the block", written.index);
                let error = Diagnostic::error(codes::RANGES, written.index.span, message);
                return Err(error
                    .help("cover the whole rectangle, or make the outer index that of a `gdo`"));
            }
        }
        Ok(())
    }

    fn pdo(&mut self, written: &'a [tree::Range], mut indices: std::ops::Range<usize>) -> Checked {
        let ranges = self.parallel_ranges(written);
        let mut declared_private = Vec::new();
        let unit = self.unit;
        let is_tuning = |index: &usize| matches!(unit.statements[*index].kind, Kind::Tuning(_));
        while let Some(first) = indices.clone().find(|index| !is_tuning(index))
            && let Kind::Private(names) = &unit.statements[first].kind
        {
            self.statements(indices.start..first);
            self.each(names, |scope, name| {
                declared_private.push(scope.private(name)?);
                Ok(())
            });
            indices.start = first + 1;
        }
        let (body, _) = self.loop_body(indices, Some(self.span));
        self.emit(StmtKind::Pdo(Box::new(Block { declared_private, ..self.block(ranges?, body) })));
        Ok(())
    }

    fn private(&mut self, name: &'a tree::Name) -> Checked<VarId> {
        let var = self.variable(name)?;
        if self.program()[var].is_segment_array() {
            return Err(self
                .misused(name, "replicated data")
                .help("each segment already has its own part of a segment array"));
        }
        Ok(var)
    }

    fn pcast(&mut self, written: &'a [tree::Range], indices: std::ops::Range<usize>) -> Checked {
        let ranges = self.parallel_ranges(written);
        let (mut body, _) = self.loop_body(indices, Some(self.span));
        body.retain(|stmt| !matches!(stmt.kind, StmtKind::Tuning(_)));
        self.emit(StmtKind::Pcast(Box::new(Pcast {
            unit: self.unit_name(),
            ranges: ranges?,
            body,
            independent: false,
            views: Vec::new(),
        })));
        Ok(())
    }
}
