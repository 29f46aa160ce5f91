//! Every PASS and SYNC of the examples is needed, and calls cost none.

mod common;

use adetran_ir::*;
use adetran_net::{Memory, Observer, PeArray, Topology};
use common::{Folder, latin1, project_file, sources_in};
use regex::Regex;
use std::io::Seek;

#[cfg(test)]
fn plan(file: &str, settings: &[(&str, &str)]) -> Program {
    let read = |path: &std::path::Path| std::fs::read(path);
    let settings =
        settings.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
    let options = adetran_front::Options { settings, ..Default::default() };
    let files = vec![(project_file(file), std::fs::read(project_file(file)).unwrap())];
    let mut program = adetran_front::compile(files, &options, &read).program.unwrap();
    adetran_flatten::flatten(&mut program).unwrap();
    adetran_analysis::analyze(&mut program).unwrap();
    adetran_transfers::place(&mut program);
    program
}

/// The plan without each PASS or SYNC in turn.
fn mutilations(plan: &Program) -> impl Iterator<Item = (String, Program)> {
    let mut transfers = Vec::new();
    for procedure in plan.procedures.values() {
        each_stmt(&procedure.body, &mut |stmt| {
            if matches!(stmt.kind, StmtKind::Pass(_) | StmtKind::Sync(_)) {
                transfers.push(&stmt.kind);
            }
        });
    }
    transfers.into_iter().map(|deleted| {
        let mut program = plan.clone();
        program.rewrite_bodies(|_, body| {
            rewrite_stmts(body, &mut |stmt, list| {
                list.extend((stmt.kind != *deleted).then_some(stmt))
            });
        });
        (format!("{deleted:?}"), program)
    })
}

#[test]
fn the_verifier_misses_no_deleted_transfer() {
    let mut deletions = 0;
    for file in ["programs", "npb-sp", "tests/cases/apps", "tests/cases/edge"]
        .into_iter()
        .flat_map(sources_in)
    {
        let plan = plan(&file, &[]);
        assert_eq!(adetran_transfers::verify(&plan), Ok(()), "{file}");
        for (deleted, program) in mutilations(&plan) {
            let errors = adetran_transfers::verify(&program)
                .expect_err(&format!("{file} without {deleted}"));
            assert_eq!(errors[0].code.name, "E0601");
            deletions += 1;
        }
    }
    assert!(deletions > 100, "{deletions}");
}

struct StoppedClock;

impl Observer for StoppedClock {
    fn event(&mut self, _: u32, _: &[i64], _: &dyn Memory) {}

    fn seconds(&self) -> f64 {
        0.0
    }
}

/// What the plan prints, or the code of its error.
#[cfg(test)]
fn simulate(mut program: Program) -> Result<String, &'static str> {
    let target = adetran_kernels::Target::Simulator;
    let options = adetran_kernels::Options {
        target,
        optimize: false,
        reassociate: false,
        check_bounds: false,
    };
    adetran_kernels::lower(&mut program, &options);
    let mut printed = tempfile::tempfile().unwrap();
    let output = Box::new(printed.try_clone().unwrap());
    let options = adetran_engine::Options {
        array: PeArray::new(Topology::HyperCross, 4).unwrap(),
        threads: 1,
        units: adetran_engine::Units::new(
            Box::new(std::io::empty()),
            output,
            Box::new(std::io::sink()),
        ),
        observer: &mut StoppedClock,
        keep: &[],
    };
    adetran_engine::run(&program, options).map_err(|error| error.site.unwrap().0.name)?;
    printed.rewind().unwrap();
    Ok(std::io::read_to_string(printed).unwrap())
}

#[test]
fn the_simulator_stops_at_a_deleted_transfer_whose_data_it_reads() {
    for file in [
        "programs/adi3d.adt",
        "programs/diffusion.adt",
        "programs/matmul.adt",
        "programs/poisson.adt",
    ] {
        let plan = plan(file, &[("n", "8")]);
        let intact = simulate(plan.clone()).unwrap();
        let mut caught = 0;
        for (deleted, program) in mutilations(&plan) {
            match simulate(program) {
                Ok(printed) => assert_eq!(printed, intact, "{file} without {deleted}"),
                Err(code) => {
                    assert_eq!(code, "E0905", "{file} without {deleted}");
                    caught += 1;
                }
            }
        }
        assert!(caught > 0, "{file}");
    }
}

/// Puts the text of each routine that the time loop calls in place of its call, with its locals renamed.
#[cfg(test)]
fn merged(source: &str) -> String {
    let unit = |name: &str| {
        let pattern = Regex::new(&format!(r"(?ms)^gsub(?:co)?routine {name}\n(.*?)^end$")).unwrap();
        pattern.captures(source).unwrap()[1].to_owned()
    };
    let [call, declaration, include, local] = [
        r"gcall (\w+)",
        r"(?m)^ *(?:real\*8|integer) (.*)\n",
        r"(?m)^ *include .*\n",
        r"(\w+)(?:\([^)]*\))*",
    ]
    .map(|pattern| Regex::new(pattern).unwrap());
    let mut declarations = "include 'sp.inc'\ninclude 'fields.inc'\n".to_owned();
    let march = unit("march");
    let body = call.replace_all(&march, |found: &regex::Captures| {
        let original = unit(&found[1]);
        let lists = declaration.captures_iter(&original).map(|line| line.get(1).unwrap().as_str());
        let text = lists.flat_map(|list| local.captures_iter(list)).fold(
            original.clone(),
            |text, name| {
                let word = Regex::new(&format!(r"\b{}\b", &name[1])).unwrap();
                word.replace_all(&text, format!("{}_{}", &name[1], &found[1])).into_owned()
            },
        );
        declarations.extend(declaration.find_iter(&text).map(|line| line.as_str()));
        declaration.replace_all(&text, "").into_owned()
    });
    assert!(march.matches("gcall").count() > 3 && !body.contains("gcall"));
    source.replace(&march, &(declarations + &include.replace_all(&body, "")))
}

#[test]
fn sp_in_routines_executes_no_more_passes_than_sp_in_one() {
    let folder = Folder::new();
    let split = latin1(&std::fs::read(project_file("npb-sp/sp.adt")).unwrap());
    let [in_routines, in_one] = [split.clone(), merged(&split)].map(|text| {
        let (source, includes) = (folder.write("sp.adt", text), project_file("npb-sp"));
        let options = ["--set", "nstep=3", "--no-optimize", "--report", "report.json"];
        folder.adetran(&[&["run", source, "-I", &includes], &options[..]].concat()).success();
        let report: serde_json::Value = serde_json::from_str(&folder.read("report.json")).unwrap();
        report["passes"].as_u64().unwrap()
    });
    assert!(0 < in_routines && in_routines <= in_one, "{in_routines} against {in_one}");
}

#[test]
fn explain_gives_directions_kinds_and_transfers() {
    let folder = Folder::new();
    let source = folder.write(
        "two.adt",
        "call work\nend\ngsubroutine work\nregion (4,6)\nreal*8 u(*,*), y(4)\n\
         pdo j = 1, 6\nu(2,j) = j\npend\nn = 1\npdo i = 2, 3\ny(i) = u(i,3)\ns = s + u(i,4)\npend\nprint *, y, s\nend\n",
    );
    let listing = folder.adetran(&["explain", source]).success();
    let expected = "    8 | pend\n      = PASS 1: u(2,3:4) from x to y, 16 bytes; written at line 6, needed at line 10\n    \
                    9 | n = 1\n      = SYNC 1: u in y\n   10 | pdo i = 2, 3\n      = direction y; collected: y; reduction by +: s\n";
    assert!(listing.contains(expected), "{listing}");
    let json: serde_json::Value =
        serde_json::from_str(&folder.adetran(&["explain", "--json", source]).success()).unwrap();
    assert_eq!(json["blocks"][0]["direction"], "x");
    assert_eq!(json["passes"][0]["sections"], serde_json::json!([[[2, 2], [3, 4]]]));
    assert_eq!(json["passes"][0]["sync"]["before"]["line"], 10);
}
