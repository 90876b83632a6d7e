//! Sets of points between the grid's own: sources, receivers, gauges and tracers.
//!
//! A call names a set by any value on it, such as one of its coordinates.

use super::{Builder, Use, ValuePrecision};
use crate::Result;
use crate::graph::Binary::{Add, And, Divide, LessOrEqual, Max, Min, Multiply, Remainder, Subtract};
use crate::graph::{AXIS_NAMES, Domain, NodeId, Op, Pointwise, Stagger, Type, Unary};

/// A grid point around each of the points: its position in a field, and its weight.
type Corner = [NodeId; 2];

impl Builder {
    /// Declares a state for each coordinate of a set of points, and requires the points to stay inside the walls.
    pub fn points(&mut self, name: &str, positions: &[impl AsRef<[f64]>]) -> Result<Vec<NodeId>> {
        let (shape, positions) = (self.shape(), || positions.iter().map(AsRef::as_ref));
        let Ok(count @ 1..) = u32::try_from(positions().len()) else {
            return self.refuse(format!("`{name}` needs from 1 to {} points, not {}", u32::MAX, positions().len()));
        };
        let walls = |axis: usize| if shape.periodic[axis] { f64::MIN..=f64::MAX } else { self.grid.walls(axis) };
        let walls: Vec<_> = (0..shape.rank).map(walls).collect();
        for (number, position) in positions().enumerate() {
            self.require_rank(position.len(), "a position on", "coordinates")?;
            let is_inside = walls.iter().zip(position).all(|(walls, coordinate)| walls.contains(coordinate));
            ensure!(self, is_inside, "point {number} of `{name}`, {position:?}, lies outside the grid");
        }
        let (domain, mut coordinates, mut is_inside) = (self.list_domain(count), Vec::new(), self.node(true));
        for (axis, walls) in walls.into_iter().enumerate() {
            let values: Vec<f64> = positions().map(|position| position[axis]).collect();
            let state = self.list(&format!("{name}.{}", AXIS_NAMES[axis]), domain, ValuePrecision::Free, &values)?;
            let above = self.binary(LessOrEqual, *walls.start(), state)?;
            let below = self.binary(LessOrEqual, state, *walls.end())?;
            is_inside = self.chain(is_inside, &[(And, above), (And, below)])?;
            coordinates.push(state);
        }
        self.require(is_inside, &format!("a point of `{name}` lies outside the grid")).map(|()| coordinates)
    }

    pub fn point_values(&mut self, name: &str, points: NodeId, values: &[f64]) -> Result<NodeId> {
        let domain = self.coordinate(points, 0).map(|x| self.domain(x))?;
        let count = self.shape().extent(domain).count();
        ensure!(self, values.len() == count, "`{name}` has {} values for {domain}", values.len());
        self.list(name, domain, ValuePrecision::Default, values)
    }

    pub fn point_index(&mut self, points: NodeId) -> Result<NodeId> {
        self.coordinate(points, 0).map(|x| self.index_in(self.domain(x), 0))
    }

    pub fn sample(&mut self, points: NodeId, field: NodeId) -> Result<NodeId> {
        let mut sum = None;
        for [position, weight] in self.corners(points, field)? {
            let value = self.add(Op::Gather(field, position), Type::F64, self.domain(points))?;
            sum = Some(match sum {
                None => self.binary(Multiply, weight, value)?,
                Some(sum) => self.pointwise(Pointwise::MultiplyAdd, &[weight, value, sum])?,
            });
        }
        Ok(sum.expect("a field has an axis, and so corners"))
    }

    pub fn inject(&mut self, points: NodeId, field: NodeId, amounts: NodeId) -> Result<NodeId> {
        self.admit_as(amounts, Type::F64, Use::Whole, "the amount to inject")?;
        let mut shares = self.corners(points, field)?;
        for [_, share] in &mut shares {
            *share = self.binary(Multiply, *share, amounts)?;
        }
        self.add(Op::Scatter(field, shares), Type::F64, self.domain(field))
    }

    /// The state that holds the coordinates of `points` along `axis`.
    fn coordinate(&self, points: NodeId, axis: usize) -> Result<NodeId> {
        let state = |set: u32, axis: usize| self.declared.states[set as usize + axis].node;
        let is_table = |set: u32| self.declared.tables.contains_key(&state(set, 0));
        match self.domain(points).0[0] {
            Some(Stagger::Points { set, .. }) if !is_table(set) => Ok(state(set, axis)),
            _ => self.refuse("this value is not on a set of points"),
        }
    }

    /// With x changing fastest.
    fn corners(&mut self, points: NodeId, field: NodeId) -> Result<Vec<Corner>> {
        self.admit_as(field, Type::F64, Use::Whole, "the field that points sample or inject into")?;
        let (domain, extent) = (self.domain(field), self.trace.graph.extent(field));
        let is_field = domain != Domain::SCALAR && !domain.axes().is_points();
        ensure!(self, is_field, "points sample and inject into fields on the grid, but this is {domain}");
        let mut corners: Vec<Corner> = Vec::new();
        for axis in domain.axes().iter().rev() {
            let ends = self.ends(self.coordinate(points, axis)?, axis, domain)?;
            let mut finer = if corners.is_empty() { ends.to_vec() } else { Vec::new() };
            for [position, weight] in corners {
                let row = self.binary(Multiply, position, extent.high[axis])?;
                for [index, share] in ends {
                    finer.push([self.binary(Add, row, index)?, self.binary(Multiply, weight, share)?]);
                }
            }
            corners = finer;
        }
        Ok(corners)
    }

    /// The indices of `field` on either side of each `coordinate` along one axis, and their weights.
    fn ends(&mut self, coordinate: NodeId, axis: usize, field: Domain) -> Result<[Corner; 2]> {
        let (count, is_periodic) = (self.shape().extent(field).high[axis], self.shape().periodic[axis]);
        let (origin, spacing) = self.grid.origin_and_spacing(axis);
        let first = if field.0[axis] == Some(Stagger::Cells) { 0.5 } else { 0.0 };
        let mut place = self.chain(coordinate, &[(Subtract, origin), (Divide, spacing), (Subtract, first)])?;
        if !is_periodic {
            place = self.chain(place, &[(Max, 0.0), (Min, (count - 1) as f64)])?;
        }
        let whole = self.unary(Unary::Floor, place)?;
        let fraction = self.binary(Subtract, place, whole)?;
        let mut low = self.unary(Unary::ToInt, whole)?;
        if is_periodic {
            low = self.chain(low, &[(Remainder, count), (Add, count), (Remainder, count)])?;
        }
        let rest = self.binary(Subtract, 1.0, fraction)?;
        let high = self.chain(low, &[(Add, 1), if is_periodic { (Remainder, count) } else { (Min, count - 1) }])?;
        Ok([[low, rest], [high, fraction]])
    }
}
