//! The names of one program unit, and the variables made for them.

use super::construct::Enclosing;
use super::{Checked, Globals, fail};
use crate::structure::Unit;
use crate::syntax::tree::{self, Bounds, Name};
use crate::{codes, limits};
use adetran_ir::*;
use std::collections::{BTreeMap, HashMap, HashSet};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Typing {
    pub ty: Type,
    /// As in [`Variable::length`].
    pub length: Option<u64>,
}

#[derive(Clone, Default)]
pub enum Role<'a> {
    /// A variable, unless it is called before it is used as one.
    #[default]
    Plain,
    Constant(Constant, Type),
    /// A function's name inside that function.
    Result,
    /// Declared EXTERNAL, or called.
    Procedure,
    Intrinsic,
    StatementFunction(Vec<&'a Name>, &'a tree::Expr),
}

#[derive(Default)]
pub struct Symbol<'a> {
    /// Of its declaration, or else of its first use.
    pub span: Span,
    pub typing: Option<Typing>,
    pub lists: &'a [Vec<Bounds>],
    pub role: Role<'a>,
    pub is_dummy: bool,
    pub is_saved: bool,
    pub var: Option<VarId>,
}

pub struct Scope<'a> {
    pub globals: &'a mut Globals,
    pub unit: &'a Unit,
    /// `None` in BLOCK DATA.
    pub kind: Option<ProcedureKind>,
    pub symbols: HashMap<&'a str, Symbol<'a>>,
    /// By first letter.
    pub implicit: [Option<Typing>; 26],
    pub saves_all: bool,
    pub region: Option<Section>,
    /// The index of the statement that has each label.
    pub labelled: HashMap<u32, usize>,
    /// The labels that ASSIGN statements name.
    pub assigned: BTreeMap<u32, tree::Label>,

    /// The header or ENTRY whose procedure is being made.
    pub entry: Option<&'a tree::Header>,
    /// The names of its arguments.
    pub present: HashSet<&'a str>,
    pub results: HashMap<Typing, VarId>,
    /// Where a subroutine leaves the number of its alternate return.
    pub alternate: Option<VarId>,
    pub labels: HashMap<u32, Label>,
    pub enclosing: Vec<Enclosing>,

    /// Names that stand for values for the moment: arguments of a statement function, and local indices.
    pub bindings: Vec<(&'a str, Expr)>,
    /// The names whose definitions are being read, each within the one before: statement functions and bounds.
    pub expanding: Vec<&'a str>,
    /// The operations that expansion has added to the current statement.
    pub expansion: usize,
    /// Of the current statement.
    pub span: Span,
    /// The list of statements that is being made.
    pub out: Vec<Stmt>,
}

impl<'a> Scope<'a> {
    pub fn new(unit: &'a Unit, globals: &'a mut Globals) -> Self {
        let by_letter = |letter| {
            let ty = if (b'i'..=b'n').contains(&(b'a' + letter as u8)) {
                Type::INTEGER
            } else {
                Type::Real(4)
            };
            Some(Typing { ty, length: None })
        };
        Scope {
            globals,
            unit,
            kind: unit.header().map_or(Some(ProcedureKind::Main), |header| header.kind),
            symbols: HashMap::new(),
            implicit: std::array::from_fn(by_letter),
            saves_all: false,
            region: None,
            labelled: HashMap::new(),
            assigned: BTreeMap::new(),
            entry: None,
            present: HashSet::new(),
            results: HashMap::new(),
            alternate: None,
            labels: HashMap::new(),
            enclosing: Vec::new(),
            bindings: Vec::new(),
            expanding: Vec::new(),
            expansion: 0,
            span: Span::default(),
            out: Vec::new(),
        }
    }

    pub fn program(&mut self) -> &mut Program {
        &mut self.globals.program
    }

    pub fn is_global(&self) -> bool {
        matches!(self.kind, Some(ProcedureKind::GSubroutine | ProcedureKind::GSubcoroutine))
    }

    /// Records an error, so that the work can go on and find more.
    pub fn recover<T>(&mut self, result: Checked<T>) -> Option<T> {
        result.map_err(|error| self.globals.diagnostics.push(error)).ok()
    }

    pub fn emit(&mut self, kind: StmtKind) {
        self.out.push(kind.at(self.span));
    }

    /// Runs `lower`, and returns what it emits instead of adding that to the current list.
    pub fn capture<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> (Vec<Stmt>, T) {
        let (outer, span) = (std::mem::take(&mut self.out), self.span);
        let result = lower(self);
        self.span = span;
        (std::mem::replace(&mut self.out, outer), result)
    }

    /// Runs `lower` with more names bound.
    pub fn with_bindings<T>(
        &mut self,
        bindings: impl IntoIterator<Item = (&'a str, Expr)>,
        lower: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = self.bindings.len();
        self.bindings.extend(bindings);
        let result = lower(self);
        self.bindings.truncate(outer);
        result
    }

    /// Runs `lower` on the definition of a name, where only these other names are bound.
    pub fn within_definition<T>(
        &mut self,
        name: &'a Name,
        bindings: Vec<(&'a str, Expr)>,
        lower: impl FnOnce(&mut Self) -> Checked<T>,
    ) -> Checked<T> {
        if self.expanding.len() >= limits::PARENTHESES as usize {
            let message =
                format!("definitions refer to one another more than {} deep", limits::PARENTHESES);
            return fail(codes::LIMIT, name.span, message);
        }
        let outer = std::mem::replace(&mut self.bindings, bindings);
        self.expanding.push(&name.text);
        let result = lower(self);
        self.expanding.pop();
        self.bindings = outer;
        result
    }

    /// Computes a value before the current statement, into a new variable.
    pub fn keep(&mut self, name: &str, value: Expr, length: Option<u64>) -> Expr {
        let place = self.temporary(name, value.ty, length);
        self.emit(StmtKind::Assign(place.clone(), value));
        place.load(self.program())
    }

    pub fn temporary(&mut self, name: &str, ty: Type, length: Option<u64>) -> Ref {
        let span = self.span;
        let var = self.program().variables.push(Variable {
            length,
            span,
            ..Variable::local(name, ty, &[])
        });
        Ref { span, ..Ref::whole(var) }
    }

    /// Accounts for the characters of a constant that is copied to the place where it is used.
    pub fn copied(&mut self, value: Constant) -> Checked<Constant> {
        if let Constant::Text(text) = &value {
            self.globals.copied_characters += text.len();
            if self.globals.copied_characters > limits::COPIED_CHARACTERS {
                let message = format!(
                    "the program's character constants come to more than {} MiB",
                    limits::COPIED_CHARACTERS >> 20
                );
                return fail(codes::LIMIT, self.span, message);
            }
        }
        Ok(value)
    }

    pub fn symbol(&mut self, name: &'a Name) -> &mut Symbol<'a> {
        self.symbols
            .entry(&name.text)
            .or_insert_with(|| Symbol { span: name.span, ..Symbol::default() })
    }

    pub fn typing(&mut self, name: &'a Name) -> Checked<Typing> {
        let symbol = self.symbol(name);
        let (declared, span) = (symbol.typing, symbol.span);
        declared.or(self.implicit[usize::from(name.text.as_bytes()[0] - b'a')]).ok_or_else(|| {
            Diagnostic::error(codes::UNTYPED, span, format!("{name} has no type"))
                .help("declare it: the unit has `implicit none`")
        })
    }

    pub fn misused(&mut self, name: &'a Name, wanted: &str) -> Diagnostic {
        let symbol = self.symbol(name);
        let what = match symbol.role {
            Role::Plain if !symbol.lists.is_empty() => "an array",
            Role::Plain if symbol.is_dummy => "an argument",
            Role::Plain => "a variable",
            Role::Result => "the function's result",
            Role::Constant(..) => "a constant",
            Role::Procedure => "a procedure",
            Role::Intrinsic => "an intrinsic procedure",
            Role::StatementFunction(..) => "a statement function",
        };
        let error = Diagnostic::error(
            codes::MISUSED_NAME,
            name.span,
            format!("{name} is {what}, not {wanted}"),
        );
        if symbol.span == name.span { error } else { error.label(symbol.span, "first named here") }
    }

    /// The variable for a name, made at its first use.
    pub fn variable(&mut self, name: &'a Name) -> Checked<VarId> {
        let symbol = self.symbol(name);
        match (&symbol.role, symbol.var) {
            (Role::Plain | Role::Result, Some(var)) => Ok(var),
            (Role::Plain, None) => self.create(name),
            (Role::Result, None) => {
                // The names of a function's entries share their result.
                let typing = self.typing(name)?;
                let var = match self.results.get(&typing) {
                    Some(var) => *var,
                    None => self.create(name)?,
                };
                self.results.insert(typing, var);
                self.symbol(name).var = Some(var);
                Ok(var)
            }
            _ => Err(self.misused(name, "a variable")),
        }
    }

    /// Whether the current entry has this dummy argument; another entry of the unit may be the only one to.
    pub fn is_present(&self, name: &Name) -> bool {
        self.entry.is_none() || self.present.contains(name.text.as_str())
    }

    fn create(&mut self, name: &'a Name) -> Checked<VarId> {
        let Typing { ty, length } = self.typing(name)?;
        let (saves_all, is_present) =
            (self.saves_all, self.symbol(name).is_dummy && self.is_present(name));
        let &mut Symbol { span, lists, is_dummy, is_saved, ref role, .. } = self.symbol(name);
        let is_result = matches!(role, Role::Result);
        let storage = match (is_dummy, is_saved || (saves_all && !is_result)) {
            (true, _) if is_present => Storage::Argument,
            (false, true) => Storage::Saved,
            _ => Storage::Local,
        };
        let var = self.program().variables.push(Variable {
            length,
            storage,
            span,
            ..Variable::local(&name.text, ty, &[])
        });
        self.symbol(name).var = Some(var);
        // Until its bounds are known, and after an error in them, the array has one element.
        self.program()[var].dims =
            lists.iter().flatten().map(|_| Interval::new(1, 1).into()).collect();
        if is_dummy && !is_present {
            self.program()[var].length = length.or((ty == Type::Character).then_some(1));
            return Ok(var);
        }
        if ty == Type::Character && length.is_none() && !is_dummy && !is_result {
            let message =
                format!("{name} cannot have length `*`: it is not an argument or a constant");
            return fail(codes::NOT_CONSTANT, span, message);
        }
        if !lists.is_empty() {
            self.within_definition(name, Vec::new(), |scope| scope.shape(name, var, lists))?;
        }
        Ok(var)
    }

    fn shape(&mut self, name: &'a Name, var: VarId, lists: &'a [Vec<Bounds>]) -> Checked {
        let region = self.region.clone().filter(|region| region.len() == lists[0].len());
        let is_adjustable = self.symbol(name).is_dummy && region.is_none();
        let rank = lists.iter().flatten().count();
        let mut dims = Vec::new();
        for (axis, bounds) in lists.iter().flatten().enumerate() {
            let from_region = region
                .as_ref()
                .and_then(|region| region.get(axis))
                .filter(|_| bounds.upper.is_none());
            let lower = match &bounds.lower {
                Some(lower) => self.bound(lower)?,
                None => Expr::integer(from_region.map_or(1, |interval| interval.first)),
            };
            let upper = match &bounds.upper {
                Some(upper) => Some(self.bound(upper)?),
                None => from_region.map(|interval| Expr::integer(interval.last)),
            };
            let dim = Dim { lower, upper };
            if dim.constant().is_none()
                && !(is_adjustable && (dim.upper.is_some() || axis + 1 == rank))
            {
                return Err(self.bad_bounds(name, &dim, bounds.span, region.is_some()));
            }
            dims.push(dim);
        }
        let variable = Variable { dims, region, ..self.program()[var].clone() };
        let is_fixed = variable.shape().is_some() && variable.element_bytes().is_some();
        if is_fixed && variable.bytes().is_none_or(|bytes| bytes > limits::VARIABLE_BYTES) {
            let message = format!("{name} is larger than {} GiB", limits::VARIABLE_BYTES >> 30);
            return fail(codes::LIMIT, variable.span, message);
        }
        self.program()[var] = variable;
        Ok(())
    }

    fn bound(&mut self, bound: &'a tree::Expr) -> Checked<Expr> {
        let (before, value) = self.capture(|scope| scope.integer(bound));
        let value = value?;
        let is_own = |var: VarId| {
            let variable = &self.globals.program[var];
            let is_dummy =
                self.symbols.get(variable.name.as_str()).is_some_and(|symbol| symbol.is_dummy);
            !is_dummy && !matches!(variable.storage, Storage::Overlaid { .. })
        };
        let is_plain =
            before.is_empty() && !super::expression::has_call(&value) && !value.mentions(is_own);
        match super::constant::evaluate(&value) {
            Some(Constant::Integer(value)) => Ok(Expr::integer(value)),
            _ if is_plain && value.mentions(|_| true) => Ok(value),
            _ => fail(
                codes::NOT_CONSTANT,
                bound.span,
                "a bound is made of constants, arguments and COMMON variables",
            ),
        }
    }

    fn bad_bounds(&self, name: &Name, dim: &Dim, span: Span, is_segment_array: bool) -> Diagnostic {
        if is_segment_array {
            let message = format!("the bounds of the segment array {name} must be constants");
            let error = Diagnostic::error(codes::SEGMENT_DECLARATION, span, message);
            return error.help("write `*` for the region's bounds; a replicated table is declared with two lists, as `t(n)(m)`");
        }
        if dim.upper.is_none() {
            let message =
                "`*` can only be the last bound of an argument, or an axis of a segment array";
            let error = Diagnostic::error(codes::NOT_CONSTANT, span, message);
            return if self.is_global() {
                error.help("a segment array has as many subscripts in its first list as the unit's `region`")
            } else {
                error
            };
        }
        let message = format!(
            "automatic arrays are not supported: {name} is not an argument, so its bounds must be constants"
        );
        Diagnostic::error(codes::NOT_CONSTANT, span, message)
            .help("give it its largest size with a PARAMETER")
    }
}
