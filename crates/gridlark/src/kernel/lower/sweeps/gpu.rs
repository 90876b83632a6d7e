//! A sweep on a GPU. A work-group takes a tile, and a work-item one line along the walk, an iteration behind its
//! upstream neighbours. Messages go through shared memory, and `boundary_threads` carry them across the sides of the tile.

use std::collections::BTreeMap;

use super::boundary_threads::BoundaryThreads;
use super::line::Line;
use super::rearrange::rotation_of_line;
use super::sweep::{MESSAGE, Solver, Sweep};
use crate::host::{Launch, LaunchRole};
use crate::kernel::ir::{Builder, Data, Expr, Space};
use crate::kernel::lower::{Lowering, Mask, Point, Workers, with_axis};
use crate::plan::{Arrangement, Channel, KPolicy, ValueId};

struct LineSweep<'a> {
    sweep: &'a Sweep<'a>,
    line: &'a Line<'a>,
    solver: Solver<'a>,
    /// One for each channel.
    routes: Vec<Route>,
    /// The levels by which skewed fields have turned the line round.
    rotation: Option<Expr>,
}

/// Where a line finds and leaves the messages of a channel.
#[derive(Clone, Copy)]
enum Route {
    /// Along the walk it sends to itself, and keeps them in a variable.
    Kept(Expr),
    Slots {
        read: Expr,
        written: Expr,
    },
}

pub(super) fn lower(lowering: &mut Lowering, sweep: &Sweep, workers: Workers) -> Vec<Launch> {
    let (schedule, launches) = (sweep.schedule, workers.groups.len());
    let saved_words = schedule.lines() * sweep.recurrence.channels.len() as i64;
    let saved = (launches > 1).then(|| lowering.workspace("saved", schedule.tiles() * saved_words));
    let edge_buffers = BoundaryThreads::reserve(lowering, sweep);

    lowering.add(LaunchRole::Sweep, Workers { items: schedule.items(), ..workers }, |b, worker| {
        let ticket = sweep.draw_ticket().map(|ticket| worker.broadcast(b, "ticket", ticket));
        let tile = sweep.locate_tile(b, ticket, worker.group);
        let saved = saved.map(|saved| (saved + (tile.number * saved_words + worker.item)).pointing_to(Data::F64));
        let epoch = ticket.map(|ticket| ticket / (sweep.tiles() * Expr::size("launches", launches)));
        Line::with(b, sweep, tile, worker.item, |b, line| {
            let own = LineSweep::new(b, sweep, line);
            saved.inspect(|&saved| own.between_launches(b, saved, true));
            let boundary = BoundaryThreads::start(b, line, &edge_buffers, epoch);
            own.run(b, boundary.as_ref());
            saved.inspect(|&saved| own.between_launches(b, saved, false));
        });
    })
}

impl<'a> LineSweep<'a> {
    fn new(b: &mut Builder, sweep: &'a Sweep<'a>, line: &'a Line<'a>) -> Self {
        let route = |&Channel { axis, place, .. }: &Channel| {
            if axis == sweep.schedule.walk {
                return Route::Kept(b.zeroed("kept", MESSAGE));
            }
            let read = line.entry(axis) + place as i64 * line.slot_pitch(axis);
            Route::Slots { read, written: read + line.hop(axis) }
        };
        let (routes, mut rotation) = (sweep.recurrence.channels.iter().map(route).collect(), None);
        if let Some(Arrangement::Skewed { rises }) = sweep.wavefront.arrangement {
            let levels = rotation_of_line(rises, line.point[0] - sweep.low(0));
            rotation = Some(b.define("rotation", levels.div_rem(sweep.length(sweep.schedule.walk))[1]));
        }
        Self { sweep, line, solver: sweep.solver(b), routes, rotation }
    }

    fn run(&self, b: &mut Builder, boundary: Option<&BoundaryThreads>) {
        let (line, cx, fields) = (self.line, self.sweep.cx, self.sweep.input_fields());
        let early = Vec::from_iter(fields.map(|field| (field, b.zeroed("early", Data::vector(cx.values[field].ty)))));
        // Boundary threads begin an iteration early, and end one late.
        b.stepped("iteration", line.start - 1, line.end + 1, 1, |b, iteration| {
            let (level, boxes) = (b.define("level", iteration - line.lag), line.boxes(b, iteration));
            let compute = |b: &mut Builder| {
                let inputs = early.iter().map(|&(field, early)| (field, b.define("in", early))).collect();
                b.when(line.is_inside & line.takes(level + 1) & (iteration + 1).lt(line.end), |b| {
                    let point = self.locate(b, level + 1);
                    early.iter().for_each(|&(field, early)| b.assign(early, cx.read(field, point(field)).splat()));
                });
                let is_due = iteration.is_in(line.start, line.end) & line.takes(level);
                b.when(is_due, |b| self.compute(b, level, &inputs, boxes));
            };
            b.branch(line.computes(), compute, |b| _ = boundary.inspect(|it| it.carry(b, [iteration, level], boxes)));
            b.when(boundary.is_some(), |b| b.barrier(Space::Shared));
        });
    }

    /// Gives the point of each field at which a level of the line lies.
    fn locate(&self, b: &mut Builder, level: Expr) -> impl Fn(ValueId) -> Point + use<'a> {
        let (sweep, walk, point) = (self.sweep, self.sweep.schedule.walk, self.line.point);
        let along = b.define("along", sweep.index_after(walk, level));
        let rotated = self.rotation.map_or(along, |rotation| {
            let (further, levels) = (along + rotation, sweep.length(walk));
            b.define("rotated", further.lt(sweep.low(walk) + levels).select(further, further - levels))
        });
        move |field| with_axis(point, walk, if sweep.is_arranged(field) { rotated } else { along })
    }

    /// A line outside the area hands on what it gets.
    fn compute(&self, b: &mut Builder, level: Expr, inputs: &BTreeMap<ValueId, Expr>, [inbox, outbox]: [Expr; 2]) {
        let Self { sweep, line, .. } = *self;
        let received = Vec::from_iter(self.routes.iter().map(|&route| match route {
            Route::Kept(kept) => b.define("received", kept),
            Route::Slots { read, .. } => b.define("received", (inbox + read).load_vector()),
        }));
        let send = |b: &mut Builder, messages: &[Expr]| {
            self.routes.iter().zip(messages).for_each(|(&route, &message)| match route {
                Route::Kept(kept) => b.assign(kept, message),
                Route::Slots { written, .. } => b.store(outbox + written, message),
            });
        };
        let solve = |b: &mut Builder| {
            let (point, walk) = (self.locate(b, level), sweep.schedule.walk);
            let indices = with_axis(line.point, walk, sweep.index_after(walk, level)).map(Expr::splat);
            let (stored, sent) = self.solver.solve(b, inputs, indices, &received, Mask::all(1));
            send(b, &sent);
            stored.into_iter().for_each(|(field, value)| sweep.cx.write(b, field, point(field), value));
        };
        b.branch(line.is_inside, solve, |b| send(b, &received));
    }

    /// Restores or saves what each line has sent and its neighbour has yet to take.
    fn between_launches(&self, b: &mut Builder, saved: Expr, restores: bool) {
        let (line, schedule) = (self.line, self.sweep.schedule);
        let iteration = if restores { line.start } else { line.end };
        b.when(line.computes() & line.item.lt(schedule.lines()) & iteration.gt(0), |b| {
            let [inbox, _] = line.boxes(b, iteration);
            for (&route, saved) in self.routes.iter().zip((0..).map(|number| saved + number * schedule.lines())) {
                match (route, restores) {
                    (Route::Kept(kept), true) => b.assign(kept, saved.load_vector()),
                    (Route::Kept(kept), false) => b.store(saved, kept),
                    _ if schedule.policy == KPolicy::Slabs => {}
                    (Route::Slots { written, .. }, true) => b.store(inbox + written, saved.load()),
                    (Route::Slots { written, .. }, false) => b.store(saved, inbox.at(written)),
                }
            }
        });
    }
}
