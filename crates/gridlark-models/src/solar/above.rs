//! The air above a column that stops short of the ozone's top, as those of regional models do.
//!
//! NASA's scheme lets all the ultraviolet reach the first level, and the first layer then takes what the ozone above
//! should have. So such a column gets one more layer, from 0 hPa down to its top. The model sees an ordinary column, and
//! the added level is dropped from the results.
//!
//! For tops from 9 to 208 hPa in AFGL's atmospheres, the first layer then heats within 14 % of what it does in the whole
//! column. Without the added layer it heats 1.5 to 9 times as much. The air above a higher top is treated as in NASA's code:
//! it scatters the beam, and only its O2 and CO2 absorb.

use libm::pow;

use super::variables::Variable;
use super::{Atmosphere, standard};

/// In hPa. A column that reaches this level has over 90 % of the ozone in its own layers.
pub const HIGH_TOP: f64 = 5.0;
/// The specific humidity falls off with about this power of the pressure, until it is that of the stratosphere.
const HUMIDITY_POWER: f64 = 4.0;
/// The scheme weights water vapour by this power of the pressure in the middle of its layer.
const BROADENING_POWER: f64 = 0.8;

impl Atmosphere<'_> {
    /// Whether a column is sunlit, and has its top below the 5 hPa level.
    pub(super) fn lacks_air_above(&self, column: usize) -> bool {
        self.is_sunlit(column) && self.value(Variable::Pressure, column, 0) > HIGH_TOP
    }

    /// The same columns in arrays of `layers` layers. Each gets as many layers on top as `added` says, which is 0 or 1.
    pub(super) fn with_air_above(&self, added: &[usize], layers: usize) -> Atmosphere<'static> {
        // The groups of clouds move down with their layers, so they cannot be left to their defaults.
        let is_wanted = |&variable: &Variable| variable.default().is_none() || self.has_own(variable);
        Variable::ALL.into_iter().filter(is_wanted).fold(Atmosphere::new(self.columns, layers), |all, variable| {
            let (own, extent) = (self.complete(variable), variable.extent());
            let counts_layers =
                matches!(variable, Variable::Layers | Variable::FirstMiddleLayer | Variable::FirstLowLayer);
            let mut values = Vec::with_capacity(self.columns * extent.count(layers));
            for row in 0..extent.count(layers) {
                let (layer, band) = extent.layer_and_band(row, layers);
                let sources = [0, 1].map(|added| match layer {
                    Some(layer) => layer.checked_sub(added).map(|it| extent.nearest_row(it, band, self.layers)),
                    None => Some(0),
                });
                values.extend(added.iter().enumerate().map(|(column, &added)| match sources[added] {
                    Some(_) if counts_layers => own[column] + added as f64,
                    Some(row) => own[row * self.columns + column],
                    None => self.value_above(variable, column),
                }));
            }
            all.with(variable, values)
        })
    }

    /// In the added layer, which has no cloud or aerosol, or at the level on top of it.
    fn value_above(&self, variable: Variable, column: usize) -> f64 {
        let [top, bottom] = [0, 1].map(|level| self.value(Variable::Pressure, column, level));
        match variable {
            Variable::Temperature => self.value(variable, column, 0),
            Variable::Humidity => {
                let below = self.value(variable, column, 0);
                let at_top = below * pow(top / top.midpoint(bottom), HUMIDITY_POWER);
                // One layer with this humidity has the weighted water of the whole power law.
                let even = at_top * pow(2.0, BROADENING_POWER) / (1.0 + BROADENING_POWER + HUMIDITY_POWER);
                even.max(below.min(standard::STRATOSPHERIC_HUMIDITY))
            }
            Variable::Ozone => standard::mean_ozone_above(top),
            _ => variable.default().unwrap_or(0.0),
        }
    }
}

#[test]
fn clouds_and_aerosol_stay_in_their_layers_and_groups() {
    use Variable::*;
    let columns = Atmosphere::new(2, 2)
        .with(Pressure, &[50.0, 1.0, 500.0, 500.0, 900.0, 900.0])
        .with(FirstLowLayer, &[2.0, 3.0])
        .with(QIce, &[1.0, 2.0, 0.0, 4.0])
        .with(AerTau, Vec::from_iter((1..=32).map(f64::from)))
        .with_air_above(&[1, 0], 3);
    for (variable, expected) in [
        (Pressure, &[0.0, 1.0, 50.0, 500.0, 500.0, 900.0, 900.0, 900.0][..]),
        (Layers, &[3.0, 2.0]),
        (FirstMiddleLayer, &[3.0, 2.0]),
        (FirstLowLayer, &[3.0, 3.0]),
        (QIce, &[0.0, 2.0, 1.0, 4.0, 0.0, 4.0]),
        (CloudFraction, &[0.0, 1.0, 1.0, 1.0, 0.0, 1.0]),
        (AerTau, &[0.0, 2.0, 1.0, 4.0, 3.0, 4.0, 0.0, 6.0, 5.0, 8.0, 7.0, 8.0]),
    ] {
        assert_eq!(&columns.get(variable).unwrap()[..expected.len()], expected, "{variable:?}");
    }
}
