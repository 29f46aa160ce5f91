//! Subroutines that a team of threads runs.
//!
//! Arrays reach them as explicit-shape dummies and scalars by value, so the Fortran compiler sees constant strides
//! and no aliasing, which it would not in the body of a parallel region.

use super::layout::{LINE_BYTES, Layout};
use super::{ARRAYS_MODULE, Memory, Stored, Workshop};
use crate::fortran::{Form, Heading, Line, Unit, from_bytes, name_part, type_name};
use adetran_ir::{Access, Pcast, Program, Span, Stmt, Type, VarId, View, each_access};
use std::collections::BTreeMap;

/// Private arrays beyond this go on the heap: a thread's stack may be as small as 512 KiB.
const STACK_BYTES: u64 = 256 << 10;

/// When a call is worth starting threads for.
pub enum Fork {
    Never,
    Always,
    /// Among other threads, but in a team of one, so that the worker's loops are not shared with them.
    Alone,
    If(String),
}

pub struct Worker<'a> {
    pub unit: Unit<'a>,
    actuals: Vec<String>,
    /// The caller's allocatable arrays, with their sizes, of which each thread passes its own.
    on_heap: Vec<(String, u64)>,
    stack_bytes: u64,
}

/// The variables that the statements name, and whether they write each.
pub fn accesses<'s>(bodies: impl IntoIterator<Item = &'s [Stmt]>) -> BTreeMap<VarId, bool> {
    let mut found = BTreeMap::new();
    for body in bodies {
        each_access(body, &mut |var, access| {
            *found.entry(var).or_default() |= access != Access::Read
        });
    }
    found
}

/// The variables that a `pcast` shares with the code around it, and whether it writes each.
pub fn pcast_variables(pcast: &Pcast) -> BTreeMap<VarId, bool> {
    let nest = Stmt::nest(pcast.ranges.clone(), pcast.body.clone(), Span::default());
    let mut shared = accesses([&nest[..]]);
    pcast.ranges.iter().for_each(|range| _ = shared.remove(&range.var));
    shared
}

pub fn type_of(program: &Program, var: VarId) -> String {
    type_name(program[var].ty, program[var].length, Form::Free)
}

impl<'a> Worker<'a> {
    /// `what` describes the statement at `span`, in the text of the routine `origin`.
    pub fn new(shop: &Workshop<'a>, origin: &str, what: &str, span: Span) -> Self {
        let name = format!("ade_{}_{}", name_part(origin, 40), shop.workers.len() + 1);
        let mut unit = Unit::new(shop.printer, Heading::Worker, &name);
        let place = from_bytes(shop.options.sources.place(span).to_string().as_bytes());
        unit.description.push(Line::Comment(format!("{what}, {place}")));
        unit.modules.insert(ARRAYS_MODULE.into());
        unit.checks = shop.options.checks();
        Worker { unit, actuals: Vec::new(), on_heap: Vec::new(), stack_bytes: 0 }
    }

    /// With the arguments that the `pcast` needs.
    pub fn for_pcast(
        shop: &Workshop<'a>,
        memory: &mut dyn Memory,
        caller: &mut Unit<'_>,
        pcast: &Pcast,
        span: Span,
    ) -> Self {
        let mut worker = Worker::new(shop, &pcast.unit, "A pcast", span);
        pcast.ranges.iter().for_each(|range| worker.private(caller, range.var));
        let mut shared = pcast_variables(pcast);
        for &(array, view) in pcast.views.iter().filter(|(_, view)| *view != View::Host) {
            shared.remove(&array);
            worker.segment_array(array, memory.stored(array, view));
        }
        worker.share(caller, &shared);
        worker
    }

    /// Adds a dummy argument. `ty` may carry attributes.
    pub fn dummy(&mut self, ty: &str, name: &str, dimensions: &str, actual: String) {
        self.unit.specification.push(Line::Code(format!("{ty} :: {name}{dimensions}")));
        self.unit.parameters.push(name.to_owned());
        self.actuals.push(actual);
    }

    /// Passes the machine's copy of a segment array.
    pub fn segment_array(&mut self, array: VarId, stored: Stored) {
        let layout = Layout::of(self.unit.program, array);
        let name = self.unit.leave_undeclared(array);
        let dimensions = format!("({})", layout.join(&stored.bounds));
        self.dummy(&type_of(self.unit.program, array), &name, &dimensions, stored.memory);
        self.unit.reorder_subscripts(array, layout.order);
    }

    /// Passes the caller's variables, each with whether it is written.
    pub fn share(&mut self, caller: &mut Unit<'_>, variables: &BTreeMap<VarId, bool>) {
        let program = self.unit.program;
        for (&var, &written) in variables {
            let clashes = |(&other, &other_written): (&VarId, &bool)| {
                other != var && (written || other_written) && program.overlap(var, other)
            };
            // Dummies must not overlap, so such variables stay in their COMMON block.
            if !variables.iter().any(clashes) {
                let name = self.unit.leave_undeclared(var);
                self.pass(caller, var, &name, written);
            }
        }
    }

    /// Passes the caller's variable to a dummy of this name.
    pub fn pass(&mut self, caller: &mut Unit<'_>, var: VarId, name: &str, written: bool) {
        let program = self.unit.program;
        let (variable, actual) = (&program[var], caller.name(var));
        let attribute = match written {
            true => "",
            false if variable.is_array() || variable.ty == Type::Character => ", intent(in)",
            false => ", value",
        };
        let dimensions = match variable.shape() {
            Some(_) => self.unit.dimensions(var),
            None => self.adjustable_dimensions(var, &actual),
        };
        self.dummy(&(type_of(program, var) + attribute), name, &dimensions, actual);
    }

    /// The variables in the declared bounds may have changed since the caller was entered.
    fn adjustable_dimensions(&mut self, var: VarId, actual: &str) -> String {
        let dims = (1..).zip(&self.unit.program[var].dims).map(|(number, dim)| {
            let mut bound = |inquiry: &str| {
                let name = self.unit.fresh_name(&format!("{actual}_{inquiry}{number}"));
                self.dummy(
                    "integer(8), value",
                    &name,
                    "",
                    format!("int({inquiry}({actual}, {number}), 8)"),
                );
                name
            };
            format!(
                "{}:{}",
                bound("lbound"),
                if dim.upper.is_some() { bound("ubound") } else { "*".into() }
            )
        });
        format!("({})", dims.collect::<Vec<_>>().join(","))
    }

    /// Gives each thread its own variable.
    pub fn private(&mut self, caller: &mut Unit<'_>, var: VarId) {
        let program = self.unit.program;
        let bytes = program[var].bytes().unwrap_or(0);
        if !program[var].is_array() || self.stack_bytes + bytes <= STACK_BYTES {
            self.stack_bytes += bytes;
            return self.unit.make_own(var);
        }
        let (ty, name) = (type_of(program, var), self.unit.leave_undeclared(var));
        let actual = caller.fresh_name(&name);
        caller.specification.push(Line::Code(format!("{ty}, allocatable :: {actual}(:)")));
        let dimensions = self.unit.dimensions(var);
        // Vectors that straddle cache lines are slow, and the heap aligns to less than a line.
        let width = program[var].element_bytes().unwrap_or(1).max(1);
        self.dummy(&ty, &name, &dimensions, format!("{actual}(1 + ade_to_line({actual})/{width})"));
        self.on_heap.push((actual, program[var].elements().unwrap_or(0) + LINE_BYTES / width));
    }

    /// Adds the subroutine to the file.
    pub fn finish(self, shop: &mut Workshop<'a>, caller: &mut Unit<'_>) -> Call {
        caller.modules.insert(shop.printer.workers_module());
        let call =
            Call { name: self.unit.name.clone(), actuals: self.actuals, on_heap: self.on_heap };
        shop.workers.push(self.unit);
        call
    }

    /// Prints the call too.
    pub fn launch(self, shop: &mut Workshop<'a>, caller: &mut Unit<'_>, fork: Fork) {
        self.finish(shop, caller).print(caller, fork);
    }
}

#[derive(Clone)]
pub struct Call {
    name: String,
    pub actuals: Vec<String>,
    on_heap: Vec<(String, u64)>,
}

impl Call {
    pub fn print(&self, caller: &mut Unit<'_>, fork: Fork) {
        let names: Vec<_> = self.on_heap.iter().map(|(name, _)| name.as_str()).collect();
        let private = if names.is_empty() {
            String::new()
        } else {
            format!(" private({})", names.join(", "))
        };
        match &fork {
            Fork::Never => {}
            Fork::Alone => caller.directive("!$omp", format!("parallel{private} num_threads(1)")),
            Fork::Always => caller.directive("!$omp", format!("parallel{private}")),
            Fork::If(condition) => {
                caller.directive("!$omp", format!("parallel{private} if ({condition})"))
            }
        }
        self.on_heap
            .iter()
            .for_each(|(name, size)| caller.code(format!("allocate ({name}({size}_8))")));
        caller.code(format!("call {}({})", self.name, self.actuals.join(", ")));
        names.iter().for_each(|name| caller.code(format!("deallocate ({name})")));
        if !matches!(fork, Fork::Never) {
            caller.directive("!$omp", "end parallel");
        }
    }
}

impl Unit<'_> {
    /// DO loops, the last outermost, whose iterations the threads share. No barrier follows them.
    pub(crate) fn shared_loops(
        &mut self,
        controls: &[String],
        schedule: &str,
        print: impl FnOnce(&mut Self),
    ) {
        let collapse = if controls.len() > 1 {
            format!(" collapse({})", controls.len())
        } else {
            String::new()
        };
        self.directive("!$omp", format!("do schedule({schedule}){collapse}"));
        self.loops(controls, print);
        self.directive("!$omp", "end do nowait");
    }
}
