//! Cuts an array into cells: sets of elements that every statement treats alike.

use adetran_ir::{Footprint, Interval, Section};
use std::collections::{BTreeSet, HashMap};

/// Beyond this many boxes, cuts are dropped and sections widen.
const MOST_BOXES: usize = 8192;

pub struct Cells {
    /// For each dimension, the first index of each slice, and the index after the last.
    cuts: Vec<Vec<i64>>,
    /// The cell of each box, first dimension fastest.
    cell_of: Vec<usize>,
    pub count: usize,
}

/// A footprint in cells.
pub struct Touch {
    pub reads: Vec<usize>,
    pub writes: Vec<usize>,
    pub overwrites: Vec<usize>,
}

impl Cells {
    /// Each list of sections becomes a whole number of cells, unless there are too many cuts.
    pub fn new(shape: &[Interval], lists: &BTreeSet<&[Section]>) -> Cells {
        let cut = |(dim, bounds): (usize, &Interval)| {
            let ends =
                lists.iter().copied().flatten().map(|section| section[dim].intersect(*bounds));
            let ends = ends.filter(|part| !part.is_empty()).chain([*bounds]);
            let cuts: BTreeSet<i64> = ends.flat_map(|part| [part.first, part.last + 1]).collect();
            Vec::from_iter(cuts)
        };
        let mut cuts: Vec<Vec<i64>> = shape.iter().enumerate().map(cut).collect();
        let boxes = |cuts: &[Vec<i64>]| {
            cuts.iter().fold(1, |n: usize, cuts| n.saturating_mul(cuts.len() - 1))
        };
        while boxes(&cuts) > MOST_BOXES
            && let Some(finest) = cuts.iter_mut().max_by_key(|cuts| cuts.len())
        {
            // The cuts near the ends set boundaries apart, and matter most.
            finest.remove(finest.len() / 2);
        }
        let mut cells = Cells { cell_of: vec![0; boxes(&cuts)], cuts, count: 1 };
        for sections in lists {
            cells.split(cells.boxes(sections, true));
            cells.split(cells.boxes(sections, false));
        }
        let mut numbers = HashMap::new();
        for cell in &mut cells.cell_of {
            let next = numbers.len();
            *cell = *numbers.entry(*cell).or_insert(next);
        }
        cells.count = numbers.len();
        cells
    }

    fn split(&mut self, boxes: Vec<usize>) {
        let mut parts = HashMap::new();
        for number in boxes {
            let next = self.count + parts.len();
            self.cell_of[number] = *parts.entry(self.cell_of[number]).or_insert(next);
        }
        self.count += parts.len();
    }

    /// The boxes that the sections meet, or if not `widen`, those that they cover.
    fn boxes(&self, sections: &[Section], widen: bool) -> Vec<usize> {
        let mut all = Vec::new();
        for section in sections {
            let mut numbers = vec![0];
            for (cuts, part) in self.cuts.iter().zip(section).rev() {
                let slices =
                    cuts.windows(2).map(|ends| Interval::new(ends[0], ends[1] - 1)).enumerate();
                let is_in = |slice: Interval| {
                    if widen { !part.intersect(slice).is_empty() } else { part.covers(slice) }
                };
                let inside: Vec<usize> =
                    slices.filter(|(_, slice)| is_in(*slice)).map(|(at, _)| at).collect();
                numbers = numbers
                    .iter()
                    .flat_map(|outer| inside.iter().map(move |at| outer * (cuts.len() - 1) + at))
                    .collect();
            }
            all.extend(numbers);
        }
        all.sort_unstable();
        all.dedup();
        all
    }

    pub fn of(&self, sections: &[Section], widen: bool) -> Vec<usize> {
        let cells: BTreeSet<usize> =
            self.boxes(sections, widen).iter().map(|number| self.cell_of[*number]).collect();
        Vec::from_iter(cells)
    }

    pub fn touch(&self, footprint: &Footprint) -> Touch {
        Touch {
            reads: self.of(&footprint.reads, true),
            writes: self.of(&footprint.writes, true),
            overwrites: self.of(&footprint.overwrites, false),
        }
    }

    /// Disjoint sections that make up the cells, which are in ascending order.
    pub fn sections(&self, cells: &[usize]) -> Vec<Section> {
        let chosen = (0..self.cell_of.len())
            .filter(|number| cells.binary_search(&self.cell_of[*number]).is_ok());
        let section = |mut number: usize| -> Section {
            let slice = |cuts: &Vec<i64>| {
                let at = number % (cuts.len() - 1);
                number /= cuts.len() - 1;
                Interval::new(cuts[at], cuts[at + 1] - 1)
            };
            self.cuts.iter().map(slice).collect()
        };
        (0..self.cuts.len()).fold(chosen.map(section).collect(), join_along)
    }
}

fn join_along(mut sections: Vec<Section>, dim: usize) -> Vec<Section> {
    let others = |section: &Section| [&section[..dim], &section[dim + 1..]].concat();
    sections.sort_by_cached_key(|section| (others(section), section[dim]));
    sections.dedup_by(|next, kept| {
        let adjoins = kept[dim].last + 1 == next[dim].first && others(kept) == others(next);
        if adjoins {
            kept[dim].last = next[dim].last;
        }
        adjoins
    });
    sections
}

pub fn lists(footprint: &Footprint) -> [&[Section]; 3] {
    [&footprint.reads, &footprint.writes, &footprint.overwrites]
}
