//! The inputs that the scheme is valid for. NASA's code checks none of this.

use std::fmt;

use super::variables::{Extent, Flux, Variable};
use super::{Atmosphere, Fluxes};

/// No air that the scheme was fitted to has more, in hPa, and any column in Pa does.
const MAX_PRESSURE: f64 = 2000.0;
/// In µm. A smaller radius is in metres, and could overflow single precision.
const LEAST_RADIUS: f64 = 0.001;

/// Light that is trapped under a cloud can exceed what enters, but not by this factor.
const MAX_FLUX: f64 = 100.0;
pub(super) const SENSELESS: &str =
    "are not finite or make no sense: its inputs are too extreme for the scheme at this precision";

/// Why a [`Solver`](super::Solver) gave no fluxes.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An array is missing or has the wrong length, or another rank has bad input.
    #[error("{0}")]
    Arrays(String),
    /// A value is one that the scheme cannot take.
    #[error(transparent)]
    Value(#[from] BadValue),
    /// The values of a column are each valid, but together overflow the arithmetic.
    #[error("the fluxes of column {} {SENSELESS}", column + 1)]
    #[non_exhaustive]
    Extreme {
        /// Counted from 0.
        column: usize,
    },
    /// The device has failed, or cannot run the model.
    #[error(transparent)]
    Device(#[from] gridlark::Error),
}

/// A value that the scheme cannot take. Its fields count from 0, and its message from 1.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub struct BadValue {
    /// The array that it is in.
    pub variable: Variable,
    /// Its column.
    pub column: usize,
    /// Its layer or level, if it has one.
    pub layer: Option<usize>,
    /// Its band, if it has one.
    pub band: Option<usize>,
    /// The value, and what is wrong with it.
    pub reason: String,
}

impl fmt::Display for BadValue {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "`{}` in column {}", self.variable.name(), self.column + 1)?;
        let vertical = if self.variable.extent() == Extent::Level { "level" } else { "layer" };
        for (what, index) in [(vertical, self.layer), ("band", self.band)] {
            index.iter().try_for_each(|index| write!(out, ", {what} {}", index + 1))?;
        }
        write!(out, ": {}", self.reason)
    }
}

/// The least and the greatest value, and the same in words.
fn limits(variable: Variable) -> (f64, f64, &'static str) {
    use Variable::*;
    match variable {
        Mu0 => (-1.0, 1.0, "a cosine, from -1 to 1"),
        Co2 => (1e-20, 1.0, "above 0 and at most 1, in mol/mol; 400 ppm is 4e-4"),
        AlbedoUvDirect | AlbedoUvDiffuse | AlbedoNirDirect | AlbedoNirDiffuse | CloudFraction | AerSsa => {
            (0.0, 1.0, "a fraction, from 0 to 1")
        }
        Layers | FirstMiddleLayer | FirstLowLayer => (1.0, f64::MAX, "a number of a layer, counted from 1"),
        Pressure => (0.0, MAX_PRESSURE, "from 0 to 2000 hPa; if the pressures are in Pa, divide them by 100"),
        Temperature => (70.0, 1e4, "from 70 to 10000 K; if the temperatures are in °C, add 273.15"),
        Humidity | Ozone | QIce | QLiquid | QRain | QSnow => (0.0, 1.0, "from 0 to 1, in kg/kg"),
        RIce | RLiquid | RSnow => (0.0, 1e6, "a radius in µm, from 0 up"),
        AerTau => (0.0, 1e6, "an optical thickness, from 0 to 1e6"),
        AerG => (0.0, 1.0_f64.next_down(), "at least 0, and below 1"),
    }
}

impl Fluxes {
    /// The first column that has a flux which is not finite, or far too large.
    pub(super) fn first_senseless(&self) -> Option<usize> {
        let is_sane = |flux: &f64| flux.abs() < MAX_FLUX;
        // This has no early exit, so that it is vectorised.
        if self.arrays.iter().all(|array| array.iter().fold(true, |all, flux| all & is_sane(flux))) {
            return None;
        }
        (0..self.columns).find(|&column| !Flux::ALL.iter().all(|&it| self.of_column(it, column).iter().all(is_sane)))
    }
}

impl Atmosphere<'_> {
    pub(super) fn check_arrays(&self) -> Result<(), Error> {
        for variable in Variable::ALL {
            let (name, Self { columns, layers, .. }) = (variable.name(), self);
            let wanted = columns.saturating_mul(variable.extent().count(*layers));
            let mistake = match self.get(variable).map(<[f64]>::len) {
                None if variable.is_required() && *columns > 0 => format!("the array `{name}` is missing"),
                Some(length) if length != wanted => {
                    format!("`{name}` has {length} values, but {columns} columns of {layers} layers need {wanted}")
                }
                _ => continue,
            };
            return Err(Error::Arrays(mistake));
        }
        Ok(())
    }

    /// The arrays must have been checked. What lies beyond a column's own layers may be anything.
    pub(super) fn check_values(&self) -> Result<(), BadValue> {
        use Variable::*;
        self.check_limits(Layers)?;
        let is_whole_within = |value: f64, most: f64| value.fract() == 0.0 && value <= most;
        let more = format!("a whole number, at most {}", self.layers);
        self.require(Layers, &more, |value, _, _| is_whole_within(value, self.layers as f64))?;
        Variable::ALL.into_iter().try_for_each(|variable| self.check_limits(variable))?;

        let order = "more than the pressure at the level above";
        self.require(Pressure, order, |value, it, level| level == 0 || value > self.value(Pressure, it, level - 1))?;
        let (of, order) = (
            |variable, column| self.value(variable, column, 0),
            "a whole number, counted from 1 at the top, with `first_middle_layer` ≤ `first_low_layer` ≤ layers + 1; one that is left out lies at 400 or 700 hPa",
        );
        self.require(FirstLowLayer, order, |value, it, _| {
            is_whole_within(value, of(Layers, it) + 1.0) && value >= of(FirstMiddleLayer, it)
        })?;
        self.require(FirstMiddleLayer, order, |value, it, _| is_whole_within(value, of(FirstLowLayer, it)))?;

        for (radius, condensate, most) in [(RIce, QIce, 159.0), (RLiquid, QLiquid, 36.0), (RSnow, QSnow, 220.0)] {
            let rule =
                format!("0, or from {LEAST_RADIUS} to {most} µm, beyond which the fits of cloud optics are unphysical");
            self.require(radius, &rule, |value, it, layer| {
                value == 0.0
                    || (LEAST_RADIUS..=most).contains(&value)
                    || self.value(condensate, it, layer) == 0.0
                    || self.value(CloudFraction, it, layer) == 0.0
            })?;
        }
        Ok(())
    }

    pub(super) fn check_limits(&self, variable: Variable) -> Result<(), BadValue> {
        let (least, most, rule) = limits(variable);
        let is_valid = |value: f64| (least <= value) & (value <= most);
        // This has no early exit, so that it is vectorised.
        let are_all_valid = self.get(variable).unwrap_or_default().iter().fold(true, |all, &it| all & is_valid(it));
        if are_all_valid { Ok(()) } else { self.require(variable, rule, |value, _, _| is_valid(value)) }
    }

    /// Tests each value that is given, with its column and row.
    fn require(
        &self,
        variable: Variable,
        rule: &str,
        holds: impl Fn(f64, usize, usize) -> bool,
    ) -> Result<(), BadValue> {
        let rows = self.get(variable).unwrap_or_default().chunks(self.columns.max(1));
        for (row, values) in rows.enumerate() {
            let (layer, band) = match variable.extent() {
                Extent::Column | Extent::Band => (None, None),
                Extent::Level | Extent::Layer => (Some(row), None),
                Extent::LayerAndBand => (Some(row % self.layers), Some(row / self.layers)),
            };
            let extra = f64::from(u8::from(variable.extent() == Extent::Level));
            let exists = |column| layer.is_none_or(|it| (it as f64) < self.value(Variable::Layers, column, 0) + extra);
            if let Some((column, value)) =
                values.iter().enumerate().find(|&(it, &value)| !holds(value, it, row) && exists(it))
            {
                return Err(BadValue { variable, column, layer, band, reason: format!("{value:?} should be {rule}") });
            }
        }
        Ok(())
    }
}

#[test]
fn the_first_column_with_senseless_fluxes_is_named() {
    let mut fluxes = Fluxes::default();
    fluxes.reset(4, 2);
    assert_eq!(fluxes.first_senseless(), None);
    for (at, flux, column) in [(7, f64::NAN, 3), (9, -6e11, 1)] {
        fluxes.arrays[2][at] = flux;
        assert_eq!(fluxes.first_senseless(), Some(column));
    }
}
