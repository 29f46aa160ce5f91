//! Looks into the text of one statement. Each character of a string here stands for one byte of the source.

use std::ops::Range;

pub fn decode(bytes: &[u8]) -> String {
    bytes.iter().copied().map(char::from).collect()
}

pub fn encode(text: &str) -> Vec<u8> {
    text.chars().map(|byte| byte as u8).collect()
}

/// In lower case and without blanks; not for text with character constants.
pub fn squeeze(text: &str) -> String {
    text.split_ascii_whitespace().collect::<String>().to_ascii_lowercase()
}

pub fn is_name_part(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '$'
}

/// The characters outside character constants, each with its position and the depth of parentheses around it.
pub fn unquoted(text: &str) -> impl Iterator<Item = (usize, char, i32)> {
    let (mut quote, mut depth) = (None, 0);
    text.char_indices().filter_map(move |(at, c)| {
        match (quote, c) {
            (Some(open), _) => quote = (c != open).then_some(open),
            (None, '\'' | '"') => quote = Some(c),
            (None, _) => {
                depth += i32::from(c == '(') - i32::from(c == ')');
                return Some((at, c, depth - i32::from(c == '(')));
            }
        }
        None
    })
}

pub fn upper_case(text: &str) -> String {
    let mut upper = text.to_owned();
    for (at, c, _) in unquoted(text) {
        upper[at..at + c.len_utf8()].make_ascii_uppercase();
    }
    upper
}

/// The parts between separators that stand outside parentheses.
pub fn split(text: &str, separator: char) -> Vec<&str> {
    let cuts = unquoted(text).filter(|&(_, c, depth)| c == separator && depth == 0);
    let mut start = 0;
    let ends = cuts.map(|(at, ..)| at).chain([text.len()]);
    ends.map(|end| &text[std::mem::replace(&mut start, end + 1)..end]).collect()
}

/// Every name, keywords included, in lower case.
pub fn names(text: &str) -> Vec<String> {
    let blanked: String =
        unquoted(text).map(|(_, c, _)| if is_name_part(c) { c } else { ' ' }).collect();
    blanked.split_whitespace().map(str::to_ascii_lowercase).collect()
}

/// The name at the start of the text, and what follows it.
pub fn leading_name(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c| !is_name_part(c)).unwrap_or(text.len()))
}

/// `name(inside)`, or parentheses alone, with an empty name.
pub struct Group<'t> {
    pub name: &'t str,
    pub inside: &'t str,
    pub range: Range<usize>,
}

/// The groups that are in no other.
pub fn groups(text: &str) -> Vec<Group<'_>> {
    let (mut groups, mut open) = (Vec::new(), 0);
    for (at, c, depth) in unquoted(text) {
        match (c, depth) {
            ('(', 0) => open = at,
            (')', 0) => {
                let before = text[..open].trim_end();
                let name = &before[before.trim_end_matches(is_name_part).len()..];
                let start = if name.is_empty() { open } else { before.len() - name.len() };
                groups.push(Group { name, inside: &text[open + 1..at], range: start..at + 1 });
            }
            _ => {}
        }
    }
    groups
}

/// Replaces groups at any depth, the inner ones first. `rewrite` gets the name and the parts between commas.
pub fn rewrite_groups(
    text: &str,
    rewrite: &mut dyn FnMut(&str, &[&str]) -> Option<String>,
) -> String {
    let mut result = text.to_owned();
    for group in groups(text).into_iter().rev() {
        let inside = rewrite_groups(group.inside, rewrite);
        let end = group.range.end - 1;
        match rewrite(group.name, &split(&inside, ',')) {
            Some(replacement) => result.replace_range(group.range, &replacement),
            None => result.replace_range(end - group.inside.len()..end, &inside),
        }
    }
    result
}

/// `name(a,b)(c)`, with `first` subscripts in the first list.
pub fn subscripted(name: &str, subscripts: &[impl AsRef<str>], first: usize) -> String {
    let (head, tail) = subscripts.split_at(first.min(subscripts.len()));
    let lists = [head, tail]
        .into_iter()
        .filter(|list| !list.is_empty())
        .map(|list| format!("({})", list.iter().map(AsRef::as_ref).collect::<Vec<_>>().join(",")));
    format!("{name}{}", lists.collect::<String>())
}

/// The lower and upper bound of one dimension.
pub fn bounds(dim: &str) -> (&str, &str) {
    match split(dim, ':')[..] {
        [lower, upper] => (lower, upper),
        _ => ("1", dim),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn character_constants_hide_commas_and_parentheses() {
        assert_eq!(split("f(a,b),'x,(''y',c", ','), ["f(a,b)", "'x,(''y'", "c"]);
        assert_eq!(upper_case("s = 'ab' // t"), "S = 'ab' // T");
    }

    #[test]
    fn references_are_rewritten_inside_one_another() {
        let two_lists =
            &mut |name: &str, parts: &[&str]| (name == "t").then(|| subscripted(name, parts, 1));
        assert_eq!(
            rewrite_groups("x = f(t (t(1,2), j)) + 't(1,2)'", two_lists),
            "x = f(t(t(1)(2))( j)) + 't(1,2)'"
        );
    }
}
