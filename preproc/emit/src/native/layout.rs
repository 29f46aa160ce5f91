//! How the machine's copy of a segment array lies in memory.

use adetran_ir::{Interval, Program, VarId};

/// Rows are whole vectors of this many bytes, unless they are short.
const VECTOR_BYTES: u64 = 32;
/// Elements that lie a multiple of this apart fall into few sets of a cache.
const BAD_STRIDE: u64 = 512;

pub struct Layout {
    /// The declared dimensions, fastest first.
    pub order: Vec<usize>,
    /// By declared dimension. Padding lies above the declared bounds.
    pub padded: Vec<Interval>,
    pub element_bytes: u64,
}

impl Layout {
    /// x, the components, and then the other axes: all that a line along x needs lies together.
    pub fn of(program: &Program, array: VarId) -> Layout {
        let variable = &program[array];
        let axes = variable.region.as_ref().map_or(1, Vec::len);
        let mut padded = variable.shape().unwrap_or_default();
        let order: Vec<_> = (0..1).chain(axes..padded.len()).chain(1..axes).collect();
        let element_bytes = variable.element_bytes().unwrap_or(1).max(1);
        let mut stride = element_bytes;
        for &dim in &order[..order.len() - 1] {
            let mut extent = padded[dim].len();
            let is_long_row = dim == 0 && extent * stride >= 4 * VECTOR_BYTES;
            let unit = if is_long_row { (VECTOR_BYTES / stride).max(1) } else { 1 };
            extent = extent.next_multiple_of(unit);
            if extent.saturating_mul(stride).is_multiple_of(BAD_STRIDE) {
                extent += unit;
            }
            padded[dim].last = padded[dim].first + extent as i64 - 1;
            stride = stride.saturating_mul(extent);
        }
        Layout { order, padded, element_bytes }
    }

    pub fn elements(&self) -> u64 {
        self.padded.iter().fold(1, |count, bounds| count.saturating_mul(bounds.len()))
    }

    /// Joins one text for each declared dimension, in the order of memory.
    pub fn join(&self, texts: &[String]) -> String {
        self.order.iter().map(|dim| texts[*dim].as_str()).collect::<Vec<_>>().join(",")
    }
}

/// `first:last`.
pub fn bounds_text(bounds: &Interval) -> String {
    format!("{}:{}", bounds.first, bounds.last)
}
