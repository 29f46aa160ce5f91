//! The five ways to run a program.

use super::Folder;

/// Lets Open MPI start more ranks than there are cores, on this machine alone, also in a container.
pub const LOCAL_MPI: [(&str, &str); 9] = [
    ("OMPI_ALLOW_RUN_AS_ROOT", "1"),
    ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"),
    ("OMPI_MCA_rmaps_base_oversubscribe", "1"),
    ("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe"),
    ("OMPI_MCA_mpi_yield_when_idle", "1"),
    ("OMPI_MCA_pml", "ob1"),
    ("OMPI_MCA_btl", "self,vader"),
    ("OMPI_MCA_oob_tcp_if_include", "lo"),
    ("OMP_NUM_THREADS", "1"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Engine {
    Run,
    Sequential,
    Vpp,
    Threads,
    Mpi,
}

impl Engine {
    pub const ALL: [Engine; 5] =
        [Engine::Run, Engine::Sequential, Engine::Vpp, Engine::Threads, Engine::Mpi];

    pub fn name(self) -> &'static str {
        match self {
            Engine::Run => "run",
            Engine::Sequential => "sequential",
            Engine::Vpp => "vpp",
            Engine::Threads => "threads",
            Engine::Mpi => "mpi",
        }
    }
}

impl Folder {
    /// What the program prints, which must be the same text for every number of PEs, threads or ranks.
    /// `source` holds the files and options such as `--set`.
    #[track_caller]
    pub fn output(&self, engine: Engine, source: &[&str]) -> String {
        let mut outputs = self.outputs(engine, source);
        let first = outputs.remove(0);
        for other in outputs {
            assert_eq!(other, first, "the output depends on the number of PEs, threads or ranks");
        }
        first
    }

    /// What the program prints on each of several numbers of PEs, threads or ranks.
    pub fn outputs(&self, engine: Engine, source: &[&str]) -> Vec<String> {
        let adetran = |words: &[&str]| self.adetran(&[words, source].concat()).success();
        match engine {
            Engine::Run => vec![
                adetran(&["run"]),
                adetran(&["run", "--pes", "1", "--threads", "1"]),
                adetran(&["run", "--pes", "9", "--threads", "3"]),
            ],
            Engine::Sequential | Engine::Vpp => {
                let fortran = if engine == Engine::Vpp { "program.f" } else { "program.f90" };
                adetran(&["emit", "--target", engine.name(), "-o", fortran]);
                vec![self.gfortran(fortran)]
            }
            Engine::Threads => {
                adetran(&["build", "-o", "program"]);
                ["1", "2", "3"].map(|threads| self.on_threads("./program", threads)).into()
            }
            Engine::Mpi => {
                adetran(&["build", "--mpi", "-o", "program"]);
                ["1", "2", "3", "5"].map(|ranks| self.on_ranks("./program", ranks)).into()
            }
        }
    }

    /// What a plain Fortran program prints under gfortran, with bounds checked.
    pub fn gfortran(&self, source: &str) -> String {
        let flags = ["-std=legacy", "-fcheck=bounds", source, "-o", "program"];
        self.execute(self.command("gfortran").args(flags)).success();
        self.execute(&mut self.command("./program")).success()
    }

    pub fn on_threads(&self, program: &str, threads: &str) -> String {
        // Tests run side by side, so a thread that spins would wait for one that has no core.
        let settings = [("OMP_NUM_THREADS", threads), ("OMP_WAIT_POLICY", "passive")];
        self.execute(self.command(program).envs(settings)).success()
    }

    pub fn on_ranks(&self, program: &str, ranks: &str) -> String {
        let mut mpirun = self.command("mpirun");
        // Two launchers that start at once can race to make one session folder.
        mpirun.envs(LOCAL_MPI).env("TMPDIR", self.path());
        self.execute(mpirun.args(["-n", ranks, program])).success()
    }
}
