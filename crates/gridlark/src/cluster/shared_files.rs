//! The rules that keep a file right when ranks on several machines use it, even on NFS.
//!
//! An NFS client widens each write to whole pages of its cache, so two machines must never write to one page. It also
//! remembers for up to a minute what each name in a folder stood for, so a name that another machine has moved or
//! replaced can lead to the old file.
//!
//! A shared file is opened for writing only. While it is open for reading, a server may promise a client that nobody else
//! changes it, and two mounts on one machine count as one client. The second would then keep a stale length.

use std::fs;
use std::hash::{BuildHasher, RandomState};
use std::ops::Range;
use std::path::Path;

use super::Ranks;

/// The largest page that Linux uses, on ARM and POWER. It is a multiple of all the smaller ones.
const PAGE_BYTES: u64 = 1 << 16;

impl Ranks {
    /// The parts that this rank writes of an array that takes up the bytes `array` of a file.
    ///
    /// Each rank gets a run of whole pages. The pages at the array's ends also hold headers or other arrays, so rank 0
    /// gets those, and must write whatever lies between the arrays. The second part is empty on every other rank.
    #[doc(hidden)]
    pub fn bytes_to_write(&self) -> impl Fn(Range<u64>) -> [Range<u64>; 2] + Send + Sync + use<> {
        let (rank, count) = (self.rank(), self.count());
        move |array| bytes_to_write(array, rank, count)
    }

    /// The parts of an array of `length` bytes that hold what this rank [writes](Self::bytes_to_write), wherever in a
    /// file the array may lie. They count from the array's start.
    #[doc(hidden)]
    pub fn bytes_to_hold(&self, length: u64) -> [Range<u64>; 2] {
        bytes_to_hold(length, self.rank(), self.count())
    }

    /// A random number that all ranks share, for the name of a file that no machine has seen before. Collective.
    #[doc(hidden)]
    pub fn unique_number(&self) -> u64 {
        self.greatest([if self.is_first() { RandomState::new().hash_one(()) } else { 0 }])[0]
    }

    /// Makes this machine see the folders that lead to `path` as they are on the server, and `path` too if it is a
    /// folder. Opening a folder does that.
    #[doc(hidden)]
    pub fn revalidate(path: &Path) {
        let path = Path::new(".").join(path);
        // If one cannot be opened, using the path says why.
        Vec::from_iter(path.ancestors()).into_iter().rev().for_each(|folder| drop(fs::read_dir(folder)));
    }
}

/// Where the share of `rank` would begin if all were equal.
fn even_cut(length: u64, rank: usize, count: usize) -> u64 {
    (u128::from(length) * rank as u128).div_ceil(count as u128) as u64
}

fn bytes_to_write(Range { start, end }: Range<u64>, rank: usize, count: usize) -> [Range<u64>; 2] {
    let last_page = if count == 1 { end } else { start.max(end - end % PAGE_BYTES) };
    let cut = |rank: usize| match rank {
        0 => start,
        _ => (start + even_cut(end - start, rank, count)).next_multiple_of(PAGE_BYTES).min(last_page),
    };
    [cut(rank)..cut(rank + 1), if rank == 0 { last_page..end } else { end..end }]
}

fn bytes_to_hold(length: u64, rank: usize, count: usize) -> [Range<u64>; 2] {
    let own = even_cut(length, rank, count)..(even_cut(length, rank + 1, count) + PAGE_BYTES).min(length);
    let last_page = if rank == 0 && own.end < length { length - PAGE_BYTES } else { length };
    [own, last_page..length]
}

#[test]
fn each_page_has_one_writer_which_holds_its_bytes() {
    let sizes = [0, 1, 8, 4099, PAGE_BYTES - 1, PAGE_BYTES, PAGE_BYTES + 3, 3 * PAGE_BYTES, 100 * PAGE_BYTES + 77];
    for (start, length) in sizes.into_iter().flat_map(|start| sizes.map(|length| (start, length))) {
        for count in [1, 2, 3, 7, 200] {
            let mut all = Vec::new();
            for rank in 0..count {
                let (parts, held) =
                    (bytes_to_write(start..start + length, rank, count), bytes_to_hold(length, rank, count));
                assert!(held[0].end - held[0].start <= length / count as u64 + 1 + PAGE_BYTES);
                for part in parts.into_iter().filter(|part| !part.is_empty()) {
                    assert!(rank == 0 || part.start % PAGE_BYTES == 0 && part.end % PAGE_BYTES == 0);
                    assert!(held.iter().any(|held| start + held.start <= part.start && part.end <= start + held.end));
                    all.push(part);
                }
            }
            all.sort_by_key(|part| part.start);
            let end = all.iter().try_fold(start, |end, part| (part.start == end).then_some(part.end));
            assert_eq!(end, Some(start + length), "{length} bytes from {start}, on {count} ranks");
        }
    }
}
