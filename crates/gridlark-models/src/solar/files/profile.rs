//! One column from a file, and the checks that every format shares.

use gridlark_io::ReadError;

use crate::solar::limits::{self, Limits};
use crate::solar::variables::Variable;
use crate::solar::{Atmosphere, BadValue, Concern, Warning};

/// So many columns are set side by side at a time, since their arrays then stay in the cache.
const GROUP: usize = 32;

/// One column as a file gives it, from the top down.
#[derive(Clone, Debug)]
pub struct Profile {
    pub name: String,
    /// In W/m², on a plane that faces the sun.
    pub irradiance: f64,
    pub air: Atmosphere<'static>,
    pub warnings: Vec<Warning>,
}

pub type Profiles = Box<dyn Iterator<Item = Result<Profile, ReadError>>>;

impl Profile {
    pub fn layers(&self) -> usize {
        self.air.layers
    }

    /// The flux that enters the atmosphere, in W/m².
    pub fn incoming(&self) -> f64 {
        self.irradiance * self.air.value(Variable::Mu0, 0, 0).max(0.0)
    }

    pub fn is_sunlit(&self) -> bool {
        self.air.is_sunlit(0)
    }

    /// At night only the levels count. Files often have no albedo there, for one.
    pub(super) fn admit_air(&mut self) -> Result<(), BadValue> {
        self.air.check_limits(Variable::Mu0)?;
        if self.is_sunlit() { self.air.admit(&mut self.warnings) } else { self.air.admit_levels(&mut self.warnings) }
    }

    /// `name` is what the file calls it.
    pub(super) fn admit_irradiance(&mut self, name: &'static str) -> Result<(), String> {
        let given = if self.is_sunlit() { self.irradiance } else { 0.0 };
        self.irradiance = admit_value(name, given, limits::IRRADIANCE, &mut self.warnings)?;
        match self.irradiance == 0.0 || self.irradiance >= limits::LEAST_IRRADIANCE {
            true => Ok(()),
            false => Err(limits::IRRADIANCE.complaint(given)),
        }
    }
}

/// Sets columns side by side. The shorter ones repeat their last layer, which the scheme does not look at.
pub fn side_by_side(profiles: &[&Profile], layers: usize) -> Atmosphere<'static> {
    let is_wanted =
        |&variable: &Variable| variable.default().is_none() || profiles.iter().any(|it| it.air.has_own(variable));
    Variable::ALL.into_iter().filter(is_wanted).fold(Atmosphere::new(profiles.len(), layers), |all, variable| {
        let (extent, mut values) = (variable.extent(), vec![0.0; variable.extent().count(layers) * profiles.len()]);
        for (first, group) in (0..).step_by(GROUP).zip(profiles.chunks(GROUP)) {
            let own = Vec::from_iter(group.iter().map(|it| (it.air.complete(variable), it.layers())));
            for (row, values) in values.chunks_exact_mut(profiles.len()).enumerate() {
                let (layer, band) = extent.layer_and_band(row, layers);
                for (value, (own, layers)) in values[first..].iter_mut().zip(&own) {
                    *value = own[extent.nearest_row(layer.unwrap_or(0), band, *layers)];
                }
            }
        }
        all.with(variable, values)
    })
}

/// Short and printable, for a message.
pub fn quoted(name: &str) -> String {
    format!("`{:.60}`", name.escape_debug().to_string())
}

/// A value that is none of the scheme's variables, with its round-off clipped, or else the complaint.
pub(super) fn admit_value(
    name: &'static str,
    value: f64,
    limits: Limits,
    warnings: &mut Vec<Warning>,
) -> Result<f64, String> {
    let clipped = limits.clip(value).inspect(|_| Warning::new(Concern::RoundOff(name), 0, value).add_to(warnings));
    if limits.allow(value) { Ok(clipped.unwrap_or(value)) } else { Err(limits.complaint(value)) }
}
