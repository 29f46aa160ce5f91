//! Splits a unit into host code and G units: the stretches around its blocks that can leave the host.

use crate::Subject;
use crate::block::Nest;
use crate::code::{leading_name, names, rewrite_groups, subscripted};
use crate::declarations::{Declaration, Role, select};
use crate::directed::Grid;
use crate::fetch::type_name;
use crate::hoist::references;
use crate::unit::Unit;
use adetran_analysis::{Dataflow, each_call, footprints};
use adetran_front::Class;
use adetran_ir::{Callee, Stmt, StmtKind, Storage, VarId, each_access, each_stmt};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::slice::from_ref;

/// A new `gsubroutine`.
pub struct Outlined {
    pub name: String,
    pub positions: Range<usize>,
    pub arguments: Vec<String>,
    pub declarations: Vec<String>,
    /// The arrays that have two lists of subscripts here, with the length of the first.
    pub two_lists: BTreeMap<String, usize>,
}

pub struct Outliner<'o> {
    pub subject: &'o Subject<'o>,
    pub unit: &'o Unit<'o>,
    pub grid: Option<&'o Grid>,
    /// Those of this unit.
    pub nests: Vec<&'o Nest<'o>>,
}

impl<'o> Outliner<'o> {
    /// `None` if the statements cannot be moved. The unit is to become a G unit itself if there are nests and the
    /// list is empty.
    pub fn outline(&self) -> Option<Vec<Outlined>> {
        let Some(id) = self.unit.procedure.filter(|_| !self.nests.is_empty()) else {
            return Some(Vec::new());
        };
        let header = self.unit.squeezed(0);
        let is_subroutine = self.unit.source(0).class == Class::Header
            && header.starts_with("subroutine")
            && !header.contains('*');
        if is_subroutine
            && self.grid.is_none()
            && self.nests.iter().all(|nest| nest.guards.is_empty())
        {
            return Some(Vec::new());
        }
        let body = &self.subject.program[id].body;
        let flow = Dataflow::of(self.subject.program, self.subject.summaries, id);
        let mut stretches = Vec::new();
        self.stretches(body, &mut stretches);
        stretches.into_iter().map(|stretch| self.unit_for(stretch, body, &flow)).collect()
    }

    fn nests_in(&self, stmts: &[Stmt]) -> Vec<&'o Nest<'o>> {
        let mut found = Vec::new();
        each_stmt(stmts, &mut |stmt| {
            found.extend(self.nests.iter().filter(|nest| std::ptr::eq(nest.root, stmt)))
        });
        found
    }

    /// Whether a statement can be G code beside others.
    fn can_move(&self, stmt: &Stmt) -> bool {
        if let Some(nest) = self.nests.iter().find(|nest| std::ptr::eq(nest.root, stmt)) {
            return nest.guards.is_empty();
        }
        let mut calls = false;
        stmt.operands(&mut |operand| {
            calls |= matches!(operand, adetran_ir::Operand::Value(value) if value.any(&mut |part| matches!(part.kind, adetran_ir::ExprKind::Call(_))));
        });
        let on_grid =
            |var: VarId| self.grid.is_some_and(|grid| grid.holds(&self.subject.program[var]));
        matches!(
            stmt.kind,
            StmtKind::Assign(..) | StmtKind::Do(..) | StmtKind::While(..) | StmtKind::If(..)
        ) && stmt.span.file == self.unit.file()
            && !calls
            && !references(stmt).iter().any(|(place, _)| on_grid(place.var))
            && stmt.bodies().flatten().all(|inner| self.can_move(inner))
    }

    /// Whether the text of a statement is a whole construct, and not an `else if`.
    fn stands_alone(&self, stmt: &Stmt) -> bool {
        self.unit
            .position(stmt.span)
            .is_some_and(|position| self.unit.source(position).class != Class::Else)
    }

    fn stretches(&self, stmts: &'o [Stmt], found: &mut Vec<&'o [Stmt]>) {
        let moves = |stmt: &Stmt| self.can_move(stmt) && self.stands_alone(stmt);
        let has_blocks = |stmt: &Stmt| !self.nests_in(from_ref(stmt)).is_empty();
        for run in stmts.chunk_by(|a, b| moves(a) && moves(b)) {
            let (Some(first), Some(last)) =
                (run.iter().position(has_blocks), run.iter().rposition(has_blocks))
            else {
                continue;
            };
            if moves(&run[first])
                || self.nests.iter().any(|nest| std::ptr::eq(nest.root, &run[first]))
            {
                found.push(&run[first..=last]);
            } else {
                run[first].bodies().for_each(|body| self.stretches(body, found));
            }
        }
    }

    fn unit_for(&self, stretch: &[Stmt], body: &[Stmt], flow: &Dataflow) -> Option<Outlined> {
        let Subject { program, summaries, .. } = *self.subject;
        let unit = self.unit;
        let positions =
            unit.position(stretch[0].span)?..unit.extent(unit.position(stretch.last()?.span)?).end;
        let nests = self.nests_in(stretch);
        let blocks = || nests.iter().flat_map(|nest| &nest.blocks);
        let grid = self.grid.filter(|_| nests.iter().any(|nest| nest.is_directed()));
        let guards: Vec<_> =
            nests.iter().flat_map(|nest| &nest.guards).map(|guard| unit.extent(*guard)).collect();
        let copied = positions.clone().filter(|at| {
            unit.source(*at).class != Class::Format
                && !guards.iter().any(|guard| guard.contains(at))
        });
        let texts = copied.flat_map(|at| [unit.squeezed(at), unit.statements[at].code.clone()]);
        let temporaries: Vec<String> =
            blocks().flat_map(|block| block.temporaries.clone()).collect();
        let region = grid.map(|grid| self.region(grid, body));
        let mut needed: BTreeSet<String> = texts
            .chain(temporaries.clone())
            .chain(region.clone())
            .flat_map(|text| names(&text))
            .collect();

        let variables = self.variables(body);
        let has_equivalence = (0..positions.start).any(|at| {
            unit.source(at).class == Class::Declaration
                && unit.squeezed(at).starts_with("equivalence")
        });
        let least_rank = grid.map_or(usize::MAX, Grid::rank);
        let stays = |block: &str| {
            let mut members = unit
                .declarations
                .iter()
                .filter(|own| own.role == Role::Common && own.head == block)
                .flat_map(Declaration::names);
            !has_equivalence
                && members.all(|name| unit.dims(name).is_none_or(|dims| dims.len() < least_rank))
        };
        let selected = select(&unit.declarations, &mut needed, &stays);
        let shared: BTreeSet<&str> = selected
            .iter()
            .filter(|own| own.role == Role::Common)
            .flat_map(Declaration::names)
            .collect();
        let used: Vec<VarId> =
            needed.iter().filter_map(|name| variables.get(name).copied()).collect();
        let written = summaries.effects(program, body).writes;
        // Bounds are evaluated on entry, and arguments are taken not to overlap.
        let bounds_change = |var: &VarId| {
            program[*var]
                .dims
                .iter()
                .flat_map(|dim| dim.upper.iter().chain([&dim.lower]))
                .any(|bound| bound.mentions(|var| written.contains(&var)))
        };
        if used.iter().any(|var| {
            bounds_change(var) || summaries.overlays(*var).iter().any(|other| used.contains(other))
        }) {
            return None;
        }
        let old_values =
            footprints(program, summaries, stretch, |var| program[var].storage == Storage::Local);
        let is_own = |var: VarId| {
            let mut uses = 0;
            each_access(body, &mut |other, _| uses += i64::from(other == var));
            each_access(stretch, &mut |other, _| uses -= i64::from(other == var));
            let writers = || {
                stretch
                    .iter()
                    .filter(|stmt| summaries.effects(program, from_ref(stmt)).writes.contains(&var))
            };
            program[var].storage == Storage::Local
                && !program.procedures.values().any(|procedure| procedure.result == Some(var))
                && old_values.get(&var).is_none_or(|used| used.reads.is_empty())
                && (uses == 0 || writers().all(|stmt| !flow.live_after(stmt, var)))
        };
        let arguments =
            used.iter().filter(|var| !is_own(**var)).map(|var| program[*var].name.clone());
        let arguments = arguments.filter(|name| !shared.contains(name.as_str())).collect();

        let segment_arrays: BTreeSet<_> =
            blocks().flat_map(|block| &block.segment_arrays).collect();
        let first_list = |var: &VarId| match (
            program[*var].dims.len().cmp(&least_rank),
            segment_arrays.contains(var),
        ) {
            (std::cmp::Ordering::Greater, true) => Some((program[*var].name.clone(), least_rank)),
            (std::cmp::Ordering::Equal, false) => Some((program[*var].name.clone(), 1)),
            _ => None,
        };
        let mut two_lists: BTreeMap<_, _> = used.iter().filter_map(first_list).collect();
        two_lists.extend(blocks().flat_map(|block| &block.tables).map(|name| (name.clone(), 1)));
        let (functions, others): (Vec<_>, Vec<_>) =
            selected.iter().partition(|own| own.role == Role::StatementFunction);
        let text = |declarations: Vec<&Declaration>| {
            declarations.into_iter().map(Declaration::text).collect()
        };
        let region = Vec::from_iter(region.map(|bounds| format!("region ({bounds})")));
        // A function's type may stand in its header, which is not copied.
        let result =
            self.unit.procedure.and_then(|id| program[id].result).filter(|var| used.contains(var));
        let typed_in_header = result.filter(|_| !unit.squeezed(0).starts_with("function"));
        let result = typed_in_header
            .map(|var| format!("{} {}", type_name(program[var].ty), program[var].name));
        let declarations =
            [text(others), Vec::from_iter(result), region, temporaries, text(functions)].concat();
        let declarations =
            declarations.iter().map(|line| with_two_lists(line, &two_lists)).collect();
        let owner = if unit.outline.name.is_empty() { "main" } else { &unit.outline.name };
        let name = self.subject.fresh_name(&format!("{owner}_g"));
        Some(Outlined { name, positions, arguments, declarations, two_lists })
    }

    /// The unit's variables by name, dummy procedures included.
    fn variables(&self, body: &[Stmt]) -> BTreeMap<String, VarId> {
        let program = self.subject.program;
        let mut all: Vec<VarId> =
            self.unit.procedure.map_or(Vec::new(), |id| program[id].parameters.clone());
        each_access(body, &mut |var, _| all.push(var));
        each_call(body, &mut |call| {
            all.extend(if let Callee::Dummy(var) = call.callee { Some(var) } else { None })
        });
        for var in all.clone() {
            for bound in
                program[var].dims.iter().flat_map(|dim| dim.upper.iter().chain([&dim.lower]))
            {
                bound.any(&mut |part| {
                    all.extend(part.as_variable());
                    false
                });
            }
        }
        // The front end's own temporaries have no place in the text.
        all.sort_by_key(|var| std::cmp::Reverse(*var));
        all.into_iter().map(|var| (program[var].name.clone(), var)).collect()
    }

    /// The region's bounds, in the words of an array that has them if the unit has one.
    fn region(&self, grid: &Grid, body: &[Stmt]) -> String {
        let is_model = |var: &VarId| {
            self.subject.program[*var].shape().is_some_and(|shape| shape.starts_with(&grid.region))
        };
        let variables = self.variables(body);
        let dims = variables
            .iter()
            .filter(|(_, var)| is_model(var))
            .find_map(|(name, _)| self.unit.dims(leading_name(name).0));
        let numbers =
            || grid.region.iter().map(|axis| format!("{}:{}", axis.first, axis.last)).collect();
        dims.unwrap_or_else(numbers)[..grid.rank()].join(",")
    }
}

pub fn with_two_lists(code: &str, two_lists: &BTreeMap<String, usize>) -> String {
    rewrite_groups(code, &mut |name, subscripts| {
        two_lists.get(&name.to_ascii_lowercase()).map(|first| subscripted(name, subscripts, *first))
    })
}
