//! Variables and array elements: their checked addresses, their loads and their stores.

use super::fault::{Checking, Fault};
use super::linear::Linear;
use super::translator::{Known, Number, Translator, scalar_type};
use crate::layout::{Array, MAX_MEMORY};
use adetran_ir::{Expr, Interval, Ref, Type, VarId, View};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::immediates::Offset32;
use cranelift_codegen::ir::types::{I8, I64};
use cranelift_codegen::ir::{InstBuilder, MemFlagsData, Value};
use cranelift_frontend::Variable;

/// A variable's storage as compiled code sees it. Sizes are in bytes.
#[derive(Clone)]
pub struct Stored {
    pub address: Linear,
    pub element_bytes: Linear,
    pub dims: Vec<Dimension>,
    /// Of a dummy argument: what is left of the actual.
    pub room: Option<Linear>,
}

#[derive(Clone)]
pub struct Dimension {
    pub lower: Linear,
    pub upper: Linear,
    pub stride: Linear,
}

impl Stored {
    fn fixed(base: Value, array: &Array) -> Stored {
        let dims = array.bounds.iter().zip(&array.strides).map(|(bounds, stride)| Dimension {
            lower: bounds.first.into(),
            upper: bounds.last.into(),
            stride: (*stride).into(),
        });
        Stored {
            address: Linear::from(base) + array.offset as i64,
            element_bytes: (array.element_bytes as i64).into(),
            dims: dims.collect(),
            room: None,
        }
    }
}

/// A probe tries a loop's two ends only. With no more steps than these of a stride that is at most [`MAX_MEMORY`],
/// an offset cannot overflow between them.
const MAX_PROBED_STEPS: i64 = 1 << 23;

/// An element in each lane.
pub struct Place {
    /// Just one if all lanes mean the same element.
    pub addresses: Vec<Linear>,
    flags: MemFlagsData,
}

impl<'a> Translator<'a, '_> {
    pub fn stored(&mut self, var: VarId) -> Stored {
        if let Some(dummy) = self.dummies.get(&var) {
            return dummy.clone();
        }
        if let Some(offset) = self.kernel.as_ref().and_then(|kernel| kernel.frame.get(&var)) {
            return Stored::fixed(self.frame, &Array::dense(&self.program[var], *offset));
        }
        let view = self.views.get(&var).copied().unwrap_or(View::Host);
        if let Some(array) = self.inputs.layout.view(self.program, var, view) {
            return Stored::fixed(self.memory, &array);
        }
        let variable = &self.program[var];
        self.fail(
            Fault::Call(format!("`{}` is not an argument of this entry", variable.name)),
            &[],
        );
        let mut nothing = Array::dense(variable, 0);
        nothing.bounds = vec![Interval::new(1, 0); variable.dims.len()];
        nothing.strides = vec![0; variable.dims.len()];
        Stored::fixed(self.memory, &nothing)
    }

    /// Whether the variable lives in registers. Its home in memory then serves only to hand it to others.
    pub fn in_registers(&self, var: VarId) -> bool {
        let variable = &self.program[var];
        let own = match &self.kernel {
            Some(kernel) => kernel.frame.contains_key(&var),
            None => self.favoured.contains(&var),
        };
        own && !variable.is_array() && variable.ty != Type::Character
    }

    /// `key` tells the parts of the variable apart.
    fn register(&mut self, var: VarId, key: i64) -> Variable {
        let ty = match self.program[var].ty {
            Type::Logical(_) => I8,
            ty if self.program[var].is_array() => super::vector::vector_of(scalar_type(ty)),
            ty => scalar_type(ty),
        };
        *self.registers.entry((var, key)).or_insert_with(|| self.builder.declare_var(ty))
    }

    /// The key of the vector that a reference means, if its array lives in registers.
    fn vector_in_registers(&self, var: VarId, place: &Place) -> Option<i64> {
        self.kernel.as_ref()?.register_arrays.contains(&var).then_some(place.addresses[0].constant)
    }

    fn read_registers(&mut self, var: VarId, key: i64) -> Number {
        Number::build(self.program[var].ty, |part| {
            let register = self.register(var, key + part as i64);
            self.builder.use_var(register)
        })
    }

    fn write_registers(&mut self, var: VarId, key: i64, number: Number) {
        for (key, value) in (key..).zip(number.parts()) {
            let value = if self.program[var].is_array() { self.spread(value) } else { value };
            let register = self.register(var, key);
            self.builder.def_var(register, value);
        }
    }

    pub fn place(&mut self, reference: &'a Ref) -> Place {
        let (span, checking, tests) = (self.span, self.checking, self.tests);
        if reference.span != Default::default() {
            self.span = reference.span;
        }
        if self.probed.contains(reference) {
            self.checking = Checking::Skip;
        }
        let addresses = self.addresses(reference.var, &reference.subscripts);
        let certain = self.tests == tests && !matches!(self.checking, Checking::Skip);
        (self.span, self.checking) = (span, checking);
        Place { addresses, flags: self.flags(reference.var, certain) }
    }

    fn addresses(&mut self, var: VarId, subscripts: &'a [Expr]) -> Vec<Linear> {
        let stored = self.stored(var);
        let subscripts: Vec<_> =
            subscripts.iter().map(|subscript| self.integer(subscript)).collect();
        let lanes = self.lanes_of(&Vec::from_iter(&subscripts));
        let mut offsets = vec![Linear::default(); lanes.len()];
        for (dim, (subscript, dimension)) in subscripts.iter().zip(&stored.dims).enumerate() {
            let mut offset = Linear::default();
            for (index, &lane) in lanes.iter().enumerate() {
                if index == 0 || self.varies(subscript) {
                    let lane = lane.filter(|_| self.varies(subscript));
                    let subscript = self.sum_in_lane(subscript, lane);
                    let (Dimension { lower, upper, stride }, fault) =
                        (dimension, Fault::Subscript(var, dim));
                    let steps =
                        self.check(subscript, lower, upper, lane, fault.clone()) - lower.clone();
                    if stored.room.is_some()
                        && dim > 0
                        && matches!(self.checking, Checking::Probe { .. })
                    {
                        self.check(steps.clone(), &0.into(), &MAX_PROBED_STEPS.into(), lane, fault);
                    }
                    offset = self.product(steps, stride.clone(), I64);
                }
                offsets[index] = offsets[index].clone() + offset.clone();
            }
        }
        let size = &stored.element_bytes;
        let address = |(offset, lane): (Linear, Option<u8>)| match &stored.room {
            Some(room) if !subscripts.is_empty() => {
                let end =
                    self.check(offset + size.clone(), size, room, lane, Fault::PastActual(var));
                stored.address.clone() + end - size.clone()
            }
            _ => stored.address.clone() + offset,
        };
        offsets.into_iter().zip(lanes).map(address).collect()
    }

    /// The bytes from an address within a variable to its end, or to the end of its actual argument.
    pub fn room_from(&mut self, var: VarId, address: &Linear) -> Linear {
        let stored = self.stored(var);
        let room = stored.room.unwrap_or((self.program[var].bytes().unwrap_or(0) as i64).into());
        stored.address + room - address.clone()
    }

    /// Of a whole array, all of which must be there.
    pub fn element_count(&mut self, var: VarId) -> Linear {
        let stored = self.stored(var);
        let mut count = Linear::from(1);
        for dimension in &stored.dims {
            count = self.times_extent(count, dimension);
        }
        if let Some(room) = &stored.room {
            let bytes = self.capped_product(count.clone(), stored.element_bytes);
            self.check(bytes, &0.into(), room, None, Fault::PastActual(var));
        }
        count
    }

    pub fn times_extent(&mut self, size: Linear, dimension: &Dimension) -> Linear {
        self.capped_product(size, dimension.upper.clone() - dimension.lower.clone() + 1)
    }

    /// Of a size and a count that may be negative. Sizes that no memory could hold become [`MAX_MEMORY`].
    fn capped_product(&mut self, size: Linear, count: Linear) -> Linear {
        let limit = MAX_MEMORY as i64;
        if let (Some(size), Some(count)) = (size.as_constant(), count.as_constant()) {
            return size.saturating_mul(count).clamp(0, limit).into();
        }
        let [size, count, zero, limit] =
            [size, count, 0.into(), limit.into()].map(|sum| self.long(&sum));
        let count = self.ins().smax(count, zero);
        let (product, overflow) = self.ins().umul_overflow(size, count);
        let product = self.ins().select(overflow, limit, product);
        let product = self.ins().umin(product, limit);
        self.bounded(product, Interval::new(0, MAX_MEMORY as i64))
    }

    /// A register and a displacement.
    pub fn operand(&mut self, address: &Linear) -> (Value, Offset32) {
        let offset = i32::try_from(address.constant).unwrap_or(0);
        (self.long(&(address.clone() - i64::from(offset))), offset.into())
    }

    /// The address of the first lane, if the others follow it directly.
    fn contiguous(place: &Place, bytes: u32) -> Option<&Linear> {
        let first = &place.addresses[0];
        let follows =
            |(lane, address): (i64, &Linear)| *address == first.clone() + lane * i64::from(bytes);
        (0..).zip(&place.addresses).all(follows).then_some(first)
    }

    pub fn load_from(&mut self, place: &Place, ty: Type) -> Number {
        let scalar = scalar_type(ty);
        Number::build(ty, |part| {
            let value = match Self::contiguous(place, scalar.bytes()) {
                Some(first) if place.addresses.len() > 1 => {
                    let operand = self.operand(first);
                    self.load_lanes(scalar, place.flags, operand)
                }
                _ => {
                    let lanes = Vec::from_iter(place.addresses.iter().map(|address| {
                        let (base, offset) = self
                            .operand(&(address.clone() + part as i64 * i64::from(scalar.bytes())));
                        self.ins().load(scalar, place.flags, base, offset)
                    }));
                    if let [only] = lanes[..] { only } else { self.assemble(&lanes) }
                }
            };
            if !matches!(ty, Type::Logical(_)) {
                return value;
            }
            let zero = self.ins().iconst(scalar, 0);
            let [value, zero] = self.alike([value, zero]);
            self.ins().icmp(IntCC::NotEqual, value, zero)
        })
    }

    pub fn store_to(&mut self, place: &Place, number: Number, ty: Type) {
        let scalar = scalar_type(ty);
        for (part, mut value) in (0..).zip(number.parts()) {
            if matches!(ty, Type::Logical(_)) {
                let mask = self.type_of(value).is_vector();
                value = self.resize(value, scalar);
                value = if mask { self.ins().ineg(value) } else { value };
            }
            if let Some(first) =
                Self::contiguous(place, scalar.bytes()).filter(|_| place.addresses.len() > 1)
            {
                let operand = self.operand(first);
                return self.store_lanes(value, place.flags, operand);
            }
            // If all lanes write one element, the last wins.
            let first_lane = self.width() - place.addresses.len() as u8;
            for (lane, address) in (first_lane..).zip(&place.addresses) {
                let value = self.in_lane(value, Some(lane));
                let (base, offset) =
                    self.operand(&(address.clone() + part * i64::from(scalar.bytes())));
                self.ins().store(place.flags, value, base, offset);
            }
        }
    }

    /// Memory that is no variable's.
    pub fn anonymous(address: Value) -> Place {
        Place { addresses: vec![address.into()], flags: MemFlagsData::new().with_notrap() }
    }

    fn home(&mut self, var: VarId) -> Place {
        Place { addresses: vec![self.stored(var).address], flags: self.flags(var, true) }
    }

    pub fn read(&mut self, var: VarId) -> Number {
        let ty = self.program[var].ty;
        match self.facts.values.get(&var).cloned() {
            Some(Known::Integer(sum)) => Number::Plain(self.value_of(&sum, scalar_type(ty))),
            Some(Known::Other(number)) => number,
            None if self.in_registers(var) => self.read_registers(var, 0),
            None => {
                let home = self.home(var);
                self.load_from(&home, ty)
            }
        }
    }

    pub fn write(&mut self, var: VarId, number: Number) {
        self.facts.values.remove(&var);
        if self.vector_width.is_some() {
            self.facts.values.insert(var, Known::Other(number));
        } else if self.in_registers(var) {
            self.write_registers(var, 0, number);
        } else {
            let home = self.home(var);
            self.store_to(&home, number, self.program[var].ty);
        }
    }

    pub fn write_integer(&mut self, var: VarId, sum: Linear) {
        let ty = scalar_type(self.program[var].ty);
        // Keeping lane numbers apart is what shows that elements are contiguous.
        let counts_lanes = sum.terms.iter().any(|term| self.lane_number_vectors.contains(&term.0));
        let sum = if counts_lanes { sum } else { self.wrapped(sum, ty) };
        let value = self.value_of(&sum, ty);
        self.write(var, Number::Plain(value));
        if self.in_registers(var) {
            self.facts.values.insert(var, Known::Integer(sum));
        }
    }

    pub fn load(&mut self, reference: &'a Ref) -> Number {
        if reference.subscripts.is_empty() {
            return self.read(reference.var);
        }
        let place = self.place(reference);
        match self.vector_in_registers(reference.var, &place) {
            Some(key) => self.read_registers(reference.var, key),
            None => self.load_from(&place, self.program[reference.var].ty),
        }
    }

    pub fn store(&mut self, reference: &'a Ref, number: Number) {
        if reference.subscripts.is_empty() {
            return self.write(reference.var, number);
        }
        let place = self.place(reference);
        match self.vector_in_registers(reference.var, &place) {
            Some(key) => self.write_registers(reference.var, key, number),
            None => self.store_to(&place, number, self.program[reference.var].ty),
        }
    }

    /// Brings a variable's home up to date, before other code uses it.
    pub fn save(&mut self, var: VarId) {
        if self.in_registers(var) {
            let (number, home) = (self.read(var), self.home(var));
            self.store_to(&home, number, self.program[var].ty);
        }
    }

    /// Takes a variable's value from its home, where other code may have changed it.
    pub fn restore(&mut self, var: VarId) {
        self.facts.values.remove(&var);
        if self.in_registers(var) {
            let home = self.home(var);
            let number = self.load_from(&home, self.program[var].ty);
            self.write(var, number);
        }
    }
}
