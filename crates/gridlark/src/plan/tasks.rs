//! Task lists: which of a group's strips and tiles each of its launches runs.

use crate::graph::Bounds;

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
    /// Runs all the register tiles, which are in no list.
    RegisterTiles,
}

/// Which way a step moves a state within its buffer, when it updates the state in place. Steps take the two in turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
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
    pub(super) fn split(&self, numbers: Bounds) -> [Self; 2] {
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
