//! The kernels of a column program. Its workers take tasks from a counter, so each needs only one set of scratch.
//!
//! `parts` holds that counter. Under a mask it also holds the number of live columns, and then their list.

mod access;
mod statements;

use std::collections::BTreeMap;

use self::access::Layouts;
use self::statements::Printer;
use super::expression::load_scalars;
use super::source::put;
use super::spelling::element;
use super::{Emitter, Geometry, LaunchRole};
use crate::graph::{AXES, AXIS_NAMES};
use crate::plan::{ColumnPlan, Format, Placement, ValueId};

const LIST: u128 = 2;
/// The columns whose live ones stay together in the list.
const CENSUS_RUN: usize = 256;

impl Emitter<'_> {
    pub(super) fn columns(&mut self, number: usize, work: &ColumnPlan) {
        let listed = if work.program.is_masked { work.area.wide_count() } else { 0 };
        self.module.parts_words = self.module.parts_words.max(LIST + listed);
        self.open_kernel(number, LaunchRole::Reset, Geometry { groups: 1, group_size: 1, scratch_words: 0 });
        put!(self.out, "parts[0] = parts[1] = 0;");
        self.out.close(1);
        if work.program.is_masked {
            self.census(number, work);
        }

        let (values, ColumnPlan { workers, items, task, placements, .. }) = (&self.plan.values, work);
        let launch = Geometry { groups: *workers, group_size: *items, scratch_words: placements.scratch_words };
        self.open_kernel(number, LaunchRole::Columns, launch);
        load_scalars(&mut self.out, self.plan, work.inputs.iter().copied());
        let count = if work.program.is_masked { "parts[1]".to_owned() } else { work.area.wide_count().to_string() };
        put!(self.out, "const idx count = {count};");
        // OpenCL allows these only in the outermost block.
        for (array, &(ty, length)) in work.program.arrays.iter().enumerate() {
            if placements.of_arrays[array] == Placement::Shared {
                put!(self.out, "SHARED {} a{array}[{length}][{items}];", element(ty));
            }
        }
        self.open_tasks(*task);
        put!(self.out, "const idx end = least(first + {task}, count);");
        put!(self.out, "for (idx place = first + item; place < end; place += {items} * LANES) {{");
        let formats = self.locate_lanes(work);
        Printer::print(&Layouts { work, values, setting: self.setting, formats }, &mut self.out);
        self.out.close(3);
    }

    /// Opens a loop in which `first` is the place of the worker's next task.
    fn open_tasks(&mut self, task: usize) {
        if self.setting.target.has_vectors() {
            put!(self.out, "for (;;) {{");
            put!(self.out, "const idx first = add_atomically(parts, {task});");
        } else {
            put!(self.out, "SHARED idx taken;");
            put!(self.out, "for (;;) {{");
            put!(self.out, "if (item == 0) taken = add_atomically(parts, {task});");
            put!(self.out, "SHARED_BARRIER;");
            put!(self.out, "const idx first = taken;");
            put!(self.out, "SHARED_BARRIER;");
        }
        put!(self.out, "if (first >= count) break;");
    }

    /// Defines what [`Layouts::formats`] says. Spare lanes repeat the last column, so they need no mask and meet no rubbish.
    fn locate_lanes(&mut self, work: &ColumnPlan) -> Vec<Format> {
        let values = &self.plan.values;
        let on_grid = work.fields(values).filter(|&field| !values[field].axes.is_points());
        let formats: BTreeMap<Format, ValueId> = on_grid.map(|field| (values.format(field), field)).collect();
        (0..formats.len()).for_each(|format| put!(self.out, "idx at{format}[LANES], dense{format} = 1;"));
        put!(self.out, "for (int k = 0; k < LANES; k++) {{");
        let place = "least(place + k, count - 1)";
        let listed = format!("parts[{LIST} + {place}]");
        put!(self.out, "const idx column = {};", if work.program.is_masked { &listed } else { place });
        self.locate_point("column", work.area, 0..AXES);
        for (format, &field) in formats.values().enumerate() {
            put!(self.out, "at{format}[k] = {};", self.position(field, AXIS_NAMES, [0; 3]));
            put!(self.out, "dense{format} &= at{format}[k] == at{format}[0] + k;");
        }
        self.out.close(1);
        formats.into_keys().collect()
    }

    /// Lists the live columns, and zeros the results of the others. The order of the runs in the list changes no result.
    fn census(&mut self, number: usize, work: &ColumnPlan) {
        let (values, count) = (&self.plan.values, usize::try_from(work.area.wide_count()).unwrap_or(usize::MAX));
        let launch = Geometry { group_size: self.items(CENSUS_RUN), ..self.spread(count, CENSUS_RUN) };
        self.open_kernel(number, LaunchRole::Compact, launch);
        let is_live = format!("word_of(*({})) != 0", self.address(work.inputs[0], AXIS_NAMES, [0; 3]));
        let stride = launch.groups * CENSUS_RUN;
        put!(self.out, "for (idx first = group * {CENSUS_RUN}; first < {count}; first += {stride}) {{");
        put!(self.out, "const idx end = least(first + {CENSUS_RUN}, {count});");
        let open_loop = |emitter: &mut Self, start: &str, step: usize| {
            put!(emitter.out, "for (idx column = first + {start}; column < end; column += {step}) {{");
            emitter.locate_point("column", work.area, 0..AXES);
        };

        put!(self.out, "if (item == 0) {{");
        put!(self.out, "idx live = 0;");
        open_loop(self, "0", 1);
        put!(self.out, "live += {is_live};");
        self.out.close(1);
        put!(self.out, "idx place = {LIST} + add_atomically(parts + 1, live);");
        open_loop(self, "0", 1);
        put!(self.out, "if ({is_live}) parts[place++] = column;");
        self.out.close(2);

        open_loop(self, "item", launch.group_size);
        put!(self.out, "if ({is_live}) continue;");
        for &output in work.outputs.iter().flatten() {
            let length = |axis: usize| if work.program.is_local(axis) { values[output].extent.length(axis) } else { 1 };
            let address = self.address(output, ["x", "(y + j)", "(z + k)"], [0; 3]);
            put!(
                self.out,
                "for (idx k = 0; k < {}; k++) for (idx j = 0; j < {}; j++) *({address}) = 0;",
                length(2),
                length(1)
            );
        }
        self.out.close(3);
    }
}
