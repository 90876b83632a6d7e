//! Which cores a process may use, and how they hang together.

use std::fs;
use std::path::Path;

/// The calling thread's affinity mask.
pub(crate) fn allowed() -> Vec<usize> {
    core_affinity::get_core_ids().unwrap_or_default().iter().map(|core| core.id).collect()
}

/// Keeps the calling thread, and those that it starts later, on `cores`. A refusal only costs speed.
pub(crate) fn confine_to(cores: &[usize]) {
    #[cfg(target_os = "linux")]
    // SAFETY: a set of zeros is empty, each core fits the set, and the call only reads it.
    unsafe {
        let mut set: libc::cpu_set_t = std::mem::zeroed();
        cores.iter().filter(|&&core| core < libc::CPU_SETSIZE as usize).for_each(|&core| libc::CPU_SET(core, &mut set));
        libc::sched_setaffinity(0, size_of_val(&set), &set);
    }
    #[cfg(not(target_os = "linux"))]
    let _ = cores;
}

/// Each memory node that has some of `cores`: its number, and those cores.
pub(super) fn by_memory_node(cores: &[usize]) -> Vec<(usize, Vec<usize>)> {
    nodes_in(Path::new(SYSTEM), cores)
}

/// Puts the cores of a memory node together, and within it the hardware threads of a core.
pub(crate) fn by_nearness(cores: &[usize]) -> Vec<usize> {
    nearness_in(Path::new(SYSTEM), cores)
}

/// Reads a list such as `0-3,8`.
pub(super) fn parse_list(text: &str) -> Option<Vec<usize>> {
    let mut cores = Vec::new();
    for range in text.trim().split(',') {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        cores.extend(first.parse::<usize>().ok()?..=last.parse().ok()?);
    }
    Some(cores)
}

const SYSTEM: &str = "/sys/devices/system";

fn read_list(system: &Path, file: &str) -> Vec<usize> {
    fs::read_to_string(system.join(file)).ok().and_then(|text| parse_list(&text)).unwrap_or_default()
}

fn nodes_in(system: &Path, cores: &[usize]) -> Vec<(usize, Vec<usize>)> {
    let own = |node: usize| {
        let listed = read_list(system, &format!("node/node{node}/cpulist"));
        (node, cores.iter().copied().filter(|core| listed.contains(core)).collect::<Vec<_>>())
    };
    let nodes: Vec<_> =
        read_list(system, "node/online").into_iter().map(own).filter(|(_, own)| !own.is_empty()).collect();
    // A system that will not say has one node.
    if nodes.iter().map(|(_, own)| own.len()).sum::<usize>() == cores.len() { nodes } else { vec![(0, cores.to_vec())] }
}

fn nearness_in(system: &Path, cores: &[usize]) -> Vec<usize> {
    let first_sibling = |core: &usize| {
        read_list(system, &format!("cpu/cpu{core}/topology/thread_siblings_list")).first().copied().unwrap_or(*core)
    };
    let mut nodes = nodes_in(system, cores);
    nodes.iter_mut().for_each(|(_, cores)| cores.sort_by_cached_key(first_sibling));
    nodes.into_iter().flat_map(|(_, cores)| cores).collect()
}

#[test]
fn two_sockets_with_alternating_numbers_are_told_apart() {
    let system = tempfile::tempdir().unwrap();
    let all: Vec<usize> = (0..8).collect();
    assert_eq!(nodes_in(system.path(), &all), [(0, all.clone())]);

    let write = |file: &str, text: &str| {
        let path = system.path().join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, format!("{text}\n")).unwrap();
    };
    write("node/online", "0-2");
    write("node/node0/cpulist", "0,2,4,6");
    write("node/node1/cpulist", "1,3,5,7");
    write("node/node2/cpulist", "");
    for core in 0..8 {
        write(&format!("cpu/cpu{core}/topology/thread_siblings_list"), &format!("{},{}", core % 4, core % 4 + 4));
    }
    assert_eq!(nodes_in(system.path(), &[0, 1, 3]), [(0, vec![0]), (1, vec![1, 3])]);
    assert_eq!(nearness_in(system.path(), &all), [0, 4, 2, 6, 1, 5, 3, 7]);
}
