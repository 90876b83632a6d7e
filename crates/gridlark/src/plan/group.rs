//! Schedules one fused kernel.

use super::body::{Body, Duty};
use super::effort::Effort;
use super::footprint::{interior, reach};
use super::ghosts::{Ghosts, plan_ghosts};
use super::homes::{Home, Homes};
use super::overlap::Lull;
use super::stages::{Stages, form_stages};
use super::strips::{Strips, cut_strips};
use super::tiles::{Tiles, cut_tiles};
use super::{Dialect, Planner, Target, cost};
use crate::graph::{AXES, Axes, Bounds};

/// The scalars, the scratch and the tables.
const FIXED_ARGUMENTS: usize = 3;

/// Fused stages, which run as strips in the interior and as tiles elsewhere.
#[derive(Debug)]
pub(crate) struct Group {
    pub body: Body,
    pub stages: Stages,
    /// They are written before the rest runs.
    pub ghosts: Vec<Ghosts>,
    pub strips: Option<Strips>,
    pub tiles: Tiles,
    /// Whether strips and tiles share a launch.
    pub is_one_launch: bool,
    /// Whether fields are stored past the caches.
    pub streams: bool,
    /// What each point of each field that is loaded or stored takes, once.
    pub bytes: f64,
    /// At each point of the cover, once.
    pub operations: f64,
    /// As the cost model has it.
    pub seconds: f64,
    wants_strips: bool,
    efforts: Vec<Effort>,
}

impl Group {
    pub(super) fn new(planner: &Planner, homes: &Homes, home: Home, duties: &[Duty]) -> Self {
        let Planner { values, target, choices, .. } = *planner;
        let (body, ghosts) = choose_body(planner, homes, home, duties);
        let walk = if values.shape.rank == 3 { 2 } else { 1 };
        let stages = form_stages(&body, walk);
        let efforts: Vec<Effort> = stages.list.iter().map(|stage| Effort::of(values, &body, &stages, stage)).collect();

        let fields = body.loads().map(|(_, field)| field).chain(body.sinks.iter().map(|sink| sink.target));
        let bytes: f64 =
            fields.filter(|&field| values[field].axes != Axes::NONE).map(|field| values.bytes(field)).sum();
        let is_out_of_cache = bytes > target.shared_cache_bytes as f64;
        let streams = target.dialect == Dialect::C && choices.streaming.unwrap_or(is_out_of_cache);
        let work = cost::Work {
            planner,
            body: &body,
            stages: &stages,
            efforts: &efforts,
            is_out_of_cache,
            streams,
            lull: None,
        };

        let interior = interior(&body, planner.lanes);
        let wants_strips = !interior.is_empty() && choices.strips != Some(false);
        let strips = wants_strips.then(|| cut_strips(&work, interior, walk)).flatten();
        let tiles = cut_tiles(planner, &body, &stages, interior, strips.is_some());
        let is_one_launch = choices.rim_beside != Some(false);
        let seconds = work.seconds(&ghosts, strips.as_ref(), &tiles);
        let operations = efforts.iter().map(|effort| effort.operations).sum::<f64>() * body.cover.wide_count() as f64;
        Self {
            body,
            stages,
            ghosts,
            strips,
            tiles,
            is_one_launch,
            streams,
            bytes,
            operations,
            seconds,
            wants_strips,
            efforts,
        }
    }

    /// Cuts the strips anew so that some run during `lull`, if that pays. Returns the time that the exchange adds.
    pub(super) fn fill(&mut self, planner: &Planner, lull: Lull) -> f64 {
        let Self { body, stages, efforts, streams, strips: Some(plain), .. } = &*self else { return lull.seconds };
        let is_out_of_cache = self.bytes > planner.target.shared_cache_bytes as f64;
        let work = cost::Work { planner, body, stages, efforts, is_out_of_cache, streams: *streams, lull: Some(lull) };
        let Some(parted) = cut_strips(&work, plain.area, plain.walk) else { return lull.seconds };
        let [before, after] = [plain, &parted].map(|strips| work.strip_seconds(strips, &work.streams_of(strips)));
        let added = after - before + work.ghost_seconds(&self.ghosts) + lull.loss(planner, &parted, after);
        if !planner.choices.overlap.unwrap_or(added < lull.seconds) {
            return lull.seconds;
        }
        self.strips = Some(parted);
        added
    }

    /// How far beyond a point its results read, along each axis.
    pub fn halo(&self) -> [u64; AXES] {
        let reach = reach(&self.body).into_iter().fold(Bounds::POINT, Bounds::hull);
        std::array::from_fn(|axis| (-reach.low[axis]).max(reach.high[axis] - 1).cast_unsigned())
    }

    pub(super) fn fits(&self, target: &Target) -> bool {
        FIXED_ARGUMENTS + self.body.loads().count() + self.body.sinks.len() <= target.max_arguments
    }

    /// Whether it has an interior, but rings too large for the device.
    pub(super) fn lacks_strips(&self) -> bool {
        self.wants_strips && self.strips.is_none()
    }
}

/// Ghosts cost a launch, which pays if they rid some axis of its rim.
fn choose_body(planner: &Planner, homes: &Homes, home: Home, duties: &[Duty]) -> (Body, Vec<Ghosts>) {
    let [plain, ghosted] = [false, true].map(|with_ghosts| Body::new(planner, homes, home, duties, with_ghosts));
    let rims = |body: &Body| {
        let interior = interior(body, 1);
        (0..AXES).filter(|&axis| interior.length(axis) < body.cover.length(axis)).count()
    };
    match plan_ghosts(planner.values, &ghosted) {
        Some(ghosts) if planner.choices.ghosts.unwrap_or_else(|| rims(&ghosted) < rims(&plain)) => (ghosted, ghosts),
        _ => (plain, Vec::new()),
    }
}
