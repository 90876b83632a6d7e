//! A fused kernel: its launches, and what CPUs and GPUs share.
//!
//! A task is one of the `strips` or `tiles`, and runs each `stage`. The `cpu` and `gpu` files write the loops between.

mod cpu;
mod cpu_refill;
mod cpu_rows;
mod cpu_sinks;
mod ghosts;
mod gpu;
mod gpu_refill;
mod gpu_strips;
mod sleep;
mod stage;
mod strips;
mod tiles;

use std::collections::BTreeMap;

use super::source::put;
use super::spelling::element;
use super::{Emitter, Instruction, Launch, LaunchRole, numbered};
use crate::graph::{AXIS_NAMES, Bounds, Type};
use crate::plan::{Group, GroupBody, GroupLaunch, Job, Shift, Sink, Strips};

impl Emitter<'_> {
    pub(super) fn group(&mut self, number: usize, group: &Group) {
        let first = self.module.instructions.len();
        let jobs = BTreeMap::from_iter(group.launches.iter().map(|launch| (launch.job, ())));
        self.task_lists = None;
        if group.launches.iter().any(|launch| launch.is_early || launch.direction.is_some()) {
            self.write_task_lists(group);
        }
        self.ghosts(number, group);
        if group.sleeps {
            self.sleeping_group(number, group);
        } else {
            let is_cpu = self.setting.target.has_vectors();
            if is_cpu {
                self.row_functions(number, group);
            }
            for &job in jobs.keys().filter(|&&job| job != Job::Ghosts) {
                if is_cpu { self.cpu_group(number, group, job) } else { self.gpu_group(number, group, job) }
            }
        }

        // There is one function for each job, and they were written in the order of the jobs.
        let functions = BTreeMap::from_iter(jobs.into_keys().zip(self.take_launches(first)));
        let launches = Vec::from_iter(group.launches.iter().enumerate());
        let has_lists = self.task_lists.is_some();
        let lower = |&(index, it): &(usize, &GroupLaunch)| Launch {
            role: role_of(it.job, it.is_early, it.tasks.count()),
            ..numbered(&functions[&it.job], if has_lists { index } else { 0 })
        };
        let belong_together = |(_, a): &(usize, &GroupLaunch), (_, b): &(usize, &GroupLaunch)| {
            a.direction.is_some() && b.direction.is_some() && a.is_early == b.is_early
        };
        for some in launches.chunk_by(belong_together) {
            let moving = |shift| some.iter().filter(|(_, it)| it.direction == Some(shift)).map(lower).collect();
            self.module.instructions.push(match some[0].1.direction {
                Some(_) => Instruction::InPlace { down: moving(Shift::Down), up: moving(Shift::Up) },
                None => Instruction::Launch(lower(&some[0])),
            });
        }
    }

    fn start_partials(&mut self, body: &GroupBody) {
        for (index, sink) in body.numbered_sinks() {
            if self.stirs(sink) {
                put!(self.out, "area partial{index} = nowhere();");
            } else if self.reduction(sink.target).is_some() {
                put!(self.out, "partial partial{index} = no_terms();");
            }
        }
    }

    /// The test that keeps a reduction to its bounds along `axis`, if any point of `area` could fail it.
    fn clip(&self, sink: &Sink, area: Bounds, axis: usize) -> Option<String> {
        let (name, low, high) = (AXIS_NAMES[axis], sink.bounds.low[axis], sink.bounds.high[axis]);
        let can_fail = self.reduction(sink.target).is_some() && (area.low[axis] < low || area.high[axis] > high);
        can_fail.then(|| format!("{name} >= {low} && {name} < {high}"))
    }

    /// A pointer to elements of `ty`, so many `words` into the scratch.
    fn in_scratch(&self, ty: Type, words: &str) -> String {
        match element(ty) {
            "double" => format!("scratch + {words}"),
            element => format!("(GLOBAL {element} *)(scratch + {words})"),
        }
    }
}

/// The strips of a job, and the most strips and the most tiles that one of its launches runs.
fn tasks_of(group: &Group, job: Job) -> (Option<&Strips>, usize, usize) {
    let lists = group.launches.iter().filter(|launch| launch.job == job).map(|launch| &launch.tasks);
    let [strips, tiles] = lists.fold([0; 2], |most, it| [most[0].max(it.strip_count()), most[1].max(it.tile_count())]);
    (group.strips.as_ref().filter(|_| job != Job::Tiles), strips, tiles)
}

fn role_of(job: Job, is_early: bool, tasks: usize) -> LaunchRole {
    match (job, is_early) {
        (Job::Ghosts, true) => LaunchRole::EarlyGhosts,
        (Job::Ghosts, false) => LaunchRole::Ghosts,
        (Job::CompareHalos, _) => LaunchRole::Watch,
        (Job::Compact, true) => LaunchRole::EarlyCompact,
        (Job::Compact, false) => LaunchRole::Compact,
        (Job::Awake, _) => LaunchRole::Awake { tasks, is_early },
        (_, true) => LaunchRole::EarlyStrips,
        (Job::Strips, _) => LaunchRole::Strips,
        (Job::Tiles, _) => LaunchRole::Tiles,
        (Job::StripsAndTiles, _) => LaunchRole::Group,
    }
}
