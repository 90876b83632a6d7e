//! The CUDA back end: NVRTC and the driver API, both found at run time.

mod context;
mod driver;
mod launch;
mod nvrtc;
mod queue;

use self::context::PendingContext;
use self::driver::Gpu;
use self::launch::CudaKernel;
use self::nvrtc::{Need, Nvrtc};
use self::queue::CudaQueue;
use super::cache::Cache;
use super::energy::{self, Uuid};
use super::{Backend, Device, DeviceReport, Kernel, Memory, Queue, numbered};
use crate::plan::Target;
use crate::{Error, Result};

struct Cuda {
    context: PendingContext,
    nvrtc: &'static Nvrtc,
    cache: Cache,
}

/// Unless it `waits`, a GPU that cannot be opened says so at its first use.
pub(super) fn open(index: usize, cache: Cache, waits: bool) -> Result<Device> {
    let gpus = driver::gpus().map_err(|absent| Error::Unavailable(absent.problem.clone().unwrap_or_default()))?;
    let gpu = numbered(gpus, "cuda", index)?;
    let cuda = Cuda { nvrtc: gpu.compiler()?, context: PendingContext::start(gpu), cache: cache.clone() };
    if waits {
        cuda.context.wait()?;
    }
    Ok(Device::new(gpu.report.name.clone(), gpu.report.description.clone(), cuda, cache))
}

impl Backend for Cuda {
    fn target(&self) -> Target {
        self.context.gpu.target.clone()
    }

    fn memory(&self) -> Result<Memory> {
        let free_bytes = self.context.wait()?.free_bytes()?;
        Ok(Memory { free_bytes, largest_buffer_bytes: free_bytes, pool: self.context.gpu.uuid.map(pool_of) })
    }

    fn compile(&self, source: &str, kernel_names: &[String]) -> Result<Vec<Kernel>> {
        let cubin = self.nvrtc.compile(source, &self.context.gpu.architecture, &self.cache)?;
        CudaKernel::load(self.context.wait()?, &cubin, kernel_names)
    }

    fn queue(&self) -> Result<Box<dyn Queue>> {
        Ok(Box::new(CudaQueue::new(self.context.wait()?.clone())?))
    }

    fn precompile(&self, source: &str, _: &[String]) -> Result<()> {
        self.nvrtc.remember(&self.cache)?;
        self.nvrtc.compile(source, &self.context.gpu.architecture, &self.cache.keeping()).map(drop)
    }

    fn while_current(&self, work: &mut dyn FnMut()) -> Result<()> {
        self.context.wait()?.enter("become current", || {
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

/// CUDA says more about a GPU than OpenCL does.
pub(super) fn gpu_with(uuid: Uuid) -> Option<&'static Gpu> {
    driver::gpus().ok()?.iter().find(|gpu| gpu.uuid == Some(uuid))
}

pub(super) fn survey() -> Vec<DeviceReport> {
    let problem = |gpu: &Gpu| gpu.compiler().err().map(|error| error.to_string());
    let report = |gpu: &Gpu| DeviceReport { problem: problem(gpu), ..gpu.report.clone() };
    driver::gpus().map_or_else(|absent| vec![absent.clone()], |gpus| gpus.iter().map(report).collect())
}
