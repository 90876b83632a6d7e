//! Task lists: which of a group's strips and tiles each of its launches runs.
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

use super::{Group, Kernel, Planner};
use crate::graph::{Bounds, Offset};

/// Some of a group's tasks, as boxes of their numbers along each axis. No box is empty.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct TaskList {
    pub strips: Vec<Bounds>,
    /// Each with its class of tiles.
    pub tiles: Vec<(usize, Bounds)>,
}

#[derive(Clone, Debug)]
pub(crate) struct GroupLaunch {
    pub job: Job,
    pub tasks: TaskList,
    /// Whether it reads no halo, and so runs while the halos travel. Such launches come first.
    pub is_early: bool,
    /// If there is one, the launch runs only in the steps that move the state this way.
    pub direction: Option<Shift>,
}

/// What a launch does. A group's launches with the same job share one function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Job {
    /// Writes the edge values into the padding. It has no tasks.
    Ghosts,
    /// Wakes the tasks beside halos that have changed. It has no tasks.
    CompareHalos,
    /// Lists those of its tasks that are awake.
    Compact,
    /// Runs the tasks that the launch before it has listed.
    Awake,
    Strips,
    Tiles,
    StripsAndTiles,
}

/// Which way a step moves a state within its buffer, when it updates the state in place. Steps take the two in turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shift {
    Down,
    Up,
}

impl TaskList {
    pub fn strip_count(&self) -> usize {
        self.strips.iter().map(Bounds::count).sum()
    }

    pub fn tile_count(&self) -> usize {
        self.tiles.iter().map(|(_, numbers)| numbers.count()).sum()
    }

    pub fn count(&self) -> usize {
        self.strip_count() + self.tile_count()
    }

    /// Its strips that lie among the `numbers`, and all of its other tasks.
    fn split(&self, numbers: Bounds) -> [Self; 2] {
        let inside = self.strips.iter().map(|strips| strips.overlap(numbers)).filter(|it| !it.is_empty());
        let outside = self.strips.iter().flat_map(|strips| match strips.overlap(numbers).is_empty() {
            true => vec![*strips],
            false => strips.around(numbers),
        });
        [
            Self { strips: inside.collect(), tiles: Vec::new() },
            Self { strips: outside.collect(), tiles: self.tiles.clone() },
        ]
    }
}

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
    // Each sequence of lists holds every task once, in the order in which they must run.
    let sequences = match &group.bands {
        Some(bands) => {
            let lists = bands.task_lists(group);
            vec![(Some(Shift::Down), lists.clone()), (Some(Shift::Up), lists.into_iter().rev().collect())]
        }
        None => vec![(None, vec![group.all_tasks()])],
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
