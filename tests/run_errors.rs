//! Wrong programs under `adetran run`: each stops with a message in source terms, and none crashes.

mod common;
use common::*;

/// Runs a program whose line ending in `! here` must fail with these words.
fn fails(text: &str, code: &str, words: &str) {
    let folder = Folder::new();
    folder.write("a.adt", text);
    let line = text.lines().position(|line| line.ends_with("! here")).expect("a marked line") + 1;
    let messages = [["--threads", "1"], ["--threads", "3"]].map(|threads| {
        folder.adetran(&["run", "a.adt", "--pes", "16", threads[0], threads[1]]).failure(1)
    });
    assert_eq!(messages[0], messages[1]);
    for expected in [&format!("error[{code}]: {words}"), &format!("a.adt:{line}:")] {
        assert!(messages[0].contains(expected), "no `{expected}` in:\n{}", messages[0]);
    }
}

#[test]
fn a_subscript_in_a_loop_whose_checks_were_hoisted() {
    let text = "real a(5000), b(5000)
        call add(a, b, 5001)
        end
        subroutine add(a, b, n)
        real a(5000), b(5000)
        do i = 1, n
          a(i) = a(i) + 2 ! here
        enddo
        end";
    fails(text, "E0901", "subscript 1 of `a` is 5001, outside its bounds 1:5000");
}

#[test]
fn a_short_actual_argument() {
    for dimensions in ["*", "1", "1000", "n"] {
        let text = format!(
            "real*8 w(20)
            call clear(w(11), 11)
            end
            subroutine clear(x, n)
            real*8 x({dimensions})
            do i = 1, n
              x(i) = 0 ! here
            enddo
            end"
        );
        fails(
            &text,
            "E0901",
            "`x` reaches past the end of its actual argument: it needs 88 bytes and has 80",
        );
    }
}

#[test]
fn strides_that_overflow() {
    let text = "real w(20)
        call clear(w, 2_8**62, 5)
        end
        subroutine clear(x, lead, n)
        integer*8 lead
        real x(lead, *)
        do j = 1, n
          x(1, j) = 0 ! here
        enddo
        end";
    fails(text, "E0901", "`x` reaches past the end of its actual argument");
}

#[test]
fn a_substring() {
    let text = "character*5 word
        k = 6
        word(9:k) = 'empty'
        word(2:k) = 'long' ! here
        end";
    fails(text, "E0901", "a substring of `word` reaches character 6, outside 1:5");
}

#[test]
fn the_first_failing_segment_is_named_with_its_pe() {
    let text = "call sweep(0)
        end
        gsubroutine sweep(m)
        region (64, 64, 64)
        real*8 u(*,*,*)
        integer far(64)(64)
        far(40)(20) = 70
        far(3)(60) = 90
        pdo j = 1, 64, k = 1, 64
          do i = 2, 64
            u(i,/j,k/) = u(i - 1 + m + far(j)(k),/j,k/) + 1 ! here
          enddo
        pend
        end";
    fails(
        text,
        "E0901",
        "subscript 1 of `u` is 71, outside its bounds 1:64 (PE 9, j = 40, k = 20)",
    );
}

#[test]
fn division_by_zero_in_a_block() {
    let text = "call split(7)
        end
        gsubroutine split(m)
        region (16, 16)
        integer k(*,*)
        pdo j = 1, 16
          do i = 2, 16
            if (j /= 3) k(i,/j/) = k(i-1,/j/) + 5 / (j - 3)
            k(i,/j/) = k(i,/j/) + 100 / (j - m) ! here
          enddo
        pend
        end";
    fails(text, "E0902", "integer division of 100 by zero (PE 6, j = 7)");
}

#[test]
fn a_zero_step_and_a_power_of_zero() {
    fails("k = 0\ndo i = 1, 2, k ! here\nenddo\nend", "E0902", "the step of `i` is zero");
    fails(
        "k = 0\nprint *, k**(k - 2) ! here\nend",
        "E0902",
        "integer division by zero: 0 to the power -2",
    );
}

#[test]
fn arithmetic_that_traps_a_processor_goes_on() {
    let folder = Folder::new();
    let text = "call extremes(-2147483647 - 1, -1, 1e30, 0.0)
        end
        subroutine extremes(least, m, big, zero)
        print '(4i12)', least / m, mod(least, m), int(big), int(zero / zero)
        end";
    folder.write("a.adt", text);
    let output = folder.adetran(&["run", "a.adt"]).success();
    assert_eq!(Vec::from_iter(output.split_whitespace()), ["-2147483648", "0", "2147483647", "0"]);
}

#[test]
fn calls_through_a_dummy_procedure_are_checked() {
    for (call, words) in [
        ("call f(1.0, 2.0)", "`one` takes 1 argument, but is given 2"),
        ("call f(1.0d0)", "argument `x` of `one` is real*4, but is given real*8"),
        ("call f(f)", "argument `x` of `one` is real*4, but is given a procedure"),
        ("y = f(1.0)", "`one` is a subroutine, but is called as a function"),
    ] {
        let text = format!(
            "external one
            call apply(one)
            end
            subroutine apply(f)
            external f
            {call} ! here
            end
            subroutine one(x)
            x = x + 1
            end"
        );
        fails(&text, "E0903", words);
    }
}

#[test]
fn a_missing_procedure_is_named_when_it_is_called() {
    fails(
        "if (.false.) call absent\ncall dgemm(1) ! here\nend",
        "E0903",
        "`dgemm` is in none of the source files",
    );
}

#[test]
fn a_failed_read() {
    fails("read (*,*) k ! here\nend", "E0904", "READ on unit 5 failed: end of file");
}

#[test]
fn more_memory_than_the_limit() {
    let arrays = Vec::from_iter((0..9).map(|number| format!("a{number}(1000000000)"))).join(", ");
    let uses = String::from_iter((0..9).map(|number| format!("read *, a{number}(1)\n")));
    fails(
        &format!("real*8 {arrays} ! here\n{uses}end"),
        "E0906",
        "with `a8` the program needs more than the 64 GiB",
    );
}

#[test]
fn output_before_a_failure_is_kept_and_stop_sets_the_status() {
    let folder = Folder::new();
    folder.write(
        "a.adt",
        "open (1, file='log')\nwrite (1,'(a)') 'kept'\nk = 0\nwrite (1,*) 1 / k\nend",
    );
    folder.adetran(&["run", "a.adt"]).failure(1);
    assert!(folder.read("log").starts_with("kept\n"));
    folder.write("b.adt", "stop 42\nend");
    assert!(folder.adetran(&["run", "b.adt"]).failure(42).starts_with("STOP 42\n"));
}

#[test]
fn a_closed_pipe_and_a_full_disk() {
    let folder = Folder::new();
    folder.write("a.adt", "10 print *, 'more'\ngoto 10\nend");
    let shell = |script: &str| {
        let mut command = folder.command("sh");
        folder.execute(command.args(["-c", script, env!("CARGO_BIN_EXE_adetran")]))
    };
    assert_eq!(shell("\"$0\" run a.adt 2>errors | head -1; cat errors").success(), " more\n");
    if std::path::Path::new("/dev/full").exists() {
        assert!(shell("\"$0\" run a.adt >/dev/full").failure(1).contains("WRITE on unit 6 failed"));
    }
}
