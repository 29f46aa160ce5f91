//! Compares output with that of another compiler: the same layout, and nearly the same real numbers.

use regex::{Captures, Regex};
use std::sync::LazyLock;

const RELATIVE_TOLERANCE: f64 = 1e-6;

static REAL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"([-+]?[0-9]*\.[0-9]+)(?:([EeDd])([-+]?[0-9]+))?").unwrap());

#[track_caller]
pub fn assert_same_output(got: &str, wanted: &str) {
    if let Some(difference) = first_difference(got, wanted) {
        panic!("{difference}");
    }
}

pub fn first_difference(got: &str, wanted: &str) -> Option<String> {
    let mut pairs = (1..).zip(got.lines().zip(wanted.lines()));
    if let Some((number, (got, wanted))) = pairs.find(|(_, (a, b))| !same_line(a, b)) {
        return Some(format!("output line {number}:\n   got {got:?}\nwanted {wanted:?}"));
    }
    let (got, wanted) = (got.lines().count(), wanted.lines().count());
    (got != wanted).then(|| format!("{got} lines of output, wanted {wanted}"))
}

fn same_line(got: &str, wanted: &str) -> bool {
    let close =
        |(a, b)| approx::relative_eq!(a, b, epsilon = 0.0, max_relative = RELATIVE_TOLERANCE);
    layout(got) == layout(wanted) && reals(got).zip(reals(wanted)).all(close)
}

fn parts<'a>(real: &Captures<'a>) -> [&'a str; 3] {
    [1, 2, 3].map(|group| real.get(group).map_or("", |part| part.as_str()))
}

/// The line with nines for the digits and the exponent of each real number.
fn layout(line: &str) -> String {
    let nines = |real: &Captures| {
        let [digits, letter, exponent] = parts(real);
        digits.replace(|c: char| c.is_ascii_digit(), "9") + letter + &"9".repeat(exponent.len())
    };
    REAL.replace_all(line.trim_end(), nines).into_owned()
}

fn reals(line: &str) -> impl Iterator<Item = f64> {
    REAL.captures_iter(line).map(|real| {
        let [digits, _, exponent] = parts(&real);
        format!("{digits}e{exponent:0>1}").parse().unwrap()
    })
}
