//! The inputs that the scheme is valid for. NASA's code checks none of this.

use super::above::HIGH_TOP;
use super::limits::Limits;
use super::physics::LEAST_COVER;
use super::variables::{Extent, Flux, Variable};
use super::{Atmosphere, BadValue, Concern, Error, Fluxes, Warning};

/// In hPa. A column whose last level has less is in kPa or bars.
const LEAST_GROUND: f64 = 150.0;
/// In hPa. Only the highest mountains and plateaus have less.
const HIGH_GROUND: f64 = 550.0;
/// In hPa. Above a top this low there may well be clouds.
const LOW_TOP: f64 = 300.0;
/// In hPa. Less than 1 % of the ozone lies above this.
const STRATOPAUSE: f64 = 1.0;
/// In hPa. Only the air above this is ever hotter than the ground.
const MESOPAUSE: f64 = 0.01;
/// In mol/mol. What lies between is the usual CO2, scaled from ppm twice. Less is a way to ask for none.
const CO2_SCALED_TWICE: [f64; 2] = [1e-10, 1e-9];

/// Each radius, and its condensate.
const PARTICLES: [(Variable, Variable); 3] =
    [(Variable::RIce, Variable::QIce), (Variable::RLiquid, Variable::QLiquid), (Variable::RSnow, Variable::QSnow)];
/// In µm. A smaller radius is in mm or metres.
const LEAST_RADIUS: f64 = 0.25;
/// In kg/kg. A host's microphysics may give so little condensate a smaller radius.
const TRACE: f64 = 1e-6;
/// In µm. Even for a trace, a smaller radius could overflow single precision.
const LEAST_RADIUS_OF_TRACE: f64 = 0.001;

/// Light that is trapped under a cloud can exceed what enters, but not by this factor.
const MAX_FLUX: f64 = 100.0;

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

    /// Clips round-off, refuses what the scheme cannot take, and adds to `warnings`. The arrays must have been checked.
    /// What lies beyond a column's own layers may be anything.
    pub(super) fn admit(&mut self, warnings: &mut Vec<Warning>) -> Result<(), BadValue> {
        self.admit_levels(warnings)?;
        for variable in Variable::ALL.into_iter().filter(|&it| it != Variable::Pressure) {
            self.admit_variable(variable, warnings)?;
        }
        self.check_groups()?;
        self.check_radii()?;
        let ([least, most], rule) =
            (CO2_SCALED_TWICE, "in mol/mol, where 400 ppm is 4e-4; was it scaled from ppm twice?");
        self.require(Variable::Co2, rule, |value, _, _| value <= least || value >= most)?;
        (0..self.columns).try_for_each(|column| self.check_ends(column, warnings))
    }

    /// The part of [`Self::admit`] that a column needs even at night, if its levels are to be written out.
    pub(super) fn admit_levels(&mut self, warnings: &mut Vec<Warning>) -> Result<(), BadValue> {
        use Variable::*;
        self.check_limits(Layers)?;
        let more = format!("a whole number, at most {}", self.layers);
        self.require(Layers, &more, |value, _, _| is_whole_within(value, self.layers as f64))?;
        self.admit_variable(Pressure, warnings)?;
        let order = "more than the pressure at the level above";
        self.require(Pressure, order, |value, it, level| level == 0 || value > self.value(Pressure, it, level - 1))
    }

    fn admit_variable(&mut self, variable: Variable, warnings: &mut Vec<Warning>) -> Result<(), BadValue> {
        let limits = Limits::of(variable);
        if limits.contain(self.get(variable).unwrap_or_default()) {
            return Ok(());
        }
        self.check_limits(variable)?;
        for row in 0..variable.extent().count(self.layers) {
            for column in 0..self.columns {
                let value = self.value(variable, column, row);
                if let Some(end) = limits.clip(value).filter(|_| self.has_row(variable, column, row)) {
                    self.set(variable, column, row, end);
                    Warning::new(Concern::RoundOff(variable.name()), column, value).add_to(warnings);
                }
            }
        }
        Ok(())
    }

    /// Lets round-off pass.
    pub(super) fn check_limits(&self, variable: Variable) -> Result<(), BadValue> {
        let limits = Limits::of(variable);
        self.require(variable, limits.rule, |value, column, row| {
            limits.allow(value) || limits.allow_if_exempt(value) && self.is_exempt(variable, column, row)
        })
    }

    /// Whether a value may be larger than usual here: a temperature in the thermosphere, or something in a cloud that
    /// the scheme leaves out. Hosts divide by a tiny cover to get the condensate inside it.
    pub(super) fn is_exempt(&self, variable: Variable, column: usize, layer: usize) -> bool {
        let value = |variable: Variable| self.value(variable, column, layer);
        match variable {
            Variable::Temperature => value(Variable::Pressure) < MESOPAUSE,
            _ => {
                PARTICLES.iter().any(|&(radius, condensate)| radius == variable && value(condensate) == 0.0)
                    || value(Variable::CloudFraction) <= LEAST_COVER
            }
        }
    }

    fn check_groups(&self) -> Result<(), BadValue> {
        use Variable::*;
        let (of, order) = (
            |variable, column| self.value(variable, column, 0),
            "a whole number, counted from 1 at the top, with `first_middle_layer` ≤ `first_low_layer` ≤ layers + 1; one that is left out lies at 400 or 700 hPa",
        );
        self.require(FirstLowLayer, order, |value, it, _| {
            is_whole_within(value, of(Layers, it) + 1.0) && value >= of(FirstMiddleLayer, it)
        })?;
        self.require(FirstMiddleLayer, order, |value, it, _| is_whole_within(value, of(FirstLowLayer, it)))
    }

    fn check_radii(&self) -> Result<(), BadValue> {
        let rule =
            format!("0, or at least {LEAST_RADIUS} µm; if it is in metres, multiply by 1e6, and if in mm, by 1000");
        PARTICLES.into_iter().try_for_each(|(radius, condensate)| {
            self.require(radius, &rule, |value, it, layer| {
                value == 0.0
                    || value >= LEAST_RADIUS
                    || value >= LEAST_RADIUS_OF_TRACE && self.value(condensate, it, layer) < TRACE
                    || self.is_exempt(radius, it, layer)
            })
        })
    }

    /// Whether a column's first and last levels are those of a whole atmosphere.
    fn check_ends(&self, column: usize, warnings: &mut Vec<Warning>) -> Result<(), BadValue> {
        let (variable, last) = (Variable::Pressure, self.value(Variable::Layers, column, 0) as usize);
        let [top, ground] = [0, last].map(|level| self.value(variable, column, level));
        if ground < LEAST_GROUND {
            let reason = format!(
                "{ground:?} should be the pressure at the ground, at least {LEAST_GROUND} hPa; if the pressures are in \
                kPa, multiply them by 10, and if in bars, by 1000"
            );
            return Err(BadValue { variable, column, layer: Some(last), band: None, reason });
        }
        if ground < HIGH_GROUND {
            Warning::new(Concern::HighGround, column, ground).add_to(warnings);
        }
        if top >= LOW_TOP {
            Warning::new(Concern::LowTop, column, top).add_to(warnings);
        } else if top > STRATOPAUSE && top <= HIGH_TOP {
            Warning::new(Concern::TopInOzone, column, top).add_to(warnings);
        }
        Ok(())
    }

    /// Whether a row of an array lies within a column's own layers.
    fn has_row(&self, variable: Variable, column: usize, row: usize) -> bool {
        let (layer, _) = variable.extent().layer_and_band(row, self.layers);
        let extra = f64::from(u8::from(variable.extent() == Extent::Level));
        layer.is_none_or(|it| (it as f64) < self.value(Variable::Layers, column, 0) + extra)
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
            let is_bad = |&(it, &value): &(usize, &f64)| !holds(value, it, row) && self.has_row(variable, it, row);
            if let Some((column, value)) = values.iter().enumerate().find(is_bad) {
                let (layer, band) = variable.extent().layer_and_band(row, self.layers);
                return Err(BadValue { variable, column, layer, band, reason: format!("{value:?} should be {rule}") });
            }
        }
        Ok(())
    }
}

fn is_whole_within(value: f64, most: f64) -> bool {
    value.fract() == 0.0 && value <= most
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
