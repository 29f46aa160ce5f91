//! Types, constants and index intervals.

/// A Fortran type. The number is the kind: the bytes of a value, or of one part of a complex value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Type {
    Integer(u8),
    Real(u8),
    Complex(u8),
    Logical(u8),
    /// The length belongs to the variable or the value.
    Character,
}

impl Type {
    pub const INTEGER: Type = Type::Integer(4);
    pub const LONG: Type = Type::Integer(8);
    pub const DOUBLE: Type = Type::Real(8);
    pub const LOGICAL: Type = Type::Logical(4);

    /// The bytes of one value, or of one character.
    pub fn bytes(self) -> u64 {
        match self {
            Type::Integer(kind) | Type::Real(kind) | Type::Logical(kind) => kind.into(),
            Type::Complex(kind) => 2 * u64::from(kind),
            Type::Character => 1,
        }
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Type::Integer(_))
    }

    /// Whether arithmetic on this type rounds.
    pub fn is_floating(self) -> bool {
        matches!(self, Type::Real(_) | Type::Complex(_))
    }
}

/// A real number that compares and hashes by its bits. A `Real(4)` constant is already rounded to `f32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Float(u64);

impl Float {
    pub fn new(value: f64) -> Self {
        Float(value.to_bits())
    }

    pub fn get(self) -> f64 {
        f64::from_bits(self.0)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Constant {
    Integer(i64),
    Real(Float),
    Complex(Float, Float),
    Logical(bool),
    /// Any bytes, in no particular encoding.
    Text(Vec<u8>),
}

/// The indices `first..=last`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Interval {
    pub first: i64,
    pub last: i64,
}

impl Interval {
    pub const fn new(first: i64, last: i64) -> Self {
        Interval { first, last }
    }

    pub fn len(self) -> u64 {
        if self.is_empty() { 0 } else { self.last.abs_diff(self.first).saturating_add(1) }
    }

    pub fn is_empty(self) -> bool {
        self.last < self.first
    }

    pub fn covers(self, other: Interval) -> bool {
        other.is_empty() || (self.first <= other.first && other.last <= self.last)
    }

    pub fn intersect(self, other: Interval) -> Interval {
        Interval::new(self.first.max(other.first), self.last.min(other.last))
    }

    pub fn hull(self, other: Interval) -> Interval {
        Interval::new(self.first.min(other.first), self.last.max(other.last))
    }
}

/// A box of array elements: one interval for each dimension, components included.
pub type Section = Vec<Interval>;
