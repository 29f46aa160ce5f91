//! Follows a window of iterations, and records each access and the dependences between them.

use crate::model::{Access, Moment, Picture, Pole, PoleKind, Variable};
use adetran_ir::{self as ir, Operand, Program, Range, Ref, Span, Stmt, StmtKind, VarId};
use adetran_transform::{Subject, Values, as_loop};
use std::collections::{BTreeSet, HashMap};

/// Iterations of each loop to show: the first of these that is not too much.
const WINDOWS: [i64; 6] = [12, 8, 6, 4, 3, 2];
const MOST_ACCESSES: usize = 400;
const MOST_STEPS: usize = 4000;
const SAMPLE_EXTENT: i64 = 8;

/// `line` numbers the statements.
pub fn picture(
    Subject { program, summaries, .. }: &Subject,
    around: &[&Range],
    stmts: &[Stmt],
    line: &dyn Fn(Span) -> u32,
) -> Picture {
    let assigned = summaries.effects(program, stmts).writes;
    let follow = |window| {
        let mut tracer = Tracer {
            program,
            assigned: &assigned,
            line,
            window,
            values: Values::within(around, assigned.clone(), SAMPLE_EXTENT),
            now: Moment::new(),
            steps: 0,
            variables: HashMap::new(),
            levels: HashMap::new(),
            notes: BTreeSet::new(),
            picture: Picture::default(),
        };
        tracer.statements(stmts);
        tracer
    };
    let mut tracer = follow(WINDOWS[0]);
    for window in &WINDOWS[1..] {
        if tracer.is_full() {
            tracer = follow(*window);
        }
    }
    tracer.finish()
}

struct Tracer<'a> {
    program: &'a Program,
    assigned: &'a BTreeSet<VarId>,
    line: &'a dyn Fn(Span) -> u32,
    window: i64,
    values: Values,
    now: Moment,
    steps: usize,
    variables: HashMap<VarId, usize>,
    levels: HashMap<(Span, VarId), usize>,
    notes: BTreeSet<String>,
    picture: Picture,
}

impl Tracer<'_> {
    fn is_full(&self) -> bool {
        self.picture.accesses.len() > MOST_ACCESSES || self.steps > MOST_STEPS
    }

    fn note(&mut self, text: impl Into<String>) {
        self.notes.insert(text.into());
    }

    fn statements(&mut self, stmts: &[Stmt]) {
        for stmt in stmts {
            if self.is_full() {
                return;
            }
            match as_loop(stmt) {
                Some((ranges, body)) => self.nest(stmt.span, &ranges, body),
                None => self.statement(stmt),
            }
        }
    }

    /// The window holds both ends of a loop, where its irregular iterations are.
    fn nest(&mut self, span: Span, ranges: &[&Range], body: &[Stmt]) {
        let Some((range, inner)) = ranges.split_first() else { return self.statements(body) };
        let level = *self.levels.entry((span, range.var)).or_insert_with(|| {
            self.picture.levels.push(self.program[range.var].name.clone());
            self.picture.levels.len() - 1
        });
        let trips = self.values.trips(range);
        let skipped = (trips.count - self.window).max(0);
        let leading = self.window - self.window / 3;
        if skipped > 0 {
            self.note(format!(
                "Longer loops are shown at their ends, {} iterations in all.",
                self.window
            ));
        }
        for shown in 0..trips.count - skipped {
            self.steps += 1;
            if self.is_full() {
                break;
            }
            let iteration = if shown < leading { shown } else { shown + skipped };
            self.values.known.insert(range.var, trips.value(iteration));
            self.now.push((level, iteration, trips.value(iteration)));
            self.nest(span, inner, body);
            self.now.pop();
        }
    }

    fn statement(&mut self, stmt: &Stmt) {
        self.steps += 1;
        if let StmtKind::Assign(target, value) = &stmt.kind
            && target.subscripts.is_empty()
            && value.ty.is_integer()
        {
            let value = self.values.fold(value).as_integer();
            self.values.known.remove(&target.var);
            self.values.known.extend(value.map(|value| (target.var, value)));
        }
        stmt.operands(&mut |operand| {
            operand.walk(&mut |operand| {
                if let Operand::Place(place, access) = operand {
                    self.record(place, *access, stmt.span);
                }
            })
        });
        match &stmt.kind {
            StmtKind::If(test, then, otherwise) => match self.values.fold(test).as_logical() {
                Some(holds) => self.statements(if holds { then } else { otherwise }),
                None => {
                    self.note("Both branches of an `if` are drawn where data decide it.");
                    self.statements(then);
                    self.statements(otherwise);
                }
            },
            StmtKind::While(_, body) => {
                self.note("The body of a `do while` is drawn once.");
                self.statements(body);
            }
            StmtKind::Goto(_) => self.note("Jumps are not followed."),
            StmtKind::Call(_) => self.note("What a call does is not drawn."),
            _ => {}
        }
    }

    fn record(&mut self, place: &Ref, access: ir::Access, span: Span) {
        let variable = &self.program[place.var];
        if access == ir::Access::Passed {
            return self.note("What a call does is not drawn.");
        }
        let is_plain_value =
            self.values.known.contains_key(&place.var) || !self.assigned.contains(&place.var);
        if !variable.is_array() && is_plain_value {
            return;
        }
        let subscripts: Option<Vec<_>> =
            place.subscripts.iter().map(|subscript| self.values.sample(subscript, 1)).collect();
        let Some(subscripts) = subscripts.filter(|found| found.len() == variable.dims.len()) else {
            let name = &variable.name;
            return self.note(format!("Accesses to `{name}` at unknown subscripts are not drawn."));
        };
        let Picture { variables, moments, accesses, .. } = &mut self.picture;
        let variable = *self.variables.entry(place.var).or_insert_with(|| {
            variables.push(Variable { name: variable.name.clone(), rank: subscripts.len() });
            variables.len() - 1
        });
        if moments.last() != Some(&self.now) {
            moments.push(self.now.clone());
        }
        let (writes, moment) = (access == ir::Access::Write, moments.len() - 1);
        accesses.push(Access { variable, subscripts, writes, moment, line: (self.line)(span) });
    }

    fn finish(mut self) -> Picture {
        if self.is_full() {
            self.note("Only the first accesses are drawn; an inner loop shows more.");
        }
        let samples = self.values.samples(self.program);
        if !samples.is_empty() {
            self.note(format!("Drawn for {samples}."));
        }
        let poles = poles(&self.picture.accesses);
        Picture { poles, notes: self.notes.into_iter().collect(), ..self.picture }
    }
}

/// From each write to the reads of its value, and from those reads to the next write.
fn poles(accesses: &[Access]) -> Vec<Pole> {
    let mut poles = Vec::new();
    let mut elements = HashMap::<_, (Option<usize>, Vec<usize>)>::new();
    for (to, access) in accesses.iter().enumerate() {
        let (write, reads) = elements.entry((access.variable, &access.subscripts)).or_default();
        if access.writes {
            poles.extend(reads.drain(..).map(|from| Pole { kind: PoleKind::Anti, from, to }));
            *write = Some(to);
        } else {
            poles.extend(write.map(|from| Pole { kind: PoleKind::Flow, from, to }));
            reads.push(to);
        }
    }
    poles.retain(|pole| accesses[pole.from].moment != accesses[pole.to].moment);
    poles
}
