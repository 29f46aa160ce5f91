//! The elements that a statement in a kernel touches, for deciding what may move past what.

use crate::usage::Variables;
use adetran_analysis::Bounds;
use adetran_ir::{Access, Operand, Ref, Section, Stmt, StmtKind};

pub struct Touch {
    pub place: Ref,
    pub writes: bool,
    pub elements: Section,
}

impl Touch {
    pub fn meets(&self, other: &Touch) -> bool {
        self.place.var == other.place.var
            && self.elements.iter().zip(&other.elements).all(|(a, b)| !a.intersect(*b).is_empty())
    }
}

pub fn touches(stmt: &Stmt, bounds: &Bounds, ignored: &Variables) -> Vec<Touch> {
    let mut found = Vec::new();
    let mut add = |place: &Ref, access: Access| {
        if !ignored.contains(&place.var) {
            let elements = place.subscripts.iter().map(|subscript| bounds.of(subscript)).collect();
            found.push(Touch { place: place.clone(), writes: access != Access::Read, elements });
        }
    };
    stmt.operands(&mut |operand| {
        operand.walk(&mut |operand| match operand {
            Operand::Place(place, access) => add(place, *access),
            Operand::Index(var) => add(&Ref::whole(**var), Access::Write),
            Operand::Value(_) => {}
        })
    });
    let inner =
        if let StmtKind::Do(range, _) = &stmt.kind { &bounds.within(range) } else { bounds };
    found.extend(stmt.bodies().flatten().flat_map(|stmt| touches(stmt, inner, ignored)));
    found
}

/// The pairs whose order matters.
pub fn conflicts<'t>(
    a: &'t [Touch],
    b: &'t [Touch],
) -> impl Iterator<Item = (&'t Touch, &'t Touch)> {
    a.iter()
        .flat_map(move |a| b.iter().map(move |b| (a, b)))
        .filter(|(a, b)| (a.writes || b.writes) && a.meets(b))
}

pub fn commute(a: &[Touch], b: &[Touch]) -> bool {
    conflicts(a, b).next().is_none()
}
