//! Runs a kernel on a tile of neighbouring segments at once, one to a vector lane, where that is faster.

mod arrange;
mod borrow;
mod cost;
mod hoist;
mod level;
mod merge;
mod nest;
mod product;
mod shape;
mod stage;
mod touch;
mod variation;
mod widen;
mod window;

use crate::build::twin;
use crate::usage::{self, Variables};
use crate::{Target, safety};
use adetran_analysis::{Bounds, Summaries};
use adetran_ir::{Expr, Interval, Kernel, Op, Program, Range, Tile, Type, VarId, rename_variables};
use arrange::Arrangement;
use product::{Groups, Products};
use shape::{Access, Candidate};
use std::collections::BTreeMap;
pub use variation::Variation;

/// Fortran's limit on the dimensions of an array.
const MOST_DIMS: usize = 7;

/// The names by which a tile's body finds its lanes.
pub struct Frame {
    /// The first range as the body knew it; it differs by lane.
    index: VarId,
    /// The first range now; its index is that of lane 0.
    range: Range,
    lane: VarId,
    live: VarId,
}

pub struct Tiled {
    pub kernel: Kernel,
    /// The kernel may run only if this holds.
    pub condition: Expr,
    pub note: String,
}

/// The reason, if the kernel had better run one segment at a time.
pub fn tile(
    program: &mut Program,
    summaries: &Summaries,
    original: &Kernel,
    target: Target,
) -> Result<Tiled, &'static str> {
    let mut kernel = own_copy(program, original)?;
    let arrays: Vec<_> = usage::segment_arrays(program, original).into_iter().collect();
    let condition = safety::segments_exist(program, original, &arrays);
    if condition.as_logical() == Some(false) {
        return Err("its ranges reach beyond an array");
    }
    let index = kernel.ranges[0].var;
    kernel.ranges[0].var = twin(program, index);
    let [lane, live] = ["lane", "live"].map(|name| program.new_scalar(name, Type::INTEGER));
    let frame = Frame { index, range: kernel.ranges[0].clone(), lane, live };
    let mut bounds = safety::bounds_where_segments_exist(program, original, &arrays);
    bounds.set(frame.range.var, bounds.of(&Expr::variable(index, program)));
    bounds.set(live, Interval::new(1, shape::MOST_LANES.into()));

    let groups = restructure(
        program,
        &mut kernel,
        &frame,
        &bounds,
        shape::vector_lanes(program, original, target),
    );
    let varying = arrange(program, &mut kernel, &frame, &groups, &bounds);
    let is_product = !groups.starts.is_empty();
    let stages = match target {
        Target::Simulator if !is_product => Vec::new(),
        _ => stage::stages(program, summaries, original),
    };
    let candidate = Candidate {
        program,
        target,
        original,
        arranged: &kernel,
        stages: &stages,
        varying: &varying,
        bounds: &bounds,
        is_product,
    };
    let shape = candidate.choose()?;
    let wide = widen::wide_variables(program, &kernel, &varying)?;
    let note = format!(
        "vectorised across segments, {} at a time{}",
        shape.lanes,
        match shape.access {
            _ if is_product => ", and tiled for caches and registers",
            Access::Staged => ", in buffers",
            Access::InPlace | Access::Borrowing(_) => ", in place",
        }
    );

    let is_staged = shape.access == Access::Staged;
    let buffers =
        stages.iter().filter(|_| is_staged).map(|stage| (stage.array, stage.buffer)).collect();
    widen::widen(program, &mut kernel, &frame, &shape, wide, &groups, &buffers);
    match shape.access {
        Access::Staged => {
            stages.iter().for_each(|stage| stage::add_lanes(program, stage.buffer, shape.lanes))
        }
        Access::Borrowing(vector) => borrow::borrow(program, &mut kernel, &frame, &stages, vector),
        Access::InPlace => {}
    }
    let is_narrow = shape.access == Access::Borrowing(shape.lanes);
    let fetch = if is_narrow { stages.iter().flat_map(stage::used).collect() } else { Vec::new() };
    let stages = if is_staged { stages } else { Vec::new() };
    kernel.tile = Some(Tile { lanes: shape.lanes, live, stages, fetch });
    Ok(Tiled { kernel, condition, note })
}

/// A copy with private variables of its own, as their shapes will change.
fn own_copy(program: &mut Program, original: &Kernel) -> Result<Kernel, &'static str> {
    original.direction.as_ref().ok_or("it has no direction")?;
    if adetran_ir::any_stmt(&original.body, &mut |stmt| {
        matches!(stmt.kind, adetran_ir::StmtKind::Stop(_))
    }) {
        return Err("it may stop, which the first such segment must do");
    }
    // Idle lanes could see what live ones wrote.
    if usage::reads_apart(&original.body, &usage::results(original)) {
        return Err("it reads shared data that it also writes");
    }
    if usage::segment_arrays(program, original)
        .iter()
        .any(|var| program[*var].ty == Type::Character)
    {
        return Err("it works on characters");
    }
    let private = usage::private(program, original);
    if private
        .iter()
        .any(|var| program[*var].shape().is_none() || program[*var].dims.len() >= MOST_DIMS)
    {
        return Err("a private array has no constant shape, or no room for another dimension");
    }
    let own: BTreeMap<_, _> = private.into_iter().map(|var| (var, twin(program, var))).collect();
    let mut kernel = original.clone();
    for stmts in [&mut kernel.prologue, &mut kernel.body] {
        rename_variables(stmts, &|var| own.get(&var).copied().unwrap_or(var));
    }
    Ok(kernel)
}

/// The loop transformations, while the body is still that of one segment.
fn restructure(
    program: &mut Program,
    kernel: &mut Kernel,
    frame: &Frame,
    bounds: &Bounds,
    vector: u32,
) -> Groups {
    let variation = variation_of(program, kernel, frame);
    level::level(program, frame, &variation, bounds, &mut kernel.body);
    let (variation, private) =
        (variation_of(program, kernel, frame), usage::private(program, kernel));
    let groups = Groups { lanes: 2 * vector, ..Groups::default() };
    let groups = Products {
        program,
        frame,
        variation: &variation,
        results: &usage::results(kernel),
        groups,
    }
    .tile_all(&mut kernel.body, bounds);
    if groups.starts.is_empty() {
        merge::merge_loops(program, &mut kernel.body, &private, bounds);
        window::shrink(program, kernel, bounds);
    }
    hoist::hoist(program, kernel, frame, bounds);
    groups
}

/// Places the lane loops. Returns the variables that differ by lane.
fn arrange(
    program: &mut Program,
    kernel: &mut Kernel,
    frame: &Frame,
    groups: &Groups,
    bounds: &Bounds,
) -> Variables {
    let is_live = Expr::binary(
        Op::Less,
        Expr::variable(frame.lane, program),
        Expr::variable(frame.live, program),
    );
    let (variation, mentions) =
        (variation_of(program, kernel, frame), arrange::mentions(&kernel.body));
    let results = &usage::results(kernel);
    let mut arrangement = Arrangement {
        program,
        variation,
        results,
        lane: frame.lane,
        is_live,
        mentions,
        safe_loops: &groups.starts,
        is_safe: false,
    };
    kernel.prologue = arrangement.arrange(std::mem::take(&mut kernel.prologue), &Bounds::default());
    kernel.body = arrangement.arrange(std::mem::take(&mut kernel.body), bounds);
    arrangement.variation.varying
}

fn variation_of(program: &Program, kernel: &Kernel, frame: &Frame) -> Variation {
    Variation::of(program, &kernel.body, usage::results(kernel).into_iter().chain([frame.index]))
}
