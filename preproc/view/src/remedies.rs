//! Words, code and a picture for each transformation that helps a loop.

use crate::model;
use crate::picture::picture;
use adetran_ir::Span;
use adetran_transform::{Recompile, Remedy, Subject, Transformation, each_remedy};
use std::collections::HashMap;

/// By the span of the DO statement.
pub type Remedies = HashMap<Span, Vec<model::Remedy>>;

pub fn by_loop(subject: &Subject, recompile: Recompile) -> Remedies {
    let mut remedies = Remedies::new();
    each_remedy(subject, recompile, &mut |remedy| {
        let (name, pattern) = pattern(remedy.transformation);
        let line = |span| remedy.changed.sources.place(span).line;
        let line_in_code = |span| (line(span) + 1).saturating_sub(line(remedy.lines));
        let place = subject.sources.place(remedy.at);
        remedies.entry(remedy.at).or_default().push(model::Remedy {
            name,
            pattern,
            gain: gain(remedy),
            command: format!(
                "adetran transform --line {} --apply {}",
                place.line,
                remedy.transformation.verb()
            ),
            code: crate::lines(remedy.change.text()),
            picture: picture(remedy.changed, &remedy.around, remedy.stmts, &line_in_code),
        });
    });
    remedies
}

fn pattern(transformation: Transformation) -> (&'static str, &'static str) {
    match transformation {
        Transformation::Distribute => (
            "distribution",
            "Only some statements have poles between iterations, so the others can have a loop of their own.",
        ),
        Transformation::Interchange => (
            "interchange",
            "One of the two loops can be left without poles, and does more good in the other's place.",
        ),
        Transformation::Skew => (
            "skewing",
            "Both loops have poles, but none joins two iterations on one diagonal wavefront.",
        ),
        Transformation::StripMine(_) => (
            "strip mining",
            "No pole is shorter than a strip, so the iterations of a strip are independent.",
        ),
        Transformation::Peel => {
            ("peeling", "Every pole between iterations touches one end of the loop.")
        }
    }
}

fn gain(&Remedy { before, after, .. }: &Remedy) -> String {
    if after.exceeds(before) {
        format!(
            "The statements that can run at once go from {:.1} to {:.1} on average.",
            before.average(),
            after.average()
        )
    } else {
        let (average, before, after) = (after.average(), before.starts, after.starts);
        format!(
            "{average:.1} statements still run at once, and the starts of a parallel loop go from {before:.0} to {after:.0}."
        )
    }
}
