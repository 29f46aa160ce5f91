//! `adetran run`: its dumps, and bits that do not depend on the machine or the threads.

mod common;
use common::*;
use ndarray::{Array2, Array3};
use ndarray_npy::read_npy;

const FILL: &str = "call fill
    call finish
    end
    subroutine finish
    logical flag(2, 3)
    flag(2, 1) = .true.
    stop
    end
    gsubroutine fill
    region (3, 0:4)
    real*8 u(*,*)(2)
    pdo i = 1, 3
      do j = 0, 4
        u(/i/,j)(1) = 10 * i + j
      enddo
    pend
    pdo j = 0, 4
      do i = 1, 3
        u(i,/j/)(2) = -u(i,/j/)(1)
      enddo
    pend
    end";

#[test]
fn a_dump_holds_the_last_values_even_of_an_array_that_nothing_reads() {
    let folder = Folder::new();
    folder.write("a.adt", FILL);
    folder.adetran(&["run", "a.adt", "--dump", "U=u.npy", "--dump", "flag=flag.npy"]).success();
    let u: Array3<f64> = read_npy(folder.path().join("u.npy")).unwrap();
    let expected = |(i, j, m): (usize, usize, usize)| (10 * (i + 1) + j) as f64 * [1.0, -1.0][m];
    assert_eq!(u, Array3::from_shape_fn((3, 5, 2), expected));
    let flag: Array2<bool> = read_npy(folder.path().join("flag.npy")).unwrap();
    assert_eq!(flag, Array2::from_shape_fn((2, 3), |at| at == (1, 0)));
}

#[test]
fn a_dump_that_cannot_be_made_is_refused_before_the_run() {
    let folder = Folder::new();
    folder.write(
        "a.adt",
        "real w(2)\nprint *, w\ncall s\nend\nsubroutine s\nreal w(3)\nw(1) = 1\nend",
    );
    for (dump, words) in [
        ("v=v.npy", "uses no array `v`"),
        ("w=w.npy", "as in w:1 or w:6"),
        ("w:1=a.adt", "would replace the input"),
        ("w:1=nowhere/w.npy", "no such folder"),
    ] {
        let message = folder.adetran(&["run", "a.adt", "--dump", dump]).failure(2);
        assert!(message.contains(words), "{message}");
    }
    folder.adetran(&["run", "a.adt", "--dump", "w:6=w.npy"]).success();
}

#[test]
fn large_transfers_and_reductions_give_the_same_bits_on_any_machine() {
    let folder = Folder::new();
    let text = "real*8 total, top
        call smooth(total, top)
        print '(2es25.17)', total, top
        end
        gsubroutine smooth(total, top)
        region (37, 41, 43)
        real*8 u(*,*,*), total, top
        total = 0
        top = 0
        gdo it = 1, 3
          pdo j = 1, 41, k = 1, 43
            do i = 2, 37
              u(i,/j,k/) = u(i,/j,k/) + 0.3d0 * u(i-1,/j,k/) + sin(1d0 * i * j + k)
            enddo
          pend
          pdo i = 1, 37, j = 1, 41
            do k = 2, 43
              u(/i,j/,k) = u(/i,j/,k) / 3 + 0.7d0 * u(/i,j/,k-1)
              total = total + u(/i,j/,k)
              top = max(top, u(/i,j/,k))
            enddo
          pend
        gend
        end";
    folder.write("a.adt", text);
    let choices = [
        ("adenart256", "1", "1"),
        ("adenart256", "49", "5"),
        ("adenart256", "4096", "2"),
        ("vpp500", "7", "3"),
    ];
    let outputs = choices.map(|(machine, pes, threads)| {
        folder
            .adetran(&["run", "a.adt", "--machine", machine, "--pes", pes, "--threads", threads])
            .success()
    });
    assert!(outputs.iter().all(|output| *output == outputs[0]), "{outputs:?}");
    folder.adetran(&["emit", "a.adt", "--target", "sequential", "-o", "a.f90"]).success();
    assert_same_output(&outputs[0], &folder.gfortran("a.f90"));
}
