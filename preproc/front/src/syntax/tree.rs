//! The syntax of one statement.

use adetran_ir::{Op, ProcedureKind, Span, Type, Verb};

#[derive(Clone, Debug)]
pub struct Name {
    pub text: String,
    pub span: Span,
}

impl std::fmt::Display for Name {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "`{}`", self.text)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Label {
    pub number: u32,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
    /// The operations on the longest path down from here.
    pub height: u32,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    /// With its kind suffix.
    Literal(Literal, Option<Box<Expr>>),
    Complex(Box<[Expr; 2]>),
    Reference(Reference),
    /// In parentheses, or after a plus sign.
    Enclosed(Box<Expr>),
    Unary(Op, Box<Expr>),
    Binary(Op, Box<[Expr; 2]>),
}

#[derive(Clone, Debug)]
pub enum Literal {
    /// `None` if it does not fit in 64 bits.
    Integer(Option<i64>),
    /// The exponent letter in `digits` is always `e`.
    Real {
        digits: String,
        is_double: bool,
    },
    /// Binary, octal or hexadecimal digits, which take their type from where they stand.
    Bits(u64),
    Logical(bool),
    Text(Vec<u8>),
    Hollerith(Vec<u8>),
}

/// A name with any lists in parentheses: a variable, an element, a substring, a section or a call.
#[derive(Clone, Debug)]
pub struct Reference {
    pub name: Name,
    pub lists: Vec<Vec<Subscript>>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Subscript {
    pub kind: SubscriptKind,
    /// Has a slash before or after it.
    pub is_marked: bool,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum SubscriptKind {
    Value(Expr),
    Range(Option<Expr>, Option<Expr>),
    Keyword(Name, Expr),
    /// An alternate return.
    Label(Label),
}

impl Expr {
    pub fn as_reference(&self) -> Option<&Reference> {
        if let ExprKind::Reference(reference) = &self.kind { Some(reference) } else { None }
    }

    pub fn as_name(&self) -> Option<&Name> {
        self.as_reference()
            .filter(|reference| reference.lists.is_empty())
            .map(|reference| &reference.name)
    }

    /// How often a name stands in it.
    pub fn mentions(&self, name: &Name) -> usize {
        match &self.kind {
            ExprKind::Literal(..) => 0,
            ExprKind::Enclosed(operand) | ExprKind::Unary(_, operand) => operand.mentions(name),
            ExprKind::Complex(pair) | ExprKind::Binary(_, pair) => {
                pair[0].mentions(name) + pair[1].mentions(name)
            }
            ExprKind::Reference(reference) => {
                let inner = reference.lists.iter().flatten().flat_map(Subscript::parts);
                usize::from(reference.name.text == name.text)
                    + inner.map(|part| part.mentions(name)).sum::<usize>()
            }
        }
    }

    pub fn as_bits(&self) -> Option<u64> {
        if let ExprKind::Literal(Literal::Bits(bits), _) = self.kind { Some(bits) } else { None }
    }

    pub fn as_label(&self) -> Option<Label> {
        let ExprKind::Literal(Literal::Integer(Some(number)), None) = self.kind else {
            return None;
        };
        Some(Label { number: number.try_into().ok()?, span: self.span })
    }
}

impl Subscript {
    pub fn parts(&self) -> impl Iterator<Item = &Expr> {
        let parts = match &self.kind {
            SubscriptKind::Value(value) | SubscriptKind::Keyword(_, value) => [Some(value), None],
            SubscriptKind::Range(first, last) => [first.as_ref(), last.as_ref()],
            SubscriptKind::Label(_) => [None, None],
        };
        parts.into_iter().flatten()
    }

    pub fn as_value(&self) -> Option<&Expr> {
        if let SubscriptKind::Value(value) = &self.kind { Some(value) } else { None }
    }
}

#[derive(Debug)]
pub struct Statement {
    pub label: Option<Label>,
    pub kind: Kind,
    /// Written in its G form, as `gdo` or `gcall`.
    pub is_global: bool,
    /// Without the label.
    pub span: Span,
}

#[derive(Debug)]
pub enum Kind {
    /// Its error has been reported.
    Invalid,
    Header(Header),
    Entry(Header),
    End,
    Declaration(Declaration),
    Data(Vec<DataSet>),
    /// With its parentheses.
    Format(Vec<u8>),
    Tuning(Vec<u8>),
    Action(Action),
    IfThen(Condition),
    ElseIf(Condition),
    Else,
    EndIf,
    /// With the label of its last statement.
    Do(Option<Label>, Loop),
    EndDo,
    Pdo(Vec<Range>),
    Pcast(Vec<Range>),
    Private(Vec<Name>),
    Pend,
}

#[derive(Debug)]
pub struct Header {
    pub name: Name,
    /// `None` for BLOCK DATA.
    pub kind: Option<ProcedureKind>,
    pub is_function: bool,
    pub result: Option<TypeSpec>,
    /// `None` is the `*` of an alternate return.
    pub parameters: Vec<Option<Name>>,
}

#[derive(Debug)]
pub enum Declaration {
    Typed(TypeSpec, Attributes, Vec<Entity>),
    Dimension(Vec<Entity>),
    /// Blank COMMON has an empty name.
    Common(Vec<(String, Vec<Entity>)>),
    Equivalence(Vec<Vec<Reference>>),
    /// Empty for `implicit none`.
    Implicit(Vec<(TypeSpec, Vec<(u8, u8)>)>),
    Parameter(Vec<(Name, Expr)>),
    External(Vec<Name>),
    Intrinsic(Vec<Name>),
    /// `None` saves everything. COMMON blocks, which always last, are left out.
    Save(Option<Vec<Name>>),
    Region(Vec<Bounds>),
}

#[derive(Clone, Debug)]
pub struct TypeSpec {
    /// Of the default kind for its keyword.
    pub base: Type,
    pub size: Option<Size>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Size {
    /// After a `*`: bytes, or characters.
    Bytes(Expr),
    /// In parentheses: a kind, or characters.
    Kind(Expr),
    Assumed,
}

#[derive(Debug, Default)]
pub struct Attributes {
    pub is_parameter: bool,
    pub is_saved: bool,
    pub is_external: bool,
    pub lists: Vec<Vec<Bounds>>,
}

#[derive(Debug)]
pub struct Entity {
    pub name: Name,
    pub lists: Vec<Vec<Bounds>>,
    pub size: Option<Size>,
    pub initializer: Option<Initializer>,
}

#[derive(Debug)]
pub enum Initializer {
    /// `= value`.
    Every(Expr),
    /// `/values/`.
    Data(Vec<DataValue>),
}

#[derive(Debug)]
pub struct Bounds {
    pub lower: Option<Expr>,
    /// `None` is `*`.
    pub upper: Option<Expr>,
    pub span: Span,
}

#[derive(Debug)]
pub struct DataSet {
    pub targets: Vec<Item>,
    pub values: Vec<DataValue>,
}

#[derive(Debug)]
pub struct DataValue {
    pub repeat: Option<Expr>,
    pub value: Expr,
}

/// What a logical IF may hold, and the logical IF itself.
#[derive(Debug)]
pub enum Action {
    /// Or the definition of a statement function.
    Assignment(Reference, Expr),
    Assign(Label, Name),
    Continue,
    Goto(Label),
    ComputedGoto(Vec<Label>, Expr),
    AssignedGoto(Name, Option<Vec<Label>>),
    ArithmeticIf(Expr, [Label; 3]),
    If(Condition, Box<Statement>),
    Call(Reference),
    Return(Option<Expr>),
    Stop(Option<Expr>),
    Pause(Option<Expr>),
    Exit,
    Cycle,
    Io(Verb, Vec<Specifier>, Vec<Item>),
}

#[derive(Debug)]
pub struct Condition {
    /// `And` for `ifall` and `Or` for `ifany`, with their ranges.
    pub over: Option<(Op, Vec<Range>)>,
    pub test: Expr,
}

#[derive(Debug)]
pub enum Loop {
    Counted(Box<Range>),
    While(Expr),
    Forever,
}

#[derive(Debug)]
pub struct Range {
    pub index: Name,
    pub first: Expr,
    pub last: Expr,
    pub step: Option<Expr>,
}

#[derive(Debug)]
pub struct Specifier {
    /// Supplied by the parser for a unit or a format that is known by its position.
    pub keyword: Name,
    /// `None` is `*`.
    pub value: Option<Expr>,
}

/// Of an I/O list or a DATA statement.
#[derive(Debug)]
pub enum Item {
    Value(Expr),
    Loop(Vec<Item>, Box<Range>),
}
