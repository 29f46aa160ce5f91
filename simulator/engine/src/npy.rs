//! Variables as files for NumPy.

use crate::RunError;
use adetran_ir::{Type, Variable};
use ndarray::{ArrayD, IxDyn, ShapeBuilder};
use ndarray_npy::{WritableElement, WriteNpyExt};
use num_complex::{Complex32, Complex64};

/// The `.npy` file of a variable with these bytes. Subscripts keep their order, and count from 0.
/// Text becomes bytes, with the position in the text as a first subscript.
pub fn npy(variable: &Variable, bytes: &[u8]) -> Result<Vec<u8>, RunError> {
    let extents = variable.shape().unwrap_or_default().into_iter().map(|indices| indices.len());
    let shape =
        Vec::from_iter(variable.length.into_iter().chain(extents).map(|extent| extent as usize));
    match variable.ty {
        Type::Integer(1) => file(&shape, values(bytes, i8::from_ne_bytes)),
        Type::Integer(2) => file(&shape, values(bytes, i16::from_ne_bytes)),
        Type::Integer(4) => file(&shape, values(bytes, i32::from_ne_bytes)),
        Type::Integer(_) => file(&shape, values(bytes, i64::from_ne_bytes)),
        Type::Real(4) => file(&shape, values(bytes, f32::from_ne_bytes)),
        Type::Real(_) => file(&shape, values(bytes, f64::from_ne_bytes)),
        Type::Complex(4) => file(
            &shape,
            values(&values(bytes, f32::from_ne_bytes), |[re, im]| Complex32::new(re, im)),
        ),
        Type::Complex(_) => file(
            &shape,
            values(&values(bytes, f64::from_ne_bytes), |[re, im]| Complex64::new(re, im)),
        ),
        Type::Logical(kind) => file(
            &shape,
            bytes.chunks(kind.into()).map(|value| value.iter().any(|byte| *byte != 0)).collect(),
        ),
        Type::Character => file(&shape, bytes.to_vec()),
    }
}

fn values<const N: usize, Part: Copy, T>(parts: &[Part], join: fn([Part; N]) -> T) -> Vec<T> {
    parts.as_chunks().0.iter().copied().map(join).collect()
}

fn file<T: WritableElement>(shape: &[usize], values: Vec<T>) -> Result<Vec<u8>, RunError> {
    let mut file = Vec::new();
    let array = ArrayD::from_shape_vec(IxDyn(shape).f(), values).map_err(RunError::internal)?;
    array.write_npy(&mut file).map_err(RunError::internal)?;
    Ok(file)
}
