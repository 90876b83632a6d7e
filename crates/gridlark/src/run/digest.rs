//! A hash of the state that is a sum over its points, so that they can be visited in any order.
//!
//! Checkpoints hold these hashes, so they can never change.

use crate::graph::Word;

/// The key that sets one state's points apart from another's.
pub(super) fn name_key(name: &str) -> u64 {
    name.bytes().fold(0, |key, byte| scramble(key ^ u64::from(byte)))
}

/// `position` counts through the whole field, x fastest.
pub(super) fn point_hash(name_key: u64, position: u64, bits: Word) -> u64 {
    scramble(scramble(name_key.wrapping_add(position)) ^ bits)
}

/// One round of the SplitMix64 generator, which is a bijection.
fn scramble(word: u64) -> u64 {
    let word = word.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let word = (word ^ word >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let word = (word ^ word >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    word ^ word >> 31
}
