//! The engine that keeps the state on devices. It chooses the routines of each batch, and the executor runs them.

use itertools::chain;

use super::block::Block;
use super::code::Location;
use super::engine::{Array, Batch, Counts, Engine, Halt};
use super::executor::Executor;
use super::profile::Profile;
use super::routines::Routines;
use crate::Result;
use crate::graph::{Bounds, Word};
use crate::host::RoutineId;

impl Executor {
    /// Takes up to `count` steps, in routines of at most `longest`.
    fn take_steps(&mut self, first_step: i64, count: usize, longest: usize) -> Result<Batch> {
        let partition = self.partition.clone();
        let (routines, mut batch, mut steps) = (&partition.routines, Vec::new(), 0);
        while steps < count {
            let routine = routines.stride(first_step.wrapping_add(steps as i64), longest.min(count - steps));
            if steps > 0 && !routines.loops[routine.0].is_empty() {
                break;
            }
            batch.push(routine);
            steps += routines.steps_in(routine);
        }
        if !self.is_fresh {
            routines.refresh.into_iter().try_for_each(|refresh| self.run_once(refresh))?;
            self.blocks.iter_mut().try_for_each(Block::wake)?;
        }
        let batch = self.run_batch(&batch, true)?;
        // A step that failed has left its wake times and its back buffers half way.
        self.is_fresh = batch.halt != Some(Halt::Failed) || routines.stepping.sleep.is_err();
        Ok(batch)
    }
}

impl Engine for Executor {
    fn restart(&mut self, parameters: &[Word]) -> Result<()> {
        self.outdate();
        let written =
            self.blocks.iter_mut().try_for_each(|it| it.write_given(&self.partition.routines.model, parameters));
        self.partition.decomposition.ranks().agree(written)?;
        self.run_once(Routines::START)?;
        // Halos were exchanged for the states that it has now filled.
        self.outdate();
        self.scalars(0).map(drop)
    }

    fn advance(&mut self, first_step: i64, steps: u64) -> Result<Batch> {
        let fused = self.partition.routines.stepping.fused_steps;
        let count = steps.min((self.layout().batch() / fused * fused) as u64) as usize;
        let mut batch = self.take_steps(first_step, count, fused)?;
        // Fused steps that halt have changed nothing. They are repeated one by one, to find the one that halted.
        let (routines, reached) = (&self.partition.routines, first_step.wrapping_add(batch.done as i64));
        if batch.halt == Some(Halt::Failed) && routines.fused == Some(routines.stride(reached, count - batch.done)) {
            let rest = self.take_steps(reached, fused, 1)?;
            batch.records.extend(rest.records);
            (batch.done, batch.halt) = (batch.done + rest.done, rest.halt);
        }
        Ok(batch)
    }

    fn query(&mut self, routine: RoutineId) -> Result<()> {
        if !self.compiled.contains(&routine) {
            self.partition.compile(&self.partition.routines.with_loops(routine))?;
            self.compiled.push(routine);
        }
        self.run_once(routine)
    }

    fn count_non_finite(&mut self, states: &[usize], counts: &mut [Counts]) -> Result<()> {
        self.blocks.iter_mut().try_for_each(|block| block.start_counting(states))?;
        self.blocks.iter_mut().try_for_each(|block| block.add_counts(counts.as_flattened_mut()))
    }

    fn read(&mut self, block: usize, array: Array, bounds: Bounds, take: &mut dyn FnMut(&[Word])) -> Result<()> {
        match self.blocks[block].code.locate(array.item) {
            Location::Field(field) => self.blocks[block].read_field(field, bounds, take),
            // They are all read from the first block, at once.
            Location::Scalar(_) if block > 0 => self.read(0, array, bounds, take),
            Location::Scalar(word) => self.scalars(0).map(|words| take(&words[word..=word])),
        }
    }

    fn write(&mut self, block: usize, array: Array, bounds: Bounds, words: &[Word]) -> Result<()> {
        self.blocks[block].write(array.item, bounds, words)
    }

    fn outdate(&mut self) {
        self.is_fresh = false;
        self.scalars_seen.clear();
        self.exchanger.outdate();
    }

    fn awake_boxes(&mut self, block: usize, step: i64) -> Result<Option<Vec<Bounds>>> {
        if self.is_fresh { self.blocks[block].awake_boxes(step) } else { Ok(None) }
    }

    fn start_profile(&mut self) {
        (self.exchanger.waits, self.waits) = Default::default();
        self.blocks.iter_mut().for_each(|block| block.profile = Some(Profile::default()));
    }

    fn profiles(&self) -> Vec<&Profile> {
        let waits = [&self.exchanger.waits, &self.waits].into_iter().filter(|_| self.blocks[0].profile.is_some());
        chain(self.blocks.iter().flat_map(|block| &block.profile), waits).collect()
    }
}
