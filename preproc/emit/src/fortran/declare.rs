//! Decides where each variable lives, and writes the declarations of each unit.

use super::common::{CommonBlock, Pool};
use super::constant::kind;
use super::unit::Hoisting;
use super::{Form, Heading, Line, Printer, Unit};
use adetran_ir::{Storage, Type, VarId};
use std::collections::{BTreeMap, BTreeSet, HashSet};

/// The bytes of a local character variable.
const LARGEST_ON_STACK: u64 = 4096;

/// `length` is that of a character type, if it is known.
pub fn type_name(ty: Type, length: Option<u64>, form: Form) -> String {
    let name = match ty {
        Type::Integer(_) => "integer",
        Type::Real(_) => "real",
        Type::Complex(_) => "complex",
        Type::Logical(_) => "logical",
        Type::Character => "character",
    };
    match (ty, length, form) {
        (Type::Character, Some(length), Form::Free) => format!("{name}(len={length})"),
        (Type::Character, None, Form::Free) => format!("{name}(len=*)"),
        (Type::Character, Some(length), Form::Fixed) => format!("{name}*{length}"),
        (Type::Character, None, Form::Fixed) => format!("{name}*(*)"),
        _ if kind(ty) == 4 => name.to_owned(),
        (_, _, Form::Free) => format!("{name}({})", kind(ty)),
        (_, _, Form::Fixed) => format!("{name}*{}", ty.bytes()),
    }
}

/// Type statements, with neighbours of one type joined.
pub(super) struct Declarations {
    form: Form,
    groups: Vec<(String, Vec<String>)>,
}

impl Declarations {
    const LONGEST_LIST: usize = 40;

    pub fn add(&mut self, ty: Type, length: Option<u64>, entity: String) {
        let ty = type_name(ty, length, self.form);
        match self.groups.last_mut() {
            Some((last, list)) if *last == ty && list.len() < Self::LONGEST_LIST => {
                list.push(entity)
            }
            _ => self.groups.push((ty, vec![entity])),
        }
    }

    fn lines(self) -> impl Iterator<Item = Line> {
        let separator = if self.form == Form::Free { " :: " } else { " " };
        self.groups.into_iter().map(move |(ty, list)| Line::Code(ty + separator + &list.join(", ")))
    }
}

fn listing(keyword: &str, names: &[String]) -> Vec<Line> {
    let lists = names.chunks(Declarations::LONGEST_LIST);
    lists.map(|names| Line::Code(format!("{keyword} {}", names.join(", ")))).collect()
}

/// Variables that several units use go to a module, or in fixed form each to a COMMON block.
pub(super) struct Homes<'a> {
    printer: &'a Printer<'a>,
    shared: BTreeSet<VarId>,
    module_names: BTreeMap<VarId, String>,
}

impl<'a> Homes<'a> {
    pub fn new(printer: &'a Printer<'a>, units: &[Unit<'_>]) -> Self {
        let mut seen = HashSet::new();
        let shared: BTreeSet<_> = units
            .iter()
            .flat_map(|unit| unit.variables.iter().copied().filter(|var| !unit.own.contains(var)))
            .filter(|var| matches!(printer.program[*var].storage, Storage::Local | Storage::Saved))
            .filter(|var| !seen.insert(*var))
            .collect();
        let mut homes = Homes { printer, shared, module_names: BTreeMap::new() };
        if printer.form == Form::Free {
            let mut module = homes.module_unit();
            homes.module_names = homes.shared.iter().map(|var| (*var, module.name(*var))).collect();
        }
        homes
    }

    fn module_name(&self) -> String {
        self.printer.globals.file_entity("shared")
    }

    fn module_unit(&self) -> Unit<'a> {
        Unit::new(self.printer, Heading::Module, &self.module_name())
    }

    pub fn module(&self) -> Vec<Line> {
        let mut module = self.module_unit();
        self.module_names.keys().for_each(|var| drop(module.name(*var)));
        if self.module_names.is_empty() { Vec::new() } else { self.declare(module) }
    }

    pub fn block_data(&self) -> Vec<Line> {
        let mut unit =
            Unit::new(self.printer, Heading::BlockData, &self.printer.globals.file_entity("data"));
        let mut done = HashSet::new();
        for (var, variable) in &self.printer.program.variables {
            if !variable.initial.is_empty() && self.pool(var).is_some() {
                let (lines, ()) = unit.capture(|unit| unit.data(var));
                // Copies of a variable repeat its values, which Fortran forbids.
                let is_new = |line: &Line| done.insert(format!("{line:?}"));
                unit.specification.extend(lines.into_iter().filter(is_new));
            }
        }
        if unit.variables.is_empty() { Vec::new() } else { self.declare(unit) }
    }

    /// The COMMON block that holds the variable, and its offset there.
    fn pool(&self, var: VarId) -> Option<(Pool, u64)> {
        match self.printer.program[var].storage {
            Storage::Overlaid { area, offset } => Some((Pool::Area(area), offset)),
            _ if self.printer.form == Form::Fixed && self.shared.contains(&var) => {
                Some((Pool::Single(var), 0))
            }
            _ => None,
        }
    }

    /// The whole text of the unit.
    pub fn declare(&self, mut unit: Unit<'_>) -> Vec<Line> {
        let program = self.printer.program;
        let mut types = Declarations { form: self.printer.form, groups: Vec::new() };
        let (mut imports, mut saved, mut data) = (Vec::new(), Vec::new(), Vec::new());
        let mut blocks: BTreeMap<Pool, CommonBlock> = BTreeMap::new();
        for (var, entity) in unit.entities() {
            let (variable, name) = (&program[var], unit.name(var));
            let is_own = unit.own.contains(&var);
            if variable.storage == Storage::ProcedureArgument {
                unit.externals.entry(name).or_default();
                continue;
            }
            if let Some(remote) = self.module_names.get(&var)
                && !is_own
                && unit.heading != Heading::Module
            {
                imports.push(if *remote == name { name } else { format!("{name} => {remote}") });
                continue;
            }
            types.add(variable.ty, variable.length, entity);
            if is_own {
                continue;
            }
            if let Some((pool, offset)) = self.pool(var) {
                blocks.entry(pool).or_default().add(name, offset, variable);
            } else if variable.storage == Storage::Saved
                || variable
                    .bytes()
                    .is_some_and(|bytes| variable.is_array() || bytes > LARGEST_ON_STACK)
            {
                // Static storage starts as zeros, and keeps large arrays off the stack.
                saved.push(name);
                data.extend(unit.capture(|unit| unit.data(var)).0);
            }
        }
        let commons: Vec<_> = blocks
            .into_iter()
            .flat_map(|(pool, block)| block.lines(pool, &mut unit, &mut types))
            .collect();
        unit.temporaries.sort_by_key(|(_, ty)| *ty);
        unit.temporaries.iter().for_each(|(name, ty)| types.add(*ty, None, name.clone()));
        for (name, result) in &unit.externals {
            result.iter().for_each(|(ty, length)| types.add(*ty, *length, name.clone()));
        }

        let (heading, end) = unit.heading_and_end();
        let mut lines = vec![Line::Blank];
        lines.append(&mut unit.description);
        lines.push(Line::Open(heading));
        lines.extend(unit.modules.iter().map(|module| Line::Code(format!("use {module}"))));
        lines.extend(listing(&format!("use {}, only:", self.module_name()), &imports));
        lines.push(Line::Code("implicit none".into()));
        lines.extend(types.lines());
        lines.extend(listing("external", &unit.externals.keys().cloned().collect::<Vec<_>>()));
        lines.extend(commons.into_iter().chain(listing("save", &saved)));
        lines.extend(unit.specification.into_iter().chain(data));
        lines.extend(unit.lines.into_iter().filter(|line| match line {
            Line::Label(number) => unit.jumped_to.contains(number),
            _ => true,
        }));
        if !unit.contained.is_empty() {
            lines.push(Line::Middle("contains".into()));
            lines.extend(unit.contained);
        }
        lines.push(Line::Close(end));
        lines
    }
}

impl Unit<'_> {
    /// The variable's bounds in parentheses, or nothing for a scalar.
    pub fn dimensions(&mut self, var: VarId) -> String {
        let dims = self.program[var].dims.iter().map(|dim| {
            self.hoisting(Hoisting::Nowhere, |unit| {
                let upper = dim.upper.as_ref().map_or("*".into(), |upper| unit.compact(upper));
                match dim.lower.as_integer() {
                    Some(1) => upper,
                    _ => format!("{}:{upper}", unit.compact(&dim.lower)),
                }
            })
        });
        let dims: Vec<_> = dims.collect();
        if dims.is_empty() { String::new() } else { format!("({})", dims.join(",")) }
    }

    /// The variables to declare, with their bounds. Those whose bounds name others come last.
    fn entities(&mut self) -> Vec<(VarId, String)> {
        let mut entities = Vec::new();
        let mut next = 0;
        while let Some(var) = self.variables.get(next).copied() {
            next += 1;
            if !self.declared.contains(&var) {
                entities.push((var, self.name(var) + &self.dimensions(var)));
            }
        }
        entities.sort_by_key(|(var, _)| {
            let variable = &self.program[*var];
            (variable.shape().is_none(), variable.ty, variable.length)
        });
        entities
    }

    fn heading_and_end(&self) -> (String, String) {
        let keyword = match self.heading {
            Heading::Program => "program",
            Heading::Subroutine | Heading::Worker => "subroutine",
            Heading::Function(_) => "function",
            Heading::Module => "module",
            Heading::BlockData => "block data",
        };
        let title = format!("{keyword} {}", self.name);
        let with_parameters = format!("{title}({})", self.parameters.join(", "));
        let end =
            if self.printer.form == Form::Free { format!("end {title}") } else { "end".into() };
        match self.heading {
            Heading::Worker => (format!("recursive {with_parameters}"), end),
            Heading::Subroutine | Heading::Function(_) => (with_parameters, end),
            _ => (title, end),
        }
    }
}
