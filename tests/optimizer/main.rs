//! Each program checks itself against plain host loops or a closed form. The notes show that the pass really ran.

#[path = "../common/mod.rs"]
mod common;

use common::{Engine, Folder, project_file};

/// `notes` holds each text with the number of times that `explain` must show it.
fn check(name: &str, options: &[&str], notes: &[(&str, usize)]) {
    let source = project_file(&format!("tests/optimizer/{name}.adt"));
    let arguments = [&[source.as_str()], options].concat();
    let folder = Folder::new().env("FFLAGS", "-O2");
    let explained = folder.adetran(&[&["explain"], &arguments[..]].concat()).success();
    for (note, count) in notes {
        assert_eq!(explained.matches(note).count(), *count, "{note}:\n{explained}");
    }
    for engine in [Engine::Run, Engine::Threads, Engine::Mpi] {
        assert_eq!(folder.output(engine, &arguments), "wrong: 0\n", "{}", engine.name());
    }
}

#[test]
fn every_form_of_product_is_tiled() {
    check("products", &[], &[("tiled for caches and registers", 7)]);
}

#[test]
fn sweeps_fuse_rotate_and_contract() {
    let notes = [
        ("fused with the block before it", 1),
        ("fused with the last block of the step before", 1),
        ("`slope` is kept for one segment only", 1),
        ("vectorised across segments", 4),
    ];
    check("sweeps", &[], &notes);
}

#[test]
fn a_large_tally_is_summed_exactly() {
    check("tally", &[], &[]);
}

#[test]
fn integer_recurrences_and_searches_are_regrouped_by_default() {
    check("recurrences", &[], &[("height reduced", 4)]);
}

#[test]
fn real_recurrences_are_regrouped_on_request() {
    check("recurrences", &["--reassociate"], &[("height reduced", 6)]);
}

/// Legal programs that tempt one pass or another into a wrong answer.
#[test]
fn traps_give_what_gfortran_gives_for_the_sequential_reading() {
    for source in common::sources_in("tests/optimizer/traps") {
        let (folder, source) = (Folder::new().env("FFLAGS", "-O1"), project_file(&source));
        let expected = folder.output(Engine::Sequential, &[&source]);
        for engine in [Engine::Run, Engine::Threads] {
            common::assert_same_output(&folder.output(engine, &[&source]), &expected);
        }
    }
}
