//! Runs a kernel's tasks, in the way that suits the device.

use super::rows::RowFunctions;
use super::sinks::Sinks;
use super::stage::load_scalars;
use super::tasks::{Strip, TaskContext, Tasks, Tile};
use super::{cpu_strips, gpu_strips, tiles};
use crate::kernel::ir::Builder;
use crate::kernel::ir::intrinsic::FINISH_STREAMING;
use crate::kernel::lower::context::{Context, Scalars};
use crate::kernel::lower::workers::{Worker, Workers, group_size};
use crate::plan::GroupBody;

const TILE_ITEMS: usize = 256;
/// Each thread's scratch starts on a cache line.
const LINE_WORDS: usize = 16;

pub(super) struct Runner<'a> {
    pub worker: Worker,
    /// The body that has all that the tasks compute.
    pub body: &'a GroupBody,
    context: TaskContext<'a>,
    /// A CPU's stages are functions.
    rows: Option<RowFunctions<'a>>,
}

impl<'a> Runner<'a> {
    /// The scratch that a task needs. A CPU keeps a strip's rings there too, and its last vector may run over the end.
    pub fn task_words(cx: Context, tasks: &Tasks) -> usize {
        let in_tile = if tasks.has_tiles() { tasks.group.tiles.scratch_words() } else { 0 };
        let in_strip = tasks.strips.map_or(0, |strips| strips.ring_words() as usize);
        if cx.target.has_vectors() { in_tile.max(in_strip).saturating_add(cx.plan.lanes) } else { in_tile }
    }

    /// Workers that have `more_words` of scratch after that.
    pub fn workers(cx: Context, tasks: &Tasks, groups: Vec<usize>, more_words: usize) -> Workers {
        let items = group_size(cx.target, tasks.strips.map_or(TILE_ITEMS, |strips| strips.items() as usize));
        let words = Self::task_words(cx, tasks).saturating_add(more_words);
        let padded = words.saturating_add(LINE_WORDS) / LINE_WORDS * LINE_WORDS;
        Workers { groups, items, scratch_words: if cx.target.has_vectors() { padded } else { words }, ..Workers::one() }
    }

    pub fn new(b: &mut Builder, cx: Context<'a>, tasks: &Tasks<'a>, worker: Worker) -> Self {
        let group = tasks.group;
        let body = if tasks.has_tiles() { &group.whole.body } else { &group.core().body };
        // Each of a CPU's functions loads the scalars that it reads.
        let scalars = if worker.is_thread { Scalars::new() } else { load_scalars(b, cx, body, body.ids()) };
        let rows = worker.is_thread.then(|| RowFunctions::new(cx, group));
        Self { worker, body, context: TaskContext { cx, group, worker, scalars }, rows }
    }

    pub fn strip(&self, b: &mut Builder, strip: Strip, sinks: &Sinks) {
        match &self.rows {
            Some(rows) => cpu_strips::run(b, &self.context, rows, strip, sinks),
            None => gpu_strips::run(b, &self.context, strip, sinks),
        }
    }

    pub fn tile(&self, b: &mut Builder, tile: Tile, sinks: &Sinks) {
        tiles::run(b, &self.context, self.rows.as_ref(), tile, sinks);
    }

    /// Follows the worker's last task.
    pub fn finish(&self, b: &mut Builder) {
        if self.context.group.streams {
            b.evaluate(FINISH_STREAMING.call([]));
        }
    }
}
