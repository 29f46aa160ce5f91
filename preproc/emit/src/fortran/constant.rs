//! Constants that read back as the same bits.

use super::from_bytes;
use adetran_ir::{Constant, Type};

/// The constant as a literal, if Fortran has one for it.
pub fn literal(value: &Constant, ty: Type) -> Option<String> {
    let kind = kind(ty);
    let suffix = if kind == 4 { String::new() } else { format!("_{kind}") };
    match value {
        Constant::Integer(value) => (*value != least(kind)).then(|| format!("{value}{suffix}")),
        Constant::Real(value) => real(value.get(), kind),
        Constant::Complex(re, im) => {
            Some(format!("({}, {})", real(re.get(), kind)?, real(im.get(), kind)?))
        }
        Constant::Logical(value) => Some(format!(".{value}.{suffix}")),
        Constant::Text(bytes) => (!bytes.iter().any(u8::is_ascii_control)).then(|| quoted(bytes)),
    }
}

/// The constant as a constant expression that needs no parentheses, unless it starts with a sign.
pub fn expression(value: &Constant, ty: Type) -> String {
    if let Some(text) = literal(value, ty) {
        return text;
    }
    let kind = kind(ty);
    let part = |value| expression(&Constant::Real(value), Type::Real(kind));
    match value {
        Constant::Real(value) if kind == 4 => {
            let bits = Constant::Integer(((value.get() as f32).to_bits() as i32).into());
            format!("transfer({}, 0.0)", expression(&bits, Type::INTEGER))
        }
        Constant::Real(value) => {
            let bits = Constant::Integer(value.get().to_bits() as i64);
            format!("transfer({}, 0d0)", expression(&bits, Type::LONG))
        }
        Constant::Complex(re, im) => format!("cmplx({}, {}, {kind})", part(*re), part(*im)),
        Constant::Text(bytes) => {
            let runs = bytes.chunk_by(|a, b| !a.is_ascii_control() && !b.is_ascii_control());
            let parts = runs.map(|run| match run {
                [byte] if byte.is_ascii_control() => format!("achar({byte})"),
                _ => quoted(run),
            });
            format!("({})", parts.collect::<Vec<_>>().join(" // "))
        }
        Constant::Integer(_) | Constant::Logical(_) => format!("not(huge(0_{kind}))"),
    }
}

/// An integer of kind 8.
pub fn long(value: i64) -> String {
    expression(&Constant::Integer(value), Type::LONG)
}

pub fn kind(ty: Type) -> u8 {
    match ty {
        Type::Integer(kind) | Type::Real(kind) | Type::Complex(kind) | Type::Logical(kind) => kind,
        Type::Character => 1,
    }
}

fn least(kind: u8) -> i64 {
    -1 << (8 * kind - 1)
}

fn quoted(bytes: &[u8]) -> String {
    format!("'{}'", from_bytes(bytes).replace('\'', "''"))
}

/// The shortest digits that round to the value. Compilers differ on subnormal literals, so those get none.
fn real(value: f64, kind: u8) -> Option<String> {
    if kind == 4 {
        let value = value as f32;
        return (value.is_normal() || value == 0.0).then(|| format!("{value:?}"));
    }
    let text = format!("{value:?}");
    let text = if text.contains('e') { text.replace('e', "d") } else { text + "d0" };
    (value.is_normal() || value == 0.0).then_some(text)
}
