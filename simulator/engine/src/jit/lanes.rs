//! A tile's lane loops, and the small lane arrays that can live in vector registers.

use super::linear::Linear;
use super::loops::{UNROLLED_SIZE, size};
use super::translator::{Known, Translator};
use crate::survey::KernelSite;
use adetran_ir::{
    Interval, Lanes, Operand, Program, Ref, Stmt, StmtKind, Type, VarId, each_access, each_operand,
    each_stmt,
};
use std::collections::{BTreeMap, BTreeSet};

/// The most vectors of one array that are worth keeping in registers.
const REGISTER_ARRAY_BYTES: u64 = 8 * 16;
/// The most vectors in one trip of a long lane loop.
const GROUPS_A_TRIP: i64 = 4;

/// The lanes of a vector for these statements, if all their types suit vectors.
pub fn vector_width(body: &[Stmt], program: &Program) -> Option<u8> {
    let (mut narrowest, mut widest) = (4, 4);
    each_operand(body, &mut |operand| {
        let ty = match operand {
            Operand::Value(value) => value.ty,
            Operand::Place(place, _) => program[place.var].ty,
            Operand::Index(_) => Type::INTEGER,
        };
        let bytes = super::translator::scalar_type(ty).bytes();
        (narrowest, widest) = (bytes.min(narrowest), bytes.max(widest));
    });
    (narrowest == 4).then_some(16 / widest as u8)
}

/// The width of a loop that becomes whole vectors, with no loop left.
fn unrolled_width(lanes: &Lanes, program: &Program) -> Option<u8> {
    let width = vector_width(&lanes.body, program).filter(|_| lanes.vector)?;
    let count = u64::try_from(lanes.count.as_integer()?).ok()?;
    let groups = count / u64::from(width);
    (count.is_multiple_of(width.into())
        && (groups == 1 || groups * size(&lanes.body) <= UNROLLED_SIZE))
        .then_some(width)
}

/// The private arrays that only unrolled loops of one width name, by the lane and constants.
pub fn register_arrays(site: &KernelSite<'_>, program: &Program) -> BTreeSet<VarId> {
    let kernel = site.kernel;
    let mut unexplained = BTreeMap::new();
    each_access(&kernel.body, &mut |var, _| *unexplained.entry(var).or_insert(0) += 1);
    let mut widths = BTreeMap::new();
    each_stmt(&kernel.body, &mut |stmt| {
        let StmtKind::Lanes(lanes) = &stmt.kind else { return };
        let Some(width) = unrolled_width(lanes, program) else { return };
        each_operand(&lanes.body, &mut |operand| {
            if let Operand::Place(place, _) = operand
                && is_fixed_vector(place, lanes, program)
                && *widths.entry(place.var).or_insert(width) == width
            {
                unexplained.entry(place.var).and_modify(|count| *count -= 1);
            }
        });
    });
    each_access(&kernel.prologue, &mut |var, _| *unexplained.entry(var).or_insert(0) += 1);
    let stages = kernel.tile.iter().flat_map(|tile| &tile.stages);
    let elsewhere = BTreeSet::from_iter(
        stages.map(|stage| stage.buffer).chain(kernel.reductions.iter().map(|(var, _)| *var)),
    );
    let suits = |var: &VarId| {
        let small = program[*var].bytes().is_some_and(|bytes| bytes <= REGISTER_ARRAY_BYTES);
        small
            && unexplained.get(var) == Some(&0)
            && !elsewhere.contains(var)
            && !matches!(program[*var].ty, Type::Logical(_))
    };
    kernel.private.iter().copied().filter(suits).collect()
}

fn is_fixed_vector(place: &Ref, lanes: &Lanes, program: &Program) -> bool {
    let [first, rest @ ..] = &place.subscripts[..] else { return false };
    let (Some(shape), Some(count)) = (program[place.var].shape(), lanes.count.as_integer()) else {
        return false;
    };
    let within = |(at, bounds): (&adetran_ir::Expr, &Interval)| {
        at.as_integer().is_some_and(|at| bounds.covers(Interval::new(at, at)))
    };
    first.as_variable() == Some(lanes.lane)
        && shape[0].covers(Interval::new(0, count - 1))
        && rest.iter().zip(&shape[1..]).all(within)
}

impl<'a> Translator<'a, '_> {
    /// Translates the body once, for a vector of lanes. `start` is given their numbers.
    pub fn vector_group(
        &mut self,
        width: u8,
        body: &'a [Stmt],
        start: impl FnOnce(&mut Self, Linear),
    ) {
        let (point, values) = (self.point.clone(), self.facts.values.clone());
        self.vector_width = Some(width);
        let lanes = self.lane_numbers();
        start(self, lanes);
        self.statements(body);
        self.vector_width = None;
        (self.point, self.facts.values) = (point, values);
    }

    pub fn lane_loop(&mut self, lanes: &'a Lanes) {
        let (count, body) = (self.exact_integer(&lanes.count), &lanes.body);
        self.forget_changed(body);
        self.facts.values.remove(&lanes.lane);
        let first = match vector_width(body, self.program).filter(|_| lanes.vector) {
            Some(width) => self.whole_vectors(lanes, &count, width),
            None => 0.into(),
        };
        if first != count {
            self.repeat(&first, &(count - 1), 1, &mut |this, lane| {
                let point = std::mem::replace(&mut this.point, lane.clone());
                this.set_index(lanes.lane, lane);
                this.statements(body);
                this.point = point;
            });
        }
    }

    /// Returns the first lane that is left.
    fn whole_vectors(&mut self, lanes: &'a Lanes, count: &Linear, width: u8) -> Linear {
        let step = i64::from(width);
        let groups = |this: &mut Self, first: Linear, groups: i64| {
            for group in 0..groups {
                this.vector_group(width, &lanes.body, |this, numbers| {
                    this.point = first.clone() + group * step + numbers;
                    this.facts.values.insert(lanes.lane, Known::Integer(this.point.clone()));
                });
            }
        };
        let all = count.as_constant().map(|count| count / step);
        if let Some(all) = all.filter(|_| unrolled_width(lanes, self.program).is_some()) {
            groups(self, 0.into(), all);
            return count.clone();
        }
        let fits = |unrolled: &i64| {
            let few_enough = *unrolled as u64 * size(&lanes.body) <= UNROLLED_SIZE / 2;
            few_enough && all.map_or(*unrolled * step <= 4, |all| all % unrolled == 0)
        };
        let unrolled = (1..=GROUPS_A_TRIP).rev().find(fits).unwrap_or(1);
        let stride = unrolled * step;
        let next = self.repeat(&0.into(), &(count.clone() - stride), stride, &mut |this, first| {
            groups(this, first, unrolled)
        });
        if let Some(all) = all {
            return (all * step).into();
        }
        let next = self.long(&next);
        self.bounded(next, Interval::new(0, self.interval(count).last.max(0)))
    }
}
