//! A temporary folder in which commands run.

use std::io::{Read, Seek};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;
use wait_timeout::ChildExt;

pub const ADETRAN: &str = env!("CARGO_BIN_EXE_adetran");

/// Only a command that hangs takes this long.
const PATIENCE: Duration = Duration::from_secs(600);

/// The full name of a file in the project, such as `programs/matmul.adt`.
pub fn project_file(relative: &str) -> String {
    format!("{}/{relative}", env!("CARGO_MANIFEST_DIR"))
}

/// The `.adt` and `.f` files in one of the project's folders, sorted and named from the project's root.
pub fn sources_in(folder: &str) -> Vec<String> {
    let mut sources: Vec<_> = std::fs::read_dir(project_file(folder))
        .unwrap_or_else(|error| panic!("cannot list {folder}: {error}"))
        .map(|entry| format!("{folder}/{}", entry.unwrap().file_name().display()))
        .filter(|name| name.ends_with(".adt") || name.ends_with(".f"))
        .collect();
    sources.sort();
    sources
}

/// One character for each byte, so that text in any encoding compares exactly.
pub fn latin1(bytes: &[u8]) -> String {
    bytes.iter().copied().map(char::from).collect()
}

/// What a command printed, read as [`latin1`].
#[derive(Debug)]
pub struct Output {
    pub command: String,
    /// `None` if a signal ended it.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    /// Standard output, of a command that must have succeeded.
    #[track_caller]
    pub fn success(self) -> String {
        self.with_status(0).stdout
    }

    /// Standard error, of a command that must have ended with this status.
    #[track_caller]
    pub fn failure(self, status: i32) -> String {
        self.with_status(status).stderr
    }

    #[track_caller]
    fn with_status(self, wanted: i32) -> Self {
        let Output { command, status, stdout, stderr } = &self;
        assert_eq!(*status, Some(wanted), "status of {command}\n{stdout}{stderr}");
        self
    }
}

pub struct Folder {
    directory: tempfile::TempDir,
    environment: Vec<(String, String)>,
}

impl Folder {
    pub fn new() -> Self {
        Folder { directory: tempfile::tempdir().unwrap(), environment: Vec::new() }
    }

    /// Sets a variable for every command that runs here, such as `FFLAGS=-O1` for a quick `build`.
    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.environment.push((name.into(), value.into()));
        self
    }

    pub fn path(&self) -> &Path {
        self.directory.path()
    }

    /// Returns the name, for use as an argument.
    pub fn write<'a>(&self, name: &'a str, contents: impl AsRef<[u8]>) -> &'a str {
        std::fs::write(self.path().join(name), contents).unwrap();
        name
    }

    /// The contents as [`latin1`]. An absolute name may lie outside the folder.
    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        let bytes = std::fs::read(self.path().join(name));
        latin1(&bytes.unwrap_or_else(|error| panic!("cannot read {name}: {error}")))
    }

    pub fn adetran(&self, arguments: &[&str]) -> Output {
        self.execute(self.command(ADETRAN).args(arguments))
    }

    /// A command for [`Folder::execute`]. `./name` is a program in the folder.
    pub fn command(&self, program: &str) -> Command {
        let mut command = match program.strip_prefix("./") {
            Some(name) => Command::new(self.path().join(name)),
            None => Command::new(program),
        };
        command.current_dir(self.path()).envs(self.environment.clone()).stdin(Stdio::null());
        command
    }

    pub fn execute(&self, command: &mut Command) -> Output {
        let words = std::iter::once(command.get_program()).chain(command.get_args());
        let shown = words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
        let streams = [(); 2].map(|()| tempfile::tempfile().unwrap());
        command.stdout(streams[0].try_clone().unwrap()).stderr(streams[1].try_clone().unwrap());
        let mut child = command.spawn().unwrap_or_else(|error| {
            panic!("cannot start {shown}: {error}; ./test.sh installs what the tests need")
        });
        if child.wait_timeout(PATIENCE).unwrap().is_none() {
            child.kill().unwrap();
        }
        let status = child.wait().unwrap().code();
        let [stdout, stderr] = streams.map(|mut stream| {
            let mut bytes = Vec::new();
            stream.rewind().and_then(|()| stream.read_to_end(&mut bytes)).unwrap();
            latin1(&bytes)
        });
        Output { command: shown, status, stdout, stderr }
    }
}
