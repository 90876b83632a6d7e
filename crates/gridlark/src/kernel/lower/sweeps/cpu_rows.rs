//! The rows of a CPU's sweep that one vector takes. If no message goes along x, that is one row, and the lanes lie along
//! it as usual.

use std::collections::BTreeMap;

use super::sweep::{MESSAGE, Sweep, Uniforms};
use crate::graph::Type;
use crate::kernel::ir::intrinsic::{LANES_FROM, LANES_WITHIN};
use crate::kernel::ir::{Builder, Data, Expr, LoopKind};
use crate::kernel::lower::context::Point;
use crate::kernel::lower::masks::Mask;
use crate::plan::{ValueId, ValueKind};

/// They reach from one side of the tile to the other.
pub(super) struct Rows<'a> {
    pub sweep: &'a Sweep<'a>,
    pub uniforms: &'a Uniforms,
    /// The points that come before the first along each axis, and its indices.
    pub taken: Point,
    pub first: Point,
    pub width: Expr,
    pub count: Expr,
    /// Where the messages along y lie, by their columns, and those along z, in the order in which they are used.
    pub from_y: Expr,
    pub from_z: Expr,
}

impl Rows<'_> {
    /// A wall sends zeros. `words_along_z` is the size of the rows' messages along z.
    pub fn clear_at_walls(&self, b: &mut Builder, words_along_z: Expr) {
        let (sweep, zeros) = (self.sweep, Expr::constant(MESSAGE, 0));
        b.when(self.taken[1].equals(0) & !sweep.schedule.has_upstream[1], |b| {
            for (_, channel) in sweep.recurrence.along(1) {
                b.serial("k", 0, self.width, |b, k| {
                    b.store(self.along_y(channel.place, k), Expr::constant(Data::F64, 0))
                });
            }
        });
        b.when(self.taken[2].equals(0) & (sweep.recurrence.count_along(2) > 0), |b| {
            let end = words_along_z - (sweep.cx.plan.lanes - 1);
            b.for_each(LoopKind::Vector, "k", 0, end, |b, k| b.store(self.from_z + k, zeros));
        });
    }

    /// The address of a message along y, for the column that has so many before it.
    pub fn along_y(&self, channel: usize, taken: Expr) -> Expr {
        self.from_y + (self.sweep.faces[1].pitch * channel + taken * self.sweep.step_along(0))
    }

    /// The lanes lie along x, and the row is swept a vector at a time.
    pub fn sweep_one(&self, b: &mut Builder) {
        let (&Self { sweep, first: [x_first, y, z], width, .. }, cx) = (self, self.sweep.cx);
        b.for_each(LoopKind::Vector, "taken", 0, width, |b, taken| {
            let (x, last) = (b.define("x", x_first + taken), x_first + width - 1);
            let active = Mask::new(cx.plan.lanes, b.define("active", LANES_WITHIN.call([taken, 0.into(), width])));
            let is_plain = |field: ValueId| !matches!(cx.values[field].kind, ValueKind::Arranged { .. });
            let point_of = |lane: Expr| [(x + lane).min(last), y, z];
            let load = |field: ValueId| match (is_plain(field), cx.values[field].axes.has(0)) {
                (true, true) => (field, b.define("in", (cx.input(field) + cx.at(field, [x, y, z])).load_vector())),
                (true, false) => (field, b.define("in", cx.read(field, [x, y, z]).splat())),
                (false, _) => (field, self.gather_lanes(b, field, &point_of)),
            };
            let inputs: BTreeMap<ValueId, Expr> = sweep.input_fields().into_iter().map(load).collect();
            let slots = sweep.recurrence.channels.iter().map(|channel| match channel.axis {
                1 => self.along_y(channel.place, taken),
                _ => self.from_z + (taken * sweep.recurrence.count_along(2) + channel.place * cx.plan.lanes),
            });
            let received: Vec<Expr> = slots.clone().map(|slot| b.define("received", slot.load_vector())).collect();

            let indices = [LANES_FROM.call([x]), y.splat(), z.splat()];
            let [stored, sent] = sweep.solve(b, (self.uniforms, &|field| inputs[&field]), indices, &received, active);
            for (slot, (sent, received)) in slots.zip(sent.into_iter().zip(received)) {
                b.store(slot, active.merge(sent, received));
            }
            for (&output, value) in sweep.wavefront.outputs.iter().zip(stored) {
                match is_plain(output) && cx.values[output].axes.has(0) {
                    true => cx.write(b, output, [x, y, z], value),
                    false => self.scatter_lanes(b, output, value, &point_of, &|lane| (taken + lane).lt(width)),
                }
            }
        });
    }

    /// Loads each lane from a point of its own.
    pub fn gather_lanes(&self, b: &mut Builder, field: ValueId, point_of: &dyn Fn(Expr) -> Point) -> Expr {
        let (cx, ty) = (self.sweep.cx, self.sweep.cx.values[field].ty);
        // The lanes of a mask cannot be set one by one.
        let lanes = b.variable("in", Expr::constant(Data::vector(if ty == Type::Bool { Type::Int } else { ty }), 0));
        b.serial("k", 0, cx.plan.lanes, |b, lane| b.assign(lanes.lane(lane), cx.read(field, point_of(lane))));
        if ty == Type::Bool { lanes.is_nonzero() } else { lanes }
    }

    pub fn scatter_lanes(
        &self,
        b: &mut Builder,
        field: ValueId,
        value: Expr,
        point_of: &dyn Fn(Expr) -> Point,
        has_point: &dyn Fn(Expr) -> Expr,
    ) {
        let cx = self.sweep.cx;
        b.serial("k", 0, cx.plan.lanes, |b, lane| {
            b.when(has_point(lane), |b| cx.write(b, field, point_of(lane), value.lane(lane)))
        });
    }
}
