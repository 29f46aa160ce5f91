//! Which variables some statements read and write.

use adetran_ir::{Access, Kernel, Program, Stmt, StmtKind, Storage, VarId, each_access};
use std::collections::BTreeSet;

pub type Variables = BTreeSet<VarId>;

pub fn written(stmts: &[Stmt]) -> Variables {
    accessed(stmts, |access| access != Access::Read)
}

pub fn read(stmts: &[Stmt]) -> Variables {
    accessed(stmts, |access| access != Access::Write)
}

fn accessed(stmts: &[Stmt], wanted: impl Fn(Access) -> bool) -> Variables {
    let mut found = Variables::new();
    each_access(stmts, &mut |var, access| found.extend(wanted(access).then_some(var)));
    found
}

/// Adds the variables that are read anywhere but inside a loop over them.
pub fn add_free_reads(stmts: &[Stmt], indices: &mut Vec<VarId>, found: &mut Variables) {
    for stmt in stmts {
        stmt.operands(&mut |operand| {
            operand.walk(&mut |operand| {
                let read = operand
                    .access()
                    .filter(|(var, access)| *access != Access::Write && !indices.contains(var));
                found.extend(read.map(|(var, _)| var));
            })
        });
        let outer = indices.len();
        match &stmt.kind {
            StmtKind::Do(range, _) => indices.push(range.var),
            StmtKind::Pdo(block) => indices.extend(block.ranges.iter().map(|range| range.var)),
            StmtKind::Pcast(pcast) => indices.extend(pcast.ranges.iter().map(|range| range.var)),
            _ => {}
        }
        stmt.bodies().for_each(|body| add_free_reads(body, indices, found));
        indices.truncate(outer);
    }
}

/// The variables whose values may be read after a loop over them has ended.
pub fn observed_indices(program: &Program) -> Variables {
    let is_shared = |storage| !matches!(storage, Storage::Local | Storage::Saved);
    let mut found: Variables = program
        .variables
        .iter()
        .filter(|(_, var)| is_shared(var.storage))
        .map(|(id, _)| id)
        .collect();
    for procedure in program.procedures.values() {
        found.extend(procedure.result);
        add_free_reads(&procedure.body, &mut Vec::new(), &mut found);
    }
    found
}

/// The replicated variables that a kernel writes for others to see.
pub fn results(kernel: &Kernel) -> Variables {
    kernel.collected.iter().copied().chain(kernel.reductions.iter().map(|(var, _)| *var)).collect()
}

/// Everything else that it writes, segment arrays aside.
pub fn private(program: &Program, kernel: &Kernel) -> Variables {
    let mut private = &(&written(&kernel.prologue) | &written(&kernel.body)) - &results(kernel);
    private.retain(|var| !program[*var].is_segment_array());
    private
}
