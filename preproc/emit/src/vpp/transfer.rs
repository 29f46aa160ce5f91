//! PASS and SYNC.

use super::directive::{Directive, Tag};
use super::lowering::{Lowering, Remark};
use super::views::{partitioned_axis, rotated};
use adetran_ir::{Expr, Pass, Range, Ref, Section, Stmt, StmtKind, View, any_stmt};
use adetran_kernels::build::assign;

/// A SPREAD MOVE that has not been waited for, with the id of its PASS.
pub type Move = (u32, Tag);

impl Lowering {
    /// The host's view is replicated, so a scatter needs no communication and a gather ends in UNIFY.
    pub fn pass(&mut self, pass: &Pass, out: &mut Vec<Stmt>) -> Vec<Move> {
        let ((View::Along(axis), _) | (_, View::Along(axis))) = (pass.to, pass.from) else {
            return Vec::new();
        };
        let name = &self.program[pass.array].name;
        out.push(self.comment(format!("pass {name} from {} to {}", pass.from, pass.to)));
        let copy = self.view_copy(pass.array, axis);
        let mut moves = Vec::new();
        for section in &pass.sections {
            let (mut ranges, assignment) = self.copy_nest(pass, section, axis);
            if pass.from == View::Host || pass.to == View::Host {
                let outermost = ranges.remove(ranges.len() - 1);
                let body = Stmt::nest(ranges, vec![assignment], self.span);
                out.extend(self.spread(copy.partition, outermost, body, Vec::new()));
                continue;
            }
            let tag = self.new_tag();
            self.barrier(out);
            out.push(self.directive(Directive::SpreadMove {
                partition: copy.partition,
                loops: ranges.len(),
            }));
            out.extend(Stmt::nest(ranges, vec![assignment], self.span));
            out.push(self.directive(Directive::EndSpreadMove(tag)));
            moves.push((pass.id, tag));
        }
        if pass.to == View::Host {
            out.extend(self.unify(
                pass.array,
                partitioned_axis(copy.dimension + 1, axis),
                copy.partition,
            ));
        }
        moves
    }

    /// The loops over a section, with the one that the view along `axis` shares out last, and the copy of one element.
    fn copy_nest(&mut self, pass: &Pass, section: &Section, axis: usize) -> (Vec<Range>, Stmt) {
        let rank = self.program[pass.array].region.as_ref().map_or(0, Vec::len);
        let ranges: Vec<_> = section
            .iter()
            .enumerate()
            .map(|(number, bounds)| self.counter(number, &(*bounds).into()))
            .collect();
        let is_fixed =
            |number: usize| number != partitioned_axis(rank, axis) && section[number].len() == 1;
        let subscript = |(number, range): (usize, &Range)| -> Expr {
            if is_fixed(number) { range.first.clone() } else { self.load(range.var) }
        };
        let element = Ref::element(pass.array, ranges.iter().enumerate().map(subscript).collect());
        let [target, source] = [pass.to, pass.from].map(|view| {
            let mut place = element.clone();
            match view {
                View::Host => {}
                View::Along(along) if along == axis => {
                    self.refer_to_view(&mut place, along, |copy| copy.local)
                }
                View::Along(along) => self.refer_to_view(&mut place, along, |copy| copy.global),
            }
            place
        });
        let mut order = rotated(&Vec::from_iter(0..ranges.len()), rank, axis);
        order[rank - 1..].rotate_left(1);
        let loops = order
            .into_iter()
            .filter(|number| !is_fixed(*number))
            .map(|number| ranges[number].clone());
        (loops.collect(), assign(target, source.load(&self.program), self.span))
    }

    /// Waits for the moves that must be over before `next`, or before the end of their list of statements. A move is
    /// never under way at a jump or a label, so each MOVEWAIT runs exactly once for each run of its SPREAD MOVE.
    pub fn wait_before(
        &mut self,
        next: Option<&Stmt>,
        under_way: &mut Vec<Move>,
        out: &mut Vec<Stmt>,
    ) {
        let is_due = |(id, _): &mut Move| {
            next.is_none_or(|next| {
                any_stmt(
                    std::slice::from_ref(next),
                    &mut |stmt| matches!(stmt.kind, StmtKind::Sync(sync) if sync == *id),
                ) || jumps(next)
            })
        };
        let due: Vec<Move> = under_way.extract_if(.., is_due).collect();
        if due.is_empty() {
            return;
        }
        let waits: Vec<_> =
            due.into_iter().map(|(_, tag)| self.directive(Directive::MoveWait(tag))).collect();
        // No PE may overwrite a source that another is still reading. One barrier serves a run of waits.
        if matches!(
            out.last().and_then(|last| self.layout.remark(last)),
            Some(Remark::Directive(Directive::Barrier))
        ) {
            out.pop();
        }
        out.extend(waits);
        self.barrier(out);
    }
}

/// Whether control may leave or enter here, other than in order. Jumps in a block stay in it.
fn jumps(stmt: &Stmt) -> bool {
    match stmt.kind {
        StmtKind::Label(_) | StmtKind::Goto(_) | StmtKind::Return => true,
        StmtKind::Pdo(_) => false,
        _ => stmt.bodies().flatten().any(jumps),
    }
}
