//! How long a PASS holds each PE's bus, and when it is over.

use crate::groups::Groups;
use crate::machine::Network;
use crate::site::PassCost;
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
        let mut seconds = vec![0.0; 2 * array.pes()];
        let mut partners = Groups::new(seconds.len());
        let mut hops = 0;
        pass.each_message(array, &mut |message, bytes| {
            let (Node::Pe(from), Node::Pe(to)) = (message.from, message.to) else { return };
            let rate = if from == to { network.copy.0 } else { network.bandwidth.0 };
            let relay = array.relay(from, to);
            let relay_ports = relay.into_iter().flat_map(|relay| [2 * relay + 1, 2 * relay]);
            for port in [2 * from, 2 * to + 1].into_iter().chain(relay_ports) {
                seconds[port] += bytes as f64 / rate;
                partners.join(2 * from, port);
            }
            seconds[2 * from] += if from == to { 0.0 } else { network.message.0 };
            hops = hops.max(array.hops(from, to));
        });
        if hops == 0 && array.topology() == Topology::Switch {
            // The two views are one copy.
            seconds.clear();
        }
        let mut groups = std::collections::HashMap::new();
        let used = seconds.into_iter().enumerate().filter(|(_, seconds)| *seconds > 0.0);
        let port = |(number, seconds)| {
            let next = groups.len();
            Port { number, seconds, group: *groups.entry(partners.leader(number)).or_insert(next) }
        };
        let ports = used.map(port).collect();
        Pattern { ports, groups: groups.len(), latency: hops as f64 * network.latency.0 }
    }

    /// Starts the PASS with the PEs at these times. `free` says when each port has finished with earlier ones.
    pub fn launch(&self, now: &[f64], free: &mut [f64], flight: &mut Flight) {
        // For each group: when the last PE joins in, and when the last byte is sent.
        let mut groups = vec![(0.0_f64, 0.0_f64); self.groups];
        for port in &self.ports {
            let (joined, sent) = &mut groups[port.group];
            let reached = now[port.number / 2];
            if port.number % 2 == 0 {
                free[port.number] = free[port.number].max(reached) + port.seconds;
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
                free[port.number] = sent.max(done.max(joined) + port.seconds);
                done = free[port.number] + self.latency;
                flight.started[pe] = joined;
            }
            flight.done[pe] = flight.done[pe].max(done);
        }
    }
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
