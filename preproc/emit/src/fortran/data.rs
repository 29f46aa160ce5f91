//! DATA statements.

use super::{Unit, constant, type_name};
use adetran_ir::{Initial, Type, VarId};

/// Keeps a statement within the continuation lines that compilers allow.
const MOST_VALUES: usize = 100;

impl Unit<'_> {
    pub(super) fn data(&mut self, var: VarId) {
        let variable = &self.program[var];
        let (name, initial) = (self.name(var), &variable.initial);
        let given: u64 = initial.iter().map(|run| run.count).sum();
        if Some(given) == variable.elements() && (1..=MOST_VALUES).contains(&initial.len()) {
            return self.data_statement(var, &name, initial);
        }
        let shape = variable.shape().unwrap_or_default();
        let Some(row) = shape.first().map(|bounds| bounds.len()) else { return };
        let pieces = cut_at_rows(initial, row);
        let adjoin =
            |a: &Initial, b: &Initial| a.start + a.count == b.start && !b.start.is_multiple_of(row);
        let mut index = None;
        for runs in pieces.chunk_by(adjoin).flat_map(|runs| runs.chunks(MOST_VALUES)) {
            let mut rest = runs[0].start;
            let at = shape.iter().map(|bounds| {
                let subscript = bounds.first + (rest % bounds.len()) as i64;
                rest /= bounds.len();
                subscript
            });
            let at: Vec<_> = at.collect();
            let others: String = at[1..].iter().map(|subscript| format!(",{subscript}")).collect();
            let (first, count) = (at[0], runs.iter().map(|run| run.count as i64).sum::<i64>());
            let objects = if count == 1 {
                format!("{name}({first}{others})")
            } else {
                let index = index.get_or_insert_with(|| self.temporary("i", Type::INTEGER));
                format!("({name}({index}{others}), {index} = {first}, {})", first + count - 1)
            };
            self.data_statement(var, &objects, runs);
        }
    }

    fn data_statement(&mut self, var: VarId, objects: &str, runs: &[Initial]) {
        let (variable, form) = (&self.program[var], self.printer.form);
        let values = runs.iter().map(|run| {
            let value = constant::literal(&run.value, variable.ty).unwrap_or_else(|| {
                let (name, ty) =
                    (self.fresh_name("bits"), type_name(variable.ty, variable.length, form));
                let value = constant::expression(&run.value, variable.ty);
                self.code(format!("{ty}, parameter :: {name} = {value}"));
                name
            });
            if run.count == 1 { value } else { format!("{}*{value}", run.count) }
        });
        let values = values.collect::<Vec<_>>().join(", ");
        self.code(format!("data {objects} /{values}/"));
    }
}

fn cut_at_rows(runs: &[Initial], row: u64) -> Vec<Initial> {
    let mut pieces = Vec::new();
    for run in runs {
        let (mut start, end) = (run.start, run.start + run.count);
        while start < end {
            let count = (row - start % row).min(end - start);
            pieces.push(Initial { start, count, value: run.value.clone() });
            start += count;
        }
    }
    pieces
}
