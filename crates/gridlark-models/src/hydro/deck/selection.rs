//! Whether a shape selects any cell, without visiting the cells.
//!
//! Rounding keeps order, so node coordinates never decrease along an axis and each test of the painter turns true at
//! one index. Bisection finds that index with the painter's own arithmetic, so the answer is exact.

use std::ops::Range;

use super::contents::{Deck, Shape};

/// The cells that count.
#[derive(Clone, Copy)]
pub enum Cells {
    Owned,
    WithGhostRing,
}

pub fn selects(deck: &Deck, shape: &Shape, cells: Cells) -> bool {
    let spacing = deck.spacing();
    let ghosts = match cells {
        Cells::Owned => 0,
        Cells::WithGhostRing => 1,
    };
    let [x, y] = [0, 1].map(|axis| MeshLine {
        origin: deck.lower[axis],
        spacing: spacing[axis],
        cells: -ghosts..deck.cells[axis] as i128 + ghosts,
    });
    match shape.nudged(spacing) {
        Shape::Rectangle { lower, upper } => x.overlaps(lower[0], upper[0]) && y.overlaps(lower[1], upper[1]),
        Shape::Circle { centre, radius } => {
            let (across, up) = (x.distance_to_a_centre(centre[0]), y.distance_to_a_centre(centre[1]));
            (across * across + up * up).sqrt() <= radius
        }
        Shape::Point { at } => x.starts_a_cell(at[0]) && y.starts_a_cell(at[1]),
    }
}

struct MeshLine {
    origin: f64,
    spacing: f64,
    cells: Range<i128>,
}

impl MeshLine {
    fn overlaps(&self, lower: f64, upper: f64) -> bool {
        let cell = self.first_cell(|cell| self.node(cell + 1) >= lower);
        self.cells.contains(&cell) && self.node(cell) < upper
    }

    fn distance_to_a_centre(&self, position: f64) -> f64 {
        let above = self.first_cell(|cell| self.centre(cell) >= position);
        let neighbours = [above - 1, above].into_iter().filter(|cell| self.cells.contains(cell));
        neighbours.map(|cell| (self.centre(cell) - position).abs()).fold(f64::INFINITY, f64::min)
    }

    fn starts_a_cell(&self, position: f64) -> bool {
        let cell = self.first_cell(|cell| self.node(cell) >= position);
        self.cells.contains(&cell) && self.node(cell) == position
    }

    /// The first cell that is `far_enough`, or the end of the range.
    fn first_cell(&self, far_enough: impl Fn(i128) -> bool) -> i128 {
        let Range { mut start, mut end } = self.cells;
        while start < end {
            let middle = start + (end - start) / 2;
            if far_enough(middle) { end = middle } else { start = middle + 1 }
        }
        start
    }

    fn node(&self, index: i128) -> f64 {
        self.origin + self.spacing * index as f64
    }

    fn centre(&self, cell: i128) -> f64 {
        0.5 * (self.node(cell) + self.node(cell + 1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn selects_by_painting(deck: &Deck, shape: &Shape, ghosts: i32) -> bool {
        let node = |axis: usize, index: i32| deck.lower[axis] + deck.spacing()[axis] * f64::from(index);
        let inside = |cell: [i32; 2]| {
            let (low, high) = ([0, 1].map(|a| node(a, cell[a])), [0, 1].map(|a| node(a, cell[a] + 1)));
            match shape.nudged(deck.spacing()) {
                Shape::Rectangle { lower, upper } => (0..2).all(|a| high[a] >= lower[a] && low[a] < upper[a]),
                Shape::Circle { centre, radius } => {
                    (0..2).map(|a| ((low[a] + high[a]) / 2.0 - centre[a]).powi(2)).sum::<f64>().sqrt() <= radius
                }
                Shape::Point { at } => low == at,
            }
        };
        let [nx, ny] = deck.cells.map(|count| count as i32);
        (-ghosts..nx + ghosts).any(|i| (-ghosts..ny + ghosts).any(|j| inside([i, j])))
    }

    #[test]
    fn bisection_agrees_with_painting() {
        // Cells of 100 make the nudge exactly 1, so that these positions fall on, before and after each threshold.
        let text = b"*clover\nstate 1 density=1\nx_cells=3 y_cells=2 xmax=300 ymax=200";
        let (deck, _) = Deck::parse("", text).unwrap();
        let positions = (-3..=8).flat_map(|half_cell| [-2, -1, 0, 1].map(|offset| f64::from(50 * half_cell + offset)));
        for (x, y) in positions.clone().flat_map(|x| positions.clone().map(move |y| (x, y))) {
            let rectangles =
                [-60.0, 0.0, 2.0, 100.0].map(|w| Shape::Rectangle { lower: [x, y], upper: [x + w, y + w] });
            let circles = [1.0, 50.0, 120.0].map(|radius| Shape::Circle { centre: [x, y], radius });
            for shape in rectangles.iter().chain(&circles).chain(&[Shape::Point { at: [x, y] }]) {
                for (cells, ghosts) in [(Cells::Owned, 0), (Cells::WithGhostRing, 1)] {
                    assert_eq!(selects(&deck, shape, cells), selects_by_painting(&deck, shape, ghosts), "{shape:?}");
                }
            }
        }
    }
}
