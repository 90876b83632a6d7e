//! From a list of names to devices.

use std::collections::HashMap;

use super::cache::Cache;
use super::cpu::{self, Affinity};
use super::opencl::{self, OpenCl};
use super::{Device, cores, cuda};
use crate::{Error, Result};

/// What a process has of its machine.
#[derive(Clone, Debug, Default)]
pub(crate) struct Allotment {
    /// Its number among the job's ranks on that machine, and their count.
    pub local_rank: usize,
    pub local_ranks: usize,
    /// Its own cores, and those of all the ranks, unless it has the machine to itself.
    pub cores: Option<[Vec<usize>; 2]>,
    /// Its part of a limit on processor time that the ranks share, in cores.
    pub quota: Option<usize>,
    /// For each `cpu` device, if the user says.
    pub threads: Option<usize>,
    /// Whether `auto` may disregard speed in f64.
    pub is_single_precision: bool,
}

impl Allotment {
    /// How many cores it can keep busy, and at least 1. `None` if it has the machine to itself.
    pub fn core_count(&self) -> Option<usize> {
        let [own, _] = self.cores.as_ref()?;
        Some(own.len().min(self.quota.unwrap_or(usize::MAX)).max(1))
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
    let device = match (kind, index, split) {
        ("auto", None, None) => Device::first_usable(allotment, |name| {
            let takes_turns = allotment.local_ranks > 1 && (name.starts_with("cuda") || opencl::gpu_count() > 0);
            let kind = name.split(':').next().filter(|_| takes_turns).unwrap_or(name);
            Ok(open(kind, allotment)?.remove(0))
        })?,
        ("reference", None, None) => Device::reference(),
        ("cpu", None, None) => Device::cpu_with_affinity("cpu".to_owned(), &affinity(allotment))?,
        ("cpu", None, Some("numa")) => return memory_nodes(allotment),
        ("cuda", _, None) => Device::cuda(index.map_or_else(|| Ok(in_turn(cuda::count())), number)?)?,
        ("opencl", _, None) => Device::opencl(opencl_index()?)?,
        ("opencl", _, Some(parts)) => {
            let (parts, cache) =
                (Some(number(parts)?).filter(|&parts| parts > 0).ok_or_else(unknown)?, Cache::for_user());
            let device = |(name, part): (String, OpenCl)| Device::new(name, part.description(), part, cache.clone());
            return Ok(OpenCl::open_parts(opencl_index()?, parts, &cache)?.into_iter().map(device).collect());
        }
        _ => return Err(unknown()),
    };
    Ok(vec![device])
}

fn affinity(allotment: &Allotment) -> Affinity {
    let threads = allotment.threads.or(allotment.core_count()).unwrap_or_else(cpu::default_threads);
    let Some([own, crowd]) = allotment.cores.clone() else { return Affinity::threads(threads) };
    Affinity { threads, cores: own, crowd: Some(crowd), is_detached: false }
}

fn memory_nodes(allotment: &Allotment) -> Result<Vec<Device>> {
    let whole = affinity(allotment);
    let own = if whole.cores.is_empty() { cores::allowed() } else { whole.cores };
    let open = |(node, mut cores): (usize, Vec<usize>)| {
        // A quota may allow fewer threads than there are cores.
        let threads = allotment.threads.unwrap_or((whole.threads * cores.len() / own.len().max(1)).max(1));
        cores.truncate(threads);
        Device::cpu_with_affinity(
            format!("cpu/node{node}"),
            &Affinity { threads, cores, crowd: whole.crowd.clone(), is_detached: true },
        )
    };
    cores::by_memory_node(&own).into_iter().map(open).collect()
}
