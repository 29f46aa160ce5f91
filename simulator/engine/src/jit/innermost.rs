//! What can be settled before an innermost DO loop: which checks, which scalars, and whether it may run on vectors.

use super::lanes::vector_width;
use super::translator::Translator;
use adetran_analysis::vector::{coefficient, is_vector_loop};
use adetran_ir::{
    Access, Expr, ExprKind, Lanes, Op, Operand, Program, Range, Ref, Stmt, StmtKind, Storage, Type,
    VarId, any_stmt, each_operand, each_stmt,
};
use std::collections::{BTreeSet, HashMap, HashSet};

/// With steps and factors up to this, a subscript cannot overflow between the ends of a loop.
const MAX_FACTOR: u64 = 1 << 16;
/// More pairs of arrays than this would take longer to tell apart than most loops take to run.
const MAX_PAIRS: usize = 12;

/// The tests here compare references in pairs, so they leave loops with more operands alone.
const MAX_SIZE: u64 = 5000;

#[derive(Default)]
pub struct Innermost<'a> {
    pub step: i64,
    /// Scalars that the loop only reads.
    pub invariants: BTreeSet<VarId>,
    /// Elements whose subscripts move steadily, so that if they are good at both ends they are good throughout.
    /// Each comes with the lane loop around it, if any.
    pub references: Vec<(&'a Ref, Option<&'a Lanes>)>,
    /// The same for checks of inlined dummy arrays.
    pub bounds: Vec<&'a Expr>,
    pub vector_width: Option<u8>,
    /// Pairs of `references` that must lie apart for the vector code to be right.
    pub may_overlap: Vec<[usize; 2]>,
}

struct Body<'a> {
    index: VarId,
    changed: BTreeSet<VarId>,
    places: Vec<(&'a Ref, Access)>,
    values: Vec<&'a Expr>,
}

impl<'a> Innermost<'a> {
    /// `None` if the loop holds other loops or calls, or is very long.
    pub fn new(
        translator: &mut Translator<'a, '_>,
        range: &'a Range,
        stmts: &'a [Stmt],
    ) -> Option<Self> {
        use StmtKind::{Assign, Goto, If, Label, Return, Stop, Tuning};
        let step = range
            .step
            .as_integer()
            .filter(|step| (1..=MAX_FACTOR).contains(&step.unsigned_abs()))?;
        let simple = |stmt: &Stmt| {
            matches!(
                stmt.kind,
                Assign(..)
                    | If(..)
                    | Label(_)
                    | Goto(_)
                    | Return
                    | Stop(_)
                    | Tuning(_)
                    | StmtKind::Lanes(_)
            )
        };
        if any_stmt(stmts, &mut |stmt| !simple(stmt)) || super::loops::size(stmts) > MAX_SIZE {
            return None;
        }
        let (program, body) = (translator.program, Body::new(translator.program, range.var, stmts));
        if body.changed.contains(&range.var)
            || body.values.iter().any(|value| matches!(value.kind, ExprKind::Call(_)))
        {
            return None;
        }
        let mut found = Innermost { step, ..Innermost::default() };
        // An argument of another entry has no storage here.
        let absent = |var: VarId| {
            program[var].storage == Storage::Argument && !translator.dummies.contains_key(&var)
        };
        if body.places.iter().any(|(place, _)| absent(place.var)) {
            return None;
        }
        for &(place, _) in &body.places {
            let is_scalar = place.subscripts.is_empty() && program[place.var].ty != Type::Character;
            let is_fixed = place.var != range.var && !body.changed.contains(&place.var);
            found.invariants.extend((is_scalar && is_fixed).then_some(place.var));
        }
        found.find_references(program, &body, stmts);
        let is_bounds = |value: &&Expr| matches!(value.kind, ExprKind::Apply(Op::InBounds(_), _));
        found.bounds.extend(
            body.values
                .iter()
                .copied()
                .filter(is_bounds)
                .filter(|value| body.is_steady(value, body.index)),
        );
        let straight = stmts.iter().all(|stmt| matches!(stmt.kind, Assign(..) | Tuning(_)));
        if straight && found.suits_vectors(translator, &body) && is_vector_loop(range, stmts) {
            found.find_overlaps(program, &body);
            found.vector_width =
                vector_width(stmts, program).filter(|_| found.may_overlap.len() <= MAX_PAIRS);
        }
        Some(found)
    }

    fn find_references(&mut self, program: &Program, body: &Body<'a>, stmts: &'a [Stmt]) {
        let mut within_lanes = HashMap::new();
        each_stmt(stmts, &mut |stmt| {
            let StmtKind::Lanes(lanes) = &stmt.kind else { return };
            each_operand(&lanes.body, &mut |operand| {
                if let Operand::Place(place, _) = *operand {
                    within_lanes.insert(std::ptr::from_ref(place), &**lanes);
                }
            });
        });
        let (mut seen, mut refused) = (HashSet::new(), HashSet::new());
        for &(place, _) in &body.places {
            let lanes = within_lanes.get(&std::ptr::from_ref(place)).copied();
            let moves_by_lane = |at| lanes.is_some_and(|lanes| body.is_steady(at, lanes.lane));
            let steady = place
                .subscripts
                .iter()
                .all(|at| body.is_steady(at, body.index) || moves_by_lane(at));
            let is_element =
                !place.subscripts.is_empty() && program[place.var].ty != Type::Character;
            if !(steady && is_element && lanes.is_none_or(|lanes| body.is_fixed(&lanes.count))) {
                refused.insert(place);
            } else if seen.insert((place, lanes.map(|lanes| &lanes.count))) {
                self.references.push((place, lanes));
            }
        }
        self.references.retain(|(place, _)| !refused.contains(place));
    }

    /// Scalars are temporaries, nothing can fail, and most elements are contiguous.
    fn suits_vectors(&self, translator: &mut Translator<'a, '_>, body: &Body<'a>) -> bool {
        let mut assigned = BTreeSet::new();
        let (mut contiguous, mut scattered) = (0, 0);
        for &(place, access) in &body.places {
            if place.subscripts.is_empty() {
                if access == Access::Write && translator.in_registers(place.var) {
                    assigned.insert(place.var);
                } else if body.changed.contains(&place.var) && !assigned.contains(&place.var) {
                    return false;
                }
                continue;
            }
            if !self.references.iter().any(|(steady, _)| *steady == place) {
                return false;
            }
            let stored = translator.stored(place.var);
            let moves = place.subscripts.iter().zip(stored.dims).map(|(at, dimension)| {
                dimension.stride * (coefficient(at, body.index).unwrap_or(0) * self.step)
            });
            let stride = moves.reduce(|a, b| a + b).unwrap_or_default();
            match (stride.as_constant().map(i64::unsigned_abs), access) {
                (Some(0), Access::Read) => {}
                (Some(0), _) => return false,
                _ if stride == stored.element_bytes => contiguous += 1,
                _ => scattered += 1,
            }
        }
        let slow = |value: &&Expr| match &value.kind {
            ExprKind::Apply(Op::Divide | Op::Mod | Op::Power, _) if value.ty.is_integer() => {
                !body.is_fixed(value)
            }
            _ => matches!(value.ty, Type::Complex(_)),
        };
        contiguous > 2 * scattered && !body.values.iter().any(slow)
    }

    /// Fortran forbids changing an argument that has another name, but old programs do it, and expect the loop's order.
    fn find_overlaps(&mut self, program: &Program, body: &Body<'a>) {
        let written = |reference: &Ref| body.places.contains(&(reference, Access::Write));
        let is_dummy = |var: VarId| program[var].storage == Storage::Argument;
        for (second, (b, _)) in self.references.iter().enumerate() {
            for (first, (a, _)) in self.references[..second].iter().enumerate() {
                let shared = is_dummy(a.var) || is_dummy(b.var) || program.overlap(a.var, b.var);
                let local = |var: VarId| program[var].storage == Storage::Local;
                if a.var != b.var
                    && shared
                    && !local(a.var)
                    && !local(b.var)
                    && (written(a) || written(b))
                {
                    self.may_overlap.push([first, second]);
                }
            }
        }
    }
}

impl<'a> Body<'a> {
    fn new(program: &Program, index: VarId, stmts: &'a [Stmt]) -> Self {
        let mut body =
            Body { index, changed: BTreeSet::new(), places: Vec::new(), values: Vec::new() };
        each_operand(stmts, &mut |operand| {
            match *operand {
                Operand::Place(place, access) => body.places.push((place, access)),
                Operand::Value(value) => body.values.push(value),
                Operand::Index(_) => {}
            }
            body.changed.extend(
                operand.access().filter(|(_, how)| *how != Access::Read).map(|(var, _)| var),
            );
        });
        let overlaid =
            |var: &VarId| body.changed.iter().any(|changed| program.overlap(*changed, *var));
        let overlaid: Vec<_> =
            body.places.iter().map(|(place, _)| place.var).filter(overlaid).collect();
        body.changed.extend(overlaid);
        body
    }

    /// Whether an integer is the same on every trip, and can be worked out beforehand with no risk.
    fn is_fixed(&self, value: &Expr) -> bool {
        match &value.kind {
            _ if !value.ty.is_integer() => false,
            ExprKind::Constant(_) => true,
            ExprKind::Apply(Op::Divide | Op::Mod, operands) => {
                self.is_fixed(&operands[0])
                    && operands[1].as_integer().is_some_and(|divisor| divisor > 0)
            }
            ExprKind::Apply(
                Op::Add
                | Op::Subtract
                | Op::Multiply
                | Op::Negate
                | Op::Convert
                | Op::Min
                | Op::Max,
                operands,
            ) => operands.iter().all(|operand| self.is_fixed(operand)),
            _ => value
                .as_variable()
                .is_some_and(|var| var != self.index && !self.changed.contains(&var)),
        }
    }

    /// Whether an integer grows by the same small amount whenever `index` does.
    fn is_steady(&self, value: &Expr, index: VarId) -> bool {
        let is_index = |value: &Expr| value.as_variable() == Some(index);
        let steady_parts = match &value.kind {
            ExprKind::Apply(Op::Add | Op::Subtract | Op::Negate | Op::Multiply, operands) => {
                operands.iter().all(|operand| self.is_steady(operand, index))
            }
            ExprKind::Apply(Op::InBounds(_), operands) => {
                self.is_steady(&operands[0], index)
                    && operands[1..].iter().all(|bound| self.is_fixed(bound))
            }
            ExprKind::Apply(Op::Convert, operands) if is_index(&operands[0]) => {
                value.ty >= operands[0].ty
            }
            _ => is_index(value),
        };
        let small =
            || coefficient(value, index).is_some_and(|factor| factor.unsigned_abs() <= MAX_FACTOR);
        self.is_fixed(value) || (value.ty.is_integer() && steady_parts && small())
    }
}
