//! Compiles procedures and kernels to machine code.

mod arithmetic;
mod call;
mod complex;
mod expression;
mod fault;
mod innermost;
mod io;
mod kernel;
mod lanes;
mod linear;
mod loops;
mod place;
mod schedule;
mod statement;
mod text;
mod translator;
mod vector;

pub use fault::{HALTED, Status};

use crate::RunError;
use crate::error::Outcome;
use crate::layout::Layout;
use crate::runtime::Worker;
use crate::survey::Survey;
use adetran_ir::{ProcId, Program};
use cranelift_codegen::Context;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{AbiParam, Signature};
use cranelift_codegen::isa::{OwnedTargetIsa, TargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Linkage, Module, ModuleReloc, default_libcall_names};
use fault::Site;
use rayon::prelude::*;
use std::collections::HashMap;
use translator::Translator;

/// In a longer function, values that the optimiser shares live so long that register allocation crawls.
const MAX_OPTIMIZED_INSTRUCTIONS: usize = 100_000;

/// Every compiled function takes its worker, the program's memory, a frame and three words.
///
/// | | Frame | Words |
/// |---|---|---|
/// | procedure | the list of arguments | the `Host` |
/// | kernel | the worker's frame | the first index, the number of points, the second index |
pub type Entry = unsafe extern "C" fn(*mut Worker, *mut u8, *mut u8, i64, i64, i64) -> Status;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unit {
    Procedure(ProcId),
    /// Of the kernel with this place in the survey.
    Prologue(usize),
    Body(usize),
}

pub struct Inputs<'a> {
    pub program: &'a Program,
    pub survey: &'a Survey<'a>,
    pub layout: &'a Layout,
    pub isa: OwnedTargetIsa,
}

pub struct Code {
    pub entries: HashMap<Unit, Entry>,
    /// For each function, by its number.
    sites: Vec<Vec<Site>>,
}

impl Code {
    /// What a status that names a site means.
    pub fn outcome(&self, status: Status, program: &Program, worker: &Worker) -> Outcome {
        self.sites[(status >> 32) as usize][status as u32 as usize - 1].outcome(program, worker)
    }
}

/// Owns the machine code.
pub struct Executable(Option<JITModule>);

impl Drop for Executable {
    #[expect(
        unsafe_code,
        reason = "Cranelift leaves it to its user to know that no code still runs"
    )]
    fn drop(&mut self) {
        if let Some(module) = self.0.take() {
            // SAFETY: `run` drops this only after the program has ended.
            unsafe { module.free_memory() }
        }
    }
}

pub fn native_isa(optimization: &str) -> Result<OwnedTargetIsa, RunError> {
    let mut flags = settings::builder();
    let verify = if cfg!(debug_assertions) && optimization != "none" { "true" } else { "false" };
    for (name, value) in [
        ("opt_level", optimization),
        ("enable_verifier", verify),
        ("unwind_info", "false"),
        ("enable_probestack", "true"),
        ("probestack_strategy", "inline"),
    ] {
        flags.set(name, value).map_err(RunError::internal)?;
    }
    let builder = cranelift_native::builder().map_err(|cause| {
        RunError::new(format!("the simulator cannot compile for this processor: {cause}"))
    })?;
    builder.finish(settings::Flags::new(flags)).map_err(RunError::internal)
}

fn signature(isa: &dyn TargetIsa) -> Signature {
    let word = AbiParam::new(I64);
    Signature { params: vec![word; 6], returns: vec![word], call_conv: isa.default_call_conv() }
}

/// Compiles all functions side by side. The code points into `inputs.program`.
#[expect(unsafe_code, reason = "machine code becomes a function")]
pub fn compile(inputs: &Inputs<'_>) -> Result<(Code, Executable), RunError> {
    let mut units = Vec::from_iter(inputs.survey.procedures.iter().copied().map(Unit::Procedure));
    for (number, site) in inputs.survey.kernels.iter().enumerate() {
        units.push(Unit::Body(number));
        units.extend((!site.kernel.prologue.is_empty()).then_some(Unit::Prologue(number)));
    }
    let as_scheduled = native_isa("none")?;
    let functions = units.par_iter().enumerate().with_max_len(1);
    let functions = functions.map(|(number, unit)| function(inputs, &*as_scheduled, number, *unit));
    let functions: Vec<_> = functions.collect::<Result<_, _>>()?;

    let mut module = JITModule::new(JITBuilder::with_isa(as_scheduled, default_libcall_names()));
    let (mut ids, mut sites) = (Vec::new(), Vec::new());
    for (unit, (context, function_sites)) in units.iter().zip(functions) {
        // Profilers show these names.
        let name = match *unit {
            Unit::Procedure(id) => format!("{}_{id}", inputs.program[id].name),
            Unit::Prologue(number) => format!("prologue{number}"),
            Unit::Body(number) => {
                format!("{}_kernel{number}", inputs.survey.kernels[number].kernel.unit)
            }
        };
        let id = module
            .declare_function(&name, Linkage::Local, &context.func.signature)
            .map_err(RunError::internal)?;
        let code = context.compiled_code().ok_or_else(|| RunError::internal("no code"))?;
        let relocations = code.buffer.relocs().iter();
        let relocations: Vec<_> =
            relocations.map(|at| ModuleReloc::from_mach_reloc(at, &context.func, id)).collect();
        module
            .define_function_bytes(id, 64, code.code_buffer(), &relocations)
            .map_err(RunError::internal)?;
        ids.push(id);
        sites.push(function_sites);
    }
    module.finalize_definitions().map_err(RunError::internal)?;
    // SAFETY: each function was compiled with `signature`, which is that of `Entry`.
    let entry =
        |id| unsafe { std::mem::transmute::<*const u8, Entry>(module.get_finalized_function(id)) };
    let entries = units.into_iter().zip(ids.into_iter().map(entry)).collect();
    Ok((Code { entries, sites }, Executable(Some(module))))
}

fn function(
    inputs: &Inputs<'_>,
    as_scheduled: &dyn TargetIsa,
    number: usize,
    unit: Unit,
) -> Result<(Context, Vec<Site>), RunError> {
    let (mut context, mut scratch) = (Context::new(), FunctionBuilderContext::new());
    context.func.signature = signature(as_scheduled);
    let mut translator =
        Translator::new(inputs, number, FunctionBuilder::new(&mut context.func, &mut scratch));
    match unit {
        Unit::Procedure(id) => translator.procedure(id),
        Unit::Prologue(kernel) => translator.kernel_function(kernel, true),
        Unit::Body(kernel) => translator.kernel_function(kernel, false),
    }
    let sites = translator.finish();
    let control = &mut ControlPlane::default();
    let failed = |cause: &dyn std::fmt::Debug| RunError::internal(format!("{cause:?}"));
    if context.func.dfg.num_insts() <= MAX_OPTIMIZED_INSTRUCTIONS {
        context.optimize(&*inputs.isa, control).map_err(|cause| failed(&cause))?;
        schedule::sink_loads(&mut context.func);
    }
    context.compile(as_scheduled, control).map_err(|cause| failed(&cause.inner))?;
    Ok((context, sites))
}
