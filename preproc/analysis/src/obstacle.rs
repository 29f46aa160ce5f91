//! What keeps the iterations of a loop, or the segments of a block, from running side by side.

use crate::Flaw;
use adetran_ir::{Program, Span, VarId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Obstacle {
    pub cause: Cause,
    /// Where it shows: the write, the jump or the statement.
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// An iteration may read, at `read`, what an earlier one wrote.
    Carried {
        var: VarId,
        read: Span,
    },
    /// The same, where the variable is computed from its own old value.
    NotReduction {
        var: VarId,
        flaw: Flaw,
        at: Span,
    },
    /// Several iterations write an element that is read at `read`, and the last need not be among them.
    LastValue {
        var: VarId,
        other_write: Span,
        read: Span,
    },
    /// The loop also uses the storage under another layout.
    Overlaid {
        var: VarId,
        other: VarId,
        at: Span,
    },
    /// It would need a copy for each iteration, and its size is not a constant.
    UnknownSize {
        var: VarId,
    },
    Jump,
    Io,
    Clock,
    Stop,
}

impl Cause {
    fn variable_mut(&mut self) -> Option<&mut VarId> {
        match self {
            Cause::Carried { var, .. }
            | Cause::NotReduction { var, .. }
            | Cause::LastValue { var, .. }
            | Cause::Overlaid { var, .. }
            | Cause::UnknownSize { var } => Some(var),
            Cause::Jump | Cause::Io | Cause::Clock | Cause::Stop => None,
        }
    }
}

impl Obstacle {
    pub fn variable(mut self) -> Option<VarId> {
        self.cause.variable_mut().copied()
    }

    /// The same, with another name for its variable.
    pub fn about(mut self, name: VarId) -> Obstacle {
        if let Some(var) = self.cause.variable_mut() {
            *var = name;
        }
        self
    }

    /// One clause that names the variable and both accesses; `place` words a span, as in "line 12".
    pub fn describe(&self, program: &Program, place: &dyn Fn(Span) -> String) -> String {
        let name = self.variable().map_or("", |var| &program[var].name);
        let here = place(self.span);
        match self.cause {
            Cause::Carried { read, .. } => {
                format!(
                    "`{name}` is written at {here}, and a later iteration may read that value at {}",
                    place(read)
                )
            }
            Cause::NotReduction { flaw, at, .. } => format!(
                "`{name}` is written at {here} and carried to the next iteration, and is no reduction: at {} {}",
                place(at),
                flaw.describe()
            ),
            Cause::LastValue { other_write, read, .. } => format!(
                "different iterations may write `{name}` at {here} and {}, and which was last matters at {}",
                place(other_write),
                place(read)
            ),
            Cause::Overlaid { other, at, .. } => format!(
                "`{name}`, written at {here}, shares storage with `{}`, used at {}",
                program[other].name,
                place(at)
            ),
            Cause::UnknownSize { .. } => {
                format!(
                    "each iteration needs its own `{name}`, written at {here}, whose size is not a constant"
                )
            }
            Cause::Jump => format!("the jump at {here} leaves the loop"),
            Cause::Io => format!("there is input or output at {here}"),
            Cause::Clock => format!("a clock is read at {here}"),
            Cause::Stop => format!("the program may stop at {here}"),
        }
    }
}

impl Flaw {
    pub fn describe(self) -> &'static str {
        match self {
            Flaw::Observed => "its running value is used",
            Flaw::Replaced => "its old value may be replaced",
            Flaw::MixedOperators => "a second operator updates it",
            Flaw::Operator => "its old value goes through an operation whose order matters",
            Flaw::Truncated => "each step is converted to another type",
            Flaw::Repeated => "its old value enters more than once",
            Flaw::OtherElement => "one element is computed from another",
        }
    }
}
