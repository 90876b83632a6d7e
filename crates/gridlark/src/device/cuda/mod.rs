//! The CUDA back end: NVRTC and the driver API, both found at run time.

mod context;
mod driver;
mod launch;
mod module;
mod nvrtc;
mod queue;

use std::sync::Arc;

use self::context::Context;
use self::driver::{Gpu, NoGpu};
use self::nvrtc::{Need, Nvrtc};
use self::queue::CudaQueue;
use super::cache::Cache;
use super::energy::{self, Uuid};
use super::report::{Class, SlowDoubles};
use super::{Backend, DeviceReport, Kernel, Memory, Queue, numbered};
use crate::plan::Target;
use crate::{Error, Result};

pub(super) struct Cuda {
    context: Arc<Context>,
    nvrtc: &'static Nvrtc,
    cache: Cache,
}

impl Cuda {
    pub fn open(index: usize, cache: Cache) -> Result<Self> {
        let gpus = driver::gpus().map_err(|no_gpu| Error::Unavailable(no_gpu.problem.clone()))?;
        let gpu = numbered(gpus, "cuda", index)?;
        Ok(Self { nvrtc: gpu.compiler()?, context: Arc::new(Context::retain(gpu)?), cache })
    }
}

impl Backend for Cuda {
    fn name(&self) -> String {
        self.context.gpu.name.clone()
    }

    fn description(&self) -> String {
        self.context.gpu.description()
    }

    fn target(&self) -> Target {
        self.context.gpu.target.clone()
    }

    fn memory(&self) -> Result<Memory> {
        let free_bytes = self.context.free_bytes()?;
        Ok(Memory { free_bytes, largest_buffer_bytes: free_bytes, pool: self.context.gpu.uuid.map(pool_of) })
    }

    fn compile(&self, source: &str, kernel_names: &[String]) -> Result<Vec<Kernel>> {
        let cubin = self.nvrtc.compile(source, &self.context.gpu.architecture, &self.cache)?;
        module::load(&self.context, &cubin, kernel_names)
    }

    fn queue(&self) -> Result<Box<dyn Queue>> {
        Ok(Box::new(CudaQueue::new(self.context.clone())?))
    }

    fn precompile(&self, source: &str, _: &[String]) -> Result<()> {
        self.nvrtc.remember(&self.cache)?;
        self.nvrtc.compile(source, &self.context.gpu.architecture, &self.cache.keeping()).map(drop)
    }

    fn while_current(&self, work: &mut dyn FnMut()) -> Result<()> {
        self.context.enter("become current", || {
            work();
            Ok(())
        })
    }

    fn energy_joules(&self) -> Option<f64> {
        energy::of_nvidia_gpu(self.context.gpu.uuid?)
    }
}

/// Compiles `source` to a cubin for an architecture such as `sm_90`. Needs NVRTC, but no GPU or driver.
pub(crate) fn compile_cuda(source: &str, architecture: &str) -> Result<Vec<u8>> {
    let cache = Cache::for_user();
    Nvrtc::find(Need { architecture, driver_major: None }, &cache)?.compile(source, architecture, &cache)
}

pub(super) fn count() -> usize {
    driver::gpus().map_or(0, <[Gpu]>::len)
}

/// As in [`Memory::pool`].
pub(super) fn pool_of(uuid: Uuid) -> u64 {
    let whole = u128::from_le_bytes(uuid);
    (whole ^ whole >> 64) as u64
}

/// The size of a GPU's second-level cache, if CUDA knows that GPU.
pub(super) fn shared_cache_bytes(uuid: Uuid) -> Option<usize> {
    Some(gpu_with(uuid)?.target.shared_cache_bytes)
}

pub(super) fn slow_doubles(uuid: Uuid) -> Option<SlowDoubles> {
    gpu_with(uuid)?.slow_doubles
}

fn gpu_with(uuid: Uuid) -> Option<&'static Gpu> {
    driver::gpus().ok()?.iter().find(|gpu| gpu.uuid == Some(uuid))
}

pub(super) fn survey() -> Vec<DeviceReport> {
    let report = |gpu: &Gpu| DeviceReport {
        name: gpu.name.clone(),
        description: gpu.description(),
        memory_bytes: gpu.memory_bytes,
        class: Class::Cuda,
        problem: gpu.compiler().err().map(|error| error.to_string()),
        slow_doubles: gpu.slow_doubles,
        has_watchdog: gpu.has_watchdog,
    };
    match driver::gpus() {
        Ok(gpus) => gpus.iter().map(report).collect(),
        Err(NoGpu { problem, driver_is_faulty }) => {
            let class = if *driver_is_faulty { Class::Cuda } else { Class::Absent };
            vec![DeviceReport { class, ..DeviceReport::absent("cuda", problem.clone()) }]
        }
    }
}
