//! The kernel that runs tasks, each in the way that suits the device.

use super::sinks::{Sinks, accumulator_words};
use super::stage::{TaskContext, load_scalars};
use super::tasks::{Task, Tasks};
use super::{cpu_strips, gpu_strips, tiles};
use crate::host::{Launch, LaunchRole};
use crate::kernel::ir::{Builder, Expr};
use crate::kernel::lower::{Lowering, Scalars, Worker, Workers};
use crate::plan::{GroupBody, LINE_BYTES, TaskList};

/// Each GPU work-group that takes tiles has scratch of its own, so there are no more than can run at once.
const TILE_GROUPS_PER_WORKER: usize = 8;

/// Adds the kernel whose every work-group takes one task, or on a GPU some tiles.
pub(super) fn run_all(lowering: &mut Lowering, tasks: &Tasks, role: LaunchRole) -> Vec<Launch> {
    let cx = lowering.cx;
    let most_tile_groups = if cx.is_cpu { usize::MAX } else { TILE_GROUPS_PER_WORKER * cx.target.workers };
    let tile_groups = |list: &TaskList| list.tile_count().min(most_tile_groups);
    let mut workers = tasks.workers(|list| list.strip_count() + tile_groups(list));
    let accumulators = accumulator_words(cx, tasks.body);
    let spread = spread_accumulators(lowering, tasks.body, workers.groups.iter().copied().max().unwrap_or(1));
    if cx.is_cpu {
        workers.scratch_words = workers.scratch_words.saturating_add(accumulators);
    } else {
        workers.max_scratch_groups = tasks.lists().map(tile_groups).max().unwrap_or(0);
    }

    add_kernel(lowering, tasks, role, workers, |b, worker, run| {
        let after_tasks = worker.scratch + Expr::size("task_words", tasks.scratch_words());
        let sinks = Sinks::new(b, cx, tasks.body, spread(worker).unwrap_or(after_tasks));
        let run = &|b: &mut Builder, task: Task| run(b, task, &sinks);
        if cx.is_cpu {
            // Tiles come last. They are small, so the threads that take them finish together.
            tasks.with_task(b, worker.group, run);
        } else {
            // Tiles come first. Their many barriers then pass while strips keep the device busy.
            let tile_groups = if tasks.has_tiles() { tasks.each("tile_groups", tile_groups) } else { 0.into() };
            let tiles = |b: &mut Builder| {
                let count = tasks.each("tiles", TaskList::tile_count);
                b.stepped("tile", worker.group, count, tile_groups, |b, tile| tasks.with_tile(b, tile, run));
            };
            let has_both = tasks.strips.is_some() && tasks.has_tiles();
            let takes_tiles = if has_both { worker.group.lt(tile_groups) } else { tasks.has_tiles().into() };
            b.branch(takes_tiles, tiles, |b| tasks.with_strip(b, worker.group - tile_groups, run));
        }
        sinks.finish(b, worker);
    })
}

/// A GPU's `groups` spread their deposits over about as many sets of accumulators as can run at once. Returns a function
/// that gives a worker its set, if it needs one.
pub(super) fn spread_accumulators(
    lowering: &mut Lowering,
    body: &GroupBody,
    groups: usize,
) -> impl Fn(Worker) -> Option<Expr> + use<> {
    let cx = lowering.cx;
    let (words, sets) = (accumulator_words(cx, body), groups.clamp(1, TILE_GROUPS_PER_WORKER * cx.target.workers));
    let first = (!cx.is_cpu && words > 0).then(|| lowering.workspace("accumulators", sets * words));
    move |worker| Some(first? + worker.group.div_rem(Expr::size("sets", sets))[1] * words)
}

/// Adds a kernel in which `schedule` picks each worker's tasks. It gets a function that runs one.
pub(super) fn add_kernel(
    lowering: &mut Lowering,
    tasks: &Tasks,
    role: LaunchRole,
    mut workers: Workers,
    schedule: impl FnOnce(&mut Builder, Worker, &dyn Fn(&mut Builder, Task, &Sinks)),
) -> Vec<Launch> {
    let &Tasks { cx, group, body, .. } = tasks;
    if cx.is_cpu {
        // Each thread's scratch starts on a line.
        let line = LINE_BYTES / size_of::<u64>();
        workers.scratch_words = workers.scratch_words.saturating_add(line) / line * line;
    }
    lowering.add(role, workers, |b, worker| {
        // Each of a CPU's functions loads the scalars that it reads.
        let scalars = &if cx.is_cpu { Scalars::new() } else { load_scalars(b, cx, body, &Vec::from_iter(body.ids())) };
        schedule(b, worker, &|b, task, sinks| {
            let context =
                TaskContext { cx, group, worker, scalars, sinks, owned: task.owned(), near: &[], missed: None };
            match task {
                Task::Strip { strips, .. } if cx.is_cpu => cpu_strips::run(b, context, strips),
                Task::Strip { strips, .. } => gpu_strips::run(b, context, strips),
                Task::Tile(tile) => tiles::run(b, context, tile),
            }
        });
        b.when(group.streams && cx.is_cpu, Builder::finish_streaming);
    })
}
