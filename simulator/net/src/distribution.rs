//! BAND ownership of segments, and the messages that change one view into another.

use crate::PeArray;
use adetran_ir::{Interval, Section, View};

/// The indices of one axis, cut into consecutive parts whose lengths differ by at most one, the longer first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Band {
    pub axis: usize,
    pub indices: Interval,
    pub parts: usize,
}

impl Band {
    /// The parts that hold any index; the others follow them.
    fn used_parts(self) -> i64 {
        self.indices.len().clamp(1, self.parts as u64) as i64
    }

    /// The length of a short part, and the number of long ones.
    fn cut(self) -> (i64, i64) {
        let count = self.indices.len().max(1) as i64;
        (count / self.used_parts(), count % self.used_parts())
    }

    /// An index outside the region belongs to the nearest part.
    pub fn owner(self, index: i64) -> usize {
        let offset = index.min(self.indices.last).max(self.indices.first) - self.indices.first;
        let (short, long_parts) = self.cut();
        (offset / (short + 1)).max((offset - long_parts) / short) as usize
    }

    /// Those of the indices `within` that belong to a part.
    fn share(self, part: i64, (short, long_parts): (i64, i64), within: Interval) -> Interval {
        let start = |part: i64| self.indices.first + part * short + part.min(long_parts);
        let first = if part == 0 { i64::MIN } else { start(part) };
        let last = if part + 1 == self.used_parts() { i64::MAX } else { start(part + 1) - 1 };
        within.intersect(Interval::new(first, last))
    }

    /// Each part that owns some of the indices, with its share.
    pub fn split(self, indices: Interval) -> impl Iterator<Item = (usize, Interval)> {
        let cut = self.cut();
        (self.owner(indices.first)..=self.owner(indices.last))
            .map(move |part| (part, self.share(part as i64, cut, indices)))
            .filter(|(_, share)| !share.is_empty())
    }
}

/// The owners of one view. The PE with a row and a column has the number `row * columns.parts + column`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Distribution {
    /// `None` in a 2-D region, which has one parallel axis.
    pub rows: Option<Band>,
    pub columns: Band,
}

impl Distribution {
    /// The PE of an element, given its subscripts. Only the parallel ones matter.
    pub fn owner(self, subscripts: &[i64]) -> usize {
        let part = |band: Band| band.owner(subscripts[band.axis]);
        self.rows.map_or(0, part) * self.columns.parts + part(self.columns)
    }

    /// Visits each PE that owns some of a section, in order, with its piece.
    pub fn each_piece(self, section: &[Interval], visit: &mut dyn FnMut(usize, &Section)) {
        if section.iter().any(|indices| indices.is_empty()) {
            return;
        }
        let mut piece = section.to_vec();
        let mut visit_row = |row: usize, piece: &mut Section| {
            for (column, share) in self.columns.split(section[self.columns.axis]) {
                piece[self.columns.axis] = share;
                visit(row * self.columns.parts + column, piece);
            }
        };
        let Some(rows) = self.rows else { return visit_row(0, &mut piece) };
        for (row, share) in rows.split(section[rows.axis]) {
            piece[rows.axis] = share;
            visit_row(row, &mut piece);
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Node {
    Host,
    Pe(usize),
}

/// A box of elements on its way between two views. A PE may send one to itself.
#[derive(Clone, Copy, Debug)]
pub struct Message<'a> {
    pub from: Node,
    pub to: Node,
    pub section: &'a Section,
}

impl Message<'_> {
    pub fn elements(&self) -> u64 {
        self.section.iter().map(|indices| indices.len()).product()
    }
}

/// Visits the messages that move one section of a PASS, ordered by sender. They cover it exactly once.
pub fn each_message(
    array: PeArray,
    region: &[Interval],
    (from, to): (View, View),
    section: &Section,
    visit: &mut dyn FnMut(Message<'_>),
) {
    let pieces = |view, section: &Section, visit: &mut dyn FnMut(Node, &Section)| match view {
        View::Host => visit(Node::Host, section),
        View::Along(axis) => array
            .distribution(region, axis)
            .each_piece(section, &mut |pe, piece| visit(Node::Pe(pe), piece)),
    };
    pieces(from, section, &mut |from, piece| {
        pieces(to, piece, &mut |to, section| visit(Message { from, to, section }))
    });
}
