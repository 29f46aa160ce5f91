//! Directions, variable kinds, array sections and dependences of ADETRAN4 programs.

mod affine;
mod bounds;
mod footprint;
mod summary;
pub mod vector;

pub use affine::Affine;
pub use bounds::Bounds;
pub use footprint::footprints;
pub use summary::{Effects, Summaries, each_call};
