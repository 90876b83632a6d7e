//! The engine that keeps the state on devices. It chooses the routines of each batch, and the executor runs them.

use std::sync::Arc;

use super::block::BlockState;
use super::code::{Location, ModuleName};
use super::engine::{Batch, Engine, Halt, Item};
use super::executor::Executor;
use super::partition::PartitionedProgram;
use super::profile::{KernelTime, Profile};
use super::routines::Routines;
use crate::Result;
use crate::graph::{Bounds, Word};
use crate::host::RoutineId;

pub(super) struct Compiled {
    executor: Executor,
    /// Whether the hidden states follow from the model's own, and sleeping tiles may go on sleeping.
    is_fresh: bool,
    /// The routines that every rank has compiled.
    ready: Vec<RoutineId>,
}

impl Compiled {
    pub fn start(partition: &Arc<PartitionedProgram>, parameters: &[Word]) -> Result<Self> {
        let executor = partition.ranks.agree(Executor::new(partition.clone()))?;
        let mut engine = Self { executor, is_fresh: false, ready: partition.routines.usual() };
        engine.restart(parameters).map(|()| engine)
    }

    /// Takes up to `count` steps, in routines of at most `longest`. Also returns the length of the routine that halted.
    fn take_steps(&mut self, first_step: i64, count: usize, longest: usize) -> Result<(Batch, usize)> {
        let partition = self.executor.partition.clone();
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
            routines.refresh.into_iter().try_for_each(|refresh| self.executor.run_once(refresh))?;
            self.executor.blocks.iter_mut().try_for_each(BlockState::wake)?;
        }
        let (batch, length) = self.executor.run_batch(&batch, true)?;
        // A step that failed has left its wake times and its back buffers half way.
        self.is_fresh = batch.halt != Some(Halt::Failed) || routines.stepping.sleep.is_err();
        Ok((batch, length))
    }
}

impl Engine for Compiled {
    fn advance(&mut self, first_step: i64, steps: u64) -> Result<Batch> {
        let fused = self.executor.partition.routines.fused_steps();
        let count = steps.min((self.executor.layout().batch() / fused * fused) as u64) as usize;
        let (mut batch, length) = self.take_steps(first_step, count, fused)?;
        // Fused steps that halt have changed nothing. They are repeated one by one, to find the one that halted.
        if batch.halt == Some(Halt::Failed) && length > 1 {
            let (rest, _) = self.take_steps(first_step.wrapping_add(batch.done as i64), length, 1)?;
            batch.records.extend(rest.records);
            (batch.done, batch.halt) = (batch.done + rest.done, rest.halt);
        }
        Ok(batch)
    }

    fn restart(&mut self, parameters: &[Word]) -> Result<()> {
        self.outdate();
        let Executor { partition, blocks, .. } = &mut self.executor;
        let model = &partition.routines.model;
        partition.ranks.agree(blocks.iter_mut().try_for_each(|block| block.write_given(model, parameters)))?;
        self.query(Routines::START)?;
        // Halos were exchanged for the states that it has now filled.
        self.outdate();
        self.executor.scalars(0).map(drop)
    }

    fn count_non_finite(&mut self, states: &[usize]) -> Result<Vec<[u64; 2]>> {
        let Executor { partition, blocks, .. } = &mut self.executor;
        let mut totals = vec![[0; 2]; states.len()];
        blocks.iter_mut().try_for_each(|block| block.start_counting(&partition.routines.model.definition, states))?;
        for block in blocks {
            let counts = block.counts(states.len())?;
            totals.as_flattened_mut().iter_mut().zip(counts).for_each(|(total, count)| *total += count);
        }
        Ok(totals)
    }

    fn query(&mut self, routine: RoutineId) -> Result<()> {
        if !self.ready.contains(&routine) {
            let partition = &self.executor.partition;
            partition.compile(partition.routines.with_loops(routine).into_iter().map(ModuleName::Routine).collect())?;
            self.ready.push(routine);
        }
        self.executor.run_once(routine)
    }

    fn read(&mut self, block: usize, item: Item, bounds: Bounds, take: &mut dyn FnMut(&[Word])) -> Result<()> {
        match self.executor.blocks[0].code().locate(item) {
            Location::Scalar(word) => self.executor.scalars(0).map(|words| take(&words[word..=word])),
            Location::Field(_) => self.executor.blocks[block].read(item, bounds, take),
        }
    }

    fn write(&mut self, block: usize, item: Item, bounds: Bounds, words: &[Word]) -> Result<()> {
        self.executor.blocks[block].write(item, bounds, words)
    }

    fn outdate(&mut self) {
        self.is_fresh = false;
        self.executor.outdate();
    }

    fn awake_boxes(&mut self, step: i64) -> Result<Option<Vec<Bounds>>> {
        let boxes = self.executor.blocks.iter_mut().map(|block| block.awake_boxes(step));
        Ok(Some(boxes.collect::<Result<Vec<_>>>()?.concat()).filter(|_| self.is_fresh))
    }

    fn start_profile(&mut self) {
        self.executor.waits = Some(Profile::default());
        self.executor.blocks.iter_mut().for_each(|block| block.profile = Some(Profile::default()));
    }

    fn profile(&self) -> Vec<KernelTime> {
        let profiles = self.executor.blocks.iter().flat_map(|block| &block.profile).chain(&self.executor.waits);
        profiles.flat_map(|profile| profile.0.clone()).collect()
    }

    fn busy_seconds(&self) -> Vec<f64> {
        self.executor.blocks.iter().map(BlockState::busy_seconds).collect()
    }
}
