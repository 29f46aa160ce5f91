//! How long a PASS holds each PE's bus, and when it is over.

use crate::clocks::later;
use crate::groups::Groups;
use crate::machine::Network;
use crate::site::PassCost;
use adetran_ir::{Section, View};
use adetran_net::{Node, PeArray, Topology};
use std::collections::BTreeMap;

/// PEs that exchange data, directly or not, each with the seconds for which it holds its bus.
#[derive(Default)]
struct Group {
    senders: Vec<(usize, f64)>,
    receivers: Vec<(usize, f64)>,
}

/// What is the same on every execution of a PASS between machine views.
pub struct Pattern {
    /// Each moves at the pace of its slowest member.
    groups: Vec<Group>,
    latency: f64,
}

/// When each direction of a PE's bus is done with the PASSes so far.
#[derive(Clone, Copy, Default)]
pub struct Bus {
    sent: f64,
    received: f64,
}

/// A PASS under way. Each PE has a time from which all its partners are at work, and a time when it is done.
#[derive(Default)]
pub struct Flight {
    pub started: Vec<f64>,
    pub done: Vec<f64>,
    pub pending: bool,
}

impl Pattern {
    pub fn new(pass: &PassCost, array: PeArray, network: &Network) -> Pattern {
        // PE p has the ports 2p (out) and 2p + 1 (in). For each: the time on the wire, and the time to set up messages and copy the PE's own share.
        let mut busy = vec![(0.0, 0.0); 2 * array.pes()];
        let mut partners = Groups::new(busy.len());
        let mut hops = 0;
        pass.each_message(array, &mut |message, bytes| {
            let (Node::Pe(from), Node::Pe(to)) = (message.from, message.to) else { return };
            let (seconds, own_work) = if from == to {
                (0.0, bytes as f64 / network.copy.0)
            } else {
                (bytes as f64 / network.bandwidth.0, network.message.0)
            };
            let relay = array.relay(from, to);
            let relay_ports = relay.into_iter().flat_map(|relay| [2 * relay + 1, 2 * relay]);
            for port in [2 * from, 2 * to + 1].into_iter().chain(relay_ports) {
                busy[port].0 += seconds;
                partners.join(2 * from, port);
            }
            busy[2 * from].1 += own_work;
            hops = hops.max(array.hops(from, to));
        });
        let seconds = busy.into_iter().map(|(wire, own_work): (f64, f64)| match array.topology() {
            // The two views are one copy.
            Topology::Switch if hops == 0 => 0.0,
            // A node sets up messages and copies its own share while its adapter is sending.
            Topology::Switch => wire.max(own_work),
            _ => wire + own_work,
        });
        let mut groups = BTreeMap::<usize, Group>::new();
        for (port, seconds) in seconds.enumerate().filter(|(_, seconds)| *seconds > 0.0) {
            let Group { senders, receivers } = groups.entry(partners.leader(port)).or_default();
            [senders, receivers][port % 2].push((port / 2, seconds));
        }
        Pattern { groups: groups.into_values().collect(), latency: hops as f64 * network.latency.0 }
    }

    /// Starts a `share` of the PASS with the PEs at these times. The flight must be this pattern's own.
    pub fn launch(&self, share: f64, now: &[f64], buses: &mut [Bus], flight: &mut Flight) {
        flight.started.resize(now.len(), 0.0);
        flight.done.resize(now.len(), 0.0);
        flight.pending = true;
        let (started, done) = (&mut flight.started[..now.len()], &mut flight.done[..now.len()]);
        let buses = &mut buses[..now.len()];
        for Group { senders, receivers } in &self.groups {
            // When the last PE joins in, and when the last byte is sent.
            let (mut joined, mut sent) = (0.0, 0.0);
            for &(pe, seconds) in senders {
                let end = later(buses[pe].sent, now[pe]) + share * seconds;
                (buses[pe].sent, done[pe]) = (end, later(done[pe], end));
                (joined, sent) = (later(joined, now[pe]), later(sent, end));
            }
            joined = receivers.iter().fold(joined, |joined, &(pe, _)| later(joined, now[pe]));
            for &(pe, seconds) in receivers {
                let end = later(sent, later(buses[pe].received, joined) + share * seconds);
                (buses[pe].received, started[pe]) = (end, joined);
                done[pe] = later(done[pe], end + self.latency);
            }
        }
    }
}

/// The share of a PASS that really moves. On a switch two views may be one copy, which the PASS just before this one
/// may already be refreshing.
pub fn share_to_move(pass: &PassCost, before: &PassCost, array: PeArray) -> f64 {
    let (this, that) = (&pass.pass, &before.pass);
    let (View::Along(a), View::Along(b)) = (this.to, that.to) else { return 1.0 };
    if (this.array, this.from) != (that.array, that.from) {
        return 1.0;
    }
    let [a, b] = [a, b].map(|axis| array.distribution(&pass.region, axis));
    let one_copy = array.topology() == Topology::Switch
        && a.columns == b.columns
        && a.rows.is_none_or(|rows| rows.parts == 1);
    if !one_copy {
        return 1.0;
    }
    let common = |a: &Section, b: &Section| -> u64 {
        a.iter().zip(b).map(|(a, b)| a.intersect(*b).len()).product()
    };
    let pairs = this.sections.iter().flat_map(|a| that.sections.iter().map(move |b| common(a, b)));
    1.0 - (pairs.sum::<u64>() * pass.element_bytes) as f64 / pass.bytes().max(1) as f64
}

impl Network {
    fn stages(pes: usize) -> f64 {
        pes.next_power_of_two().ilog2().into()
    }

    /// Every PE gets the combination of all PEs' bytes, by recursive doubling.
    pub fn reduce(&self, bytes: f64, pes: usize) -> f64 {
        Network::stages(pes) * (self.latency.0 + self.message.0 + bytes / self.bandwidth.0)
    }

    /// Every PE gets the bytes that the others hold between them.
    pub fn share(&self, bytes: f64, pes: usize) -> f64 {
        let foreign = bytes * (pes - 1) as f64 / pes as f64;
        Network::stages(pes) * (self.latency.0 + self.message.0) + foreign / self.bandwidth.0
    }
}
