//! `adetran parallelize`: converted programs print what gfortran makes of the originals.

mod common;
#[path = "parallelize/random.rs"]
mod random;

use common::*;

/// Converts a program, checks that it still prints the same, and returns the new text.
fn convert(folder: &Folder, source: &str, target: &str) -> String {
    folder.adetran(&["parallelize", source, "-o", target]).success();
    let want = folder.gfortran(source);
    assert_same_output(&folder.adetran(&["run", "--pes", "4", target]).success(), &want);
    folder.read(target)
}

fn convert_text(text: &str) -> String {
    let folder = Folder::new();
    folder.write("old.f90", text);
    convert(&folder, "old.f90", "new.adt")
}

/// The lines that start with a word, without their indentation.
fn lines<'t>(text: &'t str, word: &str) -> Vec<&'t str> {
    text.lines().map(str::trim).filter(|line| line.starts_with(word)).collect()
}

#[test]
fn the_sequential_adi_becomes_sweeps_over_segment_arrays() {
    let folder = Folder::new();
    let text = std::fs::read_to_string(project_file("programs/sequential/adi.f")).unwrap();
    folder.write("adi.f", text.replace("n=34", "n=14").replace("nstep=40", "nstep=5"));
    let new = convert(&folder, "adi.f", "adi.adt");
    assert_eq!(lines(&new, "along_").len(), 2, "{new}");
    assert_eq!(lines(&new, "pdo i = 2, n-1, k = 2, n-1").len(), 2, "{new}");
    assert!(lines(&new, "do ").len() < lines(&text, "do ").len() - 10, "{new}");
}

#[test]
fn the_photon_loop_gets_a_version_without_its_trace() {
    let folder = Folder::new();
    let text = std::fs::read_to_string(project_file("programs/sequential/photons.f")).unwrap();
    folder.write("quiet.f", &text);
    assert_eq!(lines(&convert(&folder, "quiet.f", "quiet.adf"), "pdo id"), ["pdo id = 1, n"]);
    let traced = text.replace("/.false./", "/.true./").replace("n=20000", "n=400");
    folder.write("traced.f", traced.replace("write (*,*)", "write (*,'(2i5,f9.5)')"));
    convert(&folder, "traced.f", "traced.adt");
}

#[test]
fn imperfect_nests_are_interchanged_and_distributed() {
    let new = convert_text(
        "parameter (n=9)
        real*8 u(n,n,n,2), v(n,n,n), t
        do m = 1, 2; do k = 1, n; do j = 1, n; do i = 1, n
          u(i,j,k,m) = mod(i*j + k*m, 7)
        enddo; enddo; enddo; enddo
        do k = 1, n
          do j = 1, n
            do i = 2, n; u(i,j,k,1) = u(i,j,k,1) + 0.5d0*u(i-1,j,k,1); enddo
          enddo
          do j = 2, n
            t = 1d0/(j + k)
            do i = 1, n; u(i,j,k,2) = u(i,j,k,1) + t*u(i,j-1,k,2); enddo
          enddo
        enddo
        do k = 2, n
          do j = 1, n; do i = 1, n; v(i,j,k) = u(i,j,k,2) - u(i,j,k-1,1); enddo; enddo
        enddo
        do k = n-1, 2, -1
          do j = 1, n; do i = 1, n; v(i,j,k) = v(i,j,k) + v(i,j,k+1)/3; enddo; enddo
        enddo
        print '(9f9.4)', ((v(i,j,3), i = 1, n), j = 1, n)
        end",
    );
    let want = [
        "j = 1, n, k = 1, n",
        "j = 1, n, k = 1, n",
        "i = 1, n, k = 1, n",
        "i = 1, n, j = 1, n",
        "i = 1, n, j = 1, n",
    ];
    assert_eq!(lines(&new, "pdo"), want.map(|ranges| format!("pdo {ranges}")), "{new}");
    assert!(new.contains("u(i,j-1,k)(2)"), "{new}");
}

#[test]
fn reads_across_segments_are_cast_first() {
    let new = convert_text(
        "parameter (n=12)
        real*8 a(n,n), b(n,n), c(n,n)
        do j = 1, n; do i = 1, n
          a(i,j) = 1d0/(i + j) + 3/(1 + 9*abs(i - j)); b(i,j) = i - 2*j; c(i,j) = 0
        enddo; enddo
        do j = 1, n; do k = 1, n; do i = 1, n
          c(i,j) = c(i,j) + a(i,k)*b(k,j)
        enddo; enddo; enddo
        do k = 1, n-1
          do j = k+1, n; do i = k+1, n
            a(i,j) = a(i,j) - a(i,k)*a(k,j)/a(k,k)
          enddo; enddo
        enddo
        print '(4f12.6)', c(2,3), c(n,1), a(n,n), a(3,7)
        end",
    );
    assert_eq!(lines(&new, "pcast").len(), 3, "{new}");
    assert_eq!(lines(&new, "gdo"), ["gdo k = 1, n-1"], "{new}");
}

#[test]
fn a_subroutine_over_arrays_of_any_size_becomes_a_g_unit_in_place() {
    let new = convert_text(
        "real*8 u(5,20,30)
        call fill(u, 20, 30)
        print '(2f9.2)', u(2,3,4), u(5,20,30)
        end
        subroutine fill(u, nx, ny)
        real*8 u(5,nx,ny)
        if (nx > 0) then
          do j = 1, ny; do i = 1, nx; do m = 1, 5
            u(m,i,j) = m*i + j
          enddo; enddo; enddo
        endif
        end",
    );
    assert_eq!(
        lines(&new, "g"),
        ["gsubroutine fill(u, nx, ny)", "gif (nx > 0) then", "gendif"],
        "{new}"
    );
}

#[test]
fn a_function_hands_its_result_to_a_new_g_unit() {
    let new = convert_text(
        "real*8 x(300), norm
        data x /300*0d0/
        x(7) = 3; x(300) = 4
        print '(f9.2)', sqrt(norm(x, 300))
        end
        double precision function norm(x, n)
        real*8 x(*)
        norm = 0
        do i = 1, n; norm = norm + x(i)**2; enddo
        end",
    );
    assert_eq!(lines(&new, "gsub"), ["gsubroutine norm_g(n, norm, x)"], "{new}");
}

#[test]
fn nests_with_no_parallel_loop_are_skewed_or_distributed_first() {
    let folder = Folder::new();
    folder.write(
        "old.f90",
        "integer a(40,40), x(500), y(500)
        data a, x, y /2600*1/
        do j = 2, 40
          do i = 2, 40
            a(i,j) = mod(a(i-1,j) + a(i,j-1), 1009)
          enddo
        enddo
        do i = 2, 500
          x(i) = mod(3*x(i-1) + i, 101)
          y(i) = x(i)**2
        enddo
        print '(2i9)', a(40,40), y(500)
        end",
    );
    let new = convert(&folder, "old.f90", "new.adt");
    assert_eq!(lines(&new, "pdo").len(), 2, "{new}");
    assert!(new.contains("`x` is written at line 9"), "{new}");
}

const FIXED: &str = "\
C     The first comment
      PROGRAM OLD                                                       OLD00010
      INCLUDE 'size.h'
      INTEGER A(N,N), TWICE
      CHARACTER*70 S
      TWICE(K) = 2*K + M
      M = 1
      S = 'one, (two)
     $ ! three'
      DO 10 J = 1, N  ! the second
      DO 10 I = 1, N
*     The third
\tA(I,J) = TWICE(I) +
C     The fourth
     1   J
   10 CONTINUE
      WRITE (*,20) A(2,2), A(N,N), S
   20 FORMAT (5HIT'S!, 2I5,
     +        1X, A)
      CALL KEEP
      END
";

const UNTOUCHED: &str = "\
C     Spacing   and case stay.
      Subroutine   Keep                                                 KEEP0010
      print '(a)',
     x   'kept'
      End
";

#[test]
fn comments_survive_in_both_forms_and_untouched_routines_stay_verbatim() {
    let folder = Folder::new();
    folder.write("size.h", "C     The fifth\n      PARAMETER (N = 20)\n");
    folder.write("old.f", [FIXED, UNTOUCHED].concat());
    let (fixed, free) =
        (convert(&folder, "old.f", "new.adf"), convert(&folder, "old.f", "new.adt"));
    assert!(fixed.contains(UNTOUCHED) && fixed.contains("INCLUDE 'size.h'"), "{fixed}");
    assert!(free.contains("The fifth") && !free.contains("INCLUDE"), "{free}");
    for text in [fixed, free] {
        assert_eq!(lines(&text, "PDO"), ["PDO J = 1, N"], "{text}");
        for comment in ["The first", "the second", "The third", "The fourth"] {
            assert_eq!(text.matches(comment).count(), 1, "{comment} in\n{text}");
        }
    }
}

/// The loops of Kawabata, Joko and Tsuda's figures 1, 4, 7, 8, 9 and 11, and of figure 3 of Kuroda and others.
#[test]
fn the_papers_loops_get_the_papers_verdicts() {
    let cases = [
        (
            "do i = 1, n\np = a + x(i); q = p + x(i)\nif (x(i) > 0) then; a = q + x(i); else; a = q + y(i); endif\nenddo",
            "P(a)",
        ),
        ("do i = 1, n\ndo j = 1, n\na = a + x(j)\nenddo\nb = b + a\nenddo", "S P(a)"),
        ("do i = 1, n\na = 3\ndo j = 1, n\na = a + x(j)\nenddo\nb = b + a\nenddo", "P(b) P(a)"),
        (
            "do i = 1, n\ndo k = 1, ix(i)\nx(ix(k)) = x(ix(k)) + u(k,1,1)\ny(ix(k)) = y(ix(k)) + u(k,1,1)**2\nenddo\nenddo",
            "P(x,y) P(x,y)",
        ),
        ("do i = 1, n\nx(ix(i)) = x(ix(i)) + a*y(i)\nenddo", "P(x)"),
        ("j = 1\ndo i = 1, n\ny(i) = x(j) + a\nx(j) = y(i) + b\nj = j + m\nenddo", "S"),
        (
            "do j = 1, n\ndo k = 1, n\np = 0\ndo i = 1, n\np = p + u(i,j,k)\nif (p > 9) goto 1\nenddo\n1 u(1,j,k) = p\nenddo\nenddo",
            "P() P() S",
        ),
    ];
    let folder = Folder::new();
    for (loops, want) in cases {
        folder.write("old.f90", format!("subroutine s(n, m, a, b, x, y, ix, u)\ndimension x(9), y(9), ix(9), u(9,9,9)\n{loops}\nend\n"));
        let report =
            folder.adetran(&["parallelize", "--json", "old.f90", "-o", "new.adt"]).success();
        let report: Vec<serde_json::Value> = serde_json::from_str(&report).unwrap();
        let verdict = |entry: &serde_json::Value| {
            let names: Vec<_> = entry["reductions"]
                .as_array()
                .unwrap()
                .iter()
                .filter_map(|name| name.as_str())
                .collect();
            if entry["parallel"] == true { format!("P({})", names.join(",")) } else { "S".into() }
        };
        assert_eq!(report.iter().map(verdict).collect::<Vec<_>>().join(" "), want, "{loops}");
    }
}

#[test]
fn a_serial_loop_names_the_variable_and_both_accesses() {
    let folder = Folder::new();
    folder.write(
        "old.f90",
        "integer a(9)\ndo i = 2, 9\n  k = a(i-1)\n  a(i) = k*k\nenddo\nprint *, a\nend\n",
    );
    folder.adetran(&["parallelize", "old.f90", "-o", "new.adt"]).success();
    let remark = "Left serial: `a` is written at line 4, and a later iteration may read that value at line 3.";
    assert!(folder.read("new.adt").contains(remark));
}

#[test]
fn adetran_input_and_replacing_the_input_are_refused() {
    let folder = Folder::new();
    folder.write("old.adt", "call g\nend\ngsubroutine g\nend\n");
    assert!(
        folder
            .adetran(&["parallelize", "old.adt", "-o", "new.adt"])
            .failure(1)
            .contains("ADETRAN4 already")
    );
    assert!(
        folder
            .adetran(&["parallelize", "old.adt", "-o", "old.adt"])
            .failure(2)
            .contains("replace the input")
    );
}

#[test]
fn random_programs_print_the_same_after_conversion() {
    let count = std::env::var("ADETRAN_PROGRAMS").map_or(8, |count| count.parse().unwrap());
    let mut blocks = 0;
    for seed in 0..count {
        let folder = Folder::new();
        let text = random::program(seed);
        println!("seed {seed}:\n{text}");
        folder.write("old.f", &text);
        let new = convert(&folder, "old.f", ["new.adt", "new.adf"][seed as usize / 2 % 2]);
        blocks += lines(&new, "pdo").len() as u64;
    }
    assert!(blocks >= 4 * count, "{blocks}");
}
