//! Lists each group's launches, and gives each its tasks.
//!
//! Most groups have one launch, for all of their tasks. Three optimisations each cut the tasks up or filter them:
//!
//! ```text
//! in place    band 0, band 1, band 2, ...              or backwards, as the state moves
//! overlap     strips that read no halo | the rest      the halos arrive at the bar
//! sleep       list those that are awake, run those
//! ```
//!
//! Overlap applies to whatever would run first: the first band, or the tasks that may sleep.

use std::array::from_fn;

use super::{Group, GroupLaunch, Job, Kernel, Planner, Shift, TaskList};
use crate::graph::{Bounds, Offset};

impl Group {
    pub fn all_tasks(&self) -> TaskList {
        let numbers = |counts| Bounds { high: counts, ..Bounds::EMPTY };
        TaskList {
            strips: self.strips.iter().map(|strips| numbers(strips.counts())).collect(),
            tiles: self.tiles.classes.iter().map(|class| numbers(class.counts)).enumerate().collect(),
        }
    }

    /// Whether some of its tasks run while halos travel.
    pub fn overlaps(&self) -> bool {
        self.launches.iter().any(|launch| launch.is_early)
    }

    /// The points that the `tasks` own, as one box for each of theirs.
    pub(super) fn points_of(&self, tasks: &TaskList) -> Vec<Bounds> {
        let points = |numbers: Bounds, start: Offset, size: Offset| {
            let corner = |numbers: Offset| from_fn(|axis| start[axis] + numbers[axis] * size[axis]);
            Bounds { low: corner(numbers.low), high: corner(numbers.high) }
        };
        let in_strips = self.strips.iter().flat_map(|strips| {
            tasks.strips.iter().map(move |&numbers| points(numbers, strips.area.low, strips.size).overlap(strips.area))
        });
        let in_tiles = tasks.tiles.iter().map(|&(class, numbers)| {
            let first = self.tiles.classes[class].first;
            points(numbers, first.low, from_fn(|axis| first.length(axis)))
        });
        in_strips.chain(in_tiles).collect()
    }

    /// The share of its points that the `tasks` own.
    pub fn share_of(&self, tasks: &TaskList) -> f64 {
        if self.register_tiles.is_some() {
            return 1.0;
        }
        self.points_of(tasks).iter().map(Bounds::wide_count).sum::<u128>() as f64
            / self.whole.body.cover.wide_count() as f64
    }
}

pub(super) fn list_launches(planner: &Planner, kernels: &mut [Kernel]) {
    for kernel in kernels {
        if let Kernel::Group(group) = kernel {
            group.launches = all_launches(planner, group);
        }
    }
}

fn all_launches(planner: &Planner, group: &Group) -> Vec<GroupLaunch> {
    if group.register_tiles.is_some() {
        let jobs = (!group.ghosts.is_empty()).then_some(Job::Ghosts).into_iter().chain([Job::RegisterTiles]);
        return jobs
            .map(|job| GroupLaunch { job, tasks: TaskList::default(), is_early: false, direction: None })
            .collect();
    }
    // Each sequence of lists holds every task once, in the order in which they must run.
    let sequences = match &group.bands[..] {
        [] => vec![(None, vec![group.all_tasks()])],
        bands => vec![(Some(Shift::Down), bands.to_vec()), (Some(Shift::Up), bands.iter().rev().cloned().collect())],
    };
    let halo_free = group.strips.as_ref().map_or(Bounds::EMPTY, |strips| strips.early);
    let (mut early, mut late) = (Vec::new(), Vec::new());
    for (direction, lists) in sequences {
        let [first, others] = lists[0].split(halo_free);
        early.extend(launches_of(group, &first, true, direction));
        for tasks in [&others].into_iter().chain(&lists[1..]) {
            late.extend(launches_of(group, tasks, false, direction));
        }
    }

    // The ghosts beside a halo come from it, so they are written again once it has arrived.
    let has_ghosts = !group.ghosts.is_empty();
    let has_changing_halos = !group.changing_halos(planner.values, planner.purpose).is_empty();
    let preparation = |job: Job, is_early: bool, is_needed: bool| {
        is_needed.then(|| GroupLaunch { job, tasks: TaskList::default(), is_early, direction: None })
    };
    let mut all = Vec::from_iter(preparation(Job::Ghosts, true, has_ghosts && !early.is_empty()));
    all.extend(early);
    all.extend(preparation(Job::Ghosts, false, has_ghosts));
    all.extend(preparation(Job::CompareHalos, false, group.sleeps && has_changing_halos));
    all.extend(late);
    all
}

fn launches_of(group: &Group, tasks: &TaskList, is_early: bool, direction: Option<Shift>) -> Vec<GroupLaunch> {
    let jobs = if group.sleeps {
        vec![(Job::Compact, tasks.clone()), (Job::Awake, tasks.clone())]
    } else if group.is_one_function && group.strips.is_some() && !group.tiles.classes.is_empty() {
        vec![(Job::StripsAndTiles, tasks.clone())]
    } else {
        let strips = TaskList { tiles: Vec::new(), ..tasks.clone() };
        vec![(Job::Strips, strips), (Job::Tiles, TaskList { strips: Vec::new(), ..tasks.clone() })]
    };
    let busy = jobs.into_iter().filter(|(_, tasks)| *tasks != TaskList::default());
    busy.map(|(job, tasks)| GroupLaunch { job, tasks, is_early, direction }).collect()
}
