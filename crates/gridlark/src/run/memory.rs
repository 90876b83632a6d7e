//! Whether a simulation fits, before anything is allocated.

use crate::device::Memory;
use crate::host::Combine;
use crate::{Device, Error, Ranks, Result};

/// `needs` has the words in each buffer of each of this rank's blocks. All blocks that draw on one memory count
/// against it together, whichever of a machine's ranks they belong to. Collective.
pub(super) fn require_memory(ranks: &Ranks, needs: &[(&Device, Vec<u128>)]) -> Result<()> {
    let bytes = needs.iter().map(|(device, words)| (*device, 8 * words.iter().sum::<u128>()));
    let totals = totals(ranks, &Vec::from_iter(bytes))?;
    let check = |((device, words), (all, memory)): (&(&Device, Vec<u128>), (u128, Memory))| {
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
    ranks.agree(needs.iter().zip(totals).try_for_each(check))
}

/// The free bytes for each cell, in the memory of any rank where they are fewest. `blocks` has the device and the cells
/// of each of this rank's blocks. Collective.
pub(super) fn free_bytes_per_cell(ranks: &Ranks, blocks: &[(&Device, u128)]) -> Result<f64> {
    let crowding = totals(ranks, blocks)?.into_iter().map(|(cells, memory)| cells as f64 / memory.free_bytes as f64);
    // Numbers that are not negative have the order of their bits.
    let mut worst = [crowding.fold(0.0, f64::max).to_bits()];
    ranks.all_reduce(&mut worst, Combine::Max);
    Ok(1.0 / f64::from_bits(worst[0]))
}

/// For each of this rank's `claims`, the sum of all claims on the same memory, and that memory. Collective.
fn totals(ranks: &Ranks, claims: &[(&Device, u128)]) -> Result<Vec<(u128, Memory)>> {
    let memories: Vec<Memory> = ranks.agree(claims.iter().map(|(device, _)| device.memory()).collect())?;
    let own = || claims.iter().zip(&memories);
    let pooled =
        own().filter_map(|(&(_, amount), memory)| Some([memory.pool?, u64::try_from(amount).unwrap_or(u64::MAX)]));
    let (mut of_ranks, rank) = ranks.gather_on_machine(&pooled.flatten().collect::<Vec<u64>>());
    of_ranks.remove(rank);
    let others: Vec<&[u64]> = of_ranks.iter().flat_map(|claims| claims.chunks(2)).collect();

    let total = |((device, _), memory): (&(&Device, u128), &Memory)| {
        let is_shared = |other: &Device, its: &Memory| {
            other.name() == device.name() || its.pool.is_some() && its.pool == memory.pool
        };
        let here = own().filter(|((other, _), its)| is_shared(other, its)).map(|(&(_, amount), _)| amount);
        let there = others.iter().filter(|claim| Some(claim[0]) == memory.pool).map(|claim| u128::from(claim[1]));
        (here.chain(there).sum(), *memory)
    };
    Ok(own().map(total).collect())
}
