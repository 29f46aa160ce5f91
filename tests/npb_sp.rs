//! NPB SP against NASA's published norms.

mod common;

use common::{Engine, Folder, project_file};

/// What does not depend on the clock.
fn results(output: &str) -> Vec<&str> {
    output
        .lines()
        .filter(|line| !line.contains("Time in seconds") && !line.contains("Mop/s"))
        .collect()
}

fn verifies(engine: Engine, n: u32) {
    let outputs = Folder::new()
        .outputs(engine, &[&project_file("npb-sp/sp.adt"), "--set", &format!("n={n}")]);
    assert!(outputs[0].contains("Verification = SUCCESSFUL"), "{}", outputs[0]);
    for other in &outputs[1..] {
        assert_eq!(results(other), results(&outputs[0]));
    }
}

#[test]
fn class_s_verifies_in_the_simulator() {
    verifies(Engine::Run, 12);
}

#[test]
fn class_s_verifies_as_vpp_fortran() {
    verifies(Engine::Vpp, 12);
}

/// Its rows are long enough for tiles to work in place.
#[test]
fn class_w_verifies_on_threads() {
    verifies(Engine::Threads, 36);
}

#[test]
fn class_s_verifies_on_ranks() {
    verifies(Engine::Mpi, 12);
}

#[test]
fn a_run_outside_the_classes_is_not_verified() {
    let output = Folder::new()
        .adetran(&["run", &project_file("npb-sp/sp.adt"), "--set", "nstep=2"])
        .success();
    assert!(output.contains("Verification = NOT PERFORMED"), "{output}");
}
