//! From names to devices.

use std::collections::HashMap;

use super::cache::Cache;
use super::cpu::{self, Affinity, Cpu};
use super::cuda::{self, Cuda};
use super::opencl::{self, OpenCl};
use super::{Allotment, Device, DeviceReport, cores, survey};
use crate::{Error, Result};

impl Device {
    /// This machine's processor, with a thread for each core that the process may use.
    pub fn cpu() -> Result<Self> {
        Self::cpu_with_threads(cpu::default_threads())
    }

    /// This machine's processor, with 1 to 4096 threads. The thread that runs a simulation is one of them.
    pub fn cpu_with_threads(threads: usize) -> Result<Self> {
        open_cpu(Affinity::threads(threads))
    }

    /// The device called `auto`, `cpu`, `cuda[:N]`, `opencl[:N]` or `reference`. `N` is 0 if left out.
    pub fn open(name: &str) -> Result<Self> {
        match <[Self; 1]>::try_from(open_devices(name, &Allotment::default())?) {
            Ok([device]) => Ok(device),
            Err(_) => Err(Error::Usage(format!("`{name}` names several devices; open them as a `Cluster`"))),
        }
    }

    /// The first that works of: CUDA GPUs, OpenCL GPUs, the CPU, GPUs that are slower than the CPU in f64, OpenCL CPUs.
    /// Never the interpreter.
    pub fn best() -> Result<Self> {
        Self::open("auto")
    }

    /// Every device found, and an entry for each back end that found none. The interpreter is not listed.
    ///
    /// They come in the order that [`best`](Self::best) tries them. OpenCL's drivers are slow to load, so they are left
    /// alone until the iterator gets that far.
    pub fn survey() -> impl Iterator<Item = DeviceReport> {
        survey(&Allotment::default())
    }
}

/// The devices of a list with commas. A name that comes twice gives the same device again.
pub(crate) fn open_devices(names: &str, allotment: &Allotment) -> Result<Vec<Device>> {
    let (mut devices, mut known) = (Vec::new(), HashMap::new());
    for name in names.split(',').map(str::trim) {
        if !known.contains_key(name) {
            known.insert(name, open(name, allotment)?);
        }
        devices.extend_from_slice(&known[name]);
    }
    Ok(devices)
}

fn open(name: &str, allotment: &Allotment) -> Result<Vec<Device>> {
    let unknown = || {
        Error::Usage(format!(
            "unknown device `{name}`: expected auto, cpu, cpu/numa, cuda[:N], opencl[:N][/PARTS] or reference"
        ))
    };
    let number = |text: &str| text.parse::<usize>().map_err(|_| unknown());
    let (whole, split) = name.split_once('/').map_or((name, None), |(whole, split)| (whole, Some(split)));
    let (kind, index) = whole.split_once(':').map_or((whole, None), |(kind, index)| (kind, Some(index)));
    // Without a number, the ranks of a machine take its GPUs in turn.
    let in_turn = |count: usize| allotment.local_rank % count.max(1);
    let opencl_index = || match index.map(|index| (index, index.split_once('.'))) {
        None => Ok(in_turn(opencl::gpu_count())),
        Some((index, None)) => number(index),
        Some((_, Some((platform, device)))) => opencl::index_of([number(platform)?, number(device)?]),
    };
    let cache = Cache::for_user();
    let device = match (kind, index, split) {
        ("auto", None, None) => first_usable(allotment)?,
        ("reference", None, None) => Device::reference(),
        ("cpu", None, None) => open_cpu(affinity(allotment))?,
        ("cpu", None, Some("numa")) => return memory_nodes(allotment),
        ("cuda", _, None) => {
            let index = index.map_or_else(|| Ok(in_turn(cuda::count())), number)?;
            Device::new(Cuda::open(index, cache.clone())?, cache)
        }
        ("opencl", _, None) => Device::new(OpenCl::open(opencl_index()?, cache.clone())?, cache),
        ("opencl", _, Some(parts)) => {
            let parts = Some(number(parts)?).filter(|&parts| parts > 0).ok_or_else(unknown)?;
            let parts = OpenCl::open_parts(opencl_index()?, parts, &cache)?;
            return Ok(parts.into_iter().map(|part| Device::new(part, cache.clone())).collect());
        }
        _ => return Err(unknown()),
    };
    Ok(vec![device])
}

fn first_usable(allotment: &Allotment) -> Result<Device> {
    let mut message = "no device can be used".to_owned();
    for DeviceReport { name, problem, .. } in survey(allotment) {
        // Ranks that share a machine leave out the number, and so take different GPUs.
        let shares_gpus = allotment.local_ranks > 1 && (name.starts_with("cuda") || opencl::gpu_count() > 0);
        let chosen = name.split(':').next().filter(|_| shares_gpus).unwrap_or(&name);
        match problem.map_or_else(|| open(chosen, allotment).map_err(|error| error.to_string()), Err) {
            Ok(mut devices) => return Ok(devices.remove(0)),
            Err(problem) => message += &format!("\n  {name}: {problem}"),
        }
    }
    Err(Error::Unavailable(message))
}

fn open_cpu(affinity: Affinity) -> Result<Device> {
    Ok(Device::new(Cpu::open(affinity, Cache::for_user())?, Cache::for_user()))
}

fn affinity(allotment: &Allotment) -> Affinity {
    let threads = allotment.threads.or(allotment.core_count()).unwrap_or_else(cpu::default_threads);
    let Some([own, crowd]) = allotment.cores.clone() else { return Affinity::threads(threads) };
    Affinity { threads, cores: own, crowd: Some(crowd), node: None }
}

fn memory_nodes(allotment: &Allotment) -> Result<Vec<Device>> {
    let whole = affinity(allotment);
    let own = if whole.cores.is_empty() { cores::allowed() } else { whole.cores };
    let open = |(node, mut cores): (usize, Vec<usize>)| {
        // A quota may allow fewer threads than there are cores.
        let threads = allotment.threads.unwrap_or((whole.threads * cores.len() / own.len().max(1)).max(1));
        cores.truncate(threads);
        open_cpu(Affinity { threads, cores, crowd: whole.crowd.clone(), node: Some(node) })
    };
    cores::by_memory_node(&own).into_iter().map(open).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bad_names_and_thread_counts_are_usage_errors() {
        for name in ["", "gpu", "CPU", "cpu:0", "cuda:", "cuda:-1", "opencl:one", "opencl:0:0", "auto:0"] {
            assert!(matches!(Device::open(name), Err(Error::Usage(text)) if text.contains("opencl[:N]")), "{name}");
        }
        for threads in [0, 1_000_000, usize::MAX] {
            assert!(matches!(Device::cpu_with_threads(threads), Err(Error::Usage(_))));
        }
    }

    #[test]
    fn missing_devices_are_unavailable() {
        for name in ["cuda:9999", "opencl:9999"] {
            assert!(matches!(Device::open(name), Err(Error::Unavailable(_))), "{name}");
        }
    }

    #[test]
    fn devices_describe_themselves() {
        let cpu = Device::cpu_with_threads(3).unwrap().to_string();
        assert!(cpu.starts_with("cpu (") && cpu.contains(", 3 threads"), "{cpu}");
        let reference = Device::open("reference").unwrap();
        assert_eq!(reference.to_string(), "reference (interpreter)");
        assert!(reference.backend().is_none() && reference.memory().unwrap().free_bytes > 0);
    }

    #[test]
    fn the_survey_agrees_with_what_opens() {
        let survey: Vec<_> = Device::survey().collect();
        assert_eq!(Device::best().unwrap().name(), survey.iter().find(|it| it.problem().is_none()).unwrap().name());
        for back_end in ["cpu", "cuda", "opencl"] {
            assert!(survey.iter().any(|report| report.name().starts_with(back_end)), "{survey:#?}");
        }
        for report in &survey {
            assert_eq!(Device::open(report.name()).is_ok(), report.problem().is_none(), "{report:#?}");
            assert!(report.problem().is_some() || report.memory_bytes() > 0, "{report:#?}");
        }
    }
}
