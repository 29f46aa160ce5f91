//! Expressions, with only the parentheses that keep the tree's order.

use super::constant::{self, kind};
use super::unit::Hoisting;
use super::{Form, Line, RESERVED_PREFIX, Unit};
use adetran_ir::{Argument, Call, Callee, Constant, Expr, ExprKind, Op, Program, Ref, Type, VarId};

/// How tightly an expression binds, loosest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    Equivalence,
    Or,
    And,
    Not,
    Comparison,
    Concatenation,
    Sum,
    Product,
    Power,
    Primary,
}

/// An operator's spelling and level, and the levels that its two operands need.
fn infix(op: Op, form: Form) -> Option<(&'static str, Level, Level, Level)> {
    use Level::*;
    let comparison = |free, fixed| {
        (if form == Form::Free { free } else { fixed }, Comparison, Concatenation, Concatenation)
    };
    Some(match op {
        Op::Add => (" + ", Sum, Sum, Product),
        Op::Subtract => (" - ", Sum, Sum, Product),
        Op::Multiply => ("*", Product, Product, Power),
        Op::Divide => ("/", Product, Product, Power),
        Op::Power => ("**", Power, Primary, Power),
        Op::Concatenate => (" // ", Concatenation, Concatenation, Concatenation),
        Op::Equal => comparison(" == ", " .eq. "),
        Op::NotEqual => comparison(" /= ", " .ne. "),
        Op::Less => comparison(" < ", " .lt. "),
        Op::LessEqual => comparison(" <= ", " .le. "),
        Op::Greater => comparison(" > ", " .gt. "),
        Op::GreaterEqual => comparison(" >= ", " .ge. "),
        Op::And => (" .and. ", And, And, And),
        Op::Or => (" .or. ", Or, Or, Or),
        Op::Eqv => (" .eqv. ", Equivalence, Equivalence, Or),
        Op::Neqv => (" .neqv. ", Equivalence, Equivalence, Or),
        _ => return None,
    })
}

fn intrinsic(op: Op) -> String {
    let name = match op {
        Op::Truncate => "aint",
        Op::Round => "anint",
        Op::Imaginary => "aimag",
        Op::Conjugate => "conjg",
        Op::BitAnd => "iand",
        Op::BitOr => "ior",
        Op::BitXor => "ieor",
        Op::BitNot => "not",
        Op::Shift => "ishft",
        Op::LenTrim => "len_trim",
        Op::Position => "index",
        // The other operations bear their Fortran names.
        _ => return format!("{op:?}").to_lowercase(),
    };
    name.to_owned()
}

/// Whether evaluating it where the source would not could stop the program or have an effect.
fn may_fail(value: &Expr, program: &Program) -> bool {
    value.any(&mut |part| match &part.kind {
        ExprKind::Constant(_) => false,
        ExprKind::Call(_) => true,
        ExprKind::Load(place) => {
            let mut subscripts = place.subscripts.iter().zip(&program[place.var].dims);
            place.substring.is_some()
                || !subscripts.all(|(subscript, dim)| {
                    let known = subscript.as_integer().zip(dim.constant());
                    known.is_some_and(|(at, bounds)| (bounds.first..=bounds.last).contains(&at))
                })
        }
        ExprKind::Apply(Op::Divide | Op::Mod, operands) => {
            part.ty.is_integer() && operands[1].as_integer().is_none_or(|divisor| divisor <= 0)
        }
        ExprKind::Apply(op, _) => matches!(op, Op::InBounds(_)),
    })
}

/// Roughly the value of an operand that a compiler would fold: its modulus if complex, and NaN if it is not plain.
fn folded_value(value: &Expr) -> Option<f64> {
    match &value.kind {
        ExprKind::Constant(Constant::Integer(value)) => Some(*value as f64),
        ExprKind::Constant(Constant::Real(value)) => Some(value.get()),
        ExprKind::Constant(Constant::Complex(real, imaginary)) => {
            Some(real.get().hypot(imaginary.get()))
        }
        ExprKind::Apply(op, operands) if !operands.is_empty() => {
            Some(match (op, &operands.iter().map(folded_value).collect::<Option<Vec<_>>>()?[..]) {
                _ if !matches!(value.ty, Type::Real(_)) => f64::NAN,
                (Op::Add, [a, b]) => a + b,
                (Op::Subtract, [a, b]) => a - b,
                (Op::Multiply, [a, b]) => a * b,
                (Op::Divide, [a, b]) => a / b,
                (Op::Power, [a, b]) => a.powf(*b),
                (Op::Negate, [a]) => -a,
                (Op::Convert, [a]) => *a,
                _ => f64::NAN,
            })
        }
        _ => None,
    }
}

/// Whether compilers may refuse the operation for its last operand, even where it would never run.
fn is_refused(op: Op, operands: &[Expr]) -> bool {
    let Some(last) = operands.last().and_then(folded_value) else { return false };
    let is_unless = |is_fine: bool| !is_fine;
    match op {
        Op::Divide | Op::Mod | Op::Atan2 => is_unless(last.abs() > 0.0),
        Op::Sqrt => is_unless(last >= 0.0),
        Op::Log | Op::Log10 => is_unless(last > 0.0),
        Op::Asin | Op::Acos => is_unless(last.abs() <= 1.0),
        Op::Char => is_unless((0.0..256.0).contains(&last)),
        Op::Shift => is_unless(last.abs() <= 8.0 * operands[0].ty.bytes() as f64),
        Op::Power if operands[0].ty.is_floating() => {
            folded_value(&operands[0]).is_some_and(|base| is_unless(base.powf(last).is_finite()))
        }
        // Only overflow keeps these from being folded.
        Op::Add | Op::Subtract | Op::Multiply | Op::Power => {
            let mut folded = Expr::apply(op, operands.to_vec(), operands[0].ty);
            operands[0].as_integer().is_some() && {
                folded.fold_root();
                folded.as_integer().is_none()
            }
        }
        _ => false,
    }
}

impl Unit<'_> {
    /// May first print statements that the expression needs.
    pub fn expr(&mut self, value: &Expr) -> String {
        self.leveled(value).0
    }

    pub fn place(&mut self, place: &Ref) -> String {
        self.substitutes.get(place).cloned().unwrap_or_else(|| self.section(place, &[]))
    }

    /// The name and the arguments.
    pub fn call(&mut self, call: &Call, result: Option<Type>) -> String {
        let name = self.callee(&call.callee, result.map(|ty| (ty, call.length)));
        let arguments = call.arguments.iter().map(|argument| match argument {
            Argument::Value(value) if self.is_designator(value) => {
                format!("({})", self.expr(value))
            }
            Argument::Value(value) => self.expr(value),
            Argument::Place(place) => self.place(place),
            Argument::Section { start, extents } => self.section(start, extents),
            Argument::Procedure(callee) => self.callee(callee, None),
        });
        format!("{name}({})", arguments.collect::<Vec<_>>().join(", "))
    }

    /// `a <op> b`, for operands that need no parentheses.
    pub fn combine(&self, op: Op, a: &str, b: &str) -> String {
        match infix(op, self.printer.form) {
            Some((symbol, ..)) => format!("{a}{symbol}{b}"),
            None => format!("{}({a}, {b})", intrinsic(op)),
        }
    }

    /// The expression, in parentheses unless it is a name, a constant without a sign or a call.
    pub fn primary(&mut self, value: &Expr) -> String {
        self.at_least(Level::Primary, value)
    }

    fn is_designator(&self, value: &Expr) -> bool {
        match &value.kind {
            ExprKind::Apply(Op::InBounds(_), operands) => self.is_designator(&operands[0]),
            kind => matches!(kind, ExprKind::Load(_)),
        }
    }

    fn callee(&mut self, callee: &Callee, result: Option<(Type, Option<u64>)>) -> String {
        let program = self.program;
        let (name, defined_result) = match callee {
            Callee::Defined(id) => {
                (self.printer.procedure_name(*id).to_owned(), program[*id].result)
            }
            Callee::Dummy(var) => (self.name(*var), None),
            Callee::External(name) if name.starts_with(RESERVED_PREFIX) => return name.clone(),
            Callee::External(name) => (name.clone(), None),
        };
        let defined = defined_result.map(|var| (program[var].ty, program[var].length.or(Some(1))));
        let known = self.externals.entry(name.clone()).or_default();
        *known = result.or(*known).or(defined);
        name
    }

    fn section(&mut self, start: &Ref, extents: &[(usize, Expr)]) -> String {
        let mut text = self.name(start.var);
        let mut subscripts: Vec<_> = start.subscripts.iter().map(|at| self.compact(at)).collect();
        for (dim, last) in extents {
            subscripts[*dim] = format!("{}:{}", subscripts[*dim], self.compact(last));
        }
        if !subscripts.is_empty() {
            if let Some(order) = self.subscript_orders.get(&start.var) {
                subscripts = order.iter().map(|dim| subscripts[*dim].clone()).collect();
            }
            text += &format!("({})", subscripts.join(","));
        }
        if let Some([first, last]) = start.substring.as_deref() {
            let length = self.program[start.var].length.map_or(i64::MAX, |length| length as i64);
            let [first, last] = [first, last].map(|end| match end.as_integer() {
                Some(at) if self.hoisting == Hoisting::Before && !(1..=length).contains(&at) => {
                    self.unfoldable(end)
                }
                _ => self.compact(end),
            });
            text += &format!("({first}:{last})");
        }
        text
    }

    /// A variable that holds a constant which a compiler would refuse in its place.
    pub(super) fn unfoldable(&mut self, value: &Expr) -> String {
        let (operand, value) = (self.temporary("operand", value.ty), self.expr(value));
        self.code(format!("{operand} = {value}"));
        operand
    }

    /// A subscript or a bound.
    pub fn compact(&mut self, value: &Expr) -> String {
        let text = self.expr(value);
        if text.contains(['\'', '.']) { text } else { text.replace(' ', "") }
    }

    fn at_least(&mut self, least: Level, value: &Expr) -> String {
        let (text, level) = self.leveled(value);
        if level < least { format!("({text})") } else { text }
    }

    fn leveled(&mut self, value: &Expr) -> (String, Level) {
        match &value.kind {
            ExprKind::Constant(constant) => {
                let text = constant::expression(constant, value.ty);
                let level = if text.starts_with('-') { Level::Sum } else { Level::Primary };
                (text, level)
            }
            ExprKind::Load(place) => (self.place(place), Level::Primary),
            ExprKind::Call(call) => (self.call(call, Some(value.ty)), Level::Primary),
            ExprKind::Apply(op, operands) => self.operation(*op, operands, value.ty),
        }
    }

    fn operation(&mut self, op: Op, operands: &[Expr], ty: Type) -> (String, Level) {
        let text = match (op, operands) {
            (Op::And | Op::Or, [a, b])
                if self.hoisting != Hoisting::Nowhere && may_fail(b, self.program) =>
            {
                self.with_statements(ty, |unit| unit.short_circuit(op, a, b))
            }
            (_, [first @ .., last])
                if self.hoisting == Hoisting::Before && is_refused(op, operands) =>
            {
                let operand = self.unfoldable(last);
                match first.first().map(|first| self.primary(first)) {
                    Some(first) => format!("({})", self.combine(op, &first, &operand)),
                    None => format!("{}({operand})", intrinsic(op)),
                }
            }
            (_, [a, b])
                if let Some((symbol, level, left, right)) = infix(op, self.printer.form) =>
            {
                let (a, b) = (self.at_least(left, a), self.at_least(right, b));
                return (format!("{a}{symbol}{b}"), level);
            }
            (Op::Negate, [a]) => {
                return (format!("-{}", self.at_least(Level::Product, a)), Level::Sum);
            }
            (Op::Not, [a]) => {
                return (format!(".not. {}", self.at_least(Level::Concatenation, a)), Level::Not);
            }
            (Op::InBounds(_), [subscript, ..]) if self.checks.is_none() => {
                return self.leveled(subscript);
            }
            (Op::InBounds(array), _) => self.checked_subscript(array, operands, ty),
            (Op::Select, [condition, a, b]) => format!("merge({})", self.list([a, b, condition])),
            (Op::Convert, [a]) => self.conversion(a, ty),
            (Op::Reinterpret, [a]) => format!("transfer({})", self.list([a, &Expr::number(0, ty)])),
            (Op::MakeComplex, _) => format!("cmplx({}, {})", self.list(operands), kind(ty)),
            (Op::CpuTime | Op::WallClock, _) => self.clock(op),
            (Op::Len | Op::LenTrim | Op::Position | Op::Ichar, _) if ty != Type::INTEGER => {
                format!("{}({}, kind={})", intrinsic(op), self.list(operands), kind(ty))
            }
            _ => format!("{}({})", intrinsic(op), self.list(operands)),
        };
        (text, Level::Primary)
    }

    fn list<'e>(&mut self, values: impl IntoIterator<Item = &'e Expr>) -> String {
        values.into_iter().map(|value| self.expr(value)).collect::<Vec<_>>().join(", ")
    }

    /// The value that `print` gives after the statements that it prints.
    fn with_statements(&mut self, ty: Type, print: impl FnOnce(&mut Self) -> String) -> String {
        if self.hoisting == Hoisting::Before {
            return print(self);
        }
        let (lines, value) = self.capture(|unit| unit.hoisting(Hoisting::Before, print));
        let (name, ty) = (self.fresh_name("item"), super::type_name(ty, None, self.printer.form));
        self.contained.push(Line::Open(format!("{ty} function {name}()")));
        self.contained.extend(lines);
        self.contained
            .extend([Line::Code(format!("{name} = {value}")), Line::Close("end function".into())]);
        format!("{name}()")
    }

    /// Fortran may evaluate both operands of `.and.` and `.or.`.
    fn short_circuit(&mut self, op: Op, a: &Expr, b: &Expr) -> String {
        let first = self.expr(a);
        let test = self.test_variable();
        self.code(format!("{test} = {first}"));
        let undecided = if op == Op::And { test.clone() } else { format!(".not. {test}") };
        self.guarded(&undecided, |unit| {
            let second = unit.expr(b);
            unit.code(format!("{test} = {second}"));
        });
        if a.ty == Type::LOGICAL { test } else { format!("logical({test}, {})", kind(a.ty)) }
    }

    fn conversion(&mut self, from: &Expr, to: Type) -> String {
        let (rounds, from) = match &from.kind {
            ExprKind::Apply(Op::Round, operands) if to.is_integer() => (true, &operands[0]),
            _ => (false, from),
        };
        let (value, kind) = (self.expr(from), kind(to));
        let with_kind = |name| match kind {
            4 => format!("{name}({value})"),
            _ => format!("{name}({value}, {kind})"),
        };
        match (from.ty, to) {
            (_, Type::Character) => value,
            (Type::Logical(_), Type::Logical(_)) => with_kind("logical"),
            (Type::Logical(_), _) => {
                format!("merge({}, {value})", self.list(&[1, 0].map(|n| Expr::number(n, to))))
            }
            (_, Type::Logical(_)) => format!("logical({value} .ne. 0, {kind})"),
            (_, Type::Integer(_)) => with_kind(if rounds { "nint" } else { "int" }),
            (_, Type::DOUBLE) => format!("dble({value})"),
            (Type::Complex(_), Type::Real(_)) => format!("real({value}, {kind})"),
            (_, Type::Real(_)) => with_kind("real"),
            (_, Type::Complex(_)) => format!("cmplx({value}, kind={kind})"),
        }
    }

    fn checked_subscript(&mut self, array: VarId, operands: &[Expr], ty: Type) -> String {
        let wide: Vec<_> = operands.iter().map(|value| value.clone().convert(Type::LONG)).collect();
        let place = self.checks.map(|sources| format!("{}: ", sources.place(self.span)));
        let what =
            format!("{}a subscript of {}", place.unwrap_or_default(), self.program[array].name);
        let what = Expr::constant(Constant::Text(what.into_bytes()), Type::Character);
        format!("int(ade_in_bounds({}), {})", self.list(wide.iter().chain([&what])), kind(ty))
    }

    fn clock(&mut self, op: Op) -> String {
        if op == Op::CpuTime {
            let seconds = self.temporary("seconds", Type::DOUBLE);
            self.code(format!("call cpu_time({seconds})"));
            return seconds;
        }
        let [ticks, rate] = ["ticks", "rate"].map(|name| self.temporary(name, Type::LONG));
        self.code(format!("call system_clock({ticks}, {rate})"));
        format!("({ticks}*(1000000000_8/{rate}))")
    }
}
