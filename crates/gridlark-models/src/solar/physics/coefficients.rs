//! The published coefficients of the scheme.
//!
//! They are from M.-D. Chou and M. J. Suarez (1999), *A Solar Radiation Parameterization for Atmospheric Studies*,
//! NASA/TM-1999-104606 vol. 15, with NASA's later revisions in GEOS-ESM/GEOSradiation_GridComp. That code is under the
//! Apache License 2.0, copyright 2008 United States Government as represented by the Administrator of the National
//! Aeronautics and Space Administration.

use gridlark::prelude::*;

pub const POINTS: usize = 35;
pub const CLOUD_BANDS: usize = 4;

/// For the five bands of UV and PAR: the share of the sunlight, absorption by ozone per cm-atm and by water vapour in
/// cm²/g, and Rayleigh scattering per hPa.
const UV_AND_PAR: [[f64; 4]; 5] = [
    [0.0053, 192.8, 0.0, 0.00188],
    [0.00505, 26.7, 0.0, 0.00158],
    [0.01109, 1.99, 0.0, 0.00095],
    [0.05849, 0.0345, 0.0, 0.00055],
    [0.39081, 0.0572, 0.00075, 0.00012],
];

/// Absorption by water vapour in cm²/g, in the ten k-intervals of each near-infrared band.
const K_INTERVALS: [f64; 10] = [0.001, 0.0133, 0.0422, 0.1334, 0.4217, 1.334, 5.623, 31.62, 177.8, 1000.0];

/// For those bands: Rayleigh scattering per hPa, and the share of the sunlight in each k-interval.
const NEAR_INFRARED: [(f64, [f64; 10]); 3] = [
    (1.56e-5, [0.20673, 0.03497, 0.03011, 0.0226, 0.01336, 0.00696, 0.00441, 0.00115, 0.00026, 0.0]),
    (1.8e-6, [0.08236, 0.01157, 0.01133, 0.01143, 0.0124, 0.01258, 0.01381, 0.0065, 0.00244, 0.00094]),
    (0.0, [0.01074, 0.0036, 0.00411, 0.00421, 0.00389, 0.00326, 0.00499, 0.00465, 0.00245, 0.00145]),
];

/// For ice, liquid and rain in each cloud band, with a radius r in µm: the extinction `a0 + a1 / r` in m²/g, and then
/// the coefficients of 1, r and r² in the share that is absorbed, and in the asymmetry factor.
const CLOUD_OPTICS: [[[f64; 8]; 3]; CLOUD_BANDS] = [
    [
        [0.0, 1.64, 0.0, 0.0, 0.0, 0.746, 0.00282, -2.3e-5],
        [-0.00659, 1.65, 0.0, 0.0, 0.0, 0.82562, 0.00529, -0.0001487],
        [0.00307, 0.0, 0.0, 0.0, 0.0, 0.883, 0.0, 0.0],
    ],
    [
        [0.0, 1.64, 1.41e-6, 1.144e-5, -5e-9, 0.725, 0.0037, -3.09e-5],
        [-0.0101, 1.72, 7e-8, 8.45e-6, -4e-8, 0.79375035, 0.00832441, -0.00023263],
        [0.00307, 0.0, 0.029, 0.0, 0.0, 0.891, 0.0, 0.0],
    ],
    [
        [0.0, 1.64, 0.00112, 0.001129, -3.58e-6, 0.717, 0.00456, -3.544e-5],
        [-0.0166, 1.85, -0.00019934, 0.00088757, -6.5e-6, 0.74513197, 0.01370071, -0.00038203],
        [0.00307, 0.0, 0.342, 0.0, 0.0, 0.948, 0.0, 0.0],
    ],
    [
        [0.0, 1.64, 0.04828, 0.00547, -3.61e-5, 0.771, 0.0049, -4.01e-5],
        [-0.0339, 2.16, 0.01209318, 0.01784739, -0.0003691, 0.83530748, 0.00257181, 5.519e-5],
        [0.00307, 0.0, 0.466, 0.0, 0.0, 0.971, 0.0, 0.0],
    ],
];

/// Indexed by the coefficient, as in [`UV_AND_PAR`], and the spectral point.
pub fn spectral_points(model: &Model) -> Table {
    let near_infrared = NEAR_INFRARED.into_iter().flat_map(|(rayleigh, shares)| {
        shares.into_iter().zip(K_INTERVALS).map(move |(share, water)| [share, 0.0, water, rayleigh])
    });
    let points: Vec<[f64; 4]> = UV_AND_PAR.into_iter().chain(near_infrared).collect();
    model.table("spectral_points", [4, POINTS], points.as_flattened())
}

/// Indexed by the coefficient, the particle and the cloud band.
pub fn cloud_optics(model: &Model) -> Table {
    model.table("cloud_optics", [8, 3, CLOUD_BANDS], CLOUD_OPTICS.as_flattened().as_flattened())
}
