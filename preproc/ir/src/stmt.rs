//! Statements.

use crate::{
    Block, Call, Expr, Io, Kernel, Label, Lanes, Op, Pass, Pcast, Ref, Span, VarId, ViewUse,
};

#[derive(Clone, Debug, PartialEq)]
pub struct Stmt {
    pub kind: StmtKind,
    pub span: Span,
}

/// G statements are their plain forms. `exit`, `cycle` and every kind of branch are `If` and `Goto`.
#[derive(Clone, Debug, PartialEq)]
pub enum StmtKind {
    /// The value has the target's type.
    Assign(Ref, Expr),
    If(Expr, Vec<Stmt>, Vec<Stmt>),
    Do(Range, Vec<Stmt>),
    While(Expr, Vec<Stmt>),
    /// Each label stands once in a procedure.
    Label(Label),
    /// To a label in the same list of statements or one around it, within the same block or `Machine`.
    Goto(Label),
    Call(Call),
    Return,
    /// With an integer status or a message.
    Stop(Option<Expr>),
    Io(Box<Io>),
    /// An `!OCL` or `*VOCL` line.
    Tuning(Vec<u8>),
    Pdo(Box<Block>),
    Pcast(Box<Pcast>),

    /// From flattening: the body of the named `gsubroutine`, where the host called it.
    Machine(String, Vec<Stmt>),

    /// From transfer placement: what the next statement does to the views of segment arrays.
    Uses(Vec<ViewUse>),
    /// From transfer placement: starts a transfer.
    Pass(Box<Pass>),
    /// From transfer placement: waits for the transfer with this [`Pass::id`], if it is under way.
    Sync(u32),

    /// From the simulator: reports integer values to its observer under a number. Later stages may delay an event
    /// past other work, but keep events in order and keep their values.
    Event(u32, Vec<Expr>),

    /// From the kernel stage, in place of one or more `Pdo`.
    Kernel(Box<Kernel>),
    /// From the kernel stage, inside a kernel.
    Lanes(Box<Lanes>),
}

/// `var = first, last, step`, all of one integer type. The bounds are evaluated once.
#[derive(Clone, Debug, PartialEq)]
pub struct Range {
    pub var: VarId,
    pub first: Expr,
    pub last: Expr,
    pub step: Expr,
}

impl Range {
    pub fn new(var: VarId, first: Expr, last: Expr) -> Range {
        Range { var, step: Expr::number(1, first.ty), first, last }
    }

    /// How many times the body runs.
    pub fn trips(&self) -> Expr {
        let count =
            (self.last.clone() - self.first.clone() + self.step.clone()) / self.step.clone();
        Expr::binary(Op::Max, count, Expr::integer(0))
    }
}

impl StmtKind {
    pub fn at(self, span: Span) -> Stmt {
        Stmt { kind: self, span }
    }
}

impl Stmt {
    /// A DO nest with the last range outermost.
    pub fn nest(ranges: impl IntoIterator<Item = Range>, body: Vec<Stmt>, span: Span) -> Vec<Stmt> {
        ranges.into_iter().fold(body, |body, range| vec![StmtKind::Do(range, body).at(span)])
    }
}
