//! Which rank takes which part of an array to or from the file.
//!
//! Each takes one unbroken run of it, a piece at a time, so the file system sees long writes however the grid is cut.
//! Ranks and their blocks are in the same order as the array, so a run lies in or beside the rank's own blocks.

use std::iter;
use std::ops::Range;

use crate::{Quantity, Ranks};

/// Long enough for a parallel file system, and short enough to stay in the cache while it is hashed and copied.
const MAX_POINTS: usize = 1 << 18;

/// A box whose points follow each other in the array.
#[derive(Clone, Debug)]
pub(super) struct Piece {
    pub ranges: Vec<Range<usize>>,
    /// The position of its first point.
    pub start: usize,
    /// Every rank has a scalar, but only one answers for it.
    pub is_own: bool,
}

impl Piece {
    pub fn points(&self) -> usize {
        self.ranges.iter().map(Range::len).product()
    }
}

/// This rank's pieces. All ranks get as many, since moving one is collective, so the last may be empty. Collective.
pub(super) fn pieces(quantity: &Quantity, ranks: &Ranks) -> Vec<Piece> {
    let shape: Vec<usize> = quantity.dimensions.iter().map(|dimension| dimension.length).collect();
    if shape.is_empty() {
        return vec![Piece { ranges: Vec::new(), start: 0, is_own: ranks.is_first() }];
    }
    let points: usize = shape.iter().product();
    let end_of = |rank: usize| (rank * points.div_ceil(ranks.count())).min(points);
    let mut pieces = cut(&shape, end_of(ranks.rank())..end_of(ranks.rank() + 1), MAX_POINTS);
    let [most] = ranks.greatest([pieces.len() as u64]);
    pieces.resize(most as usize, Piece { ranges: vec![0..0; shape.len()], start: 0, is_own: true });
    pieces
}

fn cut(shape: &[usize], mut run: Range<usize>, max_points: usize) -> Vec<Piece> {
    let next = || {
        let piece = (!run.is_empty()).then(|| longest_piece(shape, run.start, run.len().min(max_points)))?;
        run.start += piece.points();
        Some(piece)
    };
    iter::from_fn(next).collect()
}

/// A piece grows along an axis only if it spans all the faster ones.
fn longest_piece(shape: &[usize], start: usize, max_points: usize) -> Piece {
    let (mut position, mut room) = (start, max_points);
    let ranges = shape.iter().map(|&length| {
        let low = position % length;
        let count = room.min(length - low);
        (position, room) = (position / length, if count == length { room / length } else { 1 });
        low..low + count
    });
    Piece { ranges: ranges.collect(), start, is_own: true }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_hold_their_run_in_order() {
        let positions = |Piece { ranges, .. }: Piece| {
            let [xs, ys, zs] = <[_; 3]>::try_from(ranges).unwrap();
            let rows = zs.flat_map(move |z| ys.clone().map(move |y| 5 * (y + 3 * z)));
            rows.flat_map(move |row| xs.clone().map(move |x| row + x))
        };
        for (run, max_points) in (0..60).flat_map(|start| (1..70).map(move |most| (start..60 - start / 3, most))) {
            let pieces = cut(&[5, 3, 4], run.clone(), max_points);
            assert!(pieces.iter().all(|piece| piece.points() <= max_points));
            assert!(pieces.into_iter().flat_map(positions).eq(run.clone()), "{run:?} by {max_points}");
        }
        assert_eq!(cut(&[5, 3, 4], 0..60, 30).len(), 2);
    }
}
