//! A grid, cut into blocks by planes that run right through it.

use std::array::from_fn;
use std::ops::Range;

use itertools::iproduct;

use crate::graph::{AXES, Bounds, Domain, Offset, Shape, Subdomain};

/// Blocks are numbered with x running fastest. Each rank has a run of them, and together those form a box.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Blocks {
    pub shape: Shape,
    /// Where each layer of blocks starts, and where the last ends.
    cuts: [Vec<i64>; AXES],
    /// The first block of each rank, and then their number.
    firsts: Vec<usize>,
}

/// Points that one block owns.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Holding {
    pub block: usize,
    /// As they were asked for.
    pub bounds: Bounds,
    /// What takes them to the owner's indices: a number of periods.
    pub shift: Offset,
}

/// A layer of blocks, some indices that it owns along their axis, and the shift to its own indices.
type Run = (usize, Range<i64>, i64);

impl Blocks {
    /// Along each axis, layers are about as thick as their `shares` say, and at least one cell.
    pub(super) fn new(shape: Shape, shares: [&[f64]; AXES], blocks_of_ranks: &[usize]) -> Self {
        let cuts = from_fn(|axis| {
            let (shares, cells) = (shares[axis], shape.cells[axis]);
            let largest = shares.iter().copied().fold(0.0, f64::max);
            let (total, mut before, mut cuts) = (shares.iter().map(|it| it / largest).sum::<f64>(), 0.0, vec![0]);
            for (layer, share) in shares.iter().enumerate() {
                before += share / largest;
                let room = cuts[layer] + 1..=cells - (shares.len() - 1 - layer) as i64;
                cuts.push(((before / total * cells as f64).round() as i64).clamp(*room.start(), *room.end()));
            }
            cuts
        });
        let ends = blocks_of_ranks.iter().scan(0, |end, count| Some(*end + count).inspect(|next| *end = *next));
        Self { shape, cuts, firsts: [0].into_iter().chain(ends).collect() }
    }

    pub fn counts(&self) -> [usize; AXES] {
        from_fn(|axis| self.cuts[axis].len() - 1)
    }

    pub fn count(&self) -> usize {
        self.counts().iter().product()
    }

    pub fn of_rank(&self, rank: usize) -> Range<usize> {
        self.firsts[rank]..self.firsts[rank + 1]
    }

    pub fn rank_of(&self, block: usize) -> usize {
        self.firsts.partition_point(|&first| first <= block) - 1
    }

    pub fn subdomain(&self, block: usize) -> Subdomain {
        let place = self.place(block);
        let [low, high] = [0, 1].map(|end| from_fn(|axis| self.cuts[axis][place[axis] + end]));
        Subdomain { shape: self.shape, cells: Bounds { low, high } }
    }

    /// All the blocks of a rank.
    pub fn subdomain_of_rank(&self, rank: usize) -> Subdomain {
        let cells = self.of_rank(rank).fold(Bounds::EMPTY, |hull, block| hull.hull(self.subdomain(block).cells));
        Subdomain { shape: self.shape, cells }
    }

    /// The block that lies one `step` up or down an axis, unless a wall does.
    pub fn neighbour(&self, block: usize, axis: usize, step: i64) -> Option<usize> {
        let mut place = self.place(block);
        place[axis] = place[axis].checked_add_signed(step as isize).filter(|&layer| layer < self.counts()[axis])?;
        Some(self.number(place))
    }

    /// A block with as many neighbours as any.
    pub fn middle(&self) -> usize {
        self.number(self.counts().map(|count| count / 2))
    }

    pub fn thinnest(&self) -> i64 {
        let split = self.cuts.iter().filter(|cuts| cuts.len() > 2);
        split.flat_map(|cuts| cuts.windows(2)).map(|ends| ends[1] - ends[0]).min().unwrap_or(i64::MAX)
    }

    /// Who owns each point of `wanted`. Of several that own the same points, it names the one in line with `asker`.
    pub fn owners(&self, asker: usize, domain: Domain, wanted: Bounds) -> Vec<Holding> {
        let place = self.place(asker);
        self.holdings(domain, wanted, |axis| place[axis]..place[axis] + 1)
    }

    /// Every block that owns some of `wanted`.
    pub fn all_owners(&self, domain: Domain, wanted: Bounds) -> Vec<Holding> {
        self.holdings(domain, wanted, |axis| 0..self.counts()[axis])
    }

    /// `layers` gives those to name along an axis on which all own the same.
    fn holdings(&self, domain: Domain, wanted: Bounds, layers: impl Fn(usize) -> Range<usize>) -> Vec<Holding> {
        if wanted.is_empty() {
            return Vec::new();
        }
        let split: Vec<usize> = self.subdomain(0).split_among(domain.axes()).collect();
        let [along_x, along_y, along_z] = from_fn(|axis| {
            let range = wanted.low[axis]..wanted.high[axis];
            match split.contains(&axis) {
                true => self.runs(axis, range),
                false => layers(axis).map(|layer| (layer, range.clone(), 0)).collect(),
            }
        });
        let holding = |runs: [&Run; AXES]| Holding {
            block: self.number(runs.map(|(layer, ..)| *layer)),
            bounds: Bounds { low: runs.map(|(_, run, _)| run.start), high: runs.map(|(_, run, _)| run.end) },
            shift: runs.map(|(.., shift)| *shift),
        };
        iproduct!(&along_z, &along_y, &along_x).map(|(z, y, x)| holding([x, y, z])).collect()
    }

    /// Cuts `range` where its owner changes.
    fn runs(&self, axis: usize, range: Range<i64>) -> Vec<Run> {
        let (cuts, is_periodic) = (&self.cuts[axis], self.shape.periodic[axis]);
        let (mut runs, mut start, inner) = (Vec::new(), range.start, &cuts[1..cuts.len() - 1]);
        while start < range.end {
            let shift = if is_periodic { start.rem_euclid(self.shape.cells[axis]) - start } else { 0 };
            let layer = inner.partition_point(|&cut| cut <= start + shift);
            let end =
                if layer == inner.len() && !is_periodic { range.end } else { range.end.min(cuts[layer + 1] - shift) };
            runs.push((layer, start..end, shift));
            start = end;
        }
        runs
    }

    fn place(&self, block: usize) -> [usize; AXES] {
        let [x, y, _] = self.counts();
        [block % x, block / x % y, block / x / y]
    }

    fn number(&self, [x, y, z]: [usize; AXES]) -> usize {
        let counts = self.counts();
        x + counts[0] * (y + counts[1] * z)
    }
}
