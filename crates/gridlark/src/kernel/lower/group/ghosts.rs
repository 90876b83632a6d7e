//! The kernel that writes edge values into the padding of fields.

use itertools::Itertools;

use crate::graph::{Axes, Bounds};
use crate::host::{Launch, LaunchRole};
use crate::kernel::ir::{Builder, Data, Expr, LoopKind};
use crate::kernel::lower::{Context, Lowering, Point, Span, Worker, Workers, apply_rules};
use crate::plan::{self, ExprId, Ghosts, ValueId};

const ITEMS: usize = 256;
/// Fewer points are not worth waking a thread for.
const POINTS_PER_THREAD: usize = 4096;
/// How far a CPU looks ahead for the ends of rows.
const ROWS_AHEAD: i64 = 2;

/// Enough workers for so many points beside a block.
pub(super) fn workers_for(cx: Context, points: usize) -> Workers {
    Workers::for_points(cx.target, points, POINTS_PER_THREAD, ITEMS)
}

/// On a CPU each thread takes its share of the rows of every slab. On a GPU each slab has work-groups of its own.
///
/// The ends of a row are best written by the thread that will read it, so there are as many threads as the `tasks` keep busy.
pub(in crate::kernel::lower) fn lower(
    lowering: &mut Lowering,
    all: &[Ghosts],
    launches: usize,
    tasks: usize,
) -> Vec<Launch> {
    let cx = lowering.cx;
    let slabs = Vec::from_iter(all.iter().flat_map(|it| it.slabs().into_iter().map(move |slab| (it, slab))));
    let groups = slabs.iter().map(|(ghosts, slab)| {
        workers_for(cx, slab.count() * if cx.is_cpu { ghosts.fields.len() } else { 1 }).groups[0]
    });
    let all_groups = if cx.is_cpu {
        groups.clone().fold(tasks.clamp(1, cx.target.workers), usize::max)
    } else {
        groups.clone().sum()
    };
    let workers = Workers { groups: vec![all_groups; launches], ..workers_for(cx, 1) };
    lowering.add(LaunchRole::Ghosts, workers, |b, worker| {
        if cx.is_cpu {
            return all.iter().for_each(|ghosts| write_rows(b, cx, worker, ghosts));
        }
        let (mut first, mut taken) = (Expr::from(0), 0);
        for (&(ghosts, slab), groups) in slabs.iter().zip(groups) {
            taken += groups;
            let end = Expr::size("slab_end", taken);
            b.when(worker.group.lt(end), |b| {
                let in_slab = Worker { group: worker.group - first, groups: end - first, ..worker };
                in_slab.share_points(b, Span::new(slab), |b, point, _| {
                    write_ghosts(b, cx, (ghosts, slab), &ghosts.fields, point, false);
                });
                b.return_if(true);
            });
            first = end;
        }
    })
}

/// The two ends of a row share their lines of memory with each other's images, so they are written in one visit.
fn write_rows(b: &mut Builder, cx: Context, worker: Worker, ghosts: &Ghosts) {
    let row_starts = |slab: &Bounds| slab.with_axis(0, 0, 1);
    for slabs in ghosts.slabs().chunk_by(|a, b| row_starts(a) == row_starts(b)) {
        worker.share_points(b, Span::new(row_starts(&slabs[0])), |b, [_, y, z], _| {
            for (&field, &slab) in ghosts.fields.iter().cartesian_product(slabs) {
                let span = Span::new(slab);
                let (x, mut done) = (span.low[0], Expr::from(0));
                let write = |b: &mut Builder, k, is_vector| {
                    write_ghosts(b, cx, (ghosts, slab), &[field], [x + k, y, z], is_vector)
                };
                if ghosts.is_at_row_ends(slab) {
                    // The hardware does not foresee such long strides.
                    let wall = if slab.low[0] < 0 { span.high(0) } else { x };
                    for side in [-1, 0] {
                        b.prefetch(cx.output_at(field, [wall + side, y + ROWS_AHEAD, z]));
                    }
                } else if cx.values[field].axes.has(0) && cx.values[field].ty.is_float() {
                    b.for_each(LoopKind::Vector, "k", 0, span.lengths[0] - (cx.lanes - 1), |b, k| write(b, k, true));
                    done = span.lengths[0].div_rem(cx.lanes)[0] * cx.lanes;
                }
                b.serial("k", done, span.lengths[0], |b, k| write(b, k, false));
            }
        });
    }
}

/// Writes one point of each of the `fields`, or else a vector of points.
fn write_ghosts(
    b: &mut Builder,
    cx: Context,
    (ghosts, slab): (&Ghosts, Bounds),
    fields: &[ValueId],
    point: Point,
    is_vector: bool,
) {
    let load = if is_vector { Expr::load_vector } else { Expr::load };
    let value_of = |&field: &ValueId| ruled(b, cx, ghosts, (point, slab), |image| load(cx.output_at(field, image)));
    for (&field, value) in fields.iter().zip(fields.iter().map(value_of).collect_vec()) {
        b.store(cx.output_at(field, point), value);
    }
}

/// What a field with these ghosts is at a point, which lies in a box. `inside` reads an element or a vector within the
/// extent.
pub(in crate::kernel::lower) fn ruled(
    b: &mut Builder,
    cx: Context,
    ghosts: &Ghosts,
    at: (Point, Bounds),
    inside: impl Fn(Point) -> Expr,
) -> Expr {
    let (ty, is_vector) = (cx.values[ghosts.fields[0]].ty, inside(at.0).data().is_vector());
    let fill = |fill: ExprId, _| {
        let element = match cx.values.exprs[fill] {
            plan::Expr::Constant(word) => Expr::constant(Data::Element(ty), word),
            plan::Expr::Read { value, axes: Axes::NONE, .. } => cx.scalar(value).load().to_element(ty),
            _ => unreachable!("a ghost's fill is a constant or a scalar"),
        };
        if is_vector { element.splat() } else { element }
    };
    apply_rules(b, (&ghosts.rules, ghosts.extent), at, inside, fill)
}
