//! Runs one script of commands under gfortran and under the library, and compares every outcome and every file.

use adetran_io::{Answer, Direction, Editing, Result, Specifiers, Subject, Target, Type, Units};
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process;
use std::sync::LazyLock;

pub const INTERNAL: i64 = -1;
const RECORD_LENGTH: usize = 120;

#[derive(Clone, Debug)]
pub struct Command {
    pub verb: &'static str,
    pub item: Type,
    pub count: usize,
    pub unit: i64,
    /// `REC=` or `RECL=`, unless it is 0.
    pub rec: i64,
    /// `*` is list-directed, and nothing is unformatted.
    pub format: String,
    /// An internal file, or the values of specifiers.
    pub text: String,
    pub bytes: Vec<u8>,
}

impl Command {
    pub fn new(verb: &'static str, unit: i64, text: &str) -> Command {
        let (item, format, text) = (Type::Integer(4), String::new(), text.into());
        Command { verb, item, count: 0, unit, rec: 0, format, text, bytes: Vec::new() }
    }

    pub fn write(format: &str, item: Type, bytes: Vec<u8>) -> Command {
        let count = bytes.len() / item.bytes();
        Command { item, count, format: format.into(), bytes, ..Command::new("write", INTERNAL, "") }
    }

    pub fn read(format: &str, item: Type, count: usize, text: &str) -> Command {
        let (format, bytes) = (format.into(), vec![b'?'; 64]);
        Command { item, count, format, bytes, ..Command::new("read", INTERNAL, text) }
    }

    pub fn on(self, unit: i64) -> Command {
        Command { unit, ..self }
    }

    fn lines(&self) -> String {
        let Command { verb, count, unit, rec, format, text, .. } = self;
        let item = match self.item {
            Type::Integer(kind) => format!("i{kind}"),
            Type::Real(kind) => format!("r{kind}"),
            Type::Complex(kind) => format!("c{kind}"),
            Type::Logical(kind) => format!("l{kind}"),
            Type::Character(length) => format!("a{length}"),
        };
        format!("{verb} {item} {count} {unit} {rec}\n{format}\n{text}\n{}\n", hex(&self.bytes))
    }

    fn obey(&self, units: &mut Units, folder: &Path) -> Result<String> {
        let in_folder = |name: &str| folder.join(name).into_os_string().into_encoded_bytes();
        let mut specifiers = Specifiers::default();
        match self.verb {
            "read" => return self.transfer(units, Direction::Read),
            "write" => return self.transfer(units, Direction::Write),
            "open" => {
                let words: Vec<&str> = self.text.split(' ').collect();
                specifiers.set_text("file", &in_folder(words[0]));
                for (keyword, value) in
                    ["status", "access", "form", "action"].iter().zip(&words[1..])
                {
                    specifiers.set_text(keyword, value.as_bytes());
                }
                specifiers.record_length = (self.rec > 0).then_some(self.rec);
                units.open(self.unit, &specifiers)?;
            }
            "close" => {
                specifiers.set_text("status", self.text.as_bytes());
                units.close(self.unit, &specifiers)?;
            }
            "rewind" => units.rewind(self.unit)?,
            "backspace" => units.backspace(self.unit)?,
            "endfile" => units.endfile(self.unit)?,
            _ if self.unit < 0 => return inquire(units, Subject::File(&in_folder(&self.text))),
            _ => return inquire(units, Subject::Unit(self.unit)),
        }
        Ok("0".into())
    }

    fn transfer(&self, units: &mut Units, direction: Direction) -> Result<String> {
        let target = if self.unit == INTERNAL {
            let text = format!("{:1$}", self.text, 3 * RECORD_LENGTH).into_bytes();
            Target::Internal { text, record_length: RECORD_LENGTH }
        } else {
            Target::Unit { number: self.unit, record: (self.rec != 0).then_some(self.rec) }
        };
        let editing = match self.format.as_bytes() {
            b"" => Editing::Unformatted,
            b"*" => Editing::ListDirected,
            format => Editing::Format(format),
        };
        let mut bytes = self.bytes.clone();
        let items = &mut bytes[..self.count * self.item.bytes()];
        let mut transfer = units.begin(direction, target, editing)?;
        if direction == Direction::Read {
            transfer.read(self.item, items);
            return units.end(transfer).map(|_| format!("0 {}", hex(&bytes)));
        }
        transfer.write(self.item, items);
        let text = units.end(transfer)?;
        let records = text.chunks(RECORD_LENGTH).map(String::from_utf8_lossy);
        let records: String = records.map(|record| format!("{}|", record.trim_end())).collect();
        Ok(format!("0 {records}").trim_end().into())
    }
}

fn inquire(units: &mut Units, subject: Subject) -> Result<String> {
    let keywords = "exist opened named number recl nextrec \
                    access sequential direct form formatted unformatted blank";
    let answers = keywords.split(' ').map(|keyword| {
        Ok(match units.inquire(subject, keyword)? {
            Answer::Logical(value) => if value { "T" } else { "F" }.into(),
            Answer::Integer(value) => value.to_string(),
            Answer::Text(text) => String::from_utf8_lossy(&text).into(),
            Answer::Undefined => "undefined".into(),
        })
    });
    Ok(answers.collect::<Result<Vec<String>>>()?.join(" "))
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02X}")).collect()
}

static ORACLE: LazyLock<PathBuf> = LazyLock::new(|| {
    let program = Path::new(env!("CARGO_TARGET_TMPDIR")).join("io-oracle");
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/gfortran/oracle.F90");
    let mut gfortran = process::Command::new("gfortran");
    gfortran.args(["-std=legacy", "-ffree-line-length-none", source, "-o"]).arg(&program);
    assert!(gfortran.status().expect("gfortran is installed").success());
    program
});

/// `files` are there from the start.
pub fn compare(script: &[Command], files: &[(String, String)]) {
    let root = tempfile::tempdir().expect("a folder");
    let [theirs, ours] = ["theirs", "ours"].map(|name| root.path().join(name));
    for folder in [&theirs, &ours] {
        fs::create_dir(folder).expect("a folder");
        files.iter().for_each(|(name, text)| fs::write(folder.join(name), text).expect("a file"));
    }
    let input = root.path().join("script");
    fs::write(&input, script.iter().map(Command::lines).collect::<String>()).expect("a script");
    let mut oracle = process::Command::new(&*ORACLE);
    oracle.current_dir(&theirs).stdin(File::open(input).expect("the script"));
    let output = oracle.output().expect("the oracle runs");
    let expected = String::from_utf8_lossy(&output.stdout);
    assert_eq!(
        expected.lines().count(),
        script.len(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );

    let mut units = Units::standard();
    let mut differences = Vec::new();
    for (number, (command, expected)) in script.iter().zip(expected.lines()).enumerate() {
        let found =
            command.obey(&mut units, &ours).unwrap_or_else(|error| error.status().to_string());
        if found != expected {
            let command = command.lines().replace('\n', "; ");
            differences
                .push(format!("{number}: {command}\n  gfortran {expected}\n  library  {found}"));
        }
    }
    units.finish().expect("the files are written");
    let entries = [&theirs, &ours].into_iter().flat_map(fs::read_dir).flatten().flatten();
    for name in entries.map(|entry| entry.file_name()).collect::<BTreeSet<_>>() {
        let [expected, found] = [&theirs, &ours]
            .map(|folder| fs::read(folder.join(&name)).expect("both have the file"));
        if expected != found {
            let same = expected.iter().zip(&found).take_while(|(a, b)| a == b).count();
            let [expected, found] = [&expected, &found].map(|bytes| {
                bytes[same.saturating_sub(40)..bytes.len().min(same + 40)].escape_ascii()
            });
            differences.push(format!(
                "{name:?} at byte {same}\n  gfortran {expected}\n  library  {found}"
            ));
        }
    }
    let shown = differences[..differences.len().min(25)].join("\n");
    assert!(differences.is_empty(), "{} differences, starting with\n{shown}", differences.len());
}
