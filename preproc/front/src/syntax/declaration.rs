//! The statements that open a program unit, and the declarations.

use super::expression::*;
use super::tokens::*;
use super::tree::*;
use adetran_ir::{ProcedureKind, Type};
use nom::Parser;
use nom::branch::alt;
use nom::combinator::opt;
use nom::sequence::{delimited, preceded, separated_pair, terminated};

const TYPES: [(&str, Type); 8] = [
    ("integer", Type::INTEGER),
    ("real", Type::Real(4)),
    ("doubleprecision", Type::DOUBLE),
    ("doublecomplex", Type::Complex(8)),
    ("complex", Type::Complex(4)),
    ("logical", Type::LOGICAL),
    ("character", Type::Character),
    ("byte", Type::Integer(1)),
];

const UNITS: [(&str, ProcedureKind); 7] = [
    ("program", ProcedureKind::Main),
    ("subroutine", ProcedureKind::Plain),
    ("function", ProcedureKind::Plain),
    ("lsubroutine", ProcedureKind::Local),
    ("lfunction", ProcedureKind::Local),
    ("gsubroutine", ProcedureKind::GSubroutine),
    ("gsubcoroutine", ProcedureKind::GSubcoroutine),
];

pub fn header(input: Input) -> Parsed<Kind> {
    if let Some(rest) = input.after("blockdata") {
        let (rest, name) = opt(name).parse(rest)?;
        let name = name.unwrap_or(Name { text: String::new(), span: input.span_to(rest) });
        let header =
            Header { name, kind: None, is_function: false, result: None, parameters: Vec::new() };
        return Ok((rest, Kind::Header(header)));
    }
    // `recursive` is often there only to keep locals off static storage; a later stage refuses real recursion.
    let prefix = || opt(token("recursive"));
    let (rest, mut result) = delimited(prefix(), opt(type_spec), prefix()).parse(input)?;
    let opening = UNITS
        .iter()
        .find_map(|&(word, kind)| Some((rest.after(word)?, kind, word.ends_with("function"))));
    let Some((rest, kind, is_function)) =
        opening.filter(|&(.., is_function)| is_function || result.is_none())
    else {
        return input.expected("a statement");
    };
    let (rest, (name, size)) = (name, introduced("*", star_size)).parse(rest)?;
    if let (Some(result), Some(size)) = (&mut result, size) {
        result.size = Some(size);
    }
    if is_function {
        token("(")(rest)?;
    }
    let (rest, parameters) = parameters(rest)?;
    if rest.after("result(").is_some() {
        return rest.refuse(Problem::Unsupported("RESULT clauses"));
    }
    Ok((rest, Kind::Header(Header { name, kind: Some(kind), is_function, result, parameters })))
}

pub fn entry(input: Input) -> Parsed<Kind> {
    let (rest, (name, parameters)) = (name, parameters).parse(input)?;
    Ok((
        rest,
        Kind::Entry(Header { name, kind: None, is_function: false, result: None, parameters }),
    ))
}

fn parameters(input: Input) -> Parsed<Vec<Option<Name>>> {
    let parameter = alt((token("*").map(|()| None), name.map(Some)));
    let all = alt((token("()").map(|()| Vec::new()), parenthesized(list(parameter))));
    unless_ended(all).map(Option::unwrap_or_default).parse(input)
}

/// What follows `end`: nothing, or the kind of unit and perhaps its name.
pub fn unit_end(input: Input) -> Parsed<Kind> {
    let mut words = UNITS.iter().map(|(word, _)| *word).chain(["blockdata"]);
    match words.find_map(|word| input.after(word)) {
        Some(rest) => opt(name).map(|_| Kind::End).parse(rest),
        None => Ok((input, Kind::End)),
    }
}

fn base_type(input: Input) -> Parsed<Type> {
    match TYPES.iter().find_map(|&(word, ty)| Some((input.after(word)?, ty))) {
        Some(found) => Ok(found),
        None => input.expected("a type"),
    }
}

fn type_spec(input: Input) -> Parsed<TypeSpec> {
    let (rest, base) = base_type(input)?;
    let (rest, size) = match rest.after("(") {
        Some(_) => {
            let keyword = opt(alt((token("kind="), token("len="))));
            let size = alt((token("*").map(|()| Size::Assumed), expression.map(Size::Kind)));
            parenthesized(preceded(keyword, size)).map(Some).parse(rest)?
        }
        None => introduced("*", star_size)(rest)?,
    };
    Ok((rest, TypeSpec { base, size, span: input.span_to(rest) }))
}

fn star_size(input: Input) -> Parsed<Size> {
    let assumed = token("(*)").map(|()| Size::Assumed);
    alt((assumed, alt((parenthesized(expression), whole_number)).map(Size::Bytes))).parse(input)
}

pub fn typed(input: Input) -> Parsed<Declaration> {
    let (mut rest, spec) = type_spec(input)?;
    let mut attributes = Attributes::default();
    let has_colons = rest
        .rest()
        .windows(2)
        .take_while(|pair| !b"'\"".contains(&pair[0]))
        .any(|pair| pair == b"::");
    if has_colons {
        while let Some(next) = rest.after(",") {
            rest = attribute(next, &mut attributes)?.0;
        }
        rest = token("::")(rest)?.0;
    } else {
        rest = comma(rest)?.0;
    }
    let (rest, entities) = list(|input| initialized_entity(input, has_colons))(rest)?;
    Ok((rest, Declaration::Typed(spec, attributes, entities)))
}

fn attribute<'a>(input: Input<'a>, attributes: &mut Attributes) -> Parsed<'a, ()> {
    let (mut rest, word) = name(input)?;
    match word.text.as_str() {
        "parameter" => attributes.is_parameter = true,
        "save" => attributes.is_saved = true,
        "external" => attributes.is_external = true,
        "dimension" => (rest, attributes.lists) = lists(rest, bounds)?,
        "intent" => rest = parenthesized(name)(rest)?.0,
        "allocatable" => return input.refuse(Problem::Unsupported("allocatable arrays")),
        "pointer" | "target" => return input.refuse(Problem::Unsupported("pointers")),
        "optional" => return input.refuse(Problem::Unsupported("optional arguments")),
        _ => return input.expected("`parameter`, `dimension`, `save`, `external` or `intent`"),
    }
    Ok((rest, ()))
}

fn initialized_entity(input: Input, has_colons: bool) -> Parsed<Entity> {
    let (rest, entity) = entity(input)?;
    let (rest, initializer) = match rest.rest() {
        [b'=', ..] if has_colons => {
            expression.map(|value| Some(Initializer::Every(value))).parse(rest.skip(1))?
        }
        [b'/', ..] => data_values.map(|values| Some(Initializer::Data(values))).parse(rest)?,
        _ => (rest, None),
    };
    Ok((rest, Entity { initializer, ..entity }))
}

pub fn entity(input: Input) -> Parsed<Entity> {
    let (rest, (name, early)) = (name, introduced("*", star_size)).parse(input)?;
    let (rest, lists) = lists(rest, bounds)?;
    let (rest, late) = introduced("*", star_size)(rest)?;
    Ok((rest, Entity { name, lists, size: late.or(early), initializer: None }))
}

pub fn bounds(input: Input) -> Parsed<Bounds> {
    fn bound(input: Input) -> Parsed<Option<Expr>> {
        match input.rest() {
            [b':' | b',' | b')', ..] => {
                input.refuse(Problem::Unsupported("assumed-shape and deferred-shape arrays"))
            }
            [b'*', ..] => Ok((input.skip(1), None)),
            _ => expression.map(Some).parse(input),
        }
    }
    let (rest, (lower, upper)) = match bound(input)? {
        (rest, Some(lower)) if rest.after(":").is_some() => {
            let (rest, upper) = bound(rest.skip(1))?;
            (rest, (Some(lower), upper))
        }
        (rest, upper) => (rest, (None, upper)),
    };
    Ok((rest, Bounds { lower, upper, span: input.span_to(rest) }))
}

fn block_name(input: Input) -> Parsed<String> {
    delimited(token("/"), opt(name), token("/"))
        .map(|name| name.map(|name| name.text).unwrap_or_default())
        .parse(input)
}

pub fn common(mut input: Input) -> Parsed<Declaration> {
    let mut blocks = vec![(String::new(), Vec::new())];
    loop {
        if input.after("/").is_some() {
            let (rest, name) = block_name(input)?;
            blocks.push((name, Vec::new()));
            input = rest;
        }
        let (rest, member) = entity(input)?;
        let last = blocks.len() - 1;
        blocks[last].1.push(member);
        match rest.rest() {
            [b',', ..] => input = rest.skip(1),
            [b'/', ..] => input = rest,
            _ => return Ok((rest, Declaration::Common(blocks))),
        }
    }
}

pub fn equivalence(input: Input) -> Parsed<Declaration> {
    list(parenthesized(list(reference))).map(Declaration::Equivalence).parse(input)
}

pub fn implicit(input: Input) -> Parsed<Declaration> {
    fn letter(input: Input) -> Parsed<u8> {
        match input.rest() {
            [letter @ b'a'..=b'z', ..] => Ok((input.skip(1), *letter)),
            _ => input.expected("a letter"),
        }
    }
    fn letters(input: Input) -> Parsed<Vec<(u8, u8)>> {
        let range = (letter, opt(preceded(token("-"), letter)))
            .map(|(first, last)| (first, last.unwrap_or(first)));
        parenthesized(list(range))(input)
    }
    // The parentheses of `implicit real (a-h)` hold letters and not a kind.
    fn bare_type(input: Input) -> Parsed<TypeSpec> {
        let (rest, base) = base_type(input)?;
        Ok((rest, TypeSpec { base, size: None, span: input.span_to(rest) }))
    }
    let rules = list(alt(((type_spec, letters), (bare_type, letters))));
    alt((token("none").map(|()| Vec::new()), rules)).map(Declaration::Implicit).parse(input)
}

pub fn parameter(input: Input) -> Parsed<Declaration> {
    parenthesized(list(separated_pair(name, token("="), expression)))
        .map(Declaration::Parameter)
        .parse(input)
}

pub fn names(input: Input) -> Parsed<Vec<Name>> {
    preceded(opt(token("::")), list(name)).parse(input)
}

pub fn save(input: Input) -> Parsed<Declaration> {
    let saved = list(alt((block_name.map(|_| None), name.map(Some))));
    let names =
        preceded(opt(token("::")), saved).map(|names| names.into_iter().flatten().collect());
    unless_ended(names).map(Declaration::Save).parse(input)
}

pub fn data(mut input: Input) -> Parsed<Kind> {
    fn target(input: Input) -> Parsed<Item> {
        match input.after("(") {
            Some(_) => implied_do(input, target),
            None => designator.map(Item::Value).parse(input),
        }
    }
    let mut sets = Vec::new();
    while sets.is_empty() || !input.rest().is_empty() {
        let (rest, (targets, values)) = (list(target), data_values).parse(input)?;
        sets.push(DataSet { targets, values });
        input = comma(rest)?.0;
    }
    Ok((input, Kind::Data(sets)))
}

fn data_values(input: Input) -> Parsed<Vec<DataValue>> {
    let repeat = opt(terminated(alt((whole_number, named)), token("*")));
    let value = (repeat, signed_primary).map(|(repeat, value)| DataValue { repeat, value });
    delimited(token("/"), list(value), token("/")).parse(input)
}
