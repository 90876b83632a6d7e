//! The engine that keeps the state on devices. One thread leads all of a rank's blocks.
//!
//! The host queues a whole batch of steps, moving buffers as it goes. If the devices halt part of the way, later kernels
//! do nothing, and the host redoes only the moves of the steps that were completed. Every block has the same scalars,
//! so all halt at the same step.

use std::collections::BTreeMap;
use std::mem;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::block::Block;
use super::code::Location;
use super::division::Division;
use super::engine::{Batch, Engine, Halt, Item};
use super::halos::Halos;
use super::meetings::Meetings;
use super::profile::{KernelTime, Profile};
use super::relay;
use super::routines::{RoutineId, Routines};
use crate::Result;
use crate::emit::Meeting;
use crate::graph::{Bounds, Word};
use crate::plan::{Loop, ScalarLayout};

/// The fewest rounds of a loop that are queued at once.
const MIN_ROUNDS: usize = 4;

/// Names and roles in the profile.
const HALO_WAIT: [&str; 2] = ["halos/wait", "waits for halos"];
const RELAY_WAIT: [&str; 2] = ["sweeps/wait", "waits for other ranks' sweeps"];
const MEETING_WAIT: [&str; 2] = ["meetings/wait", "waits for other ranks' reductions"];

pub(super) struct Compiled {
    division: Arc<Division>,
    blocks: Vec<Block>,
    halos: Halos,
    meetings: Meetings,
    spare_messages: Vec<Vec<Word>>,
    /// The start of the buffer of scalars, or nothing if it may have changed. One transfer answers many questions.
    scalars_seen: Vec<Word>,
    /// Whether the hidden states follow from the model's own, and sleeping tiles may go on sleeping.
    is_fresh: bool,
    /// The routines that every rank has compiled.
    ready: Vec<RoutineId>,
    /// How often each loop went round the last time.
    rounds_taken: BTreeMap<RoutineId, usize>,
    /// While profiling.
    waits: Option<Profile>,
}

impl Compiled {
    pub fn start(division: Arc<Division>, parameters: &[Word]) -> Result<Self> {
        let allocate = || {
            let blocks = division.executables.iter().map(|it| Block::new(&division.agenda, it.clone()));
            let mut blocks = blocks.collect::<Result<Vec<_>>>()?;
            Ok((Halos::new(&division, &mut blocks)?, blocks))
        };
        let ((halos, blocks), ready) = (division.ranks.agree(allocate())?, division.agenda.usual());
        let (meetings, spare_messages, scalars_seen, is_fresh, rounds_taken, waits) = Default::default();
        let mut engine = Self {
            division,
            blocks,
            halos,
            meetings,
            spare_messages,
            scalars_seen,
            is_fresh,
            ready,
            rounds_taken,
            waits,
        };
        engine.restart(parameters).map(|()| engine)
    }

    fn layout(&self) -> &ScalarLayout {
        &self.blocks[0].code().setting.scalars
    }

    /// Waits for the devices. The records of the first `steps` come too.
    fn scalars(&mut self, steps: usize) -> Result<&[Word]> {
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

    /// Precedes every run of launches.
    fn reset_progress(&mut self) -> Result<()> {
        self.scalars_seen.clear();
        const { assert!(ScalarLayout::DONE == ScalarLayout::HALT + 1) };
        self.blocks.iter_mut().try_for_each(|block| block.queue.clear(block.scalars, ScalarLayout::HALT, 2))
    }

    /// Takes every block through a routine. `recurs` says that these launches will come again, with these buffers.
    fn launch(&mut self, routine: RoutineId, recurs: bool) -> Result<()> {
        let mut legs: Vec<Vec<Range<usize>>> = self.blocks.iter().map(|block| block.legs(routine)).collect();
        let mut due = self.halos.take_due(routine);
        let Some(last) = due.pop() else { return self.run_legs(routine, &legs, recurs) };
        for exchange in due {
            self.exchange(exchange, &mut |_, _| Ok(())).and(self.finish_exchange())?;
        }
        let mut early =
            |number: usize, block: &mut Block| block.launch(routine, mem::take(&mut legs[number][0]), recurs);
        let mut outcome = self.exchange(last, &mut early);
        // A neighbour may need this thread's help to take its halos, and without overlap one strip can be the whole step.
        let is_attentive =
            |block: &Block| !block.queue.holds_caller() || block.calls(routine).iter().any(|call| call.is_early);
        if !self.blocks.iter().all(is_attentive) {
            outcome = outcome.and(self.finish_exchange());
        }
        outcome.and_then(|()| self.run_legs(routine, &legs, recurs)).and(self.finish_exchange())
    }

    /// Runs what is left of each block's first leg, and all the others. Blocks that hold this thread come last.
    fn run_legs(&mut self, routine: RoutineId, legs: &[Vec<Range<usize>>], recurs: bool) -> Result<()> {
        for leg in 1..legs[0].len() {
            if leg > 1 {
                self.meet(routine, legs.iter().map(|legs| legs[leg].start))?;
            }
            for holds_caller in [false, true] {
                let own =
                    self.blocks.iter_mut().zip(legs).filter(|(block, _)| block.queue.holds_caller() == holds_caller);
                // No block waits for another between its first two legs.
                for (block, legs) in own {
                    let left = legs[if leg == 1 { 0 } else { leg }..=leg].iter().filter(|calls| !calls.is_empty());
                    left.cloned()
                        .try_for_each(|calls| block.launch(routine, block.after_relay(routine, calls), recurs))?;
                    block.read_stopwatch()?;
                }
            }
        }
        Ok(())
    }

    /// Holds the meeting with which one call of each block starts.
    fn meet(&mut self, routine: RoutineId, calls: impl Iterator<Item = usize>) -> Result<()> {
        let division = self.division.clone();
        let of_blocks =
            division.executables.iter().zip(calls).map(|(it, call)| &it.code.units[routine.0].module.calls[call]);
        let meetings: Vec<&Meeting> =
            of_blocks.map(|call| call.meeting.as_ref().expect("a later leg starts with one")).collect();
        let Some(relays) = meetings.iter().map(|meeting| meeting.relay()).collect::<Option<Vec<_>>>() else {
            let waited = self.meetings.hold(meetings[0], routine, &division, &mut self.blocks)?;
            self.note_wait(MEETING_WAIT, 1, 0, waited);
            return Ok(());
        };
        self.finish_exchange()?;
        let waited = relay::run(&relays, routine, &division, &mut self.blocks, &mut self.spare_messages)?;
        self.note_wait(RELAY_WAIT, 1, 0, waited);
        match self.halos.after_sweep(routine, relays[0].node) {
            Some(exchange) => self.exchange(exchange, &mut |_, _| Ok(())).and(self.finish_exchange()),
            None => Ok(()),
        }
    }

    /// Swaps halos, and gives each block that gains by it its early work `meanwhile`. `finish_exchange` must follow,
    /// even after an error.
    fn exchange(&mut self, exchange: usize, meanwhile: &mut dyn FnMut(usize, &mut Block) -> Result<()>) -> Result<()> {
        let mut start_early = |blocks: &mut [Block], holds_caller: bool| {
            let mut own = blocks.iter_mut().enumerate().filter(|(_, block)| block.queue.holds_caller() == holds_caller);
            own.try_for_each(|(number, block)| meanwhile(number, block))
        };
        self.halos.pack(exchange, &mut self.blocks)?;
        let (began, busy_before) = (Instant::now(), self.busy_seconds());
        start_early(&mut self.blocks, false)?;
        let sent_bytes = 8 * self.halos.send(exchange, &mut self.blocks)?;
        // Within a process the halos have as good as arrived, and a GPU should not wait for this thread's work.
        if self.halos.crosses_ranks(exchange) {
            for block in &mut self.blocks {
                let ranks = self.division.ranks.clone();
                block.queue.set_progress_callback(Some(Box::new(move || ranks.poll())));
            }
            start_early(&mut self.blocks, true)?;
        }
        self.halos.receive(exchange, &mut self.blocks)?;

        self.blocks.iter_mut().try_for_each(Block::read_stopwatch)?;
        let busy = self.busy_seconds().into_iter().zip(busy_before).map(|(after, before)| after - before);
        let busy = Duration::from_secs_f64(busy.fold(0.0, f64::max));
        self.note_wait(HALO_WAIT, 1, sent_bytes, began.elapsed().saturating_sub(busy));
        self.halos.unpack(exchange, &mut self.blocks)
    }

    fn finish_exchange(&mut self) -> Result<()> {
        let began = Instant::now();
        self.blocks.iter_mut().for_each(|block| block.queue.set_progress_callback(None));
        self.halos.finish().inspect(|()| self.note_wait(HALO_WAIT, 0, 0, began.elapsed()))
    }

    fn note_wait(&mut self, [name, role]: [&str; 2], launches: u64, bytes: usize, duration: Duration) {
        self.waits.iter_mut().for_each(|waits| {
            waits.add(KernelTime { launches, ..KernelTime::once(name, role, bytes as f64, duration) })
        });
    }

    /// Runs the loops that `routine` needs first. Rounds are queued by the batch, and the last one halts the devices.
    fn run_loops(&mut self, routine: RoutineId) -> Result<()> {
        let division = self.division.clone();
        for &Loop { enter, goes_on, round } in &division.agenda.loops[routine.0] {
            self.run_loops(enter)?;
            self.reset_progress()?;
            self.launch(enter, true)?;
            self.halos.outdate(false);
            let word = self.layout().state(goes_on);
            let (mut goes_on, mut taken) = (self.scalars(0)?[word] != 0, 0);

            // A halted round costs launches, and each batch a wait, so the first is as long as the loop was before.
            let expected = self.rounds_taken.get(&round).copied().unwrap_or(0);
            let longest = if division.agenda.loops[round.0].is_empty() { self.layout().batch() } else { 1 };
            while goes_on {
                let count = expected.saturating_sub(taken).max(MIN_ROUNDS).max(taken.saturating_sub(expected) / 2);
                self.run_loops(round)?;
                self.reset_progress()?;
                let (batch, _) = self.run_steps(&vec![round; count.min(longest)], false)?;
                (goes_on, taken) = (batch.halt.is_none(), taken + batch.done);
            }
            self.rounds_taken.insert(round, taken);
        }
        Ok(())
    }

    /// Takes `count` steps, in routines of at most `longest`. Also returns the length of the routine that halted.
    fn run_batch(&mut self, first_step: i64, count: usize, longest: usize) -> Result<(Batch, usize)> {
        let division = self.division.clone();
        let (agenda, mut routines, mut steps) = (&division.agenda, Vec::new(), 0);
        // A loop needs the host, which must then know whether the step before has halted.
        while steps < count {
            let routine = agenda.stride(first_step.wrapping_add(steps as i64), longest.min(count - steps));
            if steps > 0 && !agenda.loops[routine.0].is_empty() {
                break;
            }
            routines.push(routine);
            steps += agenda.steps_in(routine);
        }
        routines.first().into_iter().try_for_each(|&first| self.run_loops(first))?;

        self.reset_progress()?;
        if let (Some(refresh), false) = (agenda.refresh, self.is_fresh) {
            self.launch(refresh, false)?;
            self.halos.outdate(false);
        }
        if !mem::replace(&mut self.is_fresh, true) {
            self.blocks.iter_mut().try_for_each(Block::wake)?;
        }
        let (batch, length) = self.run_steps(&routines, true)?;
        // A step that failed has left its stamps and its spare buffers half way.
        self.is_fresh &= batch.halt != Some(Halt::Failed) || agenda.sleep.is_err();
        Ok((batch, length))
    }

    /// Queues the routines, and waits for them. Also returns the length of the one that halted.
    fn run_steps(&mut self, routines: &[RoutineId], has_records: bool) -> Result<(Batch, usize)> {
        let before: Vec<_> = self.blocks.iter().map(|block| block.fields.clone()).collect();
        let (mut queued, mut steps) = (Vec::new(), 0);
        for &routine in routines {
            self.launch(routine, true)?;
            self.blocks.iter_mut().for_each(|block| block.move_buffers(routine));
            self.halos.outdate(false);
            steps += self.division.agenda.steps_in(routine);
            queued.push((routine, steps));
        }

        let (layout, rows) = (self.layout().clone(), |steps: usize| if has_records { steps } else { 0 });
        let words = self.scalars(rows(steps))?;
        let done = words[ScalarLayout::DONE] as usize;
        let halt = match words[ScalarLayout::HALT] {
            0 => None,
            ScalarLayout::STOPPED => Some(Halt::Stopped),
            _ => Some(Halt::Failed),
        };
        let records = words[layout.record_row(0)..layout.record_row(rows(done))].to_vec();
        let (completed, rest) = queued.split_at(queued.partition_point(|&(_, steps)| steps <= done));
        if !rest.is_empty() {
            // Exchanges after the halt moved nothing.
            self.halos.outdate(true);
            for (block, fields) in self.blocks.iter_mut().zip(before) {
                block.fields = fields;
                completed.iter().for_each(|&(routine, _)| block.move_buffers(routine));
            }
        }
        Ok((Batch { done, halt, records }, rest.first().map_or(0, |&(_, steps)| steps - done)))
    }
}

impl Engine for Compiled {
    fn advance(&mut self, first_step: i64, steps: u64) -> Result<Batch> {
        let per_pass = self.division.agenda.steps_per_pass();
        let count = steps.min((self.layout().batch() / per_pass * per_pass) as u64) as usize;
        let (mut batch, length) = self.run_batch(first_step, count, per_pass)?;
        // A pass that halts has changed nothing. Its steps are repeated one by one, to find the one that halted.
        if batch.halt == Some(Halt::Failed) && length > 1 {
            let (rest, _) = self.run_batch(first_step.wrapping_add(batch.done as i64), length, 1)?;
            batch.records.extend(rest.records);
            (batch.done, batch.halt) = (batch.done + rest.done, rest.halt);
        }
        Ok(batch)
    }

    fn restart(&mut self, parameters: &[Word]) -> Result<()> {
        self.outdate();
        let Division { ranks, agenda, .. } = &*self.division;
        ranks.agree(self.blocks.iter_mut().try_for_each(|block| block.write_given(&agenda.routines, parameters)))?;
        self.query(Routines::START)?;
        // Halos were exchanged for the states that it has now filled.
        self.outdate();
        self.scalars(0).map(drop)
    }

    fn count_non_finite(&mut self, states: &[usize]) -> Result<Vec<[u64; 2]>> {
        let (definition, mut totals) = (&self.division.agenda.routines.definition, vec![[0; 2]; states.len()]);
        self.blocks.iter_mut().try_for_each(|block| block.start_counting(definition, states))?;
        for block in &mut self.blocks {
            let counts = block.counts(states.len())?;
            totals.as_flattened_mut().iter_mut().zip(counts).for_each(|(total, count)| *total += count);
        }
        Ok(totals)
    }

    fn query(&mut self, routine: RoutineId) -> Result<()> {
        if !self.ready.contains(&routine) {
            let Division { ranks, executables, agenda, .. } = &*self.division;
            let compile = |part| executables.iter().try_for_each(|executable| executable.kernels(part).map(drop));
            ranks.agree(agenda.with_loops(routine).into_iter().try_for_each(compile))?;
            self.ready.push(routine);
        }
        self.run_loops(routine)?;
        // A query counts no steps, so it needs only the halt flag to be down.
        match self.scalars_seen.get(ScalarLayout::HALT) {
            Some(0) => self.scalars_seen.clear(),
            _ => self.reset_progress()?,
        }
        self.launch(routine, false)
    }

    fn read(&mut self, block: usize, item: Item, bounds: Bounds, take: &mut dyn FnMut(&[Word])) -> Result<()> {
        match self.blocks[0].locate(item) {
            Location::Scalar(word) => self.scalars(0).map(|words| take(&words[word..=word])),
            Location::Field(..) => self.blocks[block].read(item, bounds, take),
        }
    }

    fn write(&mut self, block: usize, item: Item, bounds: Bounds, words: &[Word]) -> Result<()> {
        self.blocks[block].write(item, bounds, words)
    }

    fn outdate(&mut self) {
        self.scalars_seen.clear();
        self.is_fresh = false;
        self.halos.outdate(true);
    }

    fn awake_boxes(&mut self, step: i64) -> Result<Option<Vec<Bounds>>> {
        let boxes = self.blocks.iter_mut().map(|block| block.stirred(step));
        Ok(Some(boxes.collect::<Result<Vec<_>>>()?.concat()).filter(|_| self.is_fresh))
    }

    fn start_profile(&mut self) {
        self.waits = Some(Profile::default());
        self.blocks.iter_mut().for_each(|block| block.profile = Some(Profile::default()));
    }

    fn profile(&self) -> Vec<KernelTime> {
        let mut all = Profile::default();
        let profiles = self.blocks.iter().flat_map(|block| &block.profile).chain(&self.waits);
        profiles.flat_map(|profile| &profile.0).for_each(|time| all.add(time.clone()));
        all.0
    }

    fn busy_seconds(&self) -> Vec<f64> {
        self.blocks.iter().map(Block::busy_seconds).collect()
    }
}
