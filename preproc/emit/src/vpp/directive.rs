//! The directives of VPP Fortran, and every spelling of them. No Fujitsu compiler has checked these.

use adetran_ir::{Interval, Op, VarId};

pub const SENTINEL: &str = "!XOCL";

/// A way to deal indices out to the PEs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Partition {
    pub name: String,
    /// `None` deals out the iterations of a loop, whatever its bounds.
    pub indices: Option<Interval>,
    pub is_cyclic: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PartitionId(pub usize);

/// Ties a transfer to the wait for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Tag(pub usize);

/// The executable directives.
#[derive(Clone, Debug)]
pub enum Directive {
    Barrier,
    /// Reductions end the loop with a barrier; without them it has none.
    SpreadDo {
        partition: PartitionId,
        reduces: bool,
    },
    EndSpreadDo {
        reductions: Vec<(Op, VarId)>,
    },
    /// Before a perfect nest of `loops` loops, of which the outermost is shared out.
    SpreadMove {
        partition: PartitionId,
        loops: usize,
    },
    EndSpreadMove(Tag),
    MoveWait(Tag),
    /// Gives every PE the slices of a replicated array that the others own.
    Unify {
        array: VarId,
        dimension: usize,
        partition: PartitionId,
        tag: Tag,
    },
    /// From the PE on which `flag` is true.
    Broadcast {
        var: VarId,
        flag: VarId,
    },
}

/// The names that one program unit gives to what directives mention.
pub trait Names {
    fn variable(&mut self, var: VarId) -> String;
    fn rank(&self, var: VarId) -> usize;
    fn tag(&mut self, tag: Tag) -> String;
    /// Its name, or its operands if it has no indices to declare.
    fn partition(&mut self, partition: PartitionId) -> String;
}

/// The name of a reduction that END SPREAD can do.
pub fn reduction(op: Op) -> Option<&'static str> {
    match op {
        Op::Add => Some("SUM"),
        Op::Max => Some("MAX"),
        Op::Min => Some("MIN"),
        _ => None,
    }
}

impl Directive {
    pub fn spell(&self, names: &mut impl Names) -> String {
        match *self {
            Directive::Barrier => "BARRIER".into(),
            Directive::SpreadDo { partition, reduces } => {
                let barrier = if reduces { "" } else { " NOBARRIER" };
                format!("SPREAD{barrier} DO /{}", names.partition(partition))
            }
            Directive::EndSpreadDo { ref reductions } if reductions.is_empty() => {
                "END SPREAD NOBARRIER".into()
            }
            Directive::EndSpreadDo { ref reductions } => {
                let clauses = reductions.iter().filter_map(|&(op, var)| {
                    Some(format!("{}({})", reduction(op)?, names.variable(var)))
                });
                format!("END SPREAD {}", clauses.collect::<Vec<_>>().join(","))
            }
            Directive::SpreadMove { partition, loops } => {
                format!("SPREAD MOVE /{}{}", names.partition(partition), ",:".repeat(loops - 1))
            }
            Directive::EndSpreadMove(tag) => format!("END SPREAD ({})", names.tag(tag)),
            Directive::MoveWait(tag) => format!("MOVEWAIT ({})", names.tag(tag)),
            Directive::Unify { array, dimension, partition, tag } => {
                format!(
                    "UNIFY ({}) ({})",
                    split(names, array, dimension, partition),
                    names.tag(tag)
                )
            }
            Directive::Broadcast { var, flag } => {
                format!("BROADCAST ({}) ({})", names.variable(var), names.variable(flag))
            }
        }
    }
}

pub const PARALLEL_REGION: &str = "PARALLEL REGION";
pub const END_PARALLEL: &str = "END PARALLEL";

pub fn processor(name: &str, pes: u32) -> String {
    format!("PROCESSOR {name}({pes})")
}

pub fn partition_operands(processor: &str, partition: &Partition) -> String {
    let indices = partition
        .indices
        .map_or(String::new(), |indices| format!("INDEX={}:{},", indices.first, indices.last));
    format!(
        "(PROC={processor},{indices}PART={})",
        if partition.is_cyclic { "CYCLIC" } else { "BAND" }
    )
}

pub fn index_partition(name: &str, processor: &str, partition: &Partition) -> String {
    format!("INDEX PARTITION {name}={}", partition_operands(processor, partition))
}

pub fn local(
    names: &mut impl Names,
    array: VarId,
    dimension: usize,
    partition: PartitionId,
) -> String {
    format!("LOCAL {}", split(names, array, dimension, partition))
}

pub fn global(name: &str) -> String {
    format!("GLOBAL {name}")
}

/// `a(:,/p,:)`.
fn split(names: &mut impl Names, array: VarId, dimension: usize, partition: PartitionId) -> String {
    let mut subscripts = vec![":".to_owned(); names.rank(array)];
    subscripts[dimension] = format!("/{}", names.partition(partition));
    format!("{}({})", names.variable(array), subscripts.join(","))
}
