//! A finished model as plain data.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::{
    AXES, Binary, Bounds, Check, Domain, Graph, NodeId, Offset, Op, Pointwise, Reducer, Type, Unary, Word, reached_from,
};
use crate::Result;

/// The clock is ordinary scalar state, which every model has.
pub(crate) const STEP_STATE: usize = 0;
pub(crate) const TIME_STATE: usize = 1;

#[derive(Clone, Debug)]
pub(crate) struct State {
    pub name: String,
    pub node: NodeId,
    /// A state whose first values are `given` is its own initial value.
    pub initial: NodeId,
    pub given: Option<Given>,
    pub next: Option<NodeId>,
    /// Whether it may turn NaN or infinite.
    pub allows_non_finite: bool,
}

/// A state's first values, from the host.
#[derive(Clone, derive_more::Debug)]
pub(crate) enum Given {
    /// One for each of a set of points.
    Listed(#[debug(skip)] Arc<[Word]>),
    /// An element of the type for each point of the box.
    Elements(Type, Bounds, #[debug(skip)] Arc<Vec<u8>>),
    /// Each block asks only for the points that it owns.
    Function(#[debug(skip)] Arc<FillRow>),
}

/// Fills in the values of a row from a point on.
pub(crate) type FillRow = dyn Fn(Offset, &mut [Word]) + Send + Sync;

impl Given {
    /// Gives `words` its values in `bounds`, as a state of type `ty` holds them.
    pub fn fill(&self, bounds: Bounds, ty: Type, words: &mut [Word]) {
        for (start, row) in bounds.rows().zip(words.chunks_mut(bounds.length(0).max(1) as usize)) {
            match self {
                Self::Listed(listed) => row.copy_from_slice(&listed[start[0] as usize..][..row.len()]),
                Self::Elements(own, extent, all) => own.decode(&all[extent.position(start) * own.bytes()..], row),
                Self::Function(fill) => fill(start, row),
            }
            row.iter_mut().for_each(|word| *word = ty.nearest(*word));
        }
    }
}

/// Ranks need not agree on a function, since each asks it about other points.
impl Hash for Given {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        match self {
            Self::Listed(words) => words.hash(hasher),
            Self::Elements(.., elements) => elements.hash(hasher),
            Self::Function(_) => {}
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Parameter {
    pub name: String,
    pub ty: Type,
    pub value: Word,
}

#[derive(Clone, Debug)]
pub(crate) struct Named {
    pub name: String,
    pub node: NodeId,
}

#[derive(Clone, Debug)]
pub(crate) struct Output {
    pub name: String,
    pub node: NodeId,
    /// A scalar [failure](Check), if a check lies on the way to it.
    pub failure: Option<NodeId>,
}

/// What a model with a clock gains, so that the host can have it stop at a time. None of it is state, so digests are as
/// they would be without it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TimeLimit {
    /// The last parameter. A step whose new time reaches it is the last, and NaN is never reached.
    pub parameter: usize,
    /// The last record, if the model has stop conditions of its own. It says whether one of those held.
    pub own_stop: Option<usize>,
}

#[derive(Clone, Debug)]
pub(crate) struct Definition {
    pub graph: Graph,
    pub states: Vec<State>,
    pub parameters: Vec<Parameter>,
    pub outputs: Vec<Output>,
    pub records: Vec<Named>,
    pub checks: Vec<Check>,
    /// Whether a step passes every check.
    pub healthy: NodeId,
    /// The first [failure](Check) of a step, which is computed only if it is not healthy.
    pub step_failure: Option<NodeId>,
    /// The first failure among the initial values.
    pub start_failure: Option<NodeId>,
    /// Whether this step is the last.
    pub stop: NodeId,
    pub time_limit: Option<TimeLimit>,
    /// The number of steps after which every cycle starts again.
    pub cycle: usize,
    /// Along each axis, the coordinate of the low wall and the size of a cell.
    pub origins_and_spacings: [(f64, f64); AXES],
    pub units: BTreeMap<String, String>,
}

impl Definition {
    /// The same model in the graph that `rewrite` makes of the old one. That is given every node that the model names,
    /// and returns their counterparts.
    pub fn with_graph(
        mut self,
        rewrite: impl FnOnce(&Graph, &[NodeId]) -> Result<(Graph, Vec<NodeId>)>,
    ) -> Result<Self> {
        let old: Vec<NodeId> = self.roots_mut().map(|root| *root).collect();
        let (graph, new) = rewrite(&self.graph, &old)?;
        self.roots_mut().zip(new).for_each(|(root, new)| *root = new);
        Ok(Self { graph, ..self })
    }

    fn roots_mut(&mut self) -> impl Iterator<Item = &mut NodeId> {
        let states =
            self.states.iter_mut().flat_map(|it| [&mut it.node, &mut it.initial].into_iter().chain(&mut it.next));
        let outputs = self.outputs.iter_mut().flat_map(|it| [&mut it.node].into_iter().chain(&mut it.failure));
        let named = states.chain(outputs).chain(self.records.iter_mut().map(|record| &mut record.node));
        named.chain([&mut self.healthy, &mut self.stop]).chain(&mut self.step_failure).chain(&mut self.start_failure)
    }

    /// All that a step computes.
    pub fn step_roots(&self) -> Vec<NodeId> {
        let records = self.records.iter().map(|record| record.node);
        self.updates().map(|(_, next)| next).chain(records).chain([self.healthy, self.stop]).collect()
    }

    /// Whether each node may differ from one step to the next, if the host writes nothing.
    pub fn varies(&self) -> Vec<bool> {
        let cycles = self.graph.ids().filter(|&id| matches!(self.graph[id].op, Op::Cycle(_)));
        self.graph.descent(&Vec::from_iter(self.updates().map(|(state, _)| self.states[state].node).chain(cycles)))
    }

    /// Whether each node goes into the new value of some state that is no scalar.
    pub fn feeds_fields(&self) -> Vec<bool> {
        let fields = self.updates().map(|(_, next)| next).filter(|&next| self.graph[next].domain != Domain::SCALAR);
        self.graph.ancestry(&fields.collect::<Vec<_>>(), |id| self.graph[id].op.operands())
    }

    /// Whether a step's fields build on those of the step before. If not, every step does the same work afresh.
    pub fn feeds_back(&self) -> bool {
        let feeds_fields = self.feeds_fields();
        let fields = self.updates().map(|(state, _)| self.states[state].node);
        fields.filter(|&node| self.graph[node].domain != Domain::SCALAR).any(|node| feeds_fields[node.0])
    }

    /// Whether a sweep or a loop over the grid lets every point depend on every other.
    pub fn is_implicit(&self) -> bool {
        self.graph.holds(|op| matches!(op, Op::Sweep(..) | Op::Iterate(..)))
    }

    /// The states that are checked for NaN and infinity between steps.
    pub fn watched_states(&self) -> impl Iterator<Item = usize> {
        let is_required = self.required_finite();
        let can_turn = move |&(state, next): &(usize, NodeId)| {
            self.graph[next].ty.is_float() && !self.states[state].allows_non_finite && !is_required.contains(&next)
        };
        self.updates().filter(can_turn).map(|(state, _)| state)
    }

    /// The values whose size every step requires to be below something, as `is_finite` does.
    fn required_finite(&self) -> Vec<NodeId> {
        let graph = &self.graph;
        let tests = reached_from(&[self.healthy], |id| match &graph[id].op {
            op @ (Op::Pointwise(Pointwise::Binary(Binary::And), _) | Op::Reduce(_, Reducer::Min)) => op.operands(),
            _ => Vec::new(),
        });
        let operand = |id: NodeId, wanted: Pointwise| match &graph[id].op {
            Op::Pointwise(op, operands) if *op == wanted => Some(operands[0]),
            _ => None,
        };
        let sizes = tests.into_iter().filter_map(|test| operand(test, Pointwise::Binary(Binary::Less)));
        sizes.filter_map(|size| operand(size, Pointwise::Unary(Unary::Abs))).collect()
    }

    /// Whether a NaN in a field may lead to a finite value that is wrong, as it does through a comparison.
    pub fn may_hide_nan(&self) -> bool {
        let fields = self.updates().map(|(state, _)| self.states[state].node);
        let fields: Vec<NodeId> = fields.filter(|&node| self.graph[node].domain != Domain::SCALAR).collect();
        let (graph, varies) = (&self.graph, self.graph.descent(&fields));
        graph.ids().filter(|id| varies[id.0]).any(|id| match &graph[id].op {
            Op::Pointwise(op, operands) if graph[operands[0]].ty.is_float() => {
                let chooses =
                    matches!(op, Pointwise::Binary(Binary::Min | Binary::Max) | Pointwise::Unary(Unary::Exponent));
                chooses || !graph[id].ty.is_float()
            }
            op => op.body().is_some(),
        })
    }

    /// Those that the model itself declared.
    pub fn own_parameters(&self) -> &[Parameter] {
        &self.parameters[..self.time_limit.map_or(self.parameters.len(), |limit| limit.parameter)]
    }

    /// Those that the model itself declared.
    pub fn own_records(&self) -> &[Named] {
        &self.records[..self.time_limit.and_then(|limit| limit.own_stop).unwrap_or(self.records.len())]
    }

    /// The words that a step records.
    pub fn record_words(&self) -> usize {
        self.records.iter().map(|record| self.graph.extent(record.node).count()).sum()
    }

    /// The states that a step changes, each with its new value.
    pub fn updates(&self) -> impl Iterator<Item = (usize, NodeId)> {
        self.states.iter().enumerate().filter_map(|(index, state)| Some((index, state.next?)))
    }
}

/// What a value that ends at its extent is called.
pub(crate) fn describe_stored(op: &Op, states: &[State]) -> String {
    let words = match op {
        Op::State(state) => return format!("`{}`", states.get(*state).map_or("a hidden state", |state| &state.name)),
        Op::Reduce(..) => "a reduction",
        Op::Slice(..) => "a slice",
        Op::Scatter(..) => "the result of `inject`",
        Op::Sweep(..) => "the result of `sweep`",
        Op::Iterate(..) => "the result of `iterate`",
        Op::Columns(..) => "the result of `columns`",
        _ => "a value that `iterate` reads",
    };
    words.to_owned()
}
