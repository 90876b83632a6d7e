//! Compiling, and starting simulations.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use gridlark::{Checkpoint, Cluster, Device, Label};
use gridlark_app::{Options, RunConfig};
use pyo3::prelude::*;

use crate::blocking::{here, interruptibly};
use crate::builder::Builder;
use crate::conversions::{Number, Setting, parse_flags};
use crate::errors::Result;
use crate::inherited::{Inheritable, is_forked};
use crate::session::{Session, Stepper};
use crate::simulation::Simulation;

#[pyclass(frozen, from_py_object, module = "_gridlark.core")]
#[derive(Clone)]
pub struct Ranks(pub gridlark::Ranks);

#[pymethods]
impl Ranks {
    /// A copy that `fork` has made is no rank of its parent's job.
    #[staticmethod]
    fn world(py: Python<'_>) -> PyResult<Self> {
        here(py, || Ok(Self(if is_forked() { gridlark::Ranks::alone() } else { gridlark::Ranks::world()? }))).value(py)
    }

    #[staticmethod]
    fn of_communicator(py: Python<'_>, handle: i32) -> PyResult<Self> {
        // SAFETY: the package passes only what mpi4py gives for an intra-communicator. If that belongs to another MPI than
        // ours, then ours has not been started, which is refused.
        here(py, || Ok(Self(unsafe { gridlark::Ranks::of_communicator(handle) }?))).value(py)
    }

    #[getter]
    fn rank(&self) -> usize {
        self.0.rank()
    }

    #[getter]
    fn count(&self) -> usize {
        self.0.count()
    }

    fn all(&self, py: Python<'_>, holds: bool) -> bool {
        py.detach(|| self.0.all(holds))
    }
}

/// The settings of a run by these `ranks`, from the `flags` that every model takes.
pub fn config(flags: Vec<OsString>, ranks: &Ranks) -> Result<RunConfig> {
    let mut config = RunConfig::from(parse_flags::<Options>(flags)?);
    (config.quiet, config.devices.ranks) = (true, Some(ranks.0.clone()));
    Ok(config)
}

/// A GPU takes a third of a second to open, and would close whenever a script drops its last program.
pub fn keep_open(cluster: &Cluster) {
    static GPUS: Mutex<Vec<Device>> = Mutex::new(Vec::new());
    let mut gpus = GPUS.lock().unwrap_or_else(PoisonError::into_inner);
    for gpu in cluster.devices().iter().filter(|device| device.is_gpu()) {
        if gpus.iter().all(|known| known.name() != gpu.name()) {
            gpus.push(gpu.clone());
        }
    }
}

pub fn label(name: &str, settings: &[(String, Setting)]) -> Label {
    settings.iter().fold(Label::new(name), |label, (key, value)| label.setting(key, value))
}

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
        start: impl FnOnce(&mut gridlark::Program) -> gridlark::Result<gridlark::Simulation> + Send + 'static,
    ) -> PyResult<Simulation> {
        let mut program = self.program.claim().and_then(|()| Ok(self.program.lock()?.clone()))?;
        let ranks = program.cluster().ranks().clone();
        let work = move || Ok(Session::new(Stepper::Bare(start(&mut program)?), &program));
        interruptibly(py, &ranks, work)?.value(py).map(Simulation)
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
        self.simulation(py, move |program| {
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
        self.simulation(py, move |program| {
            let checkpoint = Checkpoint::open(path, program.cluster().ranks())?;
            program.start()?.restore(&checkpoint, &label)
        })
    }
}
