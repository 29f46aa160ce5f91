//! Wrong programs get exactly the diagnostics that `refusals.txt` announces.

use adetran_front::{CODES, compile_text};

const PROGRAMS: &str = include_str!("refusals.txt");

#[test]
fn each_error_is_reported_on_its_line_and_nothing_else_is() {
    for program in PROGRAMS.split("---\n").skip(1) {
        let announced: Vec<_> = (1..)
            .zip(program.lines())
            .filter_map(|(line, text)| Some((line, text.split_once("!! ")?.1.split_once(' ')?)))
            .collect();
        let compilation = compile_text("test.adt", format!("{program}end\n"));
        let found: Vec<_> = (compilation.diagnostics.iter())
            .map(|found| {
                (compilation.sources.place(found.span).line, (found.code.name, &found.message))
            })
            .collect();
        let agree = found.len() == announced.len()
            && found.iter().zip(&announced).all(
                |((line, (code, message)), (wanted_line, (wanted_code, words)))| {
                    line == wanted_line && code == wanted_code && message.contains(words)
                },
            );
        assert!(agree, "{program}\ngave {found:?}");
        assert!(compilation.program.is_none());
    }
}

#[test]
fn every_code_has_a_test() {
    let tests = [PROGRAMS, include_str!("source_text.rs"), include_str!("../../../tests/check.rs")];
    for code in CODES {
        assert!(tests.iter().any(|test| test.contains(code.name)), "{}", code.name);
    }
}

#[test]
fn a_table_that_is_distributed_by_accident_gets_its_declaration_spelled_out() {
    for misuse in ["d(1,1) = 0", "pdo j = 1, 4\ncall solve(d)\npend", "equivalence (d, x)"] {
        let text = format!("gsubroutine work\nregion (4,4)\nreal d(3,3)\n{misuse}\nend");
        let help = compile_text("test.adt", text).diagnostics.remove(0).help.unwrap();
        assert!(help.contains("`d(n)(m)`"), "{help}");
    }
}
