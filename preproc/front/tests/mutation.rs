//! Damaged programs get diagnostics or a well-formed tree, and never a panic.
//!
//! `ADETRAN_FUZZ_SECONDS=1800 cargo test -p adetran-front --test mutation` runs for that long.

use adetran_front::compile_text;
use adetran_ir::{Label, Program, Stmt, StmtKind};
use fastrand::Rng;
use std::path::Path;
use std::time::{Duration, Instant};

const QUICK_ROUNDS: u64 = 1500;

const FRAGMENTS: &str = "( ) , / * : = ' \" & \\ ; ! . ** // 0 -1 3h 2147483647 9223372036854775807_8 1e38 (*) (:) \
    (1,2) .true. .and. 'a' then else endif enddo pend end entry goto10 *10 pcast private save real character*(*) \
    common/c/ data equivalence external intrinsic parameter( ishft( len( trim( max( char( \t \r \u{3000}";

fn corpus() -> Vec<(String, Vec<u8>)> {
    let cases = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/cases");
    let folders = ["edge", "loops", "refuse"]
        .iter()
        .flat_map(|folder| cases.join(folder).read_dir().expect("the cases"));
    let mut paths: Vec<_> = folders.map(|entry| entry.expect("a case").path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension != "out"));
    paths.sort();
    let files =
        paths.iter().map(|path| (path.display().to_string(), std::fs::read(path).expect("a case")));
    let refusals = include_str!("refusals.txt").split("---\n").skip(1);
    files
        .chain(refusals.map(|text| ("refusal.adt".to_owned(), format!("{text}end\n").into_bytes())))
        .collect()
}

/// A line, a word or a byte.
fn piece(text: &[u8], size: u8, rng: &mut Rng) -> std::ops::Range<usize> {
    let at = rng.usize(..=text.len());
    let belongs = |byte: &&u8| match size {
        0 => **byte != b'\n',
        _ => size == 1 && byte.is_ascii_alphanumeric(),
    };
    let (before, after) = (
        text[..at].iter().rev().take_while(belongs).count(),
        text[at..].iter().take_while(belongs).count(),
    );
    at - before..(at + after + usize::from(size != 1)).min(text.len())
}

fn mutate(text: &mut Vec<u8>, donor: &[u8], rng: &mut Rng) {
    let size = rng.u8(..3);
    let mut place = piece(text, size, rng);
    let replacement = match rng.u8(..6) {
        0 => Vec::new(),
        1 => donor[piece(donor, size, rng)].to_vec(),
        2 if size == 2 => vec![rng.u8(..)],
        3 if size > 0 => {
            rng.choice(FRAGMENTS.split(' ').collect::<Vec<_>>()).unwrap_or_default().into()
        }
        _ => text[piece(text, size, rng)].to_vec(),
    };
    if size != 1 && rng.bool() {
        place.end = place.start;
    }
    text.splice(place, replacement);
}

/// Each jump leads to a label in its own list or one around it, within its block.
fn assert_jumps_lead_outwards(stmts: &[Stmt], around: &[Label]) {
    let own = stmts
        .iter()
        .filter_map(|stmt| if let StmtKind::Label(label) = stmt.kind { Some(label) } else { None });
    let visible: Vec<_> = own.chain(around.iter().copied()).collect();
    for stmt in stmts {
        assert!(!matches!(stmt.kind, StmtKind::Goto(label) if !visible.contains(&label)));
        let is_block = matches!(stmt.kind, StmtKind::Pdo(_) | StmtKind::Pcast(_));
        stmt.bodies().for_each(|body| {
            assert_jumps_lead_outwards(body, if is_block { &[] } else { &visible })
        });
    }
}

fn assert_well_formed(program: &Program) {
    for procedure in program.procedures.values() {
        assert_jumps_lead_outwards(&procedure.body, &[]);
        adetran_ir::each_stmt(&procedure.body, &mut |stmt| {
            assert!(
                !matches!(&stmt.kind, StmtKind::Assign(target, value) if program[target.var].ty != value.ty)
            );
        });
        adetran_ir::each_operand(&procedure.body, &mut |operand| {
            if let adetran_ir::Operand::Place(place, _) = operand {
                assert!([0, program[place.var].dims.len()].contains(&place.subscripts.len()));
            }
        });
    }
}

/// Whether the text compiles.
fn examine(name: &str, text: &[u8]) -> bool {
    let compilation = compile_text(name, text);
    for diagnostic in &compilation.diagnostics {
        for span in diagnostic.labels.iter().map(|(span, _)| span).chain([&diagnostic.span]) {
            assert!(span.start <= span.end && span.end as usize <= text.len());
        }
    }
    compilation.program.inspect(assert_well_formed).is_some()
}

#[test]
fn damaged_programs_never_panic() {
    let seconds =
        std::env::var("ADETRAN_FUZZ_SECONDS").map_or(0, |seconds| seconds.parse().unwrap());
    let deadline = Instant::now() + Duration::from_secs(seconds);
    let corpus = corpus();
    let (mut rounds, mut compiled) = (0, 0);
    while rounds < QUICK_ROUNDS || Instant::now() < deadline {
        let rng = &mut Rng::with_seed(rounds);
        let (name, mut text) = corpus[rng.usize(..corpus.len())].clone();
        for _ in 0..rng.u8(1..=4) {
            mutate(&mut text, &corpus[rng.usize(..corpus.len())].1, rng);
        }
        let outcome = std::panic::catch_unwind(|| examine(&name, &text));
        compiled += u64::from(
            outcome
                .unwrap_or_else(|_| panic!("seed {rounds}:\n{}", String::from_utf8_lossy(&text))),
        );
        rounds += 1;
    }
    println!("{compiled} of {rounds} damaged programs compiled");
    assert!(
        compiled > rounds / 20 && compiled < rounds,
        "the damage should reach both the parser and what follows it"
    );
}
