//! Edge rules on a field in memory need no boundary tiles. A small kernel writes their values into the padding around
//! the field, and the group then reads straight across its edges.

use super::body::{GroupBody, MemberId};
use super::footprint::needed;
use crate::graph::{AXES, Bounds, EdgeRule, Side};
use crate::plan::Planner;
use crate::plan::values::{ExprId, ValueId};

/// Padding is added to every field, so a far read is left to the boundary tiles.
const MAX_DEPTH: i64 = 32;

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
        let depth = |axis: usize| (extent.low[axis] - wanted.low[axis]).max(wanted.high[axis] - extent.high[axis]);
        if (0..AXES).any(|axis| depth(axis) > MAX_DEPTH) {
            return None;
        }
        let is_alike = |ghosts: &&mut Ghosts| {
            let (old, new) = (&values[ghosts.fields[0]], &values[field]);
            // A work-item that served many fields would wait for memory once for each.
            target.has_vectors() && (&ghosts.rules, old.extent, old.axes, old.ty) == (rules, extent, new.axes, new.ty)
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

impl Ghosts {
    /// The padding, as boxes that do not overlap. None reaches across an edge along x.
    pub fn slabs(&self) -> Vec<Bounds> {
        self.bounds.around(self.extent)
    }

    pub fn count(&self) -> f64 {
        (self.bounds.wide_count() - self.bounds.overlap(self.extent).wide_count()) as f64
    }
}
