//! Routine + [`Target`] + [`Choices`] -> [`Plan`].
//!
//! [`plan`] and `group` list the passes, and `README.md` says why they are legal.

mod body;
mod choices;
mod expr;
mod footprint;
mod group;
mod homes;
mod layout;
mod prefetch;
mod slots;
mod stages;
mod storage;
mod strips;
mod target;
mod tiles;
mod values;
mod windows;

use std::collections::BTreeMap;

pub(crate) use body::{Body, MemberId, Role};
pub use choices::Choices;
pub(crate) use expr::{Expr, ExprId};
pub(crate) use group::Group;
pub(crate) use layout::{Layout, ScalarLayout, lay_out};
pub(crate) use stages::Stage;
pub(crate) use storage::{Field, Storage, accumulator_words};
pub(crate) use strips::Strips;
pub(crate) use target::{Dialect, Target};
pub(crate) use values::{Kind, ValueId, Values};

use self::homes::{Home, Homes};
use crate::graph::{Axes, Bounds, Routine};

const INLINE_COST: u32 = 5;
const RECOMPUTE_COST: u32 = 40;
/// A CPU keeps a whole step's rings in its cache. A GPU runs out of registers sooner.
const CPU_GROUP_COST: u32 = 4000;
const GPU_GROUP_COST: u32 = 700;

/// What becomes of a routine's results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// They are the states, in order.
    Start,
    /// They are those of [`Definition::step`](crate::graph::Definition::step).
    Step,
    Query,
}

#[derive(Debug)]
pub(crate) struct Plan {
    pub values: Values,
    /// In the order that they run. The last computes scalars.
    pub kernels: Vec<Kernel>,
    pub storage: Storage,
}

#[derive(Debug)]
pub(crate) enum Kernel {
    /// One thread finishes reductions and computes scalars.
    Scalars(Vec<ValueId>),
    /// A reduction along one axis, or a slice, whose result is a field.
    Collapse(ValueId),
    Group(Box<Group>),
}

pub(crate) fn plan(
    routine: &Routine,
    purpose: Purpose,
    target: &Target,
    choices: &Choices,
    scalars: &mut ScalarLayout,
) -> Plan {
    let values = values::cut_into_values(routine, choices.inline_cost.unwrap_or(INLINE_COST));
    let default_cost = if target.dialect == Dialect::C { CPU_GROUP_COST } else { GPU_GROUP_COST };
    let mut group_cost = choices.group_cost.unwrap_or(default_cost);
    let (homes, groups) = loop {
        let homes = homes::assign_homes(&values, group_cost, choices.recompute_cost.unwrap_or(RECOMPUTE_COST));
        let bodies = body::gather_bodies(&values, &homes).into_iter();
        let groups: Vec<_> = bodies.map(|(home, body)| (home, Group::new(&values, body, target, choices))).collect();
        if group_cost == 0 || groups.iter().all(|(_, group)| group.suits(target, choices)) {
            break (homes, groups);
        }
        group_cost = (u64::from(group_cost) * 3 / 4) as u32;
    };
    let kernels = in_order(&values, &homes, groups.into_iter());
    let storage = storage::assign_storage(&values, &kernels, purpose, scalars);
    Plan { values, kernels, storage }
}

fn in_order(values: &Values, homes: &Homes, groups: impl Iterator<Item = (Home, Group)>) -> Vec<Kernel> {
    let mut scalars = BTreeMap::from([(homes.last, Vec::new())]);
    let mut kernels = Vec::new();
    for id in values.ids() {
        match (&values[id].kind, values[id].axes == Axes::NONE) {
            (Kind::Formula(_) | Kind::Reduce { .. }, true) => scalars.entry(homes.of[id.0]).or_default().push(id),
            (Kind::Reduce { .. }, false) => kernels.push((homes.of[id.0], Kernel::Collapse(id))),
            _ => {}
        }
    }
    kernels.extend(scalars.into_iter().map(|(home, scalars)| (home, Kernel::Scalars(scalars))));
    kernels.extend(groups.map(|(home, group)| (home, Kernel::Group(Box::new(group)))));
    // The sort is stable, so a collapse precedes the group that shares its home.
    kernels.sort_by_key(|(home, _)| *home);
    kernels.into_iter().map(|(_, kernel)| kernel).collect()
}

impl Plan {
    /// Every box of a field that some kernel reads or writes.
    pub fn touched(&self) -> Vec<(Axes, Bounds)> {
        let values = &self.values;
        let mut touched = Vec::new();
        for kernel in &self.kernels {
            match kernel {
                Kernel::Scalars(_) => {}
                Kernel::Collapse(id) => touched.push((values[*id].axes, values[*id].extent)),
                Kernel::Group(group) => {
                    touched.push((group.body.axes, group.body.cover));
                    for (member, value) in group.body.loads() {
                        let by_strips = group.strips.as_ref().map_or(Bounds::EMPTY, |strips| strips.touched[member.0]);
                        touched.push((values[value].axes, by_strips.hull(group.tiles.touched[member.0])));
                    }
                }
            }
        }
        touched
    }
}

impl Kernel {
    /// The fields that it reads from memory.
    pub fn loads(&self, values: &Values) -> Vec<ValueId> {
        match self {
            Self::Scalars(_) => Vec::new(),
            Self::Collapse(id) => vec![values[*id].reads[0].0],
            Self::Group(group) => group.body.loads().map(|(_, value)| value).collect(),
        }
    }

    /// The fields that it writes.
    pub fn stores(&self, values: &Values) -> Vec<ValueId> {
        match self {
            Self::Scalars(_) => Vec::new(),
            Self::Collapse(id) => vec![*id],
            Self::Group(group) => {
                group.body.sinks.iter().map(|sink| sink.target).filter(|&id| values[id].axes != Axes::NONE).collect()
            }
        }
    }
}

#[cfg(test)]
mod tests;
