//! A sweep on a CPU. A task takes one slab of one tile.

use super::cpu_rows::Rows;
use super::cpu_skew::sweep_rows_in_lanes;
use super::sweep::Sweep;
use crate::graph::AXES;
use crate::host::{Launch, LaunchRole};
use crate::kernel::ir::{Builder, Data, Expr};
use crate::kernel::lower::{Lowering, Point, Workers, with_axis};
use crate::plan::{KPolicy, SweepSchedule};

pub(super) fn lower(lowering: &mut Lowering, sweep: &Sweep, workers: Workers) -> Vec<Launch> {
    let (schedule @ &SweepSchedule { size, walk, .. }, lanes) = (sweep.schedule, sweep.cx.lanes as i64);
    let has_lanes_along_x = schedule.directions[0] == 0;
    let flags = lowering.workspace("flags", schedule.tiles() * schedule.count(walk));
    // Each row keeps its messages along z from one level to the next.
    let row_words = sweep.recurrence.count_along(2) * (size[0] + if has_lanes_along_x { 0 } else { lanes });
    let rows = schedule.count(1) * size[1];
    let between_levels = lowering.workspace("between_levels", (schedule.count(0) * rows + lanes) * row_words);
    let (row_words, rows) = (Expr::size("row_words", row_words), Expr::size("padded_rows", rows));
    let tickets = Expr::size("all_tickets", workers.groups.iter().sum::<usize>());

    lowering.add(LaunchRole::Sweep, workers, |b, worker| {
        let (places, done) = take_task(b, sweep, worker.group, tickets, flags);
        let (solver, rows_in_vector) = (&sweep.solver(b), if has_lanes_along_x { 1 } else { lanes });
        let size = |axis: usize| sweep.cx.size_along(axis, "tile", size[axis]);
        let low = b.define_point("low", |axis| places[axis] * size(axis));
        let high = b.define_point("high", |axis| (low[axis] + size(axis)).min(sweep.length(axis)));
        b.serial("z_taken", low[2], high[2], |b, z_taken| {
            b.stepped("y_taken", low[1], high[1], rows_in_vector, |b, y_taken| {
                let (taken, level) = ([low[0], y_taken, z_taken], if walk == 2 { z_taken } else { 0.into() });
                let first = b.define_point("first", |axis| sweep.index_after(axis, taken[axis]));
                let width = b.define("width", high[0] - low[0]);
                let count = b.define("rows", (high[1] - y_taken).min(rows_in_vector));
                let from_y = b.define("from_y", sweep.faces[1].address(level, 0, first[0]));
                let from_z = between_levels + (places[0] * rows + y_taken) * row_words;
                let from_z = b.define("from_z", from_z.pointing_to(Data::F64));
                let rows = Rows { sweep, solver, taken, first, width, count, from_y, from_z };
                rows.clear_at_walls(b, row_words * rows_in_vector);
                if has_lanes_along_x { rows.sweep_one(b) } else { sweep_rows_in_lanes(b, &rows) }
            });
        });
        done.inspect(|&[flag, epoch]| b.set_flag(flag, epoch));
    })
}

/// Returns the task's place along each axis, once the tasks upstream have finished. If tasks wait for each other, it
/// also returns its own flag, and what to set that to.
fn take_task(b: &mut Builder, sweep: &Sweep, group: Expr, tickets: Expr, flags: Expr) -> (Point, Option<[Expr; 2]>) {
    let (schedule, ticket) = (sweep.schedule, sweep.draw_ticket().map(|ticket| b.define("ticket", ticket)));
    let front = ticket.map_or(sweep.launch(), |ticket| (ticket % tickets).to_index() / sweep.tiles());
    let (front, tile) = (b.define("front", front), sweep.locate_tile(b, ticket, group));
    let slab = match schedule.policy {
        KPolicy::Continuous => front - tile.diagonal,
        KPolicy::Slabs if ticket.is_some() => front,
        KPolicy::Slabs => {
            let [slab, diagonal] = front.div_rem(Expr::size("diagonals", schedule.diagonals()));
            diagonal.equals(tile.diagonal).select(slab, -1)
        }
    };
    let (slab, slabs) = (b.define("slab", slab), sweep.count(schedule.walk));
    b.return_if(slab.lt(0) | slab.ge(slabs));

    let places = with_axis([tile.places[0], slab, slab], schedule.across, tile.places[1]);
    let done = ticket.map(|ticket| {
        let (own, epoch) = (b.define("own", tile.number * slabs + slab), b.define("epoch", ticket / tickets + 1));
        let distances = with_axis([slabs, 1.into(), 1.into()], schedule.across, slabs * sweep.count(0));
        for axis in (0..AXES).filter(|&axis| schedule.directions[axis] != 0) {
            b.when(places[axis].gt(0), |b| b.await_flag(flags + (own - distances[axis]).max(0), epoch));
        }
        [flags + own, epoch]
    });
    (places, done)
}
