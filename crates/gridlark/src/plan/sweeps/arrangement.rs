//! Gives sweeps their fields in the layout that suits them. What one sweep hands to the next stays in it.
//!
//! ```text
//! skew u, r;  y = sweep(u, r);  z = sweep(u, y);  unskew z
//! ```

use std::collections::{BTreeMap, BTreeSet};

use crate::plan::layout::Format;
use crate::plan::values::{ValueId, Values};
use crate::plan::{Kernel, Rearranging};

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
