//! [`Plan`] -> source text, and the calls that run it.
//!
//! `expression` prints arithmetic for every dialect, in terms of the functions in `prelude/`. The other files write the
//! loops around it. Only numbers reach the text: no name that a user chose ever does.

mod collapse;
mod columns;
mod cpu;
mod cpu_refill;
mod cpu_rows;
mod cpu_sinks;
mod expression;
mod ghosts;
mod gpu;
mod gpu_refill;
mod gpu_strips;
mod halos;
mod kernels;
mod points;
mod regions;
mod scalars;
mod sleep;
mod source;
mod sweeps;
mod tiles;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

pub(crate) use halos::{HALO_FIELDS, HALO_KERNEL, Patch, halo_launch, halo_source};

pub(crate) use sweeps::{Face, Relay};

use self::expression::{ReductionNames, element};
use self::source::{Source, plus, put};
use crate::graph::{AXIS_NAMES, Bounds, NodeId, Offset, Type};
use crate::plan::{
    Bands, Body, Dialect, Field, Format, Group, Kernel, Lattice, Layout, Plan, ScalarLayout, Sink, Strips, Target,
    ValueId,
};

/// One routine as text.
#[derive(Debug)]
pub(crate) struct Module {
    pub source: String,
    pub calls: Vec<Call>,
    /// Where the source goes on after the prelude.
    pub kernels_start: usize,
    /// What kernels know as `tables`, but for the first word, which is the call's [turn](Call::turn).
    tables: Vec<u64>,
    /// The first call that needs the halos.
    pub awaits_halos: usize,
    /// The size of [`Field::Parts`].
    pub parts_words: u128,
    /// That of its [`Field::Ledger`].
    pub ledger_words: usize,
}

impl Module {
    /// The contents of `tables` for each turn.
    pub fn tables(&self) -> impl Iterator<Item = Vec<u64>> {
        let last = self.calls.iter().map(Call::turn).max().unwrap_or(0);
        (0..=last).map(|turn| [&[turn as u64], &self.tables[1..]].concat())
    }

    /// The function of each call.
    pub fn names(&self) -> Vec<String> {
        self.calls.iter().map(|call| call.name.clone()).collect()
    }
}

/// One kernel's run. Its arguments are the scalars, the shared scratch, the tables, and then `fields`.
#[derive(Clone, Debug)]
pub(crate) struct Call {
    pub name: String,
    /// Which of the plan's kernels it is a part of.
    pub kernel: usize,
    pub part: Part,
    pub launch: Launch,
    /// What it needs of the shared scratch. A CPU's threads have their own instead.
    pub shared_scratch_words: u128,
    pub fields: Vec<Field>,
    /// Whether it runs only the strips that need no halo. Another call of the same function runs the others.
    pub is_early: bool,
    /// The only band that it runs.
    pub band: Option<usize>,
    /// Which launch of a sweep it is.
    pub lap: Option<usize>,
    /// What the blocks put together before it. Every block has the same meetings in the same order.
    pub meeting: Option<Meeting>,
}

impl Call {
    /// Tells a function that is called several times which of its tasks to do.
    pub fn turn(&self) -> usize {
        self.band.or(self.lap).unwrap_or(self.is_early.into())
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Meeting {
    /// Accumulators among the scalars, each with its first word.
    Scalars(Vec<(Accumulator, usize)>),
    /// [`Field::Parts`] has an accumulator for each owned point of a field. It gets one for each point that is held.
    Lines(Accumulator),
    /// [`Field::Parts`] has this many words, each of which is zero except in the blocks that looked it up.
    Samples(usize),
    /// The host launches the calls of a sweep, and carries its messages.
    Sweep(Relay),
}

impl Meeting {
    pub fn relay(&self) -> Option<&Relay> {
        if let Self::Sweep(relay) = self { Some(relay) } else { None }
    }
}

/// Where the terms of a reduction gather.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Accumulator {
    pub node: NodeId,
    pub words: usize,
    /// Whether the words of several blocks add up. If not, the greatest holds.
    pub is_total: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Part {
    Scalars,
    Collapse,
    Gather,
    /// What is left of a collapse or a gather, once the blocks have met.
    Finish,
    Scatter,
    Record,
    Ghosts,
    /// Looks for halos that have changed.
    Watch,
    /// Lists the tasks that are awake.
    Roll,
    Strips,
    Tiles,
    /// Both strips and tiles.
    Group,
    Sweep,
    Rearrange,
    /// Sets the counters of a column program to zero.
    Reset,
    /// Lists the columns that a mask leaves.
    Census,
    Columns,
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

/// What all of a program's modules share.
pub(crate) struct Setting {
    pub target: Target,
    pub layouts: BTreeMap<Format, Layout>,
    pub scalars: ScalarLayout,
    /// The choice `whole_lines`.
    pub holds_lines: Option<bool>,
    /// If tiles sleep.
    pub lattice: Option<Lattice>,
}

pub(crate) fn emit(plan: &Plan, setting: &Setting) -> Module {
    let mut emitter = Emitter {
        plan,
        setting,
        out: Source::default(),
        calls: Vec::new(),
        tables: vec![0],
        awaits_halos: 0,
        parts_words: 0,
        ledger_words: 0,
        is_sleeper: false,
    };
    for (number, kernel) in plan.kernels.iter().enumerate() {
        if number == plan.awaits_halos {
            emitter.awaits_halos = emitter.calls.len();
        }
        emitter.is_sleeper = plan.sleeper == Ok(number);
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
    let prelude = prelude(&emitter);
    let Emitter { out, calls, tables, awaits_halos, parts_words, ledger_words, .. } = emitter;
    let (kernels_start, source) = (prelude.len(), prelude + &out.text);
    Module { kernels_start, source, calls, tables, awaits_halos, parts_words, ledger_words }
}

fn prelude(emitter: &Emitter) -> String {
    let Emitter { plan, setting, calls, parts_words, ledger_words, .. } = emitter;
    let (target, has_singles) = (
        &setting.target,
        plan.values.exprs.has_short_lanes() || !setting.target.has_vectors() && plan.values.exprs.has_narrow_integers(),
    );
    let dialect = match (target.dialect, target.has_vectors()) {
        (Dialect::C, _) if has_singles => concat!(include_str!("prelude/cpu.h"), include_str!("prelude/cpu_singles.h")),
        (Dialect::C, _) => include_str!("prelude/cpu.h"),
        (Dialect::Cuda, _) => concat!(include_str!("prelude/cuda.h"), include_str!("prelude/gpu.h")),
        (Dialect::OpenCl, false) => concat!(include_str!("prelude/opencl.h"), include_str!("prelude/gpu.h")),
        (Dialect::OpenCl, true) => concat!(include_str!("prelude/opencl.h"), include_str!("prelude/opencl_cpu.h")),
    };
    // GPUs add 32-bit integers twice as fast. The margin leaves room for offsets and loop steps.
    let scratch = calls.iter().map(|call| call.shared_scratch_words).chain([*ledger_words as u128]);
    let fields = setting.layouts.values().flat_map(|layout| [layout.elements, layout.origin.unsigned_abs().into()]);
    let is_small = fields.chain(scratch).chain([*parts_words]).all(|size| size < 1 << 30);
    let index = if is_small && !target.has_vectors() { "int" } else { "i64" };
    let built_in = if target.dialect == Dialect::C { "" } else { include_str!("prelude/built_in.h") };
    let common = concat!(include_str!("prelude/operations.h"), include_str!("prelude/reductions.h"));
    let singles = if has_singles { include_str!("prelude/singles.h") } else { "" };
    let narrow = match (plan.values.exprs.has_narrow_integers(), has_singles || !target.has_vectors()) {
        (false, _) => "",
        (true, true) => include_str!("prelude/narrow.h"),
        (true, false) => include_str!("prelude/narrow_in_words.h"),
    };
    let head = format!("#define LANES {}\n#define SINGLES {}\n", plan.lanes, u8::from(has_singles));
    let sleep = setting.lattice.iter().filter(|_| plan.sleeper.is_ok()).map(sleep::sleep_prelude).collect::<String>();
    let sweeps = match (plan.wavefronts().next(), target.has_vectors()) {
        (None, _) => "",
        (_, true) => include_str!("prelude/sweeps_cpu.h"),
        (_, false) => include_str!("prelude/sweeps_gpu.h"),
    };
    let columns = plan.column_work().next().map_or("", |_| include_str!("prelude/columns.h"));
    format!("{head}{dialect}{built_in}\ntypedef {index} idx;\n{common}{singles}{narrow}{sleep}{sweeps}{columns}")
}

struct Emitter<'a> {
    plan: &'a Plan,
    setting: &'a Setting,
    out: Source,
    calls: Vec<Call>,
    tables: Vec<u64>,
    awaits_halos: usize,
    parts_words: u128,
    ledger_words: usize,
    /// Whether the kernel that is being written is the plan's sleeper.
    is_sleeper: bool,
}

impl Emitter<'_> {
    fn group(&mut self, number: usize, group: &Group) {
        let first_call = self.calls.len();
        self.ghosts(number, group);
        if self.is_sleeper {
            return self.sleeping_group(number, group);
        }
        let parts: &[Part] = match (group.strips.is_some(), group.tiles.count() > 0) {
            (true, true) if group.is_one_launch => &[Part::Group],
            (true, true) => &[Part::Strips, Part::Tiles],
            (true, false) => &[Part::Strips],
            (false, _) => &[Part::Tiles],
        };
        if self.setting.target.has_vectors() {
            self.row_functions(number, group);
        }
        for &part in parts {
            let strips = group.strips.as_ref().filter(|_| part != Part::Tiles);
            let tiles = if part == Part::Strips { 0 } else { group.tiles.count() };
            match self.setting.target.has_vectors() {
                true => self.cpu_group(number, group, part, strips, tiles),
                false => self.gpu_group(number, group, part, strips, tiles),
            }
        }
        if let Some(bands) = &group.bands {
            let once = self.calls.split_off(self.calls.len() - parts.len());
            let with_tiles: BTreeSet<usize> =
                group.tiles.first_rows(self.plan.values.walk()).map(|row| bands.of_row(row)).collect();
            for band in 0..bands.count {
                let busy = once.iter().filter(|call| call.part != Part::Tiles || with_tiles.contains(&band));
                self.calls.extend(busy.map(|call| Call { band: Some(band), ..call.clone() }));
            }
        }
        // The ghosts are written twice, since those beside a halo come from it.
        if group.strips.as_ref().is_some_and(|strips| !strips.early.is_empty()) {
            let calls = self.calls[first_call..].iter().filter(|call| call.part != Part::Tiles);
            let early: Vec<Call> = calls.map(|call| Call { is_early: true, ..call.clone() }).collect();
            self.awaits_halos = first_call + early.len();
            self.calls.splice(first_call..first_call, early);
        }
    }

    /// Ends a worker whose task belongs to the other launch. `strip` is its number, and out of range for a tile.
    fn skip_other_launch(&mut self, strips: Option<&Strips>, strip: &str) {
        let Some(strips) = strips.filter(|strips| !strips.early.is_empty()) else { return };
        let (mut tests, mut before) = (vec![format!("{strip} >= 0 && {strip} < {}", strips.count())], 1);
        for (axis, count) in strips.counts().into_iter().enumerate() {
            let (place, low, high) =
                (format!("{strip} / {before} % {count}"), strips.early.low[axis], strips.early.high[axis]);
            tests.push(format!("{place} >= {low} && {place} < {high}"));
            before *= count;
        }
        put!(self.out, "if (({}) != tables[0]) return;", tests.join(" && "));
    }

    /// Opens a block in which `strip` is defined, for the groups that have one. Those are the `tasks` of a launch.
    fn open_strip(&mut self, strips: &Strips, bands: Option<&Bands>, tasks: Range<usize>) {
        let is_ours =
            if tasks.start > 0 { format!("group >= {}", tasks.start) } else { format!("group < {}", tasks.end) };
        let mut strip = format!("group - {}", tasks.start);
        strip.extend(bands.map(|bands| format!(" + (idx)tables[0] * {}", bands.strips)));
        let exists = bands.map_or_else(String::new, |_| format!(" && {strip} < {}", strips.count()));
        put!(self.out, "if ({is_ours}{exists}) {{");
        put!(self.out, "const idx strip = {strip};");
    }

    /// Has the blocks meet before the call that was opened last.
    fn meet(&mut self, meeting: Meeting) {
        self.calls.last_mut().expect("a kernel was opened").meeting = Some(meeting);
    }

    fn accumulator(&self, value: ValueId) -> Accumulator {
        let values = &self.plan.values;
        let ReductionNames { kind, words, .. } = ReductionNames::new(values, value);
        Accumulator { node: values[value].node, words, is_total: kind != "greatest" }
    }

    /// A pointer to elements of `ty`, so many `words` into the scratch.
    fn in_scratch(&self, ty: Type, words: &str) -> String {
        match element(ty) {
            "double" => format!("scratch + {words}"),
            element => format!("(GLOBAL {element} *)(scratch + {words})"),
        }
    }

    /// Defines the box that strip number `strip` owns: `x0 <= x < x1`, and likewise for y and z.
    fn locate_strip(&mut self, strips: &Strips) {
        let (counts, mut before) = (strips.counts(), 1);
        for (axis, name) in AXIS_NAMES.iter().enumerate() {
            let (low, high, size) = (strips.area.low[axis], strips.area.high[axis], strips.size[axis]);
            let start = format!("strip / {before} % {} * {size}{}", counts[axis], plus(low));
            put!(self.out, "const idx {name}0 = {start}, {name}1 = least({name}0 + {size}, {high});");
            before *= counts[axis];
        }
    }

    /// Opens the loop down a strip, in which `walked` runs from `first`.
    fn open_walk(&mut self, strips: &Strips) {
        let name = AXIS_NAMES[strips.walk];
        put!(self.out, "const idx first = {name}0{};", plus(strips.first_turn));
        if !self.setting.target.has_vectors() {
            put!(self.out, "#pragma unroll {}", strips.unroll);
        }
        let advance = if strips.resumed.is_some() { "turn += !resumes" } else { "turn++" };
        put!(self.out, "for (idx turn = 0; turn < {name}1 - first; {advance}) {{");
        put!(self.out, "const idx walked = first + turn;");
    }

    fn start_partials(&mut self, body: &Body) {
        for (index, sink) in body.numbered_sinks() {
            if self.stirs(sink) {
                put!(self.out, "area partial{index} = nowhere();");
            } else if self.reduction(sink.target).is_some() {
                put!(self.out, "partial partial{index} = no_terms();");
            }
        }
    }

    /// The test that keeps a reduction to its bounds along `axis`, if any point of `area` could fail it.
    fn clip(&self, sink: &Sink, area: Bounds, axis: usize) -> Option<String> {
        let (name, low, high) = (AXIS_NAMES[axis], sink.bounds.low[axis], sink.bounds.high[axis]);
        let can_fail = self.reduction(sink.target).is_some() && (area.low[axis] < low || area.high[axis] > high);
        can_fail.then(|| format!("{name} >= {low} && {name} < {high}"))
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

    /// If `value` is reduced to a scalar: how, and the address of its accumulator.
    fn reduction(&self, value: ValueId) -> Option<(ReductionNames, String)> {
        self.plan.values.reducer(value)?;
        let accumulator = self.plan.storage.scalars.get(&value)? + 1;
        Some((ReductionNames::new(&self.plan.values, value), format!("s + {accumulator}")))
    }
}

fn strips_in_launch(strips: &Strips, bands: Option<&Bands>) -> usize {
    bands.map_or(strips.count(), |bands| bands.strips)
}
