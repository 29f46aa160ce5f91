//! Shares numbered items of work among threads.

use crossbeam::utils::CachePadded;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Each worker has a band of consecutive items, the same from one block to the next so that its data stay in its
/// cache. Having done those it helps the others, so a thread that wakes late delays nothing.
pub struct Bands {
    /// The next item of each band, and its end.
    bands: Vec<(CachePadded<AtomicU64>, u64)>,
    chunk: u64,
}

const CHUNKS_IN_A_BAND: u64 = 16;

impl Bands {
    pub fn new(items: u64, workers: usize) -> Bands {
        let size = items.div_ceil(workers as u64);
        let band =
            |worker: u64| (AtomicU64::new(worker * size).into(), items.min((worker + 1) * size));
        let chunk = if workers == 1 { size } else { size.div_ceil(CHUNKS_IN_A_BAND) };
        Bands { bands: (0..workers as u64).map(band).collect(), chunk: chunk.max(1) }
    }

    /// The chunks that no other worker has taken.
    pub fn chunks(&self, worker: usize) -> impl Iterator<Item = Range<u64>> {
        let (before, from_own) = self.bands.split_at(worker);
        from_own.iter().chain(before).flat_map(move |(next, end)| {
            std::iter::from_fn(move || {
                let start = next.fetch_add(self.chunk, Relaxed);
                (start < *end).then(|| start..(start + self.chunk).min(*end))
            })
        })
    }
}

/// Runs `work` for each state at once, the first on this thread.
pub fn together<S: Send>(states: &mut [S], work: impl Fn(usize, &mut S) + Sync) {
    match states {
        [] => {}
        [only] => work(0, only),
        [first, others @ ..] => rayon::scope(|scope| {
            let work = &work;
            for (worker, state) in (1..).zip(others) {
                scope.spawn(move |_| work(worker, state));
            }
            work(0, first);
        }),
    }
}
