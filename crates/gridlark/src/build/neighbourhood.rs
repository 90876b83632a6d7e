//! Neighbours by number, as cellular automata address them.

use super::Builder;
use crate::Result;
use crate::graph::{AXIS_NAMES, Binary, NodeId};

/// North, west, east and south.
const SIDES: [[i64; 2]; 4] = [[0, 1], [-1, 0], [1, 0], [0, -1]];
/// North-west, south-west, south-east and north-east.
const CORNERS: [[i64; 2]; 4] = [[-1, 1], [-1, -1], [1, -1], [1, 1]];
/// For even and for odd columns: anticlockwise from the north-east.
const FLAT_TOP: [[[i64; 2]; 6]; 2] =
    [[[1, 1], [0, 1], [-1, 1], [-1, 0], [0, -1], [1, 0]], [[1, 0], [0, 1], [-1, 0], [-1, -1], [0, -1], [1, -1]]];
/// Likewise for rows.
const POINTED_TOP: [[[i64; 2]; 6]; 2] =
    [[[0, 1], [-1, 1], [-1, 0], [-1, -1], [0, -1], [1, 0]], [[1, 1], [0, 1], [-1, 0], [0, -1], [1, -1], [1, 0]]];

/// A neighbour's offset from a cell in an even line, and from one in an odd line.
type Offsets = [Vec<i64>; 2];

/// An ordered list of a cell's neighbours, of which number 0 is the cell itself. The built-in ones have OpenCAL's
/// order.
///
/// ```
/// use gridlark::prelude::*;
///
/// let model = Model::new(Grid::new([64, 64]).periodic());
/// let alive = model.state_as::<u8>("alive", model.random(0).lt(0.3).select(1, 0));
/// let around: Int = Neighbourhood::moore(2).of(alive)[1..].iter().fold(model.constant(0), |sum, &it| sum + it);
/// model.update(alive, (around | alive).eq(3).select(1, 0));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Neighbourhood {
    offsets: Vec<Offsets>,
    /// The axis that counts the even and odd lines, if they differ.
    alternates: Option<usize>,
}

impl Neighbourhood {
    /// Only the cell itself, on a grid of `rank` axes. [`Self::with`] adds to it.
    pub fn custom(rank: usize) -> Self {
        Self { offsets: Vec::new(), alternates: None }.with(vec![0; rank])
    }

    /// The cell, and then north, west, east and south. In 3-D, below and above follow.
    pub fn von_neumann(rank: usize) -> Self {
        let layers = [[0, 0, -1], [0, 0, 1]].into_iter().filter(|_| rank == 3);
        layers.fold(Self::custom(rank).with_layer(&SIDES, 0), Self::with)
    }

    /// As [`Self::von_neumann`] in 2-D, and then north-west, south-west, south-east and north-east. In 3-D, the same
    /// nine follow for the layer below, and then for the layer above.
    pub fn moore(rank: usize) -> Self {
        let ring = [SIDES, CORNERS].concat();
        let layers = [-1, 1].into_iter().filter(|_| rank == 3);
        layers.fold(Self::custom(rank).with_layer(&ring, 0), |all, z| all.with([0, 0, z]).with_layer(&ring, z))
    }

    /// Hexagons in columns, of which the odd ones lie half a cell further south. The six neighbours go anticlockwise
    /// from the north-east.
    pub fn flat_top_hexagons() -> Self {
        Self::hexagons(FLAT_TOP, 0)
    }

    /// Hexagons in rows. Counted from 0 in the north, the odd ones lie half a cell further east. The six neighbours go
    /// anticlockwise from the north-east.
    pub fn pointed_top_hexagons() -> Self {
        Self::hexagons(POINTED_TOP, 1)
    }

    /// Appends the neighbour at this offset.
    #[must_use]
    pub fn with(mut self, offset: impl AsRef<[i64]>) -> Self {
        self.offsets.push([(); 2].map(|()| offset.as_ref().to_vec()));
        self
    }

    /// The number of neighbours, the cell itself included.
    pub fn size(&self) -> usize {
        self.offsets.len()
    }

    fn hexagons([even, odd]: [[[i64; 2]; 6]; 2], axis: usize) -> Self {
        let mut all = Self { alternates: Some(axis), ..Self::custom(2) };
        all.offsets.extend(even.into_iter().zip(odd).map(|(even, odd)| [even.to_vec(), odd.to_vec()]));
        all
    }

    /// A 1-D grid takes only the offsets along x.
    fn with_layer(self, offsets: &[[i64; 2]], z: i64) -> Self {
        let rank = self.offsets[0][0].len();
        let within = offsets.iter().filter(|[_, y]| rank > 1 || *y == 0);
        within.fold(self, |all, &[x, y]| all.with(&[x, y, z][..rank.min(3)]))
    }
}

impl Builder {
    /// `value` in each neighbour.
    pub fn neighbours(&mut self, around: &Neighbourhood, value: NodeId) -> Result<Vec<NodeId>> {
        around.offsets.iter().map(|offsets| self.read_neighbour(around, value, offsets)).collect()
    }

    /// What arrives each way, if every cell sends `sent[n]` to its neighbour `n`.
    pub fn gather(&mut self, around: &Neighbourhood, sent: &[NodeId]) -> Result<Vec<NodeId>> {
        let (size, given) = (around.size(), sent.len());
        ensure!(self, given == size, "{size} neighbours, the cell included, are sent {given} values");
        let arrival = |(&value, offsets): (&NodeId, &Offsets)| {
            let is_across = around.alternates.is_some_and(|axis| offsets[0].get(axis).is_some_and(|it| it % 2 != 0));
            let back =
                |line: usize| offsets[line ^ usize::from(is_across)].iter().map(|it| it.saturating_neg()).collect();
            self.read_neighbour(around, value, &[0, 1].map(back))
        };
        sent.iter().zip(&around.offsets).map(arrival).collect()
    }

    fn read_neighbour(&mut self, around: &Neighbourhood, value: NodeId, offsets: &Offsets) -> Result<NodeId> {
        let (from_even, from_odd) = (self.at(value, &offsets[0])?, self.at(value, &offsets[1])?);
        let Some(axis) = around.alternates.filter(|_| from_even != from_odd) else { return Ok(from_even) };
        let (cells, name) = (self.shape().cells[axis], AXIS_NAMES[axis]);
        let joins_up = !self.shape().periodic[axis] || cells % 2 == 0;
        ensure!(self, joins_up, "hexagons that wrap round along {name} need an even number of cells there");
        let (index, first_line) = (self.index_in(self.cells(), axis), if axis == 0 { 0 } else { cells - 1 });
        let is_even = self.chain(index, &[(Binary::And, 1), (Binary::Equal, first_line & 1)])?;
        self.select(is_even, from_even, from_odd)
    }
}
