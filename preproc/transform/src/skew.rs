//! Loop skewing with interchange: an outer loop over wavefronts, and an inner one along each.

use crate::formula::{Control, sum};
use crate::interchange::points_back;
use crate::loops::Loop;
use crate::{Change, Checked};

/// A steeper wavefront holds too few iterations to be of use.
const STEEPEST: u64 = 4;

pub fn skew(outer: Loop) -> Checked {
    let inner = outer.inner()?;
    outer.check_bounds_fixed(inner.range, None)?;
    outer.check_no_actions()?;
    let (rows, columns) = (outer.control()?, inner.control()?);
    let (Some(down @ (1 | -1)), Some(across @ (1 | -1))) =
        (rows.literal_step(), columns.literal_step())
    else {
        return Err(outer.misshapen("skewing needs steps of 1 or -1"));
    };
    let slope = slope(&outer, &inner)?;
    let wave = outer.fresh_name("wave");
    // wave = slope * row + column, with both counted in the direction of their loops.
    let wave_at = |row: &str, column: &str| sum(&[(slope * down, row), (across, column)], 0);
    let waves = Control {
        index: wave.clone(),
        first: wave_at(&rows.first, &columns.first),
        last: wave_at(&rows.last, &columns.last),
        step: "1".into(),
    };
    // Counting from the first row keeps the dividend from being negative wherever the result matters.
    let row_at = |column: &str, round_up: i64| {
        let ahead = sum(&[(1, &wave), (-1, &wave_at(&rows.first, column))], round_up);
        let ahead = if slope == 1 { ahead } else { format!("({ahead})/{slope}") };
        sum(&[(1, &rows.first), (down, &ahead)], 0)
    };
    let [later, earlier] = if down > 0 { ["max", "min"] } else { ["min", "max"] };
    let along = Control {
        first: outer.extreme(later, &rows.first, &row_at(&columns.last, slope - 1))?,
        last: outer.extreme(earlier, &rows.last, &row_at(&columns.first, 0))?,
        ..rows.clone()
    };
    let column = sum(&[(across, &wave), (-across * slope * down, &rows.index)], 0);
    let column = format!("{} = {column}", columns.index);
    Change::new(outer, |writer| writer.double_loop(&inner, [waves, along], Some(column)))
        .declaring(outer, &wave)
}

/// The least that sends every dependence to a later wavefront.
fn slope(outer: &Loop, inner: &Loop) -> Checked<i64> {
    let mut slope = 1;
    for dependence in outer.binding_dependences(inner).iter().filter(|found| points_back(found)) {
        let needed = match dependence.distances[..] {
            [rows, columns, ..] => {
                columns.first.unsigned_abs() / rows.first.unsigned_abs().max(1) + 1
            }
            _ => u64::MAX,
        };
        if needed > STEEPEST {
            return Err(outer.blocked_by("no useful wavefront keeps", dependence));
        }
        slope = slope.max(needed.cast_signed());
    }
    Ok(slope)
}
