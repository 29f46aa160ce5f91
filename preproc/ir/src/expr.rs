//! Expressions. Every conversion is explicit, and the shape of the tree is the order of evaluation.

use crate::{Constant, Float, ProcId, Program, Span, Type, VarId};
use std::hash::{Hash, Hasher};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Expr {
    pub kind: ExprKind,
    pub ty: Type,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ExprKind {
    Constant(Constant),
    Load(Ref),
    Apply(Op, Vec<Expr>),
    Call(Box<Call>),
}

/// A scalar, an element or a substring; as an argument or an I/O item, also a whole array.
/// Two references are equal whatever their spans and marks.
#[derive(Clone, Debug)]
pub struct Ref {
    pub var: VarId,
    /// Integers of any kind: one for each dimension, or none.
    pub subscripts: Vec<Expr>,
    /// The first and last character.
    pub substring: Option<Box<[Expr; 2]>>,
    /// Bit `d` is set if slashes mark subscript `d` as parallel.
    pub marks: u8,
    pub span: Span,
}

/// Operators and intrinsic functions. Operands have the result's type unless stated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Op {
    Add,
    Subtract,
    Multiply,
    Divide,
    /// The exponent has the result's type or is an integer.
    Power,
    Negate,
    /// Comparisons take two operands of one type; character operands may differ in length.
    Equal,
    NotEqual,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    /// `And` and `Or` do not evaluate a second operand that cannot change the result.
    And,
    Or,
    Not,
    Eqv,
    Neqv,
    /// (condition, if true, if false). Both values may be evaluated.
    Select,
    /// To the result's type, as assignment does.
    Convert,
    /// The bits of a real as an integer of the same size, or the reverse.
    Reinterpret,
    /// Of a complex operand it is real.
    Abs,
    Sign,
    Dim,
    Mod,
    /// `Min` and `Max` take two operands.
    Min,
    Max,
    /// `aint`.
    Truncate,
    /// `anint`; `nint` is its conversion.
    Round,
    Sqrt,
    Exp,
    Log,
    Log10,
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Atan2,
    Sinh,
    Cosh,
    Tanh,
    Erf,
    Erfc,
    /// From two reals of the result's kind. The real part is a `Convert`.
    MakeComplex,
    Imaginary,
    Conjugate,
    BitAnd,
    BitOr,
    BitXor,
    BitNot,
    /// `ishft`: left, or logically right by a negative count. The other bit intrinsics are built from these.
    Shift,
    Concatenate,
    Len,
    LenTrim,
    /// `index`.
    Position,
    Char,
    Ichar,
    /// Seconds as a `Real(8)`, behind `cpu_time`; no operands.
    CpuTime,
    /// Nanoseconds as an `Integer(8)`, behind `system_clock`; no operands.
    WallClock,
    /// (subscript, lower, upper), with the value of the subscript: what is left of the bounds of this dummy array
    /// once its procedure is inlined. Only targets that check bounds evaluate the last two.
    InBounds(VarId),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Call {
    pub callee: Callee,
    pub arguments: Vec<Argument>,
    /// Of a character result, as the caller declares it.
    pub length: Option<u64>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Callee {
    Defined(ProcId),
    Dummy(VarId),
    /// In none of the sources.
    External(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Argument {
    /// Passed in a temporary.
    Value(Expr),
    /// Passed by reference; an element also stands for those that follow it.
    Place(Ref),
    /// `u(2:n-1,/j/)(:)`. The reference names the first element. Each of `extents` is a dimension that the
    /// section runs along, with its last subscript.
    Section {
        start: Ref,
        extents: Vec<(usize, Expr)>,
    },
    Procedure(Callee),
}

impl Ref {
    pub fn whole(var: VarId) -> Ref {
        Ref::element(var, Vec::new())
    }

    pub fn element(var: VarId, subscripts: Vec<Expr>) -> Ref {
        Ref { var, subscripts, substring: None, marks: 0, span: Span::default() }
    }

    pub fn load(self, program: &Program) -> Expr {
        Expr { ty: program[self.var].ty, kind: ExprKind::Load(self) }
    }
}

impl PartialEq for Ref {
    fn eq(&self, other: &Ref) -> bool {
        (self.var, &self.subscripts, &self.substring)
            == (other.var, &other.subscripts, &other.substring)
    }
}

impl Eq for Ref {}

impl Hash for Ref {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.var, &self.subscripts, &self.substring).hash(state);
    }
}

impl Expr {
    pub fn constant(value: Constant, ty: Type) -> Expr {
        Expr { kind: ExprKind::Constant(value), ty }
    }

    /// Of the default kind if it fits.
    pub fn integer(value: i64) -> Expr {
        Expr::constant(
            Constant::Integer(value),
            if i32::try_from(value).is_ok() { Type::INTEGER } else { Type::LONG },
        )
    }

    pub fn logical(value: bool) -> Expr {
        Expr::constant(Constant::Logical(value), Type::LOGICAL)
    }

    /// A whole number in any type. As a logical, 0 is false; as a character, any is the empty text.
    pub fn number(value: i64, ty: Type) -> Expr {
        let real = Float::new(value as f64);
        let value = match ty {
            Type::Integer(_) => Constant::Integer(value),
            Type::Real(_) => Constant::Real(real),
            Type::Complex(_) => Constant::Complex(real, Float::new(0.0)),
            Type::Logical(_) => Constant::Logical(value != 0),
            Type::Character => Constant::Text(Vec::new()),
        };
        Expr::constant(value, ty)
    }

    pub fn variable(var: VarId, program: &Program) -> Expr {
        Ref::whole(var).load(program)
    }

    pub fn apply(op: Op, operands: Vec<Expr>, ty: Type) -> Expr {
        Expr { kind: ExprKind::Apply(op, operands), ty }
    }

    pub fn as_integer(&self) -> Option<i64> {
        if let ExprKind::Constant(Constant::Integer(value)) = self.kind {
            Some(value)
        } else {
            None
        }
    }

    pub fn as_logical(&self) -> Option<bool> {
        if let ExprKind::Constant(Constant::Logical(value)) = self.kind {
            Some(value)
        } else {
            None
        }
    }

    /// The variable, if the expression is nothing but a scalar.
    pub fn as_variable(&self) -> Option<VarId> {
        match &self.kind {
            ExprKind::Load(Ref { var, subscripts, substring: None, .. })
                if subscripts.is_empty() =>
            {
                Some(*var)
            }
            _ => None,
        }
    }
}

impl Op {
    pub fn is_comparison(self) -> bool {
        matches!(
            self,
            Op::Equal | Op::NotEqual | Op::Less | Op::LessEqual | Op::Greater | Op::GreaterEqual
        )
    }
}
