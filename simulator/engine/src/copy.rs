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

/// How to copy one box: planes of rows, or planes to be transposed.
#[derive(Clone, Debug)]
pub struct BoxCopy {
    element: usize,
    /// Along which the target is contiguous, if it is anywhere.
    row: Extent,
    /// Along which the source is contiguous, if that is not the row.
    column: Extent,
    /// The outermost last.
    planes: Vec<Extent>,
}

impl BoxCopy {
    pub fn new(element: usize, extents: impl IntoIterator<Item = Extent>) -> BoxCopy {
        let mut planes: Vec<_> = extents.into_iter().filter(|extent| extent.count != 1).collect();
        planes.sort_by_key(|extent| extent.to);
        let mut take = |contiguous: &dyn Fn(&Extent) -> bool| {
            let index = planes.iter().position(contiguous).unwrap_or(0);
            if planes.is_empty() { Extent::ONE } else { planes.remove(index) }
        };
        let row = take(&|_| true);
        let column = take(&|extent| extent.from == element as isize);
        BoxCopy { element, row, column, planes }
    }

    /// # Safety
    /// Both boxes lie in allocated memory and do not overlap, and no other thread writes either or reads the target.
    pub unsafe fn run(&self, from: *const u8, to: *mut u8) {
        // SAFETY: the caller's promise, and the test of the processor.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            if is_x86_feature_detected!("avx2") {
                return self.each_plane(&self.planes, from, to, plane_with_avx2);
            }
            self.each_plane(&self.planes, from, to, plane)
        }
    }

    unsafe fn each_plane(
        &self,
        planes: &[Extent],
        from: *const u8,
        to: *mut u8,
        copy: unsafe fn(&BoxCopy, *const u8, *mut u8),
    ) {
        // SAFETY: each plane is part of the box.
        unsafe {
            let Some((outer, inner)) = planes.split_last() else { return copy(self, from, to) };
            for index in 0..outer.count as isize {
                self.each_plane(
                    inner,
                    from.offset(index * outer.from),
                    to.offset(index * outer.to),
                    copy,
                );
            }
        }
    }
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
unsafe fn plane_with_avx2(copy: &BoxCopy, from: *const u8, to: *mut u8) {
    // SAFETY: the same contract.
    unsafe { plane(copy, from, to) }
}

/// Sizes known at compile time turn each `memcpy` into a few moves.
#[inline(always)]
unsafe fn plane(copy: &BoxCopy, from: *const u8, to: *mut u8) {
    let BoxCopy { element, row, column, .. } = *copy;
    let contiguous = |stride: isize| stride == element as isize;
    // SAFETY: each way visits exactly the elements of the plane.
    unsafe {
        if contiguous(row.from) && contiguous(row.to) {
            return match row.count * element {
                32 => pieces(32, column, Extent::ONE, from, to),
                64 => pieces(64, column, Extent::ONE, from, to),
                bytes => pieces(bytes, column, Extent::ONE, from, to),
            };
        }
        match (element, contiguous(row.to) && contiguous(column.from)) {
            (4, true) => transpose::<u32>(row, column, from, to),
            (8, true) => transpose::<u64>(row, column, from, to),
            (16, true) => transpose::<u128>(row, column, from, to),
            (4, false) => pieces(4, row, column, from, to),
            (8, false) => pieces(8, row, column, from, to),
            _ => pieces(element, row, column, from, to),
        }
    }
}

#[inline(always)]
unsafe fn pieces(bytes: usize, inner: Extent, outer: Extent, from: *const u8, to: *mut u8) {
    for j in 0..outer.count as isize {
        for i in 0..inner.count as isize {
            // SAFETY: the piece is part of the plane.
            unsafe {
                let source = from.offset(i * inner.from + j * outer.from);
                source.copy_to_nonoverlapping(to.offset(i * inner.to + j * outer.to), bytes);
            }
        }
    }
}

/// Squares of this many elements a side are transposed in registers.
const SIDE: usize = 4;
/// The source's rows that are walked together; their cache lines stay loaded from one square to the next.
const STRIP: usize = 64;

#[inline(always)]
unsafe fn transpose<T: Copy>(row: Extent, column: Extent, from: *const u8, to: *mut u8) {
    let size = size_of::<T>() as isize;
    let source =
        |i: usize, j: usize| from.wrapping_offset(i as isize * row.from + j as isize * size);
    let target =
        |i: usize, j: usize| to.wrapping_offset(i as isize * size + j as isize * column.to);
    let (rows, columns) = (row.count / SIDE * SIDE, column.count / SIDE * SIDE);
    // SAFETY: the squares and the two edges make up the plane.
    unsafe {
        for strip in (0..rows).step_by(STRIP) {
            for j in (0..columns).step_by(SIDE) {
                for i in (strip..rows.min(strip + STRIP)).step_by(SIDE) {
                    let square: [[T; SIDE]; SIDE] = std::array::from_fn(|k| {
                        source(i + k, j).cast::<[T; SIDE]>().read_unaligned()
                    });
                    for k in 0..SIDE {
                        target(i, j + k)
                            .cast::<[T; SIDE]>()
                            .write_unaligned(square.map(|line| line[k]));
                    }
                }
            }
        }
        let part = |extent: Extent, count: usize| Extent { count, ..extent };
        let bytes = size as usize;
        pieces(bytes, column, part(row, row.count - rows), source(rows, 0), target(rows, 0));
        pieces(
            bytes,
            part(row, rows),
            part(column, column.count - columns),
            source(0, columns),
            target(0, columns),
        );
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
