//! A standard atmosphere, from formulas.
//!
//! Its temperature is that of the US Standard Atmosphere of 1976. Its relative humidity is that of Manabe and Wetherald
//! (1967), and its ozone follows the formula of Lacis and Hansen (1974), with constants that suit the US standard.
//! From 5 to 35 km, the ozone above a height is within 0.006 cm-atm of that which Anderson and others (1986) tabulate in
//! *AFGL Atmospheric Constituent Profiles*, AFGL-TR-86-0110.

// Unlike the system's functions, these give the same bits everywhere.
use libm::{exp, expm1, log, log1p, pow};

use super::variables::GRAVITY;

pub const LAYERS: usize = 72;
pub const SURFACE_TEMPERATURE: f64 = 288.15;
/// In kg/kg.
pub const STRATOSPHERIC_HUMIDITY: f64 = 3e-6;
/// The ozone in cm-atm that one hPa of air holds for each kg/kg.
const OZONE_PER_HPA: f64 = 1.02 * 466.7;
const SURFACE_PRESSURE: f64 = 1013.25;
/// That of dry air, in J/(kg K).
const GAS_CONSTANT: f64 = 287.053;
/// The height in km at which each stratum ends, and how many K it warms in a km.
const STRATA: [(f64, f64); 7] =
    [(11.0, -6.5), (20.0, 0.0), (32.0, 1.0), (47.0, 2.8), (51.0, 0.0), (71.0, -2.8), (99.0, -2.0)];

/// From the top down: the pressure at each level, and then each layer's temperature, humidity and ozone.
pub type Air = [Vec<f64>; 4];

/// With a surface this warm. The difference from the standard fades out with the pressure.
pub fn air(surface_temperature: f64) -> Air {
    let pressures: Vec<f64> = (0..=LAYERS).map(pressure).collect();
    let layer = |ends: &[f64]| {
        let middle = ends[0].midpoint(ends[1]);
        let share = middle / SURFACE_PRESSURE;
        let temperature = height_and_temperature(middle).1 + share * (surface_temperature - SURFACE_TEMPERATURE);
        let saturation = 6.112 * exp(17.67 * (temperature - 273.15) / (temperature - 29.65));
        let humidity = if middle > 100.0 { 0.622 * 0.77 * (share - 0.02) / 0.98 * saturation / middle } else { 0.0 };
        let ozone = (ozone_above(ends[1]) - ozone_above(ends[0])) / (OZONE_PER_HPA * (ends[1] - ends[0]));
        [temperature, humidity.max(STRATOSPHERIC_HUMIDITY), ozone]
    };
    let [temperature, humidity, ozone] = [0, 1, 2].map(|it| pressures.windows(2).map(|ends| layer(ends)[it]).collect());
    [pressures, temperature, humidity, ozone]
}

/// The middle clouds begin at level 47, and the low ones at 55.
fn pressure(level: usize) -> f64 {
    match level as f64 {
        high if level < 47 => 400.0 * pow(0.07 + 0.93 * high / 47.0, 4.0),
        middle if level < 55 => 400.0 + 300.0 * (middle - 47.0) / 8.0,
        low => 700.0 + (SURFACE_PRESSURE - 700.0) * (low - 55.0) / 17.0,
    }
}

fn height_and_temperature(pressure: f64) -> (f64, f64) {
    let (mut height, mut temperature) = (0.0, SURFACE_TEMPERATURE);
    // The integral of dz / T that has yet to be climbed, in km/K.
    let mut left = log(SURFACE_PRESSURE / pressure) * GAS_CONSTANT / (1000.0 * GRAVITY);
    for (top, lapse) in STRATA {
        let whole = if lapse == 0.0 {
            (top - height) / temperature
        } else {
            log1p(lapse * (top - height) / temperature) / lapse
        };
        let taken = left.min(whole);
        height += temperature * if lapse == 0.0 { taken } else { expm1(lapse * taken) / lapse };
        (temperature, left) = (temperature * exp(lapse * taken), left - taken);
    }
    (height, temperature)
}

/// In kg/kg, over all the air above a level.
pub fn mean_ozone_above(pressure: f64) -> f64 {
    ozone_above(pressure) / (OZONE_PER_HPA * pressure)
}

/// In cm-atm.
fn ozone_above(pressure: f64) -> f64 {
    let (total, peak, width) = (0.34, 22.0, 5.0);
    total * (1.0 + exp(-peak / width)) / (1.0 + exp((height_and_temperature(pressure).0 - peak) / width))
}

#[test]
fn the_strata_meet_the_published_table() {
    for (pressure, height, temperature) in [(226.32, 11.0, 216.65), (8.6802, 32.0, 228.65), (0.039564, 71.0, 214.65)] {
        let found = height_and_temperature(pressure);
        assert!((found.0 - height).abs() < 1e-3 && (found.1 - temperature).abs() < 1e-2, "{found:?}");
    }
}
