//! What a process has of its machine, which it may share with other ranks.

use std::collections::BTreeSet;

use super::cores::{self, HostCaches, Topology};

#[derive(Clone, Debug, Default)]
pub(crate) struct Allotment {
    /// Its number among the job's ranks on that machine, and their count.
    pub local_rank: usize,
    pub local_ranks: usize,
    /// Its own cores. Threads are pinned if there is one of these for each.
    pub cores: Vec<usize>,
    /// The cores of all the ranks, unless it has the machine to itself. The last cache is divided among them.
    pub crowd: Option<Vec<usize>>,
    /// How many cores it can keep busy, and at least 1. `None` if it has the machine to itself.
    pub core_count: Option<usize>,
    /// For each `cpu` device, if the user says.
    pub threads: Option<usize>,
    /// The memory node, if this is only the part that lies on one.
    pub node: Option<usize>,
    /// Whether `auto` may disregard speed in f64.
    pub is_single_precision: bool,
    /// Whether a GPU that has been named may go on opening in the background.
    pub opens_in_background: bool,
}

impl Allotment {
    pub fn alone() -> Self {
        Self { cores: cores::allowed(), ..Self::default() }
    }

    /// `masks` are the cores that each of the machine's ranks may use, and `local_rank` is the one in question.
    ///
    /// A launcher gives ranks either cores of their own, which are left as they are, or one mask for several. Those get
    /// equal runs of it. If they outnumber its cores, they have one thread each and none is pinned.
    pub fn among(masks: &[Vec<usize>], local_rank: usize) -> Self {
        let mask = Topology::HOST.by_nearness(&masks[local_rank]);
        let sharers = |among: &[Vec<usize>]| among.iter().filter(|other| **other == masks[local_rank]).count();
        let (place, sharers) = (sharers(&masks[..local_rank]), sharers(masks));
        let own = mask[place * mask.len() / sharers..][..mask.len() / sharers].to_vec();
        let crowd = Some(Vec::from_iter(BTreeSet::from_iter(masks.concat())));
        // The ranks share any limit on processor time.
        let limit = std::thread::available_parallelism().map_or(usize::MAX, usize::from);
        let quota = if limit < cores::allowed().len() { limit / masks.len() } else { usize::MAX };
        let core_count = Some(own.len().min(quota).max(1));
        Self { local_rank, local_ranks: masks.len(), cores: own, crowd, core_count, ..Self::default() }
    }

    pub(super) fn thread_count(&self) -> usize {
        self.threads.or(self.core_count).unwrap_or_else(cores::usable)
    }

    pub(super) fn caches(&self) -> HostCaches {
        let Some(crowd) = &self.crowd else { return Topology::HOST.caches(&self.cores) };
        let (all, threads) = (Topology::HOST.caches(crowd), self.thread_count());
        HostCaches { shared_bytes: all.shared_bytes / crowd.len().max(threads) * threads, ..all }
    }

    /// Its part of each memory node.
    pub(super) fn by_memory_node(&self) -> Vec<Self> {
        let own = if self.cores.is_empty() { cores::allowed() } else { self.cores.clone() };
        let part = |(node, mut cores): (usize, Vec<usize>)| {
            // A quota may allow fewer threads than there are cores.
            let threads = self.threads.unwrap_or((self.thread_count() * cores.len() / own.len().max(1)).max(1));
            cores.truncate(threads);
            Self { threads: Some(threads), cores, node: Some(node), ..self.clone() }
        };
        Topology::HOST.by_memory_node(&own).into_iter().map(part).collect()
    }

    /// The threads that would work in the place of one GPU. It is the same for all ranks of a machine, so they choose alike.
    pub(super) fn threads_per_gpu(&self, gpus: usize) -> usize {
        let (ranks, cores) = (self.local_ranks.max(1), self.crowd.as_ref().map_or_else(cores::usable, Vec::len));
        self.threads.map_or(cores, |threads| cores.min(threads.saturating_mul(ranks))).div_ceil(gpus.clamp(1, ranks))
    }
}

#[test]
fn ranks_with_one_mask_get_equal_parts_of_it() {
    // No machine has these cores, so their order is that of their numbers.
    let own = |masks: &[std::ops::Range<usize>]| -> Vec<Vec<usize>> {
        let masks = Vec::from_iter(masks.iter().map(|mask| Vec::from_iter(90_000 + mask.start..90_000 + mask.end)));
        let own = |local_rank| Allotment::among(&masks, local_rank).cores.iter().map(|core| core - 90_000).collect();
        (0..masks.len()).map(own).collect()
    };
    assert_eq!(own(&[0..4, 4..8, 0..4, 8..9]), [vec![0, 1], vec![4, 5, 6, 7], vec![2, 3], vec![8]]);
    assert_eq!(own(&[0..8, 0..8, 0..8]), [[0, 1], [2, 3], [5, 6]]);
    assert_eq!(own(&[0..2, 0..2, 0..2]), [[0; 0]; 3]);
}
