//! Sums and differences on the staggered mesh, and what each kind of field looks like beyond a wall.

use gridlark::prelude::*;

pub const AXES: [Axis; 2] = [Axis::X, Axis::Y];

pub fn across(axis: Axis) -> Axis {
    if axis == Axis::X { Axis::Y } else { Axis::X }
}

/// The sum over the two nodes of each face that `axis` passes through.
pub fn on_face(nodes: Real, axis: Axis) -> Real {
    (nodes + nodes.along(across(axis), 1)).on(Place::faces(axis))
}

/// Each cell's high face less its low face.
pub fn outflow(faces: Real, axis: Axis) -> Real {
    (faces.along(axis, 1) - faces).on(Place::CELLS)
}

/// The sum over each cell's four nodes.
pub fn around_cell(nodes: Real) -> Real {
    let sides = on_face(nodes, Axis::X);
    (sides + sides.along(Axis::X, 1)).on(Place::CELLS)
}

/// The sum over the four cells that meet at each node.
pub fn around_node(cells: Real) -> Real {
    let pair = cells + cells.along(Axis::Y, -1);
    (pair + pair.along(Axis::X, -1)).on(Place::NODES)
}

pub fn cell_walls(cells: Real) -> Real {
    cells.edges(Edge::mirror())
}

/// For the component along `axis`. As in CloverLeaf, nothing forces it to zero on the wall itself.
pub fn velocity_walls(component: Real, axis: Axis) -> Real {
    component.edges(Edges::new().along(axis, Edge::negated_mirror()).along(across(axis), Edge::mirror()))
}

/// As in CloverLeaf, the mirror along a wall is one cell off: row -1 repeats row 1.
pub fn flux_walls(flux: Real, axis: Axis) -> Real {
    flux.edges(Edges::new().along(axis, Edge::negated_mirror()).along(across(axis), Edge::mirror_on_point()))
}
