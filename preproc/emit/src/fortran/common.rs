//! Rebuilds COMMON and EQUIVALENCE from offsets.

use super::declare::Declarations;
use super::{Line, Unit, name_part};
use adetran_ir::{AreaId, Type, VarId, Variable};

/// What a COMMON block stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pool {
    Area(AreaId),
    /// A variable that several units share.
    Single(VarId),
}

struct Member {
    name: String,
    start: u64,
    end: u64,
    ty: Type,
}

/// The members of a block that one unit uses.
#[derive(Default)]
pub struct CommonBlock {
    members: Vec<Member>,
}

impl CommonBlock {
    pub fn add(&mut self, name: String, start: u64, variable: &Variable) {
        let end = start + variable.bytes().unwrap_or(0);
        self.members.push(Member { name, start, end, ty: variable.ty });
    }

    /// Filler arrays take the place of unused members, and carry members that overlap.
    pub fn lines(mut self, pool: Pool, unit: &mut Unit<'_>, types: &mut Declarations) -> Vec<Line> {
        let (program, globals) = (unit.program, &unit.printer.globals);
        let (name, bytes) = match pool {
            Pool::Area(area) => {
                let name = program[area].common.clone();
                (
                    name.unwrap_or_else(|| globals.file_entity(&area.to_string())),
                    program[area].bytes,
                )
            }
            Pool::Single(var) => {
                let name = name_part(&program[var].name, 16);
                (globals.file_entity(&format!("{name}_{}", var.as_u32())), 0)
            }
        };
        let mut filler = |stem: &str, start: u64, end: u64, carried: &[Member]| {
            let ty = filler_type(start, end, carried);
            let name = unit.fresh_name(stem);
            types.add(ty, Some(1), format!("{name}({})", count((end - start) / ty.bytes())));
            (name, ty.bytes())
        };
        self.members.sort_by_key(|member| member.start);
        let (mut list, mut equivalences, mut filled) = (Vec::new(), Vec::new(), 0);
        let mut rest = self.members.as_slice();
        while let [first, others @ ..] = rest {
            let mut end = first.end;
            let overlapping = others.iter().take_while(|next| {
                let overlaps = next.start < end;
                end = if overlaps { end.max(next.end) } else { end };
                overlaps
            });
            let cluster;
            (cluster, rest) = rest.split_at(1 + overlapping.count());
            if first.start > filled {
                list.push(filler("unused", filled, first.start, &[]).0);
            }
            filled = end;
            if let [only] = cluster {
                list.push(only.name.clone());
                continue;
            }
            let (carrier, size) = filler("overlay", first.start, end, cluster);
            equivalences.extend(cluster.iter().map(|member| {
                let element = count((member.start - first.start) / size + 1);
                Line::Code(format!("equivalence ({carrier}({element}), {})", member.name))
            }));
            list.push(carrier);
        }
        if bytes > filled {
            list.push(filler("unused", filled, bytes, &[]).0);
        }
        equivalences.insert(0, Line::Code(format!("common /{name}/ {}", list.join(", "))));
        equivalences
    }
}

/// The standard lets numbers overlay only numbers, and characters only characters.
fn filler_type(start: u64, end: u64, carried: &[Member]) -> Type {
    let mut offsets = carried.iter().map(|member| member.start).chain([start, end]);
    let is_text = !carried.is_empty() && carried.iter().all(|member| member.ty == Type::Character);
    if !is_text && offsets.all(|offset| offset % 4 == 0) { Type::INTEGER } else { Type::Character }
}

fn count(value: u64) -> String {
    if i32::try_from(value).is_ok() { value.to_string() } else { format!("{value}_8") }
}
