//! Finds where a state has turned NaN or infinite, by taking the steps since the last check again, one at a time.
//!
//! That gives the step. A second replay stops just before it, and leaves the simulation there, as a broken requirement
//! does. The interpreter then follows the first point that turned back to the line that made it.

use std::num::FpCategory;

use super::Simulation;
use crate::graph::{Line, Offset, Word, find_origin};
use crate::run::Item;
use crate::{Error, Result};

const HELP: &str =
    "an unstable scheme needs a shorter time step; a model that means such values says so with `allow_non_finite`";

impl Simulation {
    /// The error for a check that has found `state` to have turned. Collective.
    pub(super) fn explain_non_finite(&mut self, state: usize) -> Result<Error> {
        let (passed_at, failed_at) = (self.watch.passed_at, self.taken);
        if passed_at == failed_at || !self.ranks().all(self.history.writes.is_some()) {
            return self.explain_without_replay(state);
        }
        self.replay(passed_at)?;
        // The second replay can start from here, if there is room for a snapshot.
        let (later_writes, mut turned) = (self.history.take_writes_since(passed_at + 1), None);
        self.history.take_snapshot(&mut self.arrays, self.taken)?;
        self.history.writes.get_or_insert_default().extend(later_writes);
        while turned.is_none() && self.taken < failed_at {
            self.repeat_steps(self.taken + 1)?;
            turned = self.count().map(|counts| self.watch.first_turned(&counts))?;
        }
        let state = turned.ok_or_else(Self::did_not_recur)?;
        let (before, after) = (self.taken - 1, self.classes(state)?);
        self.replay(before)?;
        self.history.take_writes_since(before + 1);
        for (kept, record) in self.records.iter_mut().zip(&self.routines.definition.records) {
            let words = (failed_at - before) as usize * self.routines.definition.graph.extent(record.node).count();
            kept.truncate(kept.len().saturating_sub(words));
        }
        // The state is again one that has passed the check.
        self.watch.passed_at = before;
        self.watch.unchecked = None;
        self.watch.has_turned = false;

        let before = self.classes(state)?;
        let (point, class) = self.first_turned_point(state, &before, &after);
        let location = self.origin(state, point)?;
        Ok(self.error(state, self.step() + 1, &format!("turns {class}"), point, location))
    }

    fn explain_without_replay(&mut self, state: usize) -> Result<Error> {
        let classes = self.classes(state)?;
        let (point, class) = self.first_turned_point(state, &[], &classes);
        let words = match self.taken - self.watch.passed_at {
            0 => format!("is {class}"),
            1 => format!("turns {class}"),
            steps => format!("has turned {class} within the last {steps} steps, and is so"),
        };
        Ok(self.error(state, self.step(), &words, point, None))
    }

    fn error(&self, state: usize, step: u64, words: &str, point: Offset, location: Option<Line>) -> Error {
        let message = format!("`{}` {words}", self.routines.definition.states[state].name);
        let point = self.routines.state(state).domain.indices(point);
        Error::Requirement { step, message, point, location, help: Some(HELP) }
    }

    /// Goes back to the start of the history, and then on until `taken` steps have been taken.
    fn replay(&mut self, taken: u64) -> Result<()> {
        self.arrays.engine.restart(&self.history.parameters)?;
        (self.taken, self.answered) = (self.history.start, None);
        self.repeat_steps(taken)?;
        self.repeat_writes()
    }

    fn repeat_steps(&mut self, until: u64) -> Result<()> {
        while self.taken < until {
            self.repeat_writes()?;
            let pause = self.history.writes_since(self.taken + 1).first().map_or(until, |write| write.taken.min(until));
            match self.arrays.engine.advance(self.step, pause - self.taken)?.done {
                0 => return Err(Self::did_not_recur()),
                done => self.taken += done as u64,
            }
            self.read_clock()?;
        }
        Ok(())
    }

    /// Makes the writes that came after the present step. Making them twice changes nothing.
    fn repeat_writes(&mut self) -> Result<()> {
        for write in self.history.writes_since(self.taken).iter().take_while(|write| write.taken == self.taken) {
            self.arrays.write(write.array, write.bounds, &write.words)?;
        }
        self.read_clock()
    }

    /// What each point of this rank's part of a state holds. Collective.
    fn classes(&mut self, state: usize) -> Result<Vec<FpCategory>> {
        let (array, own) = (self.routines.state(state), self.arrays.own_box(self.routines.state(state)));
        let mut classes = vec![FpCategory::Zero; own.count()];
        self.arrays.read(array, own, &mut classes, |word| f64::from_bits(word).classify()).map(|()| classes)
    }

    /// The first point of the whole grid that has turned, and what it holds. `before` may be empty. Collective.
    fn first_turned_point(&self, state: usize, before: &[FpCategory], after: &[FpCategory]) -> (Offset, &'static str) {
        let (extent, own) = (self.routines.state(state).extent, self.arrays.own_box(self.routines.state(state)));
        let is_finite = |k: usize| !matches!(after[k], FpCategory::Nan | FpCategory::Infinite);
        let first = (0..after.len()).find(|&k| !is_finite(k) && before.get(k) != Some(&after[k]));
        let key = |k: usize| 2 * extent.position(own.point(k)) as u64 + u64::from(after[k] == FpCategory::Nan);
        let least = !self.ranks().greatest([first.map_or(0, |k| !key(k))])[0];
        (extent.point((least / 2) as usize % extent.count()), if least % 2 == 1 { "NaN" } else { "infinite" })
    }

    /// The line at which the next step makes a state NaN or infinite at `point`. Every rank does the same search.
    fn origin(&mut self, state: usize, point: Offset) -> Result<Option<Line>> {
        let (routines, step) = (self.routines.clone(), self.step);
        let definition = &routines.definition;
        let next = definition.states[state].next.expect("a state that is watched is updated");
        let routine = definition.query(&[next], step.rem_euclid(definition.cycle as i64) as usize)?;
        let parameters = (0..definition.parameters.len()).map(|parameter| self.word(Item::Parameter(parameter)));
        let parameters = parameters.collect::<Result<Vec<Word>>>()?;
        find_origin(&routine, point, &parameters, &mut |state, bounds| self.arrays.fetch(routines.state(state), bounds))
    }
}
