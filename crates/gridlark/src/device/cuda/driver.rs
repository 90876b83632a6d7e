//! The CUDA driver: loading it, and listing its GPUs.

use std::ffi::c_int;
use std::sync::{LazyLock, OnceLock};

use cudarc::driver::sys::{self, CUdevice_attribute::*, CUresult};
use cudarc::driver::{DriverError, result};

use super::nvrtc::{Need, Nvrtc};
use crate::device::cache::Cache;
use crate::device::energy::Uuid;
use crate::device::report::SlowDoubles;
use crate::plan::{Rates, Target};
use crate::{Error, Result};

/// The share of its memory's peak bandwidth that a GPU keeps up in a long stream.
const SUSTAINED_BANDWIDTH: f64 = 0.827;
/// Every driver function that this back end calls, directly or through cudarc. CUDA 11.4 has them all.
const FUNCTIONS: &[&str] = &[
    "cuCtxPopCurrent_v2",
    "cuCtxPushCurrent_v2",
    "cuDeviceGet",
    "cuDeviceGetAttribute",
    "cuDeviceGetCount",
    "cuDeviceGetName",
    "cuDeviceGetUuid_v2",
    "cuDevicePrimaryCtxRelease_v2",
    "cuDevicePrimaryCtxRetain",
    "cuDeviceTotalMem_v2",
    "cuDriverGetVersion",
    "cuEventCreate",
    "cuEventDestroy_v2",
    "cuEventElapsedTime",
    "cuEventRecord",
    "cuEventSynchronize",
    "cuGetErrorString",
    "cuGraphAddKernelNode",
    "cuGraphCreate",
    "cuGraphDestroy",
    "cuGraphExecDestroy",
    "cuGraphInstantiateWithFlags",
    "cuGraphLaunch",
    "cuGraphUpload",
    "cuInit",
    "cuLaunchKernel",
    "cuMemAlloc_v2",
    "cuMemFreeHost",
    "cuMemFree_v2",
    "cuMemGetInfo_v2",
    "cuMemHostAlloc",
    "cuMemcpy2DAsync_v2",
    "cuMemcpyAsync",
    "cuMemcpyDtoHAsync_v2",
    "cuMemcpyHtoDAsync_v2",
    "cuMemsetD8Async",
    "cuModuleGetFunction",
    "cuModuleLoadData",
    "cuModuleUnload",
    "cuStreamCreate",
    "cuStreamDestroy_v2",
    "cuStreamSynchronize",
];

/// GPUs for computing are 2 or 3 times as fast in f32 as in f64, and those for graphics 24 to 64 times.
const SLOW_DOUBLES_RATIO: usize = 8;

pub(super) struct Gpu {
    pub handle: sys::CUdevice,
    pub name: String,
    product: String,
    pub uuid: Option<Uuid>,
    /// Such as `sm_90`.
    pub architecture: String,
    /// The newest major version of CUDA that the driver supports.
    driver_major: c_int,
    pub memory_bytes: u64,
    pub target: Target,
    pub slow_doubles: Option<SlowDoubles>,
    pub has_watchdog: bool,
    compiler: OnceLock<Result<Nvrtc>>,
}

pub(super) struct NoGpu {
    pub problem: String,
    /// A driver is installed but does not work, so there is probably a GPU behind it.
    pub driver_is_faulty: bool,
}

/// At least one GPU. No other driver call may be made until this has succeeded.
pub(super) fn gpus() -> Result<&'static [Gpu], &'static NoGpu> {
    static GPUS: LazyLock<Result<Vec<Gpu>, NoGpu>> = LazyLock::new(find_gpus);
    GPUS.as_deref()
}

fn find_gpus() -> Result<Vec<Gpu>, NoGpu> {
    let absent = |problem: &str| NoGpu { problem: problem.to_owned(), driver_is_faulty: false };
    let faulty = |why: &str| NoGpu {
        problem: format!("the NVIDIA driver does not work ({why}): install a current one"),
        driver_is_faulty: true,
    };
    let no_driver = "no NVIDIA driver was found: with an NVIDIA GPU, install its driver and NVRTC";
    let no_gpu = "the NVIDIA driver sees no GPU: check `nvidia-smi` and CUDA_VISIBLE_DEVICES";

    // SAFETY: this loads NVIDIA's library, whose initialisers we have to trust.
    let Some(library) = (unsafe { sys::is_culib_present().then(|| sys::culib()) }) else {
        return Err(absent(no_driver));
    };
    if !exports_all(library, FUNCTIONS) {
        return Err(faulty("it is too old"));
    }
    match result::init().and_then(|()| (0..result::device::get_count()?).map(Gpu::query).collect::<Result<Vec<_>, _>>())
    {
        Ok(gpus) if !gpus.is_empty() => Ok(gpus),
        Ok(_) | Err(DriverError(CUresult::CUDA_ERROR_NO_DEVICE)) => Err(absent(no_gpu)),
        Err(DriverError(CUresult::CUDA_ERROR_STUB_LIBRARY)) => Err(absent(no_driver)),
        Err(error) => Err(faulty(&explain(error))),
    }
}

/// cudarc panics on first use of a function that a library lacks, so we look for all of ours beforehand.
fn exports_all(library: &libloading::Library, functions: &[&str]) -> bool {
    // SAFETY: the symbols are only looked up, never used.
    functions.iter().all(|&function| unsafe { library.get::<*const ()>(function) }.is_ok())
}

/// One of `FUNCTIONS` that cudarc binds only in a later version, which older drivers lack.
///
/// # Safety
/// `gpus` must have succeeded, and `Function` must be the type of a pointer to the function.
pub(super) unsafe fn original<Function: Copy>(name: &str) -> Result<Function, DriverError> {
    // SAFETY: the caller vouches for the type, and the library is never unloaded.
    let symbol = unsafe { sys::culib().get::<Function>(name) };
    symbol.map(|symbol| *symbol).map_err(|_| DriverError(CUresult::CUDA_ERROR_NOT_FOUND))
}

impl Gpu {
    fn query(ordinal: c_int) -> Result<Self, DriverError> {
        let handle = result::device::get(ordinal)?;
        // SAFETY: the handle came from the driver.
        let attribute = |which| unsafe { result::device::get_attribute(handle, which) }.map(|value| value as usize);
        // SAFETY: the handle came from the driver.
        let memory_bytes = unsafe { result::device::total_mem(handle) }? as u64;
        let mut driver_version = 0;
        // SAFETY: the driver writes one integer.
        unsafe { sys::cuDriverGetVersion(&mut driver_version) }.result()?;
        let mut uuid = sys::CUuuid { bytes: [0; 16] };
        // SAFETY: the driver writes one UUID.
        let has_uuid = unsafe { sys::cuDeviceGetUuid_v2(&mut uuid, handle) }.result().is_ok();
        let major = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        let workers = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?;
        // These only rank the GPU, so a driver may decline to answer.
        let [ratio, kilohertz, is_integrated, has_watchdog] = [
            CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO,
            CU_DEVICE_ATTRIBUTE_CLOCK_RATE,
            CU_DEVICE_ATTRIBUTE_INTEGRATED,
            CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT,
        ]
        .map(|which| attribute(which).unwrap_or(0));
        let single_lanes = if major == 7 { 64 } else { 128 };
        let slow_doubles = (ratio >= SLOW_DOUBLES_RATIO && kilohertz > 0).then(|| SlowDoubles {
            operations_per_second: 1e3 * (workers * single_lanes * kilohertz) as f64 / ratio as f64,
            has_own_memory: is_integrated == 0,
        });
        let reported = |which| attribute(which).ok().filter(|&value| value > 0).map(|value| value as f64);
        // Memory moves a bus's width twice in each of its cycles.
        let bus =
            reported(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE).zip(reported(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH));
        let bandwidth = bus.map(|(kilohertz, bits)| SUSTAINED_BANDWIDTH * 2e3 * kilohertz * bits / 8.0);
        let usual = Rates::MULTIPROCESSOR;
        let rates = Rates {
            cycles_per_second: reported(CU_DEVICE_ATTRIBUTE_CLOCK_RATE).map_or(usual.cycles_per_second, |it| 1e3 * it),
            bytes_per_second: bandwidth.map_or(usual.bytes_per_second, |all| all / workers as f64),
            registers: reported(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR).unwrap_or(usual.registers),
            resident_items: reported(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)
                .unwrap_or(usual.resident_items),
            ..usual
        };
        Ok(Self {
            handle,
            slow_doubles,
            has_watchdog: has_watchdog != 0,
            compiler: OnceLock::new(),
            uuid: has_uuid.then(|| uuid.bytes.map(|byte| byte.to_ne_bytes()[0])),
            name: format!("cuda:{ordinal}"),
            product: result::device::get_name(handle)?,
            architecture: format!("sm_{major}{}", attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?),
            driver_major: driver_version / 1000,
            memory_bytes,
            target: Target {
                rates,
                workers,
                max_group_size: attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
                local_bytes: attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK)?,
                shared_cache_bytes: attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)?,
                ..Target::TYPICAL_CUDA
            },
        })
    }

    /// An NVRTC that knows this GPU, and whose code the driver can load.
    pub fn compiler(&self) -> Result<&Nvrtc> {
        let need = Need { architecture: &self.architecture, driver_major: Some(self.driver_major) };
        self.compiler.get_or_init(|| Nvrtc::find(need, &Cache::for_user())).as_ref().map_err(Error::clone)
    }

    pub fn description(&self) -> String {
        format!("{}, {} multiprocessors, {}", self.product, self.target.workers, self.architecture)
    }
}

pub(super) fn explain(error: DriverError) -> String {
    if error.0 == CUresult::CUDA_ERROR_LAUNCH_TIMEOUT {
        return "a kernel ran for longer than a GPU that drives a display allows. Use another GPU or the device `cpu`, \
                or name this GPU several times, as in `cuda,cuda,cuda,cuda`, which makes its kernels shorter"
            .to_owned();
    }
    error
        .error_string()
        .map_or_else(|_| format!("error {}", error.0 as u32), |text| text.to_string_lossy().into_owned())
}
