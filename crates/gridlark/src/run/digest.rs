//! A hash of the state that is a sum over its points, so that they can be visited in any order.
//!
//! Checkpoints hold these hashes, so they can never change.

use super::arrays::contiguous_boxes;
use super::parallel::{core_count, in_parallel};
use super::{GlobalArrays, STAGING_POINTS};
use crate::Result;
use crate::graph::{Bounds, Word};
use crate::host::Combine;

/// So many points are worth starting a thread for.
const THREAD_POINTS: usize = 1 << 16;

/// Each block hashes the points that it owns, where they lie. Collective.
pub(super) fn digest(GlobalArrays { decomposition, engine }: &mut GlobalArrays) -> Result<u64> {
    let (cores, mut words, mut sum) = (core_count(), Vec::new(), [0_u64]);
    for (block, subdomain) in decomposition.local().map(|block| decomposition.blocks.subdomain(block)).enumerate() {
        for (name, array) in decomposition.routines.states().filter(|(_, it)| subdomain.is_first_owner(it.domain)) {
            let owned = subdomain.owned(array.domain);
            for part in contiguous_boxes(owned, 0..owned.count(), cores * STAGING_POINTS) {
                words.clear();
                let mut keep = |row: &[Word]| words.extend(row.iter().map(|&word| array.ty.observable(word)));
                engine.read(block, array, part, &mut keep)?;
                sum[0] = sum[0].wrapping_add(checksum_of_box(name, array.extent, part, &words, cores));
            }
        }
    }
    decomposition.ranks().all_reduce(&mut sum, Combine::Sum);
    Ok(sum[0])
}

/// Hashing is slower than reading, so the cores share the `words` of a box.
fn checksum_of_box(name: &str, extent: Bounds, bounds: Bounds, words: &[Word], cores: usize) -> u64 {
    let hash = |share: &Bounds| {
        let rows = share.rows().zip(words[bounds.position(share.low)..].chunks(share.length(0) as usize));
        rows.map(|(start, row)| checksum(name, extent.position(start), row.iter().copied())).fold(0, u64::wrapping_add)
    };
    let shares = contiguous_boxes(bounds, 0..words.len(), words.len().div_ceil(cores).max(THREAD_POINTS));
    in_parallel(&shares, hash).into_iter().fold(0, u64::wrapping_add)
}

/// What `words` add to the digest. `start` is the first one's position in the whole state, x fastest.
pub(super) fn checksum(name: &str, start: usize, words: impl Iterator<Item = Word>) -> u64 {
    let key = hash_text(name).wrapping_add(start as u64);
    (0..).zip(words).fold(0, |sum, (index, word)| sum.wrapping_add(scramble(scramble(key.wrapping_add(index)) ^ word)))
}

/// The standard library's hashers may change with any release of Rust.
pub(super) fn hash_text(text: &str) -> u64 {
    text.bytes().fold(0, |state, byte| scramble(state ^ u64::from(byte)))
}

/// One round of the SplitMix64 generator, which is a bijection.
fn scramble(word: u64) -> u64 {
    let word = word.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let word = (word ^ word >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let word = (word ^ word >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    word ^ word >> 31
}

#[test]
fn neither_rows_nor_cores_change_the_digest() {
    let words: Vec<Word> = (0..7 * 3 * 30_001).map(scramble).collect();
    for (cores, high) in [(1, [21, 30_001, 1]), (3, [7, 30_001, 3]), (3, [21 * 30_001, 1, 1]), (64, [30_001, 3, 7])] {
        let bounds = Bounds { low: [0; 3], high };
        assert_eq!(checksum_of_box("a", bounds, bounds, &words, cores), checksum("a", 0, words.iter().copied()));
    }
}
