//! One run of a program: its state and its clock. The host copies values in and out through `access`, or as
//! `elements` of their own type.
//!
//! `finite` looks for NaN and infinity between batches of steps, as the `watch` says. If it finds any, `replay` repeats
//! the `history`.

mod access;
mod elements;
mod finite;
mod history;
mod replay;
mod watch;

use std::sync::Arc;
use std::time::Instant;

use self::history::History;
use self::watch::Watch;
use super::profile::KernelTime;
use super::quantities::{Quantity, check_type, describe, look_up};
use super::{Array, GlobalArrays, Halt, Item, Profile, Routines};
use crate::graph::{Bounds, Check, IeeeMode, STEP_STATE, TIME_STATE, Type, Word};
use crate::host::{Combine, RoutineId};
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
#[derive(derive_more::Debug)]
#[debug("Simulation {{ step: {step}, time: {time:?}, .. }}")]
pub struct Simulation {
    pub(super) routines: Arc<Routines>,
    pub(super) arrays: GlobalArrays,
    step: i64,
    time: f64,
    /// The steps since the start. Unlike `step`, the host cannot write it.
    taken: u64,
    watch: Watch,
    history: History,
    records: Vec<Vec<Word>>,
    /// The query whose results the engine holds, while nothing has changed.
    answered: Option<RoutineId>,
    /// The profiles of the engines that it has moved out of.
    earlier_times: Profile,
}

impl Simulation {
    /// Gives the `arrays` the initial state for these `parameters`. Collective.
    pub(super) fn start(mut arrays: GlobalArrays, parameters: &[Word]) -> Result<Self> {
        arrays.engine.restart(parameters)?;
        let routines = arrays.decomposition.routines.clone();
        let definition = &routines.definition;
        let mut simulation = Self {
            routines: routines.clone(),
            arrays,
            step: 0,
            time: 0.0,
            taken: 0,
            watch: Watch::new(definition),
            history: History { parameters: parameters.to_vec(), writes: Some(Vec::new()), ..History::default() },
            records: vec![Vec::new(); definition.records.len()],
            answered: None,
            earlier_times: Profile::default(),
        };
        routines.start_check.into_iter().try_for_each(|check| simulation.refuse_failure(Item::Result(check, 0), 0))?;
        simulation.recount()?;
        simulation.watch.distrust_initial_nans(definition);
        Ok(simulation)
    }

    /// Takes up to `steps` steps, and returns when the device has finished them. Collective.
    ///
    /// If a step breaks a [requirement](crate::Model::require), the state stays as it was before that step.
    ///
    /// It is an error too if a state turns NaN or infinite. When calls are too short to pay for that check, a later one
    /// makes it, or else the first call that would hand over a value which the NaN may have reached.
    pub fn run(&mut self, steps: u64) -> Result<Stop> {
        self.run_part(steps, None, u64::MAX)
    }

    /// Like [`Self::run`], but ends with the first step that brings the time to `time` or beyond. No step is shortened,
    /// so pausing changes no result. If the time is there already, it takes no step. Collective.
    ///
    /// It is an error unless the model [has a clock](Self::has_clock).
    pub fn run_until(&mut self, time: f64, steps: u64) -> Result<Stop> {
        self.run_part(steps, Some(time), u64::MAX)
    }

    /// The first `part` of the `steps` of [`Self::run`], or with a `time` of [`Self::run_until`]. Collective.
    #[doc(hidden)]
    pub fn run_part(&mut self, steps: u64, time: Option<f64>, part: u64) -> Result<Stop> {
        let (is_last, steps_now) = (part >= steps, part.min(steps));
        let Some(time) = time else {
            self.ranks().require_same("the number of steps to take", steps)?;
            return self.take_steps(steps_now, is_last);
        };
        self.ranks().require_same("the time and steps to run for", (time.to_bits(), steps))?;
        if !self.has_clock() || time.is_nan() {
            let reason = if time.is_nan() { "that is no number" } else { "the model never calls `advance_time`" };
            return Err(Error::Usage(format!("cannot run until the time {time}, since {reason}")));
        }
        if self.time >= time {
            return Ok(Stop::Time);
        }
        self.set_time_limit(time)?;
        let stop = self.take_steps(steps_now, is_last);
        let lifted = self.set_time_limit(f64::NAN);
        stop.and_then(|stop| lifted.map(|()| stop))
    }

    /// Whether steps [advance the time](crate::Model::advance_time).
    #[doc(hidden)]
    pub fn has_clock(&self) -> bool {
        self.routines.definition.time_limit.is_some()
    }

    /// Nothing but the stop condition reads the limit, so whatever the engine has derived from the state stays good.
    fn set_time_limit(&mut self, time: f64) -> Result<()> {
        let Some(limit) = self.routines.definition.time_limit else { return Ok(()) };
        let array = Array::scalar(Item::Parameter(limit.parameter), Type::F64);
        let mut blocks = 0..self.arrays.decomposition.local().len();
        blocks.try_for_each(|block| self.arrays.engine.write(block, array, Bounds::POINT, &[time.to_bits()]))
    }

    /// Unless they are the last, the caller has more to take.
    fn take_steps(&mut self, steps: u64, are_last: bool) -> Result<Stop> {
        let (_mode, mut left) = (IeeeMode::enter(), steps);
        self.recount()?;
        while left > 0 {
            self.answered = None;
            let began = Instant::now();
            let batch = self.arrays.engine.advance(self.step, left)?;
            let duration = began.elapsed();
            self.history.stepping += duration;
            *self.watch.unchecked.get_or_insert_default() += duration;
            (self.taken, left) = (self.taken + batch.done as u64, left - batch.done as u64);
            let (definition, mut words, mut are_finite) = (&self.routines.definition, batch.records.into_iter(), true);
            for _ in 0..batch.done {
                for (kept, record) in self.records.iter_mut().zip(&definition.records) {
                    let (ty, count) = (definition.graph[record.node].ty, definition.graph.extent(record.node).count());
                    kept.extend(words.by_ref().take(count).inspect(|&word| are_finite &= ty.is_finite(word)));
                }
            }
            let own_stop = definition.time_limit.and_then(|limit| limit.own_stop);
            let met_condition = own_stop.is_some_and(|it| self.records[it].drain(..).any(|word| word != 0));
            self.read_clock()?;
            let stop = match batch.halt {
                Some(Halt::Stopped) if self.has_clock() && !met_condition => Some(Stop::Time),
                Some(Halt::Stopped) => Some(Stop::Condition),
                Some(Halt::Failed) => return Err(self.diagnose()?),
                None => (left == 0).then_some(Stop::Steps),
            };
            // A NaN passes for many a condition to stop.
            if stop == Some(Stop::Condition) || !are_finite {
                self.check_last_steps()?;
            }
            // Several ranks may be interrupted, and could not check later.
            let ends_call = |stop| are_last || stop != Stop::Steps || self.ranks().count() > 1;
            self.check_if_due(stop.is_some_and(ends_call))?;
            if let Some(stop) = stop {
                return Ok(stop);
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
        self.routines.named(self.step).map(|(name, array)| describe(&self.routines.definition, name, array)).collect()
    }

    /// The processes that share this simulation.
    pub fn ranks(&self) -> &Ranks {
        self.arrays.decomposition.ranks()
    }

    /// What a [record](crate::Model::record) has gathered since it was last taken, one value for each step. A record
    /// on points has one for each point of the first step, then of the second, and so on.
    pub fn take_record<E: Element>(&mut self, name: &str) -> Result<Vec<E>> {
        self.check_before_giving_scalars()?;
        let definition = &self.routines.definition;
        let (index, node) = look_up("record", name, definition.own_records().iter().map(|it| (&it.name, it.node)))?;
        check_type::<E>(name, definition.graph[node].ty)?;
        Ok(self.records[index].drain(..).map(|word| E::from_word(E::TYPE.observable(word))).collect())
    }

    /// Times each kernel from now on. Kernels then wait for each other, so a run is slower.
    pub fn start_profile(&mut self) {
        self.earlier_times.0.clear();
        self.arrays.engine.start_profile();
    }

    /// The kernels that this rank has run since [`Self::start_profile`], and its waits for other blocks. The interpreter
    /// has none.
    pub fn profile(&self) -> Vec<KernelTime> {
        let mut all = self.earlier_times.clone();
        for time in self.arrays.engine.profiles().into_iter().flat_map(|profile| &profile.0) {
            all.add([&time.name, &time.role], time.launches, time.bytes, time.seconds);
        }
        all.0
    }

    /// A hash of every state, the clock included. Equal runs have equal digests on any devices and ranks. Collective.
    pub fn digest(&mut self) -> Result<u64> {
        let _mode = IeeeMode::enter();
        self.check_finite()?;
        let mut sum = [self.arrays.engine.digest()?];
        self.ranks().all_reduce(&mut sum, Combine::Sum);
        Ok(sum[0])
    }

    /// The share of the grid's cells that the last steps have left awake. It is 1 if tiles do not sleep, and after any
    /// write. Unlike results, it depends on the devices. Collective.
    pub fn awake_share(&mut self) -> Result<f64> {
        let mut awake = [self.awake_boxes()?.iter().map(|(_, cells)| cells.count() as u64).sum()];
        self.ranks().all_reduce(&mut awake, Combine::Sum);
        Ok(awake[0] as f64 / self.routines.cells() as f64)
    }

    /// Those of this rank, each with the number of its block.
    pub(super) fn awake_boxes(&mut self) -> Result<Vec<(usize, Bounds)>> {
        let (GlobalArrays { decomposition, engine }, mut all) = (&mut self.arrays, Vec::new());
        for (own, block) in decomposition.local().enumerate() {
            let whole = vec![decomposition.blocks.subdomain(block).cells];
            all.extend(engine.awake_boxes(own, self.step)?.unwrap_or(whole).into_iter().map(|cells| (block, cells)));
        }
        Ok(all)
    }

    /// Copies the states and the parameters to `other`, and then takes over its blocks. Collective.
    pub(super) fn move_into(&mut self, mut other: Self) -> Result<()> {
        let _mode = IeeeMode::enter();
        self.routines.stored().try_for_each(|(_, array)| self.arrays.copy(array, &mut other.arrays))?;
        self.earlier_times = Profile(self.profile());
        if !self.earlier_times.0.is_empty() {
            other.start_profile();
        }
        (self.arrays, self.answered) = (other.arrays, None);
        Ok(())
    }

    /// Runs the query that `item` is a result of, unless its answer is at hand.
    fn answer(&mut self, item: Item) -> Result<()> {
        if let Item::Result(routine, _) = item
            && self.answered != Some(routine)
        {
            self.answered = None;
            self.arrays.engine.query(routine)?;
            self.answered = Some(routine);
        }
        Ok(())
    }

    fn word(&mut self, item: Item) -> Result<Word> {
        self.answer(item)?;
        self.arrays.engine.read_scalar(item)
    }

    fn read_clock(&mut self) -> Result<()> {
        self.step = self.word(Item::State(STEP_STATE))?.cast_signed();
        self.time = f64::from_bits(Type::F64.observable(self.word(Item::State(TIME_STATE))?));
        Ok(())
    }

    /// Repeats the step that failed, this time to find the first check that it breaks, and where. A NaN from an earlier
    /// step comes first, since it may be the cause.
    fn diagnose(&mut self) -> Result<Error> {
        let failure = Item::Result(self.routines.diagnosis.at(self.step), 0);
        self.check_last_steps()?;
        self.refuse_failure(failure, self.step().wrapping_add(1)).map(|()| Self::did_not_recur())
    }

    /// `item` is a [failure](Check), if there is one.
    fn refuse_failure(&mut self, item: Item, step: u64) -> Result<()> {
        let (failure, definition) = (self.word(item)?, &self.routines.definition);
        Check::explain(&definition.checks, definition.graph.shape, failure, step).map_or(Ok(()), Err)
    }

    fn did_not_recur() -> Error {
        Error::Device("a step failed, but not when it was repeated; suspect the device's memory".to_owned())
    }
}
