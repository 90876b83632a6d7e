//! Fails a run in which a state turns NaN or infinite.
//!
//! A check may be put off, but never once a value that it might condemn is on its way to the caller.

use std::time::Instant;

use super::Simulation;
use crate::Result;
use crate::graph::{IeeeMode, TIME_STATE, count_non_finite};
use crate::host::Combine;
use crate::run::quantities::look_up;
use crate::run::{Counts, Item};

impl Simulation {
    /// Says that a state may turn NaN or infinite in this simulation, as [`Model::allow_non_finite`] does for all.
    /// Collective.
    ///
    /// [`Model::allow_non_finite`]: crate::Model::allow_non_finite
    pub fn allow_non_finite(&mut self, state: &str) -> Result<()> {
        let (index, _) = look_up("state", state, self.routines.states())?;
        self.watch.states.retain(|watched| watched.state != index);
        Ok(())
    }

    /// Makes the check for NaN and infinity now, if it has been put off. Collective.
    pub fn check_finite(&mut self) -> Result<()> {
        let _mode = IeeeMode::enter();
        self.recount().and_then(|()| self.check_last_steps())
    }

    /// Promises to call [`Self::check_finite`] before any record or scalar state is trusted. Those then bring on no check,
    /// which saves time if [`Self::run`] is called for a few steps at a time. Collective.
    #[doc(hidden)]
    pub fn defer_checks(&mut self) {
        self.watch.guards_scalars = false;
    }

    /// Checks before a record or a scalar state goes to the caller. That is not collective, so several ranks have
    /// checked at the end of the call that took the steps.
    pub(super) fn check_before_giving_scalars(&mut self) -> Result<()> {
        if self.watch.guards_scalars && self.ranks().count() == 1 { self.check_last_steps() } else { Ok(()) }
    }

    /// Checks after a batch of steps if that is due, or if a scalar has turned, since those are at hand. Collective.
    pub(super) fn check_if_due(&mut self, ends_call: bool) -> Result<()> {
        let is_prompt = ends_call && self.watch.prompt_checks > 0;
        self.watch.prompt_checks -= usize::from(is_prompt);
        let scalars = self.count_scalars(vec![[0; 2]; self.routines.definition.states.len()])?;
        let gives_scalars = ends_call && self.watch.guards_scalars && self.ranks().count() > 1;
        let is_due = is_prompt
            || gives_scalars
            || self.watch.first_turned(&scalars).is_some()
            || !self.ranks().all(!self.watch.is_paid_for());
        if is_due { self.check_last_steps() } else { Ok(()) }
    }

    /// Checks before `values` go to the caller, unless they show that no NaN has reached them. Collective.
    pub(super) fn check_before_giving(&mut self, are_finite: impl FnOnce() -> bool) -> Result<()> {
        let is_sound = self.watch.unchecked.is_none() || !self.watch.may_hide_nan && self.ranks().all(are_finite());
        if is_sound { Ok(()) } else { self.check_last_steps() }
    }

    /// Prepares for the host to write to a state. `count` gives the NaNs and the infinities that it writes. Collective.
    pub(super) fn check_before_writing(&mut self, state: usize, count: impl FnOnce() -> Counts) -> Result<()> {
        let Some(number) = self.watch.states.iter().position(|it| it.state == state) else { return Ok(()) };
        let mut written = count();
        self.ranks().all_reduce(&mut written, Combine::Sum);
        if self.watch.states[number].allowed != [0; 2] || written != [0; 2] {
            self.check_last_steps()?;
            self.watch.is_stale = true;
        }
        let watched = &mut self.watch.states[number];
        if state != TIME_STATE && watched.is_distrusted {
            watched.allowed.iter_mut().zip(written).for_each(|(allowed, more)| *allowed += more);
        }
        Ok(())
    }

    /// Takes the states as they are for what later checks compare with, if the host has changed that. Collective.
    pub(super) fn recount(&mut self) -> Result<()> {
        if self.watch.is_stale {
            let counts = self.count()?;
            self.watch.accept(&counts, self.taken);
            if let Some(state) = self.watch.first_turned(&counts) {
                return Err(self.explain_non_finite(state)?);
            }
            self.watch.is_stale = false;
            self.watch.states.iter_mut().for_each(|it| it.is_distrusted = it.state == TIME_STATE);
            self.watch.accept(&counts, self.taken);
        }
        Ok(())
    }

    /// Takes the NaNs and the infinities that the host has written to a state for a failure, and not for a mask.
    pub(in crate::run) fn distrust(&mut self, state: &str) {
        match self.watch.states.iter_mut().find(|it| self.routines.definition.states[it.state].name == state) {
            Some(watched) if watched.is_distrusted => watched.allowed = [0; 2],
            Some(watched) => watched.is_distrusted = true,
            None => {}
        }
    }

    /// Like [`Self::check_finite`], but it also fails for a state that an earlier check has reported. Collective.
    pub(in crate::run) fn require_sound(&mut self) -> Result<()> {
        self.recount()?;
        if self.watch.has_turned { self.check() } else { self.check_last_steps() }
    }

    /// Checks, if there have been steps since the last time. Collective.
    pub(super) fn check_last_steps(&mut self) -> Result<()> {
        if self.watch.unchecked.is_some() { self.check() } else { Ok(()) }
    }

    /// Collective.
    fn check(&mut self) -> Result<()> {
        self.recount()?;
        let counts = self.count()?;
        self.watch.unchecked = None;
        if let Some(state) = self.watch.first_turned(&counts) {
            self.watch.has_turned = true;
            return Err(self.explain_non_finite(state)?);
        }
        self.watch.accept(&counts, self.taken);
        self.history.renew(&mut self.arrays, self.taken)
    }

    /// One entry for each state, which is zero unless it is watched. Collective.
    pub(super) fn count(&mut self) -> Result<Vec<Counts>> {
        let (began, mut counts) = (Instant::now(), vec![[0; 2]; self.routines.definition.states.len()]);
        let fields: Vec<usize> = self.watch.states.iter().filter(|it| !it.is_scalar).map(|it| it.state).collect();
        if !fields.is_empty() {
            self.arrays.engine.count_non_finite(&fields, &mut counts)?;
            self.ranks().all_reduce(counts.as_flattened_mut(), Combine::Sum);
        }
        self.watch.cost = self.watch.cost.min(began.elapsed());
        self.count_scalars(counts)
    }

    /// Fills in the entries of the scalars.
    fn count_scalars(&mut self, mut counts: Vec<Counts>) -> Result<Vec<Counts>> {
        for state in Vec::from_iter(self.watch.states.iter().filter(|it| it.is_scalar).map(|it| it.state)) {
            counts[state] = count_non_finite(&[self.word(Item::State(state))?]);
        }
        Ok(counts)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use crate::Label;
    use crate::prelude::*;

    #[test]
    fn saving_counts_again_only_after_a_check_that_failed() {
        let model = Model::new(Grid::new([5]));
        let u = model.state("u", model.constant(1.0).on(Place::CELLS));
        model.update(u, 1e100 * u);
        let mut simulation = Program::compile(&model, Device::reference()).unwrap().start().unwrap();
        let folder = tempfile::tempdir().unwrap();
        simulation.run(2).unwrap();
        simulation.watch.cost = Duration::MAX;
        simulation.save(folder.path().join("sound"), &Label::new("growth")).unwrap();
        assert_eq!(simulation.watch.cost, Duration::MAX, "a count would have been timed");

        // With no history to replay, the simulation keeps its infinities.
        simulation.history.writes = None;
        assert!(simulation.run(5).is_err());
        let error = simulation.save(folder.path().join("unsound"), &Label::new("growth")).unwrap_err();
        assert!(error.to_string().contains("infinite"), "{error}");
    }

    #[test]
    fn a_snapshot_takes_the_place_of_the_writes_before_it() {
        let model = Model::new(Grid::new([5]));
        let (u, factor) = (model.state("u", model.constant(1.0).on(Place::CELLS)), model.parameter("factor", 1.0));
        model.update(u, factor * u);
        for device in [Device::reference(), Device::cpu().unwrap()] {
            let mut simulation = Program::compile(&model, device).unwrap().start().unwrap();
            simulation.history.writes = None;
            simulation.write_box("u", std::slice::from_ref(&(3..4)), &[1e100]).unwrap();
            simulation.set("factor", 1e10).unwrap();
            simulation.run(7).unwrap();
            assert!(simulation.history.take_snapshot(&mut simulation.arrays, 7).unwrap());
            simulation.run(3).unwrap();
            let error = simulation.run(100).unwrap_err().to_string();
            assert!(error.starts_with("step 21: `u` turns infinite at (3)") && simulation.step() == 20, "{error}");
        }
    }
}
