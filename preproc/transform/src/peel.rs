//! Loop peeling: the first or the last iteration is written out by itself.

use crate::formula::{Control, literal, sum};
use crate::legality::first_jump;
use crate::loops::Loop;
use crate::writer::Writer;
use crate::{Change, Checked};
use adetran_analysis::Dataflow;
use adetran_ir::{Range, StmtKind};

#[derive(Clone, Copy, PartialEq)]
pub enum End {
    First,
    Last,
}

pub fn peel(target: Loop) -> Checked {
    if let Some(jump) = first_jump(target.body) {
        return Err(target.refusal("a body with a jump cannot be written twice", jump, "this one"));
    }
    let control = target.control()?;
    let step =
        control.literal_step().ok_or_else(|| target.misshapen("peeling needs a literal step"))?;
    let end = freeing_end(&target).unwrap_or(End::First);
    let (value, rest) = match end {
        End::First => (
            &control.first,
            Control { first: sum(&[(1, &control.first)], step), ..control.clone() },
        ),
        End::Last => {
            (&control.last, Control { last: sum(&[(1, &control.last)], -step), ..control.clone() })
        }
    };
    let iteration = |writer: &mut Writer| {
        writer.keeps_labels = false;
        writer.line(&format!("{} = {value}", control.index));
        writer.body(target.opener);
        writer.keeps_labels = true;
    };
    let bounds = literal(&control.first).zip(literal(&control.last));
    let peeled = |writer: &mut Writer| {
        if bounds.is_some_and(|(first, last)| (last - first) * step.signum() >= 0) {
            return iteration(writer);
        }
        let within = if step > 0 { ".le." } else { ".ge." };
        writer.nested(
            &format!("if ({} {within} {}) then", control.first, control.last),
            "endif",
            iteration,
        );
    };
    Ok(Change::new(target, |writer| {
        if end == End::First {
            peeled(writer);
        }
        writer.do_loop(&rest, |writer| writer.body(target.opener));
        if end == End::Last {
            peeled(writer);
        }
    }))
}

/// The iteration without which a serial loop is parallel.
pub fn freeing_end(target: &Loop) -> Option<End> {
    let Range { first, last, step, .. } = target.range.clone();
    let is_parallel = |range: Range| {
        let rest = [StmtKind::Do(range, target.body.to_vec()).at(target.stmt.span)];
        let is_live = |var| target.flow.live_after(target.stmt, var);
        Dataflow::new(target.subject.program, &target.subject.summaries, &rest, is_live)
            .verdict(&rest[0])
            .is_ok()
    };
    // With a longer step, the last iteration need not be at the bound.
    let ends_at_bound = matches!(target.control().ok()?.literal_step(), Some(1 | -1));
    if is_parallel(Range { first: first + step.clone(), ..target.range.clone() }) {
        Some(End::First)
    } else {
        (ends_at_bound && is_parallel(Range { last: last - step, ..target.range.clone() }))
            .then_some(End::Last)
    }
}
