//! Indices and coordinates, and values at other points and places.

use super::bodies::Use;
use super::builder::Builder;
use super::grid::{Axis, Place};
use super::limits::MAX_OFFSET;
use crate::Result;
use crate::graph::{AXES, Binary, Domain, NodeId, Offset, Op, Stagger, Type, Unary};

impl Builder {
    /// The index of each cell along `axis`.
    pub fn index(&mut self, axis: Axis) -> Result<NodeId> {
        Ok(self.index_in(self.cells(), self.axis(axis)?))
    }

    /// The coordinates of the cell centres, one for each axis.
    pub fn position(&mut self) -> Result<Vec<NodeId>> {
        self.coordinates(Stagger::Cells, 0.5)
    }

    /// The coordinates of the nodes, one for each axis.
    pub fn node_position(&mut self) -> Result<Vec<NodeId>> {
        self.coordinates(Stagger::Nodes, 0.0)
    }

    /// Refuses a position or a cell that is given by another `count` of numbers than the grid has axes.
    pub fn require_rank(&self, count: usize, what: &str, numbers: &str) -> Result<()> {
        let rank = self.shape().rank;
        if count == rank {
            Ok(())
        } else {
            self.refuse(format!("{what} a {rank}-D grid does not have {count} {numbers}"))
        }
    }

    /// `operand` at an offset, which has a number for each axis of the grid.
    pub fn at(&mut self, operand: NodeId, offset: &[i64]) -> Result<NodeId> {
        let rank = self.shape().rank;
        if offset.len() != rank {
            return self.refuse(format!("the offset {offset:?} does not fit a {rank}-D grid"));
        }
        self.read_at(operand, std::array::from_fn(|axis| offset.get(axis).copied().unwrap_or(0)), self.domain(operand))
    }

    /// `operand` at an offset along one axis.
    pub fn along(&mut self, operand: NodeId, axis: Axis, distance: i64) -> Result<NodeId> {
        self.read_at(operand, offset_along(self.axis(axis)?, distance), self.domain(operand))
    }

    /// The same values at the same indices, relabelled as being on `place`.
    pub fn on(&mut self, operand: NodeId, place: Place) -> Result<NodeId> {
        self.read_at(operand, [0; AXES], self.placed(self.domain(operand), place)?)
    }

    /// `operand` at a fixed index along `axis`.
    pub fn slice(&mut self, operand: NodeId, axis: Axis, index: usize) -> Result<NodeId> {
        self.admit(&[operand], Use::Whole)?;
        let remaining = self.without_axis(operand, axis)?;
        let points = self.trace.graph.extent(operand).high[axis.index()] as usize;
        if index >= points {
            return self.refuse(format!("index {index} is outside 0..{points} along {axis}"));
        }
        self.add(Op::Slice(operand, index as i64), self.type_of(operand), remaining)
    }

    /// The value half a cell up along `axis`, less that half a cell down.
    pub fn difference(&mut self, operand: NodeId, axis: Axis) -> Result<NodeId> {
        self.across(Binary::Subtract, operand, axis)
    }

    /// The mean of the values half a cell up and down along `axis`.
    pub fn midpoint(&mut self, operand: NodeId, axis: Axis) -> Result<NodeId> {
        let sum = self.across(Binary::Add, operand, axis)?;
        self.binary(Binary::Multiply, 0.5, sum).and_then(|mean| self.unfused(mean))
    }

    /// The domain of a field on cells.
    pub(super) fn cells(&self) -> Domain {
        Place::CELLS.applied_to(Domain::SCALAR, self.shape().rank)
    }

    /// `domain` with the axes and the staggering that `place` gives.
    pub(super) fn placed(&self, domain: Domain, place: Place) -> Result<Domain> {
        place.named_axis().map(|axis| self.axis(axis)).transpose()?;
        Ok(place.applied_to(domain, self.shape().rank))
    }

    fn coordinates(&mut self, stagger: Stagger, to_centre: f64) -> Result<Vec<NodeId>> {
        let rank = self.shape().rank;
        let coordinate = |axis: usize| {
            let (index, (origin, spacing)) =
                (self.index_in(Domain([Some(stagger); AXES]), axis), self.grid.origin_and_spacing(axis));
            let index = self.unary(Unary::ToF64, index)?;
            self.chain(index, [(Binary::Add, to_centre), (Binary::Multiply, spacing), (Binary::Add, origin)])
        };
        (0..rank).map(coordinate).collect()
    }

    fn read_at(&mut self, operand: NodeId, offset: Offset, domain: Domain) -> Result<NodeId> {
        self.admit(&[operand], if offset == [0; AXES] { Use::AtPoint } else { Use::AtOffset })?;
        if offset.iter().any(|distance| distance.unsigned_abs() > MAX_OFFSET) {
            return self.refuse(format!("an offset may reach at most {MAX_OFFSET} points along an axis"));
        }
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
        if self.shape().periodic[index] && self.trends.grows_along(&self.trace, operand, index) {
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
