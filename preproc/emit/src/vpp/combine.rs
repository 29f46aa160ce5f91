//! The replicated variables that a block assigns: what each PE or segment starts from, and how the PEs agree after.

use super::block::Nest;
use super::directive::reduction;
use super::lowering::Lowering;
use crate::codes::ASSUMED_SIZE_SENT;
use adetran_ir::{
    Access, Block, Expr, Kind, Op, Operand, Range, Ref, Start, Stmt, StmtKind, Type, VarId,
};
use adetran_ir::{Diagnostic, each_operand, rename_variables, rewrite_stmts};
use adetran_kernels::build::when;
use std::collections::BTreeMap;

/// What surrounds a block's body.
#[derive(Default)]
pub struct Parts {
    pub before: Vec<Stmt>,
    /// For the END SPREAD of the block's loop if it has a single one, and else for one of their own.
    pub reductions: Vec<(Op, VarId)>,
    /// The variables that each segment has for itself, with whether it reads what they held at `pdo`.
    pub privates: BTreeMap<VarId, bool>,
    /// For each variable that gets a last value, where the last segment leaves it: a variable and leading subscripts.
    pub last_values: BTreeMap<VarId, (VarId, Vec<Expr>)>,
    /// The variables that gather something from all of a PE's segments.
    pub accumulators: Vec<VarId>,
    /// Each PE's variable, and the array with a last subscript for each PE that tells the others of it.
    tables: Vec<(VarId, VarId)>,
    /// Follows each PE's entries in the tables.
    resets: Vec<Stmt>,
    /// Runs for each PE, once all tables are known everywhere.
    merges: Vec<Stmt>,
    after: Vec<Stmt>,
    open_segment: Vec<Stmt>,
    close_segment: Vec<Stmt>,
    renamed: BTreeMap<VarId, VarId>,
}

/// The dimension in which every element that `body` writes has the bare subscript `index`.
pub fn sliced_dimension(body: &[Stmt], array: VarId, index: VarId) -> Option<usize> {
    let mut writes: Vec<&Ref> = Vec::new();
    each_operand(body, &mut |operand| match *operand {
        Operand::Place(place, Access::Write) if place.var == array => writes.push(place),
        _ => {}
    });
    let is_bare = |place: &Ref, dimension: usize| {
        place.subscripts.get(dimension).and_then(Expr::as_variable) == Some(index)
    };
    (0..writes.first()?.subscripts.len())
        .find(|dimension| writes.iter().all(|place| is_bare(place, *dimension)))
}

impl Lowering {
    /// Rewrites the body so that its segments may run on any PE in any order.
    pub fn share_variables(&mut self, block: &mut Block, nest: &Nest) -> Parts {
        let mut parts = Parts::default();
        let body = &mut block.body;
        for &(var, ref kind) in &block.assigned {
            match *kind {
                Kind::Private { start, last_value } => {
                    let is_restored = block.declared_private.contains(&var);
                    self.private(var, start, last_value, is_restored, &mut parts);
                }
                Kind::Collected => self.collected(var, nest, body, &mut parts),
                Kind::Reduction(op) => self.reduction(var, op, &mut parts),
                Kind::Extreme { comparison, ref companions } => {
                    self.extreme(var, comparison, companions, nest, body, &mut parts)
                }
                Kind::Companion(_) => {}
            }
        }
        rename_variables(body, &|var| parts.renamed.get(&var).copied().unwrap_or(var));
        body.splice(0..0, parts.open_segment.drain(..));
        body.append(&mut parts.close_segment);
        parts
    }

    /// All that follows the block's loops.
    pub fn combine(&mut self, nest: &Nest, parts: Parts) -> Vec<Stmt> {
        let (mut out, mut entries, mut fetches) = (Vec::new(), Vec::new(), Vec::new());
        let (partition, pes) = (self.each_pe_partition(), self.pe_range());
        for &(var, table) in &parts.tables {
            entries.extend(self.each_element(var, |this, at| {
                vec![this.store(
                    table,
                    &[at, &[this.load(pes.var)]].concat(),
                    this.element(var, at),
                )]
            }));
        }
        entries.extend(parts.resets);
        if entries.is_empty() && !parts.reductions.is_empty() {
            entries.push(self.comment("this loop only carries the reductions".into()));
        }
        if !entries.is_empty() {
            out.extend(self.spread(partition, pes.clone(), entries, parts.reductions));
        }
        for (var, table) in parts.tables {
            out.extend(self.unify(table, self.program[var].dims.len(), partition));
        }
        out.extend(
            (!parts.merges.is_empty()).then(|| StmtKind::Do(pes, parts.merges).at(self.span)),
        );
        out.extend(parts.after);
        for (&var, (holder, lane)) in
            parts.last_values.iter().filter(|(var, (holder, _))| *var != holder)
        {
            fetches
                .extend(self.define(var, |this, at| this.element(*holder, &[lane, at].concat())));
        }
        out.extend(self.last_values(nest, fetches, parts.last_values.into_keys().collect()));
        out
    }

    fn private(
        &mut self,
        var: VarId,
        start: Start,
        last_value: bool,
        is_restored: bool,
        parts: &mut Parts,
    ) {
        let own = if is_restored || start == Start::Copied {
            self.rename(var, "_own", parts)
        } else {
            var
        };
        match start {
            Start::Copied => parts.open_segment.extend(self.copy(own, var)),
            Start::Preset if own != var => parts.before.extend(self.copy(own, var)),
            Start::Zero => parts
                .open_segment
                .extend(self.define(own, |this, _| Expr::number(0, this.program[var].ty))),
            Start::Preset | Start::Anything => {}
        }
        parts.privates.insert(own, start == Start::Preset);
        parts.last_values.extend(last_value.then_some((var, (own, Vec::new()))));
    }

    fn rename(&mut self, var: VarId, suffix: &str, parts: &mut Parts) -> VarId {
        let own = self.companion(var, suffix);
        parts.renamed.insert(var, own);
        own
    }

    /// Returns the table. Its last subscript is the variable of [`Lowering::pe_range`] in `merges`.
    fn publish(
        &mut self,
        var: VarId,
        parts: &mut Parts,
    ) -> impl Fn(&Self, &[Expr]) -> Expr + use<> {
        let (table, pe) = (self.companion(var, "_of_pe"), self.pe_range().var);
        let pes = self.pe_numbers();
        self.program[table].dims.push(pes.into());
        parts.tables.push((var, table));
        move |this, at| this.element(table, &[at, &[this.load(pe)]].concat())
    }

    /// Where each PE writes whole slices, UNIFY does it all. Otherwise each PE marks the elements that it writes.
    fn collected(&mut self, var: VarId, nest: &Nest, body: &mut Vec<Stmt>, parts: &mut Parts) {
        let sliced = sliced_dimension(body, var, nest.ranges[nest.spread].var);
        if let Some(dimension) =
            sliced.filter(|_| self.layout.partitions[nest.partition.0].indices.is_some())
        {
            return parts.after.extend(self.unify(var, dimension, nest.partition));
        }
        let array = &self.program[var];
        if array.dims.iter().any(|dim| dim.upper.is_none()) {
            let message = format!("the PEs must share `{}`, whose size is not known", array.name);
            let error = Diagnostic::error(ASSUMED_SIZE_SENT, array.span, message);
            return self.errors.push(
                error.label(self.span, "assigned in this block").help("declare its last bound"),
            );
        }
        let marks = self.companion(var, "_set");
        (self.program[marks].ty, self.program[marks].length) = (Type::LOGICAL, None);
        parts.before.extend(self.define(marks, |_, _| Expr::logical(false)));
        rewrite_stmts(body, &mut |stmt, list| {
            if let StmtKind::Assign(target, _) = &stmt.kind
                && target.var == var
            {
                list.push(self.store(marks, &target.subscripts, Expr::logical(true)));
            }
            list.push(stmt);
        });
        let (value, is_set) = (self.publish(var, parts), self.publish(marks, parts));
        parts.merges.extend(self.each_element(var, |this, at| {
            when(is_set(this, at), vec![this.store(var, at, value(this, at))], this.span)
        }));
    }

    /// A PE's part starts from the identity, so that the old value enters once.
    fn reduction(&mut self, var: VarId, op: Op, parts: &mut Parts) {
        if let Op::Max | Op::Min = op {
            parts.accumulators.push(var);
            return parts.reductions.push((op, var));
        }
        let part = self.rename(var, "_part", parts);
        parts.accumulators.push(part);
        let clear = self.define(part, |this, _| Expr::identity(op, this.program[var].ty));
        parts.before.extend(clear.clone());
        let combined =
            |this: &Self, at: &[Expr], other| Expr::binary(op, this.element(var, at), other);
        if reduction(op).is_some() {
            parts.reductions.push((op, part));
            parts
                .after
                .extend(self.define(var, |this, at| combined(this, at, this.element(part, at))));
        } else {
            let value = self.publish(part, parts);
            // Without the directives one PE makes all the entries, and its part must count once.
            parts.resets.extend(clear);
            parts.merges.extend(self.define(var, |this, at| combined(this, at, value(this, at))));
        }
    }

    /// Each segment looks for something better than the old value. Its number in the sequential order, or 0 if it
    /// finds nothing, settles ties first on its PE and then between PEs.
    fn extreme(
        &mut self,
        var: VarId,
        comparison: Op,
        companions: &[VarId],
        nest: &Nest,
        body: &mut Vec<Stmt>,
        parts: &mut Parts,
    ) {
        let number = self.program.new_scalar("segment", Type::LONG);
        let found = self.program.new_scalar("found_in", Type::LONG);
        parts.before.push(self.set(found, Expr::integer(0)));
        let members = [&[var, found], companions].concat();
        let mut owns = Vec::new();
        let mut bests = Vec::new();
        for &member in &members {
            let (own, best) = (self.rename(member, "_own", parts), self.companion(member, "_best"));
            parts.before.extend(self.copy(best, member));
            parts.open_segment.extend(self.copy(own, member));
            parts.privates.insert(own, false);
            owns.push(own);
            bests.push(best);
        }
        parts.privates.insert(number, false);
        parts.open_segment.push(self.set(number, self.segment_number(&nest.ranges)));
        rewrite_stmts(body, &mut |stmt, list| {
            if matches!(&stmt.kind, StmtKind::Assign(target, _) if target.var == var) {
                list.push(self.set(found, self.load(number)));
            }
            list.push(stmt);
        });
        parts.accumulators.extend(&bests);
        let update =
            self.keep_better(comparison, &bests, |this, member, at| this.element(owns[member], at));
        parts.close_segment.extend(update);
        let tables: Vec<_> = bests.iter().map(|best| self.publish(*best, parts)).collect();
        parts.merges.extend(
            self.keep_better(comparison, &members, |this, member, at| tables[member](this, at)),
        );
    }

    /// `kept` holds a value, the number of the segment that found it, and companions; `offered` gives their rivals.
    fn keep_better(
        &mut self,
        comparison: Op,
        kept: &[VarId],
        offered: impl Fn(&Self, usize, &[Expr]) -> Expr,
    ) -> Vec<Stmt> {
        let (strict, tie) = match comparison {
            Op::GreaterEqual => (Op::Greater, Op::Greater),
            Op::LessEqual => (Op::Less, Op::Greater),
            strict => (strict, Op::Less),
        };
        let compare = |op, member: usize| {
            Expr::binary(op, offered(self, member, &[]), self.load(kept[member]))
        };
        let wins_tie = Expr::binary(Op::And, compare(Op::Equal, 0), compare(tie, 1));
        let is_better = Expr::binary(Op::Or, compare(strict, 0), wins_tie);
        let updates = kept
            .iter()
            .enumerate()
            .flat_map(|(member, var)| self.define(*var, |this, at| offered(this, member, at)));
        when(is_better, updates.collect(), self.span)
    }

    /// Counted from 1 in the sequential order.
    fn segment_number(&self, ranges: &[Range]) -> Expr {
        let before = ranges.iter().rev().fold(None, |outer: Option<Expr>, range| {
            let position = ((self.load(range.var) - range.first.clone()) / range.step.clone())
                .convert(Type::LONG);
            Some(outer.map_or(position.clone(), |outer| outer * range.trips() + position))
        });
        before.unwrap_or(Expr::integer(0)) + 1
    }
}
