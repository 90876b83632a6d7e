//! Gives a kernel to whatever no group computes, and puts all kernels in the order of their homes.

use std::collections::BTreeMap;

use super::grouping::Grouping;
use super::{ColumnWork, Kernel, Kind, Planner, ValueId, Wavefront, columns};
use crate::graph::{Axes, Graph};

/// Each takes two of a kernel's arguments.
const MAX_GATHERS: usize = 32;

pub(super) fn list_kernels(planner: &Planner, graph: &Graph, Grouping { homes, groups }: Grouping) -> Vec<Kernel> {
    let (values, mut scalars) = (planner.values, BTreeMap::from([(homes.last, Vec::new())]));
    let (mut kernels, mut gathers) = (Vec::new(), BTreeMap::<_, Vec<ValueId>>::new());
    for id in values.ids() {
        match (&values[id].kind, values[id].axes == Axes::NONE) {
            _ if values.collapses(id) => kernels.push((homes.of[id.0], Kernel::Collapse(id))),
            (Kind::Formula(_) | Kind::Reduce { .. }, true) => scalars.entry(homes.of[id.0]).or_default().push(id),
            (Kind::Scatter { .. }, _) => kernels.push((homes.of[id.0], Kernel::Scatter(id))),
            (Kind::Gather { source, .. }, _) => {
                gathers.entry((homes.of[id.0], *source, values[id].extent.count())).or_default().push(id);
            }
            _ => {}
        }
    }
    for ((home, ..), gathers) in gathers {
        kernels.extend(gathers.chunks(MAX_GATHERS).map(|some| (home, Kernel::Gather(some.to_vec()))));
    }
    let home_of = |results: &[ValueId]| results.iter().map(|id| homes.of[id.0]).min().expect("there is a result");
    for nodes in graph.sweeps() {
        let is_result =
            |id: &ValueId| matches!(values[*id].kind, Kind::Swept { .. }) && nodes.contains(&values[*id].node);
        let results: Vec<ValueId> = values.ids().filter(is_result).collect();
        kernels.push((home_of(&results), Kernel::Sweep(Box::new(Wavefront::new(planner, results)))));
    }
    for results in columns::programs(values) {
        kernels.push((home_of(&results), Kernel::Columns(Box::new(ColumnWork::new(planner, &results)))));
    }
    let on_points = values.records(planner.purpose).filter(|&(id, _)| values[id].axes != Axes::NONE);
    kernels.extend(on_points.map(|(id, column)| (homes.last, Kernel::Record(id, column))));
    kernels.extend(scalars.into_iter().map(|(home, scalars)| (home, Kernel::Scalars(scalars))));
    kernels.extend(groups.into_iter().map(|(home, group)| (home, Kernel::Group(Box::new(group)))));
    // The sort is stable, so groups and scalars follow the other kernels of their home.
    kernels.sort_by_key(|(home, _)| *home);
    kernels.into_iter().map(|(_, kernel)| kernel).collect()
}
