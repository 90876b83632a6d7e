//! Edge rules on a field in memory need no boundary tiles. A small kernel writes their values into the padding around
//! the field, and the group then reads straight across its edges.

use super::body::{GroupBody, MemberId, wraps};
use super::footprint::needed;
use crate::graph::{AXES, Bounds, EdgeRule, Side};
use crate::plan::Planner;
use crate::plan::layout::SECTOR_BYTES;
use crate::plan::rounding::{round_down, round_up};
use crate::plan::values::{ExprId, ValueId, Values};

/// Padding is added to every field, so a far read is left to the boundary tiles.
pub(crate) const MAX_GHOST_DEPTH: i64 = 32;
/// A work-item loads the images of all its fields before it stores any, so that it waits for memory only once.
const MAX_GPU_FIELDS: usize = 12;

/// Fields whose padding is filled in the same way.
#[derive(Debug)]
pub(crate) struct Ghosts {
    pub fields: Vec<ValueId>,
    /// Each fill is a constant or a scalar.
    pub rules: Vec<EdgeRule<ExprId>>,
    pub extent: Bounds,
    /// The padding to fill, and the block's part of the extent.
    pub bounds: Bounds,
}

/// What `body` needs of its ghost rules, or `None` if that is too deep.
pub(super) fn plan_ghosts(&Planner { values, target, .. }: &Planner, body: &GroupBody) -> Option<Vec<Ghosts>> {
    let wanted = needed(body, |sink| sink.bounds, &|member| values[body[member].value].useful);
    let mut all: Vec<Ghosts> = Vec::new();
    for (MemberId(member), field) in body.loads() {
        let Some(rules) = body.ghost_rules.get(&field) else { continue };
        let (extent, wanted) =
            (values[field].extent, wanted[member].projected(values[field].axes).hull(values[field].owned));
        let mut bounds = wanted.overlap(extent);
        for &EdgeRule { axis, side, .. } in rules {
            match side {
                Side::Low => bounds.low[axis] = wanted.low[axis],
                Side::High => bounds.high[axis] = wanted.high[axis],
            }
        }
        // A GPU must read a sector that is written only in part, so the many rows of a 3-D field get whole ones.
        if !target.has_vectors() && values.shape.rank == AXES {
            let (sector, [low, high]) = (SECTOR_BYTES / values[field].ty.bytes(), [bounds.low[0], bounds.high[0]]);
            let high = if high > extent.high[0] { round_up(high, sector) } else { high };
            bounds = bounds.with_axis(0, if low < 0 { round_down(low, sector) } else { low }, high);
        }
        let depth = |axis: usize| (extent.low[axis] - wanted.low[axis]).max(wanted.high[axis] - extent.high[axis]);
        if (0..AXES).any(|axis| depth(axis) > MAX_GHOST_DEPTH) {
            return None;
        }
        let is_alike = |ghosts: &&mut Ghosts| {
            let (old, new) = (&values[ghosts.fields[0]], &values[field]);
            let has_room = target.has_vectors() || ghosts.fields.len() < MAX_GPU_FIELDS;
            has_room && (&ghosts.rules, old.extent, old.axes, old.ty) == (rules, extent, new.axes, new.ty)
        };
        match all.iter_mut().find(is_alike) {
            _ if extent.holds(bounds) => {}
            Some(ghosts) => {
                ghosts.fields.push(field);
                ghosts.bounds = ghosts.bounds.hull(bounds);
            }
            None => all.push(Ghosts { fields: vec![field], rules: rules.clone(), extent, bounds }),
        }
    }
    Some(all)
}

impl GroupBody {
    /// If it [wraps its rows](Self::wraps_rows): every rule of its fields, for a kernel that applies them as it reads.
    pub(in crate::plan) fn all_rules(&self, values: &Values) -> Vec<Ghosts> {
        let of_field = |(&field, rules): (&ValueId, &Vec<EdgeRule<ExprId>>)| {
            let (axes, extent) = (values[field].axes, values[field].extent);
            let along_x = wraps(&[0]).filter(|_| values.shape.repeats(axes, 0));
            Ghosts {
                fields: vec![field],
                rules: rules.iter().cloned().chain(along_x).collect(),
                extent,
                bounds: extent,
            }
        };
        self.ghost_rules.iter().map(of_field).collect()
    }
}

impl Ghosts {
    /// The padding, as boxes that do not overlap. None reaches across an edge along x.
    pub fn slabs(&self) -> Vec<Bounds> {
        self.bounds.around(self.extent)
    }

    pub fn is_at_row_ends(&self, slab: Bounds) -> bool {
        slab.low[0] < self.extent.low[0] || slab.high[0] > self.extent.high[0]
    }

    pub fn count(&self) -> f64 {
        (self.bounds.wide_count() - self.bounds.overlap(self.extent).wide_count()) as f64
    }
}
