//! The kinds of run-time error.

adetran_ir::codes! {
    /// At run time, a subscript or a substring left its bounds, or a dummy argument reached past the end of its
    /// actual argument. A last dimension of `1` or `*` ends where the actual does.
    OUT_OF_BOUNDS = "E0901";
    /// At run time, an integer was divided by zero, zero was raised to a negative power, or a loop had a step of zero.
    DIVISION_BY_ZERO = "E0902";
    /// At run time, a call did not suit its procedure: the procedure is in none of the sources or is already running,
    /// or it has other arguments or another result.
    BAD_CALL = "E0903";
    /// An input or output statement failed, and has no `err=`, `end=` or `iostat=` that covers the failure.
    INPUT_OUTPUT = "E0904";
    /// A statement used a view of a segment array that was stale or in flight. The compiler places all transfers, so
    /// this is a fault of the compiler's.
    INVALID_VIEW = "E0905";
    /// The program's data, with a copy of each segment array for each direction, pass the simulator's limit.
    TOO_MUCH_MEMORY = "E0906";
}
