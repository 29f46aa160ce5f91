//! `adetran transform`. gfortran says whether a transformed program still prints the same.

#![allow(clippy::unwrap_used)]

mod common;

use adetran_front::compile_text;
use adetran_transform::{Subject, Transformation, apply, free_loops};
use common::{Folder, Output, project_file};
use fastrand::Rng;

fn transform(folder: &Folder, source: &str, line: usize, name: &str, output: &str) -> Output {
    folder.adetran(&[
        "transform",
        source,
        "--line",
        &line.to_string(),
        "--apply",
        name,
        "-o",
        output,
    ])
}

#[test]
fn each_pattern_prints_the_same_and_keeps_its_comments() {
    let (folder, source) = (Folder::new(), project_file("tests/view/patterns.f"));
    let (text, wanted) = (folder.read(&source), folder.gfortran(&source));
    let patterns = [
        ("SPLIT", "distribute"),
        ("SWAP", "interchange"),
        ("WAVEFRONT", "skew"),
        ("STRIDE", "strip-mine"),
        ("FIRST", "peel"),
    ];
    for (unit, name) in patterns {
        let header =
            text.lines().position(|line| line.contains(&format!("SUBROUTINE {unit}"))).unwrap();
        transform(&folder, &source, header + 3, name, "new.f").success();
        let new = folder.read("new.f");
        assert!(new != text && new.contains("C        A running total\n"), "{name}:\n{new}");
        assert_eq!(folder.gfortran("new.f"), wanted, "{name}");
    }
}

#[test]
fn freeing_loops_applies_every_pattern_at_once() {
    let (folder, source) = (Folder::new(), project_file("tests/view/patterns.f"));
    let compiled = compile_text("patterns.f", folder.read(&source));
    let program = compiled.program.unwrap();
    let subject =
        Subject::new(&program, &compiled.sources, &compiled.outline, vec!["patterns.f".into()], 72);
    let freed = free_loops(&subject, &|files| compile_text(&files[0].0, &files[0].1), |_| true);
    let verbs: std::collections::BTreeSet<_> =
        freed.applied.iter().map(|(_, made)| made.verb()).collect();
    assert_eq!(verbs.len(), 5, "{verbs:?}");
    assert_eq!(folder.gfortran(folder.write("new.f", &freed.files[0].1)), folder.gfortran(&source));
}

#[test]
fn a_refusal_names_its_cause_and_writes_nothing() {
    let refusals = [
        (
            "interchange",
            "do i=2,8; do j=2,8; a(i,j)=a(i-1,j+1); enddo; enddo",
            "E0801]: interchange would reverse the flow dependence on `a`, at distance (1, -1)",
        ),
        ("interchange", "do i=2,8; do j=2,8; s=s+a(i,j); enddo; enddo", "dependence on `s`"),
        ("interchange", "do i=2,8; do j=2,8; print *, i; enddo; enddo", "must stay in order"),
        ("interchange", "do i=2,4; do j=1,2*i; a(i,j)=0; enddo; enddo", "cannot be turned round"),
        ("interchange", "do i=2,8; a(i,1)=0; do j=2,8; a(i,j)=1; enddo; enddo", "E0802]: the body"),
        (
            "interchange",
            "do i=2,n; do j=2,n; a(i,j)=0; enddo; enddo\ns=j",
            "E0803]: the value that this loop leaves in `j`",
        ),
        ("skew", "do i=2,n; do j=2,n; a(i,j)=a(i-1,n); enddo; enddo", "no useful wavefront"),
        (
            "distribute",
            "do i=2,8; a(i,1)=a(i-1,2); a(i,2)=a(i,1); enddo",
            "reverse the flow dependence on `a`",
        ),
        (
            "distribute",
            "do i=2,8; do j=1,2; m=i; enddo; do j=1,m; a(i,j)=0; enddo; enddo",
            "on `m`",
        ),
        ("distribute", "do i=2,n; a(i,1)=0; n=3; enddo", "bounds depend on what the loop changes"),
        ("distribute", "do i=2,8; if (s>0) cycle; a(i,1)=0; a(i,2)=0; enddo", "a jump ties"),
        (
            "strip-mine",
            "do i=2,8; a(i,1)=a(i-1,1); enddo",
            "no strip is free of the flow dependence on `a`, at distance (1)",
        ),
        ("peel", "do i=2,8; if (a(i,1)>0) exit; enddo", "a jump leaves the loop"),
        ("peel", "s=0; do i=2,8; a(i,1)=0; enddo", "shares a line"),
        ("peel", "s=0", "no counted DO loop starts on line 3"),
    ];
    let folder = Folder::new();
    for (name, code, cause) in refusals {
        let source =
            folder.write("a.adt", format!("subroutine f(a, n, s)\nreal a(9,9)\n{code}\nend\n"));
        let message = transform(&folder, source, 3, name, "new.adt").failure(1);
        assert!(message.contains(cause), "{name} of {code}:\n{message}");
        assert!(!folder.path().join("new.adt").exists());
    }
    assert!(transform(&folder, "a.adt", 999, "peel", "new.adt").failure(1).contains("line 999"));
}

#[test]
fn layout_and_bytes_outside_the_loop_survive() {
    let folder = Folder::new();
    folder.write(
        "sizes.inc",
        "      implicit none\n      integer n, i, j, max\n      parameter (n=9)\n",
    );
    let lines: [&[u8]; 12] = [
        b"      include 'sizes.inc'",
        b"\tinteger a(n,n)",
        b"      data a /81*1/, max /3/",
        b"      do 10 j = 1, 2",
        b"   5  do 10 i = n - 1, n - n + max*max/max - max/max*max/max, -1  ! \x93\xfa\x96\x7b",
        b"c     a comment",
        b"   10    a(i-1,j) = a(i+1,j) +                                          00000070",
        b"c     another",
        b"     &     i                                                            00000080",
        b"      print *, a",
        b"      end",
        b"",
    ];
    let source = folder.write("old.f", lines.join(&b"\r\n"[..]));
    for name in ["strip-mine", "peel"] {
        transform(&folder, source, 5, name, "new.f").success();
        let new = folder.read("new.f");
        let is_kept = ["! \u{93}\u{fa}\u{96}{\r\n", "c     a comment\r\n", "c     another\r\n"]
            .map(|text| new.contains(text));
        assert!(is_kept == [true; 3] && !new.replace("\r\n", "").contains('\n'), "{new}");
        assert_eq!(folder.gfortran("new.f"), folder.gfortran(source), "{new}");
    }
}

/// A routine in fixed form whose nest starts on line 4. Its arrays are ample for every subscript.
fn random_routine(random: &mut Rng, name: &str) -> String {
    let mut pick = |choices: &[&'static str]| *random.choice(choices).unwrap();
    let outer = pick(&["1, 6", "2, n", "n, 1, -1", "1, n, 2", "n-4, n/2+2", "5, n-3"]);
    let inner =
        pick(&["1, 6", "1, n", "n+1, 2, -1", "i, n", "1, i-1", "i-1, i+2", "n, 3", "1, 7, 3"]);
    let is_double = pick(&["one", "two", "two"]) == "two";
    let mut element = || {
        let array = pick(&["a", "a", "b"]);
        let row = pick(&["i", "i", "i", "i-1", "i+1", "i+2", "i-3", "1", "n"]);
        let column = pick(&["j", "j", "j", "j-1", "j+1", "j-2", "j+2", "2"]);
        format!("{array}({row},{})", if is_double { column } else { "2" })
    };
    let elements: Vec<_> = (0..9).map(|_| element()).collect();
    let statement = |parts: &[String]| match pick(&[
        "plain",
        "plain",
        "plain",
        "guarded",
        "temporary",
        "sum",
    ]) {
        "guarded" => {
            format!("      if (mod({}, 3) .gt. 0) {} = {} + i\n", parts[0], parts[1], parts[2])
        }
        "temporary" => format!("      t = {}\n      {} = t - i\n", parts[0], parts[1]),
        "sum" => format!("      s = s + {}\n", parts[0]),
        _ => format!("      {} = mod(3*{} + {}, 1009)\n", parts[0], parts[1], parts[2]),
    };
    let statements: Vec<_> = elements.chunks(3).map(statement).collect();
    let body = statements[..random.usize(1..=3)].concat();
    let inner = if is_double { format!("      do 10 j = {inner}\n") } else { String::new() };
    format!(
        "      subroutine {name}(a, b, n, s)\n      implicit integer (a-z)\n      dimension a(-8:12,-8:12), b(-8:12,-8:12)\n      \
         do 10 i = {outer}\n{inner}{body}   10 continue\n      end\n"
    )
}

const DRIVER: &str = "      end
      subroutine try(routine, number)
      integer a(441), b(441), s, hash
      do n = 0, 8
        do k = 1, 441
          a(k) = mod(k*k, 101)
          b(k) = mod(7*k, 103)
        enddo
        s = 0
        call routine(a, b, n, s)
        hash = 0
        do k = 1, 441
          hash = mod(31*hash + 5*a(k) + b(k), 1000003)
        enddo
        print *, number, n, s, hash
      enddo
      end
";

#[test]
fn whatever_is_accepted_on_random_nests_prints_the_same() {
    use Transformation::*;
    let transformations =
        [Distribute, Interchange, Skew, StripMine(None), StripMine(Some(3)), Peel];
    let mut random = Rng::with_seed(1995);
    let (mut pairs, mut accepted) = (Vec::new(), [0; 6]);
    for number in 0..900 {
        let (kind, old) = (number % 6, random_routine(&mut random, &format!("r{number}")));
        let compiled = compile_text("a.f", &old);
        let program = compiled.program.unwrap();
        let subject =
            Subject::new(&program, &compiled.sources, &compiled.outline, vec!["a.f".into()], 72);
        let line = 4 + u32::from(old.contains("do 10 j") && random.u8(..5) == 0);
        if accepted[kind] < 40
            && let Ok(change) = subject.transform(0, line, transformations[kind])
        {
            accepted[kind] += 1;
            let new = String::from_utf8(apply(&subject, &[&change]).files.remove(0).1).unwrap();
            pairs.push((number, [old, new]));
        }
    }
    assert!(accepted.iter().all(|count| *count >= 10), "too few to tell: {accepted:?}");

    let folder = Folder::new();
    let [wanted, got] = [0, 1].map(|version| {
        let each = |text: &dyn Fn(&usize, &String) -> String| -> String {
            pairs.iter().map(|(number, texts)| text(number, &texts[version])).collect()
        };
        let externals = each(&|number, _| format!("      external r{number}\n"));
        let calls = each(&|number, _| format!("      call try(r{number}, {number})\n"));
        folder.gfortran(
            folder.write("all.f", externals + &calls + DRIVER + &each(&|_, text| text.clone())),
        )
    });
    assert_eq!(got.lines().count(), 9 * pairs.len());
    for (line, (got, wanted)) in got.lines().zip(wanted.lines()).enumerate() {
        assert_eq!(got, wanted, "{}", pairs[line / 9].1.concat());
    }
}
