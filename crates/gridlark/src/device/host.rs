//! The processor and the memory of the machine that this process runs on.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::str::FromStr;

use sysinfo::{CpuRefreshKind, MemoryRefreshKind, RefreshKind, System};

use super::Memory;

/// The value in one of the system's files.
pub(super) fn read<T: FromStr>(file: impl AsRef<Path>) -> Option<T> {
    fs::read_to_string(file).ok()?.trim().parse().ok()
}

pub(super) fn processor_name() -> String {
    // Only the first record is read where there is one: listing every core is slow on a large node.
    let from_first_record = || {
        let lines = BufReader::new(File::open("/proc/cpuinfo").ok()?).lines().map_while(Result::ok);
        let line = lines.take_while(|line| !line.is_empty()).find(|line| line.starts_with("model name"))?;
        Some(line.split_once(':')?.1.trim().to_owned())
    };
    let from_system = || {
        let system = System::new_with_specifics(RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing()));
        Some(system.cpus().first()?.brand().trim().to_owned()).filter(|brand| !brand.is_empty())
    };
    from_first_record().or_else(from_system).unwrap_or_else(|| std::env::consts::ARCH.to_owned())
}

/// False only on Linux, where every driver of a GPU or of another accelerator has a file in `/dev`.
pub(super) fn may_have_accelerator() -> bool {
    !cfg!(target_os = "linux") || has_accelerator_file(Path::new("/dev"))
}

fn has_accelerator_file(folder: &Path) -> bool {
    const STARTS: [&str; 10] = ["accel", "acl", "dri", "dxg", "galcore", "kfd", "kgsl", "mali", "nvhost", "nvidia"];
    let is_accelerator = |name: &[u8]| STARTS.iter().any(|start| name.starts_with(start.as_bytes()));
    let Ok(entries) = fs::read_dir(folder) else { return true };
    entries.flatten().any(|entry| is_accelerator(entry.file_name().as_encoded_bytes()))
}

pub(super) fn memory() -> Memory {
    let free_bytes = free_host_bytes();
    Memory { free_bytes, largest_buffer_bytes: free_bytes, pool: Some(0) }
}

/// A system that will not say should not be refused every allocation.
pub(crate) fn free_host_bytes() -> u64 {
    limits().map(|(_, free)| free).min().unwrap_or(u64::MAX)
}

pub(super) fn total_memory_bytes() -> u64 {
    limits().map(|(total, _)| total).min().unwrap_or(u64::MAX)
}

/// The total and the free bytes of the machine, and under each limit that the process has.
fn limits() -> impl Iterator<Item = (u64, u64)> {
    let mut system = System::new();
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    let machine = (system.total_memory() > 0).then(|| (system.total_memory(), system.available_memory()));
    let membership = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    cgroup_limits(Path::new("/sys/fs/cgroup"), &membership).into_iter().chain(machine)
}

/// Where one version of control groups keeps its figures.
struct CgroupVersion {
    controller: &'static str,
    limit: &'static str,
    usage: &'static str,
    /// What the keys of its statistics start with.
    prefix: &'static str,
}

const CGROUP_VERSIONS: [CgroupVersion; 2] = [
    CgroupVersion {
        controller: "memory",
        limit: "memory.limit_in_bytes",
        usage: "memory.usage_in_bytes",
        prefix: "total_",
    },
    CgroupVersion { controller: "", limit: "memory.max", usage: "memory.current", prefix: "" },
];

/// The limits of the process's control groups and their ancestors.
///
/// Batch systems set the limit part of the way down the tree, where `sysinfo` does not look.
fn cgroup_limits(mount: &Path, membership: &str) -> Vec<(u64, u64)> {
    let mut limits = Vec::new();
    for CgroupVersion { controller, limit, usage, prefix } in CGROUP_VERSIONS {
        let limit_of = |group: &Path| {
            let group = mount.join(controller).join(group);
            let (limit, usage): (u64, u64) = (read(group.join(limit))?, read(group.join(usage))?);
            let statistics: String = read(group.join("memory.stat")).unwrap_or_default();
            let bytes = |key: &str| statistics.lines().find_map(|line| line.strip_prefix(key)?.parse().ok());
            // Cached files count as usage, but give way to an allocation.
            let cached = ["active", "inactive"].map(|age| bytes(&format!("{prefix}{age}_file ")).unwrap_or(0));
            Some((limit, limit.saturating_sub(usage.saturating_sub(cached.iter().sum()))))
        };
        // A line is `NUMBER:CONTROLLER:/GROUP`.
        let groups = membership.lines().filter_map(|it| it.split_once(':')?.1.strip_prefix(&format!("{controller}:/")));
        limits.extend(groups.flat_map(|group| Path::new(group).ancestors()).filter_map(limit_of));
    }
    limits
}

#[test]
fn a_limit_on_an_ancestor_counts_and_cached_files_do_not() {
    let memberships = ["5:cpu:/\n4:memory:/job/step\n", "0::/job/step\n"];
    for (CgroupVersion { controller, limit, usage, prefix }, membership) in CGROUP_VERSIONS.into_iter().zip(memberships)
    {
        let mount = tempfile::tempdir().unwrap();
        let job = mount.path().join(controller).join("job");
        super::testing::write_files(&job.join("step"), [limit], ["max"]);
        assert_eq!(cgroup_limits(mount.path(), membership), []);

        let statistics = format!("anon 600\n{prefix}inactive_file 300");
        super::testing::write_files(&job, [limit, usage, "memory.stat"], ["1000", "900", &statistics]);
        assert_eq!(cgroup_limits(mount.path(), membership), [(1000, 400)]);
    }
}

#[test]
fn only_a_readable_folder_without_a_drivers_file_rules_out_an_accelerator() {
    let folder = tempfile::tempdir().unwrap();
    assert!(has_accelerator_file(&folder.path().join("missing")));
    for (name, expected) in [("null", false), ("nvme0", false), ("mali0", true)] {
        fs::write(folder.path().join(name), "").unwrap();
        assert_eq!(has_accelerator_file(folder.path()), expected, "{name}");
    }
}
