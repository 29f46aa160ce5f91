//! `adetran scale` against full simulation.

use crate::common::{Folder, project_file};
use crate::{assert_near, folder_with, report_of};

/// Checks each predicted time against `run`, and returns whether the arrays were computed.
#[track_caller]
fn agrees_with_run(folder: &Folder, options: &str, counts: &[&str]) -> bool {
    let (prediction, _) = report_of(folder, &format!("scale {options} --pes {}", counts.join(",")));
    let lines = prediction["scaling"].as_array().unwrap();
    assert_eq!(lines.len(), counts.len());
    for (line, pes) in lines.iter().zip(counts) {
        let (full, _) = report_of(folder, &format!("run {options} --pes {pes}"));
        for key in ["seconds", "machine_seconds"] {
            assert_near(&line[key], full[key].as_f64().unwrap(), 0.01);
        }
    }
    prediction["arrays_computed"].as_bool().unwrap()
}

#[test]
fn sp_is_predicted_without_its_arrays() {
    let options = format!("{} --set nstep=3", project_file("npb-sp/sp.adt"));
    assert!(!agrees_with_run(&Folder::new(), &options, &["64"]));
}

#[test]
fn a_convergence_test_needs_the_arrays() {
    let options = format!("{} --set n=8", project_file("programs/poisson.adt"));
    assert!(agrees_with_run(&Folder::new(), &options, &["1", "4"]));
}

#[test]
fn uneven_work_that_depends_on_indices_alone_needs_no_arrays() {
    let folder = folder_with(include_str!("tangle.adt"));
    assert!(!agrees_with_run(&folder, "a.adt --machine simple.toml", &["1", "9"]));
}

const FILL: &str = "gsubroutine fill(u)\nregion (4,4)\nreal*8 u(4,4)\n\
                    pdo j = 1, 4\ndo i = 1, 4\nu(i,/j/) = u(i,/j/) + i\nenddo\npend\nend\n";

#[test]
fn a_host_branch_on_the_data_is_skipped_only_if_it_is_cheap() {
    for (trips, computed) in [(1, false), (1000, true)] {
        let host = format!(
            "real*8 u(4,4), s\ns = 0\ndo m = 1, 100\ncall fill(u)\nenddo\n\
             if (u(2,2) > 1) then\ndo m = 1, {trips}\ns = s + 1\nenddo\nendif\nprint *, s\nend\n"
        );
        let folder = folder_with(&(host + FILL));
        assert_eq!(agrees_with_run(&folder, "a.adt --machine simple.toml", &["4"]), computed);
    }
}

#[test]
fn a_program_that_runs_by_the_clock_is_simulated_for_each_count() {
    let host = "real*8 u(4,4), t\nt = 0\ndo while (t < 1d-4)\ncall fill(u)\ncall cpu_time(t)\nenddo\nend\n";
    let folder = folder_with(&format!("{host}{FILL}"));
    assert!(agrees_with_run(&folder, "a.adt --machine simple.toml", &["1", "4"]));
}

#[test]
fn a_prediction_reads_the_input_and_leaves_the_programs_files_alone() {
    let host = "real*8 u(4,4)\nread *, steps\ndo m = 1, nint(steps)\ncall fill(u)\nenddo\n\
                open (9, file='result', status='replace')\nwrite (9,*) u\nprint *, 'done'\nend\n";
    let folder = folder_with(&format!("{host}{FILL}"));
    folder.write("result", "from a real run");
    let input = std::fs::File::open(folder.path().join(folder.write("input", "1000\n"))).unwrap();
    let mut scale = folder.command(crate::common::ADETRAN);
    scale.args("scale a.adt --machine simple.toml --pes 1,4".split(' ')).stdin(input);
    let table = folder.execute(&mut scale).success();
    // 16 additions a step, and 128 bytes gathered at 4 a microsecond.
    let line =
        |pes: usize| table.lines().nth(pes).unwrap().split_whitespace().take(3).collect::<Vec<_>>();
    assert_eq!([line(1), line(2)], [["1", "16.0", "ms"], ["4", "4.03", "ms"]], "{table}");
    assert!(!table.contains("done"));
    assert_eq!(folder.read("result"), "from a real run");
}
