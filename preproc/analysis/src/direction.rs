//! The direction of a block: the axis that its indices leave free in every reference to a segment array.

use crate::codes::{MARK_ON_SERIAL, MIXED_REGIONS, NOT_LOCAL, RANGE_COUNT};
use adetran_ir::{
    Block, Diagnostic, Direction, Expr, ExprKind, Op, Operand, Program, Ref, Span, Stmt, VarId,
    View, each_operand,
};

const TABLE_HINT: &str =
    "; if this array is meant as a replicated table, declare it with two lists, as in `t(n)(m)`";

/// Fills in the direction. A test's range along the segments moves into its body.
pub fn direct(program: &Program, block: &mut Block, span: Span) -> Result<(), Box<Diagnostic>> {
    let mut references = Vec::new();
    each_operand(&block.body, &mut |operand| {
        if let Operand::Place(place, _) = operand
            && program[place.var].is_segment_array()
        {
            references.push(*place);
        }
    });
    references.sort_by_key(|place| place.span);
    let Some(first) = references.first() else { return Ok(()) };
    let region = program[first.var].region.clone().unwrap_or_default();
    let (rank, name) = (region.len(), &program[first.var].name);
    if let Some(other) = references
        .iter()
        .find(|other| program[other.var].region.as_ref().map(Vec::len) != Some(rank))
    {
        let message =
            format!("`{}` and `{name}` have regions of different ranks", program[other.var].name);
        let error = Diagnostic::error(MIXED_REGIONS, other.span, message)
            .label(first.span, format!("in a {rank}-D region"));
        return Err(error.help("use them in separate blocks").into());
    }
    let count = block.ranges.len();
    if count + 1 != rank && !(block.is_test && count == rank) {
        let ranges = ["one range", "two ranges"][usize::from(rank > 2)];
        let message = format!(
            "in a {rank}-D region a block over segment arrays has {ranges}, and this one has {count}"
        );
        let error = Diagnostic::error(RANGE_COUNT, span, message)
            .label(first.span, format!("`{name}` is a segment array"));
        return Err(error.help(format!("give the block a range for every axis but one, and loop along that one with `do`{TABLE_HINT}")).into());
    }
    let indices: Vec<_> = block.ranges.iter().map(|range| range.var).collect();
    let choice = choose(program, &references, &indices, rank)?;
    if let Some(serial) = choice.serial_range {
        let range = block.ranges.remove(serial);
        block.body = Stmt::nest([range], std::mem::take(&mut block.body), span);
    }
    block.direction = Some(Direction { axis: choice.axis, range_axes: choice.range_axes, region });
    Ok(())
}

#[derive(Clone)]
struct Choice {
    axis: usize,
    /// The range of a test that runs along the segments.
    serial_range: Option<usize>,
    /// The other ranges' indices and axes.
    indices: Vec<VarId>,
    range_axes: Vec<usize>,
}

impl Choice {
    fn fits(&self, place: &Ref) -> bool {
        let mut pairs = self.indices.iter().zip(&self.range_axes);
        pairs.all(|(index, axis)| place.subscripts.get(*axis).and_then(bare_index) == Some(*index))
    }

    fn fits_marks(&self, place: &Ref) -> bool {
        self.range_axes.iter().fold(place.marks, |marks, axis| marks & !(1 << axis)) == 0
    }
}

/// The index, if a subscript is nothing else.
pub fn bare_index(subscript: &Expr) -> Option<VarId> {
    match &subscript.kind {
        ExprKind::Apply(Op::InBounds(_) | Op::Convert, operands) => bare_index(&operands[0]),
        _ => subscript.as_variable(),
    }
}

/// Every way to lay the indices along the axes, those with segments along x first.
fn choices(indices: &[VarId], rank: usize) -> Vec<Choice> {
    let serial_ranges: Vec<_> =
        if indices.len() == rank { (0..rank).map(Some).collect() } else { vec![None] };
    let mut choices = Vec::new();
    for axis in 0..rank {
        for &serial_range in &serial_ranges {
            let parallel = (0..indices.len()).filter(|range| Some(*range) != serial_range);
            let indices: Vec<_> = parallel.map(|range| indices[range]).collect();
            let ascending: Vec<_> = (0..rank).filter(|other| *other != axis).collect();
            let descending = ascending.iter().rev().copied().collect();
            for range_axes in [ascending, descending] {
                choices.push(Choice { axis, serial_range, indices: indices.clone(), range_axes });
            }
        }
    }
    choices
}

fn choose(
    program: &Program,
    references: &[&Ref],
    indices: &[VarId],
    rank: usize,
) -> Result<Choice, Box<Diagnostic>> {
    let all = choices(indices, rank);
    let fits = |choice: &Choice, place: &Ref| choice.fits(place) && choice.fits_marks(place);
    if let Some(choice) =
        all.iter().find(|choice| references.iter().all(|place| fits(choice, place)))
    {
        return Ok(choice.clone());
    }
    // Blame the first reference that departs from the direction that suits most, and the earliest.
    let score = |choice: &&Choice| {
        let misfits: Vec<_> = references
            .iter()
            .map(|place| (!choice.fits(place), !choice.fits_marks(place)))
            .collect();
        (misfits.iter().filter(|(misfit, _)| *misfit).count(), misfits)
    };
    let best = all.iter().min_by_key(score).unwrap_or(&all[0]);
    let culprit = references.iter().find(|place| !fits(best, place)).unwrap_or(&references[0]);
    let (name, direction) = (&program[culprit.var].name, View::Along(best.axis));
    if best.fits(culprit) {
        let message = format!("a slash marks a subscript of `{name}` that is not parallel");
        let error = Diagnostic::error(MARK_ON_SERIAL, culprit.span, message);
        return Err(error
            .label(culprit.span, format!("the block's segments run along {direction}"))
            .help("mark only the block's indices, or nothing")
            .into());
    }
    let mut pattern = vec!["*"; rank];
    best.indices
        .iter()
        .zip(&best.range_axes)
        .for_each(|(index, axis)| pattern[*axis] = &program[*index].name);
    let message = format!("this reference to `{name}` reaches outside the segment");
    let mut error = Diagnostic::error(NOT_LOCAL, culprit.span, message);
    if let Some(model) = references.iter().find(|place| best.fits(place)) {
        error = error.label(
            culprit.span,
            format!("expected `{name}({})`, with any subscript for `*`", pattern.join(",")),
        );
        error = error.label(model.span, format!("this makes the segments run along {direction}"));
    } else {
        error =
            error.label(culprit.span, "each of the block's indices must be a subscript by itself");
    }
    let help = "read across segments in a block of another direction, or copy the elements to replicated data with `pcast`";
    Err(error.help(format!("{help}{}", if rank == 2 { TABLE_HINT } else { "" })).into())
}
