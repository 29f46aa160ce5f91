//! Changes to source text, and their application.

use crate::Checked;
use crate::loops::{Loop, Subject};
use crate::writer::{Writer, lines_of};
use adetran_front::Class;
use adetran_ir::{Span, Type};

/// Names and contents, as the front end takes them.
pub type Files = Vec<(String, Vec<u8>)>;

#[derive(Clone, Debug)]
pub struct Change {
    /// The loop's lines.
    pub(crate) lines: Edit,
    /// Of a new index.
    declaration: Option<Edit>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Edit {
    pub span: Span,
    text: Vec<u8>,
}

impl Change {
    /// Replaces a loop by what `write` writes.
    pub(crate) fn new(target: Loop, write: impl FnOnce(&mut Writer)) -> Change {
        let mut writer = Writer::new(target);
        writer.remnants(target.opener);
        write(&mut writer);
        if let Some(number) = target.shared_label() {
            writer.label(number);
        }
        let whole =
            Span { end: target.unit.statements[target.closer()].span.end, ..target.stmt.span };
        Change {
            lines: Edit { span: whole_lines(target, whole), text: writer.text },
            declaration: None,
        }
    }

    /// Also declares a new index, wide enough for the loop's own.
    pub(crate) fn declaring(self, target: Loop, name: &str) -> Checked<Change> {
        let statements = &target.unit.statements;
        let is_early = |class| {
            matches!(
                class,
                Class::Header | Class::Declaration | Class::Data | Class::Format | Class::Other
            )
        };
        let first_late =
            statements.iter().take_while(|statement| is_early(statement.class)).count();
        let is_implicit = |at: &usize| {
            statements[*at].class == Class::Header || statements[*at].text.starts_with(b"implicit")
        };
        let earliest = (0..first_late).rfind(is_implicit).map_or(0, |at| at + 1);
        let lines = |at: usize| {
            let span = statements.get(at)?.span;
            (span.file == target.stmt.span.file).then(|| whole_lines(target, span))
        };
        // Between two statements, on either side of an `include` line but not of a `;`.
        let before = |at: usize| match (at.checked_sub(1).and_then(lines), lines(at)) {
            (Some(previous), Some(next)) if previous.end > next.start => None,
            (Some(previous), _) => Some(previous.end),
            (None, next) => Some(next?.start),
        };
        let Some(start) = (earliest..=first_late).rev().find_map(before) else {
            return Err(target.misshapen("the unit has no line on which to declare a new index"));
        };
        let mut writer = Writer::new(target);
        writer.align_with(first_late.saturating_sub(1));
        writer.line(&format!(
            "integer{} {name}",
            if target.range.first.ty == Type::LONG { "*8" } else { "" }
        ));
        let span = Span { file: target.stmt.span.file, start, end: start };
        Ok(Change { declaration: Some(Edit { span, text: writer.text }), ..self })
    }

    /// The lines that take the loop's place.
    pub fn text(&self) -> &[u8] {
        &self.lines.text
    }

    pub(crate) fn overlaps(&self, other: &Change) -> bool {
        let (a, b) = (self.lines.span, other.lines.span);
        a.file == b.file && a.start < b.end && b.start < a.end
    }
}

/// With the last line feed; the unit's `end` follows, so there is one.
fn whole_lines(target: Loop, span: Span) -> Span {
    let lines = lines_of(&target.subject.sources.files[span.file as usize].bytes, span);
    Span { start: lines.start as u32, end: lines.end as u32 + 1, ..span }
}

pub struct Applied {
    /// Every file that was compiled, changed or not.
    pub files: Files,
    /// Where the new lines of each change are.
    pub(crate) spans: Vec<Span>,
}

/// The changes are to loops that do not overlap.
pub fn apply(subject: &Subject, changes: &[&Change]) -> Applied {
    let mut edits: Vec<_> = changes
        .iter()
        .flat_map(|change| change.declaration.iter().chain([&change.lines]))
        .collect();
    edits.sort();
    edits.dedup();
    let (mut files, mut moved) = (Files::new(), std::collections::HashMap::new());
    for (number, file) in (0..).zip(&subject.sources.files) {
        if subject.files.contains(&file.name) {
            let (mut text, mut copied) = (Vec::new(), 0);
            for edit in edits.iter().filter(|edit| edit.span.file == number) {
                text.extend(&file.bytes[copied..edit.span.start as usize]);
                let start = text.len() as u32;
                text.extend(&edit.text);
                moved.insert(edit.span, Span { start, end: text.len() as u32, ..edit.span });
                copied = edit.span.end as usize;
            }
            text.extend(&file.bytes[copied..]);
            files.push((file.name.clone(), text));
        }
    }
    Applied { files, spans: changes.iter().map(|change| moved[&change.lines.span]).collect() }
}
