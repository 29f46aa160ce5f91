//! Moves the loop over segments inside the loops along them, so that one segment goes to each vector element.
//!
//! Loops and IFs that are the same for all segments stay outside. Each run of other statements gets a loop over the
//! segments, and the private variables that carry values between runs get a subscript for the segment.

use super::block::{Nest, last_index, runs};
use super::combine::Parts;
use super::lowering::Lowering;
use adetran_ir::{Block, Expr, Interval, Op, Operand, OperandMut, Range, Stmt, StmtKind, VarId};
use adetran_ir::{any_stmt, each_operand, each_operand_mut};
use adetran_kernels::Variation;
use adetran_kernels::build::{min, when};
use adetran_kernels::usage::{Variables, exposed, written};
use std::collections::BTreeMap;

/// The elements in the VPP500's longest vector registers.
const LONGEST_STRIP: u64 = 2048;
/// What the expanded variables of one block may take on each PE.
const MOST_EXPANDED_BYTES: u64 = 32 << 20;

/// How the segments go through the vector loops.
struct Lanes {
    /// The loop over strips of segments, unless one strip is known to hold them all.
    strips: Option<Range>,
    range: Range,
    /// The bounds of an expanded variable's new subscript, its value, and its value for the last segment.
    bounds: Interval,
    subscript: Expr,
    last_subscript: Expr,
}

impl Lowering {
    /// `None` if no loop would stay outside, or if the body does not allow it.
    pub fn vectorize(
        &mut self,
        block: &Block,
        nest: &Nest,
        position: usize,
        body: &[Stmt],
        parts: &mut Parts,
    ) -> Option<Vec<Stmt>> {
        let range = &nest.ranges[position];
        let holders: Variables = parts.last_values.values().map(|(holder, _)| *holder).collect();
        let mut seeds = written(body);
        seeds.retain(|var| self.program[*var].is_array() && !parts.privates.contains_key(var));
        seeds.extend(self.layout.copies.values().map(|copy| copy.local).chain([range.var]));
        seeds.extend(holders.iter().chain(&parts.accumulators));
        let variation = Variation::of(&self.program, body, seeds);
        if !has_outer_loop(&variation, body) || !self.may_distribute(body, parts) {
            return None;
        }

        let mut expanded = holders;
        distribute(&variation, body.to_vec(), &mut |run| {
            expanded.extend(exposed(&run));
            run
        });
        expanded.retain(|var| parts.privates.contains_key(var) && variation.varying.contains(var));
        let lanes = self.lanes(block, range, position)?;
        let bytes = expanded
            .iter()
            .try_fold(0, |sum: u64, var| sum.checked_add(self.program[*var].bytes()?))?;
        let mut expands_an_index = false;
        each_operand(body, &mut |operand| {
            expands_an_index |= matches!(operand, Operand::Index(var) if expanded.contains(var))
        });
        if expands_an_index || bytes.saturating_mul(lanes.bounds.len()) > MOST_EXPANDED_BYTES {
            return None;
        }

        let mut presets = Vec::new();
        let mut arrays = BTreeMap::new();
        for var in expanded {
            let array = self.companion(var, "_v");
            self.program[array].dims.insert(0, lanes.bounds.into());
            arrays.insert(var, array);
            if parts.privates[&var] {
                let segments = lanes.range.clone();
                presets.extend(self.each_element(var, |this, at| {
                    let copy = this.store(
                        array,
                        &[std::slice::from_ref(&lanes.subscript), at].concat(),
                        this.element(var, at),
                    );
                    this.vector_loop(nest, position, segments, vec![copy])
                }));
            }
        }
        for (holder, lane) in parts.last_values.values_mut() {
            (*holder, *lane) = (arrays[holder], vec![lanes.last_subscript.clone()]);
        }
        let mut loops = distribute(&variation, body.to_vec(), &mut |mut run| {
            each_operand_mut(&mut run, &mut |operand| {
                if let OperandMut::Place(place, _) = operand
                    && let Some(array) = arrays.get(&place.var)
                {
                    place.var = *array;
                    place.subscripts.insert(0, lanes.subscript.clone());
                }
            });
            self.vector_loop(nest, position, lanes.range.clone(), run)
        });
        loops.splice(0..0, presets);
        Some(match lanes.strips {
            Some(strips) => Stmt::nest([strips], loops, self.span),
            None => when(runs(range), loops, self.span),
        })
    }

    fn vector_loop(
        &mut self,
        nest: &Nest,
        position: usize,
        range: Range,
        body: Vec<Stmt>,
    ) -> Vec<Stmt> {
        if position == nest.spread {
            self.spread(nest.partition, range, body, Vec::new())
        } else {
            Stmt::nest([range], body, self.span)
        }
    }

    /// Segments may take turns only if no temporary carries an accumulator, and no private variable has two names.
    fn may_distribute(&self, body: &[Stmt], parts: &Parts) -> bool {
        let named = crate::outline::free_variables(&self.program, body);
        let has_alias = |var: &VarId| {
            named.iter().any(|other| other != var && self.program.overlap(*var, *other))
        };
        let mut carries = |stmt: &Stmt| {
            matches!(&stmt.kind, StmtKind::Assign(target, value)
                if value.mentions(|var| var != target.var && parts.accumulators.contains(&var)))
        };
        !any_stmt(body, &mut carries) && !parts.privates.keys().any(has_alias)
    }

    fn lanes(&mut self, block: &Block, range: &Range, position: usize) -> Option<Lanes> {
        let index = self.load(range.var);
        let longest = block.direction.as_ref().map_or(LONGEST_STRIP, |direction| {
            self.axis_indices(&direction.region, direction.range_axes[position]).len()
        });
        if let Some((first, last)) = range.first.as_integer().zip(range.last.as_integer()) {
            let bounds = Interval::new(first.min(last), first.max(last));
            if bounds.len() <= longest {
                return Some(Lanes {
                    strips: None,
                    range: range.clone(),
                    bounds,
                    subscript: index,
                    last_subscript: last_index(range),
                });
            }
        }
        let step =
            range.step.as_integer().filter(|step| (1..=longest as i64).contains(&step.abs()))?;
        let ty = range.first.ty;
        let strip = self.helper("strip", ty);
        let start = self.load(strip);
        // A whole number of steps, with their sign.
        let width = (longest as i64 + step.abs() - 1) / step.abs() * step;
        let reach = width - step;
        let (end, last) = ((start.clone() + reach).convert(ty), range.last.clone());
        let end = if step > 0 { min(end, last) } else { Expr::binary(Op::Max, end, last) };
        Some(Lanes {
            strips: Some(Range { var: strip, step: Expr::number(width, ty), ..range.clone() }),
            range: Range { first: start.clone(), last: end, ..range.clone() },
            bounds: Interval::new(reach.min(0), reach.max(0)),
            subscript: index - start,
            last_subscript: (last_index(range) - range.first.clone()) % width,
        })
    }
}

/// Whether all segments go the same way through the statement itself.
fn is_uniform(variation: &Variation, stmt: &Stmt) -> bool {
    match &stmt.kind {
        StmtKind::Do(range, _) => !variation.range_varies(range),
        StmtKind::If(condition, ..) => !variation.varies(condition),
        StmtKind::Assign(target, _) => !variation.varying.contains(&target.var),
        _ => false,
    }
}

fn has_outer_loop(variation: &Variation, stmts: &[Stmt]) -> bool {
    stmts.iter().filter(|stmt| is_uniform(variation, stmt)).any(|stmt| {
        matches!(stmt.kind, StmtKind::Do(..))
            || stmt.bodies().any(|body| has_outer_loop(variation, body))
    })
}

/// Replaces each run of statements that differ between segments by what `enclose` makes of it.
fn distribute(
    variation: &Variation,
    stmts: Vec<Stmt>,
    enclose: &mut dyn FnMut(Vec<Stmt>) -> Vec<Stmt>,
) -> Vec<Stmt> {
    let (mut out, mut run) = (Vec::new(), Vec::new());
    for mut stmt in stmts {
        if !is_uniform(variation, &stmt) {
            run.push(stmt);
            continue;
        }
        // Tuning lines stay with the statement that they stand before.
        let tuning =
            run.iter().rev().take_while(|stmt| matches!(stmt.kind, StmtKind::Tuning(_))).count();
        let tuning = run.split_off(run.len() - tuning);
        if !run.is_empty() {
            out.extend(enclose(std::mem::take(&mut run)));
        }
        for body in stmt.bodies_mut() {
            *body = distribute(variation, std::mem::take(body), enclose);
        }
        out.extend(tuning.into_iter().chain([stmt]));
    }
    if !run.is_empty() {
        out.extend(enclose(run));
    }
    out
}
