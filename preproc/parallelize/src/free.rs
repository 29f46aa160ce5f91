//! Transforms the nests that have no parallel loop, and converts again if that frees one.

use crate::{Conversion, Options, convert};
use adetran_front::{Compilation, Outline};
use adetran_ir::{Program, Sources, Span};
use adetran_transform::{Subject, free_loops};

/// A transformation has to let this many times as many statements run at once.
const LEAST_GAIN: f64 = 1.5;

/// The verdicts stay those of the loops as the user wrote them.
pub fn free(
    program: &Program,
    sources: &Sources,
    outline: &Outline,
    options: &Options,
    mut direct: Conversion,
) -> Conversion {
    let is_stuck =
        |span: Span| direct.verdicts.iter().any(|verdict| verdict.span == span && verdict.is_stuck);
    if !direct.verdicts.iter().any(|verdict| verdict.is_stuck) {
        return direct;
    }
    let subject =
        Subject::new(program, sources, outline, options.files.clone(), options.line_length);
    let freed = free_loops(&subject, options.recompile, |remedy| {
        is_stuck(remedy.at) && remedy.after.average() >= LEAST_GAIN * remedy.before.average()
    });
    if freed.applied.is_empty() {
        return direct;
    }
    let Compilation { program: Some(program), sources: changed, outline, .. } =
        (options.recompile)(freed.files)
    else {
        return direct;
    };
    let converted =
        |conversion: &Conversion| conversion.verdicts.iter().filter(|own| own.converted).count();
    let again =
        convert(&program, &changed, &outline, options, &|span| old_line(sources, &changed, span));
    if let Some(again) = again.ok().filter(|again| converted(again) > converted(&direct)) {
        direct.text = again.text;
        for (span, transformation) in freed.applied {
            for verdict in direct.verdicts.iter_mut().filter(|verdict| verdict.span == span) {
                verdict.reason += &format!("; `{}` was applied to free it", transformation.verb());
            }
        }
    }
    direct
}

/// The nearest line of the old text that reads as the line of a place in the new one.
fn old_line(old: &Sources, new: &Sources, span: Span) -> u32 {
    fn lines(sources: &Sources, span: Span) -> impl Iterator<Item = (u32, &[u8])> {
        (1..).zip(
            sources.files[span.file as usize]
                .bytes
                .split(|byte| *byte == b'\n')
                .map(<[u8]>::trim_ascii),
        )
    }
    let line = new.place(span).line;
    let text = lines(new, span).find(|(number, _)| *number == line).map(|(_, text)| text);
    let alike =
        lines(old, span).filter(|(_, other)| Some(*other) == text).map(|(number, _)| number);
    alike.min_by_key(|number| number.abs_diff(line)).unwrap_or(line)
}
