//! Columns that stop below the ozone's top, as those of regional models do.

use gridlark::{Device, Precision};
use gridlark_models::solar::{Atmosphere, Flux::*, Fluxes, Solver, Tables, Variable::*};

use super::{FLUXES, LAYERS, cloudy, difference, interpreted, solver, with_tops};

/// The top pressure, temperature, humidity and ozone of each layer of a mid-latitude column that ends at 1000 hPa.
const WHOLE: [[f64; 4]; 15] = [
    [0.1, 215.0, 3e-6, 7.8e-7],
    [1.0, 215.0, 3e-6, 5.71e-6],
    [3.0, 215.0, 3e-6, 1.18e-5],
    [10.0, 215.0, 3e-6, 1.03e-5],
    [20.0, 215.0, 3e-6, 6.67e-6],
    [35.0, 215.0, 3e-6, 4.09e-6],
    [50.0, 215.0, 3e-6, 2.98e-6],
    [57.0, 215.0, 3e-6, 2.18e-6],
    [75.0, 215.0, 3e-6, 1.33e-6],
    [100.0, 215.0, 6.91e-6, 6.77e-7],
    [150.0, 215.0, 2.24e-5, 3.41e-7],
    [200.0, 222.8, 7.81e-5, 1.67e-7],
    [300.0, 243.0, 4.3e-4, 8.3e-8],
    [500.0, 263.0, 1.7e-3, 5.9e-8],
    [700.0, 281.0, 5.9e-3, 5.3e-8],
];
const SUNS: [f64; 5] = [0.1, 0.3, 0.5, 0.8, 1.0];

/// The net flux at each level of [`WHOLE`] from `first` down, under each of the suns.
fn net_fluxes(first: usize, adds_air_above: bool) -> Vec<Vec<f64>> {
    let (rows, layers) = (&WHOLE[first..], WHOLE.len() - first);
    let of = |which: usize| -> Vec<f64> { rows.iter().flat_map(|row| [row[which]; SUNS.len()]).collect() };
    let albedos = [AlbedoUvDirect, AlbedoUvDiffuse, AlbedoNirDirect, AlbedoNirDiffuse];
    let atmosphere = albedos
        .into_iter()
        .fold(Atmosphere::new(SUNS.len(), layers), |all, it| all.with(it, &[0.15; SUNS.len()]))
        .with(Mu0, &SUNS)
        .with(Co2, &[4e-4; SUNS.len()])
        .with(Pressure, [of(0), vec![1000.0; SUNS.len()]].concat())
        .with(Temperature, of(1))
        .with(Humidity, of(2))
        .with(Ozone, of(3));
    let mut solver = Solver::new(Device::reference(), 8, layers, Precision::F64, &Tables::fitted()).unwrap();
    solver.set_air_above(adds_air_above);
    solver.run(&atmosphere).unwrap().get(NetAll).chunks(SUNS.len()).map(<[f64]>::to_vec).collect()
}

#[test]
fn a_column_that_is_cut_off_heats_as_the_whole_one_does() {
    let whole = net_fluxes(0, true);
    for (top, limit) in [(10.0, 0.03), (20.0, 0.03), (50.0, 0.03), (100.0, 0.03), (200.0, 0.05)] {
        let first = WHOLE.iter().position(|row| row[0] == top).unwrap();
        let [cut, bare] = [true, false].map(|adds_air_above| net_fluxes(first, adds_air_above));
        assert_eq!(cut.len(), whole.len() - first);
        for (sun, mu0) in SUNS.into_iter().enumerate() {
            let absorbed = |net: &[Vec<f64>], layer: usize| net[layer][sun] - net[layer + 1][sun];
            for layer in 0..cut.len() - 1 {
                let ratio = absorbed(&cut, layer) / absorbed(&whole, first + layer);
                assert!((ratio - 1.0).abs() < limit, "{ratio} in layer {layer} under {top} hPa, at {mu0}");
            }
            assert!(cut.iter().zip(&whole[first..]).all(|(cut, whole)| (cut[sun] - whole[sun]).abs() < 0.006));
            assert!(absorbed(&bare, 0) > 1.4 * absorbed(&whole, first), "{top} hPa, at {mu0}");
        }
    }
}

#[test]
fn a_top_at_5_hpa_or_higher_gets_nothing_added() {
    let columns = [0, 1, 2];
    let mut bare = solver(Device::reference(), 3, Precision::F64);
    bare.set_air_above(false);
    for (tops, is_same) in [([0.0, 1.0, 5.0], true), ([0.0, 1.0, 5.001], false)] {
        let atmosphere = with_tops(cloudy(&columns), &columns, |column| tops[column]);
        assert_eq!(difference(bare.run(&atmosphere).unwrap(), &interpreted(&atmosphere)) == 0.0, is_same);
    }
}

#[test]
fn a_column_has_the_same_bits_alone_and_among_others() {
    let mixed = |columns: &[usize]| {
        let layers: Vec<f64> = columns.iter().map(|column| (LAYERS - column % 2) as f64).collect();
        with_tops(cloudy(columns), columns, |column| [0.0, 50.0, 5.0, 100.0, 10.0][column % 5]).with(Layers, layers)
    };
    let columns = Vec::from_iter(0..10);
    let alone: Vec<Fluxes> = columns.iter().map(|&column| interpreted(&mixed(&[column]))).collect();
    let mut solver = solver(Device::reference(), 4, Precision::F64);
    let together = solver.run(&mixed(&columns)).unwrap();
    for (column, flux) in columns.iter().flat_map(|&column| FLUXES.map(|flux| (column, flux))) {
        let own: Vec<f64> = together.get(flux).iter().skip(column).step_by(columns.len()).copied().collect();
        assert_eq!(own, alone[column].get(flux), "{flux:?} of column {column}");
    }
    assert_eq!(difference(solver.run(&mixed(&[0])).unwrap(), &alone[0]), 0.0);
}
