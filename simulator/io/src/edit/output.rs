//! Integers and logical values as text, and the fitting of text to a field.

use crate::value::load_bits;

pub(crate) fn sign(text: &mut Vec<u8>, negative: bool, plus_signs: bool) {
    if negative {
        text.push(b'-');
    } else if plus_signs {
        text.push(b'+');
    }
}

pub(crate) fn integer(text: &mut Vec<u8>, value: i64, least_digits: usize, plus_signs: bool) {
    if value != 0 || least_digits > 0 {
        sign(text, value < 0, plus_signs);
        digits(text, value.unsigned_abs(), 10, least_digits);
    }
}

pub(crate) fn digits(text: &mut Vec<u8>, mut value: u64, radix: u32, least_digits: usize) {
    let start = text.len();
    while value > 0 || text.len() - start < least_digits {
        text.push(b"0123456789ABCDEF"[(value % u64::from(radix)) as usize]);
        value /= u64::from(radix);
    }
    text[start..].reverse();
}

pub(crate) fn logical(item: &[u8]) -> u8 {
    if load_bits(item) == 0 { b'F' } else { b'T' }
}

/// Moves the text to the right of a field, or stars the field if it is too narrow. Returns whether it fits.
pub(crate) fn justify(text: &mut Vec<u8>, width: usize) -> bool {
    let length = text.len();
    let width = if width == 0 { length.max(1) } else { width };
    if length > width {
        star(text, width);
    } else {
        text.resize(width, b' ');
        text.rotate_left(length);
    }
    length <= width
}

pub(crate) fn star(text: &mut Vec<u8>, width: usize) {
    text.clear();
    text.resize(width, b'*');
}
