//! Directions, kinds and refusals of small blocks.

use adetran_analysis::analyze;
use adetran_ir::{Block, Kind, Program, Start, StmtKind, each_stmt};

const DECLARATIONS: &str = "
region (8,8)
real u(8,8), v(8,8), w(0:9), y(20), t(8)(8), h(5)
integer idx(8)
logical ok, flag
common /c/ m, n, flag, idx
";

fn analyzed(text: &str) -> Result<Program, String> {
    let mut program = adetran_front::program(text);
    adetran_flatten::flatten(&mut program).map_err(|errors| format!("{errors:?}"))?;
    let codes = |errors: Vec<adetran_ir::Diagnostic>| {
        errors.iter().map(|e| e.code.name).collect::<Vec<_>>().join(" ")
    };
    analyze(&mut program).map_err(codes)?;
    Ok(program)
}

fn first_block(program: &Program) -> Block {
    let mut blocks = Vec::new();
    for procedure in program.procedures.values() {
        each_stmt(&procedure.body, &mut |stmt| {
            if let StmtKind::Pdo(block) = &stmt.kind {
                blocks.push(Block::clone(block));
            }
        });
    }
    blocks.swap_remove(0)
}

/// The kind of `name` in the first block of `code`, or the codes of the errors. `units` follow the routine.
fn kind_with(code: &str, units: &str, name: &str) -> String {
    let text = format!("program p\ncall g\nend\ngsubroutine g{DECLARATIONS}{code}\nend\n{units}\n");
    let program = match analyzed(&text) {
        Ok(program) => program,
        Err(codes) => return codes,
    };
    let assigned = first_block(&program).assigned;
    match assigned.into_iter().find(|(var, _)| program[*var].name == name).map(|(_, kind)| kind) {
        Some(Kind::Private { start: Start::Anything, last_value: false }) => "private".into(),
        Some(Kind::Private { start, last_value }) => {
            format!("{start:?}{}", if last_value { " last" } else { "" })
        }
        Some(Kind::Extreme { comparison, companions }) => {
            format!("{comparison:?} with {}", companions.len())
        }
        Some(Kind::Reduction(op)) => format!("{op:?}"),
        Some(Kind::Companion(_)) => "companion".into(),
        Some(Kind::Collected) => "collected".into(),
        None => "unassigned".into(),
    }
}

/// Each case is the body of `pdo j = 1, 8`, the code after the block, a variable and its kind.
fn expect(cases: &[(&str, &str, &str, &str)]) {
    let wrong = cases.iter().filter_map(|(body, after, name, want)| {
        let got = kind_with(&format!("pdo j = 1, 8\n{body}\npend\n{after}"), "", name);
        (got != *want).then(|| format!("{body} / {after}: {name} is {got}, not {want}"))
    });
    let wrong: Vec<_> = wrong.collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn scalars_are_private_under_any_control_flow() {
    expect(&[
        ("x = u(1,j); v(1,j) = x", "", "x", "private"),
        ("if (u(1,j) > 0) x = 1; v(1,j) = x", "", "x", "E0510"),
        ("if (flag) x = u(1,j); v(1,j) = 0; if (flag) v(1,j) = x", "", "x", "private"),
        ("s = u(1,j); if (s > 0) x = 1; v(1,j) = 0; if (s > 0) v(1,j) = x", "", "x", "private"),
        ("if (u(1,j) > 0) x = 1; u(1,j) = 2; if (u(1,j) > 0) v(1,j) = x", "", "x", "E0510"),
        ("goto 2\n1 v(1,j) = x; goto 3\n2 x = 1; goto 1\n3 continue", "", "x", "private"),
        (
            "if (u(1,j) > 0) goto 2; x = 1\n1 v(1,j) = x\n2 x = 2; if (v(1,j) < 0) goto 1",
            "",
            "x",
            "private",
        ),
        ("if (u(1,j) > 0) goto 2\n1 v(1,j) = x\n2 x = 2; if (v(1,j) < 0) goto 1", "", "x", "E0510"),
        ("do i = 1, 8; x = u(i,j); if (x > 0) exit; enddo; v(1,j) = x", "", "x", "private"),
        ("do i = 1, j; x = u(i,j); enddo; v(1,j) = x", "", "x", "private"),
        ("do i = 1, idx(j); x = u(i,j); enddo; v(1,j) = x", "", "x", "E0510"),
        ("do i = 1, n; if (i > 1) v(i,j) = x; x = u(i,j); enddo", "", "x", "private"),
        ("do i = n, 1, -1; if (i /= n) v(i,j) = x; x = u(i,j); enddo", "", "x", "private"),
        ("do i = 1, n; if (i == 1) x = 0; x = x + u(i,j); v(i,j) = x; enddo", "", "x", "private"),
        ("do i = 1, n; if (i == 2) x = 0; x = x + u(i,j); v(i,j) = x; enddo", "", "x", "E0510"),
        ("private x; if (j > 3) x = x + j; v(1,j) = x", "print *, x", "x", "Copied"),
    ]);
}

#[test]
fn arrays_are_private_where_each_read_is_covered() {
    let cases = [
        ("do i = 1, n; w(i) = u(i,j); enddo; do i = n, 1, -1; v(i,j) = w(i); enddo", "private"),
        ("do i = m, n; w(i) = u(i,j); enddo; do i = m+1, n; v(i,j) = w(i-1); enddo", "private"),
        ("do i = 1, n; w(i) = u(i,j); enddo; do i = 1, m; v(i,j) = w(i); enddo", "Preset"),
        ("do i = 1, j; w(i) = u(i,j); enddo; do i = 1, j; v(i,j) = w(j+1-i); enddo", "private"),
        ("do i = 1, idx(j); w(i) = 1; enddo; do i = 1, idx(j); v(i,j) = w(i); enddo", "private"),
        ("do i = 1, idx(j); w(i) = 1; enddo; do i = 1, 8; v(i,j) = w(i); enddo", "E0510"),
        ("do i = 1, 8; w(i) = w(i-1) + u(i,j); enddo", "Preset"),
        ("do i = 1, 8; w(i) = w(i+1) + u(i,j); enddo", "E0510"),
        ("do i = 0, 9; w(i) = j; enddo; v(1,j) = w(idx(j))", "private"),
        (
            "do i = 1, n; if (u(i,j) < 3) exit; w(i) = j; enddo; do k = 1, i-1; v(k,j) = w(k); enddo",
            "private",
        ),
        (
            "do i = 1, n; if (u(i,j) < 3) exit; w(i) = j; enddo; do k = 1, i; v(k,j) = w(k); enddo",
            "E0510",
        ),
        ("do i = 0, n; w(i) = j; enddo; w(2) = 2*w(2); w(n-3) = 0", "private"),
        ("do i = 0, n; w(i) = j; enddo; w(2) = 2*w(2); w(n-1) = 0; v(1,j) = w(2)", "E0510"),
        (
            "do i = 1, n, 2; w(i) = j; enddo; do i = 2, n, 2; w(i) = 0; enddo; do i = 1, n; v(i,j) = w(i); enddo",
            "private",
        ),
        (
            "do i = 1, n/2; w(2*i) = j; w(2*i-1) = 0; enddo; do i = 1, n-1; v(i,j) = w(i); enddo",
            "private",
        ),
        (
            "do i = 1, n; if (u(i,j) > 0) then; w(i) = 1; else; w(i) = 2; endif; enddo; v(1,j) = w(max(n,1))",
            "Preset",
        ),
        ("do i = 1, 8; if (u(i,j) > 0) w(i) = 1; enddo; v(1,j) = w(1)", "E0510"),
        (
            "do i = 1, 8; if (i == 1 .or. i == 8) then; w(i) = 0; else; w(i) = w(i-1); endif; enddo; v(1,j) = w(8) + w(4)",
            "private",
        ),
        (
            "do i = 1, 8; if (i < 3) cycle; w(i) = j; enddo; do i = 3, 8; v(i,j) = w(i); enddo",
            "private",
        ),
        ("do i = 1, 8; if (u(i,j) < 3) exit; w(i) = j; enddo; v(1,j) = w(2)", "E0510"),
        ("do i = max(1,j-2), min(8,j+2); w(i) = j; enddo; v(1,j) = w(j)", "private"),
        ("do i = 1, 4; w(i) = j; enddo; v(1,j) = w(5); w(5) = j", "E0510"),
    ];
    expect(&cases.map(|(body, kind)| (body, "", "w", kind)));
}

#[test]
fn a_stack_is_private_up_to_its_counter() {
    let score = "do k = 1, l; v(k,j) = w(k); enddo";
    let cases = [
        ("l = 0; do i = 1, 8; if (u(i,j) > 0) then; l = l + 1; w(l) = i; endif; enddo", "private"),
        (
            "l = 1; w(1) = 0\n1 w(l+1) = j; l = l + 1; if (u(l,j) > 0) l = l - 2; if (u(l,j) > 1) goto 1",
            "private",
        ),
        ("l = 0; do i = 1, 8; l = l + 1; if (u(i,j) > 0) w(l) = i; enddo", "E0510"),
        ("l = 0; do i = 1, 4; l = l + 2; w(l) = i; enddo; w(1) = 0", "E0510"),
        ("l = idx(j); do i = 1, 8; l = l + 1; w(l) = i; enddo", "E0510"),
    ];
    for (fill, kind) in cases {
        expect(&[(&format!("{fill}; {score}"), "", "w", kind)]);
    }
}

#[test]
fn last_values_need_the_same_elements_from_every_segment() {
    let triangle = "do i = 1, j; w(i) = j; enddo";
    expect(&[
        ("x = u(1,j)", "print *, x", "x", "Anything last"),
        ("x = u(1,j)", "x = 0; print *, x", "x", "private"),
        ("if (flag) x = u(1,j)", "print *, x", "x", "Preset last"),
        ("if (u(1,j) > 0) x = j", "print *, x", "x", "E0512"),
        ("do i = 1, n; w(i) = j; enddo", "print *, w", "w", "Preset last"),
        ("do i = 0, 9; w(i) = j; enddo", "print *, w", "w", "Anything last"),
        (triangle, "print *, w(1)", "w", "E0512"),
        (triangle, "print *, w(9)", "w", "private"),
        (
            triangle,
            "do i = 1, n; w(i) = 0; enddo; do i = 1, n; s = s + w(i); enddo",
            "w",
            "private",
        ),
        (
            triangle,
            "pdo k = 1, 8; do i = 1, k; w(i) = 0; enddo; u(1,k) = w(k); pend",
            "w",
            "private",
        ),
    ]);
    let in_loop = |before: &str| {
        kind_with(
            &format!("do it = 1, 2; {before}; pdo j = 1, 8; {triangle}; pend; enddo"),
            "",
            "w",
        )
    };
    assert_eq!(in_loop("s = w(1)"), "E0512");
    assert_eq!(in_loop("w(1) = 0; s = w(1)"), "private");
}

#[test]
fn collected_elements_are_told_apart_by_the_index() {
    let cases = [
        ("y(j) = 2*y(j) + 1", "collected"),
        ("y(2*j) = y(2*j+1); y(1) = y(3)", "Preset"),
        ("y(2*j-1) = 1; y(2*j) = 2", "collected"),
        ("do i = 1, 2; y(2*j+i) = 1; enddo", "collected"),
        ("y(j+n) = y(j+n+8)", "collected"),
        ("do i = 1, 3; y(2*j+i) = 1; enddo", "E0512"),
        ("y(idx(j)) = j", "E0512"),
        ("y(j+1) = 2*y(j)", "E0510"),
    ];
    let after = |kind| if kind == "Preset" { "" } else { "print *, y" };
    expect(&cases.map(|(body, kind)| (body, after(kind), "y", kind)));
}

#[test]
fn reductions_take_the_old_value_once_by_one_operator() {
    let cases = [
        ("a = s + u(1,j); if (j > 2) then; s = a - 1; else; s = 2 + a; endif", "s", "Add"),
        ("do i = 1, n; s = s*u(i,j); enddo", "s", "Multiply"),
        ("s = s + dble(u(1,j))", "s", "Add"),
        ("1 s = s + 1; u(1,j) = u(1,j) - 1; if (u(1,j) > 0) goto 1", "s", "Add"),
        ("k = ieor(k, idx(j))", "k", "BitXor"),
        ("ok = ok .and. u(1,j) > 0", "ok", "And"),
        ("if (u(1,j) > 0) ok = .true.", "ok", "Or"),
        ("if (flag .and. s > u(1,j)) s = u(1,j)", "s", "Min"),
        ("if (u(1,j) <= s) goto 1; s = u(1,j)\n1 continue", "s", "Max"),
        ("h(idx(j)) = h(idx(j)) + 1; h(1) = h(1) - 1", "h", "Add"),
        ("a = h(idx(j)); do i = 1, n; a = a + u(i,j); enddo; h(idx(j)) = a", "h", "Add"),
        ("do i = 1, 5; if (u(i,j) > h(i)) h(i) = u(i,j); enddo", "h", "Max"),
        ("h(idx(j)) = h(idx(j)) + h(2)", "h", "E0510"),
        ("s = u(1,j) - s", "s", "E0511"),
        ("s = s + s", "s", "E0511"),
        ("s = 2*s + 1", "s", "E0511"),
        ("k = k + u(1,j)", "k", "E0511"),
        ("s = s + 1; if (u(1,j) > 0) s = 0", "s", "E0511"),
        ("s = s + 1; v(1,j) = s", "s", "E0511"),
        ("k = k + 1; y(k) = 1", "k", "E0511"),
        ("b = s + 1; s = b", "s", "E0511"),
        ("if (u(1,j) > s) s = u(2,j)", "s", "E0511"),
        ("if (u(1,j) > s) then; s = u(1,j); k = k + 1; endif", "s", "E0511"),
        ("if (u(1,j) > s) then; s = u(1,j); v(1,j) = 0; endif", "s", "E0511"),
    ];
    expect(&cases.map(|(body, name, kind)| (body, "print *, s, k, ok, h, b", name, kind)));
}

#[test]
fn extremes_keep_their_locations() {
    let search = "do i = 1, 8; if (s >= u(i,j)) then; k = i; s = u(i,j); l = j; endif; enddo";
    expect(&[
        (search, "print *, s, k, l", "s", "LessEqual with 2"),
        (search, "print *, k", "k", "companion"),
        (search, "print *, s", "s", "Min"),
        (
            "if (u(1,j) > s) then; s = u(1,j); h(1) = 1; h(2) = j; endif",
            "print *, h",
            "h",
            "companion",
        ),
        ("if (u(1,j) > s) then; s = u(1,j); y(j) = 1; endif", "print *, y", "s", "E0511"),
        (
            "if (u(1,j) > s) then; s = u(1,j); k = j; endif; s = max(s, u(2,j))",
            "print *, k",
            "s",
            "E0511 E0512",
        ),
        (
            "if (u(1,j) > s) then; s = u(1,j); if (j > 2) k = j; endif",
            "print *, k",
            "s",
            "E0511 E0512",
        ),
    ]);
}

#[test]
fn callees_are_seen_through() {
    let block = |body: &str| format!("pdo j = 1, 8; {body}; pend; print *, ok, m");
    let count = "subroutine count; common /c/ total; integer total; total = total + 1; end";
    assert_eq!(kind_with(&block("m = m + 2; call count"), count, "m"), "Add");
    assert_eq!(kind_with(&block("call count; u(1,j) = m"), count, "m"), "E0511");
    let real = "subroutine other; common /c/ x; x = 1; end";
    assert_eq!(kind_with(&block("call other; u(1,j) = m"), real, "x"), "E0513");
    let good = "logical function good(x); good = .false.; if (x > 0) good = sqrt(x) > 1; end";
    let code = format!("logical good; {}", block("ok = ok .and. good(u(1,j))"));
    assert_eq!(kind_with(&code, good, "ok"), "And");
    let stack = "subroutine f(x, k); real z(8); z(k) = x; x = z(1); end";
    assert_eq!(kind_with(&block("call f(u(1,j), idx(j))"), stack, "z"), "Zero");
    assert_eq!(kind_with("pdo j = 1, m; call count; pend", count, "m"), "E0505");
}

#[test]
fn directions_follow_the_indices_and_the_marks() {
    let direction = |code: &str| {
        let program =
            analyzed(&format!("gsubroutine g\nregion (4,4,4)\nreal u(4,4,4)(2)\n{code}\nend\n"))?;
        let block = first_block(&program);
        Ok::<_, String>(block.direction.map(|direction| (direction.axis, direction.range_axes)))
    };
    assert_eq!(
        direction("pdo k = 1, 4, i = 1, 4; u(i,2,k)(1) = 0; pend"),
        Ok(Some((1, vec![2, 0])))
    );
    assert_eq!(
        direction("pdo i = 1, 4, j = 1, 4; u(/i,j/,j)(1) = 0; pend"),
        Ok(Some((2, vec![0, 1])))
    );
    assert_eq!(direction("pdo i = 1, 4; x = i; pend"), Ok(None));
    let test = "ifall (k = 1, 4, j = 1, 4, i = 1, 4) (u(i/,j,/k)(1) > 0) x = 1";
    assert_eq!(direction(test), Ok(Some((1, vec![2, 0]))));
    assert_eq!(direction("pdo i = 1, 4; u(i,1,1)(1) = 0; pend"), Err("E0501".into()));
    assert_eq!(
        direction("pdo i = 1, 4, j = 1, 4; u(i,j,1)(1) = u(j,i,1)(1); pend"),
        Err("E0502".into())
    );
    assert_eq!(direction("pdo i = 1, 4, j = 1, 4; u(i,/j,1/)(1) = 0; pend"), Err("E0503".into()));
}

#[test]
fn a_private_array_needs_a_constant_size() {
    let text = "gsubroutine g(w, n); real w(n); pdo j = 1, n; w(1) = j; pend; end";
    assert_eq!(analyzed(text).err().as_deref(), Some("E0514"));
}

#[test]
fn a_pcast_is_independent_unless_two_iterations_write_one_element() {
    let independent = |body: &str| {
        let program = analyzed(&format!(
            "gsubroutine g{DECLARATIONS}pcast i = 1, 8, j = 1, 8; {body}; pend\nend\n"
        ))?;
        let mut found = Vec::new();
        for procedure in program.procedures.values() {
            each_stmt(&procedure.body, &mut |stmt| {
                if let StmtKind::Pcast(pcast) = &stmt.kind {
                    found.push(pcast.independent);
                }
            });
        }
        Ok::<_, String>(found)
    };
    assert_eq!(independent("t(j)(i) = u(i,j)"), Ok(vec![true]));
    assert_eq!(independent("y(i+j) = u(i,j)"), Ok(vec![false]));
    let shift = "gsubroutine s(a, b); real a(9), b(9); pcast i = 1, 8; a(i) = b(i+1); pend; end";
    let aliased = format!("gsubroutine g; real y(9); gcall s(y, y); end\n{shift}");
    assert_eq!(analyzed(&aliased).err().as_deref(), Some("E0515"));
}
