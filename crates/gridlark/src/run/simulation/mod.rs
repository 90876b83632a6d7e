//! One run of a program: its state and its clock. The host copies values in and out through `access`.

mod access;

use std::fmt;
use std::sync::Arc;

use super::boxes::Boxes;
use super::engine::{Engine, Halt, Item};
use super::profile::{KernelTime, Profile};
use super::program::{check_type, unknown};
use super::quantities::{Quantity, quantities};
use super::routines::{RoutineId, Routines};
use crate::cluster::Blocks;
use crate::graph::{Bounds, Domain, STEP_STATE, TIME_STATE, Type, Word};
use crate::{Element, Error, Ranks, Result};

/// Why [`Simulation::run`] or [`Simulation::run_until`] returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stop {
    /// It ran all the steps that it was asked for.
    Steps,
    /// The last step met a condition given to [`Model::stop_when`](crate::Model::stop_when).
    Condition,
    /// It reached the time given to [`Simulation::run_until`], and met no condition.
    Time,
}

/// A model's state, on one device or spread over several.
///
/// States, outputs and parameters go by their names. Arrays are copies, with x running fastest. They have one index
/// for each axis that the value varies along, so a scalar has none.
///
/// Indices are those of the whole grid. With several [`Ranks`], all must call the methods that say *collective*, in the
/// same order. Every rank has all scalars, all values on points, and all records.
pub struct Simulation {
    routines: Arc<Routines>,
    pub(super) engine: Box<dyn Engine>,
    boxes: Boxes,
    step: i64,
    time: f64,
    records: Vec<Vec<Word>>,
    /// The query whose results the engine holds, while nothing has changed.
    answered: Option<RoutineId>,
    /// The profiles of the engines that it has moved out of.
    earlier_times: Vec<KernelTime>,
}

impl Simulation {
    pub(super) fn new(routines: Arc<Routines>, engine: Box<dyn Engine>, ranks: Ranks, blocks: Arc<Blocks>) -> Self {
        let records = vec![Vec::new(); routines.definition.records.len()];
        let (boxes, earlier_times) = (Boxes { ranks, blocks }, Vec::new());
        Self { routines, engine, boxes, step: 0, time: 0.0, records, answered: None, earlier_times }
    }

    /// Takes up to `steps` steps, and returns when the device has finished them. Collective.
    ///
    /// If a step breaks a [requirement](crate::Model::require), the state stays as it was before that step.
    pub fn run(&mut self, steps: u64) -> Result<Stop> {
        self.ranks().require_same("the number of steps to take", steps)?;
        self.take_steps(steps)
    }

    /// Like [`Self::run`], but ends with the first step that brings the time to `time` or beyond. No step is shortened,
    /// so pausing changes no result. If the time is there already, it takes no step. Collective.
    ///
    /// It is an error unless the model [has a clock](Self::has_clock).
    pub fn run_until(&mut self, time: f64, steps: u64) -> Result<Stop> {
        self.ranks().require_same("the time and steps to run for", (time.to_bits(), steps))?;
        if !self.has_clock() || time.is_nan() {
            let reason = if time.is_nan() { "that is no number" } else { "the model never calls `advance_time`" };
            return Err(Error::Usage(format!("cannot run until the time {time}, since {reason}")));
        }
        if self.time >= time {
            return Ok(Stop::Time);
        }
        self.set_time_limit(time)?;
        let stop = self.take_steps(steps);
        let lifted = self.set_time_limit(f64::NAN);
        stop.and_then(|stop| lifted.map(|()| stop))
    }

    /// Whether steps [advance the time](crate::Model::advance_time).
    pub fn has_clock(&self) -> bool {
        self.routines.definition.time_limit.is_some()
    }

    /// Nothing but the stop condition reads the limit, so whatever the engine has derived from the state stays good.
    fn set_time_limit(&mut self, time: f64) -> Result<()> {
        let Some(limit) = self.routines.definition.time_limit else { return Ok(()) };
        let (item, blocks) = (Item::Parameter(limit.parameter), self.boxes.blocks.of_rank(self.ranks().rank()).len());
        (0..blocks).try_for_each(|block| self.engine.write(block, item, Bounds::POINT, &[time.to_bits()]))
    }

    fn take_steps(&mut self, steps: u64) -> Result<Stop> {
        let mut left = steps;
        while left > 0 {
            self.answered = None;
            let batch = self.engine.advance(self.step, left)?;
            let (definition, mut words) = (&self.routines.definition, batch.records.into_iter());
            for _ in 0..batch.done {
                for (kept, record) in self.records.iter_mut().zip(&definition.records) {
                    kept.extend(words.by_ref().take(definition.graph.extent(record.node).count()));
                }
            }
            let own_stop = definition.time_limit.and_then(|limit| limit.own_stop);
            let met_condition = own_stop.is_some_and(|it| self.records[it].drain(..).any(|word| word != 0));
            self.read_clock()?;
            match batch.halt {
                Some(Halt::Stopped) if self.has_clock() && !met_condition => return Ok(Stop::Time),
                Some(Halt::Stopped) => return Ok(Stop::Condition),
                Some(Halt::Failed) => return Err(self.diagnose()?),
                None => left -= batch.done as u64,
            }
        }
        Ok(Stop::Steps)
    }

    /// The number of steps completed. It is the scalar state `step`.
    pub fn step(&self) -> u64 {
        self.step.cast_unsigned()
    }

    /// The time reached. It is the scalar state `time`.
    pub fn time(&self) -> f64 {
        self.time
    }

    /// Every state, output and parameter, each kind in the order of its declarations.
    pub fn quantities(&self) -> Vec<Quantity> {
        let (definition, mut all) = (&self.routines.definition, quantities(&self.routines.definition));
        all.truncate(definition.states.len() + definition.outputs.len() + definition.own_parameters().len());
        all
    }

    /// The processes that share this simulation.
    pub fn ranks(&self) -> &Ranks {
        &self.boxes.ranks
    }

    /// What a [record](crate::Model::record) has gathered since it was last taken, one value for each step. A record
    /// on points has one for each point of the first step, then of the second, and so on.
    pub fn take_record<E: Element>(&mut self, name: &str) -> Result<Vec<E>> {
        let definition = &self.routines.definition;
        let index = definition.own_records().iter().position(|record| record.name == name);
        let index =
            index.ok_or_else(|| unknown("record", name, definition.own_records().iter().map(|record| &record.name)))?;
        check_type::<E>(name, definition.graph[definition.records[index].node].ty)?;
        Ok(self.records[index].drain(..).map(|word| E::from_word(E::TYPE.observable(word))).collect())
    }

    /// Times each kernel from now on. Kernels then wait for each other, so a run is slower.
    pub fn start_profile(&mut self) {
        self.earlier_times.clear();
        self.engine.start_profile();
    }

    /// The kernels that this rank has run since [`Self::start_profile`], and its waits for other blocks. The interpreter
    /// has none.
    pub fn profile(&self) -> Vec<KernelTime> {
        let mut all = Profile(self.earlier_times.clone());
        self.engine.profile().into_iter().for_each(|time| all.add(time));
        all.0
    }

    /// A hash of every state, the clock included. Equal runs have equal digests on any devices and ranks. Collective.
    pub fn digest(&mut self) -> Result<u64> {
        self.boxes.digest(&mut *self.engine, &self.routines.definition)
    }

    /// The share of the grid's cells that the last steps have left awake. It is 1 if tiles do not sleep, and after any
    /// write. Unlike results, it depends on the devices. Collective.
    pub fn awake_share(&mut self) -> Result<f64> {
        let mut awake = [self.awake_boxes()?.iter().map(|cells| cells.count() as u64).sum()];
        self.ranks().combine(&mut awake, true);
        Ok(awake[0] as f64 / self.routines.cells() as f64)
    }

    /// Those of this rank. Each lies in one block.
    pub(super) fn awake_boxes(&mut self) -> Result<Vec<Bounds>> {
        let blocks = &self.boxes.blocks;
        let all = || blocks.of_rank(self.boxes.ranks.rank()).map(|block| blocks.portion(block).cells).collect();
        Ok(self.engine.awake_boxes(self.step)?.unwrap_or_else(all))
    }

    pub(super) fn belongs_to(&self, routines: &Arc<Routines>) -> bool {
        Arc::ptr_eq(&self.routines, routines)
    }

    pub(super) fn blocks(&self) -> Arc<Blocks> {
        self.boxes.blocks.clone()
    }

    /// Copies the states and the parameters to `other`, and then takes over its blocks. Collective.
    pub(super) fn move_into(&mut self, mut other: Self) -> Result<()> {
        let definition = &self.routines.definition;
        let states =
            definition.states.iter().enumerate().map(|(k, it)| (Item::State(k), definition.graph[it.node].domain));
        for item in states.chain((0..definition.parameters.len()).map(|k| (Item::Parameter(k), Domain::SCALAR))) {
            self.boxes.copy(&mut *self.engine, item, &other.boxes, &mut *other.engine)?;
        }
        self.earlier_times = self.profile();
        if !self.earlier_times.is_empty() {
            other.start_profile();
        }
        (self.engine, self.boxes, self.answered) = (other.engine, other.boxes, None);
        Ok(())
    }

    /// Runs the query that `item` is a result of, unless its answer is at hand.
    fn answer(&mut self, item: Item) -> Result<()> {
        if let Item::Result(routine, _) = item
            && self.answered != Some(routine)
        {
            self.answered = None;
            self.engine.query(routine)?;
            self.answered = Some(routine);
        }
        Ok(())
    }

    fn word(&mut self, item: Item) -> Result<Word> {
        let mut word = 0;
        self.answer(item)?;
        self.engine.read(0, item, Bounds::POINT, &mut |row| word = row[0])?;
        Ok(word)
    }

    fn read_clock(&mut self) -> Result<()> {
        self.step = self.word(Item::State(STEP_STATE))?.cast_signed();
        self.time = f64::from_bits(Type::Real.observable(self.word(Item::State(TIME_STATE))?));
        Ok(())
    }

    /// Repeats the step that failed, this time to find the first requirement that it breaks, and where.
    fn diagnose(&mut self) -> Result<Error> {
        let routines = self.routines.clone();
        for (index, requirement) in routines.definition.requirements.iter().enumerate() {
            let mut position = self.word(Item::Result(routines.diagnosis.at(self.step), index))?.cast_signed();
            if position == i64::MAX {
                continue;
            }
            let graph = &routines.definition.graph;
            let (axes, extent) = (graph[requirement.condition].domain.axes(), graph.extent(requirement.condition));
            let point = axes.iter().map(|axis| {
                let index = position % extent.length(axis);
                position /= extent.length(axis);
                index as usize
            });
            let (step, message) = (self.step().wrapping_add(1), requirement.message.clone());
            return Ok(Error::Requirement { step, message, point: point.collect() });
        }
        Ok(Error::Device("a step failed, but not when it was repeated; suspect the device's memory".to_owned()))
    }
}

impl fmt::Debug for Simulation {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Simulation").field("step", &self.step).field("time", &self.time).finish_non_exhaustive()
    }
}
