//! Character expressions.

use super::fault::Fault;
use super::linear::Linear;
use super::translator::Translator;
use crate::runtime::text;
use adetran_ir::{Constant, Expr, ExprKind, Op, Ref};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I64};
use cranelift_codegen::ir::{InstBuilder, MemFlagsData, Type, Value};

#[derive(Clone)]
pub struct Text {
    pub address: Linear,
    pub length: Linear,
}

impl<'a> Translator<'a, '_> {
    pub fn text(&mut self, expr: &'a Expr) -> Text {
        match &expr.kind {
            ExprKind::Constant(Constant::Text(bytes)) => Text {
                address: self.pointer(bytes.as_slice()).into(),
                length: (bytes.len() as i64).into(),
            },
            ExprKind::Load(reference) => self.text_at(reference),
            ExprKind::Call(call) => {
                let address = self.call(call, Some(&expr.ty)).into();
                Text { address, length: (call.length.unwrap_or(0) as i64).into() }
            }
            ExprKind::Apply(Op::Concatenate, operands) => {
                let parts = [self.text(&operands[0]), self.text(&operands[1])];
                self.join(&parts)
            }
            ExprKind::Apply(Op::Char, operands) => {
                let (code, address) = (self.integer(&operands[0]), self.temporary(1));
                let code = self.value_of(&code, I8);
                self.ins().store(MemFlagsData::trusted(), code, address, 0);
                Text { address: address.into(), length: 1.into() }
            }
            ExprKind::Apply(Op::Convert, operands) => self.text(&operands[0]),
            ExprKind::Apply(Op::Select, operands) => {
                let condition = self.value(&operands[0]);
                let [a, b] = [1, 2].map(|index| {
                    let text = self.text(&operands[index]);
                    self.text_values(&text)
                });
                let [address, length] =
                    [0, 1].map(|part| self.ins().select(condition, a[part], b[part]).into());
                Text { address, length }
            }
            other => Text { address: self.unsupported(other, I64).into(), length: 0.into() },
        }
    }

    pub fn text_values(&mut self, text: &Text) -> [Value; 2] {
        [self.long(&text.address), self.long(&text.length)]
    }

    /// A fresh buffer, good until this code runs again.
    pub fn text_buffer(&mut self, length: Linear) -> Text {
        self.text_buffers += 1;
        let key = Linear::from((self.number as i64) << 32 | self.text_buffers);
        let arguments = [self.worker, self.long(&key), self.long(&length)];
        Text { address: self.call_native(text::buffer as _, &arguments, I64).into(), length }
    }

    pub fn join(&mut self, parts: &[Text]) -> Text {
        let joined = self
            .text_buffer(parts.iter().fold(0.into(), |total, part| total + part.length.clone()));
        parts.iter().fold(joined.address.clone(), |address, part| {
            self.copy_text(&Text { address: address.clone(), length: part.length.clone() }, part);
            address + part.length.clone()
        });
        joined
    }

    pub fn text_at(&mut self, reference: &'a Ref) -> Text {
        let address = self.place(reference).addresses.remove(0);
        let length = self.stored(reference.var).element_bytes;
        let Some([first, last]) = reference.substring.as_deref() else {
            return Text { address, length };
        };
        let (first, last) = (self.integer(first), self.integer(last));
        let fault = Fault::Substring(reference.var);
        let [from, to, zero, one] = [&first, &last, &0.into(), &1.into()].map(|sum| self.long(sum));
        // An empty substring may have any bounds.
        let filled = self.ins().icmp(IntCC::SignedLessThanOrEqual, from, to);
        let outer = self.guard;
        self.guard = Some(outer.map_or(filled, |outer| self.connect(Op::And, outer, filled)));
        let [from, to] = [first, last].map(|end| {
            let end = self.check(end, &1.into(), &length, None, fault.clone());
            self.long(&end)
        });
        self.guard = outer;
        let ordered = self.ins().icmp(IntCC::SignedLessThanOrEqual, from, to);
        let filled = self.ins().band(filled, ordered);
        let (from, to) =
            (self.ins().select(filled, from, one), self.ins().select(filled, to, zero));
        Text { address: address + from - 1, length: Linear::from(to) - from + 1 }
    }

    /// Cuts the source, or pads it with blanks.
    pub fn copy_text(&mut self, target: &Text, source: &Text) {
        self.call_on_texts(text::assign as _, &[target, source]);
    }

    pub fn call_on_texts(&mut self, function: *const (), texts: &[&Text]) -> Value {
        let arguments: Vec<_> = texts.iter().flat_map(|text| self.text_values(text)).collect();
        self.call_native(function, &arguments, I64)
    }

    /// An integer or logical function of text.
    pub fn text_function(&mut self, op: Op, operands: &'a [Expr], ty: Type) -> Value {
        let texts: Vec<_> = operands.iter().map(|operand| self.text(operand)).collect();
        let texts = Vec::from_iter(&texts);
        let result = match op {
            Op::Len => self.long(&texts[0].length),
            Op::LenTrim => self.call_on_texts(text::trimmed_length as _, &texts),
            Op::Position => self.call_on_texts(text::position as _, &texts),
            Op::Ichar => self.call_on_texts(text::first_code as _, &texts),
            _ if op.is_comparison() => {
                let (order, zero) =
                    (self.call_on_texts(text::compare as _, &texts), self.long(&0.into()));
                return self.compare(op, order, zero);
            }
            _ => return self.unsupported(op, ty),
        };
        self.resize(result, ty)
    }
}
