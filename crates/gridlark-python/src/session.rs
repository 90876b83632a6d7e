//! A simulation that threads and views share, and its steps.
//!
//! Steps are taken in batches of about 50 ms. Between two of them the simulation is unlocked and whole, and Python's
//! signal handlers run. A batch that may take longer runs on another thread, so that Ctrl-C need not wait for it.

use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use gridlark::{Pace, Program, Ranks, Simulation, Stop};
use gridlark_app::Run;
use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;

use crate::blocking::{Printout, here, interruptibly};
use crate::errors::{Result, refuse};
use crate::inherited::{Heritage, Inheritable};

pub struct Session {
    held: Inheritable<Held>,
    pub ranks: Ranks,
    pub device: String,
    /// Each view has a clone.
    views: Arc<()>,
    /// That of a batch which Ctrl-C has left running. The next call is told, unless the state has been changed since.
    owed: Mutex<Option<Ending>>,
}

/// Where a batch on another thread puts a stop by the model, or an error.
type Ending = Arc<Mutex<Option<Result<Stop>>>>;

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct Held {
    /// It is taken only for a moment, when a run ends.
    stepper: Option<Stepper>,
    program: Program,
    pace: Pace,
    /// Whether there has been a view since the last step.
    is_lent: bool,
}

#[allow(clippy::large_enum_variant, reason = "there is one for each simulation")]
pub enum Stepper {
    Bare(Simulation),
    Run(Run),
}

/// What keeps a simulation's memory alive, and in its place.
pub struct Loan {
    _session: Arc<Session>,
    _view: Arc<()>,
}

/// Where a call is to stop.
#[derive(Clone, Copy)]
pub enum Goal {
    /// After so many more steps, or at the time.
    Steps(u64, Option<f64>),
    /// At this step, with the outputs and checkpoints of the run.
    OfRun(u64),
}

/// What a batch has left: the goal, or else why the steps have ended.
struct Batch {
    rest: ControlFlow<Stop, Goal>,
    steps: u64,
    time: f64,
}

impl Heritage for Held {
    fn has_folder(&self) -> bool {
        matches!(self.stepper, Some(Stepper::Run(_)))
    }
}

impl Held {
    pub fn simulation(&mut self) -> &mut Simulation {
        self.parts().0
    }

    /// The simulation and the program that it came from.
    pub fn parts(&mut self) -> (&mut Simulation, &mut Program) {
        match self.stepper.as_mut().expect("it is put back at once") {
            Stepper::Bare(simulation) => (simulation, &mut self.program),
            Stepper::Run(run) => (run.simulation(), &mut self.program),
        }
    }

    pub fn run(&mut self) -> Result<&mut Run> {
        if let Some(Stepper::Run(run)) = &mut self.stepper { Ok(run) } else { refuse("this run has ended") }
    }

    /// Lets go of the folder, and keeps the simulation.
    pub fn end_run(&mut self) {
        self.stepper = self.stepper.take().map(|stepper| match stepper {
            Stepper::Run(run) => Stepper::Bare(run.into_simulation()),
            bare => bare,
        });
    }

    fn batch(&mut self, goal: Goal) -> Result<Batch> {
        let (first, began) = (self.simulation().step(), Instant::now());
        let (stop, rest) = match goal {
            Goal::OfRun(last) if first >= last => (self.run().map(|_| Stop::Steps)?, None),
            Goal::OfRun(last) => (self.run()?.advance_one_batch(last, &mut |_| Ok(()))?, Some(goal)),
            Goal::Steps(steps, time) => {
                let part = self.pace.end_of_batch(first) - first;
                let stop = self.simulation().run_part(steps, time, part)?;
                let [nanoseconds] = self.simulation().ranks().greatest([began.elapsed().as_nanos() as u64]);
                if stop == Stop::Steps && steps > 0 {
                    self.pace.observe(part.min(steps), Duration::from_nanos(nanoseconds));
                }
                (stop, (part < steps).then(|| Goal::Steps(steps - part, time)))
            }
        };
        let rest = rest.filter(|_| stop == Stop::Steps).map_or(Break(stop), Continue);
        Ok(Batch { rest, steps: self.simulation().step().saturating_sub(first), time: self.simulation().time() })
    }
}

impl Session {
    pub fn new(stepper: Stepper, program: &Program) -> Arc<Self> {
        let (cluster, pace) = (program.cluster(), program.pace());
        let held = Held { stepper: Some(stepper), program: program.clone(), pace, is_lent: false };
        let (ranks, device) = (cluster.ranks().clone(), cluster.to_string());
        Arc::new(Self {
            held: Inheritable::new(held, cluster),
            ranks,
            device,
            views: Arc::default(),
            owed: Mutex::default(),
        })
    }

    /// Does `work` on this thread, without the GIL.
    pub fn with<T: Send>(&self, py: Python<'_>, work: impl FnOnce(&mut Held) -> Result<T> + Send) -> PyResult<T> {
        self.held.claim()?;
        here(py, || self.locked(work)).value(py)
    }

    /// As [`Self::with`], for work that writes the state or a parameter.
    pub fn changing<T: Send>(&self, py: Python<'_>, work: impl FnOnce(&mut Held) -> Result<T> + Send) -> PyResult<T> {
        self.with(py, work).inspect(|_| *lock(&self.owed) = None)
    }

    /// Whether it belongs to the process that has forked this one.
    pub fn is_foreign(&self) -> bool {
        self.held.claim().is_err()
    }

    /// As [`Self::with`], for work whose result is what it prints.
    pub fn printing(&self, py: Python<'_>, work: impl FnOnce(&mut Held) -> Result<()> + Send) -> PyResult<Printout> {
        self.held.claim()?;
        here(py, || self.locked(work)).printout(py)
    }

    pub fn lend(self: &Arc<Self>, held: &mut Held) -> Loan {
        held.is_lent = true;
        Loan { _session: self.clone(), _view: self.views.clone() }
    }

    /// Must come before all that moves or changes the fields. Collective.
    pub fn require_no_view(&self, held: &mut Held) -> Result<()> {
        if held.is_lent && !self.ranks.all(!self.has_views()) {
            return refuse(
                "a simulation cannot step while there is a view of it; `del` the view and every array or tensor that was \
                 made from it, or keep a copy of those",
            );
        }
        held.is_lent = false;
        Ok(())
    }

    /// `progress` is given the steps so far and the time between batches. Collective.
    pub fn advance(self: &Arc<Self>, py: Python<'_>, mut goal: Goal, progress: &Bound<'_, PyAny>) -> PyResult<Stop> {
        if self.has_views() {
            // It may be garbage in a cycle.
            py.import("gc")?.call_method0("collect")?;
        }
        let mut taken = 0;
        loop {
            let batch = |held: &mut Held| {
                self.require_no_view(held)?;
                if let Some(ending) = lock(&self.owed).take().and_then(|ending| lock(&ending).take()) {
                    return Ok(Some(Batch { rest: Break(ending?), steps: 0, time: held.simulation().time() }));
                }
                let is_brief = matches!(goal, Goal::Steps(..)) && held.pace.is_brief() || self.ranks.count() > 1;
                is_brief.then(|| held.batch(goal)).transpose()
            };
            let Batch { rest, steps, time } = match self.with(py, batch)? {
                Some(batch) => batch,
                None => self.long_batch(py, goal)?,
            };
            goal = match rest {
                Continue(rest) => rest,
                Break(stop) => return Ok(stop),
            };
            taken += steps;
            let polled = py.check_signals().and_then(|()| progress.call1((taken, time)).map(drop));
            let goes_on = polled.is_ok();
            if !(if self.ranks.count() == 1 { goes_on } else { py.detach(|| self.ranks.all(goes_on)) }) {
                return polled.and(Err(PyKeyboardInterrupt::new_err("another rank was interrupted")));
            }
        }
    }

    fn long_batch(self: &Arc<Self>, py: Python<'_>, goal: Goal) -> PyResult<Batch> {
        let ending = Ending::default();
        let (session, own) = (self.clone(), ending.clone());
        let work = move || {
            session.locked(|held| {
                session.require_no_view(held)?;
                let batch = held.batch(goal);
                *lock(&own) = match &batch {
                    Ok(Batch { rest: Break(Stop::Condition), .. }) => Some(Ok(Stop::Condition)),
                    Ok(_) => None,
                    Err(failure) => Some(Err(failure.clone())),
                };
                batch
            })
        };
        interruptibly(py, &self.ranks, work).inspect_err(|_| *lock(&self.owed) = Some(ending))?.value(py)
    }

    pub fn has_views(&self) -> bool {
        Arc::strong_count(&self.views) > 1
    }

    fn locked<T>(&self, work: impl FnOnce(&mut Held) -> Result<T>) -> Result<T> {
        let mut held = self.held.lock()?;
        if held.is_lent {
            held.simulation().accept_foreign_writes()?;
        }
        work(&mut held)
    }
}
