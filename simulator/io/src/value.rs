//! Items as they lie in memory.

/// The type of an item, whose bytes are in the machine's own order.
/// The number is the kind: 1, 2, 4 or 8, and for reals 4 or 8.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Integer(u8),
    Real(u8),
    Complex(u8),
    Logical(u8),
    /// With the length of one item.
    Character(usize),
}

impl Type {
    pub fn bytes(self) -> usize {
        match self {
            Type::Integer(kind) | Type::Real(kind) | Type::Logical(kind) => kind.into(),
            Type::Complex(kind) => 2 * usize::from(kind),
            Type::Character(length) => length,
        }
    }

    pub(crate) fn description(self) -> &'static str {
        match self {
            Type::Integer(_) => "an integer",
            Type::Real(_) => "a real number",
            Type::Complex(_) => "a complex number",
            Type::Logical(_) => "a logical value",
            Type::Character(_) => "text",
        }
    }

    /// What one edit descriptor handles.
    pub(crate) fn part(self) -> Type {
        if let Type::Complex(kind) = self { Type::Real(kind) } else { self }
    }

    /// Where each item lies in a run of `length` bytes. Text of no length is one item.
    pub(crate) fn items(self, length: usize) -> impl Iterator<Item = std::ops::Range<usize>> {
        let size = self.bytes();
        (0..length.checked_div(size).unwrap_or(1)).map(move |item| item * size..(item + 1) * size)
    }
}

/// Where the `length` least significant bytes of a 64-bit word lie.
fn low_bytes(length: usize) -> std::ops::Range<usize> {
    if cfg!(target_endian = "little") { 0..length } else { 8 - length..8 }
}

pub(crate) fn load_bits(item: &[u8]) -> u64 {
    let mut word = [0; 8];
    word[low_bytes(item.len())].copy_from_slice(item);
    u64::from_ne_bytes(word)
}

pub(crate) fn store_bits(item: &mut [u8], bits: u64) {
    item.copy_from_slice(&bits.to_ne_bytes()[low_bytes(item.len())]);
}

pub(crate) fn load_integer(item: &[u8]) -> i64 {
    let unused = 64 - 8 * item.len();
    (load_bits(item) << unused).cast_signed() >> unused
}

pub(crate) fn load_real(item: &[u8]) -> f64 {
    let bits = load_bits(item);
    if item.len() == 4 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
}

/// As character assignment does.
pub(crate) fn store_text(item: &mut [u8], text: &[u8]) {
    let (head, tail) = item.split_at_mut(text.len().min(item.len()));
    head.copy_from_slice(&text[..head.len()]);
    tail.fill(b' ');
}
