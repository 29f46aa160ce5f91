//! Joins the PASSes that are due at one point, so that their arrays travel together.

use adetran_ir::{Pass, Stmt, StmtKind, View, rewrite_stmts};
use std::collections::BTreeMap;

/// The PASSes of each exchange, by the id of its first.
pub type Exchanges = BTreeMap<u32, Vec<Pass>>;

pub fn involves_host(pass: &Pass) -> bool {
    pass.from == View::Host || pass.to == View::Host
}

/// Leaves the first PASS of each exchange, and makes every SYNC name that one. A scatter or a gather is an exchange
/// of its own and needs no SYNC.
pub fn group_passes(body: &mut Vec<Stmt>, exchanges: &mut Exchanges) {
    let mut leaders = BTreeMap::new();
    rewrite_stmts(body, &mut |stmt, list| match &stmt.kind {
        StmtKind::Uses(_) => {}
        StmtKind::Pass(pass) => {
            let leader = match list.last().map(|last| &last.kind) {
                Some(StmtKind::Pass(first)) if !involves_host(first) && !involves_host(pass) => {
                    first.id
                }
                _ => pass.id,
            };
            exchanges.entry(leader).or_default().push((**pass).clone());
            leaders.extend((!involves_host(pass)).then_some((pass.id, leader)));
            if leader == pass.id {
                list.push(stmt);
            }
        }
        _ => list.push(stmt),
    });
    rewrite_stmts(body, &mut |stmt, list| match stmt.kind {
        StmtKind::Sync(id) => {
            let sync = leaders.get(&id).map(|leader| StmtKind::Sync(*leader));
            let mut just_done =
                list.iter().rev().take_while(|done| matches!(done.kind, StmtKind::Sync(_)));
            let sync = sync.filter(|sync| just_done.all(|done| done.kind != *sync));
            list.extend(sync.map(|sync| sync.at(stmt.span)));
        }
        _ => list.push(stmt),
    });
}
