//! One block of a simulation: its buffers on its device, and the launches that work on them.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::code::{Code, Location, ModuleName};
use super::device_routines::DeviceRoutines;
use super::engine::Item;
use super::executable::Executable;
use super::profile::{KernelTime, Profile};
use super::report::kind_of;
use super::routines::Routines;
use crate::Result;
use crate::device::{Buffer, Dispatch, Kernel, Queue};
use crate::graph::{Bounds, Definition, Word};
use crate::host::{BufferName, Geometry, Instruction, Launch, LaunchRole, RoutineId};
use crate::kernel::count_launch;
use crate::plan::{Field, ScalarLayout, Shift};

/// Swaps bring buffers back to their places within a few steps. Any later arrangement is recorded when it is first met.
const MAX_RECORDED: usize = 24;

pub(super) struct BlockState {
    pub executable: Arc<Executable>,
    pub queue: Box<dyn Queue>,
    pub scalars: Buffer,
    pub parts: Buffer,
    scratch: Buffer,
    wake_times: Buffer,
    fields: BTreeMap<Field, Buffer>,
    /// For each routine.
    tables: Vec<Vec<Buffer>>,
    workspaces: Vec<Option<Buffer>>,
    /// The way that the next step moves the states that are updated in place. Each starts below its alias.
    direction: Shift,
    /// Two words for each field whose NaNs and infinities are being counted.
    counts: Buffer,
    /// The table and the geometry for each state and place among the counts.
    count_launches: BTreeMap<(usize, usize), (Buffer, Geometry)>,
    pub profile: Option<Profile>,
    /// The launch whose time has yet to be read.
    being_timed: Option<KernelTime>,
}

impl BlockState {
    /// It is left halted, and its states are zero.
    pub fn new(routines: &DeviceRoutines, executable: Arc<Executable>) -> Result<Self> {
        let (code, mut queue) = (&executable.code, executable.backend.queue()?);
        let mut allocate = |words: u128| queue.allocate(usize::try_from(words.max(1)).unwrap_or(usize::MAX));
        let [scalars, scratch, parts, wake_times] = code.common_words().map(&mut allocate);
        let workspaces = code.units.iter().map(|unit| unit.module.workspace_words as u128);
        let workspaces =
            workspaces.map(|words| (words > 0).then(|| allocate(words)).transpose()).collect::<Result<_>>()?;
        let mut fields = BTreeMap::new();
        for &field in code.fields.keys().filter(|field| !matches!(field, Field::Alias(_))) {
            let alias = if let Field::State(state) = field { Some(Field::Alias(state)) } else { None };
            let alias = alias.filter(|alias| code.fields.contains_key(alias));
            let words = code.words_of(field) + alias.map_or(0, |alias| code.words_of(alias));
            fields.insert(field, queue.allocate(usize::try_from(words.max(1)).unwrap_or(usize::MAX))?);
            if let Some(alias) = alias {
                fields.insert(alias, queue.alias(fields[&field], code.words_of(alias) as usize)?);
            }
        }
        let mut block = Self {
            executable: executable.clone(),
            scalars: scalars?,
            parts: parts?,
            scratch: scratch?,
            wake_times: wake_times?,
            fields,
            tables: Vec::new(),
            workspaces,
            direction: Shift::Up,
            counts: queue.allocate(2 * routines.states)?,
            queue,
            count_launches: BTreeMap::new(),
            profile: None,
            being_timed: None,
        };
        let tables = code.units.iter().map(|unit| unit.module.tables.iter().map(|it| block.upload(it)).collect());
        block.tables = tables.collect::<Result<_>>()?;
        block.queue.write(block.scalars, ScalarLayout::ORIGIN, &code.view.origin.map(i64::cast_unsigned))?;

        // Some drivers finish compiling at the first launch. A halted one does that, and nothing else.
        block.queue.write(block.scalars, ScalarLayout::HALT, &[ScalarLayout::STOPPED])?;
        for routine in routines.usual() {
            block.launch(routine, code.units[routine.0].module.launches(), false)?;
        }
        block.record_ahead(&routines.period()).map(|()| block)
    }

    pub fn code(&self) -> &Code {
        &self.executable.code
    }

    pub fn field(&self, field: Field) -> Buffer {
        self.fields[&field]
    }

    pub fn buffer(&self, routine: RoutineId, name: BufferName) -> Buffer {
        match name {
            BufferName::Scalars => self.scalars,
            BufferName::Scratch => self.scratch,
            BufferName::Parts => self.parts,
            BufferName::WakeTimes => self.wake_times,
            BufferName::Workspace => self.workspaces[routine.0].expect("a routine that uses a workspace has one"),
            BufferName::Table(number) => self.tables[routine.0][number],
            BufferName::Field(field) => self.field(field),
        }
    }

    /// A new buffer that holds `words`.
    pub fn upload(&mut self, words: &[Word]) -> Result<Buffer> {
        let buffer = self.queue.allocate(words.len().max(1))?;
        self.queue.write(buffer, 0, words).map(|()| buffer)
    }

    /// Does the swap that ends a routine, if it has one.
    pub fn swap(&mut self, routine: RoutineId) {
        self.permute(self.executable.code.units[routine.0].module.swap().to_vec());
    }

    pub fn undo_swap(&mut self, routine: RoutineId) {
        self.permute(self.code().units[routine.0].module.swap().iter().map(|&(to, from)| (from, to)).collect());
    }

    fn permute(&mut self, pairs: Vec<(Field, Field)>) {
        self.fields.extend(Vec::from_iter(pairs.iter().map(|&(to, from)| (to, self.fields[&from]))));
        if pairs.iter().any(|(to, _)| matches!(to, Field::Alias(_))) {
            self.direction = if self.direction == Shift::Up { Shift::Down } else { Shift::Up };
        }
    }

    /// The launches of some instructions that the next step runs.
    pub fn in_order<'a>(&self, instructions: &'a [Instruction]) -> impl Iterator<Item = &'a Launch> + use<'a> {
        let direction = self.direction;
        instructions.iter().flat_map(Instruction::launches).filter(move |launch| launch.runs_when_moving(direction))
    }

    /// `recurs` says that these launches will come again, with these buffers.
    pub fn launch<'a>(
        &mut self,
        routine: RoutineId,
        launches: impl IntoIterator<Item = &'a Launch>,
        recurs: bool,
    ) -> Result<()> {
        let executable = self.executable.clone();
        let (code, kernels) = (&executable.code, executable.kernels(ModuleName::Routine(routine))?);
        // SAFETY: the layouts hold every point that any plan touches, and scratch has the size that the plan asked for.
        // That includes the padding which ghosts and stores write. No group reads a point that another writes.
        // See `plan/README.md`.
        unsafe {
            if self.profile.is_none() && recurs {
                let sequence = Vec::from_iter(launches.into_iter().map(|it| self.bind(routine, kernels, it)));
                return if sequence.is_empty() { Ok(()) } else { self.queue.replay(&sequence) };
            }
            for launch in launches {
                let dispatch = self.bind(routine, kernels, launch);
                if self.profile.is_none() {
                    self.queue.launch(&dispatch)?;
                    continue;
                }
                let report = &code.units[routine.0].reports[&kind_of(launch)];
                let bytes = report.bytes * self.share_awake(launch)?;
                self.dispatch(&dispatch, [&report.name, &report.role], bytes)?;
            }
        }
        Ok(())
    }

    /// Gives a launch its kernel, and the buffers that its names stand for at present.
    fn bind<'a>(&self, routine: RoutineId, kernels: &'a [Kernel], launch: &'a Launch) -> Dispatch<'a> {
        let buffers = launch.buffers.iter().map(|&name| self.buffer(routine, name)).collect();
        Dispatch { kernel: &kernels[launch.function], geometry: launch.geometry, buffers, uniforms: &launch.uniforms }
    }

    /// Lets the device prepare the launches of a long run, for each arrangement of buffers that they will meet.
    fn record_ahead(&mut self, period: &[RoutineId]) -> Result<()> {
        let (executable, first, direction) = (self.executable.clone(), self.fields.clone(), self.direction);
        for (position, &routine) in period.iter().enumerate().cycle().take(MAX_RECORDED) {
            let kernels = executable.kernels(ModuleName::Routine(routine))?;
            for launches in executable.code.units[routine.0].module.instructions.split(Instruction::is_collective) {
                let sequence = Vec::from_iter(self.in_order(launches).map(|it| self.bind(routine, kernels, it)));
                // SAFETY: each launch names the arguments of its function.
                unsafe { self.queue.record_ahead(&sequence) }?;
            }
            self.swap(routine);
            if position + 1 == period.len() && self.fields == first {
                break;
            }
        }
        (self.fields, self.direction) = (first, direction);
        Ok(())
    }

    /// The share of its tasks that the next launch will run.
    fn share_awake(&mut self, launch: &Launch) -> Result<f64> {
        let LaunchRole::Awake(tasks) = launch.role else { return Ok(1.0) };
        let (scalars, mut awake) = (self.scalars, [0]);
        self.idle_queue()?.read(scalars, ScalarLayout::AWAKE + usize::from(launch.is_early), &mut awake)?;
        Ok(awake[0] as f64 / tasks as f64)
    }

    /// The name and role in the `label`, and the `bytes`, are for the profile.
    ///
    /// # Safety
    /// As for [`Queue::launch`].
    pub unsafe fn dispatch(&mut self, dispatch: &Dispatch, label: [&str; 2], bytes: f64) -> Result<()> {
        self.read_stopwatch()?;
        self.being_timed = self.profile.as_ref().map(|_| KernelTime::once(label, bytes, Duration::ZERO));
        // SAFETY: the caller vouches for the kernel.
        unsafe { if self.profile.is_some() { self.queue.launch_timed(dispatch) } else { self.queue.launch(dispatch) } }
    }

    /// While profiling, waits for the last launch.
    pub fn read_stopwatch(&mut self) -> Result<()> {
        if let (Some(time), Some(profile)) = (self.being_timed.take(), &mut self.profile) {
            profile.add(KernelTime { seconds: self.queue.launch_time()?.as_secs_f64(), ..time });
        }
        Ok(())
    }

    /// The queue, once it is timing no launch. Within a routine, this is the way to give it other work.
    pub fn idle_queue(&mut self) -> Result<&mut dyn Queue> {
        self.read_stopwatch()?;
        Ok(&mut *self.queue)
    }

    pub fn busy_seconds(&self) -> f64 {
        self.profile.as_ref().map_or(0.0, Profile::seconds)
    }

    /// Starts to count the NaNs and the infinities of each of these fields, unless another block has the same points.
    pub fn start_counting(&mut self, definition: &Definition, states: &[usize]) -> Result<()> {
        let executable = self.executable.clone();
        let Code { view, setting, layouts, fields, .. } = &executable.code;
        for (place, &state) in states.iter().enumerate() {
            let domain = definition.graph[definition.states[state].node].domain;
            if !view.subdomain.is_first_owner(domain) {
                continue;
            }
            if !self.count_launches.contains_key(&(state, place)) {
                let format = fields[&Field::State(state)];
                let (words, geometry) =
                    count_launch(&setting.target, (format, layouts[&format]), view.owned(domain), 2 * place);
                let table = self.upload(&words)?;
                self.count_launches.insert((state, place), (table, geometry));
            }
            let (table, geometry) = self.count_launches[&(state, place)];
            let buffers = vec![table, self.counts, self.field(Field::State(state))];
            let kernel = &executable.kernels(ModuleName::CountNonFinite)?[0];
            // SAFETY: the layout holds the points that the block owns, and the counts are only added to, atomically.
            unsafe { self.queue.launch(&Dispatch { kernel, geometry, buffers, uniforms: &[] }) }?;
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

    /// Has every task run for a whole cycle.
    pub fn wake(&mut self) -> Result<()> {
        let Some(activity) = self.code().setting.activity else { return Ok(()) };
        self.queue.write(self.scalars, ScalarLayout::ALERT, &[activity.wake_steps as Word])
    }

    /// The boxes of cells that the steps before `step` have left awake, in global indices. All, if none can sleep.
    pub fn awake_boxes(&mut self, step: i64) -> Result<Vec<Bounds>> {
        let (view, activity) = (self.code().view, self.code().setting.activity);
        let Some(activity) = activity else { return Ok(vec![view.subdomain.cells]) };
        let mut wake_times = vec![0; activity.count()];
        self.queue.read(self.wake_times, 0, &mut wake_times)?;
        let is_due = |time: Word| (1..=activity.wake_steps as Word).contains(&time.wrapping_sub(step.cast_unsigned()));
        let cells = activity.cells(view.cells()).zip(wake_times).filter(|&(_, time)| is_due(time));
        Ok(cells.map(|(cell, _)| cell.shifted(view.origin)).collect())
    }

    /// Writes what the initial state is computed from.
    pub fn write_given(&mut self, routines: &Routines, parameters: &[Word]) -> Result<()> {
        self.queue.write(self.scalars, self.executable.code.setting.scalars.parameter(0), parameters)?;
        let mut given = routines.given_states(self.code().view.subdomain);
        given.try_for_each(|(state, bounds, words)| self.write(Item::State(state), bounds, &words))
    }

    /// Hands each row of the global `bounds` to `take`, in order.
    pub fn read(&mut self, item: Item, bounds: Bounds, take: &mut dyn FnMut(&[Word])) -> Result<()> {
        let Location::Field(field) = self.code().locate(item) else { unreachable!("scalars are read all at once") };
        self.code().box_of(field, bounds).read(&mut *self.queue, self.fields[&field], take)
    }

    pub fn write(&mut self, item: Item, bounds: Bounds, words: &[Word]) -> Result<()> {
        match self.code().locate(item) {
            Location::Scalar(word) => self.queue.write(self.scalars, word, words),
            Location::Field(field) => {
                self.code().box_of(field, bounds).write(&mut *self.queue, self.fields[&field], words)
            }
        }
    }
}
