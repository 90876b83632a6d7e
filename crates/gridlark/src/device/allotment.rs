//! What a process has of its machine, which it may share with other ranks.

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
