//! Whether a simulation fits, before anything is allocated.

use itertools::{Itertools, izip};

use crate::device::Memory;
use crate::{Cluster, Device, Error, Result};

/// `needs` has the words in each buffer of each of this rank's blocks. All blocks that draw on one memory count
/// against it together, whichever of a machine's ranks they belong to. Collective.
pub(super) fn require_memory(cluster: &Cluster, needs: &[Vec<u128>]) -> Result<()> {
    let totals = totals(cluster, &needs.iter().map(|words| 8 * words.iter().sum::<u128>()).collect_vec())?;
    let check = |(device, words, (all, memory)): (&Device, &Vec<u128>, (u128, Memory))| {
        let largest = 8 * words.iter().copied().max().unwrap_or(0);
        let (device, needed, free) = if all > memory.free_bytes.into() {
            (device.name().to_owned(), all, memory.free_bytes)
        } else if largest > memory.largest_buffer_bytes.into() {
            (format!("a single buffer of {}", device.name()), largest, memory.largest_buffer_bytes)
        } else {
            return Ok(());
        };
        Err(Error::OutOfMemory { device, needed, free })
    };
    cluster.ranks().agree(izip!(cluster.devices(), needs, totals).try_for_each(check))
}

/// The free bytes for each cell, in the memory of any rank where they are fewest. This rank's blocks have so many
/// `cells`. Collective.
pub(super) fn free_bytes_per_cell(cluster: &Cluster, cells: &[u128]) -> Result<f64> {
    let crowding = totals(cluster, cells)?.into_iter().map(|(cells, memory)| cells as f64 / memory.free_bytes as f64);
    // Numbers that are not negative have the order of their bits.
    let [worst] = cluster.ranks().greatest([crowding.fold(0.0, f64::max).to_bits()]);
    Ok(1.0 / f64::from_bits(worst))
}

/// For the claim of each of this rank's devices, the sum of all claims on the same memory, and that memory. Collective.
fn totals(cluster: &Cluster, claims: &[u128]) -> Result<Vec<(u128, Memory)>> {
    let (ranks, devices) = (cluster.ranks(), &cluster.devices()[..claims.len()]);
    let memories: Vec<Memory> = ranks.agree(devices.iter().map(Device::memory).collect())?;
    let own = || izip!(devices, &memories, claims);

    // Ranks send each other pairs of words: a pool, and a claim on it.
    let pairs = own().filter_map(|(_, memory, &claim)| Some([memory.pool?, u64::try_from(claim).unwrap_or(u64::MAX)]));
    let (mut of_ranks, rank) = ranks.gather_on_machine(&pairs.flatten().collect_vec());
    of_ranks.remove(rank);
    let others: Vec<(u64, u64)> = of_ranks.into_iter().flatten().tuples().collect();

    let total = |(device, memory, _): (&Device, &Memory, _)| {
        let is_pooled = |pool: Option<u64>| pool.is_some() && pool == memory.pool;
        let here = own().filter(|(other, its, _)| other.name() == device.name() || is_pooled(its.pool));
        let here: u128 = here.map(|(_, _, &claim)| claim).sum();
        let there = others.iter().filter(|(pool, _)| is_pooled(Some(*pool)));
        (here + there.map(|&(_, claim)| u128::from(claim)).sum::<u128>(), *memory)
    };
    Ok(own().map(total).collect())
}
