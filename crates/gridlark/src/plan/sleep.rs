//! Sleeping tiles: a step runs only those strips and tiles near which something [stirred](Reducer::Stir) of late.
//!
//! One kernel must write all the new fields. Each state then swaps with a spare buffer of its own, and where a task
//! sleeps, both hold the same. `README.md` says why that is exact.

use std::array::from_fn;
use std::collections::BTreeSet;

use super::footprint::pieces;
use super::values::{ValueId, Values};
use super::{Choices, Group, Kernel, Plan, Target};
use crate::graph::{AXES, Axes, Bounds, Definition, Offset, Op, Purpose, Reducer, Routine};

/// The cells by which a block notes what is due to wake. Points beyond them belong to the nearest.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Lattice {
    pub origin: Offset,
    pub size: Offset,
    pub counts: Offset,
    /// How far a stir is felt.
    pub reach: Offset,
    /// Zero where the block does not wrap round.
    pub periods: Offset,
    /// The steps for which a stir keeps cells awake: a whole cycle.
    pub vigil: usize,
}

impl Lattice {
    /// Its cells are the strips of `plan`, which is one of the `steps`.
    pub fn new<'a>(plan: &Plan, steps: impl Iterator<Item = &'a Routine>, cycle: usize) -> Option<Self> {
        let Kernel::Group(group) = &plan.kernels[*plan.sleeper.as_ref().ok()?] else { return None };
        let (cover, shape) = (group.whole.body.cover, plan.values.shape);
        let tiles = group.tiles.classes.iter().map(|class| class.first);
        let (area, size) = match &group.strips {
            Some(strips) => (strips.area, strips.size),
            None => (cover, from_fn(|axis| tiles.clone().map(|tile| tile.length(axis)).max().unwrap_or(1))),
        };
        Some(Self {
            origin: area.low,
            size,
            counts: from_fn(|axis| pieces(area.length(axis), size[axis])),
            reach: steps.map(Routine::influence).fold([0; AXES], |most, it| from_fn(|axis| most[axis].max(it[axis]))),
            periods: from_fn(|axis| if shape.periodic[axis] { shape.cells[axis] } else { 0 }),
            vigil: cycle,
        })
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

/// Small tasks cost a model that is busy everywhere much of its speed. So they are the default only where parts of the
/// grid are likely to come to rest exactly: if the model skips a branch, or has no real fields.
pub(super) fn is_promising(definition: &Definition) -> bool {
    let (graph, feeds_fields) = (&definition.graph, definition.feeds_fields());
    let is_branch = |id| matches!(&graph[id].op, Op::Region(region, ..) if !region.is_loop);
    let mut fields = definition.updates().map(|(_, next)| &graph[next]).filter(|it| it.domain.axes() != Axes::NONE);
    graph.ids().any(|id| feeds_fields[id.0] && is_branch(id)) || fields.all(|field| !field.ty.is_float())
}

/// `choices` as they apply to a step that stirs.
pub(super) fn drowsy(choices: &Choices, target: &Target, rank: usize) -> Choices {
    let (strip, tile) = match (target.has_vectors(), rank) {
        (_, 1) => ([256, 1, 1], [256, 1, 1]),
        (true, 2) => ([32, 16, 1], [64, 32, 1]),
        (false, 2) => ([32, 8, 1], [16, 16, 1]),
        (true, _) => ([32, 8, 8], [32, 8, 8]),
        (false, _) => ([16, 8, 8], [16, 8, 8]),
    };
    // Short strips gain nothing from unrolling, and PoCL 3.1 miscompiles it among the barriers of a loop over tasks.
    let forced = Choices {
        sleep: Some(true),
        in_place: Some(false),
        overlap: Some(false),
        rim_beside: Some(true),
        unroll: Some(1),
        ..Choices::default()
    };
    // Ghosts would be written in every step, while a rim sleeps like the rest.
    let usual = Choices {
        strip_size: Some(strip),
        tile_size: Some(tile),
        group_cost: Some(u32::MAX),
        ghosts: Some(false),
        streaming: Some(false),
        ..Choices::default()
    };
    forced.or(choices).or(&usual)
}

/// The number of the kernel that can sleep, or why none can.
pub(super) fn find_sleeper(values: &Values, purpose: &Purpose, kernels: &[Kernel]) -> Result<usize, &'static str> {
    let stirs =
        |group: &Group| group.whole.body.sinks.iter().any(|it| values.reducer(it.target) == Some(Reducer::Stir));
    let mut stirring = (0..kernels.len()).filter(|&number| matches!(&kernels[number], Kernel::Group(it) if stirs(it)));
    let (Some(number), None) = (stirring.next(), stirring.next()) else { return Err("the step is not one kernel") };

    let fields: BTreeSet<ValueId> = values.new_fields(purpose).map(|(_, new)| new).collect();
    let demand = values.demand();
    let is_read_beyond = |new: &ValueId| {
        demand[new.0] != values[*new].owned && kernels.iter().any(|kernel| kernel.loads(values).contains(new))
    };
    match BTreeSet::from_iter(kernels[number].stores(values)) == fields && !fields.iter().any(is_read_beyond) {
        true => Ok(number),
        false => Err("the step's kernel passes more than the new state on to others"),
    }
}
