//! Keeps the chunks of a NetCDF-4 variable that a part has needed, so that the next part need not inflate them again.
//!
//! A chunk is inflated whole, and may reach far beyond a part. Chunks that each hold one layer of every column even make
//! the first part need them all. So what does not fit a little memory is kept in a temporary file.

use std::collections::HashMap;
use std::env;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;

use tempfile::SpooledTempFile;

use crate::parallel::map_large_in_order;

/// For each variable. Any more goes to a file.
const MEMORY_BYTES: usize = 1 << 24;
/// Small chunks are joined into a tile whose number of values lies within these.
const TILE_VALUES: [usize; 2] = [1 << 14, 1 << 22];
/// The library walks the list of all chunks to load a tile. With so many values for each, that takes little of the time.
const VALUES_FOR_EACH_CHUNK: usize = 32;
/// Values go to and from the store this many at a time.
const BATCH: usize = 1 << 14;
const VALUE_BYTES: usize = size_of::<f64>();

/// A range along each dimension, the slowest first.
type Region = Vec<Range<usize>>;

/// A tile is a box of whole chunks. Along a dimension that is only ever read at one index, it has just that index.
pub struct Tiles {
    lengths: Vec<usize>,
    chunk: Vec<usize>,
    /// For each dimension, the one index that has been read, until there is another.
    only_index: Vec<Option<usize>>,
    tile: Vec<usize>,
    store: SpooledTempFile,
    /// Which slot of the store holds each tile. A slot has room for any.
    slots: HashMap<Region, usize>,
}

impl Tiles {
    /// For a variable with these `lengths` and this shape of `chunk`, of which `first` is the first part to be read.
    pub fn new(lengths: Vec<usize>, chunk: Vec<usize>, first: &[Range<usize>]) -> Self {
        let only_index = first.iter().map(|range| Some(range.start)).collect();
        let store = SpooledTempFile::new(MEMORY_BYTES);
        Self { lengths, chunk, only_index, tile: Vec::new(), store, slots: HashMap::new() }
    }

    /// The values of a `part` that is not empty. `load` gives those of a tile.
    pub fn read(
        &mut self,
        part: &[Range<usize>],
        load: impl Fn(&[Range<usize>]) -> io::Result<Vec<f64>> + Sync,
    ) -> io::Result<Vec<f64>> {
        self.fit_tile(part);
        self.slots.retain(|tile, _| count(&overlap(tile, part)) > 0);
        let (kept, missing): (Vec<_>, Vec<_>) = self.tiles_of(part).partition(|tile| self.slots.contains_key(tile));
        let mut values = vec![0.0; count(part)];
        for tile in &kept {
            self.fetch(tile, part, &mut values).map_err(without_room)?;
        }

        let mut is_taken = vec![false; kept.len() + missing.len()];
        self.slots.values().for_each(|&slot| is_taken.get_mut(slot).into_iter().for_each(|taken| *taken = true));
        let mut free = (0..).filter(|&slot| !is_taken[slot]);
        // A chunk is in memory about twice while it is unpacked, beside the tile.
        let job_bytes = (self.chunk.iter().product::<usize>() + self.tile_values()) * VALUE_BYTES;
        let load = |tile: Region| load(&tile).map(|loaded| (tile, loaded));
        map_large_in_order(job_bytes, missing, load, |outcome| {
            let (tile, loaded) = outcome?;
            let wanted = overlap(&tile, part);
            let mut places = Places::new(&wanted, part);
            runs(&wanted, &tile).for_each(|run| places.fill(&mut values, loaded[run].iter().copied()));
            if wanted != tile {
                let slot = free.next().expect("each tile can have a slot");
                self.keep(slot, &loaded).map_err(without_room)?;
                self.slots.insert(tile, slot);
            }
            io::Result::Ok(())
        })?;
        Ok(values)
    }

    /// Tiles of another shape are of no more use.
    fn fit_tile(&mut self, part: &[Range<usize>]) {
        let (mut tile, mut values) = (vec![1; part.len()], 1);
        for (axis, range) in part.iter().enumerate() {
            self.only_index[axis].take_if(|&mut index| *range != (index..index + 1));
            if self.only_index[axis].is_none() {
                tile[axis] = self.chunk[axis].min(self.lengths[axis]);
                values *= tile[axis];
            }
        }
        let chunks = self.lengths.iter().zip(&self.chunk).map(|(length, side)| length.div_ceil(*side));
        let wanted = chunks.fold(VALUES_FOR_EACH_CHUNK, usize::saturating_mul).clamp(TILE_VALUES[0], TILE_VALUES[1]);
        for axis in (0..part.len()).rev().filter(|&axis| self.only_index[axis].is_none()) {
            let others = values / tile[axis];
            tile[axis] = (tile[axis] * (wanted / values).max(1)).min(self.lengths[axis]);
            values = others * tile[axis];
        }
        if tile != self.tile {
            self.slots.clear();
            self.tile = tile;
        }
    }

    fn tile_values(&self) -> usize {
        self.tile.iter().product()
    }

    /// Those that `part` touches.
    fn tiles_of(&self, part: &[Range<usize>]) -> impl Iterator<Item = Region> {
        let numbers: Region =
            part.iter().zip(&self.tile).map(|(it, side)| it.start / side..it.end.div_ceil(*side)).collect();
        (0..count(&numbers)).map(move |mut rest| {
            let mut tile = numbers.clone();
            for (axis, range) in tile.iter_mut().enumerate().rev() {
                let start = (range.start + rest % range.len()) * self.tile[axis];
                rest /= range.len();
                *range = start..self.lengths[axis].min(start + self.tile[axis]);
            }
            tile
        })
    }

    fn seek(&mut self, slot: usize, value: usize) -> io::Result<u64> {
        self.store.seek(SeekFrom::Start(((slot * self.tile_values() + value) * VALUE_BYTES) as u64))
    }

    fn keep(&mut self, slot: usize, values: &[f64]) -> io::Result<()> {
        self.seek(slot, 0)?;
        values.chunks(BATCH).try_for_each(|batch| {
            self.store.write_all(Vec::from_iter(batch.iter().map(|value| value.to_ne_bytes())).as_flattened())
        })
    }

    /// Copies what a kept `tile` has of `part` to its `values`.
    fn fetch(&mut self, tile: &Region, part: &[Range<usize>], values: &mut [f64]) -> io::Result<()> {
        let (wanted, slot) = (overlap(tile, part), self.slots[tile]);
        let end = runs(&wanted, tile).last().map_or(0, |run| run.end);
        let (mut places, mut held, mut batch) = (Places::new(&wanted, part), 0..0, Vec::new());
        for mut run in runs(&wanted, tile) {
            while !run.is_empty() {
                // One read serves many short runs.
                if !held.contains(&run.start) {
                    held = run.start..end.min(run.start + run.len().clamp(BATCH / 32, BATCH));
                    batch.resize(held.len(), [0; VALUE_BYTES]);
                    self.seek(slot, held.start)?;
                    self.store.read_exact(batch.as_flattened_mut())?;
                }
                let found = &batch[run.start - held.start..run.end.min(held.end) - held.start];
                places.fill(values, found.iter().map(|&bytes| f64::from_ne_bytes(bytes)));
                run.start += found.len();
            }
        }
        Ok(())
    }
}

/// The places of a region's values in a larger array, which are filled in order.
struct Places {
    runs: Runs,
    run: Range<usize>,
}

impl Places {
    fn new(inner: &[Range<usize>], outer: &[Range<usize>]) -> Self {
        Self { runs: runs(inner, outer), run: 0..0 }
    }

    fn fill(&mut self, array: &mut [f64], mut values: impl ExactSizeIterator<Item = f64>) {
        while values.len() > 0 {
            if self.run.is_empty() {
                self.run = self.runs.next().expect("each value has a place");
            }
            let places = &mut array[self.run.start..self.run.end.min(self.run.start + values.len())];
            self.run.start += places.len();
            places.iter_mut().zip(&mut values).for_each(|(place, value)| *place = value);
        }
    }
}

/// The stretches that a region takes up in the array of a larger one.
struct Runs {
    next: Option<Range<usize>>,
    /// For each dimension along which the runs lie, the fastest first: the index, the length and the stride.
    counters: Vec<[usize; 3]>,
}

fn runs(inner: &[Range<usize>], outer: &[Range<usize>]) -> Runs {
    let (mut start, mut length, mut stride, mut counters) = (0, 1, 1, Vec::new());
    for (inner, outer) in inner.iter().zip(outer).rev() {
        start += (inner.start - outer.start) * stride;
        // A run goes on for as long as the faster dimensions are whole.
        if length == stride {
            length *= inner.len()
        } else {
            counters.push([0, inner.len(), stride])
        }
        stride *= outer.len();
    }
    Runs { next: Some(start..start + length), counters }
}

impl Iterator for Runs {
    type Item = Range<usize>;

    fn next(&mut self) -> Option<Range<usize>> {
        let run = self.next.take()?;
        let mut start = run.start;
        for [index, length, stride] in &mut self.counters {
            if *index + 1 < *length {
                (*index, self.next) = (*index + 1, Some(start + *stride..start + *stride + run.len()));
                break;
            }
            (start, *index) = (start - *index * *stride, 0);
        }
        Some(run)
    }
}

fn count(region: &[Range<usize>]) -> usize {
    region.iter().map(Range::len).product()
}

fn overlap(one: &[Range<usize>], other: &[Range<usize>]) -> Region {
    one.iter().zip(other).map(|(one, other)| one.start.max(other.start)..one.end.min(other.end)).collect()
}

fn without_room(cause: io::Error) -> io::Error {
    let folder = env::temp_dir();
    let advice = "set TMPDIR to another folder, or save the file with smaller chunks";
    io::Error::new(cause.kind(), format!("its chunks cannot be unpacked into {}: {cause}; {advice}", folder.display()))
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;

    const LENGTHS: [usize; 3] = [3, 2000, 20];

    /// Each value is its own place in the variable.
    fn values_of(region: &[Range<usize>]) -> Vec<f64> {
        let row = |[z, y]: [usize; 2]| region[2].clone().map(move |x| ((z * LENGTHS[1] + y) * LENGTHS[2] + x) as f64);
        region[0].clone().flat_map(|z| region[1].clone().map(move |y| [z, y])).flat_map(row).collect()
    }

    fn tiles(chunk: [usize; 3], first: &[Range<usize>], memory: usize) -> Tiles {
        Tiles { store: SpooledTempFile::new(memory), ..Tiles::new(LENGTHS.into(), chunk.into(), first) }
    }

    #[test]
    fn parts_in_order_load_each_value_once_for_any_chunks() {
        for chunk in [[1, 1, 1], [1, 1, 20], [3, 2000, 20], [1, 2000, 1], [2, 700, 7], [4, 5000, 9]] {
            let parts = Vec::from_iter((0..2000).step_by(300).map(|site| [1..2, site..(site + 300).min(2000), 0..20]));
            let (mut tiles, loaded) = (tiles(chunk, &parts[0], 200_000), AtomicUsize::new(0));
            let load = |tile: &[Range<usize>]| {
                assert!([1, 2].iter().all(|&axis| tile[axis].start.is_multiple_of(chunk[axis])), "{tile:?}");
                loaded.fetch_add(count(tile), Ordering::Relaxed);
                Ok(values_of(tile))
            };
            parts.iter().for_each(|part| assert_eq!(tiles.read(part, load).unwrap(), values_of(part), "{chunk:?}"));
            assert_eq!(loaded.into_inner(), 2000 * 20, "{chunk:?}");
        }
    }

    #[test]
    fn parts_in_any_order_are_right() {
        let mut random = fastrand::Rng::with_seed(1);
        for memory in [0, MEMORY_BYTES].repeat(4) {
            let mut tiles = tiles(LENGTHS.map(|length| random.usize(1..=length)), &[0..1, 0..1, 0..1], memory);
            for _ in 0..6 {
                let part = LENGTHS.map(|length| {
                    let start = random.usize(..length);
                    start..random.usize(start + 1..=length)
                });
                assert_eq!(tiles.read(&part, |tile| Ok(values_of(tile))).unwrap(), values_of(&part));
            }
        }
    }
}
