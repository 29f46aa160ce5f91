//! Rewrites references that leave their segment: by a sweep along another axis, by a `pcast`, or as a section.

use crate::Subject;
use crate::block::Block;
use crate::code::{
    bounds, decode, groups, names, rewrite_groups, split, squeeze, subscripted, unquoted,
};
use crate::directed::Director;
use crate::hoist::{References, references, require};
use adetran_analysis::bare_index;
use adetran_ir::{ExprKind, Op, Ref, Stmt, StmtKind, Type, VarId, each_stmt};
use std::collections::{BTreeMap, BTreeSet};
use std::slice::from_ref;

pub struct Fetcher<'f> {
    director: &'f Director<'f>,
    subject: &'f Subject<'f>,
    stmts: &'f [Stmt],
    /// The block's indices, with their axes.
    axes: &'f [(VarId, usize)],
    pub block: Block,
}

/// What the sweeps that split one stencil share.
struct Stencil {
    /// The index and the loop control of each axis.
    indices: Vec<String>,
    controls: Vec<String>,
    /// The axis of the block's own segments.
    axis: usize,
    /// The type and the bounds of the temporaries.
    ty: Type,
    dims: Vec<String>,
    /// The assignments of the sweep along each axis.
    sweeps: BTreeMap<usize, Vec<String>>,
}

impl<'f> Fetcher<'f> {
    pub fn new(
        director: &'f Director<'f>,
        stmts: &'f [Stmt],
        axes: &'f [(VarId, usize)],
        block: Block,
    ) -> Self {
        Fetcher { director, subject: director.planner.subject, stmts, axes, block }
    }

    /// `u(1,j,k)` becomes `u(:,j,k)`.
    pub fn pass_line(&mut self, place: &Ref) -> Option<()> {
        let dims = self.director.unit.dims(&self.subject.program[place.var].name)?;
        let (lower, upper) = bounds(&dims[0]);
        self.replace(place, &mut |name, subscripts| {
            let first = subscripts[0].trim();
            let line =
                if squeeze(first) == lower { ":".into() } else { format!("{first}:{upper}") };
            Some(subscripted(name, &[&[line.as_str()], &subscripts[1..]].concat(), usize::MAX))
        })
    }

    /// Copies to replicated data the lines or planes that these references read.
    pub fn cast(&mut self, misfits: &References) -> Option<()> {
        let (rank, written) = (self.director.grid.rank(), self.written_names());
        let mut copies: BTreeMap<(VarId, Vec<Option<String>>), String> = BTreeMap::new();
        let mut seen = BTreeSet::new();
        for (place, _) in misfits {
            let text = self.text_of(place);
            let subscripts = split(groups(&text).first()?.inside, ',');
            let fixed = |subscript: &&str| {
                let is_fixed = !subscript.contains(['(', '/'])
                    && names(subscript).iter().all(|name| !written.contains(name));
                is_fixed.then(|| subscript.to_string())
            };
            let fixed: Vec<_> = subscripts.iter().map(fixed).collect();
            // A whole 3-D array is too much to give every PE.
            require(rank == 2 || fixed[..rank].iter().any(Option::is_some))?;
            let key = (place.var, fixed);
            if !copies.contains_key(&key) {
                let copy = self.declare_copy(place.var, &key.1)?;
                copies.insert(key.clone(), copy);
            }
            if seen.insert((self.position_of(place), text)) {
                self.replace(place, &mut |_, subscripts| {
                    let free = subscripts.iter().zip(&key.1).filter(|(_, fixed)| fixed.is_none());
                    Some(subscripted(
                        &copies[&key],
                        &free.map(|(own, _)| *own).collect::<Vec<_>>(),
                        usize::MAX,
                    ))
                })?;
            }
        }
        Some(())
    }

    fn declare_copy(&mut self, var: VarId, fixed: &[Option<String>]) -> Option<String> {
        let variable = &self.subject.program[var];
        let copy = self.subject.fresh_name(&format!("{}_copy", variable.name));
        let (mut ranges, mut free, mut shape, mut subscripts) = (vec![], vec![], vec![], vec![]);
        for (dim, fixed) in self.director.unit.dims(&variable.name)?.into_iter().zip(fixed) {
            let (lower, upper) = bounds(&dim);
            match fixed {
                Some(own) if own == lower || own == upper => subscripts.push(own.clone()),
                // The nest itself may never get to read an element that does not exist.
                Some(own) => subscripts.push(format!("max({lower},min({upper},{own}))")),
                None => {
                    let index = self.subject.fresh_name("icast");
                    self.block.temporaries.push(format!("integer {index}"));
                    ranges.push(format!("{index} = {lower}, {upper}"));
                    free.push(index.clone());
                    subscripts.push(index);
                    shape.push(dim.clone());
                }
            }
        }

        self.block.temporaries.push(format!(
            "{} {}",
            type_name(variable.ty),
            subscripted(&copy, &shape, usize::MAX)
        ));
        let assignment = format!(
            "{} = {}",
            subscripted(&copy, &free, usize::MAX),
            subscripted(&variable.name, &subscripts, usize::MAX)
        );
        self.block.preludes.extend([
            (0, format!("pcast {}", ranges.join(", "))),
            (1, assignment),
            (0, "pend".into()),
        ]);
        self.block.tables.extend((free.len() == self.director.grid.rank()).then(|| copy.clone()));
        Some(copy)
    }

    /// Moves the terms that read along another axis to a sweep of their own, which leaves their sum in a new array.
    pub fn split_stencils(&mut self, misfits: &References) -> Option<()> {
        let (program, unit, rank) =
            (self.subject.program, self.director.unit, self.director.grid.rank());
        let (mut loops, mut body) = (Vec::new(), self.stmts);
        if !std::ptr::eq(&body[0], self.director.root) {
            loops.push(self.director.root);
        }
        while let [stmt @ Stmt { kind: StmtKind::Do(_, inner), .. }] = body {
            loops.push(stmt);
            body = inner;
        }
        require(
            loops.len() == rank
                && body.iter().all(|stmt| matches!(stmt.kind, StmtKind::Assign(..))),
        )?;
        require(
            loops
                .iter()
                .all(|stmt| self.director.planner.has_fixed_range(self.director.root, stmt)),
        )?;
        let axis = (0..rank).find(|axis| self.axes.iter().all(|(_, other)| other != axis))?;
        let index_of = |stmt: &Stmt| {
            if let StmtKind::Do(range, _) = &stmt.kind { Some(range.var) } else { None }
        };
        loops.sort_by_key(|stmt| {
            self.axes
                .iter()
                .find(|(var, _)| Some(*var) == index_of(stmt))
                .map_or(axis, |(_, axis)| *axis)
        });
        let vars: Vec<VarId> = loops.iter().filter_map(|stmt| index_of(stmt)).collect();
        let is_centre = |place: &Ref| {
            vars.iter().zip(&place.subscripts).all(|(var, own)| bare_index(own) == Some(*var))
        };
        let mut all = body.iter().flat_map(references);
        let (centre, _) = all.find(|(place, _)| {
            self.block.segment_arrays.contains(&place.var) && is_centre(place)
        })?;
        let mut stencil = Stencil {
            indices: vars.iter().map(|var| program[*var].name.clone()).collect(),
            controls: loops
                .iter()
                .map(|stmt| Some(unit.control(unit.loop_at(stmt)?)))
                .collect::<Option<_>>()?,
            axis,
            ty: program[misfits[0].0.var].ty,
            dims: unit.dims(&program[centre.var].name)?[..rank].to_vec(),
            sweeps: BTreeMap::new(),
        };
        for stmt in body {
            let own: Vec<_> = misfits
                .iter()
                .filter(|(place, _)| self.position_of(place) == unit.position(stmt.span))
                .collect();
            let (StmtKind::Assign(_, value), false) = (&stmt.kind, own.is_empty()) else {
                continue;
            };
            // Each part of the sum must have the type of the temporaries, and may be computed early.
            let is_unfit = value.any(&mut |part| match &part.kind {
                ExprKind::Apply(Op::Convert | Op::Abs | Op::Imaginary, operands) => {
                    operands[0].ty == stencil.ty && part.ty != stencil.ty
                }
                ExprKind::Call(_) => true,
                _ => false,
            });
            require(
                !is_unfit
                    && value.ty == stencil.ty
                    && own.iter().all(|(place, _)| program[place.var].ty == stencil.ty),
            )?;
            let position = unit.position(stmt.span)?;
            let code = unit.statements[position].code.replace('\n', " ");
            let [target, sum] = split(&code, '=')[..] else { return None };
            let sum = self.split_sum(sum, &mut stencil)?;
            self.block.rewritten.insert(position, format!("{target}= {sum}"));
        }
        for (axis, assignments) in std::mem::take(&mut stencil.sweeps).into_iter().rev() {
            let ranges: Vec<_> = (0..rank)
                .filter(|other| *other != axis)
                .map(|other| stencil.controls[other].as_str())
                .collect();
            self.block.preludes.extend([
                (0, format!("pdo {}", ranges.join(", "))),
                (1, format!("do {}", stencil.controls[axis])),
            ]);
            self.block.preludes.extend(assignments.into_iter().map(|assignment| (2, assignment)));
            self.block.preludes.extend([(1, "enddo".into()), (0, "pend".into())]);
        }
        Some(())
    }

    fn split_sum(&mut self, sum: &str, stencil: &mut Stencil) -> Option<String> {
        let (mut kept, mut moved) = (Vec::new(), BTreeMap::<usize, Vec<&str>>::new());
        for term in terms(sum) {
            match self.foreign_axis(term, stencil) {
                Some(axis) => moved.entry(axis).or_default().push(term),
                None => kept.push(self.split_factors(term, stencil)?),
            }
        }
        for (axis, terms) in moved {
            kept.push(format!("+ {}", self.sweep(axis, &terms.join(" "), stencil)));
        }
        Some(kept.join(" ").trim_start_matches(['+', ' ']).into())
    }

    fn split_factors(&mut self, term: &str, stencil: &mut Stencil) -> Option<String> {
        let mut result = term.to_owned();
        for group in groups(term).into_iter().rev() {
            let text = &term[group.range.clone()];
            let replacement =
                if self.axes_read(text, stencil).iter().all(|axis| *axis == stencil.axis) {
                    continue;
                } else if self.is_segment_array(group.name) {
                    self.sweep(self.foreign_axis(text, stencil)?, text, stencil)
                } else {
                    let parts = split(group.inside, ',')
                        .into_iter()
                        .map(|part| self.split_sum(part, stencil));
                    subscripted(group.name, &parts.collect::<Option<Vec<_>>>()?, usize::MAX)
                };
            result.replace_range(group.range, &replacement);
        }
        Some(result)
    }

    /// The one other axis along which an expression reads, if it reads nothing that the nest changes.
    fn foreign_axis(&self, text: &str, stencil: &Stencil) -> Option<usize> {
        let (axes, written) = (self.axes_read(text, stencil), self.written_names());
        let is_steady = names(text)
            .iter()
            .all(|name| !written.contains(name) || stencil.indices.contains(name));
        axes.first().copied().filter(|axis| is_steady && axes.len() == 1 && *axis != stencil.axis)
    }

    /// The axes along which an expression reads other elements than the current one.
    fn axes_read(&self, text: &str, stencil: &Stencil) -> BTreeSet<usize> {
        let mut axes = BTreeSet::new();
        rewrite_groups(text, &mut |name, subscripts| {
            let pairs = subscripts
                .iter()
                .zip(&stencil.indices)
                .enumerate()
                .filter(|_| self.is_segment_array(name));
            axes.extend(
                pairs.filter(|(_, (own, index))| squeeze(own) != **index).map(|(axis, _)| axis),
            );
            None
        });
        axes
    }

    /// The element in which the sweep along `axis` leaves a value.
    fn sweep(&mut self, axis: usize, value: &str, stencil: &mut Stencil) -> String {
        let name = self.subject.fresh_name(&format!("along_{}", adetran_ir::View::Along(axis)));
        self.block.temporaries.push(format!(
            "{} {}",
            type_name(stencil.ty),
            subscripted(&name, &stencil.dims, usize::MAX)
        ));
        let element = subscripted(&name, &stencil.indices, usize::MAX);
        stencil
            .sweeps
            .entry(axis)
            .or_default()
            .push(format!("{element} = {}", value.trim_start_matches(['+', ' '])));
        element
    }

    fn is_segment_array(&self, name: &str) -> bool {
        self.block
            .segment_arrays
            .iter()
            .any(|var| self.subject.program[*var].name.eq_ignore_ascii_case(name))
    }

    /// With every statement function, whose text does not show what it reads.
    fn written_names(&self) -> BTreeSet<String> {
        let written = self
            .subject
            .summaries
            .effects(self.subject.program, from_ref(self.director.root))
            .writes;
        let functions = self.director.unit.statement_functions();
        written
            .into_iter()
            .map(|var| self.subject.program[var].name.clone())
            .chain(functions)
            .collect()
    }

    fn text_of(&self, place: &Ref) -> String {
        squeeze(&decode(
            &self.subject.text.bytes(place.span.file)
                [place.span.start as usize..place.span.end as usize],
        ))
    }

    fn position_of(&self, place: &Ref) -> Option<usize> {
        let mut position = None;
        each_stmt(self.stmts, &mut |stmt| {
            if references(stmt).iter().any(|(other, _)| std::ptr::eq(*other, place)) {
                position = self.director.unit.position(stmt.span);
            }
        });
        position
    }

    /// Rewrites a reference, and any like it in its statement.
    fn replace(
        &mut self,
        place: &Ref,
        rewrite: &mut dyn FnMut(&str, &[&str]) -> Option<String>,
    ) -> Option<()> {
        let (unit, text) = (self.director.unit, self.text_of(place));
        let mut around = self.block.body.clone();
        let position = around.find(|at| {
            (unit.source(*at).span.start..unit.source(*at).span.end).contains(&place.span.start)
        })?;
        let code = self.block.rewritten.get(&position).unwrap_or(&unit.statements[position].code);
        let rewritten = rewrite_groups(code, &mut |name, subscripts| {
            require(squeeze(&subscripted(name, subscripts, usize::MAX)) == text)?;
            rewrite(name, subscripts)
        });
        require(rewritten != *code)?;
        self.block.rewritten.insert(position, rewritten);
        Some(())
    }
}

/// The terms of a sum, each with its sign.
fn terms(sum: &str) -> Vec<&str> {
    let starts_term = |&(at, c, depth): &(usize, char, i32)| {
        let before = sum[..at].trim_end();
        let word =
            &before[before.trim_end_matches(|c| crate::code::is_name_part(c) || c == '.').len()..];
        let in_exponent = word.starts_with(|c: char| c.is_ascii_digit() || c == '.')
            && word.ends_with(['e', 'E', 'd', 'D']);
        depth == 0
            && "+-".contains(c)
            && !before.is_empty()
            && !before.ends_with(['*', '/', '+', '-'])
            && !in_exponent
    };
    let mut start = 0;
    let ends = unquoted(sum).filter(starts_term).map(|(at, ..)| at).chain([sum.len()]);
    ends.map(|end| sum[std::mem::replace(&mut start, end)..end].trim()).collect()
}

pub fn type_name(ty: Type) -> String {
    let name = match ty {
        Type::Integer(_) => "integer",
        Type::Real(_) => "real",
        Type::Complex(_) => "complex",
        Type::Logical(_) => "logical",
        Type::Character => "character",
    };
    format!("{name}*{}", ty.bytes())
}
