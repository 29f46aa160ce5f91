//! `build`, with threads and with MPI.

mod common;

use common::{Engine, Folder, LOCAL_MPI, Output};

fn folder() -> Folder {
    Folder::new().env("FFLAGS", "-O0")
}

fn mpirun(folder: &Folder, ranks: &str, program: &str) -> Output {
    let mut command = folder.command("mpirun");
    folder
        .execute(command.envs(LOCAL_MPI).env("TMPDIR", folder.path()).args(["-n", ranks, program]))
}

/// What gfortran prints for a source whose blocks each have one range.
fn sequential_reading(folder: &Folder, source: &str) -> String {
    let words = [
        ("gsubroutine", "subroutine"),
        ("lfunction", "function"),
        ("pdo", "do"),
        ("pcast", "do"),
        ("pend", "enddo"),
        ("region", "!"),
    ];
    let plain = words.iter().fold(source.to_owned(), |text, (from, to)| text.replace(from, to));
    folder.gfortran(folder.write("reading.f90", plain))
}

/// Jumps, conditions and I/O around blocks, and blocks that read what only the host knows.
const STEERED: &str = "
    integer u(5,7), limit(2), seen(7), next
    character*4 text
    common /c/ scale, u, calls
    integer scale, calls
    data limit /2, 3/, seen /7*-1/
    n = 0
 10 n = n + 1
    text = '  12'
    read (text, *, err=30) scale
    call sweep(n, seen)
    if (n .lt. limit(1)) goto 10
    do while (next() .lt. 3)
      do k = limit(2), u(1,1)/1000 + 4
        if (k .eq. 5) goto 20
        call sweep(k, seen)
      enddo
 20   scale = -scale/2
    enddo
    if (u(2,7) .ne. 0) call sweep(1, seen)
    print *, u, seen, n, k
    stop
 30 print *, 'not reached'
    end

    integer function next()
    integer scale, calls, u(5,7)
    common /c/ scale, u, calls
    calls = calls + 1
    next = calls
    end

    integer lfunction clipped(k)
    clipped = k
    if (k .lt. 0) clipped = 0
    end

    gsubroutine sweep(n, seen)
    region (5,7)
    integer scale, calls, u(5,7), v(5,7), seen(7), mixed(5), last, clipped, order(5), work(100000)
    character*8 text
    common /c/ scale, u, calls
    data order /3, 1, 5, 2, 4/
    write (text, '(i8)') 2*n
    read (text, *) m
    pdo j = 7, 1, -2
      do i = 1, 100000
        work(i) = i + j
      enddo
      do i = 1, 5
        u(i,j) = u(i,j) + scale*i + work(m*i)
      enddo
      seen(j) = seen(j) + u(2,j)
    pend
    pdo i = 1, 5
      do j = 1, 7
        v(i,j) = mod(abs(u(i,8-j)), 7) + 1
      enddo
    pend
    pcast i = 1, 5
      mixed(i) = u(order(i),7) - v(6-i,i) + u(i,v(i,1))
      last = clipped(u(i,3))
    pend
    print *, mixed, last, i
    if (n .eq. 2) return
    pdo j = 2, 6, 2
      seen(j) = mixed(j/2) + last
    pend
    end
";

#[test]
fn host_code_steers_all_threads_and_ranks() {
    let folder = folder();
    let wanted = sequential_reading(&folder, STEERED);
    for engine in [Engine::Threads, Engine::Mpi] {
        assert_eq!(folder.output(engine, &[folder.write("a.adt", STEERED)]), wanted, "{engine:?}");
    }
}

/// Ends in the way that a file names.
const ENDINGS: &str = "
    open (1, file='way')
    read (1, *) way
    print '(a)', 'before'
    call work(nint(way))
    if (way .eq. 1) call leave
    if (way .eq. 2) read (1, *) way
    call work(0)
    print '(a)', 'after'
    end
    subroutine leave
    stop 7
    end
    gsubroutine work(way)
    region (2,6)
    integer way, u(2,6)
    pdo j = 1, 6
      u(1,j) = j
      if (way .eq. 3 .and. j .eq. 6) stop 8
      if (way .eq. 4 .and. j .eq. 6) stop 'in a segment'
    pend
    if (way .eq. 5) stop
    end
";

#[test]
fn every_way_to_stop_ends_all_threads_and_ranks() {
    let folder = folder();
    folder.adetran(&["build", folder.write("a.adt", ENDINGS), "-o", "threads"]).success();
    folder.adetran(&["build", "--mpi", "a.adt", "-o", "ranks"]).success();
    for (way, status, message) in [
        (1, 7, "STOP 7"),
        (2, 2, "End of file"),
        (3, 8, "STOP 8"),
        (4, 0, "STOP in a segment"),
        (5, 0, ""),
    ] {
        folder.write("way", format!("{way}\n"));
        for output in
            [folder.execute(&mut folder.command("./threads")), mpirun(&folder, "3", "./ranks")]
        {
            assert_eq!(
                (output.status, output.stdout.as_str()),
                (Some(status), "before\n"),
                "{output:?}"
            );
            assert!(output.stderr.contains(message), "{output:?}");
        }
    }
}

const HUGE: &str = "
    common /c/ before, u, after
    parameter (n = 4)
    real*8 u(n,n,n)
    before = 1
    call fill
    print '(2f4.1)', before, after
    end
    gsubroutine fill
    parameter (n = 4)
    region (n,n,n)
    real*8 u(n,n,n)
    common /c/ before, u, after
    pdo j = 1, n, k = 1, n
      u(1,j,k) = before
    pend
    pcast
      after = 2*u(1,n,n)
    pend
    end
";

#[test]
fn an_array_that_the_host_leaves_alone_is_not_in_common() {
    let folder = folder();
    folder.write("a.adt", HUGE);
    folder.adetran(&["build", "a.adt", "--set", "n=100", "-o", "a"]).success();
    assert_eq!(folder.on_threads("./a", "2"), " 1.0 2.0\n");
    let sizes = folder.execute(folder.command("size").arg("a")).success();
    let static_bytes: u64 =
        sizes.lines().last().unwrap().split_whitespace().nth(2).unwrap().parse().unwrap();
    assert!(static_bytes < 100_000, "{sizes}");
}

#[test]
fn a_failed_allocation_ends_all_ranks() {
    let folder = folder();
    folder
        .adetran(&["build", "--mpi", folder.write("a.adt", HUGE), "--set", "n=1024", "-o", "a"])
        .success();
    folder.write("limited", "ulimit -v 2000000; exec ./a\n");
    let mut command = folder.command("mpirun");
    let output = folder.execute(
        command.envs(LOCAL_MPI).env("TMPDIR", folder.path()).args(["-n", "2", "sh", "limited"]),
    );
    let message = output.failure(1);
    assert!(message.contains("cannot allocate") && message.contains("bytes for u"), "{message}");
}

/// Lays out 2048 x 1024 x 1024 x 5 doubles for two ranks, and cuts ranges for many, without allocating anything.
const ARITHMETIC: &str = "
program arithmetic
  use mpi
  use ade_ranks
  use ade_views
  use ade_exchanges
  implicit none
  integer(8), parameter :: first(4) = 1, last(4) = [2048, 1024, 1024, 5]
  type(ade_view) :: view
  type(ade_box) :: box
  type(ade_grid) :: grid
  integer(MPI_COUNT_KIND) :: bytes
  integer :: error
  call ade_start_ranks()
  call ade_describe(view, ade_divide(first(:3), last(:3), 2), 1, 8, first, last)
  call ade_lay_out(view, [1, 4, 2, 3], last)
  box = view%mine
  call MPI_Type_size_x(ade_datatype(view, box, view%order), bytes, error)
  box%first = box%last
  print '(i0)', view%bytes, bytes, ade_offset(view, box) + 8
  grid = ade_divide(first(:3), last(:3), 4096)
  print '(i0)', grid%rows*grid%columns, merge(1, 0, grid%columns <= 1024)
  call ade_end_ranks()
end program arithmetic
";

#[test]
fn the_mpi_text_is_standard_and_counts_in_64_bits() {
    let folder = folder();
    let sp = common::project_file("npb-sp/sp.adt");
    folder.adetran(&["emit", "--target", "mpi", &sp, "-o", "sp.f90"]).success();
    let strict = ["-std=f2018", "-Wall", "-fopenmp", "-fsyntax-only", "sp.f90"];
    let warnings = folder.execute(folder.command("mpif90").args(strict)).failure(0);
    let mut kinds = warnings.lines().filter(|line| line.starts_with("Warning"));
    assert!(kinds.all(|line| line.contains("COMMON block")), "{warnings}");

    let text = folder.read("sp.f90");
    let runtime = text.split_inclusive("end module ade_exchanges\n").next().unwrap();
    folder.write("sizes.f90", runtime.to_owned() + ARITHMETIC);
    folder.execute(folder.command("mpif90").args(["sizes.f90", "-o", "sizes"])).success();
    let half = 2048u64 * 1024 * 512 * 5 * 8;
    assert_eq!(folder.on_ranks("./sizes", "1"), format!("{half}\n{half}\n{half}\n4096\n1\n"));
}

#[test]
fn check_names_the_place_and_the_array() {
    let folder = folder();
    let source = "call g(4)\nend\ngsubroutine g(n)\nregion (4,3)\nreal u(4,3)\npdo j = 1, 3\n  u(n+1,j) = 0\npend\nend\n";
    folder.adetran(&["build", "--check", folder.write("a.adt", source), "-o", "a"]).success();
    let message = folder.execute(&mut folder.command("./a")).failure(1);
    assert!(message.contains("a.adt:7:3: a subscript of u is 5, outside 1:4"), "{message}");

    folder.write("a.adt", "real w(3)\nk = 0\nprint *, w(k)\nend\n");
    folder.adetran(&["build", "--check", "a.adt", "-o", "a"]).success();
    let message = folder.execute(&mut folder.command("./a")).failure(1);
    assert!(message.contains("a subscript of w is 0, outside 1:3"), "{message}");
}

#[test]
fn objects_and_libraries_are_linked() {
    let folder = folder();
    folder
        .write("twice.f", "      subroutine twice\n      common /c/ x\n      x = 2*x\n      end\n");
    folder.write("third.f", "      function third(x)\n      third = x/3\n      end\n");
    folder.execute(folder.command("gfortran").args(["-c", "twice.f", "third.f"])).success();
    folder.execute(folder.command("ar").args(["rc", "libthird.a", "third.o"])).success();
    folder.write("a.adt", "common /c/ y\ny = 9\ncall twice\nprint '(f3.1)', third(y)\nend\n");

    let message = folder.adetran(&["build", "a.adt", "twice.o", "-o", "a"]).failure(1);
    assert!(message.contains("third") && !folder.path().join("a").exists(), "{message}");
    folder.adetran(&["build", "a.adt", "twice.o", "-o", "twice.o"]).failure(2);
    folder.adetran(&["build", "a.adt", "twice.o", "-L.", "-lthird", "-o", "a"]).success();
    assert_eq!(folder.on_threads("./a", "1"), "6.0\n");
}

#[test]
fn modules_of_another_program_do_not_disturb_a_build() {
    let folder = folder();
    folder.write("other.adt", "end\n");
    folder.adetran(&["emit", "--target", "threads", "other.adt", "-o", "other.f90"]).success();
    folder.execute(folder.command("gfortran").args(["-c", "other.f90"])).success();
    folder.adetran(&["build", folder.write("a.adt", HUGE), "-o", "a"]).success();
    assert_eq!(folder.on_threads("./a", "1"), " 1.0 2.0\n");
}

#[test]
fn a_missing_compiler_says_what_to_install() {
    let folder = Folder::new().env("FC", "./absent").env("MPIFC", "./absent");
    folder.write("a.adt", "end\n");
    assert!(
        folder.adetran(&["build", "a.adt", "-o", "a"]).failure(1).contains("apt install gfortran")
    );
    assert!(
        folder
            .adetran(&["build", "--mpi", "a.adt", "-o", "a"])
            .failure(1)
            .contains("libopenmpi-dev")
    );
}

const LIBRARY: &str = "
    gsubroutine squares(n, y)
    integer y(0:n)
    n = n - 1
    pdo i = 0, n + 1
      y(i) = i*i
    pend
    end
";

#[test]
fn a_source_without_a_main_program_is_a_library() {
    let folder = folder();
    folder.write("a.adt", LIBRARY);
    let caller = "integer y(5)\n!MPI call mpi_init(k)\nn = 4\ncall squares(n, y)\nif (any(y /= [0, 1, 4, 9, 16])) stop 1\n\
                  !MPI call mpi_finalize(k)\nend\n";
    for (target, compiler, mark) in [("threads", "gfortran", "!"), ("mpi", "mpif90", "")] {
        folder.adetran(&["emit", "--target", target, "a.adt", "-o", "a.f90"]).success();
        folder.write("main.f90", caller.replace("!MPI", mark));
        folder
            .execute(folder.command(compiler).args([
                "-fcheck=bounds",
                "a.f90",
                "main.f90",
                "-o",
                "a",
            ]))
            .success();
        mpirun(&folder, "2", "./a").success();
    }
    assert!(folder.adetran(&["build", "a.adt", "-o", "a"]).failure(1).contains("no main program"));
    folder.write("a.adt", LIBRARY.replace("0:n", "0:*"));
    assert!(
        folder
            .adetran(&["emit", "--target", "mpi", "a.adt", "-o", "a.f90"])
            .failure(1)
            .contains("E0701")
    );
}
