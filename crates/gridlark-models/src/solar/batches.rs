//! Takes the sunlit columns through the model, a batch at a time. Night columns never reach a device.
//!
//! The sunlit columns of all ranks are numbered in rank order. Each batch takes an equal run of those, and each block a
//! part of that in proportion to its size, whichever ranks they came from.

use std::ops::Range;

use gridlark::{Program, Ranks, Simulation};

use super::variables::{Extent, Flux, Variable};
use super::{Atmosphere, BadValue, Error, Fluxes, Warning};

pub struct Batches {
    ranks: Ranks,
    /// The model's columns in each block.
    blocks: Vec<Range<usize>>,
    /// The model's. They must leave room for any layer that is added on top.
    pub layers: usize,
    /// For each variable, whether its state may hold anything but the default that it starts with.
    is_written: [bool; Variable::COUNT],
}

/// The columns that this rank sends to one block.
#[derive(Debug, Default, PartialEq)]
pub struct Piece {
    columns: Vec<usize>,
    /// Where the first goes in the model.
    slot: usize,
    /// For each column, the layers that are added on top of its own: 0 or 1.
    added: Vec<usize>,
}

/// All ranks have as many pieces, of which some may be empty.
pub type Batch = Vec<Piece>;

impl Batches {
    pub fn new(program: &Program, layers: usize) -> Self {
        let blocks = program.blocks().into_iter().map(|block| block[0].clone()).collect();
        Self { ranks: program.cluster().ranks().clone(), blocks, layers, is_written: Default::default() }
    }

    /// The most sunlit columns in a batch.
    pub fn capacity(&self) -> usize {
        self.blocks.last().map_or(0, |last| last.end)
    }

    /// The atmosphere's arrays and its `mu0` must have been checked. Collective, as are the next two.
    pub fn divide(&self, atmosphere: &Atmosphere, adds_air_above: bool) -> Vec<Batch> {
        let sunlit: Vec<usize> = (0..atmosphere.columns).filter(|&it| atmosphere.is_sunlit(it)).collect();
        let counts: Vec<usize> =
            self.ranks.gather(sunlit.len() as f64).into_iter().map(|count| count as usize).collect();
        let mut batches =
            share_out(&sunlit, counts[..self.ranks.rank()].iter().sum(), counts.iter().sum(), &self.blocks);
        for batch in &mut batches {
            batch.resize_with(self.ranks.greatest([batch.len() as u64])[0] as usize, Piece::default);
        }
        let added = |&column: &usize| usize::from(adds_air_above && atmosphere.lacks_air_above(column));
        batches.iter_mut().flatten().for_each(|piece| piece.added = piece.columns.iter().map(added).collect());
        batches
    }

    pub fn load(
        &mut self,
        simulation: &mut Simulation,
        atmosphere: &Atmosphere,
        batch: &Batch,
        warnings: &mut Vec<Warning>,
    ) -> Result<(), Error> {
        let own = simulation.part(Variable::Mu0.name())?;
        simulation.write_box(Variable::Mu0.name(), &own, &vec![0.0; own[0].len()])?;
        let is_needed = |variable: Variable| variable.default().is_none() || atmosphere.has_own(variable);
        let is_needed = self.ranks.greatest(Variable::ALL.map(|variable| is_needed(variable).into()));
        self.is_written = std::array::from_fn(|variable| self.is_written[variable] || is_needed[variable] > 0);

        for piece in batch {
            let (mut part, mut found) = (atmosphere.select(&piece.columns), Vec::new());
            let admitted = part.admit(&mut found);
            agree(&self.ranks, admitted.map_err(|bad| BadValue { column: piece.columns[bad.column], ..bad }.into()))?;
            found.into_iter().for_each(|it| Warning { column: piece.columns[it.column], ..it }.add_to(warnings));
            if part.layers < self.layers {
                part = part.with_air_above(&piece.added, self.layers);
            }
            for variable in Variable::ALL.into_iter().filter(|&variable| self.is_written[variable as usize]) {
                simulation.write_box(
                    variable.name(),
                    &self.ranges(piece, variable.extent()),
                    &part.complete(variable),
                )?;
            }
        }
        Ok(())
    }

    /// Follows a step.
    pub fn collect(&self, simulation: &mut Simulation, batch: &Batch, fluxes: &mut Fluxes) -> Result<(), Error> {
        for (piece, flux) in batch.iter().flat_map(|piece| Flux::ALL.map(|flux| (piece, flux))) {
            let values: Vec<f64> = simulation.read_box(flux.name(), &self.ranges(piece, flux.extent()))?;
            let (width, is_by_level) = (piece.columns.len(), flux.extent() == Extent::Level);
            for (row, results) in fluxes.arrays[flux as usize].chunks_mut(fluxes.columns.max(1)).enumerate() {
                for (at, (&column, &added)) in piece.columns.iter().zip(&piece.added).enumerate() {
                    results[column] = values[(if is_by_level { row + added } else { row }) * width + at];
                }
            }
        }
        Ok(())
    }

    fn ranges(&self, Piece { columns, slot, .. }: &Piece, extent: Extent) -> Vec<Range<usize>> {
        let others = extent.lengths(self.layers).into_iter().map(|length| 0..length);
        std::iter::once(*slot..slot + columns.len()).chain(others).collect()
    }
}

/// Collective.
pub fn agree(ranks: &Ranks, outcome: Result<(), Error>) -> Result<(), Error> {
    match ranks.all(outcome.is_ok()) {
        true => Ok(()),
        false => outcome.and(Err(Error::Arrays("another rank has bad input".to_owned()))),
    }
}

/// `before` of the `total` sunlit columns belong to earlier ranks.
fn share_out(sunlit: &[usize], before: usize, total: usize, blocks: &[Range<usize>]) -> Vec<Batch> {
    let capacity = blocks[blocks.len() - 1].end;
    let count = total.div_ceil(capacity);
    let batch = |number: usize| {
        let [first, end] = [number, number + 1].map(|it| it * total / count);
        let piece = |block: &Range<usize>| {
            let [start, end] = [block.start, block.end].map(|slot| first + slot * (end - first) / capacity);
            let own = start.max(before)..end.min(before + sunlit.len());
            let slot = block.start + own.start - start;
            (!own.is_empty()).then(|| Piece {
                columns: sunlit[own.start - before..own.end - before].to_vec(),
                slot,
                added: Vec::new(),
            })
        };
        blocks.iter().filter_map(piece).collect()
    };
    (0..count).map(batch).collect()
}

#[test]
fn blocks_get_equal_shares_of_what_one_rank_has() {
    let (sunlit, blocks) = (Vec::from_iter(10..19), [0..2, 2..4, 4..6]);
    let shares = |batch: &Batch| batch.iter().map(|piece| (piece.slot, piece.columns.clone())).collect::<Vec<_>>();
    let batches: Vec<_> = share_out(&sunlit, 0, 9, &blocks).iter().map(shares).collect();
    assert_eq!(batches[0], [(0, vec![10]), (2, vec![11]), (4, vec![12, 13])]);
    assert_eq!(batches[1], [(0, vec![14]), (2, vec![15, 16]), (4, vec![17, 18])]);
    assert_eq!(shares(&share_out(&[7, 8], 3, 6, &blocks)[0]), [(3, vec![7]), (4, vec![8])]);
    assert!(share_out(&[], 0, 0, &blocks).is_empty());
}
