//! Copies fields into the arrangement that a sweep wants, and back.

use crate::emit::source::{plus, put};
use crate::emit::spelling::element;
use crate::emit::{Emitter, Geometry, LaunchRole};
use crate::graph::{AXES, AXIS_NAMES, Bounds};
use crate::plan::{Arrangement, Rearranging, SKEW_PERIOD};

const ITEMS: usize = 128;
/// The loads that a work-item has under way.
const BATCH: i64 = 8;

impl Emitter<'_> {
    pub(in crate::emit) fn rearrange(&mut self, number: usize, rearranging: &Rearranging) {
        match rearranging.arrangement {
            Arrangement::Structures => self.interleave(number, rearranging),
            Arrangement::Skewed { rises } => self.skew(number, rearranging, rises),
        }
    }

    fn interleave(&mut self, number: usize, rearranging: &Rearranging) {
        let launch = self.spread(rearranging.area.count(), ITEMS);
        self.open_kernel(number, LaunchRole::Rearrange, launch);
        self.open_box_loop(rearranging.pairs[0].0, rearranging.area, launch);
        for (from, _) in rearranging.copies() {
            let element = element(self.plan.values[from].ty);
            put!(self.out, "const {element} v{} = *({});", from.0, self.arranged_address(from, AXIS_NAMES, ""));
        }
        for (from, to) in rearranging.copies() {
            put!(self.out, "*({}) = v{};", self.arranged_address(to, AXIS_NAMES, ""), from.0);
        }
        self.out.close(2);
    }

    /// Each work-item turns one line round. All load and store the same level, and each delays its values in a ring of
    /// its own. A line is read ahead of where it is written, so the target may be the source.
    fn skew(&mut self, number: usize, rearranging: &Rearranging, rises: bool) {
        let (Rearranging { area, is_undoing, .. }, walk) = (rearranging, self.plan.values.walk());
        let (field, across, levels) = (rearranging.pairs[0].0, AXES - walk, area.length(walk));
        let (element, items) = (element(self.plan.values[field].ty), self.items(ITEMS));
        let width = (area.length(0) as usize).next_multiple_of(SKEW_PERIOD as usize);
        let per_field = (width * area.length(across) as usize).div_ceil(items);
        let groups = per_field * rearranging.pairs.len();
        self.open_kernel(number, LaunchRole::Rearrange, Geometry { groups, group_size: items, scratch_words: 0 });

        put!(self.out, "SHARED {element} ring[{SKEW_PERIOD}][{items}];");
        put!(self.out, "const idx field = group / {per_field}, line = group % {per_field} * {items} + item;");
        let Bounds { low, high } = *area;
        let [along, other] = [walk, across].map(|axis| AXIS_NAMES[axis]);
        put!(self.out, "const idx x = line % {width}{}, {other} = line / {width}{};", plus(low[0]), plus(low[across]));
        put!(self.out, "if (x >= {} || {other} >= {}) return;", high[0], high[across]);
        put!(self.out, "const idx {along} = {};", if *is_undoing { high[walk] - 1 } else { low[walk] });
        let (sources, targets): (Vec<_>, Vec<_>) = rearranging.copies().unzip();
        for (name, constness, fields) in [("from", "const ", sources), ("to", "", targets)] {
            let choices: String = (1..fields.len()).map(|k| format!("field == {k} ? f{} : ", fields[k].0)).collect();
            let position = self.position(field, AXIS_NAMES, [0; AXES]);
            put!(self.out, "GLOBAL {constness}{element} *const {name} = ({choices}f{}) + ({position});", fields[0].0);
        }

        let stride =
            self.setting.layouts[&self.plan.values.format(field)].strides[walk] * if *is_undoing { -1 } else { 1 };
        let last = SKEW_PERIOD - 1;
        put!(self.out, "const idx delay = {};", turn_of_line(rises, "line"));
        put!(self.out, "#pragma unroll");
        put!(self.out, "for (idx k = 1; k <= {last}; k++) {{");
        put!(self.out, "ring[{SKEW_PERIOD} - k][item] = from[({} - k) % {levels} * {stride}];", SKEW_PERIOD * levels);
        self.out.close(1);
        put!(self.out, "for (idx level = 0; level < {levels}; level += {BATCH}) {{");
        put!(self.out, "{element} batch[{BATCH}];");
        put!(self.out, "#pragma unroll");
        put!(
            self.out,
            "for (idx k = 0; k < {BATCH}; k++) batch[k] = from[least(level + k, {}) * {stride}];",
            levels - 1
        );
        put!(self.out, "#pragma unroll");
        put!(self.out, "for (idx k = 0; k < {BATCH}; k++) {{");
        put!(self.out, "ring[(level + k) & {last}][item] = batch[k];");
        put!(
            self.out,
            "if (level + k < {levels}) to[(level + k) * {stride}] = ring[(level + k - delay) & {last}][item];"
        );
        self.out.close(3);
    }
}

/// The levels by which a skewed line is turned, if it is so many `columns` into the area.
pub(super) fn turn_of_line(rises: bool, columns: &str) -> String {
    format!("({}({columns}) & {})", if rises { "" } else { "~" }, SKEW_PERIOD - 1)
}
