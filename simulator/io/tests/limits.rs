//! What gfortran cannot judge: absurd and damaged input, failing devices, and the places where it misrounds.

use adetran_io::{
    Direction, Editing, Error, Result, Specifiers, Target, Type, Units, check_format,
};
use std::io::{BufWriter, Write, empty, sink};

fn units() -> Units {
    Units::new(Box::new(empty()), Box::new(sink()), Box::new(sink()))
}

fn unit(number: i64) -> Target {
    Target::Unit { number, record: None }
}

fn internal(text: &[u8]) -> Target {
    Target::Internal { text: text.repeat(3), record_length: text.len() }
}

fn run(
    units: &mut Units,
    direction: Direction,
    target: Target,
    editing: Editing,
    ty: Type,
    items: &mut [u8],
) -> Result<Vec<u8>> {
    let mut transfer = units.begin(direction, target, editing)?;
    match direction {
        Direction::Read => transfer.read(ty, items),
        Direction::Write => transfer.write(ty, items),
    };
    units.end(transfer)
}

#[test]
fn bad_formats_are_named() {
    let deep = format!("{}I2{}", "(".repeat(100_000), ")".repeat(100_000));
    for (format, problem) in [
        ("I5", "expected `(`, at character 1"),
        ("(I5", "expected `)`"),
        ("(I5,Q5)", "expected an edit descriptor, at character 5"),
        ("('a)", "not closed"),
        ("(0I5)", "cannot be zero"),
        ("(T0,I2)", "cannot be zero"),
        ("(9Hab)", "cut short"),
        ("(-2I5)", "expected P"),
        ("(E8)", "expected `.`"),
        ("(I1000001)", "at most 1,000,000"),
        ("(F9.1001)", "at most 1,000"),
        ("(1001P,F9.1)", "at most 1,000"),
        ("(99999999999999999999I2)", "at most 2,147,483,647"),
        ("(99999(99999(SP)),I2)", "without an item"),
        ("(*(1X))", "without an item"),
        ("(2000000000/)", "without an item"),
        (&deep, "nested"),
    ] {
        let message = check_format(format.as_bytes()).unwrap_err().to_string();
        assert!(message.contains(problem), "{message}");
    }
    assert_eq!(check_format(b"(2000000000(I1000000,1X))"), Ok(()));
}

#[test]
fn numbers_just_below_a_power_of_ten_are_rounded_exactly() {
    // The reals nearest to these are 99.9999924 and 0.0000999999974738.
    for (format, value, expected) in [
        ("(G13.7)", 99.999_99_f32, "99.99999"),
        ("(EN14.5)", 1e-4, "100.00000E-06"),
        ("(EN16.7)", 1e-4, "99.9999975E-06"),
    ] {
        let editing = Editing::Format(format.as_bytes());
        let text = run(
            &mut units(),
            Direction::Write,
            internal(&[b' '; 20]),
            editing,
            Type::Real(4),
            &mut value.to_ne_bytes(),
        );
        assert_eq!(text.unwrap().trim_ascii(), expected.as_bytes());
    }
}

#[test]
fn statements_nest_on_other_units_only() {
    let units = &mut units();
    let outer = units.begin(Direction::Write, unit(6), Editing::ListDirected).unwrap();
    let mut inner = |number| {
        run(
            units,
            Direction::Write,
            unit(number),
            Editing::ListDirected,
            Type::Integer(1),
            &mut [1],
        )
    };
    assert!(inner(0).is_ok());
    assert!(matches!(inner(6), Err(Error::Busy(6))));
    assert!(units.end(outer).is_ok());
}

#[test]
fn a_closed_pipe_is_reported() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let units =
        &mut Units::new(Box::new(empty()), Box::new(BufWriter::new(writer)), Box::new(sink()));
    run(units, Direction::Write, unit(6), Editing::ListDirected, Type::Integer(1), &mut [1])
        .unwrap();
    assert!(units.finish().unwrap_err().is_broken_pipe());
}

/// Reads two 16-bit integers from a file with these contents.
fn read_file(contents: &[u8], form: &str, editing: Editing) -> Result<[u8; 4]> {
    let mut file = tempfile::NamedTempFile::new()?;
    file.write_all(contents)?;
    let (units, mut specifiers, mut items) = (&mut units(), Specifiers::default(), [0; 4]);
    specifiers.set_text("file", file.path().as_os_str().as_encoded_bytes());
    specifiers.set_text("form", form.as_bytes());
    units.open(1, &specifiers)?;
    run(units, Direction::Read, unit(1), editing, Type::Integer(2), &mut items).map(|_| items)
}

#[test]
fn a_byte_order_mark_is_not_data() {
    let items = read_file("\u{feff}257 514\r\n".as_bytes(), "formatted", Editing::ListDirected);
    assert_eq!(items.unwrap(), [1, 1, 2, 2]);
}

#[test]
fn unformatted_records_may_come_in_pieces_but_not_damaged() {
    let marker = i32::to_ne_bytes;
    let pieces = [&marker(-1)[..], &[1], &marker(1), &marker(3), &[2, 3, 4], &marker(-3)].concat();
    assert_eq!(read_file(&pieces, "unformatted", Editing::Unformatted).unwrap(), [1, 2, 3, 4]);
    for damaged in [&pieces[..18], b"plain text, not records\n"] {
        assert!(matches!(
            read_file(damaged, "unformatted", Editing::Unformatted),
            Err(Error::Corrupt)
        ));
    }
}

fn mutated(random: &mut fastrand::Rng, seeds: &[&str]) -> Vec<u8> {
    let mut text = seeds[random.usize(..seeds.len())].as_bytes().to_vec();
    for _ in 0..random.u8(..5) {
        let donor = seeds[random.usize(..seeds.len())].as_bytes();
        let (place, start) = (random.usize(..=text.len()), random.usize(..donor.len()));
        let end = (place + random.usize(..3)).min(text.len());
        let replacement = match random.u8(..8) {
            0 => vec![random.u8(..)],
            1 => Vec::new(),
            2 => (random.u64(..) >> random.u8(28..64)).to_string().into_bytes(),
            _ => donor[start..donor.len().min(start + random.usize(1..6))].to_vec(),
        };
        text.splice(place..end, replacement);
    }
    text
}

/// `ADETRAN_FUZZ_CASES` sets the length of the run, and `ADETRAN_FUZZ_SEED` its seed.
#[test]
fn mutated_formats_and_data_give_results_or_errors() {
    let formats = [
        "(1X,2(I5.3,F8.2),T20,A)",
        "(1P,E12.4E3,-2PD20.10/G10.3,0P)",
        "(SP,ES12.3,SS,EN14.2,S,:,'it''s',$)",
        "(BZ,B8,O4.2,BN,Z8,TL3,TR2,L2)",
        "(3Habc,*(G0,\"x\"),2/)",
        "(F0.0,-5PF3.1,G5.1E1)",
        "(A2,I0)",
    ];
    let data =
        ["1.5e3, 2*(1,2) 'a''b' /", "-12 +3.d-2 .true. inf NaN", "99999999999999999999 3*,,"];
    let types = [
        Type::Integer(1),
        Type::Integer(8),
        Type::Real(4),
        Type::Real(8),
        Type::Complex(8),
        Type::Logical(4),
        Type::Character(0),
        Type::Character(8),
    ];
    let setting =
        |name, default| std::env::var(name).map_or(default, |value| value.parse().unwrap());
    let cases: u64 = setting("ADETRAN_FUZZ_CASES", 30_000);
    let random = &mut fastrand::Rng::with_seed(setting("ADETRAN_FUZZ_SEED", 1));
    let (units, mut successes) = (&mut units(), 0);
    for _ in 0..cases {
        let format = mutated(random, &formats);
        let editing =
            if random.u8(..4) == 0 { Editing::ListDirected } else { Editing::Format(&format) };
        let direction = if random.bool() { Direction::Read } else { Direction::Write };
        let mut record = mutated(random, &data);
        record.resize(200, b' ');
        let ty = types[random.usize(..types.len())];
        let mut items: Vec<u8> =
            (0..ty.bytes() * random.usize(..4)).map(|_| random.u8(..)).collect();
        match run(units, direction, internal(&record), editing, ty, &mut items) {
            Ok(text) => {
                assert_eq!(text.len(), 3 * record.len());
                successes += 1;
            }
            Err(Error::Format(error)) => assert!(error.offset <= format.len()),
            Err(error) => assert_ne!(error.status(), 0),
        }
    }
    assert!(
        successes > cases / 10,
        "only {successes} statements got past the parser and the type checks"
    );
}
