//! One clock for each PE, and a record of what they were doing.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    Compute,
    /// Held up by data on the move.
    Transfer,
    /// Held up by other PEs.
    Wait,
    /// Idle while the host computes, scatters or gathers.
    Host,
}

impl Activity {
    pub const ALL: [Activity; 4] =
        [Activity::Compute, Activity::Transfer, Activity::Wait, Activity::Host];

    pub fn name(self) -> &'static str {
        ["compute", "transfer", "wait", "host"][self as usize]
    }
}

pub struct Slice {
    pub pe: usize,
    pub start: f64,
    pub end: f64,
    pub activity: Activity,
    /// `None` in serial code.
    pub site: Option<usize>,
}

/// The start of the run, on some of the PEs.
pub struct Timeline {
    pub pes: Vec<usize>,
    pub slices: Vec<Slice>,
    /// Each PASS: its site, and the times when the first PE starts it and the last is done.
    pub flights: Vec<(usize, f64, f64)>,
}

impl Timeline {
    const MOST_PES: usize = 32;
    const MOST_SLICES: usize = 100_000;

    /// The PEs are spread from the first to the last.
    pub fn new(pes: usize) -> Timeline {
        let shown = pes.min(Timeline::MOST_PES);
        let pes = (0..shown).map(|row| row * (pes - 1) / (shown - 1).max(1)).collect();
        Timeline { pes, slices: Vec::new(), flights: Vec::new() }
    }

    pub fn is_full(&self) -> bool {
        self.slices.len().max(self.flights.len()) >= Timeline::MOST_SLICES
    }
}

pub struct Clocks {
    pub now: Vec<f64>,
    /// The clock that is furthest ahead.
    pub latest: f64,
    /// For each activity, the seconds of each PE.
    pub spent: [Vec<f64>; 4],
    pub timeline: Option<Timeline>,
}

impl Clocks {
    pub fn new(pes: usize) -> Clocks {
        let spent = Activity::ALL.map(|_| vec![0.0; pes]);
        Clocks { now: vec![0.0; pes], latest: 0.0, spent, timeline: None }
    }

    /// Each PE is busy for its own number of seconds.
    pub fn work(&mut self, activity: Activity, site: Option<usize>, seconds: &[f64]) {
        self.advance(activity, site, seconds, |now, seconds| now + seconds);
        self.catch_up();
    }

    /// Every PE is busy for the same number of seconds.
    pub fn work_alike(&mut self, activity: Activity, site: Option<usize>, seconds: f64) {
        self.advance(activity, site, &vec![(); self.now.len()], |now, ()| now + seconds);
        self.latest += seconds;
    }

    /// Each PE waits for its partners to start a transfer, and then for the transfer to be done.
    pub fn await_transfer(&mut self, site: Option<usize>, started: &[f64], done: &[f64]) {
        self.advance(Activity::Wait, site, started, later);
        self.advance(Activity::Transfer, site, done, later);
        self.catch_up();
    }

    /// All PEs wait for the last, and then spend some seconds together.
    pub fn together(&mut self, activity: Activity, site: Option<usize>, seconds: f64) {
        let start = self.latest;
        self.advance(Activity::Wait, site, &vec![(); self.now.len()], |_, ()| start);
        self.work_alike(activity, site, seconds);
    }

    /// Moves each clock to the time that `until` gives for its reading and its input.
    fn advance<T: Copy>(
        &mut self,
        activity: Activity,
        site: Option<usize>,
        inputs: &[T],
        until: impl Fn(f64, T) -> f64,
    ) {
        if let Some(timeline) = self.timeline.as_mut().filter(|timeline| !timeline.is_full()) {
            let slice = |&pe: &usize| {
                let start = self.now[pe];
                Slice { pe, start, end: until(start, inputs[pe]), activity, site }
            };
            timeline.slices.extend(timeline.pes.iter().map(slice).filter(|s| s.end > s.start));
        }
        let spent = &mut self.spent[activity as usize];
        for ((now, spent), &input) in self.now.iter_mut().zip(spent).zip(inputs) {
            let end = until(*now, input);
            *spent += end - *now;
            *now = end;
        }
    }

    /// Eight running maxima let the compiler use vector instructions.
    fn catch_up(&mut self) {
        let (chunks, rest) = self.now.as_chunks::<8>();
        let lanes = chunks
            .iter()
            .fold([0.0; 8], |lanes, chunk| std::array::from_fn(|at| later(lanes[at], chunk[at])));
        self.latest = lanes.iter().chain(rest).copied().fold(0.0, later);
    }
}

/// Unlike `f64::max` it is one instruction, for it need not look out for NaN.
pub fn later(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}
