//! The `cluster` model against SimGrid, which simulates the emitted MPI program on the same links.

use crate::{assert_near, folder_with, report_of};

/// Two links of 0.75 us make the 1.5 us between nodes.
const PLATFORM: &str = r#"<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <cluster id="cluster" prefix="node" suffix="" radical="0-63" speed="1Gf" bw="12.5GBps" lat="0.75us"
           sharing_policy="SPLITDUPLEX"/>
</platform>
"#;

/// No computation, no corrections for TCP, and 0.2 us to set up a message.
const SETTINGS: [&str; 6] = [
    "--cfg=smpi/simulate-computation:no",
    "--cfg=smpi/display-timing:yes",
    "--cfg=network/model:CM02",
    "--cfg=network/crosstraffic:0",
    "--cfg=smpi/os:0:2e-7:0",
    "--cfg=smpi/ois:0:2e-7:0",
];

/// Prints the table in docs/timing.md.
#[test]
fn transfers_on_the_cluster_take_as_long_as_under_simgrid() {
    let folder = folder_with(include_str!("transpose.adt"));
    folder.write("platform.xml", PLATFORM);
    let cycles = regex::Regex::new(r#"value = [0-9.]+, unit = "cycles""#).unwrap();
    let cluster = folder.adetran(&["machines", "cluster"]).success();
    folder.write("links.toml", &*cycles.replace_all(&cluster, r#"value = 0, unit = "cycles""#));
    // The difference of two runs is one step, without the start and the end.
    let runs = ["steps=2", "steps=3"];
    for steps in runs {
        folder
            .adetran(&["emit", "--target", "mpi", "a.adt", "--set", steps, "-o", "a.f90"])
            .success();
        folder
            .execute(folder.command("smpif90").args(["a.f90", "-o", &steps.replace('=', "")]))
            .success();
    }
    for ranks in ["4", "16", "64"] {
        let [fewer, more] = runs.map(|steps| {
            let mut smpirun = folder.command("smpirun");
            smpirun.args(["-np", ranks, "-platform", "platform.xml"]).args(SETTINGS);
            let log =
                folder.execute(smpirun.arg(format!("./{}", steps.replace('=', "")))).failure(0);
            let time = log.split("Simulated time: ").nth(1).and_then(|rest| rest.split(' ').next());
            let line = format!("scale a.adt --set {steps} --machine links.toml --pes {ranks}");
            let model = report_of(&folder, &line).0["scaling"][0]["seconds"].as_f64();
            [time.unwrap().parse().unwrap(), model.unwrap()]
        });
        let [simgrid, model] = [0, 1].map(|which| 1e6 * (more[which] - fewer[which]));
        println!("{ranks} ranks: SimGrid {simgrid:.1} us a step, the model {model:.1} us");
        assert_near(&model.into(), simgrid, 0.15);
    }
}
