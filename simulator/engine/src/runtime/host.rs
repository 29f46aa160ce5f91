//! The state of a run, and what host code asks of it.

use super::io::Statement;
use super::{Worker, linkage};
use crate::error::Outcome;
use crate::jit::{Code, HALTED, Inputs, Status, Unit};
use crate::launch::{Launcher, Trips};
use crate::memory::Memory;
use crate::views::Views;
use crate::{Ending, RunError};
use adetran_io::Units;
use adetran_ir::{Call, Callee, ProcId, Stmt, Type, VarId};
use adetran_net::Observer;
use std::collections::HashMap;
use std::ptr::from_ref;

pub struct Host<'a> {
    pub inputs: &'a Inputs<'a>,
    pub memory: &'a Memory,
    pub units: Units,
    pub statements: Vec<Statement>,
    pub views: Views<'a>,
    code: &'a Code,
    launcher: Launcher<'a>,
    observer: &'a mut dyn Observer,
    /// The calls of dummy procedures that have been checked, by the addresses of the call and the callee.
    linked: HashMap<[usize; 2], ProcId>,
    /// The procedures under way that were reached as dummies. Any recursion passes through one.
    active: Vec<ProcId>,
    outcome: Outcome,
    pub stopped_in_block: bool,
}

impl<'a> Host<'a> {
    pub fn new(machine: crate::Machine<'a>, units: Units, observer: &'a mut dyn Observer) -> Self {
        Host {
            inputs: machine.inputs,
            memory: machine.memory,
            units,
            statements: Vec::new(),
            views: Views::new(machine),
            code: machine.code,
            launcher: Launcher::new(machine),
            observer,
            linked: HashMap::new(),
            active: Vec::new(),
            outcome: Ok(Ending::Normal),
            stopped_in_block: false,
        }
    }

    pub fn run_main(&mut self) -> Outcome {
        let procedures = &self.inputs.survey.procedures;
        for id in procedures {
            let entry = self.code.entries[&Unit::Procedure(*id)] as usize;
            // SAFETY: nothing runs yet.
            unsafe { self.memory.bytes(8 * u64::from(id.as_u32()), 8) }
                .copy_from_slice(&entry.to_ne_bytes());
        }
        let mut worker = Worker::default();
        // SAFETY: a main program has no arguments.
        match unsafe { Self::call(self, &mut worker, procedures[0], std::ptr::null_mut()) } {
            0 | HALTED => self.outcome.clone(),
            status => self.code.outcome(status, self.inputs.program, &worker),
        }
    }

    /// # Safety
    /// `arguments` suits the procedure, and no reference to the host or the worker is in use.
    unsafe fn call(host: *mut Self, worker: *mut Worker, id: ProcId, arguments: *mut u8) -> Status {
        // SAFETY: the code was compiled for this memory.
        unsafe {
            let (code, memory) = ((*host).code, (*host).memory);
            code.entries[&Unit::Procedure(id)](
                worker,
                memory.at(0),
                arguments,
                host.expose_provenance() as i64,
                0,
                0,
            )
        }
    }

    /// A statement that the program's end cut short still holds its unit, with whatever was written before it.
    pub fn finish_output(mut self) -> adetran_io::Result<()> {
        for transfer in self.statements.into_iter().rev().filter_map(Statement::into_transfer) {
            // The reason for the end is the error to report.
            let _ = self.units.end(transfer);
        }
        self.units.finish()
    }

    pub fn halt(&mut self, outcome: Outcome) -> Status {
        self.outcome = outcome;
        HALTED
    }

    fn enter(
        &mut self,
        callee: &Callee,
        call: &Call,
        result: Option<&Type>,
    ) -> Result<ProcId, String> {
        let key = [from_ref(call).addr(), from_ref(callee).addr()];
        let id = match self.linked.get(&key) {
            Some(id) => *id,
            None => {
                *self.linked.entry(key).or_insert(linkage::link(self.inputs, call, result, callee)?)
            }
        };
        if self.active.contains(&id) {
            return Err(format!(
                "`{}` is called while it is running; nothing may be recursive",
                self.inputs.program[id].name
            ));
        }
        self.active.push(id);
        Ok(id)
    }
}

pub unsafe extern "C" fn call_dummy(
    host: *mut Host<'_>,
    worker: *mut Worker,
    callee: &Callee,
    call: &Call,
    result: Option<&Type>,
    arguments: *mut u8,
) -> Status {
    // SAFETY: `enter` checks the arguments, and no reference to the host outlives a line.
    unsafe {
        let status = match (*host).enter(callee, call, result) {
            Ok(id) => Host::call(host, worker, id, arguments),
            Err(message) => {
                return (*host).halt(Err(RunError::at(crate::codes::BAD_CALL, call.span, message)));
            }
        };
        (*host).active.pop();
        status
    }
}

pub unsafe extern "C" fn launch(
    host: &mut Host<'_>,
    kernel: usize,
    ranges: *const Trips,
) -> Status {
    // SAFETY: compiled code lists all of the kernel's ranges.
    let ranges = unsafe {
        std::slice::from_raw_parts(ranges, host.inputs.survey.kernels[kernel].kernel.ranges.len())
    };
    let outcome = host.launcher.launch(kernel, ranges);
    host.stopped_in_block = outcome.is_some();
    outcome.map_or(0, |outcome| host.halt(outcome))
}

/// A `Uses`, `Pass` or `Sync`.
pub extern "C" fn transfer<'a>(host: &mut Host<'a>, stmt: &'a Stmt) -> Status {
    host.views.execute(stmt).map_or_else(|error| host.halt(Err(error)), |()| 0)
}

pub unsafe extern "C" fn event(
    host: &mut Host<'_>,
    number: i64,
    values: *const i64,
    count: usize,
) -> Status {
    // SAFETY: compiled code lists that many.
    let values = unsafe { std::slice::from_raw_parts(values, count) };
    host.observer.event(number as u32, values, &Counters(host.inputs, host.memory));
    0
}

pub extern "C" fn seconds(host: &mut Host<'_>) -> f64 {
    host.observer.seconds()
}

struct Counters<'a>(&'a Inputs<'a>, &'a Memory);

impl adetran_net::Memory for Counters<'_> {
    fn integers(&self, array: VarId) -> &[i64] {
        let Counters(inputs, memory) = self;
        let Some(&home) = inputs.layout.homes.get(&array) else { return &[] };
        // SAFETY: nothing else runs during an event, and any bits are an integer.
        unsafe { memory.bytes(home, inputs.program[array].bytes().unwrap_or(0)).align_to().1 }
    }
}
