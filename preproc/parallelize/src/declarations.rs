//! The declarations of a new G unit: those of the unit that its statements came from, cut down to what they need.

use crate::code::{decode, groups, leading_name, names, split};
use adetran_front::{Class, OutlineStatement};
use std::collections::BTreeSet;

const TYPES: [&str; 7] =
    ["doubleprecision", "doublecomplex", "integer", "real", "complex", "logical", "character"];

#[derive(Clone, PartialEq)]
pub enum Role {
    /// IMPLICIT, which is kept whole.
    Rule,
    /// A type, DIMENSION, EXTERNAL or INTRINSIC statement.
    Attribute,
    Parameter,
    Common,
    StatementFunction,
}

#[derive(Clone)]
pub struct Declaration {
    pub role: Role,
    /// What stands before the entities; of a COMMON block, its name.
    pub head: String,
    /// Each starts with the name that it declares.
    pub entities: Vec<String>,
}

impl Declaration {
    pub fn text(&self) -> String {
        let list = self.entities.join(", ");
        match self.role {
            Role::Rule => self.head.clone(),
            Role::Attribute => format!("{} {list}", self.head.replace("double", "double ")),
            Role::Parameter => format!("parameter ({list})"),
            Role::Common => format!("common /{}/ {list}", self.head),
            Role::StatementFunction => list,
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.entities.iter().map(|entity| leading_name(entity).0)
    }
}

/// All but SAVE, DATA and EQUIVALENCE, whose variables reach a G unit as arguments.
pub fn parse(statements: &[OutlineStatement]) -> Vec<Declaration> {
    let mut found: Vec<Declaration> = Vec::new();
    for statement in statements {
        let text = decode(&statement.text);
        match statement.class {
            Class::Declaration => found.extend(declaration(&text)),
            Class::Executable => {
                let (name, rest) = leading_name(&text);
                let mut entities = found.iter().flat_map(|declaration| &declaration.entities);
                let is_array = entities.any(|entity| entity.starts_with(&format!("{name}(")));
                let dummies =
                    groups(rest).into_iter().next().filter(|group| group.range.start == 0);
                if is_array
                    || !dummies.is_some_and(|group| {
                        rest[group.range.end..].starts_with('=') && !group.inside.contains(':')
                    })
                {
                    break;
                }
                found.push(Declaration {
                    role: Role::StatementFunction,
                    head: String::new(),
                    entities: vec![text],
                });
            }
            Class::Header | Class::Entry | Class::Data | Class::Format | Class::Other => {}
            _ => break,
        }
    }
    found
}

fn declaration(text: &str) -> Vec<Declaration> {
    let new = |role, head: &str, list: &str| {
        // `integer k /1/` also gives a value, which stays with the original.
        let entities =
            split(list, ',').into_iter().filter(|entity| entity.starts_with(char::is_alphabetic));
        let entities = entities
            .map(|entity| if role == Role::Attribute { split(entity, '/')[0] } else { entity });
        let entities = entities.map(String::from).collect();
        Declaration { role, head: head.into(), entities }
    };
    if let Some(rule) = text.strip_prefix("implicit") {
        return vec![new(
            Role::Rule,
            &format!("implicit {}", rule.replace("double", "double ")),
            "",
        )];
    }
    if let Some(list) = text.strip_prefix("parameter(").and_then(|list| list.strip_suffix(')')) {
        return vec![new(Role::Parameter, "", list)];
    }
    if let Some(blocks) = text.strip_prefix("common") {
        let parts = [&[""], &split(blocks, '/')[..]].concat();
        let blocks = parts.chunks_exact(2).filter(|block| !block[1].is_empty());
        return blocks.map(|block| new(Role::Common, block[0], block[1])).collect();
    }
    let mut keywords = TYPES.into_iter().chain(["dimension", "external", "intrinsic"]);
    let Some(rest) = keywords.find_map(|keyword| text.strip_prefix(keyword)) else {
        return Vec::new();
    };
    let size = rest.trim_start_matches('*');
    let list = match groups(size).first() {
        Some(group) if size.starts_with('(') => &size[group.range.end..],
        _ => size.trim_start_matches(|c: char| c.is_ascii_digit()),
    };
    vec![new(
        Role::Attribute,
        &text[..text.len() - list.len()],
        list.trim_start_matches([',', ':']),
    )]
}

/// Those that `needed` calls for, with what they need in turn. A COMMON block stays whole if `stays` holds for its
/// name, and otherwise only gives its members' bounds.
pub fn select(
    all: &[Declaration],
    needed: &mut BTreeSet<String>,
    stays: &dyn Fn(&str) -> bool,
) -> Vec<Declaration> {
    let is_shared =
        |declaration: &Declaration| declaration.role == Role::Common && stays(&declaration.head);
    loop {
        let known = needed.len();
        let blocks = all
            .iter()
            .filter(|own| is_shared(own) && own.names().any(|name| needed.contains(name)));
        let blocks: BTreeSet<_> = blocks.map(|own| &own.head).collect();
        let mut selected = Vec::new();
        for mut declaration in all.iter().cloned() {
            if !(is_shared(&declaration) && blocks.contains(&declaration.head)) {
                declaration.entities.retain(|entity| needed.contains(leading_name(entity).0));
                if declaration.role == Role::Common {
                    declaration.entities.retain(|entity| entity.contains('('));
                    (declaration.role, declaration.head) = (Role::Attribute, "dimension".into());
                }
            }
            if declaration.role == Role::Rule || !declaration.entities.is_empty() {
                needed.extend(
                    declaration
                        .entities
                        .iter()
                        .chain([&declaration.head])
                        .flat_map(|text| names(text)),
                );
                selected.push(declaration);
            }
        }
        if needed.len() == known {
            return selected;
        }
    }
}
