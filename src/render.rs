//! Diagnostics as text, for people and for tools.

use adetran_ir::{Diagnostic, Severity, Sources, Span};
use annotate_snippets::{Annotation, AnnotationKind, Level, Renderer, Snippet};
use serde_json::{Value, json};

pub fn human(diagnostic: &Diagnostic, sources: &Sources, colour: bool) -> String {
    let level = if diagnostic.severity == Severity::Error { Level::ERROR } else { Level::WARNING };
    let mut places: Vec<_> =
        diagnostic.labels.iter().map(|(span, text)| (*span, Some(text.as_str()))).collect();
    // What the compiler made up has no place in the source.
    places.retain(|(span, _)| *span != Span::default());
    if places.iter().all(|(span, _)| *span != diagnostic.span) {
        places.push((diagnostic.span, None));
    }
    places.sort_by_key(|(span, _)| (span.file != diagnostic.span.file, *span));
    let snippets = places
        .chunk_by(|a, b| a.0.file == b.0.file)
        .map(|places| snippet(places, diagnostic.span, sources));
    let help = diagnostic.help.as_ref().map(|help| Level::HELP.message(help));
    let group = level
        .primary_title(&diagnostic.message)
        .id(diagnostic.code.name)
        .elements(snippets)
        .elements(help);
    if colour { Renderer::styled() } else { Renderer::plain() }.render(&[group])
}

/// The lines of one file from the first of `places` to the last.
fn snippet<'a>(
    places: &[(Span, Option<&'a str>)],
    primary: Span,
    sources: &'a Sources,
) -> Snippet<'a, Annotation<'a>> {
    let first = sources.place(places[0].0);
    let start = (places[0].0.start + 1 - first.column) as usize;
    let bytes = &sources.files[places[0].0.file as usize].bytes[start..];
    let last = places.iter().map(|(span, _)| span.end as usize - start).max().unwrap_or(0);
    let end = last + bytes[last..].iter().take_while(|byte| !b"\r\n".contains(byte)).count();
    let text = readable(&bytes[..end]);
    let offset = |at: u32| readable(&bytes[..at as usize - start]).len();
    let annotations: Vec<_> = places
        .iter()
        .map(|&(span, label)| {
            let kind =
                if span == primary { AnnotationKind::Primary } else { AnnotationKind::Context };
            kind.span(
                text.floor_char_boundary(offset(span.start))
                    ..text.floor_char_boundary(offset(span.end)),
            )
            .label(label)
        })
        .collect();
    Snippet::source(text).path(first.file).line_start(first.line as usize).annotations(annotations)
}

fn readable(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).replace("\r\n", "\n").replace('\r', "\n")
}

/// One line.
pub fn json(diagnostic: &Diagnostic, sources: &Sources) -> String {
    let located = |span: Span, message: &str| {
        let (start, end) = (sources.place(span), sources.place(Span { start: span.end, ..span }));
        json!({
            "file": start.file, "line": start.line, "column": start.column,
            "end_line": end.line, "end_column": end.column, "message": message,
        })
    };
    let mut object = located(diagnostic.span, &diagnostic.message);
    object["severity"] =
        if diagnostic.severity == Severity::Error { "error" } else { "warning" }.into();
    object["code"] = diagnostic.code.name.into();
    object["labels"] =
        diagnostic.labels.iter().map(|(span, text)| located(*span, text)).collect::<Value>();
    object["help"] = diagnostic.help.clone().into();
    object.to_string()
}
