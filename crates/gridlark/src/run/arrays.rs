//! A simulation's values as whole arrays with global indices. Points go straight from the block that owns them to the
//! rank that asks.

use std::array::from_fn;
use std::iter;
use std::ops::Range;
use std::sync::Arc;

use super::{Array, Decomposition, Engine, STAGING_POINTS};
use crate::Result;
use crate::graph::{Bounds, Word};

pub(super) struct GlobalArrays {
    pub decomposition: Arc<Decomposition>,
    /// It holds this rank's blocks.
    pub engine: Box<dyn Engine>,
}

impl GlobalArrays {
    /// The points that this rank's blocks own.
    pub fn own_box(&self, array: Array) -> Bounds {
        self.decomposition.blocks.subdomain_of_rank(self.decomposition.ranks().rank()).owned(array.domain)
    }

    /// The points of `wanted`, x fastest. Collective.
    pub fn fetch(&mut self, array: Array, wanted: Bounds) -> Result<Vec<Word>> {
        let mut words = vec![0; wanted.count()];
        self.read(array, wanted, &mut words, |word| word).map(|()| words)
    }

    /// Fills `values` with what `convert` makes of each point of `wanted`. Collective.
    pub fn read<T>(
        &mut self,
        array: Array,
        wanted: Bounds,
        values: &mut [T],
        convert: impl Fn(Word) -> T,
    ) -> Result<()> {
        let (blocks, ranks) = (&self.decomposition.blocks, self.decomposition.ranks());
        let mut place = |start, row: &[Word]| {
            values[wanted.position(start)..].iter_mut().zip(row).for_each(|(value, &word)| *value = convert(word));
        };
        let is_split = blocks.subdomain(0).split_among(array.domain.axes()).next().is_some();
        let requests = if is_split { self.gather(wanted) } else { vec![(ranks.rank(), wanted)] };
        let (mut outgoing, mut incoming, mut awaited) = (Vec::new(), Vec::new(), Vec::new());
        for (rank, request) in requests {
            for holding in blocks.owners(blocks.of_rank(rank).start, array.domain, request) {
                let (bounds, mut starts) = (holding.bounds, holding.bounds.rows());
                match (self.decomposition.own(holding.block), rank == ranks.rank()) {
                    (Some(block), true) => {
                        self.engine
                            .read(block, array, bounds, &mut |row| place(starts.next().unwrap_or_default(), row))?;
                    }
                    (Some(block), false) => {
                        let mut words = Vec::with_capacity(bounds.count());
                        self.engine.read(block, array, bounds, &mut |row| words.extend_from_slice(row))?;
                        outgoing.push((rank, words));
                    }
                    (None, true) => {
                        incoming.push((blocks.rank_of(holding.block), vec![0; bounds.count()]));
                        awaited.push(bounds);
                    }
                    (None, false) => {}
                }
            }
        }
        if is_split {
            ranks.trade(&outgoing, &mut incoming);
        }
        for (bounds, (_, words)) in awaited.into_iter().zip(incoming) {
            bounds.rows().zip(words.chunks(bounds.length(0) as usize)).for_each(|(start, row)| place(start, row));
        }
        Ok(())
    }

    /// A rank is sent no points that it gives itself. Collective.
    pub fn write(&mut self, array: Array, given: Bounds, words: &[Word]) -> Result<()> {
        let (blocks, ranks, offers) = (&self.decomposition.blocks, self.decomposition.ranks(), self.gather(given));
        self.engine.outdate();
        let cut = |bounds: Bounds| -> Vec<Word> {
            bounds.rows().flat_map(|row| &words[given.position(row)..][..bounds.length(0) as usize]).copied().collect()
        };
        let (mut outgoing, mut incoming, mut awaited) = (Vec::new(), Vec::new(), Vec::new());
        for holding in blocks.all_owners(array.domain, given) {
            let (rank, bounds) = (blocks.rank_of(holding.block), holding.bounds);
            match self.decomposition.own(holding.block) {
                Some(block) if bounds == given => self.engine.write(block, array, bounds, words)?,
                Some(block) => self.engine.write(block, array, bounds, &cut(bounds))?,
                None if offers[rank].1.holds(bounds) => {}
                None => outgoing.push((rank, cut(bounds))),
            }
        }
        for (rank, offer) in offers {
            for (own, block) in self.decomposition.local().enumerate() {
                let bounds = offer.overlap(blocks.subdomain(block).owned(array.domain));
                if !bounds.is_empty() && !given.holds(bounds) {
                    incoming.push((rank, vec![0; bounds.count()]));
                    awaited.push((own, bounds));
                }
            }
        }
        ranks.trade(&outgoing, &mut incoming);
        let mut arrived = awaited.into_iter().zip(incoming);
        arrived.try_for_each(|((block, bounds), (_, words))| self.engine.write(block, array, bounds, &words))
    }

    /// Copies an array to the same ranks' `other` blocks, a few megabytes at a time. Collective.
    pub fn copy(&mut self, array: Array, other: &mut Self) -> Result<()> {
        let mut slabs: Vec<Bounds> = other.own_box(array).slabs(STAGING_POINTS).collect();
        slabs.resize(self.decomposition.ranks().greatest([slabs.len() as u64])[0] as usize, Bounds::EMPTY);
        slabs.into_iter().try_for_each(|slab| other.write(array, slab, &self.fetch(array, slab)?))
    }

    /// Each rank, with its box.
    fn gather(&self, own: Bounds) -> Vec<(usize, Bounds)> {
        let ends = [own.low, own.high].map(|end| end.map(i64::cast_unsigned));
        let end = |words: &[Word]| from_fn(|axis| words[axis].cast_signed());
        let all = self.decomposition.ranks().gather_words(ends.as_flattened());
        all.chunks(6).map(|ends| Bounds { low: end(ends), high: end(&ends[3..]) }).enumerate().collect()
    }
}

/// Cuts some `positions` among the points of `bounds` into boxes whose points follow each other. So a box grows along an
/// axis only if it spans all the faster ones.
pub(super) fn contiguous_boxes(bounds: Bounds, mut positions: Range<usize>, max_points: usize) -> Vec<Bounds> {
    let next = || {
        let low = bounds.point(positions.clone().next()?);
        let mut room = positions.len().min(max_points) as i64;
        let high = from_fn(|axis| {
            let length = room.min(bounds.high[axis] - low[axis]);
            room = if length == bounds.length(axis) { room / length } else { 1 };
            low[axis] + length
        });
        positions.start += Bounds { low, high }.count();
        Some(Bounds { low, high })
    };
    iter::from_fn(next).collect()
}

#[test]
fn contiguous_boxes_hold_their_positions_in_order() {
    let whole = Bounds { low: [1, 0, 2], high: [6, 3, 6] };
    for (run, max_points) in (0..60).flat_map(|start| (1..70).map(move |most| (start..60 - start / 3, most))) {
        let boxes = contiguous_boxes(whole, run.clone(), max_points);
        assert!(boxes.iter().all(|bounds| bounds.count() <= max_points));
        assert!(boxes.into_iter().flat_map(Bounds::points).map(|it| whole.position(it)).eq(run), "by {max_points}");
    }
    assert_eq!(contiguous_boxes(whole, 0..60, 30).len(), 2);
}
