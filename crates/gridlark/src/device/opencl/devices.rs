//! The OpenCL devices of this machine, and whether each can give the same bits.

use std::mem::ManuallyDrop;
use std::sync::LazyLock;

use itertools::Itertools;
use opencl3::device::{
    CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU, CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT, CL_FP_DENORM,
    Device, SubDevice,
};
use opencl3::error_codes::{ClError, DLOPEN_RUNTIME_LOAD_FAILED};
use opencl3::platform::{Platform, get_platforms};

use super::vendors::{Hardware, NVIDIA, advice};
use crate::device::energy::Uuid;
use crate::device::process::{DRIVER_INHERITED, Process};
use crate::device::report::{Class, DeviceReport};
use crate::device::{Allotment, cuda};
use crate::plan::{Dialect, Rates, Target};
use crate::{Error, Result};

pub(super) const REQUIRED_EXTENSIONS: [&str; 3] =
    ["cl_khr_fp64", "cl_khr_int64_base_atomics", "cl_khr_int64_extended_atomics"];

const INSTALL: &str = "install your GPU's OpenCL driver, or PoCL for the CPU \
                       (on Debian and Ubuntu, `apt install pocl-opencl-icd`)";

const CL_DEVICE_PARTITION_EQUALLY: isize = 0x1086;

#[derive(Clone)]
pub(super) struct ClDevice {
    pub handle: Device,
    /// Its name is set once the devices are in order.
    pub report: DeviceReport,
    /// Its platform's number, and its own within that, as OpenCL counts them.
    pub place: [usize; 2],
    /// The hardware and the versions of its compiler, for the cache.
    pub identity: String,
    /// PoCL has a cache of its own, and would compile every kernel a second time to hand out a binary.
    pub caches_programs: bool,
    pub is_cpu: bool,
    /// Oclgrind claims to be every kind of device. It is given a GPU's kernels, whose races it can find.
    pub is_simulator: bool,
    pub nvidia_uuid: Option<Uuid>,
    /// What the device needs of a buffer's address.
    pub alignment_bytes: usize,
    pub uses_host_memory: bool,
    pub largest_buffer_bytes: u64,
    /// As the driver counts them, which is not always in [`Target::workers`].
    compute_units: usize,
    pub target: Target,
}

/// At least one device, GPUs first. Found once, because some drivers cannot start from two threads at a time.
pub(super) fn all() -> Result<&'static [ClDevice]> {
    static DEVICES: LazyLock<(Process, Result<Vec<ClDevice>>)> = LazyLock::new(|| (Process::this(), find_all()));
    match &*DEVICES {
        (finder, Ok(_)) if *finder != Process::this() => Err(Error::Unavailable(DRIVER_INHERITED.to_owned())),
        (_, devices) => devices.as_deref().map_err(Error::clone),
    }
}

fn find_all() -> Result<Vec<ClDevice>> {
    let platforms = match get_platforms() {
        Err(ClError(DLOPEN_RUNTIME_LOAD_FAILED)) => {
            return Err(Error::Unavailable(format!("no OpenCL library was found: {INSTALL}")));
        }
        platforms => platforms.unwrap_or_default(),
    };
    // One broken driver must not hide the devices of the others.
    let mut devices = Vec::new();
    for (number, platform) in platforms.iter().enumerate() {
        let handles = platform.get_devices(CL_DEVICE_TYPE_ALL).unwrap_or_default();
        let query = |(own, handle)| ClDevice::query(platform, Device::new(handle), [number, own]).ok();
        devices.extend(handles.into_iter().enumerate().filter_map(query));
    }
    if devices.is_empty() {
        return Err(Error::Unavailable(format!("no OpenCL device was found: {INSTALL}")));
    }
    devices.sort_by_key(|device| device.report.class);
    for (index, device) in devices.iter_mut().enumerate() {
        device.report.name = format!("opencl:{index}");
    }
    Ok(devices)
}

/// The index of the device that OpenCL itself knows by these numbers of a platform and a device.
pub(in crate::device) fn index_of(place @ [platform, device]: [usize; 2]) -> Result<usize> {
    let devices = all()?;
    devices.iter().position(|device| device.place == place).ok_or_else(|| {
        let describe = |it: &ClDevice| format!("{}.{} ({})", it.place[0], it.place[1], it.report.description);
        let known = devices.iter().map(describe).join(", ");
        Error::Unavailable(format!("OpenCL has no device {device} on platform {platform}; it has {known}"))
    })
}

pub(in crate::device) fn gpu_count() -> usize {
    all().map_or(0, |devices| devices.iter().filter(|device| device.report.class == Class::OpenClGpu).count())
}

impl ClDevice {
    /// Sub-devices with equal numbers of compute units. They are never released, since drivers do not count the
    /// contexts that use one.
    pub fn divide(&self, parts: usize) -> Result<Vec<Self>, String> {
        let (units, most) = (self.compute_units / parts, self.handle.partition_max_sub_devices().unwrap_or(0));
        if units == 0 || parts > most as usize {
            return Err(format!("its driver divides it into at most {}", most.max(1)));
        }
        let divided = self.handle.create_sub_devices(&[CL_DEVICE_PARTITION_EQUALLY, units as isize, 0]);
        let divided = divided.map_err(|error| error.to_string())?;
        let part = |(number, sub_device): (usize, SubDevice)| {
            let mut part = Self { handle: Device::new(ManuallyDrop::new(sub_device).id()), ..self.clone() };
            part.report.name += &format!("/{number}of{parts}");
            part.report.description += &format!(", {units} of {} compute units", self.compute_units);
            part.target.workers = (self.target.workers / parts).max(1);
            part.target.shared_cache_bytes /= parts;
            part
        };
        Ok((1..=parts).zip(divided).map(part).collect())
    }

    fn query(platform: &Platform, handle: Device, place: [usize; 2]) -> Result<Self, ClError> {
        let (product, platform_name) = (handle.name()?, platform.name()?);
        let description = format!("{}, {}", product.trim(), platform_name.trim());
        let (version, extensions, kind) = (handle.version()?, handle.extensions()?, handle.dev_type()?);
        let [claims_cpu, is_gpu] = [CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU].map(|bit| kind & bit != 0);
        let (is_cpu, vendor) = (claims_cpu && !is_gpu, handle.vendor_id()?);
        let has_nvidia_uuid = vendor == NVIDIA && extensions.contains("cl_khr_device_uuid");
        let nvidia_uuid = has_nvidia_uuid.then(|| handle.uuid_khr().ok()).flatten();
        let in_cuda = nvidia_uuid.and_then(cuda::gpu_with);
        let hardware = Hardware {
            vendor,
            name: &product,
            is_gpu,
            uses_host_memory: is_cpu || handle.host_unified_memory().unwrap_or(false),
            compute_units: handle.max_compute_units()? as usize,
            // Other vendors' drivers refuse the question.
            units_per_subslice: handle.device_num_eus_per_sub_slice_intel().ok(),
            megahertz: handle.max_clock_frequency().unwrap_or(0),
        };
        let can_compile = handle.available()? && handle.compiler_available()?;
        // Devices without doubles may refuse the question.
        let has_subnormals = handle.double_fp_config().is_ok_and(|config| config & CL_FP_DENORM != 0);
        let class = if is_gpu { Class::OpenClGpu } else { Class::OpenClCpu };
        Ok(Self {
            place,
            identity: format!("{description}\n{}\n{version}\n{}", platform.version()?, handle.driver_version()?),
            report: DeviceReport {
                problem: problem(&platform_name, &version, &extensions, has_subnormals, can_compile),
                slow_doubles: in_cuda.map_or_else(|| hardware.slow_doubles(), |gpu| gpu.report.slow_doubles),
                has_watchdog: vendor == NVIDIA && handle.compute_kernel_exec_timeout_nv().is_ok_and(|it| it != 0),
                ..DeviceReport::new(class, String::new(), description, handle.global_mem_size()?)
            },
            caches_programs: platform_name.trim() == "Portable Computing Language",
            is_cpu,
            is_simulator: claims_cpu && is_gpu,
            nvidia_uuid,
            alignment_bytes: handle.mem_base_addr_align()? as usize / 8,
            uses_host_memory: hardware.uses_host_memory,
            largest_buffer_bytes: handle.max_mem_alloc_size()?,
            compute_units: hardware.compute_units,
            target: target(handle, is_cpu, hardware.workers(), in_cuda.map(|gpu| &gpu.target))?,
            handle,
        })
    }
}

fn target(handle: Device, is_cpu: bool, workers: usize, in_cuda: Option<&Target>) -> Result<Target, ClError> {
    let (singles, widest_row) = (handle.single_fp_config()?, handle.max_work_item_sizes()?.first().map_or(1, |&it| it));
    // OpenCL does not say which cache it reports, and some drivers give a first-level one. So CUDA is asked where it can
    // be, and a figure too small for a last level is not believed.
    let reported = handle.global_mem_cache_size().ok().map(|bytes| bytes as usize).filter(|&bytes| bytes >= 256 << 10);
    let last_cache = in_cuda.map(|target| target.shared_cache_bytes).or(reported);
    let gpu = Target {
        dialect: Dialect::OpenCl,
        workers,
        max_group_size: handle.max_work_group_size()?.min(widest_row),
        local_bytes: handle.local_mem_size()? as usize,
        max_arguments: handle.max_parameter_size()? / size_of::<u64>(),
        has_subnormal_singles: singles & CL_FP_DENORM != 0,
        has_exact_single_division: singles & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0,
        shared_cache_bytes: last_cache.unwrap_or(Target::TYPICAL_CUDA.shared_cache_bytes),
        ..Target::TYPICAL_CUDA
    };
    if !is_cpu {
        return Ok(gpu);
    }
    let caches = Allotment::alone().caches();
    let (private_cache_bytes, shared_cache_bytes) = (caches.private_bytes, caches.shared_bytes);
    let lanes = match handle.native_vector_width_double() {
        Ok(8..) => 8,
        Ok(4..) => 4,
        _ => 2,
    };
    Ok(Target { rates: Rates::CORE, lanes, may_unroll_barriers: false, private_cache_bytes, shared_cache_bytes, ..gpu })
}

fn problem(platform: &str, version: &str, extensions: &str, has_subnormals: bool, can_compile: bool) -> Option<String> {
    let has = |wanted: &str| extensions.split_whitespace().any(|extension| extension == wanted);
    let mut missing: Vec<&str> = REQUIRED_EXTENSIONS.into_iter().filter(|wanted| !has(wanted)).collect();
    if has("cl_khr_fp64") && !has_subnormals {
        missing.push("subnormal doubles");
    }
    if version.starts_with("OpenCL 1.0") || version.starts_with("OpenCL 1.1") {
        missing.push("OpenCL 1.2");
    }
    if !can_compile {
        missing.push("an available compiler");
    }
    (!missing.is_empty()).then(|| format!("it lacks {}; {}", missing.join(", "), advice(platform, has("cl_khr_fp64"))))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::device::testing::optional;

    #[test]
    fn only_cpus_have_lanes() {
        for device in optional("OpenCL", all()).unwrap_or_default() {
            let expected: &[usize] = if device.is_cpu { &[2, 4, 8] } else { &[1] };
            assert!(expected.contains(&device.target.lanes), "{}", device.report.description);
        }
    }

    #[test]
    fn an_unusable_device_says_what_it_lacks() {
        let all = REQUIRED_EXTENSIONS.join(" ");
        for (platform, extensions, advice) in [
            ("rusticl", "cl_khr_fp64", "ROCm"),
            ("rusticl", "", "ROCm"),
            ("Intel(R) OpenCL Graphics", "cl_khr_int64_base_atomics", "another device"),
        ] {
            let problem = problem(platform, "OpenCL 3.0", extensions, true, true).unwrap();
            assert!(problem.contains(advice) && !problem.contains("newer driver"), "{problem}");
        }
        let problem = |version, extensions, has_subnormals, can_compile| {
            problem("any", version, extensions, has_subnormals, can_compile)
        };
        assert_eq!(problem("OpenCL 1.2", &all, true, true), None);
        assert!(problem("OpenCL 3.0", &all, false, true).unwrap().contains("subnormal"));
        assert!(problem("OpenCL 1.1", &all, true, true).unwrap().contains("1.2"));
        assert!(problem("OpenCL 3.0", "cl_khr_fp64", true, true).unwrap().contains("cl_khr_int64_base_atomics"));
    }
}
