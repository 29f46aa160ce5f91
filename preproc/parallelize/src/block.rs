//! What is to become of a nest of loops.

use adetran_ir::{Span, Stmt, VarId};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// A loop that becomes one block, or several if it is distributed. Positions are those of its unit's statements.
#[derive(Clone)]
pub struct Nest<'p> {
    pub unit: usize,
    pub root: &'p Stmt,
    pub position: usize,
    pub blocks: Vec<Block>,
    /// If any, the loop also stays as it is, to run when one of these IFs holds; the blocks go without them.
    pub guards: Vec<usize>,
}

#[derive(Clone, Default)]
pub struct Block {
    pub body: Range<usize>,
    /// The loops that give the ranges, outermost first.
    pub ranges: Vec<usize>,
    /// Those and the other loops over the same indices, which all go.
    pub dissolved: BTreeSet<usize>,
    /// Empty if the block has no direction.
    pub segment_arrays: BTreeSet<VarId>,
    /// The new text of some statements.
    pub rewritten: BTreeMap<usize, String>,
    /// Blocks that run first, as lines with their depth, to fetch what this one cannot reach.
    pub preludes: Vec<(usize, String)>,
    /// Declarations of what they need.
    pub temporaries: Vec<String>,
    /// Those temporaries that have two lists of subscripts.
    pub tables: Vec<String>,
}

impl Nest<'_> {
    pub fn span(&self) -> Span {
        self.root.span
    }

    pub fn is_directed(&self) -> bool {
        self.blocks.iter().any(|block| !block.segment_arrays.is_empty())
    }
}
