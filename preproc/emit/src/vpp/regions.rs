//! Host linkage: all that runs on the machine goes into subroutines that are each one parallel region.

use crate::needed::needed_procedures;
use crate::outline::{free_variables, outline};
use adetran_ir::{
    Callee, ProcId, Program, Stmt, StmtKind, Storage, View, each_stmt, rewrite_stmts,
};
use adetran_kernels::usage::{Variables, exposed};
use std::collections::BTreeMap;

/// Moves the transfers in host code into the `Machine` beside them, or else into one of their own.
pub fn enclose_transfers(program: &Program, stmts: &mut Vec<Stmt>) {
    let mut loose: Vec<Stmt> = Vec::new();
    for mut stmt in std::mem::take(stmts) {
        match &mut stmt.kind {
            StmtKind::Uses(_) => continue,
            StmtKind::Pass(_) | StmtKind::Sync(_) => {
                loose.push(stmt);
                continue;
            }
            StmtKind::Machine(_, body) => drop(body.splice(0..0, loose.drain(..))),
            _ => {
                enclose(program, std::mem::take(&mut loose), stmts);
                stmt.bodies_mut().for_each(|body| enclose_transfers(program, body));
            }
        }
        stmts.push(stmt);
    }
    enclose(program, loose, stmts);
}

/// A SYNC alone needs no region, because no transfer outlasts the one that starts it.
fn enclose(program: &Program, transfers: Vec<Stmt>, stmts: &mut Vec<Stmt>) {
    if let Some(Stmt { kind: StmtKind::Machine(_, body), .. }) = stmts.last_mut() {
        return body.extend(transfers);
    }
    let first = transfers.iter().find_map(|stmt| match &stmt.kind {
        StmtKind::Pass(pass) => Some((pass, stmt.span)),
        _ => None,
    });
    let Some((pass, span)) = first else { return };
    let verb = match (pass.from, pass.to) {
        (View::Host, _) => "scatter",
        (_, View::Host) => "gather",
        _ => "pass",
    };
    stmts.push(
        StmtKind::Machine(format!("{verb}_{}", program[pass.array].name), transfers).at(span),
    );
}

/// Returns the procedures that are parallel regions, each with the scalars that are its own.
pub fn outline_machines(program: &mut Program) -> BTreeMap<ProcId, Variables> {
    let shared = shared_with_host(program);
    let private_variables = |program: &Program, region: &[Stmt]| {
        let mut private = &free_variables(program, region) - &shared;
        private.retain(|var| program[*var].storage == Storage::Local);
        private
    };
    let scalars = |program: &Program, variables: &Variables| -> Variables {
        variables.iter().copied().filter(|var| !program[*var].is_array()).collect()
    };
    // The routines that were inlined leave their names to the regions.
    let needed = needed_procedures(program);
    program
        .procedures
        .iter_mut()
        .filter(|(id, _)| !needed.contains(id))
        .for_each(|(_, procedure)| procedure.name = "inlined".into());
    let mut regions = BTreeMap::new();
    for id in program.procedures.keys() {
        let mut body = std::mem::take(&mut program[id].body);
        body.pop_if(|last| last.kind == StmtKind::Return);
        let name = program[id].name.clone();
        if let [Stmt { kind: StmtKind::Machine(machine, inside), .. }] = body.as_mut_slice()
            && *machine == name
        {
            regions.insert(id, scalars(program, &private_variables(program, inside)));
            body = std::mem::take(inside);
        }
        rewrite_stmts(&mut body, &mut |stmt, list| {
            let StmtKind::Machine(name, inside) = stmt.kind else { return list.push(stmt) };
            let private = private_variables(program, &inside);
            let own = scalars(program, &private);
            let call = outline(program, &name, inside, stmt.span, |var| private.contains(&var));
            if let StmtKind::Call(adetran_ir::Call { callee: Callee::Defined(region), .. }) =
                call.kind
            {
                regions.insert(region, own);
            }
            list.push(call);
        });
        program[id].body = body;
    }
    regions
}

/// The variables that host code names, and the scalars whose values may come into a region from an earlier one.
fn shared_with_host(program: &Program) -> Variables {
    let mut shared = Variables::new();
    for procedure in program.procedures.values() {
        let mut host = procedure.body.clone();
        rewrite_stmts(&mut host, &mut |stmt, list| {
            list.extend((!matches!(stmt.kind, StmtKind::Machine(..))).then_some(stmt))
        });
        shared.extend(free_variables(program, &host).into_iter().chain(procedure.result));
        each_stmt(&procedure.body, &mut |stmt| {
            if let StmtKind::Machine(_, body) = &stmt.kind {
                shared.extend(exposed(body).into_iter().filter(|var| !program[*var].is_array()));
            }
        });
    }
    shared
}
