//! What each launch of a plan does, in words and figures, for explanations and profiles.

use std::collections::BTreeMap;

use itertools::Itertools;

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
    /// Those of them that work on 32 bits or fewer. Sweeps and column programs count none.
    pub narrow_operations: f64,
    /// How far beyond a point it reads, along each axis.
    pub halo: [u64; 3],
    /// The points that each strip owns, or each tile that is kept in registers.
    pub strip: Option<[u64; 3]>,
    /// Its loops, which pass rows to each other.
    pub stages: usize,
    /// The tiles that cover what strips do not.
    pub tiles: usize,
}

/// Those of one routine. Launches that differ only in their tasks share one.
pub(super) struct Reports(BTreeMap<LaunchKind, KernelReport>);

type LaunchKind = (usize, LaunchRole, bool, Option<Shift>);

fn kind_of(launch: &Launch) -> LaunchKind {
    (launch.kernel, launch.role, launch.is_early, launch.direction)
}

impl Reports {
    pub fn new(routine: &str, definition: &Definition, plan: &Plan, module: &Module) -> Self {
        let mut kinds = BTreeMap::new();
        module.launches().for_each(|launch| kinds.entry(kind_of(launch)).or_insert((launch, 0)).1 += 1);
        let report = |(kind, (launch, count)): (_, (&Launch, _))| {
            let early = if launch.is_early { "_early" } else { "" };
            let name = format!("{routine}/{}{early}", module.functions[launch.function]);
            (kind, KernelReport { name, ..describe(launch, count, definition, plan) })
        };
        Self(kinds.into_iter().map(report).collect())
    }

    pub fn of(&self, launch: &Launch) -> &KernelReport {
        &self.0[&kind_of(launch)]
    }
}

/// All but the name of a launch, which is one of `count` that share their work evenly.
fn describe(launch: &Launch, count: usize, definition: &Definition, plan: &Plan) -> KernelReport {
    let plain = |role: &str, bytes: f64| {
        let (name, role) = (String::new(), role.to_owned());
        KernelReport {
            name,
            role,
            bytes,
            operations: 0.0,
            narrow_operations: 0.0,
            halo: [0; 3],
            strip: None,
            stages: 0,
            tiles: 0,
        }
    };
    let values = &plan.values;
    match (launch.role, &plan.kernels[launch.kernel]) {
        (LaunchRole::Finish, _) => plain("takes what the blocks put together", 0.0),
        (LaunchRole::CompareHalos, _) => plain("looks for halos that changed", 0.0),
        (LaunchRole::Compact, Kernel::Group(_)) => plain("lists the tiles that are awake", 0.0),
        (LaunchRole::Compact, _) => plain("lists the live columns", 0.0),
        (LaunchRole::Reset, _) => plain("resets the count of tasks", 0.0),
        (_, Kernel::Scalars(_)) => plain("scalars", 0.0),
        (LaunchRole::Ghosts, Kernel::Collapse(_)) => plain("writes edge values", 0.0),
        (LaunchRole::Redo, _) => plain("adds again the sums that are in doubt", 0.0),
        (_, Kernel::Collapse(collapse)) => {
            let role = format!("removes an axis from {}", collapse.reductions.len());
            KernelReport { operations: collapse.operations, ..plain(&role, collapse.bytes(values)) }
        }
        (_, Kernel::Tree(id)) => plain("removes an axis", values.collapsed_bytes(*id)),
        (_, Kernel::Gather(_)) => plain("samples at points", 0.0),
        (_, Kernel::Scatter(_)) => plain("injects at points", 0.0),
        (_, Kernel::Record(..)) => plain("records points", 0.0),
        (_, Kernel::Columns(work)) => {
            let bytes = 8 * work.placements.scratch_words / work.width();
            let role = format!("runs columns, each with {bytes} bytes of scratch");
            KernelReport { operations: work.operations(), stages: 1, ..plain(&role, work.bytes(values)) }
        }
        (_, Kernel::Rearrange(copy)) => {
            let verb = match (copy.arrangement, copy.is_undoing) {
                (Arrangement::Structures, false) => "interleaves",
                (Arrangement::Structures, true) => "separates",
                (Arrangement::Skewed { .. }, false) => "skews",
                (Arrangement::Skewed { .. }, true) => "unskews",
            };
            let fields = copy.pairs.len();
            plain(&format!("{verb} {fields}"), 2.0 * fields as f64 * values.bytes_in(copy.pairs[0].0, copy.area))
        }
        (_, Kernel::Sweep(wavefront)) => {
            let directions = wavefront.schedule.directions.into_iter().zip(AXIS_NAMES).filter(|(sign, _)| *sign != 0);
            let directions =
                directions.map(|(sign, name)| format!(" {}{name}", if sign > 0 { '+' } else { '-' })).join("");
            let launches = if count > 1 { format!(" in {count} launches") } else { String::new() };
            KernelReport {
                operations: wavefront.operations() / count as f64,
                strip: Some(wavefront.schedule.size.map(i64::cast_unsigned)),
                stages: 1,
                ..plain(&format!("sweeps{directions}{launches}"), wavefront.bytes(values) / count as f64)
            }
        }
        (LaunchRole::Ghosts, Kernel::Group(group)) => {
            let fields = group.ghosts.iter().flat_map(|it| it.fields.iter().map(move |&field| (it, field)));
            let bytes = fields.map(|(ghosts, field)| ghosts.count() * values.format(field).element_bytes() as f64);
            plain("writes edge values", bytes.sum())
        }
        (role, Kernel::Group(group)) => {
            let is_alike = |it: &&GroupLaunch| {
                (it.is_early, it.direction) == (launch.is_early, launch.direction)
                    && !matches!(it.job, Job::Compact | Job::Ghosts)
                    && (it.job == Job::Tiles) == (role == LaunchRole::Tiles)
            };
            let shares = group.launches.iter().filter(is_alike).map(|it| group.share_of(&it.tasks));
            let share = shares.sum::<f64>() / count as f64;
            let strips = group.strips.as_ref().filter(|_| role != LaunchRole::Tiles);
            KernelReport {
                operations: share * group.operations,
                narrow_operations: share * group.narrow_operations,
                halo: group.halo(),
                strip: strips
                    .map(|it| it.size)
                    .or(group.register_tiles.as_ref().map(|it| it.size))
                    .map(|size| size.map(i64::cast_unsigned)),
                stages: group.core().stages.list.len(),
                tiles: if role == LaunchRole::Strips || launch.is_early { 0 } else { group.tiles.count() },
                ..plain(&role_of(group, definition, plan), share * group.bytes)
            }
        }
    }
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
    outputs.into_iter().flatten().join("; ")
}
