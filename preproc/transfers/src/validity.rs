//! Which views hold which elements. The verifier follows this along every path, and the simulator along the run.

use crate::cell_flow::Effect;
use crate::cells::{Cells, Touch, lists};
use crate::views::{ALL, HOST, Views, bit};
use adetran_ir::*;
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// The views of an array that are valid when a root procedure starts. One that nothing has written is zero in all.
pub(crate) fn valid_at_entry(program: &Program, array: VarId) -> Views {
    if program.main().is_some() && program[array].initial.is_empty() { ALL } else { HOST }
}

/// The views that a statement uses and writes.
#[derive(Clone, Copy)]
pub(crate) struct Claim {
    uses: Views,
    writes: Views,
}

impl Claim {
    pub fn of(stmt: &Stmt) -> Vec<(VarId, Claim)> {
        let of_use = |used: &ViewUse| {
            let writes = if used.footprint.writes.is_empty() { 0 } else { bit(used.view) };
            (used.array, Claim { uses: bit(used.view), writes })
        };
        match &stmt.kind {
            StmtKind::Uses(uses) => uses.iter().map(of_use).collect(),
            StmtKind::Pass(pass) => vec![(
                pass.array,
                Claim { uses: bit(pass.from) | bit(pass.to), writes: bit(pass.to) },
            )],
            _ => Vec::new(),
        }
    }

    pub fn waits_for(self, from: View, to: View) -> bool {
        self.uses & bit(to) != 0 || self.writes & bit(from) != 0
    }
}

/// What one `Uses`, `Pass` or `Sync` does to one array, worked out once.
pub struct Step {
    pub array: VarId,
    span: Span,
    action: Action,
}

enum Action {
    Use(Claim, View, Touch),
    Pass(Claim, Transfer, Vec<usize>),
    Sync(u32),
}

type Transfer = (u32, View, View);

/// A use of a view that does not hold the data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Violation {
    pub array: VarId,
    pub view: View,
    /// A PASS is under way; otherwise the view is stale.
    pub in_flight: bool,
    pub span: Span,
}

impl Violation {
    pub fn message(&self, program: &Program) -> String {
        let problem = if self.in_flight {
            "is used before the SYNC of its PASS"
        } else {
            "is read while it is stale"
        };
        format!("the {} view of `{}` {problem}", self.view, program[self.array].name)
    }
}

/// The state of one array.
#[derive(Clone, PartialEq)]
pub(crate) struct State {
    valid: Vec<Views>,
    under_way: BTreeSet<Transfer>,
}

/// The state of every segment array in a plan, or in what the kernel stage has made of one.
pub struct Validity {
    cells: HashMap<VarId, Cells>,
    arrays_passed: HashMap<u32, VarId>,
    pub(crate) states: BTreeMap<VarId, State>,
}

impl Validity {
    pub fn new(program: &Program) -> Validity {
        let mut sections = BTreeMap::<VarId, BTreeSet<&[Section]>>::new();
        let mut arrays_passed = HashMap::new();
        for procedure in program.procedures.values() {
            each_stmt(&procedure.body, &mut |stmt| match &stmt.kind {
                StmtKind::Uses(uses) => {
                    uses.iter().for_each(|used| {
                        sections.entry(used.array).or_default().extend(lists(&used.footprint))
                    });
                }
                StmtKind::Pass(pass) => {
                    sections.entry(pass.array).or_default().insert(&pass.sections);
                    arrays_passed.insert(pass.id, pass.array);
                }
                _ => {}
            });
        }
        let mut validity =
            Validity { cells: HashMap::new(), arrays_passed, states: BTreeMap::new() };
        for (array, lists) in sections {
            let cells = Cells::new(&program[array].shape().unwrap_or_default(), &lists);
            let valid = vec![valid_at_entry(program, array); cells.count];
            validity.states.insert(array, State { valid, under_way: BTreeSet::new() });
            validity.cells.insert(array, cells);
        }
        validity
    }

    /// The steps of a statement of the program; only `Uses`, `Pass` and `Sync` have any.
    pub fn steps(&self, stmt: &Stmt) -> Vec<Step> {
        let step = |array, action| Step { array, span: stmt.span, action };
        let claims = Claim::of(stmt).into_iter();
        match &stmt.kind {
            StmtKind::Uses(uses) => (claims.zip(uses))
                .map(|((array, claim), used)| {
                    step(
                        array,
                        Action::Use(claim, used.view, self.cells[&array].touch(&used.footprint)),
                    )
                })
                .collect(),
            StmtKind::Pass(pass) => claims
                .map(|(array, claim)| {
                    let cells = self.cells[&array].of(&pass.sections, false);
                    step(array, Action::Pass(claim, (pass.id, pass.from, pass.to), cells))
                })
                .collect(),
            StmtKind::Sync(id) => self
                .arrays_passed
                .get(id)
                .map(|array| step(*array, Action::Sync(*id)))
                .into_iter()
                .collect(),
            _ => Vec::new(),
        }
    }

    pub fn apply(&mut self, steps: &[Step]) -> Result<(), Violation> {
        steps.iter().try_for_each(|step| {
            self.states.get_mut(&step.array).map_or(Ok(()), |state| state.apply(step))
        })
    }
}

impl State {
    pub fn apply(&mut self, step: &Step) -> Result<(), Violation> {
        match &step.action {
            Action::Use(claim, view, touch) => {
                self.admit(step, *claim, *view, &touch.reads)?;
                for (cells, overwrites) in [(&touch.writes, false), (&touch.overwrites, true)] {
                    let effect = Effect { writes: bit(*view), overwrites, ..Effect::default() };
                    cells
                        .iter()
                        .for_each(|cell| self.valid[*cell] = effect.apply(self.valid[*cell]));
                }
            }
            Action::Pass(claim, transfer @ (_, from, to), cells) => {
                self.admit(step, *claim, *from, cells)?;
                cells.iter().for_each(|cell| self.valid[*cell] |= bit(*to));
                self.under_way.insert(*transfer);
            }
            Action::Sync(id) => self.under_way.retain(|transfer| transfer.0 != *id),
        }
        Ok(())
    }

    fn admit(
        &self,
        step: &Step,
        claim: Claim,
        view: View,
        reads: &[usize],
    ) -> Result<(), Violation> {
        let violation = |view, in_flight| {
            Err(Violation { array: step.array, view, in_flight, span: step.span })
        };
        if let Some((_, from, to)) =
            self.under_way.iter().find(|(_, from, to)| claim.waits_for(*from, *to))
        {
            return violation(if claim.uses & bit(*to) != 0 { *to } else { *from }, true);
        }
        if reads.iter().any(|cell| self.valid[*cell] & bit(view) == 0) {
            return violation(view, false);
        }
        Ok(())
    }

    /// What is certain after either of two paths.
    pub fn meet(mut self, other: &State) -> State {
        self.valid.iter_mut().zip(&other.valid).for_each(|(ours, theirs)| *ours &= theirs);
        self.under_way.extend(&other.under_way);
        self
    }
}
