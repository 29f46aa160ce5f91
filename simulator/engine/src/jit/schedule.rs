//! Sinks each load to its first use.
//!
//! Cranelift's optimiser leaves loads where they are, and delays arithmetic until a store needs it. A long formula
//! would then load all its operands first, and spill most of them.

use cranelift_codegen::ir::{AliasRegion, Function, Inst, InstructionData, Opcode, Value};

#[derive(Clone, Copy)]
struct Touched {
    region: Option<AliasRegion>,
    base: Value,
    start: i64,
    end: i64,
}

impl Touched {
    fn by(function: &Function, inst: Inst) -> Option<Touched> {
        let dfg = &function.dfg;
        let (base, offset, value) = match dfg.insts[inst] {
            InstructionData::Load { opcode: Opcode::Load, arg, offset, .. } => {
                (arg, offset, dfg.first_result(inst))
            }
            InstructionData::Store { args: [value, base], offset, .. } => (base, offset, value),
            _ => return None,
        };
        let (region, start) = (dfg.insts[inst].alias_region(dfg), i64::from(offset));
        Some(Touched { region, base, start, end: start + i64::from(dfg.value_type(value).bytes()) })
    }

    fn may_meet(self, other: Touched) -> bool {
        let apart = self.base == other.base && (self.end <= other.start || other.end <= self.start);
        self.region == other.region && !apart
    }
}

pub fn sink_loads(function: &mut Function) {
    for block in Vec::from_iter(function.layout.blocks()) {
        let mut waiting: Vec<(Inst, Touched)> = Vec::new();
        for inst in Vec::from_iter(function.layout.block_insts(block)) {
            let (opcode, touched) =
                (function.dfg.insts[inst].opcode(), Touched::by(function, inst));
            let is_barrier = opcode.is_call() || opcode.is_terminator();
            waiting.retain(|&(load, loaded)| {
                let result = function.dfg.first_result(load);
                let due = is_barrier
                    || function.dfg.inst_values(inst).any(|operand| operand == result)
                    || (opcode.can_store() && touched.is_none_or(|stored| stored.may_meet(loaded)));
                if due {
                    function.layout.insert_inst(load, inst);
                }
                !due
            });
            if let Some(loaded) = touched.filter(|_| opcode == Opcode::Load) {
                function.layout.remove_inst(inst);
                waiting.push((inst, loaded));
            }
        }
    }
}
