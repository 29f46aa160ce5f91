//! A line on the terminal that shows how far a long run has come.

use adetran_engine::Units;
use adetran_net::{Memory, Observer};
use adetran_timing::report;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use std::io::{self, BufReader, IsTerminal, Read, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// The line appears when the program has left the terminal alone for this long.
const QUIET: Duration = Duration::from_secs(1);
/// Events between looks at the clock.
const EVENTS_A_LOOK: u32 = 16;

struct Line {
    shown: Option<ProgressBar>,
    quiet_since: Instant,
}

#[derive(Clone)]
struct Terminal(Arc<Mutex<Line>>);

impl Terminal {
    fn line(&self) -> MutexGuard<'_, Line> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn clear(&self) {
        let mut line = self.line();
        line.shown.take().inspect(|bar| bar.finish_and_clear());
        line.quiet_since = Instant::now();
    }
}

/// One of the program's standard streams, which takes the line away before it uses the terminal.
struct Stream<T>(Terminal, T);

impl<T: Write> Write for Stream<T> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.clear();
        self.1.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.1.flush()
    }
}

impl<T: Read> Read for Stream<T> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        self.0.clear();
        self.1.read(bytes)
    }
}

/// Passes events on to the timing model.
pub struct Progress<'a> {
    model: &'a mut dyn Observer,
    terminal: Option<Terminal>,
    start: Instant,
    events: u32,
}

impl<'a> Progress<'a> {
    pub fn new(model: &'a mut dyn Observer) -> Self {
        let start = Instant::now();
        let line = || Terminal(Arc::new(Mutex::new(Line { shown: None, quiet_since: start })));
        Progress { model, terminal: io::stderr().is_terminal().then(line), start, events: 0 }
    }

    pub fn units(&self) -> Units {
        let Some(terminal) = &self.terminal else { return Units::standard() };
        Units::new(
            Box::new(BufReader::new(Stream(terminal.clone(), io::stdin()))),
            Box::new(Stream(terminal.clone(), io::stdout())),
            Box::new(Stream(terminal.clone(), io::stderr())),
        )
    }

    fn show(&self, terminal: &Terminal) {
        let mut line = terminal.line();
        if line.quiet_since.elapsed() >= QUIET {
            let bar = line.shown.get_or_insert_with(|| {
                let bar = ProgressBar::with_draw_target(None, ProgressDrawTarget::stderr());
                bar.with_style(ProgressStyle::default_spinner())
            });
            let (simulated, elapsed) =
                (report::seconds(self.model.seconds()), self.start.elapsed().as_secs());
            bar.set_message(format!("{simulated} simulated in {elapsed} s"));
            bar.tick();
        }
    }
}

impl Observer for Progress<'_> {
    fn event(&mut self, number: u32, values: &[i64], memory: &dyn Memory) {
        self.model.event(number, values, memory);
        self.events = (self.events + 1) % EVENTS_A_LOOK;
        if let (Some(terminal), 0) = (&self.terminal, self.events) {
            self.show(terminal);
        }
    }

    fn seconds(&self) -> f64 {
        self.model.seconds()
    }
}

impl Drop for Progress<'_> {
    fn drop(&mut self) {
        self.terminal.as_ref().inspect(|terminal| terminal.clear());
    }
}
