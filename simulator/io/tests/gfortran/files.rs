use crate::script::{Command, INTERNAL, compare};
use crate::{integers, pick};
use adetran_io::Type;
use fastrand::Rng;

const INTEGER: Type = Type::Integer(4);

fn open(specifiers: &str, rec: i64) -> Command {
    Command { rec, ..Command::new("open", 10, specifiers) }
}

fn write(format: &str, count: i32, rec: i64) -> Command {
    Command { rec, ..Command::write(format, INTEGER, integers(100 * count..101 * count)).on(10) }
}

fn read(format: &str, count: usize, rec: i64) -> Command {
    Command { rec, ..Command::read(format, INTEGER, count, "").on(10) }
}

fn sequential(form: &str, format: &str) {
    let random = &mut Rng::with_seed(8);
    let mut script = Vec::new();
    for file in 0..200 {
        script.push(open(&format!("f{file} new sequential {form} readwrite"), 0));
        for _ in 0..random.u8(..25) {
            match random.u8(..12) {
                0..4 => script.push(write(format, random.i32(2..6), 0)),
                4..7 => script.push(read(format, random.usize(..3), 0)),
                7 | 8 => script.push(Command::new("backspace", 10, "")),
                9 => script.push(Command::new("rewind", 10, "")),
                10 => {
                    script.extend(["endfile", "backspace"].map(|verb| Command::new(verb, 10, "")))
                }
                _ => {
                    let access = pick(random, &["sequential", "append"]);
                    script.push(Command::new("close", 10, "keep"));
                    script.push(open(&format!("f{file} old {access} {form} readwrite"), 0));
                }
            }
        }
    }
    compare(&script, &[]);
}

#[test]
fn sequential_formatted() {
    sequential("formatted", "(9I5)");
}

#[test]
fn sequential_unformatted() {
    sequential("unformatted", "");
}

#[test]
fn direct_access() {
    let random = &mut Rng::with_seed(9);
    let mut script = Vec::new();
    for (form, format) in [("formatted", "(3I4)"), ("unformatted", "")] {
        script.push(open(&format!("{form} replace direct {form} readwrite"), 20));
        script.extend((1..10).map(|rec| write(format, 5, rec)));
        for _ in 0..300 {
            let rec = random.i64(1..9);
            let count = random.u8(1..6);
            script.push(if random.bool() {
                write(format, count.into(), rec)
            } else {
                read(format, count.into(), rec)
            });
            script.push(Command::new("inquire", 10, ""));
        }
        script.extend([
            write(format, 1, 15),
            read(format, 1, 20),
            read(format, 1, 0),
            read(format, 1, -1),
        ]);
        script.extend(["rewind", "backspace"].map(|verb| Command::new(verb, 10, "")));
    }
    script.extend([write("", 5, 1), read("", 6, 1)]);
    compare(&script, &[]);
}

#[test]
fn connections() {
    let steps = [
        open("absent old sequential formatted readwrite", 0),
        open("there new sequential formatted readwrite", 0),
        open("a strange sequential formatted readwrite", 0),
        open("a new direct formatted readwrite", 0),
        open("there old sequential formatted read", 0),
        write("*", 1, 0),
        read("", 1, 0),
        read("(I2)", 1, 1),
        open("there old sequential formatted readwrite", 0).on(11),
        Command::new("close", 11, "keep"),
        open("there old sequential unformatted read", 0),
        open("a unknown sequential unformatted write", 0),
        read("", 1, 0),
        write("*", 1, 0),
        write("", 2, 0),
        Command::new("close", 10, "keep"),
        open("a old sequential unformatted read", 0),
        read("", 3, 0),
        Command::new("close", 10, "delete"),
        Command::new("close", 10, "keep"),
        Command::new("rewind", 10, ""),
        open("there replace sequential formatted readwrite", 80),
        Command::new("close", 10, "strange"),
    ];
    let inquiries = [(10, ""), (INTERNAL, "there"), (INTERNAL, "a")]
        .map(|(unit, file)| Command::new("inquire", unit, file));
    let script: Vec<Command> =
        steps.into_iter().flat_map(|step| [&[step][..], &inquiries].concat()).collect();
    compare(&script, &[("there".into(), "1\n".into())]);
}
