//! The price of straight-line code on a scalar unit, and on a vector unit.

use super::cost::Weight;
use crate::machine::{Machine, VectorUnit};
use adetran_analysis::vector::coefficient;
use adetran_ir::{
    Access, Direction, Expr, ExprKind, Op, Operand, Program, Ref, Span, Stmt, StmtKind, Type,
    VarId, each_stmt,
};
use std::collections::HashSet;

/// A reference whose stride comes back to a bank while the bank is still busy.
#[derive(Clone, Debug, PartialEq)]
pub struct Conflict {
    pub span: Span,
    pub array: String,
    pub stride: u64,
    /// It uses one bank in this many.
    pub one_in: u64,
    pub slowdown: f64,
}

/// A loop that runs as vector instructions.
pub struct VectorScope {
    index: VarId,
    /// The variables that hold a value for each element, the index among them.
    varying: HashSet<VarId>,
    /// References that stay in registers while an outer loop runs.
    pub held: Vec<Ref>,
}

impl VectorScope {
    pub fn new(index: VarId, body: &[Stmt], held: Vec<Ref>) -> VectorScope {
        let mut scope = VectorScope { index, varying: HashSet::from([index]), held };
        loop {
            let known = scope.varying.len();
            each_stmt(body, &mut |stmt| {
                if let StmtKind::Assign(target, value) = &stmt.kind
                    && scope.varies(value)
                {
                    scope.varying.insert(target.var);
                }
            });
            if scope.varying.len() == known {
                return scope;
            }
        }
    }

    pub fn varies(&self, value: &Expr) -> bool {
        value.mentions(|var| self.varying.contains(&var))
    }
}

/// The operations of straight-line code.
#[derive(Default)]
pub struct Tally {
    adds: f64,
    multiplies: f64,
    divides: f64,
    functions: f64,
    integers: f64,
    branches: f64,
    flops: i64,
    /// An element that was already loaded or stored is in a register.
    loads: HashSet<Ref>,
    stores: HashSet<Ref>,
}

impl Tally {
    /// The statement's own operations, not those of the statements inside it.
    pub fn statement(&mut self, stmt: &Stmt, scope: Option<&VectorScope>) {
        let branches = matches!(
            stmt.kind,
            StmtKind::If(..) | StmtKind::While(..) | StmtKind::Goto(_) | StmtKind::Call(_)
        );
        self.branches += f64::from(branches);
        stmt.operands(&mut |operand| self.operand(operand, scope));
    }

    /// Stepping and testing the index of a DO loop.
    pub fn trip() -> Tally {
        Tally { integers: 1.0, branches: 1.0, ..Tally::default() }
    }

    pub fn access(&mut self, place: &Ref, access: Access) {
        match access {
            _ if place.subscripts.is_empty() => false,
            Access::Read => !self.stores.contains(place) && self.loads.insert(place.clone()),
            Access::Write => self.stores.insert(place.clone()),
            Access::Passed => false,
        };
    }

    fn operand(&mut self, operand: Operand<'_>, scope: Option<&VectorScope>) {
        match operand {
            Operand::Index(_) => {}
            // Address arithmetic is free, but not the loads within it.
            Operand::Place(..) => operand.walk(&mut |inner| {
                if let Operand::Place(place, access) = *inner {
                    self.access(place, access);
                }
            }),
            Operand::Value(value) => {
                value.operands(&mut |inner| self.operand(inner, scope));
                match &value.kind {
                    ExprKind::Call(_) => self.branches += 1.0,
                    ExprKind::Apply(op, operands) if value.mentions(|_| true) => {
                        // In vector code the scalar unit works out the rest in the shadow of the pipes.
                        let timed = scope.is_none_or(|scope| scope.varies(value));
                        self.operation(*op, operands, f64::from(timed));
                    }
                    _ => {}
                }
            }
        }
    }

    fn operation(&mut self, op: Op, operands: &[Expr], share: f64) {
        use Op::*;
        let Some(ty) = operands.first().map(|operand| operand.ty) else { return };
        let complex = matches!(ty, Type::Complex(_));
        let products =
            |count: i64| if complex { [2 * count, 4 * count, 0, 0] } else { [0, count, 0, 0] };
        let [adds, multiplies, divides, functions] = match op {
            Negate | InBounds(_) | MakeComplex | Imaginary | Reinterpret => return,
            Add | Subtract if ty.is_floating() => [1 + i64::from(complex), 0, 0, 0],
            Multiply if ty.is_floating() => products(1),
            Divide if complex => [3, 6, 2, 0],
            Divide | Mod | Sqrt => [0, 0, 1, 0],
            Power => match operands[1].as_integer() {
                // By repeated squaring.
                Some(n @ 1..) => products((n.ilog2() + n.count_ones() - 1).into()),
                _ => [0, 0, 0, 1],
            },
            Exp | Log | Log10 | Sin | Cos | Tan | Asin | Acos | Atan | Atan2 | Sinh | Cosh
            | Tanh | Erf | Erfc => [0, 0, 0, 1],
            _ if ty.is_floating() => return self.adds += share,
            _ => return self.integers += share,
        };
        self.adds += share * adds as f64;
        self.multiplies += share * multiplies as f64;
        self.divides += share * divides as f64;
        self.functions += share * functions as f64;
        self.flops += i64::from(ty.is_floating()) * (adds + multiplies + divides + functions);
    }
}

pub struct Pricer<'a> {
    pub program: &'a Program,
    pub machine: &'a Machine,
    /// Of the view that the code uses; without one, arrays lie as declared.
    pub direction: Option<&'a Direction>,
    pub scope: Option<VectorScope>,
    pub conflicts: Vec<Conflict>,
}

impl Pricer<'_> {
    pub fn price(&mut self, tally: Tally) -> Weight {
        let time = match (&self.machine.vector, self.scope.take()) {
            (Some(unit), Some(scope)) => {
                let time = self.on_pipes(&tally, unit, &scope);
                self.scope = Some(scope);
                time
            }
            _ => self.on_scalar_unit(&tally),
        };
        Weight { flops: tally.flops, ..time }
    }

    pub fn on_scalar_unit(&self, tally: &Tally) -> Weight {
        let pe = &self.machine.pe;
        let cycles = tally.adds * pe.add.0
            + tally.multiplies * pe.multiply.0
            + tally.divides * pe.divide.0
            + tally.functions * pe.function.0
            + tally.integers * pe.integer.0
            + tally.branches * pe.branch.0
            + (tally.loads.len() + tally.stores.len()) as f64 * pe.access.0;
        Weight::cycles(cycles, 0.0)
    }

    fn on_pipes(&mut self, tally: &Tally, unit: &VectorUnit, scope: &VectorScope) -> Weight {
        let mut pipe = |places: &HashSet<Ref>, rate: f64| {
            let mut moved: Vec<&Ref> =
                places.iter().filter(|at| !scope.held.contains(at)).collect();
            moved.sort_by_key(|place| place.span);
            let costs = moved.iter().filter_map(|place| self.per_element(place, rate, unit, scope));
            costs.fold((0.0, 0.0), |(count, cycles), cost| (count + 1.0, cycles + cost))
        };
        let (loads, loading) = pipe(&tally.loads, unit.load.0);
        let (stores, storing) = pipe(&tally.stores, unit.store.0);
        let adds = tally.adds + tally.integers;
        let multiplying = tally.multiplies / unit.multiply.0 + tally.functions / unit.function.0;
        let busy =
            [loading, storing, adds / unit.add.0, multiplying, tally.divides / unit.divide.0];
        let instructions =
            loads + stores + adds + tally.multiplies + tally.divides + tally.functions;
        let fill = if stores > 0.0 { unit.fill.0 } else { 0.0 };
        Weight::cycles(busy.into_iter().fold(0.0, f64::max), instructions * unit.startup.0 + fill)
    }

    /// The cycles for which an element holds a memory pipe; `None` if the reference is a scalar to this loop.
    fn per_element(
        &mut self,
        place: &Ref,
        rate: f64,
        unit: &VectorUnit,
        scope: &VectorScope,
    ) -> Option<f64> {
        let words = if matches!(self.program[place.var].ty, Type::Complex(_)) { 2.0 } else { 1.0 };
        if !place.subscripts.iter().any(|at| scope.varies(at)) {
            // A private array gets one copy for each element, side by side.
            return scope.varying.contains(&place.var).then_some(words / rate);
        }
        let Some(stride) = self.stride(place, scope) else { return Some(words / unit.indexed.0) };
        let one_in = greatest_common_divisor(stride.max(1), unit.banks.0);
        let slowdown = rate * unit.bank_busy.0 / (unit.banks.0 / one_in) as f64;
        if slowdown > 1.0 && one_in > 1 {
            let array = self.program[place.var].name.clone();
            self.conflicts.push(Conflict { span: place.span, array, stride, one_in, slowdown });
        }
        Some(words * slowdown.max(1.0) / rate)
    }

    /// In elements; `None` if it is not a constant.
    fn stride(&self, place: &Ref, scope: &VectorScope) -> Option<u64> {
        let array = &self.program[place.var];
        let mut order: Vec<usize> = (0..array.dims.len()).collect();
        match self.direction.filter(|_| array.is_segment_array()) {
            Some(Direction { axis, region, .. }) if region.len() == 3 => {
                order[..3].copy_from_slice(&[(axis + 1) % 3, *axis, (axis + 2) % 3]);
            }
            Some(Direction { axis, .. }) => order.swap(0, *axis),
            None => {}
        }
        let (mut stride, mut spacing) = (0_i64, Some(1_i64));
        for dim in order {
            let at = &place.subscripts[dim];
            if at.mentions(|var| var != scope.index && scope.varying.contains(&var)) {
                return None;
            }
            match coefficient(at, scope.index)? {
                0 => {}
                step => stride = stride.checked_add(step.checked_mul(spacing?)?)?,
            }
            let extent = array.dims[dim].constant().map(|bounds| bounds.len() as i64);
            spacing = spacing.zip(extent).and_then(|(spacing, extent)| spacing.checked_mul(extent));
        }
        Some(stride.unsigned_abs())
    }
}

fn greatest_common_divisor(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}
