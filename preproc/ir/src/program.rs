//! Programs, procedures and variables.

use crate::{Constant, Expr, Interval, Section, Span, Stmt, Type};
use cranelift_entity::{PrimaryMap, entity_impl};
use std::ops::{Index, IndexMut};

macro_rules! ids {
    ($($name:ident $prefix:literal),+) => {$(
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(u32);
        entity_impl!($name, $prefix);
    )+};
}
ids!(VarId "var", ProcId "proc", AreaId "area", Label "label");

#[derive(Clone, Debug, Default)]
pub struct Program {
    pub procedures: PrimaryMap<ProcId, Procedure>,
    /// The variables of all procedures. Any procedure may use any variable that is not another's argument.
    pub variables: PrimaryMap<VarId, Variable>,
    pub areas: PrimaryMap<AreaId, Area>,
    /// The number that the user gave each label, if any.
    pub labels: PrimaryMap<Label, Option<u32>>,
}

/// Each ENTRY is a procedure of its own, and a subroutine with alternate returns is an integer function.
#[derive(Clone, Debug)]
pub struct Procedure {
    /// In lower case, like every name.
    pub name: String,
    pub kind: ProcedureKind,
    pub parameters: Vec<VarId>,
    /// Where a function leaves its value.
    pub result: Option<VarId>,
    pub body: Vec<Stmt>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProcedureKind {
    Main,
    /// A `subroutine` or `function`; it runs in the layer of its caller.
    Plain,
    /// An `lsubroutine` or `lfunction`.
    Local,
    GSubroutine,
    GSubcoroutine,
}

#[derive(Clone, Debug)]
pub struct Variable {
    /// Not unique: printers make it so.
    pub name: String,
    pub ty: Type,
    /// Of a character variable; `None` there means `*(*)`.
    pub length: Option<u64>,
    /// Both subscript lists as one, first subscript fastest; empty for a scalar.
    pub dims: Vec<Dim>,
    pub storage: Storage,
    /// DATA, in order of elements. Whatever it leaves out starts as zero.
    pub initial: Vec<Initial>,
    /// Of a segment array. Its first `region.len()` dimensions are axes, and the rest are components.
    pub region: Option<Section>,
    pub span: Span,
}

/// Only arguments have bounds that are not constants. Those are evaluated once, on entry.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dim {
    pub lower: Expr,
    /// `None` is an assumed size.
    pub upper: Option<Expr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// A procedure's own. Nothing may rely on its value from one call to the next.
    Local,
    /// Keeps its value for the whole run: SAVE or DATA.
    Saved,
    /// In COMMON or an EQUIVALENCE, `offset` bytes into the area, which lasts for the whole run.
    Overlaid {
        area: AreaId,
        offset: u64,
    },
    Argument,
    /// A dummy procedure.
    ProcedureArgument,
}

/// Storage that several variables share.
#[derive(Clone, Debug)]
pub struct Area {
    /// The name of the COMMON block, empty for blank COMMON; `None` for an EQUIVALENCE of locals.
    pub common: Option<String>,
    pub bytes: u64,
}

/// `count` elements from number `start`, counted from 0, hold `value`, which has the variable's type and length.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Initial {
    pub start: u64,
    pub count: u64,
    pub value: Constant,
}

impl Dim {
    pub fn constant(&self) -> Option<Interval> {
        Some(Interval::new(self.lower.as_integer()?, self.upper.as_ref()?.as_integer()?))
    }
}

impl From<Interval> for Dim {
    fn from(bounds: Interval) -> Dim {
        Dim { lower: Expr::integer(bounds.first), upper: Some(Expr::integer(bounds.last)) }
    }
}

impl Variable {
    /// A variable of the compiler's own.
    pub fn local(name: impl Into<String>, ty: Type, shape: &[Interval]) -> Self {
        Variable {
            name: name.into(),
            ty,
            length: None,
            dims: shape.iter().copied().map(Dim::from).collect(),
            storage: Storage::Local,
            initial: Vec::new(),
            region: None,
            span: Span::default(),
        }
    }

    pub fn is_array(&self) -> bool {
        !self.dims.is_empty()
    }

    pub fn is_segment_array(&self) -> bool {
        self.region.is_some()
    }

    /// The declared bounds, if they are constants.
    pub fn shape(&self) -> Option<Section> {
        self.dims.iter().map(Dim::constant).collect()
    }

    pub fn elements(&self) -> Option<u64> {
        self.dims.iter().try_fold(1, |count: u64, dim| count.checked_mul(dim.constant()?.len()))
    }

    pub fn element_bytes(&self) -> Option<u64> {
        if self.ty == Type::Character { self.length } else { Some(self.ty.bytes()) }
    }

    pub fn bytes(&self) -> Option<u64> {
        self.elements()?.checked_mul(self.element_bytes()?)
    }
}

impl Program {
    pub fn main(&self) -> Option<ProcId> {
        self.procedures
            .iter()
            .find(|(_, procedure)| procedure.kind == ProcedureKind::Main)
            .map(|(id, _)| id)
    }

    pub fn new_scalar(&mut self, name: impl Into<String>, ty: Type) -> VarId {
        self.variables.push(Variable::local(name, ty, &[]))
    }

    pub fn new_label(&mut self) -> Label {
        self.labels.push(None)
    }

    /// Whether two variables are the same or are laid over one another. Arguments are taken not to be.
    pub fn overlap(&self, a: VarId, b: VarId) -> bool {
        let extent = |var: VarId| match self[var].storage {
            Storage::Overlaid { area, offset } => Some((area, offset, offset + self[var].bytes()?)),
            _ => None,
        };
        a == b
            || extent(a).zip(extent(b)).is_some_and(|(a, b)| a.0 == b.0 && a.1 < b.2 && b.1 < a.2)
    }

    /// Rewrites each procedure's body in turn, with the rest of the program at hand.
    pub fn rewrite_bodies(&mut self, mut rewrite: impl FnMut(&mut Program, &mut Vec<Stmt>)) {
        for id in self.procedures.keys() {
            let mut body = std::mem::take(&mut self[id].body);
            rewrite(self, &mut body);
            self[id].body = body;
        }
    }
}

macro_rules! index_by {
    ($id:ty, $table:ident, $item:ty) => {
        impl Index<$id> for Program {
            type Output = $item;
            fn index(&self, id: $id) -> &$item {
                &self.$table[id]
            }
        }
        impl IndexMut<$id> for Program {
            fn index_mut(&mut self, id: $id) -> &mut $item {
                &mut self.$table[id]
            }
        }
    };
}
index_by!(VarId, variables, Variable);
index_by!(ProcId, procedures, Procedure);
index_by!(AreaId, areas, Area);
