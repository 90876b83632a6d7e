//! Whether a simulation fits, before anything is allocated.

use crate::device::Memory;
use crate::{Device, Error, Ranks, Result};

/// `needs` has the words in each buffer of each of this rank's blocks. All blocks that draw on one memory count
/// against it together, whichever of a machine's ranks they belong to. Collective.
pub(super) fn require_memory(ranks: &Ranks, needs: &[(&Device, Vec<u128>)]) -> Result<()> {
    let memories: Vec<Memory> = ranks.agree(needs.iter().map(|(device, _)| device.memory()).collect())?;
    let bytes = |words: &[u128]| 8 * words.iter().sum::<u128>();
    let pooled = needs
        .iter()
        .zip(&memories)
        .filter_map(|((_, words), memory)| Some([memory.pool?, u64::try_from(bytes(words)).unwrap_or(u64::MAX)]));
    let (mut claims, own) = ranks.gather_on_machine(&pooled.flatten().collect::<Vec<u64>>());
    claims.remove(own);
    let others: Vec<&[u64]> = claims.iter().flat_map(|claims| claims.chunks(2)).collect();

    let check = |((device, words), memory): (&(&Device, Vec<u128>), &Memory)| {
        let is_shared = |other: &Device, its: &Memory| {
            other.name() == device.name() || its.pool.is_some() && its.pool == memory.pool
        };
        let here = needs
            .iter()
            .zip(&memories)
            .filter(|((other, _), its)| is_shared(other, its))
            .map(|((_, words), _)| bytes(words));
        let there = others.iter().filter(|claim| Some(claim[0]) == memory.pool).map(|claim| u128::from(claim[1]));
        let (all, largest) = (here.chain(there).sum::<u128>(), 8 * words.iter().copied().max().unwrap_or(0));
        let (device, needed, free) = if all > memory.free_bytes.into() {
            (device.name().to_owned(), all, memory.free_bytes)
        } else if largest > memory.largest_buffer_bytes.into() {
            (format!("a single buffer of {}", device.name()), largest, memory.largest_buffer_bytes)
        } else {
            return Ok(());
        };
        Err(Error::OutOfMemory { device, needed, free })
    };
    ranks.agree(needs.iter().zip(&memories).try_for_each(check))
}
