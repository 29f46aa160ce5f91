//! Adds events and counters to a plan, so that running it tells what the machine would have done.
//!
//! Nothing here depends on the number of PEs, so one run can drive the clocks of several PE arrays.

mod blocks;
pub(crate) mod cost;
pub(crate) mod effects;
mod meter;
pub(crate) mod price;

use crate::machine::Machine;
use crate::memory::Residents;
use crate::site::{Model, PassCost, Site, SiteKind};
use adetran_analysis::Summaries;
use adetran_ir::{
    Expr, Interval, Operand, Pass, Program, Span, Stmt, StmtKind, Storage, Type, VarId, Variable,
};
use blocks::{instrument_block, instrument_pcast, settle_bounds};
use cost::reads_clock;
use meter::{Counter, Meter, insert_ahead};

/// Instruments a plan. The model says what its events mean.
pub fn instrument(program: &mut Program, machine: Machine) -> Model {
    let (residents, summaries) = (Residents::of(program), &Summaries::new(program));
    let serial = saved_counter(program, "serial", &[]);
    let mut model = Model { machine, sites: Vec::new(), serial, residents };
    let main = program.main();
    for id in program.procedures.keys() {
        let (mut body, is_main) = (std::mem::take(&mut program[id].body), Some(id) == main);
        let mut events = Events { program, summaries, model: &mut model, is_main };
        events.add_to(&mut body);
        if is_main {
            body.push(events.event(SiteKind::Serial, Span::default(), Vec::new()));
        }
        program[id].body = body;
    }

    program.rewrite_bodies(|program, body| {
        let counters: [Counter; 1] = [(serial, |weight| weight.ticks)];
        let mut meter = Meter::new(program, &model.machine, summaries, &counters);
        if !body.is_empty() {
            let cost = meter.measure(body);
            meter.pay(&cost, body);
        }
    });
    model
}

/// Counters only ever grow; the observer takes the differences.
pub(crate) fn saved_counter(program: &mut Program, name: &str, shape: &[Interval]) -> VarId {
    let variable = Variable::local(name, Type::LONG, shape);
    program.variables.push(Variable { storage: Storage::Saved, ..variable })
}

struct Events<'a> {
    program: &'a mut Program,
    summaries: &'a Summaries,
    model: &'a mut Model,
    is_main: bool,
}

impl Events<'_> {
    /// The first value of every event is the counter of serial code.
    fn event(&mut self, kind: SiteKind, span: Span, values: Vec<Expr>) -> Stmt {
        let serial = Expr::variable(self.model.serial, self.program);
        let values = [serial].into_iter().chain(values).map(|value| value.convert(Type::LONG));
        self.model.sites.push(Site { kind, span });
        StmtKind::Event(self.model.sites.len() as u32 - 1, values.collect()).at(span)
    }

    fn add_to(&mut self, stmts: &mut Vec<Stmt>) {
        for mut stmt in std::mem::take(stmts) {
            let span = stmt.span;
            if self.needs_the_time(&stmt) {
                insert_ahead(stmts, [self.event(SiteKind::Serial, span, Vec::new())]);
            }
            let site = match &mut stmt.kind {
                StmtKind::Pdo(block) => {
                    insert_ahead(stmts, settle_bounds(self.program, &mut block.ranges, span));
                    let (cost, values) = instrument_block(
                        self.program,
                        &self.model.machine,
                        self.summaries,
                        block,
                        span,
                    );
                    Some((SiteKind::Block(cost), values))
                }
                StmtKind::Pcast(pcast) => {
                    insert_ahead(stmts, settle_bounds(self.program, &mut pcast.ranges, span));
                    let (tariff, values) =
                        instrument_pcast(self.program, &self.model.machine, self.summaries, pcast);
                    Some((SiteKind::Pcast(tariff), values))
                }
                StmtKind::Pass(pass) => Some((SiteKind::Pass(self.pass_cost(pass)), Vec::new())),
                StmtKind::Sync(id) => Some((SiteKind::Sync(*id), Vec::new())),
                StmtKind::Machine(_, body) => {
                    let enter = self.event(SiteKind::Enter, span, Vec::new());
                    insert_ahead(stmts, [enter]);
                    self.add_to(body);
                    Some((SiteKind::Leave, Vec::new()))
                }
                _ => {
                    stmt.bodies_mut().for_each(|body| self.add_to(body));
                    None
                }
            };
            stmts.push(stmt);
            stmts.extend(site.map(|(kind, values)| self.event(kind, span, values)));
        }
    }

    /// Whether the statement reads the clock or ends the program.
    fn needs_the_time(&self, stmt: &Stmt) -> bool {
        let mut reads = false;
        stmt.operands(&mut |operand| {
            operand.walk(&mut |part| {
                reads |= matches!(part, Operand::Value(value) if reads_clock(value))
            })
        });
        reads
            || matches!(stmt.kind, StmtKind::Stop(_))
            || (self.is_main && stmt.kind == StmtKind::Return)
    }

    fn pass_cost(&self, pass: &Pass) -> PassCost {
        let array = &self.program[pass.array];
        PassCost {
            pass: pass.clone(),
            array: array.name.clone(),
            region: array.region.clone().unwrap_or_default(),
            element_bytes: array.element_bytes().unwrap_or_default(),
        }
    }
}
