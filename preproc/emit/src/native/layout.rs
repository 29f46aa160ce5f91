//! How the machine's copy of a segment array lies in memory.

use adetran_ir::{Interval, LEAST_PADDED_ROW, Program, ROW_PADDING, StmtKind, VarId, each_stmt};
use std::collections::BTreeMap;

/// Rows are whole cache lines, unless they are short.
pub const LINE_BYTES: u64 = 64;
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
            let (mut extent, mut unit) = (padded[dim].len(), 1);
            if dim == 0 && extent >= LEAST_PADDED_ROW {
                unit = (LINE_BYTES / stride).max(1);
                extent = (extent + ROW_PADDING).next_multiple_of(unit);
            }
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

/// For each array, the x at which most of its tiles start. That element should start a cache line.
pub struct Starts(BTreeMap<VarId, BTreeMap<i64, usize>>);

impl Starts {
    pub fn new(program: &Program) -> Starts {
        let mut starts: BTreeMap<VarId, BTreeMap<i64, usize>> = BTreeMap::new();
        for procedure in program.procedures.values() {
            each_stmt(&procedure.body, &mut |stmt| {
                if let StmtKind::Kernel(kernel) = &stmt.kind
                    && kernel.direction.as_ref().is_some_and(|direction| direction.axis != 0)
                    && let Some(first) = kernel.ranges[0].first.as_integer()
                {
                    for var in super::kernel::shared_variables(kernel).into_keys() {
                        *starts.entry(var).or_default().entry(first).or_default() += 1;
                    }
                }
            });
        }
        Starts(starts)
    }

    pub fn of(&self, program: &Program, array: VarId) -> i64 {
        let commonest =
            self.0.get(&array).and_then(|counts| counts.iter().max_by_key(|(_, count)| **count));
        commonest
            .map(|(first, _)| *first)
            .or(program[array].dims[0].lower.as_integer())
            .unwrap_or(0)
    }
}

/// `first:last`.
pub fn bounds_text(bounds: &Interval) -> String {
    format!("{}:{}", bounds.first, bounds.last)
}
