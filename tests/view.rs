//! `adetran view`.

#![allow(clippy::unwrap_used)]

mod common;

use common::{Folder, project_file};
use serde_json::Value;

/// The loops of each unit, from the data in the page.
fn units(folder: &Folder, source: &str) -> Vec<Value> {
    folder.adetran(&["view", source, "-o", "page.html"]).success();
    let page = folder.read("page.html");
    let data = page.split_once("id=\"data\">").unwrap().1.split_once("</script>").unwrap().0;
    serde_json::from_str::<Value>(data).unwrap()["units"].as_array().unwrap().clone()
}

#[test]
fn each_kind_of_loop_gets_its_pattern_and_gain() {
    let units = units(&Folder::new(), &project_file("tests/view/patterns.f"));
    let expected = [
        ("split", "distribution", "from 1.0 to 1.8"), // 18 statements in 9 + 1 steps
        ("swap", "interchange", "from 4 to 1"),
        ("wavefront", "skewing", "from 1.0 to 2.8"), // 25 statements on 9 diagonals
        ("stride", "strip mining", "from 1.0 to 2.7"), // 8 statements in 3 strips
        ("first", "peeling", "from 1.0 to 5.0"),     // 10 statements in 2 steps
    ];
    for (name, pattern, gain) in expected {
        let outer = &units.iter().find(|unit| unit["name"] == name).unwrap()["loops"][0];
        assert_eq!(outer["parallel"], false, "{name}");
        let [remedy] = &outer["remedies"].as_array().unwrap()[..] else {
            panic!("{name} wants one remedy")
        };
        assert_eq!(remedy["name"], pattern);
        assert!(remedy["gain"].as_str().unwrap().contains(gain), "{name}: {}", remedy["gain"]);
    }
}

#[test]
fn a_huge_nest_is_shown_on_a_window() {
    let folder = Folder::new();
    let text = "subroutine sweep(a, n)\nreal a(n,*)\ndo j = 2, 2000000000\ndo i = j, n\n\
                a(i,j) = a(i,j-1)\nenddo\nenddo\nend\n";
    let outer = &units(&folder, folder.write("sweep.adt", text))[0]["loops"][0];
    assert!((1..500).contains(&outer["picture"]["accesses"].as_array().unwrap().len()));
    assert!(
        outer["picture"]["notes"].to_string().contains("n = 8"),
        "{}",
        outer["picture"]["notes"]
    );
}

#[test]
fn a_parallel_block_is_a_loop_with_the_blocks_verdict() {
    let folder = Folder::new();
    let verdicts = |case: &str| -> Vec<_> {
        let units = units(&folder, &project_file(case));
        let loops = units.iter().flat_map(|unit| unit["loops"].as_array().unwrap());
        let blocks = loops.filter(|found| found["heading"].as_str().unwrap().starts_with("pdo"));
        blocks.map(|block| block["parallel"] == true).collect()
    };
    assert_eq!(verdicts("programs/matmul.adt"), [true]);
    assert_eq!(verdicts("tests/cases/refuse/carried_prefix_sum.adt"), [true, false]);
    let declared = verdicts("tests/cases/edge/private_statement.adt");
    assert!(declared.contains(&true) && !declared.contains(&false), "{declared:?}");
}

#[test]
fn the_page_works_offline_in_a_browser() {
    let folder = Folder::new();
    folder.adetran(&["view", &project_file("tests/view/patterns.f"), "-o", "page.html"]).success();
    let driver = project_file("tests/view/drive.mjs");
    folder.execute(folder.command("node").args([&driver, "page.html"])).success();
}
