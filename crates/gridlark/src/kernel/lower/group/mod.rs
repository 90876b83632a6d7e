//! A fused kernel.
//!
//! Each launch runs a list of `tasks`, which are `strips` of the interior and `tiles` of the boundary. A task runs each
//! `stage`, and that hands its values to `sinks`. A CPU runs a stage along a row by calling one of the `rows` functions.
//! `ghosts` are written beforehand, and `sleep` leaves out the tasks near which nothing has changed.

mod activity;
mod cpu_refill;
mod cpu_strips;
mod ghosts;
mod gpu_refill;
mod gpu_strips;
mod held_lines;
mod rows;
mod runner;
mod sinks;
mod sleep;
mod stage;
mod tasks;
mod tiles;

use std::collections::BTreeMap;

use self::runner::Runner;
use self::sinks::Sinks;
use self::sleep::Sleep;
use self::tasks::Tasks;
use super::Lowering;
use crate::host::{Instruction, Launch, LaunchRole};
use crate::kernel::ir::{Builder, Expr, LoopKind};
use crate::plan::{Group, GroupLaunch, Job};

/// Each GPU work-group that takes tiles has scratch of its own, so there are no more than can run at once.
const TILE_GROUPS_PER_WORKER: usize = 8;

pub(super) fn lower<'a>(lowering: &mut Lowering<'a>, group: &'a Group) {
    let sleep = group.sleeps.then(|| Sleep::new(lowering, group));
    let mut functions = BTreeMap::new();
    for launch in &group.launches {
        let role = role_of(launch);
        let function = *functions.entry(launch.job).or_insert_with(|| {
            let alike: Vec<&GroupLaunch> = group.launches.iter().filter(|other| other.job == launch.job).collect();
            match (launch.job, &sleep) {
                (Job::Ghosts, _) => ghosts::lower(lowering, &group.ghosts, alike.len()),
                (_, Some(sleep)) => sleep.lower(lowering, &alike),
                (_, None) => lower_tasks(lowering, group, &alike, role),
            }
        });
        let (is_early, direction) = (launch.is_early, launch.direction);
        let launch = Launch { is_early, direction, ..lowering.next_launch(function, role) };
        lowering.instructions().push(Instruction::Launch(launch));
    }
}

fn role_of(launch: &GroupLaunch) -> LaunchRole {
    match launch.job {
        Job::Ghosts => LaunchRole::Ghosts,
        Job::CompareHalos => LaunchRole::CompareHalos,
        Job::Compact => LaunchRole::Compact,
        Job::Awake => LaunchRole::Awake(launch.tasks.count()),
        Job::Strips => LaunchRole::Strips,
        Job::Tiles => LaunchRole::Tiles,
        Job::StripsAndTiles => LaunchRole::Group,
    }
}

/// The kernel whose every work-group takes one task, or on a GPU some tiles.
fn lower_tasks<'a>(
    lowering: &mut Lowering<'a>,
    group: &'a Group,
    launches: &[&'a GroupLaunch],
    role: LaunchRole,
) -> usize {
    let (cx, tasks) = (lowering.cx, Tasks::new(lowering, group, launches));
    let is_cpu = cx.target.has_vectors();
    let most_tile_groups = if is_cpu { usize::MAX } else { TILE_GROUPS_PER_WORKER * cx.target.workers };
    let tile_groups = |launch: &GroupLaunch| launch.tasks.tile_count().min(most_tile_groups);
    let groups = launches.iter().map(|launch| launch.tasks.strip_count() + tile_groups(launch)).collect();
    let workers = Runner::workers(cx, &tasks, groups, Sinks::words_of_thread(cx, &group.whole.body));
    // Only the groups that take tiles use their scratch, and on a GPU those come first.
    let groups_with_scratch = launches.iter().map(|launch| tile_groups(launch)).max().unwrap_or(0);
    let tile_groups = Expr::per_launch("tile_groups", launches.iter().map(|it| tile_groups(it) as i64));

    let function = lowering.define(role, workers, |b, worker| {
        let runner = Runner::new(b, cx, &tasks, worker);
        let after_tasks = worker.scratch + Expr::size("task_words", Runner::task_words(cx, &tasks));
        let sinks = Sinks::start(b, cx, runner.body, worker, after_tasks);
        if is_cpu {
            // Tiles come last. They are small, so the threads that take them finish together.
            tasks.with_task(b, worker.group, |b, it| runner.strip(b, it, &sinks), |b, it| runner.tile(b, it, &sinks));
        } else {
            // Tiles come first. Their many barriers then pass while strips keep the device busy.
            let strip = |b: &mut Builder, number| tasks.with_strip(b, number, |b, it| runner.strip(b, it, &sinks));
            let tiles = |b: &mut Builder| {
                b.for_each(LoopKind::Serial(tile_groups), "tile", worker.group, tasks.tile_count(), |b, number| {
                    tasks.with_tile(b, number, |b, tile| runner.tile(b, tile, &sinks));
                });
            };
            match (tasks.strips.is_some(), tasks.has_tiles()) {
                (true, true) => b.branch(worker.group.lt(tile_groups), tiles, |b| strip(b, worker.group - tile_groups)),
                (true, false) => strip(b, worker.group),
                (false, _) => tiles(b),
            }
        }
        sinks.finish(b, worker);
        runner.finish(b);
    });
    if !is_cpu {
        lowering.limit_scratch(function, groups_with_scratch);
    }
    function
}
