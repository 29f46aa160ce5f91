//! What the commands have in common, and the two that read no source.

#![allow(clippy::unwrap_used)]

mod common;

use common::{Folder, project_file, sources_in};

fn first_words(lines: &str) -> Vec<&str> {
    lines.lines().filter_map(|line| line.split_whitespace().next()).collect()
}

#[test]
fn every_command_has_an_example_and_its_options_are_in_the_manual() {
    let folder = Folder::new();
    let manual = folder.read(&project_file("docs/commands.md"));
    let help = folder.adetran(&["--help"]).success();
    let commands = help.split("Commands:\n").nth(1).unwrap().split("\n\n").next().unwrap();
    let option = regex::Regex::new(r"(?m)^ +(?:-\w, )?(--[\w-]+)").unwrap();
    for command in first_words(commands).into_iter().filter(|command| *command != "help") {
        let help = folder.adetran(&[command, "--help"]).success();
        let example = help.split_once("Example").map_or("", |(_, example)| example);
        assert!(example.contains(&format!("adetran {command}")), "{help}");
        assert!(manual.contains(&format!("## `{command}`")), "the manual lacks {command}");
        for option in option.captures_iter(&help) {
            assert!(manual.contains(&option[1]), "the manual lacks {command} {}", &option[1]);
        }
    }
}

#[test]
fn every_example_is_listed_and_comes_out_whole() {
    let listing = Folder::new().adetran(&["examples"]).success();
    let sources = ["programs", "programs/sequential", "npb-sp"].map(sources_in).concat();
    assert_eq!(listing.lines().count(), sources.len(), "{listing}");
    for source in sources {
        let folder = Folder::new();
        let file = source.split_once('/').unwrap().1;
        let name = file.split_once('.').unwrap().0;
        assert!(first_words(&listing).contains(&name), "{name} is not in\n{listing}");
        folder.adetran(&["examples", name, "-o", "new"]).success();
        assert_eq!(folder.read(&format!("new/{file}")), folder.read(&project_file(&source)));
        folder.adetran(&["check", &format!("new/{file}")]).success();
    }
}

#[test]
fn an_example_never_replaces_the_users_work() {
    let folder = Folder::new();
    folder.adetran(&["examples", "matmul"]).success();
    folder.adetran(&["examples", "matmul"]).success();
    folder.write("matmul.adt", "edited");
    assert!(folder.adetran(&["examples", "matmul"]).failure(1).contains("matmul.adt exists"));
    assert_eq!(folder.read("matmul.adt"), "edited");
    assert!(folder.adetran(&["examples", "nothing"]).failure(2).contains("`nothing`"));
}

#[test]
fn bash_completes_a_command() {
    let folder = Folder::new();
    folder.write("completions", folder.adetran(&["completions", "bash"]).success());
    let script = ". ./completions; COMP_WORDS=(adetran exa); COMP_CWORD=1
                  _adetran adetran exa adetran; echo $COMPREPLY";
    assert_eq!(folder.execute(folder.command("bash").args(["-c", script])).success(), "examples\n");
}
