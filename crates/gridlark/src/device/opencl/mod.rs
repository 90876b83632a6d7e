//! The OpenCL back end: OpenCL C 1.2 on any vendor's device, through a loader found at run time.

mod copy_stream;
mod devices;
mod program;
mod queue;
mod storage;
mod vendors;

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use opencl3::context::Context;
use opencl3::error_codes::ClError;

use self::devices::ClDevice;
use self::queue::ClQueue;
use super::cache::Cache;
use super::report::Class;
use super::{Backend, DeviceReport, Kernel, Memory, Queue, cuda, energy, host};
use crate::plan::Target;
use crate::{Error, Result};

/// Compiling this much twice costs little, and a binary spares each later run the preprocessor.
const SHORT_SOURCE_BYTES: usize = 32 << 10;

pub(super) struct OpenCl {
    connection: Arc<Connection>,
    cache: Cache,
    pub keeps_binaries: bool,
}

/// An open device: what the back end shares with its queues.
struct Connection {
    name: String,
    device: ClDevice,
    context: Context,
    /// OpenCL has no query for free memory, so we count what we take.
    allocated_bytes: AtomicU64,
}

impl OpenCl {
    pub fn open(index: usize, cache: Cache) -> Result<Self> {
        Self::connect(name(index), find(index)?.clone(), cache)
    }

    /// Sub-devices, each with its name.
    pub fn open_parts(index: usize, parts: usize, cache: &Cache) -> Result<Vec<(String, Self)>> {
        let refusal = |why| Error::Unavailable(format!("cannot divide {} into {parts}: {why}", name(index)));
        let open = |(part, device): (usize, ClDevice)| {
            let name = format!("{}/{}of{parts}", name(index), part + 1);
            Ok((name.clone(), Self::connect(name, device, cache.clone())?))
        };
        find(index)?.divide(parts).map_err(refusal)?.into_iter().enumerate().map(open).collect()
    }

    fn connect(name: String, device: ClDevice, cache: Cache) -> Result<Self> {
        let unusable = |why: &str| Error::Unavailable(format!("cannot use {name} ({}): {why}", device.description));
        if let Some(problem) = &device.problem {
            return Err(unusable(problem));
        }
        let context = Context::from_device(&device.handle).map_err(|error| unusable(&error.to_string()))?;
        Ok(Self {
            keeps_binaries: !device.caches_programs,
            connection: Arc::new(Connection { name, device, context, allocated_bytes: AtomicU64::new(0) }),
            cache,
        })
    }

    pub fn description(&self) -> String {
        self.connection.device.description.clone()
    }
}

impl Backend for OpenCl {
    fn target(&self) -> Target {
        self.connection.device.target.clone()
    }

    fn memory(&self) -> Result<Memory> {
        Ok(self.connection.memory())
    }

    fn compile(&self, source: &str, kernel_names: &[String]) -> Result<Vec<Kernel>> {
        // Oclgrind crashes if two threads build at once.
        static TURN: Mutex<()> = Mutex::new(());
        let _turn = self.connection.device.is_simulator.then(|| TURN.lock());
        program::compile(
            &self.connection,
            source,
            kernel_names,
            &self.cache,
            self.keeps_binaries || source.len() < SHORT_SOURCE_BYTES,
        )
    }

    fn queue(&self) -> Result<Box<dyn Queue>> {
        Ok(Box::new(ClQueue::new(self.connection.clone())?))
    }

    fn energy_joules(&self) -> Option<f64> {
        let device = &self.connection.device;
        if device.is_cpu { energy::of_processors() } else { energy::of_nvidia_gpu(device.nvidia_uuid?) }
    }
}

impl Connection {
    fn memory(&self) -> Memory {
        let mut free_bytes = self.device.memory_bytes.saturating_sub(self.allocated_bytes.load(Relaxed));
        let mut pool = self.device.nvidia_uuid.map(cuda::pool_of);
        if self.device.uses_host_memory {
            let host = host::memory();
            (free_bytes, pool) = (free_bytes.min(host.free_bytes), host.pool);
        }
        Memory { free_bytes, largest_buffer_bytes: free_bytes.min(self.device.largest_buffer_bytes), pool }
    }

    /// `action` completes "opencl:0 failed to ...".
    fn failed_to(&self, action: &str) -> impl Fn(ClError) -> Error {
        move |error| Error::Device(format!("{} failed to {action}: {error}", self.name))
    }
}

fn find(index: usize) -> Result<&'static ClDevice> {
    let devices = devices::all()?;
    devices.get(index).ok_or_else(|| {
        Error::Unavailable(format!(
            "there is no {}: the last OpenCL device is {}",
            name(index),
            name(devices.len() - 1)
        ))
    })
}

/// The index of the device that OpenCL itself knows by these numbers of a platform and a device.
pub(super) fn index_of(place: [usize; 2]) -> Result<usize> {
    let devices = devices::all()?;
    devices.iter().position(|device| device.place == place).ok_or_else(|| {
        let known: Vec<String> =
            devices.iter().map(|it| format!("{}.{} ({})", it.place[0], it.place[1], it.description)).collect();
        Error::Unavailable(format!(
            "OpenCL has no device {1} on platform {0}; it has {2}",
            place[0],
            place[1],
            known.join(", ")
        ))
    })
}

/// They come first among the devices.
pub(super) fn gpu_count() -> usize {
    devices::all().map_or(0, |devices| devices.iter().filter(|device| device.is_gpu).count())
}

pub(super) fn name(index: usize) -> String {
    format!("opencl:{index}")
}

pub(super) fn survey() -> Vec<DeviceReport> {
    let report = |(index, device): (usize, &ClDevice)| DeviceReport {
        name: name(index),
        description: device.description.clone(),
        memory_bytes: device.memory_bytes,
        class: if device.is_gpu { Class::OpenClGpu } else { Class::OpenClCpu },
        problem: device.problem.clone(),
        slow_doubles: device.slow_doubles,
        has_watchdog: device.has_watchdog,
    };
    match devices::all() {
        Ok(devices) => devices.iter().enumerate().map(report).collect(),
        Err(error) => vec![DeviceReport::absent("opencl", error.to_string())],
    }
}
