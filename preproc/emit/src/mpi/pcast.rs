//! `pcast` between ranks. The owners of the elements that it reads list them in the order of the iterations, the
//! ranks pool the lists, and each then runs all the assignments.

use super::memory::DistributedMemory;
use super::runtime::width;
use crate::fortran::{Line, Plain, Unit};
use crate::native::Workshop;
use crate::native::worker::{Fork, Worker, pcast_variables, type_of};
use adetran_ir::{
    Expr, Operand, Pcast, Program, Range, Ref, Span, Stmt, StmtKind, Storage, Type, Variable, View,
    each_operand, rename_variables,
};

/// The different references to segment arrays.
fn elements_read<'p>(program: &Program, pcast: &'p Pcast) -> Vec<&'p Ref> {
    let mut found = Vec::new();
    each_operand(&pcast.body, &mut |operand| match operand {
        Operand::Place(place, _)
            if program[place.var].is_segment_array() && !found.contains(place) =>
        {
            found.push(*place)
        }
        _ => {}
    });
    found
}

/// Where it is not known beforehand which elements of an array a `pcast` reads, first gives every rank all of them.
pub fn make_listable(program: &mut Program, mut stmt: Stmt, out: &mut Vec<Stmt>) {
    if let StmtKind::Pcast(pcast) = &mut stmt.kind {
        let shared = pcast_variables(pcast);
        let is_straight = pcast.body.iter().all(|stmt| matches!(stmt.kind, StmtKind::Assign(..)));
        let is_unknown = |var: adetran_ir::VarId| {
            program[var].is_segment_array() || shared.get(&var) == Some(&true)
        };
        let is_listable = |place: &&Ref| {
            is_straight
                && place.substring.is_none()
                && !place.subscripts.iter().any(|at| at.mentions(is_unknown))
        };
        let unlistable: Vec<_> = elements_read(program, pcast)
            .into_iter()
            .filter(|place| !is_listable(place))
            .map(|place| place.var)
            .collect();
        for (array, view) in
            Vec::from_iter(pcast.views.extract_if(.., |(array, _)| unlistable.contains(array)))
        {
            let whole = Variable {
                storage: Storage::Local,
                initial: Vec::new(),
                region: None,
                ..program[array].clone()
            };
            let shape = whole.shape().unwrap_or_default();
            let whole = program.variables.push(whole);
            let range = |bounds: &adetran_ir::Interval| {
                Range::new(
                    program.new_scalar("i", Type::INTEGER),
                    Expr::integer(bounds.first),
                    Expr::integer(bounds.last),
                )
            };
            let ranges: Vec<_> = shape.iter().map(range).collect();
            let at: Vec<_> =
                ranges.iter().map(|range| Expr::variable(range.var, program)).collect();
            let copy = StmtKind::Assign(
                Ref::element(whole, at.clone()),
                Ref::element(array, at).load(program),
            );
            let (unit, body, views) =
                (pcast.unit.clone(), vec![copy.at(stmt.span)], vec![(array, view)]);
            out.push(
                StmtKind::Pcast(Box::new(Pcast { unit, ranges, body, independent: true, views }))
                    .at(stmt.span),
            );
            rename_variables(&mut pcast.body, &|var| if var == array { whole } else { var });
        }
    }
    out.push(stmt);
}

pub fn print(
    shop: &mut Workshop<'_>,
    memory: &mut DistributedMemory<'_>,
    caller: &mut Unit<'_>,
    pcast: &Pcast,
    span: Span,
) {
    let program = shop.printer.program;
    let mut worker = Worker::for_pcast(shop, memory, caller, pcast, span);
    let unit = &mut worker.unit;
    let controls: Vec<_> = pcast.ranges.iter().map(|range| unit.range(range)).collect();
    let count = unit.expr(&crate::native::work::points(&pcast.ranges));
    let at = unit.temporary("at", Type::LONG);
    let each_point = |unit: &mut Unit<'_>, print: &dyn Fn(&mut Unit<'_>)| {
        unit.code(format!("{at} = 0"));
        unit.loops(&controls, |unit| {
            unit.code(format!("{at} = {at} + 1"));
            print(unit);
        });
    };
    for place in elements_read(program, pcast) {
        let view = pcast
            .views
            .iter()
            .find(|(array, _)| *array == place.var)
            .map_or(View::Host, |(_, view)| *view);
        let (view, width) = (memory.view(place.var, view), unit.expr(&width(program, place.var)));
        let list = unit.fresh_name(&format!("{}_list", program[place.var].name));
        unit.specification
            .push(Line::Code(format!("{}, allocatable :: {list}(:)", type_of(program, place.var))));
        unit.code(format!("allocate ({list}({count}))"));
        unit.code(format!("call ade_clear({list}, {width})"));
        each_point(unit, &|unit| {
            let tests = (1..).zip(&place.subscripts).map(|(dim, subscript)| {
                format!(
                    "ade_holds({view}, {dim}, {})",
                    unit.expr(&subscript.clone().convert(Type::LONG))
                )
            });
            let is_mine = tests.collect::<Vec<_>>().join(" .and. ");
            unit.guarded(&is_mine, |unit| {
                let element = unit.place(place);
                unit.code(format!("{list}({at}) = {element}"));
            });
        });
        unit.code(format!("call ade_reduce({list}, {width}, ade_bits, ade_or)"));
        unit.substitute(place.clone(), format!("{list}({at})"));
    }
    each_point(unit, &|unit| unit.body(&pcast.body, &mut Plain));
    worker.launch(shop, caller, Fork::Never);
}
