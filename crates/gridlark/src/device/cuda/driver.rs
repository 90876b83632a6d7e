//! The CUDA driver: loading it, and listing its GPUs.

use std::ffi::c_int;
use std::sync::{LazyLock, OnceLock};

use cudarc::driver::sys::{self, CUdevice_attribute::*, CUresult};
use cudarc::driver::{DriverError, result};

use super::nvrtc::{Need, Nvrtc};
use crate::device::cache::Cache;
use crate::device::energy::Uuid;
use crate::device::process::{DRIVER_INHERITED, Process};
use crate::device::report::{Class, DeviceReport, SlowDoubles};
use crate::plan::{Rates, Target};
use crate::{Error, Result};

/// The share of its memory's peak bandwidth that a GPU keeps up in a long stream.
const SUSTAINED_BANDWIDTH: f64 = 0.827;
/// Every driver function that this back end calls, directly or through cudarc. CUDA 11.4 has them all.
const FUNCTIONS: &[&str] = &[
    "cuCtxPopCurrent_v2",
    "cuCtxPushCurrent_v2",
    "cuCtxSynchronize",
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
const SLOW_DOUBLES_RATIO: f64 = 8.0;

pub(in crate::device) struct Gpu {
    pub handle: sys::CUdevice,
    /// Its problem is left out, since finding a compiler is slow.
    pub report: DeviceReport,
    pub uuid: Option<Uuid>,
    /// Such as `sm_90`.
    pub architecture: String,
    /// The newest major version of CUDA that the driver supports.
    driver_major: c_int,
    pub target: Target,
    compiler: OnceLock<Result<Nvrtc>>,
}

/// At least one GPU, or else why there is none. No other driver call may be made until this has succeeded.
pub(super) fn gpus() -> Result<&'static [Gpu], &'static DeviceReport> {
    static GPUS: LazyLock<(Process, Result<Vec<Gpu>, DeviceReport>)> = LazyLock::new(|| (Process::this(), find_gpus()));
    static INHERITED: LazyLock<DeviceReport> = LazyLock::new(|| DeviceReport {
        class: Class::Cuda,
        ..DeviceReport::absent("cuda", DRIVER_INHERITED.to_owned())
    });
    let (finder, gpus) = &*GPUS;
    if gpus.is_ok() && *finder != Process::this() { Err(&INHERITED) } else { gpus.as_deref() }
}

fn find_gpus() -> Result<Vec<Gpu>, DeviceReport> {
    let absent = |problem: &str| DeviceReport::absent("cuda", problem.to_owned());
    // A driver that is installed probably has a GPU behind it.
    let faulty = |why: &str| DeviceReport {
        class: Class::Cuda,
        ..absent(&format!("the NVIDIA driver does not work ({why}): install a current one"))
    };
    let no_driver = "no NVIDIA driver was found: with an NVIDIA GPU, install its driver and NVRTC";
    let no_gpu = "the NVIDIA driver sees no GPU: check `nvidia-smi` and CUDA_VISIBLE_DEVICES";

    // SAFETY: this loads NVIDIA's library, whose initialisers we have to trust.
    let library = unsafe { sys::is_culib_present().then(|| sys::culib()) }.ok_or_else(|| absent(no_driver))?;
    // SAFETY: the symbols are only looked up. cudarc would panic on first use of one that is missing.
    if FUNCTIONS.iter().any(|&function| unsafe { library.get::<*const ()>(function) }.is_err()) {
        return Err(faulty("it is too old"));
    }
    let query_all = |()| (0..result::device::get_count()?).map(Gpu::query).collect::<Result<Vec<_>, _>>();
    match result::init().and_then(query_all) {
        Ok(gpus) if !gpus.is_empty() => Ok(gpus),
        Ok(_) | Err(DriverError(CUresult::CUDA_ERROR_NO_DEVICE)) => Err(absent(no_gpu)),
        Err(DriverError(CUresult::CUDA_ERROR_STUB_LIBRARY)) => Err(absent(no_driver)),
        Err(error) => Err(faulty(&explain(error))),
    }
}

/// A function that cudarc binds only in a later version, which older drivers lack.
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
        // These only serve estimates, so a driver may decline to answer.
        let reported = |which| attribute(which).ok().filter(|&value| value > 0).map(|value| value as f64);
        let hertz = reported(CU_DEVICE_ATTRIBUTE_CLOCK_RATE).map(|kilohertz| 1e3 * kilohertz);
        let ratio = reported(CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO);
        let single_lanes = if major == 7 { 64 } else { 128 };
        let slow_doubles = hertz.zip(ratio.filter(|&it| it >= SLOW_DOUBLES_RATIO)).map(|(hertz, ratio)| SlowDoubles {
            operations_per_second: (workers * single_lanes) as f64 * hertz / ratio,
            has_own_memory: reported(CU_DEVICE_ATTRIBUTE_INTEGRATED).is_none(),
        });
        // Memory moves a bus's width twice in each of its cycles.
        let bus =
            reported(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE).zip(reported(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH));
        let bandwidth = bus.map(|(kilohertz, bits)| SUSTAINED_BANDWIDTH * 2e3 * kilohertz * bits / 8.0);
        let usual = Rates::MULTIPROCESSOR;
        let rates = Rates {
            cycles_per_second: hertz.unwrap_or(usual.cycles_per_second),
            bytes_per_second: bandwidth.map_or(usual.bytes_per_second, |all| all / workers as f64),
            registers: reported(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR).unwrap_or(usual.registers),
            resident_items: reported(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)
                .unwrap_or(usual.resident_items),
            ..usual
        };
        let target = Target {
            rates,
            workers,
            max_group_size: attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
            local_bytes: attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK)?,
            shared_cache_bytes: attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)?,
            ..Target::TYPICAL_CUDA
        };
        let architecture = format!("sm_{major}{}", attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?);
        let description = format!("{}, {workers} multiprocessors, {architecture}", result::device::get_name(handle)?);
        let report = DeviceReport {
            slow_doubles,
            has_watchdog: reported(CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT).is_some(),
            ..DeviceReport::new(Class::Cuda, format!("cuda:{ordinal}"), description, memory_bytes)
        };
        let (uuid, driver_major) = (has_uuid.then(|| bytemuck::cast(uuid.bytes)), driver_version / 1000);
        Ok(Self { handle, report, uuid, architecture, driver_major, target, compiler: OnceLock::new() })
    }

    /// An NVRTC that knows this GPU, and whose code the driver can load.
    pub(super) fn compiler(&self) -> Result<&Nvrtc> {
        let need = Need { architecture: &self.architecture, driver_major: Some(self.driver_major) };
        self.compiler.get_or_init(|| Nvrtc::find(need, &Cache::for_user())).as_ref().map_err(Error::clone)
    }
}

pub(super) fn explain(error: DriverError) -> String {
    if error.0 == CUresult::CUDA_ERROR_LAUNCH_TIMEOUT {
        return "a kernel ran for longer than a GPU that drives a display allows. Use another GPU or the device `cpu`, \
                or name this GPU several times, as in `cuda,cuda,cuda,cuda`, which makes its kernels shorter"
            .to_owned();
    }
    let text = error.error_string().map(|text| text.to_string_lossy().into_owned());
    text.unwrap_or_else(|_| format!("error {}", error.0 as u32))
}
