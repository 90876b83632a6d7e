//! A hash of the state that is a sum over its points, so that they can be visited in any order.
//!
//! Checkpoints hold these hashes, so they can never change. Devices hash their own fields, with a kernel that does what
//! [`checksum`] does.

use crate::graph::Word;

/// What `words` add to the digest. `start` is the first one's position in the whole state, x fastest.
pub(super) fn checksum(name: &str, start: usize, words: impl Iterator<Item = Word>) -> u64 {
    let key = key_of(name, start);
    (0..).zip(words).fold(0, |sum, (index, word)| sum.wrapping_add(scramble(scramble(key.wrapping_add(index)) ^ word)))
}

/// The key of one point of a state.
pub(super) fn key_of(name: &str, position: usize) -> u64 {
    hash_text(name).wrapping_add(position as u64)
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
