//! Lays out COMMON blocks and EQUIVALENCE sets, as gfortran does.

use super::scope::{Role, Scope};
use super::{Checked, fail};
use crate::codes;
use crate::syntax::tree::{Entity, Name, Reference};
use adetran_ir::*;
use std::collections::HashMap;

/// `offset` bytes into `var`.
#[derive(Clone, Copy)]
struct Anchor {
    var: VarId,
    offset: i64,
    span: Span,
}

impl<'a> Scope<'a> {
    /// Appends members to a COMMON block. `ends` holds how much of each block this unit has described.
    pub fn lay_common(
        &mut self,
        block: &str,
        members: &'a [Entity],
        ends: &mut HashMap<AreaId, u64>,
    ) {
        self.each(members, |scope, member| {
            let var = scope.overlayable(&member.name)?;
            let super::Globals { program, common_blocks, .. } = &mut *scope.globals;
            if matches!(program[var].storage, Storage::Overlaid { .. }) {
                return fail(
                    codes::DUPLICATE,
                    member.name.span,
                    format!("{} is already in COMMON", member.name),
                );
            }
            let new_area = || program.areas.push(Area { common: Some(block.to_owned()), bytes: 0 });
            let area = *common_blocks.entry(block.to_owned()).or_insert_with(new_area);
            let end = ends.entry(area).or_default();
            let offset = end.next_multiple_of(alignment(program[var].ty));
            *end = overlay(program, var, area, offset);
            Ok(())
        });
    }

    fn overlayable(&mut self, name: &'a Name) -> Checked<VarId> {
        let symbol = self.symbol(name);
        if symbol.is_dummy || matches!(symbol.role, Role::Result) {
            return Err(self.misused(name, "a variable that can share storage"));
        }
        self.variable(name)
    }

    /// Places each group of variables that the sets tie together.
    pub fn lay_equivalences(&mut self, sets: &[&'a Vec<Reference>]) {
        let mut ties: HashMap<VarId, Vec<(Anchor, Anchor)>> = HashMap::new();
        let mut order = Vec::new();
        self.each(sets, |scope, set| {
            let anchors =
                set.iter().map(|member| scope.anchor(member)).collect::<Checked<Vec<_>>>()?;
            for pair in anchors.windows(2) {
                ties.entry(pair[0].var).or_default().push((pair[0], pair[1]));
                ties.entry(pair[1].var).or_default().push((pair[1], pair[0]));
                order.push(pair[0]);
            }
            Ok(())
        });
        self.each(order, |scope, root| match ties.contains_key(&root.var) {
            true => place_group(scope.program(), &group(root, &mut ties)?),
            false => Ok(()),
        });
    }

    fn anchor(&mut self, member: &'a Reference) -> Checked<Anchor> {
        let var = self.overlayable(&member.name)?;
        if self.program()[var].is_segment_array() {
            let message = format!("the segment array {} cannot be in an EQUIVALENCE", member.name);
            let error = Diagnostic::error(codes::SEGMENT_DECLARATION, member.span, message);
            return Err(super::layers::as_distributed(
                error,
                &self.program()[var],
                "copy the elements with `pcast`",
            ));
        }
        let place = self.place(member)?;
        let (element, characters) = self.constant_position(&place)?;
        let bytes = element * self.program()[var].element_bytes().unwrap_or(0)
            + characters.map_or(0, |range| range.start as u64);
        Ok(Anchor { var, offset: bytes as i64, span: member.span })
    }
}

fn alignment(ty: Type) -> u64 {
    if let Type::Complex(kind) = ty { kind.into() } else { ty.bytes() }
}

/// Returns where the variable ends.
fn overlay(program: &mut Program, var: VarId, area: AreaId, offset: u64) -> u64 {
    let end = offset + program[var].bytes().unwrap_or(0);
    program[var].storage = Storage::Overlaid { area, offset };
    program[area].bytes = program[area].bytes.max(end);
    end
}

/// Takes from `ties` all the variables tied to `root`, each with its start relative to the root's.
fn group(root: Anchor, ties: &mut HashMap<VarId, Vec<(Anchor, Anchor)>>) -> Checked<Vec<Anchor>> {
    let mut members = vec![Anchor { offset: 0, ..root }];
    let mut starts = HashMap::from([(root.var, 0)]);
    let mut next = 0;
    while let Some(&member) = members.get(next) {
        for (here, there) in ties.remove(&member.var).unwrap_or_default() {
            let offset = member.offset + here.offset - there.offset;
            match starts.insert(there.var, offset) {
                None => members.push(Anchor { offset, ..there }),
                Some(known) if known == offset => {}
                Some(_) => {
                    return fail(
                        codes::STORAGE,
                        there.span,
                        "this contradicts another EQUIVALENCE",
                    );
                }
            }
        }
        next += 1;
    }
    Ok(members)
}

fn place_group(program: &mut Program, members: &[Anchor]) -> Checked {
    let in_common = |member: &Anchor| match program[member.var].storage {
        Storage::Overlaid { area, offset } => Some((area, offset as i64 - member.offset)),
        _ => None,
    };
    let common = members.iter().find_map(in_common);
    if let Some(member) =
        members.iter().find(|member| in_common(member).is_some_and(|place| Some(place) != common))
    {
        return fail(
            codes::STORAGE,
            member.span,
            "EQUIVALENCE cannot join two variables that COMMON places apart",
        );
    }
    let (area, base) = common.unwrap_or_else(|| {
        let lowest = members.iter().map(|member| member.offset).min().unwrap_or(0);
        // Leading padding aligns the widest member.
        let widest = members
            .iter()
            .max_by_key(|member| alignment(program[member.var].ty))
            .unwrap_or(&members[0]);
        let padding = (lowest - widest.offset).rem_euclid(alignment(program[widest.var].ty) as i64);
        (program.areas.push(Area { common: None, bytes: 0 }), padding - lowest)
    });
    for member in members {
        let Ok(offset) = u64::try_from(base + member.offset) else {
            return fail(
                codes::STORAGE,
                member.span,
                "this would extend a COMMON block before its start",
            );
        };
        overlay(program, member.var, area, offset);
    }
    Ok(())
}
