//! Where transfers go, and how many there are.

use adetran_ir::*;
use adetran_transfers::{place, verify};
use std::collections::{BTreeMap, HashMap};

#[cfg(test)]
fn plan(text: &str) -> Program {
    let mut program = adetran_front::program(text);
    adetran_flatten::flatten(&mut program).unwrap();
    adetran_analysis::analyze(&mut program).unwrap();
    place(&mut program);
    assert_eq!(verify(&program), Ok(()), "{text}");
    program
}

/// Blocks, transfers and the control flow around them.
fn outline(stmts: &[Stmt]) -> String {
    let word = |stmt: &Stmt| match &stmt.kind {
        StmtKind::Pdo(block) => Some(View::Along(block.direction.as_ref()?.axis).to_string()),
        StmtKind::Pcast(pcast) => Some(format!("pcast:{}", pcast.views[0].1)),
        StmtKind::Pass(pass) => Some(format!("{}>{}", pass.from, pass.to)),
        StmtKind::Sync(_) => Some("sync".into()),
        StmtKind::Machine(_, body) => Some(outline(body)),
        StmtKind::Do(_, body) if !outline(body).is_empty() => {
            Some(format!("do[{}]", outline(body)))
        }
        StmtKind::If(_, then, otherwise) => {
            Some(format!("if[{}|{}]", outline(then), outline(otherwise)))
        }
        _ => None,
    };
    stmts.iter().filter_map(word).collect::<Vec<_>>().join(" ")
}

const DECLARATIONS: &str = "real u(4,4,4)(2), v(4,4,4)\ncommon /f/ u, v, s, n";

/// A block, or a host loop, over all of an array.
fn sweep(view: View, statement: &str) -> String {
    let (along, others) = match view {
        View::Along(0) => ("i", "j = 1, 4, k = 1, 4"),
        View::Along(1) => ("j", "i = 1, 4, k = 1, 4"),
        View::Along(_) => ("k", "i = 1, 4, j = 1, 4"),
        View::Host => {
            return format!(
                "do k = 1, 4\ndo j = 1, 4\ndo i = 1, 4\n{statement}\nenddo\nenddo\nenddo\n"
            );
        }
    };
    format!("pdo {others}\ndo {along} = 1, 4\n{statement}\nenddo\npend\n")
}

fn g_unit(name: &str, body: &str) -> String {
    format!("gsubroutine {name}\nregion (4,4,4)\n{DECLARATIONS}\n{body}\nend\n")
}

/// In `body`, a line such as `x: statement` is a block of that direction.
#[track_caller]
fn assert_plan(host: &str, body: &str, expected: &str) {
    let line = |line: &str| match line.split_once(": ") {
        Some((axis, statement)) => sweep(View::Along("xyz".find(axis).unwrap_or(0)), statement),
        None => format!("{line}\n"),
    };
    let main =
        if host.is_empty() { String::new() } else { format!("{DECLARATIONS}\n{host}\nend\n") };
    let program = plan(&(main + &g_unit("work", &body.lines().map(line).collect::<String>())));
    assert_eq!(
        program.procedures.values().map(|procedure| outline(&procedure.body)).collect::<String>(),
        expected
    );
}

const ALTERNATE: &str = "x: v(i,j,k) = v(i,j,k) + 1\ny: v(i,j,k) = 2*v(i,j,k)";

#[test]
fn a_pass_follows_the_write_and_its_sync_precedes_the_read() {
    assert_plan(
        "call work",
        "x: v(i,j,k) = 1\nz: u(i,j,k)(1) = 1\ny: s = s + v(i,j,k)",
        "x x>y z sync y",
    );
}

#[test]
fn data_that_is_overwritten_or_never_written_does_not_move() {
    assert_plan("call work", "x: s = s + v(i,j,k)\nx: v(i,j,k) = 1\ny: v(i,j,k) = 2", "x x y");
    assert_plan("call work", "x: u(i,j,k)(1) = 1\ny: s = s + u(i,j,k)(2)", "x y");
}

#[test]
fn the_rest_of_a_partly_written_array_moves_only_if_it_is_read_later() {
    let body = "x: v(i,j,k) = 1\ny: if (s > 0) v(i,j,k) = 2";
    assert_plan("call work", body, "x y");
    assert_plan("call work\nprint *, v", body, "x x>y sync y y>host sync");
}

#[test]
fn an_invariant_moves_before_the_loop() {
    assert_plan(
        "call work",
        "x: v(i,j,k) = 1\ndo it = 1, n\ny: s = s + v(i,j,k)\nenddo",
        "x x>y sync do[y]",
    );
}

#[test]
fn an_invariant_moves_past_a_way_out_of_the_loop_but_not_out_of_a_branch() {
    let body = |inner: &str| format!("x: v(i,j,k) = 1\ndo it = 1, n\nif (s > 9) {inner}\nenddo");
    assert_plan("call work", &body("exit\ny: s = s + v(i,j,k)"), "x x>y sync do[if[|] y]");
    assert_plan("call work", &body("then\ny: s = s + v(i,j,k)\nendif"), "x do[if[x>y sync y|]]");
}

#[test]
fn a_pass_stays_in_the_branch_that_needs_it() {
    assert_plan(
        "call work",
        "x: v(i,j,k) = 1\nif (n > 0) then\ny: s = s + v(i,j,k)\nendif",
        "x if[x>y sync y|]",
    );
}

#[test]
fn a_time_loop_in_the_host_neither_scatters_nor_gathers() {
    let host = |trips: &str| format!("read *, v\ndo it = 1, {trips}\ncall work\nenddo\nprint *, v");
    assert_plan(&host("9"), ALTERNATE, "host>x sync do[x x>y sync y y>x sync] x>host sync");
    // The loop may not run at all.
    assert_plan(&host("n"), ALTERNATE, "host>y sync do[y>x sync x x>y sync y] y>host sync");
}

#[test]
fn a_pcast_reads_the_view_that_is_valid() {
    assert_plan(
        "call work",
        "x: v(i,j,k) = 1\nz: v(i,j,k) = 2\npcast\ns = v(1,2,3)\npend",
        "x z pcast:z",
    );
}

#[test]
fn without_a_main_program_common_is_live_on_entry_and_exit() {
    assert_plan("", ALTERNATE, "host>x sync x x>y sync y y>host sync");
}

/// A statement reads one set of components, and overwrites another, in one view.
type Access = (usize, u8, u8);

/// The fewest PASSes, by trying them all. A state is the set of valid components of each view.
fn fewest(accesses: &[Access]) -> usize {
    let mut costs = HashMap::from([([3; 4], 0)]);
    for &(view, reads, writes) in accesses {
        let mut pending: Vec<[u8; 4]> = costs.keys().copied().collect();
        while let Some(state) = pending.pop() {
            for (from, to) in (0..16).map(|pair| (pair / 4, pair % 4)) {
                let (mut next, cost) = (state, costs[&state] + 1);
                next[to] |= state[from];
                if costs.get(&next).is_none_or(|known| cost < *known) {
                    costs.insert(next, cost);
                    pending.push(next);
                }
            }
        }
        let mut after = BTreeMap::new();
        for (state, cost) in costs.into_iter().filter(|(state, _)| reads & !state[view] == 0) {
            let mut next = state.map(|valid| valid & !writes);
            next[view] |= writes;
            after
                .entry(next)
                .and_modify(|known: &mut usize| *known = cost.min(*known))
                .or_insert(cost);
        }
        costs = after.into_iter().collect();
    }
    costs.into_values().min().unwrap_or(0)
}

#[test]
fn branch_free_programs_get_the_fewest_passes() {
    let mut worse = Vec::new();
    for seed in 0..200 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let accesses: Vec<Access> =
            (0..rng.usize(2..=7)).map(|_| (rng.usize(..4), rng.u8(..4), rng.u8(..4))).collect();
        let (mut main, mut units) = (format!("{DECLARATIONS}\n"), String::new());
        for (number, &(view, reads, writes)) in accesses.iter().enumerate() {
            let each = |set: u8, text: &str| -> String {
                (1..=2)
                    .filter(|m| set & m != 0)
                    .map(|m| text.replace('#', &format!("u(i,j,k)({m})")))
                    .collect()
            };
            let statements = each(reads, "s = s + #\n") + &each(writes, "# = 1\n");
            if view == 3 {
                main += &sweep(View::Host, &statements);
            } else {
                main += &format!("call g{number}\n");
                units += &g_unit(&format!("g{number}"), &sweep(View::Along(view), &statements));
            }
        }
        let program = plan(&format!("{main}end\n{units}"));
        let placed: String =
            program.procedures.values().map(|procedure| outline(&procedure.body)).collect();
        if placed.matches('>').count() != fewest(&accesses) {
            worse.push(format!("{accesses:?}: {placed}, not {}", fewest(&accesses)));
        }
    }
    assert!(worse.is_empty(), "{worse:#?}");
}
