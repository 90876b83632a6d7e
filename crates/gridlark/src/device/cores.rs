//! Which cores a process may use, and how they share memory and caches.

use std::collections::BTreeSet;
use std::path::Path;
use std::{fs, thread};

use serde::{Deserialize, Serialize};

use super::host::read;

/// More than any node has cores, so a larger count is a mistake.
pub(super) const MAX_THREADS: usize = 4096;

/// The calling thread's affinity mask.
pub(crate) fn allowed() -> Vec<usize> {
    core_affinity::get_core_ids().unwrap_or_default().iter().map(|core| core.id).collect()
}

/// How many of those a quota of processor time leaves.
pub(super) fn usable() -> usize {
    thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS)
}

/// Keeps the calling thread, and those that it starts later, on `cores`. A refusal only costs speed.
pub(crate) fn confine_to(cores: &[usize]) {
    Thread::this().confine_to(cores);
}

/// A thread as the system knows it, so that another can move it.
#[derive(Clone, Copy)]
pub(super) struct Thread(#[cfg(target_os = "linux")] rustix::thread::Pid);

impl Thread {
    pub fn this() -> Self {
        Self(
            #[cfg(target_os = "linux")]
            rustix::thread::gettid(),
        )
    }

    /// It must still be running.
    #[cfg_attr(not(target_os = "linux"), allow(unused_variables))]
    pub fn confine_to(self, cores: &[usize]) {
        #[cfg(target_os = "linux")]
        {
            let mut set = rustix::thread::CpuSet::new();
            cores.iter().filter(|&&core| core < rustix::thread::CpuSet::MAX_CPU).for_each(|&core| set.set(core));
            let _ = rustix::thread::sched_setaffinity(Some(self.0), &set);
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct HostCaches {
    /// One hardware thread's share of its second-level cache.
    pub private_bytes: usize,
    /// All the last-level caches that the process's cores use.
    pub shared_bytes: usize,
}

/// For a system that will not say.
const TYPICAL_CACHES: HostCaches = HostCaches { private_bytes: 512 << 10, shared_bytes: 32 << 20 };

/// The folder in which Linux describes a machine.
#[derive(Clone, Copy)]
pub(super) struct Topology<'a>(&'a str);

impl Topology<'_> {
    pub const HOST: Self = Self("/sys/devices/system");

    /// Each memory node that has some of `cores`: its number, and those cores.
    pub fn by_memory_node(self, cores: &[usize]) -> Vec<(usize, Vec<usize>)> {
        let own = |node: usize| {
            let listed = read_list(format!("{}/node/node{node}/cpulist", self.0))?;
            let own = Vec::from_iter(cores.iter().copied().filter(|core| listed.contains(core)));
            (!own.is_empty()).then_some((node, own))
        };
        let nodes = Vec::from_iter(read_list(format!("{}/node/online", self.0)).into_iter().flatten().filter_map(own));
        // A system that will not say has one node.
        let is_complete = nodes.iter().map(|(_, own)| own.len()).sum::<usize>() == cores.len();
        if is_complete { nodes } else { vec![(0, cores.to_vec())] }
    }

    /// Puts the cores of a memory node together, and within it the hardware threads of a core.
    pub fn by_nearness(self, cores: &[usize]) -> Vec<usize> {
        let siblings = |core: usize| read_list(format!("{}/cpu/cpu{core}/topology/thread_siblings_list", self.0));
        let mut nodes = self.by_memory_node(cores);
        for (_, cores) in &mut nodes {
            cores.sort_by_cached_key(|&core| siblings(core).map_or(core, |siblings| siblings[0]));
        }
        nodes.into_iter().flat_map(|(_, cores)| cores).collect()
    }

    pub fn caches(self, cores: &[usize]) -> HostCaches {
        let (mut private_bytes, mut shared_bytes, mut left) = (None, None, BTreeSet::from_iter(cores));
        while let Some(core) = left.pop_first() {
            let folders = fs::read_dir(format!("{}/cpu/cpu{core}/cache", self.0)).into_iter().flatten().flatten();
            let caches = Vec::from_iter(folders.filter_map(|folder| OuterCache::read(&folder.path())));
            if let Some(second) = caches.iter().find(|cache| cache.level == 2) {
                private_bytes.get_or_insert(second.bytes / second.sharers.len());
            }
            if let Some(last) = caches.iter().max_by_key(|cache| cache.level) {
                *shared_bytes.get_or_insert(0) += last.bytes;
                // Skipping the cores of a cache already counted also keeps this quick on a large node.
                left.retain(|core| !last.sharers.contains(core));
            }
        }
        HostCaches {
            private_bytes: private_bytes.unwrap_or(TYPICAL_CACHES.private_bytes),
            shared_bytes: shared_bytes.unwrap_or(TYPICAL_CACHES.shared_bytes),
        }
    }
}

/// A data cache beyond the first level.
struct OuterCache {
    level: u32,
    bytes: usize,
    /// Hardware threads. It is never empty.
    sharers: Vec<usize>,
}

impl OuterCache {
    fn read(folder: &Path) -> Option<Self> {
        let level = read(folder.join("level")).filter(|&level| level >= 2)?;
        let bytes = read::<String>(folder.join("size"))?.strip_suffix('K')?.parse::<usize>().ok()? << 10;
        let sharers = read_list(folder.join("shared_cpu_list"))?;
        (read::<String>(folder.join("type"))? != "Instruction" && bytes > 0).then_some(Self { level, bytes, sharers })
    }
}

/// Reads a list such as `0-3,8`, unless it is empty.
fn read_list(file: impl AsRef<Path>) -> Option<Vec<usize>> {
    let mut numbers = Vec::new();
    for range in read::<String>(file)?.split(',') {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        numbers.extend(first.parse::<usize>().ok()?..=last.parse().ok()?);
    }
    (!numbers.is_empty()).then_some(numbers)
}

/// Each socket has two cores, and each of those two hardware threads.
#[test]
fn two_sockets_with_alternating_numbers_are_told_apart() {
    use super::testing::write_files;

    let (folder, all) = (tempfile::tempdir().unwrap(), Vec::from_iter(0..8));
    let (system, sockets) = (Topology(folder.path().to_str().unwrap()), ["0,2,4,6", "1,3,5,7"]);
    assert_eq!((system.by_memory_node(&all), system.caches(&[0])), (vec![(0, all.clone())], TYPICAL_CACHES));

    let nodes = ["online", "node0/cpulist", "node1/cpulist", "node2/cpulist"];
    write_files(&folder.path().join("node"), nodes, ["0-2", sockets[0], sockets[1], ""]);
    for thread in 0..8 {
        let cpu = folder.path().join(format!("cpu/cpu{thread}"));
        let (pair, socket) = (&*format!("{0}-{0},{1}", thread % 4, thread % 4 + 4), sockets[thread % 2]);
        write_files(&cpu, ["topology/thread_siblings_list"], [pair]);
        for (level, size, sharers) in [("1", "48K", pair), ("2", "2048K", pair), ("3", "10240K", socket)] {
            let files = ["level", "size", "shared_cpu_list", "type"];
            write_files(&cpu.join(format!("cache/index{level}")), files, [level, size, sharers, "Unified"]);
        }
    }
    assert_eq!(system.by_memory_node(&[0, 1, 3]), [(0, vec![0]), (1, vec![1, 3])]);
    assert_eq!(system.by_nearness(&all), [0, 4, 2, 6, 1, 5, 3, 7]);
    for (cores, shared_bytes) in [(&all[..], 20 << 20), (&[1, 7], 10 << 20)] {
        assert_eq!(system.caches(cores), HostCaches { private_bytes: 1 << 20, shared_bytes });
    }
}
