//! One block of a simulation: its buffers on its device, and the launches that work on them.
//!
//! The host gets at its fields by `copies`, or learns what it needs of them by an `inspection` on the device.

mod copies;
mod inspection;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;

use super::transfer::{Channel, Staging};
use super::{Code, Decomposition, DeviceRoutines, Profile};
use crate::Result;
use crate::device::{Buffer, Dispatch, Queue};
use crate::graph::{Bounds, Word};
use crate::host::{BufferName, Geometry, Instruction, Launch, LaunchRole, RoutineId};
use crate::kernel::{DIGEST_WORDS, Walk};
use crate::plan::{ActivityGrid, Field, ScalarLayout, Shift};

/// Swaps bring buffers back to their places within a few steps. Any later arrangement is recorded when it is first met.
const MAX_RECORDED: usize = 24;
/// The room for the results of an inspection. A thinned field comes in pieces of this many points.
const RESULT_WORDS: usize = 1 << 16;
const _: () = assert!(RESULT_WORDS >= DIGEST_WORDS);

pub(super) struct Block {
    pub code: Arc<Code>,
    pub queue: Box<dyn Queue>,
    pub scalars: Buffer,
    pub parts: Buffer,
    scratch: Buffer,
    wake_times: Buffer,
    pub fields: BTreeMap<Field, Buffer>,
    /// The way that the next step moves the states that are updated in place. Each starts below its alias.
    direction: Shift,
    /// For each routine.
    tables: Vec<Vec<Buffer>>,
    workspaces: Vec<Option<Buffer>>,
    /// The routines whose indices of points have been built since any state on points was last written.
    indexed: BTreeSet<RoutineId>,
    /// The NaNs and the infinities of each state, while they are being counted.
    counts: Buffer,
    /// The table and the geometry that count each watched field, unless another block has the same points.
    count_launches: BTreeMap<usize, (Buffer, Geometry)>,
    /// The other inspections are rare, so they share these two.
    walk_table: Buffer,
    results: Buffer,
    staging: Staging,
    host_threads: usize,
    pub profile: Option<Profile>,
    /// The entry in the profile of the launch whose time has yet to be read.
    being_timed: Option<usize>,
}

impl Block {
    /// It is left halted, and its states are zero.
    pub fn new(
        routines: &DeviceRoutines,
        code: &Arc<Code>,
        decomposition: &Decomposition,
        number: usize,
    ) -> Result<Self> {
        let mut queue = decomposition.backend(number).queue()?;
        let size = |words: u128| usize::try_from(words.max(1)).unwrap_or(usize::MAX);
        let [scalars, scratch, parts, wake_times] = code.common_words().map(|words| queue.allocate(size(words)));
        let workspace = |words: usize| (words > 0).then(|| queue.allocate(words)).transpose();
        let workspaces = code.modules().map(|module| module.workspace_words).map(workspace).try_collect()?;
        let mut fields = BTreeMap::new();
        for &field in code.fields.keys().filter(|field| !matches!(field, Field::Alias(_))) {
            let alias = if let Field::State(state) = field { Some(Field::Alias(state)) } else { None };
            let alias = alias.filter(|alias| code.fields.contains_key(alias));
            let gap = alias.map_or(0, |alias| code.words_of(alias));
            fields.insert(field, queue.allocate(size(code.words_of(field) + gap))?);
            if let Some(alias) = alias {
                fields.insert(alias, queue.alias(fields[&field], gap as usize)?);
            }
        }
        let mut block = Self {
            code: code.clone(),
            scalars: scalars?,
            parts: parts?,
            scratch: scratch?,
            wake_times: wake_times?,
            fields,
            direction: Shift::Up,
            tables: Vec::new(),
            workspaces,
            indexed: BTreeSet::new(),
            counts: queue.allocate(2 * routines.states)?,
            count_launches: BTreeMap::new(),
            walk_table: queue.allocate(Walk::TABLE_WORDS)?,
            results: queue.allocate(RESULT_WORDS)?,
            queue,
            staging: Staging::default(),
            host_threads: decomposition.host_threads(number),
            profile: None,
            being_timed: None,
        };
        let tables = code.modules().map(|module| module.tables.iter().map(|table| block.upload(table)).collect());
        block.tables = tables.collect::<Result<_>>()?;
        block.prepare_counting(&routines.model)?;
        block.queue.write(block.scalars, ScalarLayout::ORIGIN, &code.view.origin.map(i64::cast_unsigned))?;

        // Some drivers finish compiling at the first launch. A halted one does that, and nothing else.
        block.queue.write(block.scalars, ScalarLayout::HALT, &[ScalarLayout::STOPPED])?;
        for routine in routines.usual() {
            block.launch(routine, block.in_order(&code.module(routine).instructions), false)?;
        }
        block.record_ahead(&routines.period()).map(|()| block)
    }

    pub fn buffer(&self, routine: RoutineId, name: BufferName) -> Buffer {
        match name {
            BufferName::Scalars => self.scalars,
            BufferName::Scratch => self.scratch,
            BufferName::Parts => self.parts,
            BufferName::WakeTimes => self.wake_times,
            BufferName::Workspace => self.workspaces[routine.0].expect("a routine that uses a workspace has one"),
            BufferName::Table(number) => self.tables[routine.0][number],
            BufferName::Field(field) => self.fields[&field],
        }
    }

    /// A new buffer that holds `words`.
    pub fn upload(&mut self, words: &[Word]) -> Result<Buffer> {
        let buffer = self.queue.allocate(words.len().max(1))?;
        self.queue.write(buffer, 0, words).map(|()| buffer)
    }

    /// Waits for all earlier work.
    pub fn download(&mut self, buffer: Buffer, range: Range<usize>) -> Result<Vec<Word>> {
        let mut words = vec![0; range.len()];
        self.idle_queue()?.read(buffer, range.start, &mut words).map(|()| words)
    }

    /// Does `work` on each of the pieces of a transfer, on several threads.
    fn copy<T: Sync>(&mut self, pieces: &[T], work: impl Fn(&mut Channel, &T) -> Result<()> + Sync) -> Result<()> {
        // SAFETY: a block has one queue all its life.
        unsafe { self.staging.for_each(&mut *self.queue, self.host_threads, pieces, work) }
    }

    pub fn read_scalars(&mut self, range: Range<usize>) -> Result<Vec<Word>> {
        self.download(self.scalars, range)
    }

    /// Does the swap that ends a routine, if it has one.
    pub fn swap(&mut self, routine: RoutineId) {
        let pairs = self.code.module(routine).swap().iter();
        self.reassign(pairs.map(|&(to, from)| (to, self.fields[&from])).collect());
    }

    pub fn undo_swap(&mut self, routine: RoutineId) {
        let pairs = self.code.module(routine).swap().iter();
        self.reassign(pairs.map(|&(to, from)| (from, self.fields[&to])).collect());
    }

    fn reassign(&mut self, buffers: Vec<(Field, Buffer)>) {
        // Every routine of steps swaps every alias, so all the states move the same way.
        if buffers.iter().any(|(field, _)| matches!(field, Field::Alias(_))) {
            self.direction = if self.direction == Shift::Up { Shift::Down } else { Shift::Up };
        }
        self.fields.extend(buffers);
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
        launches: impl Iterator<Item = &'a Launch>,
        recurs: bool,
    ) -> Result<()> {
        let code = self.code.clone();
        // SAFETY: the layouts hold every point that any plan touches, and scratch has the size that the plan asked for.
        // That includes the padding which ghosts and stores write. No group reads a point that another writes.
        // See `plan/README.md`.
        unsafe {
            if self.profile.is_none() && recurs {
                let sequence = launches.map(|launch| self.bind(&code, routine, launch)).collect_vec();
                return if sequence.is_empty() { Ok(()) } else { self.queue.replay(&sequence) };
            }
            for launch in launches {
                let report = code.units[routine.0].reports.of(launch);
                let bytes = report.bytes * self.share_awake(launch)?;
                self.dispatch(&self.bind(&code, routine, launch), [&report.name, &report.role], bytes)?;
            }
        }
        Ok(())
    }

    /// Runs routines that have no collective but their swaps, as one sequence. Unless it `runs` them, it only lets the
    /// device prepare for that.
    pub fn launch_together(&mut self, routines: &[RoutineId], runs: bool) -> Result<()> {
        let (code, mut sequence) = (self.code.clone(), Vec::new());
        for &routine in routines {
            sequence.extend(self.in_order(&code.module(routine).instructions).map(|it| self.bind(&code, routine, it)));
            self.swap(routine);
        }
        // SAFETY: as in `launch`.
        unsafe { if runs { self.queue.replay(&sequence) } else { self.queue.record_ahead(&sequence) } }
    }

    /// As [`Code::periods_together`], unless each launch is being timed.
    pub fn periods_together(&self, period: &[RoutineId]) -> Option<usize> {
        self.code.periods_together(period).filter(|_| self.profile.is_none())
    }

    /// Gives a launch its kernel, and the buffers that its names stand for at present.
    fn bind<'a>(&self, code: &'a Code, routine: RoutineId, launch: &'a Launch) -> Dispatch<'a> {
        let kernel = code.units[routine.0].executable.kernel(launch.function);
        let buffers = launch.buffers.iter().map(|&name| self.buffer(routine, name)).collect();
        Dispatch { kernel, geometry: launch.geometry, buffers, uniforms: &launch.uniforms }
    }

    /// Lets the device prepare the launches of a long run, for each arrangement of buffers that they will meet.
    fn record_ahead(&mut self, period: &[RoutineId]) -> Result<()> {
        let (code, first) = (self.code.clone(), (self.fields.clone(), self.direction));
        for (position, &routine) in period.iter().enumerate().cycle().take(MAX_RECORDED) {
            for launches in code.module(routine).instructions.split(Instruction::is_collective) {
                let sequence = self.in_order(launches).map(|launch| self.bind(&code, routine, launch)).collect_vec();
                // SAFETY: each launch names the arguments of its function.
                unsafe { self.queue.record_ahead(&sequence) }?;
            }
            self.swap(routine);
            if position + 1 == period.len() && self.fields == first.0 {
                break;
            }
        }
        if let Some(count) = self.periods_together(period) {
            (self.fields, self.direction) = first.clone();
            self.launch_together(&period.repeat(count), false)?;
        }
        (self.fields, self.direction) = first;
        Ok(())
    }

    /// The share of its tasks that the next launch will run. Only a profile is worth the wait for that.
    fn share_awake(&mut self, launch: &Launch) -> Result<f64> {
        let (LaunchRole::Awake(tasks), Some(_)) = (launch.role, &self.profile) else { return Ok(1.0) };
        let word = ScalarLayout::AWAKE + usize::from(launch.is_early);
        Ok(self.read_scalars(word..word + 1)?[0] as f64 / tasks as f64)
    }

    /// The name and role in the `label`, and the `bytes`, are for the profile.
    ///
    /// # Safety
    /// As for [`Queue::launch`].
    pub unsafe fn dispatch(&mut self, dispatch: &Dispatch, label: [&str; 2], bytes: f64) -> Result<()> {
        self.read_stopwatch()?;
        self.being_timed = self.profile.as_mut().map(|profile| profile.add(label, 1, bytes, 0.0));
        // SAFETY: the caller vouches for the kernel.
        unsafe { if self.profile.is_some() { self.queue.launch_timed(dispatch) } else { self.queue.launch(dispatch) } }
    }

    /// While profiling, waits for the last launch.
    pub fn read_stopwatch(&mut self) -> Result<()> {
        if let (Some(entry), Some(profile)) = (self.being_timed.take(), &mut self.profile) {
            profile.0[entry].seconds += self.queue.launch_time()?.as_secs_f64();
        }
        Ok(())
    }

    /// The queue, once it is timing no launch. Within a routine, this is the way to give it other work.
    pub fn idle_queue(&mut self) -> Result<&mut dyn Queue> {
        self.read_stopwatch()?;
        Ok(&mut *self.queue)
    }

    /// Has every task run for a whole cycle.
    pub fn wake(&mut self) -> Result<()> {
        let Some(activity) = self.code.setting.activity else { return Ok(()) };
        self.queue.write(self.scalars, ScalarLayout::ALERT, &[activity.wake_steps as Word])
    }

    /// Whether the steps before `step` have left each cell of the activity grid awake.
    fn awake_cells(&mut self, activity: ActivityGrid, step: i64) -> Result<impl Iterator<Item = bool> + use<>> {
        let is_due =
            move |time: Word| (1..=activity.wake_steps as Word).contains(&time.wrapping_sub(step.cast_unsigned()));
        Ok(self.download(self.wake_times, 0..activity.count())?.into_iter().map(is_due))
    }

    /// The share of those that are.
    pub fn awake_share(&mut self, step: i64) -> Result<f64> {
        let Some(activity) = self.code.setting.activity else { return Ok(1.0) };
        Ok(self.awake_cells(activity, step)?.filter(|&is_awake| is_awake).count() as f64 / activity.count() as f64)
    }

    /// The boxes of cells that the steps before `step` have left awake, in global indices, if any can sleep.
    pub fn awake_boxes(&mut self, step: i64) -> Result<Option<Vec<Bounds>>> {
        let (view, Some(activity)) = (self.code.view, self.code.setting.activity) else { return Ok(None) };
        let cells =
            activity.cells(view.cells()).zip(self.awake_cells(activity, step)?).filter(|&(_, is_awake)| is_awake);
        Ok(Some(cells.map(|(cell, _)| cell.shifted(view.origin)).collect()))
    }
}
