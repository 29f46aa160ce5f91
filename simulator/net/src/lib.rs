//! PE arrays: who owns each segment, which PE sends what to which, and by what route.
//!
//! The engine moves data by these rules and the timing model charges for it by the same ones. [`Observer`] is all
//! else that the two know of each other.

mod array;
mod distribution;
mod observer;

pub use array::{MAX_PES, PeArray, PeCountError, Topology};
pub use distribution::{Band, Distribution, Message, Node, each_message};
pub use observer::{Memory, Observer};
