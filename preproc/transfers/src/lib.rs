//! Places and verifies the PASS and SYNC transfers of an ADETRAN4 program.

mod array_plan;
mod cell_flow;
mod cells;
mod graph;
mod place;
mod syncs;
mod uses;
mod validity;
mod verify;
mod views;

pub use place::place;
pub use validity::{Step, Validity, Violation};
pub use verify::{CODES, verify};

use adetran_ir::{Procedure, StmtKind, any_stmt};

fn is_root(procedure: &Procedure) -> bool {
    any_stmt(&procedure.body, &mut |stmt| {
        matches!(stmt.kind, StmtKind::Machine(..) | StmtKind::Uses(_))
    })
}
