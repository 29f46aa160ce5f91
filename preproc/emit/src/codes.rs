//! The diagnostics of the printers.

adetran_ir::codes! {
    /// With MPI or VPP Fortran, an array of assumed size would have to be sent between processors, and its size is not known.
    ///
    /// This happens only in a source without a main program, to an argument such as `y(*)` that a block collects, or
    /// that G code reads after rank 0 alone has assigned it. Declare the bounds: `y(n)`.
    ASSUMED_SIZE_SENT = "E0701";
}
