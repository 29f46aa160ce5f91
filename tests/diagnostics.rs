//! docs/diagnostics.md is made from each stage's codes. `ADETRAN_UPDATE=1 cargo test --test diagnostics` rewrites it.

use adetran_ir::Code;

const STAGES: &[(&str, &[Code])] = &[
    ("Source text, Fortran and the layers", adetran_front::CODES),
    ("Calls and data shared between units", adetran_flatten::CODES),
    ("Directions, and replicated data in a block", adetran_analysis::CODES),
    ("The plan", adetran_transfers::CODES),
    ("Printing for MPI", adetran_emit::CODES),
    ("Loop transformations", adetran_transform::CODES),
    ("At run time, in the simulator", adetran_engine::CODES),
];

const INTRODUCTION: &str = "\
# Diagnostics

Diagnostics go to standard error. Each has a code, a place as `file:line:column`, the other places involved and
usually a way out. Any error makes the exit status 1; warnings do not. Colour is used on a terminal, unless `NO_COLOR`
is set.

```fortran file=leave.adt
gsubroutine work
pdo j = 1, 4
  return
pend
end
```

```console
$ adetran check leave.adt
error[E0303]: `return` cannot leave a parallel block
 --> leave.adt:3:3
...
```

With `--message-format json`, each compile-time diagnostic is one line: an object with `severity`, `code`, `message`,
`file`, `line`, `column`, `end_line`, `end_column`, `help` and `labels`, each label having a message and a place of its
own. Lines and columns count from 1, these columns count bytes, and the end is exclusive.
";

fn page() -> String {
    let mut page = INTRODUCTION.to_owned();
    for (title, codes) in STAGES {
        page += &format!("\n## {title}\n\n| Code | Meaning |\n|---|---|\n");
        for code in *codes {
            let words: Vec<_> = code.explanation.split_whitespace().collect();
            page += &format!("| {} | {} |\n", code.name, words.join(" ").replace('|', "\\|"));
        }
    }
    page
}

#[test]
fn the_manual_lists_every_code() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/diagnostics.md");
    if std::env::var_os("ADETRAN_UPDATE").is_some() {
        std::fs::write(path, page()).unwrap();
    }
    let is_current = std::fs::read_to_string(path).unwrap() == page();
    assert!(is_current, "run `ADETRAN_UPDATE=1 cargo test --test diagnostics`");
}

#[test]
fn codes_are_unique_and_in_order() {
    let names: Vec<_> = STAGES.iter().flat_map(|(_, codes)| *codes).map(|code| code.name).collect();
    assert!(names.is_sorted_by(|a, b| a < b), "{names:?}");
}
