//! Gives sweeps their fields in the layout that suits them. What one sweep hands to the next stays in it.
//!
//! ```text
//! skew u, r;  y = sweep(u, r);  z = sweep(u, y);  unskew z
//! ```

use std::collections::{BTreeMap, BTreeSet};

use crate::graph::Bounds;
use crate::plan::Kernel;
use crate::plan::layout::Format;
use crate::plan::values::{ValueId, Values};

/// This many neighbours along x fill a line of memory.
pub(crate) const SKEW_PERIOD: i64 = 16;

/// Another order for the points that a block owns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Arrangement {
    /// The values of several fields at one point lie side by side.
    Structures,
    /// Each line along the axis that workers walk is turned round by its place in a [period](SKEW_PERIOD) along x,
    /// which is counted backwards unless it `rises`. The points of a wavefront are then neighbours.
    Skewed { rises: bool },
}

/// Copies fields of one format into an arrangement, or back.
#[derive(Debug)]
pub(crate) struct Rearranging {
    /// Each field, and its arranged copy.
    pub pairs: Vec<(ValueId, ValueId)>,
    pub arrangement: Arrangement,
    pub area: Bounds,
    pub is_undoing: bool,
}

impl Rearranging {
    /// Each source, and its target.
    pub fn copies(&self) -> impl Iterator<Item = (ValueId, ValueId)> {
        self.pairs.iter().map(|&(plain, arranged)| if self.is_undoing { (arranged, plain) } else { (plain, arranged) })
    }
}

pub(in crate::plan) fn arrange(values: &mut Values, kernels: Vec<Kernel>) -> Vec<Kernel> {
    let (mut all, mut copies) = (Vec::new(), BTreeMap::new());
    for mut kernel in kernels {
        let mut undoing = Vec::new();
        if let Kernel::Sweep(wavefront) = &mut kernel
            && let Some(arrangement) = wavefront.arrangement
        {
            let (area, axes) = (wavefront.schedule.area, values[wavefront.outputs[0]].axes);
            let key = |field: ValueId| (field, arrangement, area.low, area.high);
            for (fields, is_undoing) in [(&mut wavefront.inputs, false), (&mut wavefront.outputs, true)] {
                let mut lacking = BTreeMap::<Format, BTreeSet<ValueId>>::new();
                for &field in fields.iter().filter(|&&it| values[it].axes == axes && !copies.contains_key(&key(it))) {
                    lacking.entry(values.format(field)).or_default().insert(field);
                }
                for alike in lacking.into_values().map(Vec::from_iter) {
                    let pairs: Vec<_> =
                        alike.iter().copied().zip(values.arranged_copies(&alike, arrangement)).collect();
                    copies.extend(pairs.iter().map(|&(plain, arranged)| (key(plain), arranged)));
                    let kernel = Kernel::Rearrange(Rearranging { pairs, arrangement, area, is_undoing });
                    if is_undoing { undoing.push(kernel) } else { all.push(kernel) }
                }
                fields.iter_mut().for_each(|field| *field = copies.get(&key(*field)).copied().unwrap_or(*field));
            }
        }
        all.push(kernel);
        all.extend(undoing);
    }

    let loads = all.iter().flat_map(|kernel| kernel.loads(values));
    let wanted: BTreeSet<ValueId> = loads.chain(values.results.iter().copied()).collect();
    all.retain_mut(|kernel| match kernel {
        Kernel::Rearrange(Rearranging { pairs, is_undoing: true, .. }) => {
            pairs.retain(|(plain, _)| wanted.contains(plain));
            !pairs.is_empty()
        }
        _ => true,
    });
    all
}
