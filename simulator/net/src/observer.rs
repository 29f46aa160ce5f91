//! How a running program reports to a timing model.

use adetran_ir::VarId;

/// Called from one thread at a time, in program order, and never from within a block.
pub trait Observer: Send {
    /// An `Event` statement was executed.
    fn event(&mut self, number: u32, values: &[i64], memory: &dyn Memory);

    /// The simulated time now, for `cpu_time` and `system_clock`.
    fn seconds(&self) -> f64;
}

pub trait Memory {
    /// All elements of a saved, replicated `Integer(8)` array, first subscript fastest.
    fn integers(&self, array: VarId) -> &[i64];
}
