//! Gives each varying variable a lane subscript, or leaves it a temporary of its lane loops.

use super::Frame;
use super::borrow::running_lanes;
use super::product::Groups;
use super::shape::{Access, Shape};
use super::stage::add_lanes;
use crate::build::min;
use crate::usage::{self, Variables};
use adetran_ir::{
    Expr, Kernel, Lanes, OperandMut, Program, Ref, Stmt, StmtKind, VarId, each_operand_mut,
    each_stmt,
};
use std::collections::BTreeMap;

/// The private variables that need a value for each lane.
pub fn wide_variables(
    program: &Program,
    kernel: &Kernel,
    varying: &Variables,
) -> Result<Variables, &'static str> {
    let mut lasting = Variables::new();
    for stmts in [&kernel.prologue, &kernel.body] {
        each_stmt(stmts, &mut |stmt| {
            if let StmtKind::Lanes(lanes) = &stmt.kind {
                lasting.extend(usage::exposed(&lanes.body));
            }
        });
    }
    let mut wide = &usage::private(program, kernel) & varying;
    wide.retain(|var| lasting.contains(var) || program[*var].is_array());
    let has_wide_index =
        |stmt: &Stmt| matches!(&stmt.kind, StmtKind::Do(range, _) if wide.contains(&range.var));
    if [&kernel.prologue, &kernel.body]
        .into_iter()
        .any(|stmts| adetran_ir::any_stmt(stmts, &mut { has_wide_index }))
    {
        return Err("it uses a loop's index after the loop, and that differs by segment");
    }
    Ok(wide)
}

/// `buffers` holds the staged copy of each segment array that has one.
pub fn widen(
    program: &mut Program,
    kernel: &mut Kernel,
    frame: &Frame,
    shape: &Shape,
    wide: Variables,
    groups: &Groups,
    buffers: &BTreeMap<VarId, VarId>,
) {
    for &var in &wide {
        add_lanes(
            program,
            var,
            if groups.narrow.contains(&var) { groups.lanes } else { shape.lanes },
        );
    }

    let Some(direction) = &kernel.direction else { return };
    let (all, live) = (Expr::integer(shape.lanes.into()), Expr::variable(frame.live, program));
    let [in_vectors, one_by_one] = match shape.access {
        // A product skips idle groups, after which they no longer repeat the last live lane.
        Access::Staged if !groups.starts.is_empty() => [all.clone(), live],
        Access::Staged => [all.clone(), all.clone()],
        Access::InPlace => [live.clone(), live],
        Access::Borrowing(vector) if vector == shape.lanes => [all.clone(), live],
        Access::Borrowing(vector) => [running_lanes(program, frame, vector), live],
    };
    let widening =
        Widening { program, frame, access: shape.access, wide, groups, buffers, direction };
    widening.list(
        &mut kernel.prologue,
        &Stretch { start: Expr::integer(0), in_vectors: all.clone(), one_by_one: all },
    );
    widening.list(&mut kernel.body, &Stretch { start: Expr::integer(0), in_vectors, one_by_one });
}

/// The lanes that a lane loop covers: the first, and how many for each kind of loop.
struct Stretch {
    start: Expr,
    in_vectors: Expr,
    one_by_one: Expr,
}

struct Widening<'a> {
    program: &'a Program,
    frame: &'a Frame,
    access: Access,
    wide: Variables,
    groups: &'a Groups,
    buffers: &'a BTreeMap<VarId, VarId>,
    direction: &'a adetran_ir::Direction,
}

impl Widening<'_> {
    fn list(&self, stmts: &mut [Stmt], stretch: &Stretch) {
        for stmt in stmts {
            match &mut stmt.kind {
                StmtKind::Lanes(lanes) => {
                    stmt.kind = self.lanes(std::mem::take(&mut lanes.body), lanes.vector, stretch)
                }
                StmtKind::Do(range, body) if self.groups.starts.contains(&range.var) => {
                    let (start, count) = (
                        Expr::variable(range.var, self.program),
                        Expr::integer(self.groups.lanes.into()),
                    );
                    let one_by_one = min(count.clone(), stretch.one_by_one.clone() - start.clone());
                    self.list(body, &Stretch { start, in_vectors: count, one_by_one });
                }
                _ => stmt.bodies_mut().for_each(|body| self.list(body, stretch)),
            }
        }
    }

    fn lanes(&self, mut body: Vec<Stmt>, vector: bool, stretch: &Stretch) -> StmtKind {
        let Frame { lane, live, index, ref range } = *self.frame;
        let [in_loop, live, first] =
            [lane, live, range.var].map(|var| Expr::variable(var, self.program));
        let in_tile = stretch.start.clone() + in_loop.clone();
        // Where an idle lane names anything but its own segment, it repeats the last live one.
        let of_live = if self.access == Access::InPlace {
            in_tile.clone()
        } else {
            min(in_tile.clone(), live - 1)
        };
        let own_index = first.clone() + of_live * range.step.clone();
        each_operand_mut(&mut body, &mut |operand| match operand {
            OperandMut::Value(value) if value.as_variable() == Some(index) => {
                *value = own_index.clone().convert(value.ty)
            }
            OperandMut::Place(place, _) if self.wide.contains(&place.var) => {
                let lane =
                    if self.groups.narrow.contains(&place.var) { &in_loop } else { &in_tile };
                place.subscripts.insert(0, lane.clone());
            }
            OperandMut::Place(place, _) if self.program[place.var].is_segment_array() => {
                self.segment(place, &first, &in_tile)
            }
            _ => {}
        });
        let mut temporaries = usage::written(&body);
        temporaries.retain(|var| vector && !self.program[*var].is_array());
        let count = if vector { &stretch.in_vectors } else { &stretch.one_by_one }.clone();
        let temporaries = temporaries.into_iter().collect();
        StmtKind::Lanes(Box::new(Lanes { lane, count, temporaries, vector, body }))
    }

    fn segment(&self, place: &mut Ref, first: &Expr, lane: &Expr) {
        let (axis, axes) = (self.direction.axis, self.direction.region.len());
        match self.buffers.get(&place.var) {
            Some(&buffer) => {
                let (along, components) =
                    (&place.subscripts[axis..=axis], &place.subscripts[axes..]);
                (place.var, place.subscripts) =
                    (buffer, [std::slice::from_ref(lane), components, along].concat());
            }
            None => {
                place.subscripts[self.direction.range_axes[0]] =
                    first.clone() + lane.clone() * self.frame.range.step.clone()
            }
        }
    }
}
