//! One sweep: where its tiles and its messages lie, and what it computes at a point.

use std::array::from_fn;
use std::collections::BTreeMap;

use itertools::Itertools;

use crate::graph::{AXES, Axes, Pointwise, Type, Unary};
use crate::host::PipelineFace;
use crate::kernel::ir::{Builder, Data, Expr};
use crate::kernel::lower::{Context, Lowering, Mask, Point, Round, Scalars, apply, coordinate, named};
use crate::plan::{Distribution, Recurrence, SweepSchedule, ValueId, ValueKind, Wavefront};

/// If lanes lie along x, the messages of a row are stored as whole vectors, of up to this many lanes.
const MAX_LANES: usize = 16;
/// A message of any type travels as the bits of a vector of doubles.
pub(super) const MESSAGE: Data = Data::Vector(Type::F64);

pub(super) struct Sweep<'a> {
    pub cx: Context<'a>,
    pub wavefront: &'a Wavefront,
    pub schedule: &'a SweepSchedule,
    pub recurrence: &'a Recurrence,
    pub faces: [Face; AXES],
    /// If tasks wait for each other: the word that counts those ever taken, and the table of the order of the tiles.
    tickets_and_order: Option<[Expr; 2]>,
}

/// The messages for each line along an axis, at the side of the block. See [`PipelineFace`].
#[derive(Clone, Copy)]
pub(super) struct Face {
    pub for_host: PipelineFace,
    /// Where the message of the line with the index zero would lie.
    pub origin: Expr,
    /// The words of one channel in a level, and of all channels.
    pub pitch: Expr,
    pub level_words: Expr,
}

/// A tile, and its place from upstream along x and across.
#[derive(Clone, Copy)]
pub(super) struct Tile {
    pub number: Expr,
    pub places: [Expr; 2],
    /// The tiles that a message passes on its way there.
    pub diagonal: Expr,
}

/// Holds what is the same at all of a sweep's points.
pub(super) struct Solver<'a> {
    sweep: &'a Sweep<'a>,
    scalars: Scalars,
    origin: Point,
}

impl<'a> Sweep<'a> {
    pub fn new(lowering: &mut Lowering<'a>, wavefront: &'a Wavefront) -> Self {
        let Wavefront { schedule, recurrence, .. } = wavefront;
        let faces = from_fn(|axis| Face::new(lowering, wavefront, axis));
        let (tickets, waits) = (lowering.workspace("tickets", 1), schedule.distribution == Distribution::Coarse);
        let tickets_and_order = waits.then(|| [tickets, lowering.table("tile_order", schedule.tile_order())]);
        Self { cx: lowering.cx, wavefront, schedule, recurrence, faces, tickets_and_order }
    }

    pub fn input_fields(&self) -> impl Iterator<Item = ValueId> {
        self.wavefront.inputs.iter().copied().filter(|&id| self.cx.values[id].axes != Axes::NONE).sorted().dedup()
    }

    pub fn is_arranged(&self, field: ValueId) -> bool {
        matches!(self.cx.values[field].kind, ValueKind::Arranged { .. })
    }

    /// The number of tiles or slabs along an axis.
    pub fn count(&self, axis: usize) -> Expr {
        self.cx.size_along(axis, "tiles", self.schedule.count(axis))
    }

    pub fn tiles(&self) -> Expr {
        Expr::size("tiles", self.schedule.tiles())
    }

    pub fn length(&self, axis: usize) -> Expr {
        self.cx.size_along(axis, "points", self.schedule.area.length(axis))
    }

    pub fn low(&self, axis: usize) -> Expr {
        coordinate(axis, "area_low", self.schedule.area.low[axis])
    }

    /// Whether it takes an axis upwards or downwards.
    pub fn step_along(&self, axis: usize) -> i64 {
        if self.schedule.directions[axis] < 0 { -1 } else { 1 }
    }

    /// The index of the point that has so many before it along an axis.
    pub fn index_after(&self, axis: usize, taken: Expr) -> Expr {
        self.low(axis) + if self.step_along(axis) < 0 { self.length(axis) - 1 - taken } else { taken }
    }

    /// Which of the sweep's launches is running.
    pub fn launch(&self) -> Expr {
        Expr::per_launch("launch", 0..self.schedule.launches().len())
    }

    /// Takes the next ticket when it is evaluated, if tasks wait for each other.
    pub fn draw_ticket(&self) -> Option<Expr> {
        self.tickets_and_order.map(|[tickets, _]| Expr::add_atomically(tickets, 1))
    }

    /// The tile of a worker that has a `ticket`, if tasks wait for each other, or else of a `group`.
    pub fn locate_tile(&self, b: &mut Builder, ticket: Option<Expr>, group: Expr) -> Tile {
        let ordered = self.tickets_and_order.zip(ticket).map(|([_, order], ticket)| order.at(ticket % self.tiles()));
        let number = b.define("tile", ordered.map_or(group, Expr::to_index));
        let [across, along_x] = number.div_rem(self.count(0));
        let places = [b.define("i", along_x), b.define("j", across)];
        let hops = [0, self.schedule.across].map(|axis| self.schedule.directions[axis].abs());
        Tile { number, places, diagonal: b.define("diagonal", places[0] * hops[0] + places[1] * hops[1]) }
    }

    pub fn solver(&self, b: &mut Builder) -> Solver<'_> {
        let scalars = self.cx.load_scalars(b, self.wavefront.inputs.iter().copied());
        Solver { sweep: self, scalars, origin: b.define_point("block", |axis| self.cx.origin(axis)) }
    }
}

impl Solver<'_> {
    /// Computes one point in the lanes of `mask`. It takes the vector of each input field, of each of the block's
    /// indices, and of what each channel brings. Returns that of each output, and what each channel sends.
    pub fn solve(
        &self,
        b: &mut Builder,
        fields: &BTreeMap<ValueId, Expr>,
        indices: Point,
        received: &[Expr],
        mask: Mask,
    ) -> (Vec<(ValueId, Expr)>, Vec<Expr>) {
        let Wavefront { inputs, outputs, recurrence, .. } = self.sweep.wavefront;
        let inputs = inputs.iter().map(|id| *self.scalars.get(id).unwrap_or_else(|| &fields[id]));
        let global = (0..AXES).map(|axis| indices[axis] + self.origin[axis].splat());
        let received = recurrence.channels.iter().zip(received).map(|(channel, &it)| from_message(it, channel.ty));
        let arguments: Vec<Expr> = inputs.chain(global).chain(received).collect();
        let mut results = Round::new(&recurrence.round, &arguments).results(b, mask).into_iter();
        (outputs.iter().copied().zip(&mut results).collect(), results.map(to_message).collect())
    }
}

impl Face {
    /// That along the walk has one level.
    fn new(lowering: &mut Lowering, Wavefront { schedule, recurrence, .. }: &Wavefront, axis: usize) -> Self {
        let SweepSchedule { area, directions, walk, across, .. } = *schedule;
        let other = if axis == 0 { across } else { 0 };
        let pitch = (area.length(other) as usize).next_multiple_of(if directions[0] == 0 { MAX_LANES } else { 1 });
        let level_words = recurrence.count_along(axis) as usize * pitch;
        let levels = if axis == walk { 1 } else { area.length(walk) as usize };
        let (address, start) = lowering.reserve(&named("face", axis), level_words * levels + MAX_LANES);
        let pitch = Expr::size(named("face_pitch", axis), pitch);
        Self {
            for_host: PipelineFace { axis, direction: directions[axis], start, level_words },
            origin: address + (0 - coordinate(other, "area_low", area.low[other])),
            pitch,
            level_words: pitch * recurrence.count_along(axis),
        }
    }

    /// The address of a message, for the line that lies at `index` along the other axis of the tiles.
    pub fn address(&self, level: Expr, channel: usize, index: Expr) -> Expr {
        (self.origin + (level * self.level_words + self.pitch * channel + index)).pointing_to(Data::F64)
    }
}

fn to_message(value: Expr) -> Expr {
    match value.data() {
        Data::Vector(Type::F32) => apply(Pointwise::Unary(Unary::ToF64), Type::F64, vec![value]),
        Data::MASK => value.select(Expr::from(1).splat(), 0).reinterpret(MESSAGE),
        _ => value.reinterpret(MESSAGE),
    }
}

fn from_message(message: Expr, ty: Type) -> Expr {
    match ty {
        Type::F32 => apply(Pointwise::Unary(Unary::ToF32), ty, vec![message]),
        Type::Bool => message.reinterpret(Data::Vector(Type::Int)).is_nonzero(),
        _ => message.reinterpret(Data::Vector(ty)),
    }
}
