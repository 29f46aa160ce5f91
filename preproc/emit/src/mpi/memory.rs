//! The views of segment arrays, as the run-time support describes them.

use super::group::Exchanges;
use super::runtime::MODULES;
use crate::fortran::{Line, Unit, long};
use crate::native::layout::{Layout, Starts, bounds_text};
use crate::native::worker::type_of;
use crate::native::{ArrayNames, ArraysModule, Memory, Stored};
use adetran_ir::{Interval, Kernel, Program, Section, Type, VarId, View};
use std::collections::{BTreeMap, BTreeSet};

pub struct DistributedMemory<'a> {
    program: &'a Program,
    names: ArrayNames,
    views: BTreeMap<VarId, BTreeSet<View>>,
    regions: Vec<Section>,
    starts: Starts,
}

pub fn exchange_name(id: u32) -> String {
    format!("ade_pass{id}")
}

/// The lower and the upper bounds, as two arguments.
fn corners(section: &[Interval]) -> String {
    format!(
        "{}, {}",
        vector(section.iter().map(|bounds| bounds.first)),
        vector(section.iter().map(|bounds| bounds.last))
    )
}

fn vector(values: impl Iterator<Item = i64>) -> String {
    format!("[{}]", values.map(long).collect::<Vec<_>>().join(", "))
}

impl<'a> DistributedMemory<'a> {
    pub fn new(program: &'a Program) -> Self {
        DistributedMemory {
            program,
            names: ArrayNames::default(),
            views: BTreeMap::new(),
            regions: Vec::new(),
            starts: Starts::new(program),
        }
    }

    /// Names an `ade_view`.
    pub fn view(&mut self, array: VarId, view: View) -> String {
        self.views.entry(array).or_default().insert(view);
        format!("{}_{view}", self.names.get(self.program, array))
    }

    /// Names an `ade_grid`.
    pub fn grid(&mut self, region: &Section) -> String {
        if !self.regions.contains(region) {
            self.regions.push(region.clone());
        }
        format!("ade_grid{}", self.regions.iter().take_while(|known| *known != region).count() + 1)
    }

    pub fn module(mut self, exchanges: &Exchanges) -> ArraysModule {
        let mut module =
            ArraysModule { uses: MODULES.map(|(name, _)| name).into(), ..ArraysModule::default() };
        let mut additions = Vec::new();
        for (id, passes) in exchanges {
            let exchange = exchange_name(*id);
            module.declarations.push(format!("type(ade_exchange), target :: {exchange}"));
            for pass in passes {
                let [from, to] = [pass.from, pass.to].map(|view| self.view(pass.array, view));
                let add = |section: &Section| {
                    format!("call ade_add({exchange}, {from}, {to}, {})", corners(section))
                };
                additions.extend(pass.sections.iter().map(add));
            }
        }
        for (array, views) in self.views.clone() {
            self.describe(array, &views, &mut module);
        }
        let mut start = vec!["call ade_start_ranks()".to_owned()];
        for region in self.regions.clone() {
            let grid = self.grid(&region);
            module.declarations.push(format!("type(ade_grid) :: {grid}"));
            start.push(format!("{grid} = ade_divide({}, ade_size)", corners(&region)));
        }
        module.statements = [start, module.statements, additions].concat();
        module
    }

    fn describe(&mut self, array: VarId, views: &BTreeSet<View>, module: &mut ArraysModule) {
        let variable = &self.program[array];
        let grid = self.grid(&variable.region.clone().unwrap_or_default());
        let (shape, layout) =
            (variable.shape().unwrap_or_default(), Layout::of(self.program, array));
        let (width, mut earlier) = (layout.element_bytes, Vec::new());
        for &view in views {
            let name = self.view(array, view);
            let (direction, order, padded) = match view {
                View::Host => ("ade_host".to_owned(), (0..shape.len()).collect(), &shape),
                View::Along(axis) => ((axis + 1).to_string(), layout.order.clone(), &layout.padded),
            };
            let order: Vec<_> = order.iter().map(|dim| dim + 1).collect();
            let padded = vector(padded.iter().map(|bounds| bounds.last));
            module.declarations.push(format!("type(ade_view), target :: {name}"));
            module.statements.extend([
                format!(
                    "call ade_describe({name}, {grid}, {direction}, {width}, {})",
                    corners(&shape)
                ),
                format!("call ade_lay_out({name}, {order:?}, {padded})"),
            ]);
            if view != View::Host {
                let others = if earlier.is_empty() {
                    String::new()
                } else {
                    format!(", [{}]", earlier.join(", "))
                };
                module.declarations.push(format!(
                    "{}, pointer, contiguous :: {name}_data(:)",
                    type_of(self.program, array)
                ));
                module.statements.extend([
                    format!(
                        "call ade_allocate({name}, {}, '{}'{others})",
                        long(self.starts.of(self.program, array)),
                        variable.name
                    ),
                    format!(
                        "call c_f_pointer({name}%address, {name}_data, [{name}%bytes/{width}])"
                    ),
                ]);
                earlier.push(name);
            }
        }
    }
}

impl Memory for DistributedMemory<'_> {
    fn stored(&mut self, array: VarId, view: View) -> Stored {
        let (name, axes) =
            (self.view(array, view), self.program[array].region.as_ref().map_or(0, Vec::len));
        let padded = Layout::of(self.program, array).padded;
        let bounds = padded.iter().enumerate().map(|(dim, bounds)| match dim + 1 {
            number if dim < axes && view != View::Along(dim) => {
                format!("{name}%mine%first({number}):{name}%top({number})")
            }
            _ => bounds_text(bounds),
        });
        Stored { bounds: bounds.collect(), memory: format!("{name}_data") }
    }

    fn share(
        &mut self,
        unit: &mut Unit<'_>,
        kernel: &Kernel,
        position: usize,
        lanes: u32,
    ) -> [String; 3] {
        let range = &kernel.ranges[position];
        let stride = range.step.clone() * i64::from(lanes);
        let Some(direction) = &kernel.direction else {
            let (first, stride) = (unit.expr(&range.first), unit.primary(&stride));
            let times = if stride == "1" { String::new() } else { format!("*{stride}") };
            return [
                format!("{first} + ade_rank{times}"),
                unit.expr(&range.last),
                format!("ade_size{times}"),
            ];
        };
        let bounds = [&range.first, &range.last, &range.step]
            .map(|bound| unit.expr(&bound.clone().convert(Type::LONG)));
        let (grid, axis) = (self.grid(&direction.region), direction.range_axes[position]);
        let clip = format!(
            "ade_clip({grid}, {}, {}, {})",
            direction.axis + 1,
            axis + 1,
            bounds.join(", ")
        );
        let (ty, mine) = (
            type_of(self.program, range.var),
            unit.fresh_name(&format!("my_{}", self.program[range.var].name)),
        );
        unit.specification.push(Line::Code(format!("{ty} :: {mine}(2)")));
        unit.code(format!("{mine} = int({clip}, {})", range.first.ty.bytes()));
        [format!("{mine}(1)"), format!("{mine}(2)"), unit.expr(&stride)]
    }
}
