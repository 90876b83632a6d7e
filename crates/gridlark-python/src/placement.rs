//! Where a program runs: its ranks and its devices.

use std::ffi::OsString;
use std::sync::{Mutex, PoisonError};

use gridlark::{Cluster, Device};
use gridlark_app::{Options, RunConfig};
use pyo3::prelude::*;

use crate::blocking::here;
use crate::conversions::parse_flags;
use crate::errors::Result;
use crate::inherited::is_forked;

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

    /// Whether all the ranks are making this `call`. That holds too if there are no others to ask.
    fn meet(&self, py: Python<'_>, call: &str) -> bool {
        is_forked() || !self.0.are_connected() || py.detach(|| self.0.require_same("", call).is_ok())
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
