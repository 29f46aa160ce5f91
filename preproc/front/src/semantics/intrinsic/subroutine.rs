//! The intrinsic subroutines, as assignments.

use super::composite::{bits, both, inverse, mask, shift};
use super::table::Takes;
use crate::codes;
use crate::semantics::call::plain_argument;
use crate::semantics::expression::convert;
use crate::semantics::scope::Scope;
use crate::semantics::{Checked, fail};
use crate::syntax::tree::{self, Name, Subscript, SubscriptKind};
use adetran_ir::*;

pub fn is_subroutine(name: &str) -> bool {
    ["cpu_time", "system_clock", "mvbits", "exit", "flush"].contains(&name)
}

impl<'a> Scope<'a> {
    pub fn intrinsic_subroutine(&mut self, name: &'a Name, list: &'a [Subscript]) -> Checked {
        match name.text.as_str() {
            "cpu_time" => {
                let [time] = all_by_keyword(name, list, ["time"])?;
                let time = self.output(time, Takes::Reals)?;
                self.store(time, Expr::apply(Op::CpuTime, Vec::new(), Type::DOUBLE));
            }
            "system_clock" => {
                self.system_clock(by_keyword(name, list, ["count", "count_rate", "count_max"])?)?
            }
            "mvbits" => self.move_bits(all_by_keyword(
                name,
                list,
                ["from", "frompos", "len", "to", "topos"],
            )?)?,
            "exit" => {
                let [status] = by_keyword(name, list, ["status"])?;
                let status = status.map(|status| self.integer(status)).transpose()?;
                self.emit(StmtKind::Stop(status.map(|status| convert(status, Type::INTEGER))));
            }
            // `flush` changes when output appears, and not what it is.
            _ => by_keyword(name, list, ["unit"]).map(drop)?,
        }
        Ok(())
    }

    fn system_clock(&mut self, [count, rate, maximum]: [Option<&'a tree::Expr>; 3]) -> Checked {
        let mut output = |value: Option<&'a tree::Expr>, takes| {
            value.map(|value| self.output(value, takes)).transpose()
        };
        let places = [
            output(count, Takes::Integers)?,
            output(rate, Takes::Ordered)?,
            output(maximum, Takes::Integers)?,
        ];
        // As in gfortran, 8 bytes count nanoseconds and fewer count milliseconds.
        let is_fine =
            places.iter().flatten().all(|place| self.globals.program[place.var].ty.bytes() == 8);
        let (rate, maximum) =
            if is_fine { (1_000_000_000, i64::MAX) } else { (1000, i32::MAX.into()) };
        let ticks = Expr::apply(Op::WallClock, Vec::new(), Type::LONG) / (1_000_000_000 / rate);
        let values = [
            if is_fine { ticks } else { ticks % (maximum + 1) },
            Expr::integer(rate),
            Expr::integer(maximum),
        ];
        for (place, value) in places.into_iter().zip(values) {
            if let Some(place) = place {
                self.store(place, value);
            }
        }
        Ok(())
    }

    fn move_bits(
        &mut self,
        [from, from_position, count, to, position]: [&'a tree::Expr; 5],
    ) -> Checked {
        let target = self.output(to, Takes::Integers)?;
        let mut operand =
            |value| self.integer(value).and_then(|value| self.repeatable("operand", value));
        let (count, to, position) = (operand(count)?, operand(to)?, operand(position)?);
        let field = convert(bits(&operand(from)?, &operand(from_position)?, &count), to.ty);
        let hole = inverse(shift(&mask(to.ty, &count), position.clone()));
        self.store(target, both(Op::BitOr, both(Op::BitAnd, to, hole), shift(&field, position)));
        Ok(())
    }

    fn output(&mut self, value: &'a tree::Expr, takes: Takes) -> Checked<Ref> {
        let reference = self.designator(value)?;
        let place = self.scalar(reference)?;
        takes.check(self.program()[place.var].ty, value.span)?;
        Ok(place)
    }
}

fn by_keyword<'a, const N: usize>(
    name: &Name,
    list: &'a [Subscript],
    keywords: [&str; N],
) -> Checked<[Option<&'a tree::Expr>; N]> {
    let mut values = [None; N];
    for (position, argument) in list.iter().enumerate() {
        let (position, value) = match &argument.kind {
            SubscriptKind::Keyword(keyword, value) => {
                (keywords.iter().position(|known| *known == keyword.text).unwrap_or(N), value)
            }
            _ => (position, plain_argument(argument)?),
        };
        match values.get_mut(position) {
            Some(slot @ None) => *slot = Some(value),
            _ => {
                return fail(
                    codes::CALL,
                    argument.span,
                    format!("the arguments of {name} are {}", keywords.join(", ")),
                );
            }
        }
    }
    Ok(values)
}

fn all_by_keyword<'a, const N: usize>(
    name: &Name,
    list: &'a [Subscript],
    keywords: [&str; N],
) -> Checked<[&'a tree::Expr; N]> {
    let given: Vec<_> = by_keyword(name, list, keywords)?.into_iter().flatten().collect();
    given
        .try_into()
        .map_err(|_| crate::semantics::linkage::wrong_count(&name.text, N, list.len(), name.span))
}
