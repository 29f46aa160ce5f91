//! Directions, variable kinds, array sections and dependences of ADETRAN4 programs.
//!
//! [`Dataflow`] puts statements into gated SSA form (`ssa`), works out on demand which elements are certainly
//! written at each version of a variable (`written`), and answers every question by a small integer linear
//! problem (`query`, `linear`). Every limit in those errs towards "it may happen".

mod affine;
mod analyze;
mod bounds;
mod codes;
mod dataflow;
mod dependence;
mod direction;
mod footprint;
mod forest;
mod kinds;
mod linear;
mod obstacle;
mod query;
mod reduction;
mod ssa;
mod stack;
mod summary;
pub mod vector;
mod written;

pub use affine::Affine;
pub use analyze::analyze;
pub use bounds::Bounds;
pub use codes::CODES;
pub use dataflow::Dataflow;
pub use dependence::{Dependence, DependenceKind};
pub use direction::bare_index;
pub use footprint::footprints;
pub use kinds::Verdict;
pub use obstacle::{Cause, Obstacle};
pub use reduction::Flaw;
pub use summary::{Effects, Summaries, each_call};
