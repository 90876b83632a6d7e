//! Every routine that a model can be asked to run.

use std::hash::{Hash, Hasher};

use super::transfer::STAGING_POINTS;
use crate::graph::{Bounds, Definition, Domain, IeeeMode, NodeId, Output, Purpose, Routine, Subdomain, Word};
use crate::host::RoutineId;
use crate::passes::{PassLog, prepare};
use crate::plan::Plan;
use crate::{Choices, Device, Result};

/// One routine for each phase of the cycle. Phases that do the same share one.
#[derive(Clone, Debug)]
pub(super) struct ByPhase(pub Vec<RoutineId>);

impl ByPhase {
    pub fn at(&self, step: i64) -> RoutineId {
        self.0[step.rem_euclid(self.0.len() as i64) as usize]
    }
}

pub(super) struct Routines {
    /// The model before any pass, and after those that [`prepare`] lists.
    pub lowered: Definition,
    pub definition: Definition,
    pub list: Vec<Routine>,
    pub step: ByPhase,
    /// Its result is the first failure of a step, if a step can fail.
    pub diagnosis: ByPhase,
    /// Its result is the first failure among the initial values, if they can fail.
    pub start_check: Option<RoutineId>,
    pub outputs: Vec<OutputQuery>,
}

/// Scalars share a routine, and so read the state once.
pub(super) struct OutputQuery {
    pub routine: ByPhase,
    /// The places among the results of the output, and of its failure if it can have one.
    pub value: usize,
    pub failure: Option<usize>,
}

impl Routines {
    pub const START: RoutineId = RoutineId(0);

    pub fn new(lowered: Definition) -> Result<Self> {
        let _mode = IeeeMode::enter();
        let definition = prepare(&lowered, &mut PassLog::default())?;
        let mut list = vec![definition.start()?];
        let mut intern = |routine: Routine| {
            RoutineId(list.iter().position(|known| *known == routine).unwrap_or_else(|| {
                list.push(routine);
                list.len() - 1
            }))
        };
        let phases = 0..definition.cycle;
        let step = phases.clone().map(|phase| definition.step(phase, &[]).map(&mut intern));
        let step = step.collect::<Result<_>>().map(ByPhase)?;
        let start_check =
            definition.start_failure.map(|failure| definition.query_at_start(&[failure]).map(&mut intern));
        let start_check = start_check.transpose()?;
        let mut by_phase = |results: &[NodeId]| {
            phases
                .clone()
                .map(|phase| definition.query(results, phase).map(&mut intern))
                .collect::<Result<_>>()
                .map(ByPhase)
        };
        let diagnosis = by_phase(definition.step_failure.as_slice())?;
        let is_scalar = |output: &&Output| definition.graph[output.node].domain == Domain::SCALAR;
        let results_of = |output: &Output| [output.node].into_iter().chain(output.failure);
        let scalars: Vec<NodeId> = definition.outputs.iter().filter(is_scalar).flat_map(results_of).collect();
        let all_scalars = by_phase(&scalars)?;
        let outputs = definition.outputs.iter().map(|output| {
            let own: Vec<NodeId> = results_of(output).collect();
            let (routine, results) =
                if is_scalar(&output) { (all_scalars.clone(), &scalars) } else { (by_phase(&own)?, &own) };
            let place = |node: NodeId| results.iter().position(|&result| result == node).expect("it is a result");
            Ok(OutputQuery { routine, value: place(output.node), failure: output.failure.map(place) })
        });
        let outputs = outputs.collect::<Result<_>>()?;
        Ok(Self { lowered, definition, list, step, diagnosis, start_check, outputs })
    }

    /// The routines that nearly every run needs.
    pub fn usual(&self) -> Vec<RoutineId> {
        let Definition { graph, outputs, .. } = &self.definition;
        let scalars = outputs.iter().position(|output| graph[output.node].domain == Domain::SCALAR);
        let scalars = scalars.map_or(&[][..], |output| &self.outputs[output].routine.0);
        let all = (0..self.list.len()).map(RoutineId);
        all.filter(|id| {
            [Some(Self::START), self.start_check].contains(&Some(*id))
                || self.step.0.contains(id)
                || scalars.contains(id)
        })
        .collect()
    }

    /// What reports call routine number `index`.
    pub fn label(&self, index: usize, plan: &Plan) -> String {
        match (&plan.purpose, self.step.0.iter().position(|step| step.0 == index)) {
            (Purpose::Steps { .. }, Some(_)) if self.definition.cycle == 1 => "step".to_owned(),
            (Purpose::Steps { .. }, Some(phase)) => format!("phase{}", phase + 1),
            (Purpose::Steps { count, .. }, None) => format!("{count}-steps"),
            (Purpose::Fill(_), _) => "start".to_owned(),
            (Purpose::Query, _) if self.diagnosis.0.contains(&RoutineId(index)) => "diagnosis".to_owned(),
            (Purpose::Query, _) => format!("output{index}"),
        }
    }

    /// The same for models whose steps do the same on the same grid, whatever their names and initial values.
    pub fn fingerprint(&self) -> String {
        let shape = self.definition.graph.shape;
        let axes = (0..shape.rank).map(|axis| format!(" {} {}", shape.cells[axis], shape.periodic[axis]));
        let steps = self.step.0.iter().map(|step| format!("\n{}", self.list[step.0]));
        [env!("CARGO_PKG_VERSION").to_owned()].into_iter().chain(axes).chain(steps).collect()
    }

    /// The choices that tuning has remembered for these steps on `device`.
    pub fn tuned_for(&self, device: &Device) -> Option<Choices> {
        device.recall(&self.fingerprint())?.parse().ok()
    }

    /// What the host writes to a block before [`Self::START`] runs: boxes of states in order, each with its values.
    pub fn given_states(&self, subdomain: Subdomain) -> impl Iterator<Item = (usize, Bounds, Vec<Word>)> {
        let (graph, states) = (&self.definition.graph, self.definition.states.iter().enumerate());
        states.filter_map(|(index, it)| Some((index, it.node, it.given.as_ref()?))).flat_map(
            move |(index, node, given)| {
                let words = move |part: Bounds| given.words(part, graph[node].ty);
                subdomain.owned(graph[node].domain).slabs(STAGING_POINTS).map(move |part| (index, part, words(part)))
            },
        )
    }

    pub fn cells(&self) -> u128 {
        self.definition.graph.shape.cells.iter().map(|&cells| cells as u128).product()
    }

    /// The words that the states' own points take.
    pub fn state_words(&self) -> u128 {
        self.definition.states.iter().map(|state| self.definition.graph.extent(state.node).wide_count()).sum()
    }
}

/// Ranks compare this, to be sure that they run one model.
impl Hash for Routines {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        let Definition { graph, states, .. } = &self.definition;
        (graph.shape.cells, graph.shape.periodic).hash(hasher);
        graph.ids().for_each(|id| graph[id].hash(hasher));
        states.iter().for_each(|state| (state.initial, &state.given, state.next).hash(hasher));
    }
}
