//! One program unit while it is being printed.

use super::names::Scope;
use super::{Line, Printer};
use adetran_ir::{AreaId, Label, Program, Ref, Section, Span, Storage, Type, VarId};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Heading {
    Program,
    Subroutine,
    Function(VarId),
    /// A module subroutine that many threads run at once.
    Worker,
    Module,
    BlockData,
}

/// Where an expression may put statements that it needs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Hoisting {
    Before,
    /// In an internal function: the statement changes what the expression reads, as an implied DO does.
    Function,
    Nowhere,
}

/// Variables of several inlined routines that are alike in all this are one variable.
type Member = (AreaId, u64, Type, Option<u64>, Option<Section>);

pub struct Unit<'a> {
    pub printer: &'a Printer<'a>,
    pub program: &'a Program,
    pub heading: Heading,
    pub name: String,
    /// Comments above the heading.
    pub description: Vec<Line>,
    /// Modules to use whole.
    pub modules: BTreeSet<String>,
    /// The dummy arguments' names.
    pub parameters: Vec<String>,
    /// Lines that follow the declarations.
    pub specification: Vec<Line>,
    pub lines: Vec<Line>,
    /// Whether [`Op::InBounds`](adetran_ir::Op::InBounds) calls `ade_in_bounds`, and with what to name places.
    pub checks: Option<&'a adetran_ir::Sources>,
    /// Of the statement being printed.
    pub(super) span: Span,
    pub(super) hoisting: Hoisting,
    /// Internal functions.
    pub(super) contained: Vec<Line>,
    scope: Scope,
    names: HashMap<VarId, String>,
    members: HashMap<Member, String>,
    /// In the order of their first use.
    pub(super) variables: Vec<VarId>,
    /// Variables that are this unit's own here, whatever their storage elsewhere.
    pub(super) own: HashSet<VarId>,
    /// Variables that the target declares.
    pub(super) declared: HashSet<VarId>,
    pub(super) subscript_orders: HashMap<VarId, Vec<usize>>,
    pub(super) substitutes: HashMap<Ref, String>,
    /// Logical temporaries, of which the statements being printed hold the first `tests_held`.
    tests: Vec<String>,
    pub(super) tests_held: usize,
    pub(super) temporaries: Vec<(String, Type)>,
    /// With the type and length of each function.
    pub(super) externals: BTreeMap<String, Option<(Type, Option<u64>)>>,
    label_numbers: HashMap<Label, u32>,
    numbers_taken: HashSet<u32>,
    last_new_label: u32,
    pub(super) jumped_to: HashSet<u32>,
}

impl<'a> Unit<'a> {
    pub fn new(printer: &'a Printer<'a>, heading: Heading, name: &str) -> Self {
        let mut unit = Unit {
            printer,
            program: printer.program,
            heading,
            name: name.to_owned(),
            description: Vec::new(),
            modules: BTreeSet::new(),
            parameters: Vec::new(),
            specification: Vec::new(),
            lines: Vec::new(),
            checks: None,
            span: Span::default(),
            hoisting: Hoisting::Before,
            contained: Vec::new(),
            scope: Scope::default(),
            names: HashMap::new(),
            members: HashMap::new(),
            variables: Vec::new(),
            own: HashSet::new(),
            declared: HashSet::new(),
            subscript_orders: HashMap::new(),
            substitutes: HashMap::new(),
            tests: Vec::new(),
            tests_held: 0,
            temporaries: Vec::new(),
            externals: BTreeMap::new(),
            label_numbers: HashMap::new(),
            numbers_taken: HashSet::new(),
            last_new_label: 9000,
            jumped_to: HashSet::new(),
        };
        if let Heading::Function(result) = heading {
            unit.own.insert(result);
            unit.names.insert(result, unit.name.clone());
            unit.variables.push(result);
        }
        unit
    }

    /// The variable's name here. Whatever is named gets declared.
    pub fn name(&mut self, var: VarId) -> String {
        if let Some(name) = self.names.get(&var) {
            return name.clone();
        }
        let variable = &self.program[var];
        let member = match variable.storage {
            Storage::Overlaid { area, offset } if !self.own.contains(&var) => {
                Some((area, offset, variable.ty, variable.length, variable.shape()))
            }
            _ => None,
        };
        let name = match member.as_ref().and_then(|member| self.members.get(member)) {
            Some(name) => name.clone(),
            None => {
                self.variables.push(var);
                self.fresh_name(&variable.name)
            }
        };
        self.members.extend(member.map(|member| (member, name.clone())));
        self.names.insert(var, name.clone());
        name
    }

    /// A name that nothing else here has, for the caller to declare.
    pub fn fresh_name(&mut self, wanted: &str) -> String {
        self.scope.claim(wanted, &self.printer.globals.scope)
    }

    /// Declares a new scalar.
    pub fn temporary(&mut self, wanted: &str, ty: Type) -> String {
        let name = self.fresh_name(wanted);
        self.temporaries.push((name.clone(), ty));
        name
    }

    /// A logical that keeps its value to the end of the statement being printed.
    pub(super) fn test_variable(&mut self) -> String {
        if self.tests_held == self.tests.len() {
            let name = self.temporary("test", Type::LOGICAL);
            self.tests.push(name);
        }
        self.tests_held += 1;
        self.tests[self.tests_held - 1].clone()
    }

    /// Makes any variable the next dummy argument.
    pub fn parameter(&mut self, var: VarId) {
        self.make_own(var);
        let name = self.name(var);
        self.parameters.push(name);
    }

    /// Gives this unit a variable of its own, undefined on entry, in place of one that it has not yet named.
    pub fn make_own(&mut self, var: VarId) {
        self.own.insert(var);
    }

    /// Like [`Unit::make_own`], but leaves the declaration to the caller. Returns the name.
    pub fn leave_undeclared(&mut self, var: VarId) -> String {
        self.make_own(var);
        self.declared.insert(var);
        self.name(var)
    }

    /// Prints the array's subscripts in this order.
    pub fn reorder_subscripts(&mut self, var: VarId, order: Vec<usize>) {
        self.subscript_orders.insert(var, order);
    }

    /// From now on prints `text` in place of this reference.
    pub fn substitute(&mut self, place: Ref, text: String) {
        self.substitutes.insert(place, text);
    }

    pub fn code(&mut self, text: impl Into<String>) {
        self.lines.push(Line::Code(text.into()));
    }

    pub fn open(&mut self, text: impl Into<String>) {
        self.lines.push(Line::Open(text.into()));
    }

    pub fn close(&mut self, text: impl Into<String>) {
        self.lines.push(Line::Close(text.into()));
    }

    pub fn comment(&mut self, text: impl Into<String>) {
        self.lines.push(Line::Comment(text.into()));
    }

    pub fn directive(&mut self, sentinel: &'static str, text: impl Into<String>) {
        self.lines.push(Line::Directive(sentinel, text.into()));
    }

    /// Returns the lines that `print` adds, in place of adding them.
    pub fn capture<T>(&mut self, print: impl FnOnce(&mut Self) -> T) -> (Vec<Line>, T) {
        let start = self.lines.len();
        let result = print(self);
        (self.lines.split_off(start), result)
    }

    pub(super) fn hoisting<T>(
        &mut self,
        hoisting: Hoisting,
        print: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let before = std::mem::replace(&mut self.hoisting, hoisting);
        let result = print(self);
        self.hoisting = before;
        result
    }

    /// The user's number, unless an inlined routine has brought the same one.
    pub(super) fn label_number(&mut self, label: Label) -> u32 {
        if let Some(number) = self.label_numbers.get(&label) {
            return *number;
        }
        let wanted = self.program.labels[label].filter(|number| self.numbers_taken.insert(*number));
        let number = wanted.unwrap_or_else(|| self.new_label());
        self.label_numbers.insert(label, number);
        number
    }

    /// A number for a [`Line::Label`], which is printed if [`Unit::jump_target`] gets it.
    pub fn new_label(&mut self) -> u32 {
        loop {
            self.last_new_label += 1;
            if !self.printer.globals.user_labels.contains(&self.last_new_label) {
                return self.last_new_label;
            }
        }
    }

    pub fn jump_target(&mut self, number: u32) -> u32 {
        self.jumped_to.insert(number);
        number
    }
}
