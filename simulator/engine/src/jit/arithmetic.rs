//! Operators and intrinsic functions on integers and reals. A lane of a vector rounds exactly as a scalar does.

use super::fault::Fault;
use super::translator::Translator;
use crate::runtime::{host, math};
use adetran_ir::{Constant, Expr, ExprKind, Op};
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F32, F64, I64};
use cranelift_codegen::ir::{InstBuilder, Type, Value};

/// Larger constant exponents are left to the run time.
const MAX_INLINE_POWER: u64 = 64;

impl<'a> Translator<'a, '_> {
    pub fn integer_operation(&mut self, op: Op, operands: &'a [Expr], ty: Type) -> Value {
        let a = self.value(&operands[0]);
        let Some(second) = operands.get(1) else {
            return match op {
                Op::Abs => self.ins().iabs(a),
                Op::BitNot => self.ins().bnot(a),
                _ => self.unsupported(op, ty),
            };
        };
        if op == Op::Power
            && let Some(exponent @ 1..=MAX_INLINE_POWER) = second.as_integer().map(|n| n as u64)
        {
            return self.by_squaring(a, exponent, &|this, a, b| this.ins().imul(a, b));
        }
        let b = self.value(second);
        match op {
            Op::Power => {
                return self
                    .lane_by_lane([a, b], |this, lane, [a, b]| this.integer_power(a, b, lane));
            }
            Op::Shift => return self.shift(a, b, second.as_integer()),
            _ => {}
        }
        let zero = self.integer_constant(ty, 0);
        let [a, b, zero] = self.alike([a, b, zero]);
        match op {
            Op::BitOr => self.ins().bor(a, b),
            Op::BitXor => self.ins().bxor(a, b),
            Op::Dim => {
                let least = self.ins().smin(a, b);
                self.ins().isub(a, least)
            }
            Op::Sign => {
                let (size, negative) = (self.ins().iabs(a), self.compare(Op::Less, b, zero));
                let negated = self.ins().ineg(size);
                self.choose(negative, negated, size)
            }
            _ => self.unsupported(op, ty),
        }
    }

    fn integer_power(&mut self, base: Value, exponent: Value, lane: Option<u8>) -> Value {
        let zero = self.ins().icmp_imm_s(IntCC::Equal, base, 0);
        let negative = self.ins().icmp_imm_s(IntCC::SignedLessThan, exponent, 0);
        let undefined = self.ins().band(zero, negative);
        self.fail_if(undefined, lane, Fault::PowerOfZero, &[exponent.into()]);
        let arguments = [base, exponent].map(|value| self.resize(value, I64));
        let power = self.call_native(math::integer_power as _, &arguments, I64);
        self.resize(power, self.type_of(base))
    }

    fn shift(&mut self, value: Value, count: Value, constant: Option<i64>) -> Value {
        let bits = i64::from(self.type_of(value).lane_bits());
        match constant {
            Some(left) if (0..bits).contains(&left) => self.ins().ishl_imm_u(value, left),
            Some(left) if (1 - bits..0).contains(&left) => self.ins().ushr_imm_u(value, -left),
            _ => self.lane_by_lane([value, count], |this, _, [value, count]| {
                let size = this.ins().iabs(count);
                let (left, right) = (this.ins().ishl(value, size), this.ins().ushr(value, size));
                let negative = this.ins().icmp_imm_s(IntCC::SignedLessThan, count, 0);
                let shifted = this.ins().select(negative, right, left);
                let within = this.ins().icmp_imm_s(IntCC::UnsignedLessThan, size, bits);
                let zero = this.integer_constant(this.type_of(value), 0);
                this.ins().select(within, shifted, zero)
            }),
        }
    }

    /// `exponent` is at least 1.
    pub fn by_squaring<T: Copy>(
        &mut self,
        base: T,
        exponent: u64,
        multiply: &dyn Fn(&mut Self, T, T) -> T,
    ) -> T {
        (0..exponent.ilog2()).rev().fold(base, |power, bit| {
            let square = multiply(self, power, power);
            if exponent >> bit & 1 == 1 { multiply(self, square, base) } else { square }
        })
    }

    /// The exponent, if it is a whole constant small enough to multiply out.
    pub fn small_exponent(exponent: &Expr) -> Option<i64> {
        let value = match exponent.kind {
            ExprKind::Constant(Constant::Real(value)) if value.get() == 2.0 => 2,
            _ => exponent.as_integer()?,
        };
        (1..=MAX_INLINE_POWER).contains(&value.unsigned_abs()).then_some(value)
    }

    pub fn real_operation(&mut self, op: Op, operands: &'a [Expr], ty: Type) -> Value {
        if let Some(fused) = self.fused_multiply_add(op, operands) {
            return fused;
        }
        let a = self.value(&operands[0]);
        match (op, &operands[1..]) {
            (Op::Negate, _) => self.ins().fneg(a),
            (Op::Abs, _) => self.ins().fabs(a),
            (Op::Sqrt, _) => self.ins().sqrt(a),
            (Op::Truncate, _) => self.ins().trunc(a),
            (Op::Round, _) => {
                // Adding a half itself would round the number just below a half up.
                let under_half =
                    if ty == F32 { 0.5_f32.next_down().into() } else { 0.5_f64.next_down() };
                let under_half = self.real_constant(ty, under_half);
                let away = self.arithmetic(Op::Sign, under_half, a);
                let sum = self.ins().fadd(a, away);
                self.ins().trunc(sum)
            }
            (Op::Power, [b]) if b.ty.is_integer() || Self::small_exponent(b).is_some() => {
                self.whole_power(a, b, ty)
            }
            (_, [b]) => {
                let b = self.value(b);
                self.arithmetic(op, a, b)
            }
            _ => self.library(op, [a]),
        }
    }

    /// Only kernels fuse, so that host code rounds as plain compiled Fortran does.
    fn fused_multiply_add(&mut self, op: Op, operands: &'a [Expr]) -> Option<Value> {
        if !matches!(op, Op::Add | Op::Subtract)
            || self.kernel.is_none()
            || !self.inputs.isa.has_native_fma()
        {
            return None;
        }
        let factors = |index: usize| match &operands[index].kind {
            ExprKind::Apply(Op::Multiply, factors) => Some(factors),
            _ => None,
        };
        let (mut values, negated) = match (factors(0), factors(1)) {
            (_, Some(factors)) => {
                let term = self.value(&operands[0]);
                ([self.value(&factors[0]), self.value(&factors[1]), term], 0)
            }
            (Some(factors), None) => {
                ([self.value(&factors[0]), self.value(&factors[1]), self.value(&operands[1])], 2)
            }
            (None, None) => return None,
        };
        // The instruction overwrites its first factor, which had better not be one that a loop keeps in a register.
        if !self.type_of(values[0]).is_vector() {
            values.swap(0, 1);
        }
        values = self.alike(values);
        if op == Op::Subtract {
            values[negated] = self.ins().fneg(values[negated]);
        }
        Some(self.ins().fma(values[0], values[1], values[2]))
    }

    pub fn arithmetic(&mut self, op: Op, a: Value, b: Value) -> Value {
        let [x, y] = self.alike([a, b]);
        match op {
            Op::Add => self.ins().fadd(x, y),
            Op::Subtract => self.ins().fsub(x, y),
            Op::Multiply => self.ins().fmul(x, y),
            Op::Divide => self.ins().fdiv(x, y),
            Op::Sign => self.lane_by_lane([a, b], |this, _, [a, b]| this.ins().fcopysign(a, b)),
            Op::Dim => {
                let (difference, zero) =
                    (self.ins().fsub(x, y), self.real_constant(self.type_of(x), 0.0));
                self.arithmetic(Op::Max, difference, zero)
            }
            Op::Min | Op::Max => {
                let (less, greater) = if op == Op::Min { (y, x) } else { (x, y) };
                let mut second = self.ins().fcmp(FloatCC::LessThan, less, greater);
                // Workers meet values in any order, so a reduction must pass over a NaN on either side.
                if self.kernel.as_ref().is_some_and(|kernel| kernel.reduces_reals) {
                    let not_a_number = self.ins().fcmp(FloatCC::Unordered, x, x);
                    second = self.ins().bor(second, not_a_number);
                }
                self.choose(second, y, x)
            }
            _ => self.library(op, [a, b]),
        }
    }

    fn whole_power(&mut self, base: Value, exponent: &'a Expr, ty: Type) -> Value {
        if let Some(exponent) = Self::small_exponent(exponent) {
            let power = self
                .by_squaring(base, exponent.unsigned_abs(), &|this, a, b| this.ins().fmul(a, b));
            let one = self.real_constant(ty, 1.0);
            return if exponent < 0 { self.arithmetic(Op::Divide, one, power) } else { power };
        }
        let exponent = self.value(exponent);
        self.lane_by_lane([base, exponent], |this, _, [base, exponent]| {
            let function = if ty == F32 {
                math::whole_power::<f32> as _
            } else {
                math::whole_power::<f64> as _
            };
            let exponent = this.resize(exponent, I64);
            this.call_native(function, &[base, exponent], ty)
        })
    }

    pub fn library<const N: usize>(&mut self, op: Op, operands: [Value; N]) -> Value {
        let ty = self.type_of(operands[0]).lane_type();
        match math::real_function(op, ty == F32) {
            Some(function) => self.lane_by_lane(operands, |this, _, operands| {
                this.call_native(function, &operands, ty)
            }),
            None => self.unsupported(op, ty),
        }
    }

    pub fn clock(&mut self, op: Op) -> Value {
        if self.kernel.is_some() {
            return self.unsupported(op, if op == Op::CpuTime { F64 } else { I64 });
        }
        let seconds = self.call_native(host::seconds as _, &[self.extra[0]], F64);
        if op == Op::CpuTime {
            return seconds;
        }
        let billion = self.real_constant(F64, 1e9);
        let nanoseconds = self.ins().fmul(seconds, billion);
        self.convert(nanoseconds, I64)
    }
}
