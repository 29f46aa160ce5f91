//! Calls, and the entry and exit of procedures.
//!
//! The caller lists three words for each argument, and before them for the result: the address, the bytes left of
//! the actual from there, and the length of a character value. For a procedure, the address is that of its `Callee`.

use super::fault::Fault;
use super::linear::Linear;
use super::place::{Dimension, Stored};
use super::text::Text;
use super::translator::Translator;
use crate::layout::MAX_MEMORY;
use crate::runtime::{host, linkage};
use adetran_ir::{
    Argument, Call, Callee, Interval, ProcId, ProcedureKind, Ref, Storage, Type, VarId,
};
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{InstBuilder, MemFlagsData, Value};

/// With more, the time to allocate registers would grow faster than the procedure.
const MAX_REGISTER_VARIABLES: usize = 128;
const WORDS: usize = 3;
type Actual = [Linear; WORDS];

impl<'a> Translator<'a, '_> {
    /// Returns the address of the result.
    pub fn call(&mut self, call: &'a Call, result_type: Option<&'a Type>) -> Value {
        let result = match result_type {
            Some(Type::Character) => self.text_buffer((call.length.unwrap_or(0) as i64).into()),
            _ => Text { address: self.temporary(16).into(), length: 0.into() },
        };
        let address = self.long(&result.address);
        let mut words = vec![result.address, result.length.clone(), result.length];
        for argument in &call.arguments {
            words.extend(self.actual(argument));
        }
        let span = std::mem::replace(&mut self.span, call.span);
        let passed = call.arguments.iter().filter_map(|argument| match argument {
            Argument::Place(reference) => Some(reference.var),
            _ => None,
        });
        passed.clone().for_each(|var| self.save(var));
        let words = self.list(&words);
        match &call.callee {
            _ if self.kernel.is_some() => {
                self.unsupported("a call in a block", I64);
            }
            Callee::Dummy(_) => {
                let callee = self.procedure_argument(&call.callee);
                let wanted = match result_type {
                    Some(ty) => self.pointer(ty),
                    None => self.long(&0.into()),
                };
                let arguments = [self.worker, callee, self.pointer(call), wanted, words];
                self.call_host(host::call_dummy as _, &arguments);
            }
            callee => match linkage::link(self.inputs, call, result_type, callee) {
                Ok(id) => {
                    let (memory, host) = (self.memory, self.extra[0]);
                    let code = self.ins().load(
                        I64,
                        MemFlagsData::trusted(),
                        memory,
                        8 * id.as_u32() as i32,
                    );
                    let status = self.call_address(
                        code,
                        &[self.worker, memory, words, host, host, host],
                        I64,
                    );
                    self.propagate(status);
                }
                Err(message) => self.fail(Fault::Call(message), &[]),
            },
        }
        passed.for_each(|var| self.restore(var));
        self.span = span;
        address
    }

    fn procedure_argument(&mut self, callee: &'a Callee) -> Value {
        match callee {
            Callee::Dummy(var) => {
                let address = self.stored(*var).address;
                self.long(&address)
            }
            _ => self.pointer(callee),
        }
    }

    fn actual(&mut self, argument: &'a Argument) -> Actual {
        match argument {
            Argument::Value(value) if value.ty == Type::Character => {
                let text = self.text(value);
                let copy = self.join(&[text]);
                [copy.address, copy.length.clone(), copy.length]
            }
            Argument::Value(value) => {
                let [address, bytes, _] = self.datum(value);
                [address, bytes.clone(), bytes]
            }
            Argument::Place(reference) => self.actual_place(reference),
            Argument::Section { .. } => {
                [self.unsupported("a section outside a block", I64).into(), 0.into(), 0.into()]
            }
            Argument::Procedure(callee) => {
                [self.procedure_argument(callee).into(), 0.into(), 0.into()]
            }
        }
    }

    fn actual_place(&mut self, reference: &'a Ref) -> Actual {
        let Text { address, length } = self.text_at(reference);
        let room = self.room_from(reference.var, &address);
        [address, room, length]
    }

    pub fn procedure(&mut self, id: ProcId) {
        let procedure = &self.program[id];
        self.span = procedure.span;
        self.favoured = self.inputs.survey.busiest_locals(self.program, id, MAX_REGISTER_VARIABLES);
        if procedure.kind != ProcedureKind::Main {
            self.frequency = super::loops::OFTEN;
            self.bind_arguments(id);
        }
        self.statements(&procedure.body);
        self.fall_into(self.exit);
        self.facts = Default::default();
        let Some(result) = procedure.result.filter(|result| !self.dummies.contains_key(result))
        else {
            return;
        };
        let ([address, _, length], ty) = (self.received(0), self.program[result].ty);
        if ty == Type::Character {
            let stored = self.stored(result);
            self.copy_text(
                &Text { address, length },
                &Text { address: stored.address, length: stored.element_bytes },
            );
        } else {
            let (number, address) = (self.read(result), self.long(&address));
            self.store_to(&Self::anonymous(address), number, ty);
        }
    }

    fn received(&mut self, index: usize) -> Actual {
        let words = self.frame;
        std::array::from_fn(|word| {
            let value = self.ins().load(
                I64,
                MemFlagsData::trusted(),
                words,
                8 * (WORDS * index + word) as i32,
            );
            if word == 0 {
                value.into()
            } else {
                self.bounded(value, Interval::new(0, MAX_MEMORY as i64))
            }
        })
    }

    fn bind_arguments(&mut self, id: ProcId) {
        let (program, procedure) = (self.program, &self.program[id]);
        let used = &self.inputs.survey.used[&id];
        let result = procedure.result.filter(|var| program[*var].element_bytes().is_none());
        let parameters =
            (1..).zip(procedure.parameters.iter().copied()).filter(|(_, var)| used.contains(var));
        let mut dummies: Vec<_> =
            result.map(|var| (0, var)).into_iter().chain(parameters).collect();
        // Scalars first, for the bounds of arrays.
        dummies.sort_by_key(|(_, var)| program[*var].is_array());
        for (index, var) in dummies {
            self.bind(index, var);
        }
    }

    fn bind(&mut self, index: usize, var: VarId) {
        let variable = &self.program[var];
        let [address, room, length] = self.received(index);
        let element_bytes = variable.element_bytes().map_or(length, |bytes| (bytes as i64).into());
        if !variable.is_array() && variable.storage != Storage::ProcedureArgument {
            self.check(element_bytes.clone(), &0.into(), &room, None, Fault::PastActual(var));
        }
        let mut dims: Vec<Dimension> = Vec::new();
        for (index, dim) in variable.dims.iter().enumerate() {
            let stride = match dims.last() {
                Some(previous) => self.times_extent(previous.stride.clone(), previous),
                None => element_bytes.clone(),
            };
            // Old programs write `a(1)` for `a(*)`.
            let open =
                index + 1 == variable.dims.len() && dim.constant() == Some(Interval::new(1, 1));
            let lower = self.exact_integer(&dim.lower);
            let upper = dim
                .upper
                .as_ref()
                .filter(|_| !open)
                .map_or(i64::MAX.into(), |upper| self.exact_integer(upper));
            dims.push(Dimension { lower, upper, stride });
        }
        self.dummies.insert(var, Stored { address, element_bytes, dims, room: Some(room) });
    }
}
