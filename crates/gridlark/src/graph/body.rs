//! The one form of a sub-program. Branches, loops, sweeps, iterations and column programs differ only in the operation
//! that runs their body.
//!
//! A model writes a body among the other nodes of its graph, as an [`OpenBody`]. A [`Cut`] copies it out, and whatever
//! it reads of the rest becomes an operand. The graph then has one node for each result, and those nodes together are
//! one *run* of the body. Anything that descends into bodies must do so once a run, not once a result, or its time
//! would be exponential in their depth. [`Graph::runs`] and [`Body::runs`] list them.

use std::array::from_fn;
use std::collections::HashMap;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::{Index, Range};

use sha2::{Digest, Sha256};

use super::{Body, Domain, Graph, Line, Node, NodeId, Op, Substitute, Type, Word, copy, reached_from};

/// A body that still lies among the other nodes of a graph.
pub(crate) struct OpenBody {
    /// The first node that was made for it.
    pub start: NodeId,
    /// Later nodes that were nevertheless made for values outside it.
    pub outer: Vec<NodeId>,
    /// The block arguments for the values that it carries. A branch has none.
    pub arguments: Vec<NodeId>,
    /// The carried values before the first round, or beyond the edge of a sweep.
    pub initial: Vec<NodeId>,
    pub condition: Option<NodeId>,
    pub next: Vec<NodeId>,
}

impl Body {
    pub fn new(graph: Graph, results: Vec<NodeId>, condition: Option<NodeId>) -> Self {
        let mut hasher = Sha256Hasher(Sha256::new());
        (&graph.nodes, &results, condition).hash(&mut hasher);
        Self { runs: graph.runs(), digest: hasher.0.finalize().into(), graph, results, condition }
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
        copy(&self.graph, graph, roots, |id| match self[id].op {
            Op::Argument(argument) => Some(Substitute::Copied(arguments[argument])),
            _ => None,
        })
    }

    /// Computes some `nodes` at one point, into `words`. Whatever runs the body supplies the value of each `input`.
    pub(super) fn evaluate(&self, nodes: Range<usize>, words: &mut [Word], input: impl Fn(&Op) -> Word) {
        for id in nodes.map(NodeId) {
            match &self[id].op {
                Op::Constant(word) => words[id.0] = *word,
                Op::Pointwise(op, operands) => {
                    words[id.0] =
                        op.apply(self[operands[0]].ty, from_fn(|k| operands.get(k).map_or(0, |it| words[it.0])));
                }
                Op::Region(region, _, operands) => {
                    // The first result of a run sets the others too.
                    let Ok(run) = self.runs.binary_search_by_key(&id, |run| run[0]) else { continue };
                    let results = region.evaluate(operands.iter().map(|operand| words[operand.0]).collect());
                    self.runs[run].iter().for_each(|&id| words[id.0] = results[self[id].op.result()]);
                }
                op => words[id.0] = input(op),
            }
        }
    }
}

/// A body that is being copied out of a graph.
pub(crate) struct Cut {
    pub graph: Graph,
    /// The nodes of the outer graph that the body's arguments stand for.
    pub operands: Vec<NodeId>,
    /// The node of the body for each of the outer graph that has one.
    pub copies: HashMap<NodeId, NodeId>,
    /// The block arguments of the open body, which become the first arguments.
    carried: Vec<NodeId>,
    is_pointwise: bool,
}

impl Cut {
    /// Starts a body that is computed one point at a time.
    pub fn pointwise(from: &Graph) -> Self {
        let (operands, copies, carried) = Default::default();
        Self { graph: Graph::new(from.shape), operands, copies, carried, is_pointwise: true }
    }

    /// Starts a body that is computed over the whole grid.
    pub(super) fn over_grid(from: &Graph) -> Self {
        Self { is_pointwise: false, ..Self::pointwise(from) }
    }

    /// Makes the values that `open` carries the first arguments, and their initial values the first operands.
    pub(super) fn carrying(self, open: &OpenBody) -> Self {
        Self { carried: open.arguments.clone(), operands: open.initial.clone(), ..self }
    }

    /// Copies what `roots` need of the nodes that are inside, and of the constants. Any other node that those read
    /// becomes an argument.
    pub fn take(&mut self, from: &Graph, roots: &[NodeId], is_inside: impl Fn(NodeId) -> bool) -> Vec<NodeId> {
        let is_new = |id: &NodeId| !self.copies.contains_key(id);
        let needed =
            reached_from(roots, |id| if is_new(&id) && is_inside(id) { from[id].op.operands() } else { vec![] });
        for id in Vec::from_iter(needed.into_iter().filter(is_new)) {
            let op = match (&from[id].op, self.carried.iter().position(|&it| it == id)) {
                (_, Some(carried)) => Op::Argument(carried),
                // At one point a change of domain means nothing.
                (Op::Shift(same, [0, 0, 0]), _) if self.is_pointwise && is_inside(id) => {
                    self.copies.insert(id, self.copies[same]);
                    continue;
                }
                (op, _) if is_inside(id) || matches!(op, Op::Constant(_)) => op.map_operands(|it| self.copies[&it]),
                _ => {
                    self.operands.push(id);
                    Op::Argument(self.operands.len() - 1)
                }
            };
            let domain = if self.is_pointwise { Domain::SCALAR } else { from[id].domain };
            self.copies.insert(id, self.graph.add(Node { op, ty: from[id].ty, domain }, from.line(id)));
        }
        roots.iter().map(|root| self.copies[root]).collect()
    }

    /// Takes the condition of `open` and then its next values. Returns the body and its operands.
    pub(super) fn finish(
        mut self,
        from: &Graph,
        open: &OpenBody,
        is_inside: impl Fn(NodeId) -> bool,
    ) -> (Body, Vec<NodeId>) {
        let condition = self.take(from, open.condition.as_slice(), &is_inside).pop();
        let results = self.take(from, &open.next, &is_inside);
        (Body::new(self.graph, results, condition), self.operands)
    }
}

impl Graph {
    /// The results of each run of a body, in the order of their first nodes.
    pub fn runs(&self) -> Vec<Vec<NodeId>> {
        let (mut runs, mut numbers) = (Vec::<Vec<NodeId>>::new(), HashMap::new());
        for id in self.ids().filter(|&id| self[id].op.body().is_some()) {
            // Nothing but its domain gives a sweep its extent.
            let Node { op, domain, .. } = &self[id];
            let run = (op.as_result(0, op.operands()), matches!(op, Op::Sweep(..)).then_some(domain));
            let number = *numbers.entry(run).or_insert(runs.len());
            runs.resize(numbers.len(), Vec::new());
            runs[number].push(id);
        }
        runs
    }

    /// Adds a scalar, as every node is in a body that is computed one point at a time.
    pub fn add_scalar(&mut self, op: Op, ty: Type, line: Line) -> NodeId {
        self.add(Node { op, ty, domain: Domain::SCALAR }, line)
    }
}

impl Index<NodeId> for Body {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.graph[id]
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

impl fmt::Debug for Body {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "Body({:02x?})", self.digest)
    }
}

struct Sha256Hasher(Sha256);

impl Hasher for Sha256Hasher {
    fn write(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    fn finish(&self) -> u64 {
        self.0.clone().finalize()[..8].iter().fold(0, |word, &byte| word << 8 | u64::from(byte))
    }
}
