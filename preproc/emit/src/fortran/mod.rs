//! The Fortran printer that all targets share.
//!
//! A target fills one [`Unit`] for each procedure and hands them all to [`Printer::finish`], which declares what
//! they turned out to use. Text is held one byte to a `char`, so constants in any encoding come out unchanged.

mod common;
mod constant;
mod data;
mod declare;
mod expr;
mod io;
mod names;
mod stmt;
mod text;
mod unit;

pub use constant::long;
pub use declare::type_name;
pub use names::{RESERVED_PREFIX, each_callee, name_part};
pub use stmt::{Plain, Target};
pub use text::{Form, Line, from_bytes};
pub use unit::{Heading, Unit};

use adetran_ir::{ProcId, ProcedureKind, Program};
use names::Globals;

pub struct Printer<'a> {
    pub program: &'a Program,
    pub form: Form,
    globals: Globals,
}

impl<'a> Printer<'a> {
    pub fn new(program: &'a Program, form: Form) -> Self {
        Printer { program, form, globals: Globals::new(program) }
    }

    /// An empty unit with the heading of one of the program's procedures.
    pub fn open(&self, id: ProcId) -> Unit<'_> {
        let procedure = &self.program[id];
        let heading = match (procedure.kind, procedure.result) {
            (ProcedureKind::Main, _) => Heading::Program,
            (_, Some(result)) => Heading::Function(result),
            (_, None) => Heading::Subroutine,
        };
        let mut unit = Unit::new(self, heading, self.procedure_name(id));
        procedure.parameters.iter().for_each(|var| unit.parameter(*var));
        unit
    }

    /// One of the program's procedures, whole.
    pub fn procedure(&self, id: ProcId, target: &mut dyn Target) -> Unit<'_> {
        let mut unit = self.open(id);
        unit.body(&self.program[id].body, target);
        unit
    }

    pub fn procedure_name(&self, id: ProcId) -> &str {
        &self.globals.procedures[&id]
    }

    /// The file: `preamble`, the variables that units share, the units, and the initial values of COMMON.
    pub fn finish(&self, preamble: Vec<Line>, units: Vec<Unit<'_>>) -> Vec<u8> {
        let homes = declare::Homes::new(self, &units);
        let mut lines = preamble;
        lines.extend(homes.module());
        let (workers, others): (Vec<_>, Vec<_>) =
            units.into_iter().partition(|unit| unit.heading == Heading::Worker);
        if !workers.is_empty() {
            let name = self.workers_module();
            lines.extend([
                Line::Blank,
                Line::Open(format!("module {name}")),
                Line::Code("implicit none".into()),
                Line::Middle("contains".into()),
            ]);
            lines.extend(workers.into_iter().flat_map(|unit| homes.declare(unit)));
            lines.push(Line::Close(format!("end module {name}")));
        }
        lines.extend(others.into_iter().flat_map(|unit| homes.declare(unit)));
        lines.extend(homes.block_data());
        text::render(&lines, self.form)
    }

    /// The module that holds every [`Heading::Worker`].
    pub fn workers_module(&self) -> String {
        self.globals.file_entity("kernels")
    }
}
