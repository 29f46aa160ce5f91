//! Cases whose time follows from arithmetic on the machine's figures.

use crate::{SIMPLE, assert_near, folder_with, report_of, run, site};

const VIEW_CHANGE: &str = include_str!("view_change.adt");
const US: f64 = 1e-6;

/// A G unit on a square region.
fn on_square(side: u32, statements: &str) -> String {
    format!(
        "call g\nend\ngsubroutine g\nparameter (n={side})\nregion (n,n)\nreal*8 u(n,n), s\n{statements}\nend\n"
    )
}

#[test]
fn a_change_of_view_on_adenart256_takes_410_us() {
    let report = run(VIEW_CHANGE, "--machine adenart256");
    // 1,024 words a PE, at 8 cycles of 50 ns each.
    assert_near(&site(&report, "PASS")["seconds"], 1024.0 * 8.0 * 50e-9, 0.02);
    assert_eq!((&report["passes"], &report["pass_bytes"]), (&1.into(), &(8 << 18).into()));
    assert_eq!(report["flops"], 64 * 64 * 63);
}

#[test]
fn independent_work_hides_a_pass() {
    // Each PE has 128 elements: the PASS takes 1,024 us, and each round of work 128 us. The last block takes 112 us.
    for (work, exposed) in [(0.0, 1024.0), (3.0, 640.0), (9.0, 0.0)] {
        let report =
            run(VIEW_CHANGE, &format!("--machine simple.toml --set n=8 --set work={work}"));
        assert_near(&site(&report, "PASS")["seconds"], exposed * US, 1e-9);
        assert_near(&report["seconds"], (128.0 * work + exposed + 112.0) * US, 1e-9);
    }
}

#[test]
fn a_2d_pass_takes_two_hops_on_a_hyper_cross_net_and_one_on_a_row() {
    let blocks = "pdo j = 1, n\ndo i = 1, n\nu(i,/j/) = 1\nenddo\npend\n\
                  pdo i = 1, n\ndo j = 2, n\nu(/i/,j) = u(/i/,j) + u(/i/,j-1)\nenddo\npend";
    let folder = folder_with(&on_square(32, blocks));
    folder.write("row.toml", SIMPLE.replace("hyper-cross", "row"));
    // Each of 16 PEs sends 16 messages of 2 x 2 doubles. P(b,c) also relays from each P(a,b) to each P(c,d)
    // with d ≠ a, save from P(c,b) to itself: 11 more.
    for (machine, messages) in [("row.toml", 16.0), ("simple.toml", 27.0)] {
        let (report, _) = report_of(&folder, &format!("run a.adt --pes 16 --machine {machine}"));
        assert_near(&site(&report, "PASS")["seconds"], messages * 32.0 * US, 1e-9);
    }
}

#[test]
fn the_fullest_pe_sets_the_time() {
    let body = "u(i,/j/) = 3*u(i,/j/) + 1\nenddo\npend";
    for (loops, elements) in [
        // Bands of 3, 3, 2 and 2 segments.
        ("pdo j = 1, n\ndo i = 1, n", 30.0),
        ("pdo j = 1, n\ndo i = 1, j", 9.0 + 10.0),
        ("pdo j = n, 1, -2\ndo i = 1, n", 20.0),
        ("pdo j = 2, n, 3\ndo i = j, n", 9.0),
        ("pdo j = 3, 2\ndo i = 1, n", 0.0),
    ] {
        let report = run(&on_square(10, &format!("{loops}\n{body}")), "--machine simple.toml");
        assert_near(&report["machine_seconds"], 3.0 * elements * US, 1e-9);
    }
}

#[test]
fn time_follows_what_each_segment_really_executed() {
    let folder = folder_with(include_str!("tangle.adt"));
    let (report, printed) = report_of(&folder, "run a.adt --machine simple.toml");
    let counts: Vec<f64> = printed.split_whitespace().map(|word| word.parse().unwrap()).collect();
    assert_eq!(report["flops"], counts[..12].iter().sum::<f64>() as u64);
    // The host is twice as fast as a PE.
    assert_near(&report["host_seconds"], counts[12] / 2.0 * US, 1e-9);
    assert_near(&report["compute_seconds"], counts[..12].iter().sum::<f64>() / 4.0 * US, 1e-9);
}

#[test]
fn iterations_without_a_direction_are_dealt_cyclically_and_reduced_in_a_tree() {
    let block = "s = 0\npdo k = 1, 40\ndo m = 1, k\ns = s + 1\nenddo\npend\nprint *, s";
    let report = run(&on_square(2, block), "--machine simple.toml");
    // The last PE has k = 4, 8, ... 40. Then a double crosses a link twice.
    assert_near(&report["machine_seconds"], (220.0 + 2.0 * 8.0) * US, 1e-9);
}

#[test]
fn a_pcast_brings_each_pe_what_the_others_hold() {
    let blocks = "real*8 t(n)\npdo j = 1, n\nu(1,/j/) = j\npend\npcast j = 1, n\nt(j) = u(1,j)\npend\nprint *, t";
    let report = run(&on_square(12, blocks), "--machine simple.toml");
    assert_near(&report["machine_seconds"], 9.0 * 8.0 * US, 1e-9);
}

#[test]
fn the_program_reads_simulated_time_which_includes_scatter_and_gather() {
    let program = "real*8 u(8,8), t0, t1\nread (*, *, end=10) u\n10 call cpu_time(t0)\ncall g(u)\nprint *, u\n\
                   call cpu_time(t1)\nprint *, t1\nend\n\
                   gsubroutine g(u)\nregion (8,8)\nreal*8 u(8,8)\n\
                   pdo j = 1, 8\ndo i = 1, 8\nu(i,/j/) = u(i,/j/) + 1\nenddo\npend\nend\n";
    let (report, printed) = report_of(&folder_with(program), "run a.adt --machine simple.toml");
    let read: f64 = printed.split_whitespace().last().unwrap().parse().unwrap();
    // 512 bytes each way at 4 a microsecond, and 16 additions.
    assert_near(&read.into(), (2.0 * 128.0 + 16.0) * US, 1e-9);
    assert_near(&report["machine_seconds"], 16.0 * US, 1e-9);
    assert_eq!([&report["passes"], &report["scatters"], &report["gathers"]], [0, 1, 1]);
}

#[test]
fn threads_and_optimisation_change_no_figure() {
    for (program, options) in
        [(include_str!("tangle.adt"), "--machine vpp500"), (VIEW_CHANGE, "--set n=9 --set work=1")]
    {
        let plain = run(program, &format!("{options} --threads 1 --no-optimize"));
        assert_eq!(run(program, &format!("{options} --threads 3")), plain);
    }
}
