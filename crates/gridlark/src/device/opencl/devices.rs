//! The OpenCL devices of this machine, and whether each can give the same bits.

use std::mem::ManuallyDrop;
use std::sync::LazyLock;

use opencl3::device::{
    CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU, CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT, CL_FP_DENORM,
    Device, SubDevice,
};
use opencl3::error_codes::{ClError, DLOPEN_RUNTIME_LOAD_FAILED};
use opencl3::platform::{Platform, get_platforms};

use super::vendors::{Hardware, NVIDIA, advice};
use crate::device::cuda;
use crate::device::energy::Uuid;
use crate::device::host_caches::HostCaches;
use crate::device::report::SlowDoubles;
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
    /// Such as `opencl:0`. It is set once the devices are in order.
    pub name: String,
    /// Its platform's number, and its own within that, as OpenCL counts them.
    pub place: [usize; 2],
    pub description: String,
    /// The hardware and the versions of its compiler, for the cache.
    pub identity: String,
    /// PoCL has a cache of its own, and would compile every kernel a second time to hand out a binary.
    pub caches_programs: bool,
    pub is_gpu: bool,
    pub is_cpu: bool,
    /// Oclgrind claims to be every kind of device. It is given a GPU's kernels, whose races it can find.
    pub is_simulator: bool,
    pub nvidia_uuid: Option<Uuid>,
    /// What the device needs of a buffer's address.
    pub alignment_bytes: usize,
    pub uses_host_memory: bool,
    pub memory_bytes: u64,
    pub largest_buffer_bytes: u64,
    /// As the driver counts them, which is not always in [`Target::workers`].
    compute_units: usize,
    pub slow_doubles: Option<SlowDoubles>,
    pub has_watchdog: bool,
    pub target: Target,
    pub problem: Option<String>,
}

/// At least one device, GPUs first. Found once, because some drivers cannot start from two threads at a time.
pub(super) fn all() -> Result<&'static [ClDevice]> {
    static DEVICES: LazyLock<Result<Vec<ClDevice>>> = LazyLock::new(find_all);
    DEVICES.as_deref().map_err(Error::clone)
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
    devices.sort_by_key(|device| !device.is_gpu);
    for (index, device) in devices.iter_mut().enumerate() {
        device.name = format!("opencl:{index}");
    }
    Ok(devices)
}

/// The index of the device that OpenCL itself knows by these numbers of a platform and a device.
pub(in crate::device) fn index_of(place @ [platform, device]: [usize; 2]) -> Result<usize> {
    let devices = all()?;
    devices.iter().position(|device| device.place == place).ok_or_else(|| {
        let describe = |it: &ClDevice| format!("{}.{} ({})", it.place[0], it.place[1], it.description);
        let known = Vec::from_iter(devices.iter().map(describe)).join(", ");
        Error::Unavailable(format!("OpenCL has no device {device} on platform {platform}; it has {known}"))
    })
}

pub(in crate::device) fn gpu_count() -> usize {
    all().map_or(0, |devices| devices.iter().filter(|device| device.is_gpu).count())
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
        let shared_cache_bytes = self.target.shared_cache_bytes / parts;
        let part = |(number, part): (usize, SubDevice)| Self {
            name: format!("{}/{number}of{parts}", self.name),
            handle: Device::new(ManuallyDrop::new(part).id()),
            description: format!("{}, {units} of {} compute units", self.description, self.compute_units),
            compute_units: units,
            target: Target { workers: (self.target.workers / parts).max(1), shared_cache_bytes, ..self.target.clone() },
            ..self.clone()
        };
        Ok((1..=parts).zip(divided).map(part).collect())
    }

    fn query(platform: &Platform, handle: Device, place: [usize; 2]) -> Result<Self, ClError> {
        let description = format!("{}, {}", handle.name()?.trim(), platform.name()?.trim());
        let (version, extensions, kind) = (handle.version()?, handle.extensions()?, handle.dev_type()?);
        let can_compile = handle.available()? && handle.compiler_available()?;
        // Devices without doubles may refuse the question.
        let has_subnormals = handle.double_fp_config().is_ok_and(|config| config & CL_FP_DENORM != 0);
        let widest_row = handle.max_work_item_sizes()?.first().copied().unwrap_or(1);
        let [claims_cpu, is_gpu] = [CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU].map(|bit| kind & bit != 0);
        let (is_cpu, is_simulator) = (claims_cpu && !is_gpu, claims_cpu && is_gpu);
        let has_nvidia_uuid = handle.vendor_id()? == NVIDIA && extensions.contains("cl_khr_device_uuid");
        let nvidia_uuid = has_nvidia_uuid.then(|| handle.uuid_khr().ok()).flatten();
        let (private_cache_bytes, shared_cache_bytes) = if is_cpu {
            let caches = HostCaches::find();
            (caches.private_bytes, caches.shared_bytes)
        } else {
            (Target::TYPICAL_CUDA.private_cache_bytes, gpu_shared_cache_bytes(&handle, nvidia_uuid))
        };
        let uses_host_memory = is_cpu || handle.host_unified_memory().unwrap_or(false);
        let hardware = Hardware {
            vendor: handle.vendor_id()?,
            name: &handle.name()?,
            is_gpu,
            uses_host_memory,
            compute_units: handle.max_compute_units()? as usize,
            // Other vendors' drivers refuse the question.
            units_per_subslice: handle.device_num_eus_per_sub_slice_intel().ok(),
            megahertz: handle.max_clock_frequency().unwrap_or(0),
        };
        let singles = handle.single_fp_config()?;
        Ok(Self {
            compute_units: hardware.compute_units,
            slow_doubles: nvidia_uuid.map_or_else(|| hardware.slow_doubles(), cuda::slow_doubles),
            has_watchdog: hardware.vendor == NVIDIA && handle.compute_kernel_exec_timeout_nv().is_ok_and(|it| it != 0),
            name: String::new(),
            place,
            is_cpu,
            nvidia_uuid,
            alignment_bytes: handle.mem_base_addr_align()? as usize / 8,
            identity: format!("{description}\n{}\n{version}\n{}", platform.version()?, handle.driver_version()?),
            description,
            caches_programs: platform.name()?.trim() == "Portable Computing Language",
            is_gpu,
            is_simulator,
            uses_host_memory,
            memory_bytes: handle.global_mem_size()?,
            largest_buffer_bytes: handle.max_mem_alloc_size()?,
            target: Target {
                dialect: Dialect::OpenCl,
                rates: if is_cpu { Rates::CORE } else { Rates::MULTIPROCESSOR },
                lanes: match handle.native_vector_width_double().unwrap_or(0) {
                    _ if !is_cpu => 1,
                    8.. => 8,
                    4.. => 4,
                    _ => 2,
                },
                has_subnormal_singles: singles & CL_FP_DENORM != 0,
                has_exact_single_division: singles & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0,
                may_unroll_barriers: !is_cpu,
                workers: hardware.workers(),
                max_group_size: handle.max_work_group_size()?.min(widest_row),
                local_bytes: handle.local_mem_size()? as usize,
                max_arguments: handle.max_parameter_size()? / size_of::<u64>(),
                private_cache_bytes,
                shared_cache_bytes,
            },
            problem: problem(&platform.name()?, &version, &extensions, has_subnormals, can_compile),
            handle,
        })
    }
}

/// OpenCL does not say which cache it reports, and some drivers give a first-level one. So CUDA is asked where it can
/// be, and a figure too small for a last level is not believed.
fn gpu_shared_cache_bytes(handle: &Device, nvidia_uuid: Option<Uuid>) -> usize {
    let reported =
        || handle.global_mem_cache_size().ok().map(|bytes| bytes as usize).filter(|&bytes| bytes >= 256 << 10);
    nvidia_uuid.and_then(cuda::shared_cache_bytes).or_else(reported).unwrap_or(Target::TYPICAL_CUDA.shared_cache_bytes)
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
            assert!(expected.contains(&device.target.lanes), "{}", device.description);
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
