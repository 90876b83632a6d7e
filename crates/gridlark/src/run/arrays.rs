//! A simulation's values as whole arrays with global indices. Points go straight from the block that owns them to the
//! rank that asks.

use std::array::from_fn;
use std::ops::Range;
use std::sync::Arc;

use super::digest::Digest;
use super::engine::{Engine, Item};
use super::transfer::STAGING_POINTS;
use crate::cluster::Blocks;
use crate::graph::{Bounds, Definition, Domain, Word};
use crate::host::Combine;
use crate::{Ranks, Result};

pub(super) struct GlobalArrays {
    pub ranks: Ranks,
    pub blocks: Arc<Blocks>,
    /// It holds this rank's blocks.
    pub engine: Box<dyn Engine>,
}

impl GlobalArrays {
    /// The points of a domain that this rank's blocks own.
    pub fn own_box(&self, domain: Domain) -> Bounds {
        self.blocks.subdomain_of_rank(self.ranks.rank()).owned(domain)
    }

    /// The numbers of this rank's blocks.
    pub fn local(&self) -> Range<usize> {
        self.blocks.of_rank(self.ranks.rank())
    }

    /// Hands `take` runs of points, each with the position of its first among those of `wanted`.
    pub fn read(
        &mut self,
        (item, domain): (Item, Domain),
        wanted: Bounds,
        take: &mut dyn FnMut(usize, &[Word]),
    ) -> Result<()> {
        let (own, local) = (self.ranks.rank(), self.local());
        let is_split = self.blocks.subdomain(0).split_among(domain.axes()).next().is_some();
        let requests = if is_split { self.gather(wanted) } else { vec![(own, wanted)] };
        let (mut outgoing, mut incoming, mut awaited) = (Vec::new(), Vec::new(), Vec::new());
        for (rank, request) in requests {
            for holding in self.blocks.owners(self.blocks.of_rank(rank).start, domain, request) {
                let (bounds, block) = (holding.bounds, holding.block.wrapping_sub(local.start));
                match (local.contains(&holding.block), rank == own) {
                    (true, true) => {
                        let mut starts = bounds.rows().map(|row| wanted.position(row));
                        self.engine
                            .read(block, item, bounds, &mut |row| take(starts.next().unwrap_or_default(), row))?;
                    }
                    (true, false) => {
                        let mut words = Vec::with_capacity(bounds.count());
                        self.engine.read(block, item, bounds, &mut |row| words.extend_from_slice(row))?;
                        outgoing.push((rank, words));
                    }
                    (false, true) => {
                        incoming.push((self.blocks.rank_of(holding.block), vec![0; bounds.count()]));
                        awaited.push(bounds);
                    }
                    (false, false) => {}
                }
            }
        }
        if is_split {
            self.ranks.trade(&outgoing, &mut incoming);
        }
        for (bounds, (_, words)) in awaited.into_iter().zip(incoming) {
            bounds
                .rows()
                .zip(words.chunks(bounds.length(0) as usize))
                .for_each(|(row, words)| take(wanted.position(row), words));
        }
        Ok(())
    }

    /// The points of `wanted`, x fastest.
    pub fn fetch(&mut self, value: (Item, Domain), wanted: Bounds) -> Result<Vec<Word>> {
        let mut words = vec![0; wanted.count()];
        self.read(value, wanted, &mut |start, row| words[start..][..row.len()].copy_from_slice(row))?;
        Ok(words)
    }

    /// A rank is sent no points that it gives itself.
    pub fn write(&mut self, (item, domain): (Item, Domain), given: Bounds, words: &[Word]) -> Result<()> {
        let (own, local) = (self.ranks.rank(), self.local());
        let offers = self.gather(given);
        self.engine.outdate();
        let cut = |bounds: Bounds| -> Vec<Word> {
            bounds.rows().flat_map(|row| &words[given.position(row)..][..bounds.length(0) as usize]).copied().collect()
        };
        let (mut outgoing, mut incoming, mut awaited) = (Vec::new(), Vec::new(), Vec::new());
        for holding in self.blocks.all_owners(domain, given) {
            let (rank, bounds) = (self.blocks.rank_of(holding.block), holding.bounds);
            if rank == own && bounds == given {
                self.engine.write(holding.block - local.start, item, bounds, words)?;
            } else if rank == own {
                self.engine.write(holding.block - local.start, item, bounds, &cut(bounds))?;
            } else if !offers[rank].1.holds(bounds) {
                outgoing.push((rank, cut(bounds)));
            }
        }
        for &(rank, offer) in offers.iter().filter(|&&(rank, _)| rank != own) {
            for block in local.clone() {
                let bounds = offer.overlap(self.blocks.subdomain(block).owned(domain));
                if !bounds.is_empty() && !given.holds(bounds) {
                    incoming.push((rank, vec![0; bounds.count()]));
                    awaited.push((block - local.start, bounds));
                }
            }
        }
        self.ranks.trade(&outgoing, &mut incoming);
        awaited
            .into_iter()
            .zip(incoming)
            .try_for_each(|((block, bounds), (_, words))| self.engine.write(block, item, bounds, &words))
    }

    /// Copies a value to the same ranks' `other` blocks, a few megabytes at a time.
    pub fn copy(&mut self, value: (Item, Domain), other: &mut Self) -> Result<()> {
        let own = other.own_box(value.1);
        let mut slabs: Vec<Bounds> = own.slabs(STAGING_POINTS).collect();
        slabs.resize(self.ranks.greatest([slabs.len() as u64])[0] as usize, Bounds::EMPTY);
        slabs.into_iter().try_for_each(|slab| other.write(value, slab, &self.fetch(value, slab)?))
    }

    /// Each block hashes the points that it owns, where they lie.
    pub fn digest(&mut self, definition: &Definition) -> Result<u64> {
        let mut digest = Digest::new();
        for (block, subdomain) in self.local().map(|it| self.blocks.subdomain(it)).enumerate() {
            for (index, state) in definition.states.iter().enumerate() {
                let (node, extent) = (&definition.graph[state.node], definition.graph.extent(state.node));
                if !subdomain.is_first_owner(node.domain) {
                    continue;
                }
                let owned = subdomain.owned(node.domain);
                let mut starts = owned.rows().map(|row| extent.position(row));
                self.engine.read(block, Item::State(index), owned, &mut |row| {
                    digest.add(&state.name, node.ty, starts.next().unwrap_or_default(), row);
                })?;
            }
        }
        let mut sum = [digest.finish()];
        self.ranks.all_reduce(&mut sum, Combine::Sum);
        Ok(sum[0])
    }

    /// Each rank, with its box.
    fn gather(&self, own: Bounds) -> Vec<(usize, Bounds)> {
        let all = self.ranks.gather_words(&[own.low, own.high].map(|ends| ends.map(i64::cast_unsigned)).concat());
        let bounds = |ends: &[Word]| Bounds {
            low: from_fn(|axis| ends[axis] as i64),
            high: from_fn(|axis| ends[3 + axis] as i64),
        };
        all.chunks(6).map(bounds).enumerate().collect()
    }
}
