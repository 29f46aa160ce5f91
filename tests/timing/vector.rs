//! The vector model, on the VPP500.

use crate::common::{Folder, project_file};
use crate::{assert_near, report_of, run, site};
use serde_json::Value;

fn product(command: &str, settings: &str) -> Value {
    let folder = Folder::new();
    folder.write("a.adt", folder.read(&project_file("programs/vpp_matmul.adt")));
    report_of(&folder, &format!("{command} a.adt --machine vpp500 --pes 10 {settings}")).0
}

#[test]
fn the_papers_matrix_product_runs_at_its_published_rates() {
    for (settings, published) in [("swap=1", 14.8), ("swap=0", 3.17), ("swap=0 --set pad=1", 14.8)]
    {
        let prediction = product("scale", &format!("--set n=1000 --set {settings}"));
        assert_near(&prediction["scaling"][0]["gflops"], published, 0.15);
    }
}

#[test]
fn the_advice_names_a_bad_stride_and_no_good_one() {
    let advice = |settings| product("run", settings)["advice"].to_string();
    assert!(
        advice("--set n=200 --set swap=0").contains("stride of 200 through copy hits 1 bank in 8")
    );
    assert!(!advice("--set n=200 --set swap=0 --set pad=1").contains("bank"));
    assert!(!advice("--set n=200").contains("bank"));
}

/// The cycles that one PE spends on a block of 4,096 segments side by side.
fn cycles(statement: &str) -> f64 {
    let program = format!(
        "call g\nend\ngsubroutine g\nregion (2,4096,1)\nreal*8 u(*,*,*), v(*,*,*), w(*,*,*)\n\
         pdo j = 1, 4096, k = 1, 1\n{statement}\npend\nend\n"
    );
    site(&run(&program, "--machine vpp500 --pes 1"), "pdo")["seconds"].as_f64().unwrap() * 100e6
}

#[test]
fn the_busiest_pipe_sets_the_pace() {
    let (chime, strips) = (4096.0 / 8.0, 2.0);
    for (statement, chimes, instructions) in [
        // Load, multiply, add and store are chained.
        ("u(1,j,k) = 2*v(1,j,k) + 1", 1.0, 4.0),
        ("u(1,j,k) = v(1,j,k) + w(1,j,k) * v(2,j,k)", 3.0, 6.0),
        // The element stays in a register, so the adder is the limit.
        ("u(1,j,k) = v(1,j,k) + v(1,j,k) + v(1,j,k)", 2.0, 4.0),
        ("u(1,j,k) = 1/(v(1,j,k) + 1)", 4.0, 4.0),
    ] {
        let wanted = chimes * chime + strips * (instructions * STARTUP + FILL);
        assert_near(&cycles(statement).into(), wanted, 1e-6);
    }
}

const STARTUP: f64 = 1.0;
const FILL: f64 = 50.0;

#[test]
fn a_masked_branch_costs_its_time_even_if_no_element_takes_it() {
    let never = cycles("if (v(1,j,k) > 1) u(1,j,k) = 1/w(1,j,k)");
    // The test takes one chime, and the division four.
    assert_near(&never.into(), 5.0 * 512.0 + 2.0 * (5.0 * STARTUP + FILL), 1e-6);
}
