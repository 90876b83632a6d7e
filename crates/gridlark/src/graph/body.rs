//! The one form of a sub-program. Branches, loops, sweeps, iterations and column programs differ only in the operation
//! that runs their body.
//!
//! A graph has one node for each result of a body, and those nodes together are one *run* of it. Anything that descends
//! into bodies must do so once a run, not once a result, or its time would be exponential in their depth.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash, Hasher};

use itertools::Itertools;

use super::{Body, Graph, Node, NodeId, Op, Routine, Substitute, Type, copy};

impl Body {
    pub fn new(graph: Graph, results: Vec<NodeId>, condition: Option<NodeId>) -> Self {
        let hasher = BuildHasherDefault::<DefaultHasher>::default();
        let digest = [0, 1].map(|half: u8| hasher.hash_one((half, &graph.nodes, &results, condition)));
        Self { runs: graph.runs(), digest, graph, results, condition }
    }

    /// The runs of other bodies that it holds directly, each as the nodes of its results.
    pub fn runs(&self) -> &[Vec<NodeId>] {
        &self.runs
    }

    /// It and every body within it, once for each run.
    pub fn with_nested(&self) -> Vec<&Self> {
        let nested = self.runs.iter().filter_map(|run| self[run[0]].op.body());
        [self].into_iter().chain(nested.flat_map(Self::with_nested)).collect()
    }

    /// Whether some node of it, or of a body within, has this type.
    pub fn holds(&self, ty: Type) -> bool {
        self.with_nested().iter().any(|body| body.graph.nodes.iter().any(|node| node.ty == ty))
    }

    /// Copies what `roots` need of it into `graph`, where the `arguments` lie.
    pub fn inline(&self, roots: &[NodeId], graph: &mut Graph, arguments: &[NodeId]) -> Vec<NodeId> {
        copy(&self.graph, graph, roots, |id| self[id].op.argument().map(|it| Substitute::Copied(arguments[it])))
    }

    /// The condition of an iteration and its next values, as routines whose state `k` is argument `k`.
    pub fn routines(&self) -> [Routine; 2] {
        let as_state = |id: NodeId| self[id].op.argument().map(|argument| Substitute::New(Op::State(argument)));
        [self.condition.as_slice(), &self.results].map(|roots| self.graph.query(roots, as_state))
    }
}

impl Graph {
    /// The results of each run of a body, in the order of their first nodes.
    pub fn runs(&self) -> Vec<Vec<NodeId>> {
        // Nothing but its domain gives a sweep its extent.
        let run_of = |id: &NodeId| {
            let Node { op, domain, .. } = &self[*id];
            (op.as_result(0, op.operands()), matches!(op, Op::Sweep(..)).then_some(domain))
        };
        let results = self.ids().filter(|&id| self[id].op.body().is_some());
        results.into_group_map_by(run_of).into_values().sorted().collect()
    }

    /// The results of each sweep.
    pub fn sweeps(&self) -> Vec<Vec<NodeId>> {
        self.runs().into_iter().filter(|run| matches!(self[run[0]].op, Op::Sweep(..))).collect()
    }

    /// The [routines](Body::routines) of each iteration that it holds directly.
    pub fn iteration_routines(&self) -> Vec<Routine> {
        let iterations = self.runs().into_iter().map(|run| &self[run[0]].op).filter(|op| matches!(op, Op::Iterate(..)));
        iterations.filter_map(Op::body).flat_map(Body::routines).collect()
    }
}

impl PartialEq for Body {
    fn eq(&self, other: &Self) -> bool {
        self.digest == other.digest
    }
}

impl Eq for Body {}

impl Hash for Body {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.digest.hash(hasher);
    }
}
