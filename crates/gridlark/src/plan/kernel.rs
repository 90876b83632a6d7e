//! The kinds of kernel, and the memory that each uses.

use std::collections::BTreeSet;

use super::{Arrangement, Collapse, ColumnPlan, Group, Target, ValueId, Values, Wavefront};
use crate::graph::{Axes, Bounds};

#[derive(Debug)]
pub(crate) enum Kernel {
    /// One thread finishes reductions and computes scalars.
    Scalars(Vec<ValueId>),
    Collapse(Box<Collapse>),
    /// A reduction in a fixed order, which finds its terms in memory.
    Tree(ValueId),
    Group(Box<Group>),
    /// Look-ups for sets of points of one size.
    Gather(Vec<ValueId>),
    Scatter(ValueId),
    /// Copies values on sets of points of one size into the records, each so many words after the first step's row starts.
    Record(Vec<(ValueId, usize)>),
    Sweep(Box<Wavefront>),
    Rearrange(Rearranging),
    Columns(Box<ColumnPlan>),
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
            Self::Group(group) => {
                group.whole.body.loads().map(|(_, value)| value).chain(group.whole.body.amounts()).collect()
            }
            Self::Collapse(collapse) => collapse.loads(values),
            Self::Tree(id) => reads(&[*id]).into_iter().collect(),
            Self::Gather(ids) => reads(ids).into_iter().collect(),
            // Its source is the memory that it writes.
            Self::Scatter(id) => reads(&[*id]).into_iter().filter(|&read| values[read].axes.is_points()).collect(),
            Self::Record(records) => fields(&Vec::from_iter(records.iter().map(|&(id, _)| id))),
            Self::Sweep(wavefront) => fields(&wavefront.inputs),
            Self::Columns(work) => fields(&work.inputs),
            Self::Rearrange(rearranging) => rearranging.copies().map(|(from, _)| from).collect(),
        }
    }

    /// What it loads and stores, if it touches each point of its fields once. Work on sets of points is left out.
    pub fn bytes(&self, values: &Values) -> f64 {
        match self {
            Self::Group(group) => group.bytes,
            Self::Sweep(wavefront) => wavefront.bytes(values),
            Self::Columns(columns) => columns.bytes(values),
            Self::Collapse(collapse) => collapse.bytes(values),
            Self::Tree(id) => values.collapsed_bytes(*id),
            Self::Rearrange(it) => 2.0 * it.pairs.len() as f64 * values.bytes_in(it.pairs[0].0, it.area),
            Self::Scalars(_) | Self::Gather(_) | Self::Scatter(_) | Self::Record(..) => 0.0,
        }
    }

    /// As the cost model has it.
    pub(super) fn seconds(&self, values: &Values, target: &Target) -> f64 {
        match self {
            Self::Group(group) => group.seconds,
            Self::Collapse(collapse) => collapse.seconds(values, target),
            _ => target.rates.lone_launch_seconds + self.bytes(values) / target.bytes_per_second(),
        }
    }

    /// The values that it finishes once the blocks have put their parts together.
    pub fn shared(&self, values: &Values) -> Vec<ValueId> {
        let finished = match self {
            Self::Scalars(ids) | Self::Gather(ids) => ids.as_slice(),
            Self::Collapse(collapse) => &collapse.reductions,
            Self::Tree(id) => std::slice::from_ref(id),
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
            Self::Collapse(collapse) => [&collapse.stores[..], &collapse.reductions].concat(),
            Self::Tree(id) if values[*id].axes == Axes::NONE => Vec::new(),
            Self::Tree(id) | Self::Scatter(id) => vec![*id],
            Self::Gather(ids) => ids.clone(),
            Self::Sweep(wavefront) => wavefront.outputs.clone(),
            Self::Columns(work) => work.outputs.iter().flatten().copied().collect(),
            Self::Rearrange(rearranging) => rearranging.copies().map(|(_, to)| to).collect(),
            Self::Group(group) => {
                let targets = group.whole.body.sinks.iter().map(|sink| sink.target);
                targets.filter(|&id| values[id].axes != Axes::NONE).collect()
            }
        }
    }
}
