//! The choices in force in a plan, and the others near them that are worth timing.

use super::{
    Choices, Dialect, Distribution, Group, INLINE_COST, KPolicy, MAX_FUSED_STEPS, Plan, RECOMPUTE_COST, SweepLayout,
    Target, Wavefront,
};

/// Groups that take less than this share of a plan's time are not worth tuning.
const NEGLIGIBLE: f64 = 0.01;

/// Candidates that differ from the best choices so far in one respect. It is also told what those led to.
pub(crate) type Variation = fn(best: &Choices, made: &Choices, target: &Target) -> Vec<Choices>;

/// Sets one choice to each of some values. `afresh` leaves the size of strips to the cost model again.
macro_rules! each {
    ($best:expr, $choice:ident in $values:expr $(, $afresh:ident)?) => {{
        let with = |value| Choices { $choice: Some(value), $($afresh: None,)? ..$best.clone() };
        $values.into_iter().map(with).collect()
    }};
}

/// The likeliest gains come first. A variation that the device ignores leads to the same code, and is not timed.
pub(crate) const VARIATIONS: &[Variation] = &[
    // The first steps, which are timed, say little about how much of a grid will sleep. So it is only turned off.
    |best, made, _| each!(best, sleep in made.sleep.filter(|&on| on).map(|_| false), strip_size),
    |best, made, _| {
        let steps = made.steps_per_pass.unwrap_or(1);
        let near = [steps + steps.div_ceil(3), steps * 2, steps * 3 / 4, steps / 2].into_iter();
        let near = near.filter(|&steps| (1..=MAX_FUSED_STEPS).contains(&steps.into()));
        each!(best, steps_per_pass in for_groups(made, near), strip_size)
    },
    |best, made, _| each!(best, layout in if_made(made.layout, [SweepLayout::Skewed, SweepLayout::Soa, SweepLayout::Aos])),
    |best, made, _| each!(best, distribution in if_made(made.distribution, [Distribution::Coarse, Distribution::Fine])),
    |best, made, _| each!(best, k_policy in if_made(made.k_policy, [KPolicy::Slabs, KPolicy::Continuous])),
    |best, made, _| each!(best, k_block in made.k_block.into_iter().flat_map(|depth| [depth.saturating_mul(2), depth.div_ceil(2)])),
    |best, made, _| each!(best, sweep_tile in made.sweep_tile.into_iter().flat_map(|[x, y, _]| [[x, y.div_ceil(2), 1], [x, y.saturating_mul(2), 1], [x.div_ceil(2), y, 1]])),
    |best, made, _| each!(best, column_items in if_made(made.column_items, [32, 64, 128])),
    |best, made, _| each!(best, column_unroll in made.column_items.into_iter().flat_map(|_| [0, 4096])),
    |best, made, _| each!(best, column_shared in made.column_items.into_iter().flat_map(|_| [0, 256, 768])),
    |best, made, _| each!(best, look_ahead in for_groups(made, made.look_ahead.map(|on| !on)), strip_size),
    |best, made, _| each!(best, invariants in made.invariants.map(|on| !on), strip_size),
    |best, made, _| {
        let near = made.group_cost.into_iter().flat_map(|cost| [cost.saturating_mul(3), cost / 3 * 2]);
        each!(best, group_cost in near, strip_size)
    },
    |best, made, target| each!(best, strip_size in resized(made, 0, !target.has_vectors())),
    |best, made, target| each!(best, strip_size in resized(made, 1, !target.has_vectors())),
    |best, made, target| each!(best, strip_size in resized(made, 2, !target.has_vectors())),
    |best, made, _| each!(best, registers in made.registers.map(|on| !on)),
    |best, made, _| each!(best, item_size in made.item_size.into_iter().flat_map(|[x, y, z]| [[x, 2 * y, z], [x, y.div_ceil(2), z], [2 * x, y, z]]), tile_items),
    |best, made, _| each!(best, streaming in made.streaming.map(|on| !on)),
    |best, made, _| each!(best, refill in for_groups(made, [false, true])),
    |best, made, _| each!(best, unroll in for_groups(made, [1, 2, 3, 4, 6])),
    |best, made, _| each!(best, guards in made.guards.map(|on| !on)),
    |best, made, target| each!(best, window_rows in for_groups(made, [0, 1, 3, 9]).filter(|_| !target.has_vectors())),
    |best, made, _| each!(best, shared_windows in made.shared_windows.map(|on| !on), strip_size),
    |best, _, _| each!(best, prefetch in [false, true]),
    |best, _, _| each!(best, row_padding in [0, 1, 3]),
    |best, made, _| each!(best, inline_cost in for_groups(made, [2, INLINE_COST, 12]), strip_size),
    |best, made, _| each!(best, recompute_cost in for_groups(made, [10, RECOMPUTE_COST, 500])),
    |best, made, _| each!(best, resolve_ranges in made.resolve_ranges.map(|on| !on)),
    |best, made, _| each!(best, spanning_tiles in made.spanning_tiles.map(|on| !on)),
    |best, made, _| each!(best, ghosts in for_groups(made, [false, true])),
    |best, made, target| {
        let sizes = if target.has_vectors() { [[64, 32, 8], [512, 128, 32]] } else { [[8, 8, 8], [32, 32, 8]] };
        each!(best, tile_size in for_groups(made, sizes))
    },
];

/// The other `options`, if there was a choice to make.
fn if_made<T: Copy + PartialEq>(made: Option<T>, options: impl IntoIterator<Item = T>) -> impl Iterator<Item = T> {
    options.into_iter().filter(move |&option| made.is_some_and(|made| made != option))
}

/// The `options`, if groups take any time to speak of.
fn for_groups<T>(made: &Choices, options: impl IntoIterator<Item = T>) -> impl Iterator<Item = T> {
    options.into_iter().filter(|_| made.group_cost.is_some())
}

/// The strip size in force, larger and smaller along `axis`. The sides of a work-group stay whole warps.
fn resized(made: &Choices, axis: usize, is_gpu: bool) -> Vec<[u16; 3]> {
    let Some(size) = made.strip_size.filter(|size| size[axis] > 1) else { return Vec::new() };
    let multiple = if is_gpu && axis == 0 { 32 } else { 1 };
    let scaled = |factor: f64| {
        let mut size = size;
        size[axis] = ((f64::from(size[axis]) * factor) as u16 / multiple).max(1) * multiple;
        size
    };
    [2.0, 0.5, 1.5, 0.75].map(scaled).into()
}

impl Plan {
    /// What the planner decided for the dearest group, and for the first sweep and column program.
    pub fn choices_made(&self, target: &Target) -> Choices {
        let swept = self.wavefronts().next().map(Wavefront::choices_made).unwrap_or_default();
        let swept = self.column_plans().fold(swept, |made, work| made.or(&work.choices_made()));
        let groups_matter = self.groups().map(|group| group.seconds).sum::<f64>() >= NEGLIGIBLE * self.seconds;
        let Some(group) = self.groups().max_by(|a, b| a.seconds.total_cmp(&b.seconds)) else { return swept };
        let swept = Choices { in_place: Some(self.groups().any(|group| !group.bands.is_empty())), ..swept };
        if !groups_matter {
            return swept;
        }
        let formulas = group.whole.body.ids().filter_map(|id| group.whole.body[id].kind.formula());
        let mut made = Choices {
            group_cost: Some(formulas.map(|expr| self.values.exprs.cost(expr)).fold(0, u32::saturating_add)),
            ghosts: Some(!group.ghosts.is_empty()),
            spanning_tiles: group.spans.map(|_| true),
            resolve_ranges: Some(self.groups().any(Group::resolves_ranges)),
            streaming: (target.dialect != Dialect::OpenCl).then_some(group.streams),
            ..swept
        };
        made.registers = (!target.has_vectors()).then_some(group.register_tiles.is_some());
        if let Some(tiles) = &group.register_tiles {
            [made.item_size, made.tile_items] =
                [tiles.sharing.item_size, tiles.items].map(|it| Some(it.map(|side| side as u16)));
        }
        if let Some(strips) = &group.strips {
            let is_gpu = !target.has_vectors();
            let side =
                |axis| if is_gpu && axis != strips.walk { strips.grown(strips.reach, axis) } else { strips.size[axis] };
            made.strip_size = Some(std::array::from_fn(|axis| u16::try_from(side(axis)).unwrap_or(u16::MAX)));
            made.overlap = group.overlaps().then_some(true);
            made.shared_windows = (is_gpu && strips.shares_windows()).then_some(true);
            made.guards = is_gpu.then_some(strips.has_guards);
            made.unroll = (is_gpu || self.values.shape.rank == 2).then_some(strips.unroll as u8);
        }
        made
    }
}
