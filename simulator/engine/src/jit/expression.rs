//! Numeric and logical expressions, on scalars and vectors alike.

use super::fault::{Checking, Fault};
use super::translator::{Number, Translator, scalar_type};
use adetran_ir::{Constant, Expr, ExprKind, Op, Type};
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F32, I8};
use cranelift_codegen::ir::{self, Block, InstBuilder, Value};

impl<'a> Translator<'a, '_> {
    pub fn number(&mut self, expr: &'a Expr) -> Number {
        if !expr.ty.is_integer() {
            return self.evaluate(expr);
        }
        let sum = self.integer(expr);
        Number::Plain(self.value_of(&sum, scalar_type(expr.ty)))
    }

    pub fn value(&mut self, expr: &'a Expr) -> Value {
        self.number(expr).real()
    }

    /// Anything but the integer operations that [`Self::integer`] knows.
    pub fn evaluate(&mut self, expr: &'a Expr) -> Number {
        match &expr.kind {
            ExprKind::Constant(constant) => self.constant(constant, scalar_type(expr.ty)),
            ExprKind::Load(reference) => self.load(reference),
            ExprKind::Call(call) => {
                let result = self.call(call, Some(&expr.ty));
                self.load_from(&Self::anonymous(result), expr.ty)
            }
            ExprKind::Apply(op, operands) => self.apply(*op, operands, expr.ty),
        }
    }

    fn constant(&mut self, constant: &Constant, ty: ir::Type) -> Number {
        Number::Plain(match *constant {
            Constant::Integer(value) => self.integer_constant(ty, value),
            Constant::Real(value) => self.real_constant(ty, value.get()),
            Constant::Complex(re, im) => {
                return Number::Complex(
                    self.real_constant(ty, re.get()),
                    self.real_constant(ty, im.get()),
                );
            }
            Constant::Logical(value) => self.ins().iconst(I8, i64::from(value)),
            Constant::Text(_) => self.unsupported("text as a number", ty),
        })
    }

    pub fn real_constant(&mut self, ty: ir::Type, value: f64) -> Value {
        if ty.lane_type() == F32 {
            self.ins().f32const(value as f32)
        } else {
            self.ins().f64const(value)
        }
    }

    /// For trees that no earlier stage should have made.
    pub fn unsupported(&mut self, what: impl std::fmt::Debug, ty: ir::Type) -> Value {
        self.fail(Fault::Unsupported(format!("{what:?}")), &[]);
        let zero = self.ins().iconst(ty.as_int(), 0);
        self.bits_as(zero, ty)
    }

    fn apply(&mut self, op: Op, operands: &'a [Expr], ty: Type) -> Number {
        let operand_type = operands.first().map_or(ty, |operand| operand.ty);
        let scalar = scalar_type(ty);
        Number::Plain(match (op, operands) {
            (Op::CpuTime | Op::WallClock, _) => self.clock(op),
            (Op::Select, [condition, if_true, if_false]) => {
                return self.select(condition, if_true, if_false);
            }
            _ if operand_type == Type::Character => self.text_function(op, operands, scalar),
            _ if matches!(operand_type, Type::Logical(_)) => {
                self.logical_operation(op, operands, ty)
            }
            _ if matches!(ty, Type::Complex(_)) || matches!(operand_type, Type::Complex(_)) => {
                return self.complex_operation(op, operands, ty);
            }
            (Op::Convert, [a]) if matches!(ty, Type::Logical(_)) => {
                let (a, zero) = (self.value(a), self.ins().iconst(scalar_type(a.ty), 0));
                self.compare(Op::NotEqual, a, zero)
            }
            (Op::Convert, [a]) => {
                let a = self.value(a);
                self.convert(a, scalar)
            }
            (Op::Reinterpret, [a]) => {
                let a = self.value(a);
                let vector = self.type_of(a).is_vector();
                self.bits_as(a, if vector { super::vector::vector_of(scalar) } else { scalar })
            }
            (_, [a, b]) if op.is_comparison() => {
                let (a, b) = (self.value(a), self.value(b));
                self.compare(op, a, b)
            }
            _ if ty.is_integer() => self.integer_operation(op, operands, scalar),
            _ => self.real_operation(op, operands, scalar),
        })
    }

    pub fn compare(&mut self, op: Op, a: Value, b: Value) -> Value {
        let (integers, reals) = match op {
            Op::Equal => (IntCC::Equal, FloatCC::Equal),
            Op::NotEqual => (IntCC::NotEqual, FloatCC::NotEqual),
            Op::Less => (IntCC::SignedLessThan, FloatCC::LessThan),
            Op::LessEqual => (IntCC::SignedLessThanOrEqual, FloatCC::LessThanOrEqual),
            Op::Greater => (IntCC::SignedGreaterThan, FloatCC::GreaterThan),
            _ => (IntCC::SignedGreaterThanOrEqual, FloatCC::GreaterThanOrEqual),
        };
        let [a, b] = self.alike([a, b]);
        if self.type_of(a).lane_type().is_int() {
            self.ins().icmp(integers, a, b)
        } else {
            self.ins().fcmp(reals, a, b)
        }
    }

    /// Evaluates an operand whose failures count only where the condition holds.
    fn guarded(&mut self, condition: Value, operand: &'a Expr) -> Number {
        let outer = self.guard;
        self.guard = Some(outer.map_or(condition, |outer| self.connect(Op::And, outer, condition)));
        let number = self.number(operand);
        self.guard = outer;
        number
    }

    fn select(&mut self, condition: &'a Expr, if_true: &'a Expr, if_false: &'a Expr) -> Number {
        let condition = self.value(condition);
        let opposite = self.not(condition);
        let (a, b) =
            (self.guarded(condition, if_true).parts(), self.guarded(opposite, if_false).parts());
        Number::build(if_true.ty, |part| {
            if !matches!(if_true.ty, Type::Logical(_)) {
                return self.choose(condition, a[part], b[part]);
            }
            let (a, b) =
                (self.connect(Op::And, condition, a[0]), self.connect(Op::And, opposite, b[0]));
            self.connect(Op::Or, a, b)
        })
    }

    pub fn connect(&mut self, op: Op, a: Value, b: Value) -> Value {
        let [a, b] = self.alike_logicals([a, b]);
        match op {
            Op::And => self.ins().band(a, b),
            Op::Or => self.ins().bor(a, b),
            Op::Neqv | Op::NotEqual => self.ins().bxor(a, b),
            _ => {
                let differ = self.ins().bxor(a, b);
                self.not(differ)
            }
        }
    }

    fn logical_operation(&mut self, op: Op, operands: &'a [Expr], ty: Type) -> Value {
        let a = self.value(&operands[0]);
        match (op, &operands[1..]) {
            (Op::Not, _) => self.not(a),
            (Op::Convert, _) if ty.is_integer() => {
                let [zero, one] = [0, 1].map(|value| self.integer_constant(scalar_type(ty), value));
                self.choose(a, one, zero)
            }
            (Op::And | Op::Or, [b]) => {
                let wanted = if op == Op::And { a } else { self.not(a) };
                if self.vector_width.is_some() {
                    let b = self.guarded(wanted, b).real();
                    return self.connect(op, a, b);
                }
                let [second, done] = self.blocks();
                let result = self.builder.append_block_param(done, I8);
                self.ins().brif(wanted, second, &[], done, &[a.into()]);
                self.enter(second);
                let b = self.conditionally(|this| this.value(b));
                self.ins().jump(done, &[b.into()]);
                self.enter(done);
                result
            }
            (_, [b]) => {
                let b = self.value(b);
                self.connect(op, a, b)
            }
            _ => a,
        }
    }

    /// For part of an expression that may be skipped: what it checks is forgotten, and what it changes stays unknown.
    fn conditionally<T>(&mut self, part: impl FnOnce(&mut Self) -> T) -> T {
        let checked = self.facts.checked.clone();
        let result = part(self);
        self.facts.checked = checked;
        result
    }

    /// Ends the current block with a branch on a scalar condition.
    pub fn branch(&mut self, condition: &'a Expr, if_true: Block, if_false: Block) {
        match &condition.kind {
            ExprKind::Apply(Op::Not, operands) => self.branch(&operands[0], if_false, if_true),
            ExprKind::Apply(op @ (Op::And | Op::Or), operands) => {
                let [second] = self.blocks();
                let (yes, no) = if *op == Op::And { (second, if_false) } else { (if_true, second) };
                self.branch(&operands[0], yes, no);
                self.enter(second);
                self.conditionally(|this| this.branch(&operands[1], if_true, if_false));
            }
            _ => {
                let condition = self.value(condition);
                self.ins().brif(condition, if_true, &[], if_false, &[]);
            }
        }
    }

    /// Evaluates a check of an inlined dummy's bounds, unless the loop's probe has.
    pub fn unless_probed<T>(&mut self, bounds: &'a Expr, check: impl FnOnce(&mut Self) -> T) -> T {
        let checking = self.checking;
        if self.probed_bounds.contains(bounds) {
            self.checking = Checking::Skip;
        }
        let result = check(self);
        self.checking = checking;
        result
    }
}
