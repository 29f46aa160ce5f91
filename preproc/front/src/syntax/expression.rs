//! Expressions, references and constants.

use super::tokens::*;
use super::tree::*;
use crate::limits;
use adetran_ir::Op;
use nom::Parser;
use nom::branch::alt;
use nom::combinator::opt;
use nom::sequence::preceded;

const EQUIVALENCE: u8 = 0;
const DISJUNCTION: u8 = 1;
const CONJUNCTION: u8 = 2;
const RELATION: u8 = 3;
const CONCATENATION: u8 = 4;
const SUM: u8 = 5;
const PRODUCT: u8 = 6;
const POWER: u8 = 7;

/// Where one spelling starts with another, the longer comes first.
const OPERATORS: [(&str, Op, u8); 23] = [
    ("+", Op::Add, SUM),
    ("-", Op::Subtract, SUM),
    ("**", Op::Power, POWER),
    ("*", Op::Multiply, PRODUCT),
    ("//", Op::Concatenate, CONCATENATION),
    ("/=", Op::NotEqual, RELATION),
    ("/", Op::Divide, PRODUCT),
    ("==", Op::Equal, RELATION),
    ("<=", Op::LessEqual, RELATION),
    ("<", Op::Less, RELATION),
    (">=", Op::GreaterEqual, RELATION),
    (">", Op::Greater, RELATION),
    (".eq.", Op::Equal, RELATION),
    (".ne.", Op::NotEqual, RELATION),
    (".lt.", Op::Less, RELATION),
    (".le.", Op::LessEqual, RELATION),
    (".gt.", Op::Greater, RELATION),
    (".ge.", Op::GreaterEqual, RELATION),
    (".and.", Op::And, CONJUNCTION),
    (".or.", Op::Or, DISJUNCTION),
    (".eqv.", Op::Eqv, EQUIVALENCE),
    (".neqv.", Op::Neqv, EQUIVALENCE),
    (".xor.", Op::Neqv, EQUIVALENCE),
];

pub fn expression(input: Input) -> Parsed<Expr> {
    operation(input, EQUIVALENCE)
}

/// An expression whose operators bind at least as tightly as `weakest`.
fn operation(start: Input, weakest: u8) -> Parsed<Expr> {
    let (mut input, mut left) = signed(start, weakest)?;
    while let Some((rest, op, level)) = operator(input).filter(|(_, _, level)| *level >= weakest) {
        let (rest, right) = match op {
            Op::Power => rest.nested(|rest| operation(rest, POWER)),
            _ => operation(rest, level + 1),
        }?;
        (input, left) = node(start, rest, ExprKind::Binary(op, Box::new([left, right])))?;
    }
    Ok((input, left))
}

fn operator(input: Input) -> Option<(Input, Op, u8)> {
    // A slash that ends a subscript marks it as parallel.
    if matches!(input.rest(), [] | [b',' | b')', ..] | [b'/', b',' | b')', ..]) {
        return None;
    }
    OPERATORS.iter().find_map(|&(spelling, op, level)| Some((input.after(spelling)?, op, level)))
}

fn signed(input: Input, weakest: u8) -> Parsed<Expr> {
    let (rest, op, level) = match input.rest() {
        [b'-', ..] => (input.skip(1), Some(Op::Negate), PRODUCT),
        [b'+', ..] => (input.skip(1), None, PRODUCT),
        _ => match input.after(".not.") {
            Some(rest) => (rest, Some(Op::Not), RELATION),
            None => return primary(input),
        },
    };
    let (rest, operand) = rest.nested(|rest| operation(rest, level.max(weakest)))?;
    let operand = Box::new(operand);
    node(
        input,
        rest,
        match op {
            Some(op) => ExprKind::Unary(op, operand),
            None => ExprKind::Enclosed(operand),
        },
    )
}

/// A constant or a name with an optional sign, as in DATA, where `*` and `/` are not operators.
pub fn signed_primary(input: Input) -> Parsed<Expr> {
    match input.after("-") {
        Some(rest) => {
            let (rest, operand) = primary(rest)?;
            node(input, rest, ExprKind::Unary(Op::Negate, Box::new(operand)))
        }
        None => primary(input.after("+").unwrap_or(input)),
    }
}

fn node<'a>(start: Input<'a>, rest: Input<'a>, kind: ExprKind) -> Parsed<'a, Expr> {
    let below = match &kind {
        ExprKind::Literal(..) => 0,
        ExprKind::Enclosed(operand) | ExprKind::Unary(_, operand) => operand.height,
        ExprKind::Complex(pair) | ExprKind::Binary(_, pair) => pair[0].height.max(pair[1].height),
        ExprKind::Reference(reference) => {
            // `max` of many arguments becomes a chain of operations.
            let parts = reference.lists.iter().flatten().flat_map(Subscript::parts);
            parts.fold(0, |below, part| below.max(part.height) + 1)
        }
    };
    if below >= limits::EXPRESSION_DEPTH {
        return rest.refuse(Problem::Limit("operations in a chain", limits::EXPRESSION_DEPTH));
    }
    Ok((rest, Expr { kind, span: start.span_to(rest), height: below + 1 }))
}

fn primary(input: Input) -> Parsed<Expr> {
    let (rest, kind) = match input.rest() {
        [b'(', b'/', ..] | [b'[', ..] => {
            return input.refuse(Problem::Unsupported("array constructors"));
        }
        [b'(', ..] => parenthesized((expression, introduced(",", expression)))
            .map(|(first, second)| match second {
                Some(second) => ExprKind::Complex(Box::new([first, second])),
                None => ExprKind::Enclosed(Box::new(first)),
            })
            .parse(input)?,
        [b'b' | b'o' | b'z' | b'x', b'\'' | b'"', ..] => literal(based_integer, input)?,
        [b'a'..=b'z', ..] => reference.map(ExprKind::Reference).parse(input)?,
        [b'\'' | b'"', ..] => literal(|input| quoted.map(Literal::Text).parse(input), input)?,
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => literal(number, input)?,
        [b'.', b't' | b'f', ..] => literal(logical, input)?,
        _ => return input.expected("an expression"),
    };
    node(input, rest, kind)
}

fn literal<'a>(value: fn(Input) -> Parsed<Literal>, input: Input<'a>) -> Parsed<'a, ExprKind> {
    let (rest, (value, kind)) =
        (value, introduced("_", alt((whole_number, named)))).parse(input)?;
    Ok((rest, ExprKind::Literal(value, kind.map(Box::new))))
}

/// Digits alone, so that the `8` of `real*8 e1` does not run on into the name.
pub fn whole_number(input: Input) -> Parsed<Expr> {
    let (rest, value) = digits(input)?;
    node(input, rest, ExprKind::Literal(Literal::Integer(value), None))
}

pub fn named(input: Input) -> Parsed<Expr> {
    let (rest, name) = name(input)?;
    node(input, rest, ExprKind::Reference(Reference { span: name.span, name, lists: Vec::new() }))
}

/// A variable or a part of one, with no operator after it.
pub fn designator(input: Input) -> Parsed<Expr> {
    let (rest, reference) = reference(input)?;
    node(input, rest, ExprKind::Reference(reference))
}

fn logical(input: Input) -> Parsed<Literal> {
    alt((token(".true.").map(|()| true), token(".false.").map(|()| false)))
        .map(Literal::Logical)
        .parse(input)
}

fn number(input: Input) -> Parsed<Literal> {
    let (mut rest, whole) = opt(digits).parse(input)?;
    if whole.is_some() && rest.after("h").is_some() {
        return hollerith.map(Literal::Hollerith).parse(input);
    }
    let after_whole = rest.position();
    if let Some(fraction) = rest.after(".") {
        // The point of `1.eq.n` belongs to the operator.
        let (after, letters) = fraction.take_while(u8::is_ascii_lowercase);
        if letters.is_empty() || after.after(".").is_none() {
            rest = fraction.take_while(u8::is_ascii_digit).0;
        }
    }
    let letter = alt((token("e").map(|()| false), token("d").map(|()| true)));
    let (rest, exponent) = opt((letter, opt(alt((token("+"), token("-")))), digits)).parse(rest)?;
    if rest.position() == after_whole {
        return Ok((rest, Literal::Integer(whole.flatten())));
    }
    let written = &input.rest()[..rest.position() - input.position()];
    let digits = String::from_utf8_lossy(written).replace('d', "e");
    Ok((
        rest,
        Literal::Real { digits, is_double: exponent.is_some_and(|(is_double, ..)| is_double) },
    ))
}

pub fn hollerith(input: Input) -> Parsed<Vec<u8>> {
    let (text, (count, ())) = (digits, token("h")).parse(input)?;
    match count.and_then(|count| text.rest().get(..usize::try_from(count).ok()?)) {
        Some(bytes) => Ok((text.skip(bytes.len()), bytes.to_vec())),
        None => text.expected("as many characters as the Hollerith constant counts"),
    }
}

fn based_integer(input: Input) -> Parsed<Literal> {
    let radix = match input.rest()[0] {
        b'b' => 2,
        b'o' => 8,
        _ => 16,
    };
    let (rest, digits) = quoted(input.skip(1))?;
    match u64::from_str_radix(&String::from_utf8_lossy(&digits), radix) {
        Ok(bits) => Ok((rest, Literal::Bits(bits))),
        Err(_) => input.skip(2).expected("digits of this base that fit in 64 bits"),
    }
}

pub fn quoted(input: Input) -> Parsed<Vec<u8>> {
    let quote = input.rest()[0];
    let (mut rest, mut text) = (input.skip(1), Vec::new());
    loop {
        let (after, piece) = rest.take_while(|byte| *byte != quote);
        text.extend_from_slice(piece);
        match after.rest() {
            [] => return after.expected("a closing quote"),
            [_, next, ..] if *next == quote => text.push(quote),
            _ => return Ok((after.skip(1), text)),
        }
        rest = after.skip(2);
    }
}

pub fn reference(input: Input) -> Parsed<Reference> {
    let (rest, name) = name(input)?;
    let (rest, lists) = lists(rest, subscript)?;
    if rest.after("%").is_some() {
        return rest.refuse(Problem::Unsupported("derived types"));
    }
    Ok((rest, Reference { name, lists, span: input.span_to(rest) }))
}

fn subscript(input: Input) -> Parsed<Subscript> {
    let (start, before) = opt(token("/")).parse(input)?;
    let (rest, kind) = match start.rest() {
        [b'*' | b'&', ..] => label.map(SubscriptKind::Label).parse(start.skip(1))?,
        [b':', ..] => range_from(None, start.skip(1))?,
        _ => {
            let (rest, value) = expression(start)?;
            match (rest.rest(), value.as_name()) {
                ([b':', ..], _) => range_from(Some(value), rest.skip(1))?,
                ([b'=', ..], Some(keyword)) => expression
                    .map(|value| SubscriptKind::Keyword(keyword.clone(), value))
                    .parse(rest.skip(1))?,
                _ => (rest, SubscriptKind::Value(value)),
            }
        }
    };
    let (rest, after) = opt(token("/")).parse(rest)?;
    Ok((rest, Subscript { kind, is_marked: before.or(after).is_some(), span: input.span_to(rest) }))
}

fn range_from(first: Option<Expr>, input: Input) -> Parsed<SubscriptKind> {
    let (rest, last) = match input.rest() {
        [b',' | b')' | b'/' | b':', ..] => (input, None),
        _ => expression.map(Some).parse(input)?,
    };
    match rest.after(":") {
        Some(_) => rest.refuse(Problem::Unsupported("sections with a stride")),
        None => Ok((rest, SubscriptKind::Range(first, last))),
    }
}

/// Whether `name =` comes next, and not `name ==`.
pub fn at_keyword(input: Input) -> bool {
    (name, token("=")).parse(input).is_ok_and(|(rest, _)| rest.after("=").is_none())
}

/// `i = first, last [, step]`. What follows a comma may also be the next range.
pub fn range(input: Input) -> Parsed<Range> {
    let (rest, (index, first, last)) =
        (name, preceded(token("="), expression), preceded(token(","), expression)).parse(input)?;
    let (rest, step) = match rest.after(",") {
        Some(next) if !at_keyword(next) => expression.map(Some).parse(next)?,
        _ => (rest, None),
    };
    Ok((rest, Range { index, first, last, step }))
}

/// `(items, i = first, last)`.
pub fn implied_do<'a>(input: Input<'a>, item: fn(Input) -> Parsed<Item>) -> Parsed<'a, Item> {
    parenthesized(|mut input: Input<'a>| {
        let mut items = Vec::new();
        while items.is_empty() || !at_keyword(input) {
            let (rest, (next, ())) = (item, token(",")).parse(input)?;
            items.push(next);
            input = rest;
        }
        let (rest, range) = range(input)?;
        Ok((rest, Item::Loop(items, Box::new(range))))
    })(input)
}
