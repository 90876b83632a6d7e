//! Sleeping tiles: a step runs only those strips and tiles near which something [stirred](Reducer::Dirty) of late.
//!
//! One kernel must write all the new fields. Each state then swaps with a spare buffer of its own, and where a task
//! sleeps, both hold the same. `README.md` says why that is exact.

use std::collections::BTreeSet;

use super::values::ValueId;
use super::{Choices, Group, Kernel, Planner, Target};
use crate::graph::{Axes, Definition, Op, Reducer, Routine};

/// Small tasks cost a model that is busy everywhere much of its speed. So they are the default only where parts of the
/// grid are likely to come to rest exactly: if the model skips a branch, or has no real fields.
pub(super) fn is_promising(definition: &Definition) -> bool {
    let (graph, feeds_fields) = (&definition.graph, definition.feeds_fields());
    let is_branch = |id| matches!(&graph[id].op, Op::Region(region, ..) if !region.is_loop);
    let mut fields = definition.updates().map(|(_, next)| &graph[next]).filter(|it| it.domain.axes() != Axes::NONE);
    graph.ids().any(|id| feeds_fields[id.0] && is_branch(id)) || fields.all(|field| !field.ty.is_float())
}

/// `choices` as they apply to `routine`. They say `sleep=on` just if it may.
pub(super) fn adapt_choices(routine: &Routine, target: &Target, choices: &Choices) -> Choices {
    if routine.dirty_flags().next().is_none() || choices.sleep == Some(false) {
        return Choices { sleep: Some(false), ..choices.clone() };
    }
    let (strip, tile) = match (target.has_vectors(), routine.graph.shape.rank) {
        (_, 1) => ([256, 1, 1], [256, 1, 1]),
        (true, 2) => ([48, 16, 1], [64, 32, 1]),
        (false, 2) => ([32, 8, 1], [16, 16, 1]),
        (true, _) => ([32, 8, 8], [32, 8, 8]),
        (false, _) => ([16, 8, 8], [16, 8, 8]),
    };
    // Short strips gain nothing from unrolling, and PoCL 3.1 miscompiles it among the barriers of a loop over tasks.
    let forced = Choices { sleep: Some(true), in_place: Some(false), unroll: Some(1), ..Choices::default() };
    // Ghosts would be written in every step, while a boundary sleeps like the rest.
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
pub(super) fn find_sleeper(planner: &Planner, kernels: &[Kernel]) -> Result<usize, &'static str> {
    let Planner { values, purpose, choices, .. } = *planner;
    if choices.sleep == Some(false) {
        return Err("it is turned off");
    }
    let stirs =
        |group: &Group| group.whole.body.sinks.iter().any(|it| values.reducer(it.target) == Some(Reducer::Dirty));
    let mut stirring = (0..kernels.len()).filter(|&number| matches!(&kernels[number], Kernel::Group(it) if stirs(it)));
    let (Some(number), None) = (stirring.next(), stirring.next()) else { return Err("the step is not one kernel") };

    let fields: BTreeSet<ValueId> = values.new_fields(purpose).map(|(_, new)| new).collect();
    let is_read_beyond = |new: &ValueId| {
        values[*new].demand != values[*new].owned && kernels.iter().any(|kernel| kernel.loads(values).contains(new))
    };
    match BTreeSet::from_iter(kernels[number].stores(values)) == fields && !fields.iter().any(is_read_beyond) {
        true => Ok(number),
        false => Err("the step's kernel passes more than the new state on to others"),
    }
}
