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

use super::group::{MemberKind, Strips, TileClass, cut_strips};
use super::rounding::pieces;
use super::values::{Expr, ValueId, ValueKind, Values};
use super::{Group, Kernel, Planner, TaskList};
use crate::graph::EdgeKind;
use crate::graph::Purpose;

/// More bands save more memory, but each ends with a device that is partly idle.
const BAND_COUNTS: Range<f64> = 8.0..32.0;
const BAND_BYTES: f64 = 256e6;

/// How the group that stores the new state would be cut into bands.
pub(super) struct BandCut {
    kernel: usize,
    strips: Strips,
    /// The layers of strips in each band, along the axis that workers walk. The last band may have fewer.
    layers: i64,
    alias_rows: i64,
}

impl BandCut {
    /// Returns how many rows must lie between a state and its new value.
    pub fn apply(self, kernels: &mut [Kernel]) -> i64 {
        let Kernel::Group(group) = &mut kernels[self.kernel] else { unreachable!("only a group has bands") };
        group.strips = Some(self.strips);
        group.bands = tasks_of_bands(group, self.layers);
        self.alias_rows
    }
}

/// One group must store every new field, and be the last kernel to read the old ones.
pub(super) fn cut_bands(planner: &Planner, kernels: &[Kernel]) -> Option<BandCut> {
    let Planner { values, purpose, .. } = *planner;
    let (states, new): (BTreeSet<usize>, BTreeSet<ValueId>) = values.new_fields(purpose).unzip();
    if !planner.in_place || states.is_empty() || values.shape.rank == 1 || !cannot_fail(values, purpose) {
        return None;
    }
    let stores_all = |kernel: &Kernel| new.is_subset(&BTreeSet::from_iter(kernel.stores(values)));
    let is_old = |id: &ValueId| matches!(values[*id].kind, ValueKind::State(state) if states.contains(&state));
    let kernel = kernels.iter().position(stores_all)?;
    let [Kernel::Group(group), later @ ..] = &kernels[kernel..] else { return None };
    if later.iter().any(|kernel| kernel.loads(values).iter().any(is_old)) || wraps_along(group, values.walk()) {
        return None;
    }

    // The strips are cut anew, so that those of one band keep the device busy.
    let &Strips { area, walk, .. } = group.strips.as_ref()?;
    let count = (group.bytes / BAND_BYTES).clamp(BAND_COUNTS.start, BAND_COUNTS.end) as i64;
    let rows = pieces(area.length(walk), count);
    let mut strips =
        cut_strips(&group.estimator(planner), area.with_axis(walk, area.low[walk], area.low[walk] + rows))?;
    strips.area = area;

    let layers = pieces(rows, strips.size[walk]);
    let boundary = group.whole.body.cover.length(walk) - area.length(walk);
    let overhang = group.tiles.classes.iter().map(|class| class.first.length(walk)).max().unwrap_or(0);
    let alias_rows = layers * strips.size[walk] + boundary + overhang + planner.values.view.reach[walk];
    Some(BandCut { kernel, strips, layers, alias_rows })
}

/// A tile belongs to the band in which it starts, or else to the nearest.
fn tasks_of_bands(group: &Group, layers: i64) -> Vec<TaskList> {
    let (strips, all) = (group.strips.as_ref().expect("bands are layers of strips"), group.all_tasks());
    let walk = strips.walk;
    let count = pieces(strips.counts()[walk], layers);
    let tiles_before = |band: i64, class: &TileClass| match band {
        0 => 0,
        _ if band == count => class.counts[walk],
        _ => {
            let rows = strips.area.low[walk] + band * layers * strips.size[walk] - class.first.low[walk];
            pieces(rows.max(0), class.first.length(walk)).min(class.counts[walk])
        }
    };
    let list = |band: i64| {
        let tiles = all.tiles.iter().map(|&(class, numbers)| {
            let [first, end] = [band, band + 1].map(|band| tiles_before(band, &group.tiles.classes[class]));
            (class, numbers.with_axis(walk, first, end))
        });
        let end = ((band + 1) * layers).min(strips.counts()[walk]);
        TaskList {
            strips: vec![all.strips[0].with_axis(walk, band * layers, end)],
            tiles: tiles.filter(|(_, numbers)| !numbers.is_empty()).collect(),
        }
    };
    (0..count).map(list).collect()
}

/// A step that fails must leave the state as it was.
fn cannot_fail(values: &Values, purpose: &Purpose) -> bool {
    let Some(step) = purpose.step_results(&values.results) else { return true };
    matches!(values[step.healthy].kind, ValueKind::Formula(healthy) if values.exprs[healthy] == Expr::Constant(1))
}

/// Without ghosts, the last band would read the first rows.
fn wraps_along(group: &Group, axis: usize) -> bool {
    let body = &group.whole.body;
    body.ids().any(|id| match &body[id].kind {
        MemberKind::Edges { rules, .. } => rules.iter().any(|rule| rule.axis == axis && rule.kind == EdgeKind::Wrap),
        _ => false,
    })
}
