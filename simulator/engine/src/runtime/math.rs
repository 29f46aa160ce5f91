//! Mathematical functions that have no instruction.

use adetran_ir::Op;
use num_complex::Complex64;
use std::ops::{Div, Mul};

/// The address of a function of one or two reals. `Abs` is that of a complex number.
pub fn real_function(op: Op, is_single: bool) -> Option<*const ()> {
    macro_rules! table {
        ($($op:ident($($x:ident),+) = $value:expr;)+) => {
            match op {
                $(Op::$op => {
                    extern "C" fn single($($x: f32),+) -> f32 { $value }
                    extern "C" fn double($($x: f64),+) -> f64 { $value }
                    Some(if is_single { single as _ } else { double as _ })
                })+
                _ => None,
            }
        };
    }
    table! {
        Exp(x) = x.exp();
        Log(x) = x.ln();
        Log10(x) = x.log10();
        Sin(x) = x.sin();
        Cos(x) = x.cos();
        Tan(x) = x.tan();
        Asin(x) = x.asin();
        Acos(x) = x.acos();
        Atan(x) = x.atan();
        Sinh(x) = x.sinh();
        Cosh(x) = x.cosh();
        Tanh(x) = x.tanh();
        Erf(x) = libm::erf(x as _) as _;
        Erfc(x) = libm::erfc(x as _) as _;
        Atan2(y, x) = y.atan2(x);
        Power(x, y) = x.powf(y);
        Mod(x, y) = x % y;
        Abs(x, y) = x.hypot(y);
    }
}

fn split(value: Complex64, imaginary: &mut f64) -> f64 {
    *imaginary = value.im;
    value.re
}

pub fn complex_function(op: Op) -> Option<*const ()> {
    macro_rules! table {
        ($($op:ident = $method:ident;)+) => {
            match op {
                $(Op::$op => {
                    extern "C" fn function(imaginary: &mut f64, re: f64, im: f64) -> f64 {
                        split(Complex64::new(re, im).$method(), imaginary)
                    }
                    Some(function as _)
                })+
                _ => None,
            }
        };
    }
    table! {
        Sqrt = sqrt;
        Exp = exp;
        Log = ln;
        Sin = sin;
        Cos = cos;
        Tan = tan;
        Asin = asin;
        Acos = acos;
        Atan = atan;
        Sinh = sinh;
        Cosh = cosh;
        Tanh = tanh;
    }
}

pub extern "C" fn complex_power(
    imaginary: &mut f64,
    re: f64,
    im: f64,
    power_re: f64,
    power_im: f64,
) -> f64 {
    split(Complex64::new(re, im).powc(Complex64::new(power_re, power_im)), imaginary)
}

pub extern "C" fn complex_whole_power(imaginary: &mut f64, re: f64, im: f64, exponent: i64) -> f64 {
    split(signed_power(Complex64::new(re, im), exponent), imaginary)
}

pub extern "C" fn whole_power<T: Factor>(base: T, exponent: i64) -> T {
    signed_power(base, exponent)
}

/// Of a base that is not zero if the exponent is negative. Overflow wraps.
pub extern "C" fn integer_power(base: i64, exponent: i64) -> i64 {
    if exponent < 0 && !matches!(base, 1 | -1) {
        return 0;
    }
    power(base, exponent.unsigned_abs(), 1, i64::wrapping_mul)
}

pub trait Factor: Copy + Mul<Output = Self> + Div<Output = Self> {
    const ONE: Self;
}

impl Factor for f32 {
    const ONE: f32 = 1.0;
}

impl Factor for f64 {
    const ONE: f64 = 1.0;
}

impl Factor for Complex64 {
    const ONE: Complex64 = Complex64::ONE;
}

fn signed_power<T: Factor>(base: T, exponent: i64) -> T {
    let power = power(base, exponent.unsigned_abs(), T::ONE, T::mul);
    if exponent < 0 { T::ONE / power } else { power }
}

fn power<T: Copy>(mut base: T, mut exponent: u64, mut result: T, multiply: fn(T, T) -> T) -> T {
    while exponent > 0 {
        if exponent % 2 == 1 {
            result = multiply(result, base);
        }
        (base, exponent) = (multiply(base, base), exponent / 2);
    }
    result
}
