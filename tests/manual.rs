//! Runs the commands and programs that the README and `docs/` show; `docs/testing.md` gives the convention.

#![allow(clippy::unwrap_used)]

mod common;

use common::{ADETRAN, Folder, LOCAL_MPI, latin1, project_file};
use libtest_mimic::{Arguments, Trial};
use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};
use regex::Regex;
use std::path::Path;
use std::process::ExitCode;

/// What an `sh` block may run: these install, test or benchmark, so a test cannot run them.
const UNTESTED_COMMANDS: [&str; 5] = ["cargo", "./test.sh", ".ci/run", "git", "cd"];

fn main() -> ExitCode {
    let mut trials = Vec::new();
    for folder in ["", "docs/", "npb-sp/"] {
        for entry in std::fs::read_dir(project_file(folder)).unwrap() {
            let page = format!("{folder}{}", entry.unwrap().file_name().display());
            if page.ends_with(".md") {
                trials.push(Trial::test(page.clone(), move || {
                    follow(&page);
                    Ok(())
                }));
            }
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn follow(page: &str) {
    let folder = readers_folder();
    let path = project_file(page);
    let text = std::fs::read_to_string(&path).unwrap();
    let mut events = Parser::new(&text).into_offset_iter();
    while let Some((event, place)) = events.next() {
        match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))) => {
                let pieces = events.by_ref().map_while(|(event, _)| match event {
                    Event::Text(piece) => Some(piece.to_string()),
                    _ => None,
                });
                try_block(&folder, &info, &pieces.collect::<String>(), &text[place.end..]);
            }
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                let file = dest_url.split('#').next().unwrap();
                let exists = Path::new(&path).parent().unwrap().join(file).exists();
                assert!(exists || file.contains("://"), "the link to {dest_url} leads nowhere");
            }
            _ => {}
        }
    }
}

/// Like a checkout, with `adetran` installed.
fn readers_folder() -> Folder {
    let binaries = Path::new(ADETRAN).parent().unwrap().display();
    let path = format!("{binaries}:{}", std::env::var("PATH").unwrap());
    let folder = Folder::new().env("PATH", &path).env("OMP_WAIT_POLICY", "passive");
    let mut copy = folder.command("cp");
    copy.arg("-R").args(["programs", "npb-sp", "tests"].map(project_file)).arg(".");
    folder.execute(&mut copy).success();
    folder
}

fn try_block(folder: &Folder, info: &str, block: &str, rest_of_page: &str) {
    let (language, attribute) = info.split_once(' ').unwrap_or((info, ""));
    match (language, attribute.split_once('=')) {
        ("console", _) => {
            let session = format!("\n{}", block.replace("\\\n", ""));
            assert!(session.starts_with("\n$ "), "a session starts with a command:\n{block}");
            session.split("\n$ ").skip(1).for_each(|step| try_command(folder, step));
        }
        (_, Some(("file", name))) => {
            folder.write(name, block);
            let names_it = |line: &str| line.starts_with("$ ") && line.contains(name);
            if language == "fortran" && !rest_of_page.lines().any(names_it) {
                folder.adetran(&["check", name]).success();
            }
        }
        (_, Some(("from", name))) => {
            let excerpt = format!("...\n{block}...");
            assert!(shows(&excerpt, &folder.read(name)), "this is not in {name}:\n{block}");
        }
        ("sh", _) => {
            for line in block.replace("\\\n", "").lines().filter(|line| !line.is_empty()) {
                let program = line.split_whitespace().find(|word| !word.contains('='));
                let is_exempt = program.is_some_and(|name| UNTESTED_COMMANDS.contains(&name));
                assert!(is_exempt, "this belongs in a `console` block, where it is run: {line}");
            }
        }
        _ => assert!(language != "fortran", "this needs `file=` or `from=`:\n{block}"),
    }
}

/// `step` is a command, then the lines that it prints.
fn try_command(folder: &Folder, step: &str) {
    let (command, shown) = step.split_once('\n').unwrap_or((step, ""));
    let mut shell = folder.command("sh");
    let output = folder.execute(shell.envs(LOCAL_MPI).args(["-c", command]));
    let printed = format!("{}{}", output.stdout, output.stderr);
    let should_fail = shown.lines().any(|line| line.starts_with("error"));
    assert_eq!(output.status != Some(0), should_fail, "status of $ {command}\n{printed}");
    let is_right = shown.trim().is_empty() || shows(shown, &printed);
    assert!(is_right, "$ {command}\nprints\n{printed}\nbut the page shows\n{shown}");
}

/// Whether the text is what the page shows, apart from indentation, empty lines and what `...` leaves out.
fn shows(shown: &str, text: &str) -> bool {
    fn lines(text: &str) -> impl Iterator<Item = &str> {
        text.lines().map(str::trim_ascii).filter(|line| !line.is_empty())
    }
    let line_pattern = |line: &str| match line {
        "..." => "(?:.*\n)*".to_owned(),
        _ => line.split("...").map(regex::escape).collect::<Vec<_>>().join(".*") + "\n",
    };
    let pattern: String = lines(&latin1(shown.as_bytes())).map(line_pattern).collect();
    let text: String = lines(text).flat_map(|line| [line, "\n"]).collect();
    Regex::new(&format!("^{pattern}$")).unwrap().is_match(&text)
}
