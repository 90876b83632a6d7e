//! Fails a run in which a state turns NaN or infinite.
//!
//! A test in every step would slow the light kernels down, so the states are counted between batches instead: a state
//! has turned if it holds more NaNs, or more infinities, than at the last check. `replay` then finds the step.
//!
//! A check reads the states once, which can take as long as a few steps. So it is put off while the steps since the
//! last have been too few to pay for it. It is never put off once a value that it might condemn is on its way to the caller.

use std::time::{Duration, Instant};

use super::Simulation;
use crate::graph::{Definition, Domain, IeeeMode, NodeId, Op, TIME_STATE, Word, count_non_finite};
use crate::host::Combine;
use crate::run::engine::Item;
use crate::{Error, Result};

/// A check is due when the steps since the last have taken this many times as long as it does.
const STEPPING_PER_CHECK: u32 = 256;
/// The first calls of `run` each end with a check, until this many bytes have been read or this many checks made.
const PROMPT_BYTES: u128 = 128 << 20;
const PROMPT_CHECKS: u128 = 64;

/// The NaNs and the infinities in a state.
pub(super) type Counts = [u64; 2];

pub(super) struct Watch {
    /// The states that must not turn, each with its counts at the last check.
    pub states: Vec<(usize, Counts)>,
    /// Those that may hold no more NaNs and infinities than the host goes on to write. The clock may hold none, since
    /// it would never reach its end.
    distrusted: Vec<usize>,
    /// Whether the host has since written values that change those counts.
    is_stale: bool,
    /// The steps that had been taken at the last check that passed.
    pub passed_at: u64,
    /// The time of the steps since the last check, if there have been any.
    unchecked: Option<Duration>,
    /// That of the fastest check so far. The first also pays for loading its kernel.
    cost: Duration,
    prompt_checks: usize,
    may_hide_nan: bool,
    /// Whether a record or a scalar state may hide one, and the program has not promised a later check.
    guards_scalars: bool,
}

impl Watch {
    pub fn new(definition: &Definition) -> Self {
        let states: Vec<(usize, Counts)> = definition.watched_states().map(|state| (state, [0; 2])).collect();
        let points: u128 =
            states.iter().map(|it| definition.graph.extent(definition.states[it.0].node).wide_count()).sum();
        let prompt_checks = (PROMPT_BYTES / (8 * points + 1)).clamp(1, PROMPT_CHECKS) as usize;
        let may_hide_nan = definition.may_hide_nan();
        let is_scalar =
            |(state, next): (usize, NodeId)| state > TIME_STATE && definition.graph[next].domain == Domain::SCALAR;
        let has_scalars = !definition.own_records().is_empty() || definition.updates().any(is_scalar);
        Self {
            states,
            distrusted: vec![TIME_STATE],
            is_stale: true,
            passed_at: 0,
            unchecked: None,
            cost: Duration::MAX,
            prompt_checks,
            may_hide_nan,
            guards_scalars: may_hide_nan && has_scalars,
        }
    }

    pub fn note_steps(&mut self, duration: Duration) {
        self.unchecked = Some(self.unchecked.unwrap_or_default() + duration);
    }

    /// The state is again one that has passed.
    pub fn rewind(&mut self, taken: u64) {
        (self.passed_at, self.unchecked) = (taken, None);
    }
}

impl Simulation {
    /// Says that a state may turn NaN or infinite in this simulation, as [`Model::allow_non_finite`] does for all.
    /// Collective.
    ///
    /// [`Model::allow_non_finite`]: crate::Model::allow_non_finite
    pub fn allow_non_finite(&mut self, state: &str) -> Result<()> {
        let states = &self.routines.definition.states;
        let index = states.iter().position(|known| known.name == state);
        let index = index.ok_or_else(|| Error::Usage(format!("the model has no state named `{state}`")))?;
        self.watch.states.retain(|&(watched, _)| watched != index);
        Ok(())
    }

    /// Makes the check for NaN and infinity now, if it has been put off. Collective.
    pub fn check_finite(&mut self) -> Result<()> {
        let _mode = IeeeMode::enter();
        self.recount().and_then(|()| self.check_last_steps())
    }

    /// Promises to call [`Self::check_finite`] before any record or scalar state is trusted. Those then bring on no check,
    /// which saves time if [`Self::run`] is called for a few steps at a time. Collective.
    pub fn defer_checks(&mut self) {
        self.watch.guards_scalars = false;
    }

    /// Checks before a record or a scalar state goes to the caller. That is not collective, so several ranks have
    /// checked at the end of the call that took the steps.
    pub(super) fn check_before_giving_scalars(&mut self) -> Result<()> {
        if self.watch.guards_scalars && self.ranks().count() == 1 { self.check_last_steps() } else { Ok(()) }
    }

    /// Counts the initial state. A state that arithmetic has made all NaN is no mask, and fails unless the host writes it.
    pub(super) fn count_at_start(&mut self) -> Result<()> {
        self.recount()?;
        let (definition, watch) = (&self.routines.definition, &mut self.watch);
        let graph = &definition.graph;
        for (state, counts) in watch.states.iter_mut().filter(|(state, _)| definition.states[*state].given.is_none()) {
            let initial = definition.states[*state].initial;
            let moved = |&id: &NodeId| if let Op::Shift(operand, _) = graph[id].op { Some(operand) } else { None };
            let source = std::iter::successors(Some(initial), moved).last().unwrap_or(initial);
            if u128::from(counts[0]) == graph.extent(initial).wide_count()
                && !matches!(graph[source].op, Op::Constant(_))
            {
                (*counts, watch.is_stale) = ([0; 2], true);
                watch.distrusted.push(*state);
            }
        }
        Ok(())
    }

    /// Checks after a batch of steps if that is due, or if a scalar has turned, since those are at hand. Collective.
    pub(super) fn check_if_due(&mut self, ends_call: bool) -> Result<()> {
        let is_prompt = ends_call && self.watch.prompt_checks > 0;
        self.watch.prompt_checks -= usize::from(is_prompt);
        let is_paid_for = self.watch.unchecked >= Some(self.watch.cost.saturating_mul(STEPPING_PER_CHECK));
        let scalars = self.count_scalars()?;
        let gives_scalars = ends_call && self.watch.guards_scalars && self.ranks().count() > 1;
        let is_due =
            is_prompt || gives_scalars || self.first_turned(&scalars).is_some() || !self.ranks().all(!is_paid_for);
        if is_due { self.check_last_steps() } else { Ok(()) }
    }

    /// Checks before `values` go to the caller, unless they show that no NaN has reached them. Collective.
    pub(super) fn check_before_giving(&mut self, are_finite: impl FnOnce() -> bool) -> Result<()> {
        let is_sound = self.watch.unchecked.is_none() || !self.watch.may_hide_nan && self.ranks().all(are_finite());
        if is_sound { Ok(()) } else { self.check_last_steps() }
    }

    /// Prepares for the host to write `words` to a state. Collective.
    pub(super) fn check_before_writing(&mut self, state: usize, words: &[Word]) -> Result<()> {
        let Some(number) = self.watch.states.iter().position(|it| it.0 == state) else { return Ok(()) };
        let mut written = count_non_finite(words);
        self.ranks().all_reduce(&mut written, Combine::Sum);
        if self.watch.states[number].1 != [0; 2] || written != [0; 2] {
            self.check_last_steps()?;
            self.watch.is_stale = true;
        }
        if state != TIME_STATE && self.watch.distrusted.contains(&state) {
            self.watch.states[number].1.iter_mut().zip(written).for_each(|(allowed, more)| *allowed += more);
        }
        Ok(())
    }

    /// Takes the states as they are for what later checks compare with, if the host has changed that. Collective.
    pub(super) fn recount(&mut self) -> Result<()> {
        if self.watch.is_stale {
            let counts = self.count()?;
            self.accept(&counts);
            if let Some(state) = self.first_turned(&counts) {
                return Err(self.explain_non_finite(state)?);
            }
            (self.watch.is_stale, self.watch.distrusted) = (false, vec![TIME_STATE]);
            self.accept(&counts);
        }
        Ok(())
    }

    /// Takes the NaNs and the infinities that the host has written to a state for a failure, and not for a mask.
    pub(in crate::run) fn distrust(&mut self, state: &str) {
        let Watch { states, distrusted, .. } = &mut self.watch;
        match states.iter_mut().find(|it| self.routines.definition.states[it.0].name == state) {
            Some((state, allowed)) if distrusted.contains(state) => *allowed = [0; 2],
            found => distrusted.extend(found.map(|it| it.0)),
        }
    }

    /// Checks, if there have been steps since the last time. Collective.
    pub(in crate::run) fn check_last_steps(&mut self) -> Result<()> {
        if self.watch.unchecked.is_some() { self.check() } else { Ok(()) }
    }

    /// Collective.
    pub(in crate::run) fn check(&mut self) -> Result<()> {
        self.recount()?;
        let counts = self.count()?;
        self.watch.unchecked = None;
        if let Some(state) = self.first_turned(&counts) {
            return Err(self.explain_non_finite(state)?);
        }
        self.accept(&counts);
        self.renew_history()
    }

    /// One entry for each state that is watched. Collective.
    pub(super) fn count(&mut self) -> Result<Vec<Counts>> {
        let (began, mut counts) = (Instant::now(), self.count_scalars()?);
        let is_field = |&state: &usize| self.domain_of(state) != Domain::SCALAR;
        let fields: Vec<usize> = self.watch.states.iter().map(|it| it.0).filter(is_field).collect();
        if !fields.is_empty() {
            let mut found = self.engine.count_non_finite(&fields)?;
            self.ranks().all_reduce(found.as_flattened_mut(), Combine::Sum);
            let places = self.watch.states.iter().zip(&mut counts).filter(|(it, _)| fields.contains(&it.0));
            places.zip(found).for_each(|((_, counts), found)| *counts = found);
        }
        self.watch.cost = self.watch.cost.min(began.elapsed());
        Ok(counts)
    }

    /// Fields come before the clock, since a time step that is not finite usually follows from one.
    pub(super) fn first_turned(&self, counts: &[Counts]) -> Option<usize> {
        let has_grown = |((_, old), new): &(&(usize, Counts), &Counts)| new[0] > old[0] || new[1] > old[1];
        let turned = self.watch.states.iter().zip(counts).filter(has_grown).map(|(&(state, _), _)| state);
        turned.min_by_key(|&state| self.domain_of(state) == Domain::SCALAR)
    }

    /// Gives zeros for the fields.
    fn count_scalars(&mut self) -> Result<Vec<Counts>> {
        let numbers = 0..self.watch.states.len();
        let count = |number: usize| match self.watch.states[number].0 {
            state if self.domain_of(state) == Domain::SCALAR => Ok(count_non_finite(&[self.word(Item::State(state))?])),
            _ => Ok([0; 2]),
        };
        numbers.map(count).collect()
    }

    fn accept(&mut self, counts: &[Counts]) {
        let Watch { states, distrusted, .. } = &mut self.watch;
        let trusted = states.iter_mut().zip(counts).filter(|(it, _)| !distrusted.contains(&it.0));
        trusted.for_each(|((_, old), new)| *old = *new);
        self.watch.passed_at = self.taken;
    }

    pub(super) fn domain_of(&self, state: usize) -> Domain {
        let definition = &self.routines.definition;
        definition.graph[definition.states[state].node].domain
    }
}
