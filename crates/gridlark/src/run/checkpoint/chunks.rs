//! Which rank takes which part of an array to or from the file, and how its values are stored there.
//!
//! Each takes one unbroken run of the file's pages, a chunk at a time, so the file system sees long writes however the
//! grid is cut. Ranks and their blocks are in the same order as the array, so a run lies in or beside the rank's own
//! blocks. The first rank also takes the array's last page.

use std::ops::Range;

use crate::Ranks;
use crate::graph::{Bounds, Domain, Type, Word};
use crate::run::Array;
use crate::run::transfer::contiguous_boxes;

/// Long enough for a parallel file system, and short enough to stay in the cache while it is hashed and copied.
const MAX_POINTS: usize = 1 << 18;

/// A box whose points follow each other in the array.
#[derive(Clone)]
pub(super) struct Chunk {
    pub bounds: Bounds,
    /// The position of its first point.
    pub start: usize,
    /// Those of its bytes that this rank writes, counted from its first point. A value may lie across the end of a page,
    /// and every rank has a scalar, so there can be others.
    pub own_bytes: Range<usize>,
}

impl Chunk {
    /// Of its `words`, those that this rank counts in sums, which are those whose first byte it writes. The position of
    /// the first comes before them.
    pub fn counted<'a>(&self, words: &'a [Word], width: usize) -> (usize, &'a [Word]) {
        let [first, end] = [self.own_bytes.start, self.own_bytes.end].map(|byte| byte.div_ceil(width));
        (self.start + first, &words[first..end])
    }
}

/// This rank's chunks of an array that begins at byte `offset` of the file. All ranks get as many, since moving one is
/// collective, so the last may be empty. Collective.
pub(super) fn chunks(Array { ty, domain, extent, .. }: Array, offset: u64, ranks: &Ranks) -> Vec<Chunk> {
    let ((_, width), mut chunks) = (encoding(ty), Vec::new());
    if domain == Domain::SCALAR {
        return vec![Chunk { bounds: extent, start: 0, own_bytes: 0..if ranks.is_first() { width } else { 0 } }];
    }
    let parts = ranks.bytes_to_write()(offset..offset + (extent.count() * width) as u64);
    for part in parts.into_iter().filter(|part| !part.is_empty()) {
        let [low, high] = [part.start, part.end].map(|byte| (byte - offset) as usize);
        for bounds in contiguous_boxes(extent, low / width..high.div_ceil(width), MAX_POINTS) {
            let start = extent.position(bounds.low);
            let own_bytes = low.saturating_sub(start * width)..(bounds.count() * width).min(high - start * width);
            chunks.push(Chunk { bounds, start, own_bytes });
        }
    }
    let [most] = ranks.greatest([chunks.len() as u64]);
    chunks.resize(most as usize, Chunk { bounds: Bounds::EMPTY, start: 0, own_bytes: 0..0 });
    chunks
}

/// What a header calls a type, and the bytes of one value.
pub(super) fn encoding(ty: Type) -> (&'static str, usize) {
    match ty {
        Type::F64 => ("f64", 8),
        Type::F32 => ("f32", 4),
        Type::Int => ("i64", 8),
        Type::I32 => ("i32", 4),
        Type::U16 => ("u16", 2),
        Type::U8 => ("u8", 1),
        Type::Bool => ("bool", 1),
    }
}

/// A file is little-endian on every machine.
pub(super) fn swap_if_big_endian(bytes: &mut [u8], width: usize) {
    if cfg!(target_endian = "big") {
        bytes.chunks_mut(width).for_each(<[u8]>::reverse);
    }
}
