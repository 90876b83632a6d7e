//! The indices of a value, as the host sees them.

use std::collections::BTreeMap;

use super::Axis;
use crate::graph::{AXES, AXIS_NAMES, Domain, Shape, Stagger};

/// One index of a [`Quantity`](crate::Quantity).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Dimension {
    /// The axis that it runs along, or `None` if it counts a set of points.
    pub axis: Option<Axis>,
    /// How many values the index takes.
    pub length: usize,
    /// Whether the values lie on nodes, and not in cells.
    pub is_on_nodes: bool,
    /// Whether the two ends of the axis are joined.
    pub is_periodic: bool,
    /// The coordinate of the low wall.
    pub origin: f64,
    /// The size of a cell.
    pub spacing: f64,
    /// The unit of the coordinate.
    pub unit: Option<String>,
}

impl Dimension {
    /// Those of a value on `domain`. `spans` has the origin and the spacing of each axis.
    pub(crate) fn all_of(
        domain: Domain,
        shape: Shape,
        spans: [(f64, f64); AXES],
        units: &BTreeMap<String, String>,
    ) -> Vec<Self> {
        let is_on_grid = !domain.axes().is_points();
        let along = |axis: usize| {
            let (origin, spacing) = if is_on_grid { spans[axis] } else { (0.0, 1.0) };
            Self {
                axis: is_on_grid.then_some(Axis::ALL[axis]),
                length: shape.extent(domain).length(axis) as usize,
                is_on_nodes: domain.0[axis] == Some(Stagger::Nodes),
                is_periodic: shape.repeats(domain.axes(), axis),
                origin,
                spacing,
                unit: units.get(AXIS_NAMES[axis]).filter(|_| is_on_grid).cloned(),
            }
        };
        domain.axes().iter().map(along).collect()
    }

    /// Where the value with this index lies, as the model computes it. For a set of points it is the index.
    pub fn coordinate(&self, index: usize) -> f64 {
        let to_centre = if self.axis.is_none() || self.is_on_nodes { 0.0 } else { 0.5 };
        (index as f64 + to_centre) * self.spacing + self.origin
    }
}
