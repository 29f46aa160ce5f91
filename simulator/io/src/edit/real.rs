//! Real numbers as text. Digits come from the exact binary value, rounded to nearest with ties to even.

use super::{Modes, output};
use crate::format::{Notation, RealField};
use crate::{Error, Result};
use std::io::Write;

/// The digits that tell all reals of a kind apart, and the digits of their exponents.
pub(crate) fn precision(kind: usize) -> (usize, usize) {
    if kind == 4 { (9, 2) } else { (17, 3) }
}

/// Fills `text`, which is empty, with one field.
pub(crate) fn write(
    text: &mut Vec<u8>,
    value: f64,
    kind: usize,
    field: RealField,
    modes: Modes,
) -> Result<()> {
    if !value.is_finite() {
        not_finite(text, value, field.width, modes.plus_signs);
        return Ok(());
    }
    output::sign(text, value.is_sign_negative(), modes.plus_signs);
    let magnitude = value.abs();
    match field.notation {
        Notation::Fixed => {
            fixed(text, magnitude, field.digits, modes.scale)?;
            fit(text, field.width);
            Ok(())
        }
        Notation::General if field.width == 0 => {
            let digits = if field.digits == 0 { precision(kind).0 } else { field.digits };
            let field = RealField { digits, exponent_digits: Some(0), ..field };
            general(text, magnitude, field, modes.scale, digits)
        }
        Notation::General => general(text, magnitude, field, modes.scale, field.digits),
        _ => with_exponent(text, magnitude, field, modes.scale),
    }
}

pub(crate) fn not_finite(text: &mut Vec<u8>, value: f64, width: usize, plus_signs: bool) {
    if value.is_nan() {
        text.extend_from_slice(b"NaN");
    } else {
        output::sign(text, value < 0.0, plus_signs && width != 3);
        text.extend_from_slice(if width >= text.len() + 8 { b"Infinity" } else { b"Inf" });
    }
    output::justify(text, width);
}

/// G editing, after the sign. `exponent_form_digits` is the `d` to use if the number needs an exponent.
pub(crate) fn general(
    text: &mut Vec<u8>,
    magnitude: f64,
    field: RealField,
    scale: i32,
    exponent_form_digits: usize,
) -> Result<()> {
    if field.digits == 0 {
        return Err(Error::Mismatch("G editing of a real needs at least one digit".into()));
    }
    let start = text.len();
    let before_point = significant(text, magnitude, field.digits)?;
    let Some(before_point) = usize::try_from(before_point).ok().filter(|&n| n <= field.digits)
    else {
        text.truncate(start);
        let field = RealField { digits: exponent_form_digits, ..field };
        return with_exponent(text, magnitude, field, scale);
    };
    text.insert(start + before_point, b'.');
    if before_point == 0 {
        text.insert(start, b'0');
    }
    if field.width > 0 {
        let blanks = field.exponent_digits.map_or(4, |digits| digits + 2);
        let fits = field.width > blanks && fit(text, field.width - blanks);
        if fits { text.resize(field.width, b' ') } else { output::star(text, field.width) }
    }
    Ok(())
}

/// Appends `count` digits, and returns the power of ten by which `0.digits` gives the number (1 for zero).
fn significant(text: &mut Vec<u8>, magnitude: f64, count: usize) -> Result<i32> {
    let start = text.len();
    write!(text, "{magnitude:.*e}", count - 1)?;
    if count > 1 {
        text.remove(start + 1);
    }
    let exponent = &text[start + count + 1..];
    let size = (exponent.iter().filter(|byte| byte.is_ascii_digit()))
        .fold(0, |size, digit| 10 * size + i32::from(digit - b'0'));
    let power = if exponent[0] == b'-' { 1 - size } else { 1 + size };
    text.truncate(start + count);
    Ok(power)
}

fn fixed(text: &mut Vec<u8>, magnitude: f64, decimals: usize, scale: i32) -> Result<()> {
    let start = text.len();
    match decimals.checked_add_signed(scale as isize) {
        Some(places) => {
            write!(text, "{magnitude:.places$}")?;
            if places > 0 {
                text.remove(text.len() - places - 1);
            }
        }
        None => leading_digits(text, magnitude, scale.unsigned_abs() as usize - decimals)?,
    }
    let zeros = text[start..].iter().take_while(|&&digit| digit == b'0').count();
    let missing = (decimals + 1).saturating_sub(text.len() - start - zeros);
    text.splice(start..start + zeros, std::iter::repeat_n(b'0', missing));
    text.insert(text.len() - decimals, b'.');
    Ok(())
}

/// Appends the whole number nearest to `magnitude / 10^dropped`.
fn leading_digits(text: &mut Vec<u8>, magnitude: f64, dropped: usize) -> Result<()> {
    let length = format!("{:.0}", magnitude.trunc()).len();
    if length > dropped {
        let power = significant(text, magnitude, length - dropped)?;
        text.extend((power as usize > length).then_some(b'0'));
    } else {
        text.push(if magnitude > 5.0 * 10_f64.powi(dropped as i32 - 1) { b'1' } else { b'0' });
    }
    Ok(())
}

fn with_exponent(text: &mut Vec<u8>, magnitude: f64, field: RealField, scale: i32) -> Result<()> {
    let exponent = match field.notation {
        Notation::Scientific => mantissa(text, magnitude, 1, field.digits + 1)?,
        Notation::Engineering => engineering_mantissa(text, magnitude, field.digits)?,
        _ => {
            let digits = field.digits as i32;
            if scale <= -digits || scale > digits + 1 {
                return Err(Error::Mismatch(format!(
                    "the scale factor {scale}P does not suit an exponent form with {digits} digits"
                )));
            }
            mantissa(text, magnitude, scale, (digits + scale.min(1)) as usize)?
        }
    };
    let exponent = if magnitude == 0.0 { 0 } else { exponent };
    let needed = exponent.unsigned_abs().max(1).ilog10() as usize + 1;
    if field.exponent_digits.is_some() || needed <= 2 {
        text.push(if field.notation == Notation::Exponent(b'D') { b'D' } else { b'E' });
    }
    output::integer(text, exponent.into(), field.exponent_digits.unwrap_or(2).max(1), true);
    if field.exponent_digits.is_some_and(|digits| (1..needed).contains(&digits)) {
        output::star(text, field.width);
    } else if field.width > 0 {
        let zero_is_optional =
            !matches!(field.notation, Notation::Scientific | Notation::Engineering);
        if zero_is_optional && scale <= 0 {
            fit(text, field.width)
        } else {
            output::justify(text, field.width)
        };
    }
    Ok(())
}

/// Appends `count` digits with `before_point` of them before the point, and returns the exponent.
fn mantissa(text: &mut Vec<u8>, magnitude: f64, before_point: i32, count: usize) -> Result<i32> {
    let start = text.len();
    if before_point <= 0 {
        text.resize(start + 1 + before_point.unsigned_abs() as usize, b'0');
    }
    let power = significant(text, magnitude, count)?;
    text.insert(start + before_point.max(1) as usize, b'.');
    Ok(power - before_point)
}

fn engineering_mantissa(text: &mut Vec<u8>, magnitude: f64, decimals: usize) -> Result<i32> {
    let before_point = |power: i32| (power - 1).rem_euclid(3) as usize + 1;
    let start = text.len();
    // No double is so near a power of ten that this many digits round up to it.
    let unrounded = significant(text, magnitude, 30)?;
    text.truncate(start);
    let power = significant(text, magnitude, before_point(unrounded) + decimals)?;
    text.resize(start + before_point(power) + decimals, b'0');
    text.insert(start + before_point(power), b'.');
    Ok(power - before_point(power) as i32)
}

/// Justifies a number, giving up the zero before its point if there is no room for it.
fn fit(text: &mut Vec<u8>, width: usize) -> bool {
    let start = usize::from(!text[0].is_ascii_digit());
    if text.len() > width && matches!(text[start..], [b'0', b'.', _, ..]) {
        text.remove(start);
    }
    output::justify(text, width)
}
