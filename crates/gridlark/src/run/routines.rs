//! Every routine that a model can be asked to run.

use crate::Result;
use crate::graph::{Definition, Domain, NodeId, Routine};
use crate::plan::Purpose;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct RoutineId(pub usize);

/// One routine for each turn of the cycle. Turns that do the same share one.
#[derive(Clone, Debug)]
pub(super) struct ByTurn(pub Vec<RoutineId>);

impl ByTurn {
    pub fn at(&self, step: i64) -> RoutineId {
        self.0[step.rem_euclid(self.0.len() as i64) as usize]
    }
}

pub(super) struct Routines {
    pub definition: Definition,
    pub list: Vec<(Routine, Purpose)>,
    pub step: ByTurn,
    /// Its results are each requirement's first failure.
    pub diagnosis: ByTurn,
    /// Each output's routine, and its place among the results. Scalars share a routine, and so one pass over the state.
    pub outputs: Vec<(ByTurn, usize)>,
}

impl Routines {
    pub const START: RoutineId = RoutineId(0);

    pub fn new(definition: Definition) -> Result<Self> {
        let mut list = vec![(definition.start()?, Purpose::Start)];
        let mut by_turn = |purpose: Purpose, results: &[NodeId]| -> Result<ByTurn> {
            let intern = |turn: usize| {
                let routine =
                    if purpose == Purpose::Step { definition.step(turn) } else { definition.query(results, turn) };
                let entry = (routine?, purpose);
                Ok(RoutineId(list.iter().position(|known| *known == entry).unwrap_or_else(|| {
                    list.push(entry);
                    list.len() - 1
                })))
            };
            (0..definition.cycle).map(intern).collect::<Result<_>>().map(ByTurn)
        };

        let step = by_turn(Purpose::Step, &[])?;
        let failures: Vec<NodeId> =
            definition.requirements.iter().map(|requirement| requirement.first_failure).collect();
        let diagnosis = by_turn(Purpose::Query, &failures)?;
        let nodes = definition.outputs.iter().map(|output| output.node);
        let scalars: Vec<NodeId> =
            nodes.clone().filter(|&node| definition.graph[node].domain == Domain::SCALAR).collect();
        let all_scalars = by_turn(Purpose::Query, &scalars)?;
        let outputs = nodes.map(|node| match scalars.iter().position(|&scalar| scalar == node) {
            Some(position) => Ok((all_scalars.clone(), position)),
            None => Ok((by_turn(Purpose::Query, &[node])?, 0)),
        });
        let outputs = outputs.collect::<Result<_>>()?;
        Ok(Self { definition, list, step, diagnosis, outputs })
    }

    /// The routines that nearly every run needs. The others are compiled when first asked for.
    pub fn usual(&self) -> Vec<RoutineId> {
        let Definition { graph, outputs, .. } = &self.definition;
        let scalars = outputs.iter().position(|output| graph[output.node].domain == Domain::SCALAR);
        let scalars = scalars.map_or(&[][..], |output| &self.outputs[output].0.0);
        let all = (0..self.list.len()).map(RoutineId);
        all.filter(|id| *id == Self::START || self.step.0.contains(id) || scalars.contains(id)).collect()
    }

    pub fn cells(&self) -> u128 {
        self.definition.graph.shape.cells.iter().map(|&cells| cells as u128).product()
    }

    /// The words that the states' own points take.
    pub fn state_words(&self) -> u128 {
        self.definition.states.iter().map(|state| self.definition.graph.extent(state.node).wide_count()).sum()
    }
}
