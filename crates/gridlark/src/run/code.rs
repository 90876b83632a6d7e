//! A model's routines as text and sizes, for one block on one kind of device. Nothing here needs the device itself.

use std::collections::BTreeMap;

use super::agenda::Agenda;
use super::explain::{KernelReport, report_kernels};
use super::routines::RoutineId;
use crate::emit::{Module, Setting, emit};
use crate::graph::{Axes, NodeId, Purpose};
use crate::plan::{
    ActivityGrid, Choices, Dialect, Field, Format, MAX_FUSED_STEPS, Plan, ScalarLayout, Target, View, lay_out, plan,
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
}

pub(super) struct Code {
    pub setting: Setting,
    pub view: View,
    /// One for each routine of the [`Agenda`].
    pub units: Vec<Unit>,
    /// Every buffer of fields.
    pub fields: BTreeMap<Field, Format>,
    /// The rows between a state and its [twin](Field::Alias).
    alias_rows: i64,
    /// The choices that were given, and what the planner made of the others for the dearest kernel of a step.
    pub choices: Choices,
    /// Whether the block's tiles sleep, or else why not.
    pub sleep: Result<(), String>,
}

impl Code {
    pub fn generate(agenda: &Agenda, view: View, target: Target, choices: &Choices) -> Result<Self> {
        let Agenda { routines, list, pass, refresh, .. } = agenda;
        let (definition, target) = (&routines.definition, narrowed(target, choices)?);
        let mut scalars = ScalarLayout::new(agenda.states, definition.parameters.len(), definition.record_words());
        let plans: Vec<Plan> = list.iter().map(|routine| plan(routine, view, &target, choices, &mut scalars)).collect();
        let alias_rows = plans.iter().filter_map(Plan::alias_rows).max();
        let needs_room = |plan: &Plan| matches!(plan.purpose, Purpose::Steps { .. }) && plan.alias_rows().is_none();
        let has_loops = agenda.loops.iter().any(|loops| !loops.is_empty());
        if choices.in_place == Some(true) && (has_loops || plans.iter().any(needs_room)) {
            return Self::generate(agenda, view, target, &Choices { in_place: Some(false), ..choices.clone() });
        }
        let steps = || routines.step.0.iter().map(|step| step.0);
        let sleep = agenda
            .sleep
            .clone()
            .and_then(|()| steps().try_for_each(|it| plans[it].sleeper.map(drop).map_err(str::to_owned)));
        if sleep.is_err() && plans.iter().any(|plan| plan.sleeper.is_ok()) {
            let awake = Self::generate(agenda, view, target, &Choices { sleep: Some(false), ..choices.clone() })?;
            return Ok(Self { sleep, ..awake });
        }
        let lattice = ActivityGrid::new(&plans[routines.step.at(0).0], steps().map(|it| &list[it]), definition.cycle);
        if !target.has_subnormal_singles && plans.iter().any(|plan| plan.values.exprs.has_singles()) {
            return Err(Error::Unavailable(
                "this device cannot give the same bits in f32: it lacks subnormal numbers. Use f64, or another device"
                    .into(),
            ));
        }
        plans.iter().try_for_each(|plan| check_arguments(plan, &target))?;
        let format_of = |node: NodeId| Format::new(definition.graph[node].domain.axes(), definition.graph[node].ty);
        let fields = definition.states.iter().enumerate().filter(|(_, state)| format_of(state.node).axes != Axes::NONE);
        let extents =
            fields.clone().map(|(_, state)| (format_of(state.node), view.owned(definition.graph[state.node].domain)));
        let layouts = lay_out(plans.iter().flat_map(Plan::touched).chain(extents), choices.row_padding.unwrap_or(0));
        let setting = Setting { target, layouts, scalars, lattice };

        let unit = |(index, plan): (usize, &Plan)| {
            let (module, results) = (emit(plan, &setting), locate_results(plan));
            let mut loops = agenda.loops.iter().flatten().zip(1..);
            let label = match loops.find(|(it, _)| [it.enter.0, it.round.0].contains(&index)) {
                Some((it, number)) => format!("{}{number}", if it.enter.0 == index { "enter" } else { "round" }),
                None if *refresh == Some(RoutineId(index)) => "refresh".into(),
                None => routines.label(index, plan),
            };
            let reports = report_kernels(&label, definition, plan, &module);
            let moves = match &plan.purpose {
                Purpose::Steps { updated, .. } => moves(updated, &results[2..]),
                _ => Vec::new(),
            };
            Unit { module, results, moves, reports }
        };
        let units = plans.iter().enumerate().map(unit).collect();
        let planned = plans.iter().flat_map(Plan::buffers);
        let fields = fields.map(|(index, state)| (Field::State(index), format_of(state.node))).chain(planned).collect();
        let parts = agenda.with_loops(pass.unwrap_or(routines.step.at(0))).into_iter().rev();
        let mut made = parts.fold(Choices::default(), |made, it| made.or(&plans[it.0].choices_made(&setting.target)));
        (made.steps_per_pass, made.look_ahead) = (Some(agenda.steps_per_pass() as u8), Some(refresh.is_some()));
        made.sleep = Some(sleep.is_ok());
        made.group_cost = choices.group_cost.or(made.group_cost);
        Ok(Self { units, view, fields, alias_rows: alias_rows.unwrap_or(0), choices: made.or(choices), sleep, setting })
    }

    /// The memory that a buffer adds. A twin's is all that it does not share with its state.
    pub fn words_of(&self, field: Field) -> u128 {
        let format = self.fields[&field];
        let layout = self.setting.layouts[&format];
        let row_bytes = layout.strides.into_iter().max().unwrap_or(0) as u128 * format.element_bytes() as u128;
        if matches!(field, Field::Alias(_)) { self.alias_rows as u128 * row_bytes / 8 } else { layout.words(format) }
    }

    pub fn shared_scratch_words(&self) -> u128 {
        self.units.iter().flat_map(|unit| &unit.module.calls).map(|call| call.shared_scratch_words).max().unwrap_or(0)
    }

    pub fn parts_words(&self) -> u128 {
        self.units.iter().map(|unit| unit.module.parts_words).max().unwrap_or(0)
    }

    pub fn stamp_words(&self) -> u128 {
        self.setting.lattice.map_or(0, |lattice| lattice.count() as u128)
    }

    /// The words in each buffer that a block allocates, its mailbox aside.
    pub fn buffer_words(&self) -> Vec<u128> {
        let Setting { target, scalars, .. } = &self.setting;
        let calls = self.units.iter().flat_map(|unit| &unit.module.calls);
        let own_scratch = calls.map(|call| call.launch.scratch_words as u128).max().unwrap_or(0);
        let mut words = vec![own_scratch; if target.dialect == Dialect::C { target.workers } else { 0 }];
        words.extend([self.shared_scratch_words(), self.parts_words(), self.stamp_words(), scalars.words() as u128]);
        words.extend(self.units.iter().map(|unit| unit.module.ledger_words as u128));
        words.extend(self.fields.keys().map(|&field| self.words_of(field)));
        words.extend(self.units.iter().flat_map(|unit| unit.module.tables()).map(|tables| tables.len() as u128));
        words
    }
}

/// Applies the choice of lanes, and refuses the choices that are out of range.
pub(super) fn narrowed(mut target: Target, choices: &Choices) -> Result<Target> {
    if let Some(steps) = choices.steps_per_pass.filter(|&steps| !(1..=MAX_FUSED_STEPS).contains(&steps.into())) {
        return Err(Error::Usage(format!("a pass takes from 1 to {MAX_FUSED_STEPS} steps, not {steps}")));
    }
    if choices.k_block == Some(0) {
        return Err(Error::Usage("a slab needs a level, so k_block cannot be 0".to_owned()));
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
    let temporaries = takers.keys().filter(|giver| !matches!(giver, Field::State(_)));
    let refills = temporaries.map(|&temporary| {
        let chain = std::iter::successors(Some(temporary), |giver| takers.get(giver).copied());
        (temporary, chain.last().unwrap_or(temporary))
    });
    takers.iter().map(|(&giver, &taker)| (taker, giver)).chain(refills).collect()
}

/// Groups are cut until they fit, but what the model keeps in one piece cannot be.
fn check_arguments(plan: &Plan, target: &Target) -> Result<()> {
    let counts = plan.kernels.iter().map(|it| it.loads(&plan.values).len() + it.stores(&plan.values).len());
    match counts.max().filter(|&most| most > target.max_fields()) {
        Some(most) => Err(Error::Usage(format!(
            "a branch, a sweep or a column program uses {most} fields, and a kernel on this device takes {}; split it",
            target.max_fields()
        ))),
        None => Ok(()),
    }
}
