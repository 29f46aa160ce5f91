//! Input and output statements, as calls of the run time.

use super::linear::Linear;
use super::text::Text;
use super::translator::Translator;
use crate::runtime::io;
use adetran_ir::{Expr, Format, Io, Item, Ref, Stmt, Type, Unit, Verb};
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{Block, InstBuilder, MemFlagsData};

/// An [`io::Datum`].
type Datum = [Linear; 3];

impl<'a> Translator<'a, '_> {
    pub fn io(&mut self, stmt: &'a Stmt, io: &'a Io) {
        let nothing = Datum::default;
        let unit = match &io.unit {
            Some(Unit::Number(number)) => self.specifier(number),
            Some(Unit::Internal(file)) => self.storage(file),
            Some(Unit::Standard) | None => nothing(),
        };
        let format = match &io.format {
            Some(Format::Text(text)) => self.specifier(text),
            Some(Format::Array(array)) => self.storage(array),
            Some(Format::ListDirected) | None => nothing(),
        };
        let mut data = vec![unit, format];
        data.extend(io.settings.iter().map(|(_, value)| self.specifier(value)));
        data.extend(io.answers.iter().map(|(_, place)| self.storage(place)));
        let arguments = [self.extra[0], self.pointer(io), self.list(&data.concat())];
        let failed = self.call_native(io::begin as _, &arguments, I64);
        io.answers.iter().for_each(|(_, place)| self.restore(place.var));

        let [end] = self.blocks();
        self.leave_if(failed, end);
        self.scoped(|this| this.items(stmt, &io.items, io.verb == Verb::Read, end));
        self.fall_into(end);
        self.forget_changed(std::slice::from_ref(stmt));
        let arguments = [self.pointer(io), self.pointer(&stmt.span), self.temporary(8)];
        self.call_host(io::end as _, &arguments);
        if let Some(status) = &io.status {
            let code = self.ins().load(I64, MemFlagsData::trusted(), arguments[2], 0);
            let code =
                self.resize(code, super::translator::scalar_type(self.program[status.var].ty));
            self.store(status, super::translator::Number::Plain(code));
        }
    }

    /// An integer stands in place of the address.
    fn specifier(&mut self, value: &'a Expr) -> Datum {
        if value.ty == Type::Character {
            self.datum(value)
        } else {
            [self.exact_integer(value), 0.into(), 0.into()]
        }
    }

    pub fn datum(&mut self, value: &'a Expr) -> Datum {
        if value.ty == Type::Character {
            let Text { address, length } = self.text(value);
            return [address, length, 1.into()];
        }
        let (number, address) = (self.number(value), self.temporary(16));
        self.store_to(&Self::anonymous(address), number, value.ty);
        [address.into(), (value.ty.bytes() as i64).into(), 1.into()]
    }

    fn storage(&mut self, place: &'a Ref) -> Datum {
        self.save(place.var);
        let Text { address, length } = self.text_at(place);
        let whole = place.subscripts.is_empty() && self.program[place.var].is_array();
        [address, length, if whole { self.element_count(place.var) } else { 1.into() }]
    }

    fn items(&mut self, stmt: &'a Stmt, items: &'a [Item], reads: bool, end: Block) {
        for item in items {
            let (ty, datum) = match item {
                Item::Value(value) => (&value.ty, self.datum(value)),
                Item::Place(place) => (&self.program[place.var].ty, self.storage(place)),
                Item::Loop(range, items) => {
                    let trips = self.trips(range);
                    // The indices of the implied loops around this one are in their variables too.
                    self.forget_changed(std::slice::from_ref(stmt));
                    self.counted_loop(&trips, &mut |this| this.items(stmt, items, reads, end));
                    continue;
                }
            };
            let arguments = [self.extra[0], self.pointer(ty), self.list(&datum)];
            let failed = self.call_native(io::item as _, &arguments, I64);
            if let Item::Place(place) = item
                && reads
            {
                self.restore(place.var);
            }
            self.leave_if(failed, end);
        }
    }
}
