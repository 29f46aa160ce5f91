use crate::script::{Command, compare};
use crate::{integers, pick};
use adetran_io::Type;
use fastrand::Rng;

/// Edge values, exact ties, numbers that round up to a power of ten, and any others.
/// Within an ulp below a power of ten gfortran misrounds G and EN; `limits.rs` covers those.
fn real(random: &mut Rng, kind: u8) -> Vec<u8> {
    let power = 10_f64.powi(random.i32(-6..19));
    let size = match random.u8(..12) {
        0 => pick(random, &[0.0, 0.0, 1.0, 0.5, f64::INFINITY, f64::NAN, f64::MAX, 5e-324]),
        1 => f64::from_bits(random.u64(..)),
        2 | 3 => f64::from(random.u16(..4000)) / 32.0,
        4 => 10_f64.powi(random.i32(0..=10)),
        5 => power * (1.0 - 10_f64.powi(-random.i32(1..6)) * pick(random, &[0.4, 0.6])),
        _ => power * random.f64(),
    };
    let value = if random.bool() { size } else { -size };
    if kind == 4 { (value as f32).to_ne_bytes().into() } else { value.to_ne_bytes().into() }
}

fn integer(random: &mut Rng, kind: u8) -> Vec<u8> {
    let value = random.i64(..) >> random.u8(64 - 8 * kind..64);
    match kind {
        1 => (value as i8).to_ne_bytes().into(),
        2 => (value as i16).to_ne_bytes().into(),
        4 => (value as i32).to_ne_bytes().into(),
        _ => value.to_ne_bytes().into(),
    }
}

fn reals_under(letters: &str) {
    let random = &mut Rng::with_seed(1);
    let script = (0..4000).map(|_| {
        let kind = pick(random, &[4, 8]);
        let digits = random.usize(usize::from(letters == "G")..18);
        let width =
            if letters == "F" && random.u8(..6) == 0 { 0 } else { digits + random.usize(1..12) };
        let exponent =
            if "FD".contains(letters) { "" } else { pick(random, &["", "", "E1", "E2", "E4"]) };
        let scale = pick(random, &["", "", "", "1P,", "1P,", "3P,", "-2P,"]);
        let sign = pick(random, &["", "", "SP,"]);
        let format = format!("({sign}{scale}{letters}{width}.{digits}{exponent},'<')");
        Command::write(&format, Type::Real(kind), real(random, kind))
    });
    compare(&script.collect::<Vec<_>>(), &[]);
}

#[test]
fn f_editing() {
    reals_under("F");
}

#[test]
fn e_and_d_editing() {
    reals_under("E");
    reals_under("D");
}

#[test]
fn es_and_en_editing() {
    reals_under("ES");
    reals_under("EN");
}

#[test]
fn g_editing() {
    reals_under("G");
}

#[test]
fn g0_editing() {
    let random = &mut Rng::with_seed(2);
    let script = (0..1000).map(|_| {
        let kind = pick(random, &[4, 8]);
        Command::write(pick(random, &["(G0)", "(G0.5)"]), Type::Real(kind), real(random, kind))
    });
    compare(&script.collect::<Vec<_>>(), &[]);
}

#[test]
fn integer_editing() {
    let random = &mut Rng::with_seed(3);
    let script = (0..4000).map(|_| {
        let (kind, width) = (pick(random, &[1, 2, 4, 8]), random.usize(..24));
        let letters = pick(random, &["I", "I", "SP,I", "B", "O", "Z"]);
        let least =
            if random.bool() { format!(".{}", random.usize(..=width)) } else { String::new() };
        let format = format!("({letters}{width}{least},'<')");
        Command::write(&format, Type::Integer(kind), integer(random, kind))
    });
    compare(&script.collect::<Vec<_>>(), &[]);
}

#[test]
fn list_directed() {
    let random = &mut Rng::with_seed(4);
    let mut script = vec![
        Command::write(
            "*",
            Type::Character(8),
            b"one     two".iter().chain(b"three").copied().collect(),
        ),
        Command::write("*", Type::Logical(4), integers([1, 0, 1])),
        Command::write("*", Type::Integer(4), Vec::new()),
    ];
    for _ in 0..1000 {
        let kind = pick(random, &[4, 8]);
        let parts: Vec<u8> = (0..4).flat_map(|_| real(random, kind)).collect();
        script.push(Command::write("*", Type::Real(kind), parts.clone()));
        script.push(Command::write("*", Type::Complex(kind), parts));
        let kind = pick(random, &[1, 2, 4, 8]);
        script.push(Command::write("*", Type::Integer(kind), integer(random, kind).repeat(2)));
    }
    compare(&script, &[]);
}

#[test]
fn every_type_under_every_descriptor() {
    let items = [
        (Type::Integer(4), integers([0x4142_4344, 0x4444_4444])),
        (Type::Real(4), integers([0x4142_4344, 0x4444_4444])),
        (Type::Complex(4), integers([0x4142_4344, 0x4444_4444])),
        (Type::Character(8), b"abcdefgh".into()),
    ];
    let mut script = Vec::new();
    for field in ["I12", "F9.2", "F9", "E12.3", "G12.3", "G3.1", "G0", "A", "A2", "A11"] {
        let format = format!("(2{field})");
        script.extend(items.clone().map(|(item, bytes)| Command::write(&format, item, bytes)));
    }
    for format in ["(2L)", "(2L1)", "(2L4)", "(2G5.1)", "(2G0)", "(2F5.1)", "(2I3)"] {
        script.push(Command::write(format, Type::Logical(4), integers([1, 0])));
    }
    compare(&script, &[]);
}

/// Something is written after each move, because gfortran loses its place in a run of moves.
fn group(random: &mut Rng, depth: u8) -> String {
    let controls = [
        "I3",
        "2I2",
        "I4",
        "'it''s'",
        "\"q\"",
        "4Ha, )",
        "2X,'x'",
        "T5,'t'",
        "'abc',TL2,'l'",
        "TR3,I1",
        "/",
        "2/",
        ":",
        "SP",
        "SS",
        "S",
    ];
    let entries = (0..random.u8(1..5)).map(|_| match random.u8(..5) {
        0 if depth < 2 => format!("{}{}", pick(random, &["", "2"]), group(random, depth + 1)),
        _ => pick(random, &controls).into(),
    });
    format!("({})", entries.collect::<Vec<String>>().join(","))
}

#[test]
fn groups_tabs_and_reversion() {
    let random = &mut Rng::with_seed(5);
    let mut script = vec![Command::new("open", 10, "out new sequential formatted write")];
    for _ in 0..1500 {
        let format = group(random, 0);
        // Reversion to a part that takes no item is an error, after which the file's contents are not defined.
        let format = format!(
            "{},{}",
            &format[..format.len() - 1],
            pick(random, &["I2)", "(I2,'.'))", "I2,1X)"])
        );
        script
            .push(Command::write(&format, Type::Integer(4), integers(1..random.i32(1..8))).on(10));
    }
    for format in ["(I2,$)", "($,I2,2X)", "('>',T5,I2)", "(*(I2,:,','))", "(1X1I2' 'I 2 / /)", "()"]
    {
        let count = if format == "()" { 0 } else { 1 };
        script.push(Command::write(format, Type::Integer(4), integers(0..count)).on(10));
    }
    compare(&script, &[]);
}

#[test]
fn errors() {
    let formats =
        ["I5", "('no field')", "(I121)", "(I2///I2)", "(I2///)", "(I2//)", "(I2) and the rest"];
    compare(&formats.map(|format| Command::write(format, Type::Integer(4), integers([1]))), &[]);
}
