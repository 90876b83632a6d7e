//! The kernels that join a set of points to the grid, and that record values on points.

use super::expression::element;
use super::source::put;
use super::{Emitter, Launch, Part};
use crate::graph::{AXIS_NAMES, Bounds};
use crate::plan::{Kind, ScalarLayout, ValueId};

const POINT: [&str; 3] = ["point", "0", "0"];
const ITEMS: usize = 128;
/// Fewer points are not worth waking a thread for.
const POINTS_PER_THREAD: usize = 1024;

impl Emitter<'_> {
    /// Looks up one field at several positions for each point of one set.
    pub(super) fn gather(&mut self, number: usize, gathers: &[ValueId]) {
        self.open_point_loop(number, Part::Gather, gathers[0]);
        for &id in gathers {
            let Kind::Gather { source, over, position } = self.plan.values[id].kind else { unreachable!("it gathers") };
            put!(self.out, "{{");
            self.locate_position(position, over);
            put!(self.out, "*({}) = *({});", self.address(id, POINT, [0; 3]), self.address(source, AXIS_NAMES, [0; 3]));
            self.out.close(1);
        }
        self.out.close(2);
    }

    /// Every worker goes through all the points in order, and adds to the positions that are its own.
    pub(super) fn scatter(&mut self, number: usize, id: ValueId) {
        let value = &self.plan.values[id];
        let Kind::Scatter { shares, .. } = &value.kind else { unreachable!("it scatters") };
        // Neighbouring rows should fall to different workers, so their number is odd.
        let group_size = self.items(ITEMS - 1);
        self.open_kernel(number, Part::Scatter, Launch { groups: 1, group_size, scratch_words: 0 });
        put!(self.out, "for (idx point = 0; point < {}; point++) {{", self.plan.values[shares[0][0]].extent.count());
        for &[position, amount] in shares {
            put!(self.out, "if (word_of(*({})) % {group_size} == item) {{", self.address(position, POINT, [0; 3]));
            self.locate_position(position, value.extent);
            put!(
                self.out,
                "*({}) += *({});",
                self.address(id, AXIS_NAMES, [0; 3]),
                self.address(amount, POINT, [0; 3])
            );
            self.out.close(1);
        }
        self.out.close(2);
    }

    /// A step that then fails leaves its row behind, where the host does not look.
    pub(super) fn record(&mut self, number: usize, id: ValueId, column: usize) {
        let layout = &self.setting.scalars;
        let row = format!("{} + s[{}] * {}", layout.record_row(0) + column, ScalarLayout::DONE, layout.recorded);
        self.open_point_loop(number, Part::Record, id);
        put!(self.out, "const {} value = *({});", element(self.plan.values[id].ty), self.address(id, POINT, [0; 3]));
        put!(self.out, "s[{row} + point] = word_of(value);");
        self.out.close(2);
    }

    /// Opens a kernel, and in it a loop of `point` over the points of `value`.
    fn open_point_loop(&mut self, number: usize, part: Part, value: ValueId) {
        let (points, target) = (self.plan.values[value].extent.count(), &self.setting.target);
        let launch = self.spread(points, if target.has_vectors() { POINTS_PER_THREAD } else { ITEMS });
        self.open_kernel(number, part, launch);
        self.open_shared_loop("point", points, launch);
    }

    /// Defines `x, y, z` as the point of `extent` that `position` counts up to.
    fn locate_position(&mut self, position: ValueId, extent: Bounds) {
        let ([width, height, _], count) = (extent.high, extent.count());
        put!(self.out, "const word position = word_of(*({})) % {count}UL;", self.address(position, POINT, [0; 3]));
        put!(
            self.out,
            "const idx x = position % {width}, y = position / {width} % {height}, z = position / {width} / {height};"
        );
    }
}
