//! The diagnostics of the analysis.

adetran_ir::codes! {
    /// A `pdo` over segment arrays has one range fewer than the region has axes: one in a 2-D region and two in a
    /// 3-D one. An `ifall` or `ifany` may have one more, along the segments.
    RANGE_COUNT = "E0501";
    /// A segment never sees another segment, so every reference to a segment array in a block has the block's
    /// indices, bare, in the same positions. To read a neighbour, sweep along that axis in a block of its own, or
    /// copy what is needed into replicated data with `pcast`.
    NOT_LOCAL = "E0502";
    /// A slash marks a subscript as parallel, and this one is along the segments or is a component.
    MARK_ON_SERIAL = "E0503";
    /// The segment arrays of one block belong to regions of different ranks.
    MIXED_REGIONS = "E0504";
    /// A block assigns neither its indices nor a variable in its ranges, under any name or through any call.
    RANGE_ASSIGNED = "E0505";
    /// A segment may read a replicated value that an earlier segment wrote. Assign the variable before reading it,
    /// or, where the compiler cannot see that this is so, name it in a `private` statement.
    CARRIED = "E0510";
    /// A variable is updated from its old value, but not as a reduction. In a reduction one operator of `+` (and
    /// `-`), `*`, `max`, `min`, `.and.`, `.or.`, `iand`, `ior` and `ieor` takes the old value once, and nothing
    /// else reads the running value.
    NOT_A_REDUCTION = "E0511";
    /// A variable is read after the block, several segments write the same element of it, and not every segment
    /// writes the same elements. Its value would depend on which segment came last.
    LAST_VALUE = "E0512";
    /// A block assigns a variable and also uses the same storage with another type or shape, through COMMON or
    /// EQUIVALENCE.
    OVERLAID = "E0513";
    /// Each segment needs its own copy of an array whose size is not a constant.
    UNKNOWN_SIZE = "E0514";
    /// A `pcast` reads nothing that it assigns.
    PCAST_READS_TARGET = "E0515";
}
