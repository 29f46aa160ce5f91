//! Intrinsic procedures, as operations of the tree.

use super::call::plain_argument;
use super::declare::with_kind;
use super::expression::*;
use super::scope::Scope;
use super::{Checked, fail, spell};
use crate::codes;
use crate::syntax::tree::{self, Name, Subscript, SubscriptKind};
use adetran_ir::*;
use std::ops::RangeInclusive;

const REAL: Type = Type::Real(4);

/// What the arguments of a function may be.
#[derive(Clone, Copy, PartialEq)]
enum Takes {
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
enum Function {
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

fn function(name: &str) -> Option<(Function, Takes)> {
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
        "btest" => (
            Built(2, |args| {
                Expr::binary(
                    Op::NotEqual,
                    both(Op::BitAnd, args[0].clone(), bit(args)),
                    Expr::number(0, args[0].ty),
                )
            }),
            Integers,
        ),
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

pub fn is_subroutine(name: &str) -> bool {
    ["cpu_time", "system_clock", "mvbits"].contains(&name)
}

pub fn exists(name: &str) -> bool {
    is_function(name) || is_subroutine(name)
}

/// Intrinsics of later Fortran, which would otherwise pass for missing procedures of the user's.
pub fn is_unsupported(name: &str) -> bool {
    const NAMES: &str = "adjustl adjustr all allocated any associated command_argument_count count cshift date_and_time \
        digits dot_product eoshift exponent fraction get_command_argument lbound matmul maxloc maxval merge minloc minval \
        nearest norm2 pack precision present product random_number random_seed repeat reshape scan selected_int_kind \
        selected_real_kind shape size spacing spread sum transfer transpose ubound unpack verify";
    NAMES.split(' ').any(|known| known == name)
}

impl Takes {
    fn check(self, ty: Type, span: Span) -> Checked {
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
    fn arity(self, name: &str) -> RangeInclusive<usize> {
        match self {
            Function::Built(..) if name == "ishftc" => 2..=3,
            Function::Plain(_, count)
            | Function::OnText(_, count, _)
            | Function::Built(count, _) => count..=count,
            Function::Extreme(..) => 2..=usize::MAX,
            Function::MakeComplex(_) => 1..=2,
            _ => 1..=1,
        }
    }
}

impl<'a> Scope<'a> {
    pub fn intrinsic_function(
        &mut self,
        name: &'a Name,
        list: &'a [Subscript],
        span: Span,
    ) -> Checked<Expr> {
        let Some((function, takes)) = function(&name.text) else {
            return Err(self.misused(name, "a function"));
        };
        let arity = function.arity(&name.text);
        let has_kind = matches!(
            function,
            Function::Conversion(..) | Function::RealPart | Function::MakeComplex(_)
        );
        let (list, kind) = match list {
            [rest @ .., Subscript { kind: SubscriptKind::Keyword(keyword, kind), .. }]
                if has_kind && keyword.text == "kind" =>
            {
                (rest, Some(kind))
            }
            [rest @ .., last] if has_kind && rest.len() == *arity.end() => {
                (rest, Some(plain_argument(last)?))
            }
            _ => (list, None),
        };
        let kind = kind.map(|kind| self.constant_integer(kind)).transpose()?;
        if !arity.contains(&list.len()) {
            return Err(super::linkage::wrong_count(
                &name.text,
                list.len().clamp(*arity.start(), *arity.end()),
                list.len(),
                span,
            ));
        }
        let mut arguments = Vec::new();
        for argument in list {
            let written = plain_argument(argument)?;
            let value = match (function, self.as_storage(written)) {
                (Function::Inquiry(_), Some(reference)) => {
                    self.place(reference)?.load(self.program())
                }
                _ => self.expression(written)?,
            };
            takes.check(value.ty, argument.span)?;
            arguments.push(value);
        }
        self.apply_intrinsic(function, arguments, kind, span)
    }

    fn apply_intrinsic(
        &mut self,
        function: Function,
        mut arguments: Vec<Expr>,
        kind: Option<i64>,
        span: Span,
    ) -> Checked<Expr> {
        let of_kind = |base| kind.map_or(Ok(base), |kind| with_kind(base, kind, span));
        let first = arguments[0].ty;
        let common =
            arguments.iter().fold(first, |ty, argument| common_type(ty, argument.ty).unwrap_or(ty));
        let alike = |arguments: Vec<Expr>| {
            arguments.into_iter().map(move |argument| convert(argument, common))
        };
        Ok(match function {
            Function::Plain(op, _) => operation(op, alike(arguments).collect(), common),
            Function::Extreme(op, result) => {
                let start = convert(arguments.remove(0), common);
                convert(
                    alike(arguments).fold(start, |a, b| both(op, a, b)),
                    result.unwrap_or(common),
                )
            }
            Function::OnText(op, _, result) => operation(op, arguments, result),
            Function::Part(op) => operation(op, arguments, part_type(first)),
            Function::Conversion(Some(op), base) => {
                convert(operation(op, arguments, first), of_kind(base)?)
            }
            Function::Conversion(None, base) => convert(arguments.remove(0), of_kind(base)?),
            Function::RealPart => convert(
                arguments.remove(0),
                of_kind(if let Type::Complex(kind) = first { Type::Real(kind) } else { REAL })?,
            ),
            Function::MakeComplex(default) => {
                let ty = of_kind(Type::Complex(default))?;
                match arguments.len() {
                    1 => convert(arguments.remove(0), ty),
                    _ if !is_ordered(common) => {
                        return Err(mismatch("integer or real parts", common, span));
                    }
                    _ => operation(
                        Op::MakeComplex,
                        arguments.into_iter().map(|part| convert(part, part_type(ty))).collect(),
                        ty,
                    ),
                }
            }
            Function::Built(_, build) => {
                let arguments = arguments
                    .into_iter()
                    .map(|argument| self.repeatable("operand", argument))
                    .collect::<Checked<Vec<_>>>()?;
                build(&arguments)
            }
            Function::Inquiry(answer) => answer(first),
            Function::Char => operation(Op::Char, arguments, Type::Character),
            Function::Len => self.length(&arguments[0]),
            Function::Trim => self.trimmed(arguments.remove(0), span)?,
        })
    }

    fn trimmed(&mut self, value: Expr, span: Span) -> Checked<Expr> {
        self.expand(size(&value))?;
        let length = operation(Op::LenTrim, vec![value.clone()], Type::INTEGER);
        match (value.kind, length.as_integer()) {
            (ExprKind::Constant(Constant::Text(bytes)), Some(length)) => {
                Ok(text(&bytes[..length as usize]))
            }
            (ExprKind::Load(place), _) if !has_call(&length) => {
                let first =
                    place.substring.as_ref().map_or(Expr::integer(1), |bounds| bounds[0].clone());
                let substring = Some(Box::new([first.clone(), first - 1 + length]));
                Ok(Ref { substring, ..place }.load(self.program()))
            }
            _ => fail(
                codes::UNSUPPORTED,
                span,
                "`trim` of an expression is not supported; assign it to a variable first",
            ),
        }
    }

    /// A procedure that computes a specific intrinsic function, to be passed as an argument.
    pub fn intrinsic_wrapper(&mut self, name: &'a Name) -> Checked<ProcId> {
        if let Some(wrapper) = self.globals.wrappers.get(&name.text) {
            return Ok(*wrapper);
        }
        let passable = |(function, _): &(Function, Takes)| {
            !matches!(
                function,
                Function::Extreme(..) | Function::Inquiry(_) | Function::Trim | Function::Char
            )
        };
        let Some((function, takes)) = function(&name.text).filter(passable) else {
            return fail(
                codes::CALL,
                name.span,
                format!("the intrinsic {name} cannot be passed as an argument"),
            );
        };
        let ty = match takes {
            Takes::Only(ty) => ty,
            Takes::Complexes => Type::Complex(4),
            Takes::Text => Type::Character,
            _ if takes == Takes::Integers || name.text == "mod" => Type::INTEGER,
            _ => REAL,
        };
        let (span, wrapper_name) = (name.span, format!("intrinsic_{}", name.text));
        let parameter =
            Variable { storage: Storage::Argument, span, ..Variable::local("x", ty, &[]) };
        let count = *function.arity(&name.text).start();
        let parameters: Vec<_> =
            (0..count).map(|_| self.program().variables.push(parameter.clone())).collect();
        let arguments = parameters
            .iter()
            .map(|var| Ref { span, ..Ref::whole(*var) }.load(self.program()))
            .collect();
        let value = self.apply_intrinsic(function, arguments, None, span)?;
        let result = self.program().new_scalar(&wrapper_name, value.ty);
        let body = vec![StmtKind::Assign(Ref { span, ..Ref::whole(result) }, value).at(span)];
        let wrapper = Procedure {
            name: wrapper_name,
            kind: ProcedureKind::Plain,
            parameters,
            result: Some(result),
            body,
            span,
        };
        let wrapper = self.program().procedures.push(wrapper);
        self.globals.wrappers.insert(name.text.clone(), wrapper);
        Ok(wrapper)
    }

    pub fn intrinsic_subroutine(
        &mut self,
        name: &'a Name,
        list: &'a [Subscript],
        span: Span,
    ) -> Checked {
        let missing =
            || Diagnostic::error(codes::CALL, span, format!("{name} needs all its arguments"));
        match name.text.as_str() {
            "cpu_time" => {
                let [time] = by_keyword(name, list, ["time"])?;
                let time = self.output(time.ok_or_else(missing)?, Takes::Reals)?;
                self.store(time, Expr::apply(Op::CpuTime, Vec::new(), Type::DOUBLE));
            }
            "system_clock" => {
                let [count, rate, maximum] =
                    by_keyword(name, list, ["count", "count_rate", "count_max"])?;
                let mut output = |value: Option<&'a tree::Expr>, takes| {
                    value.map(|value| self.output(value, takes)).transpose()
                };
                let places = [
                    output(count, Takes::Integers)?,
                    output(rate, Takes::Ordered)?,
                    output(maximum, Takes::Integers)?,
                ];
                // As in gfortran, 8 bytes count nanoseconds and fewer count milliseconds.
                let is_fine = places
                    .iter()
                    .flatten()
                    .all(|place| self.globals.program[place.var].ty.bytes() == 8);
                let (rate, maximum) =
                    if is_fine { (1_000_000_000, i64::MAX) } else { (1000, i32::MAX.into()) };
                let ticks =
                    Expr::apply(Op::WallClock, Vec::new(), Type::LONG) / (1_000_000_000 / rate);
                let values = [
                    if is_fine { ticks } else { ticks % (maximum + 1) },
                    Expr::integer(rate),
                    Expr::integer(maximum),
                ];
                for (place, value) in places.into_iter().zip(values) {
                    place.into_iter().for_each(|place| self.store(place, value.clone()));
                }
            }
            _ => {
                let written = by_keyword(name, list, ["from", "frompos", "len", "to", "topos"])?;
                let mut values = Vec::new();
                for value in written {
                    let value = self.integer(value.ok_or_else(missing)?)?;
                    values.push(self.repeatable("operand", value)?);
                }
                let target = self.output(written[3].ok_or_else(missing)?, Takes::Integers)?;
                let (to, position) = (&values[3], &values[4]);
                let field = shift(
                    &convert(bits(&values[0], &values[1], &values[2]), to.ty),
                    position.clone(),
                );
                let kept = both(
                    Op::BitAnd,
                    to.clone(),
                    inverse(shift(&mask(to.ty, &values[2]), position.clone())),
                );
                self.store(target, both(Op::BitOr, kept, field));
            }
        }
        Ok(())
    }

    fn output(&mut self, value: &'a tree::Expr, takes: Takes) -> Checked<Ref> {
        let reference = self.designator(value)?;
        let place = self.scalar(reference)?;
        takes.check(self.program()[place.var].ty, value.span)?;
        Ok(place)
    }
}

fn by_keyword<'a, const N: usize>(
    name: &Name,
    list: &'a [Subscript],
    keywords: [&str; N],
) -> Checked<[Option<&'a tree::Expr>; N]> {
    let mut values = [None; N];
    for (position, argument) in list.iter().enumerate() {
        let (position, value) = match &argument.kind {
            SubscriptKind::Keyword(keyword, value) => {
                (keywords.iter().position(|known| *known == keyword.text).unwrap_or(N), value)
            }
            _ => (position, plain_argument(argument)?),
        };
        match values.get_mut(position) {
            Some(slot @ None) => *slot = Some(value),
            _ => {
                return fail(
                    codes::CALL,
                    argument.span,
                    format!("the arguments of {name} are {}", keywords.join(", ")),
                );
            }
        }
    }
    Ok(values)
}

fn part_type(ty: Type) -> Type {
    if let Type::Complex(kind) = ty { Type::Real(kind) } else { ty }
}

fn by_precision(ty: Type, single: f32, double: f64) -> Expr {
    Expr::constant(Constant::Real(Float::new(if ty == REAL { single.into() } else { double })), ty)
}

fn huge(ty: Type) -> Expr {
    if ty.is_integer() {
        Expr::number(i64::MAX >> (64 - 8 * ty.bytes()), ty)
    } else {
        by_precision(ty, f32::MAX, f64::MAX)
    }
}

fn width(ty: Type) -> Expr {
    Expr::number(8 * ty.bytes() as i64, ty)
}

/// An operation in the type of its first operand.
fn both(op: Op, a: Expr, b: Expr) -> Expr {
    let ty = a.ty;
    operation(op, vec![a, convert(b, ty)], ty)
}

fn negative(value: &Expr) -> Expr {
    operation(Op::Negate, vec![value.clone()], value.ty)
}

fn is_negative(value: &Expr) -> Expr {
    Expr::binary(Op::Less, value.clone(), Expr::number(0, value.ty))
}

/// `floor` or `ceiling`: the truncated value, moved by `step` if the argument lies beyond it.
fn whole(value: &Expr, beyond: Op, step: i64) -> Expr {
    let truncated = operation(Op::Truncate, vec![value.clone()], value.ty);
    let correction = Expr::select(
        Expr::binary(beyond, value.clone(), truncated),
        Expr::integer(step),
        Expr::integer(0),
    );
    convert(value.clone(), Type::INTEGER) + correction
}

fn modulo(args: &[Expr]) -> Expr {
    let ty = args[0].ty.max(args[1].ty);
    let (divisor, zero) = (convert(args[1].clone(), ty), Expr::number(0, ty));
    let remainder = both(Op::Mod, convert(args[0].clone(), ty), divisor.clone());
    let signs_differ = Expr::binary(Op::Neqv, is_negative(&remainder), is_negative(&divisor));
    let wraps = Expr::binary(
        Op::And,
        Expr::binary(Op::NotEqual, remainder.clone(), zero.clone()),
        signs_differ,
    );
    remainder + Expr::select(wraps, divisor, zero)
}

fn shift(value: &Expr, count: Expr) -> Expr {
    both(Op::Shift, value.clone(), count)
}

fn inverse(value: Expr) -> Expr {
    let ty = value.ty;
    operation(Op::BitNot, vec![value], ty)
}

/// Only the bit that the second argument names, in the type of the first.
fn bit(args: &[Expr]) -> Expr {
    shift(&Expr::number(1, args[0].ty), args[1].clone())
}

/// The lowest `count` bits.
fn mask(ty: Type, count: &Expr) -> Expr {
    inverse(shift(&Expr::number(-1, ty), count.clone()))
}

fn bits(value: &Expr, position: &Expr, count: &Expr) -> Expr {
    both(Op::BitAnd, shift(value, negative(position)), mask(value.ty, count))
}

fn arithmetic_shift(args: &[Expr]) -> Expr {
    let down = |value: &Expr| shift(value, negative(&args[1]));
    Expr::select(is_negative(&args[0]), inverse(down(&inverse(args[0].clone()))), down(&args[0]))
}

/// `ishftc`.
fn rotate(args: &[Expr]) -> Expr {
    let (value, ty) = (&args[0], args[0].ty);
    let size = args.get(2).map_or(width(ty), |size| convert(size.clone(), ty));
    let count = convert(args[1].clone(), ty);
    let left = Expr::select(is_negative(&count), count.clone() + size.clone(), count);
    let (inside, field) = (mask(ty, &size), both(Op::BitAnd, value.clone(), mask(ty, &size)));
    let rotated = both(Op::BitOr, shift(&field, left.clone()), shift(&field, left - size));
    both(
        Op::BitOr,
        both(Op::BitAnd, value.clone(), inverse(inside.clone())),
        both(Op::BitAnd, rotated, inside),
    )
}
