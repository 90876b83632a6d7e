//! The coarse grid on which a block keeps track of its sleeping tiles.

use std::array::from_fn;

use super::Plan;
use super::rounding::pieces;
use crate::graph::{AXES, Bounds, Offset, Routine};

/// The cells by which a block notes what is due to wake. Points beyond them belong to the nearest.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ActivityGrid {
    pub origin: Offset,
    pub size: Offset,
    pub counts: Offset,
    /// How far from a dirty point tasks are woken.
    pub reach: Offset,
    /// Zero where the block does not wrap round.
    pub periods: Offset,
    /// The steps for which a dirty point keeps cells awake: a whole cycle.
    pub wake_steps: usize,
}

impl ActivityGrid {
    /// Its cells are the strips of the first group that sleeps.
    pub(super) fn new(plans: &[Plan], routines: &[Routine], wake_steps: usize) -> Self {
        let mut groups = plans.iter().flat_map(|plan| plan.groups().map(move |group| (plan, group)));
        let (plan, group) = groups.find(|(_, group)| group.sleeps).expect("each step has a group that sleeps");
        let steps = routines.iter().filter(|routine| routine.sleeps());
        let (cover, shape) = (group.whole.body.cover, plan.values.shape);
        let tiles = group.tiles.classes.iter().map(|class| class.first);
        let (area, size) = match &group.strips {
            Some(strips) => (strips.area, strips.size),
            None => (cover, from_fn(|axis| tiles.clone().map(|tile| tile.length(axis)).max().unwrap_or(1))),
        };
        Self {
            origin: area.low,
            size,
            counts: from_fn(|axis| pieces(area.length(axis), size[axis])),
            reach: steps.map(Routine::influence).fold([0; AXES], |most, it| from_fn(|axis| most[axis].max(it[axis]))),
            periods: from_fn(|axis| if shape.periodic[axis] { shape.cells[axis] } else { 0 }),
            wake_steps,
        }
    }

    pub fn count(&self) -> usize {
        self.counts.iter().product::<i64>() as usize
    }

    /// The part of `block` that each cell stands for, in order.
    pub fn cells(&self, block: Bounds) -> impl Iterator<Item = Bounds> {
        let cut = move |axis: usize, before: i64| match before {
            0 => block.low[axis],
            _ if before == self.counts[axis] => block.high[axis],
            _ => (self.origin[axis] + before * self.size[axis]).clamp(block.low[axis], block.high[axis]),
        };
        let cell = move |at: Offset| Bounds { low: from_fn(|k| cut(k, at[k])), high: from_fn(|k| cut(k, at[k] + 1)) };
        Bounds { low: [0; AXES], high: self.counts }.points().map(cell)
    }
}
