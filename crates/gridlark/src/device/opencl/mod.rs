//! The OpenCL back end: OpenCL C 1.2 on any vendor's device, through a loader found at run time.

mod connection;
mod devices;
mod program;
mod queue;
mod storage;
mod vendors;

use std::sync::Arc;

use self::connection::Connection;
use self::devices::ClDevice;
pub(super) use self::devices::{gpu_count, index_of};
use self::queue::ClQueue;
use super::cache::Cache;
use super::{Backend, Device, DeviceReport, Kernel, Memory, Queue, energy, numbered};
use crate::plan::Target;
use crate::{Error, Result};

pub(super) fn open(index: usize, cache: Cache) -> Result<Device> {
    connect(numbered(devices::all()?, "opencl", index)?.clone(), cache)
}

/// Divides a device into sub-devices.
pub(super) fn open_parts(index: usize, parts: usize, cache: &Cache) -> Result<Vec<Device>> {
    let whole = numbered(devices::all()?, "opencl", index)?;
    let refusal = |why| Error::Unavailable(format!("cannot divide {} into {parts}: {why}", whole.report.name));
    whole.divide(parts).map_err(refusal)?.into_iter().map(|part| connect(part, cache.clone())).collect()
}

fn connect(device: ClDevice, cache: Cache) -> Result<Device> {
    let DeviceReport { name, description, .. } = device.report.clone();
    Ok(Device::new(name, description, Arc::new(Connection::open(device, cache.clone())?), cache))
}

impl Backend for Arc<Connection> {
    fn target(&self) -> Target {
        self.device.target.clone()
    }

    fn memory(&self) -> Result<Memory> {
        Ok(self.free_memory())
    }

    fn compile(&self, source: &str, kernel_names: &[String]) -> Result<Vec<Kernel>> {
        program::compile(self, source, kernel_names)
    }

    fn queue(&self) -> Result<Box<dyn Queue>> {
        Ok(Box::new(ClQueue::new(self.clone())?))
    }

    fn energy_joules(&self) -> Option<f64> {
        if self.device.is_cpu { energy::of_processors() } else { energy::of_nvidia_gpu(self.device.nvidia_uuid?) }
    }
}

pub(super) fn survey() -> Vec<DeviceReport> {
    match devices::all() {
        Ok(devices) => devices.iter().map(|device| device.report.clone()).collect(),
        Err(error) => vec![DeviceReport::absent("opencl", error.to_string())],
    }
}
