//! A fused kernel.
//!
//! Each launch runs a list of `tasks`, which are `strips` of the interior and `tiles` of the boundary. A task runs each
//! `stage`, and that hands its values to `sinks`. A CPU runs a stage along a row by calling one of the `rows` functions.
//! It serves the sources and gauges at `fixed_points` on the way.
//! `ghosts` are written beforehand, and `sleep` leaves out the tasks near which nothing has changed.
//! A GPU's tiles in `registers` take the place of all those tasks.

mod activity;
mod cpu_refill;
mod cpu_strips;
mod fixed_points;
pub(super) mod ghosts;
mod gpu_refill;
mod gpu_strips;
mod held_lines;
mod packed;
mod registers;
mod rows;
mod runner;
mod sinks;
mod sleep;
mod stage;
mod tasks;
mod tiles;

use std::collections::BTreeMap;

use self::sleep::Sleep;
use self::tasks::Tasks;
use super::Lowering;
use crate::host::{Geometry, Instruction, Launch, LaunchRole};
use crate::plan::{Group, GroupLaunch, Job};

pub(super) fn lower<'a>(lowering: &mut Lowering<'a>, group: &'a Group) {
    let sleep = group.sleeps.then(|| Sleep::new(lowering, group));
    let mut launches_of = BTreeMap::new();
    for &GroupLaunch { job, ref tasks, is_early, direction } in &group.launches {
        let role = match job {
            Job::Ghosts => LaunchRole::Ghosts,
            Job::CompareHalos => LaunchRole::CompareHalos,
            Job::Compact => LaunchRole::Compact,
            Job::Awake => LaunchRole::Awake(tasks.count()),
            Job::Strips => LaunchRole::Strips,
            Job::Tiles => LaunchRole::Tiles,
            Job::StripsAndTiles | Job::RegisterTiles => LaunchRole::Group,
        };
        let launches = launches_of.entry(job).or_insert_with(|| {
            let tasks = Tasks::new(lowering, group, job);
            let launches = match (job, &sleep) {
                (Job::Ghosts, _) => {
                    ghosts::lower(lowering, &group.ghosts, tasks.launches.len(), group.all_tasks().count())
                }
                (Job::RegisterTiles, _) => registers::lower(lowering, group),
                (Job::CompareHalos, Some(sleep)) => sleep.compare_halos(lowering),
                (Job::Compact, Some(sleep)) => sleep.compact(lowering, &tasks),
                (_, Some(sleep)) => sleep.run_awake(lowering, &tasks),
                (_, None) => runner::run_all(lowering, &tasks, role),
            };
            launches.into_iter()
        });
        let launch = launches.next().expect("a kernel is lowered for all the launches of its job");
        let geometry = Geometry { is_brief: group.is_brief(lowering.cx.target), ..launch.geometry };
        lowering.instructions().push(Instruction::Launch(Launch { role, is_early, direction, geometry, ..launch }));
    }
}
