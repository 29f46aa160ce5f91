//! `adetran check`: how diagnostics look, and the arguments that every command shares.

mod common;

use common::*;

#[test]
fn a_diagnostic_shows_both_places_and_a_way_out() {
    let folder = Folder::new();
    folder.write("a.adt", "gsubroutine work\npdo j = 1, 4\n  return\npend\nend\n");
    let wanted = "\
error[E0303]: `return` cannot leave a parallel block
 --> a.adt:3:3
  |
2 | pdo j = 1, 4
  | ------------ the block starts here
3 |   return
  |   ^^^^^^
  |
  = help: end the segment with `cycle`, and test a flag after `pend`

";
    assert_eq!(folder.adetran(&["check", "a.adt"]).failure(1), wanted);
}

#[test]
fn the_primary_place_comes_first_when_the_other_is_in_another_file() {
    let folder = Folder::new();
    folder.write("名 前.h", "real x\n");
    folder.write("b.adt", "include '名 前.h'\ninteger x\nend\n");
    let message = folder.adetran(&["check", "b.adt"]).failure(1);
    assert!(
        message.find("b.adt:2:9").unwrap()
            < message.find(&latin1("名 前.h:1:6".as_bytes())).unwrap(),
        "{message}"
    );
}

#[test]
fn text_in_any_encoding_is_shown_without_its_control_characters() {
    let folder = Folder::new();
    folder.write("a.adt", b"print *, '\x83\x5c\x1b[2J', \x81\x40 x\rend\r");
    let message = folder.adetran(&["check", "a.adt"]).failure(1);
    assert!(message.contains("a.adt:1:") && !message.contains('\x1b'), "{message}");
}

#[test]
fn json_has_one_object_a_line() {
    let folder = Folder::new();
    folder.write("a.adt", "real x\ninteger x\ngoto 5\nend\n");
    let message = folder.adetran(&["check", "a.adt", "--message-format", "json"]).failure(1);
    let objects: Vec<serde_json::Value> =
        message.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let first = serde_json::json!({
        "severity": "error", "code": "E0201", "message": "`x` already has a type", "help": null,
        "file": "a.adt", "line": 2, "column": 9, "end_line": 2, "end_column": 10,
        "labels": [{"message": "first here", "file": "a.adt", "line": 1, "column": 6, "end_line": 1, "end_column": 7}],
    });
    assert_eq!(objects[0], first);
    assert_eq!(objects[1]["code"], "E0208");
}

#[test]
fn a_constant_format_is_checked() {
    let folder = Folder::new();
    folder.write("a.adt", "print 10, 1\n10 format (i5, y)\nend\n");
    assert!(folder.adetran(&["check", "a.adt"]).failure(1).contains("E0112"));
}

#[test]
fn a_setting_replaces_a_parameter_everywhere_at_its_precision() {
    let folder = Folder::new();
    let unit = "real*8 dt\ncharacter*(*) word\nparameter (n=1, m=2*n, dt=1, word='a')\nprint '(i3,f20.17,1x,a)', m, dt, word\n";
    folder.write("a.adt", format!("{unit}call other\nend\nsubroutine other\n{unit}end\n"));
    let output = folder
        .adetran(&["run", "a.adt", "--set", "N=-21", "--set", "dt=0.1", "--set", "word=Two Words"])
        .success();
    assert_eq!(output, "-42 0.10000000000000001 Two Words\n".repeat(2));
    for (setting, code) in
        [("k=1", "E0111"), ("n=1.5", "E0204"), ("n=", "E0204"), ("n=3000000000", "E0204")]
    {
        assert!(
            folder.adetran(&["check", "a.adt", "--set", setting]).failure(1).contains(code),
            "{setting}"
        );
    }
    assert!(folder.adetran(&["check", "a.adt", "--set", "n"]).failure(2).contains("NAME=VALUE"));
}

#[test]
fn a_file_that_cannot_be_read_is_named() {
    assert!(
        Folder::new()
            .adetran(&["check", "absent.adt"])
            .failure(1)
            .contains("cannot read absent.adt")
    );
}
