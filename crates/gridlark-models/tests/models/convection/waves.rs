//! Weak waves measure the transport coefficients and the speed of sound.

use std::f64::consts::TAU;

use super::{Gas, T0, assert_within};

const NAMES: [&str; 4] = ["viscosity", "diffusivity", "sound speed", "sound damping"];
const TOLERANCES: [f64; 4] = [2e-3, 4e-3, 4e-4, 3e-3];

/// The relative error of each of `NAMES`.
fn errors([nx, ny]: [usize; 2], my: usize, theta: f64, drift: f64) -> [f64; 4] {
    let (kx, ky, temperature) = (TAU / nx as f64, TAU * my as f64 / ny as f64, theta * T0);
    let (wavenumber, diffusivity) = (kx.hypot(ky), temperature * 0.1);
    let [(shear, _), (thermal, _), (damping, turned)] = ["shear_wave", "thermal_wave", "sound_wave"].map(|kind| {
        let mut gas = Gas::new(kind, &format!("nx = {nx}; ny = {ny}; my = {my}; theta = {theta}; drift = {drift}"));
        let [(a, b), (c, d)] = [200, 1200].map(|step| (gas.run_to(step).get("wave_real"), gas.get("wave_imaginary")));
        let decay = (a.hypot(b) / c.hypot(d)).ln() / 1000.0;
        (decay / (diffusivity * wavenumber * wavenumber) - 1.0, b.atan2(a) - d.atan2(c))
    });
    let exact = 1000.0 * (2.0 * temperature).sqrt() * wavenumber;
    let excess = (turned - exact - 1000.0 * drift * kx + TAU / 2.0).rem_euclid(TAU) - TAU / 2.0;
    [shear, thermal, excess / exact, damping]
}

fn assert_small(what: &str, errors: [f64; 4], factor: f64) {
    for ((name, error), tolerance) in NAMES.into_iter().zip(errors).zip(TOLERANCES) {
        assert_within(&format!("{name} {what}"), error, factor * tolerance);
    }
}

#[test]
fn transport_and_sound_are_those_of_the_gas() {
    assert_small("at 64 sites", errors([64, 4], 0, 1.0, 0.0), 1.0);
}

#[test]
#[ignore = "slow"]
fn errors_are_of_second_order() {
    let [coarse, fine] = [64, 128].map(|nx| errors([nx, 4], 0, 1.0, 0.0));
    (0..4).for_each(|k| assert_within(&format!("{} at 128 sites", NAMES[k]), fine[k], coarse[k].abs() / 3.5));
}

#[test]
#[ignore = "slow"]
fn they_follow_the_temperature() {
    for theta in [1.2, 0.8] {
        assert_small(&format!("at theta {theta}"), errors([64, 4], 0, theta, 0.0), 1.0);
    }
}

#[test]
#[ignore = "slow"]
fn they_are_the_same_in_a_moving_gas() {
    assert_small("in a drift", errors([64, 4], 0, 1.0, 0.2), 1.0);
}

#[test]
#[ignore = "slow"]
fn they_are_the_same_along_a_diagonal() {
    assert_small("along a diagonal", errors([64, 64], 1, 1.0, 0.0), 2.0);
}
