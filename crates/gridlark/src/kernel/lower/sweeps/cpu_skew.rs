//! A CPU's sweep whose messages go along x. The lanes of a vector are rows, each a point behind the one before if
//! messages go along y too. Square blocks of points are turned into that order as they are loaded, and back as they are
//! stored.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::cpu_rows::Rows;
use super::sweep::MESSAGE;
use crate::graph::Type;
use crate::kernel::ir::intrinsic::{
    LANES_FROM, LANES_WITHIN, PREFETCH_FAR, ROTATE_LANES, STORE_SOME_LANES, TRANSPOSE, WITH_FIRST_LANE,
};
use crate::kernel::ir::{Builder, Data, Expr, Function, LoopKind, Pointer, Space};
use crate::kernel::lower::context::Point;
use crate::kernel::lower::masks::Mask;
use crate::plan::{Format, SweepLayout, ValueId};

const BLOCKS_FETCHED_AHEAD: i64 = 2;

struct Skewed<'a> {
    rows: &'a Rows<'a>,
    lanes: i64,
    /// Whether x and y are taken upwards or downwards.
    steps: [i64; 2],
    /// The points by which each lane is behind the one before.
    lag: i64,
    /// For each channel, what the lanes sent in the last iteration.
    kept: Vec<Expr>,
}

/// The first point of a block, and each field's array of vectors for it.
struct Block {
    corner: Point,
    taken: Expr,
    vectors: BTreeMap<ValueId, Expr>,
}

pub(super) fn sweep_rows_in_lanes(b: &mut Builder, rows: &Rows) {
    let (sweep, schedule, [x_first, y, z]) = (rows.sweep, rows.sweep.schedule, rows.first);
    let (cx, lanes) = (sweep.cx, sweep.cx.plan.lanes as i64);
    let kept = sweep.recurrence.channels.iter().map(|_| b.variable("kept", Expr::constant(MESSAGE, 0))).collect();
    let skewed = Skewed {
        rows,
        lanes,
        steps: [0, 1].map(|axis| sweep.step_along(axis)),
        lag: schedule.directions[1].abs(),
        kept,
    };
    let inputs: Vec<ValueId> = sweep.input_fields().into_iter().filter(|&field| skewed.is_transposed(field)).collect();
    let outputs: Vec<ValueId> =
        sweep.wavefront.outputs.iter().copied().filter(|&field| skewed.is_transposed(field)).collect();
    let formats = |fields: &[ValueId]| Vec::from_iter(fields.iter().map(|&field| cx.values.format(field)));
    let loads: BTreeMap<Format, _> =
        formats(&inputs).into_iter().enumerate().map(|(k, it)| (it, skewed.load_block(k, it))).collect();
    let stores: BTreeMap<Format, _> =
        formats(&outputs).into_iter().enumerate().map(|(k, it)| (it, skewed.store_block(k, it))).collect();

    skewed.at_side(b, rows.taken[0].gt(0) | schedule.has_upstream[0], |b, lane, slot| b.assign(lane, slot.load()));
    let has_row = b.define("has_row", LANES_WITHIN.call([0.into(), 0.into(), rows.count]));
    let iterations = b.define("iterations", rows.width + skewed.lag * (lanes - 1));
    b.for_each(LoopKind::Vector, "taken", 0, iterations, |b, taken| {
        let x = if skewed.steps[0] > 0 { x_first + taken } else { x_first - taken + (1 - lanes) };
        let array =
            |&field: &ValueId| (field, b.array(format!("block{}", field.0), Space::Private, MESSAGE, cx.plan.lanes));
        let vectors = inputs.iter().chain(&outputs).map(array).collect();
        let block = Block { corner: [b.define("x", x), y, z], taken, vectors };
        let corner_of = |field: ValueId, start: Expr| (start + cx.at(field, block.corner)).pointing_to(Data::F64);
        for &field in &inputs {
            b.call(
                &loads[&cx.values.format(field)],
                vec![block.vectors[&field], corner_of(field, cx.input(field)), rows.count],
            );
        }
        b.serial("iteration", taken, (taken + lanes).min(iterations), |b, iteration| {
            skewed.fetch_ahead(b, &block, iteration, &inputs);
            skewed.iteration(b, &block, iteration, has_row);
        });
        let first_column = if skewed.steps[0] > 0 { -taken } else { taken + lanes - rows.width };
        for &field in &outputs {
            let arguments =
                vec![block.vectors[&field], corner_of(field, cx.output(field)), rows.count, first_column, rows.width];
            b.call(&stores[&cx.values.format(field)], arguments);
        }
    });
    let has_next = (rows.taken[0] + rows.width).lt(sweep.length(0)) | schedule.has_downstream[0];
    skewed.at_side(b, has_next, |b, lane, slot| b.store(slot, lane));
}

impl Skewed<'_> {
    /// Other fields are loaded and stored lane by lane.
    fn is_transposed(&self, field: ValueId) -> bool {
        let (cx, value) = (self.rows.sweep.cx, &self.rows.sweep.cx.values[field]);
        self.rows.sweep.wavefront.layout == SweepLayout::Skewed
            && cx.plan.lanes == cx.target.lanes
            && value.axes.has(0)
            && matches!(value.ty, Type::F64 | Type::Int)
    }

    /// Visits each row's messages along x: the lane that keeps one, and its slot at the side of the tile.
    fn at_side(&self, b: &mut Builder, has_neighbour: Expr, visit: impl Fn(&mut Builder, Expr, Expr)) {
        let Rows { sweep, taken, first: [_, y, z], count, .. } = *self.rows;
        b.when(has_neighbour, |b| {
            b.serial("k", 0, count, |b, row| {
                let (level, index) =
                    if sweep.schedule.walk == 2 { (taken[2], y + row * self.steps[1]) } else { (taken[1] + row, z) };
                for (number, channel) in sweep.recurrence.along(0) {
                    visit(b, self.kept[number].lane(row), sweep.faces[0].address(level, channel.place, index));
                }
            });
        });
    }

    /// The lanes read more rows than the processor's own prefetcher follows, so each iteration asks ahead in one of them.
    fn fetch_ahead(&self, b: &mut Builder, block: &Block, iteration: Expr, fields: &[ValueId]) {
        let (cx, [x, y, z]) = (self.rows.sweep.cx, block.corner);
        let point =
            [x + BLOCKS_FETCHED_AHEAD * self.lanes * self.steps[0], y + (iteration - block.taken) * self.steps[1], z];
        fields.iter().for_each(|&field| b.evaluate(PREFETCH_FAR.call([cx.input(field) + cx.at(field, point)])));
    }

    fn iteration(&self, b: &mut Builder, block: &Block, iteration: Expr, has_row: Expr) {
        let (&Self { rows, lanes, steps: [x_step, y_step], lag, .. }, sweep) = (self, self.rows.sweep);
        let (&Rows { first: [x_first, y_first, z], width, count, .. }, cx) = (rows, sweep.cx);
        let column = b
            .define("column", if x_step > 0 { iteration - block.taken } else { block.taken + (lanes - 1) - iteration });
        let numbers = LANES_FROM.call([0.into()]);
        let taken = b.define("taken", if lag > 0 { iteration.splat() - numbers } else { iteration.splat() });
        let active = Mask::new(cx.plan.lanes, b.define("active", has_row & taken.is_in(0, width)));
        let point_of = |lane: Expr| {
            [x_first + (iteration - lane * lag).clamped(width) * x_step, y_first + lane.min(count - 1) * y_step, z]
        };

        let load = |field: ValueId| match block.vectors.get(&field) {
            Some(&vectors) => {
                (field, b.define("in", (vectors + column).load().reinterpret(Data::Vector(cx.values[field].ty))))
            }
            None => (field, rows.gather_lanes(b, field, &point_of)),
        };
        let inputs: BTreeMap<ValueId, Expr> = sweep.input_fields().into_iter().map(load).collect();
        let along_z = |channel: usize| rows.from_z + (iteration * sweep.recurrence.count_along(2) + channel) * lanes;
        let channels = || sweep.recurrence.channels.iter().zip(self.kept.iter().copied());
        let received = channels().map(|(channel, kept)| match channel.axis {
            0 => kept,
            1 => WITH_FIRST_LANE.call([kept, rows.along_y(channel.place, iteration.min(width - 1)).load()]),
            _ => along_z(channel.place).load_vector(),
        });
        let received: Vec<Expr> = received.map(|message| b.define("received", message)).collect();

        let moved = |first: Expr, step: i64, by: Expr| if step > 0 { first.splat() + by } else { first.splat() - by };
        let indices = [moved(x_first, x_step, taken), moved(y_first, y_step, numbers), z.splat()];
        let [stored, sent] = sweep.solve(b, (rows.uniforms, &|field| inputs[&field]), indices, &received, active);
        for ((channel, kept), (sent, received)) in channels().zip(sent.into_iter().zip(received)) {
            // A lane that has no point hands on what it gets.
            let sent = active.merge(sent, received);
            match channel.axis {
                0 => b.assign(kept, sent),
                1 => b.assign(kept, ROTATE_LANES.call([sent])),
                _ => b.store(along_z(channel.place), sent),
            }
        }
        b.when(iteration.ge(lanes - 1), |b| {
            for (number, channel) in sweep.recurrence.along(1) {
                b.store(rows.along_y(channel.place, iteration - (lanes - 1)), self.kept[number].lane(0));
            }
        });
        let has_point = |lane: Expr| lane.lt(count) & (iteration - lane * lag).is_in(0, width);
        for (&output, value) in sweep.wavefront.outputs.iter().zip(stored) {
            match block.vectors.get(&output) {
                Some(&vectors) => b.store(vectors + column, value.reinterpret(MESSAGE)),
                None => rows.scatter_lanes(b, output, value, &point_of, &has_point),
            }
        }
    }

    /// How far a row of a block starts from the block's corner.
    fn row_start(&self, format: Format, row: Expr) -> Expr {
        Expr::point(format, 0, [row * (-self.steps[0] * self.lag), row * self.steps[1], 0.into()])
    }

    /// Lane k of the block's vectors gets its row k. Lanes with no row repeat the last.
    fn load_block(&self, number: usize, format: Format) -> Rc<Function> {
        let block = Expr::parameter("block", Pointer::new(MESSAGE, Space::Private));
        let (from, rows) =
            (Expr::parameter("from", Pointer::global(Data::F64).read_only()), Expr::parameter("rows", Data::Index));
        Builder::function(format!("load_block{number}"), vec![block, from, rows], |b| {
            let square = b.array("square", Space::Private, MESSAGE, self.lanes as usize);
            b.unrolled("k", self.lanes, |b, k| {
                b.store(square + k, (from + self.row_start(format, k.min(rows - 1))).load_vector())
            });
            b.evaluate(TRANSPOSE.call([square]));
            b.unrolled("k", self.lanes, |b, k| b.store(block + k, (square + k).load()));
        })
    }

    /// The reverse, for `width` points of each row. Those of the first row start at the column `first`.
    fn store_block(&self, number: usize, format: Format) -> Rc<Function> {
        let block = Expr::parameter("block", Pointer::new(MESSAGE, Space::Private).read_only());
        let to = Expr::parameter("to", Pointer::global(Data::F64));
        let [rows, first, width] = ["rows", "first", "width"].map(|name| Expr::parameter(name, Data::Index));
        let (lanes, slant) = (self.lanes, self.steps[0] * self.lag);
        Builder::function(format!("store_block{number}"), vec![block, to, rows, first, width], |b| {
            let square = b.array("square", Space::Private, MESSAGE, lanes as usize);
            b.unrolled("k", lanes, |b, k| b.store(square + k, (block + k).load()));
            b.evaluate(TRANSPOSE.call([square]));
            let [earliest, latest] = [slant.min(0), slant.max(0)].map(|slant| first + slant * (lanes - 1));
            let whole = |b: &mut Builder| {
                b.unrolled("k", lanes, |b, k| b.store(to + self.row_start(format, k), (square + k).load()))
            };
            let some = |b: &mut Builder| {
                b.unrolled("k", lanes, |b, k| {
                    let (row, start) = (to + self.row_start(format, k), first + k * slant);
                    b.when(k.lt(rows), |b| {
                        b.evaluate(STORE_SOME_LANES.call([row, (square + k).load(), start, start + width]))
                    });
                });
            };
            b.branch(rows.ge(lanes) & latest.le(0) & (earliest + width).ge(lanes), whole, some);
        })
    }
}
