//! The intrinsic functions by name: what each takes, and how it is computed.

use super::composite::*;
use crate::semantics::expression::*;
use crate::semantics::{Checked, spell};
use adetran_ir::{Expr, Op, Span, Type};
use std::ops::RangeInclusive;

/// What the arguments of a function may be.
#[derive(Clone, Copy, PartialEq)]
pub enum Takes {
    Number,
    Ordered,
    Floating,
    Reals,
    Complexes,
    Integers,
    Text,
    Anything,
    /// A specific name. Integers may be of any kind.
    Only(Type),
}

#[derive(Clone, Copy)]
pub enum Function {
    /// An operation on this many arguments, converted to one type, with a result of that type.
    Plain(Op, usize),
    /// `min` or `max`, and the type to convert its value to.
    Extreme(Op, Option<Type>),
    /// An operation on texts.
    OnText(Op, usize, Type),
    /// `abs` or `aimag`, which are real for a complex argument.
    Part(Op),
    /// To a type, perhaps after an operation.
    Conversion(Option<Op>, Type),
    /// `real`, which keeps the kind of a complex argument.
    RealPart,
    MakeComplex(u8),
    /// Has this many arguments, and is built from several operations.
    Built(usize, fn(&[Expr]) -> Expr),
    /// Depends only on its argument's type.
    Inquiry(fn(Type) -> Expr),
    Char,
    Len,
    Trim,
}

pub fn function(name: &str) -> Option<(Function, Takes)> {
    use Function::*;
    use Takes::*;
    let (single, double, integer) = (Only(REAL), Only(Type::DOUBLE), Only(Type::INTEGER));
    let (complex, double_complex) = (Only(Type::Complex(4)), Only(Type::Complex(8)));
    let specific = |generic: &str, takes| Some((function(generic)?.0, takes));
    Some(match name {
        "abs" => (Part(Op::Abs), Number),
        "aimag" | "imag" => (Part(Op::Imaginary), Complexes),
        "conjg" => (Plain(Op::Conjugate, 1), Complexes),
        "sign" => (Plain(Op::Sign, 2), Ordered),
        "dim" => (Plain(Op::Dim, 2), Ordered),
        "mod" => (Plain(Op::Mod, 2), Ordered),
        "modulo" => (Built(2, modulo), Ordered),
        "aint" => (Plain(Op::Truncate, 1), Reals),
        "anint" => (Plain(Op::Round, 1), Reals),
        "sqrt" => (Plain(Op::Sqrt, 1), Floating),
        "exp" => (Plain(Op::Exp, 1), Floating),
        "log" => (Plain(Op::Log, 1), Floating),
        "sin" => (Plain(Op::Sin, 1), Floating),
        "cos" => (Plain(Op::Cos, 1), Floating),
        "log10" => (Plain(Op::Log10, 1), Reals),
        "tan" => (Plain(Op::Tan, 1), Reals),
        "asin" => (Plain(Op::Asin, 1), Reals),
        "acos" => (Plain(Op::Acos, 1), Reals),
        "atan" => (Plain(Op::Atan, 1), Reals),
        "atan2" => (Plain(Op::Atan2, 2), Reals),
        "sinh" => (Plain(Op::Sinh, 1), Reals),
        "cosh" => (Plain(Op::Cosh, 1), Reals),
        "tanh" => (Plain(Op::Tanh, 1), Reals),
        "erf" => (Plain(Op::Erf, 1), Reals),
        "erfc" => (Plain(Op::Erfc, 1), Reals),
        "dprod" => (
            Built(2, |args| {
                convert(args[0].clone(), Type::DOUBLE) * convert(args[1].clone(), Type::DOUBLE)
            }),
            single,
        ),
        "max" => (Extreme(Op::Max, None), Ordered),
        "min" => (Extreme(Op::Min, None), Ordered),
        "amax0" => (Extreme(Op::Max, Some(REAL)), integer),
        "amin0" => (Extreme(Op::Min, Some(REAL)), integer),
        "max1" => (Extreme(Op::Max, Some(Type::INTEGER)), Reals),
        "min1" => (Extreme(Op::Min, Some(Type::INTEGER)), Reals),
        "int" => (Conversion(None, Type::INTEGER), Number),
        "int8" => (Conversion(None, Type::LONG), Number),
        "nint" => (Conversion(Some(Op::Round), Type::INTEGER), Reals),
        "floor" => (Built(1, |args| whole(&args[0], Op::Less, -1)), Reals),
        "ceiling" => (Built(1, |args| whole(&args[0], Op::Greater, 1)), Reals),
        "real" => (RealPart, Number),
        "float" => (Conversion(None, REAL), integer),
        "sngl" => (Conversion(None, REAL), Reals),
        "dble" => (Conversion(None, Type::DOUBLE), Number),
        "cmplx" => (MakeComplex(4), Number),
        "dcmplx" => (MakeComplex(8), Number),
        "iand" | "and" => (Plain(Op::BitAnd, 2), Integers),
        "ior" | "or" => (Plain(Op::BitOr, 2), Integers),
        "ieor" | "xor" => (Plain(Op::BitXor, 2), Integers),
        "not" => (Plain(Op::BitNot, 1), Integers),
        "ishft" | "lshift" | "shiftl" => {
            (Built(2, |args| shift(&args[0], args[1].clone())), Integers)
        }
        "shiftr" => (Built(2, |args| shift(&args[0], negative(&args[1]))), Integers),
        "rshift" | "shifta" => (Built(2, arithmetic_shift), Integers),
        "ishftc" => (Built(3, rotate), Integers),
        "ibits" => (Built(3, |args| bits(&args[0], &args[1], &args[2])), Integers),
        "ibset" => (Built(2, |args| both(Op::BitOr, args[0].clone(), bit(args))), Integers),
        "ibclr" => {
            (Built(2, |args| both(Op::BitAnd, args[0].clone(), inverse(bit(args)))), Integers)
        }
        "btest" => (Built(2, test_bit), Integers),
        "char" | "achar" => (Char, Integers),
        "ichar" | "iachar" => (OnText(Op::Ichar, 1, Type::INTEGER), Text),
        "len" => (Len, Text),
        "len_trim" | "lnblnk" => (OnText(Op::LenTrim, 1, Type::INTEGER), Text),
        "trim" => (Trim, Text),
        "index" => (OnText(Op::Position, 2, Type::INTEGER), Text),
        "lge" => (OnText(Op::GreaterEqual, 2, Type::LOGICAL), Text),
        "lgt" => (OnText(Op::Greater, 2, Type::LOGICAL), Text),
        "lle" => (OnText(Op::LessEqual, 2, Type::LOGICAL), Text),
        "llt" => (OnText(Op::Less, 2, Type::LOGICAL), Text),
        "huge" => (Inquiry(huge), Ordered),
        "tiny" => (Inquiry(|ty| by_precision(ty, f32::MIN_POSITIVE, f64::MIN_POSITIVE)), Reals),
        "epsilon" => (Inquiry(|ty| by_precision(ty, f32::EPSILON, f64::EPSILON)), Reals),
        "radix" => (Inquiry(|_| Expr::integer(2)), Ordered),
        "digits" => (Inquiry(|ty| for_precision(ty, 24, 53)), Reals),
        "minexponent" => (Inquiry(|ty| for_precision(ty, -125, -1021)), Reals),
        "maxexponent" => (Inquiry(|ty| for_precision(ty, 128, 1024)), Reals),
        "selected_int_kind" => {
            (Built(1, |args| smallest_kind(&args[0], &[(1, 2), (2, 4), (4, 9), (8, 18)])), Integers)
        }
        "selected_real_kind" => (Built(2, real_kind), Integers),
        "isnan" => {
            (Built(1, |args| Expr::binary(Op::NotEqual, args[0].clone(), args[0].clone())), Reals)
        }
        "bit_size" => (Inquiry(width), Integers),
        "kind" => (Inquiry(|ty| Expr::integer(part_type(ty).bytes() as i64)), Anything),

        "iabs" | "isign" | "idim" => specific(&name[1..], integer)?,
        "max0" | "min0" => specific(&name[..3], integer)?,
        "amod" | "alog" | "alog10" => specific(&name[1..], single)?,
        "amax1" | "amin1" => specific(&name[1..4], Reals)?,
        "dmax1" | "dmin1" => specific(&name[1..4], Reals)?,
        "dabs" | "dsign" | "ddim" | "dmod" | "dsqrt" | "dexp" | "dlog" | "dlog10" | "dsin"
        | "dcos" | "dtan" | "dasin" | "dacos" | "datan" | "datan2" | "dsinh" | "dcosh"
        | "dtanh" | "derf" | "derfc" => specific(&name[1..], double)?,
        "dint" => specific("aint", double)?,
        "dnint" => specific("anint", double)?,
        "ifix" => specific("int", Reals)?,
        "idint" | "idnint" => specific(&name[2..], double)?,
        "dfloat" => specific("dble", integer)?,
        "cabs" | "csqrt" | "cexp" | "clog" | "csin" | "ccos" => specific(&name[1..], complex)?,
        "zabs" | "zsqrt" | "zexp" | "zlog" | "zsin" | "zcos" | "dimag" | "dconjg" | "dreal" => {
            specific(&name[1..], double_complex)?
        }
        "cdabs" | "cdsqrt" | "cdexp" | "cdlog" | "cdsin" | "cdcos" => {
            specific(&name[2..], double_complex)?
        }
        _ => return None,
    })
}

pub fn is_function(name: &str) -> bool {
    function(name).is_some()
}

/// Intrinsics of later Fortran, which would otherwise pass for missing procedures of the user's.
pub fn is_unsupported(name: &str) -> bool {
    const NAMES: &str = "acosh adjustl adjustr all allocated any asinh associated atanh command_argument_count count \
        cshift date_and_time dot_product eoshift exponent fraction gamma get_command_argument getarg hypot iargc \
        lbound log_gamma matmul maxloc maxval merge minloc minval nearest norm2 pack precision present product \
        random_number random_seed repeat reshape scan shape size spacing spread sum transfer transpose ubound \
        unpack verify";
    NAMES.split(' ').any(|known| known == name)
}

impl Takes {
    pub fn check(self, ty: Type, span: Span) -> Checked {
        let (fits, wanted) = match self {
            Takes::Number => (is_numeric(ty), "a number"),
            Takes::Ordered => (is_ordered(ty), "an integer or a real"),
            Takes::Floating => (ty.is_floating(), "a real or a complex number"),
            Takes::Reals => (matches!(ty, Type::Real(_)), "a real"),
            Takes::Complexes => (matches!(ty, Type::Complex(_)), "a complex number"),
            Takes::Integers | Takes::Only(Type::INTEGER) => (ty.is_integer(), "an integer"),
            Takes::Text => (is_text(ty), "characters"),
            Takes::Anything => (true, ""),
            Takes::Only(only) => (ty == only, &*spell(only)),
        };
        if fits { Ok(()) } else { Err(mismatch(wanted, ty, span)) }
    }
}

impl Function {
    /// How many arguments it has, not counting a kind.
    pub fn arity(self, name: &str) -> RangeInclusive<usize> {
        match self {
            Function::Built(..) if name == "ishftc" => 2..=3,
            Function::Built(..) if name == "selected_real_kind" => 1..=2,
            Function::Plain(_, count)
            | Function::OnText(_, count, _)
            | Function::Built(count, _) => count..=count,
            Function::Extreme(..) => 2..=usize::MAX,
            Function::MakeComplex(_) => 1..=2,
            _ => 1..=1,
        }
    }
}
