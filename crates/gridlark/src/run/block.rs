//! One block of a simulation: its buffers on its device, and the launches that work on them.
//!
//! A step writes its new fields to temporary buffers, which then change places with the states'.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use super::agenda::Agenda;
use super::code::{Code, Location};
use super::engine::Item;
use super::executable::{Executable, Helper};
use super::profile::{KernelTime, Profile};
use super::routines::{RoutineId, Routines};
use super::transfer::{read_rows, write_rows};
use crate::Result;
use crate::device::{Buffer, Dispatch, Queue};
use crate::emit::{Call, Launch, Meeting, count_launch};
use crate::graph::{Bounds, Definition, Word};
use crate::plan::{Field, ScalarLayout};

/// Buffers come back to their places within a few rounds. Any later arrangement is prepared when it is first met.
const MAX_REHEARSALS: usize = 24;

pub(super) struct Block {
    pub executable: Arc<Executable>,
    pub queue: Box<dyn Queue>,
    pub scalars: Buffer,
    pub fields: BTreeMap<Field, Buffer>,
    scratch: Buffer,
    /// For each routine and turn.
    tables: Vec<Vec<Buffer>>,
    /// For each routine.
    ledgers: Vec<Option<Buffer>>,
    /// A state that is updated in place, and the lower of the two buffers that it takes in turn.
    lower_twin: Option<(Field, Buffer)>,
    /// Two words for each field whose NaNs and infinities are being counted.
    counts: Buffer,
    /// The table and the launch for each state and place among the counts.
    count_launches: BTreeMap<(usize, usize), (Buffer, Launch)>,
    pub profile: Option<Profile>,
    /// The launch whose time has yet to be read.
    being_timed: Option<KernelTime>,
}

impl Block {
    /// It is left halted, and its states are zero.
    pub fn new(agenda: &Agenda, executable: Arc<Executable>) -> Result<Self> {
        let code = &executable.code;
        let (setting, mut queue) = (&code.setting, executable.backend.queue()?);
        let mut allocate = |words: u128| queue.allocate(usize::try_from(words.max(1)).unwrap_or(usize::MAX));
        let scalars = allocate(setting.scalars.words() as u128)?;
        let scratch = allocate(code.shared_scratch_words())?;
        let mut fields = BTreeMap::from([(Field::Parts, allocate(code.parts_words())?)]);
        fields.insert(Field::Stamps, allocate(code.stamp_words())?);
        let ledgers = code.units.iter().map(|unit| unit.module.ledger_words as u128);
        let ledgers = ledgers.map(|words| (words > 0).then(|| allocate(words)).transpose()).collect::<Result<_>>()?;
        let twin_of = |field: Field| match field {
            Field::State(state) => Some(Field::Alias(state)).filter(|twin| code.fields.contains_key(twin)),
            _ => None,
        };
        for &field in code.fields.keys().filter(|field| !matches!(field, Field::Alias(_))) {
            fields
                .insert(field, allocate(code.words_of(field) + twin_of(field).map_or(0, |twin| code.words_of(twin)))?);
        }
        let mut lower_twin = None;
        for (field, twin) in code.fields.keys().filter_map(|&field| Some((field, twin_of(field)?))) {
            lower_twin = Some((field, fields[&field]));
            fields.insert(twin, queue.alias(fields[&field], code.words_of(twin) as usize)?);
        }
        let mut upload = |words: &[Word]| {
            let buffer = queue.allocate(words.len())?;
            queue.write(buffer, 0, words).map(|()| buffer)
        };
        let tables = code.units.iter().map(|unit| unit.module.tables().map(|words| upload(&words)).collect());
        let tables = tables.collect::<Result<_>>()?;
        let counts = queue.allocate(2 * agenda.states)?;
        queue.write(scalars, ScalarLayout::ORIGIN, &code.view.origin.map(i64::cast_unsigned))?;

        // Some drivers finish compiling at the first launch. A halted one does that, and nothing else.
        queue.write(scalars, ScalarLayout::HALT, &[ScalarLayout::STOPPED])?;
        let mut block = Self {
            executable,
            queue,
            scalars,
            fields,
            scratch,
            tables,
            ledgers,
            lower_twin,
            counts,
            count_launches: BTreeMap::new(),
            profile: None,
            being_timed: None,
        };
        for routine in agenda.usual() {
            block.launch(routine, 0..block.calls(routine).len(), false)?;
        }
        block.record_ahead(&agenda.round())?;
        Ok(block)
    }

    /// Writes what the initial state is computed from.
    pub fn write_given(&mut self, routines: &Routines, parameters: &[Word]) -> Result<()> {
        self.queue.write(self.scalars, self.executable.code.setting.scalars.parameter(0), parameters)?;
        let mut given = routines.given_states(self.code().view.subdomain);
        given.try_for_each(|(state, bounds, words)| self.write(Item::State(state), bounds, &words))
    }

    /// Starts to count the NaNs and the infinities of each of these fields, unless another block has the same points.
    pub fn start_counting(&mut self, definition: &Definition, states: &[usize]) -> Result<()> {
        let executable = self.executable.clone();
        let Code { view, setting, fields, .. } = &executable.code;
        for (place, &state) in states.iter().enumerate() {
            let (domain, format) =
                (definition.graph[definition.states[state].node].domain, fields[&Field::State(state)]);
            if !view.subdomain.is_first_owner(domain) {
                continue;
            }
            let (table, launch) = match self.count_launches.entry((state, place)) {
                Entry::Occupied(known) => *known.get(),
                Entry::Vacant(unknown) => {
                    let field = (format, setting.layouts[&format]);
                    let (words, launch) = count_launch(&setting.target, field, view.owned(domain), 2 * place);
                    let table = self.queue.allocate(words.len())?;
                    self.queue.write(table, 0, &words)?;
                    *unknown.insert((table, launch))
                }
            };
            let buffers = vec![table, self.counts, self.fields[&Field::State(state)]];
            let kernel = executable.helper(Helper::CountNonFinite)?;
            // SAFETY: the layout holds the points that the block owns, and the counts are only added to, atomically.
            unsafe { self.queue.launch(&Dispatch { kernel, launch, buffers, uniforms: &[] }) }?;
        }
        Ok(())
    }

    /// Waits for the counts of so many fields.
    pub fn counts(&mut self, fields: usize) -> Result<Vec<Word>> {
        let mut counts = vec![0; 2 * fields];
        self.queue.read(self.counts, 0, &mut counts)?;
        // They are nearly always zero already, and clearing them takes a launch.
        if counts.iter().any(|&count| count > 0) {
            self.queue.clear(self.counts, 0, counts.len())?;
        }
        Ok(counts)
    }

    pub fn code(&self) -> &Code {
        &self.executable.code
    }

    pub fn calls(&self, routine: RoutineId) -> &[Call] {
        &self.code().units[routine.0].module.calls
    }

    /// Cuts a routine's calls where the block stops: first for its halos, and then for each meeting.
    pub fn legs(&self, routine: RoutineId) -> Vec<Range<usize>> {
        let (calls, code) = (self.calls(routine), self.code());
        let halos = if code.view.subdomain.is_whole() { 0 } else { code.units[routine.0].module.awaits_halos };
        let meetings = (0..calls.len()).filter(|&call| calls[call].meeting.is_some());
        let stops: Vec<usize> = [0, halos].into_iter().chain(meetings).chain([calls.len()]).collect();
        stops.windows(2).map(|ends| ends[0]..ends[1]).collect()
    }

    pub fn ledger(&self, routine: RoutineId) -> Buffer {
        self.ledgers[routine.0].expect("a routine that sleeps or sweeps has a ledger")
    }

    /// A leg, without the calls that a relay at its start launches.
    pub fn after_relay(&self, routine: RoutineId, leg: Range<usize>) -> Range<usize> {
        match self.calls(routine)[leg.clone()].first().and_then(|call| call.meeting.as_ref()) {
            Some(Meeting::Sweep(relay)) => relay.end()..leg.end,
            _ => leg,
        }
    }

    /// `recurs` says that these launches will come again, with these buffers.
    pub fn launch(&mut self, routine: RoutineId, calls: Range<usize>, recurs: bool) -> Result<()> {
        let executable = self.executable.clone();
        let sequence = self.work(&executable, routine, calls.clone())?;
        // SAFETY: the layouts hold every point that any plan touches, and scratch has the size that the plan asked for.
        // That includes the padding which ghosts and stores write. No group reads a point that another writes.
        // See `plan/README.md`.
        unsafe {
            if self.profile.is_none() && recurs {
                return self.queue.replay(&sequence);
            }
            for (work, call) in sequence.iter().zip(self.in_order(routine, calls)) {
                let report = &executable.code.units[routine.0].reports[call];
                let bytes = report.bytes * self.share_awake(self.calls(routine)[call].sleeping_tasks)?;
                self.launch_one(work, &report.name, &report.role, bytes)?;
            }
        }
        Ok(())
    }

    /// The share of its `tasks` that the next launch will run, if they sleep and the profile needs to know.
    fn share_awake(&mut self, tasks: Option<usize>) -> Result<f64> {
        let (Some(tasks), Some(_), mut awake) = (tasks, &self.profile, [0]) else { return Ok(1.0) };
        self.read_stopwatch()?;
        self.queue.read(self.scalars, ScalarLayout::AWAKE, &mut awake)?;
        Ok(awake[0] as f64 / tasks as f64)
    }

    /// The name, the role and the bytes are for the profile.
    ///
    /// # Safety
    /// As for [`Queue::launch`].
    pub unsafe fn launch_one(&mut self, work: &Dispatch, name: &str, role: &str, bytes: f64) -> Result<()> {
        self.read_stopwatch()?;
        self.being_timed = self.profile.as_ref().map(|_| KernelTime::once(name, role, bytes, Duration::ZERO));
        // SAFETY: the caller vouches for the kernel.
        unsafe {
            match self.being_timed {
                Some(_) => self.queue.launch_timed(work),
                None => self.queue.launch(work),
            }
        }
    }

    /// While profiling, waits for the last launch. This must come before any other use of the queue.
    pub fn read_stopwatch(&mut self) -> Result<()> {
        if let (Some(time), Some(profile)) = (self.being_timed.take(), &mut self.profile) {
            profile.add(KernelTime { seconds: self.queue.launch_time()?.as_secs_f64(), ..time });
        }
        Ok(())
    }

    pub fn busy_seconds(&self) -> f64 {
        self.profile.as_ref().map_or(0.0, Profile::seconds)
    }

    pub fn move_buffers(&mut self, routine: RoutineId) {
        let moves = &self.executable.code.units[routine.0].moves;
        let moved: Vec<(Field, Buffer)> = moves.iter().map(|&(to, from)| (to, self.fields[&from])).collect();
        self.fields.extend(moved);
    }

    /// Has every task run for a whole cycle.
    pub fn wake(&mut self) -> Result<()> {
        let Some(lattice) = self.code().setting.lattice else { return Ok(()) };
        self.queue.write(self.scalars, ScalarLayout::ALERT, &[lattice.wake_steps as Word])
    }

    /// The boxes of cells in which the steps before `step` have stirred, in global indices. All, if none can sleep.
    pub fn stirred(&mut self, step: i64) -> Result<Vec<Bounds>> {
        let (view, lattice) = (self.code().view, self.code().setting.lattice);
        let Some(lattice) = lattice else { return Ok(vec![view.subdomain.cells]) };
        let mut stamps = vec![0; lattice.count()];
        self.queue.read(self.fields[&Field::Stamps], 0, &mut stamps)?;
        let is_due = |stamp: Word| (1..=lattice.wake_steps as Word).contains(&stamp.wrapping_sub(step.cast_unsigned()));
        let cells = lattice.cells(view.cells()).zip(stamps).filter(|&(_, stamp)| is_due(stamp));
        Ok(cells.map(|(cell, _)| cell.shifted(view.origin)).collect())
    }

    pub fn locate(&self, item: Item) -> Location {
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

    /// Hands each row of the global `bounds` to `take`, in order.
    pub fn read(&mut self, item: Item, bounds: Bounds, take: &mut dyn FnMut(&[Word])) -> Result<()> {
        let Location::Field(field, format) = self.locate(item) else { unreachable!("scalars are read all at once") };
        let (layout, bounds) = (self.code().setting.layouts[&format], self.code().view.local(bounds, format.axes));
        read_rows(&mut *self.queue, self.fields[&field], (layout, format), bounds, take)
    }

    pub fn write(&mut self, item: Item, bounds: Bounds, words: &[Word]) -> Result<()> {
        match self.locate(item) {
            Location::Scalar(word) => self.queue.write(self.scalars, word, words),
            Location::Field(field, format) => {
                let (layout, bounds) =
                    (self.code().setting.layouts[&format], self.code().view.local(bounds, format.axes));
                write_rows(&mut *self.queue, self.fields[&field], (layout, format), bounds, words)
            }
        }
    }

    fn work<'a>(
        &self,
        executable: &'a Executable,
        routine: RoutineId,
        calls: Range<usize>,
    ) -> Result<Vec<Dispatch<'a>>> {
        let (all, kernels) = (self.calls(routine), executable.kernels(routine)?);
        let work = |number: usize| {
            let call = &all[number];
            let fixed = [self.scalars, self.scratch, self.tables[routine.0][call.turn()]];
            let buffer = |field: &Field| match field {
                Field::Ledger => self.ledger(routine),
                field => self.fields[field],
            };
            let buffers = fixed.into_iter().chain(call.fields.iter().map(buffer)).collect();
            Dispatch { kernel: &kernels[number], launch: call.launch, buffers, uniforms: &[] }
        };
        Ok(self.in_order(routine, calls).into_iter().map(work).collect())
    }

    /// A state that moves up in its memory must start with its last band.
    fn in_order(&self, routine: RoutineId, calls: Range<usize>) -> Vec<usize> {
        let (mut order, is_band) = (Vec::from_iter(calls), |call: &usize| self.calls(routine)[*call].band.is_some());
        if self.lower_twin.is_some_and(|(state, lower)| self.fields[&state] == lower) {
            order.chunk_by_mut(|a, b| is_band(a) && is_band(b)).for_each(<[_]>::reverse);
        }
        order
    }

    /// Lets the device prepare the launches of a long run, for each arrangement of buffers that they will meet.
    fn record_ahead(&mut self, round: &[RoutineId]) -> Result<()> {
        let (executable, first) = (self.executable.clone(), self.fields.clone());
        for (position, &routine) in round.iter().enumerate().cycle().take(MAX_REHEARSALS) {
            for leg in self.legs(routine) {
                let leg = self.after_relay(routine, leg);
                // SAFETY: `work` gives each kernel its buffers.
                unsafe { self.queue.record_ahead(&self.work(&executable, routine, leg)?) }?;
            }
            self.move_buffers(routine);
            if position + 1 == round.len() && self.fields == first {
                break;
            }
        }
        self.fields = first;
        Ok(())
    }
}
