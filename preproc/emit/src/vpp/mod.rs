//! A plan as VPP Fortran: fixed-form text whose `!XOCL` directives share out data and loops.
//!
//! Blocks and transfers are first lowered to plain statements and directives. Read without the directives, the
//! result is the same program for one PE.

mod block;
mod combine;
mod directive;
mod lowering;
mod pcast;
mod print;
mod regions;
mod transfer;
mod vectorize;
mod views;

use adetran_ir::{Diagnostic, Program};
use lowering::Lowering;

/// Prints a plan for a machine with `pes` PEs.
pub fn vpp(mut plan: Program, pes: u32) -> Result<Vec<u8>, Vec<Diagnostic>> {
    plan.rewrite_bodies(|program, body| regions::enclose_transfers(program, body));
    let mut lowering = Lowering::new(plan, pes);
    lowering.lower_procedures();
    let Lowering { mut program, layout, errors, .. } = lowering;
    if !errors.is_empty() {
        return Err(errors);
    }
    crate::assumed::assume_sizes(&mut program);
    let regions = regions::outline_machines(&mut program);
    Ok(print::print(&program, &layout, &regions))
}
