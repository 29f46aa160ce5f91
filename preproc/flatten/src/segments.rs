//! Binds the array arguments of G units, and finds out which of the host's arrays are segment arrays.

use crate::array::{Array, Window};
use crate::bind::Site;
use crate::common::stands_alone;
use crate::expand::{Expander, Layer};
use crate::frame::Frame;
use crate::{Outcome, codes};
use adetran_analysis::Affine;
use adetran_ir::*;
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

/// A host array becomes a segment array when it is passed for one, unless some G unit takes it as replicated data.
#[derive(Default)]
pub struct Promotions {
    pub promoted: BTreeSet<VarId>,
    pub replicated: BTreeSet<VarId>,
    /// The variable through which each dummy's actual arguments are copied, by shape.
    copies: HashMap<(VarId, Section), VarId>,
}

impl Expander<'_> {
    pub fn g_unit_array(
        &mut self,
        dummy: VarId,
        dims: Vec<Dim>,
        window: Window,
        site: &mut Site,
        out: &mut Vec<Stmt>,
    ) -> Outcome<Rc<Array>> {
        let (storage, available) = (window.array.storage(), window.len());
        let is_part = !window.is_whole() || window.array.window.is_some();
        let array = Array::over(window.clone(), dummy, dims);
        let region = self.program[dummy].region.clone();
        let needed =
            Variable { dims: array.dims.clone(), ..self.program[dummy].clone() }.elements();
        let is_short =
            needed.zip(available).is_some_and(|(needed, available)| needed as i64 > available);
        let is_same = array.window.is_none() && self.program[storage].dims == array.dims;
        if region.is_some() && is_same && self.may_promote(storage) {
            self.program[storage].region.clone_from(&region);
            self.promotions.promoted.insert(storage);
        }
        let neighbours = neighbours(site, dummy, needed);
        let inside = |(other, is_inside): &(VarId, Option<bool>)| {
            (*is_inside == Some(true) && self.either_is_written(site, dummy, *other))
                .then_some(*other)
        };
        let actual = &self.program[storage];
        match (&region, &actual.region) {
            (Some(_), _) if is_same && region == actual.region => Ok(array),
            (None, None) => {
                // The parts of a work array are analysed better as variables of their own.
                let is_separate =
                    is_part && needed.is_some() && !is_short && !self.is_named_by(site, storage);
                let is_clear = neighbours.iter().all(|(_, is_inside)| *is_inside == Some(false));
                if is_separate && is_clear && self.is_written(dummy, site) {
                    return self.copy(dummy, &array, site, out);
                }
                self.promotions.replicated.insert(storage);
                Ok(array)
            }
            _ if self.layer == Layer::Machine => {
                Err(self.disagreement(dummy, storage, window.span).into())
            }
            _ if let Some(other) = neighbours.iter().find_map(inside) => {
                Err(self.aliased(site, dummy, other).into())
            }
            _ if self.is_named_by(site, storage)
                && self.either_is_written(site, dummy, storage) =>
            {
                Err(self.aliased(site, dummy, storage).into())
            }
            (Some(_), _) if is_short => {
                let (dummy, name) = (&self.program[dummy], &actual.name);
                let message =
                    format!("`{name}` has too few elements for the segment array `{}`", dummy.name);
                let error = Diagnostic::error(codes::PAST_THE_END, window.span, message);
                Err(error
                    .label(dummy.span, "declared here")
                    .help("declare both with the same bounds")
                    .into())
            }
            (Some(_), _) => self.copy(dummy, &array, site, out),
            (None, Some(_)) if needed.is_some() && !is_short => self.copy(dummy, &array, site, out),
            (None, Some(_)) => {
                let whole = self.copy(dummy, &Array::variable(storage, self.program), site, out)?;
                Ok(rebased(&array, &whole))
            }
        }
    }

    fn may_promote(&self, var: VarId) -> bool {
        self.layer == Layer::Host
            && !self.program[var].is_segment_array()
            && !self.promotions.replicated.contains(&var)
            && stands_alone(self.program, self.graph, var)
    }

    /// Copies an array of constant shape to a variable like the dummy, and back afterwards if the dummy is written.
    fn copy(
        &mut self,
        dummy: VarId,
        array: &Array,
        site: &mut Site,
        out: &mut Vec<Stmt>,
    ) -> Outcome<Rc<Array>> {
        let variable = Variable {
            dims: array.dims.clone(),
            length: self.program[array.storage()].length,
            storage: Storage::Saved,
            ..self.program[dummy].clone()
        };
        let key = (dummy, variable.shape().unwrap_or_default());
        let known = self
            .promotions
            .copies
            .get(&key)
            .filter(|var| self.program[**var].length == variable.length);
        let copy = known.copied().unwrap_or_else(|| self.program.variables.push(variable));
        self.promotions.copies.insert(key, copy);

        let ranges = self.ranges_over(&array.dims);
        let inner = Ref { span: site.span, ..Ref::element(copy, self.indices(&ranges)) };
        ranges.iter().for_each(|range| self.loops.enter(range));
        let outer = array.element(inner.clone(), self.program, &self.loops);
        ranges.iter().for_each(|_| self.loops.leave());
        let outer = outer?;
        let nest = |to: &Ref, from: &Ref| {
            let assign = StmtKind::Assign(to.clone(), from.clone().load(self.program));
            Stmt::nest(ranges.clone(), vec![assign.at(site.span)], site.span)
        };
        out.extend(nest(&inner, &outer));
        if self.is_written(dummy, site) {
            let back = nest(&outer, &inner);
            site.afterwards.extend(back);
        }
        Ok(Array::variable(copy, self.program))
    }

    fn disagreement(&self, dummy: VarId, actual: VarId, span: Span) -> Diagnostic {
        let (dummy, actual) = (&self.program[dummy], &self.program[actual]);
        let problem = match (&actual.region, &dummy.region) {
            (None, _) => "is replicated, but is passed for the segment array",
            (_, None) => "is a segment array, but is passed for the replicated array",
            (ours, theirs) if ours != theirs => "has another region than",
            _ => "is not passed whole, or has another shape than",
        };
        Diagnostic::error(codes::SEGMENT_ARRAY_MISMATCH, span, format!("`{}` {problem} `{}`", actual.name, dummy.name))
            .label(dummy.span, "declared here")
            .help("give both units the same region and declaration; in a 2-D region a replicated table is `t(n)(m)`")
    }

    fn either_is_written(&self, site: &Site, a: VarId, b: VarId) -> bool {
        let written = &self.graph.effects(site.callee).written;
        [a, b].iter().any(|var| crate::calls::touches(self.program, written, *var))
    }

    pub fn refuse_aliases(&self, site: &Site, frame: &Frame) -> Outcome {
        let dummies = self.program[site.callee].parameters.iter().copied();
        let dummies: Vec<VarId> =
            dummies.filter(|dummy| self.program[*dummy].is_segment_array()).collect();
        let storage =
            |dummy: &VarId| frame.bindings.get(dummy).and_then(|binding| binding.storage());
        for (position, dummy) in dummies.iter().enumerate() {
            let arguments = dummies[..position]
                .iter()
                .copied()
                .filter(|other| storage(other) == storage(dummy));
            let in_common = storage(dummy).filter(|var| self.is_named_by(site, *var));
            if let Some(other) = arguments
                .chain(in_common)
                .find(|other| self.either_is_written(site, *dummy, *other))
            {
                return Err(self.aliased(site, *dummy, other).into());
            }
        }
        Ok(())
    }

    fn aliased(&self, site: &Site, a: VarId, b: VarId) -> Diagnostic {
        let (a, b, callee) = (&self.program[a], &self.program[b], &self.program[site.callee].name);
        let message = format!(
            "`{callee}` has one array as both `{}` and `{}`, and writes it",
            b.name, a.name
        );
        Diagnostic::error(codes::ALIASED, site.span, message)
            .label(a.span, "one name")
            .label(b.span, "the other")
            .help("pass a copy for one of them")
    }
}

/// The other dummies that get part of the same array, and if it is known, whether they start among this one's elements.
fn neighbours(site: &Site, dummy: VarId, elements: Option<u64>) -> Vec<(VarId, Option<bool>)> {
    let Some((_, array, start)) = site.starts.iter().find(|start| start.0 == dummy) else {
        return Vec::new();
    };
    let is_inside = |other: &Expr| {
        let distance = Affine::of(other)?.minus(&Affine::of(start)?)?.as_constant()?;
        Some(distance == 0 || distance > 0 && distance.unsigned_abs() < elements?)
    };
    let others = site.starts.iter().filter(|other| other.0 != dummy && other.1 == *array);
    others.map(|(other, _, start)| (*other, is_inside(start))).collect()
}

/// The same windows on a copy of the variable behind them.
fn rebased(array: &Array, copy: &Rc<Array>) -> Rc<Array> {
    let Some(window) = &array.window else { return copy.clone() };
    let window = Window { array: rebased(&window.array, copy), ..window.clone() };
    Rc::new(Array { var: array.var, dims: array.dims.clone(), window: Some(window) })
}
