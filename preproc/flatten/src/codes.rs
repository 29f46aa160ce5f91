//! What flattening refuses.

adetran_ir::codes! {
    /// A procedure calls itself, directly or through others. Nothing in ADETRAN4 is recursive: use a loop, with an
    /// array as its stack if it needs one.
    RECURSION = "E0401";
    /// A call goes to a layer that cannot be entered from there. The host enters a `gsubroutine`, only G code
    /// enters a `gsubcoroutine`, and a parallel block calls neither.
    WRONG_LAYER = "E0402";
    /// A procedure that a parallel block reaches does I/O or reads a clock. Keep the values in an array, and print
    /// them after `pend`.
    INPUT_OUTPUT_IN_BLOCK = "E0403";
    /// A parallel block calls a procedure that is in none of the source files, or such a procedure is handed one that
    /// leads to a G unit. Add its source to the command line.
    MISSING_SOURCE = "E0404";
    /// The arguments of a call that leads to a G unit, or lies in a parallel block, differ from the dummy arguments in
    /// number, type or kind.
    ARGUMENT_MISMATCH = "E0405";
    /// An L procedure gets one element of a segment array for an array dummy. Pass a segment or
    /// part of one as a section: `u(:,/j/)`.
    NOT_A_SECTION = "E0406";
    /// A procedure reaches past the end of the section or array that it is given.
    PAST_THE_END = "E0407";
    /// Two units disagree on a segment array. It has the same type, shape, place in COMMON and region in every unit
    /// that declares it, and G units pass it whole.
    SEGMENT_ARRAY_MISMATCH = "E0408";
    /// Code that works on replicated data is given a segment array. A plain procedure called at G level sees
    /// replicated data only, and an L procedure reaches segment arrays only through its arguments.
    SEGMENT_ARRAY_OUT_OF_REACH = "E0409";
    /// A G unit has two names for the same storage, and writes one of them.
    ALIASED = "E0410";
    /// A function in a `pcast`, `ifall` or `ifany` has a side effect.
    SIDE_EFFECT = "E0411";
    /// The routines that lead to parallel blocks, and those that blocks call, are expanded at each call. The result
    /// may hold at most 500,000 statements. Call a routine from a loop instead of from many places.
    TOO_LARGE = "E0412";
    /// An I/O statement in a routine that leads to a G unit has a form that cannot be expanded. The message says how
    /// to rewrite it.
    UNSUPPORTED_INPUT_OUTPUT = "E0413";
}
