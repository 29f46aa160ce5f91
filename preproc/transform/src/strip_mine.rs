//! Strip mining. It keeps the order of the iterations, and frees a strip that no dependence fits into.

use crate::formula::{Control, sum};
use crate::loops::Loop;
use crate::{Change, Checked};

pub fn strip_mine(target: Loop, length: Option<u16>) -> Checked {
    let control = target.control()?;
    let step = control
        .literal_step()
        .ok_or_else(|| target.misshapen("strip mining needs a literal step"))?;
    let length = i64::from(length.map_or_else(|| shortest_distance(&target), Ok)?);
    let strip = target.fresh_name("strip");
    let strips =
        Control { index: strip.clone(), step: (length * step).to_string(), ..control.clone() };
    let end = sum(&[(1, &strip)], (length - 1) * step);
    let last = target.extreme(if step > 0 { "min" } else { "max" }, &end, &control.last)?;
    let within = Control { first: strip.clone(), last, ..control };
    let change = Change::new(target, |writer| {
        writer.do_loop(&strips, |writer| {
            writer.do_loop(&within, |writer| writer.body(target.opener))
        });
    });
    change.declaring(target, &strip)
}

fn shortest_distance(target: &Loop) -> Checked<u16> {
    let dependences = target.binding_dependences(target);
    let carried = dependences.iter().filter(|dependence| dependence.carrier() == Some(0));
    let error = match carried.min_by_key(|dependence| dependence.distances[0].first) {
        Some(shortest) if shortest.distances[0].first > 1 => {
            return Ok(shortest.distances[0].first.try_into().unwrap_or(u16::MAX));
        }
        Some(shortest) => target.blocked_by("no strip is free of", shortest),
        None => {
            target.misshapen("the loop carries no dependence that would give the length of a strip")
        }
    };
    Err(error.help("`--length N` makes strips all the same").into())
}
