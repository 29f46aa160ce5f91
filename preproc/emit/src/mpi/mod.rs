//! Fortran with MPI, and OpenMP within each rank. The run-time support is in the `.f90` files.

mod group;
mod host;
mod memory;
mod pcast;
mod runtime;

use crate::codes::ASSUMED_SIZE_SENT;
use crate::fortran::{Form, Heading, Plain, Printer, Target, Unit};
use crate::native::{self, Options, Workshop, has_parallel_work, kernel, planes};
use adetran_analysis::Summaries;
use adetran_ir::{
    Diagnostic, Expr, Kernel, Op, Pass, Program, Span, Stmt, StmtKind, Storage, Type, VarId, View,
};
use adetran_ir::{each_stmt, rewrite_stmts};
use group::{Exchanges, involves_host};
use memory::{DistributedMemory, exchange_name};
use std::collections::BTreeSet;

const TITLE: &str =
    "An ADETRAN4 program, translated by adetran for any number of MPI ranks. To compile it:
  mpif90 -O3 -march=native -fopenmp -fno-trapping-math -fno-thread-jumps -fno-loop-unroll-and-jam FILE.f90";

/// Prints the kernel stage's program.
pub fn mpi(mut program: Program, options: Options<'_>) -> Result<Vec<u8>, Vec<Diagnostic>> {
    if options.check_bounds {
        native::check_subscripts(&mut program);
    }
    let exchanges = distribute(&mut program)?;
    let printer = Printer::new(&program, Form::Free);
    let (shop, memory) = (Workshop::new(&printer, options), DistributedMemory::new(&program));
    let mut target = Ranks { shop, memory, exchanges: &exchanges };
    let mut units = native::procedures(&printer, options, &mut target);
    units
        .iter_mut()
        .filter(|unit| unit.heading == Heading::Program)
        .for_each(|main| main.code("call ade_finish()"));
    let runtime = runtime::MODULES.map(|(_, text)| text);
    Ok(target.shop.finish(TITLE, &runtime, target.memory.module(&exchanges), units))
}

/// Rewrites the roots into what every rank runs.
fn distribute(program: &mut Program) -> Result<Exchanges, Vec<Diagnostic>> {
    let (summaries, main) = (Summaries::new(program), program.main());
    let (mut exchanges, mut sent) = (Exchanges::new(), BTreeSet::new());
    for id in program.procedures.keys() {
        let mut body = std::mem::take(&mut program[id].body);
        if main == Some(id) || has_parallel_work(&body) {
            group::group_passes(&mut body, &mut exchanges);
            rewrite_stmts(&mut body, &mut |stmt, out| pcast::make_listable(program, stmt, out));
            sent.extend(host::divide(program, &summaries, &mut body));
            sent.extend(start_alike(program, &mut body));
        }
        program[id].body = body;
    }
    let unsized_arrays = sent
        .iter()
        .map(|var| &program[*var])
        .filter(|array| array.dims.iter().any(|dim| dim.upper.is_none()));
    let errors = unsized_arrays.map(|array| {
        Diagnostic::error(
            ASSUMED_SIZE_SENT,
            array.span,
            format!("the ranks must share `{}`, whose size is not known", array.name),
        )
        .help("declare its last bound")
    });
    let errors: Vec<_> = errors.collect();
    if errors.is_empty() { Ok(exchanges) } else { Err(errors) }
}

/// Merging needs the same old value on all ranks, even where the program has assigned none. So the locals that blocks
/// collect become static, and a library starts from rank 0's values. Returns what is merged or reduced.
fn start_alike(program: &mut Program, body: &mut Vec<Stmt>) -> BTreeSet<VarId> {
    let (mut collected, mut reduced) = (BTreeSet::<VarId>::new(), BTreeSet::new());
    each_stmt(body, &mut |stmt| {
        if let StmtKind::Kernel(kernel) = &stmt.kind {
            collected.extend(&kernel.collected);
            reduced.extend(kernel.reductions.iter().map(|(var, _)| *var));
        }
    });
    for &var in &collected {
        match program[var].storage {
            Storage::Local | Storage::Saved => program[var].storage = Storage::Saved,
            _ if program.main().is_some() => {}
            _ => body
                .insert(0, runtime::on_variable("ade_broadcast", program, var, program[var].span)),
        }
    }
    &collected | &reduced
}

struct Ranks<'a> {
    shop: Workshop<'a>,
    memory: DistributedMemory<'a>,
    exchanges: &'a Exchanges,
}

impl Target for Ranks<'_> {
    fn print(&mut self, unit: &mut Unit<'_>, stmt: &Stmt) -> bool {
        match &stmt.kind {
            StmtKind::Kernel(block) => self.kernel(unit, block, stmt.span),
            StmtKind::Pcast(block) => {
                pcast::print(&mut self.shop, &mut self.memory, unit, block, stmt.span)
            }
            StmtKind::Pass(first) => self.pass(unit, first),
            StmtKind::Sync(id) => unit.code(format!("call ade_sync({})", exchange_name(*id))),
            // In a library, the other ranks may be anywhere; the launcher ends them.
            StmtKind::Stop(_) if unit.program.main().is_some() => {
                unit.code("call ade_announce_stop()");
                unit.statement(stmt, &mut Plain);
            }
            StmtKind::Return if unit.heading == Heading::Program => {
                unit.code("call ade_finish()");
                unit.code("stop");
            }
            _ => return false,
        }
        true
    }

    fn print_run(&mut self, unit: &mut Unit<'_>, stmts: &[Stmt]) -> Option<usize> {
        let leaves_planes = |pass: &Pass| pass.from == View::Along(2) || pass.to == View::Along(2);
        let stays = |stmt: &&Stmt| !matches!(&stmt.kind, StmtKind::Pass(first) if self.exchanges[&first.id].iter().any(leaves_planes));
        let run = planes::run(&stmts[..planes::run(stmts)?.iter().take_while(stays).count()])?;
        let (mut steps, mut grid) = (Vec::new(), String::new());
        for piece in run.split_inclusive(|stmt| matches!(stmt.kind, StmtKind::Kernel(_))) {
            let (Stmt { kind: StmtKind::Kernel(kernel), span }, transfers) = piece.split_last()?
            else {
                return None;
            };
            let (before, ()) = unit.capture(|unit| {
                unit.body(transfers, self);
                self.settle(unit, kernel);
            });
            grid = self.memory.grid(&kernel.direction.as_ref()?.region);
            steps.push(planes::Step { before, kernel, span: *span });
        }
        planes::print(
            &mut self.shop,
            &mut self.memory,
            unit,
            steps,
            Some(format!("{grid}%rows == 1")),
        );
        Some(run.len())
    }
}

impl Ranks<'_> {
    fn pass(&mut self, unit: &mut Unit<'_>, first: &Pass) {
        let exchange = exchange_name(first.id);
        for Pass { array, from, to, .. } in &self.exchanges[&first.id] {
            unit.comment(format!("PASS {} from {from} to {to}", unit.program[*array].name));
        }
        if involves_host(first) {
            let (view, variable) =
                (self.memory.view(first.array, View::Host), unit.name(first.array));
            unit.code(format!("call ade_pass_host({exchange}, {view}, {variable})"));
        } else {
            unit.code(format!("call ade_pass({exchange})"));
        }
    }

    fn settle(&mut self, unit: &mut Unit<'_>, block: &Kernel) {
        let passes = self.exchanges.values().flatten().filter(|pass| !involves_host(pass));
        let moving: BTreeSet<_> = passes.map(|pass| pass.array).collect();
        for (var, written) in kernel::shared_variables(block) {
            if let Some(direction) = &block.direction
                && written
                && moving.contains(&var)
            {
                let view = self.memory.view(var, View::Along(direction.axis));
                unit.code(format!("call ade_settle({view})"));
            }
        }
    }

    fn kernel(&mut self, unit: &mut Unit<'_>, block: &Kernel, span: Span) {
        let program = self.shop.printer.program;
        let on_variable = |unit: &mut Unit<'_>, name: &str, var: &VarId| {
            unit.statement(&runtime::on_variable(name, program, *var, span), &mut Plain);
        };
        self.settle(unit, block);
        block.collected.iter().for_each(|var| on_variable(unit, "ade_remember", var));
        for &(var, op) in &block.reductions {
            let (name, identity) =
                (unit.name(var), unit.expr(&Expr::identity(op, program[var].ty)));
            unit.code(format!("if (.not. ade_leads()) {name} = {identity}"));
        }
        kernel::print(&mut self.shop, &mut self.memory, unit, block, span);
        if kernel::may_stop(block) {
            unit.code("call ade_stop_together()");
        }
        block.collected.iter().rev().for_each(|var| on_variable(unit, "ade_merge", var));
        for &(var, op) in &block.reductions {
            let (name, ty) = (unit.name(var), program[var].ty);
            unit.code(format!(
                "call ade_reduce({name}, {}, {})",
                ty.bytes(),
                reduction_arguments(op, ty)
            ));
        }
    }
}

/// MPI's datatype and operator.
fn reduction_arguments(op: Op, ty: Type) -> String {
    let number = format!("ade_{}{}", if ty.is_integer() { "integer" } else { "real" }, ty.bytes());
    match op {
        Op::And | Op::BitAnd => "ade_bits, ade_and".into(),
        Op::Or | Op::BitOr => "ade_bits, ade_or".into(),
        Op::Neqv | Op::BitXor => "ade_bits, ade_xor".into(),
        Op::Min => number + ", ade_min",
        Op::Max => number + ", ade_max",
        Op::Multiply => number + ", ade_product",
        _ => number + ", ade_sum",
    }
}
