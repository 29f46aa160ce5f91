//! Reads and writes: expressions, assignments and calls.

use super::values::{Builder, State};
use super::{Access, History, Mode, NodeKind, Ssa, Value};
use crate::linear::Linear;
use adetran_ir::{Argument, Call, Callee, Expr, ExprKind, Op, Operand, Ref, Span, Type, VarId};
use std::collections::BTreeSet;

impl Builder<'_> {
    pub fn history(&mut self, var: VarId) -> &mut History {
        if !self.ssa.histories.contains_key(&var) {
            let entry = self.node(NodeKind::Entry, self.ssa.program[var].ty);
            self.ssa.nodes[entry].scope = Ssa::ALL;
            let slot = self.entries.len();
            self.entries.push((var, entry));
            self.ssa
                .histories
                .insert(var, History { slot, versions: vec![entry], ..History::default() });
        }
        self.ssa.histories.entry(var).or_default()
    }

    pub fn version_in(&self, state: &State, slot: usize) -> Value {
        state.versions.get(slot).copied().unwrap_or(self.entries[slot].1)
    }

    pub fn version(&mut self, var: VarId) -> Value {
        let slot = self.history(var).slot;
        self.version_in(&self.state, slot)
    }

    pub fn set_version(&mut self, var: VarId, version: Value) {
        let slot = self.history(var).slot;
        let missing = self.entries.iter().take(slot + 1).skip(self.state.versions.len());
        self.state.versions.extend(missing.map(|(_, entry)| *entry));
        self.state.versions[slot] = version;
    }

    /// Gives a canonical variable a new version.
    pub fn define(&mut self, var: VarId, kind: NodeKind) -> Value {
        let version = self.node(kind, self.ssa.program[var].ty);
        self.history(var).versions.push(version);
        self.set_version(var, version);
        version
    }

    /// Evaluates an expression whose value matters other than by being stored.
    pub fn used(&mut self, expr: &Expr) -> Value {
        let value = self.value(expr);
        self.ssa.uses.push((value, self.span));
        value
    }

    pub fn value(&mut self, expr: &Expr) -> Value {
        match &expr.kind {
            ExprKind::Constant(constant) => self.constant(constant, expr.ty),
            ExprKind::Load(place) => self.read(place),
            ExprKind::Apply(Op::InBounds(_), operands) => {
                operands[1..].iter().for_each(|limit| _ = self.used(limit));
                self.value(&operands[0])
            }
            ExprKind::Apply(op, operands) => {
                let operands = operands.iter().map(|operand| self.value(operand)).collect();
                self.apply(*op, operands, expr.ty)
            }
            ExprKind::Call(call) => {
                self.call(call);
                self.node(NodeKind::Unknown, expr.ty)
            }
        }
    }

    fn read(&mut self, place: &Ref) -> Value {
        let subscripts = self.subscripts(place);
        let version = self.version(self.ssa.summaries.canonical(place.var));
        if matches!(self.ssa.nodes[version].kind, NodeKind::Index) {
            return version;
        }
        self.touch(place.var, Mode::Read, subscripts.clone(), None, place.span);
        let ty = self.ssa.program[place.var].ty;
        if place.substring.is_some() {
            self.ssa.uses.push((version, self.span));
            self.node(NodeKind::Unknown, ty)
        } else if subscripts.is_empty() {
            version
        } else {
            self.load(version, subscripts, ty)
        }
    }

    pub fn assign(&mut self, target: &Ref, value: Value) {
        let subscripts = self.subscripts(target);
        let mode = if target.substring.is_some() { Mode::MayWrite } else { Mode::Write };
        self.touch(target.var, mode, subscripts, Some(value), target.span);
    }

    /// Gives a scalar a value of which nothing is known.
    pub fn overwrite(&mut self, var: VarId) {
        self.touch(var, Mode::Write, Vec::new(), None, self.span);
    }

    /// An operand of an I/O statement or the like.
    pub fn operand(&mut self, operand: Operand<'_>) {
        match operand {
            Operand::Value(value) => _ = self.used(value),
            Operand::Place(place, access) => {
                let subscripts = self.subscripts(place);
                let reads = access == adetran_ir::Access::Read;
                self.pass(place, subscripts, (reads, !reads));
            }
            Operand::Index(var) => self.overwrite(*var),
        }
    }

    pub fn call(&mut self, call: &Call) {
        let (program, summaries) = (self.ssa.program, self.ssa.summaries);
        self.actions += 1;
        let mut places = Vec::new();
        for (position, argument) in call.arguments.iter().enumerate() {
            let (place, open): (&Ref, Vec<usize>) = match argument {
                Argument::Procedure(_) => continue,
                Argument::Value(value) => {
                    self.used(value);
                    continue;
                }
                Argument::Place(place) => {
                    let is_scalar = matches!(call.callee, Callee::Defined(id)
                        if program[id].parameters.get(position).is_some_and(|var| !program[*var].is_array()));
                    (place, (0..place.subscripts.len()).filter(|_| !is_scalar).collect())
                }
                Argument::Section { start, extents } => {
                    extents.iter().for_each(|(_, last)| _ = self.used(last));
                    (start, extents.iter().map(|(dim, _)| *dim).collect())
                }
            };
            let mut subscripts = self.subscripts(place);
            open.into_iter().for_each(|dim| subscripts[dim] = self.any_subscript());
            places.push((place, subscripts, summaries.argument_use(program, call, position)));
        }
        let effects = summaries.side_effects(program, call);
        for (mode, variables) in [(Mode::Read, effects.reads), (Mode::MayWrite, effects.writes)] {
            for (place, subscripts, (reads, writes)) in &places {
                let is_read = mode == Mode::Read;
                self.pass(place, subscripts.clone(), (*reads && is_read, *writes && !is_read));
            }
            for var in self.canonical(variables) {
                self.record_whole(var, var, mode, call.span);
            }
        }
    }

    pub fn canonical(&self, variables: impl IntoIterator<Item = VarId>) -> BTreeSet<VarId> {
        variables.into_iter().map(|var| self.ssa.summaries.canonical(var)).collect()
    }

    fn pass(&mut self, place: &Ref, subscripts: Vec<Linear>, (reads, writes): (bool, bool)) {
        let version = self.version(self.ssa.summaries.canonical(place.var));
        if reads && !matches!(self.ssa.nodes[version].kind, NodeKind::Index) {
            self.ssa.uses.push((version, self.span));
            self.touch(place.var, Mode::Read, subscripts.clone(), None, place.span);
        }
        if writes {
            self.touch(place.var, Mode::MayWrite, subscripts, None, place.span);
        }
    }

    fn any_subscript(&mut self) -> Linear {
        let value = self.node(NodeKind::Unknown, Type::LONG);
        self.form(value).clone()
    }

    /// One for each dimension, also of a whole array.
    fn subscripts(&mut self, place: &Ref) -> Vec<Linear> {
        place.substring.iter().flat_map(|ends| ends.iter()).for_each(|end| _ = self.used(end));
        let rank = self.ssa.program[place.var].dims.len();
        let subscript = |dim| match place.subscripts.get(dim) {
            Some(subscript) => {
                let value = self.used(subscript);
                self.form(value).clone()
            }
            None => self.any_subscript(),
        };
        (0..rank).map(subscript).collect()
    }

    /// Accesses a variable, and some part of each one that overlaps it.
    fn touch(
        &mut self,
        name: VarId,
        mode: Mode,
        subscripts: Vec<Linear>,
        value: Option<Value>,
        span: Span,
    ) {
        let summaries = self.ssa.summaries;
        let var = summaries.canonical(name);
        self.record(var, name, mode, subscripts, value, span);
        for &other in summaries.overlays(var) {
            if summaries.canonical(other) == other {
                let mode = if mode == Mode::Read { mode } else { Mode::MayWrite };
                self.record_whole(other, name, mode, span);
            }
        }
    }

    pub fn record_whole(&mut self, var: VarId, name: VarId, mode: Mode, span: Span) {
        let subscripts = self.subscripts(&Ref::whole(var));
        if mode == Mode::Read {
            let version = self.version(var);
            self.ssa.uses.push((version, span));
        }
        self.record(var, name, mode, subscripts, None, span);
    }

    fn record(
        &mut self,
        var: VarId,
        name: VarId,
        mode: Mode,
        subscripts: Vec<Linear>,
        value: Option<Value>,
        span: Span,
    ) {
        let (old, access) = (self.version(var), self.ssa.accesses.len());
        self.history(var).accesses.push(access);
        self.ssa.accesses.push(Access {
            var,
            name,
            mode,
            subscripts,
            version: old,
            position: self.ssa.nodes.next_key(),
            straight: self.straight,
            path: self.state.path,
            scope: self.scope,
            span: if span == Span::default() { self.span } else { span },
        });
        if mode != Mode::Read {
            let value =
                value.unwrap_or_else(|| self.node(NodeKind::Unknown, self.ssa.program[var].ty));
            let version = self.define(var, NodeKind::Store { old, access, value });
            // A character value is cut or padded as it is stored.
            if self.ssa.replaces(access) && self.ssa.program[var].ty != Type::Character {
                self.ssa.nodes[version].form = self.form(value).clone();
            }
        }
    }
}
