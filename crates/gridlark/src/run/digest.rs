//! A hash of the state that is a sum over its points, so that they can be visited in any order.
//!
//! Checkpoints hold these hashes, so they can never change.

use std::ops::Range;
use std::thread;

use super::parallel::in_parallel;
use crate::graph::{Type, Word};

/// So many points are worth starting a thread for.
const THREAD_POINTS: usize = 1 << 18;
/// Longer rows are cut, so that threads can share them.
const MAX_RUN_POINTS: usize = 1 << 12;

/// What `words` add to the digest. `start` is the first one's position in the whole state, x fastest.
pub(super) fn checksum(name: &str, start: usize, words: impl Iterator<Item = Word>) -> u64 {
    let key = name.bytes().fold(0, |key, byte| scramble(key ^ u64::from(byte))).wrapping_add(start as u64);
    (0..).zip(words).fold(0, |sum, (index, word)| sum.wrapping_add(scramble(scramble(key.wrapping_add(index)) ^ word)))
}

/// One round of the SplitMix64 generator, which is a bijection.
pub(super) fn scramble(word: u64) -> u64 {
    let word = word.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let word = (word ^ word >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let word = (word ^ word >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    word ^ word >> 31
}

/// A sum of [`checksum`]s. Hashing is slower than reading, so rows wait until every core can take some.
pub(super) struct Digest<'a> {
    cores: usize,
    words: Vec<Word>,
    /// The name and start of each range of `words`.
    runs: Vec<(&'a str, usize, Range<usize>)>,
    sum: u64,
}

impl<'a> Digest<'a> {
    pub fn new() -> Self {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        Self { cores, words: Vec::new(), runs: Vec::new(), sum: 0 }
    }

    pub fn add(&mut self, name: &'a str, ty: Type, start: usize, row: &[Word]) {
        for (start, run) in (start..).step_by(MAX_RUN_POINTS).zip(row.chunks(MAX_RUN_POINTS)) {
            self.runs.push((name, start, self.words.len()..self.words.len() + run.len()));
            self.words.extend(run.iter().map(|&word| ty.observable(word)));
            if self.words.len() >= self.cores * THREAD_POINTS {
                self.hash_waiting_rows();
            }
        }
    }

    pub fn finish(mut self) -> u64 {
        self.hash_waiting_rows();
        self.sum
    }

    fn hash_waiting_rows(&mut self) {
        let hash = |runs: &&[(&str, usize, Range<usize>)]| {
            let sums =
                runs.iter().map(|(name, start, at)| checksum(name, *start, self.words[at.clone()].iter().copied()));
            sums.fold(0, u64::wrapping_add)
        };
        let sums = match self.words.len() / THREAD_POINTS {
            0 | 1 => vec![hash(&&self.runs[..])],
            threads => in_parallel(&self.runs.chunks(self.runs.len().div_ceil(threads)).collect::<Vec<_>>(), hash),
        };
        self.sum = sums.into_iter().fold(self.sum, u64::wrapping_add);
        self.words.clear();
        self.runs.clear();
    }
}

#[test]
fn neither_rows_nor_cores_change_the_digest() {
    let words: Vec<Word> = (0..7 * THREAD_POINTS as u64 + 5).map(scramble).collect();
    let of_reals = checksum("b", 9, words.iter().map(|&word| Type::F64.observable(word)));
    let expected = checksum("a", 0, words.iter().copied()).wrapping_add(of_reals);
    for (cores, length) in [(1, 1000), (3, 7), (3, words.len()), (64, MAX_RUN_POINTS + 1)] {
        let mut digest = Digest { cores, ..Digest::new() };
        for (number, row) in words.chunks(length).enumerate() {
            digest.add("a", Type::Int, number * length, row);
            digest.add("b", Type::F64, 9 + number * length, row);
        }
        assert_eq!(digest.finish(), expected, "{cores} cores, rows of {length}");
    }
}
