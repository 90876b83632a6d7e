//! An open device, which the back end shares with its queues.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::error_codes::ClError;
use opencl3::types::cl_command_queue_properties;

use super::devices::ClDevice;
use crate::device::cache::Cache;
use crate::device::{DeviceReport, Memory, cuda, host};
use crate::{Error, Result};

pub(super) struct Connection {
    pub device: ClDevice,
    pub context: Context,
    pub cache: Cache,
    /// OpenCL has no query for free memory, so we count what we take.
    pub allocated_bytes: AtomicU64,
}

impl Connection {
    pub fn open(device: ClDevice, cache: Cache) -> Result<Self> {
        let DeviceReport { name, description, problem, .. } = &device.report;
        let unusable = |why: &str| Error::Unavailable(format!("cannot use {name} ({description}): {why}"));
        if let Some(problem) = problem {
            return Err(unusable(problem));
        }
        let context = Context::from_device(&device.handle).map_err(|error| unusable(&error.to_string()))?;
        Ok(Self { device, context, cache, allocated_bytes: AtomicU64::new(0) })
    }

    pub fn command_queue(&self, properties: cl_command_queue_properties) -> Result<CommandQueue> {
        CommandQueue::create_default(&self.context, properties).map_err(self.failed_to("create a queue"))
    }

    pub fn free_memory(&self) -> Memory {
        let mut free_bytes = self.device.report.memory_bytes.saturating_sub(self.allocated_bytes.load(Relaxed));
        let mut pool = self.device.nvidia_uuid.map(cuda::pool_of);
        if self.device.uses_host_memory {
            let host = host::memory();
            (free_bytes, pool) = (free_bytes.min(host.free_bytes), host.pool);
        }
        Memory { free_bytes, largest_buffer_bytes: free_bytes.min(self.device.largest_buffer_bytes), pool }
    }

    /// `action` completes "opencl:0 failed to ...".
    pub fn failed_to(&self, action: &str) -> impl Fn(ClError) -> Error {
        move |error| Error::Device(format!("{} failed to {action}: {error}", self.device.report.name))
    }
}
