//! DO, DO WHILE and lane loops.
//!
//! An innermost loop that runs often has up to three versions. A probe tries its subscripts at both ends; if all is
//! well, vector code or a loop without those checks runs. The plain loop takes what is left, and reports errors.

use super::fault::{Checking, Fault};
use super::innermost::Innermost;
use super::linear::{Linear, range_of};
use super::translator::{Known, Translator, scalar_type};
use adetran_ir::{Expr, Interval, Op, Range, Stmt, VarId, each_operand};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{Block, InstBuilder};

/// Code that runs less often than this is not worth the time to compile it twice.
pub const OFTEN: u64 = 4096;
/// The trips assumed of a loop whose bounds are unknown.
const USUAL_TRIPS: u64 = 256;
/// Loops are unrolled up to this many operands.
pub const UNROLLED_SIZE: u64 = 400;

pub struct Trips {
    pub var: VarId,
    pub first: Linear,
    pub last: Linear,
    pub step: Linear,
}

pub fn size(body: &[Stmt]) -> u64 {
    let mut operands = 1;
    each_operand(body, &mut |_| operands += 1);
    operands
}

impl<'a> Translator<'a, '_> {
    pub fn trips(&mut self, range: &'a Range) -> Trips {
        let [first, last, step] =
            [&range.first, &range.last, &range.step].map(|bound| self.exact_integer(bound));
        if self.interval(&step).covers(Interval::new(0, 0)) {
            let step = self.long(&step);
            let zero = self.ins().icmp_imm_s(IntCC::Equal, step, 0);
            self.fail_if(zero, None, Fault::ZeroStep(range.var), &[]);
        }
        Trips { var: range.var, first, last, step }
    }

    pub fn trip_count(&mut self, trips: &Trips) -> Linear {
        let distance = trips.last.clone() - trips.first.clone() + trips.step.clone();
        let count = self.nonlinear(Op::Divide, &distance, &trips.step, I64);
        self.nonlinear(Op::Max, &count, &0.into(), I64)
    }

    /// The values that a loop's index takes.
    pub fn index_values(&self, trips: &Trips) -> Interval {
        self.values_between([&trips.first, &trips.last, &trips.step])
    }

    fn values_between(&self, bounds_and_step: [&Linear; 3]) -> Interval {
        let [first, last, step] = bounds_and_step.map(|sum| self.interval(sum));
        let values = match step {
            Interval { first: 1.., .. } => Interval::new(first.first, last.last),
            Interval { last: ..0, .. } => Interval::new(last.first, first.last),
            _ => first.hull(last),
        };
        // Near the ends of the widest type, stepping may wrap around.
        let safe = Interval::new(-1 << 61, 1 << 61);
        if safe.covers(values) && safe.covers(step) { values } else { range_of(I64) }
    }

    fn frequency_within(&self, indices: Interval) -> u64 {
        let known = indices.len() < 1 << 30;
        self.frequency.saturating_mul(if known { indices.len() } else { USUAL_TRIPS })
    }

    pub fn set_index(&mut self, var: VarId, index: Linear) {
        let index = self.wrapped(index, scalar_type(self.program[var].ty));
        self.write_integer(var, index.clone());
        self.facts.values.insert(var, Known::Integer(index));
    }

    /// Jumps to `beyond` unless `index` has yet to pass `last`.
    fn leave_beyond(&mut self, index: &Linear, last: &Linear, step: i64, beyond: Block) {
        let (indices, lasts) = (self.interval(index), self.interval(last));
        if if step > 0 { indices.last > lasts.first } else { indices.first < lasts.last } {
            let (index, last) = (self.long(index), self.long(last));
            let passed = self.compare(if step > 0 { Op::Greater } else { Op::Less }, index, last);
            self.leave_if(passed, beyond);
        }
    }

    /// The loop that all others are made of. Returns the first index for which the body did not run.
    pub fn repeat(
        &mut self,
        first: &Linear,
        last: &Linear,
        step: i64,
        body: &mut dyn FnMut(&mut Self, Linear),
    ) -> Linear {
        let values = self.values_between([first, last, &step.into()]);
        let [skip, top, done] = self.blocks();
        let [index, after] = [top, done].map(|block| self.builder.append_block_param(block, I64));
        let (start, end) = (self.long(first), self.long(last));
        self.leave_beyond(first, last, step, skip);
        self.ins().jump(top, &[start.into()]);
        self.builder.switch_to_block(top);
        let frequency = self.frequency;
        self.frequency = self.frequency_within(values);
        let sum = self.bounded(index, values);
        self.scoped(|this| {
            // A loop through the live lanes stays within the kernel's range.
            if let Some(origin) =
                this.tile_index.clone().filter(|_| step > 0 && values != range_of(I64))
            {
                let (least, most) = (
                    this.interval(&(first.clone() + origin.clone())),
                    this.interval(&(last.clone() + origin.clone())),
                );
                this.facts.sums.push((origin + index, Interval::new(least.first, most.last)));
            }
            body(this, sum)
        });
        self.frequency = frequency;
        let next = self.ins().iadd_imm_s(index, step);
        let again =
            self.compare(if step > 0 { Op::LessEqual } else { Op::GreaterEqual }, next, end);
        self.ins().brif(again, top, &[next.into()], done, &[next.into()]);
        self.builder.seal_block(top);
        self.enter(skip);
        self.ins().jump(done, &[start.into()]);
        self.enter(done);
        after.into()
    }

    /// The caller has forgotten what the body changes.
    pub fn counted_loop(&mut self, trips: &Trips, body: &mut dyn FnMut(&mut Self)) {
        let mut trip = |this: &mut Self, index| {
            this.set_index(trips.var, index);
            body(this);
        };
        let after = match trips.step.as_constant() {
            Some(step) if step != 0 => self.repeat(&trips.first, &trips.last, step, &mut trip),
            _ => {
                let count = self.trip_count(trips);
                self.repeat(&0.into(), &(count.clone() - 1), 1, &mut |this, done| {
                    let index = this.nth_index(trips, &trips.first, done);
                    trip(this, index);
                });
                self.product(count, trips.step.clone(), I64) + trips.first.clone()
            }
        };
        self.write_integer(trips.var, after);
    }

    /// The index some steps after `start`, which must be one of the loop's.
    pub fn nth_index(&mut self, trips: &Trips, start: &Linear, steps: Linear) -> Linear {
        let index = self.product(steps, trips.step.clone(), I64) + start.clone();
        let index = self.long(&index);
        self.bounded(index, self.index_values(trips))
    }

    pub fn do_loop(&mut self, range: &'a Range, body: &'a [Stmt]) {
        let trips = self.trips(range);
        self.forget_changed(body);
        self.facts.values.remove(&range.var);
        let often = self.frequency_within(self.index_values(&trips)) >= OFTEN;
        match often.then(|| Innermost::new(self, range, body)).flatten() {
            Some(innermost) => self.scoped(|this| this.innermost_loop(&trips, body, &innermost)),
            None => self.counted_loop(&trips, &mut |this| this.statements(body)),
        }
    }

    fn innermost_loop(&mut self, trips: &Trips, body: &'a [Stmt], innermost: &Innermost<'a>) {
        let step = innermost.step;
        if let Some((first, last)) = trips.first.as_constant().zip(trips.last.as_constant())
            && let Some(count @ 1..=8) =
                last.checked_sub(first).map(|distance| distance.saturating_add(step) / step)
            && count as u64 * size(body) <= UNROLLED_SIZE
        {
            for trip in 0..count {
                self.set_index(trips.var, (first + trip * step).into());
                self.statements(body);
            }
            return self.write_integer(trips.var, (first + count * step).into());
        }
        for &var in &innermost.invariants {
            let number = self.read(var);
            let known = if self.program[var].ty.is_integer() {
                Known::Integer(number.real().into())
            } else {
                Known::Other(number)
            };
            self.facts.values.entry(var).or_insert(known);
        }
        let [checked_loop, plain_loop, done] = self.blocks();
        let tests = self.tests;
        self.scoped(|this| this.probe(trips, innermost, checked_loop));
        let has_checks = self.tests > tests;
        self.probed.extend(innermost.references.iter().map(|(reference, _)| *reference));
        self.probed_bounds.extend(&innermost.bounds);
        let rest = self.builder.append_block_param(plain_loop, I64);
        if let Some(width) = innermost.vector_width {
            let next = self.vector_loop(trips, step, width, body);
            let next = self.long(&next);
            self.ins().jump(plain_loop, &[next.into()]);
        } else if has_checks {
            self.counted_loop(trips, &mut |this| this.statements(body));
            self.ins().jump(done, &[]);
        } else {
            self.ins().jump(checked_loop, &[]);
        }
        if has_checks {
            self.probed.clear();
            self.probed_bounds.clear();
        }
        self.enter(checked_loop);
        let first = self.long(&trips.first);
        self.ins().jump(plain_loop, &[first.into()]);
        self.enter(plain_loop);
        let values = self.index_values(trips).hull(self.interval(&trips.first));
        let rest = Trips {
            first: self.bounded(rest, values),
            last: trips.last.clone(),
            step: step.into(),
            ..*trips
        };
        self.counted_loop(&rest, &mut |this| this.statements(body));
        self.probed.clear();
        self.probed_bounds.clear();
        self.fall_into(done);
    }

    /// Jumps to the checked loop unless the loop runs, the listed subscripts are good, and the arrays lie apart.
    fn probe(&mut self, trips: &Trips, innermost: &Innermost<'a>, checked_loop: Block) {
        let step = innermost.step;
        self.leave_beyond(&trips.first, &trips.last, step, checked_loop);
        self.checking = Checking::Probe { checked_loop };
        let distance = (trips.last.clone() - trips.first.clone()) * step.signum();
        if !range_of(cranelift_codegen::ir::types::I32).covers(self.index_values(trips)) {
            self.check(distance.clone(), &0.into(), &i64::from(u32::MAX).into(), None, Fault::Stop);
        }
        let last = match step.abs() {
            1 => trips.last.clone(),
            size => {
                let steps = self.nonlinear(Op::Divide, &distance, &size.into(), I64);
                self.nth_index(trips, &trips.first, steps)
            }
        };
        let ends = [(trips.first.clone(), 0), (last, 1)].map(|(index, end)| {
            self.facts.values.insert(trips.var, Known::Integer(index));
            innermost.bounds.iter().for_each(|bounds| drop(self.integer(bounds)));
            Vec::from_iter(innermost.references.iter().map(|&(reference, lanes)| {
                if let Some(lanes) = lanes {
                    let lane = (self.exact_integer(&lanes.count) - 1) * end;
                    self.facts.values.insert(lanes.lane, Known::Integer(lane));
                }
                self.place(reference).addresses.remove(0)
            }))
        });
        for &pair in &innermost.may_overlap {
            let [(a, a_end), (b, b_end)] = pair.map(|index| {
                let (x, y) = (self.long(&ends[0][index]), self.long(&ends[1][index]));
                let bytes = self.program[innermost.references[index].0.var].ty.bytes();
                let high = self.ins().umax(x, y);
                (self.ins().umin(x, y), self.ins().iadd_imm_u(high, bytes as i64))
            });
            let (before, after) =
                (self.compare(Op::Less, a, b_end), self.compare(Op::Less, b, a_end));
            let overlap = self.ins().band(before, after);
            self.leave_if(overlap, checked_loop);
        }
        self.checking = Checking::Report;
    }

    /// Leaves at least one trip, which gives the scalars their last values. Returns the next index.
    fn vector_loop(&mut self, trips: &Trips, step: i64, width: u8, body: &'a [Stmt]) -> Linear {
        let groups = if 4 * size(body) <= UNROLLED_SIZE { 2 } else { 1 };
        let (group_step, stride) = (i64::from(width) * step, i64::from(width) * step * groups);
        self.repeat(&trips.first, &(trips.last.clone() - stride), stride, &mut |this, index| {
            for group in 0..groups {
                this.vector_group(width, body, |this, lanes| {
                    let index = index.clone() + group * group_step + lanes * step;
                    this.facts.values.insert(trips.var, Known::Integer(index));
                });
            }
        })
    }

    pub fn while_loop(&mut self, whole: &'a Stmt, condition: &'a Expr, body: &'a [Stmt]) {
        self.forget_changed(std::slice::from_ref(whole));
        let [top, inside, done] = self.blocks();
        self.ins().jump(top, &[]);
        self.builder.switch_to_block(top);
        let frequency = self.frequency;
        self.frequency = frequency.saturating_mul(USUAL_TRIPS);
        self.scoped(|this| {
            this.branch(condition, inside, done);
            this.enter(inside);
            this.statements(body);
        });
        self.frequency = frequency;
        self.ins().jump(top, &[]);
        self.builder.seal_block(top);
        self.enter(done);
    }
}
