//! The shape of a machine and the routes across it.

use crate::{Band, Distribution};
use adetran_ir::Interval;

pub const MAX_PES: usize = 16_384;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topology {
    /// N × N PEs. Buffer B(i,j,k) joins P(i,j) and P(j,k), both ways. P(i,j) has the number i·N + j.
    HyperCross,
    /// ADENA I: buffer B(i,j) joins P(i) and P(j).
    Row,
    /// Any PE reaches any other directly. Each 3-D view is split along a different axis, as in VPP Fortran.
    Crossbar,
    /// Any PE reaches any other directly. 3-D views are split into slabs or pencils, as in the MPI target.
    Switch,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum PeCountError {
    #[error("the number of PEs must be from 1 to {MAX_PES}, not {0}")]
    OutOfRange(usize),
    #[error("a Hyper Cross Net has a square number of PEs, not {0}; try {below} or {above}",
        below = .0.isqrt().pow(2), above = (.0.isqrt() + 1).pow(2))]
    NotSquare(usize),
}

/// PEs are numbered from 0, row by row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PeArray {
    topology: Topology,
    rows: usize,
    columns: usize,
}

impl PeArray {
    pub fn new(topology: Topology, pes: usize) -> Result<PeArray, PeCountError> {
        if !(1..=MAX_PES).contains(&pes) {
            return Err(PeCountError::OutOfRange(pes));
        }
        let rows = if topology == Topology::HyperCross { pes.isqrt() } else { 1 };
        if topology == Topology::HyperCross && rows * rows != pes {
            return Err(PeCountError::NotSquare(pes));
        }
        Ok(PeArray { topology, rows, columns: pes / rows })
    }

    pub fn topology(self) -> Topology {
        self.topology
    }

    pub fn pes(self) -> usize {
        self.rows * self.columns
    }

    /// Who owns the segments that run along `axis` of a 2-D or 3-D region.
    pub fn distribution(self, region: &[Interval], axis: usize) -> Distribution {
        let band = |axis: usize, parts| Band { axis, indices: region[axis], parts };
        if region.len() == 2 {
            return Distribution { rows: None, columns: band(1 - axis, self.pes()) };
        }
        let (next, last) = ((axis + 1) % 3, (axis + 2) % 3);
        let (across, split, rows) = match self.topology {
            Topology::Switch => (next.min(last), next.max(last), self.rows_of_pencils(region)),
            _ => (next, last, self.rows),
        };
        Distribution { rows: Some(band(across, rows)), columns: band(split, self.pes() / rows) }
    }

    /// Slabs while every PE gets one, and beyond that the pencils that leave the busiest PE the least to do.
    fn rows_of_pencils(self, region: &[Interval]) -> usize {
        let ([x, y, z], pes) = ([0, 1, 2].map(|axis| region[axis].len()), self.pes() as u64);
        let load = |&rows: &u64| {
            let (row, column) = (|n: u64| n.div_ceil(rows), |n: u64| n.div_ceil(pes / rows));
            x * row(y) * column(z) + row(x) * y * column(z) + row(x) * column(y) * z
        };
        let most = if pes <= y.min(z) { 1 } else { pes };
        (1..=most).filter(|rows| pes % rows == 0).min_by_key(load).unwrap_or(1) as usize
    }

    /// The PE that gets an iteration, counted from 0, of a block without a direction.
    pub fn dealt_to(self, iteration: u64) -> usize {
        (iteration % self.pes() as u64) as usize
    }

    /// The PE that forwards data between two that share no buffer.
    pub fn relay(self, from: usize, to: usize) -> Option<usize> {
        let n = self.columns;
        let ((a, b), (c, d)) = ((from / n, from % n), (to / n, to % n));
        let direct = self.topology != Topology::HyperCross || from == to || b == c || d == a;
        (!direct).then_some(b * n + c)
    }

    pub fn hops(self, from: usize, to: usize) -> usize {
        usize::from(from != to) + usize::from(self.relay(from, to).is_some())
    }
}
