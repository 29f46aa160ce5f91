//! What the threads and MPI targets share: each kernel becomes a subroutine with OpenMP loops.

mod check;
pub mod kernel;
pub mod layout;
pub mod planes;
mod stage;
pub mod work;
pub mod worker;

pub use check::check_subscripts;

use crate::fortran::{Line, Printer, Target, Unit, name_part};
use crate::needed::needed_procedures;
use adetran_ir::{Kernel, ProcedureKind, Program, Sources, Stmt, StmtKind, VarId, View, any_stmt};

/// The module that holds the segment arrays. Through it, every unit sees the run-time support.
pub const ARRAYS_MODULE: &str = "ade_arrays";

#[derive(Clone, Copy)]
pub struct Options<'a> {
    /// For the places that comments and messages name.
    pub sources: &'a Sources,
    pub check_bounds: bool,
}

impl<'a> Options<'a> {
    fn checks(self) -> Option<&'a Sources> {
        self.check_bounds.then_some(self.sources)
    }
}

/// One process's part of a view of a segment array.
pub struct Stored {
    /// Names a one-dimensional array.
    pub memory: String,
    /// `first:last` for each declared dimension, padding included.
    pub bounds: Vec<String>,
}

/// Where a target keeps segment arrays, and which points a process runs.
pub trait Memory {
    fn stored(&mut self, array: VarId, view: View) -> Stored;

    /// The bounds and the step of the loop over this process's tiles, along the kernel's range number `position`.
    fn share(
        &mut self,
        unit: &mut Unit<'_>,
        kernel: &Kernel,
        position: usize,
        lanes: u32,
    ) -> [String; 3] {
        let range = &kernel.ranges[position];
        [&range.first, &range.last, &(range.step.clone() * i64::from(lanes))]
            .map(|bound| unit.expr(bound))
    }
}

/// Collects the subroutines that blocks become.
pub struct Workshop<'a> {
    pub printer: &'a Printer<'a>,
    pub options: Options<'a>,
    workers: Vec<Unit<'a>>,
}

impl<'a> Workshop<'a> {
    pub fn new(printer: &'a Printer<'a>, options: Options<'a>) -> Self {
        Workshop { printer, options, workers: Vec::new() }
    }

    /// The file. `runtime` holds the modules that the target adds to the common support, and `arrays` the
    /// declarations and the statements of [`ARRAYS_MODULE`].
    pub fn finish(
        self,
        title: &str,
        runtime: &[&str],
        arrays: ArraysModule,
        units: Vec<Unit<'a>>,
    ) -> Vec<u8> {
        let mut lines: Vec<_> = title.lines().map(|line| Line::Comment(line.into())).collect();
        for text in [include_str!("support.f90")].iter().chain(runtime) {
            lines.push(Line::Blank);
            lines.extend(text.lines().map(|line| Line::Verbatim(line.into())));
        }
        lines.extend(arrays.lines());
        self.printer.finish(lines, self.workers.into_iter().chain(units).collect())
    }
}

#[derive(Default)]
pub struct ArraysModule {
    /// The modules that it passes on, besides the common support.
    pub uses: Vec<&'static str>,
    pub declarations: Vec<String>,
    /// They run once, before the first block.
    pub statements: Vec<String>,
}

impl ArraysModule {
    fn lines(self) -> Vec<Line> {
        let code = |text: &str| Line::Code(text.into());
        let mut lines = vec![Line::Blank, Line::Comment("The segment arrays.".into())];
        lines.push(Line::Open(format!("module {ARRAYS_MODULE}")));
        lines.extend(
            ["ade_support"].iter().chain(&self.uses).map(|name| Line::Code(format!("use {name}"))),
        );
        lines.push(code("implicit none"));
        lines.extend(self.declarations.into_iter().map(Line::Code));
        lines.extend([
            Line::Middle("contains".into()),
            Line::Open("subroutine ade_prepare()".into()),
        ]);
        lines.extend(
            [
                "use, intrinsic :: iso_c_binding, only: c_f_pointer",
                "logical, save :: done = .false.",
                "if (done) return",
                "done = .true.",
            ]
            .map(code),
        );
        lines.extend(self.statements.into_iter().map(Line::Code));
        lines.push(Line::Close("end subroutine ade_prepare".into()));
        lines.push(Line::Close(format!("end module {ARRAYS_MODULE}")));
        lines
    }
}

/// Whether the statements hold a block or a transfer.
pub fn has_parallel_work(stmts: &[Stmt]) -> bool {
    any_stmt(stmts, &mut |stmt| {
        matches!(
            stmt.kind,
            StmtKind::Kernel(_) | StmtKind::Pcast(_) | StmtKind::Pass(_) | StmtKind::Sync(_)
        )
    })
}

/// Prints every procedure but those that inlining has left empty.
pub fn procedures<'a>(
    printer: &'a Printer<'a>,
    options: Options<'a>,
    target: &mut dyn Target,
) -> Vec<Unit<'a>> {
    let program = printer.program;
    let units = needed_procedures(program).into_iter().map(|id| {
        let procedure = &program[id];
        let mut unit = printer.open(id);
        unit.modules.insert(ARRAYS_MODULE.into());
        unit.checks = options.checks();
        if procedure.kind == ProcedureKind::Main || has_parallel_work(&procedure.body) {
            unit.code("call ade_prepare()");
        }
        unit.body(&procedure.body, target);
        unit
    });
    units.collect()
}

/// Gives each segment array a name of the printer's own, such as `ade_1_u`.
#[derive(Default)]
pub struct ArrayNames(Vec<VarId>);

impl ArrayNames {
    pub fn get(&mut self, program: &Program, array: VarId) -> String {
        let position = self.0.iter().position(|known| *known == array).unwrap_or_else(|| {
            self.0.push(array);
            self.0.len() - 1
        });
        format!("ade_{}_{}", position + 1, name_part(&program[array].name, 36))
    }

    pub fn arrays(&self) -> Vec<VarId> {
        self.0.clone()
    }
}
