//! A model's routines as text and sizes for one kind of device. Nothing here needs the device itself.

use std::collections::BTreeMap;

use super::explain::{KernelReport, report_kernels};
use super::routines::{RoutineId, Routines};
use crate::emit::{Module, Setting, emit};
use crate::graph::{Axes, NodeId, Purpose, Routine};
use crate::plan::{
    Choices, Dialect, Field, Format, MAX_STEPS_PER_PASS, Plan, ScalarLayout, Stepping, Target, choose_stepping,
    lay_out, plan,
};
use crate::{Error, Result};

/// Where a routine leaves a result.
#[derive(Clone, Copy, Debug)]
pub(super) enum Location {
    Scalar(usize),
    Field(Field, Format),
}

/// One routine.
pub(super) struct Unit {
    pub module: Module,
    pub results: Vec<Location>,
    /// Where each buffer goes once the routine has run: to the first of a pair, from the second.
    pub moves: Vec<(Field, Field)>,
    /// One for each call.
    pub reports: Vec<KernelReport>,
    /// How many steps it takes.
    pub steps: usize,
}

pub(super) struct Code {
    pub setting: Setting,
    /// Those of [`Routines`], and then `pass` and `refresh`.
    pub units: Vec<Unit>,
    /// Several steps, from the start of a cycle.
    pub pass: Option<RoutineId>,
    /// Fills the hidden states that steps hand on to each other.
    pub refresh: Option<RoutineId>,
    /// Every buffer of fields.
    pub fields: BTreeMap<Field, Format>,
    /// The choices that were given, and what the planner made of the others for the dearest kernel of a step.
    pub choices: Choices,
}

impl Code {
    pub fn generate(routines: &Routines, target: Target, choices: &Choices) -> Result<Self> {
        let (definition, target) = (&routines.definition, narrowed(target, choices)?);
        let Stepping { carried, steps_per_pass } = choose_stepping(definition, &target, choices);
        let mut list: Vec<Routine> = routines.list.clone();
        if !carried.is_empty() {
            for (turn, step) in routines.step.0.iter().enumerate() {
                list[step.0] = definition.steps(turn, 1, &carried);
            }
        }
        let mut add = |routine: Routine| {
            list.push(routine);
            RoutineId(list.len() - 1)
        };
        let pass = (steps_per_pass > 1).then(|| add(definition.steps(0, steps_per_pass, &carried)));
        let refresh = if carried.is_empty() { None } else { Some(add(definition.refresh(&carried)?)) };

        let states = definition.states.len() + carried.len();
        let mut scalars = ScalarLayout::new(states, definition.parameters.len(), definition.record_words());
        let plans: Vec<Plan> = list.iter().map(|routine| plan(routine, &target, choices, &mut scalars)).collect();
        if !target.has_exact_singles && plans.iter().any(|plan| plan.values.exprs.has_singles()) {
            return Err(Error::Unavailable(
                "this device cannot give the same bits in f32: it lacks subnormals or correctly rounded division"
                    .into(),
            ));
        }
        let format_of = |node: NodeId| Format::new(definition.graph[node].domain.axes(), definition.graph[node].ty);
        let fields = definition.states.iter().enumerate().filter(|(_, state)| format_of(state.node).axes != Axes::NONE);
        let extents = fields.clone().map(|(_, state)| (format_of(state.node), definition.graph.extent(state.node)));
        let layouts = lay_out(plans.iter().flat_map(Plan::touched).chain(extents), choices.row_padding.unwrap_or(0));
        let setting = Setting { target, layouts, scalars };

        let unit = |(index, plan): (usize, &Plan)| {
            let (module, results) = (emit(plan, &setting), locate_results(plan));
            let label = if refresh == Some(RoutineId(index)) { "refresh".into() } else { routines.label(index, plan) };
            let reports = report_kernels(&label, definition, plan, &module);
            let (steps, moves) = match &plan.purpose {
                Purpose::Steps { count, updated } => (*count, moves(updated, &results[2..])),
                _ => (0, Vec::new()),
            };
            Unit { module, results, moves, reports, steps }
        };
        let units = plans.iter().enumerate().map(unit).collect();
        let planned = plans.iter().flat_map(Plan::buffers);
        let fields = fields.map(|(index, state)| (Field::State(index), format_of(state.node))).chain(planned).collect();
        let mut made = plans[pass.unwrap_or(routines.step.at(0)).0].choices_made(&setting.target);
        (made.steps_per_pass, made.look_ahead) = (Some(steps_per_pass as u8), Some(refresh.is_some()));
        made.group_cost = choices.group_cost.or(made.group_cost);
        Ok(Self { units, pass, refresh, fields, choices: made.or(choices), setting })
    }

    /// The routine that goes furthest from `step`, in at most `limit` steps.
    pub fn stride(&self, routines: &Routines, step: i64, limit: usize) -> RoutineId {
        let starts_cycle = step % routines.definition.cycle as i64 == 0;
        self.pass.filter(|pass| starts_cycle && self.units[pass.0].steps <= limit).unwrap_or(routines.step.at(step))
    }

    /// The routines that a long run repeats.
    pub fn round(&self, routines: &Routines) -> Vec<RoutineId> {
        self.pass.map_or_else(|| routines.step.0.clone(), |pass| vec![pass])
    }

    /// The routines that nearly every run needs, the longest first. The others are compiled when first asked for.
    pub fn usual(&self, routines: &Routines) -> Vec<RoutineId> {
        let mut usual: Vec<RoutineId> = routines.usual().into_iter().chain(self.pass).chain(self.refresh).collect();
        usual.sort_by_key(|id| std::cmp::Reverse(self.units[id.0].module.source.len()));
        usual
    }

    pub fn shared_scratch_words(&self) -> u128 {
        self.units.iter().flat_map(|unit| &unit.module.calls).map(|call| call.shared_scratch_words).max().unwrap_or(0)
    }

    /// The words in each buffer that a simulation allocates.
    pub fn buffer_words(&self) -> Vec<u128> {
        let Setting { target, layouts, scalars } = &self.setting;
        let calls = self.units.iter().flat_map(|unit| &unit.module.calls);
        let own_scratch = calls.map(|call| call.launch.scratch_words as u128).max().unwrap_or(0);
        let mut words = vec![own_scratch; if target.dialect == Dialect::C { target.workers } else { 0 }];
        words.extend([self.shared_scratch_words(), scalars.words() as u128]);
        words.extend(self.fields.values().map(|format| layouts[format].words(*format)));
        words.extend(self.units.iter().map(|unit| unit.module.tables.len() as u128));
        words
    }
}

/// Applies the choice of lanes, and refuses the choices that are out of range.
fn narrowed(mut target: Target, choices: &Choices) -> Result<Target> {
    if let Some(steps) = choices.steps_per_pass.filter(|&steps| !(1..=MAX_STEPS_PER_PASS).contains(&steps.into())) {
        return Err(Error::Usage(format!("a pass takes from 1 to {MAX_STEPS_PER_PASS} steps, not {steps}")));
    }
    match choices.lanes.filter(|_| target.has_vectors()) {
        Some(lanes @ (2 | 4 | 8)) if lanes <= target.lanes => target.lanes = lanes,
        Some(1) if target.dialect == Dialect::OpenCl => target.lanes = 1,
        Some(lanes) => {
            let widths = ["2", "2 or 4", "2, 4 or 8"][target.lanes / 4];
            return Err(Error::Usage(format!("vectors on this processor have {widths} lanes, not {lanes}")));
        }
        None => {}
    }
    Ok(target)
}

fn locate_results(plan: &Plan) -> Vec<Location> {
    let locate = |result| match plan.storage.fields.get(result) {
        Some(&field) => Location::Field(field, plan.values.format(*result)),
        None => Location::Scalar(plan.storage.scalars[result]),
    };
    plan.values.results.iter().map(locate).collect()
}

/// Each updated state takes the buffer that its new value is in, which may be another state's. A temporary that gives
/// its buffer away gets the one that is left over at the end of that chain.
fn moves(updated: &[usize], results: &[Location]) -> Vec<(Field, Field)> {
    let taker = |(&state, result): (&usize, &Location)| match *result {
        Location::Field(giver, _) => Some((giver, Field::State(state))),
        Location::Scalar(_) => None,
    };
    let takers: BTreeMap<Field, Field> = updated.iter().zip(results).filter_map(taker).collect();
    let temporaries = takers.keys().filter(|giver| matches!(giver, Field::Temporary(..)));
    let refills = temporaries.map(|&temporary| {
        let chain = std::iter::successors(Some(temporary), |giver| takers.get(giver).copied());
        (temporary, chain.last().unwrap_or(temporary))
    });
    takers.iter().map(|(&giver, &taker)| (taker, giver)).chain(refills).collect()
}
