//! Executes the directives in the VPP output, which gfortran takes for comments.
//!
//! The emitted text runs on three PEs with separate memories. Elements that a PE does not own, and those that are on
//! their way to it, are poisoned.

#[path = "../common/mod.rs"]
mod common;
mod translate;

use common::{Engine, Folder, first_difference, project_file, sources_in};

struct Machine {
    folder: Folder,
    deletable: Vec<String>,
}

impl Machine {
    fn new() -> Machine {
        let folder = Folder::new();
        for pe in 0..3 {
            std::fs::create_dir(folder.path().join(format!("pe{pe}"))).expect("a folder");
        }
        folder
            .execute(folder.command("gfortran").args([
                "-O1",
                "-c",
                &project_file("tests/vpp/pes.f90"),
            ]))
            .success();
        Machine { folder, deletable: Vec::new() }
    }

    fn load(&mut self, source: &str) {
        let folder = &self.folder;
        folder.adetran(&["emit", "--target", "vpp", "--pes", "3", source, "-o", "vpp.f"]).success();
        let translation = translate::translate(&folder.read("vpp.f"));
        self.deletable = translation.deletable;
        folder.write(
            "calls.f90",
            translation.fortran.chars().map(|byte| byte as u8).collect::<Vec<_>>(),
        );
        let flags = "-std=legacy -fcheck=bounds -ffree-line-length-none calls.f90 pes.o -o machine";
        folder.execute(folder.command("gfortran").args(flags.split(' '))).success();
    }

    /// What is wrong with the output of any PE, when this directive is deleted.
    fn fault(&self, deleted: Option<usize>, wanted: &str) -> Option<String> {
        let deleted = deleted.map_or("-1".into(), |number| number.to_string());
        let run = self.folder.execute(
            self.folder.command("./machine").arg(deleted).env("GFORTRAN_ERROR_BACKTRACE", "0"),
        );
        if run.status != Some(0) {
            return Some(run.stderr);
        }
        (0..3).find_map(|pe| first_difference(&self.folder.read(&format!("pe{pe}/output")), wanted))
    }
}

fn needs_every_directive(name: &str, kinds: &[&str]) {
    let (mut machine, source) = (Machine::new(), project_file(name));
    let wanted = machine.folder.output(Engine::Sequential, &[&source]);
    machine.load(&source);
    assert_eq!(machine.fault(None, &wanted), None);
    assert_eq!(machine.folder.gfortran("vpp.f"), wanted, "with the directives as comments");
    for (number, directive) in machine.deletable.iter().enumerate() {
        assert!(
            machine.fault(Some(number), &wanted).is_some(),
            "nothing shows the loss of number {number}, {directive}"
        );
    }
    for kind in kinds {
        assert!(machine.deletable.iter().any(|directive| directive.starts_with(kind)), "no {kind}");
    }
}

#[test]
fn deleting_any_directive_breaks_a_2d_program() {
    needs_every_directive(
        "tests/vpp/plane.adt",
        &["SPREAD MOVE", "MOVEWAIT", "UNIFY", "SUM", "MAX", "MIN", "BROADCAST"],
    );
}

#[test]
fn deleting_any_directive_breaks_a_3d_program() {
    needs_every_directive(
        "tests/vpp/box.adt",
        &["SPREAD MOVE", "MOVEWAIT", "UNIFY", "SUM", "BROADCAST"],
    );
}

fn runs_on_three_pes(suite: &str) {
    let mut machine = Machine::new();
    let mut faults = Vec::new();
    for source in sources_in(suite).iter().map(|name| project_file(name)) {
        if machine.folder.read(&source).to_lowercase().contains("gsubroutine") {
            machine.load(&source);
            let wanted = machine
                .folder
                .read(&format!("{}.out", source.rsplit_once('.').expect("an extension").0));
            faults.extend(machine.fault(None, &wanted).map(|fault| format!("{source}: {fault}")));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn the_edge_cases_run_on_three_pes() {
    runs_on_three_pes("tests/cases/edge");
}

#[test]
fn the_applications_run_on_three_pes() {
    runs_on_three_pes("tests/cases/apps");
}

const LIBRARY: &str = "
gsubroutine flip(u, row, n)
  region (5,4)
  integer u(5,4), row(BOUND)
  pdo j = 1, n
    u(1,/j/) = 10*u(2,/j/)
    row(n+1-j) = u(1,/j/)
  pend
end
";

#[test]
fn a_library_is_called_from_plain_fortran() {
    let folder = Folder::new();
    folder.write("flip.adt", LIBRARY.replace("BOUND", "n"));
    folder.adetran(&["emit", "--target", "vpp", "flip.adt", "-o", "flip.f"]).success();
    let caller = "
      integer u(5,4), row(3)
      data u /20*0/
      do j = 1, 4
        u(2,j) = j
      end do
      call flip(u, row, 3)
      print '(7i3)', row, (u(1,j), j = 1, 4)
      end
";
    let library = folder.read("flip.f");
    assert_eq!(library.matches("subroutine").count(), 1, "{library}");
    assert_eq!(folder.gfortran(folder.write("all.f", library + caller)), " 30 20 10 10 20 30  0\n");
}

#[test]
fn a_collected_array_of_unknown_size_is_refused() {
    let folder = Folder::new();
    folder.write("flip.adt", LIBRARY.replace("BOUND", "*"));
    let message =
        folder.adetran(&["emit", "--target", "vpp", "flip.adt", "-o", "flip.f"]).failure(1);
    assert!(message.contains("E0701") && message.contains("`row`"), "{message}");
}

#[test]
fn the_vector_loop_is_innermost_and_tuning_lines_are_kept() {
    let folder = Folder::new();
    let lines = |name: &str| {
        folder.adetran(&["emit", "--target", "vpp", &project_file(name), "-o", "vpp.f"]).success();
        folder.read("vpp.f").lines().map(str::trim).collect::<Vec<_>>().join("; ")
    };
    let plane = lines("tests/vpp/plane.adt");
    assert!(
        plane.contains("do i = 2, 7; !XOCL SPREAD NOBARRIER DO /p1; do j = 1, 8; w_v(j,i) ="),
        "{plane}"
    );
    assert!(plane.contains("do i = 1, 7; !OCL NOVREC; do j = 1, 8; u_y(j,i) ="), "{plane}");
    let solid = lines("tests/vpp/box.adt");
    assert!(solid.contains("do k = 2, 7; do i = 1, 4; u_z(i,k,j,2) ="), "{solid}");
}
