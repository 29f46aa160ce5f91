//! Gives each varying variable a lane subscript, or leaves it a temporary of its lane loops.

use super::Frame;
use super::product::Groups;
use crate::build::min;
use crate::usage::{self, Variables};
use adetran_ir::{
    Dim, Expr, Interval, Kernel, Lanes, OperandMut, Program, Range, Ref, Stmt, StmtKind, VarId,
    each_operand_mut, each_stmt,
};
use std::collections::BTreeMap;

/// `buffers` holds the staged copy of each segment array; without one, the lanes work in place.
pub fn widen(
    program: &mut Program,
    kernel: &mut Kernel,
    frame: &Frame,
    varying: &Variables,
    groups: &Groups,
    buffers: &BTreeMap<VarId, VarId>,
) {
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
    for &var in &wide {
        let lanes = if groups.narrow.contains(&var) { groups.lanes } else { frame.lanes };
        program[var].dims.insert(0, Dim::from(Interval::new(0, i64::from(lanes) - 1)));
    }

    let Some(direction) = &kernel.direction else { return };
    let widening = Widening {
        program,
        frame,
        wide,
        groups,
        buffers,
        axis: direction.axis,
        axes: direction.region.len(),
    };
    let all = Expr::integer(frame.lanes.into());
    let count = if buffers.is_empty() { Expr::variable(frame.live, program) } else { all.clone() };
    widening.list(&mut kernel.prologue, &Expr::integer(0), &all);
    widening.list(&mut kernel.body, &Expr::integer(0), &count);
}

struct Widening<'a> {
    program: &'a Program,
    frame: &'a Frame,
    wide: Variables,
    groups: &'a Groups,
    buffers: &'a BTreeMap<VarId, VarId>,
    axis: usize,
    axes: usize,
}

impl Widening<'_> {
    /// The lane loops here cover `count` lanes from `start`.
    fn list(&self, stmts: &mut [Stmt], start: &Expr, count: &Expr) {
        for stmt in stmts {
            match &mut stmt.kind {
                StmtKind::Lanes(lanes) => {
                    stmt.kind =
                        self.lanes(std::mem::take(&mut lanes.body), lanes.vector, start, count)
                }
                StmtKind::Do(range, body) if self.groups.starts.contains(&range.var) => {
                    self.list(
                        body,
                        &Expr::variable(range.var, self.program),
                        &Expr::integer(self.groups.lanes.into()),
                    );
                }
                _ => stmt.bodies_mut().for_each(|body| self.list(body, start, count)),
            }
        }
    }

    fn lanes(&self, mut body: Vec<Stmt>, vector: bool, start: &Expr, count: &Expr) -> StmtKind {
        let Frame { lane, live, index, ref range, .. } = *self.frame;
        let [in_loop, live] = [lane, live].map(|var| Expr::variable(var, self.program));
        let in_tile = start.clone() + in_loop.clone();
        let of_live =
            if self.buffers.is_empty() { in_tile.clone() } else { min(in_tile.clone(), live - 1) };
        let own_index = Expr::variable(range.var, self.program) + of_live * range.step.clone();
        each_operand_mut(&mut body, &mut |operand| match operand {
            OperandMut::Value(value) if value.as_variable() == Some(index) => {
                *value = own_index.clone().convert(value.ty)
            }
            OperandMut::Place(place, _) if self.wide.contains(&place.var) => {
                let lane =
                    if self.groups.narrow.contains(&place.var) { &in_loop } else { &in_tile };
                place.subscripts.insert(0, lane.clone());
            }
            OperandMut::Place(place, _) => self.stage(place, &in_tile),
            _ => {}
        });
        if !vector {
            return StmtKind::Do(Range::new(lane, Expr::integer(0), count.clone() - 1), body);
        }
        let temporaries = usage::written(&body)
            .into_iter()
            .filter(|var| !self.program[*var].is_array())
            .collect();
        StmtKind::Lanes(Box::new(Lanes { lane, count: count.clone(), temporaries, vector, body }))
    }

    fn stage(&self, place: &mut Ref, lane: &Expr) {
        if let Some(&buffer) = self.buffers.get(&place.var) {
            let (along, components) =
                (&place.subscripts[self.axis..=self.axis], &place.subscripts[self.axes..]);
            (place.var, place.subscripts) =
                (buffer, [std::slice::from_ref(lane), components, along].concat());
        }
    }
}
