//! Kernels: parallel blocks in the form in which a real processor runs them.

use crate::{Direction, Expr, Interval, Op, Range, Stmt, VarId};

/// Under threads and MPI, a tile may run its lanes up to this many elements past the end of a row along x,
pub const ROW_PADDING: u64 = 7;
/// in arrays that are at least this long in x.
pub const LEAST_PADDED_ROW: u64 = 16;

/// Runs `body` for every point of `ranges`, or every tile of points, in any order and on any number of workers.
///
/// Last values, ordered reductions and the final values of the indices are plain statements around the kernel.
#[derive(Clone, Debug, PartialEq)]
pub struct Kernel {
    /// The routine in whose text its first block stands.
    pub unit: String,
    /// Its `range_axes` ascend. `None` if the body names no segment array; there is then one range.
    pub direction: Option<Direction>,
    /// Bounds are constants or scalars that the kernel does not assign. Each worker has its own indices.
    pub ranges: Vec<Range>,
    /// Without a direction, the block's ranges over private indices that the body keeps current, for messages.
    pub written: Vec<Range>,
    /// `None` if the body handles one segment at a time.
    pub tile: Option<Tile>,
    /// Each worker has its own, of constant shape and undefined at first. No statement outside kernels uses them.
    pub private: Vec<VarId>,
    /// Replicated variables of which different points write different elements. In the end all workers see all.
    pub collected: Vec<VarId>,
    /// Replicated variables that the body only updates with an exact operator. Each worker has a copy that starts
    /// from the operator's identity, and in the end the operator combines the old value with the copies.
    pub reductions: Vec<(VarId, Op)>,
    /// Runs on a worker before its first point. It writes private variables only, and reads no index.
    pub prologue: Vec<Stmt>,
    pub body: Vec<Stmt>,
}

/// Consecutive points of the first range that the body handles at once, one to a lane. That range's index holds
/// the first of them. Results do not depend on where tiles are cut.
#[derive(Clone, Debug, PartialEq)]
pub struct Tile {
    pub lanes: u32,
    /// A private default integer that the worker sets to the number of points in the tile, `1..=lanes`.
    pub live: VarId,
    pub stages: Vec<Stage>,
    /// What a narrow tile uses in place. Asking for all of it first lets the cache misses overlap.
    pub fetch: Vec<(VarId, Part)>,
}

/// A private copy of a tile's segments of one array, which the body uses in place of the array.
/// The kernel's ranges lie within the array's bounds.
#[derive(Clone, Debug, PartialEq)]
pub struct Stage {
    pub array: VarId,
    /// Its dimensions are the lane (from 0), the array's components, and the array's axis along the segments.
    pub buffer: VarId,
    /// Copied in before the body. Idle lanes repeat the last live one.
    pub load: Vec<Part>,
    /// Copied out after the body, from live lanes.
    pub store: Vec<Part>,
}

/// The same stretch of some components of a segment.
#[derive(Clone, Debug, PartialEq)]
pub struct Part {
    /// One interval for each component dimension.
    pub components: Vec<Interval>,
    pub along: Interval,
}

/// `do lane = 0, count - 1`.
#[derive(Clone, Debug, PartialEq)]
pub struct Lanes {
    pub lane: VarId,
    /// At most the tile's `lanes`.
    pub count: Expr,
    /// Of a `vector` loop, all the scalars that it assigns. Each lane assigns them before it reads them, and they are
    /// dead after the loop.
    pub temporaries: Vec<VarId>,
    /// Whether the body is nothing but numeric and logical assignments, in which no lane reads or writes what another
    /// writes. If not, the lanes run in order.
    pub vector: bool,
    pub body: Vec<Stmt>,
}
