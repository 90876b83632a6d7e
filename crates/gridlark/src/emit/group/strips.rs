//! What CPU and GPU strips share: which one a worker takes, its box, and the walk down it.

use crate::emit::Emitter;
use crate::emit::source::{plus, put};
use crate::graph::{AXIS_NAMES, Bounds, Offset};
use crate::plan::{Group, Job, Pipeline, Strips};

impl Emitter<'_> {
    /// Puts a list in the tables for each launch: its strips, its tiles, whether it is early, whether it is the first
    /// to compact, and then its boxes, as `listed` reads them.
    pub(super) fn write_task_lists(&mut self, group: &Group) {
        let row = |numbers: &Bounds, before: usize, counts: Offset| {
            let first = before + Bounds { low: [0; 3], high: counts }.position(numbers.low);
            [numbers.count() as i64, first as i64, numbers.length(0), numbers.length(1), counts[0], counts[1]]
        };
        let (directory, all) = (self.tables.len(), group.all_tasks());
        self.tables.resize(directory + group.launches.len(), 0);
        for (index, launch) in group.launches.iter().enumerate() {
            self.tables[directory + index] = self.tables.len() as u64;
            let (tasks, is_first) = (&launch.tasks, group.launches[..index].iter().all(|it| it.job != Job::Compact));
            let header = [tasks.strip_count(), tasks.tile_count(), launch.is_early.into(), is_first.into()];
            self.tables.extend(header.map(|number| number as u64));
            let strips = tasks.strips.iter().map(|numbers| row(numbers, 0, all.strips[0].high));
            let tiles = tasks.tiles.iter().map(|(class, numbers)| {
                let before = all.tiles[..*class].iter().map(|(_, numbers)| numbers.count()).sum();
                row(numbers, before, all.tiles[*class].1.high)
            });
            self.tables.extend(strips.chain(tiles).flatten().map(i64::cast_unsigned));
        }
        self.task_lists = Some(directory);
    }

    /// A word of the header of the launch's list, or else `usual`.
    pub(super) fn list_word(&self, word: usize, usual: usize) -> String {
        self.task_lists.map_or(usual.to_string(), |it| format!("(idx)tables[tables[{it} + tables[0]] + {word}]"))
    }

    /// The number of the strip, or of the tile, that comes at `place` among the launch's strips, or among its tiles.
    pub(super) fn listed(&self, place: &str, is_tile: bool) -> String {
        let Some(directory) = self.task_lists else { return place.to_owned() };
        let before = if is_tile { self.list_word(0, 0) } else { "0".to_owned() };
        format!("listed(tables + tables[{directory} + tables[0]] + 4, {before} + {place})")
    }

    /// Defines the box that strip number `strip` owns: `x0 <= x < x1`, and likewise for y and z.
    pub(super) fn locate_strip(&mut self, strips: &Strips) {
        let (counts, mut before) = (strips.counts(), 1);
        for (axis, name) in AXIS_NAMES.iter().enumerate() {
            let (low, high, size) = (strips.area.low[axis], strips.area.high[axis], strips.size[axis]);
            let start = format!("strip / {before} % {} * {size}{}", counts[axis], plus(low));
            put!(self.out, "const idx {name}0 = {start}, {name}1 = least({name}0 + {size}, {high});");
            before *= counts[axis];
        }
    }

    /// Opens the loop down a strip, in which `walked` runs from `first`.
    pub(super) fn open_walk(&mut self, strips: &Strips) {
        let name = AXIS_NAMES[strips.walk];
        put!(self.out, "const idx first = {name}0{};", plus(strips.first_iteration));
        if !self.setting.target.has_vectors() {
            put!(self.out, "#pragma unroll {}", strips.unroll);
        }
        let advance = if strips.resumed.is_some() { "turn += !resumes" } else { "turn++" };
        put!(self.out, "for (idx turn = 0; turn < {name}1 - first; {advance}) {{");
        put!(self.out, "const idx walked = first + turn;");
    }

    /// See [`Self::bound_loops`].
    pub(super) fn bound_loops_in_strip(&mut self, core: &Pipeline, strips: &Strips, stage: usize, test: Option<&str>) {
        let margin = strips.loops[stage];
        self.bound_loops(core, stage, if margin.is_empty() { Some("0") } else { test }, |axis| {
            let name = AXIS_NAMES[axis];
            [format!("{name}0{}", plus(margin.low[axis])), format!("{name}1{}", plus(margin.high[axis] - 1))]
        });
    }
}
