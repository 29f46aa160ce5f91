//! What the events of an instrumented plan mean.

use crate::instrument::cost::Weight;
use crate::instrument::price::Conflict;
use crate::machine::Machine;
use crate::memory::Residents;
use adetran_ir::{Direction, Interval, Pass, Section, Span, VarId, View};
use adetran_net::{Message, PeArray, each_message};

/// One program on one kind of machine, with any number of PEs.
pub struct Model {
    pub machine: Machine,
    /// By the number of the event.
    pub(crate) sites: Vec<Site>,
    /// Counts the ticks of host and G code.
    pub(crate) serial: VarId,
    pub(crate) residents: Residents,
}

pub(crate) struct Site {
    pub kind: SiteKind,
    pub span: Span,
}

pub(crate) enum SiteKind {
    Block(BlockCost),
    Pcast(Tariff),
    Pass(PassCost),
    Sync(u32),
    /// The host calls a `gsubroutine`.
    Enter,
    Leave,
    /// Brings the time of serial code up to date. In a slice it also has the most ticks left out so far.
    Serial,
}

/// A cost whose counts are the last values of an event.
pub(crate) struct Tariff {
    pub fixed: Weight,
    pub weights: Vec<Weight>,
}

impl Tariff {
    pub fn total(&self, values: &[i64], part: impl Fn(Weight) -> i64) -> f64 {
        let counts = &values[values.len() - self.weights.len()..];
        let terms = counts.iter().zip(&self.weights).map(|(n, w)| *n as f64 * part(*w) as f64);
        part(self.fixed) as f64 + terms.sum::<f64>()
    }
}

/// After the serial counter, its event has the bytes that the PEs hand to one another; the running sums of ticks
/// that `counts` has no room for, of start-up ticks and of flops; an element of `counts`; the first index, step and
/// trips of each range; and the counts of the tariff.
pub(crate) struct BlockCost {
    pub direction: Option<Direction>,
    pub ranges: usize,
    pub is_test: bool,
    /// The range that runs as a vector loop.
    pub across: Option<usize>,
    /// What every segment costs alike.
    pub tariff: Tariff,
    /// The further ticks of each segment, in the sequential order.
    pub counts: Option<VarId>,
    pub reduced_bytes: u64,
    pub conflicts: Vec<Conflict>,
}

#[derive(Clone)]
pub(crate) struct PassCost {
    pub pass: Pass,
    pub array: String,
    pub region: Section,
    pub element_bytes: u64,
}

impl PassCost {
    pub fn involves_host(&self) -> bool {
        self.pass.from == View::Host || self.pass.to == View::Host
    }

    pub fn bytes(&self) -> u64 {
        self.pass.sections.iter().map(|section| elements(section)).sum::<u64>() * self.element_bytes
    }

    /// Visits each message with its bytes.
    pub fn each_message(&self, array: PeArray, visit: &mut dyn FnMut(Message<'_>, u64)) {
        for section in &self.pass.sections {
            let views = (self.pass.from, self.pass.to);
            each_message(array, &self.region, views, section, &mut |message| {
                visit(message, message.elements() * self.element_bytes)
            });
        }
    }

    pub fn same_messages(&self, other: &PassCost) -> bool {
        let (a, b) = (&self.pass, &other.pass);
        (a.from, a.to, &a.sections, &self.region, self.element_bytes)
            == (b.from, b.to, &b.sections, &other.region, other.element_bytes)
    }
}

pub(crate) fn elements(section: &[Interval]) -> u64 {
    section.iter().map(|indices| indices.len()).product()
}

impl Site {
    /// What a person would call it.
    pub fn title(&self) -> String {
        match &self.kind {
            SiteKind::Block(BlockCost { is_test: true, .. }) => "ifall or ifany".into(),
            SiteKind::Block(BlockCost { direction: Some(direction), .. }) => {
                format!("pdo along {}", View::Along(direction.axis))
            }
            SiteKind::Block(_) => "pdo".into(),
            SiteKind::Pcast(_) => "pcast".into(),
            SiteKind::Pass(PassCost { pass, array, .. }) => match (pass.from, pass.to) {
                (View::Host, to) => format!("scatter {array} to {to}"),
                (from, View::Host) => format!("gather {array} from {from}"),
                (from, to) => format!("PASS {array} from {from} to {to}"),
            },
            SiteKind::Sync(_) => "SYNC".into(),
            SiteKind::Enter => "entering a gsubroutine".into(),
            SiteKind::Leave => "leaving a gsubroutine".into(),
            SiteKind::Serial => "serial code".into(),
        }
    }
}
