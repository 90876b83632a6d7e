//! Gives a kernel to whatever no group computes, and puts all kernels in the order of their keys.

use std::collections::BTreeMap;

use super::assignment::{Assignment, KernelKey};
use super::grouping::Grouping;
use super::{Collapse, ColumnPlan, Kernel, Planner, ValueId, ValueKind, Wavefront, collapse, columns};
use crate::graph::{Axes, Graph, Reducer};

/// Each takes up to three of a kernel's arguments.
const MAX_GATHERS: usize = 32;

pub(super) fn list_kernels(planner: &Planner, graph: &Graph, Grouping { assignment, groups }: Grouping) -> Vec<Kernel> {
    let (values, mut scalars) = (planner.values, BTreeMap::from([(assignment.last, Vec::new())]));
    let (mut kernels, mut gathers) = (Vec::new(), BTreeMap::<_, Vec<ValueId>>::new());
    let mut lines = Vec::new();
    for id in values.ids() {
        match (&values[id].kind, values[id].axes == Axes::NONE) {
            (ValueKind::Reduce { reducer: Reducer::Tree(_), .. }, _) => {
                kernels.push((assignment.kernel_of[id.0], Kernel::Tree(id)))
            }
            // Blocks must put their parts together in one order, and those pass through one buffer.
            (ValueKind::Reduce { .. }, false) if values[id].is_shared => {
                kernels.push((
                    assignment.kernel_of[id.0],
                    Kernel::Collapse(Box::new(Collapse::new(planner, &assignment, &[id]))),
                ));
            }
            (ValueKind::Reduce { .. }, false) => lines.push(id),
            (ValueKind::Formula(_) | ValueKind::Reduce { .. }, true) => {
                scalars.entry(assignment.kernel_of[id.0]).or_default().push(id)
            }
            (ValueKind::Scatter { .. }, _) => kernels.push((assignment.kernel_of[id.0], Kernel::Scatter(id))),
            (ValueKind::Gather { .. }, _) => {
                gathers
                    .entry((assignment.kernel_of[id.0], values[id].is_shared, values[id].extent.count()))
                    .or_default()
                    .push(id);
            }
            _ => {}
        }
    }
    for some in collapse::gather_alike(values, &assignment, &lines) {
        kernels.push((
            assignment.kernel_of[some[0].0],
            Kernel::Collapse(Box::new(Collapse::new(planner, &assignment, &some))),
        ));
    }
    for ((key, ..), gathers) in gathers {
        kernels.extend(gathers.chunks(MAX_GATHERS).map(|some| (key, Kernel::Gather(some.to_vec()))));
    }
    let key_of =
        |results: &[ValueId]| results.iter().map(|id| assignment.kernel_of[id.0]).min().expect("there is a result");
    for nodes in graph.sweeps() {
        let is_result =
            |id: &ValueId| matches!(values[*id].kind, ValueKind::Swept { .. }) && nodes.contains(&values[*id].node);
        let results: Vec<ValueId> = values.ids().filter(is_result).collect();
        kernels.push((key_of(&results), Kernel::Sweep(Box::new(Wavefront::new(planner, results)))));
    }
    for results in columns::programs(values) {
        kernels.push((key_of(&results), Kernel::Columns(Box::new(ColumnPlan::new(planner, &results)))));
    }
    let on_points = values.records(planner.purpose).filter(|&(id, _)| values[id].axes != Axes::NONE);
    let mut records = BTreeMap::<usize, Vec<_>>::new();
    on_points.for_each(|record| records.entry(values[record.0].extent.count()).or_default().push(record));
    let records = records.values().flat_map(|alike| alike.chunks(MAX_GATHERS));
    kernels.extend(records.map(|some| (assignment.last, Kernel::Record(some.to_vec()))));
    kernels.extend(scalars.into_iter().map(|(key, scalars)| (key, Kernel::Scalars(scalars))));
    kernels.extend(groups.into_iter().map(|(key, group)| (key, Kernel::Group(Box::new(group)))));
    // The sort is stable, so groups and scalars follow the other kernels of their key.
    kernels.sort_by_key(|(key, _)| *key);
    if !planner.in_place {
        fuse_collapses(planner, &assignment, &mut kernels);
    }
    kernels.into_iter().map(|(_, kernel)| kernel).collect()
}

/// Puts each collapse that can in the place of the group which gives it its terms.
fn fuse_collapses(planner: &Planner, assignment: &Assignment, kernels: &mut Vec<(KernelKey, Kernel)>) {
    let values = planner.values;
    let find = |kernels: &[(KernelKey, Kernel)], late: usize| {
        let Kernel::Collapse(collapse) = &kernels[late].1 else { return None };
        let ready = collapse.last_input(values, assignment)?;
        let can_fuse = |(key, kernel): &(KernelKey, Kernel)| {
            *key == ready && matches!(kernel, Kernel::Group(group) if collapse.can_fuse(planner, group))
        };
        Some((kernels[..late].iter().position(can_fuse)?, late))
    };
    while let Some((early, late)) = (0..kernels.len()).find_map(|late| find(kernels, late)) {
        let ((_, Kernel::Collapse(mut collapse)), (key, Kernel::Group(group))) =
            (kernels.remove(late), kernels.remove(early))
        else {
            unreachable!("they were found so")
        };
        let used = kernels.iter().flat_map(|(_, kernel)| [kernel.loads(values), kernel.stores(values)].concat());
        let wanted = used.map(|id| values.holder(id)).chain(values.results.iter().copied()).collect();
        collapse.fuse(planner.values, *group, &wanted);
        kernels.insert(early, (key, Kernel::Collapse(collapse)));
    }
}
