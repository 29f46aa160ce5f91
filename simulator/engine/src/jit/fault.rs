//! Checks in compiled code, and the words for their failures.
//!
//! Compiled code never traps or unwinds. It leaves a few numbers in its [`Worker`] and returns a status that names
//! the [`Site`] of the check.

use super::linear::Linear;
use super::translator::Translator;
use crate::runtime::{MAX_RANGES_NAMED, Worker};
use crate::{Ending, RunError, codes};
use adetran_ir::{Interval, Program, Span, VarId};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{Block, InstBuilder, MemFlagsData, Value};
use std::mem::offset_of;

/// Zero for success, [`HALTED`], or the number of a function in the high half and of a site, from 1, in the low.
pub type Status = i64;
/// The run time has recorded the outcome itself.
pub const HALTED: Status = -1;

const CHECKS_REMEMBERED: usize = 24;

/// Each says which values go with it.
#[derive(Clone, Debug)]
pub enum Fault {
    /// In one dimension: the subscript and its bounds.
    Subscript(VarId, usize),
    /// Of a dummy array whose procedure is inlined: the subscript and its bounds.
    DummySubscript(VarId),
    /// The offset in bytes, and its bounds.
    PastActual(VarId),
    /// The position and its bounds.
    Substring(VarId),
    /// The dividend.
    ZeroDivisor,
    /// The exponent.
    PowerOfZero,
    ZeroStep(VarId),
    Call(String),
    Unsupported(String),
    Stop,
    /// The code.
    StopWithCode,
    /// The message is in the worker.
    StopWithMessage,
}

pub struct Site {
    pub fault: Fault,
    pub span: Span,
}

impl Site {
    pub fn outcome(&self, program: &Program, worker: &Worker) -> Result<Ending, RunError> {
        let [value, lower, upper] = worker.fault;
        let name = |var: VarId| &program[var].name;
        let message = match &self.fault {
            Fault::Stop => return Ok(Ending::Normal),
            Fault::StopWithCode => return Ok(Ending::Code(value)),
            Fault::StopWithMessage => return Ok(Ending::Message(worker.message.clone())),
            Fault::Subscript(var, dim) => {
                let upper = if upper == i64::MAX { "*".into() } else { upper.to_string() };
                format!(
                    "subscript {} of `{}` is {value}, outside its bounds {lower}:{upper}",
                    dim + 1,
                    name(*var)
                )
            }
            Fault::DummySubscript(var) => {
                format!(
                    "a subscript of `{}` is {value}, outside its bounds {lower}:{upper}",
                    name(*var)
                )
            }
            Fault::PastActual(var) => format!(
                "`{}` reaches past the end of its actual argument: it needs {} bytes and has {}",
                name(*var),
                value,
                upper
            ),
            Fault::Substring(var) => {
                format!(
                    "a substring of `{}` reaches character {value}, outside {lower}:{upper}",
                    name(*var)
                )
            }
            Fault::ZeroDivisor => format!("integer division of {value} by zero"),
            Fault::PowerOfZero => format!("integer division by zero: 0 to the power {value}"),
            Fault::ZeroStep(var) => format!("the step of `{}` is zero", name(*var)),
            Fault::Call(message) => message.clone(),
            Fault::Unsupported(what) => {
                return Err(RunError::internal(format!("no code for {what}")));
            }
        };
        let code = match self.fault {
            Fault::ZeroDivisor | Fault::PowerOfZero | Fault::ZeroStep(_) => codes::DIVISION_BY_ZERO,
            Fault::Call(_) => codes::BAD_CALL,
            _ => codes::OUT_OF_BOUNDS,
        };
        Err(RunError::at(code, self.span, message))
    }
}

/// What a check does.
#[derive(Clone, Copy)]
pub enum Checking {
    Report,
    /// Before a loop: a failure only picks the version of the loop that has the checks.
    Probe {
        checked_loop: Block,
    },
    /// The probe has passed.
    Skip,
}

impl Translator<'_, '_> {
    /// Requires `lower <= index <= upper` of every lane.
    pub fn check_lanes(&mut self, index: &Linear, lower: &Linear, upper: &Linear, fault: Fault) {
        for lane in self.lanes_of(&[index, lower, upper]) {
            let [index, lower, upper] =
                [index, lower, upper].map(|sum| self.sum_in_lane(sum, lane));
            self.check(index, &lower, &upper, lane, fault.clone());
        }
    }

    /// Requires `lower <= index <= upper`. Returns an index that is safe to use, even where a guard excuses a failure.
    pub fn check(
        &mut self,
        index: Linear,
        lower: &Linear,
        upper: &Linear,
        lane: Option<u8>,
        fault: Fault,
    ) -> Linear {
        let (lowers, uppers) = (self.interval(lower), self.interval(upper));
        let certain = Interval::new(lowers.last, uppers.first);
        let key = [index.clone(), lower.clone(), upper.clone()];
        if matches!(self.checking, Checking::Skip) || certain.covers(self.interval(&index)) {
            return index;
        }
        // Beyond this point the address is good only because of a test, so its load must stay behind the test.
        self.tests += 1;
        if self.facts.checked.contains(&key) {
            return index;
        }
        let outside = if lowers.last <= uppers.first {
            let (offset, width) = (
                self.long(&(index.clone() - lower.clone())),
                self.long(&(upper.clone() - lower.clone())),
            );
            self.ins().icmp(IntCC::UnsignedGreaterThan, offset, width)
        } else {
            let [index, lower, upper] = key.each_ref().map(|sum| self.long(sum));
            let below = self.ins().icmp(IntCC::SignedLessThan, index, lower);
            let above = self.ins().icmp(IntCC::SignedGreaterThan, index, upper);
            self.ins().bor(below, above)
        };
        self.fail_if(outside, lane, fault, &key);
        if self.guard.is_none() {
            if self.facts.checked.len() == CHECKS_REMEMBERED {
                self.facts.checked.remove(0);
            }
            self.facts.checked.push(key);
            return index;
        }
        let (safe, index) = (self.long(lower), self.long(&index));
        self.ins().select(outside, safe, index).into()
    }

    /// `lane` is `None` if the condition is the same in all lanes.
    pub fn fail_if(
        &mut self,
        mut condition: Value,
        lane: Option<u8>,
        fault: Fault,
        values: &[Linear],
    ) {
        if let Some(guard) = self.guard {
            if lane.is_none() && self.type_of(guard).is_vector() {
                for lane in 0..self.width() {
                    self.fail_if(condition, Some(lane), fault.clone(), values);
                }
                return;
            }
            let guard = self.in_lane(guard, lane);
            let wanted = self.ins().icmp_imm_s(IntCC::NotEqual, guard, 0);
            condition = self.ins().band(condition, wanted);
        }
        if let Checking::Probe { checked_loop } = self.checking {
            return self.leave_if(condition, checked_loop);
        }
        self.rarely(condition, |this| this.report(lane, fault, values));
    }

    /// Fails for certain. What follows is unreachable.
    pub fn fail(&mut self, fault: Fault, values: &[Linear]) {
        self.report(None, fault, values);
        self.unreachable();
    }

    fn report(&mut self, lane: Option<u8>, fault: Fault, values: &[Linear]) {
        self.sites.push(Site { fault, span: self.span });
        let point = self.sum_in_lane(&self.point.clone(), lane.or(Some(0)));
        let offsets = (offset_of!(Worker, fault)..).step_by(8);
        let point = self.kernel.is_some().then_some((&point, offset_of!(Worker, point)));
        for (sum, offset) in values.iter().zip(offsets).chain(point) {
            self.tell_worker(sum, offset);
        }
        let status = (self.number as i64) << 32 | self.sites.len() as i64;
        let (status, failure) = (self.ins().iconst(I64, status), self.failure);
        self.ins().jump(failure, &[status.into()]);
    }

    /// In a block without a direction, the point is a chunk of iterations; this notes the iteration itself.
    pub fn failure_exit(&mut self) {
        let status = self.builder.append_block_param(self.failure, I64);
        self.builder.set_cold_block(self.failure);
        self.enter(self.failure);
        self.facts = Default::default();
        let ranges = self.kernel.as_ref().map_or(&[][..], |kernel| &kernel.site.kernel.written);
        for (number, range) in ranges.iter().enumerate().take(MAX_RANGES_NAMED) {
            let index = Linear::from(self.read(range.var).real());
            let words = [
                index,
                self.integer(&range.first),
                self.integer(&range.last),
                self.integer(&range.step),
            ];
            let start = offset_of!(Worker, iteration) + number * size_of::<[i64; 4]>();
            for (sum, offset) in words.iter().zip((start..).step_by(8)) {
                self.tell_worker(sum, offset);
            }
        }
        self.ins().return_(&[status]);
    }

    fn tell_worker(&mut self, sum: &Linear, offset: usize) {
        let (value, worker) = (self.long(sum), self.worker);
        self.ins().store(MemFlagsData::trusted(), value, worker, offset as i32);
    }

    /// Returns a status that is not zero to the caller.
    pub fn propagate(&mut self, status: Value) {
        self.rarely(status, |this| {
            this.ins().return_(&[status]);
        });
    }

    /// `leave` fills a block that does not come back.
    fn rarely(&mut self, condition: Value, leave: impl FnOnce(&mut Self)) {
        let [rare, usual] = self.blocks();
        self.builder.set_cold_block(rare);
        self.ins().brif(condition, rare, &[], usual, &[]);
        self.enter(rare);
        leave(self);
        self.enter(usual);
    }
}
