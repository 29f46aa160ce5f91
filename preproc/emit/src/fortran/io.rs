//! Input and output statements.

use super::unit::Hoisting;
use super::{Line, Unit};
use adetran_ir::{self as ir, Format, Io, Item, Verb};

impl Unit<'_> {
    pub(super) fn io(&mut self, io: &Io) {
        let mut controls = self.controls(io);
        let status = io.status.as_ref().map(|status| self.place(status));
        // IOSTAT would let the program survive both an error and the end of a file.
        let only_one = match (io.survives_error, io.survives_end) {
            (true, false) if io.verb == Verb::Read => Some(("err", 1)),
            (false, true) => Some(("end", -1)),
            _ => None,
        };
        let escape = only_one.map(|(keyword, code)| {
            let label = self.new_label();
            controls.push(format!("{keyword}={}", self.jump_target(label)));
            self.set_status(&status, code);
            label
        });
        if escape.is_none() && io.survives_error {
            let status =
                status.clone().unwrap_or_else(|| self.temporary("status", ir::Type::INTEGER));
            controls.push(format!("iostat={status}"));
        }
        let items = match io.verb {
            Verb::Read => self.hoisting(Hoisting::Function, |unit| unit.items(&io.items)),
            _ => self.items(&io.items),
        };
        let verb = format!("{:?}", io.verb).to_lowercase();
        self.code(format!("{verb} ({}) {items}", controls.join(", ")).trim_end());
        if escape.is_some() || !io.survives_error {
            self.set_status(&status, 0);
        }
        self.lines.extend(escape.map(Line::Label));
    }

    fn set_status(&mut self, status: &Option<String>, code: i32) {
        if let Some(status) = status {
            self.code(format!("{status} = {code}"));
        }
    }

    fn controls(&mut self, io: &Io) -> Vec<String> {
        let mut controls = Vec::new();
        controls.extend(io.unit.as_ref().map(|unit| match unit {
            ir::Unit::Standard => "*".to_owned(),
            ir::Unit::Number(number) => self.expr(number),
            ir::Unit::Internal(place) => self.place(place),
        }));
        controls.extend(io.format.as_ref().map(|format| match format {
            Format::ListDirected => "*".to_owned(),
            Format::Text(text) => self.expr(text),
            Format::Array(place) => self.place(place),
        }));
        controls
            .extend(io.settings.iter().map(|(key, value)| format!("{key}={}", self.expr(value))));
        controls
            .extend(io.answers.iter().map(|(key, place)| format!("{key}={}", self.place(place))));
        controls
    }

    fn items(&mut self, items: &[Item]) -> String {
        let items = items.iter().map(|item| match item {
            Item::Value(value) => self.expr(value),
            Item::Place(place) => self.place(place),
            Item::Loop(range, items) => self.hoisting(Hoisting::Function, |unit| {
                format!("({}, {})", unit.items(items), unit.range(range))
            }),
        });
        items.collect::<Vec<_>>().join(", ")
    }
}
