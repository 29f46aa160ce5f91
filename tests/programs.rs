//! Every example in `programs/` passes its own check on every engine.

mod common;

use common::{Engine, Folder, project_file, sources_in};

fn examples_verify(engine: Engine) {
    for source in sources_in("programs") {
        for output in Folder::new().outputs(engine, &[&project_file(&source)]) {
            assert!(output.contains("Verification = SUCCESSFUL"), "{source}: {output}");
        }
    }
}

#[test]
fn simulated() {
    examples_verify(Engine::Run);
}

#[test]
fn sequential() {
    examples_verify(Engine::Sequential);
}

#[test]
fn as_vpp_fortran() {
    examples_verify(Engine::Vpp);
}

#[test]
fn on_threads() {
    examples_verify(Engine::Threads);
}

#[test]
fn on_ranks() {
    examples_verify(Engine::Mpi);
}

#[test]
fn each_check_notices_a_wrong_answer() {
    let faults = [
        ("adi3d", "u(i/,:,/k), r(2)", "u(i/,:,/k), r(1)"),
        ("diffusion", "gdo step = 1, steps", "gdo step = 2, steps"),
        ("livermore24", "x(k) < x(place)", "x(k) <= x(place)"),
        ("livermore5", "x(0) = x(n)", "x(0) = 0"),
        ("matmul", "b(k,/j/)", "a(k,/j/)"),
        ("poisson", "f(/i/,j)", "f(/i/,j-1)"),
    ];
    for (name, right, wrong) in faults {
        let folder = Folder::new();
        let text = folder.read(&project_file(&format!("programs/{name}.adt")));
        let run = folder.adetran(&["run", folder.write("faulty.adt", text.replace(right, wrong))]);
        assert!(run.stdout.contains("UNSUCCESSFUL") && run.status == Some(1), "{name}: {run:?}");
    }
}
