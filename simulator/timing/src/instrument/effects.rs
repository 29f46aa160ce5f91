//! What statements do that keeps a cost from being paid ahead of them.

use adetran_ir::{
    Access, Call, Callee, Expr, ExprKind, Operand, ProcId, Program, Stmt, StmtKind, Storage, VarId,
    any_stmt, each_access, each_operand, each_stmt,
};
use std::collections::HashSet;

/// The variables that some statements may change.
#[derive(Default)]
pub struct Changes {
    pub named: HashSet<VarId>,
    calls: bool,
}

impl Changes {
    pub fn of(stmts: &[Stmt]) -> Changes {
        let mut changes = Changes::default();
        each_access(stmts, &mut |var, access| {
            if access != Access::Read {
                changes.named.insert(var);
            }
        });
        changes.calls = !calls(stmts).is_empty();
        changes
    }

    pub fn add(&mut self, other: Changes) {
        self.named.extend(other.named);
        self.calls |= other.calls;
    }

    pub fn affect(&self, value: &Expr, program: &Program) -> bool {
        value.mentions(|var| self.include(var, program))
    }

    pub fn include(&self, var: VarId, program: &Program) -> bool {
        match program[var].storage {
            Storage::Local => self.named.contains(&var),
            Storage::Overlaid { .. } => {
                self.calls || self.named.iter().any(|&changed| program.overlap(changed, var))
            }
            _ => self.calls || self.named.contains(&var),
        }
    }
}

/// The calls at any depth.
pub fn calls(stmts: &[Stmt]) -> Vec<&Call> {
    let mut found = Vec::new();
    each_stmt(stmts, &mut |stmt| {
        if let StmtKind::Call(call) = &stmt.kind {
            found.push(call);
        }
    });
    each_operand(stmts, &mut |operand| {
        if let Operand::Value(Expr { kind: ExprKind::Call(call), .. }) = *operand {
            found.push(call);
        }
    });
    found
}

/// Whether control may leave the statement for anywhere but the next one, by a GOTO or a RETURN.
pub fn jumps_out(stmt: &Stmt) -> bool {
    let stmts = std::slice::from_ref(stmt);
    let mut labels = HashSet::new();
    each_stmt(stmts, &mut |inner| {
        if let StmtKind::Label(label) = inner.kind {
            labels.insert(label);
        }
    });
    any_stmt(stmts, &mut |inner| match inner.kind {
        StmtKind::Goto(label) => !labels.contains(&label),
        StmtKind::Return => true,
        _ => false,
    })
}

/// The procedures during which an event may be reported.
#[derive(Default)]
pub struct Reporters(HashSet<ProcId>);

impl Reporters {
    pub fn find(program: &Program) -> Reporters {
        let mut found = Reporters::default();
        loop {
            let procedures = program.procedures.iter();
            let all: HashSet<ProcId> = procedures
                .filter(|(_, procedure)| found.reached_from(&procedure.body))
                .map(|(id, _)| id)
                .collect();
            if all == found.0 {
                return found;
            }
            found = Reporters(all);
        }
    }

    pub fn reached_from(&self, stmts: &[Stmt]) -> bool {
        any_stmt(stmts, &mut |stmt| matches!(stmt.kind, StmtKind::Event(..)))
            || calls(stmts).iter().any(|call| match &call.callee {
                Callee::Defined(id) => self.0.contains(id),
                _ => true,
            })
    }
}
