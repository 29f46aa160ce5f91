//! Reads numbers and logical values from fields.

use super::Modes;
use crate::error::excerpt;
use crate::value::store_bits;
use crate::{Error, Result};

/// The field without its blanks, or with zeros for those that do not lead.
fn characters(field: &[u8], modes: Modes) -> impl Iterator<Item = u8> {
    field.trim_ascii_start().iter().filter_map(move |&byte| match byte {
        b' ' => modes.blanks_are_zeros.then_some(b'0'),
        _ => Some(byte.to_ascii_uppercase()),
    })
}

fn is_sign(byte: &u8) -> bool {
    matches!(byte, b'+' | b'-')
}

pub(crate) fn integer(field: &[u8], radix: u32, modes: Modes, item: &mut [u8]) -> Result<()> {
    let bad = || Error::bad_value(field, "an integer");
    let too_large = || Error::Overflow(excerpt(field.trim_ascii()));
    if matches!(field.trim_ascii_start(), [b'+' | b'-']) {
        return Err(bad());
    }
    let mut characters = characters(field, modes).peekable();
    let negative = characters.next_if(is_sign) == Some(b'-');
    let magnitude = characters.try_fold(0, |value: u64, byte| {
        let digit = char::from(byte).to_digit(radix).ok_or_else(bad)?;
        let shifted = value.checked_mul(radix.into());
        shifted.and_then(|value| value.checked_add(digit.into())).ok_or_else(too_large)
    })?;
    let all_ones = u64::MAX >> (64 - 8 * item.len());
    if magnitude > if radix == 10 { all_ones / 2 + u64::from(negative) } else { all_ones } {
        return Err(too_large());
    }
    store_bits(item, if negative { magnitude.wrapping_neg() } else { magnitude });
    Ok(())
}

/// `decimals` digits are a fraction if the field has no point.
pub(crate) fn real(field: &[u8], decimals: usize, modes: Modes, item: &mut [u8]) -> Result<()> {
    let bits = normalize_real(field, decimals, modes).and_then(|text| match item.len() {
        4 => text.parse::<f32>().ok().map(|value| value.to_bits().into()),
        _ => text.parse::<f64>().ok().map(f64::to_bits),
    });
    store_bits(item, bits.ok_or_else(|| Error::bad_value(field, "a real number"))?);
    Ok(())
}

/// The number as Rust spells it.
fn normalize_real(field: &[u8], decimals: usize, modes: Modes) -> Option<String> {
    let mut characters = characters(field, modes).peekable();
    let mut text = String::from_iter(characters.next_if(is_sign).map(char::from));
    if let Some(b'I' | b'N') = characters.peek() {
        return String::from_utf8(field.trim_ascii().to_vec()).ok();
    }
    text.push('0');
    while let Some(byte) = characters.next_if(|byte| matches!(byte, b'0'..=b'9' | b'.')) {
        text.push(byte.into());
    }
    let exponent = if characters.peek().is_none() {
        -i64::from(modes.scale)
    } else {
        let letter = characters.next_if(|byte| matches!(byte, b'E' | b'D' | b'Q'));
        let sign = characters.next_if(is_sign);
        letter.or(sign)?;
        characters.peek()?;
        let size = characters.try_fold(0, |size: i32, byte| {
            size.checked_mul(10)?.checked_add(char::from(byte).to_digit(10)? as i32)
        })?;
        i64::from(if sign == Some(b'-') { -size } else { size })
    };
    let implied = if text.contains('.') { 0 } else { decimals as i64 };
    Some(format!("{text}e{}", exponent - implied))
}

pub(crate) fn logical(field: &[u8], item: &mut [u8]) -> Result<()> {
    let text = field.trim_ascii_start();
    match text.strip_prefix(b".").unwrap_or(text).first() {
        Some(b'T' | b't') => store_bits(item, 1),
        Some(b'F' | b'f') => store_bits(item, 0),
        _ => return Err(Error::bad_value(field, "a logical value")),
    }
    Ok(())
}
