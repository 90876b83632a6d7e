//! The states that runs start from.

use std::f64::consts::{LN_2, PI, TAU};

use gridlark::prelude::*;

use super::collision::{Gas, total};
use super::parameters::Parameters;
use crate::Field;
use crate::convection::lattice::T0;
use crate::convection::problem::{Problem, Start, Wave, WaveKind};

pub fn initial_gas(model: &Model, problem: &Problem, parameters: &Parameters) -> Gas {
    let ([x, y], [nx, ny]) = (model.position(), problem.sites.map(|sites| sites as f64));
    let ([bottom, top], gravity) = (parameters.wall_temperatures, -parameters.gravity[1]);
    let zero = model.constant(0.0);
    let at_rest =
        |pressure: Real, temperature| Gas { density: pressure / temperature, velocity: [zero; 2], temperature };
    match problem.start {
        Start::RayleighTaylor { width, amplitude, modes } => {
            let (height, mean, jump) =
                (y - ny / 2.0, 0.5 * (1.0 / top + 1.0 / bottom), 0.5 * (1.0 / top - 1.0 / bottom));
            let displacement = amplitude * ripples(model, problem.sites, modes);
            let pressure = T0 * (-gravity * (mean * height + jump * width * ln_cosh(height / width))).exp();
            at_rest(pressure, 1.0 / (mean + jump * ((height - displacement) / width).tanh()))
        }
        Start::RayleighBenard { amplitude, mode } => {
            let (drop, mean) = (bottom - top, 0.5 * (bottom + top));
            let conducted = bottom - drop * (y / ny);
            let wavenumber = if problem.has_side_walls { PI } else { TAU } * mode as f64 / nx;
            let roll = (PI / ny * y).sin() * (wavenumber * x).cos();
            at_rest(mean * (conducted / mean).powf(gravity * ny / drop), conducted + amplitude * drop * roll)
        }
        Start::AtRest { theta } => {
            let temperature = model.constant(theta * T0);
            let height = if problem.walls.is_some() { y - ny / 2.0 } else { zero };
            at_rest(temperature * (-gravity * height / temperature).exp(), temperature)
        }
        Start::Wave(wave) => linear_wave(model, problem.sites, wave),
        Start::PeriodicBox => {
            let (alpha, beta) = (TAU / nx * x, TAU / ny * y);
            // Sums of angles are expanded, so that each sine and cosine is taken along one axis only.
            let [(sin, cos), (sin2, cos2)] = [alpha, 2.0 * alpha].map(|angle| (angle.sin(), angle.cos()));
            Gas {
                density: 1.0 + 0.01 * (cos * (2.0 * beta).cos() - sin * (2.0 * beta).sin()),
                velocity: [0.03 * sin * beta.cos(), -0.02 * cos * beta.sin()],
                temperature: T0 * (1.0 + 0.02 * (sin2 * beta.cos() + cos2 * beta.sin())),
            }
        }
    }
}

/// `gas` with the host's `density`, `temperature`, `ux` or `uy`. If only the temperature is new, the pressure is kept.
pub fn with_fields(model: &Model, gas: Gas, mut fields: Vec<Field>) -> Gas {
    let mut given = |name: &str| {
        let Field { points: [width, _], values, .. } =
            fields.swap_remove(fields.iter().position(|it| it.name == name)?);
        Some(model.state_from_fn(&format!("initial_{name}"), move |[x, y]| values[y * width + x]))
    };
    let temperature = given("temperature");
    let density = given("density").or(temperature.map(|new| gas.density * gas.temperature / new));
    Gas {
        density: density.unwrap_or(gas.density),
        velocity: [given("ux").unwrap_or(gas.velocity[0]), given("uy").unwrap_or(gas.velocity[1])],
        temperature: temperature.unwrap_or(gas.temperature),
    }
}

/// The sum of the modes, with scrambled phases and a variance of ½.
fn ripples(model: &Model, [nx, ny]: [usize; 2], [first, last]: [i64; 2]) -> Real {
    let [x, _] = model.position();
    // Each row stands for a mode, so that the code does not grow with their number.
    let batch = |start: i64| {
        let number = model.index(Axis::Y) + start;
        let phase = ((number * number * 40503) & 0xffff).to_real() / 65536.0;
        let ripple = (TAU * ((number + first).to_real() * x / nx as f64 + phase)).cos();
        number.le(last - first).select(ripple, 0.0).sum_along(Axis::Y)
    };
    total((0..=last - first).step_by(ny).map(batch)) / ((last - first + 1) as f64).sqrt()
}

/// cosh itself would overflow on a large grid.
fn ln_cosh(z: Real) -> Real {
    z.abs() + (1.0 + (-2.0 * z.abs()).exp()).ln() - LN_2
}

fn linear_wave(model: &Model, sites: [usize; 2], wave: Wave) -> Gas {
    let (phase, [ex, ey]) = phase_and_direction(model, sites, wave);
    let (swing, temperature) = (wave.amplitude * phase.cos(), wave.theta * T0);
    let (one, sound_speed) = (model.constant(1.0), (2.0 * temperature).sqrt());
    let (density, [ux, uy], warming) = match wave.kind {
        WaveKind::Shear => (one, [-ey, ex], one),
        WaveKind::Thermal => (1.0 / (1.0 + swing), [0.0; 2], 1.0 + swing),
        WaveKind::Sound => (1.0 + swing, [sound_speed * ex, sound_speed * ey], 1.0 + swing),
    };
    Gas { density, velocity: [wave.drift + ux * swing, uy * swing], temperature: temperature * warming }
}

pub fn phase_and_direction(model: &Model, sites: [usize; 2], wave: Wave) -> (Real, [f64; 2]) {
    let ([x, y], [kx, ky]) = (model.position(), [0, 1].map(|axis| TAU * wave.modes[axis] as f64 / sites[axis] as f64));
    let length = (kx * kx + ky * ky).sqrt();
    (kx * x + ky * y, [kx / length, ky / length])
}
