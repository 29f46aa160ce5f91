//! Prints a kernel as a subroutine, and the call of it.

use super::stage::Staging;
use super::work::{cost, fork};
use super::worker::{Call, Fork, Worker, accesses, type_of};
use super::{Memory, Workshop};
use crate::fortran::{Line, Target, Unit};
use adetran_ir::{Expr, Kernel, Span, Stmt, StmtKind, Type, VarId, View, any_stmt};
use std::collections::BTreeMap;

/// Points that take this many operands are worth dealing out one by one.
const LONG_POINT: u64 = 100_000;

pub fn may_stop(kernel: &Kernel) -> bool {
    any_stmt(&kernel.body, &mut |stmt| matches!(stmt.kind, StmtKind::Stop(_)))
}

/// The variables that the kernel shares with its caller, and whether it writes each.
pub fn shared_variables(kernel: &Kernel) -> BTreeMap<VarId, bool> {
    let bounds = Stmt::nest(kernel.ranges.clone(), Vec::new(), Span::default());
    let mut shared = accesses([&bounds[..], &kernel.prologue, &kernel.body]);
    for stage in kernel.tile.iter().flat_map(|tile| &tile.stages) {
        *shared.entry(stage.array).or_default() |= !stage.store.is_empty();
    }
    own_variables(kernel).iter().for_each(|var| _ = shared.remove(var));
    shared
}

fn own_variables(kernel: &Kernel) -> Vec<VarId> {
    let mut own: Vec<_> = kernel.ranges.iter().map(|range| range.var).collect();
    for tile in kernel.tile.iter() {
        own.push(tile.live);
        own.extend(tile.stages.iter().map(|stage| stage.buffer));
    }
    own.extend(kernel.private.iter().chain(kernel.reductions.iter().map(|(var, _)| var)));
    own.sort();
    own.dedup();
    own
}

pub fn print(
    shop: &mut Workshop<'_>,
    memory: &mut dyn Memory,
    caller: &mut Unit<'_>,
    kernel: &Kernel,
    span: Span,
) {
    let fork = worth_threads(caller, kernel);
    define(shop, memory, caller, kernel, span, Place::Alone).print(caller, fork);
}

pub fn worth_threads(caller: &mut Unit<'_>, kernel: &Kernel) -> Fork {
    let lanes = kernel.tile.as_ref().map_or(1, |tile| tile.lanes);
    fork(caller, &kernel.ranges, cost(&kernel.body) / u64::from(lanes))
}

/// Among kernels that go plane by plane, the caller adds two arguments, the bounds of the second range, and only the
/// first kernel finds its data outside the cache.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Alone,
    FirstInPlane,
    LaterInPlane,
}

pub fn define(
    shop: &mut Workshop<'_>,
    memory: &mut dyn Memory,
    caller: &mut Unit<'_>,
    kernel: &Kernel,
    span: Span,
    place: Place,
) -> Call {
    let program = shop.printer.program;
    let view = kernel.direction.as_ref().map(|direction| View::Along(direction.axis));
    let what =
        view.map_or("A block without a direction".into(), |view| format!("Segments along {view}"));
    let mut worker = Worker::new(shop, &kernel.unit, &what, span);
    let mut own = own_variables(kernel);
    own.sort_by_key(|var| program[*var].bytes());
    own.into_iter().for_each(|var| worker.private(caller, var));
    let mut shared = shared_variables(kernel);
    if let Some(view) = view {
        for (array, _) in shared.extract_if(.., |var, _| program[*var].is_segment_array()) {
            worker.segment_array(array, memory.stored(array, view));
        }
    }
    worker.share(caller, &shared);
    let totals = kernel.reductions.iter().map(|&(var, op)| {
        let total = worker.unit.fresh_name(&format!("{}_total", program[var].name));
        worker.pass(caller, var, &total, true);
        (worker.unit.name(var), op, total, program[var].ty)
    });
    let totals: Vec<_> = totals.collect();

    let unit = &mut worker.unit;
    let planes = (place != Place::Alone).then(|| {
        ["first_plane", "last_plane"].map(|name| {
            let (name, ty) = (unit.fresh_name(name), type_of(program, kernel.ranges[1].var));
            unit.specification.push(Line::Code(format!("{ty}, value :: {name}")));
            unit.parameters.push(name.clone());
            name
        })
    });
    for (own, op, _, ty) in &totals {
        let identity = unit.expr(&Expr::identity(*op, *ty));
        unit.code(format!("{own} = {identity}"));
    }
    points(unit, memory, kernel, planes, place != Place::LaterInPlane);
    if !totals.is_empty() {
        unit.directive("!$omp", "critical");
        for (own, op, total, _) in &totals {
            unit.code(format!("{total} = {}", unit.combine(*op, total, own)));
        }
        unit.directive("!$omp", "end critical");
    }
    worker.finish(shop, caller)
}

/// The prologue, and the loops over this thread's points or tiles.
fn points(
    unit: &mut Unit<'_>,
    memory: &mut dyn Memory,
    kernel: &Kernel,
    planes: Option<[String; 2]>,
    is_cold: bool,
) {
    let mut segments = Segments { next: unit.new_label() };
    unit.body(&kernel.prologue, &mut segments);
    let (mut live, mut start) = (None, String::new());
    let controls = kernel.ranges.iter().enumerate().map(|(position, range)| {
        if let Some([first, last]) = planes.as_ref().filter(|_| position == 1) {
            return format!("{} = {first}, {last}", unit.name(range.var));
        }
        let tile = kernel.tile.as_ref().filter(|_| position == 0);
        let [first, last, stride] =
            memory.share(unit, kernel, position, tile.map_or(1, |tile| tile.lanes));
        let index = unit.name(range.var);
        if let Some(tile) = tile {
            start.clone_from(&first);
            let distance = format!("{last} - {index}");
            let left = match range.step.as_integer() {
                Some(1) => distance,
                _ => format!("({distance})/{}", unit.primary(&range.step)),
            };
            live = Some(format!("{} = min({}, int({left}) + 1)", unit.name(tile.live), tile.lanes));
        }
        format!(
            "{index} = {first}, {last}{}",
            if stride == "1" { String::new() } else { format!(", {stride}") }
        )
    });
    let controls: Vec<_> = controls.collect();
    let staging = Staging::new(unit, kernel);
    let scalar = unit.fresh_name("one_by_one");
    unit.specification.extend([
        Line::Comment("Keeps the compiler from vectorising across points: results would depend on who gets which.".into()),
        Line::Code(format!("logical, volatile :: {scalar}")),
    ]);
    let is_uneven =
        kernel.direction.is_none() || (kernel.ranges.len() == 1 && cost(&kernel.body) > LONG_POINT);
    let schedule = if is_uneven { "dynamic" } else { "static" };
    unit.shared_loops(&controls, schedule, |unit| {
        unit.code(format!("{scalar} = .true."));
        if may_stop(kernel) {
            unit.code("if (ade_stopping) cycle");
        }
        unit.lines.extend(live.map(Line::Code));
        if let Some(staging) = &staging {
            if is_cold {
                staging.fetch(unit, &start);
            }
            staging.load(unit);
        }
        unit.body(&kernel.body, &mut segments);
        staging.iter().for_each(|staging| staging.store(unit));
        unit.lines.push(Line::Label(segments.next));
    });
}

/// A thread cannot end the program while others work, so STOP only asks for that.
struct Segments {
    next: u32,
}

impl Target for Segments {
    fn print(&mut self, unit: &mut Unit<'_>, stmt: &Stmt) -> bool {
        let StmtKind::Stop(code) = &stmt.kind else { return false };
        let argument = match code {
            Some(text) if text.ty == Type::Character => format!("message={}", unit.expr(text)),
            Some(number) => unit.expr(&number.clone().convert(Type::INTEGER)),
            None => String::new(),
        };
        unit.code(format!("call ade_ask_stop({argument})"));
        unit.goto(self.next);
        true
    }
}
