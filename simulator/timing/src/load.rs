//! How long each PE works on one execution of a block.

use crate::clocks::later;
use crate::instrument::cost::TICKS_PER_CYCLE;
use crate::machine::Machine;
use crate::site::BlockCost;
use adetran_ir::{Direction, Interval};
use adetran_net::{Band, Memory, PeArray};

/// The load of the latest execution. The next one is usually the same.
#[derive(Default)]
pub struct Load {
    pub seconds: Vec<f64>,
    pub longest: f64,
    pub mean: f64,
    pub flops: f64,
    pub shared_bytes: f64,
    /// If segments run side by side: the elements of the longest vector, and the share of its time that is start-up.
    pub vector_length: u64,
    pub startup_share: f64,
    values: Vec<i64>,
    /// The running sums as they stood.
    sums: [i64; 3],
}

/// The iterations of one range that a row or a column of PEs owns.
struct Share {
    /// What the row or the column adds to a PE's number.
    offset: usize,
    iterations: std::ops::Range<i64>,
}

impl Share {
    fn len(&self) -> u64 {
        self.iterations.end.abs_diff(self.iterations.start)
    }
}

fn shares(band: Band, spacing: usize, range: &[i64]) -> Vec<Share> {
    let (first, step, trips) = (range[0], range[1], range[2]);
    let last = first + (trips - 1) * step;
    let share = |(part, owned): (usize, Interval)| {
        let (near, far) =
            if step > 0 { (owned.first, owned.last) } else { (owned.last, owned.first) };
        // Division is slow, and this runs for each PE whenever the bounds change.
        let iterations = if step == 1 {
            near - first..far - first + 1
        } else {
            near.abs_diff(first).div_ceil(step.unsigned_abs()) as i64..(far - first) / step + 1
        };
        Share { offset: part * spacing, iterations }
    };
    band.split(Interval::new(first.min(last), first.max(last))).map(share).collect()
}

impl Load {
    /// Takes in the values of the block's event.
    pub fn update(
        &mut self,
        block: &BlockCost,
        (machine, array): (&Machine, PeArray),
        values: &[i64],
        memory: &dyn Memory,
    ) {
        let &[shared_bytes, rest, startup, flops, _, ref ranges @ ..] = values else { return };
        let sums = [rest, startup, flops];
        let before = std::mem::replace(&mut self.sums, sums);
        let [rest, startup, flops] = [0, 1, 2].map(|at| sums[at].wrapping_sub(before[at]) as f64);
        let ranges: &[i64] = &ranges[..3 * block.ranges];
        let segments: f64 = ranges.chunks(3).map(|range| range[2] as f64).product();
        self.flops = flops + segments * block.tariff.total(values, |weight| weight.flops);
        if block.counts.is_none() && startup == 0.0 && self.values.get(5..) == Some(&values[5..]) {
            return;
        }
        self.values = if startup == 0.0 { values.to_vec() } else { Vec::new() };
        self.shared_bytes = shared_bytes as f64;

        let counts = block.counts.map_or(&[][..], |counts| memory.integers(counts));
        let counts = &counts[..counts.len().min(segments as usize)];
        let mut ticks = vec![0.0; array.pes()];
        if segments > 0.0 {
            let each = Prices {
                segment: block.tariff.total(values, |weight| weight.ticks),
                strip: block.tariff.total(values, |weight| weight.startup) + startup / segments,
                uncounted: rest / (segments - counts.len() as f64).max(1.0),
                counts,
                across: block.across,
                strip_length: machine.vector.as_ref().map_or(1, |unit| unit.length.0),
            };
            let longest = match &block.direction {
                Some(direction) => each.by_owner(direction, array, ranges, &mut ticks),
                None => each.by_deal(array, segments as u64, &mut ticks),
            };
            if each.strip > 0.0 {
                self.vector_length = longest.min(each.strip_length);
                self.startup_share = each.strip / each.of_row(self.vector_length);
            }
        }
        let tick = 1.0 / (TICKS_PER_CYCLE * machine.pe.clock.0);
        self.seconds = ticks.into_iter().map(|ticks| ticks * tick).collect();
        self.longest = self.seconds.iter().copied().fold(0.0, later);
        self.mean = self.seconds.iter().sum::<f64>() / array.pes() as f64;
    }
}

/// In ticks.
struct Prices<'a> {
    segment: f64,
    strip: f64,
    /// The further cost of each of the first segments, and of each of the others.
    counts: &'a [i64],
    uncounted: f64,
    across: Option<usize>,
    strip_length: u64,
}

impl Prices<'_> {
    /// Of segments that lie side by side along the vector loop.
    fn of_row(&self, segments: u64) -> f64 {
        let strips = if self.strip == 0.0 { 0 } else { segments.div_ceil(self.strip_length) };
        segments as f64 * self.segment + strips as f64 * self.strip
    }

    /// Returns the longest row.
    fn by_deal(&self, array: PeArray, segments: u64, ticks: &mut [f64]) -> u64 {
        let pes = array.pes() as u64;
        for (pe, ticks) in (0..).zip(ticks.iter_mut()) {
            let dealt = |segments: u64| segments.saturating_sub(pe).div_ceil(pes);
            let uncounted = dealt(segments) - dealt(self.counts.len() as u64);
            *ticks = self.of_row(dealt(segments)) + uncounted as f64 * self.uncounted;
        }
        for (iteration, count) in (0..).zip(self.counts) {
            ticks[array.dealt_to(iteration)] += *count as f64;
        }
        segments.div_ceil(pes)
    }

    /// Returns the longest row.
    fn by_owner(
        &self,
        direction: &Direction,
        array: PeArray,
        ranges: &[i64],
        ticks: &mut [f64],
    ) -> u64 {
        let owners = array.distribution(&direction.region, direction.axis);
        let shares_of = |position: usize| {
            let Some(&axis) = direction.range_axes.get(position) else {
                return vec![Share { offset: 0, iterations: 0..1 }];
            };
            let range = &ranges[3 * position..];
            match owners.rows.filter(|rows| rows.axis == axis) {
                Some(rows) => shares(rows, owners.columns.parts, range),
                None => shares(owners.columns, 1, range),
            }
        };
        let (inner_shares, mut longest) = (shares_of(0), 0);
        for outer in shares_of(1) {
            for inner in &inner_shares {
                let (row, rows) =
                    if self.across == Some(1) { (&outer, inner) } else { (inner, &outer) };
                let ticks = &mut ticks[outer.offset + inner.offset];
                *ticks = self.of_row(row.len()) * rows.len() as f64;
                longest = longest.max(row.len());
                for slow in outer.iterations.clone().take_while(|_| !self.counts.is_empty()) {
                    let count = |fast: i64| self.counts.get((slow * ranges[2] + fast) as usize);
                    let further = |fast| count(fast).map_or(self.uncounted, |ticks| *ticks as f64);
                    *ticks += inner.iterations.clone().map(further).sum::<f64>();
                }
            }
        }
        longest
    }
}
