adetran_ir::codes! {
    /// The transformation would reverse a dependence, or reorder input, output or a `stop`.
    DEPENDENCE = "E0801";
    /// The loop lacks the shape that the transformation needs, such as a perfect nest, fixed bounds or a literal
    /// step.
    SHAPE = "E0802";
    /// The value that a loop leaves in its index is used later, and the transformation would change it.
    LIVE_INDEX = "E0803";
}
