//! Loop interchange, of rectangular and triangular nests.

use crate::formula::{Control, sum};
use crate::loops::Loop;
use crate::{Change, Checked};
use adetran_analysis::Dependence;

pub fn interchange(outer: Loop) -> Checked {
    let inner = outer.inner()?;
    outer.check_bounds_fixed(inner.range, Some(outer.range.var))?;
    outer.check_no_actions()?;
    if let Some(dependence) =
        outer.binding_dependences(&inner).iter().find(|found| points_back(found))
    {
        let error = outer.blocked_by("interchange would reverse", dependence);
        return Err(error
            .help("`skew` makes the two loops interchangeable if the distances are bounded")
            .into());
    }
    let controls = swapped(&outer, &inner)?;
    Ok(Change::new(outer, |writer| writer.double_loop(&inner, controls, None)))
}

/// Whether it goes to a later iteration of the outer loop and may go to an earlier one of the inner.
pub fn points_back(dependence: &Dependence) -> bool {
    dependence.carrier() == Some(0)
        && dependence.distances.get(1).is_none_or(|inner| inner.first < 0)
}

fn swapped(outer: &Loop, inner: &Loop) -> Checked<[Control; 2]> {
    let (rows, columns) = (outer.control()?, inner.control()?);
    let (mut new_outer, mut new_inner) = (columns.clone(), rows.clone());
    let has_index = |text: &str| {
        text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').any(|word| word == rows.index)
    };
    // For a bound `i + offset`, the offset.
    let offset = |bound: &str| {
        let offset = sum(&[(1, bound), (-1, &rows.index)], 0);
        if has_index(&offset) || rows.step != "1" || columns.step != "1" {
            let error = outer.misshapen(
                "the inner bounds vary with this loop in a way that cannot be turned round",
            );
            return Err(Box::new(
                error.help("with steps of 1, a bound may be the outer index plus a fixed offset"),
            ));
        }
        Ok(offset)
    };
    let varies = |bound: &adetran_ir::Expr| bound.mentions(|var| var == outer.range.var);
    if varies(&inner.range.first) || varies(&inner.range.step) {
        let offset = offset(&columns.first)?;
        new_outer.first = sum(&[(1, &rows.first), (1, &offset)], 0);
        new_inner.last =
            outer.extreme("min", &rows.last, &sum(&[(1, &columns.index), (-1, &offset)], 0))?;
    }
    if varies(&inner.range.last) {
        let offset = offset(&columns.last)?;
        new_outer.last = sum(&[(1, &rows.last), (1, &offset)], 0);
        new_inner.first =
            outer.extreme("max", &rows.first, &sum(&[(1, &columns.index), (-1, &offset)], 0))?;
    }
    Ok([new_outer, new_inner])
}
