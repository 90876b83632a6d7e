//! What each launch of a plan does, in words and figures, for explanations and profiles.

use std::collections::BTreeMap;

use crate::graph::{AXIS_NAMES, Axes, Definition, Reducer};
use crate::host::{Launch, LaunchRole, Module};
use crate::plan::{Arrangement, Group, GroupLaunch, Job, Kernel, Plan, Shift, ValueId};

/// One kernel of an [`Explanation`](crate::Explanation).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct KernelReport {
    /// Its routine, and its name in the source.
    pub name: String,
    /// What it does, in words.
    pub role: String,
    /// As in [`Explanation::bytes_per_step`](crate::Explanation::bytes_per_step), for one launch.
    pub bytes: f64,
    /// As in [`Explanation::operations_per_step`](crate::Explanation::operations_per_step), for one launch.
    pub operations: f64,
    /// How far beyond a point it reads, along each axis.
    pub halo: [u64; 3],
    /// The points that each strip owns, if it has strips.
    pub strip: Option<[u64; 3]>,
    /// Its loops, which pass rows to each other.
    pub stages: usize,
    /// The tiles that cover what strips do not.
    pub tiles: usize,
}

/// Launches of one kind share a report.
pub(super) type LaunchKind = (usize, LaunchRole, bool, Option<Shift>);

pub(super) fn kind_of(launch: &Launch) -> LaunchKind {
    (launch.kernel, launch.role, launch.is_early, launch.direction)
}

/// What one launch does, for each kernel and role.
pub(super) fn report_kernels(
    label: &str,
    definition: &Definition,
    plan: &Plan,
    module: &Module,
) -> BTreeMap<LaunchKind, KernelReport> {
    let mut alike = BTreeMap::<_, (&Launch, usize)>::new();
    module.launches().for_each(|launch| alike.entry(kind_of(launch)).or_insert((launch, 0)).1 += 1);
    let report = |(launch, count): (&Launch, usize)| {
        let (kernel, values) = (&plan.kernels[launch.kernel], &plan.values);
        let name =
            format!("{label}/{}{}", module.functions[launch.function], if launch.is_early { "_early" } else { "" });
        let plain = |role: &str, bytes: f64| {
            let (name, role) = (name.clone(), role.to_owned());
            KernelReport { name, role, bytes, operations: 0.0, halo: [0; 3], strip: None, stages: 0, tiles: 0 }
        };
        match kernel {
            _ if launch.role == LaunchRole::Finish => plain("takes what the blocks put together", 0.0),
            _ if launch.role == LaunchRole::CompareHalos => plain("looks for halos that changed", 0.0),
            Kernel::Group(_) if launch.role == LaunchRole::Compact => plain("lists the tiles that are awake", 0.0),
            _ if launch.role == LaunchRole::Reset => plain("resets the count of tasks", 0.0),
            _ if launch.role == LaunchRole::Compact => plain("lists the live columns", 0.0),
            Kernel::Columns(work) => {
                let bytes = 8 * work.placements.scratch_words / work.width();
                let role = format!("runs columns, each with {bytes} bytes of scratch");
                KernelReport { operations: work.operations(), stages: 1, ..plain(&role, work.bytes(values)) }
            }
            Kernel::Scalars(_) => plain("scalars", 0.0),
            Kernel::Collapse(id) => plain("removes an axis", values.collapsed_bytes(*id)),
            Kernel::Gather(_) => plain("samples at points", 0.0),
            Kernel::Scatter(_) => plain("injects at points", 0.0),
            Kernel::Record(..) => plain("records points", 0.0),
            Kernel::Rearrange(rearranging) => {
                let verb = match (rearranging.arrangement, rearranging.is_undoing) {
                    (Arrangement::Structures, false) => "interleaves",
                    (Arrangement::Structures, true) => "separates",
                    (Arrangement::Skewed { .. }, false) => "skews",
                    (Arrangement::Skewed { .. }, true) => "unskews",
                };
                let (fields, area) = (&rearranging.pairs, rearranging.area);
                plain(
                    &format!("{verb} {}", fields.len()),
                    2.0 * fields.len() as f64 * values.bytes_in(fields[0].0, area),
                )
            }
            Kernel::Sweep(wavefront) => {
                let directions =
                    wavefront.schedule.directions.into_iter().zip(AXIS_NAMES).filter(|(sign, _)| *sign != 0);
                let directions: String =
                    directions.map(|(sign, name)| format!(" {}{name}", if sign > 0 { '+' } else { '-' })).collect();
                let launches = if count > 1 { format!(" in {count} launches") } else { String::new() };
                KernelReport {
                    operations: wavefront.operations() / count as f64,
                    strip: Some(wavefront.schedule.size.map(i64::cast_unsigned)),
                    stages: 1,
                    ..plain(&format!("sweeps{directions}{launches}"), wavefront.bytes(values) / count as f64)
                }
            }
            Kernel::Group(group) if launch.role == LaunchRole::Ghosts => {
                let fields = group.ghosts.iter().flat_map(|it| it.fields.iter().map(move |&field| (it, field)));
                let bytes = fields.map(|(ghosts, field)| ghosts.count() * values.format(field).element_bytes() as f64);
                plain("writes edge values", bytes.sum())
            }
            Kernel::Group(group) => {
                let strips = group.strips.as_ref();
                let is_alike = |it: &&GroupLaunch| {
                    it.is_early == launch.is_early
                        && it.direction == launch.direction
                        && it.job != Job::Compact
                        && (it.job == Job::Tiles) == (launch.role == LaunchRole::Tiles)
                };
                let share: f64 = group.launches.iter().filter(is_alike).map(|it| group.share_of(&it.tasks)).sum();
                let share = share / count as f64;
                KernelReport {
                    operations: share * group.operations,
                    halo: group.halo(),
                    strip: strips
                        .filter(|_| launch.role != LaunchRole::Tiles)
                        .map(|it| it.size.map(i64::cast_unsigned)),
                    stages: group.core().stages.list.len(),
                    tiles: if launch.role == LaunchRole::Strips || launch.is_early { 0 } else { group.tiles.count() },
                    ..plain(&role_of(group, definition, plan), share * group.bytes)
                }
            }
        }
    };
    alike.into_iter().map(|(key, launches)| (key, report(launches))).collect()
}

/// Such as "updates u, v; stores 2; reduces 1".
fn role_of(group: &Group, definition: &Definition, plan: &Plan) -> String {
    const MOST_NAMES: usize = 4;
    let name = |field: &ValueId| {
        let (state, _) = plan.purpose.stored(&plan.values.results).find(|it| plan.values.holder(it.1) == *field)?;
        Some(definition.states.get(state)?.name.as_str())
    };
    let targets = group.whole.body.sinks.iter().map(|sink| sink.target);
    let targets = targets.filter(|&target| plan.values.reducer(target) != Some(Reducer::Dirty));
    let (reduced, stored): (Vec<_>, Vec<_>) = targets.partition(|&id| plan.values[id].axes == Axes::NONE);
    let names: Vec<&str> = stored.iter().filter_map(name).collect();
    let listed = if names.len() > MOST_NAMES { format!("{} states", names.len()) } else { names.join(", ") };
    let counted = |verb: &str, count: usize| (count > 0).then(|| format!("{verb} {count}"));
    let outputs = [
        (!names.is_empty()).then(|| format!("updates {listed}")),
        counted("stores", stored.len() - names.len()),
        counted("reduces", reduced.len()),
    ];
    outputs.into_iter().flatten().collect::<Vec<_>>().join("; ")
}
