//! Routine + [`Target`] + [`Choices`] -> [`Plan`].
//!
//! `stepping` decides what a routine is. [`plan`] and `group` list the passes, and `README.md` says why they are legal.

mod ahead;
mod bands;
mod body;
mod choices;
mod columns;
mod cost;
mod effort;
mod expr;
mod footprint;
mod ghosts;
mod group;
mod grouping;
mod homes;
mod lattice;
mod layout;
mod loops;
mod narrowing;
mod overlap;
mod pipeline;
mod prefetch;
mod ranges;
mod regions;
mod rings;
mod sizes;
mod sleep;
mod slots;
mod stages;
mod stepping;
mod storage;
mod strips;
mod sweeps;
mod target;
mod tiles;
mod values;
mod variations;
mod view;
mod windows;

use std::collections::{BTreeMap, BTreeSet};

pub(crate) use bands::Bands;
pub(crate) use body::{Body, Member, MemberId, Role, Sink};
pub use choices::{Choices, Distribution, KPolicy, SweepLayout};
pub(crate) use columns::{ColumnWork, Form, Placement};
pub(crate) use expr::{Expr, ExprId};
pub(crate) use ghosts::Ghosts;
pub(crate) use group::Group;
pub(crate) use lattice::Lattice;
pub(crate) use layout::{Layout, ScalarLayout, lay_out};
pub(crate) use loops::{HiddenStates, Loop, Script};
pub(crate) use narrowing::narrow_integers;
pub(crate) use pipeline::Pipeline;
pub(crate) use prefetch::Prefetch;
pub(crate) use ranges::Resolved;
pub(crate) use stages::Stage;
pub(crate) use stepping::{Stepping, choose_stepping};
pub(crate) use storage::{Field, Storage, accumulator_words};
pub(crate) use strips::Strips;
pub(crate) use sweeps::{Arrangement, Channel, Rearranging, SKEW_PERIOD, Schedule, Wavefront, fuse_into_sweeps};
pub(crate) use target::{Dialect, Target};
pub(crate) use values::{Format, Kind, ValueId, Values};
pub(crate) use variations::VARIATIONS;
pub(crate) use view::View;

use self::grouping::Grouping;
use self::homes::{Home, Homes};
use crate::graph::{Axes, Bounds, Purpose, Routine};

pub(crate) const MAX_STEPS_PER_PASS: usize = 16;
/// Each takes two of a kernel's arguments.
const MAX_GATHERS: usize = 32;
const INLINE_COST: u32 = 5;
const RECOMPUTE_COST: u32 = 40;

#[derive(Debug)]
pub(crate) struct Plan {
    pub purpose: Purpose,
    pub values: Values,
    /// The points in a vector. If there are 32-bit types they fill a register, and other types take two.
    pub lanes: usize,
    /// In the order that they run. The last computes scalars.
    pub kernels: Vec<Kernel>,
    /// The first of them that must wait for the halos, in whole or in part.
    pub awaits_halos: usize,
    /// The one whose tasks can sleep, or why none can.
    pub sleeper: Result<usize, &'static str>,
    pub storage: Storage,
    seconds: f64,
}

#[derive(Debug)]
pub(crate) enum Kernel {
    /// One thread finishes reductions and computes scalars.
    Scalars(Vec<ValueId>),
    /// A reduction along one axis, or a slice: see [`Values::collapses`].
    Collapse(ValueId),
    Group(Box<Group>),
    /// Look-ups in one field, for one set of points.
    Gather(Vec<ValueId>),
    Scatter(ValueId),
    /// Copies a value on points into the records, this many words after the start of the first step's row.
    Record(ValueId, usize),
    Sweep(Box<Wavefront>),
    Rearrange(Rearranging),
    Columns(Box<ColumnWork>),
}

/// What the passes that schedule a routine's values share.
struct Planner<'a> {
    values: &'a Values,
    demand: Vec<Bounds>,
    target: &'a Target,
    choices: &'a Choices,
    /// As in [`Plan`].
    lanes: usize,
}

pub(crate) fn plan(
    routine: &Routine,
    view: View,
    target: &Target,
    choices: &Choices,
    scalars: &mut ScalarLayout,
) -> Plan {
    let may_sleep = routine.stirs().next().is_some() && choices.sleep != Some(false);
    let choices = &if may_sleep {
        sleep::drowsy(choices, target, routine.graph.shape.rank)
    } else {
        Choices { sleep: Some(false), ..choices.clone() }
    };
    let mut values = values::cut_into_values(routine, view, choices);
    let lanes = if target.has_vectors() && values.exprs.has_short_lanes() { 2 * target.lanes } else { target.lanes };
    let planner = Planner { values: &values, demand: values.demand(), target, choices, lanes };
    let Grouping { homes, groups } = grouping::choose_groups(&planner);
    let mut kernels = in_order(&planner, routine, &homes, groups.into_iter());
    let sleeper =
        if may_sleep { sleep::find_sleeper(&values, &routine.purpose, &kernels) } else { Err("it is turned off") };
    let spares =
        values.new_fields(&routine.purpose).filter(|_| sleeper.is_ok()).map(|(state, new)| (new, Field::Spare(state)));
    let twins = bands::update_in_place(&planner, &routine.purpose, &mut kernels);
    let reserved = twins.into_iter().map(|(state, new)| (new, Field::Twin(state))).chain(spares).collect();
    let demand = planner.demand;
    let mut kernels = sweeps::arrange(&mut values, kernels);
    let planner = Planner { values: &values, demand, target, choices, lanes };
    let (awaits_halos, waiting) = overlap::overlap(&planner, &routine.purpose, &mut kernels);
    let seconds = waiting + kernels.iter().map(|kernel| cost::kernel_seconds(&planner, kernel)).sum::<f64>();
    let storage = storage::assign_storage(&values, &kernels, &routine.purpose, reserved, scalars);
    Plan { purpose: routine.purpose.clone(), values, lanes, kernels, awaits_halos, sleeper, storage, seconds }
}

fn in_order(
    planner: &Planner,
    Routine { graph, purpose, .. }: &Routine,
    homes: &Homes,
    groups: impl Iterator<Item = (Home, Group)>,
) -> Vec<Kernel> {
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
    for nodes in graph.sweeps() {
        let is_result =
            |id: &ValueId| matches!(values[*id].kind, Kind::Swept { .. }) && nodes.contains(&values[*id].node);
        let results: Vec<ValueId> = values.ids().filter(is_result).collect();
        let home = results.iter().map(|id| homes.of[id.0]).min().expect("a sweep has a result");
        kernels.push((home, Kernel::Sweep(Box::new(Wavefront::new(planner, results)))));
    }
    for results in columns::programs(values) {
        let home = results.iter().map(|id| homes.of[id.0]).min().expect("a program has a result");
        kernels.push((home, Kernel::Columns(Box::new(ColumnWork::new(planner, &results)))));
    }
    let on_points = values.records(purpose).filter(|&(id, _)| values[id].axes != Axes::NONE);
    kernels.extend(on_points.map(|(id, column)| (homes.last, Kernel::Record(id, column))));
    kernels.extend(scalars.into_iter().map(|(home, scalars)| (home, Kernel::Scalars(scalars))));
    kernels.extend(groups.map(|(home, group)| (home, Kernel::Group(Box::new(group)))));
    // The sort is stable, so groups and scalars follow the other kernels of their home.
    kernels.sort_by_key(|(home, _)| *home);
    kernels.into_iter().map(|(_, kernel)| kernel).collect()
}

impl Plan {
    /// The buffers of fields that it uses.
    pub fn buffers(&self) -> BTreeMap<Field, Format> {
        self.storage.fields.iter().map(|(&id, &field)| (field, self.values.format(id))).collect()
    }

    /// Every box of a field that some kernel reads or writes.
    pub fn touched(&self) -> Vec<(Format, Bounds)> {
        let mut touched: Vec<_> = self.storage.fields.keys().map(|&id| (id, self.values[id].held)).collect();
        for group in self.groups() {
            let Group { whole: Pipeline { body, .. }, tiles, ghosts, .. } = group;
            touched.extend(body.sinks.iter().map(|sink| (sink.target, body.cover)));
            touched.extend(ghosts.iter().map(|ghosts| (ghosts.fields[0], ghosts.touched())));
            touched.extend(body.loads().map(|(member, field)| (field, tiles.touched[member.0])));
            let (Some(strips), Pipeline { body, stages, .. }) = (&group.strips, group.core()) else { continue };
            let margins = strips.read_margins(body, stages);
            let margins = body.loads().map(|(member, field)| (field, margins[member.0]));
            touched.extend(margins.filter(|(_, it)| !it.is_empty()).map(|(field, it)| (field, strips.area.grown(it))));
        }
        for wavefront in self.wavefronts() {
            touched.extend(
                wavefront.fields(&self.values).map(|id| (id, wavefront.touched(self.values[id].axes, self.lanes))),
            );
        }
        for work in self.column_work() {
            touched.extend(work.fields(&self.values).map(|id| (id, work.touched(&self.values, id))));
        }
        for kernel in &self.kernels {
            let Kernel::Rearrange(Rearranging { pairs, area, .. }) = kernel else { continue };
            touched.extend([(pairs[0].0, *area), (pairs[0].1, *area)]);
        }
        let formats = touched.into_iter().map(|(id, bounds)| (self.values.format(id), bounds));
        formats.filter(|(format, _)| format.axes != Axes::NONE).collect()
    }

    /// If it updates the state in place: how many rows must lie between a state and its new value.
    pub fn twin_distance(&self) -> Option<i64> {
        self.groups().find_map(|group| Some(group.bands.as_ref()?.distance))
    }

    pub fn wavefronts(&self) -> impl Iterator<Item = &Wavefront> {
        self.kernels
            .iter()
            .filter_map(|kernel| if let Kernel::Sweep(wavefront) = kernel { Some(&**wavefront) } else { None })
    }

    pub fn column_work(&self) -> impl Iterator<Item = &ColumnWork> {
        self.kernels.iter().filter_map(|kernel| if let Kernel::Columns(work) = kernel { Some(&**work) } else { None })
    }

    pub fn groups(&self) -> impl Iterator<Item = &Group> {
        self.kernels.iter().filter_map(|kernel| if let Kernel::Group(group) = kernel { Some(&**group) } else { None })
    }
}

impl Kernel {
    /// The fields that it reads from memory.
    pub fn loads(&self, values: &Values) -> Vec<ValueId> {
        let reads = |ids: &[ValueId]| -> BTreeSet<ValueId> {
            ids.iter().flat_map(|&id| &values[id].reads).map(|&(read, _)| read).collect()
        };
        let fields = |inputs: &[ValueId]| {
            Vec::from_iter(BTreeSet::from_iter(inputs.iter().copied().filter(|&id| values[id].axes != Axes::NONE)))
        };
        match self {
            Self::Scalars(_) => Vec::new(),
            Self::Group(group) => group.whole.body.loads().map(|(_, value)| value).collect(),
            Self::Collapse(id) => reads(&[*id]).into_iter().collect(),
            Self::Gather(ids) => reads(ids).into_iter().collect(),
            // Its source is the memory that it writes.
            Self::Scatter(id) => reads(&[*id]).into_iter().filter(|&read| values[read].axes.is_points()).collect(),
            Self::Record(id, _) => vec![*id],
            Self::Sweep(wavefront) => fields(&wavefront.inputs),
            Self::Columns(work) => fields(&work.inputs),
            Self::Rearrange(rearranging) => rearranging.copies().map(|(from, _)| from).collect(),
        }
    }

    /// The values that it finishes once the blocks have put their parts together.
    pub fn shared(&self, values: &Values) -> Vec<ValueId> {
        let finished = match self {
            Self::Scalars(ids) | Self::Gather(ids) => ids.as_slice(),
            Self::Collapse(id) => std::slice::from_ref(id),
            Self::Group(_) | Self::Scatter(_) | Self::Record(..) => &[],
            Self::Sweep(_) | Self::Rearrange(_) | Self::Columns(_) => &[],
        };
        finished.iter().copied().filter(|&id| values[id].is_shared).collect()
    }

    /// The fields that it has read at each point before it writes `stored` there, and reads nowhere else.
    pub fn may_overwrite(&self, values: &Values, stored: ValueId) -> Vec<ValueId> {
        match self {
            Self::Sweep(_) => self.loads(values),
            Self::Rearrange(rearranging) => {
                rearranging.copies().filter(|&(_, to)| to == stored).map(|(from, _)| from).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The fields that it writes.
    pub fn stores(&self, values: &Values) -> Vec<ValueId> {
        match self {
            Self::Scalars(_) | Self::Record(..) => Vec::new(),
            Self::Collapse(id) if values[*id].axes == Axes::NONE => Vec::new(),
            Self::Collapse(id) | Self::Scatter(id) => vec![*id],
            Self::Gather(ids) => ids.clone(),
            Self::Sweep(wavefront) => wavefront.outputs.clone(),
            Self::Columns(work) => work.outputs.iter().flatten().copied().collect(),
            Self::Rearrange(rearranging) => rearranging.copies().map(|(_, to)| to).collect(),
            Self::Group(group) => group
                .whole
                .body
                .sinks
                .iter()
                .map(|sink| sink.target)
                .filter(|&id| values[id].axes != Axes::NONE)
                .collect(),
        }
    }
}

#[cfg(test)]
mod tests;
