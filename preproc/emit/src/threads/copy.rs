//! Scatters and gathers: copies between the host's variable and the machine's copy.

use crate::fortran::Unit;
use crate::native::layout::{Layout, bounds_text};
use crate::native::worker::{Fork, Worker};
use crate::native::{Memory, Workshop};
use adetran_ir::{Pass, Type, View};

/// Smaller copies are done before threads would have started.
const LEAST_PARALLEL_BYTES: u64 = 1 << 17;

pub fn print(shop: &mut Workshop<'_>, memory: &mut dyn Memory, caller: &mut Unit<'_>, pass: &Pass) {
    let program = shop.printer.program;
    let (layout, name) = (Layout::of(program, pass.array), &program[pass.array].name);
    let is_scatter = pass.from == View::Host;
    let (verb, view) = if is_scatter { ("scatter", pass.to) } else { ("gather", pass.from) };
    let mut worker = Worker::new(
        shop,
        &format!("{verb}_{name}"),
        &format!("A {verb} of {name}"),
        pass.needed_at,
    );
    worker.segment_array(pass.array, memory.stored(pass.array, view));
    let host = worker.unit.fresh_name("host");
    worker.pass(caller, pass.array, &host, !is_scatter);

    let unit = &mut worker.unit;
    let machine = unit.name(pass.array);
    // The host's rows lie along the first dimension.
    let looped: Vec<_> = layout
        .order
        .iter()
        .filter(|dim| **dim != 0)
        .map(|dim| (*dim, unit.temporary("i", Type::INTEGER)))
        .collect();
    for section in &pass.sections {
        let mut subscripts: Vec<_> = section.iter().map(bounds_text).collect();
        let controls = looped.iter().map(|(dim, index)| {
            subscripts[*dim] = index.clone();
            format!("{index} = {}, {}", section[*dim].first, section[*dim].last)
        });
        let controls: Vec<_> = controls.collect();
        let sides = [
            format!("{machine}({})", layout.join(&subscripts)),
            format!("{host}({})", subscripts.join(",")),
        ];
        let assignment =
            format!("{} = {}", sides[usize::from(!is_scatter)], sides[usize::from(is_scatter)]);
        let (inner, outermost) = controls.split_at(controls.len() - 1);
        unit.shared_loops(outermost, "static", |unit| {
            unit.loops(inner, |unit| unit.code(assignment))
        });
    }
    let size = |section: &Vec<adetran_ir::Interval>| {
        section.iter().map(|bounds| bounds.len()).product::<u64>()
    };
    let bytes = pass.sections.iter().map(size).sum::<u64>() * layout.element_bytes;
    worker.launch(
        shop,
        caller,
        if bytes < LEAST_PARALLEL_BYTES { Fork::Never } else { Fork::Always },
    );
}
