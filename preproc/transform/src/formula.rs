//! Arithmetic on the text of loop bounds, which keeps the names of PARAMETERs.

/// What follows `do` in a counted loop, as the user wrote it but in lower case and without blanks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Control {
    pub index: String,
    pub first: String,
    pub last: String,
    pub step: String,
}

impl Control {
    pub fn parse(text: &str) -> Option<Control> {
        let (index, bounds) = text.split_once('=').filter(|(index, _)| is_name(index))?;
        let mut bounds = split_before(bounds, |_, byte| byte == b',')
            .into_iter()
            .map(|bound| bound.trim_start_matches(',').to_owned());
        let (first, last) = (bounds.next()?, bounds.next()?);
        Some(Control {
            index: index.into(),
            first,
            last,
            step: bounds.next().unwrap_or("1".into()),
        })
    }

    pub fn literal_step(&self) -> Option<i64> {
        literal(&self.step)
    }
}

impl std::fmt::Display for Control {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} = {}, {}", self.index, self.first, self.last)?;
        if self.step == "1" { Ok(()) } else { write!(f, ", {}", self.step) }
    }
}

/// Small enough that no sum of a few multiples overflows.
pub fn literal(text: &str) -> Option<i64> {
    text.parse::<i32>().ok().map(i64::from)
}

/// `constant` plus multiples of integer expressions, with like terms gathered.
pub fn sum(multiples: &[(i64, &str)], mut constant: i64) -> String {
    let mut terms: Vec<(i64, &str)> = Vec::new();
    let adds = |before: u8, byte: u8| b"+-".contains(&byte) && !b"*/+-".contains(&before);
    for &(factor, text) in multiples {
        for term in split_before(text, adds) {
            let (factor, term) = match term.strip_prefix('-') {
                Some(negated) => (-factor, negated),
                None => (factor, term.trim_start_matches('+')),
            };
            match (literal(term), terms.iter_mut().find(|(_, other)| *other == term)) {
                (Some(value), _) => constant += factor * value,
                (None, Some((total, _))) => *total += factor,
                (None, None) => terms.push((factor, term)),
            }
        }
    }
    terms.sort_by_key(|(factor, _)| *factor < 0);
    let signed = |(factor, term): &(i64, &str)| match factor {
        0 => String::new(),
        1 => format!("+{term}"),
        -1 => format!("-{term}"),
        _ if is_name(term) => format!("{factor:+}*{term}"),
        _ => format!("{factor:+}*({term})"),
    };
    let terms: String = terms.iter().map(signed).collect();
    let text = match constant {
        0 if !terms.is_empty() => terms,
        1.. if terms.starts_with('-') => format!("{constant}{terms}"),
        _ => format!("{terms}{constant:+}"),
    };
    text.trim_start_matches('+').to_owned()
}

fn is_name(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// Splits before each byte outside parentheses for which the test holds; it also gets the byte before.
fn split_before(text: &str, splits: impl Fn(u8, u8) -> bool) -> Vec<&str> {
    let (mut pieces, mut start, mut depth) = (Vec::new(), 0, 0);
    for (at, byte) in text.bytes().enumerate() {
        depth += i32::from(byte == b'(') - i32::from(byte == b')');
        if depth == 0 && at > 0 && splits(text.as_bytes()[at - 1], byte) {
            pieces.push(&text[start..at]);
            start = at;
        }
    }
    pieces.push(&text[start..]);
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sums_gather_terms_and_protect_quotients() {
        assert_eq!(sum(&[(1, "n-1"), (1, "m+2")], 0), "n+m+1");
        assert_eq!(sum(&[(1, "w"), (-1, "n-1"), (1, "n")], -1), "w");
        assert_eq!(sum(&[(2, "n/2-k(i-1)")], 0), "2*(n/2)-2*(k(i-1))");
        assert_eq!(sum(&[(-1, "-3+n")], 0), "3-n");
        assert_eq!(sum(&[(1, "2"), (-1, "2")], 0), "0");
    }

    #[test]
    fn a_control_splits_only_at_its_own_commas() {
        let control = Control::parse("i=max(1,k),n,-1").unwrap();
        assert_eq!(control.to_string(), "i = max(1,k), n, -1");
        assert_eq!(Control::parse("while(a==b)"), None);
    }
}
