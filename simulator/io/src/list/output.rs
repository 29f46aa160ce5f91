//! List-directed output, in gfortran's widths.

use crate::edit::{output, real};
use crate::format::{Notation, RealField};
use crate::records::Records;
use crate::value::{load_integer, load_real};
use crate::{Result, Type};

#[derive(Default)]
pub(crate) struct ListWriter {
    after_text: bool,
    /// Reused for each item.
    text: Vec<u8>,
}

impl ListWriter {
    pub fn write(&mut self, records: &mut Records, ty: Type, item: &[u8]) -> Result<()> {
        let is_text = matches!(ty, Type::Character(_));
        if !(is_text && self.after_text) {
            records.put(b" ")?;
        }
        self.after_text = is_text;
        let text = &mut self.text;
        text.clear();
        match ty {
            Type::Character(_) => return records.put(item),
            Type::Logical(_) => text.push(output::logical(item)),
            Type::Integer(kind) => {
                output::integer(text, load_integer(item), 1, false);
                output::justify(text, [4, 6, 11, 20][kind.ilog2() as usize]);
            }
            Type::Real(_) => number(text, item, false)?,
            Type::Complex(kind) => {
                for (mark, part) in [b'(', b','].into_iter().zip(item.chunks(kind.into())) {
                    let mut field = Vec::new();
                    number(&mut field, part, true)?;
                    text.push(mark);
                    text.extend_from_slice(field.trim_ascii());
                }
                text.push(b')');
                output::justify(text, 2 * real_width(kind.into()) + 3);
            }
        }
        records.put(text)
    }
}

fn real_width(kind: usize) -> usize {
    if kind == 4 { 16 } else { 25 }
}

fn number(text: &mut Vec<u8>, item: &[u8], in_complex: bool) -> Result<()> {
    let (value, width) = (load_real(item), real_width(item.len()));
    if !value.is_finite() {
        real::not_finite(text, value, if in_complex { 0 } else { width }, false);
        return Ok(());
    }
    let (digits, exponent_digits) = real::precision(item.len());
    let field = RealField {
        notation: Notation::General,
        width,
        digits,
        exponent_digits: Some(exponent_digits),
    };
    output::sign(text, value.is_sign_negative(), false);
    real::general(text, value.abs(), field, 1, digits - usize::from(!in_complex))
}
