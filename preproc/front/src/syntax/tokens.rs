//! The input of the parsers, their errors, and the smallest of them.

use super::tree::{Label, Name};
use crate::limits;
use crate::prescan::Text;
use adetran_ir::Span;
use nom::combinator::{cut, opt};
use nom::error::{ErrorKind, ParseError};
use nom::{Err, IResult, Parser};

/// A position in a statement.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    text: &'a Text,
    at: usize,
    depth: u32,
}

pub type Parsed<'a, T> = IResult<Input<'a>, T, Fault>;

#[derive(Clone, Copy, Debug)]
pub struct Fault {
    pub at: usize,
    pub problem: Problem,
}

#[derive(Clone, Copy, Debug)]
pub enum Problem {
    Expected(&'static str),
    ExpectedToken(&'static str),
    Unsupported(&'static str),
    /// What there are too many of, and the limit.
    Limit(&'static str, u32),
}

impl ParseError<Input<'_>> for Fault {
    fn from_error_kind(input: Input, _: ErrorKind) -> Self {
        Fault { at: input.at, problem: Problem::Expected("something else") }
    }

    fn append(_: Input, _: ErrorKind, other: Self) -> Self {
        other
    }

    /// The reading that got furthest is the one that was meant.
    fn or(self, other: Self) -> Self {
        if self.at > other.at { self } else { other }
    }
}

impl<'a> Input<'a> {
    pub fn new(text: &'a Text) -> Self {
        Input { text, at: 0, depth: 0 }
    }

    pub fn rest(self) -> &'a [u8] {
        &self.text.bytes[self.at..]
    }

    pub fn position(self) -> usize {
        self.at
    }

    pub fn skip(self, bytes: usize) -> Self {
        Input { at: self.at + bytes, ..self }
    }

    pub fn after(self, token: &str) -> Option<Self> {
        self.rest().starts_with(token.as_bytes()).then(|| self.skip(token.len()))
    }

    pub fn take_while(self, test: impl Fn(&u8) -> bool) -> (Self, &'a [u8]) {
        let length = self.rest().iter().take_while(|byte| test(byte)).count();
        (self.skip(length), &self.rest()[..length])
    }

    pub fn span_to(self, end: Input) -> Span {
        self.text.span(self.at, end.at)
    }

    pub fn expected<T>(self, what: &'static str) -> Parsed<'a, T> {
        Err(Err::Error(Fault { at: self.at, problem: Problem::Expected(what) }))
    }

    pub fn refuse<T>(self, problem: Problem) -> Parsed<'a, T> {
        Err(Err::Failure(Fault { at: self.at, problem }))
    }

    /// Runs a parser one level of recursion down.
    pub fn nested<T>(self, parser: impl FnOnce(Self) -> Parsed<'a, T>) -> Parsed<'a, T> {
        if self.depth >= limits::PARENTHESES {
            return self.refuse(Problem::Limit("levels of parentheses", limits::PARENTHESES));
        }
        let (rest, value) = parser(Input { depth: self.depth + 1, ..self })?;
        Ok((Input { depth: self.depth, ..rest }, value))
    }
}

pub fn token<'a>(text: &'static str) -> impl Fn(Input<'a>) -> Parsed<'a, ()> + Copy {
    move |input| match input.after(text) {
        Some(rest) => Ok((rest, ())),
        None => Err(Err::Error(Fault { at: input.at, problem: Problem::ExpectedToken(text) })),
    }
}

pub fn end(input: Input) -> Parsed<()> {
    if input.rest().is_empty() {
        Ok((input, ()))
    } else {
        input.expected("the end of the statement")
    }
}

pub fn name(input: Input) -> Parsed<Name> {
    if !input.rest().first().is_some_and(u8::is_ascii_lowercase) {
        return input.expected("a name");
    }
    let (rest, letters) = input.take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_');
    Ok((
        rest,
        Name { text: String::from_utf8_lossy(letters).into_owned(), span: input.span_to(rest) },
    ))
}

/// The value is `None` if it does not fit.
pub fn digits(input: Input) -> Parsed<Option<i64>> {
    let (rest, digits) = input.take_while(u8::is_ascii_digit);
    if digits.is_empty() {
        return input.expected("a number");
    }
    let value = digits
        .iter()
        .try_fold(0i64, |value, digit| value.checked_mul(10)?.checked_add((digit - b'0').into()));
    Ok((rest, value))
}

pub fn label(input: Input) -> Parsed<Label> {
    match digits(input) {
        Ok((rest, Some(number @ 1..=99999))) => {
            Ok((rest, Label { number: number as u32, span: input.span_to(rest) }))
        }
        _ => input.expected("a label from 1 to 99999"),
    }
}

pub fn comma(input: Input) -> Parsed<Option<()>> {
    opt(token(",")).parse(input)
}

/// One or more items between commas. Unlike nom's own list, it keeps the error of an item after a comma.
pub fn list<'a, T>(
    mut item: impl Parser<Input<'a>, Output = T, Error = Fault>,
) -> impl FnMut(Input<'a>) -> Parsed<'a, Vec<T>> {
    move |mut input| {
        let mut items = Vec::new();
        loop {
            let (rest, next) = item.parse(input)?;
            items.push(next);
            match rest.after(",") {
                Some(rest) => input = rest,
                None => return Ok((rest, items)),
            }
        }
    }
}

pub fn parenthesized<'a, T>(
    mut inner: impl Parser<Input<'a>, Output = T, Error = Fault>,
) -> impl FnMut(Input<'a>) -> Parsed<'a, T> {
    move |input| {
        let (input, ()) = token("(")(input)?;
        let (input, value) = input.nested(|input| inner.parse(input))?;
        Ok((token(")")(input)?.0, value))
    }
}

/// What follows an opening token, if that is there.
pub fn introduced<'a, T>(
    opening: &'static str,
    inner: impl Parser<Input<'a>, Output = T, Error = Fault>,
) -> impl FnMut(Input<'a>) -> Parsed<'a, Option<T>> {
    let mut inner = cut(inner);
    move |input| match input.after(opening) {
        Some(rest) => inner.parse(rest).map(|(rest, value)| (rest, Some(value))),
        None => Ok((input, None)),
    }
}

/// Something that the statement may end without.
pub fn unless_ended<'a, T>(
    mut inner: impl Parser<Input<'a>, Output = T, Error = Fault>,
) -> impl FnMut(Input<'a>) -> Parsed<'a, Option<T>> {
    move |input| match input.rest() {
        [] => Ok((input, None)),
        _ => inner.parse(input).map(|(rest, value)| (rest, Some(value))),
    }
}

/// Any number of lists, each in its own parentheses.
pub fn lists<'a, T>(
    mut input: Input<'a>,
    item: fn(Input<'a>) -> Parsed<'a, T>,
) -> Parsed<'a, Vec<Vec<T>>> {
    let mut lists = Vec::new();
    while input.after("(").is_some() {
        let (rest, items) = match input.after("()") {
            Some(rest) => (rest, Vec::new()),
            None => parenthesized(list(item))(input)?,
        };
        lists.push(items);
        input = rest;
    }
    Ok((input, lists))
}
