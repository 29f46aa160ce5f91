//! Fortran with OpenMP. One padded copy of each segment array serves all directions.

mod copy;
mod pcast;

use crate::fortran::{Form, Printer, Target, Unit, long};
use crate::native::layout::{Layout, Starts, bounds_text};
use crate::native::worker::type_of;
use crate::native::{
    self, ArrayNames, ArraysModule, Memory, Options, Stored, Workshop, kernel, planes,
};
use adetran_ir::{Program, Stmt, StmtKind, VarId, View};

const TITLE: &str = "An ADETRAN4 program, translated by adetran for threads. To compile it:
  gfortran -O3 -march=native -fopenmp -fno-trapping-math -fno-thread-jumps -fno-loop-unroll-and-jam FILE.f90";

/// Prints the kernel stage's program.
pub fn threads(mut program: Program, options: Options<'_>) -> Vec<u8> {
    if options.check_bounds {
        native::check_subscripts(&mut program);
    }
    let printer = Printer::new(&program, Form::Free);
    let memory = SharedMemory { program: &program, names: ArrayNames::default() };
    let mut target = Threads { shop: Workshop::new(&printer, options), memory };
    let units = native::procedures(&printer, options, &mut target);
    target.shop.finish(TITLE, &[], target.memory.module(), units)
}

struct Threads<'a> {
    shop: Workshop<'a>,
    memory: SharedMemory<'a>,
}

impl Target for Threads<'_> {
    fn print(&mut self, unit: &mut Unit<'_>, stmt: &Stmt) -> bool {
        let Threads { shop, memory } = self;
        match &stmt.kind {
            StmtKind::Kernel(block) => {
                kernel::print(shop, memory, unit, block, stmt.span);
                if kernel::may_stop(block) {
                    unit.code("call ade_stop_if_asked()");
                }
            }
            StmtKind::Pcast(block) => pcast::print(shop, memory, unit, block, stmt.span),
            StmtKind::Pass(pass) => copy::print(shop, memory, unit, pass),
            _ => return false,
        }
        true
    }

    fn print_run(&mut self, unit: &mut Unit<'_>, stmts: &[Stmt]) -> Option<usize> {
        let run = planes::run(stmts)?;
        let steps = run.iter().filter_map(|stmt| match &stmt.kind {
            StmtKind::Kernel(kernel) => {
                Some(planes::Step { before: Vec::new(), kernel, span: stmt.span })
            }
            _ => None,
        });
        planes::print(&mut self.shop, &mut self.memory, unit, steps.collect(), None);
        Some(run.len())
    }
}

struct SharedMemory<'a> {
    program: &'a Program,
    names: ArrayNames,
}

impl SharedMemory<'_> {
    fn module(mut self) -> ArraysModule {
        let mut module = ArraysModule::default();
        let starts = Starts::new(self.program);
        for array in self.names.arrays() {
            let (name, layout) =
                (self.names.get(self.program, array), Layout::of(self.program, array));
            let count = |count: u64| long(i64::try_from(count).unwrap_or(i64::MAX / 2));
            let (elements, bytes) =
                (layout.elements(), layout.elements().saturating_mul(layout.element_bytes));
            let lead = (starts.of(self.program, array) - layout.padded[0].first)
                .saturating_mul(layout.element_bytes as i64);
            let zeros = format!(
                "ade_zeros({}, {}, '{}')",
                count(bytes),
                long(lead),
                self.program[array].name
            );
            module.declarations.push(format!(
                "{}, pointer, contiguous :: {name}(:)",
                type_of(self.program, array)
            ));
            module
                .statements
                .push(format!("call c_f_pointer({zeros}, {name}, [{}])", count(elements)));
        }
        module
    }
}

impl Memory for SharedMemory<'_> {
    fn stored(&mut self, array: VarId, _: View) -> Stored {
        let bounds = Layout::of(self.program, array).padded.iter().map(bounds_text).collect();
        Stored { memory: self.names.get(self.program, array), bounds }
    }
}
