//! `--dump`: finds the arrays, and has the host hold their last values.

use crate::failure::{Failure, Result};
use adetran_ir::{
    Io, Item, ProcedureKind, Program, Ref, Sources, Stmt, StmtKind, Storage, VarId, Verb,
    rewrite_stmts,
};
use std::path::PathBuf;

#[derive(Clone)]
pub struct Dump {
    name: String,
    /// Of the declaration, where the name alone is not enough.
    line: Option<u32>,
    pub path: PathBuf,
}

impl std::str::FromStr for Dump {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Dump, Self::Err> {
        const EXPECTED: &str = "expected ARRAY=FILE.npy or ARRAY:LINE=FILE.npy";
        let (array, path) =
            text.split_once('=').filter(|(_, path)| !path.is_empty()).ok_or(EXPECTED)?;
        let (name, line) = match array.split_once(':') {
            Some((name, line)) => (name, Some(line.parse().map_err(|_| EXPECTED)?)),
            None => (array, None),
        };
        Ok(Dump { name: name.to_lowercase(), line, path: path.into() })
    }
}

impl Dump {
    /// In a flattened program. Of several names for the same storage it takes the segment array.
    pub fn find(&self, program: &Program, sources: &Sources) -> Result<VarId> {
        let mut in_use = std::collections::BTreeSet::new();
        for procedure in program.procedures.values() {
            adetran_ir::each_access(&procedure.body, &mut |var, _| in_use.extend([var]));
        }
        let line = |var: VarId| sources.place(program[var].span).line;
        let mut found = Vec::from_iter(in_use.into_iter().filter(|&var| {
            let variable = &program[var];
            let has_storage = variable.is_array() && variable.storage != Storage::Argument;
            has_storage
                && variable.name == self.name
                && self.line.is_none_or(|wanted| wanted == line(var))
        }));
        found.sort_by_key(|var| !program[*var].is_segment_array());
        let name = &self.name;
        let Some(&first) = found.first() else {
            return Err(Failure::Usage(format!(
                "--dump: the program uses no array `{name}`; a dummy argument goes by the name of its actual"
            )));
        };
        match found.iter().find(|var| !program.overlap(first, **var) && line(**var) != line(first))
        {
            Some(&other) => Err(Failure::Usage(format!(
                "--dump: more than one array is called `{name}`; add the line of its declaration, as in {name}:{} or {name}:{}",
                line(first),
                line(other)
            ))),
            None => Ok(first),
        }
    }
}

/// Makes the host read the arrays wherever the program may end, so that they are computed and gathered.
pub fn read_at_each_end(program: &mut Program, arrays: &[VarId]) {
    if arrays.is_empty() {
        return;
    }
    for &array in arrays {
        if program[array].storage == Storage::Local {
            program[array].storage = Storage::Saved;
        }
    }
    // No statement in a source is a WRITE without a unit.
    let read = StmtKind::Io(Box::new(Io {
        verb: Verb::Write,
        unit: None,
        format: None,
        settings: Vec::new(),
        answers: Vec::new(),
        items: arrays.iter().map(|array| Item::Place(Ref::whole(*array))).collect(),
        status: None,
        survives_error: false,
        survives_end: false,
    }));
    for procedure in program.procedures.values_mut() {
        let is_main = procedure.kind == ProcedureKind::Main;
        if is_main {
            procedure.body.push(StmtKind::Return.at(procedure.span));
        }
        insert_before_ends(&mut procedure.body, is_main, &read);
    }
}

fn insert_before_ends(stmts: &mut Vec<Stmt>, is_main: bool, read: &StmtKind) {
    for mut stmt in std::mem::take(stmts) {
        match stmt.kind {
            StmtKind::Stop(_) => stmts.push(read.clone().at(stmt.span)),
            StmtKind::Return if is_main => stmts.push(read.clone().at(stmt.span)),
            StmtKind::Pdo(_) => {}
            _ => stmt.bodies_mut().for_each(|body| insert_before_ends(body, is_main, read)),
        }
        stmts.push(stmt);
    }
}

/// Once transfers and kernels are fixed, the reads have done their work.
pub fn remove_reads(program: &mut Program) {
    program.rewrite_bodies(|_, body| {
        rewrite_stmts(body, &mut |stmt, list| match &stmt.kind {
            StmtKind::Io(io) if io.verb == Verb::Write && io.unit.is_none() => {}
            _ => list.push(stmt),
        })
    });
}
