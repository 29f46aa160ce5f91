//! Starts each worker's copy of a reduction variable, and combines it with the variable afterwards.
//!
//! These operators are exact, so the result does not depend on which worker ran which point.

#![expect(unsafe_code, reason = "it uses the program's memory")]

use crate::Machine;
use crate::jit::Inputs;
use crate::memory::bytes_of;
use adetran_ir::{Constant, Float, Op, Type};

pub struct Reduction {
    op: Op,
    ty: Type,
    identity: Vec<u8>,
    home: u64,
    in_frame: u64,
    bytes: u64,
}

impl Reduction {
    pub fn all_of(inputs: &Inputs<'_>, kernel: usize) -> Vec<Reduction> {
        let reductions = inputs.survey.kernels[kernel].kernel.reductions.iter();
        let described = reductions.filter_map(|&(var, op)| {
            let ty = inputs.program[var].ty;
            Some(Reduction {
                op,
                ty,
                identity: bytes_of(&identity(op, ty), ty),
                home: *inputs.layout.homes.get(&var)?,
                in_frame: inputs.layout.frames[kernel][&var],
                bytes: inputs.program[var].bytes()?,
            })
        });
        described.collect()
    }

    /// # Safety
    /// No other thread uses the worker's frame.
    pub unsafe fn start(&self, machine: Machine<'_>, worker: usize) {
        // SAFETY: the caller's promise.
        let copy = unsafe {
            machine.memory.bytes(machine.inputs.layout.frame(worker) + self.in_frame, self.bytes)
        };
        copy.chunks_exact_mut(self.identity.len())
            .for_each(|element| element.copy_from_slice(&self.identity));
    }

    /// # Safety
    /// No other thread runs.
    pub unsafe fn combine(&self, machine: Machine<'_>, worker: usize) {
        let offsets = [self.home, machine.inputs.layout.frame(worker) + self.in_frame];
        // SAFETY: the caller's promise, and no frame overlaps a home.
        let [total, copy] =
            offsets.map(|offset| unsafe { machine.memory.bytes(offset, self.bytes) });
        let size = self.identity.len();
        let pairs = total.chunks_exact_mut(size).zip(copy.chunks_exact(size));
        for (total, part) in pairs.filter(|(_, part)| **part != self.identity) {
            let [a, b] = [&*total, part].map(integer);
            let combined = match self.ty {
                Type::Real(4) => self
                    .extreme([a, b].map(|bits| f32::from_bits(bits as u32).into()))
                    .map(|value| (value as f32).to_bits().into()),
                Type::Real(_) => self
                    .extreme([a, b].map(|bits| f64::from_bits(bits as u64)))
                    .map(|value| value.to_bits() as i64),
                Type::Logical(_) => Some(self.exact((a != 0).into(), (b != 0).into()) & 1),
                _ => Some(self.exact(a, b)),
            };
            total.copy_from_slice(&combined.unwrap_or(a).to_le_bytes()[..size]);
        }
    }

    /// The part, if it beats the total. Which of two zeros a worker met first must not show, so both become +0.
    fn extreme(&self, [total, part]: [f64; 2]) -> Option<f64> {
        let wins = if self.op == Op::Min { part < total } else { part > total };
        (wins || total.is_nan()).then_some(part + 0.0)
    }

    fn exact(&self, a: i64, b: i64) -> i64 {
        match self.op {
            Op::Multiply => a.wrapping_mul(b),
            Op::Min => a.min(b),
            Op::Max => a.max(b),
            Op::And | Op::BitAnd => a & b,
            Op::Or | Op::BitOr => a | b,
            Op::Neqv | Op::BitXor => a ^ b,
            Op::Eqv => !(a ^ b),
            _ => a.wrapping_add(b),
        }
    }
}

/// Sign-extended.
fn integer(bytes: &[u8]) -> i64 {
    let mut wide = [0; 8];
    wide[8 - bytes.len()..].copy_from_slice(bytes);
    i64::from_le_bytes(wide) >> (64 - 8 * bytes.len())
}

fn identity(op: Op, ty: Type) -> Constant {
    let largest = i64::MAX >> (64 - 8 * ty.bytes().min(8));
    match (op, ty) {
        (Op::Min, Type::Real(_)) => Constant::Real(Float::new(f64::INFINITY)),
        (_, Type::Real(_)) => Constant::Real(Float::new(f64::NEG_INFINITY)),
        (Op::Min, _) => Constant::Integer(largest),
        (Op::Max, _) => Constant::Integer(!largest),
        (Op::BitAnd, _) => Constant::Integer(-1),
        (Op::Multiply | Op::And | Op::Eqv, _) => Constant::Integer(1),
        _ => Constant::Integer(0),
    }
}
