//! Every routine that a model can be asked to run, and every value that the host can name.

use std::hash::{Hash, Hasher};

use itertools::{Itertools, chain};

use super::{Array, Item};
use crate::graph::{Definition, Domain, Given, IeeeMode, NodeId, Output, Routine};
use crate::host::RoutineId;
use crate::passes::{PassLog, prepare};
use crate::{Choices, Device, Model, Ranks, Result};

/// One routine for each phase of the cycle. Phases that do the same share one.
#[derive(Clone)]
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
    /// Those that nearly every run needs.
    pub usual: Vec<RoutineId>,
    /// The query of each output, and the nodes that are its results. Scalars share one, and so read the state once.
    outputs: Vec<(ByPhase, Vec<NodeId>)>,
}

impl Routines {
    pub const START: RoutineId = RoutineId(0);

    /// Collective.
    #[track_caller]
    pub fn new(model: &Model, ranks: &Ranks) -> Result<Self> {
        let routines = ranks.agree(model.definition().and_then(Self::cut_from))?;
        ranks.require_same("their model, so perhaps in their input", &routines).map(|()| routines)
    }

    fn cut_from(lowered: Definition) -> Result<Self> {
        let _mode = IeeeMode::enter();
        let definition = prepare(&lowered, &mut PassLog::default())?;
        let mut list = vec![definition.start()?];
        let mut intern = |routine: Routine| {
            RoutineId(list.iter().position(|known| *known == routine).unwrap_or_else(|| {
                list.push(routine);
                list.len() - 1
            }))
        };
        let phases = || 0..definition.cycle;
        let step = ByPhase(phases().map(|phase| definition.step(phase, &[]).map(&mut intern)).try_collect()?);
        let start_check = definition.start_failure.map(|failure| definition.query_at_start(&[failure]));
        let start_check = start_check.transpose()?.map(&mut intern);
        let mut query = |results: &[NodeId]| {
            phases().map(|phase| definition.query(results, phase).map(&mut intern)).try_collect().map(ByPhase)
        };
        let diagnosis = query(definition.step_failure.as_slice())?;

        let is_scalar = |output: &&Output| definition.graph[output.node].domain == Domain::SCALAR;
        let results_of = |output: &Output| chain([output.node], output.failure).collect_vec();
        let scalars = definition.outputs.iter().filter(is_scalar).flat_map(results_of).collect_vec();
        let all_scalars = query(&scalars)?;
        let query_of = |output| match is_scalar(&output) {
            true => Ok((all_scalars.clone(), scalars.clone())),
            false => query(&results_of(output)).map(|routine| (routine, results_of(output))),
        };
        let outputs = definition.outputs.iter().map(query_of).try_collect()?;
        let wanted_scalars = all_scalars.0.into_iter().filter(|_| !scalars.is_empty());
        let usual = chain!([Self::START], start_check, step.0.clone(), wanted_scalars).sorted().dedup().collect();
        Ok(Self { lowered, definition, list, step, diagnosis, start_check, usual, outputs })
    }

    pub fn state(&self, state: usize) -> Array {
        Array::of_node(Item::State(state), &self.definition.graph, self.definition.states[state].node)
    }

    pub fn states(&self) -> impl Iterator<Item = (&String, Array)> + Clone {
        self.definition.states.iter().enumerate().map(|(index, state)| (&state.name, self.state(index)))
    }

    /// Those that the model has declared.
    pub fn parameters(&self) -> impl Iterator<Item = (&String, Array)> + Clone {
        let declared = self.definition.own_parameters().iter().enumerate();
        declared.map(|(index, parameter)| (&parameter.name, Array::scalar(Item::Parameter(index), parameter.ty)))
    }

    /// All that a later run needs to go on from this one.
    pub fn stored(&self) -> impl Iterator<Item = (&String, Array)> {
        self.states().chain(self.parameters())
    }

    /// The states, the outputs after so many steps, and the parameters.
    pub fn named(&self, step: i64) -> impl Iterator<Item = (&String, Array)> + Clone {
        let outputs = self.definition.outputs.iter().zip(&self.outputs).map(move |(output, (query, results))| {
            let place = |node| results.iter().position(|&result| result == node).expect("it is a result");
            let item = |node| Item::Result(query.at(step), place(node));
            let array = Array::of_node(item(output.node), &self.definition.graph, output.node);
            (&output.name, Array { failure: output.failure.map(item), ..array })
        });
        chain!(self.states(), outputs, self.parameters())
    }

    /// The same for models whose steps do the same on the same grid, whatever their names and initial values.
    pub fn fingerprint(&self) -> String {
        let shape = self.definition.graph.shape;
        let axes = (0..shape.rank).map(|axis| format!(" {} {}", shape.cells[axis], shape.periodic[axis]));
        let steps = self.step.0.iter().map(|step| format!("\n{}", self.list[step.0]));
        chain!([env!("CARGO_PKG_VERSION").to_owned()], axes, steps).collect()
    }

    /// The choices that tuning has remembered for these steps on `device`.
    pub fn tuned_for(&self, device: &Device) -> Option<Choices> {
        device.recall(&self.fingerprint())?.parse().ok()
    }

    /// The states that the host writes before [`Self::START`] runs.
    pub fn given_states(&self) -> impl Iterator<Item = (usize, &Given, Array)> {
        let states = self.definition.states.iter().enumerate();
        states.filter_map(|(index, state)| Some((index, state.given.as_ref()?, self.state(index))))
    }

    pub fn cells(&self) -> u128 {
        self.definition.graph.shape.cells.iter().map(|&cells| cells as u128).product()
    }

    /// The words that the states' own points take.
    pub fn state_words(&self) -> u128 {
        self.states().map(|(_, array)| array.extent.wide_count()).sum()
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
