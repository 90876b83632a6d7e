//! SciddicaT: each cell passes material to its four neighbours, so as to level the free surface.
//!
//! The rule is the minimisation of differences of Di Gregorio and Serra (1999), as Avolio et al. (2000) used it. Sums are
//! taken in OpenCAL's order, which gives its bits.

use std::array::from_fn;
use std::sync::Arc;

use gridlark::prelude::*;

/// North, west, east and south. The opposite of neighbour `n` is `3 - n`.
const NEIGHBOURS: [[i64; 2]; 4] = [[0, 1], [-1, 0], [1, 0], [0, -1]];
/// Each round but the last removes one of five cells, and the lowest always stays.
const MOST_ROUNDS: i64 = 5;
/// Nearly every vector of wet cells needs these, and one too many changes nothing. So they are taken with no test.
const USUAL_ROUNDS: i64 = 3;

/// The altitudes that stand for cells outside the map. No material can climb the first.
pub const WALL: f64 = 1e30;
/// See [`WALL`].
pub const DRAIN: f64 = -1e30;
/// The arrival step of a cell that the flow has not reached.
pub const NEVER: i32 = -1;

/// A value for each cell, by column from the west and row from the south.
pub type Map = Arc<dyn Fn([usize; 2]) -> f64 + Send + Sync>;

/// A landslide, as the model takes it.
#[derive(Clone)]
pub struct Slide {
    /// Columns and rows.
    pub cells: [usize; 2],
    /// The ground before the slide, with the mass that will move. Outside the map it is [`WALL`] or [`DRAIN`].
    pub ground: Map,
    /// The thickness of that mass, which is 0 outside the map.
    pub source: Map,
    /// The ground beyond the edges: [`WALL`] or [`DRAIN`]. With none, they are joined.
    pub beyond: Option<f64>,
    /// The thickness that sticks to a cell.
    pub epsilon: f64,
    /// The share of the way to a level surface that one step goes.
    pub r: f64,
    /// The flow is at rest after a step that changes no thickness by more than this.
    pub rest: f64,
}

/// The states are `bed`, `thickness`, `peak` and `arrival`, and `lost`, which is a sum of thicknesses.
pub fn model(slide: &Slide) -> Model {
    let grid = Grid::new(slide.cells);
    let model = Model::new(if slide.beyond.is_some() { grid } else { grid.periodic() });
    let [epsilon, r, rest] =
        [("epsilon", slide.epsilon), ("r", slide.r), ("rest", slide.rest)].map(|(name, it)| model.parameter(name, it));
    let (Slide { ground, source, .. }, wet_above) = (slide.clone(), slide.epsilon);
    let source_of = || {
        let source = source.clone();
        move |cell| source(cell)
    };
    let (taken_away, first) = (source_of(), source_of());
    let bed = model.state_from_fn("bed", move |cell| ground(cell) - taken_away(cell));
    let thickness = model.state_from_fn("thickness", source_of());
    let peak = model.state("peak", thickness);
    let arrival = model.state_from_fn("arrival", move |cell| if first(cell) > wet_above { 0 } else { NEVER });
    let lost = model.state("lost", model.constant(0.0).to_f64());

    let (z, h) = (bed.edges(Edge::value(slide.beyond.unwrap_or(WALL))), thickness.edges(Edge::value(0.0)));
    let nothing = model.constant(0.0);
    let (flows, drained) = h.gt(epsilon).branch(|| outflows(&model, z, h, epsilon, r), ([nothing; 4], nothing));
    let balanced = (0..4).fold(thickness, |sum, n| sum + (flows[3 - n].at(NEIGHBOURS[n]) - flows[n]));
    let next = is_drain(bed).select(0.0, balanced);

    model.update(thickness, next);
    model.update(peak, peak.max(next));
    model.update(arrival, (arrival.lt(0) & next.gt(epsilon)).select(model.step() + 1, arrival));
    model.update(lost, lost + drained.sum());
    model.stop_when(!(next - thickness).abs().gt(rest).any());
    model
}

fn is_drain(altitude: Real) -> Bool {
    altitude.lt(0.5 * DRAIN)
}

/// What a wet cell sends to each neighbour, and how much of that leaves the map.
fn outflows(model: &Model, z: Real, h: Real, epsilon: Real, r: Real) -> ([Real; 4], Real) {
    let drains = NEIGHBOURS.map(|offset| is_drain(z.at(offset)));
    let surface = |n: usize| drains[n].select(z, z.at(NEIGHBOURS[n]) + h.at(NEIGHBOURS[n]));
    let levels: [Real; 5] = from_fn(|k| if k == 0 { z + epsilon } else { surface(k - 1) });
    let (average, is_lower) = pour(model, h - epsilon, levels);
    let flows: [Real; 4] = from_fn(|n| is_lower[n + 1].select((average - levels[n + 1]) * r, 0.0));
    let drained = (1..4).fold(drains[0].select(flows[0], 0.0), |sum, n| sum + drains[n].select(flows[n], 0.0));
    (flows, drained)
}

/// The level that `mobile` reaches if it is poured over cells at these `levels`, and which of them lie below it.
fn pour(model: &Model, mobile: Real, levels: [Real; 5]) -> (Real, [Bool; 5]) {
    let round = |takes_part: [Bool; 5]| {
        let total = (0..5).fold(mobile, |sum, k| takes_part[k].select(sum + levels[k], sum));
        let count = (1..5).fold(takes_part[0].select(1.0, 0.0), |sum: Real, k| takes_part[k].select(sum + 1.0, sum));
        let average = total / count;
        let stays: [Bool; 5] = from_fn(|k| takes_part[k] & levels[k].lt(average));
        let has_shrunk = (1..5).fold(takes_part[0] ^ stays[0], |any, k| any | (takes_part[k] ^ stays[k]));
        (average, stays, has_shrunk)
    };
    let first = (1..USUAL_ROUNDS).fold(round([model.constant(true); 5]), |it, _| round(it.1));
    let (average, is_lower, _) = model.repeat_at_most(MOST_ROUNDS - USUAL_ROUNDS, first, |it| it.2, |it| round(it.1));
    (average, is_lower)
}
