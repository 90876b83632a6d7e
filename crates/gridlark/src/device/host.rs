//! Facts about the machine that this process runs on.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::Path;

use sysinfo::{CpuRefreshKind, MemoryRefreshKind, System};

use super::Memory;

pub(super) fn processor_name() -> String {
    // Only the first record is read where there is one: listing every core is slow on a large node.
    let from_first_record = || {
        let lines = BufReader::new(File::open("/proc/cpuinfo").ok()?).lines().map_while(Result::ok);
        let line = lines.take_while(|line| !line.is_empty()).find(|line| line.starts_with("model name"))?;
        Some(line.split_once(':')?.1.trim().to_owned())
    };
    let from_system = || {
        let mut system = System::new();
        system.refresh_cpu_list(CpuRefreshKind::nothing());
        Some(system.cpus().first()?.brand().trim().to_owned()).filter(|brand| !brand.is_empty())
    };
    from_first_record().or_else(from_system).unwrap_or_else(|| std::env::consts::ARCH.to_owned())
}

pub(super) fn memory() -> Memory {
    let free_bytes = allowance().free_bytes;
    Memory { free_bytes, largest_buffer_bytes: free_bytes, pool: Some(0) }
}

pub(crate) fn free_host_bytes() -> u64 {
    allowance().free_bytes
}

pub(super) fn total_memory_bytes() -> u64 {
    allowance().total_bytes
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Allowance {
    total_bytes: u64,
    free_bytes: u64,
}

impl Allowance {
    const UNLIMITED: Self = Self { total_bytes: u64::MAX, free_bytes: u64::MAX };

    fn tighter(self, other: Self) -> Self {
        Self { total_bytes: self.total_bytes.min(other.total_bytes), free_bytes: self.free_bytes.min(other.free_bytes) }
    }
}

fn allowance() -> Allowance {
    let mut system = System::new();
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    let machine = match system.total_memory() {
        // A system that will not say should not be refused every allocation.
        0 => Allowance::UNLIMITED,
        total_bytes => Allowance { total_bytes, free_bytes: system.available_memory() },
    };
    let membership = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    machine.tighter(cgroup_allowance(Path::new("/sys/fs/cgroup"), &membership))
}

/// The tightest limit among the process's control groups and their ancestors.
///
/// Batch systems set the limit part of the way down the tree, where `sysinfo` does not look.
fn cgroup_allowance(mount: &Path, membership: &str) -> Allowance {
    let mut allowance = Allowance::UNLIMITED;
    for line in membership.lines() {
        let (version, group) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", group] => (&CGROUP_V2, group),
            [_, "memory", group] => (&CGROUP_V1, group),
            _ => continue,
        };
        let ancestors = Path::new(group.trim_start_matches('/')).ancestors();
        let limits = ancestors.filter_map(|group| version.read(&mount.join(version.hierarchy).join(group)));
        allowance = limits.fold(allowance, Allowance::tighter);
    }
    allowance
}

/// Where one version of control groups keeps its figures.
struct CgroupVersion {
    hierarchy: &'static str,
    limit: &'static str,
    usage: &'static str,
    /// Cached files count as usage, but give way to an allocation.
    reclaimable: [&'static str; 2],
}

const CGROUP_V1: CgroupVersion = CgroupVersion {
    hierarchy: "memory",
    limit: "memory.limit_in_bytes",
    usage: "memory.usage_in_bytes",
    reclaimable: ["total_active_file", "total_inactive_file"],
};

const CGROUP_V2: CgroupVersion = CgroupVersion {
    hierarchy: "",
    limit: "memory.max",
    usage: "memory.current",
    reclaimable: ["active_file", "inactive_file"],
};

impl CgroupVersion {
    fn read(&self, group: &Path) -> Option<Allowance> {
        let number = |file| fs::read_to_string(group.join(file)).ok()?.trim().parse::<u64>().ok();
        let (limit, usage) = (number(self.limit)?, number(self.usage)?);
        let statistics = fs::read_to_string(group.join("memory.stat")).unwrap_or_default();
        let reclaimable = (statistics.lines().filter_map(|line| line.split_once(' ')))
            .filter(|(key, _)| self.reclaimable.contains(key))
            .filter_map(|(_, bytes)| bytes.parse::<u64>().ok())
            .sum();
        Some(Allowance { total_bytes: limit, free_bytes: limit.saturating_sub(usage.saturating_sub(reclaimable)) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limit_on_an_ancestor_counts_and_cached_files_do_not() {
        for (version, membership) in [(CGROUP_V2, "0::/job/step\n"), (CGROUP_V1, "5:cpu:/\n4:memory:/job/step\n")] {
            let mount = tempfile::tempdir().unwrap();
            let job = mount.path().join(version.hierarchy).join("job");
            fs::create_dir_all(job.join("step")).unwrap();
            fs::write(job.join("step").join(version.limit), "max\n").unwrap();
            assert_eq!(cgroup_allowance(mount.path(), membership), Allowance::UNLIMITED);

            fs::write(job.join(version.limit), "1000\n").unwrap();
            fs::write(job.join(version.usage), "900\n").unwrap();
            fs::write(job.join("memory.stat"), format!("anon 600\n{} 300\n", version.reclaimable[1])).unwrap();
            assert_eq!(cgroup_allowance(mount.path(), membership), Allowance { total_bytes: 1000, free_bytes: 400 });
        }
    }
}
