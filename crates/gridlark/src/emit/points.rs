//! The kernels that join a set of points to the grid, and that record values on points.

use super::source::put;
use super::spelling::{element, element_of};
use super::{AllReduce, Emitter, Geometry, LaunchRole};
use crate::graph::{AXIS_NAMES, Bounds};
use crate::plan::{ScalarLayout, ValueId, ValueKind};

const POINT: [&str; 3] = ["point", "0", "0"];
const ITEMS: usize = 128;
/// Fewer points are not worth waking a thread for.
const POINTS_PER_THREAD: usize = 1024;

impl Emitter<'_> {
    /// Looks up one field at several positions for each point of one set.
    pub(super) fn gather(&mut self, number: usize, gathers: &[ValueId]) {
        let values = &self.plan.values;
        let (count, is_shared) = (values[gathers[0]].extent.count(), values[gathers[0]].is_shared);
        let part = |position: usize| format!("parts[{} + point]", position * count);
        self.open_point_loop(number, LaunchRole::Gather, gathers[0]);
        for (k, &id) in gathers.iter().enumerate() {
            let ValueKind::Gather { source, over, within, position } = values[id].kind else {
                unreachable!("it gathers")
            };
            let found = format!("*({})", self.address(source, AXIS_NAMES, [0; 3]));
            if is_shared {
                put!(self.out, "{} = 0;", part(k));
            }
            put!(self.out, "{{");
            let blocks = self.open_position(position, over, source, within);
            match is_shared {
                true => put!(self.out, "{} = word_of({found});", part(k)),
                false => put!(self.out, "*({}) = {found};", self.address(id, POINT, [0; 3])),
            }
            self.out.close(1 + blocks);
        }
        self.out.close(2);
        if is_shared {
            self.open_point_loop(number, LaunchRole::Finish, gathers[0]);
            self.all_reduce_first(AllReduce::Samples(gathers.len() * count));
            self.module.parts_words = self.module.parts_words.max((gathers.len() * count) as u128);
            for (k, &id) in gathers.iter().enumerate() {
                put!(self.out, "*({}) = {};", self.address(id, POINT, [0; 3]), element_of(values[id].ty, &part(k)));
            }
            self.out.close(2);
        }
    }

    /// Every worker goes through all the points in order, and adds to the positions that are its own.
    pub(super) fn scatter(&mut self, number: usize, id: ValueId) {
        let value = &self.plan.values[id];
        let ValueKind::Scatter { shares, over, .. } = &value.kind else { unreachable!("it scatters") };
        // Neighbouring rows should fall to different workers, so their number is odd.
        let group_size = self.items(ITEMS - 1);
        self.open_kernel(number, LaunchRole::Scatter, Geometry { groups: 1, group_size, scratch_words: 0 });
        put!(self.out, "for (idx point = 0; point < {}; point++) {{", self.plan.values[shares[0][0]].extent.count());
        for &[position, amount] in shares {
            put!(self.out, "if (word_of(*({})) % {group_size} == item) {{", self.address(position, POINT, [0; 3]));
            let blocks = self.open_position(position, *over, id, value.held);
            put!(
                self.out,
                "*({}) += *({});",
                self.address(id, AXIS_NAMES, [0; 3]),
                self.address(amount, POINT, [0; 3])
            );
            self.out.close(1 + blocks);
        }
        self.out.close(2);
    }

    /// A step that then fails leaves its row behind, where the host does not look.
    pub(super) fn record(&mut self, number: usize, id: ValueId, column: usize) {
        let layout = &self.setting.scalars;
        let row = format!("{} + s[{}] * {}", layout.record_row(0) + column, ScalarLayout::DONE, layout.recorded);
        self.open_point_loop(number, LaunchRole::Record, id);
        put!(self.out, "const {} value = *({});", element(self.plan.values[id].ty), self.address(id, POINT, [0; 3]));
        put!(self.out, "s[{row} + point] = word_of(value);");
        self.out.close(2);
    }

    /// Opens a kernel, and in it a loop of `point` over the points of `value`.
    fn open_point_loop(&mut self, number: usize, part: LaunchRole, value: ValueId) {
        let (points, target) = (self.plan.values[value].extent.count(), &self.setting.target);
        let launch = self.spread(points, if target.has_vectors() { POINTS_PER_THREAD } else { ITEMS });
        self.open_kernel(number, part, launch);
        self.open_shared_loop("point", points, launch);
    }

    /// Defines `x, y, z` as the point of the global box `over` that `position` counts up to. What follows runs for each
    /// copy of that point among the points `within` of `field`. Returns how many blocks that opens.
    fn open_position(&mut self, position: ValueId, over: Bounds, field: ValueId, within: Bounds) -> usize {
        let (subdomain, count) = (self.plan.values.view.subdomain, over.count());
        let split: Vec<usize> = subdomain.split_among(self.plan.values[field].axes).collect();
        put!(self.out, "const word position = word_of(*({})) % {count}UL;", self.address(position, POINT, [0; 3]));
        let mut before = 1;
        for (axis, name) in AXIS_NAMES.into_iter().enumerate() {
            let (points, low, high) = (over.high[axis], within.low[axis], within.high[axis]);
            let index = format!("position / {before} % {points}");
            before *= points;
            if !split.contains(&axis) {
                put!(self.out, "const idx {name} = {index};");
                continue;
            }
            let mut first = format!("(i64)({index}) - (i64)s[{}]", ScalarLayout::ORIGIN + axis);
            if subdomain.shape.periodic[axis] {
                first = format!("(({first} - ({low})) % {points} + {points}) % {points} + ({low})");
            }
            put!(self.out, "for (i64 {name} = {first}; {name} >= {low} && {name} < {high}; {name} += {points}) {{");
        }
        split.len()
    }
}
