//! A sweep on a GPU. A work-group takes a tile, and a work-item one line along the walk, an iteration behind its
//! upstream neighbours. Messages go through shared memory, and `boundary_threads` carry them across the sides of the tile.

use std::collections::BTreeMap;

use super::boundary_threads::BoundaryThreads;
use super::line::Line;
use super::rearrange::rotation_of_line;
use super::sweep::{MESSAGE, Sweep, Uniforms};
use crate::host::LaunchRole;
use crate::kernel::ir::intrinsic::ATOMIC_ADD;
use crate::kernel::ir::{Builder, Data, Expr, Space};
use crate::kernel::lower::Lowering;
use crate::kernel::lower::context::{Point, with_axis};
use crate::kernel::lower::masks::Mask;
use crate::kernel::lower::workers::Workers;
use crate::plan::{Arrangement, Distribution, KPolicy, ValueId, ValueKind};

struct LineSweep<'a> {
    sweep: &'a Sweep<'a>,
    line: &'a Line<'a>,
    uniforms: Uniforms,
    /// What the line has sent along the walk, for each of those channels.
    kept: BTreeMap<usize, Expr>,
    /// The levels by which skewed fields have turned the line round.
    rotation: Option<Expr>,
}

pub(super) fn define(lowering: &mut Lowering, sweep: &Sweep, workers: Workers) -> usize {
    let (schedule, recurrence, launches) = (sweep.schedule, sweep.recurrence, workers.groups.len());
    let saved_words = schedule.lines() * recurrence.channels.len() as i64;
    let saved = (launches > 1).then(|| lowering.reserve("saved", (schedule.tiles() * saved_words) as usize).0);
    let edge_buffers = BoundaryThreads::reserve(lowering, sweep);

    lowering.define(LaunchRole::Sweep, workers, |b, worker| {
        let ticket = (schedule.distribution == Distribution::Coarse).then(|| {
            let shared = b.array("drawn", Space::Shared, Data::Word, 1);
            b.when(worker.item.equals(0), |b| b.store(shared, ATOMIC_ADD.call([sweep.tickets, 1.into()])));
            b.barrier(Space::Shared);
            b.define("ticket", shared.load())
        });
        let tile = sweep.locate_tile(b, ticket, worker.group);
        let saved = saved.map(|saved| (saved + (tile.number * saved_words + worker.item)).pointing_to(Data::F64));
        let epoch = ticket.map(|ticket| ticket / (sweep.tiles() * Expr::size("launches", launches)));
        Line::with(b, sweep, tile, worker.item, |b, line| {
            let own = LineSweep::new(b, sweep, line);
            saved.inspect(|&saved| own.between_launches(b, saved, true));
            let boundary = BoundaryThreads::start(b, sweep, line, &edge_buffers, epoch);
            own.run(b, boundary);
            saved.inspect(|&saved| own.between_launches(b, saved, false));
        });
    })
}

impl<'a> LineSweep<'a> {
    fn new(b: &mut Builder, sweep: &'a Sweep<'a>, line: &'a Line<'a>) -> Self {
        let along_walk = sweep.recurrence.along(sweep.schedule.walk);
        let kept = along_walk.map(|(number, _)| (number, b.variable("kept", Expr::constant(MESSAGE, 0)))).collect();
        let rotation = match sweep.wavefront.arrangement {
            Some(Arrangement::Skewed { rises }) => Some(rotation_of_line(rises, line.point[0] - sweep.low(0))),
            _ => None,
        };
        let rotation =
            rotation.map(|levels| b.define("rotation", levels.div_rem(sweep.length(sweep.schedule.walk))[1]));
        Self { sweep, line, uniforms: sweep.load_uniforms(b), kept, rotation }
    }

    fn run(&self, b: &mut Builder, boundary: Option<BoundaryThreads>) {
        let Self { sweep, line, .. } = *self;
        let zero = |field: ValueId| Expr::constant(Data::vector(sweep.cx.values[field].ty), 0);
        let early: Vec<_> =
            sweep.input_fields().into_iter().map(|field| (field, b.variable("early", zero(field)))).collect();
        // Boundary threads begin an iteration early, and end one late.
        b.serial_loop("iteration", line.start - 1, line.end + 1, |b, iteration| {
            let level = b.define("level", iteration - line.lag);
            let [inbox, outbox] = line.boxes(b, iteration);
            let compute = |b: &mut Builder| {
                let inputs = early.iter().map(|&(field, early)| (field, b.define("in", early))).collect();
                b.when(line.is_inside & line.takes(level + 1) & (iteration + 1).lt(line.end), |b| {
                    let point = self.locate(b, level + 1);
                    early
                        .iter()
                        .for_each(|&(field, early)| b.assign(early, sweep.cx.read(field, point(field)).splat()));
                });
                b.when(iteration.is_in(line.start, line.end) & line.takes(level), |b| {
                    self.compute(b, level, &inputs, [inbox, outbox])
                });
            };
            b.branch(line.computes(), compute, |b| {
                boundary.iter().for_each(|boundary| boundary.carry(b, [iteration, level], [inbox, outbox]));
            });
            boundary.iter().for_each(|_| b.barrier(Space::Shared));
        });
    }

    /// Gives the point of each field at which a level of the line lies.
    fn locate(&self, b: &mut Builder, level: Expr) -> impl Fn(ValueId) -> Point + use<'a> {
        let (sweep, walk) = (self.sweep, self.sweep.schedule.walk);
        let point = with_axis(self.line.point, walk, b.define("along", sweep.index_after(walk, level)));
        let rotated = self.rotation.map_or(point, |rotation| {
            let (further, levels) = (point[walk] + rotation, sweep.length(walk));
            with_axis(
                point,
                walk,
                b.define("rotated", further.lt(sweep.low(walk) + levels).select(further, further - levels)),
            )
        });
        move |field| if matches!(sweep.cx.values[field].kind, ValueKind::Arranged { .. }) { rotated } else { point }
    }

    /// A line outside the area hands on what it gets.
    fn compute(&self, b: &mut Builder, level: Expr, inputs: &BTreeMap<ValueId, Expr>, [inbox, outbox]: [Expr; 2]) {
        let (&Self { sweep, line, .. }, channels) = (self, &self.sweep.recurrence.channels);
        let receive = |(number, &channel)| {
            line.slots(channel).map_or_else(|| self.kept[&number], |[read, _]| (inbox + read).load_vector())
        };
        let received: Vec<Expr> = channels.iter().enumerate().map(receive).map(|it| b.define("received", it)).collect();
        let send = |b: &mut Builder, messages: &[Expr]| {
            for (number, (&channel, &message)) in channels.iter().zip(messages).enumerate() {
                match line.slots(channel) {
                    Some([_, written]) => b.store(outbox + written, message),
                    None => b.assign(self.kept[&number], message),
                }
            }
        };
        let solve = |b: &mut Builder| {
            let (point, walk) = (self.locate(b, level), sweep.schedule.walk);
            let indices = with_axis(line.point, walk, sweep.index_after(walk, level)).map(Expr::splat);
            let [stored, sent] =
                sweep.solve(b, (&self.uniforms, &|field| inputs[&field]), indices, &received, Mask::all(1));
            send(b, &sent);
            sweep
                .wavefront
                .outputs
                .iter()
                .zip(stored)
                .for_each(|(&field, value)| sweep.cx.write(b, field, point(field), value));
        };
        b.branch(line.is_inside, solve, |b| send(b, &received));
    }

    /// Restores or saves what each line has sent and its neighbour has yet to take.
    fn between_launches(&self, b: &mut Builder, saved: Expr, restores: bool) {
        let (&Self { sweep, line, .. }, lines) = (self, self.sweep.schedule.lines());
        let iteration = if restores { line.start } else { line.end };
        b.when(line.computes() & line.item.lt(lines) & iteration.gt(0), |b| {
            let [inbox, _] = line.boxes(b, iteration);
            for (number, &channel) in sweep.recurrence.channels.iter().enumerate() {
                let saved = saved + number as i64 * lines;
                match (line.slots(channel), restores) {
                    (Some(_), _) if sweep.schedule.policy == KPolicy::Slabs => {}
                    (Some([_, written]), true) => b.store(inbox + written, saved.load()),
                    (Some([_, written]), false) => b.store(saved, (inbox + written).load()),
                    (None, true) => b.assign(self.kept[&number], saved.load_vector()),
                    (None, false) => b.store(saved, self.kept[&number]),
                }
            }
        });
    }
}
