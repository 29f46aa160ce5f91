//! The state of one function's translation into Cranelift's IR, and the small steps that all its parts use.

use super::fault::{Checking, Site};
use super::linear::Linear;
use super::place::Stored;
use super::{Inputs, kernel::InKernel};
use adetran_ir::{Expr, Interval, Label, Program, Ref, Span, Type, VarId, View};
use cranelift_codegen::ir::types::{F32, F64, I8, I16, I32, I64};
use cranelift_codegen::ir::{
    self, AbiParam, Block, InstBuilder, Signature, StackSlotData, StackSlotKind, Value,
};
use cranelift_frontend::{FuncInstBuilder, FunctionBuilder, Variable};
use std::collections::{HashMap, HashSet};

/// A Fortran value, or a vector of them. A logical is a byte that is 0 or 1, or a vector of masks.
#[derive(Clone, Copy, Debug)]
pub enum Number {
    Plain(Value),
    Complex(Value, Value),
}

impl Number {
    pub fn real(self) -> Value {
        let (Number::Plain(value) | Number::Complex(value, _)) = self;
        value
    }

    pub fn parts(self) -> Vec<Value> {
        match self {
            Number::Plain(value) => vec![value],
            Number::Complex(re, im) => vec![re, im],
        }
    }

    /// From as many parts as the type has.
    pub fn build(ty: Type, mut part: impl FnMut(usize) -> Value) -> Number {
        match ty {
            Type::Complex(_) => Number::Complex(part(0), part(1)),
            _ => Number::Plain(part(0)),
        }
    }
}

#[derive(Clone, Debug)]
pub enum Known {
    Integer(Linear),
    Other(Number),
}

/// What holds at the current place on every path to it.
#[derive(Clone, Default)]
pub struct Facts {
    pub values: HashMap<VarId, Known>,
    /// Indices with the bounds against which they were checked.
    pub checked: Vec<[Linear; 3]>,
    /// Sums that keep closer bounds than their terms suggest.
    pub sums: Vec<(Linear, Interval)>,
}

/// The type in memory of a value, or of each part of a complex one.
pub fn scalar_type(ty: Type) -> ir::Type {
    match ty {
        Type::Real(4) | Type::Complex(4) => F32,
        Type::Real(_) | Type::Complex(_) => F64,
        Type::Integer(1) | Type::Logical(1) | Type::Character => I8,
        Type::Integer(2) | Type::Logical(2) => I16,
        Type::Integer(4) | Type::Logical(4) => I32,
        Type::Integer(_) | Type::Logical(_) => I64,
    }
}

pub struct Translator<'a, 'f> {
    pub inputs: &'a Inputs<'a>,
    pub program: &'a Program,
    pub builder: FunctionBuilder<'f>,
    /// Of this function among all.
    pub number: usize,
    pub kernel: Option<InKernel<'a>>,

    // The function's parameters; see `Entry`.
    pub worker: Value,
    pub memory: Value,
    pub frame: Value,
    pub extra: [Value; 3],

    pub registers: HashMap<(VarId, i64), Variable>,
    /// The local scalars of a procedure that live in registers.
    pub favoured: HashSet<VarId>,
    pub dummies: HashMap<VarId, Stored>,
    /// The views that references to segment arrays mean, other than the host's.
    pub views: HashMap<VarId, View>,
    pub labels: HashMap<Label, Block>,
    pub exit: Block,
    /// Takes the status of a failure, and returns it.
    pub failure: Block,
    pub text_buffers: i64,

    pub facts: Facts,
    pub intervals: HashMap<Value, Interval>,
    /// A guess at how often the current statement runs.
    pub frequency: u64,

    pub span: Span,
    pub sites: Vec<Site>,
    pub checking: Checking,
    /// Counts the checks that intervals could not settle.
    pub tests: usize,
    /// The references of the current loop that were checked before it.
    pub probed: HashSet<&'a Ref>,
    pub probed_bounds: HashSet<&'a Expr>,
    /// The lanes whose failures count, where an operand is evaluated whether it is wanted or not.
    pub guard: Option<Value>,
    /// In vector code, the number of lanes in a vector.
    pub vector_width: Option<u8>,
    pub lane_number_vectors: HashSet<Value>,
    /// Counts a kernel's points from the first of this call.
    pub point: Linear,
    /// The index of a tile's first lane, if the others follow it one by one.
    pub tile_index: Option<Linear>,
}

impl<'a, 'f> Translator<'a, 'f> {
    pub fn new(inputs: &'a Inputs<'a>, number: usize, mut builder: FunctionBuilder<'f>) -> Self {
        let [entry, exit, failure] = [(); 3].map(|()| builder.create_block());
        builder.append_block_params_for_function_params(entry);
        builder.switch_to_block(entry);
        builder.seal_block(entry);
        let [worker, memory, frame, extra @ ..] =
            std::array::from_fn::<_, 6, _>(|index| builder.block_params(entry)[index]);
        Translator {
            inputs,
            program: inputs.program,
            builder,
            number,
            kernel: None,
            worker,
            memory,
            frame,
            extra,
            registers: HashMap::new(),
            favoured: HashSet::new(),
            dummies: HashMap::new(),
            views: HashMap::new(),
            labels: HashMap::new(),
            exit,
            failure,
            text_buffers: 0,
            facts: Facts::default(),
            intervals: HashMap::new(),
            frequency: 1,
            span: Span::default(),
            sites: Vec::new(),
            checking: Checking::Report,
            tests: 0,
            probed: HashSet::new(),
            probed_bounds: HashSet::new(),
            guard: None,
            vector_width: None,
            lane_number_vectors: HashSet::new(),
            point: Linear::default(),
            tile_index: None,
        }
    }

    pub fn finish(mut self) -> Vec<Site> {
        let success = self.ins().iconst(I64, 0);
        self.ins().return_(&[success]);
        self.failure_exit();
        self.builder.seal_all_blocks();
        self.builder.finalize(self.inputs.isa.frontend_config());
        self.sites
    }

    pub fn ins(&mut self) -> FuncInstBuilder<'_, 'f> {
        self.builder.ins()
    }

    pub fn type_of(&self, value: Value) -> ir::Type {
        self.builder.func.dfg.value_type(value)
    }

    pub fn blocks<const N: usize>(&mut self) -> [Block; N] {
        [(); N].map(|()| self.builder.create_block())
    }

    /// Goes on in a block to which all jumps have been made.
    pub fn enter(&mut self, block: Block) {
        self.builder.switch_to_block(block);
        self.builder.seal_block(block);
    }

    pub fn fall_into(&mut self, block: Block) {
        self.ins().jump(block, &[]);
        self.enter(block);
    }

    /// Goes on after an instruction that control never passes.
    pub fn unreachable(&mut self) {
        let [block] = self.blocks();
        self.enter(block);
    }

    pub fn leave_if(&mut self, condition: Value, target: Block) {
        let [next] = self.blocks();
        self.ins().brif(condition, target, &[], next, &[]);
        self.enter(next);
    }

    /// What is learnt within does not hold afterwards.
    pub fn scoped<T>(&mut self, within: impl FnOnce(&mut Self) -> T) -> T {
        let facts = self.facts.clone();
        let result = within(self);
        self.facts = facts;
        result
    }

    /// The address of fresh bytes on the stack.
    pub fn temporary(&mut self, bytes: usize) -> Value {
        let data = StackSlotData::new(StackSlotKind::ExplicitSlot, bytes.max(16) as u32, 3);
        let slot = self.builder.create_sized_stack_slot(data);
        self.ins().stack_addr(I64, slot, 0)
    }

    /// The address of these numbers, as 64-bit integers on the stack.
    pub fn list(&mut self, sums: &[Linear]) -> Value {
        let list = self.temporary(8 * sums.len());
        for (sum, offset) in sums.iter().zip((0..).step_by(8)) {
            let value = self.long(sum);
            self.ins().store(ir::MemFlagsData::trusted(), value, list, offset);
        }
        list
    }

    /// The address of part of the program, which outlives the code.
    pub fn pointer<T: ?Sized>(&mut self, target: &'a T) -> Value {
        self.ins().iconst(I64, std::ptr::from_ref(target).expose_provenance() as i64)
    }

    /// Calls an `extern "C"` function of the run time, whose parameters have the arguments' types.
    pub fn call_native(
        &mut self,
        function: *const (),
        arguments: &[Value],
        result: ir::Type,
    ) -> Value {
        let function = self.ins().iconst(I64, function.addr() as i64);
        self.call_address(function, arguments, result)
    }

    pub fn call_address(
        &mut self,
        function: Value,
        arguments: &[Value],
        result: ir::Type,
    ) -> Value {
        let mut signature = Signature::new(self.inputs.isa.default_call_conv());
        signature.params.extend(arguments.iter().map(|value| AbiParam::new(self.type_of(*value))));
        signature.returns.push(AbiParam::new(result));
        let signature = self.builder.import_signature(signature);
        let call = self.ins().call_indirect(signature, function, arguments);
        self.builder.inst_results(call)[0]
    }

    /// Calls a function that takes the `Host` and returns a status. Kernels have no host, and no need of one.
    pub fn call_host(&mut self, function: *const (), arguments: &[Value]) {
        let arguments = [&self.extra[..1], arguments].concat();
        let status = self.call_native(function, &arguments, I64);
        self.propagate(status);
    }
}
