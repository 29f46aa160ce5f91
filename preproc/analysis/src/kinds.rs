//! The kind of each variable that a block or a loop assigns: private, collected or a reduction.

use crate::dependence::has_sign;
use crate::linear::{Constraint, Linear, Symbol};
use crate::query::{Query, Side};
use crate::reduction::Recurrence;
use crate::ssa::{Access, Clause, Mode, ScopeId};
use crate::{Cause, Dataflow, Flaw, Obstacle};
use adetran_ir::{Kind, Op, Span, Start, Stmt, StmtKind, VarId, each_stmt};
use std::cmp::Ordering;
use std::collections::BTreeMap;

/// The kind of each variable, or all that stands in the way.
pub type Verdict = Result<Vec<(VarId, Kind)>, Vec<Obstacle>>;

impl Dataflow<'_> {
    /// Whether the iterations of a DO loop can run side by side.
    pub fn verdict(&self, stmt: &Stmt) -> Verdict {
        self.nest_verdict(stmt, stmt)
    }

    /// The same for all iterations together of the perfect nest from `outer` down to `inner`.
    pub fn nest_verdict(&self, outer: &Stmt, inner: &Stmt) -> Verdict {
        let jump = |span| vec![Obstacle { cause: Cause::Jump, span }];
        let (first, _) = self.ssa.scopes_of(outer).ok_or_else(|| jump(outer.span))?;
        let (_, last) = self.ssa.scopes_of(inner).ok_or_else(|| jump(inner.span))?;
        if let Some(span) = self.ssa.scopes[last].exit {
            return Err(jump(span));
        }
        let mut obstacles = Vec::new();
        each_stmt(std::slice::from_ref(outer), &mut |stmt| {
            let effects = self.ssa.summaries.own_effects(self.ssa.program, stmt);
            let causes = [
                (effects.io, Cause::Io),
                (effects.clock, Cause::Clock),
                (effects.stops, Cause::Stop),
            ];
            let cause = causes.into_iter().find(|(happens, _)| *happens);
            obstacles.extend(cause.map(|(_, cause)| Obstacle { cause, span: stmt.span }));
        });
        if !obstacles.is_empty() {
            return Err(obstacles);
        }
        Nest { flow: self, outer: first, inner: last }.kinds(matches!(outer.kind, StmtKind::Pdo(_)))
    }

    /// Of a block, whose segment arrays are left out.
    pub(crate) fn block_kinds(&self, stmt: &Stmt) -> Verdict {
        self.nest(stmt).map_or(Ok(Vec::new()), |nest| nest.kinds(true))
    }

    /// Whether no two iterations of a block write the same element.
    pub(crate) fn writes_apart(&self, stmt: &Stmt) -> bool {
        self.nest(stmt)
            .is_none_or(|nest| nest.assigned().all(|var| nest.clash(var, false).is_none()))
    }

    fn nest(&self, stmt: &Stmt) -> Option<Nest<'_>> {
        self.ssa.scopes_of(stmt).map(|(outer, inner)| Nest { flow: self, outer, inner })
    }
}

/// Loops whose iterations, those of `inner`, are to run side by side.
struct Nest<'f> {
    flow: &'f Dataflow<'f>,
    outer: ScopeId,
    inner: ScopeId,
}

impl Nest<'_> {
    /// The variables that the body assigns by name or through a call, not those that they overlap.
    fn assigned(&self) -> impl Iterator<Item = VarId> {
        let ssa = &self.flow.ssa;
        ssa.scopes[self.inner].mus.keys().copied().filter(move |var| {
            self.writes(*var).any(|write| ssa.summaries.canonical(write.name) == *var)
        })
    }

    fn writes(&self, var: VarId) -> impl Iterator<Item = &Access> {
        self.flow.distinct(self.inner, var, |mode| mode != Mode::Read)
    }

    fn kinds(&self, is_block: bool) -> Verdict {
        let program = self.flow.ssa.program;
        let assigned =
            self.assigned().filter(|var| !(is_block && program[*var].is_segment_array()));
        let mut kinds: BTreeMap<_, _> =
            assigned.map(|var| (var, self.independent_kind(var))).collect();
        for (var, kind) in kinds.clone() {
            if let Err(
                obstacle @ Obstacle {
                    cause: Cause::Carried { .. } | Cause::LastValue { .. }, ..
                },
            ) = kind
                && kinds[&var].is_err()
            {
                let reduction = self.reduction(var, obstacle, &mut kinds);
                kinds.insert(var, reduction);
            }
        }
        let (mut found, mut obstacles) = (Vec::new(), Vec::new());
        for (var, kind) in kinds {
            let Some(write) = self.writes(var).next() else { continue };
            match kind {
                Ok(kind)
                    if kind == Kind::Collected || program[var].bytes().is_some() || !is_block =>
                {
                    found.push((write.name, kind));
                }
                Ok(_) => {
                    obstacles.push(Obstacle { cause: Cause::UnknownSize { var }, span: write.span })
                }
                Err(obstacle) => obstacles.push(obstacle),
            }
        }
        obstacles.sort_by_key(|obstacle| obstacle.span);
        // Companions have to be named as the block names them.
        let names: BTreeMap<_, _> = found
            .iter()
            .map(|(name, _)| (self.flow.ssa.summaries.canonical(*name), *name))
            .collect();
        for (_, kind) in &mut found {
            match kind {
                Kind::Extreme { companions, .. } => {
                    companions.iter_mut().for_each(|var| *var = names[var])
                }
                Kind::Companion(var) => *var = names[var],
                _ => {}
            }
        }
        if obstacles.is_empty() { Ok(found) } else { Err(obstacles) }
    }

    /// Private or collected.
    fn independent_kind(&self, var: VarId) -> Result<Kind, Obstacle> {
        let ssa = &self.flow.ssa;
        let is_own = |access: &&Access| ssa.summaries.canonical(access.name) == var;
        if let Some(other) = ssa.accesses_in(var, self.inner).find(|access| !is_own(access))
            && let Some(write) = self.writes(var).find(is_own)
        {
            let cause = Cause::Overlaid { var: write.name, other: other.name, at: other.span };
            return Err(Obstacle { cause, span: write.span });
        }
        let is_restored = ssa.scopes[self.inner].restored.contains(&var);
        let is_collected =
            || ssa.program[var].is_array() && !is_restored && self.clash(var, true).is_none();
        let counters = self.counters();
        let is_indexed = self.writes(var).flat_map(|write| &write.subscripts).any(|subscript| {
            counters.iter().any(|(symbol, _)| subscript.coefficient(*symbol) != 0)
        });
        if is_indexed && is_collected() {
            return Ok(Kind::Collected);
        }
        self.private(var, is_restored).or_else(|obstacle| {
            if !is_indexed && is_collected() { Ok(Kind::Collected) } else { Err(obstacle) }
        })
    }

    fn private(&self, var: VarId, is_restored: bool) -> Result<Kind, Obstacle> {
        let exposed = self.flow.exposed_reads(self.inner, var);
        let finds_write = |order: &[Ordering]| {
            exposed.iter().find_map(|read| {
                self.writes(var)
                    .find(|write| self.reaches(write, read, order))
                    .map(|write| (write, read))
            })
        };
        if !is_restored && let Some((write, read)) = finds_write(&[Ordering::Greater]) {
            return Err(Obstacle {
                cause: Cause::Carried { var: write.name, read: read.span },
                span: write.span,
            });
        }
        let later_read = if is_restored { None } else { self.flow.later_read(self.outer, var) };
        if let Some(read) = later_read
            && let Some(write) = self.writes(var).find(|write| !self.all_repeat(write))
        {
            let other_write = self
                .clash(var, false)
                .map_or(write.span, |(a, b)| if a == write.span { b } else { a });
            return Err(Obstacle {
                cause: Cause::LastValue { var: write.name, other_write, read },
                span: write.span,
            });
        }
        let start = if finds_write(&[Ordering::Greater, Ordering::Less]).is_some() {
            Start::Copied
        } else if exposed.is_empty() && (later_read.is_none() || self.fills(var)) {
            Start::Anything
        } else {
            Start::Preset
        };
        Ok(Kind::Private { start, last_value: later_read.is_some() })
    }

    /// The kind of a reduction variable, with those of its companions.
    fn reduction(
        &self,
        var: VarId,
        obstacle: Obstacle,
        kinds: &mut BTreeMap<VarId, Result<Kind, Obstacle>>,
    ) -> Result<Kind, Obstacle> {
        let refuse = |flaw, at| match obstacle.cause {
            // Most arrays that are carried were never meant as reductions.
            Cause::Carried { var, .. } if !self.flow.ssa.program[var].is_array() => {
                Obstacle { cause: Cause::NotReduction { var, flaw, at }, ..obstacle }
            }
            _ => obstacle,
        };
        let recurrence = Recurrence::new(&self.flow.ssa, self.inner, var);
        let op: Op = recurrence
            .operator()
            .map_err(|flaw| flaw.map_or(obstacle, |(flaw, at)| refuse(flaw, at)))?;
        let mut kept = recurrence.carriers();
        kept.retain(|(other, _)| match kinds.get(other) {
            Some(Ok(Kind::Private { last_value, .. })) => *last_value,
            Some(_) => true,
            None => self.flow.ssa.program[*other].is_segment_array(),
        });
        let Some(&(_, at)) = kept.first() else { return Ok(Kind::Reduction(op)) };
        let companions: Vec<_> = kept.into_iter().map(|(other, _)| other).collect();
        let comparison = recurrence.extreme(&companions).ok_or(refuse(Flaw::Observed, at))?;
        kinds.extend(companions.iter().map(|other| (*other, Ok(Kind::Companion(var)))));
        Ok(Kind::Extreme { comparison, companions })
    }

    /// The symbol of each range, outermost first, and whether it grows with time.
    fn counters(&self) -> Vec<(Symbol, bool)> {
        let ssa = &self.flow.ssa;
        let scopes = ssa.outwards(self.inner).take_while(|scope| ssa.encloses(self.outer, *scope));
        let counters = scopes.filter_map(|scope| ssa.scopes[scope].counter.as_ref());
        let mut counters: Vec<_> =
            counters.map(|counter| (counter.symbol, counter.step.is_some())).collect();
        counters.reverse();
        counters
    }

    /// The query's own iteration stands in one of these orders to its twin.
    fn ordered(&self, query: &Query, orders: &[Ordering]) -> Clause {
        let (mut clause, mut same) = (Clause::new(), Vec::new());
        for (symbol, grows) in self.counters() {
            let own = Linear::variable(symbol);
            let Some(ahead) = own.minus(&query.form(&own, Side::Twin)) else { continue };
            let orders = if grows { orders } else { &[Ordering::Greater, Ordering::Less] };
            clause.extend(
                orders.iter().map(|order| [same.clone(), has_sign(&ahead, *order)].concat()),
            );
            same.extend(has_sign(&ahead, Ordering::Equal));
        }
        clause
    }

    /// Two accesses, one a write, with which different iterations may touch one element.
    fn clash(&self, var: VarId, with_reads: bool) -> Option<(Span, Span)> {
        let others = self.flow.distinct(self.inner, var, |_| true);
        let others: Vec<_> =
            others.filter(|other| with_reads || other.mode != Mode::Read).collect();
        let counters = self.counters();
        self.writes(var).find_map(|write| {
            let clashes = |other: &&&Access| {
                // The usual case needs no solver: both have each index, alike, in a subscript of its own.
                let pins = |symbol: Symbol| {
                    write.subscripts.iter().zip(&other.subscripts).any(|(a, b)| {
                        let varying = a
                            .variables()
                            .filter(|s| self.flow.ssa.symbol_varies_in(*s, self.outer));
                        a == b && varying.eq([symbol])
                    })
                };
                !counters.iter().all(|(symbol, _)| pins(*symbol))
                    && self.flow.meeting(Some(self.outer), write, other).is_some_and(|mut query| {
                        query.require_one_of(
                            self.ordered(&query, &[Ordering::Greater, Ordering::Less]),
                        );
                        query.possible()
                    })
            };
            others.iter().find(clashes).map(|other| (write.span, other.span))
        })
    }

    /// Whether `read` may find untouched by its own iteration an element that `write` writes in another.
    fn reaches(&self, write: &Access, read: &Access, orders: &[Ordering]) -> bool {
        self.flow.meeting(Some(self.outer), write, read).is_some_and(|mut query| {
            query.require_one_of(self.ordered(&query, orders));
            self.flow.expose(&mut query, read, self.flow.ssa.scopes[self.inner].nodes.start);
            query.possible()
        })
    }

    /// Whether every iteration certainly writes each element that `write` writes in any.
    fn all_repeat(&self, write: &Access) -> bool {
        let mut query = Query::new(&self.flow.ssa, Some(self.outer));
        let subscripts = query.execute(write, Side::Twin);
        self.always_writes(write.var, query, &subscripts)
    }

    /// Whether every iteration certainly writes the whole variable.
    fn fills(&self, var: VarId) -> bool {
        self.flow.ssa.program[var].shape().is_some_and(|shape| {
            let mut query = Query::new(&self.flow.ssa, None);
            let element: Vec<_> =
                (0..shape.len()).map(|dim| Linear::variable(Symbol::Element(dim))).collect();
            query.require(
                element
                    .iter()
                    .zip(shape)
                    .flat_map(|(form, limits)| Constraint::within(form, limits)),
            );
            self.always_writes(var, query, &element)
        })
    }

    fn always_writes(&self, var: VarId, mut query: Query, element: &[Linear]) -> bool {
        let scope = &self.flow.ssa.scopes[self.inner];
        let mu = scope.mus[&var];
        let Some(next) = self.flow.ssa.next(mu) else { return true };
        if self
            .flow
            .holders(var, [mu], Some(self.inner))
            .is_some_and(|holders| !holders.contains(&next))
        {
            return true;
        }
        query.assume(scope.path, Side::Own);
        query.exclude(self.flow.written(var).at(next).filter_map(|region| region.holds(element)));
        !query.possible()
    }
}
