//! Files as people save them, included files, and sources past the limits.

use adetran_front::{Class, Compilation, Options, compile, compile_text, limits};
use std::path::Path;

/// The statements of a source that compiles without a word.
fn statements(name: &str, text: impl AsRef<[u8]>) -> Vec<String> {
    texts(compile_text(name, text))
}

fn texts(compilation: Compilation) -> Vec<String> {
    assert_eq!(compilation.diagnostics, []);
    let statements = compilation.outline.units.iter().flat_map(|unit| &unit.statements);
    statements.map(|statement| String::from_utf8_lossy(&statement.text).into_owned()).collect()
}

/// The first diagnostic, with its code, place and help.
fn complaint(compilation: Compilation) -> String {
    let first = &compilation.diagnostics[0];
    let place = compilation.sources.place(first.span);
    format!(
        "{} {place} {} / {}",
        first.code.name,
        first.message,
        first.help.clone().unwrap_or_default()
    )
}

#[track_caller]
fn assert_complains(compilation: Compilation, parts: &[&str]) {
    let complaint = complaint(compilation);
    assert!(parts.iter().all(|part| complaint.contains(part)), "{complaint}");
}

fn with_files(files: &[(&str, String)], options: &Options) -> Compilation {
    let read = |path: &Path| match files.iter().find(|(name, _)| Path::new(name) == path) {
        Some((_, text)) => Ok(text.clone().into_bytes()),
        None => Err(std::io::ErrorKind::NotFound.into()),
    };
    compile(vec![(files[0].0.to_owned(), files[0].1.clone().into_bytes())], options, &read)
}

const FIXED: &str = "C note\n      k = 1 +\n     & 2\n   10 print *, 'A b', k ! 注\n      end\n";

#[test]
fn saving_a_file_another_way_changes_nothing() {
    let numbered = (1..)
        .zip(FIXED.replace(" ! 注", "").lines())
        .map(|(n, line)| format!("{line:72}ABC{n:05}\n"))
        .collect();
    let variants: [String; 8] = [
        FIXED.to_owned(),
        FIXED.replace('\n', "\r\n"),
        FIXED.replace('\n', "\r"),
        format!("\u{feff}{FIXED}"),
        format!("{FIXED}\x0c\n\x1a"),
        FIXED.trim_end().replace("print", "PRINT"),
        FIXED.replace("     &", "\t1").replace("      ", "\t").replace("   10 ", "10\t"),
        numbered,
    ];
    for text in variants {
        assert_eq!(statements("a.F", &text), ["k=1+2", "print*,'A b',k", "end"], "{text:?}");
    }
}

#[test]
fn lines_are_counted_whatever_ends_them() {
    for ending in ["\n", "\r\n", "\r"] {
        assert_complains(
            compile_text("a.adt", ["", "", " x = ?", "end"].join(ending)),
            &["a.adt:3:6"],
        );
    }
}

#[test]
fn constants_hide_what_would_end_a_line() {
    let text =
        "data k /4h!;'a/\nprint 1, 'it''s; !', \"&\" ; x = 1\n1 format (1x3h) !, 'a  b')\nend";
    let wanted =
        ["datak/4h!;'a/", "print1,'it''s; !',\"&\"", "x=1", "format(1x3h) !,'a  b')", "end"];
    assert_eq!(statements("a.adt", text), wanted);
    assert_eq!(
        statements("a.adt", "real*8 h\ndo 10 h = 1, 2\n10 enddo\nend")[..2],
        ["real*8h", "do10h=1,2"]
    );
}

#[test]
fn a_file_in_the_wrong_form_is_told_so() {
    let numbered = format!("{:72}00000010\n      end\n", "      k = 1");
    assert_complains(compile_text("a.adt", numbered), &["E0102 a.adt:1:73", "--form fixed"]);
    assert_complains(compile_text("a.adt", FIXED), &["E0106 a.adt:2", "--form fixed"]);
    assert_complains(
        compile_text("a.adt", "Compute it\nend"),
        &["E0106 a.adt:1", "start it with `!`"],
    );
    assert_complains(
        compile_text("a.f", "   1  0 continue\n      end"),
        &["E0102 a.f:1:7", "columns 1 to 5"],
    );
    assert_complains(compile_text("a.f", "program p\nend"), &["E0102 a.f:1:1", "--form free"]);
    assert_complains(
        compile_text("a.f", "      k = 1 + &\n      j\n      end"),
        &["E0106 a.f:1", "--form free"],
    );
    assert_complains(compile_text("a.adt", b"\xff\xfee\0n\0d\0"), &["E0101", "UTF-8"]);
}

#[test]
fn code_past_the_last_column_is_pointed_out() {
    let text = format!("{:72}+ 2\n      end\n", "      k = 1");
    assert_complains(compile_text("a.f", &text), &["E0103 a.f:1:73", "--line-length"]);
    let wide = Options { line_length: 132, ..Options::default() };
    assert_eq!(texts(with_files(&[("a.f", text)], &wide))[0], "k=1+2");
    assert_complains(
        compile_text("a.f", format!("{:72}b\n      end\n", "      k = a +")),
        &["E0106", "--line-length"],
    );
}

#[test]
fn an_included_file_is_found_beside_its_includer_first() {
    let files = [
        ("src/a.adt", "include 'x.h'\ninclude \"Y.h\"\nend"),
        ("src/x.h", "real beside"),
        ("inc/x.h", "real along"),
        ("inc/Y.h", "include 'x.h'"),
    ];
    let options = Options { include_paths: vec!["inc".into()], ..Options::default() };
    let compilation = with_files(&files.map(|(name, text)| (name, text.to_owned())), &options);
    assert_eq!(texts(compilation), ["realbeside", "realalong", "end"]);
}

#[test]
fn runaway_inclusion_is_refused() {
    let options = Options::default();
    let cycle = [("a", "include 'b'".to_owned()), ("b", "include 'a'".to_owned())];
    assert_complains(with_files(&cycle, &options), &["E0105", "includes itself"]);

    let names: Vec<_> = (0..=limits::INCLUDE_DEPTH + 1).map(|level| level.to_string()).collect();
    let chain = |copies: usize, levels: usize| -> Vec<_> {
        let mut files: Vec<_> = (0..levels)
            .map(|level| (&*names[level], format!("include '{}'\n", level + 1).repeat(copies)))
            .collect();
        files.push((&names[levels], format!("x = {}", "1".repeat(1000))));
        files
    };
    assert_complains(
        with_files(&chain(1, limits::INCLUDE_DEPTH + 1), &options),
        &["E0108", "deep"],
    );
    assert_complains(with_files(&chain(2, 40), &options), &["E0108", "MiB of code"]);
}

#[test]
fn depth_is_accepted_up_to_its_limit_and_refused_beyond() {
    type Shape = fn(usize) -> String;
    let shapes: [(usize, Shape); 8] = [
        (limits::PARENTHESES as usize, |n| {
            let arguments: Vec<_> = (0..=n).map(|k| format!("k{k}")).collect();
            let bounds: String = (1..n).map(|k| format!("integer k{k}(k{}(1))\n", k + 1)).collect();
            format!("subroutine s({})\n{bounds}integer k{n}(1)", arguments.join(","))
        }),
        (10_000, |n| {
            (1..=n).map(|k| format!("{k} assign {k} to i\n")).collect::<String>() + "goto i"
        }),
        (limits::PARENTHESES as usize, |n| format!("x = {}y{}", "(".repeat(n), ")".repeat(n))),
        (limits::PARENTHESES as usize, |n| format!("x = y{}", "**y".repeat(n))),
        (limits::EXPRESSION_DEPTH as usize - 1, |n| format!("x = y{}", "+y".repeat(n))),
        (limits::NESTING, |n| "if (x > 0) then\n".repeat(n) + &"endif\n".repeat(n)),
        (limits::ENTRIES, |n| {
            (0..n).fold("subroutine s\n".to_owned(), |text, k| text + &format!("entry e{k}\n"))
        }),
        // Each level doubles the expansion.
        (12, |n| {
            (0..n).fold("f0(x) = x\n".to_owned(), |text, k| {
                text + &format!("f{}(x) = f{k}(x) + f{k}(x)\n", k + 1)
            }) + &format!("y = f{n}(y)")
        }),
    ];
    let check = move || {
        for (limit, shape) in shapes {
            assert_eq!(compile_text("a.adt", shape(limit) + "\nend").diagnostics, []);
            assert_complains(compile_text("a.adt", shape(limit * 2) + "\nend"), &["E0108"]);
        }
    };
    std::thread::Builder::new().stack_size(256 << 20).spawn(check).unwrap().join().unwrap();
}

#[test]
fn the_outline_pairs_constructs_and_spans_continued_statements() {
    let text =
        "do 10 j = 1, 2\ndo 10 i = 1, &\n 2\n! why\nif (i > j) then\nelse\nendif\n10 continue\nend";
    let outline = compile_text("a.adt", text).outline;
    let statements = &outline.units[0].statements;
    let shape: Vec<_> =
        statements.iter().map(|statement| (statement.class, statement.closer)).collect();
    use Class::*;
    assert_eq!(
        shape,
        [
            (Do, Some(5)),
            (Do, Some(5)),
            (If, Some(3)),
            (Else, Some(4)),
            (EndIf, None),
            (Continue, None),
            (End, None)
        ]
    );
    let written = |span: adetran_ir::Span| &text[span.start as usize..span.end as usize];
    assert_eq!(written(statements[1].span), "do 10 i = 1, &\n 2");
    assert_eq!(written(statements[5].span), "continue");
    assert_eq!(written(outline.comments[0]), "! why");
}
