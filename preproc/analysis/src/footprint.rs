//! The constant sections that statements read and write.

use crate::Summaries;
use adetran_ir::{Footprint, Interval, Program, Stmt, VarId};
use std::collections::BTreeMap;

/// The footprint of each variable that passes `filter` and that the statements touch.
pub fn footprints(
    program: &Program,
    summaries: &Summaries,
    stmts: &[Stmt],
    filter: impl Fn(VarId) -> bool,
) -> BTreeMap<VarId, Footprint> {
    let effects = summaries.effects(program, stmts);
    let touched = effects.reads.union(&effects.writes).copied().filter(|var| filter(*var));
    let footprint = |var: VarId| {
        let any = Interval::new(i64::MIN, i64::MAX);
        let whole = || program[var].dims.iter().map(|dim| dim.constant().unwrap_or(any)).collect();
        let [reads, writes] = [&effects.reads, &effects.writes]
            .map(|set| set.contains(&var).then(whole).into_iter().collect());
        (var, Footprint { reads, writes, overwrites: Vec::new() })
    };
    touched.map(footprint).collect()
}
