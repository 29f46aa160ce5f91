//! Moves data between the views of segment arrays, and keeps track of which are valid.

#![expect(unsafe_code, reason = "threads fill different parts of a view at once")]

use crate::copy::{BoxCopy, Extent};
use crate::layout::Array;
use crate::team::{Bands, together};
use crate::{Machine, RunError, codes};
use adetran_ir::{Interval, Pass, Section, Stmt, StmtKind, View};
use adetran_transfers::{Step, Validity};
use std::collections::HashMap;

/// Less than this is copied before another thread could help.
const BYTES_WORTH_SHARING: u64 = 1 << 17;

pub struct Views<'a> {
    machine: Machine<'a>,
    /// By the number of the PASS.
    routes: HashMap<u32, Route>,
    validity: Validity,
    /// By the address of the statement.
    steps: HashMap<usize, Vec<Step>>,
}

struct Route {
    batches: Vec<Batch>,
    bytes: u64,
}

/// All messages from one group of PEs to another.
struct Batch {
    from: u64,
    to: u64,
    copy: BoxCopy,
}

impl<'a> Views<'a> {
    pub fn new(machine: Machine<'a>) -> Self {
        let validity = Validity::new(machine.inputs.program);
        Views { machine, routes: HashMap::new(), validity, steps: HashMap::new() }
    }

    pub fn execute(&mut self, stmt: &'a Stmt) -> Result<(), RunError> {
        let steps = self
            .steps
            .entry(std::ptr::from_ref(stmt).addr())
            .or_insert_with(|| self.validity.steps(stmt));
        self.validity.apply(steps).map_err(|violation| {
            RunError::at(
                codes::INVALID_VIEW,
                violation.span,
                violation.message(self.machine.inputs.program),
            )
        })?;
        match &stmt.kind {
            StmtKind::Pass(pass) => self.pass(pass),
            _ => Ok(()),
        }
    }

    /// The data move at once. The program may not look at them before the SYNC.
    fn pass(&mut self, pass: &Pass) -> Result<(), RunError> {
        let machine = self.machine;
        let route = match self.routes.entry(pass.id) {
            std::collections::hash_map::Entry::Occupied(known) => known.into_mut(),
            std::collections::hash_map::Entry::Vacant(new) => new.insert(
                Route::new(machine, pass)
                    .ok_or_else(|| RunError::internal("a PASS does not fit its array"))?,
            ),
        };
        let workers = if route.bytes >= BYTES_WORTH_SHARING { machine.threads } else { 1 };
        let bands = Bands::new(route.batches.len() as u64, workers);
        together(&mut vec![(); workers], |worker, ()| {
            for batch in bands.chunks(worker).flatten().map(|index| &route.batches[index as usize])
            {
                // SAFETY: the boxes lie in two different views, and no two batches have the same target.
                unsafe {
                    batch.copy.run(machine.memory.at(batch.from), machine.memory.at(batch.to))
                }
            }
        });
        Ok(())
    }
}

impl Route {
    fn new(machine: Machine<'_>, pass: &Pass) -> Option<Route> {
        let (program, layout) = (machine.inputs.program, machine.inputs.layout);
        let region = program[pass.array].region.as_ref().filter(|_| pass.from != pass.to)?;
        let (from, to) = (
            layout.view(program, pass.array, pass.from)?,
            layout.view(program, pass.array, pass.to)?,
        );
        let mut batches = Vec::new();
        for section in
            pass.sections.iter().filter(|section| !section.iter().any(|indices| indices.is_empty()))
        {
            if !from.covers(section) {
                return None;
            }
            for (receiver, received) in shares(machine, region, pass.to, section) {
                for (sender, sent) in shares(machine, region, pass.from, &received) {
                    batches.push(((receiver, sender), Batch::new(&from, &to, &sent)));
                }
            }
        }
        batches.sort_by_key(
            |((receiver, sender), _)| if pass.to == View::Host { *sender } else { *receiver },
        );
        let elements =
            |section: &Section| section.iter().map(|indices| indices.len()).product::<u64>();
        let bytes = pass.sections.iter().map(elements).sum::<u64>() * from.element_bytes;
        Some(Route { batches: batches.into_iter().map(|(_, batch)| batch).collect(), bytes })
    }
}

/// The part of a section that each thread's PEs own in a view. Threads divide the PEs along the highest parallel axis.
fn shares(
    machine: Machine<'_>,
    region: &[Interval],
    view: View,
    section: &Section,
) -> Vec<(usize, Section)> {
    let View::Along(axis) = view else { return vec![(0, section.clone())] };
    let owners = machine.array.distribution(region, axis);
    let band = owners.rows.filter(|rows| rows.axis > owners.columns.axis).unwrap_or(owners.columns);
    let parts = band.owner(band.indices.last) + 1;
    let mut shares: Vec<(usize, Section)> = Vec::new();
    for (part, owned) in band.split(section[band.axis]) {
        let thread = part * machine.threads / parts;
        match shares.last_mut().filter(|(last, _)| *last == thread) {
            Some((_, share)) => share[band.axis].last = owned.last,
            None => {
                let mut share = section.clone();
                share[band.axis] = owned;
                shares.push((thread, share));
            }
        }
    }
    shares
}

impl Batch {
    fn new(from: &Array, to: &Array, section: &Section) -> Batch {
        let extents = section.iter().zip(from.strides.iter().zip(&to.strides)).map(
            |(indices, (from, to))| Extent {
                count: indices.len() as usize,
                from: *from as isize,
                to: *to as isize,
            },
        );
        let start = |array: &Array| array.element(section.iter().map(|indices| indices.first));
        Batch {
            from: start(from),
            to: start(to),
            copy: BoxCopy::new(from.element_bytes as usize, extents),
        }
    }
}
