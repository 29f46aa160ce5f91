//! Each program is refused with one error, on the line that names its code.

use adetran_flatten::{CODES, flatten};

const MAIN: &str = "program main\ncall work\nend\n";
const WORK: &str = "gsubroutine work\nregion (4,4)\nreal u(4,4), v(4,4)\ncommon /f/ u\n";

/// (the G unit's statements, other units)
const CASES: &[(&str, &str)] = &[
    ("call a", "subroutine a\ncall b\nend\nsubroutine b\ncall a ! E0401\nend"),
    (
        "external b\ncall a(b)",
        "subroutine a(p)\ncall p\nend\nsubroutine b\nexternal c\ncall a(c) ! E0401\nend\nsubroutine c\nend",
    ),
    ("pdo j = 1, 4\ncall g ! E0402\npend", "gsubroutine g\nend"),
    ("", "subroutine host\ncall g ! E0402\nend\ngsubcoroutine g\nend"),
    ("pdo j = 1, 4\ncall a\npend", "subroutine a\nprint *, 1 ! E0403\nend"),
    ("pdo j = 1, 4\ncall a\npend", "subroutine a\ncall cpu_time(t) ! E0403\nend"),
    ("pdo j = 1, 4\ncall daxpy(j) ! E0404\npend", ""),
    ("", "subroutine host\nexternal work\ncall solver(work) ! E0404\nend"),
    ("pdo j = 1, 4\ncall a(j) ! E0405\npend", "subroutine a(x)\nend"),
    ("pdo j = 1, 4\ncall a(s) ! E0405\npend", "subroutine a(x)\nreal x(2)\nend"),
    ("pdo j = 1, 4\ncall a(u(1,j)) ! E0406\npend", "subroutine a(x)\nreal x(4)\nend"),
    ("pdo j = 1, 4\ncall a(u(2:4,j)) ! E0407\npend", "subroutine a(x)\nreal x(4)\nx(4) = 0\nend"),
    (
        "",
        "subroutine host\nreal a(15)\ncall g(a) ! E0407\nend\ngsubroutine g(a)\nregion (4,4)\nreal a(4,4)\nend",
    ),
    ("", "subroutine host\ninteger u(4,4) ! E0408\ncommon /f/ u\nend"),
    ("", "gsubroutine g\nregion (5,5)\nreal u(4,4) ! E0408\ncommon /f/ u\nend"),
    ("gcall g(v) ! E0408", "gsubcoroutine g(a)\nregion (5,5)\nreal a(4,4)\nend"),
    ("gcall g(v) ! E0408", "gsubcoroutine g(a)\nreal a(4,4)\nend"),
    ("call a(v) ! E0409", "subroutine a(x)\nreal x(4,4)\nend"),
    ("pdo j = 1, 4\ncall a\npend", "subroutine a\ncommon /f/ u(4,4)\nu(1,1) = 0 ! E0409\nend"),
    (
        "gcall g(v, v) ! E0410",
        "gsubcoroutine g(a, b)\nregion (4,4)\nreal a(4,4), b(4,4)\npdo j = 1, 4\na(1,j) = 0\npend\nend",
    ),
    (
        "gcall g(u) ! E0410",
        "gsubcoroutine g(a)\nregion (4,4)\nreal a(4,4)\ncommon /f/ u(4,4)\npdo j = 1, 4\nu(1,j) = 0\npend\nend",
    ),
    (
        "",
        "subroutine host\nreal a(40)\ncall g(a(3), a(9)) ! E0410\nend\ngsubroutine g(a, b)\nregion (4,4)\nreal a(4,4), b(4,4)\npdo j = 1, 4\nb(1,j) = 0\npend\nend",
    ),
    ("pcast\ns = f(u(1,1)) ! E0411\npend", "function f(x)\nx = 1\nf = 2\nend"),
    (
        "ifall (j = 1, 4) (f(u(1,j)) > 0) stop ! E0411",
        "function f(x)\nsave n\nn = n + 1\nf = n\nend",
    ),
    (
        "",
        "subroutine host\nprint *, (f(i), i = 1, 2) ! E0413\nend\nfunction f(i)\ncall work\nf = i\nend",
    ),
];

fn errors(text: &str) -> Vec<(&'static str, u32)> {
    let compilation = adetran_front::compile_text("case.adt", text.as_bytes());
    let mut program =
        compilation.program.unwrap_or_else(|| panic!("{text}{:?}", compilation.diagnostics));
    let errors = flatten(&mut program).err().unwrap_or_default();
    errors
        .iter()
        .map(|error| (error.code.name, compilation.sources.place(error.span).line))
        .collect()
}

#[test]
fn each_error_is_on_its_line() {
    for (statements, units) in CASES {
        let text = format!("{MAIN}{WORK}{statements}\nend\n{units}\n");
        let marked = text
            .lines()
            .zip(1..)
            .filter_map(|(line, number)| Some((line.split_once("! ")?.1, number)));
        assert_eq!(errors(&text), marked.collect::<Vec<_>>(), "{text}");
    }
}

#[test]
fn exponential_growth_is_refused() {
    let level = |n: u32| format!("subroutine s{n}\ncall s{0}\ncall s{0}\nend\n", n + 1);
    let levels: String = (0..60).map(level).collect();
    let text =
        format!("{MAIN}{WORK}pdo j = 1, 4\ncall s0\npend\nend\n{levels}subroutine s60\nend\n");
    assert!(matches!(errors(&text)[..], [("E0412", _)]));
}

#[test]
fn every_other_code_has_a_case() {
    for code in CODES.iter().filter(|code| code.name != "E0412") {
        assert!(
            CASES.iter().any(|(a, b)| a.contains(code.name) || b.contains(code.name)),
            "{}",
            code.name
        );
    }
}
