//! What CPU and GPU strips share: which one a worker takes, its box, and the walk down it.

use std::ops::Range;

use crate::emit::Emitter;
use crate::emit::source::{plus, put};
use crate::graph::AXIS_NAMES;
use crate::plan::{Bands, Pipeline, Strips};

impl Emitter<'_> {
    /// Ends a worker whose task belongs to the other launch. `strip` is its number, and out of range for a tile.
    pub(super) fn skip_other_launch(&mut self, strips: Option<&Strips>, strip: &str) {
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
    pub(super) fn open_strip(&mut self, strips: &Strips, bands: Option<&Bands>, tasks: Range<usize>) {
        let is_ours =
            if tasks.start > 0 { format!("group >= {}", tasks.start) } else { format!("group < {}", tasks.end) };
        let mut strip = format!("group - {}", tasks.start);
        strip.extend(bands.map(|bands| format!(" + (idx)tables[0] * {}", bands.strips)));
        let exists = bands.map_or_else(String::new, |_| format!(" && {strip} < {}", strips.count()));
        put!(self.out, "if ({is_ours}{exists}) {{");
        put!(self.out, "const idx strip = {strip};");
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

pub(super) fn strips_in_launch(strips: &Strips, bands: Option<&Bands>) -> usize {
    bands.map_or(strips.count(), |bands| bands.strips)
}
