//! The work-items that carry a GPU's messages across the sides of a tile.
//!
//! Between blocks a message lies in the face. Between tiles it lies in an *edge buffer*, whose rows are iterations rather
//! than levels, so that a tile's boundary threads touch neighbouring words. Within a launch it also has a flag, which
//! says that it has been written.

use super::line::Line;
use super::sweep::{MESSAGE, Sweep};
use crate::kernel::ir::{Builder, Data, Expr, Space};
use crate::kernel::lower::{Lowering, named};
use crate::plan::Distribution;

type OfChannel<'a> = &'a dyn Fn(Expr) -> Expr;

/// The edge buffer for the messages along one axis.
pub(super) struct EdgeBuffer {
    axis: usize,
    start: Expr,
    /// The words of one channel in a row.
    pitch: Expr,
}

/// The two axes share one path through the code, and differ in these values.
pub(super) struct BoundaryThreads<'a> {
    line: &'a Line<'a>,
    is_active: Expr,
    /// Whether its tile is the first or the last along the axis, and whether another block lies beyond those.
    is_first: Expr,
    is_last: Expr,
    has_upstream: Expr,
    has_downstream: Expr,
    channels: Expr,
    most_channels: usize,
    /// In shared memory: the slots by which the first channel enters and leaves the tile, and the distance to the next.
    entry: Expr,
    exit: Expr,
    slot_pitch: Expr,
    /// The iterations that a message takes to cross the tile.
    crossing: Expr,
    /// In the face and in the edge buffer: the line's first message, and the distances between channels and levels.
    face: [Expr; 3],
    edge: [Expr; 3],
    /// What the tile upstream flags its messages with, if tiles run in one launch.
    flag: Option<Expr>,
    /// The messages that are on their way in.
    incoming: Expr,
}

impl<'a> BoundaryThreads<'a> {
    pub fn reserve(lowering: &mut Lowering, sweep: &Sweep) -> Vec<EdgeBuffer> {
        let schedule = sweep.schedule;
        let buffer = |axis: usize| {
            let other = schedule.across - axis;
            let pitch = words_per_message(sweep) * schedule.count(other) * schedule.size[other];
            let rows = if schedule.count(axis) > 1 { schedule.levels() + schedule.skew() } else { 0 };
            let words = rows * sweep.recurrence.count_along(axis) * pitch;
            let start = lowering.workspace(&named("edge_buffer", axis), words);
            EdgeBuffer { axis, start, pitch: Expr::size(named("edge_pitch", axis), pitch) }
        };
        [0, schedule.across].into_iter().filter(|&axis| schedule.directions[axis] != 0).map(buffer).collect()
    }

    /// There are none if messages go only along the walk. `epoch` counts the earlier runs of the sweep.
    pub fn start(b: &mut Builder, line: &'a Line<'a>, buffers: &[EdgeBuffer], epoch: Option<Expr>) -> Option<Self> {
        let sweep @ Sweep { schedule, recurrence, .. } = line.sweep;
        let (along_x, across) = (buffers.first()?, buffers.last()?);
        let most_channels = recurrence.count_along(along_x.axis).max(recurrence.count_along(across.axis)) as usize;
        let incoming = b.array("incoming", Space::Private, Data::Message, most_channels);
        let mut define = |name: &str, value: &dyn Fn(usize, &EdgeBuffer) -> Expr| {
            let [first, last] = [along_x, across].map(|buffer| value(buffer.axis, buffer));
            b.define(name, if buffers.len() > 1 { line.for_its_axis(first, last) } else { first })
        };
        let (tile, other) = (|axis: usize| line.tile.places[axis.min(1)], |axis: usize| schedule.across - axis);
        let channels = define("channels", &|axis, _| recurrence.count_along(axis).into());
        let entry = define("entry", &|axis, _| line.entry(axis));
        let edge_pitch = define("edge_pitch", &|_, buffer| buffer.pitch);
        let in_area = |axis: usize| line.point[other(axis)] - sweep.low(other(axis));
        let threads = Self {
            is_active: define("is_active", &|axis, _| line.serves(axis) & line.exists[1 - axis.min(1)]),
            is_first: define("is_first", &|axis, _| tile(axis).equals(0)),
            is_last: define("is_last", &|axis, _| tile(axis).equals(sweep.count(axis) - 1)),
            has_upstream: define("has_upstream", &|axis, _| schedule.has_upstream[axis].into()),
            has_downstream: define("has_downstream", &|axis, _| schedule.has_downstream[axis].into()),
            exit: entry + define("to_exit", &|axis, _| (schedule.size[axis] * line.hop(axis)).into()),
            slot_pitch: define("slot_pitch", &|axis, _| line.slot_pitch(axis).into()),
            crossing: define("crossing", &|axis, _| schedule.size[axis].into()),
            face: [
                define("face", &|axis, _| sweep.faces[axis].origin + line.point[other(axis)]),
                define("face_pitch", &|axis, _| sweep.faces[axis].pitch),
                define("level_words", &|axis, _| sweep.faces[axis].level_words),
            ],
            edge: [
                define("edge", &|axis, buffer| buffer.start + in_area(axis) * words_per_message(sweep)),
                edge_pitch,
                edge_pitch * channels,
            ],
            flag: epoch.map(|epoch| define("flag", &|axis, _| epoch * sweep.count(axis) + tile(axis))),
            line,
            channels,
            most_channels,
            entry,
            incoming,
        };
        threads.ask(b, threads.is_active, line.start - line.lag);
        Some(threads)
    }

    /// One iteration. It sends what left the tile in the last, hands in what the next needs, and asks for the one after.
    pub fn carry(&self, b: &mut Builder, [iteration, level]: [Expr; 2], [inbox, outbox]: [Expr; 2]) {
        let Self { line, entry, exit, slot_pitch, incoming, .. } = *self;
        b.when(self.is_active, |b| {
            let sends = iteration.gt(line.start) & (!self.is_last | self.has_downstream);
            self.at_level(b, sends, level - self.crossing, |b, on_face, in_edge| {
                let leaving = b.array("leaving", Space::Private, MESSAGE, self.most_channels);
                self.store_each(b, |c| leaving + c, |c| (inbox + (exit + c * slot_pitch)).load_vector());
                let bits = |c: Expr| leaving.at(c).lane(0).to_word();
                let to_next_tile = |b: &mut Builder| match self.flag {
                    Some(flag) => self.for_each_channel(b, |b, c| b.send_flagged(in_edge(c), leaving.at(c), flag + 1)),
                    None => self.store_each(b, in_edge, bits),
                };
                b.branch(self.is_last, |b| self.store_each(b, on_face, bits), to_next_tile);
            });
            self.at_level(b, (iteration + 1).lt(line.end), level + 1, |b, _, in_edge| {
                self.flag.inspect(|&flag| self.wait(b, flag, in_edge));
                self.store_each(b, |c| outbox + (entry + c * slot_pitch), |c| Expr::message_value(incoming.at(c)));
            });
            self.ask(b, (iteration + 2).lt(line.end), level + 2);
        });
    }

    /// Asks again until every message has the flag.
    fn wait(&self, b: &mut Builder, flag: Expr, in_edge: OfChannel) {
        b.repeat(|b| {
            b.break_if(self.is_first);
            let has_come = b.variable("has_come", true);
            self.for_each_channel(b, |b, c| {
                // It is named so that the test of a channel does not branch on the one before.
                let is_flagged = b.define("is_flagged", Expr::has_flag(self.incoming.at(c), flag));
                b.assign(has_come, has_come & is_flagged);
            });
            b.break_if(has_come);
            self.store_each(b, |c| self.incoming + c, |c| Expr::receive_flagged(in_edge(c)));
        });
    }

    /// Starts to load the messages of a level.
    fn ask(&self, b: &mut Builder, test: Expr, level: Expr) {
        self.at_level(b, test, level, |b, on_face, in_edge| {
            let from_face = |c| Expr::message_of(self.has_upstream.select(on_face(c).load(), 0));
            let from_tile = |c| match self.flag {
                Some(_) => Expr::receive_flagged(in_edge(c)),
                None => Expr::message_of(in_edge(c).load()),
            };
            let to = |c| self.incoming + c;
            b.branch(self.is_first, |b| self.store_each(b, to, from_face), |b| self.store_each(b, to, from_tile));
        });
    }

    /// If `test` holds and the task takes `level`, gives `work` the address of each channel's message in the face, and
    /// in the edge buffer.
    fn at_level(&self, b: &mut Builder, test: Expr, level: Expr, work: impl Fn(&mut Builder, OfChannel, OfChannel)) {
        b.when(test & self.line.takes(level), |b| {
            let on_face = b.define("on_face", self.face[0] + level * self.face[2]);
            let in_edge = b.define("in_edge", self.edge[0] + (level + self.line.lag) * self.edge[2]);
            work(b, &|channel| on_face + channel * self.face[1], &|channel| in_edge + channel * self.edge[1]);
        });
    }

    fn for_each_channel(&self, b: &mut Builder, visit: impl FnOnce(&mut Builder, Expr)) {
        b.unrolled("c", self.most_channels, |b, channel| b.when(channel.lt(self.channels), |b| visit(b, channel)));
    }

    fn store_each(&self, b: &mut Builder, address: impl Fn(Expr) -> Expr, value: impl Fn(Expr) -> Expr) {
        self.for_each_channel(b, |b, channel| b.store(address(channel), value(channel)));
    }
}

/// Each half of a message has a word to itself if it has a flag.
fn words_per_message(sweep: &Sweep) -> i64 {
    if sweep.schedule.distribution == Distribution::Coarse { 2 } else { 1 }
}
