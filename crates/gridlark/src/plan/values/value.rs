//! The values of a routine, and what is known of each.

use std::collections::BTreeSet;
use std::ops::Index;
use std::sync::Arc;

use super::expr::{ExprId, Exprs, ValueId};
use super::points::{Injection, PointIndex};
use super::regions::ResultGroup;
use crate::graph::{Axes, Bounds, Columns, EdgeRule, NodeId, Offset, Purpose, Reducer, Shape, Sweep, Type};
use crate::plan::layout::{Arrangement, Format};
use crate::plan::view::View;

/// A simpler expression that equals another at the points `within`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Resolved {
    pub expr: ExprId,
    pub within: Bounds,
}

#[derive(Debug)]
pub(crate) struct Value {
    pub kind: ValueKind,
    pub ty: Type,
    pub axes: Axes,
    /// As [`View::extent`] gives it. All boxes are in the block's indices.
    pub extent: Bounds,
    pub owned: Bounds,
    /// The points that a state, a reduction or a scatter has in memory. For any other value, those that are owned.
    pub held: Bounds,
    /// No result depends on its points outside this, which is narrow for an arm of a select on an index range.
    pub useful: Bounds,
    /// The box on which it is needed. Along a periodic axis that is one whole period.
    pub demand: Bounds,
    pub node: NodeId,
    /// Whether blocks must put their parts of it together.
    pub is_shared: bool,
    pub reads: Vec<(ValueId, Offset)>,
    /// Only the results of regions have one.
    pub result_group: Option<ResultGroup>,
    /// Only a formula can have one, which is added to its result.
    pub injection: Option<Injection>,
}

#[derive(Debug)]
pub(crate) enum ValueKind {
    State(usize),
    Parameter(usize),
    /// Along one axis, as in [`View`].
    Origin(usize),
    Formula(ExprId),
    Edges {
        source: ValueId,
        rules: Vec<EdgeRule<ValueId>>,
    },
    /// Combines the points `over` along the axes that this value lacks. A slice is the maximum of one point.
    Reduce {
        source: ValueId,
        reducer: Reducer,
        over: Bounds,
        /// The size of an accumulator.
        words: usize,
    },
    /// Each `position` counts through the global points `over`, of which the block looks up those `within` its part.
    /// If the source is a sample, it has been looked up already, and only the blocks' parts are left to put together.
    Gather {
        source: ValueId,
        over: Bounds,
        within: Bounds,
        position: ValueId,
    },
    /// The formula `source` at one corner of each point of an index. The task that computes it there hands it over.
    Sample {
        source: ValueId,
        index: usize,
        corner: usize,
    },
    /// Adds amounts at positions, in the memory of `source`, which nothing else reads.
    Scatter {
        source: ValueId,
        over: Bounds,
        shares: Vec<[ValueId; 2]>,
    },
    /// One result of a sweep. Its inputs are in memory.
    Swept {
        sweep: Arc<Sweep>,
        result: usize,
        inputs: Vec<ValueId>,
    },
    /// One result of a column program. Its inputs are in memory.
    Columns {
        program: Arc<Columns>,
        result: usize,
        inputs: Vec<ValueId>,
    },
    /// A copy of a field for sweeps, which is made once kernels are known. It is one of `width` in the memory of `holder`.
    Arranged {
        holder: ValueId,
        place: usize,
        width: usize,
    },
}

impl ValueKind {
    /// Whether it needs the whole of what it reads before it can give a point.
    pub fn is_nonlocal(&self) -> bool {
        matches!(
            self,
            Self::Reduce { .. }
                | Self::Gather { .. }
                | Self::Sample { .. }
                | Self::Scatter { .. }
                | Self::Swept { .. }
                | Self::Columns { .. }
        )
    }
}

#[derive(Debug)]
pub(crate) struct Values {
    pub view: View,
    /// As the block sees it.
    pub shape: Shape,
    pub exprs: Exprs,
    /// Each has memory of its own. A field that a step hands from one state to another keeps the memory it has,
    /// unless tiles may sleep.
    pub results: Vec<ValueId>,
    /// The new fields and the reductions that can be left as they are wherever no dirty flag is near.
    pub sleeping: BTreeSet<ValueId>,
    pub point_indices: Vec<PointIndex>,
    pub(super) list: Vec<Value>,
    /// For each formula.
    pub(super) resolved: Vec<Option<Resolved>>,
}

impl Values {
    pub fn len(&self) -> usize {
        self.list.len()
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = ValueId> + use<> {
        (0..self.len()).map(ValueId)
    }

    /// The axis that workers walk along.
    pub fn walk(&self) -> usize {
        self.shape.walk()
    }

    /// What a formula comes to away from the walls.
    pub fn resolved(&self, id: ValueId) -> Resolved {
        self.resolved[id.0].expect("it is a formula")
    }

    /// What it costs to compute a point of `id` from the values that it reads.
    pub fn cost(&self, id: ValueId) -> u32 {
        if let ValueKind::Formula(expr) = self[id].kind { self.exprs.cost(expr) } else { 0 }
    }

    /// What each value costs away from the walls, where some are not needed at all.
    pub fn resolved_costs(&self) -> Vec<u32> {
        let (mut is_needed, mut costs) = (vec![false; self.len()], vec![0; self.len()]);
        self.results.iter().for_each(|result| is_needed[result.0] = true);
        for id in self.ids().rev() {
            let reads = match self.resolved[id.0] {
                _ if !is_needed[id.0] => continue,
                Some(Resolved { expr, .. }) => {
                    costs[id.0] = self.exprs.cost(expr);
                    &self.exprs.reads(expr)
                }
                None => &self[id].reads,
            };
            reads.iter().for_each(|(read, _)| is_needed[read.0] = true);
        }
        costs
    }

    /// How a value is reduced, if it is.
    pub fn reducer(&self, id: ValueId) -> Option<Reducer> {
        if let ValueKind::Reduce { reducer, .. } = self[id].kind { Some(reducer) } else { None }
    }

    /// What a value is wherever no edge rule applies.
    pub fn without_rules(&self, id: ValueId) -> ValueId {
        if let ValueKind::Edges { source, .. } = self[id].kind { self.without_rules(source) } else { id }
    }

    /// Those of a step that sleeps.
    pub fn dirty_flags(&self) -> impl Iterator<Item = ValueId> {
        self.sleeping.iter().copied().filter(|&id| self.reducer(id) == Some(Reducer::Dirty))
    }

    /// Whether it is a reduction along one axis, a slice or a tree. Any other is a sink of a group.
    pub fn collapses(&self, id: ValueId) -> bool {
        self.reducer(id).is_some_and(|reducer| self[id].axes != Axes::NONE || matches!(reducer, Reducer::Tree(_)))
    }

    /// The states that fill the grid and that steps update, each with its new value.
    pub fn new_fields<'a>(&'a self, purpose: &'a Purpose) -> impl Iterator<Item = (usize, ValueId)> + 'a {
        let results = purpose.stored(&self.results).filter(|_| purpose.is_steps());
        results.filter(|&(_, new)| self.shape.is_filled_by(self[new].axes))
    }

    /// The results that steps record, each with the number of recorded words before it.
    pub fn records(&self, purpose: &Purpose) -> impl Iterator<Item = (ValueId, usize)> {
        purpose
            .step_results(&self.results)
            .map_or(&[][..], |step| step.records)
            .iter()
            .scan(0, |column, &id| Some((id, std::mem::replace(column, *column + self[id].extent.count()))))
    }

    /// The value whose memory `id` lies in.
    pub fn holder(&self, id: ValueId) -> ValueId {
        if let ValueKind::Scatter { source: holder, .. } | ValueKind::Arranged { holder, .. } = self[id].kind {
            holder
        } else {
            id
        }
    }

    pub fn format(&self, id: ValueId) -> Format {
        let width = if let ValueKind::Arranged { width, .. } = self[id].kind { width } else { 1 };
        Format { width, ..Format::new(self[id].axes, self[id].ty) }
    }

    /// One for each of `fields`, which have one format.
    pub fn arranged_copies(&mut self, fields: &[ValueId], arrangement: Arrangement) -> Vec<ValueId> {
        let (first, width) = (self.len(), if arrangement == Arrangement::Structures { fields.len() } else { 1 });
        for (number, &field) in fields.iter().enumerate() {
            let kind =
                ValueKind::Arranged { holder: ValueId(first + number / width * width), place: number % width, width };
            self.list.push(Value { kind, reads: Vec::new(), held: self[field].owned, injection: None, ..self[field] });
            self.resolved.push(None);
        }
        self.ids().skip(first).collect()
    }

    /// The memory that the owned points of `id` take.
    pub fn bytes(&self, id: ValueId) -> f64 {
        self.bytes_in(id, self[id].owned)
    }

    pub fn bytes_in(&self, id: ValueId, bounds: Bounds) -> f64 {
        bounds.wide_count() as f64 * self[id].ty.bytes() as f64
    }

    /// The memory that a reduction or a slice reads and writes.
    pub fn collapsed_bytes(&self, id: ValueId) -> f64 {
        let ValueKind::Reduce { source, over, .. } = self[id].kind else { return 0.0 };
        self.bytes(id) + self.bytes_in(source, over)
    }
}

impl Index<ValueId> for Values {
    type Output = Value;

    fn index(&self, id: ValueId) -> &Value {
        &self.list[id.0]
    }
}
