//! A finished model as plain data, and the routines that a simulation runs.

use super::{Graph, Node, NodeId, Op, Type, Word, demand};
use crate::Result;

/// The clock is ordinary scalar state, which every model has.
pub(crate) const STEP_STATE: usize = 0;
pub(crate) const TIME_STATE: usize = 1;

#[derive(Clone, Debug)]
pub(crate) struct State {
    pub name: String,
    pub node: NodeId,
    pub initial: NodeId,
    pub next: Option<NodeId>,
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
pub(crate) struct Requirement {
    pub message: String,
    pub condition: NodeId,
    /// The position of the first point that fails, or `i64::MAX`. Evaluated only after a failure.
    pub first_failure: NodeId,
}

#[derive(Clone, Debug)]
pub(crate) struct Definition {
    pub graph: Graph,
    pub states: Vec<State>,
    pub parameters: Vec<Parameter>,
    pub outputs: Vec<Named>,
    pub records: Vec<Named>,
    pub requirements: Vec<Requirement>,
    /// Whether every requirement holds.
    pub healthy: NodeId,
    /// Whether this step is the last.
    pub stop: NodeId,
    /// The number of steps after which every [`Op::Cycle`] starts again.
    pub cycle: usize,
}

/// Values to compute from the state and the parameters. Its graph holds nothing else, and every read is in bounds.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Routine {
    pub graph: Graph,
    pub results: Vec<NodeId>,
}

impl Definition {
    /// The states that a step changes, each with its new value.
    pub fn updates(&self) -> impl Iterator<Item = (usize, NodeId)> {
        self.states.iter().enumerate().filter_map(|(index, state)| Some((index, state.next?)))
    }

    /// Computes every state's initial value, in which another state stands for its own initial value.
    pub fn start(&self) -> Result<Routine> {
        let initial: Vec<NodeId> = self.states.iter().map(|state| state.initial).collect();
        // Substitution would hide a read beyond that state's edge.
        self.query(&initial, 0)?;
        self.extract(&initial, |op| match op {
            Op::State(state) => Some(initial[*state]),
            Op::Cycle(turns) => Some(turns[0]),
            _ => None,
        })
    }

    /// Its results are `healthy`, `stop`, the updates and the records, in that order.
    pub fn step(&self, turn: usize) -> Result<Routine> {
        let updates = self.updates().map(|(_, next)| next);
        let records = self.records.iter().map(|record| record.node);
        let results: Vec<NodeId> = [self.healthy, self.stop].into_iter().chain(updates).chain(records).collect();
        self.query(&results, turn)
    }

    pub fn query(&self, results: &[NodeId], turn: usize) -> Result<Routine> {
        self.extract(results, |op| if let Op::Cycle(turns) = op { Some(turns[turn % turns.len()]) } else { None })
    }

    /// Copies what `results` need, replacing each node for which `substitute` names an older one.
    fn extract(&self, results: &[NodeId], substitute: impl Fn(&Op) -> Option<NodeId>) -> Result<Routine> {
        let op_of = |id: NodeId| {
            let op = &self.graph[id].op;
            substitute(op).map_or_else(|| op.clone(), |other| Op::Shift(other, [0; 3]))
        };
        let mut live = vec![false; self.graph.len()];
        results.iter().for_each(|result| live[result.0] = true);
        for id in self.graph.ids().rev() {
            if live[id.0] {
                op_of(id).operands().iter().for_each(|operand| live[operand.0] = true);
            }
        }

        let mut graph = Graph::new(self.graph.shape);
        let mut copies = vec![NodeId(0); self.graph.len()];
        for id in self.graph.ids().filter(|id| live[id.0]) {
            let op = op_of(id).map_operands(|operand| copies[operand.0]);
            copies[id.0] = graph.add(Node { op, ..self.graph[id] }, self.graph.line(id));
        }
        let routine = Routine { graph, results: results.iter().map(|result| copies[result.0]).collect() };
        demand::check(&routine, &self.states)?;
        Ok(routine)
    }
}
