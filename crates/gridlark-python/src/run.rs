//! Runs with outputs and checkpoints, and those of the shipped models.

use std::ffi::OsString;
use std::sync::Arc;

use gridlark::{Model, Stop};
use gridlark_app::{Report, report_on};
use pyo3::prelude::*;

use crate::blocking::{Printout, cancellably};
use crate::builder::Builder;
use crate::conversions::Setting;
use crate::errors::Result;
use crate::placement::{Ranks, config, keep_open};
use crate::session::{Goal, Session, Stepper};
use crate::simulation::{Simulation, name_of};

#[pyclass(frozen, module = "_gridlark.core")]
pub struct Case(pub gridlark_app::Case);

#[pymethods]
impl Case {
    #[new]
    fn new(
        name: &str,
        steps: Option<u64>,
        fields: Vec<String>,
        settings: Vec<(String, Setting)>,
        every_steps: Option<u64>,
        every_time: Option<f64>,
    ) -> Self {
        let case = gridlark_app::Case::new(name).fields(&Vec::from_iter(fields.iter().map(String::as_str)));
        let case = steps.into_iter().fold(case, gridlark_app::Case::steps);
        let case = every_steps.into_iter().fold(case, gridlark_app::Case::every_steps);
        let case = every_time.into_iter().fold(case, gridlark_app::Case::every_time);
        Self(settings.iter().fold(case, |case, (key, value)| case.setting(key, value)))
    }
}

/// Makes the report of a run, from why it has stopped.
type Conclude = dyn Fn(&mut gridlark_app::Run, Stop) -> gridlark_app::Result<Report> + Send + Sync;

#[pyclass(frozen, module = "_gridlark.core")]
pub struct Run {
    session: Arc<Session>,
    conclude: Box<Conclude>,
    #[pyo3(get)]
    last_step: u64,
    #[pyo3(get)]
    is_resumed: bool,
    /// The fields that are a shipped model's results.
    #[pyo3(get)]
    pub fields: Vec<&'static str>,
}

impl Run {
    /// `start` gives a run that is ready to step.
    pub fn start(
        py: Python<'_>,
        ranks: &Ranks,
        start: impl FnOnce() -> Result<(gridlark_app::Run, Box<Conclude>, Vec<&'static str>)> + Send + 'static,
    ) -> PyResult<Self> {
        let (run, conclude, fields) = cancellably(py, &ranks.0, start)?.value(py)?;
        let (program, last_step, is_resumed) = (run.program().clone(), run.last_step(), run.is_resumed());
        keep_open(program.cluster());
        Ok(Self { session: Session::new(Stepper::Run(run), &program), conclude, last_step, is_resumed, fields })
    }
}

#[pymethods]
impl Run {
    #[new]
    fn new(py: Python<'_>, builder: &Builder, case: &Case, flags: Vec<OsString>, ranks: Ranks) -> PyResult<Self> {
        let (model, case, config): (Arc<Model>, _, _) = (builder.model.clone(), case.0.clone(), config(flags, &ranks)?);
        Self::start(py, &ranks, move || {
            let mut run = gridlark_app::Run::start(case.clone(), &model, &config)?;
            run.begin_steps();
            Ok((run, Box::new(move |run, _| report_on(run, &case, model.grid())), Vec::new()))
        })
    }

    #[getter]
    fn simulation(&self) -> Simulation {
        Simulation(self.session.clone())
    }

    fn advance_to(&self, py: Python<'_>, step: u64, progress: &Bound<'_, PyAny>) -> PyResult<&'static str> {
        self.session.advance(py, Goal::OfRun(step), progress).map(name_of)
    }

    fn finish(&self, py: Python<'_>, has_stopped: bool) -> PyResult<Printout> {
        self.session.printing(py, |held| {
            let report = (self.conclude)(held.run()?, if has_stopped { Stop::Condition } else { Stop::Steps });
            held.end_run();
            Ok(report?.print()?)
        })
    }

    fn save_checkpoint(&self, py: Python<'_>) -> PyResult<()> {
        self.session.with(py, |held| Ok(held.run()?.save_checkpoint()?))
    }

    fn close(&self, py: Python<'_>) -> PyResult<()> {
        if self.session.is_foreign() {
            return Ok(());
        }
        self.session.with(py, |held| {
            held.end_run();
            Ok(())
        })
    }
}
