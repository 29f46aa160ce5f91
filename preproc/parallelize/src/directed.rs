//! Turns a nest over grid arrays into blocks with a direction.

use crate::Subject;
use crate::block::Block;
use crate::fetch::Fetcher;
use crate::hoist::{References, can_hoist, find, is_closed, references, require};
use crate::plan::{Index, Planner};
use crate::survey::Survey;
use crate::unit::Unit;
use adetran_analysis::{DependenceKind, bare_index, each_call, footprints};
use adetran_ir::{
    Access, Argument, Callee, Kind, Ref, Section, Span, Start, Stmt, StmtKind, Type, VarId,
    Variable, each_stmt,
};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::slice::from_ref;

/// The region, and with it the arrays that are to be segment arrays.
#[derive(Clone)]
pub struct Grid {
    pub region: Section,
}

impl Grid {
    /// The leading bounds of the arrays that do most of the work.
    pub fn most_used(subject: &Subject, survey: &Survey, rank: usize) -> Option<Grid> {
        let mut uses: BTreeMap<Section, f64> = BTreeMap::new();
        for procedure in subject.program.procedures.values() {
            each_stmt(&procedure.body, &mut |outer| {
                let StmtKind::Do(_, body) = &outer.kind else { return };
                let weight = survey.weight(outer.span).1 * crate::survey::trips(outer);
                for (place, _) in body.iter().flat_map(references) {
                    let shape =
                        subject.program[place.var].shape().filter(|shape| shape.len() >= rank);
                    if let Some(shape) = shape {
                        *uses.entry(shape[..rank].to_vec()).or_default() += weight;
                    }
                }
            });
        }
        uses.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).map(|(region, _)| Grid { region })
    }

    pub fn rank(&self) -> usize {
        self.region.len()
    }

    /// Whether an array's leading dimensions are about the region's, as those of a staggered or padded grid are.
    pub fn holds(&self, variable: &Variable) -> bool {
        let is_near = |shape: Section| {
            shape.len() >= self.rank()
                && shape
                    .iter()
                    .zip(&self.region)
                    .all(|(own, axis)| own.len().abs_diff(axis.len()) <= 2 + axis.len() / 4)
        };
        variable.ty != Type::Character && variable.shape().is_some_and(is_near)
    }
}

/// How far a block may go to reach elements outside its segments.
#[derive(Clone, Copy, PartialEq)]
enum Reach {
    Local,
    /// Sweeps along other axes first.
    Split,
    Cast,
}

pub struct Director<'d> {
    pub planner: &'d Planner<'d>,
    pub unit: &'d Unit<'d>,
    pub grid: &'d Grid,
    pub root: &'d Stmt,
}

/// The statements that go into one block.
struct Piece<'s> {
    stmts: &'s [Stmt],
    positions: Range<usize>,
}

impl<'d> Director<'d> {
    pub fn new(
        planner: &'d Planner<'d>,
        unit: &'d Unit<'d>,
        grid: &'d Grid,
        root: &'d Stmt,
    ) -> Self {
        Director { planner, unit, grid, root }
    }

    /// `is_parallel` is the verdict on the root.
    pub fn blocks(&self, is_parallel: bool) -> Option<Vec<Block>> {
        let whole = Piece {
            stmts: from_ref(self.root),
            positions: self.unit.extent(self.unit.loop_at(self.root)?),
        };
        let alone = |reach| self.block(&whole, is_parallel, reach).map(|block| vec![block]);
        let distributed = || {
            let each = |piece: &Piece| {
                [Reach::Local, Reach::Split, Reach::Cast]
                    .into_iter()
                    .find_map(|reach| self.block(piece, true, reach))
            };
            self.pieces().filter(|_| is_parallel)?.iter().map(each).collect()
        };
        alone(Reach::Local)
            .or_else(distributed)
            .or_else(|| alone(Reach::Split))
            .or_else(|| alone(Reach::Cast))
    }

    /// The root's body, cut after each inner loop from which no temporary passes to the rest.
    fn pieces(&self) -> Option<Vec<Piece<'d>>> {
        let Subject { program, summaries, .. } = *self.planner.subject;
        let StmtKind::Do(range, body) = &self.root.kind else { return None };
        let survey = self.planner.survey;
        let mut calls = false;
        each_call(body, &mut |_| calls = true);
        require(!calls && !body.iter().any(|stmt| matches!(stmt.kind, StmtKind::Label(_))))?;
        for instance in survey.instances(self.root.span) {
            let kinds = survey.flow(instance).verdict(instance.stmt).ok()?;
            let is_ordered = |kind: &Kind| {
                matches!(
                    kind,
                    Kind::Extreme { .. }
                        | Kind::Private { last_value: true, .. }
                        | Kind::Private { start: Start::Copied, .. }
                )
            };
            require(!kinds.iter().any(|(_, kind)| is_ordered(kind)))?;
        }
        let extent = self.unit.extent(self.unit.loop_at(self.root)?);
        let (mut pieces, mut first, mut start) = (Vec::new(), 0, extent.start + 1);
        for (last, stmt) in body.iter().enumerate().take(body.len().saturating_sub(1)) {
            let written = summaries.effects(program, &body[..=last]).writes;
            let is_temporary =
                |var| written.contains(&var) && var != range.var && !self.grid.holds(&program[var]);
            let rest = footprints(program, summaries, &body[last + 1..], is_temporary);
            if let Some(position) = self.unit.loop_at(stmt)
                && rest.values().all(|used| used.reads.is_empty())
            {
                let end = self.unit.extent(position).end;
                pieces.push(Piece { stmts: &body[first..=last], positions: start..end });
                (first, start) = (last + 1, end);
            }
        }
        pieces.push(Piece { stmts: &body[first..], positions: start..extent.end });
        (pieces.len() > 1 && pieces.iter().all(|piece| is_closed(piece.stmts))).then_some(pieces)
    }

    fn block(&self, piece: &Piece, is_parallel: bool, reach: Reach) -> Option<Block> {
        let is_part = !std::ptr::eq(&piece.stmts[0], self.root);
        let mut indices = self.planner.indices(self.unit, self.root, piece.stmts);
        if is_part {
            let all = self.planner.indices(self.unit, self.root, from_ref(self.root));
            indices.insert(0, all.into_iter().find(|index| index.spans == [self.root.span])?);
        }
        let count = indices.len();
        let choices: Vec<Vec<usize>> = match self.grid.rank() {
            2 => (0..count).map(|only| vec![only]).collect(),
            _ => (0..count)
                .flat_map(|inner| (0..inner).map(move |outer| vec![outer, inner]))
                .collect(),
        };
        choices.into_iter().filter(|choice| !is_part || choice[0] == 0).find_map(|choice| {
            let chosen: Vec<&Index> = choice.into_iter().map(|number| &indices[number]).collect();
            let block = self.lay_out(piece, &chosen, reach)?;
            self.is_legal(piece, &chosen, is_parallel).then_some(block)
        })
    }

    fn is_legal(&self, piece: &Piece, chosen: &[&Index], is_parallel: bool) -> bool {
        let survey = self.planner.survey;
        let spans: Vec<Span> = piece.stmts.iter().map(|stmt| stmt.span).collect();
        let is_root = |index: &Index| index.spans == [self.root.span];
        if let ([outer, inner], StmtKind::Do(_, body)) = (chosen, &self.root.kind)
            && is_root(outer)
            && matches!(&body[..], [only] if inner.spans == [only.span])
        {
            // The two outermost loops keep their order, so whatever a block allows will do.
            return survey.instances(self.root.span).iter().all(|instance| {
                let inner = find(from_ref(instance.stmt), &inner.spans);
                inner.first().is_some_and(|inner| {
                    survey.flow(instance).nest_verdict(instance.stmt, inner).is_ok()
                })
            });
        }
        chosen.iter().all(|index| {
            if is_root(index) {
                is_parallel
            } else {
                can_hoist(survey, self.root.span, &spans, &index.spans)
            }
        })
    }

    /// The block, if every reference to a grid array is local in it or can be made so.
    fn lay_out(&self, piece: &Piece, chosen: &[&Index], reach: Reach) -> Option<Block> {
        let Subject { program, summaries, .. } = *self.planner.subject;
        let mut on_grid: References = Vec::new();
        each_stmt(piece.stmts, &mut |stmt| on_grid.extend(references(stmt)));
        on_grid.retain(|(place, _)| self.grid.holds(&program[place.var]));
        on_grid.sort_by_key(|(_, access)| *access == Access::Read);
        let axes: Vec<(VarId, usize)> = on_grid.iter().find_map(|(place, _)| {
            let axis = |index: &&Index| {
                place
                    .subscripts
                    .iter()
                    .take(self.grid.rank())
                    .position(|own| bare_index(own) == Some(index.var))
            };
            chosen.iter().map(|index| Some((index.var, axis(index)?))).collect()
        })?;
        let misfits: References =
            on_grid.iter().copied().filter(|(place, _)| !fits(place, &axes)).collect();
        require(misfits.is_empty() == (reach == Reach::Local))?;
        require(misfits.iter().all(|(_, access)| *access == Access::Read))?;
        let segment_arrays: BTreeSet<VarId> = on_grid.iter().map(|(place, _)| place.var).collect();
        let is_alone = |var: &VarId| {
            summaries
                .overlays(*var)
                .iter()
                .all(|other| summaries.canonical(*other) == summaries.canonical(*var))
        };
        require(segment_arrays.iter().all(is_alone))?;
        let ranges: Vec<usize> = chosen.iter().map(|index| index.positions[0]).collect();
        let dissolved = chosen.iter().flat_map(|index| &index.positions).copied().collect();
        let block = Block {
            body: piece.positions.clone(),
            ranges,
            dissolved,
            segment_arrays,
            ..Block::default()
        };
        let mut fetcher = Fetcher::new(self, piece.stmts, &axes, block);
        match reach {
            Reach::Local => {}
            Reach::Split => {
                require(self.indices_may_be_reused())?;
                fetcher.split_stencils(&misfits)?;
            }
            Reach::Cast => {
                require(self.sees_old_values(&misfits))?;
                fetcher.cast(&misfits)?;
            }
        }
        self.pass_sections(piece, chosen, &axes, &mut fetcher)?;
        Some(fetcher.block)
    }

    /// Whether earlier sweeps may use the root's indices. An empty loop would not set those inside it again.
    fn indices_may_be_reused(&self) -> bool {
        let survey = self.planner.survey;
        survey.instances(self.root.span).iter().all(|instance| {
            let (mut is_read, mut may_be_empty) = (false, false);
            each_stmt(from_ref(instance.stmt), &mut |stmt| {
                if let StmtKind::Do(range, _) = &stmt.kind {
                    is_read |= survey.flow(instance).live_after(instance.stmt, range.var);
                    may_be_empty |= range.trips().as_integer().is_none_or(|trips| trips == 0);
                }
            });
            !(is_read && may_be_empty)
        })
    }

    /// Whether nothing in the root writes what these references read before they do.
    fn sees_old_values(&self, reads: &References) -> bool {
        let survey = self.planner.survey;
        survey.instances(self.root.span).iter().all(|instance| {
            survey.flow(instance).dependences(instance.stmt).iter().all(|dependence| {
                dependence.kind != DependenceKind::Flow
                    || reads.iter().all(|(place, _)| place.span != dependence.sink)
            })
        })
    }

    /// Turns each element that stands for a line into a section, if the callee stays on that line.
    fn pass_sections(
        &self,
        piece: &Piece,
        chosen: &[&Index],
        axes: &[(VarId, usize)],
        fetcher: &mut Fetcher,
    ) -> Option<()> {
        let Subject { program, summaries, .. } = *self.planner.subject;
        let (mut lines, mut is_sound) = (Vec::new(), true);
        each_call(piece.stmts, &mut |call| {
            let Callee::Defined(id) = call.callee else { return is_sound = false };
            let effects = summaries.of(id);
            let mut shared = effects
                .reads
                .union(&effects.writes)
                .filter(|var| !program[id].parameters.contains(var));
            is_sound &= !shared.any(|var| self.grid.holds(&program[*var]));
            for (argument, dummy) in call.arguments.iter().zip(&program[id].parameters) {
                if let Argument::Place(place) = argument
                    && self.grid.holds(&program[place.var])
                    && program[*dummy].is_array()
                {
                    lines.push(place);
                }
            }
        });
        require(
            is_sound
                && (lines.is_empty()
                    || axes.iter().all(|(_, axis)| *axis > 0) && self.callees_fit(chosen, axes)),
        )?;
        lines.into_iter().try_for_each(|place| fetcher.pass_line(place))
    }

    fn callees_fit(&self, chosen: &[&Index], axes: &[(VarId, usize)]) -> bool {
        let survey = self.planner.survey;
        survey.instances(self.root.span).iter().all(|instance| {
            let nest = from_ref(instance.stmt);
            let inlined =
                |(index, (_, axis)): (&&Index, &(VarId, usize))| match &find(nest, &index.spans)
                    .first()?
                    .kind
                {
                    StmtKind::Do(range, _) => Some((range.var, *axis)),
                    _ => None,
                };
            let axes: Vec<_> = chosen.iter().zip(axes).filter_map(inlined).collect();
            let mut all = Vec::new();
            each_stmt(nest, &mut |stmt| all.extend(references(stmt)));
            all.iter().all(|(place, access)| {
                !self.grid.holds(&survey.program[place.var])
                    || *access != Access::Passed && fits(place, &axes)
            })
        })
    }
}

fn fits(place: &Ref, axes: &[(VarId, usize)]) -> bool {
    axes.iter()
        .all(|(index, axis)| place.subscripts.get(*axis).and_then(bare_index) == Some(*index))
}
