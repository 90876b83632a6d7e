//! Steady flows of heat and of gas between walls.

use std::f64::consts::TAU;

use gridlark::Device;

use super::{Gas, T0, assert_within, problem};

const VISCOSITY: f64 = 0.1 * T0;
const PEAK_SPEED: f64 = 1e-3;

#[test]
fn conduction_gives_a_straight_line() {
    let mut gas = Gas::new("gas_at_rest", "nx = 4; ny = 32; theta_bottom = 1.05; theta_top = 0.95");
    let error = gas.run_to(30_000).error("temperature", |[_, y]| T0 * (1.05 - 0.1 * y / 32.0));
    assert_within("the conducted temperature", error / (0.1 * T0), 1e-4);
    ["nusselt_bottom", "nusselt_top"].into_iter().for_each(|name| assert_within(name, gas.get(name) - 1.0, 1e-4));
}

fn parabola(width: f64, across: f64) -> f64 {
    4.0 * PEAK_SPEED * across * (width - across) / (width * width)
}

fn assert_poiseuille(ny: u64, tolerance: f64) {
    let mut gas = Gas::new("gas_at_rest", &format!("nx = 4; ny = {ny}; gx = {}", force(ny)));
    let error = gas.run_to(6000 * (ny / 16).pow(2)).error("ux", |[_, y]| parabola(ny as f64, y));
    assert_within(&format!("a channel of {ny} sites"), error / PEAK_SPEED, tolerance);
}

fn force(width: u64) -> f64 {
    8.0 * VISCOSITY * PEAK_SPEED / (width * width) as f64
}

#[test]
fn a_channel_carries_a_parabola() {
    assert_poiseuille(32, 3.2e-3);
    assert_poiseuille(64, 8e-4);
}

#[test]
#[ignore = "slow"]
fn so_does_a_narrow_one() {
    assert_poiseuille(16, 1.3e-2);
}

#[test]
fn so_does_one_between_side_walls() {
    let keys = format!("nx = 32; ny = 4; walls = 'none'; side_walls = true; gravity = {}", force(32));
    let error = Gas::new("gas_at_rest", &keys).run_to(24_000).error("uy", |[x, _]| -parabola(32.0, x));
    assert_within("a channel between side walls", error / PEAK_SPEED, 3.2e-3);
}

/// In units of viscosity / ny².
fn growth_rate(ny: usize, rayleigh: f64) -> f64 {
    let problem = problem("rayleigh_benard", &format!("ny = {ny}; rayleigh = {rayleigh}; amplitude = 1e-4"));
    let diffusion_time = (ny * ny) as f64 / (T0 * (problem.tau() - 0.5));
    let (steps, mut gas) = ((0.4 * diffusion_time) as u64, Gas::on(Device::cpu_with_threads(1).unwrap(), &problem));
    let [early, late] = [steps, 2 * steps].map(|step| {
        let terms = gas.run_to(step).sites("uy").into_iter().map(|([x, _], uy)| uy * (TAU * x / (2 * ny) as f64).cos());
        terms.sum::<f64>()
    });
    (late / early).ln() / steps as f64 * diffusion_time
}

fn assert_onset(ny: usize, tolerance: f64) {
    let [below, above] = [1650.0, 1750.0].map(|rayleigh| growth_rate(ny, rayleigh));
    let onset = 1650.0 + 100.0 * below / (below - above);
    assert_within(&format!("the onset, {onset:.0}, at ny = {ny}"), onset / 1708.0 - 1.0, tolerance);
}

#[test]
#[ignore = "slow"]
fn convection_sets_in_at_the_critical_rayleigh_number() {
    assert_onset(32, 0.03);
    assert_onset(48, 0.01);
}

/// `boussinesq` is the Nusselt number of steady rolls in an incompressible fluid.
fn assert_heat_transport(ny: usize, rayleigh: f64, steps: u64, boussinesq: f64, tolerance: f64) {
    let mut gas = Gas::new("rayleigh_benard", &format!("ny = {ny}; rayleigh = {rayleigh}"));
    let bottom = gas.run_to(steps).get("nusselt_bottom");
    let what = format!("Nusselt number {bottom:.4} at ny = {ny} and Rayleigh number {rayleigh}");
    assert_within(&what, bottom / boussinesq - 1.0, tolerance);
    ["nusselt_top", "nusselt_volume"].into_iter().for_each(|name| assert_within(name, gas.get(name) - bottom, 1e-3));
}

#[test]
fn rolls_carry_the_heat_that_theory_says() {
    assert_heat_transport(32, 1e4, 24_000, 2.6487, 0.02);
}

#[test]
#[ignore = "slow"]
fn so_do_finer_and_weaker_rolls() {
    assert_heat_transport(48, 1e4, 26_000, 2.6487, 0.007);
    assert_heat_transport(32, 2500.0, 24_000, 1.4745, 0.02);
}

#[test]
#[ignore = "slow"]
fn a_finger_widens_the_mixing_layer_as_recorded() {
    let mut gas = Gas::new("rayleigh_taylor", "amplitude = 3; mode_min = 1; mode_max = 1");
    for (step, width) in [(1600, 44.6), (3200, 145.8)] {
        assert_within(&format!("the mixing width at step {step}"), gas.run_to(step).get("mixing_width") - width, 0.05);
    }
}
