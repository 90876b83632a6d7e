//! The marker of cells with no data: which values count as it, and which look like it.

use std::collections::BTreeSet;

use super::{Raster, advice};
use crate::Mismatch;

/// GDAL takes a real number this close to the marker for the marker.
const TOLERANCE: f64 = 4.0 * f32::EPSILON as f64;
/// Markers beyond this are the ends of a number type, which programs round to various numbers of digits.
const HUGE_MARKER: f64 = 1e30;
const HUGE_MARKER_TOLERANCE: f64 = 1e-5;
const USUAL_MARKERS: [f64; 8] = [-9999.0, -32767.0, -32768.0, -99999.0, 9999.0, 32767.0, 65535.0, 99999.0];
/// In metres. A map in centimetres may hold one of the usual markers by chance, and then it stands for less than this.
const HIGHEST_MOUNTAIN: f64 = 9000.0;
/// A height that is a marker by chance has others within this many of the file's own units.
const LEAST_GAP: f64 = 1000.0;

impl Raster {
    /// For a map of heights or thicknesses. Fails if a cell holds a number that is commonly used for NODATA, such as
    /// −9999, and that the file does not declare as its marker.
    pub fn check_markers(&self) -> Result<(), Mismatch> {
        let (metres, [scale, offset]) = (self.metres_per_value().unwrap_or(1.0), self.scaling);
        let is_marker = |&marker: &f64| {
            let is_near = |&value: &f64| value != marker && (value - marker).abs() < LEAST_GAP * scale.abs();
            marker == -9999.0 || (marker * metres).abs() > HIGHEST_MOUNTAIN || !self.values.iter().any(is_near)
        };
        let scaled = USUAL_MARKERS.map(|marker| marker * scale + offset);
        let present = self.values.iter().filter(|value| scaled.contains(value) || USUAL_MARKERS.contains(value));
        let present: BTreeSet<u64> = present.map(|value| value.to_bits()).collect();
        let markers: Vec<f64> = present.into_iter().map(f64::from_bits).filter(is_marker).collect();
        let is_suspect = |value: f64| markers.contains(&value) || (value.is_finite() && value.abs() > HUGE_MARKER);
        let Some(index) = self.values.iter().position(|&value| is_suspect(value) && !self.is_nodata(value)) else {
            return Ok(());
        };
        let (value, cell) = (self.values[index], self.georeference.describe_cell(index));
        let cure = advice::translate(&format!("-unscale -ot Float64 -a_nodata {value:?}"), self.file());
        Err(Mismatch(format!(
            "{}, {cell}: {value:?} looks like a marker, but is not the file's NODATA value\n\
             help: declare it with: {cure}",
            self.name()
        )))
    }

    /// Makes the values that stand for the marker equal to it.
    pub(super) fn snap_to_marker(&mut self) {
        if let Some(marker) = self.nodata {
            self.values.iter_mut().filter(|value| stands_for(marker, **value)).for_each(|value| *value = marker);
        }
    }

    /// Converts the values that are data. The others become `marker`, or NaN if a converted value could pass for that.
    pub(super) fn convert(&mut self, convert: impl Fn(f64) -> f64, marker: Option<f64>) {
        let old = self.nodata;
        let is_taken = |marker: f64| self.values.iter().any(|&it| Some(it) != old && stands_for(marker, convert(it)));
        let marker = marker.map(|marker| if is_taken(marker) { f64::NAN } else { marker });
        for value in &mut self.values {
            *value = if Some(*value) == old { marker.unwrap_or(f64::NAN) } else { convert(*value) };
        }
        self.nodata = marker;
    }
}

fn stands_for(marker: f64, value: f64) -> bool {
    let distance = (value / marker - 1.0).abs();
    if marker.abs() > HUGE_MARKER {
        value == marker || distance < HUGE_MARKER_TOLERANCE
    } else {
        value == marker || (distance < TOLERANCE && value.fract() != 0.0)
    }
}
