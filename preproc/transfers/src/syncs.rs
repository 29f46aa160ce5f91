//! Gives each PASS one SYNC, as late in the same list of statements as it can be.

use crate::graph::{is_block, jumps};
use crate::validity::Claim;
use adetran_ir::*;
use std::collections::BTreeMap;

pub fn place_syncs(stmts: &mut Vec<Stmt>) {
    let mut under_way = BTreeMap::<VarId, Vec<Pass>>::new();
    let sync = |pass: Pass| StmtKind::Sync(pass.id).at(pass.needed_at);
    let mut follows_uses = false;
    for mut stmt in std::mem::take(stmts) {
        if !under_way.is_empty() && !follows_uses {
            let leaves = !is_block(&stmt) && (jumps(&stmt) || crate::graph::stops(&stmt));
            if leaves {
                stmts.extend(std::mem::take(&mut under_way).into_values().flatten().map(sync));
            }
            each_stmt(std::slice::from_ref(&stmt), &mut |inner| {
                for (array, claim) in Claim::of(inner) {
                    let passes = under_way.get_mut(&array).into_iter();
                    let due = passes.flat_map(|passes| {
                        passes.extract_if(.., |pass| claim.waits_for(pass.from, pass.to))
                    });
                    stmts.extend(due.map(sync));
                }
            });
        }
        follows_uses = matches!(stmt.kind, StmtKind::Uses(_));
        if let StmtKind::Pass(pass) = &stmt.kind {
            under_way.entry(pass.array).or_default().push((**pass).clone());
        } else if !is_block(&stmt) {
            stmt.bodies_mut().for_each(place_syncs);
        }
        stmts.push(stmt);
    }
    stmts.extend(under_way.into_values().flatten().map(sync));
}
