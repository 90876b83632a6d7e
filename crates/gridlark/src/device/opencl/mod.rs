//! The OpenCL back end: OpenCL C 1.2 on any vendor's device, through a loader found at run time.

mod connection;
mod devices;
mod program;
mod queue;
mod storage;
mod vendors;

use std::sync::{Arc, Mutex};

use self::connection::Connection;
use self::devices::ClDevice;
pub(super) use self::devices::{gpu_count, index_of};
use self::queue::ClQueue;
use super::cache::Cache;
use super::report::Class;
use super::{Backend, DeviceReport, Kernel, Memory, Queue, energy, numbered};
use crate::plan::Target;
use crate::{Error, Result};

/// Compiling this much twice costs little, and a binary spares each later run the preprocessor.
const SHORT_SOURCE_BYTES: usize = 32 << 10;

pub(super) struct OpenCl {
    connection: Arc<Connection>,
    cache: Cache,
}

impl OpenCl {
    pub fn open(index: usize, cache: Cache) -> Result<Self> {
        Self::connect(numbered(devices::all()?, "opencl", index)?.clone(), cache)
    }

    /// Divides a device into sub-devices.
    pub fn open_parts(index: usize, parts: usize, cache: &Cache) -> Result<Vec<Self>> {
        let whole = numbered(devices::all()?, "opencl", index)?;
        let refusal = |why| Error::Unavailable(format!("cannot divide {} into {parts}: {why}", whole.name));
        whole.divide(parts).map_err(refusal)?.into_iter().map(|part| Self::connect(part, cache.clone())).collect()
    }

    fn connect(device: ClDevice, cache: Cache) -> Result<Self> {
        Ok(Self { connection: Arc::new(Connection::open(device)?), cache })
    }
}

impl Backend for OpenCl {
    fn name(&self) -> String {
        self.connection.device.name.clone()
    }

    fn description(&self) -> String {
        self.connection.device.description.clone()
    }

    fn target(&self) -> Target {
        self.connection.device.target.clone()
    }

    fn memory(&self) -> Result<Memory> {
        Ok(self.connection.memory())
    }

    fn compile(&self, source: &str, kernel_names: &[String]) -> Result<Vec<Kernel>> {
        // Oclgrind crashes if two threads build at once.
        static BUILDING: Mutex<()> = Mutex::new(());
        let _guard = self.connection.device.is_simulator.then(|| BUILDING.lock());
        let keeps_binary = !self.connection.device.caches_programs || source.len() < SHORT_SOURCE_BYTES;
        program::compile(&self.connection, source, kernel_names, &self.cache, keeps_binary)
    }

    fn queue(&self) -> Result<Box<dyn Queue>> {
        Ok(Box::new(ClQueue::new(self.connection.clone())?))
    }

    fn energy_joules(&self) -> Option<f64> {
        let device = &self.connection.device;
        if device.is_cpu { energy::of_processors() } else { energy::of_nvidia_gpu(device.nvidia_uuid?) }
    }
}

pub(super) fn survey() -> Vec<DeviceReport> {
    let report = |device: &ClDevice| DeviceReport {
        name: device.name.clone(),
        description: device.description.clone(),
        memory_bytes: device.memory_bytes,
        class: if device.is_gpu { Class::OpenClGpu } else { Class::OpenClCpu },
        problem: device.problem.clone(),
        slow_doubles: device.slow_doubles,
        has_watchdog: device.has_watchdog,
    };
    match devices::all() {
        Ok(devices) => devices.iter().map(report).collect(),
        Err(error) => vec![DeviceReport::absent("opencl", error.to_string())],
    }
}
