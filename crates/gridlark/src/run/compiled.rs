//! The engine that keeps the state on a device.
//!
//! A step writes its new fields to temporary buffers, which then change places with the states'. The host queues a
//! whole batch of steps, moving buffers as it goes. If the device halts part of the way, later kernels do nothing, and
//! the host redoes only the moves of the steps that were completed.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::code::{Code, Location};
use super::engine::{Batch, Engine, Halt, Item};
use super::executable::Executable;
use super::explain::KernelTime;
use super::routines::{RoutineId, Routines};
use super::transfer::{read_rows, write_rows};
use crate::Result;
use crate::device::{Buffer, Queue, Work};
use crate::graph::{Bounds, Word};
use crate::plan::{Field, ScalarLayout};

/// Buffers come back to their places within a few rounds. Any later arrangement is prepared when it is first met.
const MAX_REHEARSALS: usize = 24;

pub(super) struct Compiled {
    routines: Arc<Routines>,
    executable: Arc<Executable>,
    queue: Box<dyn Queue>,
    scalars: Buffer,
    scratch: Buffer,
    tables: Vec<Buffer>,
    fields: BTreeMap<Field, Buffer>,
    /// The start of the buffer of scalars, or nothing if it may have changed. One transfer answers many questions.
    scalars_seen: Vec<Word>,
    /// Whether the hidden states follow from the model's own.
    is_fresh: bool,
    /// While profiling: for each routine and call that has run.
    times: Option<BTreeMap<(usize, usize), KernelTime>>,
}

impl Compiled {
    pub fn start(routines: Arc<Routines>, executable: Arc<Executable>, parameters: &[Word]) -> Result<Self> {
        let code = &executable.code;
        let (setting, mut queue) = (&code.setting, executable.backend.queue(code.choices.huge_pages != Some(false))?);
        let mut allocate = |words: u128| queue.allocate(usize::try_from(words.max(1)).unwrap_or(usize::MAX));
        let scalars = allocate(setting.scalars.words() as u128)?;
        let scratch = allocate(code.shared_scratch_words())?;
        let fields =
            code.fields.iter().map(|(&field, &format)| Ok((field, allocate(setting.layouts[&format].words(format))?)));
        let fields = fields.collect::<Result<_>>()?;
        let tables = code.units.iter().map(|unit| allocate(unit.module.tables.len() as u128));
        let tables = tables.collect::<Result<Vec<_>>>()?;
        for (&buffer, unit) in tables.iter().zip(&code.units) {
            queue.write(buffer, 0, &unit.module.tables)?;
        }
        queue.write(scalars, setting.scalars.parameter(0), parameters)?;

        // Some drivers finish compiling at the first launch. A halted one does that, and nothing else.
        queue.write(scalars, ScalarLayout::HALT, &[ScalarLayout::STOPPED])?;
        let (usual, executable) = (code.usual(&routines), executable.clone());
        let (scalars_seen, is_fresh, times) = Default::default();
        let mut engine =
            Self { routines, executable, queue, scalars, scratch, tables, fields, scalars_seen, is_fresh, times };
        usual.into_iter().try_for_each(|routine| engine.launch(routine, false))?;
        engine.rehearse()?;
        for (state, bounds, words) in engine.routines.clone().given_states() {
            engine.write(Item::State(state), bounds, &words)?;
        }
        engine.query(Routines::START)?;
        engine.scalars(0)?;
        Ok(engine)
    }

    fn code(&self) -> &Code {
        &self.executable.code
    }

    /// Waits for the device. The records of the first `steps` come too.
    fn scalars(&mut self, steps: usize) -> Result<&[Word]> {
        let count = self.code().setting.scalars.record_row(steps);
        if self.scalars_seen.len() < count {
            let mut words = vec![0; count];
            self.queue.read(self.scalars, 0, &mut words)?;
            self.scalars_seen = words;
        }
        Ok(&self.scalars_seen)
    }

    /// Precedes every run of launches.
    fn reset_progress(&mut self) -> Result<()> {
        self.scalars_seen.clear();
        const { assert!(ScalarLayout::DONE == ScalarLayout::HALT + 1) };
        self.queue.clear(self.scalars, ScalarLayout::HALT, 2)
    }

    fn work<'a>(&self, executable: &'a Executable, routine: RoutineId) -> Result<Vec<Work<'a>>> {
        let calls = executable.code.units[routine.0].module.calls.iter().zip(executable.kernels(routine)?);
        let fixed = [self.scalars, self.scratch, self.tables[routine.0]];
        let buffers =
            |fields: &[Field]| fixed.into_iter().chain(fields.iter().map(|field| self.fields[field])).collect();
        Ok(calls.map(|(call, kernel)| Work { kernel, launch: call.launch, buffers: buffers(&call.fields) }).collect())
    }

    /// `recurs` says that these launches will come again, with these buffers.
    fn launch(&mut self, routine: RoutineId, recurs: bool) -> Result<()> {
        let executable = self.executable.clone();
        let sequence = self.work(&executable, routine)?;
        // SAFETY: the layouts hold every point that any plan touches, and scratch has the size that the plan asked for.
        // That includes the padding which ghosts and stores write. No group reads a point that another writes.
        // See `plan/README.md`.
        unsafe {
            if self.times.is_none() && recurs && executable.code.choices.launch_graph != Some(false) {
                return self.queue.replay(&sequence);
            }
            for (call, Work { kernel, launch, buffers }) in sequence.into_iter().enumerate() {
                let Some(times) = &mut self.times else {
                    self.queue.launch(kernel, launch, &buffers)?;
                    continue;
                };
                let report = &executable.code.units[routine.0].reports[call];
                let time = times.entry((routine.0, call)).or_insert_with(|| KernelTime::of(report));
                time.add_launch(report, self.queue.launch_timed(kernel, launch, &buffers)?);
            }
        }
        Ok(())
    }

    /// Lets the device prepare the launches of a long run, for each arrangement of buffers that they will meet.
    fn rehearse(&mut self) -> Result<()> {
        let (executable, first) = (self.executable.clone(), self.fields.clone());
        let round = executable.code.round(&self.routines);
        let count = if executable.code.choices.launch_graph == Some(false) { 0 } else { MAX_REHEARSALS };
        for (position, &routine) in round.iter().enumerate().cycle().take(count) {
            // SAFETY: `work` gives each kernel its buffers.
            unsafe { self.queue.rehearse(&self.work(&executable, routine)?) }?;
            self.move_buffers(routine);
            if position + 1 == round.len() && self.fields == first {
                break;
            }
        }
        self.fields = first;
        Ok(())
    }

    fn move_buffers(&mut self, routine: RoutineId) {
        let moves = &self.executable.code.units[routine.0].moves;
        let moved: Vec<(Field, Buffer)> = moves.iter().map(|&(to, from)| (to, self.fields[&from])).collect();
        self.fields.extend(moved);
    }

    /// Takes `count` steps, in routines of at most `longest`. Also returns the length of the routine that halted.
    fn run_batch(&mut self, first_step: i64, count: usize, longest: usize) -> Result<(Batch, usize)> {
        let (before, mut queued, mut steps) = (self.fields.clone(), Vec::new(), 0);
        self.reset_progress()?;
        if let (Some(refresh), false) = (self.code().refresh, self.is_fresh) {
            self.launch(refresh, false)?;
        }
        self.is_fresh = true;
        while steps < count {
            let limit = longest.min(count - steps);
            let routine = self.code().stride(&self.routines, first_step.wrapping_add(steps as i64), limit);
            self.launch(routine, true)?;
            self.move_buffers(routine);
            steps += self.code().units[routine.0].steps;
            queued.push((routine, steps));
        }

        let layout = self.code().setting.scalars.clone();
        let words = self.scalars(count)?;
        let done = words[ScalarLayout::DONE] as usize;
        let halt = match words[ScalarLayout::HALT] {
            0 => None,
            ScalarLayout::STOPPED => Some(Halt::Stopped),
            _ => Some(Halt::Failed),
        };
        let records = words[layout.record_row(0)..layout.record_row(done)].to_vec();
        let (completed, rest) = queued.split_at(queued.partition_point(|&(_, steps)| steps <= done));
        if !rest.is_empty() {
            self.fields = before;
            completed.iter().for_each(|&(routine, _)| self.move_buffers(routine));
        }
        Ok((Batch { done, halt, records }, rest.first().map_or(0, |&(_, steps)| steps - done)))
    }

    fn locate(&self, item: Item) -> Location {
        let Code { units, setting, fields, .. } = self.code();
        match item {
            Item::State(state) => match fields.get(&Field::State(state)) {
                Some(&format) => Location::Field(Field::State(state), format),
                None => Location::Scalar(setting.scalars.state(state)),
            },
            Item::Parameter(parameter) => Location::Scalar(setting.scalars.parameter(parameter)),
            Item::Result(routine, position) => units[routine.0].results[position],
        }
    }
}

impl Engine for Compiled {
    fn advance(&mut self, first_step: i64, steps: u64) -> Result<Batch> {
        let per_pass = self.code().pass.map_or(1, |pass| self.code().units[pass.0].steps);
        let count = steps.min((self.code().setting.scalars.batch() / per_pass * per_pass) as u64) as usize;
        let (mut batch, length) = self.run_batch(first_step, count, per_pass)?;
        // A pass that halts has changed nothing. Its steps are repeated one by one, to find the one that halted.
        if batch.halt == Some(Halt::Failed) && length > 1 {
            let (rest, _) = self.run_batch(first_step.wrapping_add(batch.done as i64), length, 1)?;
            batch.records.extend(rest.records);
            (batch.done, batch.halt) = (batch.done + rest.done, rest.halt);
        }
        Ok(batch)
    }

    fn query(&mut self, routine: RoutineId) -> Result<()> {
        // A query counts no steps, so it needs only the halt flag to be down.
        match self.scalars_seen.get(ScalarLayout::HALT) {
            Some(0) => self.scalars_seen.clear(),
            _ => self.reset_progress()?,
        }
        self.launch(routine, false)
    }

    fn read(&mut self, item: Item, bounds: Bounds, take: &mut dyn FnMut(&[Word])) -> Result<()> {
        match self.locate(item) {
            Location::Scalar(word) => self.scalars(0).map(|words| take(&words[word..=word])),
            Location::Field(field, format) => {
                let layout = self.code().setting.layouts[&format];
                read_rows(&mut *self.queue, self.fields[&field], (layout, format), bounds, take)
            }
        }
    }

    fn write(&mut self, item: Item, bounds: Bounds, words: &[Word]) -> Result<()> {
        self.scalars_seen.clear();
        self.is_fresh = false;
        match self.locate(item) {
            Location::Scalar(word) => self.queue.write(self.scalars, word, words),
            Location::Field(field, format) => {
                let layout = self.code().setting.layouts[&format];
                write_rows(&mut *self.queue, self.fields[&field], (layout, format), bounds, words)
            }
        }
    }

    fn start_profile(&mut self) {
        self.times = Some(BTreeMap::new());
    }

    fn profile(&self) -> Vec<KernelTime> {
        self.times.iter().flat_map(BTreeMap::values).cloned().collect()
    }
}
