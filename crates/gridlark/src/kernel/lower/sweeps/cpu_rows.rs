//! The rows of a CPU's sweep that one vector takes. If no message goes along x, that is one row, and the lanes lie along
//! it as usual.

use super::sweep::{MESSAGE, Solver, Sweep};
use crate::graph::Type;
use crate::kernel::ir::{Builder, Data, Expr, LoopKind};
use crate::kernel::lower::{Mask, Point};
use crate::plan::ValueId;

/// They reach from one side of the tile to the other.
pub(super) struct Rows<'a> {
    pub sweep: &'a Sweep<'a>,
    pub solver: &'a Solver<'a>,
    /// The points that come before the first along each axis, and its indices.
    pub taken: Point,
    pub first: Point,
    pub width: Expr,
    pub count: Expr,
    /// Where the messages along y lie, by their columns, and those along z, in the order in which they are used.
    pub from_y: Expr,
    pub from_z: Expr,
}

/// The points that one vector takes.
pub(super) struct VectorOfPoints<'a> {
    pub active: Expr,
    pub indices: Point,
    /// A field that cannot be loaded or stored whole goes lane by lane. A lane that has no point repeats another's.
    pub point_of: &'a dyn Fn(Expr) -> Point,
    pub has_point: &'a dyn Fn(Expr) -> Expr,
    /// The vector of an input, and the address for that of an output, if those can go whole.
    pub input: &'a dyn Fn(ValueId) -> Option<Expr>,
    pub output: &'a dyn Fn(ValueId) -> Option<Expr>,
}

impl Rows<'_> {
    /// A wall sends zeros. `words_along_z` is the size of the rows' messages along z.
    pub fn clear_at_walls(&self, b: &mut Builder, words_along_z: Expr) {
        let sweep = self.sweep;
        b.when(self.taken[1].equals(0) & !sweep.schedule.has_upstream[1], |b| {
            for (_, channel) in sweep.recurrence.along(1) {
                b.serial("k", 0, self.width, |b, k| b.store(self.along_y(channel.place, k), Expr::zero(Data::F64)));
            }
        });
        b.when(self.taken[2].equals(0) & (sweep.recurrence.count_along(2) > 0), |b| {
            let end = words_along_z - (sweep.cx.lanes - 1);
            b.for_each(LoopKind::Vector, "k", 0, end, |b, k| b.store(self.from_z + k, Expr::zero(MESSAGE)));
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
            let (x, has_lanes) = (b.define("x", x_first + taken), |field| cx.values[field].axes.has(0));
            let load =
                |field, address: Expr| if has_lanes(field) { address.load_vector() } else { address.load().splat() };
            let points = VectorOfPoints {
                active: b.define("active", Expr::lanes_within(taken, 0, width)),
                indices: [Expr::lanes_from(x), y.splat(), z.splat()],
                point_of: &|lane| [(x + lane).min(x_first + width - 1), y, z],
                has_point: &|lane| (taken + lane).lt(width),
                input: &|field| (!sweep.is_arranged(field)).then(|| load(field, cx.input_at(field, [x, y, z]))),
                output: &|field| {
                    (!sweep.is_arranged(field) && has_lanes(field)).then(|| cx.output_at(field, [x, y, z]))
                },
            };
            let slots = sweep.recurrence.channels.iter().map(|channel| match channel.axis {
                1 => self.along_y(channel.place, taken),
                _ => self.from_z + (taken * sweep.recurrence.count_along(2) + channel.place * cx.lanes),
            });
            let send = |b: &mut Builder, sent: Vec<Expr>| slots.clone().zip(sent).for_each(|(to, it)| b.store(to, it));
            self.solve(b, &points, slots.clone().map(Expr::load_vector), send);
        });
    }

    /// Loads the inputs, computes the points from what each channel has `received`, sends, and stores the outputs.
    pub fn solve(
        &self,
        b: &mut Builder,
        points: &VectorOfPoints,
        received: impl Iterator<Item = Expr>,
        send: impl FnOnce(&mut Builder, Vec<Expr>),
    ) {
        let (cx, active) = (self.sweep.cx, Mask::new(self.sweep.cx.lanes, points.active));
        let load = |field: ValueId| match (points.input)(field) {
            Some(vector) => (field, b.define("in", vector)),
            None => {
                // The lanes of a mask cannot be set one by one.
                let ty = cx.values[field].ty;
                let lanes = b.zeroed("in", Data::vector(if ty == Type::Bool { Type::Int } else { ty }));
                b.serial("k", 0, cx.lanes, |b, k| b.assign(lanes.lane(k), cx.read(field, (points.point_of)(k))));
                (field, if ty == Type::Bool { lanes.is_nonzero() } else { lanes })
            }
        };
        let inputs = self.sweep.input_fields().map(load).collect();
        let received: Vec<Expr> = received.map(|message| b.define("received", message)).collect();
        let (stored, sent) = self.solver.solve(b, &inputs, points.indices, &received, active);
        // A lane that has no point hands on what it gets.
        send(b, sent.into_iter().zip(received).map(|(sent, received)| active.merge(sent, received)).collect());
        for (field, value) in stored {
            match (points.output)(field) {
                Some(address) if address.data() == MESSAGE => b.store(address, value.reinterpret(MESSAGE)),
                Some(address) => b.store(address, value),
                None => b.serial("k", 0, cx.lanes, |b, k| {
                    b.when((points.has_point)(k), |b| cx.write(b, field, (points.point_of)(k), value.lane(k)));
                }),
            }
        }
    }
}
