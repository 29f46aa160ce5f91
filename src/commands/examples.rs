//! `adetran examples`: the programs that the binary carries.

use crate::failure::{Failure, Result};
use crate::output;
use include_dir::{Dir, File, include_dir};
use std::path::{Path, PathBuf};

/// One example to a file.
static PROGRAMS: Dir = include_dir!("$CARGO_MANIFEST_DIR/programs");
/// One example and the files that it includes.
static SP: Dir = include_dir!("$CARGO_MANIFEST_DIR/npb-sp");

/// Lists the example programs, or writes one out.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  adetran examples sp && adetran run sp.adt")]
pub struct Arguments {
    /// The example to write.
    name: Option<String>,
    /// The folder to write it in.
    #[arg(short, long, value_name = "DIR", requires = "name")]
    output: Option<PathBuf>,
}

struct Example {
    source: &'static File<'static>,
    includes: Vec<&'static File<'static>>,
}

pub fn run(arguments: Arguments) -> Result {
    let examples = examples();
    let Some(name) = arguments.name else {
        let line = |example: &Example| format!("{:<22}{}\n", example.name(), example.title());
        return output::print(examples.iter().map(line).collect::<String>().as_bytes());
    };
    let is_named =
        |example: &&Example| example.name() == name || example.source.path() == Path::new(&name);
    match examples.iter().find(is_named) {
        Some(example) => example.write(&arguments.output.unwrap_or_default()),
        None => Err(Failure::Usage(format!(
            "no example is named `{name}`; `adetran examples` lists them"
        ))),
    }
}

fn examples() -> Vec<Example> {
    let having = |folder: &'static Dir, extensions: &'static [&str]| {
        let fits = move |found: &std::ffi::OsStr| extensions.iter().any(|known| found == *known);
        folder.files().filter(move |file| file.path().extension().is_some_and(fits))
    };
    let in_folder = |folder| {
        let example =
            move |source| Example { source, includes: having(folder, &["inc"]).collect() };
        having(folder, &["adt", "f"]).map(example)
    };
    [&SP, &PROGRAMS].into_iter().chain(PROGRAMS.dirs()).flat_map(in_folder).collect()
}

impl Example {
    fn name(&self) -> String {
        self.source.path().with_extension("").display().to_string()
    }

    /// The comment on the first line.
    fn title(&self) -> &str {
        let first_line = self.source.contents_utf8().and_then(|text| text.lines().next());
        first_line.and_then(|line| line.get(1..)).unwrap_or_default().trim()
    }

    /// Writes nothing if that would replace a file that the user has changed.
    fn write(&self, folder: &Path) -> Result {
        let files = || std::iter::once(&self.source).chain(&self.includes);
        for file in files() {
            let path = folder.join(file.path());
            if path.exists() && !std::fs::read(&path).is_ok_and(|found| found == file.contents()) {
                return Err(Failure::Error(format!(
                    "{} exists and differs from the example; choose another folder with -o",
                    path.display()
                )));
            }
        }
        let source = folder.join(self.source.path());
        std::fs::create_dir_all(source.parent().unwrap_or(folder)).map_err(|error| {
            Failure::Error(format!("cannot make {}: {error}", folder.display()))
        })?;
        for file in files() {
            output::replace(&folder.join(file.path()), file.contents(), 0o666)?;
        }
        eprintln!("wrote {}", source.display());
        Ok(())
    }
}
