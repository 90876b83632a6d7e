//! The arrays of many columns, as a host model has them.

use std::borrow::Cow;

use super::Warning;
use super::variables::{Flux, Variable};

/// The pressures, in hPa, at which the middle and the low clouds begin by default.
const GROUP_PRESSURES: [f64; 2] = [400.0, 700.0];
const CONDENSATES: [Variable; 4] = [Variable::QIce, Variable::QLiquid, Variable::QRain, Variable::QSnow];

/// The inputs of the scheme. In each array the column runs fastest, as in Fortran's `(column, layer, band)`.
#[derive(Clone, Debug)]
pub struct Atmosphere<'a> {
    pub(super) columns: usize,
    pub(super) layers: usize,
    arrays: [Option<Cow<'a, [f64]>>; Variable::COUNT],
}

/// The results of the scheme, laid out like an [`Atmosphere`].
#[derive(Clone, Debug, Default)]
pub struct Fluxes {
    pub(super) columns: usize,
    pub(super) arrays: [Vec<f64>; Flux::COUNT],
    pub(super) warnings: Vec<Warning>,
}

impl<'a> Atmosphere<'a> {
    /// One that has no arrays yet.
    pub fn new(columns: usize, layers: usize) -> Self {
        Self { columns, layers, arrays: Default::default() }
    }

    /// Gives it an array, which may be borrowed or owned.
    #[must_use]
    pub fn with(mut self, variable: Variable, values: impl Into<Cow<'a, [f64]>>) -> Self {
        self.arrays[variable as usize] = Some(values.into());
        self
    }

    /// The layers that its arrays have.
    pub fn layers(&self) -> usize {
        self.layers
    }

    /// An array, if it was given.
    pub fn get(&self, variable: Variable) -> Option<&[f64]> {
        self.arrays[variable as usize].as_deref()
    }

    /// Changes a value of an array that was given. A borrowed array is copied first, so the caller's stays as it is.
    pub(super) fn set(&mut self, variable: Variable, column: usize, row: usize, value: f64) {
        let array = self.arrays[variable as usize].as_mut().expect("it was given");
        array.to_mut()[row * self.columns + column] = value;
    }

    pub(super) fn is_sunlit(&self, column: usize) -> bool {
        self.value(Variable::Mu0, column, 0) > 0.0
    }

    /// Some of the columns, given in rising order.
    pub(super) fn select(&self, columns: &[usize]) -> Atmosphere<'_> {
        let arrays = Variable::ALL.map(|variable| match self.get(variable)? {
            all if columns.len() == self.columns => Some(all.into()),
            all => Some(all.chunks(self.columns).flat_map(|row| columns.iter().map(|&it| row[it])).collect()),
        });
        Atmosphere { columns: columns.len(), layers: self.layers, arrays }
    }

    /// An array, or else its default.
    pub(super) fn complete(&self, variable: Variable) -> Cow<'_, [f64]> {
        let rows = 0..variable.extent().count(self.layers);
        let default =
            || rows.flat_map(|row| (0..self.columns).map(move |it| self.default(variable, it, row))).collect();
        self.get(variable).map_or_else(default, Cow::from)
    }

    /// Whether an array would hold anything but its [constant default](Variable::default).
    pub(super) fn has_own(&self, variable: Variable) -> bool {
        let has_condensate = || CONDENSATES.into_iter().any(|it| self.get(it).is_some());
        self.get(variable).is_some() || variable == Variable::CloudFraction && has_condensate()
    }

    /// `row` counts through the layers and bands.
    pub(super) fn value(&self, variable: Variable, column: usize, row: usize) -> f64 {
        self.get(variable).map_or_else(|| self.default(variable, column, row), |all| all[row * self.columns + column])
    }

    pub(super) fn default(&self, variable: Variable, column: usize, row: usize) -> f64 {
        let first_below = |pressure: f64| {
            let layers = 0..self.layers.min(self.value(Variable::Layers, column, 0) as usize);
            1.0 + layers.take_while(|&level| self.value(Variable::Pressure, column, level) < pressure).count() as f64
        };
        match variable {
            Variable::Layers => self.layers as f64,
            Variable::FirstMiddleLayer => first_below(GROUP_PRESSURES[0]),
            Variable::FirstLowLayer => first_below(GROUP_PRESSURES[1]),
            Variable::CloudFraction if CONDENSATES.into_iter().any(|it| self.value(it, column, row) > 0.0) => 1.0,
            _ => variable.default().unwrap_or(f64::NAN),
        }
    }
}

impl Fluxes {
    /// One of the results.
    pub fn get(&self, flux: Flux) -> &[f64] {
        &self.arrays[flux as usize]
    }

    /// What was doubtful in this rank's sunlit columns, such as round-off that was clipped. There is one for each kind.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// All zero, as at night.
    pub(super) fn reset(&mut self, columns: usize, layers: usize) {
        self.columns = columns;
        self.warnings.clear();
        for (flux, array) in Flux::ALL.into_iter().zip(&mut self.arrays) {
            array.clear();
            array.resize(columns * flux.extent().count(layers), 0.0);
        }
    }

    pub(super) fn of_column(&self, flux: Flux, column: usize) -> Vec<f64> {
        self.get(flux).iter().skip(column).step_by(self.columns).copied().collect()
    }
}
