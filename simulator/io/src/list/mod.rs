//! List-directed transfers.

mod input;
mod output;

pub(crate) use input::ListReader;
pub(crate) use output::ListWriter;
