//! Values in a wrong unit are refused, real extremes are not, and round-off is clipped.

use gridlark::{Device, Precision};
use gridlark_models::solar::Variable::{self, *};
use gridlark_models::solar::{Atmosphere, Concern, Error};

use super::{LAYERS, clear, cloudy, difference, interpreted, solver, uniform};

/// Two columns in which every kind of cloud counts, with one variable changed.
fn overcast(variable: Variable, value: f64) -> Atmosphere<'static> {
    let clouds = [(CloudFraction, 0.5), (QIce, 1e-5), (QLiquid, 1e-5), (QSnow, 1e-5), (variable, value)];
    uniform(cloudy(&[0, 1]), &clouds)
}

fn with_levels(levels: [f64; LAYERS + 1]) -> Atmosphere<'static> {
    clear(&[0]).with(Pressure, levels.to_vec())
}

#[test]
fn a_value_in_a_wrong_unit_is_refused_with_the_likely_mistake() {
    let mut solver = solver(Device::reference(), 2, Precision::F64);
    for (variable, value, hint) in [
        (Mu0, 30.0, "zenith angle"),
        (Co2, 0.04, "0.04 %"),
        (Co2, 4e-10, "scaled from ppm twice"),
        (AlbedoNirDiffuse, 20.0, "in %"),
        (Temperature, 15.0, "°C"),
        (Temperature, 561.3, "°C"),
        (Humidity, 0.6, "g/kg"),
        (Ozone, 0.05, "ppmv"),
        (CloudFraction, 1.01, "in %"),
        (QIce, 0.03, "g/kg"),
        (QLiquid, 0.2, "g/kg"),
        (QLiquid, -1e-4, "from 0"),
        (QRain, 0.1, "g/kg"),
        (QSnow, 0.1, "g/kg"),
        (RIce, 5e-5, "metres"),
        (RLiquid, 0.01, "mm"),
        (RSnow, 400.0, "diameter"),
        (AerTau, 150.0, "thousandths"),
        (AerG, 70.0, "in %"),
    ] {
        let Err(Error::Value(bad)) = solver.run(&overcast(variable, value)) else { panic!("{variable:?} {value}") };
        assert!(bad.variable == variable && bad.reason.contains(hint), "{bad}");
    }
    let error = solver.run(&with_levels([0.0, 15.0, 41.0, 55.0, 71.0, 85.0, 101.3])).unwrap_err().to_string();
    assert!(error.starts_with("`pressure` in column 1, level 7: 101.3") && error.contains("kPa"), "{error}");
}

#[test]
fn real_extremes_draw_no_complaint() {
    let mut solver = solver(Device::reference(), 2, Precision::F64);
    let extremes = [
        (Co2, 0.009),
        (Co2, 1e-12),
        (Temperature, 110.0),
        (Temperature, 330.0),
        (Humidity, 0.04),
        (Ozone, 3e-5),
        (QLiquid, 0.008),
        (QRain, 0.02),
        (AerTau, 12.0),
    ];
    let thermosphere = with_levels([1e-8, 1e-3, 410.0, 550.0, 710.0, 850.0, 1085.0])
        .with(Temperature, vec![1500.0, 230.0, 255.0, 268.0, 278.0, 286.0]);
    let wisps = uniform(overcast(QLiquid, 0.5), &[(CloudFraction, 1e-5)]);
    let night = uniform(overcast(QLiquid, 0.2), &[(Mu0, -0.3)]);
    for atmosphere in extremes.map(|(it, value)| overcast(it, value)).into_iter().chain([thermosphere, wisps, night]) {
        assert_eq!(solver.run(&atmosphere).unwrap().warnings(), []);
    }
}

#[test]
fn round_off_gives_the_result_for_the_end_of_the_range_and_a_warning() {
    let fractions = [AlbedoUvDirect, AlbedoUvDiffuse, AlbedoNirDirect, AlbedoNirDiffuse, CloudFraction, AerSsa];
    let amounts = [Humidity, Ozone, QIce, QLiquid, QRain, QSnow, RIce, RLiquid, RSnow, AerTau, AerG];
    let below = fractions.into_iter().chain(amounts).map(|it| (it, -1e-12, 0.0));
    let above = fractions.into_iter().chain([Mu0]).map(|it| (it, 1.0000001, 1.0));
    let mut solver = solver(Device::reference(), 1, Precision::F64);
    for (variable, value, end) in below.chain(above).chain([(Humidity, -1e-9, 0.0), (RLiquid, 36.000001, 36.0)]) {
        let (expected, atmosphere) = (solver.run(&overcast(variable, end)).unwrap().clone(), overcast(variable, value));
        let found = solver.run(&atmosphere).unwrap();
        assert!(difference(found, &expected) == 0.0 && expected.warnings().is_empty(), "{variable:?}");
        let [warning] = found.warnings() else { panic!("{:?}", found.warnings()) };
        let count = atmosphere.get(variable).unwrap().len();
        assert_eq!((warning.concern, warning.count, warning.value), (Concern::RoundOff(variable.name()), count, value));
    }
    let found = interpreted(&with_levels([-1e-12, 150.0, 410.0, 550.0, 710.0, 850.0, 1000.0]));
    assert!(difference(&found, &interpreted(&clear(&[0]))) == 0.0 && found.warnings().len() == 1);
}

#[test]
fn a_warning_is_placed_among_the_callers_columns() {
    let mut ice = [0.0; 4 * LAYERS];
    // The first is at night, and the second beyond its column's layers.
    (ice[0], ice[4 * 5 + 1], ice[4 + 3]) = (-1e-9, -1e-10, -1e-12);
    let atmosphere =
        clear(&[0, 1, 2, 3]).with(Mu0, vec![0.0, 0.5, 0.5, 0.5]).with(Layers, vec![5.0; 4]).with(QIce, &ice[..]);
    let fluxes = solver(Device::reference(), 2, Precision::F64).run(&atmosphere).unwrap().clone();
    let warnings: Vec<String> = fluxes.warnings().iter().map(ToString::to_string).collect();
    assert_eq!(warnings, ["a value of `q_ice` was clipped as round-off: -1e-12 in column 4"]);
}

#[test]
fn a_column_that_is_cut_short_at_either_end_is_a_warning() {
    for (levels, concern) in [
        ([0.0, 10.0, 50.0, 100.0, 200.0, 300.0, 500.0], Concern::HighGround),
        ([500.0, 600.0, 700.0, 800.0, 850.0, 900.0, 1000.0], Concern::LowTop),
        ([3.0, 10.0, 50.0, 100.0, 200.0, 500.0, 1000.0], Concern::TopInOzone),
    ] {
        let fluxes = interpreted(&with_levels(levels));
        assert_eq!(Vec::from_iter(fluxes.warnings().iter().map(|it| it.concern)), [concern]);
    }
}
