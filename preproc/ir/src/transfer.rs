//! Views of segment arrays, and transfers between them.
//!
//! A reference to a segment array means the view along the direction of the block around it, the view that a
//! `pcast` lists, and anywhere else the host's view, which is the variable's own storage.

use crate::{Section, Span, VarId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum View {
    Host,
    /// Segments run along this axis.
    Along(usize),
}

impl std::fmt::Display for View {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            View::Host => f.write_str("host"),
            View::Along(axis) => f.write_str(["x", "y", "z"][*axis]),
        }
    }
}

/// A PASS; to or from the host's view, a gather or a scatter.
#[derive(Clone, Debug, PartialEq)]
pub struct Pass {
    /// Unique in the program.
    pub id: u32,
    pub array: VarId,
    pub from: View,
    pub to: View,
    /// Disjoint, and within the declared bounds.
    pub sections: Vec<Section>,
    /// A statement that wrote the data.
    pub written_at: Span,
    /// A statement that needs them.
    pub needed_at: Span,
}

/// What one statement does to one view of one array.
#[derive(Clone, Debug, PartialEq)]
pub struct ViewUse {
    pub array: VarId,
    pub view: View,
    pub footprint: Footprint,
}

/// The elements of one variable that some statements touch. Sections may overlap.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Footprint {
    /// Covers every element that may be read before the statements have written it.
    pub reads: Vec<Section>,
    /// Covers every element that may be written.
    pub writes: Vec<Section>,
    /// Elements that are certainly written.
    pub overwrites: Vec<Section>,
}
