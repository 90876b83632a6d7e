//! A simulation's values as whole arrays with global indices. Points go straight from the block that owns them to the
//! rank that asks.

use std::array::from_fn;
use std::sync::Arc;

use super::engine::take_as_elements;
use super::parallel::SharedSlice;
use super::{Array, DENSE, Decomposition, Engine, FillElements, STAGING_POINTS, TakeElements, TakeRun};
use crate::Result;
use crate::graph::{Bounds, Domain, Offset, Word};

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
    pub fn read<T: Send>(
        &mut self,
        array: Array,
        wanted: Bounds,
        values: &mut [T],
        convert: impl Fn(Word) -> T + Sync,
    ) -> Result<()> {
        self.read_thinned(array, wanted, DENSE, values, convert)
    }

    /// The same for the points that are left once `wanted` is [`thinned`]. All ranks must give the same `strides`.
    pub fn read_thinned<T: Send>(
        &mut self,
        array: Array,
        wanted: Bounds,
        strides: Offset,
        values: &mut [T],
        convert: impl Fn(Word) -> T + Sync,
    ) -> Result<()> {
        let (kept, values) = (thinned(wanted, strides), SharedSlice::new(values));
        self.visit(array, wanted, strides, &|start, run| values.set(kept.position(start), run, &convert))
    }

    /// Hands over the points that are left once `wanted` is [`thinned`]. Collective.
    pub fn visit(&mut self, array: Array, wanted: Bounds, strides: Offset, take: TakeRun) -> Result<()> {
        let (blocks, ranks) = (&self.decomposition.blocks, self.decomposition.ranks());
        let is_split = blocks.subdomain(0).split_among(array.domain.axes()).next().is_some();
        let requests = if is_split { self.gather(wanted) } else { vec![(ranks.rank(), wanted)] };
        let (mut outgoing, mut incoming, mut awaited) = (Vec::new(), Vec::new(), Vec::new());
        for (rank, request) in requests {
            for holding in blocks.owners(blocks.of_rank(rank).start, array.domain, request) {
                let bounds = thinned(holding.bounds, strides);
                match (self.decomposition.own(holding.block), rank == ranks.rank()) {
                    _ if bounds.is_empty() => {}
                    (Some(block), true) => self.engine.read(block, array, bounds, strides, take)?,
                    (Some(block), false) => {
                        let mut words = vec![0; bounds.count()];
                        let message = SharedSlice::new(&mut words);
                        let pack = |start, run: &[Word]| message.set(bounds.position(start), run, |word| word);
                        self.engine.read(block, array, bounds, strides, &pack)?;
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
            bounds.rows().zip(words.chunks(bounds.length(0) as usize)).for_each(|(start, row)| take(start, row));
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

    /// Hands over the points of `wanted` as elements. Collective.
    pub fn read_elements(&mut self, array: Array, wanted: Bounds, take: TakeElements) -> Result<()> {
        let (blocks, is_own) = (&self.decomposition.blocks, self.own_box(array).holds(wanted));
        if array.domain == Domain::SCALAR || !self.decomposition.ranks().all(is_own || wanted.is_empty()) {
            return self.visit(array, wanted, DENSE, &|start, run| take_as_elements(array.ty, start, run, take));
        }
        for holding in blocks.owners(self.decomposition.local().start, array.domain, wanted) {
            let block = self.decomposition.own(holding.block).expect("this rank holds all that it wants");
            self.engine.read_elements(block, array, holding.bounds, take)?;
        }
        Ok(())
    }

    /// Sets the points of `given` that this rank's blocks own, in a field. Collective.
    pub fn write_own_elements(&mut self, array: Array, given: Bounds, fill: FillElements) -> Result<()> {
        self.engine.outdate();
        for holding in self.decomposition.blocks.all_owners(array.domain, given) {
            if let Some(block) = self.decomposition.own(holding.block) {
                self.engine.write_elements(block, array, holding.bounds, fill)?;
            }
        }
        Ok(())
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

/// The points of `bounds` whose indices are multiples of the `strides`, with their indices divided by those.
pub(super) fn thinned(bounds: Bounds, strides: Offset) -> Bounds {
    let [low, high] =
        [bounds.low, bounds.high].map(|end| from_fn(|axis| (end[axis] + strides[axis] - 1) / strides[axis]));
    Bounds { low, high }
}
