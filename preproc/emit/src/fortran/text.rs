//! Lines of Fortran, and their layout in the two source forms.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Free,
    /// 72 columns, with FORTRAN 77's spelling of declarations and comparisons.
    Fixed,
}

/// A line of any length, not yet indented.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Line {
    Code(String),
    /// A statement after which the indentation grows.
    Open(String),
    /// A statement like `else`.
    Middle(String),
    Close(String),
    /// `continue`, with a label.
    Label(u32),
    Comment(String),
    /// A sentinel of five characters, such as `!$omp`, and what follows it.
    Directive(&'static str, String),
    /// Printed as it is, from column 1.
    Verbatim(String),
    Blank,
}

/// Bytes as the printer holds them.
pub fn from_bytes(bytes: &[u8]) -> String {
    bytes.iter().copied().map(char::from).collect()
}

fn to_bytes(text: &str) -> Vec<u8> {
    text.chars().map(|byte| byte as u8).collect()
}

const FREE_WIDTH: usize = 110;
const FIXED_WIDTH: usize = 72;
/// Deeper nests are indented no further, which leaves room for their text.
const DEEPEST_INDENT: usize = 16;

pub fn render(lines: &[Line], form: Form) -> Vec<u8> {
    let mut page = Page { form, bytes: Vec::new() };
    let mut depth = 0;
    for line in lines {
        depth -= usize::from(matches!(line, Line::Middle(_) | Line::Close(_)));
        let indent = match form {
            Form::Free => 2 * depth.min(DEEPEST_INDENT),
            Form::Fixed => 6 + 2 * depth.saturating_sub(1).min(DEEPEST_INDENT),
        };
        let margin = " ".repeat(indent);
        match line {
            Line::Code(text) | Line::Open(text) | Line::Middle(text) | Line::Close(text) => {
                let next = match form {
                    Form::Free => format!("{margin}    "),
                    Form::Fixed => format!("     &{}  ", &margin[6..]),
                };
                page.continued(&margin, &next, text);
            }
            Line::Label(number) => {
                let label = format!("{number:<width$}", width = indent.saturating_sub(1));
                page.line(&[label.as_bytes(), b" continue"]);
            }
            Line::Comment(text) => page.comment(&margin, text),
            Line::Directive(sentinel, text) => {
                let margin = if form == Form::Free { margin.as_str() } else { "" };
                let start = format!("{margin}{sentinel}");
                page.continued(&format!("{start} "), &format!("{start}& "), text);
            }
            Line::Verbatim(text) => page.line(&[&to_bytes(text)]),
            Line::Blank => page.line(&[]),
        }
        depth += usize::from(matches!(line, Line::Open(_) | Line::Middle(_)));
    }
    page.bytes
}

struct Page {
    form: Form,
    bytes: Vec<u8>,
}

impl Page {
    fn line(&mut self, parts: &[&[u8]]) {
        self.bytes.extend(parts.concat());
        self.bytes.push(b'\n');
    }

    fn comment(&mut self, margin: &str, text: &str) {
        let start = match self.form {
            Form::Free => format!("{margin}! "),
            Form::Fixed => format!("c{}", &margin[1..]),
        };
        self.line(&[start.as_bytes(), &to_bytes(&text.replace(|c: char| c < ' ', " "))]);
    }

    /// Breaks after a blank or a comma outside constants where it can, and at the last column where it cannot.
    fn continued(&mut self, first: &str, next: &str, text: &str) {
        let text = to_bytes(text);
        let mut quoted = false;
        let breakable: Vec<bool> = text
            .iter()
            .enumerate()
            .map(|(at, byte)| {
                quoted ^= *byte == b'\'';
                !quoted && (*byte == b' ' || (*byte == b',' && text.get(at + 1) != Some(&b' ')))
            })
            .collect();
        let (width, mark, resumed): (_, &[u8], _) = match self.form {
            Form::Free => (FREE_WIDTH, b"&", format!("{next}&")),
            Form::Fixed => (FIXED_WIDTH, b"", next[..6].to_owned()),
        };
        let (mut start, mut margin) = (0, first);
        while margin.len() + text.len() - start > width {
            let limit = start + width - margin.len() - mark.len();
            let gap = (start..limit).rfind(|at| breakable[*at]).map(|at| at + 1);
            let end = gap.unwrap_or(limit);
            let piece = &text[start..end];
            let padded = gap.is_some() && self.form == Form::Fixed;
            self.line(&[
                margin.as_bytes(),
                if padded { piece.trim_ascii_end() } else { piece },
                mark,
            ]);
            (start, margin) = (end, if gap.is_some() { next } else { &resumed });
        }
        self.line(&[margin.as_bytes(), &text[start..]]);
    }
}
