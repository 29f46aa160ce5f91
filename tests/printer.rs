//! The Fortran that `emit` prints must mean to gfortran what the source does.

mod common;

use common::{Engine, Folder};

/// Both source forms print what gfortran prints for the source itself.
#[track_caller]
fn assert_same_as_gfortran(source: impl AsRef<[u8]>) {
    let folder = Folder::new();
    folder.write("source.adt", &source);
    folder.write("reference.f90", &source);
    let flags = ["-std=legacy", "-ffree-line-length-none", "reference.f90", "-o", "reference"];
    folder.execute(folder.command("gfortran").args(flags)).success();
    let wanted = folder.execute(&mut folder.command("./reference")).success();
    assert!(!wanted.is_empty());
    for engine in [Engine::Sequential, Engine::Vpp] {
        assert_eq!(folder.output(engine, &["source.adt"]), wanted, "{engine:?}");
    }
}

#[test]
fn real_constants_keep_their_bits() {
    let mut random = fastrand::Rng::with_seed(1);
    let doubles =
        std::iter::repeat_with(|| f64::from_bits(random.u64(..))).filter(|x| x.is_normal());
    let doubles: Vec<_> =
        doubles.take(100).chain([f64::MAX, f64::MIN_POSITIVE, 0.1, 1e23]).collect();
    let singles =
        std::iter::repeat_with(|| f32::from_bits(random.u32(..))).filter(|x| x.is_normal());
    let mut source = "real*8 d\ninteger*8 k\nequivalence (d, k), (s, m)\n".to_owned();
    for (double, single) in doubles.iter().zip(singles) {
        let double = format!("{double:.20e}").replace('e', "d");
        source += &format!("d = {double}\ns = {single:.12e}\nprint *, k, m\n");
    }
    assert_same_as_gfortran(source + "d = tiny(d)/16\nm = -2147483647 - 1\nprint *, k, m\nend\n");
}

#[test]
fn text_keeps_its_bytes_wherever_a_line_breaks() {
    let mut random = fastrand::Rng::with_seed(2);
    let mut source =
        b"character*3 controls(2)\nparameter (nul = 0)\ndata controls(2) /'a\tb'/\n".to_vec();
    for length in 50..250 {
        let text = (0..length).map(|_| *random.choice(b"''' ,&!a\\\x95\xe3\xff").unwrap());
        source.extend(b"print '(a)', \"".iter().copied().chain(text).chain(*b"\"\n"));
    }
    source.extend(b"print '(3a)', controls(2), char(nul) // 'x' // char(13), '|'\nend\n");
    assert_same_as_gfortran(source);
}

fn random_expression(random: &mut fastrand::Rng, depth: u32) -> String {
    if depth == 0 {
        return random
            .choice(["x", "y", "z", "(-1.3)", "(-y)", "real(i/j*j)"])
            .expect("leaves")
            .into();
    }
    let [a, b] = [(); 2].map(|()| {
        let depth = random.u32(..depth);
        random_expression(random, depth)
    });
    match random.u32(..7) {
        0 => format!("(-{a})"),
        1 => format!("({a}**(-j))"),
        2 => format!("((abs({a})**0.3)**z)"),
        _ => format!("({a} {} {b})", random.choice(['+', '-', '*', '/']).expect("operators")),
    }
}

#[test]
fn parentheses_keep_the_order_of_operations() {
    let mut random = fastrand::Rng::with_seed(3);
    let mut source =
        "logical p, q\ndata x, y, z, i, j, p, q /1.1, 2.3, 0.7, 7, 2, .true., .false./\n"
            .to_owned();
    for _ in 0..200 {
        source += &format!("print '(es16.8)', {}\n", random_expression(&mut random, 5));
    }
    source +=
        "print *, .not. (p .and. q), (p .or. q) .and. q, (q .eqv. q) .or. p, .not. (.not. p)\n";
    assert_same_as_gfortran(
        source + "print *, i/(j*j), i - (j - 1), (-j)**j, -j**j, j**(j**3), (j**j)**3\nend\n",
    );
}

#[test]
fn names_may_be_those_of_intrinsics() {
    assert_same_as_gfortran(
        "integer int, dble, max(2), ade_prepare, test
        real*8 d
        external sign
        common /main/ dble
        dble = 3
        d = dble + 0.5d0
        int = d
        max(1) = max0(int, 1)
        ade_prepare = isign(4, -1)
        test = 2
        if (test .gt. 1 .and. max(test - 1) .eq. 3) print *, int, d, ade_prepare, sign(2.0)
        end
        function sign(x)
        sign = x + 1
        end\n",
    );
}

#[test]
fn data_may_fill_part_of_an_array() {
    assert_same_as_gfortran(
        "integer a(0:3,2,-1:1), b(300), c(4), d(2)
        common /both/ c
        equivalence (c(3), d)
        save a, b
        data (a(i,2,0), i = 1, 3), a(0,1,1), a(3,2,1) /7, 2*8, 8, 9/
        data (b(i), i = 1, 299, 2) /75*1, 75*2/, c(1) /5/, d(2) /6/
        print '(20i3)', a, b, c
        end\n",
    );
}

#[test]
fn an_operand_that_is_not_reached_cannot_fail() {
    let folder = Folder::new();
    let source = "parameter (none = 0)
        integer a(3)
        logical found
        data a /1, 2, 3/, k /0/
        i = 1
        do while (i .le. 3 .and. a(i) .gt. 0)
          i = i + 1
        enddo
        found = k .eq. 0 .or. (i/k .gt. 1 .and. a(k) .eq. 1)
        if (k .ne. 0) then
          i = i/none
        else if (i .gt. 3 .or. a(i) .eq. 1) then
          print '(i1, 2l2)', i, found, k .gt. 0 .and. a(k) .eq. 1
        endif
        print '(4l2)', (j .le. 3 .and. a(j) .ne. 2, j = 1, 4)
        end\n";
    assert_eq!(
        folder.output(Engine::Sequential, &[folder.write("a.adt", source)]),
        "4 T F\n T F T F\n"
    );
}

#[test]
fn a_read_that_survives_the_end_does_not_survive_an_error() {
    let folder = Folder::new();
    folder.write(
        "a.adt",
        "character*2 s\ns = 'x'\nread (s, *, end=1) i\n1 print *, 'survived'\nend\n",
    );
    folder.adetran(&["emit", "--target", "sequential", "a.adt", "-o", "a.f90"]).success();
    folder.execute(folder.command("gfortran").args(["a.f90", "-o", "a"])).success();
    assert!(folder.execute(&mut folder.command("./a")).failure(2).contains("Bad integer"));
}
