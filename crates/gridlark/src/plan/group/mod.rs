//! Schedules one fused kernel. [`Group::schedule`] lists the passes.
//!
//! Its `body` says what is loaded and computed, with or without `ghosts`. That is sorted into `stages`, which make a
//! `pipeline`. `strips` run it in the `interior`, and `tiles` elsewhere. `footprint` says which points each must compute.
//! A GPU may instead run all of it in tiles that it keeps in `registers`, and a CPU in `spanning` tiles.
//! Either takes `bytes` four to a lane where it can.

mod body;
mod bytes;
mod effort;
mod footprint;
mod ghosts;
mod interior;
mod pipeline;
mod prefetch;
mod registers;
mod resolve;
mod rings;
mod sizes;
mod spanning;
mod stages;
mod strips;
mod tiles;
mod windows;

use self::body::GroupOutput;
pub(super) use self::body::group_outputs;
pub(crate) use self::body::{GroupBody, MemberId, MemberKind, Sink};
pub(crate) use self::bytes::Bytes;
pub(super) use self::effort::Effort;
pub(super) use self::footprint::reach;
use self::footprint::{halo, interior};
use self::ghosts::plan_ghosts;
pub(crate) use self::ghosts::{Ghosts, MAX_GHOST_DEPTH};
pub(super) use self::interior::cut_strips;
pub(crate) use self::pipeline::Pipeline;
pub(crate) use self::registers::{CHUNK_BYTES, RegisterTiles, Rounds};
pub(crate) use self::stages::Stage;
pub(super) use self::stages::Stages;
pub(super) use self::strips::Read;
pub(crate) use self::strips::{Prefetch, Strips};
pub(crate) use self::tiles::TileClass;
pub(super) use self::tiles::Tiles;
use self::tiles::cut_tiles;
use super::assignment::{Assignment, KernelKey};
use super::cost::{Estimator, is_brief};
use super::size_class::NOMINAL_BEYOND_CACHE;
use super::{Dialect, GroupLaunch, Planner, Target, TaskList, ValueId, ValueKind, Values};
use crate::graph::{AXES, Axes, Bounds, Purpose};

/// Strips that do not overlap should start on a line of memory.
const GPU_LINE_POINTS: usize = 16;

/// Fused stages, which run as strips in the interior and as tiles elsewhere.
#[derive(Debug)]
pub(crate) struct Group {
    /// What tiles run.
    pub whole: Pipeline,
    /// What strips run, if that is less.
    core: Option<Pipeline>,
    /// They are written before the rest runs.
    pub ghosts: Vec<Ghosts>,
    pub strips: Option<Strips>,
    pub tiles: Tiles,
    /// If there are any, they take the place of the strips and the other tiles.
    pub register_tiles: Option<RegisterTiles>,
    /// The axes along which its tiles reach from edge to edge, if they do. It then has no ghosts and no strips.
    pub spans: Option<Axes>,
    /// In the order that they run. They are listed once all else about the plan is settled.
    pub launches: Vec<GroupLaunch>,
    /// Whether it runs only the tasks that are awake.
    pub sleeps: bool,
    /// If it updates the state in place, the tasks of each band, from the first rows to the last.
    pub(super) bands: Vec<TaskList>,
    /// Whether strips and tiles share a function, and so a launch.
    pub(super) is_one_function: bool,
    /// Whether fields are stored past the caches.
    pub streams: bool,
    /// If it sleeps on a CPU: whether each strip is prefetched as a whole.
    pub fetches_strips: bool,
    /// What each point of each field that is loaded or stored takes, once.
    pub bytes: f64,
    /// At each point of the cover, once.
    pub operations: f64,
    /// Those of them that work on 32 bits or fewer.
    pub narrow_operations: f64,
    /// As the cost model has it.
    pub seconds: f64,
    wants_strips: bool,
    pub(super) is_out_of_cache: bool,
}

impl Group {
    /// It follows the same group of the `nominal` block, if there is one.
    pub(super) fn new(
        planner: &Planner,
        assignment: &Assignment,
        key: KernelKey,
        outputs: &[GroupOutput],
        nominal: Option<&Self>,
    ) -> Self {
        let schedule =
            |resolves| Self::schedule(planner, choose_body(planner, assignment, key, outputs), resolves, nominal);
        let wanted = nominal.map(Self::resolves_ranges).or(planner.choices.resolve_ranges);
        let group = schedule(wanted != Some(false));
        // Resolving selects on index ranges costs boundary tiles, which a cheap arm may not repay.
        let group = match group.core.is_none() || wanted.is_some() {
            true => group,
            false => std::cmp::min_by(group, schedule(false), |a, b| a.seconds.total_cmp(&b.seconds)),
        };
        let body = |with_ghosts| GroupBody::new(planner, assignment, key, outputs, with_ghosts);
        group.or_in_registers(planner, body).or_spanning(planner, || body(false), nominal)
    }

    fn schedule(
        planner: &Planner,
        (body, ghosts): (GroupBody, Vec<Ghosts>),
        resolves_ranges: bool,
        nominal: Option<&Self>,
    ) -> Self {
        let Planner { values, target, choices, .. } = *planner;
        let fields = body.loads().map(|(_, field)| field).chain(body.sinks.iter().map(|sink| sink.target));
        let bytes: f64 =
            fields.filter(|&field| values[field].axes != Axes::NONE).map(|field| values.bytes(field)).sum();
        let caches = bytes / target.shared_cache_bytes as f64;
        // Fields that are much wider than the states can fill the cache in a nominal block, however small this one is.
        let is_out_of_cache =
            nominal.map_or(caches > 1.0, |it| it.is_out_of_cache && NOMINAL_BEYOND_CACHE * caches > 1.0);
        // A GPU does not read a line before writing it, but its stores would drive the halos of 3-D strips from the cache.
        let gains_by_streaming = is_out_of_cache && (target.has_vectors() || values.shape.rank == AXES);
        let streams = target.dialect != Dialect::OpenCl && choices.streaming.unwrap_or(gains_by_streaming);

        let resolved = resolves_ranges.then(|| body.resolved(values)).flatten();
        let within = resolved.as_ref().map_or(body.cover, |(_, within)| *within);
        let walk = choose_walk(planner, &body);
        let pipeline = |body| Pipeline::new(planner, body, walk);
        let (whole, core) = (pipeline(body), resolved.map(|(body, _)| pipeline(body)));
        let is_flat = !target.has_vectors() && core.as_ref().is_some_and(|core| core.stages.list.len() == 1);
        let interior = interior(&whole.body, within, if is_flat { GPU_LINE_POINTS } else { planner.lanes });
        let [in_tiles, in_strips] =
            [&whole, core.as_ref().unwrap_or(&whole)].map(|it| Estimator::new(planner, it, is_out_of_cache, streams));

        let wants_strips = !interior.is_empty() && choices.strips != Some(false);
        let strips = wants_strips.then(|| cut_strips(&in_strips, interior)).flatten();
        let tiles = cut_tiles(planner, &whole.body, &whole.stages, interior, strips.is_some());
        // A kernel's registers are those of its dearest part, so a wall's arithmetic would slow a GPU's strips.
        let is_one_function = target.has_vectors() || core.is_none();
        let seconds = in_strips.seconds(&ghosts, strips.as_ref()) + in_tiles.tile_seconds(&tiles);
        let efforts = if strips.is_some() { in_strips.efforts } else { in_tiles.efforts };
        let points = whole.body.cover.wide_count() as f64;
        let operations = efforts.iter().map(|it| it.operations).sum::<f64>() * points;
        let narrow_operations = efforts.iter().map(|it| it.narrow_operations).sum::<f64>() * points;
        Self {
            whole,
            core,
            ghosts,
            strips,
            tiles,
            register_tiles: None,
            spans: None,
            launches: Vec::new(),
            sleeps: planner.sleeps,
            bands: Vec::new(),
            is_one_function,
            streams,
            fetches_strips: choices.prefetch.unwrap_or(is_out_of_cache),
            bytes,
            operations,
            narrow_operations,
            seconds,
            wants_strips,
            is_out_of_cache,
        }
    }

    /// Whether one thread of a CPU should run all of it.
    pub fn is_brief(&self, target: &Target) -> bool {
        let Pipeline { body, stages, efforts, .. } = self.core();
        !stages.list.iter().any(|stage| stage.has_long_loop(body)) && is_brief(target, efforts, body.cover)
    }

    /// What strips run.
    pub fn core(&self) -> &Pipeline {
        self.core.as_ref().unwrap_or(&self.whole)
    }

    /// Whether strips and tiles run different stages.
    pub fn resolves_ranges(&self) -> bool {
        self.core.is_some()
    }

    /// What strips run, for the passes that cut them anew.
    pub(super) fn estimator<'a>(&'a self, planner: &'a Planner) -> Estimator<'a> {
        Estimator::new(planner, self.core(), self.is_out_of_cache, self.streams)
    }

    /// The box that its results at the origin depend on.
    pub(super) fn reach(&self) -> Bounds {
        halo(&self.core().body)
    }

    /// How far beyond a point its results read, along each axis.
    pub fn halo(&self) -> [u64; AXES] {
        let reach = self.reach();
        std::array::from_fn(|axis| (-reach.low[axis]).max(reach.high[axis] - 1).cast_unsigned())
    }

    /// The halos that it loads of the states which steps change.
    pub fn changing_halos(&self, values: &Values, purpose: &Purpose) -> Vec<(ValueId, Bounds)> {
        let is_updated = |state: usize| values.new_fields(purpose).any(|(updated, _)| updated == state);
        let fields = self.whole.body.loads().map(|(_, field)| field);
        let states = fields.filter(|&id| matches!(values[id].kind, ValueKind::State(state) if is_updated(state)));
        states.flat_map(|id| values[id].held.around(values[id].owned).into_iter().map(move |halo| (id, halo))).collect()
    }

    /// Whether it has an interior, but rings too large for the device.
    pub(super) fn lacks_strips(&self) -> bool {
        self.wants_strips && self.strips.is_none()
    }
}

/// A halo along the walk costs a few iterations, but one across it costs lines of every work-group. So in 3-D a GPU walks
/// along the axis that is read further. Bands and the tasks that sleep are laid out for the last axis.
fn choose_walk(planner: &Planner, body: &GroupBody) -> usize {
    let halo = halo(body);
    let is_free = !planner.target.has_vectors() && !planner.in_place && !planner.sleeps;
    if is_free && halo.length(1) > halo.length(2) { 1 } else { planner.values.walk() }
}

/// Ghosts cost a launch, which pays if they rid some axis of its boundary tiles.
fn choose_body(
    planner: &Planner,
    assignment: &Assignment,
    key: KernelKey,
    outputs: &[GroupOutput],
) -> (GroupBody, Vec<Ghosts>) {
    let body = |with_ghosts: bool| GroupBody::new(planner, assignment, key, outputs, with_ghosts);
    let first = body(planner.choices.ghosts != Some(false));
    if first.ghost_rules.is_empty() {
        return (first, Vec::new());
    }
    let boundaries = |body: &GroupBody| {
        let interior = interior(body, body.cover, 1);
        (0..AXES).filter(|&axis| interior.length(axis) < body.cover.length(axis)).count()
    };
    let plain = body(false);
    let pays = planner.choices.ghosts.is_some() || boundaries(&first) < boundaries(&plain);
    match plan_ghosts(planner, &first) {
        Some(ghosts) if pays || ghosts.is_empty() => (first, ghosts),
        _ => (plain, Vec::new()),
    }
}
