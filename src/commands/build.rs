//! `adetran build`.

use crate::failure::{Failure, Result};
use crate::{output, source, translate};
use adetran_kernels::Target;
use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// Compile a program for this computer's cores, or for a cluster
///
/// Among the files may be objects and libraries (.o, .a, .so, .dylib) with procedures that host code calls.
/// FC names the Fortran compiler [default: gfortran], MPIFC the one for --mpi [default: mpif90], and FFLAGS holds
/// more options for either.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  adetran build heat.adt -o heat && OMP_NUM_THREADS=8 ./heat\n  \
    adetran build --mpi heat.adt timer.o -llapack -o heat && mpirun -n 16 ./heat"
)]
pub struct Arguments {
    #[command(flatten)]
    source: source::Arguments,
    /// The executable to write
    #[arg(short, long, value_name = "EXE")]
    output: PathBuf,
    /// Run on any number of MPI ranks, with threads within each
    #[arg(long)]
    mpi: bool,
    #[command(flatten)]
    tuning: translate::Arguments,
    /// Link with this library
    #[arg(short = 'l', value_name = "NAME")]
    libraries: Vec<OsString>,
    /// Look for libraries in this folder too
    #[arg(short = 'L', value_name = "DIR")]
    library_paths: Vec<OsString>,
}

/// None of these lets the compiler reassociate.
const GNU_FLAGS: &[&str] = &[
    "-fno-trapping-math",
    "-fno-math-errno",
    "-fcx-fortran-rules",
    // Kernels come with their registers already tiled.
    "-fno-loop-unroll-and-jam",
    // It would turn selects under one mask back into branches, which do not vectorise.
    "-fno-thread-jumps",
    // Old programs pass one type for another, and run from one member of COMMON into the next.
    "-std=legacy",
    "-fno-strict-aliasing",
    "-fno-aggressive-loop-optimizations",
    "-fno-range-check",
    // Warnings would name lines of a file that the user never sees.
    "-w",
    "-ffpe-summary=none",
    #[cfg(target_arch = "x86_64")]
    "-march=native",
    #[cfg(any(target_arch = "aarch64", target_arch = "powerpc64"))]
    "-mcpu=native",
    // The host's arrays are static, and may take more than 2 GiB.
    #[cfg(all(target_arch = "x86_64", target_os = "linux"))]
    "-mcmodel=medium",
];

pub fn run(mut arguments: Arguments) -> Result {
    let objects: Vec<_> = arguments.source.files.extract_if(.., |path| is_object(path)).collect();
    if arguments.source.files.is_empty() {
        return Err(Failure::Usage("no source file is given, only objects and libraries".into()));
    }
    let target = if arguments.mpi { Target::Mpi } else { Target::Threads };
    let translation = arguments.tuning.translate(&arguments.source, target)?;
    output::refuse_input(&arguments.output, &translation.sources)?;
    if let Ok(output) = arguments.output.canonicalize()
        && objects.iter().any(|object| object.canonicalize().is_ok_and(|object| object == output))
    {
        return Err(Failure::Usage(format!(
            "the output would replace the input {}",
            arguments.output.display()
        )));
    }
    if !translation.has_main && objects.is_empty() {
        return Err(Failure::Error(
            "there is no main program to build; `adetran emit` translates a library".into(),
        ));
    }

    let failed = |error| Failure::Error(format!("cannot use a temporary folder: {error}"));
    let folder = tempfile::Builder::new().prefix("adetran").tempdir().map_err(failed)?;
    let [fortran, object, executable] =
        ["program.f90", "program.o", "program"].map(|name| folder.path().join(name));
    std::fs::write(&fortran, &translation.fortran).map_err(failed)?;

    let compiler = Compiler::find(arguments.mpi)?;
    // Compilers look for modules in the current folder first, where another program's may lie.
    let mut compile = compiler.with_flags(arguments.tuning.check);
    compile.current_dir(folder.path()).arg("-c").arg(&fortran).args(words("FFLAGS"));
    compiler.finish(compile, "`adetran emit` shows the Fortran that it was given")?;

    let mut link = compiler.with_flags(arguments.tuning.check);
    link.arg("-o").arg(&executable).arg(&object).args(&objects).args(words("FFLAGS"));
    for (option, values) in [("-L", &arguments.library_paths), ("-l", &arguments.libraries)] {
        link.args(
            values.iter().map(|value| OsString::from_iter([option.as_ref(), value.as_os_str()])),
        );
    }
    compiler.finish(link, "if a procedure is undefined, name its object or library")?;
    output::replace(&arguments.output, &std::fs::read(&executable).map_err(failed)?, 0o777)
}

/// Also `libblas.so.3`.
fn is_object(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let name = name.trim_end_matches(|c: char| c == '.' || c.is_ascii_digit());
    [".o", ".a", ".so", ".dylib"].iter().any(|ending| name.ends_with(ending))
}

fn words(variable: &str) -> Vec<String> {
    std::env::var(variable).unwrap_or_default().split_whitespace().map(String::from).collect()
}

struct Compiler {
    words: Vec<String>,
    is_gnu: bool,
}

impl Compiler {
    fn find(mpi: bool) -> Result<Compiler> {
        let (variable, default, packages) = match mpi {
            false => (
                "FC",
                "gfortran",
                "`apt install gfortran`, `dnf install gcc-gfortran` or `brew install gcc`",
            ),
            true => (
                "MPIFC",
                "mpif90",
                "`apt install gfortran libopenmpi-dev openmpi-bin`, `dnf install openmpi-devel` or `brew install open-mpi`",
            ),
        };
        let words = match std::env::var(variable) {
            Ok(path) if Path::new(&path).is_file() => vec![path],
            _ => Some(words(variable))
                .filter(|words| !words.is_empty())
                .unwrap_or(vec![default.into()]),
        };
        let mut compiler = Compiler { words, is_gnu: false };
        let version = compiler.command().arg("--version").output().map_err(|error| {
            let name = &compiler.words[0];
            Failure::Error(match error.kind() {
                ErrorKind::NotFound => format!(
                    "there is no Fortran compiler `{name}`. Install one with {packages}, or name another in {variable}"
                ),
                _ => format!("cannot start `{name}`: {error}"),
            })
        })?;
        compiler.is_gnu = String::from_utf8_lossy(&version.stdout).contains("GNU Fortran");
        Ok(compiler)
    }

    fn with_flags(&self, check: bool) -> Command {
        let mut command = self.command();
        command.args([if check { "-O1" } else { "-O3" }, "-fopenmp"]);
        if self.is_gnu {
            command.args(GNU_FLAGS).args(check.then_some("-fcheck=bounds"));
        }
        command
    }

    fn finish(&self, mut command: Command, hint: &str) -> Result {
        match command.stdout(std::io::stderr()).status() {
            Ok(status) if status.success() => Ok(()),
            _ => Err(Failure::Error(format!("{} failed; {hint}", self.words.join(" ")))),
        }
    }

    fn command(&self) -> Command {
        // A relative path must keep its meaning in another folder.
        let name = Path::new(&self.words[0]);
        let absolute = std::path::absolute(name).ok().filter(|_| self.words[0].contains('/'));
        let mut command = Command::new(absolute.as_deref().unwrap_or(name));
        command.args(&self.words[1..]).stdin(Stdio::null());
        command
    }
}
