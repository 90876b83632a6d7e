//! The form of the built-in fit: each table is a function of a short sum of products of Chebyshev polynomials.
//!
//! `examples/fit_solar_tables.rs` includes this file, and finds the terms. The tables are numbered as in [`SHAPES`].

use libm::{acos, cos, exp, log};

/// Clouds in direct light by cover, thickness and sun, and in diffuse light. Then CO2's weak bands by water and CO2, and
/// its strong ones by pressure and CO2.
pub const SHAPES: [[usize; 3]; 4] = [[11, 9, 11], [11, 9, 1], [37, 43, 1], [101, 62, 1]];

/// A degree for each axis, and a coefficient.
pub type Term = ([u8; 3], f64);

/// The indices of all entries. The first runs fastest.
pub fn nodes(table: usize) -> impl Iterator<Item = [usize; 3]> {
    let [width, height, depth] = SHAPES[table];
    (0..width * height * depth).map(move |at| [at % width, at / width % height, at / (width * height)])
}

/// One product of polynomials, at each node.
pub fn product(table: usize, degrees: [u8; 3]) -> Vec<f64> {
    let factors = [0, 1, 2].map(|axis| {
        let polynomial = |index| cos(f64::from(degrees[axis]) * acos(position(table, axis, index).clamp(-1.0, 1.0)));
        (0..SHAPES[table][axis]).map(polynomial).collect::<Vec<f64>>()
    });
    nodes(table).map(|[i, j, k]| factors[0][i] * factors[1][j] * factors[2][k]).collect()
}

/// From -1 to 1. It spreads out the nodes between which a table changes most.
fn position(table: usize, axis: usize, index: usize) -> f64 {
    let (index, last) = (index as f64, (SHAPES[table][axis] - 1).max(1) as f64);
    let share = match (table, axis) {
        (0 | 1, 0) => (index - 1.0) / (last - 2.0),
        (0, 2) => ((index + 1.0).sqrt() - 1.0) / ((last + 1.0).sqrt() - 1.0),
        (3, 1) => log(1.0 + index / 5.0) / log(1.0 + last / 5.0),
        _ => index / last,
    };
    2.0 * share - 1.0
}

/// The entries of a table. A cloud with none or all of its group's cover gets exactly 0 or 1, whatever the terms are.
pub fn evaluate(table: usize, terms: &[Term]) -> Vec<f64> {
    let mut sums = vec![0.0; SHAPES[table].iter().product()];
    for &(degrees, coefficient) in terms {
        sums.iter_mut().zip(product(table, degrees)).for_each(|(sum, value)| *sum += coefficient * value);
    }
    let entry = |([cover, ..], sum): ([usize; 3], f64)| match (table, cover as f64 / 10.0) {
        (0 | 1, cover) => cover / (cover + exp(sum) * (1.0 - cover)),
        _ => exp(sum),
    };
    nodes(table).zip(sums).map(entry).collect()
}
