//! Checks the analysis against what random integer programs really do when they are run.

mod generate;
mod interpret;

use adetran_analysis::{Affine, Bounds, Dataflow, DependenceKind, Summaries, footprints};
use adetran_ir::{Interval, Kind, Program, Section, Start, Stmt, StmtKind, VarId};
use generate::Generator;
use interpret::{Event, Machine};
use std::collections::{BTreeMap, BTreeSet};

struct Sample {
    text: String,
    program: Program,
    summaries: Summaries,
}

impl Sample {
    fn new(text: String) -> Sample {
        let program = adetran_front::program(&text);
        Sample { text, summaries: Summaries::new(&program), program }
    }

    fn body(&self) -> &[Stmt] {
        self.program.procedures.values().next().map_or(&[], |main| &main.body)
    }

    /// The first statement is the loop under test.
    fn flow(&self) -> Dataflow<'_> {
        Dataflow::new(&self.program, &self.summaries, self.body(), |_| false)
    }

    fn run(&self, stmts: &[Stmt], seed: u64) -> Vec<Event> {
        let mut machine = Machine::new(seed);
        machine.run(stmts);
        machine.events
    }
}

fn covers(sections: &[Section], element: &[i64]) -> bool {
    let holds = |section: &Section| {
        section.iter().zip(element).all(|(values, at)| values.covers(Interval::new(*at, *at)))
    };
    sections.iter().any(holds)
}

#[test]
fn dependences_cover_every_pair_of_accesses_and_are_rarely_spurious() {
    let (mut reported, mut real) = (0, 0);
    for seed in 0..240 {
        let is_affine = seed % 2 == 0;
        let sample = Sample::new(Generator::new(seed, is_affine).program());
        let nest = &sample.body()[..1];
        let dependences = sample.flow().dependences(&nest[0]);
        let events = sample.run(nest, seed);
        let mut by_element: BTreeMap<_, Vec<&Event>> = BTreeMap::new();
        for event in events.iter().filter(|event| sample.program[event.var].is_array()) {
            by_element.entry((event.var, &event.element)).or_default().push(event);
        }
        let mut seen = BTreeSet::new();
        for events in by_element.values() {
            for (position, source) in events.iter().enumerate().take(12) {
                for sink in &events[position + 1..] {
                    let kind = match (source.is_write, sink.is_write) {
                        (true, false) => DependenceKind::Flow,
                        (false, true) => DependenceKind::Anti,
                        (true, true) => DependenceKind::Output,
                        (false, false) => continue,
                    };
                    let shared =
                        source.loops.iter().zip(&sink.loops).take_while(|(a, b)| a.span == b.span);
                    let steps = |apart: i64, step: i64| {
                        (apart * step).signum() * ((apart.abs() + step.abs() - 1) / step.abs())
                    };
                    let distances: Vec<_> =
                        shared.map(|(a, b)| steps(b.index - a.index, a.step)).collect();
                    let found = dependences.iter().position(|dependence| {
                        (dependence.kind, dependence.source, dependence.sink)
                            == (kind, source.span, sink.span)
                            && covers(std::slice::from_ref(&dependence.distances), &distances)
                    });
                    assert!(found.is_some(), "{source:?} to {sink:?} in\n{}", sample.text);
                    seen.insert(found);
                }
            }
        }
        if is_affine {
            reported += dependences
                .iter()
                .filter(|dependence| sample.program[dependence.var].is_array())
                .count();
            real += seen.len();
        }
    }
    assert!(real > 300 && real * 10 >= reported * 9, "{real} of {reported}");
}

#[test]
fn footprints_bound_what_is_read_and_written() {
    let mut overwritten = 0;
    for seed in 0..300 {
        let sample = Sample::new(Generator::new(seed, seed % 3 == 0).program());
        let found = footprints(&sample.program, &sample.summaries, sample.body(), |_| true);
        let mut written = BTreeSet::new();
        for Event { var, element, is_write, .. } in sample.run(sample.body(), seed) {
            if is_write {
                assert!(covers(&found[&var].writes, &element), "{element:?} in\n{}", sample.text);
                written.insert((var, element));
            } else if !covers(&found[&var].reads, &element) {
                assert!(
                    written.contains(&(var, element)),
                    "{:?} in\n{}",
                    sample.program[var].name,
                    sample.text
                );
            }
        }
        for (var, footprint) in found.iter().filter(|(var, _)| sample.program[**var].is_array()) {
            for section in &footprint.overwrites {
                let count = written.iter().filter(|(other, at)| {
                    other == var && covers(std::slice::from_ref(section), at)
                });
                assert_eq!(
                    count.count() as u64,
                    section.iter().map(|values| values.len()).product(),
                    "{}",
                    sample.text
                );
                overwritten += 1;
            }
        }
    }
    assert!(overwritten > 100, "{overwritten}");
}

/// What the statements after the loop read when it runs as its kinds allow: each iteration on its own copy.
fn run_apart(sample: &Sample, kinds: &[(VarId, Kind)], seed: u64) -> Vec<Event> {
    let [Stmt { kind: StmtKind::Do(range, body), .. }, rest @ ..] = sample.body() else {
        return Vec::new();
    };
    let mut whole = Machine::new(seed);
    let (indices, _, end) = whole.indices(range);
    for &index in &indices {
        let mut own = Machine::new(seed);
        own.memory.insert((range.var, Vec::new()), index);
        for (var, kind) in kinds {
            match kind {
                Kind::Reduction(op) => _ = own.fills.insert(*var, interpret::identity(*op)),
                Kind::Private { start: Start::Anything, .. } => _ = own.fills.insert(*var, 77),
                _ => {}
            }
        }
        own.run(body);
        for (var, kind) in kinds {
            for (place, &value) in own.memory.iter().filter(|(place, _)| place.0 == *var) {
                let value = match kind {
                    Kind::Reduction(op) => interpret::apply(*op, &[whole.peek(place), value]),
                    Kind::Private { last_value: false, .. } => -99,
                    Kind::Private { .. } if Some(&index) != indices.last() => -98,
                    Kind::Collected if whole.memory.contains_key(place) => -97,
                    _ => value,
                };
                whole.memory.insert(place.clone(), value);
            }
        }
    }
    whole.memory.insert((range.var, Vec::new()), end);
    whole.events.clear();
    whole.run(rest);
    whole.events
}

#[test]
fn a_loop_found_parallel_gives_the_same_result_with_its_iterations_apart() {
    let mut seen: BTreeMap<String, u32> = BTreeMap::new();
    for seed in 0..2500 {
        let sample = Sample::new(Generator::new(seed, false).program());
        let Ok(kinds) = sample.flow().verdict(&sample.body()[0]) else { continue };
        if kinds.iter().any(|(_, kind)| matches!(kind, Kind::Extreme { .. })) {
            continue;
        }
        for data in 0..3 {
            let mut machine = Machine::new(data);
            machine.run(&sample.body()[..1]);
            machine.events.clear();
            machine.run(&sample.body()[1..]);
            assert!(
                machine.events == run_apart(&sample, &kinds, data),
                "{kinds:?} in\n{}",
                sample.text
            );
        }
        kinds.iter().for_each(|(_, kind)| *seen.entry(format!("{kind:?}")).or_default() += 1);
    }
    assert!(seen.values().filter(|count| **count >= 10).count() >= 7, "{seen:?}");
}

#[test]
fn intervals_and_affine_forms_agree_with_evaluation() {
    for seed in 0..200 {
        let value = Generator::new(seed, false).arithmetic(3);
        let sample =
            Sample::new(format!("do i = -3, 4; do j = i, -5, -2; k = {value}; enddo; enddo; end"));
        let (mut bounds, mut stmt) = (Bounds::default(), &sample.body()[0]);
        while let StmtKind::Do(range, body) = &stmt.kind {
            (bounds, stmt) = (bounds.within(range), &body[0]);
        }
        let StmtKind::Assign(target, value) = &stmt.kind else { unreachable!() };
        let results = |stmts: &[Stmt]| -> Vec<i64> {
            let events = sample.run(stmts, 0).into_iter();
            events.filter(|event| event.var == target.var).map(|event| event.value).collect()
        };
        let (values, interval) = (results(sample.body()), bounds.of(value));
        assert!(interval.len() < 1 << 24, "{}", sample.text);
        assert!(
            values.iter().all(|value| interval.covers(Interval::new(*value, *value))),
            "{}",
            sample.text
        );
        if let Some(form) = Affine::of(value) {
            let mut rewritten = sample.body().to_vec();
            adetran_ir::each_stmt_mut(&mut rewritten, &mut |stmt| {
                if let StmtKind::Assign(_, value) = &mut stmt.kind {
                    *value = form.to_expr(&sample.program);
                }
            });
            assert_eq!(results(&rewritten), values, "{}", sample.text);
        }
    }
}
