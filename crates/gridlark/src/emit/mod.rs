//! [`Plan`] -> source text, and the calls that run it.
//!
//! `expression` prints arithmetic for every dialect, in terms of the functions in `prelude/`. The other files write the
//! loops around it. Only numbers reach the text: no name that a user chose ever does.

mod collapse;
mod cpu;
mod expression;
mod gpu;
mod gpu_strips;
mod scalars;
mod source;
mod tiles;

use std::collections::BTreeMap;

use self::expression::ReductionNames;
use self::source::{Source, plus, put};
use crate::graph::{AXIS_NAMES, Axes, Offset};
use crate::plan::{Dialect, Field, Group, Kernel, Kind, Layout, Plan, Purpose, ScalarLayout, Strips, Target, ValueId};

/// One routine as text.
#[derive(Debug)]
pub(crate) struct Module {
    pub source: String,
    pub calls: Vec<Call>,
    /// The contents of the buffer that kernels know as `tables`.
    pub tables: Vec<u64>,
}

/// One kernel's run. Its arguments are the scalars, the shared scratch, the tables, and then `fields`.
#[derive(Debug)]
pub(crate) struct Call {
    pub name: String,
    pub launch: Launch,
    pub fields: Vec<Field>,
}

/// How much of a kernel to run.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Launch {
    /// Work-groups; on the CPU, calls of the kernel. Never zero.
    pub groups: usize,
    /// Work-items in each group; 1 on the CPU.
    pub group_size: usize,
    /// For each group. A CPU thread has its own; GPU groups divide the shared scratch between them.
    pub scratch_words: usize,
}

impl Launch {
    pub fn all_scratch_words(self) -> u128 {
        self.groups as u128 * self.scratch_words as u128
    }
}

/// What all of a program's modules share.
pub(crate) struct Setting {
    pub target: Target,
    pub layouts: BTreeMap<Axes, Layout>,
    pub scalars: ScalarLayout,
    /// The states that a step's results replace.
    pub updated: Vec<usize>,
}

pub(crate) fn emit(plan: &Plan, purpose: Purpose, setting: &Setting) -> Module {
    let mut emitter = Emitter { plan, setting, out: Source::default(), calls: Vec::new(), tables: Vec::new() };
    for (number, kernel) in plan.kernels.iter().enumerate() {
        let commits = purpose == Purpose::Step && number + 1 == plan.kernels.len();
        match (kernel, setting.target.dialect) {
            (Kernel::Scalars(scalars), _) => emitter.scalars(number, scalars, commits),
            (Kernel::Collapse(value), _) => emitter.collapse(number, *value),
            (Kernel::Group(group), Dialect::C) => emitter.cpu_group(number, group),
            (Kernel::Group(group), Dialect::Cuda | Dialect::OpenCl) => emitter.gpu_group(number, group),
        }
    }
    let source = prelude(setting, &emitter.calls) + &emitter.out.text;
    Module { source, calls: emitter.calls, tables: emitter.tables }
}

fn prelude(setting: &Setting, calls: &[Call]) -> String {
    let dialect = match setting.target.dialect {
        Dialect::C => include_str!("prelude/cpu.h"),
        Dialect::Cuda => concat!(include_str!("prelude/cuda.h"), include_str!("prelude/gpu.h")),
        Dialect::OpenCl => concat!(include_str!("prelude/opencl.h"), include_str!("prelude/gpu.h")),
    };
    // GPUs add 32-bit integers twice as fast. The margin leaves room for offsets and loop steps.
    let scratch = calls.iter().map(|call| call.launch.all_scratch_words());
    let is_small = setting.layouts.values().map(|layout| layout.words).chain(scratch).all(|words| words < 1 << 30);
    let index = if is_small && setting.target.dialect != Dialect::C { "int" } else { "i64" };
    let common = concat!(include_str!("prelude/operations.h"), include_str!("prelude/reductions.h"));
    format!("#define LANES {}\n{dialect}\ntypedef {index} idx;\n{common}", setting.target.lanes)
}

struct Emitter<'a> {
    plan: &'a Plan,
    setting: &'a Setting,
    out: Source,
    calls: Vec<Call>,
    tables: Vec<u64>,
}

impl Emitter<'_> {
    /// Opens the function for a part of kernel `number`. It has `group`, `item`, `s`, `tables`, and `fN` for field N.
    fn open_kernel(&mut self, number: usize, part: &str, launch: Launch) {
        let Launch { group_size, scratch_words, .. } = launch;
        let (kernel, values) = (&self.plan.kernels[number], &self.plan.values);
        let (loads, stores) = (kernel.loads(values), kernel.stores(values));
        let field = |constness: &str, value: &ValueId| format!("GLOBAL {constness}double *restrict f{}", value.0);
        let fields =
            loads.iter().map(|value| field("const ", value)).chain(stores.iter().map(|value| field("", value)));
        let fixed = ["GLOBAL word *s", "GLOBAL double *all_scratch", "GLOBAL const i64 *restrict tables"];
        let arguments: Vec<String> = fixed.map(str::to_owned).into_iter().chain(fields).collect();

        let name = format!("k{number}_{part}");
        self.out.line("");
        if self.setting.target.dialect == Dialect::C {
            put!(self.out, "void {name}(void *const *buffers, i64 group, double *scratch) {{");
            for (position, argument) in arguments.iter().enumerate() {
                put!(self.out, "{} = buffers[{position}];", argument.trim_start_matches("GLOBAL "));
            }
            put!(self.out, "const idx item = 0;");
        } else {
            put!(self.out, "KERNEL({group_size}) {name}({}) {{", arguments.join(", "));
            put!(self.out, "const idx group = GROUP, item = ITEM;");
            put!(self.out, "GLOBAL double *const scratch = all_scratch + group * {scratch_words};");
        }
        put!(self.out, "if (s[{}]) return;", ScalarLayout::HALT);
        let fields = loads.iter().chain(&stores).map(|value| self.plan.storage.fields[value]).collect();
        self.calls.push(Call { name, launch, fields });
    }

    /// Defines the box that strip `group` owns: `x0 <= x < x1`, and likewise for y and z.
    fn locate_strip(&mut self, strips: &Strips) {
        let (counts, mut before) = (strips.counts(), 1);
        for (axis, name) in AXIS_NAMES.iter().enumerate() {
            let (low, high, size) = (strips.area.low[axis], strips.area.high[axis], strips.size[axis]);
            let start = format!("group / {before} % {} * {size}{}", counts[axis], plus(low));
            put!(self.out, "const idx {name}0 = {start}, {name}1 = least({name}0 + {size}, {high});");
            before *= counts[axis];
        }
    }

    /// Opens the loop down a strip, in which `walked` runs from `first`.
    fn open_walk(&mut self, group: &Group, strips: &Strips) {
        let name = AXIS_NAMES[strips.walk];
        put!(self.out, "const idx first = {name}0{};", plus(strips.first_turn(&group.stages)));
        put!(self.out, "for (idx walked = first; walked < {name}1; walked++) {{");
    }

    fn start_partials(&mut self, group: &Group) {
        for (index, sink) in group.body.sinks.iter().enumerate() {
            if self.reduction(sink.target).is_some() {
                put!(self.out, "partial partial{index} = no_terms();");
            }
        }
    }

    /// The address of a field at `point + offset`.
    fn address(&self, field: ValueId, point: [&str; 3], offset: Offset) -> String {
        let axes = self.plan.values[field].axes;
        let layout = &self.setting.layouts[&axes];
        let term = |axis: usize| match layout.strides[axis] {
            1 => point[axis].to_owned(),
            stride => format!("{} * {stride}", point[axis]),
        };
        let terms: Vec<String> = axes.iter().map(term).collect();
        format!("f{} + ({}){}", field.0, terms.join(" + "), plus(layout.position(offset)))
    }

    /// If `value` is reduced to a scalar: how, and the address of its accumulator.
    fn reduction(&self, value: ValueId) -> Option<(ReductionNames, String)> {
        let Kind::Reduce { reducer, .. } = self.plan.values[value].kind else { return None };
        let accumulator = self.plan.storage.scalars.get(&value)? + 1;
        Some((ReductionNames::new(reducer, self.plan.values[value].ty), format!("s + {accumulator}")))
    }
}
