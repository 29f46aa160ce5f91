//! Runs a kernel on a tile of neighbouring segments at once, one to a vector lane, where that is faster.

mod arrange;
mod cost;
mod level;
mod merge;
mod nest;
mod product;
mod stage;
mod touch;
mod variation;
mod widen;
mod window;

use crate::build::twin;
use crate::usage;
use crate::{Options, Target};
use adetran_analysis::{Bounds, Summaries};
use adetran_ir::{
    Expr, Kernel, Op, Program, Range, Stage, Stmt, StmtKind, Tile, Type, VarId, any_stmt,
};
use arrange::Arrangement;
use cost::Costs;
use std::collections::BTreeMap;
use product::{Groups, Products};
pub use variation::Variation;

/// The names by which a tile's body finds its lanes.
pub struct Frame {
    /// The first range as the body knew it; it differs by lane.
    index: VarId,
    /// The first range now; its index is that of lane 0.
    range: Range,
    lane: VarId,
    live: VarId,
    lanes: u32,
}

pub struct Tiled {
    pub kernel: Kernel,
    /// The kernel may run only if this holds.
    pub condition: Expr,
    pub note: String,
}

fn tune(name: &str) -> Option<u32> {
    std::env::var(name).ok()?.parse().ok()
}

/// The reason, if the kernel had better run one segment at a time.
pub fn tile(
    program: &mut Program,
    summaries: &Summaries,
    original: &Kernel,
    options: &Options,
) -> Result<Tiled, &'static str> {
    let direction = original.direction.as_ref().ok_or("it has no direction")?;
    let results = usage::results(original);
    // Idle lanes could see what live ones wrote.
    if usage::reads_apart(&original.body, &results) {
        return Err("it reads shared data that it also writes");
    }
    let mut kernel = original.clone();
    // Their shapes will change, and other copies of the kernel use them too.
    let own: BTreeMap<_, _> = usage::private(program, &kernel).into_iter().map(|var| (var, twin(program, var))).collect();
    for stmts in [&mut kernel.prologue, &mut kernel.body] {
        adetran_ir::rename_variables(stmts, &|var| own.get(&var).copied().unwrap_or(var));
    }
    let stages = stage::stages(program, summaries, &kernel).ok_or("it works on characters")?;
    let private = usage::private(program, &kernel);
    if private.iter().any(|var| program[*var].shape().is_none() || program[*var].dims.len() >= 7) {
        return Err("a private array has no constant shape or no room for another dimension");
    }

    let index = kernel.ranges[0].var;
    kernel.ranges[0].var = twin(program, index);
    let [lane, live] = ["lane", "live"].map(|name| program.new_scalar(name, Type::INTEGER));
    let mut frame = Frame { index, range: kernel.ranges[0].clone(), lane, live, lanes: 0 };
    let mut bounds = crate::bounds_in(original).within(&frame.range);
    bounds.set(live, adetran_ir::Interval::new(1, MOST_LANES.into()));
    let vary = |program: &Program, body: &[Stmt]| {
        Variation::of(program, body, results.iter().copied().chain([index]))
    };
    let vector = vector_lanes(program, &kernel, options.target);

    let variation = vary(program, &kernel.body);
    level::level(program, &frame, &variation, &mut kernel.body);
    let (variation, private) = (vary(program, &kernel.body), usage::private(program, &kernel));
    let groups = Groups { lanes: 2 * vector, ..Groups::default() };
    let groups =
        Products { program, frame: &frame, variation: &variation, private: &private, groups }
            .tile_all(&mut kernel.body, &bounds);
    let is_product = !groups.starts.is_empty();

    if !is_product && tune("ADT_MERGE") != Some(0) {
        merge::merge_loops(program, &mut kernel.body, &private, &bounds);
 window::shrink(program, &mut kernel, &bounds);
    }
    let is_live =
        Expr::binary(Op::Less, Expr::variable(lane, program), Expr::variable(live, program));
    let (variation, mentions) = (vary(program, &kernel.body), arrange::mentions(&kernel.body));
    let mut arrangement =
        Arrangement { program, variation, results: &results, lane, is_live, mentions };
    kernel.prologue = arrangement.arrange(kernel.prologue, &Bounds::default());
    kernel.body = arrangement.arrange(kernel.body, &bounds);
    let varying = arrangement.variation.varying;

    // The simulator lays each view out to suit its kernels; compiled targets keep x contiguous.
    let along_memory = options.target == Target::Simulator || direction.axis == 0;
    let across_memory = options.target == Target::Simulator || direction.axis != 0;
    let length = direction.region[direction.axis].len() as f64;
    let costs = Costs { program, contiguous: along_memory.then_some(direction.axis), length };
    let copied: u64 = stages
        .iter()
        .map(|stage| stage::elements(&stage.load) + stage::elements(&stage.store))
        .sum();
    let (copied, touched, work) =
        (copied as f64, costs.touches(&original.body), costs.in_lanes(&kernel.body));
    let in_place = stages.is_empty()
        || (across_memory
            && frame.range.step.as_integer() == Some(1)
            && !is_product
            && work < 1.5 * copied);
    let in_place = tune("ADT_INPLACE").map_or(in_place, |x| x == 1 && across_memory && !is_product);
    let alone =
        costs.alone(&original.body) + if along_memory { 0.0 } else { 2.0 * touched.min(copied) };
    let tiled = work
        + copied
            * if in_place {
                0.0
            } else if across_memory {
                0.4
            } else {
                0.7
            };
    if !is_product && tiled >= alone || is_product && stages.is_empty() {
        let is_parted = any_stmt(
            &kernel.body,
            &mut |stmt| matches!(&stmt.kind, StmtKind::Lanes(lanes) if !lanes.vector && lanes.body.iter().any(|stmt| stmt.bodies().count() > 0)),
        );
        return Err(if is_parted {
            "its segments take different paths"
        } else {
            "it is as fast along the segment"
        });
    }

    let stages = if in_place { Vec::new() } else { stages };
    let lane_bytes = usage::private(program, &kernel)
        .intersection(&varying)
        .copied()
        .chain(stages.iter().map(|stage| stage.buffer))
        .filter_map(|var| program[var].bytes())
        .sum();
    let segments = frame
        .range
        .trips()
        .as_integer()
        .map_or(direction.region[direction.range_axes[0]].len(), i64::unsigned_abs);
    frame.lanes = if is_product {
        MOST_LANES / 2
    } else {
        tile_lanes(vector, in_place, lane_bytes, segments, work / length)
    };
    frame.lanes = tune(if is_product {
        "ADT_PLANES"
    } else if in_place {
        "ADT_ILANES"
    } else if across_memory {
        "ADT_YLANES"
    } else {
        "ADT_XLANES"
    })
    .unwrap_or(frame.lanes);
    stages.iter().for_each(|stage| stage::add_lanes(program, stage, frame.lanes));
    let buffers = stages.iter().map(|stage: &Stage| (stage.array, stage.buffer)).collect();
    widen::widen(program, &mut kernel, &frame, &varying, &groups, &buffers);

    let how = if is_product {
        ", tiled for caches and registers"
    } else if in_place {
        ", in place"
    } else {
        ""
    };
    let note = format!("vectorised across segments, {} at a time{how}", frame.lanes);
    let condition = crate::safety::segments_exist(
        program,
        &kernel,
        &stages.iter().map(|stage| stage.array).collect::<Vec<_>>(),
    );
    kernel.tile = Some(Tile { lanes: frame.lanes, live, stages });
    Ok(Tiled { kernel, condition, note })
}

const MOST_LANES: u32 = 256;

/// The lanes of one vector register for the narrowest data in the kernel.
fn vector_lanes(program: &Program, kernel: &Kernel, target: Target) -> u32 {
    let arrays = (&usage::read(&kernel.body) | &usage::written(&kernel.body))
        .into_iter()
        .filter(|var| program[*var].is_segment_array());
    let is_narrow = arrays.into_iter().any(|var| {
        matches!(
            program[var].ty,
            Type::Integer(..=4) | Type::Real(4) | Type::Complex(4) | Type::Logical(..=4)
        )
    });
    (if target == Target::Simulator { 2 } else { 4 }) << u32::from(is_narrow)
}

/// Wide tiles hide the latency of recurrences and use whole cache lines; narrow ones stay in the cache.
fn tile_lanes(
    vector: u32,
    in_place: bool,
    lane_bytes: u64,
    segments: u64,
    work_per_point: f64,
) -> u32 {
    const CACHE_BYTES: u64 = 192 << 10;
    let least = vector.max(4);
    let most = if in_place {
        MOST_LANES
    } else if work_per_point > 12.0 {
        least
    } else {
        4 * least
    };
    let mut lanes = least;
    while lanes < most
        && u64::from(lanes) < segments
        && 2 * u64::from(lanes) * lane_bytes <= CACHE_BYTES
    {
        lanes *= 2;
    }
    lanes
}
