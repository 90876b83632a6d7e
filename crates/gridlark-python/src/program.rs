//! Compiling, and starting simulations.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use gridlark::Checkpoint;
use pyo3::prelude::*;

use crate::blocking::{here, interruptibly};
use crate::builder::Builder;
use crate::conversions::{Number, Setting, label};
use crate::inherited::Inheritable;
use crate::placement::{Ranks, config, keep_open};
use crate::session::{Session, Stepper};
use crate::simulation::Simulation;

#[pyclass(frozen, module = "_gridlark.core")]
pub struct Program {
    program: Inheritable<gridlark::Program>,
    #[pyo3(get)]
    device: String,
    #[pyo3(get)]
    memory_bytes: u64,
}

impl Program {
    fn simulation(
        &self,
        py: Python<'_>,
        reads_file: bool,
        start: impl FnOnce(&mut gridlark::Program) -> gridlark::Result<gridlark::Simulation> + Send + 'static,
    ) -> PyResult<Simulation> {
        let mut program = self.program.claim().and_then(|()| Ok(self.program.lock()?.clone()))?;
        let (ranks, is_brief) = (program.cluster().ranks().clone(), !reads_file && program.pace().is_brief());
        let work = move || Ok(Session::new(Stepper::Bare(start(&mut program)?), &program));
        // A start is about as long as a few steps. On this thread it leaves the caches warm for those.
        let outcome = if is_brief { here(py, work) } else { interruptibly(py, &ranks, work)? };
        outcome.value(py).map(Simulation)
    }
}

#[pymethods]
impl Program {
    #[new]
    fn new(py: Python<'_>, builder: &Builder, flags: Vec<OsString>, ranks: Ranks) -> PyResult<Self> {
        let (model, config) = (Arc::clone(&builder.model), config(flags, &ranks)?);
        let (program, ()) = interruptibly(py, &ranks.0, move || Ok(config.compile(&model, |_| Ok(()))?))?.value(py)?;
        let (cluster, memory_bytes) = (program.cluster().clone(), program.memory_bytes());
        keep_open(&cluster);
        Ok(Self { device: cluster.to_string(), memory_bytes, program: Inheritable::new(program, &cluster) })
    }

    fn start(&self, py: Python<'_>, parameters: Vec<(String, Number)>) -> PyResult<Simulation> {
        self.simulation(py, false, move |program| {
            parameters.iter().try_for_each(|(name, value)| match *value {
                Number::Bool(truth) => program.set(name, truth),
                Number::Int(int) => program.set(name, int),
                Number::Real(real) => program.set(name, real),
            })?;
            program.start()
        })
    }

    fn restore(
        &self,
        py: Python<'_>,
        path: PathBuf,
        name: &str,
        settings: Vec<(String, Setting)>,
        allow_changed_equations: bool,
    ) -> PyResult<Simulation> {
        let label = label(name, &settings);
        let label = if allow_changed_equations { label.allow_changed_equations() } else { label };
        self.simulation(py, true, move |program| {
            let checkpoint = Checkpoint::open(path, program.cluster().ranks())?;
            program.start()?.restore(&checkpoint, &label)
        })
    }
}
