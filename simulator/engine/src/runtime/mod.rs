//! What compiled code calls.

#![expect(unsafe_code, reason = "compiled code hands over addresses that it has checked")]

pub mod host;
pub mod io;
pub mod linkage;
pub mod math;
pub mod text;

use std::collections::HashMap;

pub const MAX_RANGES_NAMED: usize = 8;

/// What one thread of compiled code keeps outside the program's memory.
#[derive(Default)]
pub struct Worker {
    /// The values that go with a failed check.
    pub fault: [i64; 3],
    /// The point or lane of a kernel at which it failed, counted from the first of that call.
    pub point: i64,
    /// In a block without a direction, each index then, with its first and last value and its step.
    pub iteration: [[i64; 4]; MAX_RANGES_NAMED],
    /// Of a STOP.
    pub message: Vec<u8>,
    /// For each place in the code that needs text, its buffers; the last is the largest.
    buffers: HashMap<i64, Vec<Vec<u8>>>,
}
