//! The routines that devices run, once the passes have rewritten them. Every block has the same, whatever its device and
//! plan, so that they stay in step.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use super::Routines;
use super::routines::ByPhase;
use crate::Result;
use crate::graph::{Offset, Purpose, Reach, Routine, Subdomain};
use crate::host::RoutineId;
use crate::passes::{HiddenStates, Loop, LoopNest, PassLog, Stepping};
use crate::plan::View;

pub(super) struct DeviceRoutines {
    /// The routines as the model gives them, which are those of the interpreter.
    pub model: Arc<Routines>,
    /// Those of [`Routines`], then `fused`, `refresh` and `sleeping`, and then the parts of loops.
    pub list: Vec<Routine>,
    /// For each, the loops that run before it.
    pub loops: Vec<Vec<Loop<RoutineId>>>,
    /// Several steps, from the start of a cycle.
    pub fused: Option<RoutineId>,
    /// Fills the hidden states that steps hand on to each other.
    pub refresh: Option<RoutineId>,
    /// The steps whose tasks may sleep, if there are any.
    pub sleeping: Option<ByPhase>,
    /// The hidden ones included.
    pub states: usize,
    pub stepping: Stepping,
    reach: Offset,
}

impl DeviceRoutines {
    pub fn new(model: Arc<Routines>, stepping: Stepping) -> Result<Self> {
        let (definition, carried, fused_steps) = (&model.definition, &stepping.carried, stepping.fused_steps);
        let prepared = |(index, routine): (usize, &Routine)| match model.step.0.iter().position(|it| it.0 == index) {
            Some(phase) => definition.steps(phase, 1, carried),
            None => routine.clone(),
        };
        let mut list: Vec<Routine> = model.list.iter().enumerate().map(prepared).collect();
        let mut add = |routine: Routine| {
            list.push(routine);
            RoutineId(list.len() - 1)
        };
        let fused = (fused_steps > 1).then(|| add(definition.steps(0, fused_steps, carried)));
        let refresh = if carried.is_empty() { None } else { Some(add(definition.refresh(carried)?)) };
        let (first_sleeping, mut twins) = (model.list.len() + fused.iter().chain(&refresh).count(), BTreeMap::new());
        let twin = |(phase, step)| *twins.entry(step).or_insert_with(|| add(definition.steps(phase, 1, carried)));
        let sleeping = stepping.sleep.is_ok().then(|| ByPhase(model.step.0.iter().enumerate().map(twin).collect()));

        let mut hidden = HiddenStates::after(definition.states.len() + carried.len());
        let prepare = |(index, routine)| {
            stepping.when(index >= first_sleeping).prepare(definition, routine, &mut hidden, &mut PassLog::default())
        };
        let mut nests: VecDeque<LoopNest> = list.into_iter().enumerate().map(prepare).collect();
        let (mut list, mut loops) = (Vec::new(), Vec::new());
        while let Some(nest) = nests.pop_front() {
            list.push(nest.rest);
            let mut add = |nest: LoopNest| {
                nests.push_back(nest);
                RoutineId(list.len() + nests.len() - 1)
            };
            let numbered = |Loop { enter, goes_on, round }| Loop { enter: add(enter), goes_on, round: add(round) };
            loops.push(nest.loops.into_iter().map(numbered).collect());
        }
        let (states, reach) = (hidden.end(), Reach::furthest(&list));
        Ok(Self { model, list, loops, fused, refresh, sleeping, states, stepping, reach })
    }

    /// `routine`, after the parts of its loops.
    pub fn with_loops(&self, routine: RoutineId) -> Vec<RoutineId> {
        let parts = self.loops[routine.0].iter().flat_map(|it| [it.enter, it.round]);
        parts.flat_map(|part| self.with_loops(part)).chain([routine]).collect()
    }

    pub fn view(&self, subdomain: Subdomain) -> View {
        View::new(subdomain, self.reach)
    }

    pub fn steps_in(&self, routine: RoutineId) -> usize {
        if let Purpose::Steps { count, .. } = self.list[routine.0].purpose { count } else { 0 }
    }

    /// What reports call a routine.
    pub fn name(&self, routine: RoutineId) -> String {
        let mut loops = self.loops.iter().flatten().zip(1..);
        if let Some((it, number)) = loops.find(|(it, _)| [it.enter, it.round].contains(&routine)) {
            return format!("{}{number}", if it.enter == routine { "enter" } else { "round" });
        }
        if let Some(phase) = self.sleeping.as_ref().and_then(|steps| steps.0.iter().position(|&step| step == routine)) {
            return if self.model.definition.cycle == 1 { "sleep".to_owned() } else { format!("sleep{}", phase + 1) };
        }
        match (&self.list[routine.0].purpose, self.model.step.0.iter().position(|&step| step == routine)) {
            _ if self.refresh == Some(routine) => "refresh".to_owned(),
            (Purpose::Steps { .. }, Some(_)) if self.model.definition.cycle == 1 => "step".to_owned(),
            (Purpose::Steps { .. }, Some(phase)) => format!("phase{}", phase + 1),
            (Purpose::Steps { count, .. }, None) => format!("{count}-steps"),
            (Purpose::Fill(_), _) => "start".to_owned(),
            (Purpose::Query, _) if self.model.diagnosis.0.contains(&routine) => "diagnosis".to_owned(),
            (Purpose::Query, _) => format!("output{}", routine.0),
        }
    }

    /// The routine that goes furthest from `step`, in at most `limit` steps.
    pub fn stride(&self, step: i64, limit: usize, is_asleep: bool) -> RoutineId {
        if let Some(steps) = self.sleeping.as_ref().filter(|_| is_asleep) {
            return steps.at(step);
        }
        let starts_cycle = step % self.model.definition.cycle as i64 == 0;
        self.fused.filter(|&fused| starts_cycle && self.steps_in(fused) <= limit).unwrap_or(self.model.step.at(step))
    }

    /// The routines that a long run repeats at first: the fused steps, or else a step for each phase of the cycle.
    pub fn period(&self) -> Vec<RoutineId> {
        let (fused, cycle) =
            (self.stride(0, usize::MAX, self.stepping.starts_asleep), 0..self.model.definition.cycle as i64);
        let phases = cycle.map(|phase| self.stride(phase, 1, self.stepping.starts_asleep));
        if self.fused == Some(fused) { vec![fused] } else { phases.collect() }
    }

    /// All the steps that sleep, or else all the others, with the parts of their loops.
    pub fn steps(&self, are_asleep: bool) -> Vec<RoutineId> {
        let phases = (0..self.model.definition.cycle as i64).map(|phase| self.stride(phase, 1, are_asleep));
        let whole = BTreeSet::from_iter(phases.chain(self.fused.filter(|_| !are_asleep)));
        whole.into_iter().flat_map(|routine| self.with_loops(routine)).collect()
    }

    /// The states that only the host changes, and the hidden ones that follow from those.
    pub fn constant_states(&self) -> Vec<usize> {
        let step = &self.list[self.model.step.0[0].0];
        let is_constant = |state: &usize| step.purpose.stored(&step.results).all(|(updated, _)| updated != *state);
        (0..self.model.definition.states.len() + self.stepping.carried.len()).filter(is_constant).collect()
    }

    pub fn steps_in_period(&self) -> usize {
        self.period().into_iter().map(|routine| self.steps_in(routine)).sum()
    }

    /// Each routine of the period once, after the parts of its loops.
    pub fn repeated(&self) -> Vec<RoutineId> {
        BTreeSet::from_iter(self.period()).into_iter().flat_map(|routine| self.with_loops(routine)).collect()
    }

    /// The routines that nearly every run needs. The others are compiled when first asked for.
    pub fn usual(&self) -> Vec<RoutineId> {
        let others = self.model.usual.iter().copied().filter(|it| !self.model.step.0.contains(it)).chain(self.refresh);
        others.flat_map(|routine| self.with_loops(routine)).chain(self.steps(self.stepping.starts_asleep)).collect()
    }
}
