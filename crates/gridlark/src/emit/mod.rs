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
mod module;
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
pub(crate) use module::{Accumulator, Call, Launch, Meeting, Module, Part};
pub(crate) use non_finite::{COUNT_KERNEL, count_launch, count_source};
pub(crate) use sweeps::{Face, Relay};

use self::source::{Source, plus};
use crate::graph::Offset;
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
    let prelude = emitter.prelude();
    let Emitter { out, calls, tables, awaits_halos, parts_words, ledger_words, .. } = emitter;
    let (kernels_start, source) = (prelude.len(), prelude + &out.text);
    Module { kernels_start, source, calls, tables, awaits_halos, parts_words, ledger_words }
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
    /// Has the blocks meet before the call that was opened last.
    fn meet(&mut self, meeting: Meeting) {
        self.calls.last_mut().expect("a kernel was opened").meeting = Some(meeting);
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
