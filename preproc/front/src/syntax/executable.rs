//! Executable statements. Each parser starts after its keyword.

use super::expression::*;
use super::tokens::*;
use super::tree::*;
use adetran_ir::{Op, Verb};
use nom::Parser;
use nom::branch::alt;
use nom::combinator::opt;
use nom::sequence::{preceded, separated_pair, terminated};

pub fn assignment(input: Input) -> Parsed<Action> {
    separated_pair(reference, token("="), expression)
        .map(|(target, value)| Action::Assignment(target, value))
        .parse(input)
}

pub fn assign(input: Input) -> Parsed<Action> {
    separated_pair(label, token("to"), name)
        .map(|(label, name)| Action::Assign(label, name))
        .parse(input)
}

pub fn goto(input: Input) -> Parsed<Action> {
    let labels = || parenthesized(list(label));
    alt((
        separated_pair(labels(), comma, expression)
            .map(|(labels, index)| Action::ComputedGoto(labels, index)),
        (name, unless_ended(preceded(comma, labels())))
            .map(|(name, labels)| Action::AssignedGoto(name, labels)),
        label.map(Action::Goto),
    ))
    .parse(input)
}

fn condition(input: Input) -> Parsed<Condition> {
    parenthesized(expression).map(|test| Condition { over: None, test }).parse(input)
}

pub fn plain_if(input: Input) -> Parsed<Kind> {
    let (rest, condition) = condition(input)?;
    if !rest.rest().first().is_some_and(u8::is_ascii_digit) {
        return consequence(condition, rest);
    }
    let (rest, (negative, (), zero, (), positive)) =
        (label, token(","), label, token(","), label).parse(rest)?;
    Ok((rest, Kind::Action(Action::ArithmeticIf(condition.test, [negative, zero, positive]))))
}

/// `ifall` or `ifany`.
pub fn parallel_if(op: Op, input: Input) -> Parsed<Kind> {
    let (rest, (ranges, test)) =
        (parenthesized(list(range)), parenthesized(expression)).parse(input)?;
    consequence(Condition { over: Some((op, ranges)), test }, rest)
}

fn consequence(condition: Condition, input: Input) -> Parsed<Kind> {
    if input.rest() == b"then" {
        return Ok((input.skip(4), Kind::IfThen(condition)));
    }
    let (rest, statement) = input.nested(|input| super::statement(input, false))?;
    match statement.kind {
        Kind::Action(_) => Ok((rest, Kind::Action(Action::If(condition, Box::new(statement))))),
        _ => input.refuse(Problem::Expected("`then` or a simple statement")),
    }
}

pub fn else_if(input: Input) -> Parsed<Kind> {
    terminated(condition, token("then")).map(Kind::ElseIf).parse(input)
}

pub fn do_loop(input: Input) -> Parsed<Kind> {
    let control = alt((
        preceded(token("while"), parenthesized(expression)).map(Loop::While),
        range.map(Box::new).map(Loop::Counted),
    ));
    (opt(label), comma, unless_ended(control))
        .map(|(label, _, control)| Kind::Do(label, control.unwrap_or(Loop::Forever)))
        .parse(input)
}

fn positional<'a>(keyword: &'static str) -> impl Fn(Input<'a>) -> Parsed<'a, Specifier> {
    move |input| {
        let (rest, value) = specifier_value(input)?;
        Ok((
            rest,
            Specifier {
                keyword: Name { text: keyword.to_owned(), span: input.span_to(rest) },
                value,
            },
        ))
    }
}

fn specifier_value(input: Input) -> Parsed<Option<Expr>> {
    alt((token("*").map(|()| None), expression.map(Some))).parse(input)
}

fn specifiers(input: Input) -> Parsed<Vec<Specifier>> {
    let mut implied = ["unit", "fmt"].into_iter();
    parenthesized(list(|input| match implied.next() {
        Some(keyword) if !at_keyword(input) => positional(keyword)(input),
        _ => separated_pair(name, token("="), specifier_value)
            .map(|(keyword, value)| Specifier { keyword, value })
            .parse(input),
    }))(input)
}

fn item(input: Input) -> Parsed<Item> {
    if input.after("(").is_some()
        && let Ok(found) = implied_do(input, item)
    {
        return Ok(found);
    }
    expression.map(Item::Value).parse(input)
}

/// A statement with its specifiers in parentheses.
pub fn io(verb: Verb, input: Input) -> Parsed<Action> {
    let (rest, specifiers) = specifiers(input)?;
    let (rest, items) = match verb {
        Verb::Read | Verb::Write => unless_ended(preceded(comma, list(item)))(rest)?,
        _ => (rest, None),
    };
    Ok((rest, Action::Io(verb, specifiers, items.unwrap_or_default())))
}

/// `print format, items` or `read format, items`.
pub fn standard_io(verb: Verb, input: Input) -> Parsed<Action> {
    let (rest, (format, items)) = (positional("fmt"), introduced(",", list(item))).parse(input)?;
    let unit = Specifier {
        keyword: Name { text: "unit".to_owned(), span: format.keyword.span },
        value: None,
    };
    Ok((rest, Action::Io(verb, vec![unit, format], items.unwrap_or_default())))
}

/// `rewind`, `backspace` or `endfile`.
pub fn positioning(verb: Verb, input: Input) -> Parsed<Action> {
    let bare = positional("unit").map(|unit| Action::Io(verb, vec![unit], Vec::new()));
    alt((terminated(|input| io(verb, input), end), bare)).parse(input)
}
