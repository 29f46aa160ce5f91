//! Chooses whether to tile, how many lanes a tile has, and how they reach the arrays.

use super::cost::{Costs, is_loop};
use super::stage::elements;
use crate::Target;
use crate::safety::{bounds_inside, each_risk};
use crate::usage::{self, Variables};
use adetran_analysis::Bounds;
use adetran_ir::{
    Direction, Kernel, LEAST_PADDED_ROW, Program, ROW_PADDING, Stage, Stmt, StmtKind, Type,
    any_stmt,
};

pub const MOST_LANES: u32 = 256;
const SIMULATED_LANES: u32 = 64;
/// So many lanes share each packed stretch of a product's table.
const PRODUCT_LANES: u32 = 128;
/// What a tile's work arrays may take of a second-level cache.
const CACHE_BYTES: u64 = 192 << 10;
/// With this many cycles for each point, one vector of lanes keeps a processor busy.
const HEAVY_POINT: f64 = 12.0;
/// Cycles to copy an element to a buffer or back, with and without transposing it.
const TRANSPOSE: f64 = 1.5;
const COPY: f64 = 0.6;
/// Cycles that an element costs a segment that does not lie along memory.
const STRIDE: f64 = 2.0;

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Staged,
    /// Lane loops run over the live lanes.
    InPlace,
    /// In place, over whole vectors of this many lanes; see `borrow`.
    Borrowing(u32),
}

pub struct Shape {
    pub lanes: u32,
    pub access: Access,
}

pub struct Candidate<'a> {
    pub program: &'a Program,
    pub target: Target,
    pub original: &'a Kernel,
    /// With its lane loops placed.
    pub arranged: &'a Kernel,
    pub stages: &'a [Stage],
    pub varying: &'a Variables,
    pub bounds: &'a Bounds,
    pub is_product: bool,
}

/// The lanes of one vector register for the narrowest data in the kernel.
pub fn vector_lanes(program: &Program, kernel: &Kernel, target: Target) -> u32 {
    let is_narrow = |ty| {
        matches!(ty, Type::Integer(..=4) | Type::Real(4) | Type::Complex(4) | Type::Logical(..=4))
    };
    let has_narrow =
        usage::segment_arrays(program, kernel).iter().any(|var| is_narrow(program[*var].ty));
    (if target == Target::Simulator { 2 } else { 4 }) << u32::from(has_narrow)
}

impl Candidate<'_> {
    pub fn choose(&self) -> Result<Shape, &'static str> {
        let direction = self.original.direction.as_ref().ok_or("it has no direction")?;
        // The simulator lays each view out to suit its kernels; compiled targets keep x contiguous.
        let along_memory = self.target == Target::Simulator || direction.axis == 0;
        let across_memory = self.target == Target::Simulator || direction.axis != 0;
        let length = direction.region[direction.axis].len() as f64;
        let costs = Costs {
            program: self.program,
            contiguous: along_memory.then_some(direction.axis),
            length,
        };
        let copied = self
            .stages
            .iter()
            .map(|stage| elements(&stage.load) + elements(&stage.store))
            .sum::<u64>() as f64;
        let vector = vector_lanes(self.program, self.original, self.target).max(4);

        if self.is_product && self.depends_on_data(&self.arranged.body, self.bounds) {
            return Err("it has a product, and subscripts that depend on the data");
        }
        let access = match self.target {
            _ if self.is_product => Access::Staged,
            Target::Simulator => Access::InPlace,
            _ if across_memory && self.suits_in_place() && self.can_borrow() => {
                Access::Borrowing(vector)
            }
            _ => Access::Staged,
        };
        let work = costs.in_lanes(&self.arranged.body);
        let staging = if access != Access::Staged {
            0.0
        } else if across_memory {
            COPY
        } else {
            TRANSPOSE
        };
        let striding = if along_memory {
            0.0
        } else {
            STRIDE * costs.touches(&self.original.body).min(copied)
        };
        if !self.is_product
            && work + staging * copied >= costs.alone(&self.original.body) + striding
        {
            let is_parted = |stmt: &Stmt| matches!(&stmt.kind, StmtKind::Lanes(lanes) if !lanes.vector && lanes.body.iter().any(is_loop));
            let is_parted = any_stmt(&self.arranged.body, &mut { is_parted });
            return Err(if is_parted {
                "its segments take different paths"
            } else {
                "it is as fast along the segment"
            });
        }
        let lanes = match access {
            _ if self.is_product => PRODUCT_LANES,
            _ if work / length > HEAVY_POINT => vector,
            Access::Staged => self.widest(direction, vector, 2 * vector, access),
            Access::InPlace => self.widest(direction, vector, SIMULATED_LANES, access),
            Access::Borrowing(_) => self.widest(direction, vector, MOST_LANES, access),
        };
        // A compiler may take twice the lanes at once where integers are about.
        let access = if access == Access::Borrowing(vector) {
            Access::Borrowing(lanes.min(ROW_PADDING as u32 + 1))
        } else {
            access
        };
        Ok(Shape { lanes, access })
    }

    /// Wide tiles hide the latency of recurrences and use whole cache lines, as long as they stay in the cache.
    fn widest(&self, direction: &Direction, least: u32, most: u32, access: Access) -> u32 {
        let buffers =
            self.stages.iter().filter(|_| access == Access::Staged).map(|stage| stage.buffer);
        let private = &usage::private(self.program, self.arranged) & self.varying;
        let lane_bytes: u64 =
            private.into_iter().chain(buffers).filter_map(|var| self.program[var].bytes()).sum();
        let row = self.original.ranges[0]
            .trips()
            .as_integer()
            .map_or(direction.region[direction.range_axes[0]].len(), i64::unsigned_abs);
        // A lone range must leave tiles for several workers.
        let enough = if self.original.ranges.len() > 1 { row } else { row / 16 };
        let mut lanes = least;
        while lanes < most
            && u64::from(lanes) < enough
            && 2 * u64::from(lanes) * lane_bytes <= CACHE_BYTES
        {
            lanes *= 2;
        }
        lanes
    }

    /// Whether the lanes are neighbours, and pass over their segments only a few times.
    fn suits_in_place(&self) -> bool {
        let names_segments = |stmt: &Stmt| {
            let stmts = std::slice::from_ref(stmt);
            usage::read(stmts)
                .union(&usage::written(stmts))
                .any(|var| self.program[*var].is_segment_array())
        };
        let holds_sweep = |stmt: &Stmt| is_loop(stmt) && names_segments(stmt);
        let repeats = |stmt: &Stmt| {
            matches!(stmt.kind, StmtKind::Do(..) | StmtKind::While(..))
                && stmt.bodies().flatten().any(holds_sweep)
        };
        self.original.ranges[0].step.as_integer() == Some(1)
            && !any_stmt(&self.original.body, &mut { repeats })
    }

    /// Whether rows are padded, and vector code cannot fail whatever data a lane holds.
    fn can_borrow(&self) -> bool {
        let is_padded = |stage: &Stage| {
            self.program[stage.array].dims[0]
                .constant()
                .is_some_and(|row| row.len() >= LEAST_PADDED_ROW)
        };
        self.stages.iter().all(is_padded) && !self.depends_on_data(&self.arranged.body, self.bounds)
    }

    fn depends_on_data(&self, stmts: &[Stmt], bounds: &Bounds) -> bool {
        let index = self.original.ranges[0].var;
        stmts
            .iter()
            .filter(|stmt| !matches!(&stmt.kind, StmtKind::Lanes(lanes) if !lanes.vector))
            .any(|stmt| {
                let mut found = false;
                stmt.operands(&mut |operand| {
                    each_risk(self.program, bounds, operand, &mut |risk| {
                        found |= risk.mentions(|var| var != index && self.varying.contains(&var))
                    })
                });
                let in_body = |(number, body): (usize, &Vec<Stmt>)| {
                    self.depends_on_data(body, &bounds_inside(self.program, bounds, stmt, number))
                };
                found || stmt.bodies().enumerate().any(in_body)
            })
    }
}
