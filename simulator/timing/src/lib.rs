//! Machine models and simulated time for ADETRAN4 plans.
//!
//! [`instrument`] adds events to a plan. A [`Simulation`] observes them as the engine runs the plan and keeps one
//! clock for each PE. The [`report`] module says what it found.

mod clocks;
mod groups;
mod instrument;
mod load;
mod machine;
mod memory;
mod quantity;
pub mod report;
mod simulation;
mod site;
mod slice;
mod traffic;

pub use instrument::instrument;
pub use machine::{BUILT_IN, Machine};
pub use simulation::{Ensemble, Simulation};
pub use site::Model;
pub use slice::{reads_the_clock, slice};
