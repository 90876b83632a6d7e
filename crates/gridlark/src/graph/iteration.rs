//! Loops over the whole grid.

use std::fmt;
use std::hash::{Hash, Hasher};

use super::demand::{check, is_needed_just_on_extent};
use super::routine::{Substitute, copy};
use super::{Domain, Graph, NodeId, Op, Purpose, Routine, Word, interpret};
use crate::{Error, Result};

/// A field that no round changes is computed once and kept, if it takes more operations on fields than this.
const MAX_REPEATED: usize = 3;

/// For as long as the scalar `condition` holds, the values that it carries become `next`. Those are its results.
///
/// In its graph, state `k` is operand `k`. The first operands start the carried values.
#[derive(PartialEq)]
pub(crate) struct Iteration {
    pub graph: Graph,
    pub condition: NodeId,
    pub next: Vec<NodeId>,
}

/// An iteration whose body still lies among the other nodes of a graph.
#[derive(Clone, Debug)]
pub(crate) struct IterationDraft {
    pub stand_ins: Vec<NodeId>,
    pub initial: Vec<NodeId>,
    pub condition: NodeId,
    pub next: Vec<NodeId>,
}

impl Iteration {
    /// `arguments` hold the operands over their extents.
    pub fn evaluate(&self, mut arguments: Vec<Vec<Word>>, parameters: &[Word]) -> Result<Vec<Vec<Word>>> {
        let [test, round] = self.routines();
        while interpret(&test, &arguments, parameters)?[0] == [1] {
            let next = interpret(&round, &arguments, parameters)?;
            arguments.splice(..next.len(), next);
        }
        arguments.truncate(self.next.len());
        Ok(arguments)
    }

    /// The condition, and the next values.
    pub fn routines(&self) -> [Routine; 2] {
        [vec![self.condition], self.next.clone()]
            .map(|results| Routine { graph: self.graph.clone(), results, purpose: Purpose::Query }.pruned())
    }

    fn parts(&self) -> impl fmt::Debug + Hash {
        (&self.graph.nodes, self.condition, &self.next)
    }
}

impl Eq for Iteration {}

impl Hash for Iteration {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.parts().hash(hasher);
    }
}

/// Fingerprints are made of this, so it leaves out the lines of the source.
impl fmt::Debug for Iteration {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.parts().fmt(out)
    }
}

impl IterationDraft {
    pub const STRAY: &str = "the values that `iterate` carries exist only inside it; use those that it returns";

    /// The iteration and its operands. `describe` says what a node of `graph` is, if it is read beyond an edge.
    pub fn cut_from(&self, graph: &Graph, describe: &dyn Fn(&Op) -> String) -> Result<(Iteration, Vec<NodeId>)> {
        let roots: Vec<NodeId> = self.next.iter().copied().chain([self.condition]).collect();
        let varies = graph.descent(&self.stand_ins);
        let is_kept = worth_keeping(graph, &roots, &varies);
        let is_needed = graph.ancestry(&roots, |id| if is_kept[id.0] { Vec::new() } else { graph[id].op.operands() });
        if let Some(cycle) =
            graph.ids().find(|&id| is_needed[id.0] && varies[id.0] && matches!(graph[id].op, Op::Cycle(_)))
        {
            let message = "a `cycle` turns once a step, so it cannot hold a value that `iterate` carries".to_owned();
            return Err(Error::Model { message, location: graph.line(cycle) });
        }

        let kept: Vec<NodeId> = graph.ids().filter(|id| is_needed[id.0] && is_kept[id.0]).collect();
        let inputs = [&self.stand_ins[..], &kept].concat();
        let mut body = Graph::new(graph.shape);
        let as_state = |id: NodeId| inputs.iter().position(|&it| it == id).map(|it| Substitute::New(Op::State(it)));
        let mut next = copy(graph, &mut body, &roots, 0, as_state);
        let iteration = Iteration { graph: body, condition: next.pop().expect("it is the last root"), next };

        let describe =
            |op: &Op| if let Op::State(input) = op { describe(&graph[inputs[*input]].op) } else { describe(op) };
        iteration.routines().iter().try_for_each(|routine| check(routine, &describe))?;
        Ok((iteration, [&self.initial[..], &kept].concat()))
    }
}

/// Which nodes are computed before the first round, if a round reads them. What is kept ends at its extent, so
/// whatever may be read beyond is repeated.
fn worth_keeping(graph: &Graph, roots: &[NodeId], varies: &[bool]) -> Vec<bool> {
    let fills_extent = is_needed_just_on_extent(graph, roots);
    let (mut is_kept, mut work) = (vec![false; graph.len()], vec![0; graph.len()]);
    for id in graph.ids().filter(|id| !varies[id.0]) {
        let (op, is_scalar) = (&graph[id].op, graph[id].domain == Domain::SCALAR);
        let is_stored = op.is_nonlocal()
            || matches!(
                op,
                Op::State(_) | Op::Cycle(_) | Op::Carried(_) | Op::Earlier(..) | Op::Argument(_) | Op::InColumn(_)
            );
        if !is_stored && !is_scalar {
            work[id.0] = op.operands().iter().fold(1, |sum, operand| (sum + work[operand.0]).min(MAX_REPEATED + 1));
        }
        // A test of indices must stay in sight, since it says where the arms of a select are needed.
        is_kept[id.0] = is_stored || work[id.0] > MAX_REPEATED && graph[id].ty.is_float() && fills_extent[id.0];
    }
    is_kept
}
