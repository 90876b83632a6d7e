//! A CPU's sweep whose messages go along x. The lanes of a vector are rows, each a point behind the one before if
//! messages go along y too. Square blocks of points are turned into that order as they are loaded, and back as they are
//! stored.

use std::collections::BTreeMap;

use super::cpu_rows::{Rows, VectorOfPoints};
use super::sweep::{MESSAGE, Sweep};
use crate::graph::Type;
use crate::kernel::ir::{Arguments, Builder, Data, Expr, LoopKind, Pointer, Space};
use crate::kernel::lower::Point;
use crate::plan::{SweepLayout, ValueId};

const BLOCKS_FETCHED_AHEAD: i64 = 2;

/// As many iterations as a vector has lanes.
struct Block<'a> {
    rows: &'a Rows<'a>,
    lanes: i64,
    /// Whether x and y are taken upwards or downwards.
    steps: [i64; 2],
    /// The points by which each lane is behind the one before.
    lag: i64,
    /// For each channel, what the lanes sent in the last iteration.
    kept: &'a [Expr],
    /// The iterations before it, its first point, and each transposed field's array of vectors for it.
    taken: Expr,
    corner: Point,
    vectors: BTreeMap<ValueId, Expr>,
}

pub(super) fn sweep_rows_in_lanes(b: &mut Builder, rows: &Rows) {
    let (&Rows { sweep, taken, first: [x_first, y, z], width, count, .. }, cx) = (rows, rows.sweep.cx);
    let (schedule, lanes) = (sweep.schedule, cx.lanes as i64);
    let (steps, lag) = ([0, 1].map(|axis| sweep.step_along(axis)), schedule.directions[1].abs());
    let kept = &Vec::from_iter(sweep.recurrence.channels.iter().map(|_| b.zeroed("kept", MESSAGE)));
    let inputs = Vec::from_iter(sweep.input_fields().filter(|&field| is_transposed(sweep, field)));
    let outputs = Vec::from_iter(sweep.wavefront.outputs.iter().copied().filter(|&field| is_transposed(sweep, field)));
    // Visits each row's messages along x: the lane that keeps one, and its slot at the side of the tile.
    let at_side = |b: &mut Builder, visit: fn(&mut Builder, Expr, Expr)| {
        b.serial("k", 0, count, |b, row| {
            let (level, index) = if schedule.walk == 2 { (taken[2], y + row * steps[1]) } else { (taken[1] + row, z) };
            for (number, channel) in sweep.recurrence.along(0) {
                visit(b, kept[number].lane(row), sweep.faces[0].address(level, channel.place, index));
            }
        });
    };

    b.when(taken[0].gt(0) | schedule.has_upstream[0], |b| at_side(b, |b, lane, slot| b.assign(lane, slot.load())));
    let has_row = b.define("has_row", Expr::lanes_within(0, 0, count));
    let iterations = b.define("iterations", width + lag * (lanes - 1));
    b.for_each(LoopKind::Vector, "taken", 0, iterations, |b, taken| {
        let array = |&id: &ValueId| (id, b.array(format!("block{}", id.0), Space::Private, MESSAGE, cx.lanes));
        let vectors = inputs.iter().chain(&outputs).map(array).collect();
        let x = b.define("x", if steps[0] > 0 { x_first + taken } else { x_first - taken + (1 - lanes) });
        let block = Block { rows, lanes, steps, lag, kept, taken, corner: [x, y, z], vectors };
        // Fields of one format share a function.
        let alike =
            |all: &[ValueId], field| all.iter().rposition(|&it| cx.values.format(it) == cx.values.format(field));
        inputs.iter().for_each(|&field| block.load(b, field, alike(&inputs, field).unwrap_or(0)));
        b.serial("iteration", taken, (taken + lanes).min(iterations), |b, iteration| {
            // The lanes read more rows than the processor's own prefetcher follows, so each iteration asks in one.
            let ahead = [x + BLOCKS_FETCHED_AHEAD * lanes * steps[0], y + (iteration - taken) * steps[1], z];
            inputs.iter().for_each(|&field| b.prefetch_far(cx.input_at(field, ahead)));
            block.iteration(b, iteration, has_row);
        });
        outputs.iter().for_each(|&field| block.store(b, field, alike(&outputs, field).unwrap_or(0)));
    });
    let has_next = (taken[0] + width).lt(sweep.length(0)) | schedule.has_downstream[0];
    b.when(has_next, |b| at_side(b, |b, lane, slot| b.store(slot, lane)));
}

fn is_transposed(Sweep { cx, wavefront, .. }: &Sweep, field: ValueId) -> bool {
    let is_square = cx.lanes == cx.target.lanes && matches!(cx.values[field].ty, Type::F64 | Type::Int);
    wavefront.layout == SweepLayout::Skewed && is_square && cx.values[field].axes.has(0)
}

impl Block<'_> {
    fn iteration(&self, b: &mut Builder, iteration: Expr, has_row: Expr) {
        let &Self { rows, lanes, steps: [x_step, y_step], lag, kept, .. } = self;
        let &Rows { sweep, first: [x_first, y_first, z], width, count, .. } = rows;
        let column = if x_step > 0 { iteration - self.taken } else { self.taken + (lanes - 1) - iteration };
        let (column, numbers) = (b.define("column", column), Expr::lanes_from(0));
        let taken = b.define("taken", if lag > 0 { iteration.splat() - numbers } else { iteration.splat() });
        let moved = |first: Expr, step: i64, by: Expr| if step > 0 { first.splat() + by } else { first.splat() - by };
        let x_of = |lane: Expr| x_first + (iteration - lane * lag).clamped(width) * x_step;
        let in_block = |field| Some(*self.vectors.get(&field)? + column);
        let points = VectorOfPoints {
            active: b.define("active", has_row & taken.is_in(0, width)),
            indices: [moved(x_first, x_step, taken), moved(y_first, y_step, numbers), z.splat()],
            point_of: &|lane| [x_of(lane), y_first + lane.min(count - 1) * y_step, z],
            has_point: &|lane| lane.lt(count) & (iteration - lane * lag).is_in(0, width),
            input: &|field| Some(in_block(field)?.load().reinterpret(Data::Vector(sweep.cx.values[field].ty))),
            output: &in_block,
        };
        let along_z = |channel: usize| rows.from_z + (iteration * sweep.recurrence.count_along(2) + channel) * lanes;
        let channels = sweep.recurrence.channels.iter().zip(kept);
        let received = channels.clone().map(|(channel, &kept)| match channel.axis {
            0 => kept,
            1 => Expr::with_first_lane(kept, rows.along_y(channel.place, iteration.min(width - 1)).load()),
            _ => along_z(channel.place).load_vector(),
        });
        rows.solve(b, &points, received, |b, sent| {
            for ((channel, &kept), sent) in channels.zip(sent) {
                match channel.axis {
                    0 => b.assign(kept, sent),
                    1 => b.assign(kept, Expr::rotate_lanes(sent)),
                    _ => b.store(along_z(channel.place), sent),
                }
            }
            b.when(iteration.ge(lanes - 1), |b| {
                for (number, channel) in sweep.recurrence.along(1) {
                    b.store(rows.along_y(channel.place, iteration - (lanes - 1)), kept[number].lane(0));
                }
            });
        });
    }

    /// Lane k of the field's vectors gets the block's row k. Lanes with no row repeat the last.
    fn load(&self, b: &mut Builder, field: ValueId, function: usize) {
        let (cx, mut arguments) = (self.rows.sweep.cx, Arguments::default());
        let block = arguments.pass("block", self.vectors[&field]);
        let corner = cx.input_at(field, self.corner).pointing_to(Data::F64);
        let from = arguments.pass_as("from", corner, Pointer::global(Data::F64).read_only());
        let rows = arguments.pass("rows", self.rows.count);
        b.call_function(format!("load_block{function}"), arguments, false, |b| {
            let square = self.transposed(b, |k| (from + self.row_start(field, k.min(rows - 1))).load_vector());
            b.unrolled("k", self.lanes, |b, k| b.store(block + k, square.at(k)));
        });
    }

    /// The reverse, for `width` points of each row. Those of the first row start at the column `first`.
    fn store(&self, b: &mut Builder, field: ValueId, function: usize) {
        let (&Self { lanes, taken, .. }, &Rows { sweep, count, width, .. }) = (self, self.rows);
        let (slant, mut arguments) = (self.steps[0] * self.lag, Arguments::default());
        let block = arguments.pass_as("block", self.vectors[&field], Pointer::new(MESSAGE, Space::Private).read_only());
        let corner = sweep.cx.output_at(field, self.corner).pointing_to(Data::F64);
        let (to, rows) = (arguments.pass_as("to", corner, Pointer::global(Data::F64)), arguments.pass("rows", count));
        let first = arguments.pass("first", if self.steps[0] > 0 { -taken } else { taken + lanes - width });
        let width = arguments.pass("width", width);
        b.call_function(format!("store_block{function}"), arguments, false, |b| {
            let (square, row) = (self.transposed(b, |k| block.at(k)), |k| to + self.row_start(field, k));
            let [earliest, latest] = [slant.min(0), slant.max(0)].map(|slant| first + slant * (lanes - 1));
            let whole = |b: &mut Builder| b.unrolled("k", lanes, |b, k| b.store(row(k), square.at(k)));
            b.branch(rows.ge(lanes) & latest.le(0) & (earliest + width).ge(lanes), whole, |b| {
                b.unrolled("k", lanes, |b, k| {
                    let start = first + k * slant;
                    b.when(k.lt(rows), |b| b.store_some_lanes(row(k), square.at(k), start, start + width));
                });
            });
        });
    }

    /// An array of vectors, whose lanes k come from the `vector` k.
    fn transposed(&self, b: &mut Builder, vector: impl Fn(Expr) -> Expr) -> Expr {
        let square = b.array("square", Space::Private, MESSAGE, self.lanes as usize);
        b.unrolled("k", self.lanes, |b, k| b.store(square + k, vector(k)));
        b.transpose(square);
        square
    }

    /// How far a row of the block starts from its corner.
    fn row_start(&self, field: ValueId, row: Expr) -> Expr {
        self.rows.sweep.cx.at(field, [row * (-self.steps[0] * self.lag), row * self.steps[1], 0.into()])
    }
}
