//! The solar scheme as a host model calls it. The command's tests compare it with NASA's results.

mod above;
mod host;
mod limits;
mod physics;

use gridlark::{Cluster, Device, Precision};
use gridlark_models::solar::Flux::{self, *};
use gridlark_models::solar::Variable::{self, *};
use gridlark_models::solar::{Atmosphere, Fluxes, Solver, Tables};

const LAYERS: usize = 6;
const FLUXES: [Flux; 7] = [NetAll, NetClear, UpAll, UpClear, NetBand, DirectBand, DiffuseBand];

/// A value for each of these columns in each row, scattered between 0 and `most`.
fn scattered(columns: &[usize], rows: usize, seed: usize, most: f64) -> Vec<f64> {
    let value = |row: usize, column: usize| ((7 + column) * (31 + 17 * row + 5 * seed) % 97) as f64 / 96.0 * most;
    (0..rows).flat_map(|row| columns.iter().map(move |&column| value(row, column))).collect()
}

/// Sunlit columns with no clouds and no aerosol. Each depends only on its number.
fn clear(columns: &[usize]) -> Atmosphere<'static> {
    let rows = |values: &[f64]| values.iter().flat_map(|&value| vec![value; columns.len()]).collect::<Vec<_>>();
    let albedos = [AlbedoUvDirect, AlbedoUvDiffuse, AlbedoNirDirect, AlbedoNirDiffuse].into_iter().enumerate();
    albedos
        .fold(Atmosphere::new(columns.len(), LAYERS), |all, (seed, it)| all.with(it, scattered(columns, 1, seed, 0.6)))
        .with(Mu0, scattered(columns, 1, 4, 0.9).iter().map(|it| it + 0.0731).collect::<Vec<_>>())
        .with(Co2, rows(&[4e-4]))
        .with(Pressure, rows(&[0.0, 150.0, 410.0, 550.0, 710.0, 850.0, 1000.0]))
        .with(Temperature, rows(&[220.0, 230.0, 255.0, 268.0, 278.0, 286.0]))
        .with(Humidity, scattered(columns, LAYERS, 5, 0.004))
        .with(Ozone, rows(&[4e-6, 2e-7, 5e-8, 5e-8, 4e-8, 3e-8]))
}

fn cloudy(columns: &[usize]) -> Atmosphere<'static> {
    let cover = scattered(columns, LAYERS, 6, 2.0).iter().map(|it| (it - 1.0).max(0.0)).collect::<Vec<_>>();
    clear(columns)
        .with(CloudFraction, cover)
        .with(QIce, scattered(columns, LAYERS, 7, 1e-5))
        .with(QLiquid, scattered(columns, LAYERS, 8, 3e-5))
        .with(AerTau, scattered(columns, 8 * LAYERS, 9, 0.05))
}

fn uniform(atmosphere: Atmosphere<'static>, values: &[(Variable, f64)]) -> Atmosphere<'static> {
    let columns = atmosphere.get(Mu0).unwrap().len();
    values.iter().fold(atmosphere, |all, &(it, value)| all.with(it, vec![value; columns * it.extent().count(LAYERS)]))
}

/// Gives each column the top pressure that `top` has for its number.
fn with_tops(atmosphere: Atmosphere<'static>, columns: &[usize], top: impl Fn(usize) -> f64) -> Atmosphere<'static> {
    let mut pressure = atmosphere.get(Pressure).unwrap().to_vec();
    pressure.iter_mut().zip(columns).for_each(|(pressure, &column)| *pressure = top(column));
    atmosphere.with(Pressure, pressure)
}

fn solver(cluster: impl Into<Cluster>, batch: usize, precision: Precision) -> Solver {
    Solver::new(cluster, batch, LAYERS, precision, &Tables::fitted()).unwrap()
}

fn interpreted(atmosphere: &Atmosphere) -> Fluxes {
    solver(Cluster::alone(Device::reference()), 64, Precision::F64).run(atmosphere).unwrap().clone()
}

fn difference(a: &Fluxes, b: &Fluxes) -> f64 {
    let pairs = FLUXES.into_iter().flat_map(|flux| a.get(flux).iter().zip(b.get(flux)));
    pairs.map(|(a, b)| (a - b).abs()).max_by(f64::total_cmp).unwrap_or(0.0)
}
