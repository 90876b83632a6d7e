//! A sweep on a CPU. A task takes one slab of one tile.

use std::array::from_fn;

use super::cpu_rows::Rows;
use super::cpu_skew::sweep_rows_in_lanes;
use super::sweep::Sweep;
use crate::graph::AXES;
use crate::host::LaunchRole;
use crate::kernel::ir::intrinsic::{ATOMIC_ADD, AWAIT_FLAG, SET_FLAG};
use crate::kernel::ir::{Builder, Data, Expr, LoopKind};
use crate::kernel::lower::Lowering;
use crate::kernel::lower::context::{Point, named};
use crate::kernel::lower::workers::{Worker, Workers};
use crate::plan::{Distribution, KPolicy};

pub(super) fn define(lowering: &mut Lowering, sweep: &Sweep, workers: Workers) -> usize {
    let (schedule, lanes) = (sweep.schedule, sweep.cx.plan.lanes as i64);
    let (has_lanes_along_x, slabs) = (schedule.directions[0] == 0, schedule.count(schedule.walk));
    let flags = lowering.reserve("flags", (schedule.tiles() * slabs) as usize).0;
    // Each row keeps its messages along z from one level to the next.
    let row_words = sweep.recurrence.count_along(2) * (schedule.size[0] + if has_lanes_along_x { 0 } else { lanes });
    let rows = schedule.count(1) * schedule.size[1];
    let between_levels =
        lowering.reserve("between_levels", ((schedule.count(0) * rows + lanes) * row_words) as usize).0;
    let (row_words, rows) = (Expr::size("row_words", row_words), Expr::size("padded_rows", rows));
    let tickets = Expr::size("all_tickets", workers.groups.iter().sum::<usize>());

    lowering.define(LaunchRole::Sweep, workers, |b, worker| {
        let (places, done) = take_task(b, sweep, worker, tickets, flags);
        let uniforms = &sweep.load_uniforms(b);
        let size = |axis: usize| sweep.cx.size_along(axis, "tile", schedule.size[axis]);
        let low: Point = from_fn(|axis| b.define(named("low", axis), places[axis] * size(axis)));
        let high: Point =
            from_fn(|axis| b.define(named("high", axis), (low[axis] + size(axis)).min(sweep.length(axis))));
        let rows_in_vector = if has_lanes_along_x { 1 } else { lanes };
        b.serial("z_taken", low[2], high[2], |b, z_taken| {
            b.for_each(LoopKind::Serial(rows_in_vector.into()), "y_taken", low[1], high[1], |b, y_taken| {
                let taken = [low[0], y_taken, z_taken];
                let first: Point = from_fn(|axis| b.define(named("first", axis), sweep.index_after(axis, taken[axis])));
                let level = if schedule.walk == 2 { z_taken } else { 0.into() };
                let from_z = (between_levels + (places[0] * rows + y_taken) * row_words).pointing_to(Data::F64);
                let rows = Rows {
                    width: b.define("width", high[0] - low[0]),
                    count: b.define("rows", (high[1] - y_taken).min(rows_in_vector)),
                    from_y: b.define("from_y", sweep.faces[1].address(level, 0, first[0])),
                    from_z: b.define("from_z", from_z),
                    sweep,
                    uniforms,
                    taken,
                    first,
                };
                rows.clear_at_walls(b, row_words * rows_in_vector);
                if has_lanes_along_x { rows.sweep_one(b) } else { sweep_rows_in_lanes(b, &rows) }
            });
        });
        done.into_iter().for_each(|flag| b.evaluate(SET_FLAG.call(flag)));
    })
}

/// Returns the task's place along each axis, once the tasks upstream have finished. If tasks wait for each other, it
/// also returns its own flag, and what to set that to.
fn take_task(b: &mut Builder, sweep: &Sweep, worker: Worker, tickets: Expr, flags: Expr) -> (Point, Option<[Expr; 2]>) {
    let (schedule, is_coarse) = (sweep.schedule, sweep.schedule.distribution == Distribution::Coarse);
    let ticket = is_coarse.then(|| b.define("ticket", ATOMIC_ADD.call([sweep.tickets, 1.into()])));
    let front = ticket.map_or(sweep.launch(), |ticket| (ticket % tickets).cast(Data::Index) / sweep.tiles());
    let (front, tile) = (b.define("front", front), sweep.locate_tile(b, ticket, worker.group));
    let slab = match schedule.policy {
        KPolicy::Continuous => front - tile.diagonal,
        KPolicy::Slabs if is_coarse => front,
        KPolicy::Slabs => {
            let [slab, diagonal] = front.div_rem(Expr::size("diagonals", schedule.diagonals()));
            diagonal.equals(tile.diagonal).select(slab, -1)
        }
    };
    let (slab, slabs) = (b.define("slab", slab), sweep.count(schedule.walk));
    b.return_if(slab.lt(0) | slab.ge(slabs));

    let (mut places, mut distances) = ([tile.places[0]; AXES], [slabs; AXES]);
    (places[schedule.across], distances[schedule.across]) = (tile.places[1], slabs * sweep.count(0));
    (places[schedule.walk], distances[schedule.walk]) = (slab, 1.into());
    let done = ticket.map(|ticket| {
        let (own, epoch) = (b.define("own", tile.number * slabs + slab), b.define("epoch", ticket / tickets + 1));
        for axis in (0..AXES).filter(|&axis| schedule.directions[axis] != 0) {
            b.when(places[axis].gt(0), |b| {
                b.evaluate(AWAIT_FLAG.call([flags + (own - distances[axis]).max(0), epoch]))
            });
        }
        [flags + own, epoch]
    });
    (places, done)
}
