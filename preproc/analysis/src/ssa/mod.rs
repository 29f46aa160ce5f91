//! Gated static single assignment, with a version for each state of an array as for each value of a scalar.
//!
//! Nodes, scopes and accesses are numbered in the order of the text, so those of a loop are a range.

mod control;
mod operands;
mod values;

use crate::Summaries;
use crate::forest::{Forest, List};
use crate::linear::{Linear, Symbol, System};
use adetran_ir::{Constant, Interval, Op, Program, Span, Stmt, Storage, Type, VarId};
use cranelift_entity::{PrimaryMap, entity_impl};
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);
entity_impl!(Value, "v");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ScopeId(u32);
entity_impl!(ScopeId, "scope");

/// At least one of the systems holds.
pub type Clause = Vec<System>;

/// One step of a path: a branch taken, or the bounds of a loop.
#[derive(Debug)]
pub struct Condition {
    pub holds: Clause,
    /// Implies that `holds` does not.
    pub fails: Clause,
}

#[derive(Debug)]
pub struct Node {
    pub kind: NodeKind,
    pub ty: Type,
    /// The innermost loop in which the value may change.
    pub scope: ScopeId,
    /// The value in terms of symbols. Nodes of any type that have equal forms have equal values.
    pub form: Linear,
    pub span: Span,
}

#[derive(Debug)]
pub enum NodeKind {
    /// A variable as it is before the statements.
    Entry,
    Unknown,
    /// The index within its loop.
    Index,
    Constant(Constant),
    Apply(Op, Vec<Value>),
    Load {
        array: Value,
        subscripts: Vec<Linear>,
    },
    Store {
        old: Value,
        access: usize,
        value: Value,
    },
    /// Where two paths meet. With a `test`, it alone chooses between them, and the first is where it holds.
    Gamma {
        test: Option<Value>,
        arms: [Value; 2],
        paths: [List; 2],
    },
    /// At the head of a loop. `initial` merges all ways into the loop; `entered` is the one through its head.
    Mu {
        initial: Value,
        entered: Option<Value>,
        next: Option<Value>,
    },
    /// After a loop, which was left with `last`, by a jump or at its end.
    Eta {
        mu: Value,
        last: Value,
        by_jump: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Read,
    Write,
    /// It may write all, some or none.
    MayWrite,
}

#[derive(Debug)]
pub struct Access {
    /// Canonical.
    pub var: VarId,
    /// The variable in the text: another name for `var`, or one that overlaps it.
    pub name: VarId,
    pub mode: Mode,
    pub subscripts: Vec<Linear>,
    /// The version that it finds.
    pub version: Value,
    /// The first node after it.
    pub position: Value,
    /// Accesses with the same number lie in one stretch of assignments, and all or none take place.
    pub straight: usize,
    pub path: List,
    pub scope: ScopeId,
    pub span: Span,
}

/// A loop of any kind, or all the statements.
#[derive(Debug)]
pub struct Scope {
    pub parent: Option<ScopeId>,
    /// Of a DO loop or a parallel range.
    pub counter: Option<Counter>,
    pub mus: BTreeMap<VarId, Value>,
    /// Variables that each iteration finds as they were before the loop.
    pub restored: Vec<VarId>,
    /// Holds throughout the body.
    pub path: List,
    /// The nodes of the body.
    pub nodes: Range<Value>,
    /// The first node after the loop's etas.
    pub after: Value,
    pub accesses: Range<usize>,
    pub uses: Range<usize>,
    /// The last scope within it.
    pub last: ScopeId,
    /// A jump that leaves it.
    pub exit: Option<Span>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Counter {
    pub var: VarId,
    /// Differs between iterations, and grows from each to the next if the step is known.
    pub symbol: Symbol,
    pub index: Linear,
    pub step: Option<i64>,
    /// The lower and the upper bound of `symbol`, if the step is known.
    pub bounds: System,
    /// If jumps leave the loop: the value of `symbol` when it is left in any way.
    pub reached: Option<Symbol>,
}

#[derive(Debug)]
pub struct Ssa<'p> {
    pub program: &'p Program,
    pub summaries: &'p Summaries,
    pub nodes: PrimaryMap<Value, Node>,
    pub scopes: PrimaryMap<ScopeId, Scope>,
    pub accesses: Vec<Access>,
    /// Values that steer control or pick an element, or go to a call or to I/O.
    pub uses: Vec<(Value, Span)>,
    pub paths: Forest<Condition>,
    /// What always holds of a symbol that stands for a quotient, a maximum or the like.
    pub facts: HashMap<Value, Clause>,
    pub histories: BTreeMap<VarId, History>,
    /// The outermost and innermost scope of each loop or block, by the address of its statement.
    loops: HashMap<usize, (ScopeId, ScopeId)>,
}

/// Of one canonical variable.
#[derive(Debug, Default)]
pub struct History {
    slot: usize,
    /// The first is its entry.
    pub versions: Vec<Value>,
    pub accesses: Vec<usize>,
    /// Once the statements are left, unless they never are.
    pub exit: Option<Value>,
}

impl Ssa<'_> {
    pub const ALL: ScopeId = ScopeId(0);

    pub fn scopes_of(&self, stmt: &Stmt) -> Option<(ScopeId, ScopeId)> {
        self.loops.get(&std::ptr::from_ref(stmt).addr()).copied()
    }

    pub fn encloses(&self, outer: ScopeId, inner: ScopeId) -> bool {
        (outer..=self.scopes[outer].last).contains(&inner)
    }

    pub fn varies_in(&self, value: Value, scope: ScopeId) -> bool {
        self.encloses(scope, self.nodes[value].scope)
    }

    pub fn symbol_varies_in(&self, symbol: Symbol, scope: ScopeId) -> bool {
        matches!(symbol, Symbol::Value(value) if self.varies_in(value, scope))
    }

    /// The scope and those around it, innermost first.
    pub fn outwards(&self, scope: ScopeId) -> impl Iterator<Item = ScopeId> {
        std::iter::successors(Some(scope), |scope| self.scopes[*scope].parent)
    }

    /// The accesses to a variable within a scope.
    pub fn accesses_in(&self, var: VarId, scope: ScopeId) -> impl Iterator<Item = &Access> {
        let all = self.histories.get(&var).map_or(&[][..], |history| &history.accesses);
        let Range { start, end } = self.scopes[scope].accesses;
        let [first, end] = [start, end].map(|limit| all.partition_point(|number| *number < limit));
        all[first..end].iter().map(|number| &self.accesses[*number])
    }

    /// The bounds that subscripts are taken to respect. Those of an argument are often declared too small.
    pub fn limits(&self, var: VarId) -> Vec<Interval> {
        let variable = &self.program[var];
        let trusted = variable.storage != Storage::Argument || variable.is_segment_array();
        variable.shape().filter(|_| trusted).unwrap_or_default()
    }

    /// The version that one iteration hands to the next.
    pub fn next(&self, mu: Value) -> Option<Value> {
        if let NodeKind::Mu { next, .. } = self.nodes[mu].kind { next } else { None }
    }

    /// Looks through assignments to scalars.
    pub fn source(&self, mut value: Value) -> Value {
        while let NodeKind::Store { access, value: stored, .. } = self.nodes[value].kind
            && self.replaces(access)
        {
            value = stored;
        }
        value
    }

    /// Whether the access leaves nothing of the old version.
    pub fn replaces(&self, access: usize) -> bool {
        self.accesses[access].mode == Mode::Write && self.accesses[access].subscripts.is_empty()
    }
}
