//! The engine that keeps the state on devices, and runs host programs. One thread leads all of a rank's blocks, from each
//! collective to the next.
//!
//! The host queues a whole batch of steps, and swaps buffers as it goes. If the devices halt part of the way, later
//! kernels do nothing, and the host undoes the swaps of the steps that were not completed. Every block has the same
//! scalars, so all halt at the same step.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use itertools::{Itertools, chain};

use super::all_reduce::AllReducer;
use super::exchange::Exchanger;
use super::pipeline;
use super::sleep_switch::SleepSwitch;
use super::{
    Array, Batch, Block, Counts, DENSE, Engine, FieldMemory, FillElements, Halt, Item, Location, Partition, Profile,
    Routines, TakeElements, TakeRun,
};
use crate::Result;
use crate::graph::{Bounds, Offset, Word};
use crate::host::{Instruction, RoutineId};
use crate::passes::Loop;
use crate::plan::ScalarLayout;

/// The fewest rounds of a loop that are queued at once.
const MIN_ROUNDS: usize = 4;
/// So many steps or rounds hide the wait that ends a batch.
const MAX_QUEUED: usize = 256;
const ALL_REDUCE_WAIT: [&str; 2] = ["meetings/wait", "waits for other ranks' reductions"];
const PIPELINE_WAIT: [&str; 2] = ["sweeps/wait", "waits for other ranks' sweeps"];

pub(super) struct Executor {
    partition: Arc<Partition>,
    blocks: Vec<Block>,
    exchanger: Exchanger,
    all_reducer: AllReducer,
    spare_messages: Vec<Vec<Word>>,
    /// The routines that every rank has compiled.
    compiled: Vec<RoutineId>,
    /// Whether the hidden states follow from the model's own, and sleeping tiles may go on sleeping.
    is_fresh: bool,
    /// If tiles can sleep.
    switch: Option<SleepSwitch>,
    /// The start of the buffer of scalars, or nothing if it may have changed. One transfer answers many questions.
    scalars_seen: Vec<Word>,
    /// How many rounds each loop took the last time.
    rounds_taken: BTreeMap<RoutineId, usize>,
    waits: Profile,
}

/// One run of a routine.
struct Invocation<'a> {
    routine: RoutineId,
    /// Whether its launches will come again with the same buffers, so that a device should remember them.
    recurs: bool,
    /// What each block has yet to do.
    left: Vec<&'a [Instruction]>,
}

impl Executor {
    /// Its blocks are halted, and their states are zero.
    pub fn new(partition: Arc<Partition>) -> Result<Self> {
        let block = |(number, code)| Block::new(&partition.routines, code, &partition.decomposition, number);
        let mut blocks: Vec<Block> = partition.decomposition.local().zip(&partition.codes).map(block).try_collect()?;
        Ok(Self {
            exchanger: Exchanger::new(partition.clone(), &mut blocks)?,
            compiled: partition.routines.usual(),
            switch: SleepSwitch::new(&partition.routines.stepping, partition.decomposition.choices.sleep_turns),
            partition,
            blocks,
            all_reducer: AllReducer::default(),
            spare_messages: Vec::new(),
            is_fresh: false,
            scalars_seen: Vec::new(),
            rounds_taken: BTreeMap::new(),
            waits: Profile::default(),
        })
    }

    fn layout(&self) -> &ScalarLayout {
        &self.partition.codes[0].setting.scalars
    }

    /// Waits for the devices. The records of the first `steps` come too.
    fn scalars(&mut self, steps: usize) -> Result<&[Word]> {
        let count = self.layout().record_row(steps);
        if self.scalars_seen.len() < count {
            let words = self.blocks[0].read_scalars(0..count)?;
            self.blocks[1..].iter_mut().try_for_each(|block| block.read_scalars(0..0).map(drop))?;
            self.scalars_seen = words;
        }
        Ok(&self.scalars_seen)
    }

    /// In steps. If they are very brief, it takes more to hide the wait.
    fn longest_batch(&self) -> usize {
        let routines = &self.partition.routines;
        let sequences = |periods: usize| (MAX_QUEUED / periods).max(1) * periods * routines.steps_in_period();
        self.blocks[0].periods_together(&routines.period()).map_or(MAX_QUEUED, sequences).min(self.layout().batch())
    }

    fn is_asleep(&self) -> bool {
        self.switch.is_some_and(|switch| switch.is_asleep)
    }

    /// Compiles those of the `routines` that have not been.
    fn compile(&mut self, mut routines: Vec<RoutineId>) -> Result<()> {
        routines.retain(|routine| !self.compiled.contains(routine));
        if !routines.is_empty() {
            self.partition.compile(&routines)?;
        }
        self.compiled.extend(routines);
        Ok(())
    }

    /// Takes up to `count` steps, as many of them fused as may be.
    fn take_batch(&mut self, first_step: i64, count: usize) -> Result<Batch> {
        let fused = if self.is_asleep() { 1 } else { self.partition.routines.stepping.fused_steps };
        let count = count.min(self.longest_batch() / fused * fused);
        let mut batch = self.take_steps(first_step, count, fused)?;
        // Fused steps that halt have changed nothing. They are repeated one by one, to find the one that halted.
        let (routines, reached) = (&self.partition.routines, first_step.wrapping_add(batch.done as i64));
        let next_is_fused = routines.fused == Some(routines.stride(reached, count - batch.done, self.is_asleep()));
        if batch.halt == Some(Halt::Failed) && next_is_fused {
            let rest = self.take_steps(reached, fused, 1)?;
            batch.records.extend(rest.records);
            (batch.done, batch.halt) = (batch.done + rest.done, rest.halt);
        }
        Ok(batch)
    }

    /// Lets the switch know of a batch that has reached `step`, and change to the other kind of steps.
    fn review_sleep(&mut self, mut switch: SleepSwitch, batch: &mut Batch, step: i64, seconds: f64) -> Result<()> {
        let (was_asleep, sleep) = (switch.is_asleep, &self.partition.routines.stepping.sleep);
        if was_asleep && batch.halt == Some(Halt::Failed) && sleep.as_ref().is_ok_and(|it| it.makes_assumptions) {
            // If the step truly fails, it will do so again.
            batch.halt = None;
            switch.switch();
        } else if switch.note(batch.done, seconds) {
            let blocks = self.blocks.iter_mut().filter(|_| was_asleep);
            let awake = blocks.map(|block| block.awake_share(step)).fold_ok(0.0, f64::max)?;
            // Numbers that are not negative have the order of their bits.
            let worst = self.partition.decomposition.ranks().greatest([switch.seconds, awake].map(f64::to_bits));
            switch.review(f64::from_bits(worst[0]), f64::from_bits(worst[1]));
        }
        // The other steps have used the back buffers, and have kept no wake times.
        self.is_fresh &= was_asleep || !switch.is_asleep;
        self.switch = Some(switch);
        Ok(())
    }

    /// Takes up to `count` steps, in routines of at most `longest`.
    fn take_steps(&mut self, first_step: i64, count: usize, longest: usize) -> Result<Batch> {
        let partition = self.partition.clone();
        let (routines, mut batch, mut steps) = (&partition.routines, Vec::new(), 0);
        while steps < count {
            let routine =
                routines.stride(first_step.wrapping_add(steps as i64), longest.min(count - steps), self.is_asleep());
            if steps > 0 && !routines.loops[routine.0].is_empty() {
                break;
            }
            batch.push(routine);
            steps += routines.steps_in(routine);
        }
        if !self.is_fresh {
            routines.refresh.into_iter().try_for_each(|refresh| self.run_once(refresh))?;
            // Its stores may have run over into the halos of invariants, which are exchanged only once.
            self.exchanger.outdate();
            self.blocks.iter_mut().try_for_each(Block::wake)?;
        }
        for &routine in batch.iter().dedup() {
            self.blocks.iter_mut().try_for_each(|block| block.index_points(routine))?;
        }
        let batch = self.run_batch(&batch, true)?;
        // A step that failed has left its wake times and its back buffers half way.
        self.is_fresh = batch.halt != Some(Halt::Failed) || !self.is_asleep();
        Ok(batch)
    }

    /// Runs a routine that takes no steps, and so needs only the halt flag to be down.
    fn run_once(&mut self, routine: RoutineId) -> Result<()> {
        if self.scalars_seen.get(ScalarLayout::HALT) != Some(&0) {
            self.reset_progress()?;
        }
        self.run(routine, false)
    }

    /// Queues steps or rounds, and waits for them.
    ///
    /// A loop needs the host, which must then know that nothing has halted. So only the first routine may have loops.
    fn run_batch(&mut self, routines: &[RoutineId], has_records: bool) -> Result<Batch> {
        self.reset_progress()?;
        let period = self.partition.routines.period();
        let together = self.blocks[0].periods_together(&period).map(|count| period.repeat(count));
        let mut left = routines;
        while let [next, rest @ ..] = left {
            match together.as_deref().and_then(|sequence| Some((sequence, left.strip_prefix(sequence)?))) {
                Some((sequence, rest)) => self.blocks[0].launch_together(sequence, true).map(|()| left = rest)?,
                None => self.run(*next, true).map(|()| left = rest)?,
            }
        }

        let (partition, layout) = (self.partition.clone(), self.layout().clone());
        let steps_in = |routine: &RoutineId| partition.routines.steps_in(*routine);
        let (mut queued, rows) = (routines.iter().map(steps_in).sum(), |steps| if has_records { steps } else { 0 });
        let words = self.scalars(rows(queued))?;
        let done = words[ScalarLayout::DONE] as usize;
        let halt = match words[ScalarLayout::HALT] {
            0 => None,
            ScalarLayout::STOPPED => Some(Halt::Stopped),
            _ => Some(Halt::Failed),
        };
        let records = words[layout.record_row(0)..layout.record_row(rows(done))].to_vec();
        let mut not_undone = routines.iter();
        while let Some(routine) = not_undone.next_back().filter(|_| queued > done) {
            self.blocks.iter_mut().for_each(|block| block.undo_swap(*routine));
            // Its exchanges moved nothing.
            self.exchanger.outdate();
            queued -= steps_in(routine);
        }
        Ok(Batch { done, halt, records })
    }

    /// Lowers the halt flag, and sets the count of steps to zero.
    fn reset_progress(&mut self) -> Result<()> {
        const { assert!(ScalarLayout::DONE == ScalarLayout::HALT + 1) };
        self.scalars_seen.clear();
        self.blocks.iter_mut().try_for_each(|block| block.queue.clear(block.scalars, ScalarLayout::HALT, 2))
    }

    /// Takes every block through a routine.
    fn run(&mut self, routine: RoutineId, recurs: bool) -> Result<()> {
        let partition = self.partition.clone();
        let left = partition.codes.iter().map(|code| &code.module(routine).instructions[..]).collect();
        self.scalars_seen.clear();
        let outcome = self.interpret(Invocation { routine, recurs, left });
        // Even after an error, no buffer may be freed while MPI reads it.
        outcome.and(self.exchanger.finish_sending(&mut self.blocks))?;
        self.blocks.iter_mut().try_for_each(Block::read_stopwatch)
    }

    fn interpret(&mut self, mut invocation: Invocation) -> Result<()> {
        let (routine, mut exchanges) = (invocation.routine, 0);
        loop {
            // Blocks that hold this thread come last, so that the others work meanwhile.
            self.launch_until_collective(&mut invocation, false)?;
            self.launch_until_collective(&mut invocation, true)?;
            let collectives = invocation.left.iter_mut().filter_map(|left| left.split_off_first()).collect_vec();
            match collectives.first() {
                None => return Ok(()),
                Some(Instruction::Launch(_)) => unreachable!("all have been launched"),
                Some(Instruction::StartExchange(_)) => {
                    if self.exchanger.pack_if_due(routine, exchanges, &mut self.blocks)? {
                        self.launch_until_collective(&mut invocation, false)?;
                        self.exchanger.send(&mut self.blocks)?;
                    }
                    exchanges += 1;
                }
                Some(Instruction::FinishExchange) => self.exchanger.finish(&mut self.blocks)?,
                Some(Instruction::AllReduce(all_reduce)) => {
                    let waited = self.all_reducer.run(all_reduce, routine, &self.partition, &mut self.blocks)?;
                    self.waits.add(ALL_REDUCE_WAIT, 1, 0.0, waited);
                }
                Some(Instruction::Pipeline(_)) => {
                    self.exchanger.finish_sending(&mut self.blocks)?;
                    let (decomposition, spares) = (&self.partition.decomposition, &mut self.spare_messages);
                    let waited = pipeline::run(&collectives, routine, decomposition, &mut self.blocks, spares)?;
                    self.waits.add(PIPELINE_WAIT, 1, 0.0, waited);
                }
                Some(Instruction::Swap(_)) => self.blocks.iter_mut().for_each(|block| block.swap(routine)),
                Some(&&Instruction::Loop(repeated)) => self.run_loop(repeated)?,
            }
        }
    }

    /// Gives launches to those blocks whose queues hold the calling thread, or else to the others. None stops for an
    /// exchange that is over.
    fn launch_until_collective(&mut self, invocation: &mut Invocation, holds_caller: bool) -> Result<()> {
        for (block, left) in self.blocks.iter_mut().zip(&mut invocation.left) {
            while block.queue.holds_caller() == holds_caller {
                let (launches, rest) = left.split_at(left.iter().take_while(|it| !it.is_collective()).count());
                block.launch(invocation.routine, block.in_order(launches), invocation.recurs)?;
                *left = rest;
                match rest {
                    [Instruction::FinishExchange, later @ ..] if !self.exchanger.is_busy() => *left = later,
                    _ => break,
                }
            }
        }
        Ok(())
    }

    /// Rounds are queued by the batch, and the last one halts the devices. Afterwards they are ready to count steps.
    fn run_loop(&mut self, Loop { enter, goes_on, round }: Loop<RoutineId>) -> Result<()> {
        self.run(enter, true)?;
        let word = self.layout().state(goes_on);
        let (mut goes_on, mut taken) = (self.scalars(0)?[word] != 0, 0);

        // A halted round costs launches, and each batch a wait, so the first is as long as the loop was before.
        let expected = self.rounds_taken.get(&round).copied().unwrap_or(0);
        let longest = if self.partition.routines.loops[round.0].is_empty() { MAX_QUEUED } else { 1 };
        while goes_on {
            let count = expected.saturating_sub(taken).max(MIN_ROUNDS).max(taken.saturating_sub(expected) / 2);
            let batch = self.run_batch(&vec![round; count.min(longest)], false)?;
            (goes_on, taken) = (batch.halt.is_none(), taken + batch.done);
        }
        self.rounds_taken.insert(round, taken);
        self.reset_progress()
    }
}

impl Engine for Executor {
    fn restart(&mut self, parameters: &[Word]) -> Result<()> {
        self.outdate();
        let (model, ranks) = (&self.partition.routines.model, self.partition.decomposition.ranks());
        ranks.agree(self.blocks.iter_mut().try_for_each(|block| block.write_given(model, parameters)))?;
        self.run_once(Routines::START)?;
        // Halos were exchanged for the states that it has now filled.
        self.outdate();
        self.scalars(0).map(drop)
    }

    fn advance(&mut self, first_step: i64, steps: u64) -> Result<Batch> {
        let count = usize::try_from(steps).unwrap_or(usize::MAX);
        let Some(switch) = self.switch else { return self.take_batch(first_step, count) };
        self.compile(self.partition.routines.steps(switch.is_asleep))?;
        let began = Instant::now();
        let mut batch = self.take_batch(first_step, count.min(switch.limit()))?;
        let (reached, seconds) = (first_step.wrapping_add(batch.done as i64), began.elapsed().as_secs_f64());
        self.review_sleep(switch, &mut batch, reached, seconds).map(|()| batch)
    }

    fn query(&mut self, routine: RoutineId) -> Result<()> {
        self.compile(self.partition.routines.with_loops(routine))?;
        self.run_once(routine)
    }

    fn count_non_finite(&mut self, states: &[usize], counts: &mut [Counts]) -> Result<()> {
        self.blocks.iter_mut().try_for_each(|block| block.start_counting(states))?;
        self.blocks.iter_mut().try_for_each(|block| block.add_counts(counts.as_flattened_mut()))
    }

    fn digest(&mut self) -> Result<u64> {
        let (model, mut sum) = (self.partition.routines.model.clone(), 0_u64);
        for block in 0..self.blocks.len() {
            let scalars = self.scalars(0)?.to_vec();
            sum = sum.wrapping_add(self.blocks[block].digest(&model, &scalars)?);
        }
        Ok(sum)
    }

    /// They are all read from the first block, at once.
    fn read_scalar(&mut self, item: Item) -> Result<Word> {
        let Location::Scalar(word) = self.blocks[0].code.locate(item) else { unreachable!("it is a scalar") };
        self.scalars(0).map(|words| words[word])
    }

    fn read(&mut self, block: usize, array: Array, bounds: Bounds, strides: Offset, take: TakeRun) -> Result<()> {
        match self.blocks[block].code.locate(array.item) {
            Location::Field(field) if strides == DENSE => self.blocks[block].read_field(field, bounds, take),
            Location::Field(field) => self.blocks[block].read_thinned((field, array.ty), bounds, strides, take),
            Location::Scalar(_) => self.read_scalar(array.item).map(|word| take(bounds.low, &[word])),
        }
    }

    fn write(&mut self, block: usize, array: Array, bounds: Bounds, words: &[Word]) -> Result<()> {
        self.blocks[block].write(array, bounds, words)
    }

    fn read_elements(&mut self, block: usize, array: Array, bounds: Bounds, take: TakeElements) -> Result<()> {
        let field = self.blocks[block].code.field_of(array.item);
        self.blocks[block].read_elements(field, bounds, take)
    }

    fn write_elements(&mut self, block: usize, array: Array, bounds: Bounds, fill: FillElements) -> Result<()> {
        let field = self.blocks[block].code.field_of(array.item);
        self.blocks[block].write_field(field, bounds, fill)
    }

    fn memory_of(&mut self, array: Array) -> Result<Option<FieldMemory>> {
        let [block] = &mut self.blocks[..] else { return Ok(None) };
        block.memory_of(block.code.field_of(array.item), array.domain)
    }

    fn await_all_users(&mut self) -> Result<()> {
        self.blocks.iter_mut().try_for_each(|block| block.queue.await_all_users())
    }

    fn outdate(&mut self) {
        self.is_fresh = false;
        self.scalars_seen.clear();
        self.exchanger.outdate();
    }

    fn awake_boxes(&mut self, block: usize, step: i64) -> Result<Option<Vec<Bounds>>> {
        if self.is_fresh && self.is_asleep() { self.blocks[block].awake_boxes(step) } else { Ok(None) }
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
