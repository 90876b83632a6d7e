//! The initial data, operators and checks that several of the suite's models share.

use std::f64::consts::TAU;

use gridlark::prelude::*;

/// Below 2²⁶, so that a square of anything less is exact in f64 too.
pub const PRIME: i64 = 67108859;
pub const AXES_3D: [Axis; 3] = [Axis::Z, Axis::Y, Axis::X];
pub const AXES_2D: [Axis; 2] = [Axis::Y, Axis::X];

/// The centre of a cell, from 0 to 1 along an axis of `side` cells.
pub fn centre(model: &Model, axis: Axis, side: usize) -> Real {
    (model.index(axis).to_real() + 0.5) / side as f64
}

/// Noise below [`PRIME`] that any program can repeat exactly.
pub fn hash(model: &Model) -> Int {
    let (i, j) = (model.index(Axis::Y), model.index(Axis::X));
    let h = (40503 * i + 9973011 * j + 12345) % PRIME;
    let h = (h * h + i) % PRIME;
    (h * h + j) % PRIME
}

/// A smooth periodic pulse of height 1.
pub fn bump(offsets: &[Real]) -> Real {
    (8.0 * offsets.iter().map(|&offset| (TAU * offset).cos() - 1.0).sum::<Real>()).exp()
}

/// A state with a value in every cell.
pub fn field(model: &Model, name: &str, initial: Real) -> Real {
    model.state(name, initial.on(Place::CELLS))
}

pub fn laplacian(a: Real, axes: &[Axis]) -> Real {
    axes.iter().map(|&axis| a.along(axis, -1) + a.along(axis, 1)).sum::<Real>() - 2.0 * axes.len() as f64 * a
}

pub fn mean(a: Real, cells: usize) -> Real {
    a.to_f64().sum() / cells as f64
}

/// The root of the sum of the fields' mean squares.
pub fn rms(fields: &[Real], cells: usize) -> Real {
    fields.iter().map(|a| mean(a.to_f64() * a.to_f64(), cells)).sum::<Real>().sqrt()
}

/// The value in a cell that lies on no plane of symmetry. The `extents` are in NumPy's order.
pub fn probe(a: Real, extents: &[usize]) -> Real {
    let cuts = AXES_3D[3 - extents.len()..].iter().zip(extents).zip([3, 2, 4]);
    cuts.fold(a, |a, ((&axis, extent), sevenths)| a.slice(axis, sevenths * extent / 7)).to_f64()
}
