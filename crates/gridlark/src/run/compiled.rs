//! The engine that keeps the state on a device.
//!
//! A step writes its new fields to temporary buffers, which then change places with the states'. The host queues a
//! whole batch of steps, swapping as it goes. If the device halts part of the way, later kernels do nothing, and the
//! host redoes only the swaps of the steps that were completed.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::engine::{Batch, Engine, Halt, Item};
use super::executable::{Executable, Location};
use super::routines::{RoutineId, Routines};
use crate::Result;
use crate::device::{Buffer, Queue};
use crate::graph::{Axes, Bounds, Word};
use crate::plan::{Dialect, Field, Layout, ScalarLayout};

/// Fields travel to and from the host in pieces of about this size.
const STAGING_WORDS: usize = 1 << 18;

pub(super) struct Compiled {
    executable: Arc<Executable>,
    queue: Box<dyn Queue>,
    scalars: Buffer,
    scratch: Buffer,
    tables: Vec<Buffer>,
    fields: BTreeMap<Field, Buffer>,
    /// The whole buffer of scalars, or nothing if it may have changed. One transfer then answers many questions.
    scalars_seen: Vec<Word>,
}

impl Compiled {
    pub fn start(routines: &Routines, executable: Arc<Executable>, parameters: &[Word]) -> Result<Self> {
        let (code, mut queue) = (&executable.code, executable.backend.queue(true)?);
        let setting = &code.setting;
        let mut allocate = |words: u128| queue.allocate(usize::try_from(words.max(1)).unwrap_or(usize::MAX));
        let scalars = allocate(setting.scalars.words as u128)?;
        let scratch = allocate(if setting.target.dialect == Dialect::C { 0 } else { code.scratch_words() })?;
        let fields = code.fields.iter().map(|(field, axes)| Ok((*field, allocate(setting.layouts[axes].words)?)));
        let fields = fields.collect::<Result<_>>()?;
        let tables =
            code.modules.iter().map(|module| allocate(module.tables.len() as u128)).collect::<Result<Vec<_>>>()?;
        for (&buffer, module) in tables.iter().zip(&code.modules) {
            queue.write(buffer, 0, &module.tables)?;
        }
        queue.write(scalars, setting.scalars.parameter(0), parameters)?;
        let mut engine =
            Self { executable: executable.clone(), queue, scalars, scratch, tables, fields, scalars_seen: Vec::new() };

        // Some drivers finish compiling at the first launch. A halted one does that, and nothing else.
        engine.reset_progress(ScalarLayout::STOPPED)?;
        routines.usual().into_iter().try_for_each(|routine| engine.launch(routine))?;
        engine.query(Routines::START)?;
        let words = engine.scalars()?.to_vec();
        for (state, location) in code.results[Routines::START.0].iter().enumerate() {
            if let Location::Scalar(word) = *location {
                engine.write(Item::State(state), Bounds::POINT, &[words[word]])?;
            }
        }
        Ok(engine)
    }

    /// Waits for the device.
    fn scalars(&mut self) -> Result<&[Word]> {
        if self.scalars_seen.is_empty() {
            let mut words = vec![0; self.executable.code.setting.scalars.words];
            self.queue.read(self.scalars, 0, &mut words)?;
            self.scalars_seen = words;
        }
        Ok(&self.scalars_seen)
    }

    /// Precedes every run of launches.
    fn reset_progress(&mut self, halt: Word) -> Result<()> {
        self.scalars_seen.clear();
        const { assert!(ScalarLayout::DONE == ScalarLayout::HALT + 1) };
        self.queue.write(self.scalars, ScalarLayout::HALT, &[halt, 0])
    }

    fn launch(&mut self, routine: RoutineId) -> Result<()> {
        let mut buffers = Vec::new();
        for (call, kernel) in
            self.executable.code.modules[routine.0].calls.iter().zip(self.executable.kernels(routine)?)
        {
            buffers.clear();
            buffers.extend([self.scalars, self.scratch, self.tables[routine.0]]);
            buffers.extend(call.fields.iter().map(|field| self.fields[field]));
            // SAFETY: the layouts hold every point that any plan touches, and scratch has the size that the plan asked
            // for. Groups own disjoint boxes, and no kernel reads a field that it writes. See `plan/README.md`.
            unsafe { self.queue.launch(kernel, call.launch, &buffers) }?;
        }
        Ok(())
    }

    fn swap_in_results(&mut self, step: RoutineId) {
        let code = &self.executable.code;
        for (&state, &result) in code.setting.updated.iter().zip(&code.results[step.0][2..]) {
            if let Location::Field(temporary, _) = result {
                let (old, new) = (self.fields[&Field::State(state)], self.fields[&temporary]);
                self.fields.extend([(Field::State(state), new), (temporary, old)]);
            }
        }
    }

    /// A scalar is a field with no axes, whose origin is its word.
    fn locate(&self, item: Item) -> (Buffer, Layout) {
        let code = &self.executable.code;
        let location = match item {
            Item::State(state) => match code.results[Routines::START.0][state] {
                Location::Scalar(_) => Location::Scalar(code.setting.scalars.state(state)),
                field => field,
            },
            Item::Parameter(parameter) => Location::Scalar(code.setting.scalars.parameter(parameter)),
            Item::Result(routine, position) => code.results[routine.0][position],
        };
        let layout_of = |axes: Axes| code.setting.layouts[&axes];
        match location {
            Location::Scalar(word) => (self.scalars, Layout { strides: [0; 3], origin: word as i64, words: 1 }),
            Location::Field(field, axes) => (self.fields[&field], layout_of(axes)),
        }
    }
}

impl Engine for Compiled {
    fn advance(&mut self, steps: &[RoutineId]) -> Result<Batch> {
        let before = self.fields.clone();
        self.reset_progress(0)?;
        for &step in steps {
            self.launch(step)?;
            self.swap_in_results(step);
        }
        let layout = self.executable.code.setting.scalars.clone();
        let words = self.scalars()?;
        let done = words[ScalarLayout::DONE] as usize;
        let halt = match words[ScalarLayout::HALT] {
            0 => None,
            ScalarLayout::STOPPED => Some(Halt::Stopped),
            _ => Some(Halt::Failed),
        };
        let records = words[layout.record_row(0)..layout.record_row(done)].to_vec();

        self.fields = before;
        steps[..done].iter().for_each(|&step| self.swap_in_results(step));
        Ok(Batch { halt, records })
    }

    fn query(&mut self, routine: RoutineId) -> Result<()> {
        self.reset_progress(0)?;
        self.launch(routine)
    }

    fn read(&mut self, item: Item, bounds: Bounds, take: &mut dyn FnMut(&[Word])) -> Result<()> {
        let ((buffer, layout), length) = (self.locate(item), bounds.length(0) as usize);
        if buffer == self.scalars {
            take(&[self.scalars()?[layout.origin as usize]]);
            return Ok(());
        }
        let mut staged = Vec::new();
        for starts in batches_of_rows(layout, bounds) {
            staged.resize(starts[starts.len() - 1] + length - starts[0], 0);
            self.queue.read(buffer, starts[0], &mut staged)?;
            starts.iter().for_each(|start| take(&staged[start - starts[0]..][..length]));
        }
        Ok(())
    }

    fn write(&mut self, item: Item, bounds: Bounds, words: &[Word]) -> Result<()> {
        let ((buffer, layout), length) = (self.locate(item), bounds.length(0) as usize);
        self.scalars_seen.clear();
        let (mut rows, mut staged) = (words.chunks(length.max(1)), Vec::new());
        for starts in batches_of_rows(layout, bounds) {
            staged.resize(starts[starts.len() - 1] + length - starts[0], 0);
            // What lies between the rows must survive.
            if staged.len() > starts.len() * length {
                self.queue.read(buffer, starts[0], &mut staged)?;
            }
            starts
                .iter()
                .zip(&mut rows)
                .for_each(|(start, row)| staged[start - starts[0]..][..length].copy_from_slice(row));
            self.queue.write(buffer, starts[0], &staged)?;
        }
        Ok(())
    }
}

/// Where each row of `bounds` starts, in batches that are each worth one transfer.
fn batches_of_rows(layout: Layout, bounds: Bounds) -> impl Iterator<Item = Vec<usize>> {
    let mut starts = bounds.rows().map(move |row| layout.position(row) as usize).peekable();
    std::iter::from_fn(move || {
        let first = *starts.peek()?;
        Some(std::iter::from_fn(|| starts.next_if(|start| start - first < STAGING_WORDS)).collect())
    })
}
