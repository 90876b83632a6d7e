//! The fields and totals that a run reports.

use gridlark::prelude::*;

use super::collision::Gas;
use super::initial::phase_and_direction;
use super::parameters::Parameters;
use super::streaming::Walls;
use crate::convection::lattice::T0;
use crate::convection::problem::{Problem, Start, Wave, WaveKind};

/// Declares the fields as outputs.
pub fn declare_fields(model: &Model, gas: Gas) {
    let Gas { density, velocity: [ux, uy], temperature } = gas;
    let slope = |u: Real, axis: Axis| {
        let no_slip = u.edges(Edge::negated_mirror());
        0.5 * (no_slip.along(axis, 1) - no_slip.along(axis, -1))
    };
    let fields = [
        ("density", density, "1"),
        ("ux", ux, "cell/step"),
        ("uy", uy, "cell/step"),
        ("temperature", temperature, "(cell/step)^2"),
        ("pressure", density * temperature, "(cell/step)^2"),
        ("speed", (ux * ux + uy * uy).sqrt(), "cell/step"),
        ("vorticity", slope(uy, Axis::X) - slope(ux, Axis::Y), "1/step"),
    ];
    for (name, field, unit) in fields {
        model.output(name, field);
        model.set_unit(name, unit);
    }
}

/// The scalars that suit `problem`, each with its name.
pub fn totals(
    model: &Model,
    problem: &Problem,
    parameters: &Parameters,
    gas: Gas,
    walls: &Walls,
) -> Vec<(&'static str, Real)> {
    let (Gas { density, velocity: [ux, uy], temperature }, [gx, gy], [x, y]) =
        (gas, parameters.gravity, model.position());
    let (speed_squared, internal) = (ux * ux + uy * uy, (density * temperature).sum());
    let kinetic = 0.5 * (density * speed_squared).sum();
    let potential = 0.0 - (density * (gx * x + gy * y)).sum();
    let mut totals = vec![
        ("mass", density.sum()),
        ("momentum_x", (density * ux).sum()),
        ("momentum_y", (density * uy).sum()),
        ("kinetic_energy", kinetic),
        ("internal_energy", internal),
        ("potential_energy", potential),
        ("total_energy", kinetic + internal + potential),
        ("max_speed", speed_squared.maximum().sqrt()),
        ("min_temperature", temperature.minimum()),
        ("max_temperature", temperature.maximum()),
    ];
    let ([nx, ny], [bottom, top]) = (problem.sites.map(|sites| sites as f64), parameters.wall_temperatures);
    let row_mean = || temperature.sum_along(Axis::X) / nx;
    match (problem.start, walls.heat_in(0), walls.heat_in(1)) {
        (Start::RayleighTaylor { .. }, ..) => {
            let share = (row_mean() - top) / (bottom - top);
            totals.push(("mixing_width", 6.0 * (share * (1.0 - share)).sum()));
        }
        (Start::Wave(wave), ..) => totals.extend(wave_amplitude(model, problem.sites, wave, gas)),
        (_, Some(from_bottom), Some(from_top)) if problem.has_heat_flow() => {
            let conductivity = 2.0 * (parameters.tau - 0.5) * internal / (nx * ny);
            // The gas conducts this much along its adiabat, which drives nothing.
            let adiabatic = conductivity * -gy / 2.0;
            let conducted = conductivity * (bottom - top) / ny - adiabatic;
            let carried = 2.0 * (density * uy * (temperature - row_mean())).sum() / (nx * ny);
            totals.extend([
                ("nusselt_bottom", (from_bottom / nx - adiabatic) / conducted),
                ("nusselt_top", (-from_top / nx - adiabatic) / conducted),
                ("nusselt_volume", 1.0 + carried / conducted),
            ]);
        }
        _ => {}
    }
    totals
}

/// The Fourier coefficient of what only this kind of wave changes.
fn wave_amplitude(model: &Model, sites: [usize; 2], wave: Wave, gas: Gas) -> [(&'static str, Real); 2] {
    let (Gas { density, velocity: [ux, uy], temperature }, background) = (gas, wave.theta * T0);
    let (phase, [ex, ey]) = phase_and_direction(model, sites, wave);
    let observed = match wave.kind {
        WaveKind::Shear => ex * uy - ey * ux,
        WaveKind::Thermal => (temperature / density).ln(),
        WaveKind::Sound => density * temperature / (2.0 * background) + (ex * ux + ey * uy) / (2.0 * background).sqrt(),
    };
    let mean = |factor: Real| (observed * factor).sum() / (sites[0] as f64 * sites[1] as f64);
    [("wave_real", mean(phase.cos())), ("wave_imaginary", -mean(phase.sin()))]
}
