//! How much of a PE's memory a plan needs.

use crate::site::{Model, elements};
use adetran_ir::{Program, Section, StmtKind, VarId, View, each_access, each_stmt};
use adetran_net::PeArray;
use std::collections::BTreeSet;

/// The data that live on the PEs.
pub(crate) struct Residents {
    replicated_bytes: u64,
    views: Vec<StoredView>,
}

struct StoredView {
    axis: usize,
    region: Section,
    shape: Section,
    element_bytes: u64,
}

impl Residents {
    pub fn of(program: &Program) -> Residents {
        let (mut replicated, mut views) = (BTreeSet::new(), BTreeSet::new());
        for procedure in program.procedures.values() {
            each_stmt(&procedure.body, &mut |stmt| match &stmt.kind {
                StmtKind::Machine(_, body) => each_access(body, &mut |var, _| {
                    replicated.extend((!program[var].is_segment_array()).then_some(var));
                }),
                StmtKind::Uses(uses) => views.extend(uses.iter().map(|one| (one.array, one.view))),
                _ => {}
            });
        }
        // An array in COMMON has a name in each routine.
        let mut counted = Vec::new();
        for var in replicated {
            if program[var].is_array() && !counted.iter().any(|&other| program.overlap(var, other))
            {
                counted.push(var);
            }
        }
        let stored = |(var, view): (VarId, View)| {
            let (array, View::Along(axis)) = (&program[var], view) else { return None };
            let (region, shape) = (array.region.clone()?, array.shape()?);
            Some(StoredView { axis, region, shape, element_bytes: array.element_bytes()? })
        };
        Residents {
            replicated_bytes: counted.into_iter().filter_map(|var| program[var].bytes()).sum(),
            views: views.into_iter().filter_map(stored).collect(),
        }
    }
}

impl Model {
    /// The bytes of arrays on the fullest PE.
    pub fn memory_needed(&self, array: PeArray) -> u64 {
        let mut bytes = vec![self.residents.replicated_bytes; array.pes()];
        for view in &self.residents.views {
            array.distribution(&view.region, view.axis).each_piece(
                &view.shape,
                &mut |pe, piece| {
                    bytes[pe] += elements(piece) * view.element_bytes;
                },
            );
        }
        bytes.into_iter().max().unwrap_or_default()
    }
}
