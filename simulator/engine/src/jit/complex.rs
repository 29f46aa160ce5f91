//! Complex arithmetic, on pairs of scalars or of vectors.

use super::translator::{Number, Translator};
use crate::runtime::math;
use adetran_ir::{Expr, Op};
use cranelift_codegen::ir::types::{F64, I64};
use cranelift_codegen::ir::{InstBuilder, MemFlagsData, Type, Value};

type Pair = (Value, Value);

impl<'a> Translator<'a, '_> {
    /// Any operation with a complex operand or result.
    pub fn complex_operation(
        &mut self,
        op: Op,
        operands: &'a [Expr],
        result: adetran_ir::Type,
    ) -> Number {
        let ty = super::translator::scalar_type(result);
        if op == Op::Convert {
            let parts = self.number(&operands[0]).parts();
            return Number::build(result, |part| match parts.get(part) {
                Some(value) => self.convert(*value, ty),
                None => self.real_constant(ty, 0.0),
            });
        }
        if op == Op::MakeComplex {
            return Number::Complex(self.value(&operands[0]), self.value(&operands[1]));
        }
        let a = self.pair(&operands[0]);
        let (re, im) = match (op, &operands[1..]) {
            (Op::Imaginary, _) => return Number::Plain(a.1),
            (Op::Abs, _) => return Number::Plain(self.library(Op::Abs, [a.0, a.1])),
            (Op::Negate, _) => (self.ins().fneg(a.0), self.ins().fneg(a.1)),
            (Op::Conjugate, _) => (a.0, self.ins().fneg(a.1)),
            (Op::Power, [b]) if let Some(exponent @ 1..) = Self::small_exponent(b) => {
                self.by_squaring(a, exponent as u64, &Self::complex_product)
            }
            (Op::Power, [b]) if b.ty.is_integer() => {
                let exponent = self.value(b);
                self.complex_library(math::complex_whole_power as _, [a.0, a.1, exponent], ty)
            }
            (_, [b]) => {
                let b = self.pair(b);
                match op {
                    Op::Multiply => self.complex_product(a, b),
                    Op::Divide => self.complex_quotient(a, b),
                    Op::Power => {
                        self.complex_library(math::complex_power as _, [a.0, a.1, b.0, b.1], ty)
                    }
                    Op::Equal | Op::NotEqual => {
                        let (re, im) = (self.compare(op, a.0, b.0), self.compare(op, a.1, b.1));
                        return Number::Plain(self.connect(
                            if op == Op::Equal { Op::And } else { Op::Or },
                            re,
                            im,
                        ));
                    }
                    _ => (self.arithmetic(op, a.0, b.0), self.arithmetic(op, a.1, b.1)),
                }
            }
            _ => match math::complex_function(op) {
                Some(function) => self.complex_library(function, [a.0, a.1], ty),
                None => (self.unsupported(op, ty), a.1),
            },
        };
        Number::Complex(re, im)
    }

    fn pair(&mut self, expr: &'a Expr) -> Pair {
        match self.number(expr) {
            Number::Complex(re, im) => (re, im),
            Number::Plain(re) => (re, self.real_constant(self.type_of(re), 0.0)),
        }
    }

    fn complex_product(&mut self, a: Pair, b: Pair) -> Pair {
        let [rr, ii, ri, ir] = [(a.0, b.0), (a.1, b.1), (a.0, b.1), (a.1, b.0)]
            .map(|(x, y)| self.arithmetic(Op::Multiply, x, y));
        (self.arithmetic(Op::Subtract, rr, ii), self.arithmetic(Op::Add, ri, ir))
    }

    /// Smith's method: scaling by the divisor's larger part avoids overflow.
    fn complex_quotient(&mut self, a: Pair, b: Pair) -> Pair {
        let sizes = [b.0, b.1].map(|part| self.ins().fabs(part));
        let swap = self.compare(Op::Less, sizes[0], sizes[1]);
        let [large, small, x, y] =
            [(b.1, b.0), (b.0, b.1), (a.1, a.0), (a.0, a.1)].map(|(p, q)| self.choose(swap, p, q));
        let ratio = self.arithmetic(Op::Divide, small, large);
        let [small_scaled, x_scaled, y_scaled] =
            [small, x, y].map(|part| self.arithmetic(Op::Multiply, part, ratio));
        let divisor = self.arithmetic(Op::Add, large, small_scaled);
        let re = self.arithmetic(Op::Add, x, y_scaled);
        let [swapped, straight] =
            [(x_scaled, y), (y, x_scaled)].map(|(p, q)| self.arithmetic(Op::Subtract, p, q));
        let im = self.choose(swap, swapped, straight);
        (self.arithmetic(Op::Divide, re, divisor), self.arithmetic(Op::Divide, im, divisor))
    }

    /// The functions work in double precision, return the real part, and leave the imaginary one behind a pointer.
    fn complex_library<const N: usize>(
        &mut self,
        function: *const (),
        operands: [Value; N],
        ty: Type,
    ) -> Pair {
        let mut imaginary = Vec::new();
        let re = self.lane_by_lane(operands, |this, _, operands| {
            let result = this.temporary(8);
            let arguments = Vec::from_iter([result].into_iter().chain(operands.map(|value| {
                let wide = if this.type_of(value).is_int() { I64 } else { F64 };
                this.convert(value, wide)
            })));
            let re = this.call_native(function, &arguments, F64);
            let im = this.ins().load(F64, MemFlagsData::trusted(), result, 0);
            imaginary.push(this.convert(im, ty));
            this.convert(re, ty)
        });
        (re, if let [only] = imaginary[..] { only } else { self.assemble(&imaginary) })
    }
}
