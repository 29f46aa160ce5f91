//! A first-order linear recurrence: each trip takes the value before it to `scale * value + shift`.
//!
//! Sums and products are the cases without a scale or without a shift. The maps of a group are composed by
//! halves, which is the distributive law applied by bisection.

use super::tree::{Size, Tree};
use super::{Group, later};
use crate::build::{assign, set, substituted};
use crate::usage;
use adetran_analysis::Affine;
use adetran_ir::{Expr, ExprKind, Op, Program, Range, Ref, Stmt, StmtKind, Type, each_stmt};

/// The tree may take this many times the operations of the trips that it replaces.
const MOST_GROWTH: i64 = 3;
/// What a processor starts in one cycle.
const OPERATIONS_A_CYCLE: i64 = 2;

/// A missing scale is one, and a missing shift zero.
#[derive(Clone, Default)]
struct Map {
    scale: Option<Expr>,
    shift: Option<Expr>,
    /// From the old value to the new, as written.
    cycles: i64,
    height: i64,
}

struct Recurrence {
    position: usize,
    target: Ref,
    previous: Expr,
    map: Map,
    written: Size,
}

pub fn group(
    program: &mut Program,
    range: &Range,
    body: &[Stmt],
    reassociate: bool,
) -> Option<Group> {
    let found = (0..body.len()).filter_map(|position| recurrence(program, range, body, position));
    let found = found
        .filter(|found| found.previous.ty.is_integer() || reassociate)
        .max_by_key(|found| found.map.cycles)?;
    let Recurrence { position, target, previous, map, written } = found;
    let others = [&body[..position], &body[position + 1..]].concat();
    // A total that nothing else reads needs only the end of each group, so its groups can be longer.
    let needs_each = !target.subscripts.is_empty()
        || usage::read(&others).iter().any(|var| program.overlap(*var, target.var));
    let trips = if needs_each { 4 } else { 8 };

    let span = body[position].span;
    let mut tree = Tree::new(program, span);
    let mut leaf = |ahead| {
        let mut part = |value: &Option<Expr>| {
            value.as_ref().map(|value| tree.node(later(tree.program, range, value, ahead)))
        };
        Map { scale: part(&map.scale), shift: part(&map.shift), ..Map::default() }
    };
    let leaves: Vec<_> = (0..trips).map(&mut leaf).collect();
    let (whole, start) = (compose(&mut tree, &leaves), tree.node(previous));
    let mut values = Vec::new();
    if needs_each {
        add_inner_values(&mut tree, &whole, &start, &mut values);
    }
    values.push(apply(&mut tree, &whole.map, &start));
    let Tree { mut stmts, size: after, .. } = tree;

    let before = Size {
        height: written.height + (trips - 1) * map.height,
        operations: trips * written.operations,
    };
    let mut other_operations = 0;
    each_stmt(&others, &mut |stmt| match &stmt.kind {
        StmtKind::Assign(_, value) | StmtKind::If(value, ..) => {
            other_operations += 1 + Size::of(value, &Default::default()).operations
        }
        _ => {}
    });
    let busy_cycles = (after.operations + trips * (1 + other_operations)) / OPERATIONS_A_CYCLE;
    if 4 * trips * map.cycles < 5 * busy_cycles
        || after.operations > MOST_GROWTH * before.operations
    {
        return None;
    }

    let skipped = trips as usize - values.len();
    for trip in 0..trips as usize {
        stmts.extend_from_slice(&body[..position]);
        stmts.extend(
            trip.checked_sub(skipped)
                .map(|value| assign(target.clone(), values[value].clone(), span)),
        );
        stmts.extend_from_slice(&body[position + 1..]);
        stmts.push(set(
            program,
            range.var,
            Expr::variable(range.var, program) + range.step.clone(),
            span,
        ));
    }
    Some(Group { trips, body: stmts, before, after })
}

fn recurrence(
    program: &Program,
    range: &Range,
    body: &[Stmt],
    position: usize,
) -> Option<Recurrence> {
    let StmtKind::Assign(target, value) = &body[position].kind else { return None };
    let mut value = value.clone();
    // Scalars set just before stand for their values.
    for stmt in body[..position].iter().rev() {
        match &stmt.kind {
            StmtKind::Assign(scalar, definition)
                if scalar.subscripts.is_empty()
                    && definition.ty != Type::Character
                    && Size::of(&value, &Default::default()).operations < 64 =>
            {
                value = substituted(&value, scalar.var, definition);
            }
            _ => break,
        }
    }
    let written = usage::written(&[&body[..position], &body[position + 1..]].concat());
    let is_written = |var| written.iter().any(|other| program.overlap(var, *other));
    let own = target.clone().load(program);
    let previous = later(program, range, &own, -1);
    let moves =
        |subscript: &Expr| Affine::of(subscript).is_some_and(|sum| sum.coefficient(range.var) != 0);
    let is_simple =
        |subscript: &Expr| Affine::of(subscript).is_some() && !subscript.mentions(is_written);
    let fits = matches!(own.ty, Type::Integer(_) | Type::Real(_) | Type::Complex(_))
        && !is_written(target.var)
        && target.subscripts.iter().all(is_simple)
        && (previous == own || target.subscripts.iter().any(moves));
    // The coefficients are computed ahead, so they may use nothing that earlier trips write.
    let is_ahead = |part: &Expr| {
        !part.mentions(is_written)
            && !part.any(&mut |load| matches!(&load.kind, ExprKind::Load(place) if program.overlap(place.var, target.var) && (*load != own || own == previous)))
    };
    let map = linear(&value, &previous, &is_ahead).filter(|_| fits)?;
    Some(Recurrence {
        position,
        target: target.clone(),
        written: Size::of(&value, &Default::default()),
        previous,
        map,
    })
}

/// The value as a map of `previous`, which it names once.
fn linear(value: &Expr, previous: &Expr, is_ahead: &dyn Fn(&Expr) -> bool) -> Option<Map> {
    if value == previous {
        return Some(Map::default());
    }
    let ExprKind::Apply(op, operands) = &value.kind else { return None };
    let side = operands.iter().position(|operand| !is_ahead(operand))?;
    let inner = linear(&operands[side], previous, is_ahead)?;
    let Map { scale, shift, .. } = inner.clone();
    let ty = value.ty;
    let negated = |value: Expr| Expr::apply(Op::Negate, vec![value], ty);
    let one = || Expr::number(1, ty);
    let other = || operands.get(1 - side.min(1)).filter(|other| is_ahead(other)).cloned();
    let (scale, shift) = match (op, side) {
        (Op::Negate, _) => (Some(negated(scale.unwrap_or_else(one))), shift.map(negated)),
        (Op::Add, _) => {
            (scale, Some(shift.into_iter().fold(other()?, |other, shift| shift + other)))
        }
        (Op::Subtract, 0) => {
            (scale, Some(shift.into_iter().fold(negated(other()?), |other, shift| shift + other)))
        }
        (Op::Subtract, _) => (
            Some(negated(scale.unwrap_or_else(one))),
            Some(shift.into_iter().fold(other()?, |other, shift| other - shift)),
        ),
        (Op::Multiply, _) => {
            (Some(times(other()?, scale)), shift.zip(other()).map(|(shift, other)| shift * other))
        }
        (Op::Divide, 0) if ty.is_floating() => (
            Some(scale.unwrap_or_else(one) / other()?),
            shift.zip(other()).map(|(shift, other)| shift / other),
        ),
        _ => return None,
    };
    let cycles = match op {
        Op::Divide => 13,
        Op::Multiply => 3,
        Op::Add | Op::Subtract if ty.is_floating() => 3,
        _ => 1,
    };
    Some(Map {
        scale,
        shift,
        cycles: inner.cycles + cycles,
        height: inner.height + i64::from(*op != Op::Negate),
    })
}

fn times(value: Expr, scale: Option<Expr>) -> Expr {
    let minus_one = Expr::apply(Op::Negate, vec![Expr::number(1, value.ty)], value.ty);
    match scale {
        Some(scale) if scale == minus_one => Expr::apply(Op::Negate, vec![value], scale.ty),
        Some(scale) => scale * value,
        None => value,
    }
}

/// The map of some trips, and those of their two halves.
struct Composed {
    map: Map,
    halves: Option<Box<[Composed; 2]>>,
}

fn compose(tree: &mut Tree, maps: &[Map]) -> Composed {
    let (early, late) = maps.split_at(maps.len() / 2);
    if early.is_empty() {
        return Composed { map: late[0].clone(), halves: None };
    }
    let halves = [compose(tree, early), compose(tree, late)];
    let [early, late] = [&halves[0].map, &halves[1].map];
    let scale = early.scale.clone().map(|scale| tree.node(times(scale, late.scale.clone())));
    let shift = early.shift.as_ref().map(|shift| apply(tree, late, shift));
    Composed { map: Map { scale, shift, ..Map::default() }, halves: Some(Box::new(halves)) }
}

fn apply(tree: &mut Tree, map: &Map, value: &Expr) -> Expr {
    tree.node(
        map.shift
            .iter()
            .cloned()
            .fold(times(value.clone(), map.scale.clone()), |scaled, shift| scaled + shift),
    )
}

/// Adds the value after each trip but the last.
fn add_inner_values(tree: &mut Tree, trips: &Composed, start: &Expr, values: &mut Vec<Expr>) {
    if let Some([early, late]) = trips.halves.as_deref() {
        let middle = apply(tree, &early.map, start);
        add_inner_values(tree, early, start, values);
        values.push(middle.clone());
        add_inner_values(tree, late, &middle, values);
    }
}
