//! Runs host programs. One thread leads all of a rank's blocks, from each collective to the next.
//!
//! The host queues a whole batch of steps, and swaps buffers as it goes. If the devices halt part of the way, later
//! kernels do nothing, and the host undoes the swaps of the steps that were not completed. Every block has the same
//! scalars, so all halt at the same step.

use std::collections::BTreeMap;
use std::mem;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::all_reduce::AllReducer;
use super::block::BlockState;
use super::engine::{Batch, Halt};
use super::exchange::{ExchangeId, Exchanger};
use super::partition::PartitionedProgram;
use super::pipeline;
use super::profile::{KernelTime, Profile};
use crate::Result;
use crate::graph::Word;
use crate::host::{Instruction, RoutineId, SweepPipeline};
use crate::passes::Loop;
use crate::plan::ScalarLayout;

/// The fewest rounds of a loop that are queued at once.
const MIN_ROUNDS: usize = 4;

pub(super) struct Executor {
    pub partition: Arc<PartitionedProgram>,
    pub blocks: Vec<BlockState>,
    exchanger: Exchanger,
    /// Whether other ranks may still be reading what the last exchange sent.
    is_sending: bool,
    all_reducer: AllReducer,
    spare_messages: Vec<Vec<Word>>,
    /// The start of the buffer of scalars, or nothing if it may have changed. One transfer answers many questions.
    scalars_seen: Vec<Word>,
    /// How many rounds each loop took the last time.
    rounds_taken: BTreeMap<RoutineId, usize>,
    /// While profiling.
    pub waits: Option<Profile>,
}

/// One run of a routine.
struct Invocation<'a> {
    routine: RoutineId,
    /// Whether its launches will come again with the same buffers, so that a device should remember them.
    recurs: bool,
    /// What each block has yet to do.
    left: Vec<&'a [Instruction]>,
    exchanges_started: usize,
    in_flight: Option<InFlight>,
}

/// An exchange whose halos have yet to be unpacked.
struct InFlight {
    exchange: ExchangeId,
    began: Instant,
    /// While profiling, the time that each block had spent in kernels by then.
    busy_seconds: Vec<f64>,
}

impl Executor {
    /// Its blocks are halted, and their states are zero.
    pub fn new(partition: Arc<PartitionedProgram>) -> Result<Self> {
        let blocks = partition.executables.iter().map(|it| BlockState::new(&partition.routines, it.clone()));
        let mut blocks = blocks.collect::<Result<Vec<_>>>()?;
        Ok(Self {
            exchanger: Exchanger::new(&partition, &mut blocks)?,
            partition,
            blocks,
            is_sending: false,
            all_reducer: AllReducer::default(),
            spare_messages: Vec::new(),
            scalars_seen: Vec::new(),
            rounds_taken: BTreeMap::new(),
            waits: None,
        })
    }

    pub fn layout(&self) -> &ScalarLayout {
        &self.blocks[0].code().setting.scalars
    }

    /// Waits for the devices. The records of the first `steps` come too.
    pub fn scalars(&mut self, steps: usize) -> Result<&[Word]> {
        let count = self.layout().record_row(steps);
        if self.scalars_seen.len() < count {
            let mut words = vec![0; count];
            for (number, block) in self.blocks.iter_mut().enumerate() {
                block.queue.read(block.scalars, 0, &mut words[..if number == 0 { count } else { 0 }])?;
            }
            self.scalars_seen = words;
        }
        Ok(&self.scalars_seen)
    }

    /// Forgets what it knows of the states, which the host has written.
    pub fn outdate(&mut self) {
        self.scalars_seen.clear();
        self.exchanger.outdate();
    }

    /// Runs a routine that takes no steps, and so needs only the halt flag to be down.
    pub fn run_once(&mut self, routine: RoutineId) -> Result<()> {
        if self.scalars_seen.get(ScalarLayout::HALT) != Some(&0) {
            self.reset_progress()?;
        }
        self.run(routine, false)
    }

    /// Queues steps or rounds, and waits for them. Also returns how many steps the routine that halted has.
    ///
    /// A loop needs the host, which must then know that nothing has halted. So only the first routine may have loops.
    pub fn run_batch(&mut self, routines: &[RoutineId], has_records: bool) -> Result<(Batch, usize)> {
        self.reset_progress()?;
        routines.iter().try_for_each(|&routine| self.run(routine, true))?;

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
        let (mut not_undone, mut halted_steps) = (routines.iter(), 0);
        while let Some(routine) = not_undone.next_back().filter(|_| queued > done) {
            self.blocks.iter_mut().for_each(|block| block.undo_swap(*routine));
            // Its exchanges moved nothing.
            self.exchanger.outdate();
            halted_steps = steps_in(routine);
            queued -= halted_steps;
        }
        Ok((Batch { done, halt, records }, halted_steps))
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
        let left = partition.executables.iter().map(|it| &it.code.units[routine.0].module.instructions[..]).collect();
        self.scalars_seen.clear();
        let outcome = self.interpret(Invocation { routine, recurs, left, exchanges_started: 0, in_flight: None });
        // Even after an error, no buffer may be freed while MPI reads it.
        outcome.and(self.finish_sending())?;
        self.blocks.iter_mut().try_for_each(BlockState::read_stopwatch)
    }

    fn interpret(&mut self, mut invocation: Invocation) -> Result<()> {
        loop {
            // Blocks that hold this thread come last, so that the others work meanwhile.
            self.launch_until_collective(&mut invocation, false)?;
            self.launch_until_collective(&mut invocation, true)?;
            let collectives = invocation.left.iter_mut().filter_map(|left| left.split_off_first());
            let collectives: Vec<&Instruction> = collectives.collect();
            match collectives.first() {
                None => return Ok(()),
                Some(Instruction::Launch(_)) => unreachable!("all have been launched"),
                Some(Instruction::StartExchange(_)) => self.start_exchange(&mut invocation)?,
                Some(Instruction::FinishExchange) => self.finish_exchange(&mut invocation)?,
                Some(Instruction::AllReduce(all_reduce)) => {
                    let waited =
                        self.all_reducer.run(all_reduce, invocation.routine, &self.partition, &mut self.blocks)?;
                    self.note_wait(KernelTime::ALL_REDUCE_WAIT, 1, 0, waited);
                }
                Some(Instruction::Pipeline(_)) => self.run_pipeline(invocation.routine, &collectives)?,
                Some(Instruction::Swap(_)) => self.blocks.iter_mut().for_each(|block| block.swap(invocation.routine)),
                Some(&&Instruction::Loop(repeated)) => self.run_loop(repeated)?,
            }
        }
    }

    /// Gives launches to those blocks whose queues hold the calling thread, or else to the others. None stops for an
    /// exchange that is over.
    fn launch_until_collective(&mut self, invocation: &mut Invocation, holds_caller: bool) -> Result<()> {
        let own =
            self.blocks.iter_mut().zip(&mut invocation.left).filter(|(it, _)| it.queue.holds_caller() == holds_caller);
        for (block, left) in own {
            loop {
                let (launches, rest) = left.split_at(left.iter().take_while(|it| !it.is_collective()).count());
                block.launch(invocation.routine, block.in_order(launches), invocation.recurs)?;
                *left = rest;
                let ([Instruction::FinishExchange, later @ ..], None) = (rest, &invocation.in_flight) else { break };
                *left = later;
            }
        }
        Ok(())
    }

    fn start_exchange(&mut self, invocation: &mut Invocation) -> Result<()> {
        let (partition, exchange) = (self.partition.clone(), (invocation.routine, invocation.exchanges_started));
        let plan = &partition.halos.exchanges[invocation.routine.0][invocation.exchanges_started];
        invocation.exchanges_started += 1;
        if !self.exchanger.take_if_due(exchange, plan) {
            return Ok(());
        }
        self.finish_sending()?;
        self.exchanger.pack(exchange, plan, &mut self.blocks)?;
        let busy_seconds = self.blocks.iter().filter_map(|block| Some(block.profile.as_ref()?.seconds())).collect();
        invocation.in_flight = Some(InFlight { exchange, began: Instant::now(), busy_seconds });
        self.launch_until_collective(invocation, false)?;
        self.is_sending = true;
        let sent_words = self.exchanger.send(plan, &mut self.blocks)?;
        self.note_wait(KernelTime::HALO_WAIT, 1, 8 * sent_words, Duration::ZERO);
        // Within a process the halos have as good as arrived, and a GPU should not wait for this thread's early work.
        if !plan.crosses_ranks() {
            return self.finish_exchange(invocation);
        }
        for block in &mut self.blocks {
            let ranks = partition.ranks.clone();
            block.queue.set_progress_callback(Some(Box::new(move || ranks.poll())));
        }
        Ok(())
    }

    fn finish_exchange(&mut self, invocation: &mut Invocation) -> Result<()> {
        let Some(InFlight { exchange, began, busy_seconds }) = invocation.in_flight.take() else {
            return Ok(());
        };
        self.exchanger.receive(&self.partition.halos.exchanges[exchange.0.0][exchange.1], &mut self.blocks)?;
        self.blocks.iter_mut().try_for_each(BlockState::read_stopwatch)?;
        let busy = self.blocks.iter().zip(busy_seconds).map(|(block, before)| block.busy_seconds() - before);
        let busy = Duration::from_secs_f64(busy.fold(0.0, f64::max));
        self.note_wait(KernelTime::HALO_WAIT, 0, 0, began.elapsed().saturating_sub(busy));
        self.exchanger.unpack(exchange, &mut self.blocks)?;

        // A neighbour may need this thread's help to take its halos. A kernel with early strips calls back for that
        // every few rows, but in any other, one strip can be the whole step.
        let calls_back =
            |block: &BlockState| block.code().units[invocation.routine.0].module.launches().any(|it| it.is_early);
        if self.blocks.iter().any(|block| block.queue.holds_caller() && !calls_back(block)) {
            self.finish_sending()?;
        }
        Ok(())
    }

    fn finish_sending(&mut self) -> Result<()> {
        if mem::take(&mut self.is_sending) {
            let began = Instant::now();
            self.blocks.iter_mut().for_each(|block| block.queue.set_progress_callback(None));
            self.exchanger.finish_sending()?;
            self.note_wait(KernelTime::HALO_WAIT, 0, 0, began.elapsed());
        }
        Ok(())
    }

    fn run_pipeline(&mut self, routine: RoutineId, of_blocks: &[&Instruction]) -> Result<()> {
        let pipelines = of_blocks.iter().map(|instruction| match instruction {
            Instruction::Pipeline(pipeline) => pipeline,
            _ => unreachable!("all blocks have the same collectives"),
        });
        let pipelines: Vec<&SweepPipeline> = pipelines.collect();
        self.finish_sending()?;
        let waited = pipeline::run(&pipelines, routine, &self.partition, &mut self.blocks, &mut self.spare_messages)?;
        self.note_wait(KernelTime::PIPELINE_WAIT, 1, 0, waited);
        Ok(())
    }

    /// Rounds are queued by the batch, and the last one halts the devices. Afterwards they are ready to count steps.
    fn run_loop(&mut self, Loop { enter, goes_on, round }: Loop<RoutineId>) -> Result<()> {
        self.run(enter, true)?;
        let word = self.layout().state(goes_on);
        let (mut goes_on, mut taken) = (self.scalars(0)?[word] != 0, 0);

        // A halted round costs launches, and each batch a wait, so the first is as long as the loop was before.
        let expected = self.rounds_taken.get(&round).copied().unwrap_or(0);
        let longest = if self.partition.routines.loops[round.0].is_empty() { self.layout().batch() } else { 1 };
        while goes_on {
            let count = expected.saturating_sub(taken).max(MIN_ROUNDS).max(taken.saturating_sub(expected) / 2);
            let (batch, _) = self.run_batch(&vec![round; count.min(longest)], false)?;
            (goes_on, taken) = (batch.halt.is_none(), taken + batch.done);
        }
        self.rounds_taken.insert(round, taken);
        self.reset_progress()
    }

    fn note_wait(&mut self, label: [&str; 2], launches: u64, bytes: usize, duration: Duration) {
        if let Some(waits) = &mut self.waits {
            waits.add(KernelTime { launches, ..KernelTime::once(label, bytes as f64, duration) });
        }
    }
}
