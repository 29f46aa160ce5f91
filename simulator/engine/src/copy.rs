//! Copies boxes of elements between arrays of different layouts, at the speed of memory.

#![expect(unsafe_code, reason = "threads copy disjoint parts of the views at once")]

/// One dimension of a box, with its strides in bytes.
#[derive(Clone, Copy, Debug)]
pub struct Extent {
    pub count: usize,
    pub from: isize,
    pub to: isize,
}

impl Extent {
    const ONE: Extent = Extent { count: 1, from: 0, to: 0 };
}

/// A plane is copied in blocks of at most this many elements a side, which fit in the cache.
const BLOCK: usize = 64;
/// Squares of this many elements a side are transposed in registers.
const SIDE: usize = 4;
const CACHE_LINE: usize = 64;

/// How to copy one box: as rows, or as blocks to be transposed.
#[derive(Clone, Debug)]
pub struct BoxCopy {
    element: usize,
    blocks: Vec<Block>,
}

#[derive(Clone, Copy, Debug)]
struct Block {
    from: isize,
    to: isize,
    /// Along which the target is contiguous, if it is anywhere.
    row: Extent,
    /// Along which the source is contiguous, if that is not the row.
    column: Extent,
}

impl BoxCopy {
    pub fn new(element: usize, extents: impl IntoIterator<Item = Extent>) -> BoxCopy {
        let mut outer: Vec<_> = extents.into_iter().filter(|extent| extent.count != 1).collect();
        outer.sort_by_key(|extent| extent.to);
        let row = if outer.is_empty() { Extent::ONE } else { outer.remove(0) };
        let suitability =
            |extent: &Extent| (extent.from == element as isize, extent.count.min(16), -extent.from);
        let column = (0..outer.len()).max_by_key(|index| suitability(&outer[*index]));
        let column = column.map_or(Extent::ONE, |index| outer.remove(index));

        let side = if row.from == row.to { usize::MAX } else { BLOCK };
        let cut = |extent: Extent| {
            (0..extent.count).step_by(side).map(move |start| {
                (start as isize, Extent { count: side.min(extent.count - start), ..extent })
            })
        };
        let mut blocks = Vec::from_iter(cut(column).flat_map(|(j, column)| {
            cut(row).map(move |(i, row)| Block {
                from: i * row.from + j * column.from,
                to: i * row.to + j * column.to,
                row,
                column,
            })
        }));
        for extent in outer {
            let moved = |index: isize| {
                blocks.iter().map(move |block| Block {
                    from: block.from + index * extent.from,
                    to: block.to + index * extent.to,
                    ..*block
                })
            };
            blocks = (0..extent.count as isize).flat_map(moved).collect();
        }
        BoxCopy { element, blocks }
    }

    /// # Safety
    /// Both boxes lie in allocated memory and do not overlap, and no other thread writes either or reads the target.
    pub unsafe fn run(&self, from: *const u8, to: *mut u8) {
        // SAFETY: the caller's promise, and the test of the processor.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            if is_x86_feature_detected!("avx2") {
                return avx2::run(self, from, to);
            }
            self.run_with(from, to, square::<u32>, square::<u64>)
        }
    }

    /// Sizes known at compile time turn each `memcpy` into a few moves.
    #[inline(always)]
    unsafe fn run_with(
        &self,
        from: *const u8,
        to: *mut u8,
        square4: impl Square,
        square8: impl Square,
    ) {
        let element = self.element;
        let contiguous = |stride: isize| stride == element as isize;
        for (index, &Block { row, column, .. }) in self.blocks.iter().enumerate() {
            let start =
                |block: &Block| (from.wrapping_offset(block.from), to.wrapping_offset(block.to));
            let (at, next) = (start(&self.blocks[index]), self.blocks.get(index + 1).map(start));
            // SAFETY: each way visits exactly the elements of the block.
            unsafe {
                if contiguous(row.from) && contiguous(row.to) {
                    match row.count * element {
                        32 => pieces(32, column, Extent::ONE, at),
                        64 => pieces(64, column, Extent::ONE, at),
                        128 => pieces(128, column, Extent::ONE, at),
                        bytes => pieces(bytes, column, Extent::ONE, at),
                    }
                    continue;
                }
                match (element, contiguous(row.to) && contiguous(column.from)) {
                    (4, true) => transpose(4, square4, row, column, at, next),
                    (8, true) => transpose(8, square8, row, column, at, next),
                    (16, true) => transpose(16, square::<u128>, row, column, at, next),
                    (4, false) => pieces(4, row, column, at),
                    (8, false) => pieces(8, row, column, at),
                    _ => pieces(element, row, column, at),
                }
            }
        }
    }
}

/// A place in the source and its place in the target.
type Ends = (*const u8, *mut u8);

fn offset((from, to): Ends, steps: [(Extent, usize); 2]) -> Ends {
    steps.into_iter().fold((from, to), |(from, to), (extent, count)| {
        (
            from.wrapping_offset(extent.from * count as isize),
            to.wrapping_offset(extent.to * count as isize),
        )
    })
}

#[inline(always)]
unsafe fn pieces(bytes: usize, inner: Extent, outer: Extent, start: Ends) {
    for j in 0..outer.count {
        for i in 0..inner.count {
            let (from, to) = offset(start, [(inner, i), (outer, j)]);
            // SAFETY: the piece is part of the block.
            unsafe { from.copy_to_nonoverlapping(to, bytes) }
        }
    }
}

/// Transposes the square at some ends, given the strides between its lines in the source and in the target.
/// Only [`transpose`] calls one, on squares within its block.
trait Square: Fn(Ends, isize, isize) + Copy {}

impl<F: Fn(Ends, isize, isize) + Copy> Square for F {}

#[inline(always)]
fn square<T: Copy>((from, to): Ends, from_stride: isize, to_stride: isize) {
    // SAFETY: see `Square`.
    unsafe {
        let lines: [[T; SIDE]; SIDE] = std::array::from_fn(|k| {
            from.offset(k as isize * from_stride).cast::<[T; SIDE]>().read_unaligned()
        });
        for k in 0..SIDE {
            to.offset(k as isize * to_stride)
                .cast::<[T; SIDE]>()
                .write_unaligned(lines.map(|line| line[k]));
        }
    }
}

/// A processor foresees no walk across lines, so the next block is fetched along them meanwhile.
#[inline(always)]
unsafe fn transpose(
    bytes: usize,
    square: impl Square,
    row: Extent,
    column: Extent,
    start: Ends,
    next: Option<Ends>,
) {
    let (rows, columns) = (row.count / SIDE * SIDE, column.count / SIDE * SIDE);
    let at = |i, j| offset(start, [(row, i), (column, j)]);
    for j in (0..columns).step_by(SIDE) {
        if let Some((from, to)) = next {
            for line in j..j + SIDE {
                prefetch(
                    from.wrapping_offset(line as isize * row.from),
                    if line < row.count { column.count * bytes } else { 0 },
                );
                prefetch(to.wrapping_offset(line as isize * column.to), row.count * bytes);
            }
        }
        (0..rows).step_by(SIDE).for_each(|i| square(at(i, j), row.from, column.to));
    }
    let part = |extent: Extent, count: usize| Extent { count, ..extent };
    // SAFETY: the squares and these two edges make up the block.
    unsafe {
        pieces(bytes, column, part(row, row.count - rows), at(rows, 0));
        pieces(bytes, part(row, rows), part(column, column.count - columns), at(0, columns));
    }
}

/// Starts loading some bytes into the cache, where the processor has an instruction for that.
#[inline(always)]
fn prefetch(start: *const u8, bytes: usize) {
    for _line in (0..bytes).step_by(CACHE_LINE).map(|offset| start.wrapping_add(offset)) {
        // SAFETY: a prefetch of any address is harmless.
        #[cfg(target_arch = "x86_64")]
        unsafe {
            std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(_line.cast())
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use super::{BoxCopy, Ends};
    use std::arch::x86_64::*;

    #[target_feature(enable = "avx2")]
    pub unsafe fn run(copy: &BoxCopy, from: *const u8, to: *mut u8) {
        // SAFETY: the contracts of `BoxCopy::run` and `Square`.
        unsafe {
            let square4 = |(from, to): Ends, from_stride: isize, to_stride: isize| {
                let [mut a, mut b, mut c, mut d] =
                    [0, 1, 2, 3].map(|k| _mm_loadu_ps(from.offset(k * from_stride).cast()));
                _MM_TRANSPOSE4_PS(&mut a, &mut b, &mut c, &mut d);
                (0..)
                    .zip([a, b, c, d])
                    .for_each(|(k, line)| _mm_storeu_ps(to.offset(k * to_stride).cast(), line));
            };
            let square8 = |(from, to): Ends, from_stride: isize, to_stride: isize| {
                for half in 0..2 {
                    let line = |k: isize| from.offset(k * from_stride + 16 * half).cast();
                    let (even, odd) = (
                        _mm256_loadu2_m128d(line(2), line(0)),
                        _mm256_loadu2_m128d(line(3), line(1)),
                    );
                    _mm256_storeu_pd(
                        to.offset(2 * half * to_stride).cast(),
                        _mm256_unpacklo_pd(even, odd),
                    );
                    _mm256_storeu_pd(
                        to.offset((2 * half + 1) * to_stride).cast(),
                        _mm256_unpackhi_pd(even, odd),
                    );
                }
            };
            copy.run_with(from, to, square4, square8)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use ndarray::{ArrayD, IxDyn, Slice};

    fn agrees_with_ndarray<T: Copy + Default + PartialEq + std::fmt::Debug>(make: fn(u32) -> T) {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let shape: Vec<_> = (0..random.usize(1..5)).map(|_| random.usize(1..11)).collect();
            let [mut source, mut target] = [(); 2].map(|()| {
                let mut order = Vec::from_iter(0..shape.len());
                random.shuffle(&mut order);
                ArrayD::<T>::default(IxDyn(&vec![11; shape.len()])).permuted_axes(order)
            });
            source.map_inplace(|element| *element = make(random.u32(1..)));
            let part = |axis: ndarray::AxisDescription| Slice::from(..shape[axis.axis.0]);
            let mut expected = target.clone();
            expected.slice_each_axis_mut(part).assign(&source.slice_each_axis(part));
            let size = size_of::<T>() as isize;
            let extents = (0..shape.len()).map(|dim| Extent {
                count: shape[dim],
                from: source.strides()[dim] * size,
                to: target.strides()[dim] * size,
            });
            let copy = BoxCopy::new(size as usize, extents);
            // SAFETY: the box lies within both arrays.
            unsafe { copy.run(source.as_ptr().cast(), target.as_mut_ptr().cast()) };
            assert_eq!(target, expected);
        }
    }

    #[test]
    fn copies_the_box_and_nothing_else() {
        agrees_with_ndarray(|bits| bits);
        agrees_with_ndarray(u64::from);
        agrees_with_ndarray(u128::from);
        agrees_with_ndarray(|bits| [bits as u8; 3]);
    }
}
