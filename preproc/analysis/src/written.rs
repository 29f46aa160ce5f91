//! The elements that have certainly been written, at each version of a variable.

use crate::forest::{Forest, List};
use crate::linear::{Constraint, Linear, Symbol, System, feasible, project, simplified, symbols};
use crate::ssa::{Mode, NodeKind, Ssa, Value};
use adetran_ir::VarId;
use std::cell::OnceCell;
use std::collections::HashMap;

/// Past these limits, what is written on only some paths to a meeting point is forgotten.
const MOST_REGIONS_AT_A_JOIN: usize = 96;
const MOST_CONSTRAINTS: usize = 16;

/// The elements whose subscripts, as [`Symbol::Element`], solve the system.
#[derive(Clone, Debug)]
pub struct Region {
    pub system: System,
    /// They are written at this node or later.
    pub origin: Value,
}

impl Region {
    /// When the element with these subscripts is in the region; `None` if it never is.
    pub fn holds(&self, subscripts: &[Linear]) -> Option<System> {
        let element = |symbol| match symbol {
            Symbol::Element(dim) => subscripts.get(dim).cloned(),
            _ => None,
        };
        simplified(self.system.iter().map(|constraint| constraint.substitute(element)))
    }

    fn restricted(&self, more: &[Constraint], origin: Value) -> Option<Region> {
        let system = simplified(self.system.iter().chain(more).cloned().map(Some))?;
        (system.len() <= MOST_CONSTRAINTS && feasible(&system))
            .then_some(Region { system, origin: origin.min(self.origin) })
    }
}

/// Each list counts from the start of the current iteration of the innermost DO loop that assigns the variable.
#[derive(Debug, Default)]
pub struct Written {
    regions: Forest<Region>,
    at: HashMap<Value, List>,
    /// By the mu of a DO loop: what its earlier iterations wrote.
    earlier: HashMap<Value, Vec<Region>>,
    /// By the mu of a DO loop: conditions under which an iteration would write outside the declared bounds.
    overruns: HashMap<Value, OnceCell<Vec<System>>>,
}

impl Written {
    pub fn new(ssa: &Ssa, var: VarId) -> Written {
        let mut written = Written::default();
        for &version in &ssa.histories[&var].versions {
            let list = written.derive(ssa, version);
            written.at.insert(version, list);
        }
        written
    }

    pub fn at(&self, version: Value) -> impl Iterator<Item = &Region> {
        self.regions.items(self.at[&version])
    }

    pub fn earlier(&self, mu: Value) -> &[Region] {
        self.earlier.get(&mu).map_or(&[], Vec::as_slice)
    }

    /// Conditions that no iteration of a correct program meets. They rule out degenerate sizes: a loop that
    /// writes `w(n-3)` says that `n` is not tiny.
    pub fn overruns(&self, ssa: &Ssa, var: VarId, mu: Value) -> &[System] {
        let runs_to_its_end = ssa.scopes[ssa.nodes[mu].scope].exit.is_none();
        let (Some(overruns), Some(next), true) =
            (self.overruns.get(&mu), ssa.next(mu), runs_to_its_end)
        else {
            return &[];
        };
        overruns.get_or_init(|| {
            let limits = ssa.limits(var);
            let inside = limits.iter().enumerate().flat_map(|(dim, limits)| {
                Constraint::within(&Linear::variable(Symbol::Element(dim)), *limits)
            });
            let outside: Vec<_> = inside.filter_map(|bound| bound.negations()).flatten().collect();
            let systems = self.at(next).flat_map(|region| {
                outside.iter().filter_map(|outside| {
                    let system = [&region.system[..], std::slice::from_ref(outside)].concat();
                    (0..limits.len())
                        .try_fold(system, |system, dim| project(&system, Symbol::Element(dim)))
                })
            });
            let mut systems: Vec<_> = systems.filter(|system| !system.is_empty()).collect();
            systems.sort();
            systems.dedup();
            systems
        })
    }

    fn derive(&mut self, ssa: &Ssa, version: Value) -> List {
        let node = &ssa.nodes[version];
        match node.kind {
            NodeKind::Store { old, access, .. } if ssa.accesses[access].mode == Mode::Write => {
                let subscripts = ssa.accesses[access].subscripts.iter().enumerate();
                let equations = subscripts.map(|(dim, subscript)| {
                    Constraint::equal(&Linear::variable(Symbol::Element(dim)), subscript)
                });
                let region = simplified(equations).map(|system| Region { system, origin: version });
                self.regions.extend(self.at[&old], region)
            }
            NodeKind::Store { old, .. } => self.at[&old],
            NodeKind::Gamma { arms, paths, .. } => self.join(ssa, arms, paths),
            NodeKind::Mu { initial, .. } if ssa.scopes[node.scope].counter.is_none() => {
                self.at[&initial]
            }
            NodeKind::Eta { mu, last, by_jump } => self.leave(ssa, mu, last, by_jump),
            _ => List::EMPTY,
        }
    }

    fn join(&mut self, ssa: &Ssa, arms: [Value; 2], paths: [List; 2]) -> List {
        let lists = arms.map(|arm| self.at[&arm]);
        let shared = self.regions.common_prefix(lists[0], lists[1]);
        let mut own: [Vec<&Region>; 2] = lists
            .map(|list| self.regions.beyond(shared, list).take(MOST_REGIONS_AT_A_JOIN).collect());
        let mut joined = Vec::new();
        let [left, right] = &mut own;
        left.retain(|region| {
            let same = right.extract_if(.., |other| other.system == region.system).next();
            joined.extend(same.and_then(|other| region.restricted(&[], other.origin)));
            same.is_none()
        });
        let pairs = left.iter().flat_map(|a| right.iter().map(move |b| (a, b)));
        let overlaps = pairs.filter_map(|(a, b)| a.restricted(&b.system, b.origin));
        joined.extend(overlaps.take(MOST_REGIONS_AT_A_JOIN));
        // What one arm wrote is written wherever the other arm cannot have been taken.
        let fork = ssa.paths.common_prefix(paths[0], paths[1]);
        for (regions, other_path) in own.iter().zip([paths[1], paths[0]]) {
            let mut guards: Vec<_> =
                ssa.paths.beyond(fork, other_path).flat_map(|step| &step.fails).collect();
            guards.reverse();
            let guarded = guards.into_iter().flat_map(|guard| {
                regions.iter().filter_map(|region| region.restricted(guard, region.origin))
            });
            joined.extend(guarded.take(MOST_REGIONS_AT_A_JOIN));
        }
        self.regions.extend(shared, joined.into_iter().rev())
    }

    fn leave(&mut self, ssa: &Ssa, mu: Value, last: Value, by_jump: bool) -> List {
        let NodeKind::Mu { initial, next, .. } = ssa.nodes[mu].kind else { return List::EMPTY };
        let (id, before) = (ssa.nodes[mu].scope, self.at[&initial]);
        let varies = |region: &Region, except: Option<Symbol>| {
            symbols(&region.system).any(|s| Some(s) != except && ssa.symbol_varies_in(s, id))
        };
        let Some(counter) = &ssa.scopes[id].counter else {
            let shared = self.regions.common_prefix(before, self.at[&last]);
            let lasting =
                self.regions.beyond(shared, self.at[&last]).filter(|region| !varies(region, None));
            return self.regions.extend(shared, lasting.cloned().collect::<Vec<_>>());
        };
        let renamed = |system: &[Constraint], name: Symbol| -> System {
            let rename =
                |form: &Linear| form.rename(|own| if own == counter.symbol { name } else { own });
            system
                .iter()
                .map(|constraint| Constraint { form: rename(&constraint.form), ..*constraint })
                .collect()
        };
        // The union over all iterations, or over those before the current one.
        let other = Symbol::Fresh(0);
        let union = |limit: Option<Constraint>| -> Vec<Region> {
            let regions =
                next.filter(|_| counter.step.is_some()).into_iter().flat_map(|next| self.at(next));
            let systems = regions
                .filter(|region| !varies(region, Some(counter.symbol)))
                .filter_map(|region| {
                    let mut system =
                        renamed(&[&region.system[..], &counter.bounds].concat(), other);
                    system.extend(limit.clone());
                    project(&system, other)
                });
            let mut systems: Vec<_> = systems.collect();
            systems.sort();
            systems.dedup();
            systems.into_iter().map(|system| Region { system, origin: mu }).collect()
        };
        let sooner =
            Constraint::at_least(&Linear::variable(counter.symbol), &Linear::variable(other), 1);
        let earlier = union(sooner);
        let mut after = if by_jump { Vec::new() } else { union(None) };
        let current = self.at(last).filter(|_| by_jump);
        for region in current.chain(counter.reached.iter().flat_map(|_| &earlier)) {
            if !varies(region, counter.reached.map(|_| counter.symbol)) {
                let system = renamed(&region.system, counter.reached.unwrap_or(counter.symbol));
                after.push(Region { system, origin: mu });
            }
        }
        self.earlier.insert(mu, earlier);
        self.overruns.insert(mu, OnceCell::new());
        self.regions.extend(before, after)
    }
}
