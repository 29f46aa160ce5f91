//! Chooses the points that a kernel deals out to workers, and gives each a slot for its partial results.
//!
//! Points and slots depend on the trip counts alone, which is what keeps rounding the same on any number of workers.

use crate::build::{max, min, named, new_range, set};
use adetran_ir::{
    Block, Direction, Expr, Interval, Op, Program, Range, Span, Stmt, StmtKind, Type,
};

/// Enough chunks to balance uneven iterations over many workers.
const MOST_CHUNKS: u64 = 1024;
/// An outermost range this long is dealt out alone, and the others stay loops.
const LONG_RANGE: i64 = 32;
/// The partial results of one block take about this much at most.
const PARTIAL_BYTES: u64 = 1 << 26;

pub struct Deal {
    pub direction: Option<Direction>,
    /// The slot of the current point, and the bounds of all slots.
    pub slot: Vec<Expr>,
    pub slots: Vec<Interval>,
    /// Through the points in sequential order, and the slot that they stand at.
    in_order: Vec<Range>,
    pub slot_in_order: Vec<Expr>,
    points: Points,
    before: Vec<Stmt>,
    span: Span,
}

enum Points {
    /// `strips` cut the ranges where there may be more segments than slots; `open_strip` bounds the current one.
    Segments { ranges: Vec<Range>, strips: Vec<Range>, open_strip: Vec<Stmt> },
    /// `iterations` runs through one chunk, and `indices` decodes an iteration.
    Chunks { chunks: Range, iterations: Box<Range>, indices: Vec<Stmt>, inner: Vec<Range> },
}

impl Deal {
    /// `partial_bytes` is the size of one point's partial results.
    pub fn new(
        program: &mut Program,
        block: &Block,
        ranges: &[Range],
        partial_bytes: u64,
        span: Span,
    ) -> Deal {
        let room = (PARTIAL_BYTES / partial_bytes.max(1)).max(2);
        let mut before = Vec::new();
        let (points, slots): (Points, Vec<Slots>) = match &block.direction {
            Some(direction) => {
                segments(program, direction, ranges, (partial_bytes > 0).then_some(room), span)
            }
            None => chunks(program, ranges, room.min(MOST_CHUNKS), &mut before, span),
        };
        let count =
            |slots: &Slots| new_range(program, "slot", Expr::integer(0), slots.used.clone() - 1);
        let (in_order, slot_in_order) = slots.iter().map(count).unzip();
        Deal {
            direction: block.direction.clone().map(|mut direction| {
                direction.range_axes.sort();
                direction
            }),
            slot: slots.iter().map(|slots| slots.current.clone()).collect(),
            slots: slots.iter().map(|slots| Interval::new(0, slots.most as i64 - 1)).collect(),
            in_order,
            slot_in_order,
            points,
            before,
            span,
        }
        .by_axis(block)
    }

    fn by_axis(mut self, block: &Block) -> Deal {
        if let (Points::Segments { ranges, .. }, Some(direction)) =
            (&mut self.points, &block.direction)
            && !direction.range_axes.is_sorted()
        {
            ranges.reverse();
        }
        self
    }

    pub fn kernel_ranges(&self) -> Vec<Range> {
        match &self.points {
            Points::Segments { ranges, .. } => ranges.clone(),
            Points::Chunks { chunks, .. } => vec![chunks.clone()],
        }
    }

    /// The work of one point, given that of one segment.
    pub fn point(&self, segment: Vec<Stmt>) -> Vec<Stmt> {
        match &self.points {
            Points::Segments { .. } => segment,
            Points::Chunks { iterations, indices, inner, .. } => {
                let body =
                    [indices.clone(), Stmt::nest(inner.clone(), segment, self.span)].concat();
                vec![StmtKind::Do((**iterations).clone(), body).at(self.span)]
            }
        }
    }

    /// Runs the kernel, and then `combine` for each of its points.
    pub fn around(self, kernel: Stmt, combine: Vec<Stmt>) -> Vec<Stmt> {
        let combine = if combine.is_empty() {
            combine
        } else {
            Stmt::nest(self.in_order, combine, self.span)
        };
        let (strips, open) = match self.points {
            Points::Segments { strips, open_strip, .. } => (strips, open_strip),
            Points::Chunks { .. } => (Vec::new(), self.before),
        };
        Stmt::nest(strips, [open, vec![kernel], combine].concat(), self.span)
    }
}

/// One dimension of the slots.
struct Slots {
    current: Expr,
    used: Expr,
    most: u64,
}

/// `room` is how many slots there may be, if any are needed.
fn segments(
    program: &mut Program,
    direction: &Direction,
    ranges: &[Range],
    room: Option<u64>,
    span: Span,
) -> (Points, Vec<Slots>) {
    let (mut ranges, mut strips, mut open_strip, mut slots) =
        (ranges.to_vec(), Vec::new(), Vec::new(), Vec::new());
    if let Some(mut room) = room {
        let mut inner_is_whole = Expr::logical(true);
        for (range, axis) in ranges.iter_mut().zip(&direction.range_axes) {
            let trips = range.trips();
            let known = trips.as_integer().map(i64::unsigned_abs);
            let most = known.unwrap_or(direction.region[*axis].len()).clamp(1, room);
            room = (room / most).max(1);
            // Strips keep the sequential order only if they are one row high while a row is cut.
            let width = Expr::select(inner_is_whole, Expr::integer(most as i64), Expr::integer(1));
            inner_is_whole = Expr::binary(Op::LessEqual, trips.clone(), width.clone());
            if inner_is_whole.as_logical() != Some(true) {
                let (mut strip, skipped) =
                    new_range(program, "strip", Expr::integer(0), trips.clone() - 1);
                strip.step = width.clone().convert(skipped.ty);
                let index_at = |ordinal: Expr| {
                    (range.first.clone() + ordinal * range.step.clone()).convert(range.first.ty)
                };
                let (first, last) =
                    (index_at(skipped.clone()), index_at(min(skipped + width, trips) - 1));
                range.first = named(program, "first", first, &mut open_strip, span);
                range.last = named(program, "last", last, &mut open_strip, span);
                strips.push(strip);
            }
            let current =
                (Expr::variable(range.var, program) - range.first.clone()) / range.step.clone();
            slots.push(Slots { current, used: range.trips(), most });
        }
    }
    (Points::Segments { ranges, strips, open_strip }, slots)
}

fn chunks(
    program: &mut Program,
    ranges: &[Range],
    most: u64,
    before: &mut Vec<Stmt>,
    span: Span,
) -> (Points, Vec<Slots>) {
    let is_long =
        |range: &Range| range.trips().as_integer().is_some_and(|trips| trips >= LONG_RANGE);
    let (inner, dealt) = ranges.split_at(ranges.iter().rposition(is_long).unwrap_or(0));
    let total =
        dealt.iter().fold(Expr::number(1, Type::LONG), |total, range| total * range.trips());
    let total = named(program, "total", total, before, span);
    let size = max((total.clone() + (most as i64 - 1)) / most as i64, Expr::integer(1));
    let size = named(program, "size", size, before, span);
    let last_chunk = ((total.clone() + size.clone() - 1) / size.clone() - 1).convert(Type::INTEGER);
    let last_chunk = named(program, "last", last_chunk, before, span);
    let (chunks, chunk) = new_range(program, "chunk", Expr::integer(0), last_chunk.clone());
    let (start, end) = (chunk.clone() * size.clone(), min((chunk.clone() + 1) * size, total) - 1);

    let mut indices = Vec::new();
    let iterations = if let [range] = dealt {
        let index_at = |ordinal: Expr| {
            (range.first.clone() + ordinal * range.step.clone()).convert(range.first.ty)
        };
        Range { first: index_at(start), last: index_at(end), ..range.clone() }
    } else {
        let (iterations, mut rest) = new_range(program, "iteration", start, end);
        for range in dealt {
            let index = range.first.clone() + rest.clone() % range.trips() * range.step.clone();
            indices.push(set(program, range.var, index, span));
            rest = rest / range.trips();
        }
        iterations
    };
    let used = last_chunk + 1;
    let most = used.as_integer().map_or(most, |used| used.max(1).unsigned_abs());
    (
        Points::Chunks { chunks, iterations: Box::new(iterations), indices, inner: inner.to_vec() },
        vec![Slots { current: chunk, used, most }],
    )
}
