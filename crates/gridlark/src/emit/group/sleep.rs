//! A group whose tasks can sleep. It takes up to three launches, and the host sees nothing of them.
//!
//! 1. The *watch* compares a block's halos with those that it saw last.
//! 2. The *roll* lists the strips and tiles that are awake.
//! 3. The group's workers share that list. Each task rouses the cells around the points that it stirs.
//!
//! A task has accumulators of its own in the routine's ledger. The roll deposits a sleeper's greatest keys, while
//! totals stand from step to step, and a task that runs adds what it changes.

use super::cpu_rows::Rows;
use crate::emit::reductions::ReductionNames;
use crate::emit::source::put;
use crate::emit::{Emitter, Geometry, LaunchRole};
use crate::graph::{AXIS_NAMES, Reducer, STEP_STATE};
use crate::plan::{Group, ScalarLayout, Sink, Strips};

const ITEMS: usize = 256;
const LINE_BYTES: usize = 64;
/// A CPU's threads can steal so many parts of each other's share of the list.
const PARTS_PER_THREAD: usize = 6;
/// About what a multiprocessor holds at once.
const MAX_RESIDENT_GROUPS: usize = 32;
const MAX_RESIDENT_ITEMS: usize = 1024;

/// Where things lie in a ledger. It starts with the list of the tasks that are awake.
struct Ledger {
    tasks: usize,
    first: usize,
    entries: Vec<Entry>,
    end: usize,
}

/// One reduction.
struct Entry {
    sink: usize,
    names: ReductionNames,
    /// The accumulator among the scalars.
    shared: String,
    /// The standing total starts here. Each task's accumulator follows.
    start: usize,
}

impl Entry {
    fn of_task(&self) -> String {
        format!("ledger + {} + (i64)task * {}", self.start + self.names.words, self.names.words)
    }
}

impl Emitter<'_> {
    pub(super) fn sleeping_group(&mut self, number: usize, group: &Group) {
        let tasks = group.strips.as_ref().map_or(0, |strips| strips.count()) + group.tiles.count();
        let first = self.module.workspace_words;
        let mut ledger = Ledger { tasks, first, entries: Vec::new(), end: first + tasks };
        for (sink, it) in group.whole.body.numbered_sinks().filter(|(_, sink)| !self.stirs(sink)) {
            let Some((names, shared)) = self.reduction(it.target) else { continue };
            let start = ledger.end;
            ledger.end += names.words * (1 + tasks);
            ledger.entries.push(Entry { sink, names, shared, start });
        }
        self.module.workspace_words = self.watch(number, group, ledger.end);
        self.roll(number, group, &ledger);
        self.awake_tasks(number, group, &ledger);
    }

    /// Whether a sink of the group that is being written rouses cells.
    pub(super) fn stirs(&self, sink: &Sink) -> bool {
        self.is_sleeper && self.plan.values.reducer(sink.target) == Some(Reducer::Dirty)
    }

    /// The stamp that keeps a cell awake for a whole cycle, which starts `delay` steps from this one.
    fn stamp(&self, delay: usize) -> String {
        format!("s[{}] + VIGIL + {delay}", self.setting.scalars.state(STEP_STATE))
    }

    /// Keeps its copies of the halos in the ledger from `start` on, and returns where they end.
    fn watch(&mut self, number: usize, group: &Group, mut start: usize) -> usize {
        let values = &self.plan.values;
        let halos = group.changing_halos(values, &self.plan.purpose);
        let Some(largest) = halos.iter().map(|(_, halo)| halo.count()).max() else { return start };

        let launch = self.spread(largest, if self.setting.target.has_vectors() { 16 * ITEMS } else { ITEMS });
        self.open_kernel(number, LaunchRole::Watch, launch);
        for (field, halo) in halos {
            self.open_box_loop(field, halo, launch);
            AXIS_NAMES[values.shape.rank..].iter().for_each(|name| put!(self.out, "const idx {name} = 0;"));
            put!(self.out, "const word bits = word_of(*({}));", self.address(field, AXIS_NAMES, [0; 3]));
            put!(self.out, "GLOBAL word *const seen = ledger + {start} + point;");
            put!(
                self.out,
                "if (*seen != bits) *seen = bits, rouse(stamps, area_of(x, x, y, y, z, z), {});",
                self.stamp(1)
            );
            self.out.close(1);
            start += halo.count();
        }
        self.out.close(1);
        start
    }

    fn roll(&mut self, number: usize, group: &Group, ledger: &Ledger) {
        let launch = self.spread(ledger.tasks, if self.setting.target.has_vectors() { ledger.tasks } else { ITEMS });
        self.open_kernel(number, LaunchRole::Compact, launch);
        put!(
            self.out,
            "const word step = s[{}], alert = s[{}];",
            self.setting.scalars.state(STEP_STATE),
            ScalarLayout::ALERT
        );
        for entry in ledger.entries.iter().filter(|entry| entry.names.is_total()) {
            self.open_shared_loop("k", entry.names.words, launch);
            put!(self.out, "if ({}) ({})[k] = ledger[{} + k];", self.list_word(3, 1), entry.shared, entry.start);
            self.out.close(1);
        }
        self.open_shared_loop("place", ledger.tasks, launch);
        let all = group.all_tasks();
        let (strips, tiles) = (self.list_word(0, all.strip_count()), self.list_word(1, all.tile_count()));
        put!(self.out, "if (place >= {strips} + {tiles}) break;");
        let (strip, tile) = (self.listed("place", false), self.listed(&format!("place - {strips}"), true));
        put!(self.out, "const idx task = place < {strips} ? {strip} : {} + {tile};", all.strip_count());
        put!(self.out, "int is_awake;");
        let look_up = "is_awake = any_is_due(stamps, area_of(x0, x1 - 1, y0, y1 - 1, z0, z1 - 1), step);";
        let lattice = self.setting.lattice.expect("a step that sleeps has a lattice");
        self.by_task(
            group,
            &mut |emitter, strips| match (strips.area.low, strips.size, strips.counts()) {
                cells if cells == (lattice.origin, lattice.size, lattice.counts) => {
                    put!(emitter.out, "is_awake = is_due(stamps[strip], step);");
                }
                _ => {
                    emitter.locate_strip(strips);
                    emitter.out.line(look_up);
                }
            },
            &mut |emitter| {
                emitter.open_tile(group);
                emitter.out.line(look_up);
                emitter.out.close(1);
            },
        );
        put!(
            self.out,
            "if (is_awake || alert) ledger[{} + next_place(s + {} + {})] = task; else {{",
            ledger.first,
            ScalarLayout::AWAKE,
            self.list_word(2, 0)
        );
        for entry in ledger.entries.iter().filter(|entry| !entry.names.is_total()) {
            put!(self.out, "deposit_greatest({}, *({}));", entry.shared, entry.of_task());
        }
        self.out.close(3);
    }

    fn awake_tasks(&mut self, number: usize, group: &Group, ledger: &Ledger) {
        let (target, body) = (&self.setting.target, &group.whole.body);
        let (is_cpu, tile_words) = (target.has_vectors(), group.tiles.scratch_words());
        let launch = if is_cpu {
            self.row_functions(number, group);
            let groups = if target.workers == 1 { 1 } else { PARTS_PER_THREAD * target.workers };
            let rows = tile_words.max(group.strips.as_ref().map_or(0, |strips| strips.ring_words() as usize));
            Geometry { groups, group_size: 1, scratch_words: self.padded_scratch(rows) }
        } else {
            let group_size = group.strips.as_ref().map_or(self.items(ITEMS), |strips| strips.items() as usize);
            let groups = (MAX_RESIDENT_ITEMS / group_size).clamp(1, MAX_RESIDENT_GROUPS) * target.workers;
            Geometry { groups: groups.min(ledger.tasks), group_size, scratch_words: tile_words }
        };
        self.open_kernel(number, LaunchRole::Awake { tasks: ledger.tasks, is_early: false }, launch);
        let Geometry { groups, group_size, .. } = launch;
        put!(self.out, "const idx awake = s[{} + {}];", ScalarLayout::AWAKE, self.list_word(2, 0));
        if is_cpu {
            put!(
                self.out,
                "for (idx place = awake * group / {groups}; place < awake * (group + 1) / {groups}; place++) {{"
            );
        } else {
            group.strips.iter().for_each(|strips| self.declare_rings(group.core(), strips));
            self.load_scalars_of(body, body.ids());
            put!(self.out, "for (idx place = group; place < awake; place += {groups}) {{");
        }
        put!(self.out, "const idx task = ledger[{} + place];", ledger.first);
        ledger
            .entries
            .iter()
            .for_each(|it| put!(self.out, "GLOBAL word *const gathered{} = {};", it.sink, it.of_task()));
        self.settle(ledger, group_size, true);
        self.start_partials(body);
        self.by_task(
            group,
            &mut |emitter, strips| match is_cpu {
                true => {
                    emitter.fetch_strip(group, strips);
                    emitter.cpu_strip(&Rows::of_strips(number, group), strips);
                }
                false => emitter.gpu_strip(group.core(), strips),
            },
            &mut |emitter| if is_cpu { emitter.cpu_tile(number, group) } else { emitter.gpu_tile(group, group_size) },
        );
        for (sink, _) in body.numbered_sinks().filter(|(_, sink)| self.stirs(sink)).collect::<Vec<_>>() {
            put!(self.out, "rouse(stamps, partial{sink}, {});", self.stamp(1));
        }
        for Entry { sink, names, .. } in &ledger.entries {
            put!(self.out, "if (has_terms(partial{sink})) FLUSH({}, partial{sink}, gathered{sink})", names.kind);
        }
        self.settle(ledger, group_size, false);
        self.out.close(2);
    }

    /// The rows of a small strip are too short for the hardware to foresee, so a CPU asks for all of them at the start.
    fn fetch_strip(&mut self, group: &Group, strips: &Strips) {
        if !group.fetches_strips {
            return;
        }
        put!(self.out, "{{");
        self.locate_strip(strips);
        let [x, y, z] = group.halo();
        put!(self.out, "for (idx z = z0 - {z}; z < z1 + {z}; z++) for (idx y = y0 - {y}; y < y1 + {y}; y++) {{");
        let (body, values) = (&group.core().body, &self.plan.values);
        let fields = body.loads().map(|(_, field)| field).chain(body.sinks.iter().map(|sink| sink.target));
        for field in fields.filter(|&field| values.shape.is_filled_by(values[field].axes)) {
            let (line, address) =
                (LINE_BYTES / values.format(field).element_bytes(), self.address(field, AXIS_NAMES, [0; 3]));
            put!(self.out, "for (idx x = (x0 - {x}) & -{line}; x < x1 + {x}; x += {line}) PREFETCH_FAR({address});");
        }
        self.out.close(2);
    }

    /// Takes a task's accumulators out of the reductions and empties them, or else puts them in.
    fn settle(&mut self, ledger: &Ledger, items: usize, withdraws: bool) {
        let barrier = (!self.setting.target.has_vectors() && !ledger.entries.is_empty()).then_some("GLOBAL_BARRIER;");
        barrier.filter(|_| !withdraws).inspect(|barrier| self.out.line(barrier));
        for entry in &ledger.entries {
            let Entry { sink, names, shared, start } = entry;
            put!(self.out, "for (idx k = item; k < {}; k += {items}) {{", names.words);
            put!(self.out, "const word key = ((GLOBAL volatile word *)gathered{sink})[k];");
            put!(self.out, "if (key == 0) continue;");
            let change = if withdraws { "0 - key" } else { "key" };
            match entry.names.is_total() {
                true => put!(
                    self.out,
                    "add_atomically({shared} + k, {change}), add_atomically(ledger + {start} + k, {change});"
                ),
                false if withdraws => {}
                false => put!(self.out, "deposit_greatest({shared}, key);"),
            }
            if withdraws {
                put!(self.out, "gathered{sink}[k] = 0;");
            }
            self.out.close(1);
        }
        barrier.filter(|_| withdraws).inspect(|barrier| self.out.line(barrier));
    }

    /// Defines `strip` or `tile`, whichever `task` is, for the code that follows from that. Strips come first.
    fn by_task(
        &mut self,
        group: &Group,
        for_strip: &mut dyn FnMut(&mut Self, &Strips),
        for_tile: &mut dyn FnMut(&mut Self),
    ) {
        let count = group.strips.as_ref().map_or(0, |strips| strips.count());
        put!(self.out, "if (task < {count}) {{");
        put!(self.out, "const idx strip = task;");
        group.strips.iter().for_each(|strips| for_strip(self, strips));
        put!(self.out, "}} else {{");
        if group.tiles.count() > 0 {
            put!(self.out, "const idx tile = task - {count};");
            for_tile(self);
        }
        self.out.close(1);
    }
}
