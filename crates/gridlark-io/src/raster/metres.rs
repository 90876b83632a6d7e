//! The unit of a raster's values, and their conversion to metres.

use super::units::{METRE_NAME, metres_in};
use super::{CoordinateSystem, Raster};
use crate::Mismatch;
use crate::text::excerpt;

impl Raster {
    /// The unit of the values, such as `ft`. As in GDAL, it is the band's own, or else that of the coordinate system's
    /// vertical axis.
    pub fn unit(&self) -> Option<&str> {
        self.unit.as_deref().or_else(|| Some(self.georeference.system()?.vertical()?.unit))
    }

    /// Says what unit the values are in, whatever the file said. They do not change.
    #[must_use]
    pub fn with_unit(self, unit: &str) -> Self {
        Self { unit: Some(unit.to_owned()), ..self }
    }

    /// Converts the values from their [unit](Self::unit) to metres, and leaves the coordinates as they are. A vertical
    /// system in another unit is dropped, since it would misdescribe the result.
    ///
    /// Values with no unit are metres already, unless the coordinates are in another unit of length, such as feet. Then
    /// they could be in either, and it fails, as it does for a unit that is not a known length.
    pub fn into_metres(mut self) -> Result<Self, Mismatch> {
        let Some(metres) = self.metres_per_value() else {
            let name = self.name();
            return Err(Mismatch(match (self.unit(), self.metres_per_coordinate()) {
                (Some(unit), _) => {
                    format!("{name} has values in {}, which is not a known unit of length", excerpt(unit))
                }
                (None, metres) => format!(
                    "{name} has coordinates in units of {metres:.4} m, and does not say whether \
                     its values are in those too"
                ),
            }));
        };
        if metres != 1.0 {
            self.convert(|value| value * metres, self.nodata);
        }
        let system = self.georeference.system().and_then(CoordinateSystem::for_values_in_metres);
        Ok(Self { georeference: self.georeference.with_system(system), unit: Some(METRE_NAME.to_owned()), ..self })
    }

    /// `None` if the unit is unknown or in doubt.
    pub(crate) fn metres_per_value(&self) -> Option<f64> {
        self.unit().map_or_else(|| Some(self.metres_per_coordinate()).filter(|&metres| metres == 1.0), metres_in)
    }

    /// It is 1 for degrees, which go with heights in metres, and where no unit is known.
    pub(crate) fn metres_per_coordinate(&self) -> f64 {
        self.georeference.system().and_then(CoordinateSystem::metres_per_unit).unwrap_or(1.0)
    }
}
