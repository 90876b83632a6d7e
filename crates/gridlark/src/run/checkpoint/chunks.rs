//! Which rank takes which part of an array to or from the file.
//!
//! Each takes one unbroken run of the file's pages, a chunk at a time, so the file system sees long writes however the
//! grid is cut. Ranks and their blocks are in the same order as the array, so a run lies in or beside the rank's own
//! blocks. The first rank also takes the array's last page.

use std::iter;
use std::ops::Range;

use crate::{Quantity, Ranks};

/// Long enough for a parallel file system, and short enough to stay in the cache while it is hashed and copied.
const MAX_POINTS: usize = 1 << 18;

/// A box whose points follow each other in the array.
#[derive(Clone, Debug, Default)]
pub(super) struct Chunk {
    pub ranges: Vec<Range<usize>>,
    /// The position of its first point.
    pub start: usize,
    /// Those of its bytes that this rank writes, counted from its first point. A value may lie across the end of a page,
    /// and every rank has a scalar, so there can be others.
    pub own_bytes: Range<usize>,
}

impl Chunk {
    pub fn points(&self) -> usize {
        self.ranges.iter().map(Range::len).product()
    }

    /// Of its `values`, those that this rank counts in sums, which are those whose first byte it writes. The position of
    /// the first comes before them.
    pub fn counted<'a, T>(&self, values: &'a [T], width: usize) -> (usize, &'a [T]) {
        let [first, end] = [self.own_bytes.start, self.own_bytes.end].map(|byte| byte.div_ceil(width));
        (self.start + first, &values[first..end])
    }
}

/// This rank's chunks of an array that begins at byte `offset` of the file. All ranks get as many, since moving one is
/// collective, so the last may be empty. Collective.
pub(super) fn chunks(quantity: &Quantity, offset: u64, ranks: &Ranks) -> Vec<Chunk> {
    let width = quantity.width();
    let shape: Vec<usize> = quantity.dimensions.iter().map(|dimension| dimension.length).collect();
    if shape.is_empty() {
        return vec![Chunk { own_bytes: 0..if ranks.is_first() { width } else { 0 }, ..Chunk::default() }];
    }
    let parts = ranks.bytes_to_write()(offset..offset + (quantity.points() * width) as u64);
    let chunks_of = |part: Range<u64>| {
        let [low, high] = [part.start, part.end].map(|byte| (byte - offset) as usize);
        cut(&shape, low / width..high.div_ceil(width), MAX_POINTS).into_iter().map(move |chunk| {
            let (first, length) = (chunk.start * width, chunk.points() * width);
            Chunk { own_bytes: low.saturating_sub(first)..length.min(high - first), ..chunk }
        })
    };
    let mut chunks: Vec<Chunk> = parts.into_iter().filter(|part| !part.is_empty()).flat_map(chunks_of).collect();
    let [most] = ranks.greatest([chunks.len() as u64]);
    chunks.resize(most as usize, Chunk { ranges: vec![0..0; shape.len()], ..Chunk::default() });
    chunks
}

fn cut(shape: &[usize], mut run: Range<usize>, max_points: usize) -> Vec<Chunk> {
    let next = || {
        let chunk = (!run.is_empty()).then(|| longest_chunk(shape, run.start, run.len().min(max_points)))?;
        run.start += chunk.points();
        Some(chunk)
    };
    iter::from_fn(next).collect()
}

/// A chunk grows along an axis only if it spans all the faster ones.
fn longest_chunk(shape: &[usize], start: usize, max_points: usize) -> Chunk {
    let (mut position, mut room) = (start, max_points);
    let ranges = shape.iter().map(|&length| {
        let low = position % length;
        let count = room.min(length - low);
        (position, room) = (position / length, if count == length { room / length } else { 1 });
        low..low + count
    });
    Chunk { ranges: ranges.collect(), start, ..Chunk::default() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chunks_hold_their_run_in_order() {
        let positions = |Chunk { ranges, .. }: Chunk| {
            let [xs, ys, zs] = <[_; 3]>::try_from(ranges).unwrap();
            let rows = zs.flat_map(move |z| ys.clone().map(move |y| 5 * (y + 3 * z)));
            rows.flat_map(move |row| xs.clone().map(move |x| row + x))
        };
        for (run, max_points) in (0..60).flat_map(|start| (1..70).map(move |most| (start..60 - start / 3, most))) {
            let chunks = cut(&[5, 3, 4], run.clone(), max_points);
            assert!(chunks.iter().all(|chunk| chunk.points() <= max_points));
            assert!(chunks.into_iter().flat_map(positions).eq(run.clone()), "{run:?} by {max_points}");
        }
        assert_eq!(cut(&[5, 3, 4], 0..60, 30).len(), 2);
    }
}
