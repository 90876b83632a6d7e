//! Indices and coordinates, and values at other points and places.

use super::trends::Trend;
use super::{Axis, Builder, Place, Use};
use crate::Result;
use crate::graph::{AXES, Binary, Domain, NodeId, Offset, Op, Stagger, Type, Unary};

/// Further than any stencil, and near enough that sums of offsets cannot overflow.
const MAX_OFFSET: u64 = 1 << 16;

impl Builder {
    pub fn index(&mut self, axis: Axis) -> Result<NodeId> {
        Ok(self.index_in(self.cells(), self.axis(axis)?))
    }

    pub fn position(&mut self) -> Result<Vec<NodeId>> {
        self.coordinates(Stagger::Cells, 0.5)
    }

    pub fn node_position(&mut self) -> Result<Vec<NodeId>> {
        self.coordinates(Stagger::Nodes, 0.0)
    }

    /// Refuses a position or a cell that is given by another `count` of numbers than the grid has axes.
    pub fn require_rank(&self, count: usize, what: &str, numbers: &str) -> Result<()> {
        let rank = self.shape().rank;
        ensure!(self, count == rank, "{what} a {rank}-D grid does not have {count} {numbers}");
        Ok(())
    }

    pub fn at(&mut self, operand: NodeId, offset: &[i64]) -> Result<NodeId> {
        let rank = self.shape().rank;
        ensure!(self, offset.len() == rank, "the offset {offset:?} does not fit a {rank}-D grid");
        self.read_at(operand, std::array::from_fn(|axis| offset.get(axis).copied().unwrap_or(0)), self.domain(operand))
    }

    pub fn along(&mut self, operand: NodeId, axis: Axis, distance: i64) -> Result<NodeId> {
        self.read_at(operand, offset_along(self.axis(axis)?, distance), self.domain(operand))
    }

    pub fn on(&mut self, operand: NodeId, place: Place) -> Result<NodeId> {
        self.read_at(operand, [0; AXES], self.placed(self.domain(operand), place)?)
    }

    pub fn slice(&mut self, operand: NodeId, axis: Axis, index: usize) -> Result<NodeId> {
        self.admit(&[operand], Use::Whole)?;
        let remaining = self.without_axis(operand, axis)?;
        let points = self.trace.graph.extent(operand).high[axis.index()] as usize;
        ensure!(self, index < points, "index {index} is outside 0..{points} along {axis}");
        self.add(Op::Slice(operand, index as i64), self.type_of(operand), remaining)
    }

    pub fn difference(&mut self, operand: NodeId, axis: Axis) -> Result<NodeId> {
        self.across(Binary::Subtract, operand, axis)
    }

    pub fn midpoint(&mut self, operand: NodeId, axis: Axis) -> Result<NodeId> {
        let sum = self.across(Binary::Add, operand, axis)?;
        self.binary(Binary::Multiply, 0.5, sum).and_then(|mean| self.unfused(mean))
    }

    /// The domain of a field on cells.
    pub(super) fn cells(&self) -> Domain {
        Domain(std::array::from_fn(|axis| (axis < self.shape().rank).then_some(Stagger::Cells)))
    }

    /// `domain` with the axes and the staggering that `place` gives.
    pub(super) fn placed(&self, domain: Domain, place: Place) -> Result<Domain> {
        place.named.map(|axis| self.axis(axis)).transpose()?;
        Ok((0..self.shape().rank).fold(domain, |all, axis| all.with_axis(axis, place.staggers.0[axis].or(all.0[axis]))))
    }

    fn coordinates(&mut self, stagger: Stagger, to_centre: f64) -> Result<Vec<NodeId>> {
        let rank = self.shape().rank;
        let coordinate = |axis: usize| {
            let index = self.index_in(Domain([Some(stagger); AXES]), axis);
            let (index, (origin, spacing)) = (self.unary(Unary::ToF64, index)?, self.grid.origin_and_spacing(axis));
            self.chain(index, &[(Binary::Add, to_centre), (Binary::Multiply, spacing), (Binary::Add, origin)])
        };
        (0..rank).map(coordinate).collect()
    }

    fn read_at(&mut self, operand: NodeId, offset: Offset, domain: Domain) -> Result<NodeId> {
        self.admit(&[operand], if offset == [0; AXES] { Use::AtPoint } else { Use::AtOffset })?;
        let is_near = offset.iter().all(|distance| distance.unsigned_abs() <= MAX_OFFSET);
        ensure!(self, is_near, "an offset may reach at most {MAX_OFFSET} points along an axis");
        self.shift(operand, offset, domain)
    }

    /// Combines the values on either side of the points half a cell away along `axis`.
    fn across(&mut self, op: Binary, operand: NodeId, axis: Axis) -> Result<NodeId> {
        self.require_type(operand, Type::F64, "the operand of `difference` or `midpoint`")?;
        self.require_grid(operand)?;
        let (index, domain) = (self.axis(axis)?, self.domain(operand));
        let (stagger, distances) = match domain.0[index] {
            Some(Stagger::Cells) => (Stagger::Nodes, [0, -1]),
            Some(_) => (Stagger::Cells, [1, 0]),
            None => return self.refuse(format!("this value has no {axis} axis; give it one with `.on(place)`")),
        };
        if self.trace.trend(operand, index) == Trend::Linear {
            return self.refuse(format!(
                "this value grows with the {axis} coordinate, so it jumps where that periodic axis wraps round; use \
                 `grid.spacing(axis)` for a difference of positions, and `position` or `node_position` for a midpoint"
            ));
        }
        let across = domain.with_axis(index, Some(stagger));
        let [high, low] = distances.map(|distance| self.read_at(operand, offset_along(index, distance), across));
        self.binary(op, high?, low?)
    }
}

fn offset_along(axis: usize, distance: i64) -> Offset {
    std::array::from_fn(|it| if it == axis { distance } else { 0 })
}
