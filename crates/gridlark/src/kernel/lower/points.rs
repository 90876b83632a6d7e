//! The kernels that join a set of points to the grid, and that record values on points.

use super::scalars::record_row;
use super::{Context, Lowering, Point, Span, Workers, coordinate, group_size, with_axis};
use crate::graph::{AXES, AXIS_NAMES, Bounds};
use crate::host::{AllReduce, LaunchRole};
use crate::kernel::ir::{Builder, Expr};
use crate::plan::{ValueId, ValueKind};

const ITEMS: usize = 128;
/// Fewer points are not worth waking a thread for.
const POINTS_PER_THREAD: usize = 1024;

/// Makes several look-ups for each point of some sets.
pub(super) fn gather(lowering: &mut Lowering, gathers: &[ValueId]) {
    let (cx, first) = (lowering.cx, &lowering.cx.values[gathers[0]]);
    let (count, words) = (Expr::size("points", first.extent.count()), gathers.len() * first.extent.count());
    let parts = first.is_shared.then(|| lowering.parts(words as u128));
    for_each_point(lowering, LaunchRole::Gather, gathers[0], |b, point| {
        for (k, &id) in gathers.iter().enumerate() {
            let ValueKind::Gather { source, over, within, position } = cx.values[id].kind else {
                unreachable!("it gathers")
            };
            let part = parts.map(|parts| parts + count * k + point[0]).inspect(|&part| b.store(part, 0));
            let sampled =
                if let ValueKind::Sample { source, .. } = cx.values[source].kind { Some(source) } else { None };
            let copies = Copies { cx, over, field: sampled.unwrap_or(source), within };
            copies.for_each(b, cx.read(position, point), &|b, found| {
                let value = cx.read(source, if sampled.is_some() { point } else { found });
                match part {
                    Some(part) => b.store(part, value.to_word()),
                    None => cx.write(b, id, point, value),
                }
            });
        }
    });
    let Some(parts) = parts else { return };
    lowering.all_reduce(AllReduce::Samples(words));
    for_each_point(lowering, LaunchRole::Finish, gathers[0], |b, point| {
        for (k, &id) in gathers.iter().enumerate() {
            cx.write(b, id, point, (parts + count * k).at(point[0]).to_element(cx.values[id].ty));
        }
    });
}

/// Every worker goes through all the points in order, and adds to the positions that are its own.
pub(super) fn scatter(lowering: &mut Lowering, id: ValueId) {
    let (cx, value) = (lowering.cx, &lowering.cx.values[id]);
    let ValueKind::Scatter { shares, over, .. } = &value.kind else { unreachable!("it scatters") };
    let count = Expr::size("points", cx.values[shares[0][0]].extent.count());
    let copies = Copies { cx, over: *over, field: id, within: value.held };
    // Neighbouring rows should fall to different workers, so their number is odd.
    lowering.launch(LaunchRole::Scatter, Workers::new(1, group_size(cx.target, ITEMS - 1)), |b, worker| {
        b.serial("number", 0, count, |b, number| {
            for &[position, amount] in shares {
                let [number, amount] = [position, amount].map(|field| cx.read(field, on_points(number)));
                let add = |b: &mut Builder, point| cx.write(b, id, point, cx.output_at(id, point).load() + amount);
                b.when((number.to_word() % worker.items).equals(worker.item), |b| copies.for_each(b, number, &add));
            }
        });
    });
}

/// A step that then fails leaves its row behind, where the host does not look.
pub(super) fn record(lowering: &mut Lowering, records: &[(ValueId, usize)]) {
    let cx = lowering.cx;
    for_each_point(lowering, LaunchRole::Record, records[0].0, |b, point| {
        let row = b.define("row", record_row(cx));
        records.iter().for_each(|&(id, column)| b.store(row + column + point[0], cx.read(id, point).to_word()));
    });
}

/// Launches a kernel that visits the points on which `value` lies.
fn for_each_point(lowering: &mut Lowering, role: LaunchRole, value: ValueId, visit: impl FnOnce(&mut Builder, Point)) {
    let count = lowering.cx.values[value].extent.count();
    let workers = Workers::for_points(lowering.cx.target, count, POINTS_PER_THREAD, ITEMS);
    lowering.launch(role, workers, |b, worker| {
        worker.share(b, "number", Expr::size("points", count), |b, number| visit(b, on_points(number)));
    });
}

fn on_points(number: Expr) -> Point {
    [number, 0.into(), 0.into()]
}

/// Finds a point of the global box `over` in a block's part of `field`. A block may have no copy of the point, or
/// several if its halo wraps round a periodic axis.
struct Copies<'a> {
    cx: Context<'a>,
    over: Bounds,
    field: ValueId,
    /// The points of the field that the block has.
    within: Bounds,
}

impl Copies<'_> {
    /// The point has `number` others before it.
    fn for_each(&self, b: &mut Builder, number: Expr, visit: &dyn Fn(&mut Builder, Point)) {
        let mut rest = number.to_word();
        let global = std::array::from_fn(|axis| {
            let points = coordinate(axis, "period", self.over.high[axis]);
            let index = b.define(AXIS_NAMES[axis], (rest % points).to_index());
            rest = rest / points;
            index
        });
        self.copies_from(b, 0, global, visit);
    }

    /// Turns the global indices of `point` into the block's own, from `axis` on.
    fn copies_from(&self, b: &mut Builder, axis: usize, point: Point, visit: &dyn Fn(&mut Builder, Point)) {
        let subdomain = self.cx.values.view.subdomain;
        if axis == AXES {
            return visit(b, point);
        } else if !subdomain.split_among(self.cx.values[self.field].axes).any(|split| split == axis) {
            return self.copies_from(b, axis + 1, point, visit);
        }
        let (period, within) = (coordinate(axis, "period", self.over.high[axis]), Span::new(self.within));
        let (low, high) = (within.low[axis], within.high(axis));
        let mut first = point[axis] - self.cx.origin(axis);
        if subdomain.shape.periodic[axis] {
            first = ((first - low) % period + period) % period + low;
        }
        let first = b.define("first", first);
        let further = |b: &mut Builder, index| self.copies_from(b, axis + 1, with_axis(point, axis, index), visit);
        b.when(first.is_in(low, high), |b| b.stepped(AXIS_NAMES[axis], first, high, period, further));
    }
}
