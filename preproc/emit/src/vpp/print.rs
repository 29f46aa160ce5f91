//! Prints the lowered program with its directives.

use super::directive::{self, Names, PartitionId, SENTINEL, Tag};
use super::lowering::{Layout, Remark};
use crate::fortran::{Form, Line, Plain, Printer, Target, Unit};
use crate::needed::needed_procedures;
use crate::outline::free_variables;
use adetran_ir::{ProcId, Program, Stmt, VarId};
use adetran_kernels::usage::Variables;
use std::collections::BTreeMap;

pub fn print(program: &Program, layout: &Layout, regions: &BTreeMap<ProcId, Variables>) -> Vec<u8> {
    let printer = Printer::new(program, Form::Fixed);
    let units = needed_procedures(program).into_iter().map(|id| match regions.get(&id) {
        Some(own) => region(&printer, layout, id, own),
        None => {
            let mut unit = printer.procedure(id, &mut Plain);
            if program.main() == Some(id) && !regions.is_empty() {
                let processor = directive::processor(&unit.fresh_name("pe"), layout.pes);
                unit.specification.push(Line::Directive(SENTINEL, processor));
            }
            unit
        }
    });
    let title = format!("VPP Fortran for {} PEs, from an ADETRAN4 program.", layout.pes);
    printer.finish(vec![Line::Comment(title)], units.collect())
}

fn region<'a>(printer: &'a Printer<'a>, layout: &Layout, id: ProcId, own: &Variables) -> Unit<'a> {
    let body = &printer.program[id].body;
    let used = free_variables(printer.program, body);
    let mut copies = Vec::from_iter(layout.copies.values());
    copies.retain(|copy| used.contains(&copy.local) || used.contains(&copy.global));
    let mut unit = printer.open(id);
    own.iter().chain(copies.iter().map(|copy| &copy.global)).for_each(|var| unit.make_own(*var));
    // The user's variables come first, and so keep their names.
    used.iter().for_each(|var| drop(unit.name(*var)));

    let processor = unit.fresh_name("pe");
    let mut scope = Scope { layout, processor, partitions: BTreeMap::new(), tags: BTreeMap::new() };
    unit.directive(SENTINEL, directive::PARALLEL_REGION);
    unit.body(body, &mut scope);
    unit.directive(SENTINEL, directive::END_PARALLEL);

    let mut arrays = Vec::new();
    for copy in copies {
        let names = &mut InUnit { unit: &mut unit, scope: &mut scope };
        arrays.push(Line::Directive(
            SENTINEL,
            directive::local(names, copy.local, copy.dimension, copy.partition),
        ));
        if used.contains(&copy.global) {
            let (local, global) = (unit.name(copy.local), unit.name(copy.global));
            arrays.push(Line::Directive(SENTINEL, directive::global(&global)));
            arrays.push(Line::Code(format!("equivalence ({global}, {local})")));
        }
    }
    let partitions = scope.partitions.iter().map(|(id, name)| {
        directive::index_partition(name, &scope.processor, &layout.partitions[id.0])
    });
    let declarations =
        [directive::processor(&scope.processor, layout.pes)].into_iter().chain(partitions);
    unit.specification
        .extend(declarations.map(|text| Line::Directive(SENTINEL, text)).chain(arrays));
    unit
}

/// The names that one region's directives have used so far.
struct Scope<'a> {
    layout: &'a Layout,
    processor: String,
    partitions: BTreeMap<PartitionId, String>,
    tags: BTreeMap<Tag, String>,
}

impl Target for Scope<'_> {
    fn print(&mut self, unit: &mut Unit<'_>, stmt: &Stmt) -> bool {
        match self.layout.remark(stmt) {
            Some(Remark::Comment(text)) => unit.comment(text),
            Some(Remark::Directive(directive)) => {
                let text = directive.spell(&mut InUnit { unit, scope: self });
                unit.directive(SENTINEL, text);
            }
            None => return false,
        }
        true
    }
}

struct InUnit<'a, 'u, 's> {
    unit: &'a mut Unit<'u>,
    scope: &'a mut Scope<'s>,
}

impl Names for InUnit<'_, '_, '_> {
    fn variable(&mut self, var: VarId) -> String {
        self.unit.name(var)
    }

    fn rank(&self, var: VarId) -> usize {
        self.unit.program[var].dims.len()
    }

    fn tag(&mut self, tag: Tag) -> String {
        let wanted = format!("tag{}", self.scope.tags.len() + 1);
        self.scope.tags.entry(tag).or_insert_with(|| self.unit.fresh_name(&wanted)).clone()
    }

    fn partition(&mut self, id: PartitionId) -> String {
        let partition = &self.scope.layout.partitions[id.0];
        if partition.indices.is_none() {
            return directive::partition_operands(&self.scope.processor, partition);
        }
        self.scope
            .partitions
            .entry(id)
            .or_insert_with(|| self.unit.fresh_name(&partition.name))
            .clone()
    }
}
