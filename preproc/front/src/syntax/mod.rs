//! Statements to syntax trees. No word is reserved and blanks are gone, so a statement is an assignment if it
//! parses as one, and otherwise whatever its first letters allow.

mod declaration;
mod executable;
mod explain;
mod expression;
mod tokens;
pub mod tree;

use crate::prescan::Text;
use adetran_ir::{Diagnostic, Op, Sources, Verb};
use declaration::*;
use executable::*;
use expression::{expression, hollerith, quoted, range, reference};
use nom::Parser;
use nom::combinator::opt;
use nom::error::ParseError;
use nom::sequence::{preceded, terminated};
use tokens::*;
use tree::*;

type Production = fn(Input) -> Parsed<Kind>;

fn action(parsed: Parsed<Action>) -> Parsed<Kind> {
    parsed.map(|(rest, action)| (rest, Kind::Action(action)))
}

fn declared(parsed: Parsed<Declaration>) -> Parsed<Kind> {
    parsed.map(|(rest, declaration)| (rest, Kind::Declaration(declaration)))
}

const HEADER: &[(&str, Production)] = &[("", header)];

/// The statements that also have a G form, which starts with `g`.
const CONTROL: &[(&str, Production)] = &[
    ("do", do_loop),
    ("enddo", |input| Ok((input, Kind::EndDo))),
    ("if", plain_if),
    ("elseif", else_if),
    ("else", |input| Ok((input, Kind::Else))),
    ("endif", |input| Ok((input, Kind::EndIf))),
    ("goto", |input| action(goto(input))),
    ("call", |input| action(reference.map(Action::Call).parse(input))),
];

const GLOBAL: &[(&str, Production)] = &[
    ("gend", |input| Ok((input, Kind::EndDo))),
    ("ifall", |input| parallel_if(Op::And, input)),
    ("ifany", |input| parallel_if(Op::Or, input)),
    ("pdo", |input| list(range).map(Kind::Pdo).parse(input)),
    ("pcast", |input| {
        unless_ended(list(range)).map(|ranges| Kind::Pcast(ranges.unwrap_or_default())).parse(input)
    }),
];

const OTHERS: &[(&str, Production)] = &[
    ("pend", |input| Ok((input, Kind::Pend))),
    ("private", |input| list(name).map(Kind::Private).parse(input)),
    ("continue", |input| Ok((input, Kind::Action(Action::Continue)))),
    ("exit", |input| Ok((input, Kind::Action(Action::Exit)))),
    ("cycle", |input| Ok((input, Kind::Action(Action::Cycle)))),
    ("assign", |input| action(assign(input))),
    ("return", |input| action(unless_ended(expression).map(Action::Return).parse(input))),
    ("stop", |input| action(unless_ended(expression).map(Action::Stop).parse(input))),
    ("pause", |input| action(unless_ended(expression).map(Action::Pause).parse(input))),
    ("read", |input| action(io(Verb::Read, input))),
    ("read", |input| action(standard_io(Verb::Read, input))),
    ("write", |input| action(io(Verb::Write, input))),
    ("print", |input| action(standard_io(Verb::Write, input))),
    ("open", |input| action(io(Verb::Open, input))),
    ("close", |input| action(io(Verb::Close, input))),
    ("inquire", |input| action(io(Verb::Inquire, input))),
    ("rewind", |input| action(positioning(Verb::Rewind, input))),
    ("backspace", |input| action(positioning(Verb::Backspace, input))),
    ("endfile", |input| action(positioning(Verb::Endfile, input))),
    ("end", unit_end),
    ("entry", entry),
    ("data", data),
    ("format", format),
    ("dimension", |input| {
        declared(preceded(opt(token("::")), list(entity)).map(Declaration::Dimension).parse(input))
    }),
    ("common", |input| declared(common(input))),
    ("equivalence", |input| declared(equivalence(input))),
    ("implicit", |input| declared(implicit(input))),
    ("parameter", |input| declared(parameter(input))),
    ("external", |input| declared(names.map(Declaration::External).parse(input))),
    ("intrinsic", |input| declared(names.map(Declaration::Intrinsic).parse(input))),
    ("save", |input| declared(save(input))),
    ("region", |input| declared(parenthesized(list(bounds)).map(Declaration::Region).parse(input))),
    ("", |input| declared(typed(input))),
];

/// Where `opens_unit`, `real function f(x)` is a header; elsewhere it declares an array.
pub fn parse(text: &Text, opens_unit: bool, sources: &Sources) -> Result<Statement, Diagnostic> {
    if text.is_tuning {
        return Ok(Statement {
            label: None,
            kind: Kind::Tuning(text.bytes.clone()),
            is_global: false,
            span: text.whole(),
        });
    }
    let input = Input::new(text);
    let labelled = || {
        let (rest, label) = if text.bytes[0].is_ascii_digit() {
            label.map(Some).parse(input)?
        } else {
            (input, None)
        };
        let (_, statement) = statement(rest, opens_unit)?;
        Ok(Statement { label, ..statement })
    };
    labelled().map_err(|error| explain::explain(fault(error), text, sources))
}

/// Parses a text that holds just an expression.
pub fn parse_value(text: &Text) -> Option<Expr> {
    terminated(expression, end).parse(Input::new(text)).ok().map(|(_, value)| value)
}

fn fault(error: nom::Err<Fault>) -> Fault {
    match error {
        nom::Err::Error(fault) | nom::Err::Failure(fault) => fault,
        nom::Err::Incomplete(_) => Fault { at: 0, problem: Problem::Expected("more text") },
    }
}

fn statement(input: Input, opens_unit: bool) -> Parsed<Statement> {
    let made = |rest, kind, is_global| {
        Ok((rest, Statement { label: None, kind, is_global, span: input.span_to(rest) }))
    };
    // A failure before the `=` is no sign that an assignment was meant.
    let mut furthest = match terminated(assignment, end).parse(input).map_err(fault) {
        Ok((rest, action)) => return made(rest, Kind::Action(action), false),
        Err(Fault { problem: Problem::ExpectedToken("="), .. }) => None,
        Err(fault) => Some(fault).filter(|_| input.rest().contains(&b'=')),
    };
    let tables = [
        (Some(input).filter(|_| opens_unit), HEADER, false),
        (Some(input), CONTROL, false),
        (input.after("g"), CONTROL, true),
        (Some(input), GLOBAL, true),
        (Some(input), OTHERS, false),
        (Some(input), HEADER, false),
    ];
    for (start, table, is_global) in tables {
        for (keyword, production) in table {
            let Some(rest) = start.and_then(|start| start.after(keyword)) else { continue };
            match terminated(production, end).parse(rest).map_err(fault) {
                Ok((rest, kind)) => return made(rest, kind, is_global),
                Err(fault) => furthest = Some(furthest.map_or(fault, |known| known.or(fault))),
            }
        }
    }
    match furthest {
        Some(fault) if fault.at > input.position() => Err(nom::Err::Error(fault)),
        _ => input.expected("a statement"),
    }
}

/// Finds the closing parenthesis; the edit descriptors are read at run time.
fn format(input: Input) -> Parsed<Kind> {
    let (mut rest, ()) = token("(")(input)?;
    let mut depth = 1;
    while depth > 0 {
        rest = match rest.rest() {
            [] => token(")")(rest)?.0,
            [b'\'' | b'"', ..] => quoted(rest)?.0,
            [b'0'..=b'9', ..] => hollerith(rest).map_or(digits(rest)?.0, |(rest, _)| rest),
            [byte, ..] => {
                depth += i32::from(*byte == b'(') - i32::from(*byte == b')');
                rest.skip(1)
            }
        };
    }
    Ok((rest, Kind::Format(input.rest().to_vec())))
}
