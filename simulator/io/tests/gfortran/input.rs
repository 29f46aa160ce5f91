use crate::pick;
use crate::script::{Command, compare};
use adetran_io::Type;
use fastrand::Rng;

fn digits(random: &mut Rng, most: usize) -> String {
    (0..random.usize(1..=most)).map(|_| random.digit(10)).collect()
}

fn integer(random: &mut Rng) -> String {
    format!("{}{}", pick(random, &["", "", "-", "+"]), digits(random, 10))
}

fn real(random: &mut Rng) -> String {
    let fraction = [String::new(), ".".into(), format!(".{}", digits(random, 9))];
    let exponent = pick(random, &["", "", "e3", "E-12", "d+02", "D0", "+5", "-7", "q1", "e40"]);
    format!("{}{}{exponent}", integer(random), fraction[random.usize(..3)])
}

fn with_a_blank(random: &mut Rng, mut text: String) -> String {
    let place = random.usize(..=text.len());
    if place == 0 || text.as_bytes()[place - 1].is_ascii_digit() {
        text.insert(place, ' ');
    }
    text
}

#[test]
fn random_fields() {
    let random = &mut Rng::with_seed(6);
    let script = (0..6000).map(|_| {
        let modes = pick(random, &["", "", "BZ,", "BN,", "2P,", "-1P,"]);
        let is_real = random.bool();
        let text = if is_real { real(random) } else { integer(random) };
        let text = with_a_blank(random, text);
        let width = text.len() + random.usize(..2);
        if is_real {
            let letter = pick(random, &["F", "E", "D", "G", "ES", "EN"]);
            let format = format!("({modes}{letter}{width}.{})", random.usize(1..5));
            Command::read(&format, Type::Real(pick(random, &[4, 8])), 1, &text)
        } else {
            Command::read(
                &format!("({modes}I{width})"),
                Type::Integer(pick(random, &[2, 4, 8])),
                1,
                &text,
            )
        }
    });
    compare(&script.collect::<Vec<_>>(), &[]);
}

/// Each text is a file, which is read twice.
fn compare_files(cases: &[(&str, Type, usize, String)]) {
    let (mut script, mut files) = (Vec::new(), Vec::new());
    for (number, (format, item, count, text)) in cases.iter().enumerate() {
        files.push((format!("f{number}"), text.clone()));
        script.push(Command::new("open", 10, &format!("f{number} old sequential formatted read")));
        let shown = text.escape_default().to_string();
        script.push(Command::read(format, *item, *count, &shown).on(10));
        script.push(Command::read("(A)", Type::Character(8), 1, &shown).on(10));
    }
    compare(&script, &files);
}

#[test]
fn chosen_fields() {
    let (int, real, logical, text) =
        (Type::Integer(4), Type::Real(8), Type::Logical(4), Type::Character(8));
    let cases = [
        ("(3I5)", int, 3, "1,22,333\nnext\n"),
        ("(3I5)", int, 3, "   12\r\nnext\r\n"),
        ("(BZ,I5)", int, 1, "12\n"),
        ("(I2)", int, 3, " 1\n 2\n 3"),
        ("(I2)", int, 3, " 1\n 2\n"),
        ("(I2/)", int, 1, " 1\n 2\n 3\n"),
        ("(I2/)", int, 1, " 1\n"),
        ("()", int, 0, " 1\n 2\n"),
        ("(T4,I2,TL5,I1,2X,I3)", int, 3, "123456789\n"),
        ("(I3)", int, 1, "1.5\nnext\n"),
        ("(I3)", int, 1, "  -\nnext\n"),
        ("(I3)", int, 1, ""),
        ("(I0)", int, 1, "1\n"),
        ("(Z8,O4,B4)", int, 3, "FFFFfffe 777 101\n"),
        ("(B3)", int, 1, "102\nnext\n"),
        ("(2A4)", int, 2, "abcdef\n"),
        ("(4F9.2)", real, 4, "      inf-Infinity      NaN\n"),
        ("(4F4.1)", real, 4, "   .   +  -. .5\n"),
        ("(F5.1)", real, 1, "1.2.3\nnext\n"),
        ("(F5.1)", real, 1, "  abc\nnext\n"),
        ("(F6.1)", real, 1, "1.e 2\nnext\n"),
        ("(F6.1)", real, 1, "1.e\nnext\n"),
        ("(F6.1)", real, 1, "   e2\nnext\n"),
        ("(2F4.1)", Type::Complex(4), 1, " 1.5 -25\n"),
        ("(4L6)", logical, 4, "     T.true.  f   .FALSE\n"),
        ("(L2)", logical, 1, "  \nnext\n"),
        ("(A3,A,A12)", text, 3, "a,cdefghijklmnopqrstu\n"),
        ("(A12)", text, 1, "ab\n"),
    ];
    compare_files(&cases.map(|(format, item, count, text)| (format, item, count, text.into())));
}

#[test]
fn chosen_lists() {
    let (int, real, text) = (Type::Integer(4), Type::Real(8), Type::Character(8));
    let cases = [
        (int, 3, "1 2"),
        (int, 2, "1 2"),
        (int, 0, "1\n2\n"),
        (int, 1, "\n\n  \n"),
        (int, 1, "1.5\nnext\n"),
        (int, 1, "3000000000\nnext\n"),
        (int, 2, "1 x\nnext\n"),
        (int, 3, ",1,\nnext\n"),
        (int, 3, "1\t2\r\n3\r\nnext\r\n"),
        (real, 3, "inf -Infinity nan\n"),
        (real, 1, "x\nnext\n"),
        (real, 1, "1e\nnext\n"),
        (real, 2, "1e400 .5\n"),
        (text, 3, "'it''s' \"a, b/\" bare\n"),
        (text, 2, "'two\nlines' 12\nnext\n"),
        (text, 2, "dir/file\nnext\n"),
        (text, 3, "2*'ab' 2*cd\n"),
        (Type::Complex(8), 2, "( 1.5 ,\n 2 ) (3,4)\nnext\n"),
        (Type::Complex(8), 1, "1.5\nnext\n"),
    ];
    compare_files(&cases.map(|(item, count, text)| ("*", item, count, text.into())));
}

#[test]
fn random_lists() {
    let random = &mut Rng::with_seed(7);
    let types = [
        Type::Integer(8),
        Type::Real(4),
        Type::Real(8),
        Type::Complex(4),
        Type::Logical(4),
        Type::Character(8),
    ];
    let cases = (0..1000).map(|_| {
        let item = pick(random, &types);
        let mut text = String::from(pick(random, &["", " ", "\n"]));
        for _ in 0..7 {
            text += pick(random, &["", "", "", "2*", "2* "]);
            text += &match item {
                Type::Integer(_) => integer(random),
                Type::Real(_) => real(random),
                Type::Complex(_) => format!("({}, {})", real(random), real(random)),
                Type::Logical(_) => pick(random, &["T", "f", ".true.", ".FALSE."]).into(),
                Type::Character(_) => {
                    pick(random, &["'a b'", "word", "\"longer than eight\"", "''"]).into()
                }
            };
            text +=
                pick(random, &[" ", "  ", ",", " , ", ",,", ", ,", "\n", ",\n", " \n\n ", " /"]);
        }
        ("*", item, random.usize(1..7), text + "\nlast\n")
    });
    compare_files(&cases.collect::<Vec<_>>());
}
