//! The kernel that writes edge values into the padding of fields.

use crate::graph::{Axes, Bounds};
use crate::host::{Launch, LaunchRole};
use crate::kernel::ir::{Builder, Data, Expr};
use crate::kernel::lower::{Context, Lowering, Point, Span, Worker, Workers, apply_rules, with_axis};
use crate::plan::{self, ExprId, Ghosts, ValueId};

const ITEMS: usize = 256;
/// Fewer points are not worth waking a thread for.
const POINTS_PER_THREAD: usize = 4096;

/// Enough workers for so many points beside a block.
pub(super) fn workers_for(cx: Context, points: usize) -> Workers {
    Workers::for_points(cx.target, points, POINTS_PER_THREAD, ITEMS)
}

/// On a CPU each thread takes its share of the rows of every slab. On a GPU each slab has work-groups of its own.
pub(in crate::kernel::lower) fn lower(lowering: &mut Lowering, all: &[Ghosts], launches: usize) -> Vec<Launch> {
    let cx = lowering.cx;
    let slabs = Vec::from_iter(all.iter().flat_map(|it| it.slabs().into_iter().map(move |slab| (it, slab))));
    let groups = slabs.iter().map(|(ghosts, slab)| workers_for(cx, slab.count() * ghosts.fields.len()).groups[0]);
    let all_groups = if cx.is_cpu { groups.clone().max().unwrap_or(1) } else { groups.clone().sum() };
    let workers = Workers { groups: vec![all_groups; launches], ..workers_for(cx, 1) };
    lowering.add(LaunchRole::Ghosts, workers, |b, worker| {
        let (mut first, mut taken) = (Expr::from(0), 0);
        for (&(ghosts, slab), groups) in slabs.iter().zip(groups) {
            let span = Span::new(slab);
            let write = |b: &mut Builder, field, point| write_ghost(b, cx, (ghosts, slab), field, point);
            if cx.is_cpu {
                let row_starts = Span { lengths: with_axis(span.lengths, 0, 1.into()), ..span };
                worker.share_points(b, row_starts, |b, [x, y, z], _| {
                    for &field in &ghosts.fields {
                        b.serial("k", 0, span.lengths[0], |b, k| write(b, field, [x + k, y, z]));
                    }
                });
            } else {
                taken += groups;
                let end = Expr::size("slab_end", taken);
                b.when(worker.group.lt(end), |b| {
                    let in_slab = Worker { group: worker.group - first, groups: end - first, ..worker };
                    in_slab.share_points(b, span, |b, point, _| write(b, ghosts.fields[0], point));
                    b.return_if(true);
                });
                first = end;
            }
        }
    })
}

fn write_ghost(b: &mut Builder, cx: Context, (ghosts, slab): (&Ghosts, Bounds), field: ValueId, point: Point) {
    let value = ruled(b, cx, ghosts, (point, slab), |image| cx.output_at(field, image));
    cx.write(b, field, point, value);
}

/// What a field with these ghosts is at a point, which lies in a box. `address` gives that of a point inside the extent.
pub(in crate::kernel::lower) fn ruled(
    b: &mut Builder,
    cx: Context,
    ghosts: &Ghosts,
    at: (Point, Bounds),
    address: impl Fn(Point) -> Expr,
) -> Expr {
    let ty = cx.values[ghosts.fields[0]].ty;
    let fill = |fill: ExprId, _| match cx.values.exprs[fill] {
        plan::Expr::Constant(word) => Expr::constant(Data::Element(ty), word),
        plan::Expr::Read { value, axes: Axes::NONE, .. } => cx.scalar(value).load().to_element(ty),
        _ => unreachable!("a ghost's fill is a constant or a scalar"),
    };
    apply_rules(b, (&ghosts.rules, ghosts.extent), at, |image| address(image).load(), fill)
}
