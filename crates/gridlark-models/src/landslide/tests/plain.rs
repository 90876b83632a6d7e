//! SciddicaT as it was published, in plain loops that share nothing with the model.

use crate::landslide::{EdgeRule, NodataRule, Rules, Terrain};

#[derive(Clone, Copy)]
enum Neighbour {
    Cell(usize),
    Wall,
    Drain,
}

#[derive(Debug, PartialEq)]
pub struct Outcome {
    pub thickness: Vec<f64>,
    pub peak: Vec<f64>,
    pub arrival: Vec<i64>,
}

/// Also gives the sum of the thicknesses that were lost.
pub fn run(terrain: &Terrain, rules: Rules, steps: i64) -> (Outcome, f64) {
    let mut h = terrain.source().to_vec();
    let z: Vec<f64> = terrain.dem().values().iter().zip(&h).map(|(ground, source)| ground - source).collect();
    let around: Vec<_> = (0..h.len()).map(|cell| neighbours(terrain, rules, cell)).collect();
    let mut arrival: Vec<i64> = h.iter().map(|&h| if h > rules.epsilon { 0 } else { -1 }).collect();
    let (mut peak, mut flows, mut lost) = (h.clone(), vec![[0.0; 4]; h.len()], 0.0);
    // Only a cell that has had material, or has been sent some, can change.
    let mut is_touched: Vec<bool> = h.iter().map(|&h| h > 0.0).collect();
    let mut touched: Vec<usize> = (0..h.len()).filter(|&cell| is_touched[cell]).collect();

    for step in 1..=steps {
        for cell in touched.clone() {
            let level = |neighbour| match neighbour {
                Neighbour::Cell(other) => Some(z[other] + h[other]),
                Neighbour::Drain => Some(z[cell]),
                Neighbour::Wall => None,
            };
            flows[cell] = outflows(z[cell], h[cell], around[cell].map(level), rules);
            for (neighbour, flow) in around[cell].into_iter().zip(flows[cell]).filter(|&(_, flow)| flow > 0.0) {
                match neighbour {
                    Neighbour::Cell(other) if !std::mem::replace(&mut is_touched[other], true) => touched.push(other),
                    Neighbour::Drain => lost += flow,
                    _ => {}
                }
            }
        }
        for &cell in &touched {
            for (n, neighbour) in around[cell].into_iter().enumerate() {
                let inflow = if let Neighbour::Cell(other) = neighbour { flows[other][3 - n] } else { 0.0 };
                h[cell] += inflow - flows[cell][n];
            }
            peak[cell] = peak[cell].max(h[cell]);
            if arrival[cell] < 0 && h[cell] > rules.epsilon {
                arrival[cell] = step;
            }
        }
    }
    (Outcome { thickness: h, peak, arrival }, lost)
}

/// North, west, east and south.
fn neighbours(terrain: &Terrain, rules: Rules, cell: usize) -> [Neighbour; 4] {
    let [columns, rows] = terrain.shape().map(|count| count as i64);
    let (x, y) = (cell as i64 % columns, cell as i64 / columns);
    [(x, y + 1), (x - 1, y), (x + 1, y), (x, y - 1)].map(|(x, y)| {
        let other = (y.rem_euclid(rows) * columns + x.rem_euclid(columns)) as usize;
        let is_beyond = !(0..columns).contains(&x) || !(0..rows).contains(&y);
        match (is_beyond.then_some(rules.edge), terrain.is_nodata_at(other).then_some(rules.nodata)) {
            (Some(EdgeRule::Open), _) => Neighbour::Drain,
            (Some(EdgeRule::Closed), _) => Neighbour::Wall,
            (_, Some(NodataRule::Open)) => Neighbour::Drain,
            (_, Some(NodataRule::Closed)) => Neighbour::Wall,
            _ => Neighbour::Cell(other),
        }
    })
}

fn outflows(z: f64, h: f64, [north, west, east, south]: [Option<f64>; 4], rules: Rules) -> [f64; 4] {
    if h <= rules.epsilon {
        return [0.0; 4];
    }
    let mut levels = [Some(z + rules.epsilon), north, west, east, south];
    loop {
        let (total, count) = levels.iter().flatten().fold((h - rules.epsilon, 0.0), |(sum, n), u| (sum + u, n + 1.0));
        let average = total / count;
        let lower = levels.map(|level| level.filter(|&level| level < average));
        if lower == levels {
            return [1, 2, 3, 4].map(|n| lower[n].map_or(0.0, |level| (average - level) * rules.r));
        }
        levels = lower;
    }
}
