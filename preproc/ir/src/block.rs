//! The parallel blocks, and what analysis finds out about them.

use crate::{Op, Range, Stmt, VarId, View};

/// A `pdo`, or the test of an `ifall` or `ifany`.
#[derive(Clone, Debug, PartialEq)]
pub struct Block {
    /// The routine in whose text it stands.
    pub unit: String,
    /// As written: in the sequential reading the last is outermost.
    pub ranges: Vec<Range>,
    pub body: Vec<Stmt>,
    /// An `ifall` or `ifany`, whose body is `flag = flag .and. condition` (or `.or.`) and whose indices are its
    /// own. It may come with a range along the segments too; analysis moves that one into the body.
    pub is_test: bool,
    /// Named by a `private` statement.
    pub declared_private: Vec<VarId>,
    /// From flattening: the locals and temporaries of inlined L procedures, which nothing outside the block uses.
    pub scratch: Vec<VarId>,
    /// From analysis; `None` if the block names no segment array.
    pub direction: Option<Direction>,
    /// From analysis: every replicated variable that the body assigns, scratch and DO variables included.
    pub assigned: Vec<(VarId, Kind)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Direction {
    /// The axis along which segments run: 0 is x.
    pub axis: usize,
    /// The axis of each of the block's ranges.
    pub range_axes: Vec<usize>,
    /// The bounds of the index space.
    pub region: crate::Section,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Each segment has its own. If `last_value`, the block leaves the last segment's.
    Private { start: Start, last_value: bool },
    /// Segments write different elements.
    Collected,
    /// Give each segment, or each worker, a copy that starts from the operator's identity; the body runs
    /// unchanged on that copy, and the operator then combines the old value with the copies.
    Reduction(Op),
    /// The value of an extreme with its location. It is updated only where `candidate <comparison> value` holds,
    /// and `companions` are assigned there and nowhere else.
    Extreme { comparison: Op, companions: Vec<VarId> },
    /// One of the `companions` of this `Extreme`.
    Companion(VarId),
}

/// What a segment must find in a private variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    /// It writes whatever it reads, and if there is a last value, the whole variable.
    Anything,
    /// The values at `pdo`, in elements that no segment writes, so one copy serves many segments.
    Preset,
    /// The values at `pdo`, afresh.
    Copied,
    /// Zeros: scratch that may be read before it is written.
    Zero,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Pcast {
    pub unit: String,
    /// The last is outermost.
    pub ranges: Vec<Range>,
    pub body: Vec<Stmt>,
    /// From analysis: no two iterations write the same element, so they may run in any order.
    pub independent: bool,
    /// From transfer placement: the view from which each segment array is read.
    pub views: Vec<(VarId, View)>,
}
