//! The kernel that writes edge values into the padding of fields.

use crate::graph::{Axes, Bounds};
use crate::host::LaunchRole;
use crate::kernel::ir::{Builder, Data, Expr};
use crate::kernel::lower::Lowering;
use crate::kernel::lower::context::{Context, Point, Span, with_axis};
use crate::kernel::lower::edges::apply_rules;
use crate::kernel::lower::workers::{Worker, Workers};
use crate::plan::{self, ExprId, Ghosts, ValueId};

const ITEMS: usize = 256;
/// Fewer points are not worth waking a thread for.
const POINTS_PER_THREAD: usize = 4096;

pub(super) fn lower(lowering: &mut Lowering, all: &[Ghosts], launches: usize) -> usize {
    let cx = lowering.cx;
    let slabs: Vec<(&Ghosts, Bounds)> =
        all.iter().flat_map(|it| it.slabs().into_iter().map(move |slab| (it, slab))).collect();
    let define = |lowering: &mut Lowering, workers: Workers, build: &dyn Fn(&mut Builder, Worker)| {
        lowering.define(LaunchRole::Ghosts, Workers { groups: workers.groups.repeat(launches), ..workers }, build)
    };
    if cx.target.has_vectors() {
        // Each thread takes its share of the rows of every slab.
        let largest = slabs.iter().map(|(ghosts, slab)| slab.count() * ghosts.fields.len()).max().unwrap_or(1);
        return define(lowering, Workers::spread(cx.target, largest, POINTS_PER_THREAD), &|b, worker| {
            for &(ghosts, slab) in &slabs {
                let span = Span::new(slab);
                worker.share_points(
                    b,
                    Span { lengths: with_axis(span.lengths, 0, 1.into()), ..span },
                    |b, start, _| {
                        for &field in &ghosts.fields {
                            b.serial("k", 0, span.lengths[0], |b, k| {
                                write_ghost(b, cx, (ghosts, slab), field, with_axis(start, 0, start[0] + k));
                            });
                        }
                    },
                );
            }
        });
    }
    // Each slab has work-groups of its own.
    let mut ends = vec![0];
    for (_, slab) in &slabs {
        ends.push(ends[ends.len() - 1] + Workers::spread(cx.target, slab.count(), ITEMS).groups[0]);
    }
    let workers = Workers { groups: vec![ends[slabs.len()]], ..Workers::spread(cx.target, 1, ITEMS) };
    let end = |slab: usize| if slab == 0 { 0.into() } else { Expr::size("slab_end", ends[slab]) };
    define(lowering, workers, &|b, worker| {
        for (number, &(ghosts, slab)) in slabs.iter().enumerate() {
            let (first, end) = (end(number), end(number + 1));
            b.when(worker.group.lt(end), |b| {
                let in_slab = Worker { group: worker.group - first, groups: end - first, ..worker };
                in_slab.share_points(b, Span::new(slab), |b, point, _| {
                    write_ghost(b, cx, (ghosts, slab), ghosts.fields[0], point)
                });
                b.return_if(true);
            });
        }
    })
}

fn write_ghost(b: &mut Builder, cx: Context, (ghosts, slab): (&Ghosts, Bounds), field: ValueId, point: Point) {
    let (address, ty) = (|point| cx.output(field) + cx.at(field, point), cx.values[field].ty);
    let fill = |fill: ExprId, _| match cx.values.exprs[fill] {
        plan::Expr::Constant(word) => Expr::constant(Data::Element(ty), word),
        plan::Expr::Read { value, axes: Axes::NONE, .. } => cx.scalar(value).load().to_element(ty),
        _ => unreachable!("a ghost's fill is a constant or a scalar"),
    };
    let value = apply_rules(b, (&ghosts.rules, ghosts.extent), (point, slab), |image| address(image).load(), fill);
    b.store(address(point), value);
}
