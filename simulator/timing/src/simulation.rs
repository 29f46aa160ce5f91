//! Turns events into simulated time.

use crate::clocks::{Activity, Clocks, Timeline};
use crate::instrument::cost::TICKS_PER_CYCLE;
use crate::load::Load;
use crate::site::{BlockCost, Model, PassCost, SiteKind, Tariff};
use crate::traffic::{Bus, Flight, Pattern, share_to_move};
use adetran_net::{Memory, Observer, PeArray};
use std::collections::HashMap;
use std::sync::Arc;

/// The clocks of one PE array during one run.
pub struct Simulation {
    pub(crate) model: Arc<Model>,
    pub(crate) array: PeArray,
    pub(crate) clocks: Clocks,
    /// By site.
    pub(crate) accounts: Vec<Account>,
    /// The seconds of host code, and of G code outside blocks.
    pub(crate) host_code: f64,
    pub(crate) g_code: f64,
    in_machine: bool,
    serial_ticks: i64,
    skipped_ticks: i64,
    buses: Vec<Bus>,
    /// Each with the first PASS that needed it.
    patterns: Vec<(PassCost, Pattern)>,
    /// The site of each PASS, by its id.
    passes: HashMap<u32, usize>,
}

/// What one site has cost so far. A SYNC is charged to its PASS.
#[derive(Default)]
pub(crate) struct Account {
    pub executions: u64,
    /// How far it moved the latest clock, so that all sites and the serial code add up to the whole run.
    pub seconds: f64,
    pub flops: f64,
    pub bytes: f64,
    /// Of a block: the work of the busiest PE and of the average one, summed over the executions.
    pub longest: f64,
    pub mean: f64,
    pub load: Load,
    /// Of a PASS: the number of its pattern, and the share of it that moves.
    pattern: Option<(usize, f64)>,
    flight: Flight,
}

impl Simulation {
    pub fn new(model: Arc<Model>, array: PeArray) -> Self {
        let passes = model.sites.iter().enumerate().filter_map(|(number, site)| match &site.kind {
            SiteKind::Pass(cost) => Some((cost.pass.id, number)),
            _ => None,
        });
        Simulation {
            array,
            clocks: Clocks::new(array.pes()),
            accounts: model.sites.iter().map(|_| Account::default()).collect(),
            host_code: 0.0,
            g_code: 0.0,
            in_machine: false,
            serial_ticks: 0,
            skipped_ticks: 0,
            buses: vec![Bus::default(); array.pes()],
            patterns: Vec::new(),
            passes: passes.collect(),
            model,
        }
    }

    /// Also records the timeline that the report page and the trace show.
    pub fn with_timeline(mut self) -> Self {
        self.clocks.timeline = Some(Timeline::new(self.array.pes()));
        self
    }

    /// After a run of a [`slice`](crate::slice): whether the branches left out could add at most 0.5% to the time.
    pub fn is_exact_enough(&self) -> bool {
        let slowest = self.model.machine.host.speed.0.min(1.0);
        self.seconds_of(self.skipped_ticks as f64) / slowest <= 0.005 * self.clocks.latest
    }

    fn seconds_of(&self, ticks: f64) -> f64 {
        ticks / (TICKS_PER_CYCLE * self.model.machine.pe.clock.0)
    }

    fn serial_code(&mut self, counter: i64) {
        let ticks = counter.wrapping_sub(std::mem::replace(&mut self.serial_ticks, counter));
        if ticks <= 0 {
            return;
        }
        let seconds = self.seconds_of(ticks as f64);
        if self.in_machine {
            self.g_code += seconds;
            self.clocks.work_alike(Activity::Compute, None, seconds);
        } else {
            let seconds = seconds / self.model.machine.host.speed.0;
            self.host_code += seconds;
            self.clocks.work_alike(Activity::Host, None, seconds);
        }
    }

    fn block(&mut self, site: usize, block: &BlockCost, values: &[i64], memory: &dyn Memory) {
        let (machine, account) = (&self.model.machine, &mut self.accounts[site]);
        account.load.update(block, (machine, self.array), values, memory);
        let load = &account.load;
        account.flops += load.flops;
        account.longest += load.longest;
        account.mean += load.mean;
        self.clocks.work(Activity::Compute, Some(site), &load.seconds);
        let (reduced, shared, pes) =
            (block.reduced_bytes as f64, load.shared_bytes, self.array.pes());
        if reduced > 0.0 {
            self.clocks.together(
                Activity::Transfer,
                Some(site),
                machine.network.reduce(reduced, pes),
            );
        }
        if shared > 0.0 {
            self.clocks.together(
                Activity::Transfer,
                Some(site),
                machine.network.share(shared, pes),
            );
        }
        account.bytes += reduced + shared;
    }

    /// The owners of the elements share the work, and then the values.
    fn pcast(&mut self, site: usize, tariff: &Tariff, values: &[i64]) {
        let (bytes, pes) = (values[0] as f64, self.array.pes());
        let workers = if bytes > 0.0 { pes as f64 } else { 1.0 };
        let seconds = self.seconds_of(tariff.total(values, |weight| weight.ticks)) / workers;
        self.clocks.work_alike(Activity::Compute, Some(site), seconds);
        if bytes > 0.0 {
            let seconds = self.model.machine.network.share(bytes, pes);
            self.clocks.together(Activity::Transfer, Some(site), seconds);
        }
        self.accounts[site].flops += tariff.total(values, |weight| weight.flops);
        self.accounts[site].bytes += bytes;
    }

    fn pass(&mut self, site: usize, pass: &PassCost) {
        let (machine, account) = (&self.model.machine, &mut self.accounts[site]);
        let bytes = pass.bytes() as f64;
        account.bytes += bytes;
        if pass.involves_host() {
            let seconds = machine.network.latency.0 + bytes / machine.host.bandwidth.0;
            return self.clocks.together(Activity::Host, Some(site), seconds);
        }
        let (pattern, share) = *account.pattern.get_or_insert_with(|| {
            let known = self.patterns.iter().position(|(other, _)| other.same_messages(pass));
            let pattern = known.unwrap_or_else(|| {
                let new = Pattern::new(pass, self.array, &machine.network);
                self.patterns.push((pass.clone(), new));
                self.patterns.len() - 1
            });
            match site.checked_sub(1).map(|before| &self.model.sites[before].kind) {
                Some(SiteKind::Pass(before)) => (pattern, share_to_move(pass, before, self.array)),
                _ => (pattern, 1.0),
            }
        });
        let (_, pattern) = &self.patterns[pattern];
        pattern.launch(share, &self.clocks.now, &mut self.buses, &mut account.flight);
        if let Some(timeline) = self.clocks.timeline.as_mut().filter(|timeline| !timeline.is_full())
        {
            let start = self.clocks.now.iter().copied().fold(f64::INFINITY, f64::min);
            let end = account.flight.done.iter().copied().fold(start, f64::max);
            timeline.flights.push((site, start, end));
        }
    }

    fn sync(&mut self, site: usize) {
        let flight = &mut self.accounts[site].flight;
        if std::mem::take(&mut flight.pending) {
            self.clocks.await_transfer(Some(site), &flight.started, &flight.done);
        }
    }
}

impl Observer for Simulation {
    fn event(&mut self, number: u32, values: &[i64], memory: &dyn Memory) {
        self.serial_code(values[0]);
        let (mut site, values, before) = (number as usize, &values[1..], self.clocks.latest);
        self.accounts[site].executions += 1;
        let model = Arc::clone(&self.model);
        match &model.sites[site].kind {
            SiteKind::Block(block) => self.block(site, block, values, memory),
            SiteKind::Pcast(tariff) => self.pcast(site, tariff, values),
            SiteKind::Pass(pass) => self.pass(site, pass),
            SiteKind::Sync(id) => {
                site = self.passes.get(id).copied().unwrap_or(site);
                self.sync(site);
            }
            kind @ (SiteKind::Enter | SiteKind::Leave) => {
                self.in_machine = matches!(kind, SiteKind::Enter);
                self.clocks.together(Activity::Wait, Some(site), model.machine.network.barrier.0);
            }
            SiteKind::Serial => self.skipped_ticks = values.first().copied().unwrap_or(0),
        }
        self.accounts[site].seconds += self.clocks.latest - before;
    }

    fn seconds(&self) -> f64 {
        self.clocks.latest
    }
}

/// Several PE arrays timed by one run. The program's clock is that of the first.
pub struct Ensemble(pub Vec<Simulation>);

impl Observer for Ensemble {
    fn event(&mut self, number: u32, values: &[i64], memory: &dyn Memory) {
        self.0.iter_mut().for_each(|simulation| simulation.event(number, values, memory));
    }

    fn seconds(&self) -> f64 {
        self.0.first().map_or(0.0, Simulation::seconds)
    }
}
