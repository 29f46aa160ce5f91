//! Writes the converted source: each unit with its comments, and after it the G units taken out of it.

use crate::Subject;
use crate::block::{Block, Nest};
use crate::code::{decode, upper_case};
use crate::layout::{MARGIN, Page, Statement};
use crate::outline::{Outlined, Outliner, with_two_lists};
use crate::plan::Plan;
use crate::unit::Unit;
use adetran_front::{Class, Form};
use adetran_ir::Span;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

const INDENT: usize = 2;

/// The text with these nests of the plan converted, and with `remarks` above the loops that no block holds.
pub fn write(
    subject: &Subject,
    plan: &Plan,
    nests: &[&Nest],
    remarks: &BTreeMap<Span, String>,
) -> Option<String> {
    let mut page = Page {
        form: subject.options.form,
        line_length: subject.options.line_length,
        text: String::new(),
    };
    let (mut copied, mut in_blocks) = (HashMap::new(), BTreeSet::new());
    nests.iter().for_each(|nest| subject.reached_by(nest, &mut in_blocks));
    subject.names_made.take();
    for (number, unit) in subject.units.iter().enumerate() {
        let nests: Vec<_> = nests.iter().copied().filter(|nest| nest.unit == number).collect();
        let outlined =
            Outliner { subject, unit, grid: plan.grid.as_ref(), nests: nests.clone() }.outline()?;
        let is_in_block = unit.procedure.is_some_and(|id| in_blocks.contains(&id));
        let context = Context {
            is_g: outlined.is_empty() && !nests.is_empty(),
            is_quiet: is_in_block,
            ..Context::default()
        };
        let is_upper = unit.statements.last().is_some_and(|end| end.code.starts_with('E'));
        let mut writer = Writer {
            subject,
            unit,
            nests,
            outlined: &outlined,
            remarks,
            page: &mut page,
            copied: &mut copied,
            is_upper,
        };
        writer.list(0..unit.statements.len(), context);
        if subject.units.get(number + 1).is_none_or(|next| next.file() != unit.file()) {
            writer.gap(unit.file(), subject.text.bytes(unit.file()).len(), false);
        }
        outlined.iter().for_each(|outlined| writer.g_unit(outlined));
    }
    Some(page.text)
}

#[derive(Clone, Copy, Default)]
struct Context<'c> {
    is_g: bool,
    /// Whether loops go without remarks.
    is_quiet: bool,
    /// The new G unit that is being written, and the column at this depth in it.
    moved: Option<(&'c Outlined, usize)>,
    nest: Option<&'c Nest<'c>>,
    block: Option<&'c Block>,
    /// The end of the innermost loop, if that loop is written without its label.
    loose_end: Option<usize>,
    /// Set for the copy of a loop that stays in the host beside its parallel version.
    is_original: bool,
}

impl Context<'_> {
    fn deeper(self) -> Self {
        Context { moved: self.moved.map(|(outlined, column)| (outlined, column + INDENT)), ..self }
    }
}

struct Writer<'w> {
    subject: &'w Subject<'w>,
    unit: &'w Unit<'w>,
    nests: Vec<&'w Nest<'w>>,
    outlined: &'w [Outlined],
    remarks: &'w BTreeMap<Span, String>,
    page: &'w mut Page,
    /// How far the comments of each file have been copied.
    copied: &'w mut HashMap<u32, usize>,
    is_upper: bool,
}

impl<'w> Writer<'w> {
    fn list(&mut self, positions: Range<usize>, mut context: Context<'w>) {
        let mut position = positions.start;
        while position < positions.end {
            let (class, extent) = (self.unit.source(position).class, self.unit.extent(position));
            let is_host = context.moved.is_none() && !context.is_original;
            let outlined =
                self.outlined.iter().find(|own| is_host && own.positions.start == position);
            let nest =
                self.nests.iter().copied().find(|nest| {
                    context.is_g && context.nest.is_none() && nest.position == position
                });
            position = if let Some(outlined) = outlined {
                self.call(outlined, context);
                outlined.positions.end
            } else if let Some(nest) = nest {
                self.nest(nest, context);
                extent.end
            } else if context.nest.is_some_and(|nest| nest.guards.contains(&position)) {
                self.label_alone(position, context);
                extent.end
            } else if class == Class::Do {
                self.do_loop(position, context);
                extent.end
            } else {
                let outer = context.moved.map(|(outlined, column)| (outlined, column - INDENT));
                match class {
                    Class::Else => self.statement(position, Context { moved: outer, ..context }),
                    Class::EndIf => {
                        context.moved = outer;
                        self.statement(position, context);
                    }
                    _ => self.statement(position, context),
                }
                context = if class == Class::If { context.deeper() } else { context };
                position + 1
            };
        }
    }

    fn do_loop(&mut self, position: usize, context: Context<'w>) {
        let extent = self.unit.extent(position);
        let (body, end) = (position + 1..extent.end, extent.end - 1);
        if context.block.is_some_and(|block| block.dissolved.contains(&position)) {
            if context.nest.is_none_or(|nest| nest.position != position) {
                self.label_alone(position, context);
            }
            return self.list(body, Context { loose_end: Some(end), ..context });
        }
        self.comments_before(position, context);
        let column = self.column(position, context);
        if let Some(remark) =
            self.remarks.get(&self.unit.source(position).span).filter(|_| !context.is_quiet)
        {
            self.page.remark(column, remark);
        }
        // A loop that shares its end with one that goes away needs an end of its own.
        let goes = |inner: usize| {
            let mut blocks = self.nests.iter().flat_map(|nest| &nest.blocks);
            blocks.any(|block| block.dissolved.contains(&inner))
                || self.nests.iter().any(|nest| nest.position == inner)
                || self.outlined.iter().any(|outlined| {
                    outlined.positions.start == inner
                        || outlined.positions.end == inner + 1 && context.moved.is_none()
                })
        };
        let is_loose = !context.is_original
            && body.clone().any(|inner| self.unit.source(inner).closer == Some(end) && goes(inner));
        if is_loose {
            let keyword = if self.is_g_construct(position, context) { "gdo" } else { "do" };
            let code = format!("{} {}", self.cased(keyword), self.unit.control(position));
            self.page.statement(&Statement { code, column, ..self.labelled(position, context) });
            self.list(body, Context { loose_end: Some(end), ..context.deeper() });
            self.line(column, "enddo");
        } else {
            self.statement(position, context);
            let ends_itself = matches!(self.unit.source(end).class, Class::EndDo | Class::Continue)
                && body.clone().all(|inner| self.unit.source(inner).closer != Some(end));
            self.list(
                body.start..body.end - usize::from(ends_itself),
                Context { loose_end: None, ..context.deeper() },
            );
            if ends_itself {
                self.statement(end, Context { loose_end: None, ..context });
            }
        }
    }

    /// What stays in the host of a stretch that has become a G unit.
    fn call(&mut self, outlined: &'w Outlined, context: Context<'w>) {
        let start = outlined.positions.start;
        self.comments_before(start, context);
        let column = self.column(start, context);
        let call = format!("call {}", heading(outlined));
        let nest = self.nests.iter().find(|nest| nest.position == start && !nest.guards.is_empty());
        if let Some(nest) = nest {
            let mut flags: Vec<_> =
                nest.guards.iter().filter_map(|guard| self.unit.condition(*guard)).collect();
            flags.sort();
            flags.dedup();
            let flags: Vec<_> = flags
                .iter()
                .map(|flag| if flags.len() > 1 { format!("({flag})") } else { flag.clone() })
                .collect();
            self.page.statement(&Statement {
                code: self.cased(&format!("if ({}) then", flags.join(" .or. "))),
                column,
                ..Statement::default()
            });
            self.do_loop(start, Context { is_original: true, is_quiet: true, ..context });
            self.line(column, "else");
            self.line(column + INDENT, &call);
            return self.line(column, "endif");
        }
        let label = self.unit.statements[start].label;
        self.page.statement(&Statement {
            label,
            column,
            code: self.cased(&call),
            comments: Vec::new(),
        });
        for position in outlined.positions.clone() {
            if matches!(self.unit.source(position).class, Class::Format | Class::Data) {
                self.page.statement(&self.unit.statements[position]);
            }
        }
        self.skip(outlined.positions.end - 1);
    }

    fn g_unit(&mut self, outlined: &'w Outlined) {
        let (file, column) =
            (self.unit.file(), self.unit.statements.last().map_or(MARGIN, |end| end.column));
        let inner = if self.unit.outline.form == Form::Free { column + INDENT } else { column };
        self.page.text.push('\n');
        self.line(column, &format!("gsubroutine {}", heading(outlined)));
        outlined.declarations.iter().for_each(|declaration| self.line(inner, declaration));
        let start =
            self.subject.text.lines_of(self.unit.source(outlined.positions.start).span).start;
        let resume = self.copied.insert(file, start);
        self.list(
            outlined.positions.clone(),
            Context { is_g: true, moved: Some((outlined, inner)), ..Context::default() },
        );
        self.copied.extend(resume.map(|at| (file, at)));
        self.line(column, "end");
    }

    fn nest(&mut self, nest: &'w Nest<'w>, context: Context<'w>) {
        self.label_alone(nest.position, context);
        let column = self.column(nest.position, context);
        let loose_end = Some(self.unit.extent(nest.position).end - 1);
        for block in &nest.blocks {
            for (depth, line) in &block.preludes {
                self.line(column + depth * INDENT, &self.adapted(line.clone(), context));
            }
            let ranges: Vec<_> =
                block.ranges.iter().rev().map(|position| self.unit.control(*position)).collect();
            let code =
                self.adapted(format!("{} {}", self.cased("pdo"), ranges.join(", ")), context);
            self.page.statement(&Statement { code, column, ..Statement::default() });
            let inside = Context {
                nest: Some(nest),
                block: Some(block),
                is_quiet: true,
                loose_end,
                ..context.deeper()
            };
            self.list(block.body.clone(), inside);
            self.line(column, "pend");
        }
    }

    fn statement(&mut self, position: usize, context: Context<'w>) {
        let source = self.unit.source(position);
        if context.loose_end == Some(position)
            && matches!(source.class, Class::EndDo | Class::Continue)
        {
            return self.label_alone(position, context);
        }
        self.comments_before(position, context);
        let is_included = source.span.file != self.unit.file();
        if is_included && self.subject.options.keeps_includes
            || context.moved.is_some() && matches!(source.class, Class::Format | Class::Data)
        {
            return;
        }
        let original = &self.unit.statements[position];
        let mut code = context
            .block
            .and_then(|block| block.rewritten.get(&position))
            .map_or(original.code.clone(), |code| self.cased(code));
        if self.is_g_construct(position, context) {
            code.insert(0, if code.starts_with(char::is_uppercase) { 'G' } else { 'g' });
        }
        let code = self.adapted(code, context);
        let lines = self.subject.text.lines_of(source.span);
        let shares_line = |other: Option<usize>| {
            let other = other.and_then(|at| self.unit.outline.statements.get(at));
            other.is_some_and(|other| {
                other.span.file == source.span.file
                    && (other.span.start as usize) < lines.end
                    && lines.start < other.span.end as usize
            })
        };
        let is_verbatim = code == original.code
            && context.moved.is_none()
            && self.page.form == self.unit.outline.form;
        if source.class == Class::Other
            || is_verbatim
                && !shares_line(position.checked_sub(1))
                && !shares_line(Some(position + 1))
        {
            self.verbatim(source.span.file, lines);
        } else {
            self.page.statement(&Statement {
                code,
                column: self.column(position, context),
                ..self.labelled(position, context)
            });
        }
    }

    /// Whether a statement is a header, or opens, divides or closes an IF or a loop, around a block in a G unit.
    fn is_g_construct(&self, position: usize, context: Context) -> bool {
        if !context.is_g || context.nest.is_some() {
            return false;
        }
        let opener = match self.unit.source(position).class {
            Class::Header => return true,
            Class::Do | Class::If => Some(position),
            Class::Else | Class::EndIf | Class::EndDo => (0..position).rfind(|at| {
                matches!(self.unit.source(*at).class, Class::Do | Class::If)
                    && self.unit.extent(*at).contains(&position)
            }),
            _ => None,
        };
        opener.is_some_and(|opener| {
            self.nests.iter().any(|nest| self.unit.extent(opener).contains(&nest.position))
        })
    }

    fn adapted(&self, code: String, context: Context) -> String {
        context
            .moved
            .map_or(code.clone(), |(outlined, _)| with_two_lists(&code, &outlined.two_lists))
    }

    /// The label of a stretch's first statement stays on its call.
    fn labelled(&self, position: usize, context: Context) -> Statement {
        let mut statement = self.unit.statements[position].clone();
        statement.label.take_if(|_| {
            context.moved.is_some_and(|(outlined, _)| outlined.positions.start == position)
        });
        statement
    }

    /// What is left of a statement that goes: its comments, and its label if anything needs that.
    fn label_alone(&mut self, position: usize, context: Context<'w>) {
        self.comments_before(position, context);
        let Statement { label, comments, .. } = self.labelled(position, context);
        comments.iter().for_each(|comment| self.page.comment(comment));
        let ends_loop = self.unit.source(position).class == Class::Executable;
        if label.is_some_and(|label| ends_loop || self.unit.targets.contains(&label)) {
            let column = self.column(position, context);
            self.page.statement(&Statement {
                label,
                column,
                code: self.cased("continue"),
                comments: Vec::new(),
            });
        }
        if context.nest.is_some_and(|nest| nest.guards.contains(&position)) {
            self.skip(self.unit.extent(position).end - 1);
        }
    }

    fn column(&self, position: usize, context: Context) -> usize {
        context.moved.map_or(self.unit.statements[position].column, |(_, column)| column)
    }

    fn cased(&self, code: &str) -> String {
        if self.is_upper { upper_case(code) } else { code.into() }
    }

    fn line(&mut self, column: usize, code: &str) {
        self.page.statement(&Statement {
            column,
            code: self.cased(code.trim_end()),
            ..Statement::default()
        });
    }

    fn verbatim(&mut self, file: u32, lines: Range<usize>) {
        self.page.text += &decode(&self.subject.text.bytes(file)[lines]);
        if !self.page.text.ends_with('\n') {
            self.page.text.push('\n');
        }
    }

    /// Counts all up to the end of a statement as copied.
    fn skip(&mut self, position: usize) {
        let span = self.unit.source(position).span;
        self.copied.insert(span.file, self.subject.text.lines_of(span).end);
    }

    fn comments_before(&mut self, position: usize, context: Context) {
        let (span, own) = (self.unit.source(position).span, self.unit.file());
        let lines = self.subject.text.lines_of(span);
        if span.file != own {
            if self.subject.options.keeps_includes && context.moved.is_none() {
                return;
            }
            self.gap(own, self.subject.text.bytes(own).len(), true);
            if self.copied.get(&span.file).is_some_and(|copied| *copied > lines.end) {
                self.copied.remove(&span.file);
            }
        }
        self.gap(span.file, lines.start, false);
        self.skip(position);
    }

    /// Copies the comments and blank lines up to `end`, or if `stops` then up to the first other line.
    fn gap(&mut self, file: u32, end: usize, stops: bool) {
        let text = &self.subject.text;
        let start = self.copied.get(&file).copied().unwrap_or(0).min(end);
        for line in text.lines(file, start..end) {
            let whole =
                text.lines_of(Span { file, start: line.start as u32, end: line.end as u32 });
            let (comment, is_blank) = (
                text.comment_in(file, line.clone()),
                text.bytes(file)[line].trim_ascii().is_empty(),
            );
            let is_include = comment.is_none() && !is_blank;
            match comment {
                _ if is_include && stops => return,
                _ if is_include && !self.subject.options.keeps_includes => {}
                _ if self.page.form == self.unit.outline.form => self.verbatim(file, whole.clone()),
                Some(comment) => self.page.comment(&comment),
                None => self.page.text.push('\n'),
            }
            self.copied.insert(file, whole.end);
        }
    }
}

fn heading(outlined: &Outlined) -> String {
    match &outlined.arguments[..] {
        [] => outlined.name.clone(),
        arguments => format!("{}({})", outlined.name, arguments.join(", ")),
    }
}
