//! Updates the state in place, which nearly halves the memory.
//!
//! A state and its new value share one buffer, a little more than a band of rows apart. The bands are launched one after
//! the other, so each writes over old rows that nothing will read again. The next step goes back the other way.
//!
//! ```text
//! old         |  0  |  1  |  2  |  3  |
//! new  |  0  |  1  |  2  |  3  |
//! ```

use std::collections::BTreeSet;
use std::ops::Range;

use super::body::Role;
use super::expr::Expr;
use super::footprint::pieces;
use super::values::{Kind, ValueId, Values};
use super::{Dialect, Group, Kernel, Planner};
use crate::graph::{EdgeKind, Purpose};

/// More bands save more memory, but each ends with a device that is partly idle.
const BAND_COUNTS: Range<f64> = 8.0..32.0;
const BAND_BYTES: f64 = 256e6;

#[derive(Clone, Debug)]
pub(crate) struct Bands {
    pub count: usize,
    /// The strips in each. Those of the last may be fewer.
    pub strips: usize,
    /// A tile belongs to the band that it starts in. Band 0 would start here, were it not for the rim.
    pub first_row: i64,
    pub rows: i64,
    /// How many rows must lie between a state and its new value.
    pub distance: i64,
}

impl Bands {
    pub fn of_row(&self, row: i64) -> usize {
        ((row - self.first_row).max(0) / self.rows).min(self.count as i64 - 1) as usize
    }
}

/// Returns the states that are updated in place, each with its new value.
pub(super) fn update_in_place(planner: &Planner, purpose: &Purpose, kernels: &mut [Kernel]) -> Vec<(usize, ValueId)> {
    let (values, walk) = (planner.values, planner.values.walk());
    // OpenCL leaves it undefined what a kernel does with buffers that overlap.
    let is_wanted = planner.choices.in_place == Some(true) && planner.target.dialect != Dialect::OpenCl;
    let twins: Vec<(usize, ValueId)> = values.new_fields(purpose).collect();
    if !is_wanted || twins.is_empty() || values.shape.rank == 1 || !cannot_fail(values) {
        return Vec::new();
    }

    let (states, new): (BTreeSet<usize>, BTreeSet<ValueId>) = twins.iter().copied().unzip();
    let stores_all = |kernel: &Kernel| new.is_subset(&BTreeSet::from_iter(kernel.stores(values)));
    let is_old = |id: &ValueId| matches!(values[*id].kind, Kind::State(state) if states.contains(&state));
    let Some(position) = kernels.iter().position(stores_all) else { return Vec::new() };
    let is_last_reader = !kernels[position + 1..].iter().any(|later| later.loads(values).iter().any(is_old));
    match &mut kernels[position] {
        Kernel::Group(group) if is_last_reader && !wraps_along(group, walk) => {
            let count = (group.bytes / BAND_BYTES).clamp(BAND_COUNTS.start, BAND_COUNTS.end) as i64;
            group.cut_into_bands(planner, count).map_or_else(Vec::new, |()| twins)
        }
        _ => Vec::new(),
    }
}

/// The bands of a group whose strips suit `rows` at a time.
pub(super) fn cut_bands(values: &Values, group: &Group, rows: i64) -> Option<Bands> {
    let (strips, cover) = (group.strips.as_ref()?, group.whole.body.cover);
    let (walk, counts) = (strips.walk, strips.counts());
    let layers = pieces(rows, strips.size[walk]);
    let rim = cover.length(walk) - strips.area.length(walk);
    let overhang = group.tiles.classes.iter().map(|class| class.first.length(walk)).max().unwrap_or(0);
    Some(Bands {
        count: pieces(counts[walk], layers) as usize,
        strips: (layers * counts[0] * counts[strips.across]) as usize,
        first_row: strips.area.low[walk],
        rows: layers * strips.size[walk],
        distance: layers * strips.size[walk] + rim + overhang + values.view.reach[walk],
    })
}

/// A step that fails must leave the state as it was.
fn cannot_fail(values: &Values) -> bool {
    matches!(values[values.results[0]].kind, Kind::Formula(healthy) if values.exprs[healthy] == Expr::Constant(1))
}

/// Without ghosts, the last band would read the first rows.
fn wraps_along(group: &Group, axis: usize) -> bool {
    let body = &group.whole.body;
    body.ids().any(|id| match &body[id].role {
        Role::Edges { rules, .. } => rules.iter().any(|rule| rule.axis == axis && rule.kind == EdgeKind::Wrap),
        _ => false,
    })
}
