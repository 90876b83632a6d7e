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

use super::group::{MemberKind, Strips, cut_strips};
use super::rounding::pieces;
use super::values::{Expr, ValueId, ValueKind, Values};
use super::{Group, Kernel, Planner};
use crate::graph::EdgeKind;

/// More bands save more memory, but each ends with a device that is partly idle.
const BAND_COUNTS: Range<f64> = 8.0..32.0;
const BAND_BYTES: f64 = 256e6;

#[derive(Clone, Debug)]
pub(crate) struct Bands {
    pub count: usize,
    /// The strips in each. Those of the last may be fewer.
    pub strips: usize,
    /// A tile belongs to the band that it starts in. Band 0 would start here, were it not for the boundary.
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

/// Cuts the group that stores the new state into bands, if that is wanted and allowed.
pub(super) fn update_in_place(planner: &Planner, kernels: &mut [Kernel]) {
    let Planner { values, purpose, target, choices, .. } = *planner;
    let is_wanted = choices.in_place == Some(true) && target.dialect.lets_buffers_overlap();
    let (states, new): (BTreeSet<usize>, BTreeSet<ValueId>) = values.new_fields(purpose).unzip();
    if !is_wanted || states.is_empty() || values.shape.rank == 1 || !cannot_fail(values) {
        return;
    }

    let stores_all = |kernel: &Kernel| new.is_subset(&BTreeSet::from_iter(kernel.stores(values)));
    let is_old = |id: &ValueId| matches!(values[*id].kind, ValueKind::State(state) if states.contains(&state));
    if let Some(position) = kernels.iter().position(stores_all)
        && let [Kernel::Group(group), later @ ..] = &mut kernels[position..]
        && !later.iter().any(|kernel| kernel.loads(values).iter().any(is_old))
        && !wraps_along(group, values.walk())
        && let Some((strips, bands)) = cut_bands(planner, group)
    {
        (group.strips, group.bands) = (Some(strips), Some(bands));
    }
}

/// The strips are cut anew, so that those of one band keep the device busy.
fn cut_bands(planner: &Planner, group: &Group) -> Option<(Strips, Bands)> {
    let &Strips { area, walk, across, .. } = group.strips.as_ref()?;
    let count = (group.bytes / BAND_BYTES).clamp(BAND_COUNTS.start, BAND_COUNTS.end) as i64;
    let rows = pieces(area.length(walk), count);
    let mut strips =
        cut_strips(&group.estimator(planner), area.with_axis(walk, area.low[walk], area.low[walk] + rows))?;
    strips.area = area;

    let (counts, layers) = (strips.counts(), pieces(rows, strips.size[walk]));
    let boundary = group.whole.body.cover.length(walk) - area.length(walk);
    let overhang = group.tiles.classes.iter().map(|class| class.first.length(walk)).max().unwrap_or(0);
    let bands = Bands {
        count: pieces(counts[walk], layers) as usize,
        strips: (layers * counts[0] * counts[across]) as usize,
        first_row: area.low[walk],
        rows: layers * strips.size[walk],
        distance: layers * strips.size[walk] + boundary + overhang + planner.values.view.reach[walk],
    };
    Some((strips, bands))
}

/// A step that fails must leave the state as it was.
fn cannot_fail(values: &Values) -> bool {
    matches!(values[values.results[0]].kind, ValueKind::Formula(healthy) if values.exprs[healthy] == Expr::Constant(1))
}

/// Without ghosts, the last band would read the first rows.
fn wraps_along(group: &Group, axis: usize) -> bool {
    let body = &group.whole.body;
    body.ids().any(|id| match &body[id].kind {
        MemberKind::Edges { rules, .. } => rules.iter().any(|rule| rule.axis == axis && rule.kind == EdgeKind::Wrap),
        _ => false,
    })
}
