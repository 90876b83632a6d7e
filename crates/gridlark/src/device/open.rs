//! From names to devices, and the order in which `auto` tries them.

use std::collections::HashMap;
use std::iter;

use itertools::{Itertools, chain};

use super::cache::Cache;
use super::report::Class;
use super::{Allotment, Device, DeviceReport, cpu, cuda, host, opencl};
use crate::{Error, Result};

impl Device {
    /// This machine's processor, with a thread for each core that the process may use.
    pub fn cpu() -> Result<Self> {
        Self::open("cpu")
    }

    /// This machine's processor, with 1 to 4096 threads. The thread that runs a simulation is one of them.
    pub fn cpu_with_threads(threads: usize) -> Result<Self> {
        cpu::open(Allotment { threads: Some(threads), ..Allotment::alone() }, Cache::for_user())
    }

    /// The device called `auto`, `cpu`, `cuda[:N]`, `opencl[:N]` or `reference`. `N` is 0 if left out.
    pub fn open(name: &str) -> Result<Self> {
        let only = open_devices(&[name], &Allotment::alone())?.into_iter().flatten().exactly_one();
        only.map_err(|_| Error::Usage(format!("`{name}` names several devices; open them as a `Cluster`")))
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
        survey(&Allotment::alone())
    }
}

/// The devices of each list, whose names have commas between them. A name that comes twice gives the same device again.
pub(crate) fn open_devices(lists: &[&str], allotment: &Allotment) -> Result<Vec<Vec<Device>>> {
    let unique = lists.iter().flat_map(|list| list.split(',')).map(str::trim).unique();
    let opened = unique.map(|name| Ok((name, open(name, allotment)?))).collect::<Result<HashMap<_, _>>>()?;
    Ok(lists.iter().map(|list| list.split(',').flat_map(|name| opened[name.trim()].clone()).collect()).collect())
}

fn open(name: &str, allotment: &Allotment) -> Result<Vec<Device>> {
    const NAMES: &str = "auto, cpu, cpu/numa, cuda[:N], opencl[:N][/PARTS] or reference";
    let unknown = || Error::Usage(format!("unknown device `{name}`: expected {NAMES}"));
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
    let (cache, open_cpu) = (Cache::for_user(), |allotment| cpu::open(allotment, Cache::for_user()));
    let device = match (kind, index, split) {
        ("auto", None, None) => first_usable(&Allotment { opens_in_background: false, ..allotment.clone() })?,
        ("reference", None, None) => Device::reference(),
        ("cpu", None, None) => open_cpu(allotment.clone())?,
        ("cpu", None, Some("numa")) => return allotment.by_memory_node().into_iter().map(open_cpu).collect(),
        ("cuda", _, None) => {
            let index = index.map_or_else(|| Ok(in_turn(cuda::count())), number)?;
            cuda::open(index, cache, !allotment.opens_in_background)?
        }
        ("opencl", _, None) => opencl::open(opencl_index()?, cache)?,
        ("opencl", _, Some(parts)) => {
            let parts = Some(number(parts)?).filter(|&parts| parts > 0).ok_or_else(unknown)?;
            return opencl::open_parts(opencl_index()?, parts, &cache);
        }
        _ => return Err(unknown()),
    };
    Ok(vec![device])
}

fn first_usable(allotment: &Allotment) -> Result<Device> {
    let mut message = "no device can be used".to_owned();
    for DeviceReport { name, problem, .. } in survey(allotment) {
        // Ranks that share a machine leave out the number, and so take different GPUs.
        let shares_gpus = allotment.local_ranks > 1
            && (name.starts_with("cuda") || name.starts_with("opencl") && opencl::gpu_count() > 0);
        let chosen = name.split(':').next().filter(|_| shares_gpus).unwrap_or(&name);
        match problem.map_or_else(|| open(chosen, allotment).map_err(|error| error.to_string()), Err) {
            Ok(mut devices) => return Ok(devices.remove(0)),
            Err(problem) => message += &format!("\n  {name}: {problem}"),
        }
    }
    Err(Error::Unavailable(message))
}

/// Every device, best first for a process with this allotment.
pub(crate) fn survey(allotment: &Allotment) -> impl Iterator<Item = DeviceReport> + use<> {
    let (threads, needs_doubles) = (allotment.threads_per_gpu(cuda::count()), !allotment.is_single_precision);
    let weigh = move |mut report: DeviceReport| {
        let slow = report.slow_doubles.filter(|_| needs_doubles);
        if slow.is_some_and(|slow| slow.loses_to(cpu::operations_per_second(threads))) {
            report.class = Class::SlowGpu;
        }
        report
    };
    let (slow, mut first): (Vec<_>, _) =
        cuda::survey().into_iter().map(weigh).partition(|it| it.class == Class::SlowGpu);
    // OpenCL's drivers are slow to load, and without an accelerator they have nothing that comes before the processor.
    let is_cpu_next = !host::may_have_accelerator();
    first.extend(is_cpu_next.then(cpu::report));
    let rest =
        move || chain!(slow, opencl::survey().into_iter().map(weigh), (!is_cpu_next).then(cpu::report)).collect();
    best_first(first).into_iter().chain(iter::once_with(rest).flat_map(best_first))
}

/// Within a class, a GPU whose kernels have a time limit comes last, and the others keep their order.
fn best_first(mut reports: Vec<DeviceReport>) -> Vec<DeviceReport> {
    reports.sort_by_key(|report| (report.class, report.has_watchdog));
    reports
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
