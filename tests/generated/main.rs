//! Random legal programs must print what their plain Fortran prints under gfortran, on every engine.
//!
//! | Variable | Meaning |
//! |---|---|
//! | `GENERATED_PROGRAMS` | how many programs |
//! | `GENERATED_SEED` | the seed of the first |
//! | `GENERATED_ENGINES` | some of `run,sequential,vpp,threads,mpi` |
//! | `GENERATED_BINARY` | another `adetran` than the one just built |

mod block;
#[path = "../common/mod.rs"]
mod common;
mod data;
mod program;
mod text;

use common::{ADETRAN, Engine, Folder, LOCAL_MPI, Output};
use text::{Language, Node};

/// Programs share a compilation, which is most of their cost.
const BATCH: usize = 6;

fn setting<T: std::str::FromStr>(name: &str) -> Option<T> {
    let text = std::env::var(format!("GENERATED_{name}")).ok()?;
    Some(text.parse().unwrap_or_else(|_| panic!("GENERATED_{name} cannot be {text}")))
}

type Case = (u64, Node);

fn source(cases: &[Case], language: Language) -> String {
    let calls: String = cases.iter().map(|(seed, _)| format!("call case{seed}\n")).collect();
    let main = Node::line(format!("program generated\n{calls}end"));
    let units = cases.iter().map(|(_, units)| units.clone());
    units.fold(main, Node::then).then(Node::line(data::LIBRARY)).print(language)
}

struct Trial {
    folder: Folder,
    expected: String,
    /// Chooses the numbers of PEs, threads and ranks.
    seed: u64,
}

impl Trial {
    fn new(cases: &[Case], seed: u64) -> Trial {
        let folder = Folder::new().env("FFLAGS", "-O1").env("OMP_WAIT_POLICY", "passive");
        folder.write("case.adt", source(cases, Language::Adetran));
        folder.write("plain.f90", source(cases, Language::Fortran));
        let flags = [
            "-std=legacy",
            "-ffree-line-length-none",
            "-fcheck=bounds",
            "plain.f90",
            "-o",
            "plain",
        ];
        folder.execute(folder.command("gfortran").args(flags)).success();
        let expected = folder.execute(&mut folder.command("./plain")).success();
        Trial { folder, expected, seed }
    }

    /// What goes wrong on the engine.
    fn fault(&self, engine: Engine) -> Option<String> {
        let mut rng = fastrand::Rng::with_seed(self.seed);
        let adetran = setting("BINARY").unwrap_or(ADETRAN.to_owned());
        let (pes, workers) = (data::pick(&mut rng, &[1, 4, 9, 16, 49, 256]), rng.u8(1..=4));
        let script = match engine {
            Engine::Run => format!("adetran run case.adt --pes {pes} --threads {workers}"),
            Engine::Threads => "adetran build case.adt -o case; ./case".into(),
            Engine::Mpi => {
                format!("adetran build --mpi case.adt -o case; mpirun -n {} ./case", workers + 1)
            }
            Engine::Sequential | Engine::Vpp => {
                let file = if engine == Engine::Vpp { "case.f" } else { "case.f90" };
                let target = engine.name();
                format!(
                    "adetran emit --target {target} case.adt -o {file}; gfortran -std=legacy -fcheck=bounds {file} -o case; ./case"
                )
            }
        };
        let mut printed = String::new();
        for line in script.split(';') {
            let words: Vec<&str> = line.split_whitespace().collect();
            let mut command =
                self.folder.command(if words[0] == "adetran" { &adetran } else { words[0] });
            command.args(&words[1..]).env("OMP_NUM_THREADS", workers.to_string());
            if engine == Engine::Mpi {
                command.envs(LOCAL_MPI).env("TMPDIR", self.folder.path());
            }
            let Output { status, stdout, stderr, .. } = self.folder.execute(&mut command);
            if status != Some(0) {
                return Some(format!("`{}` fails\n{stderr}", line.trim()));
            }
            printed = stdout;
        }
        (printed != self.expected)
            .then(|| format!("`{script}` prints\n{printed}instead of\n{}", self.expected))
    }
}

/// The smallest part of a failing batch that fails in the same command.
fn smallest(batch: &[Case], seed: u64, engine: Engine, fault: String) -> String {
    let fault_of = |case: Case| Trial::new(&[case], seed).fault(engine);
    let Some(((number, units), alone)) =
        batch.iter().find_map(|case| Some((case.clone(), fault_of(case.clone())?)))
    else {
        return format!("only in the batch from seed {seed}: {fault}");
    };
    let is_alike = |fault: String| fault.lines().next() == alone.lines().next();
    let case =
        (number, units.shrink(|units| fault_of((number, units.clone())).is_some_and(is_alike)));
    let fault = fault_of(case.clone()).unwrap_or(alone);
    format!("seed {number}: {fault}\n{}", source(&[case], Language::Adetran))
}

#[test]
fn every_engine_agrees_with_gfortran() {
    let (first, count) =
        (setting("SEED").unwrap_or(0), setting("PROGRAMS").unwrap_or(BATCH as u64));
    let names: Option<String> = setting("ENGINES");
    let is_chosen = |engine: &Engine| {
        names.as_ref().is_none_or(|names| names.split(',').any(|name| name == engine.name()))
    };
    let engines: Vec<Engine> = Engine::ALL.into_iter().filter(is_chosen).collect();
    assert!(!engines.is_empty(), "GENERATED_ENGINES names no engine");
    for seed in (first..first + count).step_by(BATCH) {
        let seeds = (seed..first + count).take(BATCH);
        let batch: Vec<Case> = seeds.map(|seed| (seed, program::generate(seed))).collect();
        let trial = Trial::new(&batch, seed);
        for engine in &engines {
            if let Some(fault) = trial.fault(*engine) {
                panic!("{}", smallest(&batch, seed, *engine, fault));
            }
        }
    }
}
