//! [`Plan`] -> source text, and the calls that run it.
//!
//! `expression` prints arithmetic for every dialect, in terms of the functions in the `prelude`. Each kind of kernel has
//! a file or a folder, which writes the loops around that. Only numbers reach the text: no name that a user chose ever does.

mod collapse;
mod columns;
mod expression;
mod group;
mod halos;
mod kernels;
mod non_finite;
mod points;
mod prelude;
mod reductions;
mod regions;
mod scalars;
mod source;
mod spelling;
mod sweeps;

use std::collections::BTreeMap;

pub(crate) use halos::{HALO_FIELDS, HALO_KERNEL, Patch, halo_launch, halo_source};

pub(crate) use non_finite::{COUNT_KERNEL, count_launch, count_source};

use self::source::{Source, plus};
use crate::graph::Offset;
use crate::host::{Accumulator, AllReduce, BufferName, Geometry, Instruction, Launch, LaunchRole, Module};
use crate::plan::{ActivityGrid, Format, Kernel, Layout, Plan, ScalarLayout, Target, ValueId};

/// What all of a program's modules share.
pub(crate) struct Setting {
    pub target: Target,
    pub layouts: BTreeMap<Format, Layout>,
    pub scalars: ScalarLayout,
    /// If tiles sleep.
    pub lattice: Option<ActivityGrid>,
}

pub(crate) fn emit(plan: &Plan, setting: &Setting) -> Module {
    let (out, module) = (Source::default(), Module::default());
    let mut emitter = Emitter { plan, setting, out, module, tables: vec![0], is_sleeper: false, task_lists: None };
    for (number, kernel) in plan.kernels.iter().enumerate() {
        emitter.is_sleeper = matches!(kernel, Kernel::Group(group) if group.sleeps);
        match kernel {
            Kernel::Scalars(scalars) => emitter.scalars(number, scalars),
            Kernel::Collapse(value) => emitter.collapse(number, *value),
            Kernel::Group(group) => emitter.group(number, group),
            Kernel::Gather(values) => emitter.gather(number, values),
            Kernel::Scatter(value) => emitter.scatter(number, *value),
            Kernel::Record(value, column) => emitter.record(number, *value, *column),
            Kernel::Sweep(wavefront) => emitter.sweep(number, wavefront),
            Kernel::Rearrange(rearranging) => emitter.rearrange(number, rearranging),
            Kernel::Columns(work) => emitter.columns(number, work),
        }
    }
    let prelude = emitter.prelude();
    let Emitter { out, module, tables, .. } = emitter;
    // Each value of `tables[0]` takes a copy of the whole table.
    let table = |name: &BufferName| if let BufferName::Table(number) = *name { Some(number) } else { None };
    let last = module.launches().flat_map(|launch| &launch.buffers).filter_map(table).max().unwrap_or(0);
    let in_place = plan.groups().filter(|group| group.launches.iter().any(|launch| launch.direction.is_some()));
    let last = in_place.map(|group| group.launches.len() - 1).fold(last, usize::max);
    let tables = (0..=last as u64).map(|first| [&[first], &tables[1..]].concat()).collect();
    Module { kernels_start: prelude.len(), source: prelude + &out.text, tables, ..module }
}

/// The same launch, for a function that learns from `tables[0]` which of its tasks to do.
fn numbered(launch: &Launch, number: usize) -> Launch {
    let mut launch = launch.clone();
    launch.buffers[2] = BufferName::Table(number);
    launch
}

struct Emitter<'a> {
    plan: &'a Plan,
    setting: &'a Setting,
    out: Source,
    module: Module,
    tables: Vec<u64>,
    /// Whether the kernel that is being written is the plan's sleeper.
    is_sleeper: bool,
    /// Where the tables say where each launch's task list is, unless every launch of the group runs all of its kind.
    task_lists: Option<usize>,
}

impl Emitter<'_> {
    /// Puts an all-reduce before the launch that was opened last.
    fn all_reduce_first(&mut self, all_reduce: AllReduce) {
        self.module.instructions.insert(self.module.instructions.len() - 1, Instruction::AllReduce(all_reduce));
    }

    /// Removes the instructions from `first` on, and returns their launches.
    fn take_launches(&mut self, first: usize) -> Vec<Launch> {
        self.module.instructions.drain(first..).flat_map(|it| it.launches().to_vec()).collect()
    }

    /// The address of a field at `point + offset`.
    fn address(&self, field: ValueId, point: [&str; 3], offset: Offset) -> String {
        format!("f{} + {}", field.0, self.position(field, point, offset))
    }

    fn position(&self, field: ValueId, point: [&str; 3], offset: Offset) -> String {
        let axes = self.plan.values[field].axes;
        let layout = &self.setting.layouts[&self.plan.values.format(field)];
        let term = |axis: usize| match layout.strides[axis] {
            1 => point[axis].to_owned(),
            stride => format!("{} * {stride}", point[axis]),
        };
        let terms: Vec<String> = axes.iter().map(term).collect();
        format!("({}){}", terms.join(" + "), plus(layout.position(offset)))
    }
}
