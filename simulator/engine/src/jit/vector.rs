//! Vectors of lanes.
//!
//! A vector has 128 bits: four lanes if nothing in the loop has more than 32 bits, else two, which then fill only
//! the low half of a vector of 32-bit values. What is the same in all lanes stays a scalar until it meets a vector.

use super::linear::Linear;
use super::translator::Translator;
use adetran_ir::Interval;
use cranelift_codegen::ir::immediates::Offset32;
use cranelift_codegen::ir::types::{F32, F64, F64X2, I8X16, I32, I32X4, I64};
use cranelift_codegen::ir::{Endianness, InstBuilder, MemFlagsData, Type, Value};

pub fn vector_of(lane: Type) -> Type {
    lane.by(16 / lane.bytes()).unwrap_or(lane)
}

const LANE_NUMBERS: [i32; 4] = [0, 1, 2, 3];

impl Translator<'_, '_> {
    pub fn width(&self) -> u8 {
        self.vector_width.unwrap_or(1)
    }

    /// The vector of each lane's number.
    pub fn lane_numbers(&mut self) -> Linear {
        let bytes = LANE_NUMBERS.map(i32::to_le_bytes).concat();
        let constant = self.builder.func.dfg.constants.insert(bytes.into());
        let numbers = self.ins().vconst(I32X4, constant);
        self.lane_number_vectors.insert(numbers);
        self.bounded(numbers, Interval::new(0, i64::from(self.width()) - 1))
    }

    pub fn varies(&self, sum: &Linear) -> bool {
        sum.terms.iter().any(|term| self.type_of(term.0).is_vector())
    }

    /// Each lane, or just `None` if the sums are the same in all.
    pub fn lanes_of(&self, sums: &[&Linear]) -> Vec<Option<u8>> {
        if sums.iter().any(|sum| self.varies(sum)) {
            (0..self.width()).map(Some).collect()
        } else {
            vec![None]
        }
    }

    pub fn in_lane(&mut self, value: Value, lane: Option<u8>) -> Value {
        match lane {
            Some(lane) if self.type_of(value).is_vector() => self.ins().extractlane(value, lane),
            _ => value,
        }
    }

    pub fn sum_in_lane(&mut self, sum: &Linear, lane: Option<u8>) -> Linear {
        sum.terms.iter().fold(sum.constant.into(), |total, &(value, factor)| {
            let term = match lane {
                Some(lane) if self.lane_number_vectors.contains(&value) => i64::from(lane).into(),
                _ => {
                    let interval = self.interval(&value.into());
                    let scalar = self.in_lane(value, lane);
                    self.bounded(scalar, interval)
                }
            };
            total + term * factor
        })
    }

    pub fn spread(&mut self, value: Value) -> Value {
        let ty = self.type_of(value);
        if ty.is_vector() { value } else { self.ins().splat(vector_of(ty), value) }
    }

    /// All vectors, if any is.
    pub fn alike<const N: usize>(&mut self, values: [Value; N]) -> [Value; N] {
        let any_vector = values.iter().any(|value| self.type_of(*value).is_vector());
        values.map(|value| if any_vector { self.spread(value) } else { value })
    }

    pub fn assemble(&mut self, lanes: &[Value]) -> Value {
        let first = self.spread(lanes[0]);
        (1..)
            .zip(&lanes[1..])
            .fold(first, |vector, (lane, value)| self.ins().insertlane(vector, *value, lane))
    }

    /// For what has no vector instruction.
    pub fn lane_by_lane<const N: usize>(
        &mut self,
        operands: [Value; N],
        mut scalar: impl FnMut(&mut Self, Option<u8>, [Value; N]) -> Value,
    ) -> Value {
        if !operands.iter().any(|value| self.type_of(*value).is_vector()) {
            return scalar(self, None, operands);
        }
        let results = Vec::from_iter((0..self.width()).map(Some).map(|lane| {
            let operands = operands.map(|value| self.in_lane(value, lane));
            scalar(self, lane, operands)
        }));
        self.assemble(&results)
    }

    pub fn bits_as(&mut self, value: Value, ty: Type) -> Value {
        if self.type_of(value) == ty {
            return value;
        }
        self.ins().bitcast(ty, MemFlagsData::new().with_endianness(Endianness::Little), value)
    }

    /// Converts signed integers, or masks, to another width of lane.
    pub fn resize(&mut self, value: Value, lane: Type) -> Value {
        let from = self.type_of(value);
        match (from.is_vector(), from.lane_bits().cmp(&lane.bits())) {
            (_, std::cmp::Ordering::Equal) => value,
            (false, std::cmp::Ordering::Less) => self.ins().sextend(lane, value),
            (false, std::cmp::Ordering::Greater) => self.ins().ireduce(lane, value),
            (true, std::cmp::Ordering::Less) => self.ins().swiden_low(value),
            (true, std::cmp::Ordering::Greater) => {
                let low_halves = [0, 1, 2, 3, 8, 9, 10, 11].repeat(2);
                let order = self.builder.func.dfg.immediates.push(low_halves.into());
                let bytes = self.bits_as(value, I8X16);
                let packed = self.ins().shuffle(bytes, bytes, order);
                self.bits_as(packed, I32X4)
            }
        }
    }

    /// A logical as a vector of masks, with lanes as wide as those of `like`.
    pub fn mask(&mut self, logical: Value, like: Type) -> Value {
        let lane = like.lane_type().as_int();
        if self.type_of(logical).is_vector() {
            return self.resize(logical, lane);
        }
        let mask = self.ins().bmask(lane, logical);
        self.spread(mask)
    }

    /// Two logicals in one form.
    pub fn alike_logicals(&mut self, logicals: [Value; 2]) -> [Value; 2] {
        match logicals.map(|value| self.type_of(value)).into_iter().find(|ty| ty.is_vector()) {
            Some(like) => logicals.map(|value| self.mask(value, like)),
            None => logicals,
        }
    }

    pub fn not(&mut self, logical: Value) -> Value {
        if self.type_of(logical).is_vector() {
            self.ins().bnot(logical)
        } else {
            self.ins().bxor_imm_u(logical, 1)
        }
    }

    /// Between numbers, not logicals.
    pub fn choose(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        if !self.type_of(condition).is_vector() {
            let [if_true, if_false] = self.alike([if_true, if_false]);
            return self.ins().select(condition, if_true, if_false);
        }
        let (if_true, if_false) = (self.spread(if_true), self.spread(if_false));
        let ty = self.type_of(if_true);
        let mask = self.mask(condition, ty);
        let mask = self.bits_as(mask, ty);
        self.ins().bitselect(mask, if_true, if_false)
    }

    fn fills_vector(&self, lane: Type) -> bool {
        lane.bytes() * u32::from(self.width()) == 16
    }

    pub fn load_lanes(
        &mut self,
        lane: Type,
        flags: MemFlagsData,
        (base, offset): (Value, Offset32),
    ) -> Value {
        if self.fills_vector(lane) {
            return self.ins().load(vector_of(lane), flags, base, offset);
        }
        let pair = self.ins().load(F64, flags, base, offset);
        let vector = self.ins().scalar_to_vector(F64X2, pair);
        self.bits_as(vector, vector_of(lane))
    }

    pub fn store_lanes(
        &mut self,
        value: Value,
        flags: MemFlagsData,
        (base, offset): (Value, Offset32),
    ) {
        let mut value = self.spread(value);
        if !self.fills_vector(self.type_of(value).lane_type()) {
            let pairs = self.bits_as(value, F64X2);
            value = self.ins().extractlane(pairs, 0);
        }
        self.ins().store(flags, value, base, offset);
    }

    /// Between integers and reals of any width. A real that is too large gives the nearest integer, and a NaN zero.
    pub fn convert(&mut self, value: Value, to: Type) -> Value {
        let from = self.type_of(value);
        match (from.lane_type(), to) {
            (lane, _) if lane == to => value,
            (lane, _) if lane.is_int() && to.is_int() => self.resize(value, to),
            (F32, F64) if from.is_vector() => self.ins().fvpromote_low(value),
            (F64, F32) if from.is_vector() => self.ins().fvdemote(value),
            (_, F64) if from == I32X4 => {
                let wide = self.resize(value, I64);
                self.ins().fcvt_from_sint(F64X2, wide)
            }
            (_, F32) if from == I32X4 => self.ins().fcvt_from_sint(vector_of(F32), value),
            _ if from.is_vector() => {
                self.lane_by_lane([value], |this, _, [value]| this.convert(value, to))
            }
            (F32, F64) => self.ins().fpromote(F64, value),
            (F64, F32) => self.ins().fdemote(F32, value),
            _ if from.is_int() => self.ins().fcvt_from_sint(to, value),
            _ => {
                let wide = if to == I64 { I64 } else { I32 };
                let integer = self.ins().fcvt_to_sint_sat(wide, value);
                self.resize(integer, to)
            }
        }
    }
}
