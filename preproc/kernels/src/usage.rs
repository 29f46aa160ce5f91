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

pub fn count_statements(stmts: &[Stmt]) -> usize {
    let mut count = 0;
    adetran_ir::each_stmt(stmts, &mut |_| count += 1);
    count
}

/// The scalars, and all arrays, that the statements may read before they have assigned them.
pub fn exposed(stmts: &[Stmt]) -> Variables {
    fn walk(stmts: &[Stmt], assigned: &mut Variables, found: &mut Variables) {
        // A jump to a label here comes from within this list, so what held at its start still holds.
        let at_start = assigned.clone();
        for stmt in stmts {
            stmt.operands(&mut |operand| {
                operand.walk(&mut |operand| {
                    let read = operand.access().filter(|(var, access)| {
                        *access != Access::Write && !assigned.contains(var)
                    });
                    found.extend(read.map(|(var, _)| var));
                })
            });
            match &stmt.kind {
                StmtKind::Assign(target, _)
                    if target.subscripts.is_empty() && target.substring.is_none() =>
                {
                    assigned.insert(target.var);
                }
                StmtKind::Label(_) => assigned.clone_from(&at_start),
                StmtKind::If(_, then, otherwise) => {
                    let mut in_then = assigned.clone();
                    walk(then, &mut in_then, found);
                    walk(otherwise, assigned, found);
                    assigned.retain(|var| in_then.contains(var));
                }
                kind => {
                    if let StmtKind::Do(range, _) = kind {
                        assigned.insert(range.var);
                    }
                    stmt.bodies().for_each(|body| walk(body, &mut assigned.clone(), found));
                }
            }
        }
    }
    let mut found = Variables::new();
    walk(stmts, &mut Variables::new(), &mut found);
    found
}

/// Whether one of the variables is read anywhere but in an assignment to it.
pub fn reads_apart(body: &[Stmt], variables: &Variables) -> bool {
    let mut found = false;
    adetran_ir::each_stmt(body, &mut |stmt| {
        let own =
            if let StmtKind::Assign(target, _) = &stmt.kind { Some(target.var) } else { None };
        stmt.operands(&mut |operand| {
            operand.walk(&mut |operand| {
                found |= operand
                    .access()
                    .is_some_and(|(var, _)| variables.contains(&var) && own != Some(var))
            })
        });
    });
    found
}

pub fn segment_arrays(program: &Program, kernel: &Kernel) -> Variables {
    let mut arrays = accessed(&kernel.body, |_| true);
    arrays.retain(|var| program[*var].is_segment_array());
    arrays
}
