//! How long a PASS holds each PE's bus, and when it is over.

use crate::groups::Groups;
use crate::machine::Network;
use crate::site::PassCost;
use adetran_ir::{Section, View};
use adetran_net::{Node, PeArray, Topology};

/// One direction of one PE's bus. Those of PE `p` have the numbers `2p` (out) and `2p + 1` (in).
#[derive(Clone, Copy)]
struct Port {
    number: usize,
    seconds: f64,
    group: usize,
}

/// What is the same on every execution of a PASS between machine views.
pub struct Pattern {
    /// Those in use. Ports that exchange data, directly or not, form a group, which moves at the pace of its slowest.
    ports: Vec<Port>,
    groups: usize,
    latency: f64,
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
        // For each port: the time on the wire, and the time to set up messages and copy the PE's own share.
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
        let mut groups = std::collections::HashMap::new();
        let used = seconds.enumerate().filter(|(_, seconds)| *seconds > 0.0);
        let port = |(number, seconds)| {
            let next = groups.len();
            Port { number, seconds, group: *groups.entry(partners.leader(number)).or_insert(next) }
        };
        let ports = used.map(port).collect();
        Pattern { ports, groups: groups.len(), latency: hops as f64 * network.latency.0 }
    }

    /// Starts a `share` of the PASS with the PEs at these times. `free` says when each port is done with earlier ones.
    pub fn launch(&self, share: f64, now: &[f64], free: &mut [f64], flight: &mut Flight) {
        // For each group: when the last PE joins in, and when the last byte is sent.
        let mut groups = vec![(0.0_f64, 0.0_f64); self.groups];
        for port in &self.ports {
            let (joined, sent) = &mut groups[port.group];
            let reached = now[port.number / 2];
            if port.number % 2 == 0 {
                free[port.number] = free[port.number].max(reached) + share * port.seconds;
                *sent = sent.max(free[port.number]);
            }
            *joined = joined.max(reached);
        }
        for times in [&mut flight.started, &mut flight.done] {
            times.clear();
            times.resize(now.len(), 0.0);
        }
        flight.pending = true;
        for port in &self.ports {
            let (pe, (joined, sent)) = (port.number / 2, groups[port.group]);
            let mut done = free[port.number];
            if port.number % 2 == 1 {
                free[port.number] = sent.max(done.max(joined) + share * port.seconds);
                done = free[port.number] + self.latency;
                flight.started[pe] = joined;
            }
            flight.done[pe] = flight.done[pe].max(done);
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
