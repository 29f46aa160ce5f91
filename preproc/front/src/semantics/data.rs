//! DATA statements, and initial values in declarations.

use super::scope::{Role, Scope, Typing};
use super::{Checked, constant, fail};
use crate::syntax::tree::{self, DataSet, DataValue, Entity, Initializer, Item, Name};
use crate::{codes, limits};
use adetran_ir::{
    Constant, Diagnostic, Expr, Initial, Interval, Program, Ref, Span, Storage, Type, VarId,
};
use std::collections::{BTreeMap, VecDeque};

/// The initial values of one unit, by variable and first element.
#[derive(Default)]
pub struct Image {
    runs: BTreeMap<(VarId, u64), Initial>,
    steps: i128,
}

/// The values still to be given out, each with the number of times.
type Values<'a> = VecDeque<(u64, &'a tree::Expr)>;

impl Image {
    pub fn store(self, program: &mut Program) {
        for ((var, _), run) in self.runs {
            match program[var].initial.last_mut() {
                Some(last) if last.start + last.count == run.start && last.value == run.value => {
                    last.count += run.count
                }
                _ => program[var].initial.push(run),
            }
        }
    }

    fn insert(&mut self, place: &Ref, run: Initial) -> Checked {
        let before =
            self.runs.range((place.var, 0)..(place.var, run.start + run.count)).next_back();
        if before.is_some_and(|(_, other)| other.start + other.count > run.start) {
            return fail(codes::DATA, place.span, "this is given an initial value twice");
        }
        self.runs.insert((place.var, run.start), run);
        Ok(())
    }
}

impl<'a> Scope<'a> {
    pub fn data_set(&mut self, set: &'a DataSet, image: &mut Image) -> Checked {
        let mut values = self.data_values(&set.values)?;
        self.data_targets(&set.targets, &mut values, image)?;
        all_used(&values)
    }

    pub fn initializer(&mut self, entity: &'a Entity, image: &mut Image) -> Checked {
        let Some(initializer) = &entity.initializer else { return Ok(()) };
        let place = Ref { span: entity.name.span, ..Ref::whole(self.initializable(&entity.name)?) };
        let mut values = match initializer {
            Initializer::Data(values) => self.data_values(values)?,
            Initializer::Every(value) => {
                Values::from([(self.program()[place.var].elements().unwrap_or(0), value)])
            }
        };
        self.initialize(&place, &mut values, image)?;
        all_used(&values)
    }

    fn data_values(&mut self, values: &'a [DataValue]) -> Checked<Values<'a>> {
        let mut counted = Values::new();
        for DataValue { repeat, value } in values {
            match repeat.as_ref().map_or(Ok(1), |repeat| self.constant_integer(repeat))? {
                0 => {}
                ..0 => return fail(codes::DATA, value.span, "the repeat count is negative"),
                count => counted.push_back((count.unsigned_abs(), value)),
            }
        }
        Ok(counted)
    }

    fn data_targets(
        &mut self,
        targets: &'a [Item],
        values: &mut Values<'a>,
        image: &mut Image,
    ) -> Checked {
        for target in targets {
            match target {
                Item::Value(target) => {
                    let reference = self.designator(target)?;
                    self.initializable(&reference.name)?;
                    let place = self.place(reference)?;
                    self.initialize(&place, values, image)?;
                }
                Item::Loop(targets, range) => {
                    let (first, last) =
                        (self.constant_integer(&range.first)?, self.constant_integer(&range.last)?);
                    let step =
                        range.step.as_ref().map_or(Ok(1), |step| self.constant_integer(step))?;
                    if step == 0 {
                        return fail(
                            codes::LOOP,
                            range.index.span,
                            "the step of this loop is zero",
                        );
                    }
                    let [first, last, step] = [first, last, step].map(i128::from);
                    let trips = ((last - first + step) / step).max(0);
                    image.steps += trips;
                    if image.steps > limits::DATA_STEPS.into() {
                        let message = format!(
                            "the unit's DATA loops take more than {} steps",
                            limits::DATA_STEPS
                        );
                        return Err(Diagnostic::error(codes::LIMIT, range.index.span, message)
                            .help("name the whole array"));
                    }
                    for trip in 0..trips {
                        let binding = (
                            range.index.text.as_str(),
                            Expr::integer((first + trip * step) as i64),
                        );
                        self.with_bindings([binding], |scope| {
                            scope.data_targets(targets, values, image)
                        })?;
                    }
                }
            }
        }
        Ok(())
    }

    fn initializable(&mut self, name: &'a Name) -> Checked<VarId> {
        let symbol = self.symbol(name);
        if symbol.is_dummy || matches!(symbol.role, Role::Result) {
            return fail(
                codes::DATA,
                name.span,
                format!("{name} is an argument or a result, so it cannot have an initial value"),
            );
        }
        let var = self.variable(name)?;
        if self.program()[var].storage == Storage::Local {
            self.program()[var].storage = Storage::Saved;
        }
        Ok(var)
    }

    fn initialize(&mut self, place: &Ref, values: &mut Values<'a>, image: &mut Image) -> Checked {
        let (mut start, characters) = self.constant_position(place)?;
        let variable = &self.program()[place.var];
        let (ty, whole_length) = (variable.ty, variable.length);
        let end =
            start + if place.subscripts.is_empty() { variable.elements().unwrap_or(0) } else { 1 };
        let length = characters.as_ref().map(|range| range.len() as u64).or(whole_length);
        while start < end {
            let Some((left, value)) = values.pop_front() else {
                return fail(codes::DATA, place.span, "there are not enough values for this");
            };
            let count = left.min(end - start);
            if count < left {
                values.push_front((left - count, value));
            }
            let mut value = self.typed_constant(value, Typing { ty, length })?;
            if let (Some(range), Constant::Text(piece)) = (characters.clone(), &value) {
                let earlier = image
                    .runs
                    .get(&(place.var, start))
                    .filter(|run| run.count == 1)
                    .map(|run| run.value.clone());
                let mut whole = match earlier {
                    Some(Constant::Text(whole)) => {
                        image.runs.remove(&(place.var, start));
                        whole
                    }
                    _ => vec![b' '; whole_length.unwrap_or(0) as usize],
                };
                whole[range].copy_from_slice(piece);
                value = self.copied(Constant::Text(whole))?;
            }
            image.insert(place, Initial { start, count, value })?;
            start += count;
        }
        Ok(())
    }

    /// The number of the element that constant subscripts name, and the bytes of its substring.
    pub fn constant_position(
        &mut self,
        place: &Ref,
    ) -> Checked<(u64, Option<std::ops::Range<usize>>)> {
        let variable = &self.program()[place.var];
        let within = |value: &Expr, bounds: Interval| position(value, bounds, place.span);
        let mut element = 0;
        for (subscript, bounds) in
            place.subscripts.iter().zip(variable.shape().unwrap_or_default()).rev()
        {
            let index = within(subscript, bounds)?;
            element = u64::saturating_mul(element, bounds.len()).saturating_add(index);
        }
        let Some([first, last]) =
            place.substring.as_deref().filter(|_| variable.ty == Type::Character)
        else {
            return Ok((element, None));
        };
        let all = Interval::new(1, variable.length.unwrap_or(0) as i64);
        let (first, last) = (within(first, all)? as usize, within(last, all)? as usize);
        Ok((element, Some(first..first.max(last + 1))))
    }
}

fn position(value: &Expr, bounds: Interval, span: Span) -> Checked<u64> {
    match constant::evaluate(value) {
        Some(Constant::Integer(index)) if bounds.covers(Interval::new(index, index)) => {
            Ok(index.abs_diff(bounds.first))
        }
        Some(Constant::Integer(index)) => fail(
            codes::SUBSCRIPTS,
            span,
            format!("{index} is outside the bounds {}:{}", bounds.first, bounds.last),
        ),
        _ => fail(codes::NOT_CONSTANT, span, "the subscripts here must be constants"),
    }
}

fn all_used(values: &Values) -> Checked {
    match values.front() {
        Some((_, value)) => fail(codes::DATA, value.span, "there are more values than variables"),
        None => Ok(()),
    }
}
