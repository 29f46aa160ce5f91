//! Machine files, the report page and the trace.

use crate::common::Folder;
use crate::{SIMPLE, folder_with, report_of};
use serde_json::Value;

const VIEW_CHANGE: &str = include_str!("view_change.adt");

#[test]
fn a_printed_machine_is_a_machine_file_that_gives_the_same_time() {
    let folder = folder_with(VIEW_CHANGE);
    let listing = folder.adetran(&["machines"]).success();
    let names: Vec<&str> = listing.lines().filter_map(|line| line.split(' ').next()).collect();
    assert_eq!(names, ["adenart256", "adenart64", "adena1", "adena4", "vpp500", "cluster"]);
    for name in names {
        folder.write("mine.toml", folder.adetran(&["machines", name]).success());
        let on =
            |machine| report_of(&folder, &format!("run a.adt --set n=4 --machine {machine}")).0;
        assert_eq!(on("mine.toml"), on(name));
    }
}

#[test]
fn wrong_options_are_refused_before_the_run() {
    let folder = folder_with("real v(2)\nv(1) = 1\nprint *, v\nend\n");
    folder.write("wrong.toml", SIMPLE.replace("latency", "latancy"));
    for (options, words) in [
        ("--machine wrong.toml", "unknown field `latancy`"),
        ("--machine cray", "the built-in ones are adenart256"),
        ("--pes 10", "try 9 or 16"),
        ("--pes 0", "from 1 to"),
        ("--report a.adt", "would replace the input"),
        ("--machine simple.toml --report simple.toml", "named twice"),
        ("--report x.json --trace x.json", "named twice"),
        ("--dump v=x --trace x", "named twice"),
        ("--trace nowhere/x.json", "no such folder"),
    ] {
        let output =
            folder.adetran(&Vec::from_iter(["run", "a.adt"].into_iter().chain(options.split(' '))));
        assert_eq!(output.stdout, "");
        let message = output.failure(2);
        assert!(message.contains(words), "{message}");
    }
}

#[test]
fn a_program_too_large_for_a_pe_gets_a_warning() {
    let folder = folder_with(VIEW_CHANGE);
    let messages =
        |pes| folder.adetran(&["scale", "a.adt", "--machine", "simple.toml", "--pes", pes]).stderr;
    // Two views of u and one of v, at 2 MiB each.
    assert!(
        messages("4").contains("warning: with --pes 4 the program needs 1.57 MB"),
        "{}",
        messages("4")
    );
    assert!(!messages("9").contains("warning"));
}

#[test]
fn the_trace_accounts_for_all_the_time_of_each_pe() {
    let folder = folder_with(VIEW_CHANGE);
    let (report, _) =
        report_of(&folder, "run a.adt --machine simple.toml --set n=5 --set work=1 --trace t.json");
    let trace: Value = serde_json::from_str(&folder.read("t.json")).unwrap();
    let events = trace["traceEvents"].as_array().unwrap();
    for thread in 1..=4 {
        let mut now = 0.0;
        for slice in events.iter().filter(|event| event["ph"] == "X" && event["tid"] == thread) {
            crate::assert_near(&slice["ts"], now, 1e-9);
            now += slice["dur"].as_f64().unwrap();
        }
        crate::assert_near(&report["seconds"], now * 1e-6, 1e-9);
    }
    let edges = events.iter().filter(|event| event["name"] == "PASS u from x to y");
    assert_eq!(edges.map(|event| &event["ph"]).collect::<Vec<_>>(), ["b", "e"]);
}

#[test]
fn the_advice_names_idle_pes_and_is_silent_on_an_even_load() {
    let advice = |size| {
        crate::run(VIEW_CHANGE, &format!("--pes 16 --set work=99 --set {size}"))["advice"]
            .to_string()
    };
    assert!(advice("n=3").contains("1.78 times the average work, and 7 of the 16 PEs have none"));
    assert_eq!(advice("n=8"), "[]");
}

/// The page as a browser has parsed it.
fn in_chromium(folder: &Folder, page: &str) -> String {
    let profile = format!("--user-data-dir={}", folder.path().join("profile").display());
    let mut chromium = folder.command("chromium");
    chromium.args(["--headless", "--no-sandbox", "--disable-gpu", "--dump-dom", &profile]);
    chromium.args(["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]);
    folder.execute(chromium.arg(folder.path().join(page))).success()
}

#[test]
fn the_page_has_every_part_and_shows_source_as_text() {
    let folder = Folder::new();
    let hostile = "! </pre><script>document.title = 'ran'</script> &amp; \"\n";
    let name = folder.write("<b>&.adt", format!("{hostile}{VIEW_CHANGE}"));
    folder
        .adetran(&["run", name, "--set", "n=16", "--pes", "16", "--report", "page.html"])
        .success();
    let page = in_chromium(&folder, "page.html");
    assert!(page.contains("<title>&lt;b&gt;&amp;.adt on adenart256, 16 PEs</title>"), "{page}");
    assert!(
        page.contains(
            "&lt;/pre&gt;&lt;script&gt;document.title = 'ran'&lt;/script&gt; &amp;amp; \""
        )
    );
    assert!(!page.contains("<script") && !page.contains("<b>") && !page.contains("NaN"));
    for picture in ["Timeline by PE", "Time by PE", "Traffic between PEs", "Speed-up"] {
        assert!(page.contains(&format!("aria-label=\"{picture}\"")), "no {picture}");
    }
    assert!(page.contains("this PASS u from x to y is"), "{page}");
    assert!(page.contains("32.8 kB each; written at &lt;b&gt;&amp;.adt:"), "{page}");
}
