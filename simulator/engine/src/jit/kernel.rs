//! A kernel's two functions, and the host code that launches it.

use super::linear::Linear;
use super::translator::{Known, Translator};
use crate::runtime::host;
use crate::survey::KernelSite;
use adetran_ir::{Access, Interval, Kernel, Op, Storage, VarId, View, each_access};
use cranelift_codegen::ir::{AliasRegionData, MemFlagsData};
use std::collections::{BTreeMap, BTreeSet};

pub struct InKernel<'a> {
    pub site: &'a KernelSite<'a>,
    pub frame: &'a BTreeMap<VarId, u64>,
    /// The pieces of storage that this function writes.
    written: BTreeSet<u32>,
    pub reduces_reals: bool,
    pub register_arrays: BTreeSet<VarId>,
}

impl<'a> Translator<'a, '_> {
    pub fn launch(&mut self, kernel: &'a Kernel) {
        let survey = self.inputs.survey;
        let Some(number) = survey.kernels.iter().position(|site| std::ptr::eq(site.kernel, kernel))
        else {
            return;
        };
        let mut words = Vec::new();
        for range in &kernel.ranges {
            let trips = self.trips(range);
            let count = self.trip_count(&trips);
            words.extend([trips.first, trips.step, count]);
        }
        let results =
            kernel.reductions.iter().map(|(var, _)| *var).chain(kernel.collected.iter().copied());
        let frame = &self.inputs.layout.frames[number];
        let shared =
            survey.kernels[number].variables.iter().copied().filter(|var| !frame.contains_key(var));
        shared.chain(results.clone()).for_each(|var| self.save(var));
        let arguments = [self.long(&(number as i64).into()), self.list(&words)];
        self.call_host(host::launch as _, &arguments);
        results.for_each(|var| self.restore(var));
    }

    /// Translates the prologue, or else the body for some consecutive points or one tile.
    pub fn kernel_function(&mut self, number: usize, is_prologue: bool) {
        let site = &self.inputs.survey.kernels[number];
        let (kernel, frame) = (site.kernel, &self.inputs.layout.frames[number]);
        let stmts = if is_prologue { &kernel.prologue } else { &kernel.body };
        self.span = site.span;
        if let Some(direction) = &kernel.direction {
            let arrays = site.variables.iter().filter(|var| self.program[**var].is_segment_array());
            self.views.extend(arrays.map(|var| (*var, View::Along(direction.axis))));
        }
        let reduces_reals = kernel.reductions.iter().any(|(var, op)| {
            self.program[*var].ty.is_floating() && matches!(op, Op::Min | Op::Max)
        });
        let mut written = BTreeSet::new();
        each_access(stmts, &mut |var, access| {
            written.extend((access != Access::Read).then(|| self.piece(var, frame)))
        });
        let register_arrays = super::lanes::register_arrays(site, self.program);
        self.kernel = Some(InKernel { site, frame, written, reduces_reals, register_arrays });

        // These last from one call to the next.
        let mut carried = BTreeSet::from_iter(kernel.reductions.iter().map(|(var, _)| *var));
        each_access(&kernel.prologue, &mut |var, _| {
            carried.extend(frame.contains_key(&var).then_some(var))
        });
        carried.iter().for_each(|var| self.restore(*var));
        if is_prologue {
            self.statements(stmts);
        } else {
            self.points(kernel);
        }
        self.fall_into(self.exit);
        self.facts = Default::default();
        carried.iter().for_each(|var| self.save(*var));
    }

    fn points(&mut self, kernel: &'a Kernel) {
        let [first, count, outer] = self.extra;
        self.frequency = super::loops::OFTEN / 64;
        let ranges: Vec<_> = kernel.ranges.iter().map(|range| self.trips(range)).collect();
        for trips in &ranges[1..] {
            let index = self.bounded(outer, self.index_values(trips));
            self.set_index(trips.var, index);
        }
        let (trips, first) = (&ranges[0], first.into());
        let Some(tile) = &kernel.tile else {
            self.repeat(&0.into(), &(Linear::from(count) - 1), 1, &mut |this, point| {
                this.point = point.clone();
                let index = this.nth_index(trips, &first, point);
                this.set_index(trips.var, index);
                this.statements(&kernel.body);
            });
            return;
        };
        self.frequency = super::loops::OFTEN;
        let live = self.bounded(count, Interval::new(1, tile.lanes.into()));
        let index = self.nth_index(trips, &first, 0.into());
        if trips.step == 1.into() {
            self.facts.sums.push((index.clone() + live.clone() - 1, self.index_values(trips)));
            self.tile_index = Some(index.clone());
        }
        self.facts.values.insert(tile.live, Known::Integer(live));
        self.set_index(trips.var, index);
        self.statements(&kernel.body);
    }

    /// Numbers the pieces of storage that a kernel can tell apart.
    fn piece(&self, var: VarId, frame: &BTreeMap<VarId, u64>) -> u32 {
        match self.program[var].storage {
            Storage::Overlaid { area, .. }
                if !frame.contains_key(&var) && !self.views.contains_key(&var) =>
            {
                self.program.variables.len() as u32 + area.as_u32()
            }
            _ => var.as_u32(),
        }
    }

    /// `certain` says that the address is good wherever it can be computed, so that a load may be moved.
    pub fn flags(&mut self, var: VarId, certain: bool) -> MemFlagsData {
        let flags = MemFlagsData::new().with_notrap();
        // Host code has arguments, which may be other names for anything.
        let Some(kernel) = &self.kernel else { return flags };
        let piece = self.piece(var, kernel.frame);
        if certain
            && !kernel.written.contains(&piece)
            && !(kernel.frame.contains_key(&var) && self.in_registers(var))
        {
            return flags.with_readonly().with_can_move();
        }
        let region = AliasRegionData { user_id: piece, description: "".into() };
        flags.with_alias_region(Some(self.builder.func.dfg.alias_regions.insert(region)))
    }
}
