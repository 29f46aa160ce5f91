//! The verdict on each loop, and its wording.

use crate::block::Nest;
use crate::hoist::references;
use crate::plan::{LEAST_REPEATED_WORK, Plan};
use crate::survey::Survey;
use crate::{Subject, Verdict, versions};
use adetran_analysis::{Obstacle, Summaries, each_call};
use adetran_front::Class;
use adetran_ir::{Span, StmtKind, VarId, each_stmt};
use std::collections::{BTreeMap, BTreeSet, HashMap};

#[derive(Default)]
pub struct Judgement {
    /// In words.
    pub obstacle: Option<String>,
    /// Whether that is a variable, in a loop without calls that has the work to be worth transforming.
    pub is_carried: bool,
    pub reductions: Vec<String>,
    /// The IFs that must be off for it to be parallel.
    pub guards: Vec<Span>,
}

/// Of each loop with a known number of trips.
pub fn judge(subject: &Subject, survey: &Survey) -> BTreeMap<Span, Judgement> {
    let as_written = std::cell::LazyCell::new(|| Survey::new(subject.program, subject.summaries));
    let guards = versions::guards(subject.program, subject.summaries);
    let mut quiet = survey.program.clone();
    let all_guards = guards.values().flatten().copied().collect();
    quiet.rewrite_bodies(|_, body| versions::drop_guards(body, &all_guards));
    let quiet_summaries = std::cell::LazyCell::new(|| Summaries::new(&quiet));
    let quiet = std::cell::LazyCell::new(|| Survey::new(&quiet, &quiet_summaries));
    let mut judgements = BTreeMap::new();
    for procedure in subject.program.procedures.values() {
        // Inlining replaces dummy arguments, but a loop is described in its own words.
        let mut own_names: HashMap<Span, VarId> = HashMap::new();
        each_stmt(&procedure.body, &mut |stmt| {
            own_names.extend(references(stmt).iter().map(|(place, _)| (place.span, place.var)))
        });
        each_stmt(&procedure.body, &mut |stmt| {
            if !matches!(stmt.kind, StmtKind::Do(..)) {
                return;
            }
            let survey = if survey.instances(stmt.span).is_empty() { &as_written } else { survey };
            let mut inner: BTreeSet<&Span> = BTreeSet::new();
            each_stmt(std::slice::from_ref(stmt), &mut |stmt| {
                inner.extend(all_guards.get(&stmt.span))
            });
            // The quiet program must lack no IF that this loop's own parallel version would keep.
            let own = guards
                .get(&stmt.span)
                .filter(|own| own.len() == inner.len() && !quiet.instances(stmt.span).is_empty());
            let (verdict, guards) = match (survey.verdict(stmt.span), own) {
                (Err(_), Some(own)) if let Ok(reductions) = quiet.verdict(stmt.span) => {
                    (Ok(reductions), own.clone())
                }
                (verdict, _) => (verdict, Vec::new()),
            };
            let name = |(var, span): (VarId, Span)| {
                survey.program[own_names.get(&span).copied().unwrap_or(var)].name.clone()
            };
            let mut calls = false;
            each_call(std::slice::from_ref(stmt), &mut |_| calls = true);
            let judgement = match verdict {
                Ok(reductions) => {
                    let reductions: BTreeSet<String> = reductions.into_iter().map(name).collect();
                    Judgement {
                        obstacle: None,
                        is_carried: false,
                        reductions: reductions.into_iter().collect(),
                        guards,
                    }
                }
                Err(obstacle) => {
                    let obstacle =
                        own_names.get(&obstacle.span).map_or(obstacle, |var| obstacle.about(*var));
                    Judgement {
                        obstacle: Some(describe(subject, survey, &obstacle, stmt.span)),
                        is_carried: obstacle.variable().is_some()
                            && !calls
                            && survey.weight(stmt.span).0 >= LEAST_REPEATED_WORK,
                        ..Judgement::default()
                    }
                }
            };
            judgements.insert(stmt.span, judgement);
        });
    }
    judgements
}

fn describe(subject: &Subject, survey: &Survey, obstacle: &Obstacle, own: Span) -> String {
    obstacle.describe(survey.program, &|span| {
        let place = subject.text.sources.place(span);
        let file = std::path::Path::new(place.file).file_name().unwrap_or_default();
        if span.file == own.file {
            format!("line {}", (subject.line_of)(span))
        } else {
            format!("{}:{}", file.display(), (subject.line_of)(span))
        }
    })
}

/// Of every DO statement, once `nests` have been converted.
pub fn verdicts(
    subject: &Subject,
    judgements: &BTreeMap<Span, Judgement>,
    plan: &Plan,
    nests: &[&Nest],
    refusals: &BTreeMap<Span, String>,
) -> Vec<Verdict> {
    let mut in_blocks = BTreeSet::new();
    nests.iter().for_each(|nest| subject.reached_by(nest, &mut in_blocks));
    let uncounted = Judgement {
        obstacle: Some("it does not count its trips with an integer index".into()),
        ..Judgement::default()
    };
    let mut verdicts = Vec::new();
    for (number, unit) in subject.units.iter().enumerate() {
        for position in (0..unit.statements.len()).filter(|at| unit.source(*at).class == Class::Do)
        {
            let span = unit.source(position).span;
            let Judgement { obstacle, is_carried, reductions, guards } =
                judgements.get(&span).unwrap_or(&uncounted);
            let around = nests
                .iter()
                .find(|nest| nest.unit == number && unit.extent(nest.position).contains(&position));
            let converted = around.is_some_and(|nest| {
                nest.blocks.iter().any(|block| block.dissolved.contains(&position))
            });
            let is_in_block =
                around.is_some() || unit.procedure.is_some_and(|id| in_blocks.contains(&id));
            let holds_block = nests
                .iter()
                .any(|nest| nest.unit == number && unit.extent(position).contains(&nest.position));
            let reason = match (obstacle, refusals.get(&span)) {
                (Some(obstacle), _) => obstacle.clone(),
                _ if converted && around.is_some_and(|nest| nest.is_directed()) => {
                    "became a range of a pdo over segment arrays".into()
                }
                _ if converted => "became a pdo".into(),
                _ if is_in_block => "runs inside a pdo".into(),
                (_, Some(refusal)) => format!("it cannot be written as a pdo: {refusal}"),
                _ if plan.shut_out.contains(&span) => {
                    "it uses segment arrays in no one direction".into()
                }
                _ => "not chosen".into(),
            };
            let flags: BTreeSet<_> =
                guards.iter().filter_map(|guard| unit.condition(unit.position(*guard)?)).collect();
            let unless: String =
                flags.into_iter().map(|flag| format!(", while `{flag}` is false")).collect();
            verdicts.push(Verdict {
                span,
                parallel: obstacle.is_none(),
                converted,
                reason: reason + &unless,
                reductions: reductions.clone(),
                is_stuck: *is_carried && !is_in_block && !holds_block,
            });
        }
    }
    verdicts
}
