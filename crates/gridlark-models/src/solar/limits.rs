//! The range of each input. Each takes in the extremes of real air, and leaves out the same air in a wrong unit.

use super::variables::Variable;

#[derive(Clone, Copy)]
pub struct Limits {
    least: f64,
    most: f64,
    /// A value that is no further than this outside is round-off. It covers single precision and packing into 16 bits.
    slack: f64,
    /// What stands in for `most` at a place that [is exempt](super::Atmosphere::is_exempt) from it.
    most_if_exempt: f64,
    /// The range in words, and the likely mistake.
    pub rule: &'static str,
}

pub const ZENITH_ANGLE: Limits = Limits::new(0.0, 180.0, 1e-2, "from 0 to 180 degrees");
pub const IRRADIANCE: Limits = Limits::new(
    0.0,
    1e4,
    1e-6,
    "0, or from 10 to 10000 W/m²; the Earth gets 1361, so if it is in kW/m² multiply by 1000, and if in mW/m² divide; the fluxes in CSV are fractions of it, whatever it is",
);
/// In W/m². Saturn gets more.
pub const LEAST_IRRADIANCE: f64 = 10.0;

impl Limits {
    const fn new(least: f64, most: f64, slack: f64, rule: &'static str) -> Self {
        Self { least, most, slack, most_if_exempt: most, rule }
    }

    pub fn of(variable: Variable) -> Self {
        use Variable::*;
        let condensate = |most, rule| Self { most_if_exempt: 1.0, ..Self::new(0.0, most, 1e-6, rule) };
        let radius = |most, rule| Self { most_if_exempt: 1e6, ..Self::new(0.0, most, 1e-4, rule) };
        match variable {
            Mu0 => Self::new(-1.0, 1.0, 1e-4, "a cosine, from -1 to 1; if it is the zenith angle, take its cosine"),
            Co2 => Self::new(1e-20, 0.03, 0.0, "above 0 and at most 0.03 mol/mol; 400 ppm, or 0.04 %, is 4e-4"),
            AlbedoUvDirect | AlbedoUvDiffuse | AlbedoNirDirect | AlbedoNirDiffuse | CloudFraction | AerSsa => {
                Self::new(0.0, 1.0, 1e-4, "a fraction, from 0 to 1; if it is in %, divide by 100")
            }
            Layers | FirstMiddleLayer | FirstLowLayer => {
                Self::new(1.0, f64::MAX, 0.0, "a number of a layer, counted from 1")
            }
            Pressure => Self::new(0.0, 2e3, 1e-6, "from 0 to 2000 hPa; if the pressures are in Pa, divide them by 100"),
            Temperature => {
                let rule = "from 70 to 400 K, or to 2500 K in the thermosphere; if it is in °C, add 273.15 once";
                Self { most_if_exempt: 2500.0, ..Self::new(70.0, 400.0, 1e-4, rule) }
            }
            Humidity => Self::new(
                0.0,
                0.15,
                1e-6,
                "from 0 to 0.15 kg/kg; if it is in g/kg, divide by 1000, and a relative humidity will not do",
            ),
            Ozone => Self::new(0.0, 1e-4, 1e-9, "from 0 to 1e-4 kg/kg; if it is in ppmv, multiply by 1.657e-6"),
            QIce | QLiquid => condensate(0.02, "from 0 to 0.02 kg/kg; if it is in g/kg, divide by 1000"),
            QRain | QSnow => condensate(0.04, "from 0 to 0.04 kg/kg; if it is in g/kg, divide by 1000"),
            // Beyond these, the fits of the cloud optics are unphysical.
            RIce => radius(159.0, "from 0 to 159 µm, as far as the cloud optics go; if it is a diameter, halve it"),
            RLiquid => radius(36.0, "from 0 to 36 µm, as far as the cloud optics go; if it is a diameter, halve it"),
            RSnow => radius(220.0, "from 0 to 220 µm, as far as the cloud optics go; if it is a diameter, halve it"),
            AerTau => Self::new(
                0.0,
                50.0,
                1e-4,
                "the layer's optical thickness, from 0 to 50; if it is stored in thousandths, divide by 1000",
            ),
            AerG => Self::new(0.0, 1.0_f64.next_down(), 1e-4, "at least 0, and below 1; if it is in %, divide by 100"),
        }
    }

    /// Whether all the values are in range, with nothing to clip.
    pub fn contain(&self, values: &[f64]) -> bool {
        // This has no early exit, so that it is vectorised.
        values.iter().fold(true, |all, &value| all & (self.least <= value) & (value <= self.most))
    }

    /// Whether a value is in range, or will be once it is clipped.
    pub fn allow(&self, value: f64) -> bool {
        (self.least - self.slack..=self.most + self.slack).contains(&value)
    }

    pub fn allow_if_exempt(&self, value: f64) -> bool {
        (self.most..=self.most_if_exempt).contains(&value)
    }

    pub fn complaint(&self, value: f64) -> String {
        format!("{value:?} should be {}", self.rule)
    }

    /// The nearer end of the range, if the value is outside only by round-off.
    pub fn clip(&self, value: f64) -> Option<f64> {
        Some(value.clamp(self.least, self.most)).filter(|&end| end != value && self.allow(value))
    }
}
