//! The sizes of the processor's caches.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use super::cores;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct HostCaches {
    /// One hardware thread's share of its second-level cache.
    pub private_bytes: usize,
    /// All the last-level caches that the process's cores use.
    pub shared_bytes: usize,
}

impl HostCaches {
    /// For a system that will not say.
    const TYPICAL: Self = Self { private_bytes: 512 << 10, shared_bytes: 32 << 20 };

    pub fn find() -> Self {
        Self::of(&cores::allowed())
    }

    pub fn of(cores: &[usize]) -> Self {
        Self::read(Path::new("/sys/devices/system/cpu"), cores)
    }

    fn read(sysfs: &Path, cores: &[usize]) -> Self {
        let (mut private_bytes, mut shared_bytes) = (None, None);
        // Skipping the cores of a cache already counted also keeps this quick on a large node.
        let mut counted = BTreeSet::new();
        for core in cores {
            if counted.contains(core) {
                continue;
            }
            let folders = fs::read_dir(sysfs.join(format!("cpu{core}/cache"))).into_iter().flatten().flatten();
            let caches: Vec<_> = folders.filter_map(|folder| OuterCache::read(&folder.path())).collect();
            if let Some(second) = caches.iter().find(|cache| cache.level == 2) {
                private_bytes.get_or_insert(second.bytes / second.sharers.len());
            }
            if let Some(last) = caches.into_iter().max_by_key(|cache| cache.level) {
                *shared_bytes.get_or_insert(0) += last.bytes;
                counted.extend(last.sharers);
            }
        }
        Self {
            private_bytes: private_bytes.unwrap_or(Self::TYPICAL.private_bytes),
            shared_bytes: shared_bytes.unwrap_or(Self::TYPICAL.shared_bytes),
        }
    }
}

/// A data cache beyond the first level.
struct OuterCache {
    level: u32,
    bytes: usize,
    /// Hardware threads; never empty.
    sharers: Vec<usize>,
}

impl OuterCache {
    fn read(folder: &Path) -> Option<Self> {
        let text = |file| Some(fs::read_to_string(folder.join(file)).ok()?.trim().to_owned());
        let level = text("level")?.parse().ok().filter(|&level| level >= 2)?;
        let bytes = text("size")?.strip_suffix('K')?.parse::<usize>().ok()? << 10;
        let sharers = cores::parse_list(&text("shared_cpu_list")?)?;
        (text("type")? != "Instruction" && bytes > 0 && !sharers.is_empty()).then_some(Self { level, bytes, sharers })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn private_caches_are_divided_and_shared_ones_summed() {
        let sysfs = tempfile::tempdir().unwrap();
        assert_eq!(HostCaches::read(sysfs.path(), &[0]), HostCaches::TYPICAL);
        // Two sockets of two cores, each with two hardware threads.
        for thread in 0..8 {
            let siblings = format!("{},{}", thread % 4, thread % 4 + 4);
            let socket = if thread % 4 < 2 { "0-1,4-5" } else { "2-3,6-7" };
            for (level, size, sharers) in [("1", "48K", &*siblings), ("2", "2048K", &siblings), ("3", "10240K", socket)]
            {
                let folder = sysfs.path().join(format!("cpu{thread}/cache/index{level}"));
                fs::create_dir_all(&folder).unwrap();
                for (file, text) in
                    [("level", level), ("size", size), ("shared_cpu_list", sharers), ("type", "Unified")]
                {
                    fs::write(folder.join(file), format!("{text}\n")).unwrap();
                }
            }
        }
        for (cores, shared_bytes) in [(&[0, 1, 2, 3, 4, 5, 6, 7][..], 20 << 20), (&[2, 7], 10 << 20)] {
            assert_eq!(HostCaches::read(sysfs.path(), cores), HostCaches { private_bytes: 1 << 20, shared_bytes });
        }
    }
}
