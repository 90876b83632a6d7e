//! The initial state: each of the deck's regions painted over those before it.

use gridlark::prelude::*;

use super::flow::Flow;
use crate::hydro::deck::{Deck, Shape};

pub fn paint(model: &Model, deck: &Deck) -> Flow {
    let mut flow = Flow {
        density: model.constant(deck.background.density).on(Place::CELLS),
        energy: model.constant(deck.background.energy).on(Place::CELLS),
        velocity: deck.background.velocity.map(|component| model.constant(component).on(Place::NODES)),
    };
    for region in &deck.regions {
        let cells = inside(model, region.shape.nudged(deck.spacing()));
        // As in CloverLeaf, a cell just beyond a wall paints the nodes that it touches.
        let nodes = (cells | cells.at([-1, 0]) | cells.at([0, -1]) | cells.at([-1, -1])).on(Place::NODES);
        flow = Flow {
            density: cells.select(region.gas.density, flow.density),
            energy: cells.select(region.gas.energy, flow.energy),
            velocity: [0, 1].map(|axis| nodes.select(region.gas.velocity[axis], flow.velocity[axis])),
        };
    }
    flow
}

/// A rectangle takes every cell that it overlaps, a circle those whose centre it holds, and a point the cell whose
/// lower left corner it is.
fn inside(model: &Model, shape: Shape) -> Bool {
    let [x, y] = model.node_position();
    let (left, bottom) = (x.on(Place::cells_along(Axis::X)), y.on(Place::cells_along(Axis::Y)));
    let (right, top) = (left.at([1, 0]), bottom.at([0, 1]));
    match shape {
        Shape::Rectangle { lower, upper } => {
            (right.ge(lower[0]) & left.lt(upper[0])) & (top.ge(lower[1]) & bottom.lt(upper[1]))
        }
        Shape::Circle { centre, radius } => {
            let (across, up) = (0.5 * (left + right) - centre[0], 0.5 * (bottom + top) - centre[1]);
            (across * across + up * up).sqrt().le(radius)
        }
        Shape::Point { at } => left.eq(at[0]) & bottom.eq(at[1]),
    }
}
