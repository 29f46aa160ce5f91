//! Runs a kernel's points or tiles on the threads.

#![expect(unsafe_code, reason = "it calls compiled code")]

use crate::error::{Outcome, Segment};
use crate::jit::{Entry, Status, Unit};
use crate::reduction::Reduction;
use crate::runtime::Worker;
use crate::stage::Staging;
use crate::team::{Bands, together};
use crate::{Machine, RunError};
use adetran_ir::Kernel;
use crossbeam::utils::CachePadded;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

/// A kernel that takes less than this on one thread is over before another could help.
const SECONDS_WORTH_SHARING: f64 = 20e-6;

/// One of a kernel's ranges, as compiled code lists it.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Trips {
    pub first: i64,
    pub step: i64,
    pub count: u64,
}

impl Trips {
    const ONE: Trips = Trips { first: 0, step: 1, count: 1 };

    pub fn index(self, trip: u64) -> i64 {
        self.first.wrapping_add(self.step.wrapping_mul(trip as i64))
    }
}

pub struct Launcher<'a> {
    machine: Machine<'a>,
    kernels: Vec<Prepared<'a>>,
    workers: Vec<CachePadded<WorkerState>>,
}

struct Prepared<'a> {
    kernel: &'a Kernel,
    prologue: Option<Entry>,
    body: Entry,
    reductions: Vec<Reduction>,
    staging: Staging,
    /// As last measured. It only decides how many threads work, which no result depends on.
    seconds_an_item: f64,
}

#[derive(Default)]
struct WorkerState {
    worker: Worker,
    started: bool,
    failure: Option<Failure>,
}

struct Failure {
    /// The trips of the second range and the first: the order of the sequential reading.
    trips: [u64; 2],
    outcome: Outcome,
}

/// One execution of a kernel. Its items are its tiles, or without tiles its points, row by row.
struct Launch<'a> {
    machine: Machine<'a>,
    prepared: &'a Prepared<'a>,
    ranges: [Trips; 2],
    lanes: u64,
    items_in_a_row: u64,
    /// Later items need not run.
    first_failed: AtomicU64,
}

impl<'a> Launcher<'a> {
    pub fn new(machine: Machine<'a>) -> Self {
        let prepare = |(number, site): (usize, &crate::survey::KernelSite<'a>)| Prepared {
            kernel: site.kernel,
            prologue: machine.code.entries.get(&Unit::Prologue(number)).copied(),
            body: machine.code.entries[&Unit::Body(number)],
            reductions: Reduction::all_of(machine.inputs, number),
            staging: Staging::default(),
            seconds_an_item: f64::INFINITY,
        };
        Launcher {
            machine,
            kernels: machine.inputs.survey.kernels.iter().enumerate().map(prepare).collect(),
            workers: (0..machine.threads).map(|_| CachePadded::default()).collect(),
        }
    }

    /// Returns the outcome if the program ends here.
    pub fn launch(&mut self, number: usize, ranges: &[Trips]) -> Option<Outcome> {
        let (machine, prepared) = (self.machine, &mut self.kernels[number]);
        let ranges = [ranges[0], ranges.get(1).copied().unwrap_or(Trips::ONE)];
        let lanes = prepared.kernel.tile.as_ref().map_or(1, |tile| tile.lanes.into());
        let items_in_a_row = ranges[0].count.div_ceil(lanes);
        let items = items_in_a_row.saturating_mul(ranges[1].count).min(1 << 62);
        if items == 0 {
            return None;
        }
        if let Err(error) = prepared.staging.prepare(machine.inputs, number, ranges) {
            return Some(Err(error));
        }
        let shared = prepared.seconds_an_item * items as f64 >= SECONDS_WORTH_SHARING;
        let workers = &mut self.workers
            [..if shared { items.min(machine.threads as u64) as usize } else { 1 }];
        let launch = Launch {
            machine,
            prepared,
            ranges,
            lanes,
            items_in_a_row,
            first_failed: u64::MAX.into(),
        };
        let (bands, start) = (Bands::new(items, workers.len()), Instant::now());
        together(workers, |number, state| {
            state.started = false;
            bands.chunks(number).for_each(|chunk| launch.run(number, state, chunk));
        });
        let failures = workers.iter_mut().filter_map(|state| state.failure.take());
        if let Some(failure) = failures.min_by_key(|failure| failure.trips) {
            return Some(failure.outcome);
        }
        let mut helpers = 0.0;
        for (number, _) in workers.iter().enumerate().filter(|(_, state)| state.started) {
            // SAFETY: the workers have finished.
            prepared
                .reductions
                .iter()
                .for_each(|reduction| unsafe { reduction.combine(machine, number) });
            helpers += 1.0;
        }
        prepared.seconds_an_item = start.elapsed().as_secs_f64() * helpers / items as f64;
        None
    }
}

impl Launch<'_> {
    fn run(&self, number: usize, state: &mut WorkerState, chunk: Range<u64>) {
        let Launch { machine, prepared, ranges, lanes, items_in_a_row, .. } = *self;
        let (memory, frame) =
            (machine.memory.at(0), machine.memory.at(machine.inputs.layout.frame(number)));
        let mut item = chunk.start;
        while item < chunk.end.min(self.first_failed.load(Relaxed)) {
            let (row, column) = (item / items_in_a_row, item % items_in_a_row);
            let items = if prepared.kernel.tile.is_some() {
                1
            } else {
                (chunk.end - item).min(items_in_a_row - column)
            };
            let points = (items * lanes).min(ranges[0].count - column * lanes);
            let indices = [ranges[0].index(column * lanes), ranges[1].index(row)];
            let worker = &mut state.worker;
            // SAFETY: the frame is this worker's own, the indices lie in the kernel's ranges, which the staging has
            // checked, and no other worker has these segments.
            let status = unsafe {
                if !std::mem::replace(&mut state.started, true) {
                    prepared
                        .reductions
                        .iter()
                        .for_each(|reduction| reduction.start(machine, number));
                    let status = prepared
                        .prologue
                        .map_or(0, |prologue| prologue(worker, memory, frame, 0, 0, 0));
                    if status != 0 {
                        return self.fail(state, status, 0, [0, 0]);
                    }
                }
                prepared.staging.load(memory, frame, indices, points);
                let status =
                    (prepared.body)(worker, memory, frame, indices[0], points as i64, indices[1]);
                prepared.staging.store(memory, frame, indices, points);
                status
            };
            if status != 0 {
                // An idle lane repeats the last live one.
                let point = (worker.point as u64).min(points - 1);
                return self.fail(state, status, item, [row, column * lanes + point]);
            }
            item += items;
        }
    }

    fn fail(&self, state: &mut WorkerState, status: Status, item: u64, trips: [u64; 2]) {
        self.first_failed.fetch_min(item, Relaxed);
        let (program, kernel) = (self.machine.inputs.program, self.prepared.kernel);
        let array = self.machine.array;
        let name = |range: &adetran_ir::Range| program[range.var].name.clone();
        let segment = Some(match &kernel.direction {
            Some(direction) => {
                let indices = [self.ranges[0].index(trips[1]), self.ranges[1].index(trips[0])];
                let mut subscripts = [0; 3];
                direction
                    .range_axes
                    .iter()
                    .zip(indices)
                    .for_each(|(axis, index)| subscripts[*axis] = index);
                let pe = array.distribution(&direction.region, direction.axis).owner(&subscripts);
                Segment { pe, indices: kernel.ranges.iter().map(name).zip(indices).collect() }
            }
            None => {
                let ranges = state.worker.iteration.iter().take(kernel.written.len());
                let indices =
                    kernel.written.iter().map(name).zip(ranges.clone().map(|range| range[0]));
                Segment {
                    pe: array.dealt_to(ranges.rev().fold(0, iterations_before)),
                    indices: indices.collect(),
                }
            }
        });
        let outcome = self.machine.code.outcome(status, program, &state.worker);
        state.failure = Some(Failure {
            trips,
            outcome: outcome.map_err(|error| RunError { segment, ..error }),
        });
    }
}

/// The iterations of a nest before the current one, given those of the loops outside this range.
fn iterations_before(outside: u64, &[index, first, last, step]: &[i64; 4]) -> u64 {
    let steps = |to: i64| to.abs_diff(first) / step.unsigned_abs().max(1);
    outside.wrapping_mul(steps(last).wrapping_add(1)).wrapping_add(steps(index))
}
